"""The charts of errors."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._drawing import (
    GUIDE,
    Chart,
    ChartData,
    name_line,
    short_numbers,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _scatter(ax: "Axes", of: ChartData, x: str, y: str) -> None:
    for series, rows in of.series():
        ax.plot(rows[x], rows[y], **series.dots)
    _shorten_ticks(ax, of, x, y)


def _shorten_ticks(ax: "Axes", of: ChartData, x: str, y: str) -> None:
    for axis, column in ((ax.xaxis, x), (ax.yaxis, y)):
        values = of.table[column]
        # Far from zero, matplotlib's own offset notation is the shorter one.
        if 1000 < values.abs().max() < 50 * (values.max() - values.min()):
            axis.set_major_formatter(short_numbers)


def _diagonal(ax: "Axes", of: ChartData, *columns: str) -> None:
    values = of.table[list(columns)]
    ends = [values.min().min(), values.max().max()]
    ax.plot(ends, ends, **GUIDE)
    name_line(ax, "Equal", (ends[1], ends[1]), 1, ha="right", va="bottom")


def predicted_observed(ax: "Axes", of: ChartData) -> None:
    _diagonal(ax, of, "truth", "predicted")
    ax.set(xlabel="Observed", ylabel="Predicted")
    _scatter(ax, of, "truth", "predicted")


def residuals(ax: "Axes", of: ChartData) -> None:
    ax.axhline(0, **GUIDE)
    ax.set(xlabel="Predicted", ylabel="Predicted − observed")
    _scatter(ax, of, "predicted", "error")


def qq(ax: "Axes", of: ChartData) -> None:
    for _, rows in of.series():
        quartiles = np.interp([-0.6745, 0.6745], rows["normal"], rows["error"])
        ax.axline((-0.6745, quartiles[0]), (0.6745, quartiles[1]), **GUIDE)
    ax.set(xlabel="Normal quantile", ylabel="Predicted − observed")
    _scatter(ax, of, "normal", "error")


def tenths(ax: "Axes", of: ChartData) -> None:
    _diagonal(ax, of, "predicted", "low", "high", "observed")
    for series, rows in of.series():
        series.whiskers(ax, list(rows.itertuples()))
    ax.set(xlabel="Mean predicted", ylabel="Mean observed")
    _shorten_ticks(ax, of, "predicted", "observed")


CHARTS = {
    "predicted_observed": Chart(
        "points", predicted_observed, title="Predicted against observed", prominence=3, apart=True
    ),
    "tenths": Chart(
        "tenths",
        tenths,
        title="Actual against expected",
        caption="By tenth of the prediction, with intervals. Points below the line are predicted "
        "too high.",
        prominence=2,
    ),
    "residuals": Chart("points", residuals, title="Residuals", prominence=1, apart=True),
    "qq": Chart("qq", qq, title="Normal Q-Q plot", apart=True),
}
