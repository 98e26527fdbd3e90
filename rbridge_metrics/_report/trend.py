"""Draws a figure by period or by horizon, with the values that its gates require."""

import math
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._drawing import GREY, Chart, ChartData, Guide, Legend, is_drawable
from rbridge_metrics._report.conditions import by_severity, condition_of
from rbridge_metrics._report.drawings import Drawing, chart_data
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say
from rbridge_metrics._words import Words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_LOOKS = {"red": ("#8f1d0b", "solid"), "amber": ("#e0a100", "dashed"), "unknown": (GREY, "dashed")}
_MOST_TICKS = 14
_LONGEST_TICK = 12  # characters
_MOST_WITH_WHISKERS = 3  # models
_WIDEST = 10  # times the median width; a wider interval runs off the chart
_OFFSET = 0.2  # between the whiskers of two models, in steps
_FEWEST_STEPS = 8  # from the first horizon to the last


class _Axis(NamedTuple):
    """What a figure is drawn along."""

    chart: str  # the name of such a chart
    title: str  # follows the measure's
    is_in_order: bool
    step: float  # the room that each point has
    draw: Callable[["Axes"], None]  # its ticks, its label and its ends


def drawing(view: Selection, measure: str, models: list[str]) -> Drawing | None:
    """Return the chart of a measure by split, or None if there are not two splits that have it."""
    labels = view.labels("split")
    figures = {
        (model, float(position)): view.figure(model, measure, split=split)
        for model in models
        for position, split in enumerate(labels)
    }
    if len(labels) < 2:
        return None
    axis = _Axis(
        chart="trend",
        title=f"by {view.words('split')}",
        is_in_order=bool(view.setup.splits.latest),
        step=1.0,
        draw=lambda ax: _label_splits(ax, labels, view.words),
    )
    of_single_splits = [gate for gate in view.results.gates if not view.is_all_held_out(gate.split)]
    return _drawing(view, measure, figures, axis, of_single_splits)


def by_horizon(view: Selection, measure: str, models: list[str]) -> Drawing | None:
    """Return the chart of a measure over time, or None if there are not several horizons."""
    horizons = view.setup.horizons
    if not horizons or measure in distinct(view.of_all_horizons, "measure"):
        return None
    figures = {
        (model, horizon): at_horizon.figure(model, measure)
        for model in models
        for horizon, at_horizon in zip(horizons, view.at_every_horizon, strict=True)
    }
    unit = view.time_unit if is_drawable(view.time_unit or "") else None
    step = min(float(np.diff(horizons).min()), (horizons[-1] - horizons[0]) / _FEWEST_STEPS)

    def label_times(ax: "Axes") -> None:
        ax.set(xlabel=f"Horizon ({unit})" if unit else "Horizon")
        ax.set(xlim=(horizons[0] - step, horizons[-1] + step))
        if len(horizons) <= _FEWEST_STEPS:
            ax.set_xticks(horizons, [digits.length(horizon) for horizon in horizons])

    axis = _Axis(
        chart="over_time", title="over time", is_in_order=True, step=step, draw=label_times
    )
    # A gate that holds at only some of the horizons is no line across them all.
    of_split = where(view.evaluation.gates, split=view.split)
    at_all = [
        gate
        for gate in of_split
        if len(distinct(where(of_split, requirement=gate.requirement), "horizon")) == len(horizons)
    ]
    return _drawing(view, measure, figures, axis, at_all)


def over_time(view: Selection, models: list[str]) -> list[Drawing]:
    """Return the first two charts over time that there are: the AUC and the Brier score, if so."""
    names = dict.fromkeys([*view.setup.shown.get("over_time", ()), *view.examples])
    drawings = (by_horizon(view, name, models) for name in names)
    return list(islice(filter(None, drawings), 2))


def _drawing(
    view: Selection,
    measure: str,
    figures: dict[tuple[str, float], Estimate | None],
    axis: _Axis,
    gates: list[Gate],
) -> Drawing | None:
    """Return the chart of some figures, which are given by model and position on the axis."""
    points = [(*key, *figure.with_limits) for key, figure in figures.items() if figure]
    if not points:
        return None
    table = pd.DataFrame(points, columns=["model", "position", "estimate", "low", "high"])
    models = list(dict.fromkeys(model for model, _ in figures))
    guides = _required(view, measure, where(gates, group=None))
    title = view.title(measure)
    has_whiskers = len(models) <= _MOST_WITH_WHISKERS and table["low"].notna().any()
    reach = _reach(table, [height for heights in guides.values() for height in heights])
    is_cut = has_whiskers and reach is not None

    def draw(ax: "Axes", data: ChartData) -> Legend:
        _draw_models(ax, data, axis)
        axis.draw(ax)
        for guide, heights in guides.items():
            for height in heights:
                ax.axhline(height, **guide.line)
        ax.set(ylabel=title)
        ax.margins(y=0.1)
        if is_cut:
            ax.set(ylim=reach)
        ax.grid(False, axis="x")
        return data.legend_with(*guides)

    caption = (
        say("caption.trend", level=view.setup.conf_level, is_cut=is_cut) if has_whiskers else ""
    )
    chart = Chart("", draw, title=f"{title} {axis.title}", caption=caption)
    return Drawing(
        name=axis.chart,
        models=models,
        chart=chart,
        data=chart_data(view, table, chart),
        horizon=view.horizon_name if axis.chart == "trend" else "",
    )


def _reach(table: pd.DataFrame, required: list[float]) -> tuple[float, float] | None:
    """Return the ends of the axis if some intervals are wide enough to flatten the rest."""
    widths = table["high"] - table["low"]
    is_usual = widths <= _WIDEST * widths.median()
    if (is_usual | widths.isna()).all():
        return None
    limits = table.loc[is_usual, ["low", "high"]].to_numpy().ravel()
    values = np.concatenate([table["estimate"], limits, required])
    finite = values[np.isfinite(values)]
    margin = 0.1 * np.ptp(finite)
    return (finite.min() - margin, finite.max() + margin) if margin else None


def _draw_models(ax: "Axes", data: ChartData, axis: _Axis) -> None:
    """Draw each model's estimates. Splits of unknown order show no trend, and get no line."""
    count = len(data.legend)
    has_whiskers = count <= _MOST_WITH_WHISKERS
    for number, (series, points) in enumerate(data.series()):
        offset = _OFFSET * (number - (count - 1) / 2) if has_whiskers else 0.0
        x = points["position"] + offset * axis.step
        look = series.line if axis.is_in_order else series.line | {"linestyle": "none"}
        ax.plot(x, points["estimate"], marker="o", markersize=3, linewidth=1.2, **look)
        if has_whiskers:
            ax.vlines(x, points["low"], points["high"], series.colour, linewidth=0.7, alpha=0.6)


def _required(view: Selection, measure: str, gates: list[Gate]) -> dict[Guide, list[float]]:
    """Return a line for the gates on a measure that give red, and one for those that give amber."""
    guides = {}
    for light, batch in by_severity(gates).items():
        conditions = dict.fromkeys(condition_of(view, gate) for gate in batch)
        own = where(conditions, measure=measure, is_of_main=True)
        if own:
            models = distinct([gate for gate in batch if condition_of(view, gate) in own], "model")
            are_all = len(models) == len(view.setup.all_models)
            name = say(
                "caption.required",
                light=light,
                conditions=own,
                models="" if are_all else view.whose(models),
            )
            guides[Guide(name, *_LOOKS[light], width=1.2)] = distinct(own, "limit")
    return guides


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
