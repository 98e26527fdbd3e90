"""The result of `reconcile`."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._phrases import in_words, mid_sentence
from rbridge_metrics._results.display import framed, listing, lit, table
from rbridge_metrics._results.frames import named_rows
from rbridge_metrics._results.records import Document, Result
from rbridge_metrics._results.selecting import title_of
from rbridge_metrics._sentences import say, sentences_in_order

PredictionKind = Literal["scores", "values", "classes", "probabilities"]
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
        has_interval = not math.isnan(self.low + self.high)
        key = "margin" if has_interval else "margin_without_interval"
        return say(f"reconciliation.{key}", **self._asdict(), is_met=self.is_met)


@dataclass(frozen=True)
class ReconciliationSetup:
    """What was compared, and how closely it had to agree."""

    kind: PredictionKind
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
    """All that a comparison of predictions A and B found, as plain data."""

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
        """Whether no pair differs beyond the tolerance, or in its class."""
        changes = self.setup.classes_must_agree and self.summary.get("rows_changing_class")
        return not (self.summary["rows_differing"] or changes)

    @property
    def pairs_are_equivalent(self) -> bool:
        """Whether there are margins, and all are met on the same rows."""
        has_other_rows = any(note.code in _OF_OTHER_ROWS for note in self.notes)
        are_met = all(margin.is_met for margin in self.margins)
        return bool(self.margins) and are_met and not has_other_rows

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
        """One sentence, and what it rests on."""
        if self.status == "differs":
            headline = say("reconciliation.differ")
        elif self.status == "equivalent":
            headline = say("reconciliation.equivalent", margins=self.within)
        elif self.summary.get("rows_changing_class"):
            headline = say("reconciliation.agree_but_for_classes")
        else:
            headline = say("reconciliation.agree")
        grounds = [self.about_rows]
        if not self.pairs_are_equal:
            grounds += [margin.sentence for margin in self.margins]
        return headline, sentences_in_order(*grounds)

    @property
    def about_rows(self) -> str:
        """The sentence that counts the rows that differ."""
        summary, setup = self.summary, self.setup
        are_numbers = setup.kind != "classes"
        largest = summary.get("largest_difference", math.nan)
        changing = summary.get("rows_changing_class") if are_numbers else None
        return say(
            "reconciliation.rows",
            differing=int(summary["rows_differing"]),
            compared=int(summary["rows_compared"]),
            tolerance=setup.tolerance if are_numbers else None,
            relative=setup.relative_tolerance,
            largest=None if math.isnan(largest) else largest,
            changing=None if changing is None else int(changing),
            threshold=setup.threshold,
            unpaired=len(self.unmatched),
        )

    def metrics_in_words(self) -> list[list[str]]:
        """Return each measure's title, both sides' figures and their difference, as text."""
        return [
            [title_of(row), *map(digits.figure, (row.a, row.b, row.difference))]
            for row in named_rows(self.metrics)
        ]


def margins_table(margins: list[Margin]) -> pd.DataFrame:
    """Return the margins as the table `Reconciliation.margins`."""
    rows = [
        {**margin._asdict(), "difference": margin.b - margin.a, "met": margin.is_met}
        for margin in margins
    ]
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
