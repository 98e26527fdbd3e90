"""What `explain` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._errors import counted, option, quoted
from rbridge_metrics._explain.verdict import Status
from rbridge_metrics._results.tables import records
from rbridge_metrics._tasks import find

COLUMNS = ["model", "measure", "label", "average", "conventions", "value", "ours", "r", "python"]
_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The conventions under which the data gives a number.

    Attributes:
        value: The number, as it was given.
        status: "explained", "too_few_digits" or "nothing_fits".
        matches: What reproduces it, simplest first.
        nearest: When nothing does, the closest misses, with the same columns.
        notes: What had to be assumed about the data.
    """

    value: str
    status: Status
    matches: pd.DataFrame
    nearest: pd.DataFrame
    notes: tuple[str, ...]
    _several_models: bool = False
    _measure_is_named: bool = False

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> list[str]:
        table = self.nearest if self.matches.empty else self.matches
        lines = [self._headline()]
        for place, row in enumerate(records(table[:_SHOWN]), start=1):
            lines += ["", f"{place}. {self._title(row)} is {digits.exact(row.value)}"]
            lines += [f"   {line}" for line in _details(row)]
        if len(table) > _SHOWN:
            lines += [
                "",
                f"{counted(len(table) - _SHOWN, 'more match', 'more matches')} not shown.",
            ]
        return [*lines, *([""] if self.notes else []), *self.notes]

    def _headline(self) -> str:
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
        title = find(row.measure).title
        if pd.notna(row.label):
            title += f" for {quoted(row.label)}"
        elif pd.notna(row.average):
            title += " over the classes"
        return f"{title} of {quoted(row.model)}" if self._several_models else title


def _details(row: Any) -> list[str]:
    if row.conventions:
        lines = [f"{'and' if k else 'when'} {words}" for k, words in enumerate(row.conventions)]
        lines.append(f"Ours:   {digits.exact(row.ours)}")
    else:
        lines = ["as we compute it"]
    calls = (("R:      ", row.r), ("Python: ", row.python))
    return lines + [lead + call for lead, call in calls if call]
