"""ROCR's `plot`, on matplotlib, which is imported only when something is drawn."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from rbridge_metrics._errors import InputError, quoted, suggestion
from rbridge_metrics.rocr._averaging import Curve, average, drawable, grid, sampled
from rbridge_metrics.rocr._input import in_run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from rbridge_metrics.rocr._performance import Performance

_AVERAGED_AXES = {"none": "", "vertical": "y", "horizontal": "x", "threshold": "xy"}
_SPREADS = ("none", "stderror", "stddev", "boxplot")
_SPREAD_POSITIONS = 11
_COLOURS = 256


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
    """Draw a `performance` result on `ax`, or on a new figure, and return the Axes.

    `avg` is `none`, `vertical`, `horizontal` or `threshold`. Around an average, `spread_estimate`
    draws `stderror` or `stddev` bars, times `spread_scale`, or a `boxplot`, at `show_spread_at`
    (default: 11 even steps). `colorize` colours the curve by cutoff and `print_cutoffs_at` marks
    cutoffs on it. `style` goes to matplotlib: `color`, `linewidth`, `linestyle`, `label`.
    """
    marked = np.asarray(print_cutoffs_at, dtype=float).ravel()
    _check(x, avg, spread_estimate, by_cutoff=colorize or marked.size > 0)
    runs = _curves(x)
    curves = runs if avg == "none" else [average(runs, avg)]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]

    colour = _draw_by_cutoff(ax, curves, style) if colorize else _draw_lines(ax, curves, style)
    if avg != "none" and spread_estimate != "none":
        at = grid(runs, avg, _SPREAD_POSITIONS) if show_spread_at is None else show_spread_at
        points = sampled(runs, avg, np.asarray(at, dtype=float).ravel())
        if spread_estimate == "boxplot":
            _draw_boxes(ax, points, _AVERAGED_AXES[avg], colour)
        elif len(runs) > 1:
            scale = spread_scale / (np.sqrt(len(runs)) if spread_estimate == "stderror" else 1)
            _draw_bars(ax, points, _AVERAGED_AXES[avg], colour, abs(scale))
    if marked.size:
        for curve in curves:
            _mark_cutoffs(ax, curve, marked, colour)
    ax.set_xlabel(_axis_title(x.x_name, "x" in _AVERAGED_AXES[avg]))
    ax.set_ylabel(_axis_title(x.y_name, "y" in _AVERAGED_AXES[avg]))
    return ax


def _check(perf: Performance, avg: str, spread_estimate: str, by_cutoff: bool) -> None:
    if not hasattr(perf, "y_values"):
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


def _draw_lines(ax: Axes, curves: list[Curve], style: dict[str, Any]) -> Any:
    """Draw all runs in one colour and as one legend entry; return the colour."""
    (first,) = ax.plot(curves[0].x, curves[0].y, **style)
    for curve in curves[1:]:
        (line,) = ax.plot(curve.x, curve.y, color=first.get_color())
        line.update_from(first)
        line.set_label("_nolegend_")
    return first.get_color()


def _draw_by_cutoff(ax: Axes, curves: list[Curve], style: dict[str, Any]) -> str:
    """Draw the curves and a colour key; return the colour for what is drawn beside them."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import Normalize

    thresholds = np.concatenate([curve.threshold for curve in curves])
    norm = Normalize(thresholds.min(), thresholds.max())
    pieces, cutoffs = [], []
    for curve in curves:
        # A segment takes the colour of the cutoff that it leads to. Neighbours of one colour are
        # joined, since matplotlib is slow with a million separate segments.
        shade = (norm(curve.threshold[1:]) * _COLOURS).astype(int)
        starts = np.flatnonzero(np.diff(shade, prepend=-1))
        points = np.column_stack([curve.x, curve.y])
        for start, end in zip(starts, [*starts[1:], len(shade)], strict=False):
            pieces.append(points[start : end + 1])
            cutoffs.append(curve.threshold[start + 1])
    lines = LineCollection(pieces, array=cutoffs, norm=norm, cmap="viridis", capstyle="round")
    lines.set(**style)
    ax.add_collection(lines)
    ax.autoscale_view()
    ax.figure.colorbar(lines, ax=ax, label="Cutoff")
    return "black"


def _draw_bars(ax: Axes, points: np.ndarray, axes: str, colour: Any, scale: float) -> None:
    x, y = points.mean(axis=0)
    xerr, yerr = scale * points.std(axis=0, ddof=1)
    ax.errorbar(
        x,
        y,
        xerr=xerr if "x" in axes else None,
        yerr=yerr if "y" in axes else None,
        fmt="none",
        ecolor=colour,
        elinewidth=1,
        capsize=3,
    )


def _draw_boxes(ax: Axes, points: np.ndarray, axes: str, colour: Any) -> None:
    for axis in axes:
        varying = "xy".index(axis)
        low, high = ax.get_ybound() if axis == "x" else ax.get_xbound()
        ax.boxplot(
            points[:, varying],
            positions=points[:, 1 - varying].mean(axis=0),
            orientation="horizontal" if axis == "x" else "vertical",
            widths=(high - low) / 40,
            manage_ticks=False,
            medianprops={"color": colour},
            flierprops={"markersize": 3},
        )


def _mark_cutoffs(ax: Axes, curve: Curve, cutoffs: np.ndarray, colour: Any) -> None:
    x, y = curve.at("threshold", cutoffs)
    ax.scatter(x, y, s=20, facecolors="white", edgecolors=colour, zorder=3)
    for cutoff, *point in zip(cutoffs, x, y, strict=True):
        ax.annotate(f"{cutoff:g}", (point[0], point[1]), (5, -11), textcoords="offset points")


def _axis_title(name: str, averaged: bool) -> str:
    if name == "None":
        return ""
    return f"Average {name.lower()}" if averaged else name
