"""What a task declares its charts with, and the look that they share.

matplotlib is imported only when a chart is drawn.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from rbridge_metrics._words import OUR_WORDS, Words

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# Okabe and Ito's palette, which readers with any common colour blindness can tell apart. Its
# yellow is too pale for a line, so the last is a dark red.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
PURPLE, BLACK = 3, 6
_DASHES = ("solid", "dashed", "dotted")
GREY = "#8a939c"
GUIDE: dict[str, Any] = {
    "color": GREY,
    "linewidth": 0.8,
    "linestyle": (0, (4, 3)),
    "zorder": 1,
}
INK, _MUTED = "#39434d", "#5a6570"

UNIT_AXIS = (-0.02, 1.02)


@dataclass(frozen=True)
class Series:
    """A named line's look, which the page's legend repeats. Its `position` chooses the look."""

    name: str
    position: int
    width: ClassVar[float] = 2.5  # of its key on the page, in points

    @property
    def colour(self) -> str:
        return COLOURS[self.position % len(COLOURS)]

    @property
    def dash(self) -> str:
        return _DASHES[self.position // len(COLOURS) % len(_DASHES)]

    @property
    def line(self) -> dict[str, Any]:
        """The keywords of matplotlib that draw it as a line."""
        return {"color": self.colour, "linestyle": self.dash}

    @property
    def dots(self) -> dict[str, Any]:
        """The keywords of matplotlib that draw it as points."""
        look = {"marker": "o", "markersize": 3, "markeredgewidth": 0, "alpha": 0.55}
        return look | {"color": self.colour, "linestyle": "none"}

    def whiskers(self, ax: "Axes", bands: list[Any]) -> None:
        """Draw each band's observed value with its interval, at its mean prediction."""
        predicted = [band.predicted for band in bands]
        observed = [band.observed for band in bands]
        lows = [band.low for band in bands]
        highs = [band.high for band in bands]
        ax.vlines(predicted, lows, highs, color=self.colour, linewidth=0.7, alpha=0.7)
        ax.plot(predicted, observed, "o", color=self.colour, markersize=3)


@dataclass(frozen=True)
class Guide:
    """A reference line. It is named in the legend, where no data can cross its name."""

    name: str
    colour: str = GREY
    dash: str = "dashed"
    width: float = 0.9

    @property
    def line(self) -> dict[str, Any]:
        """The keywords of matplotlib that draw it."""
        return {"color": self.colour, "linestyle": self.dash, "linewidth": self.width, "zorder": 1}


Legend = Sequence[Series | Guide]


@dataclass(frozen=True)
class ChartData:
    """What a chart is drawn from: its table's rows for the models that are drawn."""

    table: pd.DataFrame
    models: list[str]  # all of them, so that each keeps its colour
    by_class: bool
    other_table: Callable[[str, str], list[Any]]  # the rows of a table, for a model
    estimate: Callable[[str, str], float]  # of a model and a measure; NaN if there is none
    cutoff: Callable[[float, str], str]  # a model's threshold as text
    targets: dict[str, float]
    levels: Sequence[str] = ()  # all the classes, so that each keeps its look too
    graded: Sequence[str] = ()  # the models whose bands are the user's grades
    baseline: Sequence[str] = ()  # the splits whose tenths are the other models' bands
    unit: str = ""  # of time
    words: Words = OUR_WORDS

    def series(self) -> Iterator[tuple[Series, pd.DataFrame]]:
        """Yield each line with its rows: one for each model, or for each class of one model."""
        groups = self.table.groupby("label" if self.by_class else "model", sort=False)
        every = self.levels if self.by_class else self.models
        has_a_look_for_each = not self.by_class or 0 < len(every) <= len(COLOURS) * len(_DASHES)
        for position, (key, rows) in enumerate(groups):
            name = str(key)
            yield Series(name, every.index(name) if has_a_look_for_each else position), rows

    @property
    def legend(self) -> list[Series]:
        return [series for series, _ in self.series()]

    def legend_with(self, *guides: Guide) -> Legend:
        """Return the legend with some reference lines. An only model needs no entry."""
        is_named = self.by_class or len(self.legend) > 1
        return [*self.legend, *guides] if is_named else guides


@dataclass(frozen=True)
class Chart:
    """The declaration of a chart. `draw` returns its legend if that is not the usual one."""

    table: str
    draw: Callable[["Axes", ChartData], Legend | None]
    by_class: bool = False  # so it shows one model at a time
    title: str = ""
    caption: str | Callable[[ChartData], str] = ""  # a fixed one has the reader's terms in braces
    rests_as: str = ""  # a measure that can use only the rows that it can
    quotes: tuple[str, ...] = ()  # the measures whose figures it gives
    spans_horizons: bool = False  # so a report draws it only for the last
    apart: bool = False  # the report draws each model on its own, as points would hide each other

    @property
    def is_of_one(self) -> bool:
        """Whether a picture shows one model at a time."""
        return self.by_class or self.apart


def name_line(
    ax: "Axes", text: str, at: tuple[float, float], slope: float = 0, **look: Any
) -> None:
    """Write along a reference line, just below it unless `va` says otherwise."""
    angle = math.degrees(math.atan(slope))
    turned: dict[str, Any] = {
        "rotation": angle,
        "transform_rotates_text": True,
        "rotation_mode": "anchor",
    }
    placed: dict[str, Any] = {"ha": "center", "va": "top", "size": 7, "color": _MUTED}
    ax.text(*at, text, **(turned | placed | look))


def draw_ideal(ax: "Axes", ends: Sequence[float]) -> Guide:
    """Draw the line on which what is observed equals what was predicted."""
    ideal = Guide("Ideal")
    ax.plot(ends, ends, **ideal.line)
    return ideal


def short_numbers(value: float, _position: object = None) -> str:
    """Return a tick label that fits the margin, such as `25k` or `1.5M`."""
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if unit <= abs(value) < 1e3 * unit:
            return f"{value / unit:.10g}{suffix}".replace("-", "−")
    return f"{value:.10g}".replace("-", "−")


def is_drawable(text: str) -> bool:
    """Return whether a user's text can go in a chart. Only HTML shapes every script rightly."""
    return bool(re.fullmatch(r"[\w ./:+-]+", text, re.ASCII))
