"""The result of `verify`."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._errors import counted, in_words, listed, option
from rbridge_metrics._results import display
from rbridge_metrics._results.records import Document, Result

Status = Literal["match", "explained", "unexplained", "not_compared"]

COLUMNS = ["name", "theirs", "measure", "ours", "status", "conventions", "ok", "accept", "reason"]
STATUSES: tuple[Status, ...] = ("unexplained", "explained", "not_compared", "match")
_PASSING = ("match", "accepted", "left out")
_TALLY = {  # by outcome, what is said of one figure and of several
    "match": ("equals ours", "equal ours"),
    "accepted": ("differs by an accepted convention", "differ by accepted conventions"),
    "unexplained": ("is unexplained", "are unexplained"),
    "not accepted": (
        "differs by a convention that is not accepted",
        "differ by conventions that are not accepted",
    ),
    "not compared": ("could not be compared", "could not be compared"),
    "left out": ("is left out, with a reason", "are left out, each with a reason"),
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
    ok: bool = False  # it matches, its conventions are accepted, or it is rightly not compared
    accept: tuple[str, ...] = ()  # the codes of its conventions
    about: tuple[str, ...] = ()  # its models and its split

    @property
    def shown_ours(self) -> str:
        return "" if self.status == "not_compared" else digits.exact(self.ours)

    @property
    def reason(self) -> str:
        when = f"It fits when {' and '.join(self.conventions)}." if self.conventions else ""
        return f"{when} {self.note}".strip()

    @property
    def outcome(self) -> str:
        """Its status in words, with whether that passes."""
        if self.status == "explained":
            return "accepted" if self.ok else "not accepted"
        return "left out" if self.ok and self.status != "match" else self.status.replace("_", " ")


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
    script_read_the_rows: bool
    splits: list[str]


@dataclass(frozen=True, eq=False)
class VerificationRecord:
    notes: tuple[str, ...]
    verdicts: list[FigureVerdict]
    setup: VerificationSetup
    inputs: tuple[Path, ...]
    document: Document = field(default_factory=Document)

    @property
    def ok(self) -> bool:
        """Some figure was compared, and every one that can be compared equals ours."""
        return bool(self.having("match", "explained")) and all(each.ok for each in self.verdicts)

    @property
    def light(self) -> str:
        return "green" if self.ok else "red"

    def having(self, *statuses: Status) -> list[FigureVerdict]:
        """Within each status, those that fail come first."""
        ordered = sorted(self.verdicts, key=lambda each: each.ok)
        return [each for status in statuses for each in ordered if each.status == status]

    @property
    def verdict(self) -> tuple[str, str]:
        """A few words, and what they rest on."""
        counts = Counter(each.outcome for each in self.verdicts)
        tally = [counted(counts[each], *words) for each, words in _TALLY.items() if counts[each]]
        detail = f"Of {counted(len(self.verdicts), 'figure')}, {in_words(tally)}."
        if not self.having("match", "explained", "unexplained"):
            fix = "Name the figures, as in c(auc = ..., brier = ...)."
            return "Nothing was compared.", detail if self.verdicts else fix
        if not self.ok:
            worst = next(each for each in _TALLY if counts[each] and each not in _PASSING)
            one, several = _TALLY[worst]
            words = counted(counts[worst], f"figure {one}", f"figures {several}")
            return f"{words}.", " ".join([detail, *self._advice()])
        words = ", under the accepted conventions" * bool(counts["accepted"])
        return f"The figures match{words}.", " ".join([detail, *self._limits()])

    def _advice(self) -> Iterator[str]:
        failed = [each for each in self.verdicts if not each.ok]
        explained = self.having("explained")
        if any(not each.ok for each in explained):
            codes = list(dict.fromkeys(code for each in explained for code in each.accept))
            yield f"If those conventions are intended, pass {option('accept', codes)}."
        if any(each.status == "not_compared" for each in failed):
            yield f"Mend what could not be compared, or name it in {option('ignore')}."

    def _limits(self) -> Iterator[str]:
        """What a pass does not show."""
        setup = self.setup
        seen = {model for each in self.having("match", "explained") for model in each.about}
        if unseen := [each for each in (*setup.models, *setup.splits) if each not in seen]:
            yield f"No figure is about {listed(unseen)}."
        if setup.script_read_the_rows:
            yield (
                "R computed its figures from these same predictions, so the model itself was not "
                "compared."
            )
        else:
            yield "The figures were compared, and not the predictions row by row."


class Verification(Result[VerificationRecord]):
    """The result of `verify`: the figures of a script or table, each compared with ours.

    Attributes:
        ok: Whether some figure was compared, and every one that can be compared equals ours.
        table: A data frame with `name`, `theirs`, `measure`, `ours`, `status`, `conventions`,
            `ok`, `accept` (the codes of the conventions) and `reason`.
        notes: What had to be assumed about the rows, and R's warnings.
    """

    @property
    def ok(self) -> bool:
        return self._record.ok

    @property
    def notes(self) -> tuple[str, ...]:
        return self._record.notes

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each figure, with its status and the reason for it."""
        rows = [[getattr(each, column) for column in COLUMNS] for each in self._record.verdicts]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"theirs": float, "ours": float})

    def __repr__(self) -> str:
        lines = [
            f"{each.name}: {f'{each.printed} is' if each.printed else 'It is'} "
            + each.status.replace("_", " ")
            + (f" (ours {each.shown_ours})" if each.shown_ours else "")
            + f". {each.reason}"
            for each in self._record.having(*STATUSES[:-1])
        ]
        return "\n".join([" ".join(self._record.verdict), *lines, *self.notes])

    def _repr_html_(self) -> str:
        rows = [
            [each.name, each.printed, each.shown_ours, each.outcome, each.reason]
            for each in self._record.having(*STATUSES)
        ]
        return display.framed(
            display.lit(self._record.light, *self._record.verdict),
            display.table(["Figure", "Theirs", "Ours", "Status", "Reason"], rows),
            display.listing(self.notes),
        )
