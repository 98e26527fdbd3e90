"""R's verdict on an evaluation."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbridge_metrics._errors import counted
from rbridge_metrics._results.tables import records, where

MATCH = "match"
KNOWN_DIFFERENCE = "known_difference"
NO_COUNTERPART = "no_counterpart"
RANDOM_DRAWS = "A bootstrap depends on its random draws."
MISMATCH = "mismatch"


@dataclass(frozen=True, eq=False, repr=False)
class Parity:
    """`table` has a row per figure: the R call, both values, their difference and a status."""

    table: pd.DataFrame
    versions: dict[str, str]

    @property
    def ok(self) -> bool:
        """R confirmed something, and contradicted nothing."""
        return not self._count(MISMATCH) and self._count(MATCH) + self._count(KNOWN_DIFFERENCE) > 0

    def _count(self, status: str) -> int:
        return int((self.table["status"] == status).sum())

    def __str__(self) -> str:
        nouns = {
            MISMATCH: ("mismatch", "mismatches"),
            MATCH: ("match", "matches"),
            KNOWN_DIFFERENCE: ("known difference", None),
            NO_COUNTERPART: ("result that R cannot repeat", "results that R cannot repeat"),
        }
        tally = [counted(n, *noun) for status, noun in nouns.items() if (n := self._count(status))]
        if (self.table["note"] == RANDOM_DRAWS).any():
            tally[-1] += ", such as bootstrap intervals"
        verdict = "R agrees" if self.ok else "R disagrees" if self._count(MISMATCH) else "Unchecked"
        return f"{verdict}: {', '.join(tally)}."

    def __repr__(self) -> str:
        return f"<Parity: {self}>"


def place_of(row: Any) -> str:
    """Which figure a row of the parity table is about."""
    keys = (row.model, row.split, row.group, row.fold, row.label, row.average)
    return ", ".join(filter(None, [*keys, row.scope == "fold_mean" and "mean of folds", row.part]))


def describe_mismatches(parity: Parity, most: int = 10) -> str:
    rows = records(where(parity.table, status=MISMATCH))
    lines = [
        f"{row.measure} ({place_of(row)}): Python {row.python!r}, R {row.r!r}. {row.note or ''}\n"
        f"    {row.r_call}"
        for row in rows[:most]
    ]
    return "\n".join(lines + ([f"and {len(rows) - most:,} more"] if len(rows) > most else []))
