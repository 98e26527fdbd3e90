"""A figure from period to period, with the limits that its gates set."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import where
from rbridge_metrics._drawing import GUIDE, Chart, ChartData, is_drawable
from rbridge_metrics._report.selection import Drawing, Selection
from rbridge_metrics._report.verdict import condition_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_RED = "#b8400a"
_MOST_TICKS, _MOST_WITH_WHISKERS, _LONGEST_TICK = 14, 3, 12


def drawing(view: Selection, measure: str, models: list[str]) -> Drawing | None:
    labels = view.labels("split")
    points = [
        (model, place, *row.with_limits)
        for model in models
        for place, split in enumerate(labels)
        if (row := view.figure(model, measure, split=split))
    ]
    if len(labels) < 2 or not points:
        return None
    conditions = (condition_of(view, gate) for gate in where(view.evaluation.gates, group=None))
    limits = {each.limit for each in conditions if each.measure == measure and each.is_of_main}
    title, level = view.title(measure), digits.percent(view.setup.conf_level)
    caption = f"The bars are {level} confidence intervals." * (len(models) <= _MOST_WITH_WHISKERS)
    draw = partial(_draw, title, labels, sorted(limits), is_in_order=bool(view.setup.splits.latest))
    table = pd.DataFrame(points, columns=["model", "place", "estimate", "low", "high"])
    chart = Chart("", draw, title=f"{title} by {view.words('split')}", caption=caption)
    return Drawing("trend", models, chart, view.chart_data(table, chart))


def _draw(
    title: str, labels: list[str], limits: list[float], ax: "Axes", of: ChartData, is_in_order: bool
) -> None:
    count = len(of.legend)
    for at, (series, points) in enumerate(of.series()):
        x = points["place"] + 0.2 * (at - (count - 1) / 2) * (count <= _MOST_WITH_WHISKERS)
        look = series.line if is_in_order else series.line | {"linestyle": "none"}  # no trend
        ax.plot(x, points["estimate"], marker="o", markersize=3, linewidth=1.2, **look)
        if count <= _MOST_WITH_WHISKERS:
            ax.vlines(x, points["low"], points["high"], series.colour, linewidth=0.7, alpha=0.6)
    for limit in limits:
        ax.axhline(limit, **GUIDE).set_color(_RED)
        side = "top" if limit < of.table["estimate"].median() else "bottom"  # away from the lines
        spot = (-0.4, limit), (0, -2 if side == "top" else 2), "data", "offset points"
        ax.annotate(f"Limit {limit:g}", *spot, va=side, color=_RED, size=7)
    places = np.arange(len(labels))[:: -math.ceil(len(labels) / _MOST_TICKS)][::-1]  # with the last
    is_named = all(is_drawable(each) and len(each) <= _LONGEST_TICK for each in labels)
    ticks = [labels[at] if is_named else str(at + 1) for at in places]
    slant = _SLANTED if is_named else {}
    ax.set_xticks(places, ticks, parse_math=False, size=7, **slant)
    unnamed = of.words.fill("{Split}, as in the table")
    ax.set(ylabel=title, xlim=(-0.5, len(labels) - 0.5), xlabel="" if is_named else unnamed)
    ax.margins(y=0.1)
    ax.grid(False, axis="x")
