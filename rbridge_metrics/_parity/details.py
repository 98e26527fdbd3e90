"""Check the confusion matrix, curves and threshold tables of one model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._parity.asking import Question, RowsInR
from rbridge_metrics._parity.judging import Check, Claim, Row
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.tables import records, where

_FIGURES = ["sensitivity", "specificity", "precision", "npv", "f1", "called_positive", "lift"]
_MERITS = {"youden": "sensitivity + specificity - 1", "f1": "f1"}


def _claim(keys: Row, table: str, values: Any, label: str | None = None, scale: float = 1) -> Claim:
    return Claim(
        keys | {"measure": table, "label": label, "part": "table"}, np.ravel(values, "F"), scale
    )


def confusion_checks(rows: RowsInR, evaluation: Evaluation, keys: Row) -> Iterator[Check]:
    cells = where(evaluation.table("confusion"), model=rows.name, split=keys["split"])
    if len(cells):
        levels = pd.Index(rows.sample.problem.levels)
        at = np.column_stack(
            [levels.get_indexer(pd.Index(cells[axis])) for axis in ("predicted", "truth")]
        )
        by_caret = rows.calls.caret_takes_classes and rows.calls.caret_takes_counts
        code = rows.calls.fill("{cm}$table[cells]") if by_caret else f"{rows.calls.table}[cells]"
        yield _claim(keys, "confusion", cells["count"]), Question(code, {"cells": at + 1})


def detail_checks(rows: RowsInR, evaluation: Evaluation, keys: Row) -> Iterator[Check]:
    def own(name: str) -> pd.DataFrame:
        return where(evaluation.table(name), model=rows.name)

    levels = rows.sample.problem.levels
    for label, curve in own("curves").groupby("label", sort=False):
        k = str(levels.index(str(label)) + 1)
        yield _at_cutoffs(rows, _claim(keys, "curves", curve[_FIGURES], str(label)), curve, k)
    for name in ("operating_points", "thresholds"):
        points = own(name)[np.isfinite(own(name)["threshold"])]
        if len(points):
            yield _at_cutoffs(rows, _claim(keys, name, points[_FIGURES]), points)
    for best in records(own("thresholds")):
        yield _best_threshold(rows, keys, best, evaluation._setup.targets)
    for label, bins in own("score_distribution").groupby("label", sort=False):
        code = f"histogram(truth == classes[{levels.index(str(label)) + 1}], starts)"
        claim = _claim(keys, "score_distribution", bins["share"], str(label))
        yield claim, Question(code, {"starts": bins["start"].to_numpy()})
    if len(curve := own("decision_curve")):
        code = "c(sapply(grid, net_benefit), (weighted.mean(event, w) - grid) / (1 - grid))"
        claim = _claim(keys, "decision_curve", curve[["net_benefit", "treat_all"]])
        yield claim, Question(code, {"grid": curve["threshold"].to_numpy()})
    if len(curve := own("calibration")):
        columns = ["observed", "low", "high"][: 3 if rows.sample.is_independent else 1]
        code = f"smooth_calibration(knots, grid)[, 1:{len(columns)}]"
        knots, grid = own("calibration_knots")["logit"], curve["probability"]
        variables = {"knots": knots.to_numpy(), "grid": grid.to_numpy()}
        yield _claim(keys, "calibration", curve[columns]), Question(code, variables)
    if len(worst := own("largest_errors")):
        code = f"sort(abs(predicted - truth)[!repeated], decreasing = TRUE)[1:{len(worst)}]"
        repeated = {"repeated": rows.sample.places.duplicated()}
        yield (
            _claim(keys, "largest_errors", worst["error"].abs(), scale=0),
            Question(code, repeated),
        )


def _at_cutoffs(rows: RowsInR, claim: Claim, points: pd.DataFrame, k: str = "") -> Check:
    call = "figures_at(steps" if rows.weighted else "at_cutoffs(prediction"
    code = rows.calls.fill(call + "({score}, {event}), cutoffs)", k)
    return claim, Question(code, {"cutoffs": points["threshold"].to_numpy()})


def _best_threshold(rows: RowsInR, keys: Row, best: Any, targets: dict[str, float]) -> Check:
    keys = keys | {"measure": "thresholds", "part": best.rule}
    if best.rule == "cost":
        return Claim(keys, [best.threshold, best.cost]), Question("cheapest(positive)")
    name = best.rule.partition(">=")[0]
    goal = "specificity" if name == "sensitivity" else "sensitivity"
    merit = _MERITS.get(name) or f"ifelse({name} >= {targets[name]!r} - 1e-12, {goal}, NA)"
    code = f"with(operating(steps(score, event)), best(cutoff, {merit}))"
    return Claim(keys, best.threshold, scale=0), Question(code)
