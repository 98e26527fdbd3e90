"""A table as text, which each format has only to lay out."""

import html
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct
from rbridge_metrics._core.measure import UP_TO_ONE
from rbridge_metrics._report.forest import Forest, Line
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.registry import TASKS

_MARKS = "†‡§¶"  # and then the same twice over, and so on
_MOST_CAUTIONS = 6  # below one table
_MARK_OF_OTHERS = "‖"
_MOST_REASONS = 4
DASH = "–"
# What tells one figure of a measure from another, in the order in which a reader would ask.
PLACE_KEYS = ("group", "split", "average", "label", "model", "baseline", "horizon", "threshold")


class Heading(NamedTuple):
    title: str
    css_class: str = ""  # the column's CSS classes; `text` aligns it left
    aside: str = ""
    is_minor: bool = False  # left out where there is little room
    forest: Forest | None = None  # the scale of a column of whiskers
    over: str = ""  # a heading that it shares with its neighbours


MODEL = Heading("Model", "text wrap")


def interval_heading(level: float) -> Heading:
    return Heading(f"{digits.percent(level)} interval", "text interval")


class Shown(NamedTuple):
    """Something that a page shows. The glossary and the Methods paragraph are made from these."""

    kind: str  # figure, test, change or exhibit
    name: str  # of a measure, a chart or a table
    method: str = ""  # of the interval or the test
    place: str = "{}"  # whose figure it is and of which rows, as JSON

    def __str__(self) -> str:
        """Return the mark that a template leaves in the page, as `data-shows`."""
        return "|".join(self)


def shown_in(page: str) -> list[Shown]:
    """Return what some HTML has marks of. Users' text cannot hold a mark, as it is escaped."""
    marks = re.findall(r'data-shows="([^"|]+)\|([^"|]*)\|([^"|]*)\|?([^"]*)"', page)
    return [Shown(*map(html.unescape, parts)) for parts in dict.fromkeys(marks)]


class Numbers(NamedTuple):
    """A figure with any limits, and the decimals that they would have by themselves."""

    measure: str
    decimals: int
    value: float
    limits: tuple[float, ...] = ()

    def written(self, decimals: int) -> tuple[str, str]:
        """Return the figure and its interval."""
        limits = [digits.fixed(limit, decimals) for limit in self.limits]
        return digits.fixed(self.value, decimals), " to ".join(limits)


class Entry(NamedTuple):
    """One cell of a table."""

    text: str = ""
    aside: str = ""  # qualifies the text, as an interval does
    css_class: str = ""
    caution: str | None = None  # becomes a footnote
    whisker: Line | None = None
    flag: str = ""  # a light in words
    shows: Shown | None = None
    size: str = ""  # of a figure that rests on fewer rows than the others; the aside has it too
    reason: str | None = None  # why it has no figure, which is said below the table
    numbers: Numbers | None = None  # those behind its text and its interval

    @property
    def is_empty(self) -> bool:
        return self == Entry() or self == Entry(DASH, reason=self.reason)

    def without_interval(self) -> "Entry":
        shows = Shown(self.shows.kind, self.shows.name) if self.shows else None
        return self._replace(aside=self.size, caution=None, shows=shows, numbers=None)

    def with_decimals(self, decimals: int) -> "Entry":
        """Return the cell with more decimals. Text that was given in place of its own stays."""
        if self.numbers is None:
            return self
        own_text, own_interval = self.numbers.written(self.numbers.decimals)
        if self.text != own_text or own_interval not in self.aside:
            return self
        text, interval = self.numbers.written(decimals)
        return self._replace(text=text, aside=self.aside.replace(own_interval, interval))


def _lined_up(column: list[Entry]) -> list[Entry]:
    """Return a column of one measure with the same decimals, if it takes only one more."""
    numbers = [entry.numbers for entry in column if entry.numbers]
    decimals = distinct(numbers, "decimals")
    if len(distinct(numbers, "measure")) != 1 or np.ptp(decimals) != 1:
        return column
    return [entry.with_decimals(max(decimals)) for entry in column]


class GridRow(NamedTuple):
    entries: list[Entry]
    css_class: str = ""


class Footnotes:
    """The footnotes for the first few cautions among some entries.

    `known` has each caution's mark in the whole document, and new ones are added to it.
    """

    def __init__(self, entries: Iterable[Entry], known: dict[str, str]) -> None:
        cautions = distinct(entries, "caution")
        for caution in cautions[:_MOST_CAUTIONS]:
            rounds, position = divmod(len(known), len(_MARKS))
            known.setdefault(caution, _MARKS[position] * (rounds + 1))
        self._marks = {caution: known[caution] for caution in cautions[:_MOST_CAUTIONS]}
        self.notes = [f"{mark} {caution}" for caution, mark in self._marks.items()]
        if cautions[_MOST_CAUTIONS:]:
            self.notes.append(f"{_MARK_OF_OTHERS} {say('table.other_caution')}")

    def marked(self, entry: Entry) -> Entry:
        """Return the entry with the mark of its footnote at the end."""
        if entry.caution is None:
            return entry
        mark = self._marks.get(entry.caution, _MARK_OF_OTHERS)
        if entry.aside:
            return entry._replace(aside=entry.aside + mark)
        return entry._replace(text=entry.text + mark)


class Grid:
    """A table. Columns that are empty throughout are left out, so optional ones need no `if`."""

    def __init__(self, *headings: Heading | str, css_class: str = "") -> None:
        self._headings = [Heading(item) if isinstance(item, str) else item for item in headings]
        self._rows: list[GridRow] = []
        self.css_class = css_class
        self.caption = ""
        self.marks: dict[str, str] = {}  # of the cautions, which a document's tables share
        self.remarks: list[str] = []  # stand below the table
        self.shows: list[Shown] = []  # as an entry's, for the table as a whole

    def add(self, *cells: Entry | str, css_class: str = "") -> None:
        """Add a row. Cells that are missing at its end are empty."""
        entries = [Entry(cell) if isinstance(cell, str) else cell for cell in cells]
        entries += [Entry()] * (len(self._headings) - len(entries))
        self._rows.append(GridRow(entries, css_class))

    def below(self, other: "Grid", name: str) -> None:
        """Add the rows of a table that lacks this one's first column, with a name in that."""
        for position, row in enumerate(other._rows):
            entries = dict(zip(other._headings, row.entries, strict=True))
            cells = [entries.get(heading, Entry()) for heading in self._headings[1:]]
            starts = "starts" if self._rows and not position else ""
            self.add(
                "" if position else name, *cells, css_class=f"{row.css_class} {starts}".strip()
            )
        self.remarks = list(dict.fromkeys([*self.remarks, *other.remarks]))
        self.shows += other.shows

    @classmethod
    def stacked(cls, title: str, grids: dict[str, "Grid"]) -> "Grid":
        """Return tables as one, with a first column for their names."""
        for grid in grids.values():  # what was their first column still names its rows
            first = grid._headings[0] if grid._headings else Heading("")
            grid._headings[:1] = [first._replace(css_class="text wrap")]
        headings = dict.fromkeys(item for grid in grids.values() for item in grid._headings)
        whole = cls(title, *headings, css_class=next(iter(grids.values())).css_class)
        for name, grid in grids.items():
            whole.below(grid, name)
        return whole

    def __len__(self) -> int:
        return len(self._rows)

    def keep_first(self, count: int) -> None:
        del self._rows[count:]

    @property
    def shown_in_cells(self) -> list[Shown]:
        return [entry.shows for row in self._rows for entry in row.entries if entry.shows]

    def _filled_columns(self) -> list[int]:
        return [
            column
            for column in range(len(self._headings))
            if any(not row.entries[column].is_empty for row in self._rows)
        ]

    def _footnotes(self) -> Footnotes:
        return Footnotes((entry for row in self._rows for entry in row.entries), self.marks)

    @property
    def headings(self) -> list[Heading]:
        return [self._headings[column] for column in self._filled_columns()]

    @property
    def rows(self) -> list[GridRow]:
        columns = [
            _lined_up([row.entries[column] for row in self._rows])
            for column in self._filled_columns()
        ]
        footnotes = self._footnotes()
        return [
            GridRow([footnotes.marked(column[position]) for column in columns], row.css_class)
            for position, row in enumerate(self._rows)
        ]

    @property
    def wraps(self) -> bool:
        """Whether its rows wrap on a phone, so that no failing cell lies beyond the edge."""
        failing = ("light red", "light amber")
        has_failures = any(
            entry.css_class in failing for row in self._rows for entry in row.entries
        )
        return "overview" in self.css_class or (has_failures and "lights" not in self.css_class)

    @property
    def height(self) -> float:
        """About how many lines of text it is as high as, with its caption and its notes."""
        small_lines = sum(
            max(bool(entry.aside) + bool(entry.flag) for entry in row.entries) for row in self._rows
        )
        return 1.1 * len(self) + 0.75 * (small_lines + len(self.notes)) + 4 if self else 0

    @property
    def explanations(self) -> list[str]:
        """The remarks, and the reasons why some cells have no figure."""
        reasons = distinct([entry for row in self.rows for entry in row.entries], "reason")
        return [*self.remarks, *reasons[:_MOST_REASONS]]

    @property
    def cautions(self) -> list[str]:
        """The footnotes, each after its mark."""
        return self._footnotes().notes

    @property
    def notes(self) -> list[str]:
        return [*self.explanations, *self.cautions]


def with_interval(value: float, row: Any, kind: str = "figure") -> Entry:
    """Return the cell of any row that has a `measure`, `low`, `high` and their `method`."""
    text = digits.within(value, row.low, row.high)
    interval = digits.span(row.low, row.high)
    if not interval:
        return Entry(text, shows=Shown(kind, row.measure))
    caution = getattr(row, "caution", None)
    if caution and _has_no_lower_end(row.measure):
        interval = _cut_off(value, row.low, row.high)
    keys = {key: getattr(row, key, None) for key in PLACE_KEYS}
    place = {key: value for key, value in keys.items() if not pd.isna(value)}
    shows = Shown(kind, row.measure, str(row.method), json.dumps(place, ensure_ascii=False))
    numbers = None
    if (decimals := digits.shared_decimals(row.low, row.high)) is not None:
        numbers = Numbers(row.measure, decimals, value, (row.low, row.high))
    return Entry(text, interval, caution=caution, shows=shows, numbers=numbers)


def _has_no_lower_end(name: str) -> bool:
    """Return whether a measure is 1 at best, like R², and can be any amount worse."""
    declared = (task.measures[name] for task in TASKS.values() if name in task.measures)
    return any(measure.range == UP_TO_ONE for measure in declared)


def _cut_off(value: float, low: float, high: float) -> str:
    """Return a doubtful interval without the digits of a wild limit, as one outlier gives R²."""
    far = 10 ** np.ceil(np.log10(max(abs(value), 1)) + 1)
    if max(-low, high) <= far:
        return digits.span(low, high)
    if low < -far and high > far:
        return "no useful limits"
    lower = f"below {digits.fixed(-far, 0)}" if low < -far else digits.figure(low)
    upper = f"over {digits.fixed(far, 0)}" if high > far else digits.figure(high)
    return f"{lower} to {upper}"


def of_figure(figure: Estimate | None, with_size: bool = False) -> Entry:
    """Return a figure's cell. One that rests on fewer rows than the others gives its `n`."""
    if figure is None:
        return Entry()
    if figure.is_withheld:
        return Entry("withheld")
    entry = with_interval(figure.estimate, figure)._replace(text=figure.text)
    if figure.why_unfit and not np.isnan(figure.estimate):
        entry = entry._replace(caution=figure.why_unfit)
    if (figure.unused or with_size) and not np.isnan(figure.estimate):
        size = f"n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{figure.n:,}"
        aside = f"{entry.aside}, {size}" if entry.aside else size
        return entry._replace(aside=aside, size=size)
    return entry


def number(value: float, show: Any = digits.figure) -> str:
    """Return a number as text, or nothing for NaN, which here means that it does not apply."""
    return "" if pd.isna(value) else str(show(value))
