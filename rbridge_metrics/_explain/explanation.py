"""What `explain` returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._errors import counted, option, quoted
from rbridge_metrics._explain.verdict import Status
from rbridge_metrics._results import notebook
from rbridge_metrics._results.tables import records

COLUMNS = ["model", "measure", "label", "average", "conventions", "value", "ours", "r", "python"]
_SHOWN = 5
_LIGHTS = {
    "explained": "green",
    "too_few_digits": "amber",
    "nothing_fits": "red",
}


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
    status: Status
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
        shown = records(self._table[:_SHOWN])
        rows = [
            [
                self._title(row),
                *map(digits.exact, (row.value, row.ours)),
                " ".join(_conventions(row)),
            ]
            for row in shown
        ]
        return notebook.framed(
            notebook.lit(_LIGHTS[self.status], self._headline()),
            notebook.table(["Measure", "Value", "Ours", "How"], rows),
            *(
                f"<div><code>{escape(call)}</code></div>"
                for row in shown[:1]
                for call in _calls(row)
            ),
            notebook.listing(self._remarks()),
        )

    @property
    def _table(self) -> pd.DataFrame:
        return self.nearest if self.matches.empty else self.matches

    def _remarks(self) -> list[str]:
        more = len(self._table) - _SHOWN
        left_out = [f"{counted(more, 'more match', 'more matches')} not shown."] * (more > 0)
        return [*left_out, *self.notes]

    def _lines(self) -> list[str]:
        lines = [self._headline()]
        for place, row in enumerate(records(self._table[:_SHOWN]), start=1):
            lines += ["", f"{place}. {self._title(row)} is {digits.exact(row.value)}"]
            lines += [f"   {line}" for line in _details(row)]
        remarks = self._remarks()
        return [*lines, *([""] if remarks else []), *remarks]

    def _headline(self) -> str:
        if self._misnamed_as:
            return f"Nothing gives {self.value} as {self._misnamed_as}, but another measure fits."
        if self.status == "explained":
            return f"{self.value} is explained."
        if self.status == "too_few_digits":
            name_it = "" if self._measure_is_named else f", or name the {option('measure')}"
            return (
                f"{self.value} has too few digits to tell: what follows fits, but may do so by "
                f"chance. Give more digits{name_it}."
            )
        return f"Nothing fits {self.value}. Check that it came from these rows and predictions." + (
            " The nearest misses:" if not self.nearest.empty else ""
        )

    def _title(self, row: Any) -> str:
        title = self._titles[row.measure]
        if pd.notna(row.label):
            title += f" for {quoted(row.label)}"
        elif pd.notna(row.average):
            title += " over the classes"
        return f"{title} of {quoted(row.model)}" if self._several_models else title


def _conventions(row: Any) -> list[str]:
    told = [f"{'and' if k else 'when'} {words}" for k, words in enumerate(row.conventions)]
    return told or ["as we compute it"]


def _calls(row: Any) -> list[str]:
    return [lead + call for lead, call in (("R:      ", row.r), ("Python: ", row.python)) if call]


def _details(row: Any) -> list[str]:
    ours = [f"Ours:   {digits.exact(row.ours)}"] if row.conventions else []
    return [*_conventions(row), *ours, *_calls(row)]
