"""The result of ROCR's `performance`, and its `plot`."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics.rocr._averaging import Curve, average, drawable, grid, sampled
from rbridge_metrics.rocr._drawing import (
    draw_bars,
    draw_boxes,
    draw_by_cutoff,
    draw_lines,
    mark_cutoffs,
)
from rbridge_metrics.rocr._prediction import in_run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


_AVERAGED_AXES = {"none": "", "vertical": "y", "horizontal": "x", "threshold": "xy"}
_SPREADS = ("none", "stderror", "stddev", "boxplot")
_SPREAD_POSITIONS = 11


def plot(
    x: Performance,
    *,
    avg: str = "none",
    spread_estimate: str = "none",
    spread_scale: float = 1,
    show_spread_at: ArrayLike | None = None,
    colorize: bool = False,
    print_cutoffs_at: ArrayLike = (),
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a result of `performance`, and return the matplotlib Axes.

    `colorize` and `print_cutoffs_at` need one measure against another, and an `avg` of `"none"`
    or `"threshold"`.

    Args:
        x: The result of `performance`. Its method `plot` is this function.
        avg: `"none"` draws every run. `"vertical"`, `"horizontal"` and `"threshold"` draw their
            mean at equal x, equal y or equal cutoff.
        spread_estimate: What to draw around a mean: `"none"`, `"stderror"`, `"stddev"` or
            `"boxplot"`.
        spread_scale: A factor for the length of the error bars.
        show_spread_at: The x values, y values or cutoffs at which the spread is drawn. The default
            is 11 even steps.
        colorize: Whether to colour the curve by cutoff, with a key. `cmap` chooses the colours.
        print_cutoffs_at: Cutoffs to mark on the curve.
        ax: The Axes to draw on. The default is a new figure.
        **style: Passed to matplotlib, such as `color`, `linewidth`, `linestyle` and `label`.

    Example:
        >>> pred = rocr.prediction([0.9, 0.8, 0.4, 0.1], [1, 0, 1, 0])
        >>> rocr.plot(rocr.performance(pred, "tpr", "fpr"), color="red").get_xlabel()
        'False positive rate'
    """
    marked = np.asarray(print_cutoffs_at, dtype=float).ravel()
    _check(x, avg, spread_estimate, by_cutoff=colorize or marked.size > 0)
    runs = _curves(x)
    curves = runs if avg == "none" else [average(runs, avg)]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]

    colour = draw_by_cutoff(ax, curves, style) if colorize else draw_lines(ax, curves, style)
    if avg != "none" and spread_estimate != "none":
        at = grid(runs, avg, _SPREAD_POSITIONS) if show_spread_at is None else show_spread_at
        points = sampled(runs, avg, np.asarray(at, dtype=float).ravel())
        if spread_estimate == "boxplot":
            draw_boxes(ax, points, _AVERAGED_AXES[avg], colour)
        elif len(runs) > 1:
            scale = spread_scale / (np.sqrt(len(runs)) if spread_estimate == "stderror" else 1)
            draw_bars(ax, points, _AVERAGED_AXES[avg], colour, abs(scale))
    if marked.size:
        for curve in curves:
            mark_cutoffs(ax, curve, marked, colour)
    ax.set_xlabel(_axis_title(x.x_name, "x" in _AVERAGED_AXES[avg]))
    ax.set_ylabel(_axis_title(x.y_name, "y" in _AVERAGED_AXES[avg]))
    return ax


@dataclass(frozen=True, eq=False)
class Performance:
    """The result of `performance`. Its attributes are R's slots.

    `x_name`, `y_name` and `alpha_name` are the titles. `x_values`, `y_values` and `alpha_values`
    are lists with an array for each run. `alpha_values` holds the cutoffs when one measure is set
    against another, and is otherwise empty. `x_values` is empty for a single number such as `auc`.
    """

    x_name: str
    y_name: str
    alpha_name: str
    x_values: list[Floats]
    y_values: list[Floats]
    alpha_values: list[Floats]

    plot = plot

    def __repr__(self) -> str:
        points, runs = len(self.y_values[0]), len(self.y_values)
        axes = f"'{self.x_name}' vs. '{self.y_name}' (alpha: '{self.alpha_name}')"
        lines = ["A performance instance", axes if points > 1 else f"'{self.y_name}'"]
        if runs > 1:
            lines.append(f"for {runs} cross validation runs")
        elif points > 1:
            lines.append(f"with {points} data points")
        return "\n  ".join(lines)


def _check(perf: Performance, avg: str, spread_estimate: str, by_cutoff: bool) -> None:
    if not isinstance(perf, Performance):
        raise InputError('plot draws a result of performance(), such as performance(pred, "acc").')
    if avg not in _AVERAGED_AXES:
        raise InputError(f"avg cannot be {quoted(avg)}. {suggestion(avg, _AVERAGED_AXES)}")
    if spread_estimate not in _SPREADS:
        raise InputError(
            f"spread_estimate cannot be {quoted(spread_estimate)}. "
            + suggestion(spread_estimate, _SPREADS)
        )
    if not perf.x_values:
        raise InputError(f"{perf.y_name} is one number per run, not a curve. Read y_values.")
    if (by_cutoff or avg == "threshold") and not perf.alpha_values:
        raise InputError(
            'colorize, print_cutoffs_at and avg="threshold" need one measure against another, '
            'such as performance(pred, "tpr", "fpr").'
        )
    if by_cutoff and avg in ("vertical", "horizontal"):
        raise InputError(
            f"A {avg} average has no cutoffs to colour or print. "
            'Pass avg="threshold", or leave out colorize and print_cutoffs_at.'
        )


def _curves(perf: Performance) -> list[Curve]:
    curves = [
        drawable(*run) for run in zip_longest(perf.x_values, perf.y_values, perf.alpha_values)
    ]
    for index, curve in enumerate(curves):
        if not curve.x.size:
            raise InputError(
                f"There is nothing to draw{in_run(index, len(curves))}: "
                "every point of the curve is undefined or infinite."
            )
    return curves


def _axis_title(name: str, averaged: bool) -> str:
    if name == "None":
        return ""
    return f"Average {name.lower()}" if averaged else name
