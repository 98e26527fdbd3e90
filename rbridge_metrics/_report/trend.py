"""Draws a figure from period to period, with the limits that its gates set."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._drawing import GUIDE, Chart, ChartData, is_drawable
from rbridge_metrics._report.conditions import condition_of
from rbridge_metrics._report.drawings import Drawing, chart_data
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say
from rbridge_metrics._words import Words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_RED = "#b8400a"
_MOST_TICKS = 14
_LONGEST_TICK = 12  # characters
_MOST_WITH_WHISKERS = 3  # models
_OFFSET = 0.2  # between the whiskers of two models, in periods


def drawing(view: Selection, measure: str, models: list[str]) -> Drawing | None:
    """Return the chart of a measure by split, or None if there are not two splits that have it."""
    labels = view.labels("split")
    points = []
    for model in models:
        for position, split in enumerate(labels):
            figure = view.figure(model, measure, split=split)
            if figure:
                points.append((model, position, *figure.with_limits))
    if len(labels) < 2 or not points:
        return None
    table = pd.DataFrame(points, columns=["model", "position", "estimate", "low", "high"])

    conditions = [condition_of(view, gate) for gate in where(view.evaluation.gates, group=None)]
    limits = distinct(where(conditions, measure=measure, is_of_main=True), "limit")
    title = view.title(measure)

    def draw(ax: "Axes", data: ChartData) -> None:
        _draw_models(ax, data, is_in_order=bool(view.setup.splits.latest))
        for limit in sorted(limits):
            _draw_limit(ax, limit, typical=data.table["estimate"].median())
        _label_splits(ax, labels, data.words)
        ax.set(ylabel=title)
        ax.margins(y=0.1)
        ax.grid(False, axis="x")

    has_whiskers = len(models) <= _MOST_WITH_WHISKERS
    caption = say("caption.trend", level=view.setup.conf_level) if has_whiskers else ""
    chart = Chart("", draw, title=f"{title} by {view.words('split')}", caption=caption)
    return Drawing(name="trend", models=models, chart=chart, data=chart_data(view, table, chart))


def _draw_models(ax: "Axes", data: ChartData, is_in_order: bool) -> None:
    """Draw each model's estimates. Splits of unknown order show no trend, and get no line."""
    count = len(data.legend)
    has_whiskers = count <= _MOST_WITH_WHISKERS
    for number, (series, points) in enumerate(data.series()):
        offset = _OFFSET * (number - (count - 1) / 2) if has_whiskers else 0.0
        x = points["position"] + offset
        look = series.line if is_in_order else series.line | {"linestyle": "none"}
        ax.plot(x, points["estimate"], marker="o", markersize=3, linewidth=1.2, **look)
        if has_whiskers:
            ax.vlines(x, points["low"], points["high"], series.colour, linewidth=0.7, alpha=0.6)


def _draw_limit(ax: "Axes", limit: float, typical: float) -> None:
    """Draw a gate's limit, with its label on the side away from the typical estimate."""
    ax.axhline(limit, **GUIDE).set_color(_RED)
    is_below = limit < typical
    ax.annotate(
        f"Limit {limit:g}",
        xy=(-0.4, limit),
        xytext=(0, -2 if is_below else 2),
        textcoords="offset points",
        va="top" if is_below else "bottom",
        color=_RED,
        size=7,
    )


def _label_splits(ax: "Axes", labels: list[str], words: Words) -> None:
    """Label as many splits as fit, counting back from the last. Long labels become numbers."""
    step = math.ceil(len(labels) / _MOST_TICKS)
    positions = sorted(range(len(labels) - 1, -1, -step))
    if all(is_drawable(label) and len(label) <= _LONGEST_TICK for label in labels):
        ticks = [labels[position] for position in positions]
        ax.set_xticks(positions, ticks, parse_math=False, size=7, **_SLANTED)
    else:
        ax.set_xticks(positions, [str(position + 1) for position in positions], size=7)
        ax.set(xlabel=words.fill("{Split}, as in the table"))
    ax.set(xlim=(-0.5, len(labels) - 0.5))
