"""The result of `reconcile`."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.digits import figure
from rbridge_metrics._errors import counted
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._results.display import framed, listing, lit, table
from rbridge_metrics._results.records import Document, Result, named_rows
from rbridge_metrics._results.selecting import title_of

Kind = Literal["scores", "values", "classes", "probabilities"]


@dataclass(frozen=True)
class ReconciliationSetup:
    kind: Kind
    names: tuple[str, str]
    sha256: tuple[str | None, str | None]
    id: str | None
    tolerance: float
    threshold: float | None
    positive: str | None
    created: str
    versions: dict[str, str]
    relative_tolerance: float = 0.0
    classes_must_agree: bool = True  # not if the user widened the tolerance and named no threshold


@dataclass(frozen=True, eq=False)
class ReconciliationRecord:
    summary: dict[str, float]
    notes: list[Note]
    worst: pd.DataFrame
    worst_rows: list[int]  # the numbers of those rows in A
    unmatched: pd.DataFrame
    metrics: pd.DataFrame
    setup: ReconciliationSetup
    points: pd.DataFrame
    inputs: tuple[Path, ...]
    document: Document = field(default_factory=Document)
    names_rows: bool = True  # by their ids, if there are any

    @cached_property
    def findings(self) -> list[Finding]:
        return [note.finding() for note in self.notes]

    @property
    def ok(self) -> bool:
        """Every row has one partner, and no pair differs beyond the tolerance or in its class."""
        changes = self.setup.classes_must_agree and self.summary.get("rows_changing_class")
        return self.unmatched.empty and not (self.summary["rows_differing"] or changes)

    @property
    def verdict(self) -> tuple[str, str]:
        summary, numeric = self.summary, self.setup.kind != "classes"
        compared = counted(int(summary["rows_compared"]), "row")
        limit = f" by more than {self.setup.tolerance:g}" if numeric else ""
        if numeric and self.setup.relative_tolerance:
            limit += f" and by more than {self.setup.relative_tolerance:g} of A's value"
        detail = f"{int(summary['rows_differing']):,} of {compared} differ{limit}"
        if not math.isnan(summary.get("largest_difference", math.nan)):
            detail += f"; the largest difference is {figure(summary['largest_difference'])}"
        if numeric and "rows_changing_class" in summary:
            detail += (
                f"; the class changes in {counted(int(summary['rows_changing_class']), 'row')}"
            )
        if len(self.unmatched):
            detail += f"; {counted(len(self.unmatched), 'id')} could not be paired"
        words = "agree" if self.ok else "differ"
        if self.ok and summary.get("rows_changing_class"):
            words = "agree within the tolerance, but not in every class"
        return f"The predictions {words}.", detail + "."

    def metrics_in_words(self) -> list[list[str]]:
        return [
            [title_of(row), *map(digits.figure, (row.a, row.b, row.difference))]
            for row in named_rows(self.metrics)
        ]


class Reconciliation(Result[ReconciliationRecord]):
    """The result of `reconcile`: predictions A and B, compared row by row.

    Attributes:
        ok: Whether every row has one partner, and no pair differs by more than the tolerance or
            in its class.
        summary: Counts of rows, and the largest, median and mean absolute difference.
        findings: Rows without a partner, and causes that would explain the differences.
        worst: The rows that differ most. A difference is B minus A.
        unmatched: Every id that is missing or duplicated on either side.
        metrics: With `truth`, each side's figures on the rows that were compared.
    """

    @property
    def ok(self) -> bool:
        return self._record.ok

    @property
    def summary(self) -> dict[str, float]:
        return self._record.summary

    @property
    def findings(self) -> list[Finding]:
        return self._record.findings

    @property
    def worst(self) -> pd.DataFrame:
        return self._record.worst

    @property
    def unmatched(self) -> pd.DataFrame:
        return self._record.unmatched

    @property
    def metrics(self) -> pd.DataFrame:
        return self._record.metrics

    def __repr__(self) -> str:
        return "\n".join([" ".join(self._record.verdict), *map(str, self.findings)])

    def _repr_html_(self) -> str:
        return framed(
            lit("green" if self.ok else "red", *self._record.verdict),
            listing(self.findings),
            table(["Measure", "A", "B", "B − A"], self._record.metrics_in_words()),
        )
