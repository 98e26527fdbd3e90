"""One score in R: `score`, `event` (0 or 1) and the place of the `positive` class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.r_calls import TableCheck
from rbridge_metrics._tasks.classes.in_r import ClassCalls, scored

_MERITS = {"youden": "sensitivity + specificity - 1", "f1": "f1"}


@dataclass(frozen=True)
class BinaryCalls(ClassCalls):
    def facts(self, from_file: bool) -> dict[str, Any]:
        facts = self.model.facts
        return super().facts(from_file) | {
            "positive": (self.sample.task.positive or 0) + 1,
            "threshold": facts.get("threshold"),
            "prevalence": facts.get("prevalence"),
            "score_of_predicted": from_file and "score_of_predicted" in self.model,
        }

    def terms(self, k: str) -> dict[str, str]:
        arguments = self.carets_table + (f", positive = classes[{k}]" if k else "")
        own = {
            "cm": f"confusionMatrix({arguments})",
            "cm_at_prevalence": f"confusionMatrix({arguments}, prevalence = prevalence)",
        }
        return super().terms(k) | scored("score", "event") | own | {"row": "", "rows": ""}

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        yield from super().chart_checks(table)
        for name in ("operating_points", "thresholds"):
            if len(points := table(name)[np.isfinite(table(name)["threshold"])]):
                yield self.at_cutoffs(name, points)
        yield from map(self._best_threshold, table("thresholds").itertuples())
        for label, bins in table("score_distribution").groupby("label", sort=False):
            k = self.sample.task.levels.index(str(label)) + 1
            code, starts = f"histogram(truth == classes[{k}], starts)", bins["start"].to_numpy()
            yield TableCheck(
                "score_distribution", bins["share"], code, {"starts": starts}, str(label)
            )
        if len(curve := table("decision_curve")):
            code = "c(sapply(grid, net_benefit), (weighted.mean(event, w) - grid) / (1 - grid))"
            grid = {"grid": curve["threshold"].to_numpy()}
            yield TableCheck("decision_curve", curve[["net_benefit", "treat_all"]], code, grid)
        if len(curve := table("calibration")):
            columns = ["observed", "low", "high"][: 3 if self.sample.is_independent else 1]
            code = f"smooth_calibration(knots, grid)[, 1:{len(columns)}]"
            places = {"knots": table("calibration_knots")["logit"], "grid": curve["probability"]}
            variables = {name: each.to_numpy() for name, each in places.items()}
            yield TableCheck("calibration", curve[columns], code, variables)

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
