"""The result of `explain`, and how it prints in a terminal and in a notebook."""

from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from rbridge_metrics._compare.fitting import SearchStatus
from rbridge_metrics._core import digits
from rbridge_metrics._phrases import quoted
from rbridge_metrics._results import display
from rbridge_metrics._results.frames import named_rows
from rbridge_metrics._sentences import say

COLUMNS = ["model", "measure", "label", "average", "conventions", "value", "ours", "r", "python"]
_SHOWN = 5
_LIGHTS = {"explained": "green", "too_few_digits": "amber", "nothing_fits": "red"}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of `explain`: the conventions under which the data gives a number.

    Attributes:
        value: The number, as it was given.
        status: `"explained"`, `"too_few_digits"` or `"nothing_fits"`.
        matches: A data frame of the ways to reproduce the number, the simplest first.
        nearest: If there is none, the closest misses, with the same columns.
        notes: What had to be assumed about the data.
    """

    value: str
    status: SearchStatus
    matches: pd.DataFrame
    nearest: pd.DataFrame
    notes: tuple[str, ...]
    _titles: dict[str, str]
    _several_models: bool
    _measure_is_named: bool
    _misnamed_as: str  # the title of the measure that was named, if it is another

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        shown = named_rows(self._table[:_SHOWN])
        cells = [
            [
                self._title(row),
                digits.exact(row.value),
                digits.exact(row.ours),
                " ".join(_conventions(row)),
            ]
            for row in shown
        ]
        calls_of_first = _calls(shown[0]) if shown else []
        return display.framed(
            display.lit(_LIGHTS[self.status], self._headline()),
            display.table(["Measure", "Value", "Ours", "How"], cells),
            *(f"<div><code>{escape(call)}</code></div>" for call in calls_of_first),
            display.listing(self._remarks()),
        )

    @property
    def _table(self) -> pd.DataFrame:
        return self.nearest if self.matches.empty else self.matches

    def _remarks(self) -> list[str]:
        not_shown = len(self._table) - _SHOWN
        if not_shown > 0:
            return [say("explain.not_shown", matches=not_shown), *self.notes]
        return list(self.notes)

    def _lines(self) -> list[str]:
        lines = [self._headline()]
        for number, row in enumerate(named_rows(self._table[:_SHOWN]), start=1):
            lines += ["", f"{number}. {self._title(row)} is {digits.exact(row.value)}"]
            lines += [f"   {line}" for line in _details(row)]
        if remarks := self._remarks():
            lines += ["", *remarks]
        return lines

    def _headline(self) -> str:
        if self._misnamed_as:
            return say("explain.misnamed", value=self.value, title=self._misnamed_as)
        return say(
            f"explain.{self.status}",
            value=self.value,
            measure_is_named=self._measure_is_named,
            has_misses=not self.nearest.empty,
        )

    def _title(self, row: Any) -> str:
        title = self._titles[row.measure]
        if pd.notna(row.label):
            title += f" for {quoted(row.label)}"
        elif pd.notna(row.average):
            title += " over the classes"
        return f"{title} of {quoted(row.model)}" if self._several_models else title


def _conventions(row: Any) -> list[str]:
    """Return a line for each convention of a match."""
    if not row.conventions:
        return ["as we compute it"]
    first, *others = row.conventions
    return [f"when {first}", *(f"and {words}" for words in others)]


def _calls(row: Any) -> list[str]:
    """Return a line for each language in which we know a call that gives the match."""
    calls = {"R:      ": row.r, "Python: ": row.python}
    return [heading + call for heading, call in calls.items() if call]


def _details(row: Any) -> list[str]:
    ours = [f"Ours:   {digits.exact(row.ours)}"] if row.conventions else []
    return [*_conventions(row), *ours, *_calls(row)]
