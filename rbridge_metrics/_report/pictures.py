"""Draws a chart in the report's style, as SVG for the page and as PNG for Word."""

import io
import re
import textwrap
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbridge_metrics._drawing import INK, Legend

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
_LETTERS_PER_INCH = 16
_LETTERS_OF_A_KEY = 7  # the room that a legend's line and its gaps take
# Matplotlib lays out Latin, Greek and Cyrillic, with punctuation. Other scripts need shaping.
_PLAIN_TEXT = re.compile("[ -~\u00a0-\u024f\u0370-\u04ff\u2010-\u2027\u2212\u2264\u2265]*")
_STYLE_OF_TEXT = re.compile('style="[^"]*"')
_DRAWN: ContextVar[dict[str, "Picture"]] = ContextVar("drawn")
# The margins of a chart, in inches.
_LEFT = 0.56
_DIGITS_AT_LEFT = 4  # of a tick's label, for which that margin has room
_DIGIT = 0.08  # the width of each further one
_BELOW = 0.4
_BELOW_SLANTED_LABELS = 0.62
_ABOVE_AND_RIGHT = 0.1
_ABOVE_A_MULTIPLIER = 0.2  # such as 1e−13, which stands over the axis


@dataclass(frozen=True)
class Picture:
    svg: str
    legend: Legend
    figure: "Figure"

    @property
    def can_hold_its_legend(self) -> bool:
        """Whether Word's picture has the legend. Otherwise that follows it as text."""
        return all(_PLAIN_TEXT.fullmatch(entry.name) for entry in self.legend)


@contextmanager
def recording(pictures: dict[str, Picture]) -> Iterator[None]:
    """Keep each chart that a template draws under its SVG, so that Word can have it as PNG."""
    token = _DRAWN.set(pictures)
    try:
        yield
    finally:
        _DRAWN.reset(token)


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import style

    with _ONE_AT_A_TIME, style.context(["default", _STYLE]):
        yield


def picture_of(draw: Callable[["Axes"], Legend | None], width: float, height: float) -> Picture:
    """Return a chart of this size in inches. `draw` returns its legend."""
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
        axes.locator_params(nbins=6 if width > 3 else 4, steps=[1, 2, 5, 10], min_n_ticks=3)
        legend = draw(axes) or []
        digits = max((len(label.get_text()) for label in axes.get_yticklabels()), default=0)
        if axes.get_ylabel() and digits > _DIGITS_AT_LEFT:
            figure.subplots_adjust(left=(_LEFT + _DIGIT * (digits - _DIGITS_AT_LEFT)) / width)
        if axes.yaxis.get_major_formatter().get_offset():
            figure.subplots_adjust(top=1 - _ABOVE_A_MULTIPLIER / height)
        if any(label.get_rotation() for label in axes.get_xticklabels()):
            figure.subplots_adjust(bottom=_BELOW_SLANTED_LABELS / height)
        svg = io.StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=no_metadata)
    # WeasyPrint reads a quoted font name, quotes and all, as an unknown font.
    text = _STYLE_OF_TEXT.sub(lambda style: style[0].replace("'", ""), svg.getvalue())
    # Two charts may differ in their legends alone.
    names = "".join(entry.name for entry in legend).encode(errors="replace")
    picture = Picture(f"{text}<!-- {zlib.crc32(names)} -->", legend, figure)
    _DRAWN.get({})[picture.svg] = picture
    return picture


def to_png(picture: Picture) -> bytes:
    """Return a chart with its legend below it."""
    png, figure = io.BytesIO(), picture.figure
    with _styled():
        if picture.legend and picture.can_hold_its_legend and not figure.legends:
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
            add_legend(figure, picture.legend, figure.get_figwidth(), **place)
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, bbox_inches="tight", pad_inches=0.04)
    return png.getvalue()


def add_legend(holder: "Axes | Figure", legend: Legend, inches: float | None, **place: Any) -> None:
    """Add a legend in as many columns as fit so many inches, or else in one."""
    from matplotlib import rcParams
    from matplotlib.lines import Line2D

    names = [entry.name for entry in legend]
    if inches is not None:
        letters = int(inches * _LETTERS_PER_INCH * _STYLE["font.size"] / rcParams["font.size"])
        names = [textwrap.fill(name, max(letters - _LETTERS_OF_A_KEY, 10)) for name in names]
        longest = max(len(entry.name) for entry in legend)
        place |= {"ncols": max(1, letters // (longest + _LETTERS_OF_A_KEY)), "frameon": False}
    # Names go in afterwards: matplotlib hides those that begin with _ and parses $...$.
    lines = [Line2D([], [], **entry.line) for entry in legend]
    box = holder.legend(lines, ["name"] * len(legend), **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
