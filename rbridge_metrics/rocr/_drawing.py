"""Draws curves, and the spread of several runs around their mean, with matplotlib."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rbridge_metrics.rocr._averaging import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
_COLOURS = 256


def draw_lines(ax: "Axes", curves: list[Curve], style: dict[str, Any]) -> Any:
    """Draw all runs in one colour and as one legend entry; return the colour."""
    (first,) = ax.plot(curves[0].x, curves[0].y, **style)
    for curve in curves[1:]:
        (line,) = ax.plot(curve.x, curve.y, color=first.get_color())
        line.update_from(first)
        line.set_label("_nolegend_")
    return first.get_color()


def draw_by_cutoff(ax: "Axes", curves: list[Curve], style: dict[str, Any]) -> str:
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


def draw_bars(ax: "Axes", points: np.ndarray, axes: str, colour: Any, scale: float) -> None:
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


def draw_boxes(ax: "Axes", points: np.ndarray, axes: str, colour: Any) -> None:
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


def mark_cutoffs(ax: "Axes", curve: Curve, cutoffs: np.ndarray, colour: Any) -> None:
    x, y = curve.at("threshold", cutoffs)
    ax.scatter(x, y, s=20, facecolors="white", edgecolors=colour, zorder=3)
    for cutoff, *point in zip(cutoffs, x, y, strict=True):
        ax.annotate(f"{cutoff:g}", (point[0], point[1]), (5, -11), textcoords="offset points")
