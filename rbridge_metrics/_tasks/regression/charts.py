"""Draws the charts of a regression from their tables, and declares them."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._drawing import GUIDE, Chart, ChartData, Legend, draw_ideal, short_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UPPER_QUARTILE = 0.6745  # of the standard normal distribution


def _scatter(ax: "Axes", chart: ChartData, x: str, y: str, shares_scale: bool = True) -> None:
    """Draw two columns as points. With `shares_scale`, the axes span every model's `points`."""
    for series, rows in chart.series():
        ax.plot(rows[x], rows[y], **series.dots)
    if shares_scale:
        for model in chart.models:
            points = chart.other_table("points", model)
            ax.update_datalim([(getattr(point, x), getattr(point, y)) for point in points])
    ax.autoscale_view()
    _shorten_ticks(ax, chart, x, y)


def _shorten_ticks(ax: "Axes", chart: ChartData, x: str, y: str) -> None:
    """Label the ticks of large amounts as `25k`."""
    for axis, column in ((ax.xaxis, x), (ax.yaxis, y)):
        values = chart.table[column]
        # Far from zero, matplotlib's own offset notation is the shorter one.
        if 1000 < values.abs().max() < 50 * (values.max() - values.min()):
            axis.set_major_formatter(short_numbers)


def _diagonal(ax: "Axes", chart: ChartData, *columns: str) -> Legend:
    """Draw the line of equality over the range of these columns, and return the legend."""
    values = chart.table[list(columns)]
    return chart.legend_with(draw_ideal(ax, [values.min().min(), values.max().max()]))


def predicted_observed(ax: "Axes", chart: ChartData) -> Legend:
    """Draw the truth against the predictions, on the axes that the chart by tenths has."""
    legend = _diagonal(ax, chart, "truth", "predicted")
    ax.set(xlabel="Predicted", ylabel="Observed")
    _scatter(ax, chart, "predicted", "truth")
    return legend


def residuals(ax: "Axes", chart: ChartData) -> None:
    """Draw the errors against the predictions."""
    ax.axhline(0, **GUIDE)
    ax.set(xlabel="Predicted", ylabel="Predicted − observed")
    _scatter(ax, chart, "predicted", "error")


def qq(ax: "Axes", chart: ChartData) -> None:
    """Draw the errors against normal quantiles, with the line through their quartiles."""
    for _, rows in chart.series():
        lower, upper = np.interp([-_UPPER_QUARTILE, _UPPER_QUARTILE], rows["normal"], rows["error"])
        ax.axline((-_UPPER_QUARTILE, lower), (_UPPER_QUARTILE, upper), **GUIDE)
    ax.set(xlabel="Normal quantile", ylabel="Predicted − observed")
    _scatter(ax, chart, "normal", "error", shares_scale=False)


def draw_tenths(ax: "Axes", chart: ChartData) -> Legend:
    """Draw the mean outcome against the mean prediction in each tenth."""
    legend = _diagonal(ax, chart, "predicted", "low", "high", "observed")
    for series, rows in chart.series():
        series.whiskers(ax, list(rows.itertuples()))
    ax.set(xlabel="Mean predicted", ylabel="Mean observed")
    _shorten_ticks(ax, chart, "predicted", "observed")
    return legend


CHARTS = {
    "predicted_observed": Chart(
        "points",
        predicted_observed,
        title="Observed against predicted",
        caption="Points below the line are predicted too high.",
        apart=True,
    ),
    "tenths": Chart(
        "tenths",
        draw_tenths,
        title="Actual against expected",
        caption="Each point is a tenth of the {rows}, by their predictions, with its confidence "
        "interval. Equal predictions share a point. Points below the line are predicted too high.",
    ),
    "residuals": Chart("points", residuals, title="Residuals", apart=True),
    "qq": Chart("qq", qq, title="Normal Q-Q plot", apart=True),
}
