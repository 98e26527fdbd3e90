"""Follow-up in R: `time`, and `truth` as 1 for censoring, 2 for the event and more for others."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.r_calls import TableCheck
from rbridge_metrics._tasks.bands.in_r import BandCalls
from rbridge_metrics._tasks.binary.grades import order_of
from rbridge_metrics._tasks.binary.in_r import BinaryCalls
from rbridge_metrics._tasks.binary.parsing import as_given
from rbridge_metrics._tasks.survival.summaries import BY_THE_HORIZON, as_binary
from rbridge_metrics._tasks.survival.tables import BINARY_CHART_TABLES, Fates

_OF_A_GRADE = ["n", "events", "observed", "low", "high", "predicted"]


@dataclass(frozen=True)
class SurvivalCalls(BandCalls):
    """Inside `at_horizon(...)`, R code sees what it would in a binary task with weights."""

    coded = ("truth",)

    @classmethod
    @cache
    def source(cls) -> str:
        binary = re.sub(r"(?m)^bind <- ", "bind_binary <- ", BinaryCalls.source())
        return f"{binary}\n\n{files(__package__).joinpath('in_r.R').read_text('utf-8')}"

    @cached_property
    def _binary(self) -> BinaryCalls:
        """For what it says of the model; the rows are not its own."""
        return BinaryCalls(replace(self.sample, task=BY_THE_HORIZON), self.name)

    def labels(self) -> dict[str, tuple[str, ...]]:
        return self._binary.labels() | {"truth": self.model["statuses"]}

    def inputs(self) -> dict[str, Any]:
        grade = {"grade": self.model["grade"].astype(np.int32) + 1} if "grade" in self.model else {}
        return {name: self.model[name] for name in ("time", "score")} | grade

    def facts(self, from_file: bool) -> dict[str, Any]:
        own = {"horizon": self.model.facts.get("horizon"), "with_near_ties": from_file}
        return self._binary.facts(from_file) | own

    def terms(self, k: str) -> dict[str, str]:
        return {"score": "score", "event": "event", "tally": "tally(2)"}

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        if len(row := table("follow_up")):
            columns = ["n", *Fates._fields, "median", "longest"]
            yield TableCheck("follow_up", row[columns], "describe_follow_up()")
        if len(bands := table("grades")):
            columns = _OF_A_GRADE[: None if "is_probability" in self.model else -1]
            code = f"risk_by_band(band(), design)[listed, 1:{len(columns)}]"
            listed = {"listed": np.array(order_of(self.model, len(bands))) + 1}
            yield TableCheck("grades", bands[columns], code, self.design | listed)

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        for _, curve in table("risk_curves").groupby("lowest"):
            ends = as_given(curve[["lowest", "highest"]].to_numpy()[0], self.model)
            code = "among(score >= min(ends) & score <= max(ends), risk_curve(grid))"
            variables = {"ends": ends, "grid": curve["time"].to_numpy()}
            label = curve["label"].iloc[0]
            yield TableCheck("risk_curves", curve[["risk", "at_risk"]], code, variables, label)
        for threshold, figures in table("at_thresholds").groupby("threshold", sort=False):
            code = f"shares_at(cutoff, design)[1:{len(figures)}, ]"
            variables = self.design | {"cutoff": as_given(threshold, self.model)}
            yield TableCheck("at_thresholds", figures[["estimate", "low", "high"]], code, variables)

        def of_binary(name: str) -> pd.DataFrame:
            return table(name)[: None if name in BINARY_CHART_TABLES else 0]

        known = as_binary(self.sample, self.sample.summaries(self.name))
        for check in BinaryCalls(known, self.name).chart_checks(of_binary):
            yield replace(check, code=f"at_horizon({check.code})")
