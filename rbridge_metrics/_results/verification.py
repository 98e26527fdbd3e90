"""The result of `verify`."""

import math
import re
from collections import Counter, defaultdict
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
from rbridge_metrics._results.reconciliation import ReconciliationRecord, Status, margins_table
from rbridge_metrics._results.records import Document, Result

FigureStatus = Literal["match", "explained", "unexplained", "not_compared"]
Folds = list[tuple[Codes, Codes]]

COLUMNS = [
    "name",
    "theirs",
    "measure",
    "ours",
    "status",
    "conventions",
    "ok",
    "accept",
    "reason",
    "line",
    "call",
    "port",
]
STATUSES: tuple[FigureStatus, ...] = ("unexplained", "explained", "not_compared", "match")
_GRAVEST_FIRST: tuple[Status, ...] = ("differs", "incomplete", "equivalent", "agrees")
_FAILURES = ("unexplained", "port differs", "not accepted")
_MOST_AT_A_LINE = 20
_MOST_LISTED = 12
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
    "not recomputed": ("was not recomputed", "were not recomputed"),
    "not judged": ("is not judged", "are not judged"),
    "ignored": ("is ignored", "are ignored"),
}


class FigureVerdict(NamedTuple):
    """A row of `Verification.table`, and what a report says of it."""

    name: str
    theirs: float
    printed: str  # with the digits to which it was judged
    status: FigureStatus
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
    step: int | None = None  # of the recording
    is_ignored: bool = False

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
        if self.is_ignored:
            return "ignored"
        if self.status == "not_compared" and self.line is not None:
            return "not recomputed"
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
    problem: str = ""  # why it differs, beyond its predictions
    lacks: str = ""  # why it was not compared, or not wholly
    described: str = ""  # `against`, with where the script put those predictions
    described_classes: str = ""  # likewise, of those with which the port's own classes are compared
    has_uncompared_classes: bool = False

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.model, self.split]))

    @property
    def rows_lacking(self) -> int:
        """How many of R's rows the port does not have."""
        problems = (each.unmatched["problem"] for each in self.compared)
        return max((int((each == "missing from B").sum()) for each in problems), default=0)

    @property
    def status(self) -> Status:
        has_other_rows = any(len(each.unmatched) > self.rows_lacking for each in self.compared)
        unequal = [each for each in self.compared if not each.pairs_are_equal]
        if self.problem or has_other_rows or not all(each.pairs_are_equivalent for each in unequal):
            return "differs"
        if self.lacks or self.rows_lacking or not self.compared:
            return "incomplete"
        return "equivalent" if unequal else "agrees"

    @property
    def ok(self) -> bool:
        return self.status in ("agrees", "equivalent")

    @property
    def findings(self) -> list[Finding]:
        return [finding for each in self.compared for finding in each.findings]

    @property
    def telling(self) -> ReconciliationRecord | None:
        return min(self.compared, key=lambda each: each.pairs_are_equal, default=None)

    @property
    def verdict(self) -> str:
        port = f"The port's {quoted(self.name)}" if self.name else "The port"
        if self.telling is None:
            return f"{port} was not compared. {self.lacks}"
        said = [self._against(each, port) for each in self.compared]
        if not self.telling.pairs_are_equal:
            said += [margin.sentence for margin in self.telling.margins]
        if self.has_uncompared_classes:
            said.append("Its classes were not compared, since none were found in the script.")
        return " ".join(filter(None, [*said, self.problem, self.lacks]))

    def _against(self, compared: ReconciliationRecord, port: str) -> str:
        kind = compared.setup.kind
        subject = port if compared is self.compared[0] else "Its classes"
        theirs = self.described_classes if kind == "classes" else self.described
        return f"{subject} against the {kind} of R's {theirs}: {compared.about_rows}"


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
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each that it read
    script_read_the_rows: bool = False  # and made no predictions of its own for them
    is_recorded: bool = False  # if not, the figures were given by name
    seeds: list[str] = field(default_factory=list)
    generator: str | None = None
    predictions: list[PredictionSummary] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class VerificationRecord:
    notes: tuple[str, ...]
    verdicts: list[FigureVerdict]
    setup: VerificationSetup
    inputs: tuple[Path, ...]
    ports: list[PortVerdict] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)  # R's predictions that the port lacks
    narrowing: str | None = None  # what `against` has left, as in "1 of 2 models"
    has_gaps: bool = False  # some value of the script could not be recorded
    pitfalls: list[Note] = field(default_factory=list)  # where the script misleads
    predictions: Callable[[], pd.DataFrame] = pd.DataFrame
    rows: Callable[[str], pd.DataFrame] = lambda _: pd.DataFrame()  # "training" or "new"
    parameters: Callable[[], dict[str, dict[str, Any]]] = dict
    folds: Folds = field(default_factory=list)
    document: Document = field(default_factory=Document)
    about_rows: tuple[Note, ...] = ()  # from reading the port
    warnings: tuple[str, ...] = ()  # R's

    @property
    def all_notes(self) -> tuple[str, ...]:
        return (*dict.fromkeys(map(str, self.about_rows)), *self.notes, *self.warnings)

    @cached_property
    def findings(self) -> list[Finding]:
        return [note.finding() for note in self.pitfalls]

    @property
    def has_port(self) -> bool:
        """Whether a port was set against predictions that the script made itself."""
        return self.setup.is_recorded and bool(self.ports) and not self.setup.script_read_the_rows

    def passes(self, figure: FigureVerdict) -> bool:
        """Return whether it lets the result be ok.

        A figure that was not recomputed is made from predictions that were compared, if any were.
        An equivalent port cannot give the very same figures.
        """
        if figure.port_differs:
            return any(port.status == "equivalent" for port in self.ports)
        return figure.ok or (self.has_port and figure.outcome == "not recomputed")

    @cached_property
    def status(self) -> Status:
        statuses = [port.status for port in self.ports]
        for figure in (each for each in self.verdicts if not self.passes(each)):
            statuses.append("incomplete" if figure.status == "not_compared" else "differs")
        is_compared = self.has_port or self.having("match", "explained")
        if self.lacking or self.has_gaps or not is_compared:
            statuses.append("incomplete")
        return min(statuses, key=_GRAVEST_FIRST.index, default="agrees")

    @property
    def ok(self) -> bool:
        return self.status in ("agrees", "equivalent")

    @property
    def light(self) -> str:
        return "green" if self.ok else "amber" if self.status == "incomplete" else "red"

    def having(self, *statuses: FigureStatus) -> list[FigureVerdict]:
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

    def by_reason(self, *statuses: FigureStatus) -> Iterator[tuple[str, str]]:
        """Yield the names of some figures, and the reason that they have in common."""
        alike = defaultdict[str, list[str]](list)
        for each in self.having(*statuses):
            lead = f"{each.outcome.capitalize()}. " if each.status == "not_compared" else ""
            if not each.port_differs:
                alike[lead + each.reason].append(each.located)
        for reason, names in alike.items():
            if len(names) > _MOST_LISTED:
                names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED:,} more"]
            yield in_words(names), reason

    def parameters_table(self) -> pd.DataFrame:
        kinds = self.parameters().items()
        rows = [(kind, name, value) for kind, values in kinds for name, value in values.items()]
        return pd.DataFrame(rows, columns=["kind", "name", "value"])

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
        grounds = [port.verdict for port in self.ports if not self.setup.script_read_the_rows]
        if tally:
            grounds.append(f"Of {counted(len(self.verdicts), 'figure')}, {in_words(tally)}.")
        grounds += self._limits() if self.ok else self._advice()
        narrowings = [self.narrowing] if self.narrowing else []
        if self.ok and any(port.has_uncompared_classes for port in self.ports):
            narrowings.append("scores only")
        if self.ok and counts["not recomputed"]:
            narrowings.append(f"{counted(counts['not recomputed'], 'figure')} not recomputed")
        if counts["ignored"]:
            narrowings.append(f"{counted(counts['ignored'], 'figure')} ignored")
        claim = f" ({'; '.join(narrowings)})" if narrowings else ""
        return f"{self._headline(counts)}{claim}.", " ".join(grounds)

    def _headline(self, counts: Counter[str]) -> str:
        if self.status == "equivalent":
            port = next(port.telling for port in self.ports if port.status == "equivalent")
            return f"The port is equivalent to the script, within {port.within if port else ''}"
        if self.status == "agrees":
            words = "The port agrees with the script" if self.has_port else "The figures match"
            return f"{words}, under the accepted conventions" if counts["accepted"] else words
        if any(port.status == "differs" for port in self.ports):
            return "The port differs from the script"
        if self.status == "differs":
            failing = Counter(each.outcome for each in self.verdicts if not self.passes(each))
            worst = next(outcome for outcome in _FAILURES if failing[outcome])
            one, several = _TALLY[worst]
            return counted(failing[worst], f"figure {one}", f"figures {several}")
        return f"Incomplete: {self._what_is_not_covered()}"

    def _what_is_not_covered(self) -> str:
        if any(not port.compared for port in self.ports):
            return (
                "the port was not compared"
                if self.setup.is_recorded
                else "the port lacks predictions"
            )
        if self.lacking or any(port.lacks for port in self.ports):
            return "the port lacks some of the script's predictions"
        if rows := sum(port.rows_lacking for port in self.ports):
            return f"the port lacks {counted(rows, 'row')}"
        if self.has_gaps:
            return "part of the script could not be recorded"
        if not self.having("match", "explained"):
            return "nothing was compared"
        left = sum(not self.passes(each) for each in self.verdicts)
        how = "recomputed" if self.setup.is_recorded else "compared"
        return counted(left, f"figure was not {how}", f"figures were not {how}")

    def _advice(self) -> Iterator[str]:
        explained = self.having("explained")
        if any(not each.ok for each in explained):
            codes = list(dict.fromkeys(code for each in explained for code in each.accept))
            yield f"If those conventions are intended, pass {option('accept', codes)}."
        if self.lacking:
            lacking = "; nor with ".join(self.lacking[:_MOST_LISTED])
            yield f"Nothing in the port was compared with R's {lacking}."
            yield f"Add them to the port, or name in {option('against')} just what it is to equal."
        if any(each.status == "not_compared" and not self.passes(each) for each in self.verdicts):
            yield f"Check the figures that were left, and then name them in {option('ignore')}."
        if not (self.verdicts or self.has_port):
            if self.setup.is_recorded:
                yield "The script shows no figure of any predictions that it was seen to make."
                yield f"If it reads them from a file, name their column in {option('against')}."
            else:
                yield 'Name the figures, as in {"auc": 0.85}.'

    def _limits(self) -> Iterator[str]:
        """Yield what a pass does not show."""
        setup, compared = self.setup, self.having("match", "explained")
        if not setup.is_recorded:
            seen = {model for each in compared for model in each.about}
            if unseen := [each for each in (*setup.models, *setup.splits) if each not in seen]:
                yield f"No figure is about {listed(unseen)}."
            yield "The figures were compared, and not the predictions row by row."
        elif setup.script_read_the_rows:
            yield "R took the port's own predictions, so the model itself was not compared."
        elif not self.ports:
            yield "They were recomputed from R's own predictions; no port was compared."
        elif others := sum(not each.shown_port and not math.isnan(each.ours) for each in compared):
            figures = counted(others, "figure was", "figures were")
            yield f"{figures} recomputed from R's predictions alone."


class Verification(Result[VerificationRecord]):
    """The result of `verify`: the figures of a script or table, each compared with ours.

    Attributes:
        status: `"agrees"`, `"equivalent"`, `"incomplete"` or `"differs"`.
        ok: Whether it agrees or is equivalent.
        table: A data frame with `name`, `theirs`, `measure`, `ours`, `status`, `conventions`,
            `ok`, `accept` (the codes of the conventions), `reason`, the script's `line` and
            `call`, and `port` (the figure from the port's predictions).
        findings: Why the port's predictions differ, and where the script misleads.
        predictions: What R predicted, in long form: `line`, `model`, `row`, `truth`, and those
            that apply of `predicted`, `score` (which rises with `event`), a `.pred_` column for
            each of three or more classes, `fold`, `id`, `time` and `horizon`.
        folds: The (train, test) row positions of the script's resampling, counted from 0, for
            scikit-learn's `cv`.
        training_rows: The rows that R's model was fitted to, with R's row names as the index. It
            is empty if the model does not tell.
        new_rows: The rows that it was given to predict, likewise.
        parameters: Its `coefficients`, `tuning` values, `centres` and `scales`, each by name, as
            far as the model gives them.
        margins: For each measure of `within`, as for `reconcile`, with the port's `model`.
        notes: What had to be assumed about the rows, and R's warnings.
    """

    @property
    def status(self) -> Status:
        return self._record.status

    @cached_property
    def training_rows(self) -> pd.DataFrame:
        return self._record.rows("training")

    @cached_property
    def new_rows(self) -> pd.DataFrame:
        return self._record.rows("new")

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        return self._record.parameters()

    @property
    def margins(self) -> pd.DataFrame:
        judged = [(port.name, port.telling.margins) for port in self._record.ports if port.telling]
        table = margins_table([margin for _, margins in judged for margin in margins])
        return table.assign(model=[name for name, margins in judged for _ in margins])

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
        verdicts = (each._replace(ok=self._record.passes(each)) for each in self._record.verdicts)
        rows = [[getattr(each, column) for column in COLUMNS] for each in verdicts]
        kinds = {"theirs": "float64", "ours": "float64", "port": "float64", "line": "Int64"}
        return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)

    def __repr__(self) -> str:
        lines = [
            f"{each.located}: {each.printed} is {each.status}"
            + (f" (ours {each.shown_ours})" if each.shown_ours else "")
            + f". {each.reason}"
            for each in self._record.having("unexplained", "explained")
            if not each.port_differs
        ]
        lines += [f"{names}: {reason}" for names, reason in self._record.by_reason("not_compared")]
        if any(port.findings for port in self._record.ports):
            lines.append("A is R, and B is the port.")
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
