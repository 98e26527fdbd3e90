"""What a porter needs from R: its predictions, its folds, its rows and its model's parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.rows import RecordedRows, first
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import in_words, option
from rbridge_metrics._results.verification import Folds, PredictionSummary
from rbridge_metrics._sentences import say


def predictions_table(predictions: list[PredictionSet]) -> pd.DataFrame:
    """Return the predictions in long form. A name that several sets share has its line added."""
    names = [prediction.name for prediction in predictions]
    parts = []
    for prediction in predictions:
        rows = prediction.rows
        is_score = bool(rows.levels) or "time" in rows
        frame = rows.frame.rename(columns={"value": "score" if is_score else "predicted"})
        if "row" not in frame:
            frame["row"] = np.arange(1, len(frame) + 1)
        frame["line"] = prediction.line
        is_shared = names.count(prediction.name) > 1
        frame["model"] = prediction.label if is_shared else prediction.name
        if "score" in frame and rows.event is not None:
            frame["event"] = rows.event
        if rows.horizon is not None:
            frame["horizon"] = rows.horizon
        parts.append(frame)
    leading = ["line", "model", "row", "truth"]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return table.reindex(columns=leading + [name for name in table if name not in leading])


def summary_of(prediction: PredictionSet) -> PredictionSummary:
    """Return what a report says of a set of predictions."""
    rows = prediction.rows
    kinds = {
        "predicted": "classes",
        "value": "scores" if rows.levels or "time" in rows else "values",
    }
    return PredictionSummary(
        model=prediction.short_label,
        line=prediction.line,
        rows=len(rows),
        outputs=in_words(list(dict.fromkeys(kinds.get(n, "probabilities") for n in rows.outputs))),
        folds=rows.frame["fold"].nunique() if "fold" in rows else 0,
        has_truth=rows.has_truth,
        is_training=prediction.is_training,
        label=prediction.label,
    )


def folds_of(trail: Trail, compared: list[PredictionSet]) -> tuple[Folds, list[str]]:
    """Return the folds behind the compared predictions, or else the first; and a note on others."""
    roots = [root for prediction in compared for root in prediction.roots]
    behind = trail.recording.lineage(root.record.step for root in roots if root.record)
    ways: dict[object, tuple[int, Folds]] = {}
    for record in sorted(trail.recording.of_kind("folds"), key=lambda r: r.step not in behind):
        sides = zip(record.several("train"), record.several("test"), strict=False)
        # R counts rows from 1, and Python from 0.
        folds = [(train.astype(int) - 1, test.astype(int) - 1) for train, test in sides]
        test_rows = tuple(np.sort(test).tobytes() for _, test in folds)
        ways.setdefault(test_rows, (record.line, folds))
    line, folds = next(iter(ways.values()), (0, []))
    if len(ways) > 1:
        return folds, [say("script.several_resamplings", ways=len(ways), line=line)]
    return folds, []


def facts_of(root: PredictionSet) -> dict[str, Any]:
    """Return what the recorder learnt of the model that gave some predictions."""
    return dict(root.record.taken.get("facts") or {}) if root.record else {}


def table_of(root: PredictionSet, name: str, trail: Trail) -> pd.DataFrame | None:
    """Return a model's `training` rows or their `training_truth`, or its `new` rows or their
    `design`, if they were recorded.
    """
    number = first(facts_of(root).get(name))
    return None if number is None else trail.recording.tables[number - 1]


def predictors_of(
    prediction: PredictionSet,
    rows: RecordedRows,
    trail: Trail,
    as_terms: bool = False,
    with_outcomes: bool = False,
) -> pd.DataFrame | None:
    """Return the predictors that R's model had for some rows, or the columns of its design."""
    root = prediction.roots[0]
    table = table_of(root, "design" if as_terms else "new", trail)
    if table is None and not as_terms:
        table = table_of(root, "training", trail)
    if table is None or "fold" in rows:
        return None
    if not with_outcomes:
        table = table.drop(columns=[*facts_of(root).get("outcomes", ())], errors="ignore")
    if "row" not in rows or not table.index.is_unique:
        return table.reset_index(drop=True) if len(table) == len(rows) else None
    positions = table.index.astype(str).get_indexer(rows.keys("row"))
    return table.iloc[positions].reset_index(drop=True) if (positions >= 0).all() else None


@dataclass(frozen=True)
class Handover:
    """The rows and parameters of the model that the port is of, or that `against` names.

    Without either, it is the script's only model.
    """

    trail: Trail
    chosen: list[PredictionSet]

    def _roots(self) -> list[PredictionSet]:
        """Return that model's own answers, or ask which model is meant."""
        predictions = self.chosen or list(self.trail.every())
        roots = dict.fromkeys(root for prediction in predictions for root in prediction.roots)
        known = [root for root in roots if facts_of(root)]
        # Models that were only fitted, and sets of training rows, matter if nothing else is there.
        known = [root for root in known if not root.is_training] or known
        known = [root for root in known if root.origin != "held"] or known
        if len({root.record.one("fit") for root in known if root.record}) > 1:
            raise self._which(known)
        return known

    def _which(self, roots: list[PredictionSet]) -> InputError:
        return InputError(
            f"The script has the predictions of {in_words([root.label for root in roots[:8]])}. "
            f"Name the model or its line in {option('against')}."
        )

    def rows(self, name: str) -> pd.DataFrame:
        """Return the `training` or the `new` rows. There are none if the model does not tell."""
        tables = {root: table_of(root, name, self.trail) for root in self._roots()}
        distinct = {id(table): table for table in tables.values() if table is not None}
        if len(distinct) > 1:
            raise self._which(list(tables))
        return next(iter(distinct.values()), pd.DataFrame()).copy()

    def parameters(self) -> dict[str, dict[str, Any]]:
        """Return the model's parameters by kind and name."""
        roots = self._roots()
        kinds = dict(facts_of(roots[0]).get("parameters") or {}) if roots else {}
        return {
            kind: {name: first(value) for name, value in values.items()}
            for kind, values in kinds.items()
            if isinstance(values, dict)
        }
