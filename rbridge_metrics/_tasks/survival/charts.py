"""The chart of the observed risk over time, and the binary task's charts that hold at a horizon."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._drawing import INK, Chart, ChartData, Series
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.tables import CURVE_STEPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_HEIGHT = 0.085  # of a line of numbers at risk, as a share of the height of the curves
_COLOURS = (5, 2, 4, 3)  # positions in the palette, unlike the first models'


def draw_risk_curves(ax: "Axes", chart: ChartData) -> list[Series]:
    """Draw the observed risk in each quarter of the scores, with the numbers at risk below."""
    curves = [curve for _, curve in chart.table.groupby("lowest", sort=False)]
    legend = [
        Series(curve["label"].iloc[0], colour)
        for curve, colour in zip(curves, _COLOURS, strict=False)
    ]
    end = chart.table["time"].max()
    top = min(1.0, 1.1 * chart.table["risk"].max()) or 1.0
    # Of 3 to 6 gaps between ticks, the first that gives the roundest numbers.
    gaps = min((5, 4, 6, 3), key=lambda gaps: len(f"{end / gaps:g}".replace(".", "").strip("0")))
    ticks = np.arange(0, CURVE_STEPS + 1, CURVE_STEPS // gaps)
    times = curves[0]["time"].to_numpy()[ticks]

    # The axis is extended downwards for the numbers, which must not get ticks of their own.
    ax.set(xlim=(-0.07 * end, 1.07 * end or 1.0), ylim=(0, top))
    risk_ticks = [tick for tick in ax.get_yticks() if tick <= top]
    highest_first = zip(legend[::-1], curves[::-1], strict=True)
    for line, (series, curve) in enumerate(highest_first, start=2):
        ax.step(curve["time"], curve["risk"], where="post", **series.line)
        look = {"ha": "center", "va": "center", "color": series.colour, "weight": "bold"}
        for time, count in zip(times, curve["at_risk"].to_numpy()[ticks], strict=True):
            ax.text(time, -line * _LINE_HEIGHT * top, f"{count:,.0f}", look, size=7)
    ax.text(-0.05 * end, -_LINE_HEIGHT * top, "Number at risk", color=INK, va="center", size=7)

    ax.set_xticks(times, [f"{time:,.0f}" if end >= 100 else f"{time:.3g}" for time in times])
    ax.set(yticks=risk_ticks, ylim=(-(len(curves) + 1.7) * _LINE_HEIGHT * top, 1.02 * top))
    ax.set(xlabel=f"Time ({chart.unit})" if chart.unit else "Time", ylabel="Observed risk")
    ax.grid(False, axis="x")
    return legend


CHARTS = {
    "roc": Binary.charts["roc"],
    "calibration": Binary.charts["calibration"],
    "decision_curve": Binary.charts["decision_curve"],
    "risk_curves": Chart(
        "risk_curves",
        draw_risk_curves,
        spans_horizons=True,
        by_class=True,
        title="Observed risk by score",
        caption="The {rows} are divided at the quartiles of their scores, as far as ties allow. "
        "The legend gives the range of the scores in each part.",
    ),
}
