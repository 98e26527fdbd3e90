"""The R code that checks the figures and tables of two classes. `check.R` has its definitions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._tasks.base import TableCheck, TableLookup
from rbridge_metrics._tasks.binary.cutoffs import goal_beside, rule_of_target
from rbridge_metrics._tasks.binary.grades import order_of
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.classes.r_calls import ClassCalls, placeholders_of_score

_R_MERITS = {"youden": "sensitivity + specificity - 1", "f1": "f1"}
# In the order of R's columns.
OF_A_GRADE = ["n", "events", "share", "observed", "low", "high"]
_OF_A_GRADES_RISK = ["predicted", "p_value", "p_too_low", "p_adjusted"]


@dataclass(frozen=True)
class BinaryCalls(ClassCalls):
    """In R, `score` rises with the event, and `event` is 1 or 0."""

    r_files = ("bands.R", "classes/check.R", "binary/check.R")

    @property
    def model(self) -> BinaryPredictions:
        return BinaryPredictions.of(super().model)

    def labels(self) -> dict[str, tuple[str, ...]]:
        if not self.model.grades:
            return super().labels()
        return super().labels() | {"grade": self.model.grades.labels}

    def inputs(self) -> dict[str, Any]:
        return super().inputs() | grade_for_r(self.model)

    def facts(self, from_file: bool) -> dict[str, Any]:
        return super().facts(from_file) | {
            "positive": (self.sample.task.positive or 0) + 1,
            "threshold": self.model.threshold,
            "prevalence": self.model.prevalence,
            "score_of_predicted": from_file and self.model.score_of_predicted,
            "turned_over": from_file and self.model.low_is_positive,
            "grade_count": len(self.model.grades.labels) if self.model.grades else 0,
            "baseline_splits": self._baseline_splits(),
            "psi_by_grade": self.model.edges is None,
            "psi_within_group": False,
        }

    def _baseline_splits(self) -> Codes | None:
        """Return the codes of the splits that R takes the bands from."""
        splits = self.sample.keys.get("split")
        if splits is None or not self.model.baseline_splits:
            return None
        return np.flatnonzero(np.isin(splits.labels, self.model.baseline_splits)) + 1

    def placeholders(self, k: str = "") -> dict[str, str]:
        arguments = self.table_for_caret
        if k:
            arguments += f", positive = classes[{k}]"
        return {
            **super().placeholders(k),
            **placeholders_of_score("score", "event"),
            "cm": f"confusionMatrix({arguments})",
            "cm_at_prevalence": f"confusionMatrix({arguments}, prevalence = prevalence)",
            # With two classes, caret's byClass is a vector, and has no rows to choose from.
            "row": "",
            "rows": "",
        }

    def split_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        yield from super().split_checks(table)
        bands = table("grades")
        if len(bands):
            columns = OF_A_GRADE + _OF_A_GRADES_RISK if self.model.is_probability else OF_A_GRADE
            yield TableCheck(
                "grades",
                bands[columns],
                f"grade_table(of_all_copies(band()))[listed, 1:{len(columns)}]",
                variables={"listed": np.array(order_of(self.model, len(bands))) + 1},
            )

    def chart_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        table = partial(self._on_our_scale, table)
        yield from super().chart_checks(table)
        for name in ("operating_points", "thresholds"):
            points = table(name)[np.isfinite(table(name).threshold)]
            if len(points):
                yield self.at_cutoffs(name, points)
        yield from map(self._best_threshold, table("thresholds").itertuples())
        for label, bins in table("score_distribution").groupby("label", sort=False):
            yield self._histogram(str(label), bins)
        if len(table("risk_distribution")):
            yield distribution_check(table("risk_distribution"))
        if len(table("decision_curve")):
            yield self._decision_curve(table("decision_curve"))
        if len(table("calibration")):
            yield self._calibration_curve(table("calibration"), table("calibration_knots"))

    def _on_our_scale(self, table: TableLookup, name: str) -> pd.DataFrame:
        """Return a table with its thresholds on the scale of R's `score`."""
        shown = table(name)
        if "threshold" not in shown or not self.model.low_is_positive:
            return shown
        return shown.assign(threshold=self.model.as_given(shown.threshold))

    def _best_threshold(self, best: Any) -> TableCheck:
        """Return the check that R chooses the same threshold by the rule of this row."""
        if best.rule == "cost":
            values = [best.threshold, best.cost]
            return TableCheck("thresholds", values, "cheapest(positive)", part=best.rule)
        merits = dict(_R_MERITS)
        for name, least in self.sample.task.threshold_targets.items():
            goal = goal_beside(self.sample.task.measures[name]).name
            merits[rule_of_target(name, least)] = f"ifelse({name} >= {least!r} - 1e-12, {goal}, NA)"
        code = f"with(operating(steps(score, event)), best(cutoff, {merits[best.rule]}))"
        return TableCheck("thresholds", best.threshold, code, part=best.rule, scale=0)

    def _histogram(self, label: str, bins: pd.DataFrame) -> TableCheck:
        k = self.sample.task.levels.index(label) + 1
        if self.model.low_is_positive:
            bins = bins[::-1].assign(start=0.0 - bins["end"])
        return TableCheck(
            "score_distribution",
            bins["share"],
            f"histogram(truth == classes[{k}], starts)",
            variables={"starts": bins["start"].to_numpy()},
            label=label,
        )

    def _decision_curve(self, curve: pd.DataFrame) -> TableCheck:
        columns = ["net_benefit", "treat_all"]
        if self.model.prevalence is not None:
            columns += ["net_benefit_at_prevalence", "treat_all_at_prevalence"]
        grid = {"grid": curve["threshold"].to_numpy()}
        return TableCheck("decision_curve", curve[columns], "decision_curve(grid)", variables=grid)

    def _calibration_curve(self, curve: pd.DataFrame, knots: pd.DataFrame) -> TableCheck:
        # R's band is that of glm, which is ours only for independent rows.
        columns = ["observed", "low", "high"] if self.sample.is_independent else ["observed"]
        return TableCheck(
            "calibration",
            curve[columns],
            f"smooth_calibration(knots, grid)[, 1:{len(columns)}]",
            variables={"knots": knots["logit"].to_numpy(), "grid": curve["probability"].to_numpy()},
            source="stats",
        )


def grade_for_r(model: BinaryPredictions) -> dict[str, Codes]:
    """Return the input `grade`, counted from 1, if the model has grades."""
    return {} if model.grade is None else {"grade": model.grade.astype(np.int32) + 1}


def distribution_check(bins: pd.DataFrame) -> TableCheck:
    """Return the check of the table `risk_distribution`."""
    starts = {"starts": bins["start"].to_numpy()}
    return TableCheck(
        "risk_distribution", bins["share"], "histogram(TRUE, starts)", variables=starts
    )
