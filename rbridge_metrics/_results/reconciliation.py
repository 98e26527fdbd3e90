"""The result of `reconcile`."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.digits import figure
from rbridge_metrics._errors import counted, in_words, mid_sentence
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._results.display import framed, listing, lit, table
from rbridge_metrics._results.records import Document, Result, named_rows
from rbridge_metrics._results.selecting import title_of

Kind = Literal["scores", "values", "classes", "probabilities"]
Status = Literal["agrees", "equivalent", "incomplete", "differs"]
# With one of these, the figures of the two sides are not of the same rows.
_OF_OTHER_ROWS = ("missing_on_one_side", "truth_differs")


class Margin(NamedTuple):
    """A margin of equivalence, and the paired interval of B's figure minus A's."""

    measure: str
    title: str
    margin: float
    a: float
    b: float
    low: float
    high: float
    caution: str | None

    @property
    def is_met(self) -> bool:
        return -self.margin <= self.low and self.high <= self.margin

    @property
    def sentence(self) -> str:
        subject, margin = f"The difference in {mid_sentence(self.title)}", f"±{self.margin:g}"
        if math.isnan(self.low + self.high):
            both = f"{figure(self.b)} against {figure(self.a)}"
            return f"{subject}, {both}, has no interval, so it is not shown to be within {margin}."
        evidence = f"{figure(self.b - self.a)} ({figure(self.low)} to {figure(self.high)})"
        place = "within" if self.is_met else "not wholly within"
        return f"{subject} is {evidence}, {place} {margin}. {self.caution or ''}".strip()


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
    margins: list[Margin] = field(default_factory=list)

    @cached_property
    def findings(self) -> list[Finding]:
        return [note.finding() for note in self.notes]

    @property
    def pairs_are_equal(self) -> bool:
        """No pair differs beyond the tolerance, or in its class."""
        changes = self.setup.classes_must_agree and self.summary.get("rows_changing_class")
        return not (self.summary["rows_differing"] or changes)

    @property
    def pairs_are_equivalent(self) -> bool:
        has_other_rows = any(note.code in _OF_OTHER_ROWS for note in self.notes)
        return bool(self.margins) and all(m.is_met for m in self.margins) and not has_other_rows

    @property
    def status(self) -> Status:
        if self.unmatched.empty and self.pairs_are_equal:
            return "agrees"
        return "equivalent" if self.unmatched.empty and self.pairs_are_equivalent else "differs"

    @property
    def ok(self) -> bool:
        return self.status != "differs"

    @property
    def within(self) -> str:
        """The margins in words, as in `0.01 in AUC`."""
        return in_words([f"{m.margin:g} in {mid_sentence(m.title)}" for m in self.margins])

    @property
    def verdict(self) -> tuple[str, str]:
        grounds = [self.about_rows]
        if not self.pairs_are_equal:
            grounds += [margin.sentence for margin in self.margins]
        words = "agree" if self.ok else "differ"
        if self.status == "equivalent":
            words = f"are equivalent, within {self.within}"
        elif self.ok and self.summary.get("rows_changing_class"):
            words = "agree within the tolerance, but not in every class"
        return f"The predictions {words}.", " ".join(grounds)

    @property
    def about_rows(self) -> str:
        summary, setup, limit = self.summary, self.setup, ""
        if setup.kind != "classes":
            limit = f" by more than {setup.tolerance:g}"
            if setup.relative_tolerance:
                limit += f" and by more than {setup.relative_tolerance:g} of their size"
        compared = counted(int(summary["rows_compared"]), "row")
        parts = [f"{int(summary['rows_differing']):,} of {compared} differ{limit}"]
        if not math.isnan(summary.get("largest_difference", math.nan)):
            parts.append(f"the largest difference is {figure(summary['largest_difference'])}")
        if setup.kind != "classes" and "rows_changing_class" in summary:
            cut = "" if setup.threshold is None else f"at a cut-off of {setup.threshold:.6g} "
            changed = counted(int(summary["rows_changing_class"]), "row")
            parts.append(f"{cut}the class changes in {changed}")
        if len(self.unmatched):
            parts.append(f"{counted(len(self.unmatched), 'id')} could not be paired")
        return "; ".join(parts) + "."

    def metrics_in_words(self) -> list[list[str]]:
        return [
            [title_of(row), *map(digits.figure, (row.a, row.b, row.difference))]
            for row in named_rows(self.metrics)
        ]


def margins_table(margins: list[Margin]) -> pd.DataFrame:
    rows = [(m.measure, m.margin, m.a, m.b, m.b - m.a, m.low, m.high, m.is_met) for m in margins]
    columns = ["measure", "margin", "a", "b", "difference", "low", "high", "met"]
    return pd.DataFrame(rows, columns=columns)


class Reconciliation(Result[ReconciliationRecord]):
    """The result of `reconcile`: predictions A and B, compared row by row.

    Attributes:
        status: `"agrees"` if every row has one partner, and no pair differs by more than the
            tolerance or in its class. Otherwise `"equivalent"` if every margin of `within` is met,
            and else `"differs"`.
        ok: Whether they agree or are equivalent.
        summary: Counts of rows, and the largest, median and mean absolute difference.
        findings: Rows without a partner, and a cause that reproduces the differences.
        worst: The rows that differ most. A difference is B minus A.
        unmatched: Every id that is missing or duplicated on either side.
        metrics: With `truth`, each side's figures on the rows that were compared.
        margins: For each measure of `within`: `measure`, `margin`, `a`, `b`, their `difference`
            with its `low` and `high` limits, and whether it is `met`.
    """

    @property
    def status(self) -> Status:
        return self._record.status

    @property
    def margins(self) -> pd.DataFrame:
        return margins_table(self._record.margins)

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
