"""The result of `verify`."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._errors import counted, in_words
from rbridge_metrics._results import notebook
from rbridge_metrics._results.setup import Document

Status = Literal["match", "explained", "unexplained", "not_compared"]

COLUMNS = ["name", "theirs", "measure", "ours", "status", "conventions"]
# The most pressing first.
LIGHTS: dict[Status, str] = {
    "unexplained": "red",
    "explained": "amber",
    "match": "green",
    "not_compared": "red",  # where there is nothing else
}


class FigureVerdict(NamedTuple):
    """A row of `Verification.table`, and what a report says of it."""

    name: str
    theirs: float
    printed: str  # with the digits to which it was judged
    status: Status
    measure: str | None = None
    title: str = ""  # of our figure, with its model, class and rows
    ours: float = math.nan
    conventions: tuple[str, ...] = ()
    note: str = ""

    @property
    def shown_ours(self) -> str:
        return "" if self.status == "not_compared" else digits.exact(self.ours)

    @property
    def reason(self) -> str:
        when = f"It fits when {' and '.join(self.conventions)}." if self.conventions else ""
        return f"{when} {self.note}".strip()


@dataclass(frozen=True)
class VerificationSetup:
    source: str | None  # the name of the script or table
    source_sha256: str | None
    script: str | None
    data: str | None
    data_sha256: str | None
    rows: int
    task: str
    models: list[str]
    positive: str | None
    arguments: dict[str, Any]  # those that name columns or settings
    created: str
    versions: dict[str, str]
    r_packages: dict[str, str]  # R itself, then all that the script loaded


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """The result of `verify`: the figures of a script or table, each compared with ours.

    Attributes:
        ok: Whether at least one figure was compared, and none is unexplained.
        table: A data frame with `name`, `theirs`, `measure`, `ours`, `status` and `conventions`.
        notes: What had to be assumed about the rows, and R's warnings.
    """

    notes: tuple[str, ...]
    _verdicts: list[FigureVerdict]
    _setup: VerificationSetup
    _inputs: tuple[Path, ...]
    _document: Document = field(default_factory=Document)

    @property
    def ok(self) -> bool:
        """Some figure was compared, and none is unexplained."""
        return self._light in ("green", "amber")

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each figure: name, theirs, measure, ours, status and conventions."""
        rows = [[getattr(each, column) for column in COLUMNS] for each in self._verdicts]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"theirs": float, "ours": float})

    @property
    def _counts(self) -> Counter[Status]:
        return Counter(each.status for each in self._verdicts)

    @property
    def _light(self) -> str:
        return next((light for status, light in LIGHTS.items() if self._counts[status]), "red")

    def _having(self, *statuses: Status) -> list[FigureVerdict]:
        return [each for status in statuses for each in self._verdicts if each.status == status]

    def _verdict(self) -> tuple[str, str]:
        counts = self._counts
        compared = len(self._verdicts) - counts["not_compared"]
        if not compared:
            return "Nothing was compared.", (
                "No number has the name of a measure that these rows give. Name the figures, as in "
                "c(auc = ..., brier = ...)."
            )
        parts = {
            "match": ("equals ours", "equal ours"),
            "explained": ("differs by a known convention", "differ by known conventions"),
            "unexplained": ("is unexplained", "are unexplained"),
        }
        told = [
            counted(counts[status], *parts[status])
            for status in ("match", "explained", "unexplained")
            if counts[status]
        ]
        detail = f"Of {counted(compared, 'figure')} compared, {in_words(told)}."
        if counts["not_compared"]:
            detail += (
                f" {counted(counts['not_compared'], 'other was', 'others were')} not compared."
            )
        if counts["unexplained"]:
            return (
                f"{counted(counts['unexplained'], 'figure is', 'figures are')} unexplained.",
                detail,
            )
        return "The figures match or are explained." if counts[
            "explained"
        ] else "The figures match.", detail

    def __repr__(self) -> str:
        lines = [
            f"{each.name}: {each.printed} is {each.status} (ours {each.shown_ours}). {each.reason}"
            for each in self._having("unexplained", "explained")
        ]
        return "\n".join([" ".join(self._verdict()), *lines, *self.notes])

    def _repr_html_(self) -> str:
        rows = [
            [each.name, each.printed, each.shown_ours, each.status.replace("_", " "), each.reason]
            for each in self._having(*LIGHTS)
        ]
        return notebook.framed(
            notebook.lit(self._light, *self._verdict()),
            notebook.table(["Figure", "Theirs", "Ours", "Status", "Reason"], rows),
            notebook.listing(self.notes),
        )
