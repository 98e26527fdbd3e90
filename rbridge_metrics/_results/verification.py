"""The result of `verify`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._errors import counted, in_words, listed, option, quoted
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._results import display
from rbridge_metrics._results.reconciliation import ReconciliationRecord
from rbridge_metrics._results.records import Document, Result

Status = Literal["match", "explained", "unexplained", "not_compared"]
Folds = list[tuple[Codes, Codes]]

COLUMNS = [
    *("name", "theirs", "measure", "ours", "status", "conventions", "ok", "accept", "reason"),
    *("line", "call", "port"),
]
STATUSES: tuple[Status, ...] = ("unexplained", "explained", "not_compared", "match")
_PASSING = ("match", "accepted", "not judged")
_MOST_AT_A_LINE = 20
_OF_A_P_VALUE = 1e-2
_OF_A_PORT = 1e-5  # predictions that agree to 1e-6 move a figure by less, or by less of its size
_TALLY = {  # by outcome, what is said of one figure and of several
    "match": ("equals ours", "equal ours"),
    "accepted": ("differs by an accepted convention", "differ by accepted conventions"),
    "unexplained": ("is unexplained", "are unexplained"),
    "port differs": ("differs in the port", "differ in the port"),
    "not accepted": (
        "differs by a convention that is not accepted",
        "differ by conventions that are not accepted",
    ),
    "not compared": ("could not be compared", "could not be compared"),
    "not judged": ("is not judged", "are not judged"),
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
    about: tuple[str, ...] = ()  # its models, its split and its group
    line: int | None = None  # in a script that was recorded
    call: str = ""  # the function that gave it
    port: float = math.nan  # ours again, from the port's predictions in place of R's
    port_differs: bool = False
    is_by_hand: bool = False  # it was found in what the script printed or kept
    rows: int | None = None  # behind it, where a script's figure is of known predictions

    def with_port(self, port: float, tolerance: float) -> "FigureVerdict":
        allowed = tolerance + _OF_A_PORT * max(1, abs(self.ours))
        if self.is_p_value and not tolerance:
            allowed = _OF_A_P_VALUE * self.ours
        is_undefined = math.isnan(port) and math.isnan(self.ours)
        if not self.ok or is_undefined or port == self.ours or abs(port - self.ours) <= allowed:
            return self._replace(port=port)
        note = "The port's predictions give another figure."
        return self._replace(
            status="unexplained", ok=False, note=note, port=port, port_differs=True
        )

    @property
    def is_p_value(self) -> bool:
        """However small, it is compared by its own size."""
        return bool(re.search(r"(?i)p.?value$|:p$", self.name))

    @property
    def shown_port(self) -> str:
        return digits.exact(self.port) if self.port_differs or not math.isnan(self.port) else ""

    @property
    def located(self) -> str:
        return self.name if self.line is None else f"{self.name} (line {self.line})"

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
        if self.port_differs:
            return "port differs"
        if self.status == "explained":
            return "accepted" if self.ok else "not accepted"
        return "not judged" if self.ok and self.status != "match" else self.status.replace("_", " ")


class PredictionSummary(NamedTuple):
    """Of some predictions that a script made."""

    model: str
    line: int
    rows: int
    outputs: str
    folds: int
    has_truth: bool
    is_training: bool
    label: str  # by which a port's verdict names it


@dataclass(frozen=True)
class PortVerdict:
    """One model of a port, against R's predictions for the same rows."""

    model: str  # empty for a port's only model
    split: str = ""
    against: str = ""
    compared: list[ReconciliationRecord] = field(default_factory=list)  # its numbers, its classes
    problem: str = ""

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.model, self.split]))

    @property
    def ok(self) -> bool:
        return not self.problem and self.telling is not None and self.telling.ok

    @property
    def findings(self) -> list[Finding]:
        return [finding for each in self.compared for finding in each.findings]

    @property
    def telling(self) -> ReconciliationRecord | None:
        return min(self.compared, key=lambda each: each.ok, default=None)

    @property
    def verdict(self) -> str:
        port = f"The port's {quoted(self.name)}" if self.name else "The port"
        if self.telling is None:
            return f"{port} was not compared. {self.problem}"
        said = f"{port} against the {self.telling.setup.kind} of R's {self.against}:"
        return " ".join(filter(None, [said, self.telling.verdict[1], self.problem]))


@dataclass(frozen=True)
class ShownStatement:
    """A statement of the script that gave a figure or a prediction, without its comments."""

    line: int
    last_line: int
    code: str


@dataclass(frozen=True)
class VerificationSetup:
    source: str | None  # the name of the script or table
    source_sha256: str | None
    arguments: dict[str, Any]  # those that name columns or settings
    created: str
    versions: dict[str, str]
    # Of the port.
    data: str | None = None
    data_sha256: str | None = None
    rows: int = 0
    task: str | None = None
    models: list[str] = field(default_factory=list)
    positive: str | None = None
    splits: list[str] = field(default_factory=list)
    small: list[str] = field(default_factory=list)  # splits and groups with too few persons to show
    # Of a script.
    script: str | None = None
    statements: list[ShownStatement] = field(default_factory=list)
    r_packages: dict[str, str] = field(default_factory=dict)  # R itself, then all that it loaded
    script_read_the_rows: bool = False
    is_recorded: bool = False  # if not, the figures are those of its last statement, by name
    seeds: list[str] = field(default_factory=list)
    generator: str | None = None
    predictions: list[PredictionSummary] = field(default_factory=list)
    unrecorded: int = 0  # calls past the limits


@dataclass(frozen=True, eq=False)
class VerificationRecord:
    notes: tuple[str, ...]
    verdicts: list[FigureVerdict]
    setup: VerificationSetup
    inputs: tuple[Path, ...]
    ports: list[PortVerdict] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # of the script
    predictions: Callable[[], pd.DataFrame] = pd.DataFrame
    folds: Folds = field(default_factory=list)
    document: Document = field(default_factory=Document)
    about_rows: tuple[Note, ...] = ()  # from reading the port
    warnings: tuple[str, ...] = ()  # R's

    @property
    def all_notes(self) -> tuple[str, ...]:
        return (*dict.fromkeys(map(str, self.about_rows)), *self.notes, *self.warnings)

    @property
    def ok(self) -> bool:
        """Something was compared, and everything that can be compared agrees."""
        is_compared = bool(self.having("match", "explained") or self.ports)
        return is_compared and all(v.ok for v in self.verdicts) and all(p.ok for p in self.ports)

    @property
    def light(self) -> str:
        return "green" if self.ok else "red"

    def having(self, *statuses: Status) -> list[FigureVerdict]:
        """Within each status, those that fail come first."""
        ordered = sorted(self.verdicts, key=lambda each: each.ok)
        return [each for status in statuses for each in ordered if each.status == status]

    def abridged(self) -> tuple[list[FigureVerdict], dict[tuple[int, str], int]]:
        """Without the later matches of a call in a loop, which are counted by line and call."""
        shown, matches = [], Counter[tuple[int, str]]()
        for each in self.verdicts:
            key = each.line or 0, each.call
            matches[key] += (is_counted := each.line is not None and each.status == "match")
            if not is_counted or matches[key] <= _MOST_AT_A_LINE:
                shown.append(each)
        return shown, {k: n - _MOST_AT_A_LINE for k, n in matches.items() if n > _MOST_AT_A_LINE}

    def folds_table(self) -> pd.DataFrame:
        parts = [
            pd.DataFrame({"fold": fold, "part": part, "position": rows})
            for fold, pair in enumerate(self.folds, start=1)
            for part, rows in zip(("train", "test"), pair, strict=True)
        ]
        return pd.concat(parts) if parts else pd.DataFrame()

    @property
    def verdict(self) -> tuple[str, str]:
        """A few words, and what they rest on."""
        counts = Counter(each.outcome for each in self.verdicts)
        tally = [counted(counts[each], *words) for each, words in _TALLY.items() if counts[each]]
        detail = [f"Of {counted(len(self.verdicts), 'figure')}, {in_words(tally)}."] * bool(tally)
        detail = [*(each.verdict for each in self.ports), *detail]
        if failed := [each for each in self.ports if not each.ok]:
            is_paired = any(each.compared for each in failed)
            words = "differs from the script" if is_paired else "has other rows than the script"
            if not (is_paired or self.setup.is_recorded):
                words = "lacks predictions"
            return f"The port {words}.", " ".join(detail)
        if not self.having("match", "explained", "unexplained") and not self.ports:
            fix = "Name the figures, as in c(auc = ..., brier = ...)."
            if self.setup.is_recorded:
                fix = "No figure of the script could be recomputed from its predictions."
            return "Nothing was compared.", " ".join(
                detail + [fix] * (self.setup.is_recorded or not detail)
            )
        if not self.ok:
            worst = next(each for each in _TALLY if counts[each] and each not in _PASSING)
            one, several = _TALLY[worst]
            words = counted(counts[worst], f"figure {one}", f"figures {several}")
            return f"{words}.", " ".join([*detail, *self._advice()])
        words = "The port agrees with the script" if self.ports else "The figures match"
        words += ", under the accepted conventions" * bool(counts["accepted"])
        return f"{words}.", " ".join([*detail, *self._limits()])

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
        if setup.is_recorded:
            yield from self._limits_of_recording()
            return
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

    def _limits_of_recording(self) -> Iterator[str]:
        if self.setup.unrecorded:
            yield f"{counted(self.setup.unrecorded, 'further call')} went unrecorded."
        if not self.ports:
            yield "They were recomputed from R's own predictions; no port was compared."
            return
        compared = self.having("match", "explained")
        if others := sum(not each.shown_port and not math.isnan(each.ours) for each in compared):
            yield f"{counted(others, 'of them is', 'of them are')} not from the port's predictions."


class Verification(Result[VerificationRecord]):
    """The result of `verify`: the figures of a script or table, each compared with ours.

    Attributes:
        ok: Whether something was compared, and everything that can be compared agrees.
        table: A data frame with `name`, `theirs`, `measure`, `ours`, `status`, `conventions`,
            `ok`, `accept` (the codes of the conventions), `reason`, the script's `line` and
            `call`, and `port` (the figure from the port's predictions).
        findings: Why the port's predictions differ, and where the script misleads.
        predictions: What R predicted, in long form: `line`, `model`, `row`, `truth`, and those
            that apply of `predicted`, `score` (which rises with `event`), a `.pred_` column for
            each of three or more classes, `fold`, `id`, `time` and `horizon`.
        folds: The (train, test) row positions of the script's resampling, counted from 0, for
            scikit-learn's `cv`.
        notes: What had to be assumed about the rows, and R's warnings.
    """

    @property
    def ok(self) -> bool:
        return self._record.ok

    @property
    def notes(self) -> tuple[str, ...]:
        return self._record.all_notes

    @property
    def findings(self) -> list[Finding]:
        return [*(f for port in self._record.ports for f in port.findings), *self._record.findings]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each row that each model predicted."""
        return self._record.predictions()

    @property
    def folds(self) -> Folds:
        return self._record.folds

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each figure, with its status and the reason for it."""
        rows = [[getattr(each, column) for column in COLUMNS] for each in self._record.verdicts]
        kinds = {"theirs": "float64", "ours": "float64", "port": "float64", "line": "Int64"}
        return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)

    def __repr__(self) -> str:
        lines = [
            f"{each.located}: {f'{each.printed} is' if each.printed else 'It is'} "
            + (each.outcome if each.status == "not_compared" else each.status)
            + (f" (ours {each.shown_port or each.shown_ours})" if each.shown_ours else "")
            + f". {each.reason}"
            for each in self._record.having(*STATUSES[:-1])
        ]
        said = [*map(str, self.findings), *self.notes]
        return "\n".join([" ".join(self._record.verdict), *lines, *said])

    def _repr_html_(self) -> str:
        rows = [
            [v.located, v.printed, v.shown_port or v.shown_ours, v.outcome, v.reason]
            for v in self._record.having(*STATUSES)
        ]
        return display.framed(
            display.lit(self._record.light, *self._record.verdict),
            display.table(["Figure", "Theirs", "Ours", "Status", "Reason"], rows),
            display.listing([*self.findings, *self.notes]),
        )
