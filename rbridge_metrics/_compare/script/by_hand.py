"""Figures that scripts work out by hand, and that are no measure: counts, shares and summaries."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._phrases import quoted

_MOST_PREDICTORS = 30


class OurFigure(NamedTuple):
    """One figure that Python makes of some predictions."""

    title: str
    value: float
    measure: Measure | None = None  # not for a count, or a summary of the predictions alone
    label: str | None = None  # of its class
    is_a_count: bool = False
    shown: str = ""  # in place of the title, where equal cells cannot be told apart


def of_confusion_table(rows: RecordedRows, cut: float | None) -> Iterator[OurFigure]:
    """Yield the cells and margins of the confusion table, as counts and as shares."""
    classes = rows.classes(cut) if rows.levels else None
    if classes is None:
        return
    table = pd.crosstab(classes, rows["truth"], dropna=False).loc[rows.levels, rows.levels]
    counts = table.to_numpy(float)  # with the predictions in its rows
    total = float(counts.sum())
    labels = [quoted(level) for level in rows.levels]

    for (truth, called), count in np.ndenumerate(counts.T):
        cell = f"{labels[truth]} predicted as {labels[called]}"
        yield OurFigure(f"Rows of {cell}", count, is_a_count=True, shown="The confusion table")
        wholes = {"all": total, "class": counts[:, truth].sum(), "called": counts[called].sum()}
        for name, whole in wholes.items():
            shown = "A share of the confusion table"
            yield OurFigure(f"Share of {name}, {cell}", count / whole, shown=shown)
    for code, label in enumerate(labels):
        margins = {"predicted": counts[code].sum(), "observed": counts[:, code].sum()}
        for side, count in margins.items():
            yield OurFigure(f"Rows {side} as {label}", count, is_a_count=True)
            yield OurFigure(f"Share of rows {side} as {label}", count / total)
    yield OurFigure("Rows", total, is_a_count=True)
    yield OurFigure("Rows that are right", counts.trace())
    yield OurFigure("Rows that are wrong", total - counts.trace())


def of_predicted_values(rows: RecordedRows) -> Iterator[OurFigure]:
    """Yield the means, spreads and quantiles of the predicted numbers and of their errors."""
    if "value" not in rows:
        return
    frame = rows.frame.dropna(subset=["value", "truth"])
    columns = {"the predictions": frame["value"]}
    if rows.levels:
        for label, values in frame.groupby("truth", observed=True)["value"]:
            columns[f"the predictions of {quoted(label)}"] = values
    elif "time" not in frame:
        residuals = frame["truth"] - frame["value"]
        columns["the residuals"] = residuals
        columns["the errors"] = -residuals
        columns["the absolute errors"] = residuals.abs()
        yield OurFigure("Correlation", frame["value"].corr(frame["truth"]))
        for count in range(1, min(_MOST_PREDICTORS, len(frame) - 1)):
            error = np.sqrt((residuals**2).sum() / (len(frame) - count))
            yield OurFigure(f"Residual standard error with {count} coefficients", error)
    for name, values in columns.items():
        statistics = values.describe().drop("count").to_dict() | {"sum": values.sum()}
        for kind, value in statistics.items():
            yield OurFigure(f"The {kind} of {name}", value)


def of_quantile_groups(rows: RecordedRows) -> Iterator[OurFigure]:
    """Yield the cells of a calibration table, whose groups are those of dplyr's `ntile`."""
    frame = rows.frame.dropna(subset=["value", "truth"])
    observed = frame["truth"] == rows.event if rows.levels else frame["truth"]
    columns = {"prediction": frame["value"].to_numpy(), "outcome": observed.to_numpy(float)}
    for count, (end, sign) in product((10, 5, 4, 20), {"lowest": 1, "highest": -1}.items()):
        order = np.argsort(sign * columns["prediction"], kind="stable")
        shown = f"A table by {count} groups"
        for number, group in enumerate(np.array_split(order, count), start=1):
            which = f"in group {number} of {count}, from the {end}"
            yield OurFigure(f"Rows {which}", len(group), is_a_count=True, shown=shown)
            for name, values in columns.items():
                yield OurFigure(f"Mean {name} {which}", values[group].mean(), shown=shown)
                yield OurFigure(f"Total {name} {which}", values[group].sum(), shown=shown)
