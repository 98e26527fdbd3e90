"""The look of charts, and charts as SVG."""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
PURPLE, BLACK = 3, 6
_DASHES = ("solid", "dashed", "dotted")
GUIDE: dict[str, Any] = {
    "color": "#8a939c",
    "linewidth": 0.8,
    "linestyle": (0, (4, 3)),
    "zorder": 1,
}
INK = "#39434d"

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
class Series:
    """A named line's look, which the page's legend repeats."""

    name: str
    place: int

    @property
    def colour(self) -> str:
        return _COLOURS[self.place % len(_COLOURS)]

    @property
    def dash(self) -> str:
        return _DASHES[self.place // len(_COLOURS) % len(_DASHES)]

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dash}

    @property
    def dots(self) -> dict[str, Any]:
        look = {"marker": "o", "markersize": 3, "markeredgewidth": 0, "alpha": 0.55}
        return look | {"color": self.colour, "linestyle": "none"}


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


def short_numbers(value: float, _position: object = None) -> str:
    """A tick label that fits the margin: 25k, 1.5M."""
    unit, suffix = next(
        ((u, s) for u, s in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if u <= abs(value) < 1e3 * u),
        (1, ""),
    )
    return f"{value / unit:.10g}{suffix}".replace("-", "−")
