"""The curves of risk groups, and the binary task's charts at the horizon."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._drawing import INK, Chart, ChartData, Series
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.tables import STEPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE = 0.085  # the height of a line of numbers, as a share of that of the curves
_COLOURS = (5, 2, 4, 3)  # unlike the first models'


def risk_curves(ax: "Axes", of: ChartData) -> list[Series]:
    """With the numbers at risk below them."""
    end = of.table["time"].max()
    ticks = np.arange(0, STEPS + 1, STEPS // next((n for n in (5, 4, 6, 3) if end % n == 0), 5))
    top = min(1.0, 1.1 * of.table["risk"].max()) or 1.0
    groups = [curve for _, curve in of.table.groupby("lowest", sort=False)]
    legend = [Series(c["label"].iloc[0], place) for c, place in zip(groups, _COLOURS, strict=False)]
    times = groups[0]["time"].to_numpy()[ticks]
    ax.set(xlim=(-0.07 * end, 1.07 * end or 1.0), ylim=(0, top))
    marks = [mark for mark in ax.get_yticks() if mark <= top]
    for line, (series, curve) in enumerate(zip(legend[::-1], groups[::-1], strict=True), start=2):
        ax.step(curve["time"], curve["risk"], where="post", **series.line)
        for time, count in zip(times, curve["at_risk"].to_numpy()[ticks], strict=True):
            look = {"ha": "center", "va": "center", "color": series.colour, "weight": "bold"}
            ax.text(time, -line * _LINE * top, f"{count:,.0f}", look, size=7)
    ax.text(-0.05 * end, -_LINE * top, "Number at risk", color=INK, va="center", size=7)
    ax.set_xticks(times, [f"{time:,.0f}" if end >= 100 else f"{time:.3g}" for time in times])
    ax.set(yticks=marks, ylim=(-(len(groups) + 1.7) * _LINE * top, 1.02 * top))
    ax.set(xlabel="Time", ylabel="Observed risk")
    ax.grid(False, axis="x")
    return legend


CHARTS = {name: Binary.charts[name] for name in ("roc", "calibration", "decision_curve")}
CHARTS["risk_curves"] = Chart(
    "risk_curves",
    risk_curves,
    by_class=True,
    title="Observed risk by score",
    caption="For each quarter of the scores: one minus the Kaplan-Meier curve or, with competing "
    "events, the Aalen-Johansen curve.",
)
