"""R's verdict on an evaluation: each check, and the sentences that sum them up."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._results.frames import from_records
from rbridge_metrics._results.records import Result
from rbridge_metrics._sentences import say, sentences_in_order

MATCH = "match"
KNOWN_DIFFERENCE = "known_difference"
NO_COUNTERPART = "no_counterpart"
MISMATCH = "mismatch"
READING = "reading"  # the part of the checks on the rows themselves
SCRIPT = "script"  # the one among those that counts the figures of the attached script
# The codes of `Check.reason`.
ON_A_SAMPLE = "sample"
RANDOM_DRAWS = "draws"


_SCOPES: dict[str | None, str] = {"fold_mean": "mean of folds", "random_effects": "mean of centres"}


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
    absent_package: str | None = None  # R lacks it, and so took our definition
    is_withheld: bool = False  # its values are, from a document
    horizon: float | None = None

    @property
    def which(self) -> str:
        """The words that say which of the measure's figures it is about."""
        keys = (self.model, self.split, self.group, self.fold, self.label, self.average)
        horizon = None if self.horizon is None else f"at {self.horizon:g}"
        return ", ".join(filter(None, [*keys, _SCOPES.get(self.scope), horizon, self.part]))


def _is_of_a_group(check: Check) -> bool:
    return check.group is not None


def are_all_of_parts(checks: list[Check]) -> bool:
    """Return whether every check is of a group or the folds, and so none of a total."""
    return all(check.group or check.scope in ("fold", "fold_mean") for check in checks)


def parts_of(checks: list[Check]) -> str:
    """Return whether the checks are all of folds, of groups or of both, or else nothing."""
    if not are_all_of_parts(checks):
        return ""
    kinds = ("groups" if check.group else "folds" for check in checks)
    return " or ".join(sorted(set(kinds)))


@dataclass(frozen=True, eq=False)
class ParityRecord:
    """All of R's checks of one evaluation."""

    checks: list[Check]
    versions: dict[str, str]
    titles: dict[str, str]  # of the measures, the most prominent first
    engine: str | None = None

    @property
    def ok(self) -> bool:
        """Whether R confirmed some figure, and contradicted nothing."""
        has_figure = any(check.part != READING for check in self._answered)
        return has_figure and not where(self.checks, status=MISMATCH)

    @property
    def _answered(self) -> list[Check]:
        """The checks for which R gave a value."""
        return [check for check in self.checks if check.status != NO_COUNTERPART]

    @property
    def verdict(self) -> tuple[str, str]:
        """Two words, and what they rest on."""
        if mismatches := where(self.checks, status=MISMATCH):
            of_figures = [check for check in mismatches if check.part != READING]
            tally = say(
                "parity.mismatches",
                titles=self._titles_of(of_figures),
                groups=distinct(of_figures, "group")
                if all(map(_is_of_a_group, of_figures))
                else [],
                mismatches=len(mismatches),
            )
            return "R disagrees", sentences_in_order(self.reading(), tally)
        if not self.ok:
            return "Unchecked", say("parity.unchecked")
        return "R agrees", sentences_in_order(self.reading(), *self._confirmed(), *self.limits())

    def reading(self) -> str:
        """Return the sentence that says where R's rows came from."""
        # The script's figures may differ though its rows do not.
        of_reading = [
            check for check in where(self._answered, part=READING) if check.measure != SCRIPT
        ]
        if where(of_reading, status=MISMATCH):
            return say("parity.read_other_rows")
        if of_reading:
            rows = sum(check.r for check in where(of_reading, measure="rows_used"))
            return say("parity.read_same_rows", rows=int(rows))
        if self.engine:
            has_sample = bool(where(self.checks, reason=ON_A_SAMPLE))
            return say("parity.rows_from_engine", engine=self.engine, has_sample=has_sample)
        return say("parity.rows_from_us")

    def _confirmed(self) -> Iterator[str]:
        """Yield what R's packages confirmed, and what only our definitions in R did."""
        estimates = where(self._answered, part="estimate")
        matches = where(estimates, status=MATCH)
        differing = where(estimates, status=KNOWN_DIFFERENCE)
        by_packages = [check for check in matches if check.source != DEFINITION]
        unlike = {check.measure for check in differing if not are_all_of_parts([check])}
        if alike := [check for check in by_packages if check.measure not in unlike]:
            packages = sorted(distinct(alike, "source"), key=lambda name: name == "stats")
            yield say("parity.by_packages", packages=packages, titles=self._titles_of(alike))
        of_packages = set(distinct(by_packages, "measure"))
        if others := [check for check in estimates if check.measure not in of_packages]:
            yield say("parity.by_definitions", titles=self._titles_of(others))
        if where(self._answered, source="mice"):
            yield say("parity.combined_by_mice")
        if differing:
            yield say(
                "parity.known_differences",
                titles=self._titles_of(differing),
                parts=parts_of(differing),
            )

    def limits(self) -> Iterator[str]:
        """Yield what the check could not do."""
        if packages := distinct(self.checks, "absent_package"):
            yield say("parity.absent_packages", packages=packages)
        if left := self.not_repeated:
            totals = self.totals_not_repeated
            of_parts = [check for check in left if are_all_of_parts([check])]
            yield say(
                "parity.not_repeated",
                titles=self._titles_of(totals),
                has_estimates=not where(totals, part="estimate"),
                are_all_draws=len(where(left, reason=RANDOM_DRAWS)) == len(left),
                parts=parts_of(of_parts),
            )

    @property
    def not_repeated(self) -> list[Check]:
        """The checks that R could not make, not even on a sample, of figures that are defined."""
        return [
            check
            for check in where(self.checks, status=NO_COUNTERPART)
            if check.reason != ON_A_SAMPLE
            if check.part != "estimate" or check.is_withheld or not np.isnan(check.python)
        ]

    @property
    def totals_not_repeated(self) -> list[Check]:
        """The same, less those of single groups and folds, and of all splits mixed together."""
        totals = [check for check in self.not_repeated if not are_all_of_parts([check])]
        has_splits = bool(distinct(self.checks, "split"))
        return [check for check in totals if check.split or not has_splits]

    def _titles_of(self, checks: list[Check]) -> list[str]:
        """Return the titles of the checks' measures, the most prominent first."""
        names = distinct(checks, "measure")
        titles = [title for name, title in self.titles.items() if name in names]
        return titles + [name.replace("_", " ") for name in names if name not in self.titles]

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
    """Return the first few mismatches, each with both values and its R call."""
    mismatches = where(parity.checks, status=MISMATCH)
    lines = []
    for check in mismatches[:most]:
        values = f"Python {check.python!r}, R {check.r!r}"
        lines.append(f"{check.measure} ({check.which}): {values}. {check.note or ''}")
        lines.append(f"    {check.r_call}")
    if len(mismatches) > most:
        lines.append(f"and {len(mismatches) - most:,} more")
    return "\n".join(lines)
