"""A table as text, which a template or the terminal has only to lay out."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import Figure, distinct
from rbridge_metrics._report.forest import Forest, Line
from rbridge_metrics._results import overview

_MARKS, _LAST_MARK = "†‡§", "¶"
_TOLD = "This interval is in doubt: see the findings."


class Heading(NamedTuple):
    title: str
    look: str = ""  # the column's CSS classes; `text` aligns it left
    aside: str = ""
    is_minor: bool = False  # left out where there is little room
    forest: Forest | None = None  # the scale of a column of whiskers


class Entry(NamedTuple):
    text: str = ""
    aside: str = ""  # qualifies the text, as an interval does
    look: str = ""
    caution: str | None = None
    whisker: Line | None = None


class GridRow(NamedTuple):
    entries: list[Entry]
    look: str = ""


class Marks:
    """Footnotes for the first few cautions among some entries, unless the findings tell them."""

    def __init__(self, entries: Iterable[Entry], findings: str = "") -> None:
        texts = {c: _TOLD if c in findings else c for c in distinct(entries, "caution")}
        marks = dict(zip(dict.fromkeys(texts.values()), _MARKS, strict=False))
        self._marks = {caution: marks.get(text, _LAST_MARK) for caution, text in texts.items()}
        self.notes = [f"{mark} {text}" for text, mark in marks.items()]
        if _LAST_MARK in self._marks.values():
            self.notes.append(f"{_LAST_MARK} This interval is unreliable too. The JSON says why.")

    def on(self, entry: Entry) -> Entry:
        if entry.caution is None:
            return entry
        end = "aside" if entry.aside else "text"
        marked: Any = {end: getattr(entry, end) + self._marks[entry.caution]}
        return entry._replace(**marked)


class Grid:
    """A column in which every entry is empty is left out, so optional ones need no question."""

    def __init__(self, *headings: Heading | str, look: str = "") -> None:
        self._headings = [Heading(each) if isinstance(each, str) else each for each in headings]
        self._rows: list[GridRow] = []
        self.look = look
        self.remarks: list[str] = []
        self.findings = ""  # those on the same page

    def add(self, *entries: Entry | str, look: str = "") -> None:
        row = [Entry(each) if isinstance(each, str) else each for each in entries]
        self._rows.append(GridRow(row + [Entry()] * (len(self._headings) - len(row)), look))

    def __len__(self) -> int:
        return len(self._rows)

    def first(self, count: int) -> "Grid":
        short = Grid(*self._headings, look=self.look)
        short._rows, short.remarks = self._rows[:count], list(self.remarks)
        return short

    def _filled(self) -> list[int]:
        places = range(len(self._headings))
        return [at for at in places if any(row.entries[at] != Entry() for row in self._rows)]

    def _marks(self) -> Marks:
        return Marks((entry for row in self._rows for entry in row.entries), self.findings)

    @property
    def headings(self) -> list[Heading]:
        return [self._headings[at] for at in self._filled()]

    @property
    def rows(self) -> list[GridRow]:
        filled, mark = self._filled(), self._marks().on
        return [GridRow([mark(row.entries[at]) for at in filled], row.look) for row in self._rows]

    @property
    def notes(self) -> list[str]:
        return [*self.remarks, *self._marks().notes]


def with_interval(value: float, row: Any) -> Entry:
    """Of any row that has `low` and `high`."""
    interval = digits.span(row.low, row.high)
    caution = getattr(row, "caution", None) if interval else None
    return Entry(digits.within(value, row.low, row.high), interval, caution=caution)


def of_figure(row: Figure | None) -> Entry:
    if row is None:
        return Entry()
    return with_interval(row.estimate, row)._replace(text=overview.estimate(row))


def number(value: float, show: Any = digits.figure) -> str:
    """Nothing for NaN, which in these columns means that it does not apply."""
    return "" if value != value else str(show(value))
