"""What the definitions of R's evaluation functions share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import special

from rbridge_metrics._compare.registry import conventions_of
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate
from rbridge_metrics._evaluate.api import read_and_evaluate

Figures = Mapping[str, Any]  # a number or, for a curve, an array
Definition = Callable[..., Figures]


class NotRecomputed(Exception):
    """Why Python does not recompute a call."""


def figure(rows: Rows, name: str, convention: str = "", average: str | None = None) -> float:
    """Return one of our measures, or the definition of it that a convention's code names."""
    variant = rows.variant
    measure, known = variant.task.measures[name], conventions_of(variant.task)(variant, True)
    if need := measure.lacks(variant.model):
        raise NotRecomputed(f"It needs {need}.")
    if not convention:
        return known.own(measure, ClassOrAverage(average=average) if average else None).compute(
            variant
        )
    return next(d for d in known.definitions(measure) if d.code == convention).compute(variant)


def cells(table: "pd.DataFrame | pd.Series[float]") -> dict[str, float]:
    if isinstance(table, pd.Series):
        return {str(name): value for name, value in table.items()}
    rows = table.to_dict("index").items()
    return {f"{row} / {name}": value for row, cells in rows for name, value in cells.items()}


def evaluated(rows: Rows, measures: list[str], level: float) -> list[Estimate]:
    spec = replace(
        rows.spec(), measures=measures, conf_level=level, intervals="standard", bootstrap=0
    )
    return read_and_evaluate(spec)[1].figures


def standard_error(of: Estimate, level: float) -> float:
    margin = max(of.high - of.estimate, of.estimate - of.low)  # one may be cut off
    return float(margin / special.ndtri((1 + level) / 2))
