"""One score in R: `score`, `event` (0 or 1) and the place of the `positive` class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.r_calls import TableCheck
from rbridge_metrics._tasks.bands.in_r import BandCalls
from rbridge_metrics._tasks.binary.grades import order_of
from rbridge_metrics._tasks.binary.parsing import as_given
from rbridge_metrics._tasks.classes.in_r import ClassCalls, scored

_MERITS = {"youden": "sensitivity + specificity - 1", "f1": "f1"}
_OF_A_GRADE = ["n", "events", "observed", "low", "high", "predicted", "p_value"]


@dataclass(frozen=True)
class BinaryCalls(ClassCalls, BandCalls):
    def labels(self) -> dict[str, tuple[str, ...]]:
        grades = {"grade": self.model["grades"].labels} if "grades" in self.model else {}
        return super().labels() | grades

    def inputs(self) -> dict[str, Any]:
        grade = {"grade": self.model["grade"].astype(np.int32) + 1} if "grade" in self.model else {}
        return super().inputs() | grade

    def facts(self, from_file: bool) -> dict[str, Any]:
        facts = self.model.facts
        return super().facts(from_file) | {
            "positive": (self.sample.task.positive or 0) + 1,
            "threshold": facts.get("threshold"),
            "prevalence": facts.get("prevalence"),
            "score_of_predicted": from_file and "score_of_predicted" in self.model,
            "turned_over": from_file and "low_is_positive" in self.model,
            "grade_count": len(self.labels().get("grade", ())),
            "baseline_splits": self._baseline_splits(),
            "psi_by_grade": "edges" not in self.model,
        }

    def _baseline_splits(self) -> Any:
        """The codes of those that R takes the bands from."""
        splits = self.sample.keys.get("split")
        if splits is None or "baseline_splits" not in self.model:
            return None
        return np.flatnonzero(np.isin(splits.labels, self.model["baseline_splits"])) + 1

    def terms(self, k: str) -> dict[str, str]:
        arguments = self.carets_table + (f", positive = classes[{k}]" if k else "")
        own = {
            "cm": f"confusionMatrix({arguments})",
            "cm_at_prevalence": f"confusionMatrix({arguments}, prevalence = prevalence)",
        }
        return super().terms(k) | scored("score", "event") | own | {"row": "", "rows": ""}

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        yield from super().split_checks(table)
        if len(grades := table("grades")):
            columns = _OF_A_GRADE[: None if "is_probability" in self.model else -2]
            code = f"grade_table(band(), design)[listed, 1:{len(columns)}]"
            listed = {"listed": np.array(order_of(self.model, len(grades))) + 1}
            yield TableCheck("grades", grades[columns], code, self.design | listed)

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        table = partial(self._on_our_scale, table)
        yield from super().chart_checks(table)
        for threshold, figures in table("at_thresholds").groupby("threshold", sort=False):
            with_benefit = str("net_benefit" in set(figures["measure"])).upper()
            code = f"at_threshold(cutoff, {with_benefit}, design)"
            values, variables = figures[["estimate", "low", "high"]], {"cutoff": threshold}
            yield TableCheck("at_thresholds", values, code, self.design | variables)
        for name in ("operating_points", "thresholds"):
            if len(points := table(name)[np.isfinite(table(name)["threshold"])]):
                yield self.at_cutoffs(name, points)
        yield from map(self._best_threshold, table("thresholds").itertuples())
        for label, bins in table("score_distribution").groupby("label", sort=False):
            k = self.sample.task.levels.index(str(label)) + 1
            if "low_is_positive" in self.model:
                bins = bins[::-1].assign(start=0.0 - bins["end"])
            code, starts = f"histogram(truth == classes[{k}], starts)", bins["start"].to_numpy()
            yield TableCheck(
                "score_distribution", bins["share"], code, {"starts": starts}, str(label)
            )
        if len(curve := table("decision_curve")):
            grid = {"grid": curve["threshold"].to_numpy()}
            benefits = curve.loc[
                :, "net_benefit" : None if "prevalence" in self.model else "treat_all"
            ]
            yield TableCheck("decision_curve", benefits, "decision_curve(grid)", grid)
        if len(curve := table("calibration")):
            columns = ["observed", "low", "high"][: 3 if self.sample.is_independent else 1]
            code = f"smooth_calibration(knots, grid)[, 1:{len(columns)}]"
            places = {"knots": table("calibration_knots")["logit"], "grid": curve["probability"]}
            arrays = {name: each.to_numpy() for name, each in places.items()}
            yield TableCheck("calibration", curve[columns], code, arrays)

    def _on_our_scale(self, table: Callable[[str], pd.DataFrame], name: str) -> pd.DataFrame:
        shown = table(name)
        if "threshold" not in shown or "low_is_positive" not in self.model:
            return shown
        return shown.assign(threshold=as_given(shown["threshold"], self.model))

    def _best_threshold(self, best: Any) -> TableCheck:
        if best.rule == "cost":
            values = [best.threshold, best.cost]
            return TableCheck("thresholds", values, "cheapest(positive)", part=best.rule)
        name = best.rule.partition(">=")[0]
        goal = "specificity" if name == "sensitivity" else "sensitivity"
        least = self.sample.task.describe({self.name: self.model})["targets"].get(name)
        merit = _MERITS.get(name) or f"ifelse({name} >= {least!r} - 1e-12, {goal}, NA)"
        code = f"with(operating(steps(score, event)), best(cutoff, {merit}))"
        return TableCheck("thresholds", best.threshold, code, part=best.rule, scale=0)
