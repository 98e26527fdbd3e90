"""What the definitions of R's evaluation functions share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from rbridge_metrics._compare.registry import conventions_of
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate, where
from rbridge_metrics._evaluate.api import read_and_evaluate

Figures = Mapping[str, Any]  # a number or, for a curve, an array
Recomputation = Callable[..., Figures]  # takes the rows, and the settings that the R file took


class NotRecomputed(Exception):
    """Why Python does not recompute a call."""


def figure(
    rows: RecordedRows, name: str, convention: str = "", average: str | None = None
) -> float:
    """Return one of our measures, or the definition of it that a convention's code names."""
    variant = rows.variant
    measure = variant.task.measures[name]
    if need := measure.lacks(variant.model):
        raise NotRecomputed(f"It needs {need}.")
    conventions = conventions_of(variant.task)(variant, is_named=True)
    if convention:
        definition = where(conventions.definitions(measure), code=convention)[0]
    else:
        definition = conventions.own(measure, ClassOrAverage(average=average) if average else None)
    return definition.compute(variant)


def cells(table: "pd.DataFrame | pd.Series[float]") -> dict[str, float]:
    """Return a table's cells under the names that the recorder gives them: `row / column`."""
    if isinstance(table, pd.Series):
        return {str(name): value for name, value in table.items()}
    rows = table.to_dict("index").items()
    return {f"{row} / {name}": value for row, cells in rows for name, value in cells.items()}


def evaluated(rows: RecordedRows, measures: list[str], level: float) -> list[Estimate]:
    """Return some measures with the intervals that R's packages give."""
    spec = replace(
        rows.spec(), measures=measures, conf_level=level, intervals="standard", bootstrap=0
    )
    return read_and_evaluate(spec)[1].figures
