"""Charts as SVG for a page, and the same charts as PNG for Word."""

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


@dataclass(frozen=True)
class Picture:
    svg: str
    legend: list[Series]


@contextmanager
def recording(figures: dict[str, "Figure"]) -> Iterator[None]:
    """Keep each chart that a template draws, under its SVG."""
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
    """A chart of this size in inches. It holds no user's text, which only HTML shapes rightly."""
    from matplotlib.figure import Figure

    with _styled():
        figure = Figure(figsize=(width, height))
        left, bottom, margin = 0.56 / width, 0.4 / height, 0.1
        axes = figure.add_axes(
            (left, bottom, 1 - left - margin / width, 1 - bottom - margin / height)
        )
        axes.locator_params(nbins=6 if width > 3 else 4, steps=[1, 2, 5, 10])
        draw(axes)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    # WeasyPrint reads a quoted font name, quotes and all, as an unknown font.
    text = svg.getvalue().replace("'", "")
    _DRAWN.get({})[text] = figure
    return text


def to_png(figure: "Figure") -> bytes:
    with _styled():
        figure.savefig(png := io.BytesIO(), format="png", dpi=_DOTS_PER_INCH)
    return png.getvalue()
