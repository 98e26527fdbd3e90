"""The charts of errors."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._drawing import (
    GUIDE,
    Chart,
    ChartData,
    short_numbers,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _scatter(ax: "Axes", of: ChartData, x: str, y: str) -> None:
    for series, rows in of.series():
        ax.plot(rows[x], rows[y], **series.dots)
    for axis, column in ((ax.xaxis, x), (ax.yaxis, y)):
        values = of.table[column]
        # Far from zero, matplotlib's own offset notation is the shorter one.
        if 1000 < values.abs().max() < 50 * (values.max() - values.min()):
            axis.set_major_formatter(short_numbers)


def predicted_observed(ax: "Axes", of: ChartData) -> None:
    values = of.table[["truth", "predicted"]].to_numpy()
    ends = [values.min(), values.max()]
    ax.plot(ends, ends, **GUIDE)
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


CHARTS = {
    "predicted_observed": Chart("points", predicted_observed),
    "residuals": Chart("points", residuals),
    "qq": Chart("qq", qq),
}
