"""R's verdict on an evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._errors import counted, in_words, some_of
from rbridge_metrics._results.records import Result, from_records

MATCH = "match"
KNOWN_DIFFERENCE = "known_difference"
NO_COUNTERPART = "no_counterpart"
MISMATCH = "mismatch"
NOT_INSTALLED = "is not installed, so R took our definition."
READING = "reading"  # the part of the checks on the rows themselves
ON_A_SAMPLE, RANDOM_DRAWS = "sample", "draws"  # reasons


class Check(NamedTuple):
    """A row of `Parity.table`. `reason` is a code for what its note says, where that matters."""

    model: str | None
    split: str | None
    group: str | None
    fold: str | None
    scope: str | None
    measure: str
    label: str | None
    average: str | None
    part: str
    status: str
    python: float = np.nan
    r: float = np.nan
    difference: float = np.nan
    r_call: str | None = None
    source: str | None = None
    note: str | None = None
    reason: str | None = None

    @property
    def place(self) -> str:
        """Which of the measure's figures it is about."""
        keys = (self.model, self.split, self.group, self.fold, self.label, self.average)
        mean = "mean of folds" if self.scope == "fold_mean" else None
        return ", ".join(filter(None, [*keys, mean, self.part]))


@dataclass(frozen=True, eq=False)
class ParityRecord:
    checks: list[Check]
    versions: dict[str, str]
    titles: dict[str, str]  # of the measures, the most prominent first
    engine: str | None = None

    @property
    def ok(self) -> bool:
        """R confirmed some figure, and contradicted nothing."""
        confirmed = (c for c in self.checks if c.status != NO_COUNTERPART and c.part != READING)
        return not where(self.checks, status=MISMATCH) and next(confirmed, None) is not None

    @property
    def verdict(self) -> tuple[str, str]:
        """Two words, and what they rest on."""
        if wrong := where(self.checks, status=MISMATCH):
            figures = [each for each in wrong if each.part != READING]
            other = f" It gives other values for {self._named(figures)}." if figures else ""
            tally = counted(len(wrong), "mismatch", "mismatches")
            return "R disagrees", f"{self.reading()}{other} The check found {tally}."
        if not self.ok:
            return "Unchecked", "R has no counterpart for any of these figures."
        return "R agrees", " ".join([self.reading(), *self._confirmed(), *self.limits()])

    def reading(self) -> str:
        read = [each for each in where(self.checks, part=READING) if each.status != NO_COUNTERPART]
        if where(read, status=MISMATCH):
            return "R read the file itself, and did not find the rows that we did."
        if read:
            rows = counted(int(sum(each.r for each in where(read, measure="rows_used"))), "row")
            return f"R read the file itself and found the same {rows}."
        if self.engine:
            sample = ", and a sample of them" if where(self.checks, reason=ON_A_SAMPLE) else ""
            return f"R checked the rows as {self.engine} read and counted them{sample}."
        return "R checked the rows as we read them."

    def _confirmed(self) -> Iterator[str]:
        estimates = [c for c in where(self.checks, part="estimate") if c.status != NO_COUNTERPART]
        known = where(estimates, status=KNOWN_DIFFERENCE)
        by_package = [c for c in where(estimates, status=MATCH) if c.source != DEFINITION]
        theirs = set(distinct(by_package, "measure"))
        if by_package:
            names = sorted(distinct(by_package, "source"), key=lambda name: name == "stats")
            packages = f"package{'s' * (len(names) > 1)} {in_words(names)}"
            yield f"Its {packages} gave the same {self._named(by_package)}."
        if ours := [each for each in estimates if each.measure not in theirs]:
            yield f"Our own definitions, run in R, gave the same {self._named(ours)}."
        if known:
            yield f"Some of the packages' figures differ by definition ({self._named(known)})."

    def limits(self) -> Iterator[str]:
        notes = (each.note or "" for each in self.checks)
        if lacking := dict.fromkeys(
            n.partition(f" {NOT_INSTALLED}")[0].split()[-1] for n in notes if NOT_INSTALLED in n
        ):
            yield f"This R lacks {in_words(list(lacking))}, so it took our definitions instead."
        left = [c for c in where(self.checks, status=NO_COUNTERPART) if c.reason != ON_A_SAMPLE]
        if left:
            example = ", such as resampled intervals" if where(left, reason=RANDOM_DRAWS) else ""
            share = len(left) / len(self.checks)
            part = "under 1%" if share < 0.01 else f"{share:.0%}"
            yield f"R could not repeat {part} of the results{example}."

    def _named(self, checks: list[Check]) -> str:
        names = dict.fromkeys(each.measure for each in checks)
        titles = [title for name, title in self.titles.items() if name in names]
        titles += [name.replace("_", " ") for name in names if name not in self.titles]
        return some_of(titles)

    def __str__(self) -> str:
        return ": ".join(self.verdict)


class Parity(Result[ParityRecord]):
    """The result of the check against R, in `Evaluation.parity`.

    Attributes:
        ok: Whether R agrees.
        table: A data frame with one row for each check: the R call, both values, the status, and
            the `source` of R's value.
        versions: The versions of R and its packages.
    """

    @property
    def ok(self) -> bool:
        return self._record.ok

    @cached_property
    def table(self) -> pd.DataFrame:
        return from_records("parity", self._record.checks)

    @property
    def versions(self) -> dict[str, str]:
        return self._record.versions

    def __str__(self) -> str:
        return str(self._record)

    def __repr__(self) -> str:
        return f"<Parity: {self}>"


def describe_mismatches(parity: ParityRecord, most: int = 10) -> str:
    rows = where(parity.checks, status=MISMATCH)
    lines = [
        f"{row.measure} ({row.place}): Python {row.python!r}, R {row.r!r}. {row.note or ''}\n"
        f"    {row.r_call}"
        for row in rows[:most]
    ]
    return "\n".join(lines + ([f"and {len(rows) - most:,} more"] if len(rows) > most else []))
