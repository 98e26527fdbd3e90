"""R's verdict on an evaluation."""

from dataclasses import dataclass

import pandas as pd

from rbridge_metrics._errors import counted

MATCH = "match"
KNOWN_DIFFERENCE = "known_difference"
NO_COUNTERPART = "no_counterpart"
MISMATCH = "mismatch"


@dataclass(frozen=True, eq=False, repr=False)
class Parity:
    """`table` has a row per figure: the R call, both values, their difference and a status."""

    table: pd.DataFrame
    versions: dict[str, str]

    @property
    def ok(self) -> bool:
        """R confirmed something, and contradicted nothing."""
        return self._count(MISMATCH) == 0 and self._count(MATCH) > 0

    def _count(self, status: str) -> int:
        return int((self.table["status"] == status).sum())

    def __str__(self) -> str:
        nouns = {
            MISMATCH: ("mismatch", "mismatches"),
            MATCH: ("match", "matches"),
            KNOWN_DIFFERENCE: ("known difference", None),
            NO_COUNTERPART: ("figure without an R counterpart", "figures without an R counterpart"),
        }
        tally = [counted(n, *noun) for status, noun in nouns.items() if (n := self._count(status))]
        verdict = "R agrees" if self.ok else "R disagrees" if self._count(MISMATCH) else "Unchecked"
        return f"{verdict}: {', '.join(tally)}."

    def __repr__(self) -> str:
        return f"<Parity: {self}>"
