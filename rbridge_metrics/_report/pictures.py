"""Draws a chart in the report's style, as SVG for the page and as PNG for Word."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbridge_metrics._drawing import INK, Series

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "rbridge",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a939c",
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "grid.color": "#e9ecef",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_ONE_AT_A_TIME = threading.Lock()  # matplotlib's style is global
_DOTS_PER_INCH = 300
_DRAWN: ContextVar[dict[str, "Figure"]] = ContextVar("drawn")
# The margins of a chart, in inches.
_LEFT = 0.56
_BELOW = 0.4
_BELOW_SLANTED_LABELS = 0.62
_ABOVE_AND_RIGHT = 0.1


@dataclass(frozen=True)
class Picture:
    svg: str
    legend: list[Series]


@contextmanager
def recording(figures: dict[str, "Figure"]) -> Iterator[None]:
    """Keep each chart that a template draws under its SVG, so that Word can have it as PNG."""
    token = _DRAWN.set(figures)
    try:
        yield
    finally:
        _DRAWN.reset(token)


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import style

    with _ONE_AT_A_TIME, style.context(["default", _STYLE]):
        yield


def to_svg(draw: Callable[["Axes"], object], width: float, height: float) -> str:
    """Return the SVG of a chart of this size in inches."""
    from matplotlib.figure import Figure

    with _styled():
        figure = Figure(figsize=(width, height))
        figure.subplots_adjust(
            left=_LEFT / width,
            bottom=_BELOW / height,
            right=1 - _ABOVE_AND_RIGHT / width,
            top=1 - _ABOVE_AND_RIGHT / height,
        )
        axes = figure.add_subplot()
        axes.locator_params(nbins=6 if width > 3 else 4, steps=[1, 2, 5, 10])
        draw(axes)
        if any(label.get_rotation() for label in axes.get_xticklabels()):
            figure.subplots_adjust(bottom=_BELOW_SLANTED_LABELS / height)
        svg = io.StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=no_metadata)
    # WeasyPrint reads a quoted font name, quotes and all, as an unknown font.
    text = svg.getvalue().replace("'", "")
    _DRAWN.get({})[text] = figure
    return text


def to_png(figure: "Figure") -> bytes:
    png = io.BytesIO()
    with _styled():
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    return png.getvalue()
