"""Charts as SVG."""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbridge_metrics._drawing import INK, Series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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


@dataclass(frozen=True)
class Picture:
    svg: str
    legend: list[Series]


def to_svg(draw: Callable[["Axes"], object], width: float, height: float) -> str:
    """A chart of this size in inches. It holds no user's text, which only HTML shapes rightly."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with _ONE_AT_A_TIME, style.context(["default", _STYLE]):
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
    return svg.getvalue().replace("'", "")
