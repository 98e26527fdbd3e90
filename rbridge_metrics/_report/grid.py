"""Tables, forest plots and confusion matrices as text, which a format has only to lay out."""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.estimates import Estimate, distinct
from rbridge_metrics._drawing import Series, short_numbers
from rbridge_metrics._phrases import counted
from rbridge_metrics._results.selecting import title_of

_MARKS, _LAST_MARK = "†‡§", "¶"
_LONGEST_WORD = 20
_PIECE = re.compile(r"[^_(\[$]{1,20}[_(\[$]?|.", re.DOTALL)

MOST_CLASSES = 15
_ROLES = (("TP", "FP"), ("FN", "TN"))


def _data_url(text: str, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def shortened(text: str, most: int = 90) -> str:
    """Both ends, since long labels often share their beginning."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 3 :]}"


def _breakable(text: str) -> Markup:
    """No word is broken, unless it is so long that it would push its table off the page."""
    words = re.findall(r"\S+\s*|\s+", text)
    parts = ([word] if len(word) <= _LONGEST_WORD else _PIECE.findall(word) for word in words)
    return Markup("").join(Markup("<wbr>").join(each) for each in parts)


def _prose(text: str) -> str:
    """With typographic quotes."""
    return text if isinstance(text, Markup) else re.sub(r'"((?:[^"\\]|\\.)*)"', r"“\1”", text)


FILTERS: dict[str, Callable[..., Any]] = {
    "amount": digits.amount,
    "breakable": _breakable,
    "counted": counted,
    "cutoff": digits.cutoff,
    "data_url": _data_url,
    "exact": digits.exact,
    "figure": digits.figure,
    "prose": _prose,
    "label": shortened,
    "duration": digits.length,
    "p_value": digits.p_value,
    "percent": digits.percent,
    "runs": lambda values: [(each, len([*run])) for each, run in groupby(values)],
    "share": digits.share,
    "measure_title": title_of,
}


@dataclass(frozen=True)
class Line:
    name: str
    estimate: float
    row: Any  # has `low` and `high`
    series: Series


@dataclass(frozen=True)
class Forest:
    title: str
    lines: list[Line]
    reference: float  # NaN for none
    axis: str = ""  # what its scale measures, if that is not the title

    @property
    def limits(self) -> tuple[float, float]:
        values = [v for line in self.lines for v in (line.estimate, line.row.low, line.row.high)]
        finite = [value for value in (*values, self.reference) if np.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = 0.08 * (high - low) or 0.1 * abs(high) or 0.1
        return low - margin, high + margin

    def at(self, value: float) -> str | None:
        low, high = self.limits
        return f"{100 * (value - low) / (high - low):.1f}%" if np.isfinite(value) else None

    def width(self, line: Line) -> str | None:
        return self.at(self.limits[0] + line.row.high - line.row.low)

    @property
    def ticks(self) -> list[tuple[str | None, str]]:
        from matplotlib.ticker import MaxNLocator

        low, high = self.limits
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [(self.at(v), short_numbers(round(v, 12) + 0.0)) for v in values if low <= v <= high]


class Heading(NamedTuple):
    title: str
    css_class: str = ""  # the column's CSS classes; `text` aligns it left
    aside: str = ""
    is_minor: bool = False  # left out where there is little room
    forest: Forest | None = None  # the scale of a column of whiskers
    over: str = ""  # a heading that it shares with its neighbours


class Entry(NamedTuple):
    text: str = ""
    aside: str = ""  # qualifies the text, as an interval does
    css_class: str = ""
    caution: str | None = None
    whisker: Line | None = None
    flag: str = ""  # a light in words
    shows: str = ""  # for the glossary and the methods: its kind, its measure and its method
    size: str = ""  # of a figure that rests on fewer rows than the others; the aside has it too

    def without_interval(self) -> "Entry":
        shows = re.sub(r"[^|]+$", "", self.shows)
        return self._replace(aside=self.size, caution=None, shows=shows)


class GridRow(NamedTuple):
    entries: list[Entry]
    css_class: str = ""


class Marks:
    """Footnotes for the first few cautions among some entries."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        cautions = distinct(entries, "caution")
        marks = dict(zip(cautions, _MARKS, strict=False))
        self._marks = {caution: marks.get(caution, _LAST_MARK) for caution in cautions}
        self.notes = [f"{mark} {text}" for text, mark in marks.items()]
        if _LAST_MARK in self._marks.values():
            self.notes.append(f"{_LAST_MARK} This interval is in doubt too, for another reason.")

    def on(self, entry: Entry) -> Entry:
        if entry.caution is None:
            return entry
        end = "aside" if entry.aside else "text"
        marked: Any = {end: getattr(entry, end) + self._marks[entry.caution]}
        return entry._replace(**marked)


class Grid:
    """A column in which every entry is empty is left out, so optional ones need no question."""

    def __init__(self, *headings: Heading | str, css_class: str = "") -> None:
        self._headings = [Heading(each) if isinstance(each, str) else each for each in headings]
        self._rows: list[GridRow] = []
        self.css_class = css_class
        self.remarks: list[str] = []
        self.shows: list[str] = []  # as an entry's, for the table as a whole

    def add(self, *entries: Entry | str, css_class: str = "") -> None:
        row = [Entry(each) if isinstance(each, str) else each for each in entries]
        self._rows.append(GridRow(row + [Entry()] * (len(self._headings) - len(row)), css_class))

    def __len__(self) -> int:
        return len(self._rows)

    def first(self, count: int) -> "Grid":
        short = Grid(*self._headings, css_class=self.css_class)
        short._rows, short.remarks, short.shows = self._rows[:count], self.remarks, self.shows
        return short

    def _filled(self) -> list[int]:
        places = range(len(self._headings))
        return [at for at in places if any(row.entries[at] != Entry() for row in self._rows)]

    def _marks(self) -> Marks:
        return Marks(entry for row in self._rows for entry in row.entries)

    @property
    def headings(self) -> list[Heading]:
        return [self._headings[at] for at in self._filled()]

    @property
    def rows(self) -> list[GridRow]:
        filled, mark = self._filled(), self._marks().on
        return [
            GridRow([mark(row.entries[at]) for at in filled], row.css_class) for row in self._rows
        ]

    @property
    def notes(self) -> list[str]:
        return [*self.remarks, *self._marks().notes]


def with_interval(value: float, row: Any, kind: str = "figure") -> Entry:
    """Of any row that has a `measure`, `low`, `high` and their `method`."""
    interval = digits.span(row.low, row.high)
    caution = getattr(row, "caution", None) if interval else None
    shows = f"{kind}|{row.measure}|{row.method if interval else ''}"
    return Entry(digits.within(value, row.low, row.high), interval, caution=caution, shows=shows)


def of_figure(row: Estimate | None, with_size: bool = False) -> Entry:
    if row is None:
        return Entry()
    if row.is_withheld:
        return Entry("withheld")
    entry = with_interval(row.estimate, row)._replace(text=row.text)
    if (row.unused or with_size) and not np.isnan(row.estimate):
        size = f"n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{row.n:,}"
        return entry._replace(aside=", ".join(filter(None, [entry.aside, size])), size=size)
    return entry


def number(value: float, show: Any = digits.figure) -> str:
    """Nothing for NaN, which in these columns means that it does not apply."""
    return "" if value != value else str(show(value))


@dataclass(frozen=True)
class Matrix:
    """Predictions in rows and the truth in columns."""

    labels: list[str]
    counts: Floats
    is_binary: bool
    classes_merged: int = 0

    @classmethod
    def of(cls, table: pd.DataFrame, positive: str | None) -> "Matrix":
        """The positive class comes first. Of many classes, those with the most errors are kept."""
        labels, counts = list(table.columns), table.to_numpy(dtype=np.float64)
        if positive is not None and labels[0] != positive:
            labels, counts = labels[::-1], counts[::-1, ::-1]
        if len(labels) <= MOST_CLASSES:
            return cls(labels, counts, positive is not None)
        errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        kept = np.sort(np.argsort(-errors, kind="stable")[: MOST_CLASSES - 3])
        merged = len(labels) - len(kept)
        into = np.zeros((len(kept) + 1, len(labels)))
        into[np.arange(len(kept)), kept] = 1
        into[-1] = 1 - into.sum(axis=0)
        names = [*(labels[code] for code in kept), f"{merged:,} other classes"]
        return cls(names, into @ counts @ into.T, False, merged)

    @property
    def shares(self) -> Floats:
        """Of each true class."""
        return np.nan_to_num(ratio(self.counts, self.counts.sum(axis=0)))

    @property
    def is_numbered(self) -> bool:
        """Whether the labels are too wide to head the columns."""
        return max(map(len, self.labels)) * len(self.labels) > 70

    def role(self, row: int, column: int) -> str:
        return _ROLES[row][column] if self.is_binary else ""

    def kind(self, row: int, column: int) -> str:
        if self.classes_merged and row == column == len(self.labels) - 1:
            return "mixed"
        return "right" if row == column else "wrong"

    def grid(self, model: str) -> Grid:
        """Without the shading."""
        grid = Grid(f"{model}: predicted \\ truth", *self.labels)
        for row, (label, counts) in enumerate(zip(self.labels, self.counts, strict=True)):
            grid.add(
                label, *(Entry(digits.amount(n), self.role(row, at)) for at, n in enumerate(counts))
            )
        return grid
