"""The R code that checks a time-to-event model's figures and tables. `check.R` has its
definitions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from rbridge_metrics._tasks.base import RCalls, Sample, TableCheck, TableLookup
from rbridge_metrics._tasks.binary.grades import order_of
from rbridge_metrics._tasks.binary.r_calls import (
    OF_A_GRADE,
    BinaryCalls,
    distribution_check,
    grade_for_r,
)
from rbridge_metrics._tasks.survival.horizon import BY_THE_HORIZON, StatusCounts, at_horizon
from rbridge_metrics._tasks.survival.outputs import SurvivalPredictions
from rbridge_metrics._tasks.survival.tables import BINARY_CHART_TABLES


@dataclass(frozen=True)
class SurvivalCalls(RCalls):
    """Inside `at_horizon(...)`, R code sees what it would in a binary task with weights."""

    r_files = (*BinaryCalls.r_files, "survival/check.R")
    coded = ("truth",)

    @property
    def model(self) -> SurvivalPredictions:
        return SurvivalPredictions.of(super().model)

    @cached_property
    def _binary(self) -> BinaryCalls:
        """The binary task's calls, for what they say of the model and not of the rows."""
        return BinaryCalls(replace(self.sample, task=BY_THE_HORIZON), self.name)

    def labels(self) -> dict[str, tuple[str, ...]]:
        return self._binary.labels() | {"truth": self.model.statuses}

    def inputs(self) -> dict[str, Any]:
        inputs = {"time": self.model.time, "score": self.model.score} | grade_for_r(self.model)
        return inputs if self.model.risks is None else inputs | {"risks": self.model.risks}

    def facts(self, from_file: bool) -> dict[str, Any]:
        own = {
            "horizon": self.model.horizon,
            "horizons": np.array(self.model.horizons) if self.model.horizons else None,
            "with_near_ties": from_file,
        }
        return self._binary.facts(from_file) | own

    def placeholders(self, k: str = "") -> dict[str, str]:
        return {"score": "score", "event": "event", "tally": "tally(2)"}

    def split_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        follow_up = table("follow_up")
        if len(follow_up):
            values = follow_up[["n", *StatusCounts._fields, "median", "longest"]]
            yield TableCheck("follow_up", values, "describe_follow_up()", source="prodlim")
        bands = table("grades")
        if len(bands):
            columns = [*OF_A_GRADE, "predicted"] if self.model.is_probability else OF_A_GRADE
            yield TableCheck(
                "grades",
                bands[columns],
                f"risk_by_band(of_all_copies(band()))[listed, 1:{len(columns)}]",
                variables={"listed": np.array(order_of(self.model, len(bands))) + 1},
            )

    def chart_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        for _, curve in table("risk_curves").groupby("lowest"):
            ends = self.model.as_given(curve[["lowest", "highest"]].to_numpy()[0])
            yield TableCheck(
                "risk_curves",
                curve[["risk", "at_risk"]],
                "among(score >= min(ends) & score <= max(ends), risk_curve(grid))",
                variables={"ends": ends, "grid": curve["time"].to_numpy()},
                label=curve["label"].iloc[0],
                source="survival",
            )

        if len(table("risk_distribution")):
            yield distribution_check(table("risk_distribution"))

        def binary_table(name: str) -> pd.DataFrame:
            return table(name) if name in BINARY_CHART_TABLES else table(name).head(0)

        known = cast(Sample, self.sample.summaries(self.name)[at_horizon].binary.design)
        for check in BinaryCalls(known, self.name).chart_checks(binary_table):
            yield replace(check, code=f"at_horizon({check.code})")
