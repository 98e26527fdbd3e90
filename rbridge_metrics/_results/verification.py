"""The result of `verify`: its record, its overall status, and the sentences of its verdict."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._core.predictions import present
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._phrases import counted, in_words
from rbridge_metrics._results import display
from rbridge_metrics._results.reconciliation import Status, margins_table
from rbridge_metrics._results.records import Document, Result
from rbridge_metrics._results.verdicts import FigureStatus, FigureVerdict, PortVerdict
from rbridge_metrics._sentences import say, sentences_in_order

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
# The outcomes of figures that make a result differ, the gravest first, with their headlines.
_FAILURES = {
    "unexplained": "verdict.unexplained",
    "port differs": "verdict.differ_in_port",
    "not accepted": "verdict.not_accepted",
}
_MOST_AT_A_LINE = 20
_MOST_LISTED = 12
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


class PredictionSummary(NamedTuple):
    """What a report says of some predictions that a script made."""

    model: str
    line: int
    rows: int
    outputs: str
    folds: int
    has_truth: bool
    is_training: bool
    label: str  # by which a port's verdict names it


@dataclass(frozen=True)
class PortEstimator:
    """An estimator that was applied to the new rows of R's model."""

    name: str
    settings: str
    features: list[str]
    training_rows: int | None  # R's, to which it was fitted; None if it came fitted


@dataclass(frozen=True)
class ShownStatement:
    """A statement of the script that gave a figure or a prediction, without its comments."""

    line: int
    last_line: int
    code: str


@dataclass(frozen=True)
class VerificationSetup:
    """What was verified, and with what."""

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
    estimators: list[PortEstimator] = field(default_factory=list)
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
    """All that `verify` found, as plain data."""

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

    @property
    def _failing(self) -> list[FigureVerdict]:
        return [figure for figure in self.verdicts if not self.passes(figure)]

    @cached_property
    def status(self) -> Status:
        """The gravest status of any port, figure or gap."""
        statuses = [port.status for port in self.ports]
        for figure in self._failing:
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
        if self.ok:
            return "green"
        return "amber" if self.status == "incomplete" else "red"

    def having(self, *statuses: FigureStatus) -> list[FigureVerdict]:
        """Return the figures of these statuses. Within each, those that fail come first."""
        ordered = sorted(self.verdicts, key=lambda figure: figure.ok)
        return [figure for status in statuses for figure in ordered if figure.status == status]

    def abridged(self) -> tuple[list[FigureVerdict], dict[tuple[int, str], int]]:
        """Return the figures to show, and by line and call how many later matches are left out.

        A call in a loop would otherwise fill the report.
        """
        shown = []
        matches: Counter[tuple[int, str]] = Counter()
        for figure in self.verdicts:
            if figure.line is not None and figure.status == "match":
                matches[figure.line, figure.call] += 1
                if matches[figure.line, figure.call] > _MOST_AT_A_LINE:
                    continue
            shown.append(figure)
        beyond = {key: count - _MOST_AT_A_LINE for key, count in matches.items()}
        return shown, {key: count for key, count in beyond.items() if count > 0}

    def by_reason(self, *statuses: FigureStatus) -> Iterator[tuple[str, str]]:
        """Yield the names of some figures, and the reason that they have in common."""
        alike = defaultdict[str, list[str]](list)
        for figure in self.having(*statuses):
            lead = f"{figure.outcome.capitalize()}. " if figure.status == "not_compared" else ""
            if not figure.port_differs:
                alike[lead + figure.reason].append(figure.located)
        for reason, names in alike.items():
            if len(names) > _MOST_LISTED:
                names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED:,} more"]
            yield in_words(names), reason

    def parameters_table(self) -> pd.DataFrame:
        """Return the model's parameters in long form, for R."""
        kinds = self.parameters().items()
        rows = [(kind, name, value) for kind, values in kinds for name, value in values.items()]
        return pd.DataFrame(rows, columns=["kind", "name", "value"])

    def folds_table(self) -> pd.DataFrame:
        """Return the rows of each fold in long form, for R."""
        parts = [
            pd.DataFrame({"fold": fold, "part": part, "position": rows})
            for fold, pair in enumerate(self.folds, start=1)
            for part, rows in zip(("train", "test"), pair, strict=True)
        ]
        return pd.concat(parts) if parts else pd.DataFrame()

    @cached_property
    def _outcomes(self) -> Counter[str]:
        """How many figures have each outcome."""
        return Counter(figure.outcome for figure in self.verdicts)

    @property
    def verdict(self) -> tuple[str, str]:
        """A few words, and what they rest on."""
        headline = self._headline()
        if narrowings := list(self._narrowings()):
            headline += f" ({'; '.join(narrowings)})"
        return f"{headline}.", sentences_in_order(*self.grounds)

    @property
    def grounds(self) -> list[str]:
        """What the verdict rests on, and then its limits or what to do."""
        grounds = []
        if not self.setup.script_read_the_rows:
            grounds += [port.verdict for port in self.ports]
        if self.verdicts:
            outcomes = [
                counted(self._outcomes[outcome], *words)
                for outcome, words in _TALLY.items()
                if self._outcomes[outcome]
            ]
            grounds.append(say("grounds.tally", figures=len(self.verdicts), outcomes=outcomes))
        if self.setup.estimators:
            grounds.append(say("grounds.given_the_inputs", ok=self.status != "differs"))
        grounds += self._limits() if self.ok else self._advice()
        return grounds

    def _narrowings(self) -> Iterator[str]:
        """Yield what the headline does not cover."""
        if self.narrowing:
            yield self.narrowing
        if self.ok and self.setup.estimators:
            yield "given the inputs of R's model"
        are_of_scores = (port.has_uncompared_classes or port.cut_of_script for port in self.ports)
        if self.ok and any(are_of_scores):
            yield "scores only"
        if self.ok and self._outcomes["not recomputed"]:
            yield f"{counted(self._outcomes['not recomputed'], 'figure')} not recomputed"
        if self._outcomes["ignored"]:
            yield f"{counted(self._outcomes['ignored'], 'figure')} ignored"

    def _headline(self) -> str:
        if self.status == "equivalent":
            port = next(port for port in self.ports if port.status == "equivalent")
            return say("verdict.equivalent", margins=present(port.most_telling).within)
        if self.status == "agrees":
            has_conventions = bool(self._outcomes["accepted"])
            return say("verdict.agrees", has_port=self.has_port, has_conventions=has_conventions)
        if any(port.status == "differs" for port in self.ports):
            return say("verdict.port_differs")
        if self.status == "differs":
            failing = Counter(figure.outcome for figure in self._failing)
            gravest = next(outcome for outcome in _FAILURES if failing[outcome])
            return say(_FAILURES[gravest], figures=failing[gravest])
        return self._what_is_not_covered()

    def _what_is_not_covered(self) -> str:
        """Return the headline of an incomplete result."""
        is_recorded = self.setup.is_recorded
        if any(not port.compared for port in self.ports):
            return say("verdict.port_not_compared" if is_recorded else "verdict.no_predictions")
        if self.lacking or any(port.lacks for port in self.ports):
            return say("verdict.lacks_predictions")
        if rows := sum(port.rows_lacking for port in self.ports):
            return say("verdict.lacks_rows", rows=rows)
        if self.has_gaps:
            return say("verdict.not_recorded")
        if not self.having("match", "explained"):
            return say("verdict.nothing_compared")
        return say("verdict.figures_left", figures=len(self._failing), is_recorded=is_recorded)

    def _advice(self) -> Iterator[str]:
        """Yield what to do about a result that is not ok."""
        explained = self.having("explained")
        if any(not figure.ok for figure in explained):
            codes = dict.fromkeys(code for figure in explained for code in figure.accept)
            yield say("grounds.accept", codes=list(codes))
        if self.lacking:
            yield say("grounds.lacking", lacking=self.lacking[:_MOST_LISTED])
        if any(figure.status == "not_compared" for figure in self._failing):
            yield say("grounds.ignore")
        if not (self.verdicts or self.has_port):
            is_recorded = self.setup.is_recorded
            yield say("grounds.script_shows_nothing" if is_recorded else "grounds.name_the_figures")

    def _limits(self) -> Iterator[str]:
        """Yield what a pass does not show."""
        setup = self.setup
        compared = self.having("match", "explained")
        if not setup.is_recorded:
            seen = {label for figure in compared for label in figure.about}
            if unseen := [label for label in (*setup.models, *setup.splits) if label not in seen]:
                yield say("grounds.no_figure_about", labels=unseen)
            yield say("grounds.figures_only")
        elif setup.script_read_the_rows:
            yield say("grounds.model_not_compared")
        elif not self.ports:
            yield say("grounds.no_port")
        else:
            recomputed = [figure for figure in compared if not math.isnan(figure.ours)]
            if from_r_alone := sum(not figure.shown_port for figure in recomputed):
                yield say("grounds.from_r_alone", figures=from_r_alone)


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
        judged = [
            (port.name, port.most_telling.margins)
            for port in self._record.ports
            if port.most_telling
        ]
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
        of_ports = [finding for port in self._record.ports for finding in port.findings]
        return [*of_ports, *self._record.findings]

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
        record = self._record
        figures = [figure._replace(ok=record.passes(figure)) for figure in record.verdicts]
        rows = [[getattr(figure, column) for column in COLUMNS] for figure in figures]
        kinds = {"theirs": "float64", "ours": "float64", "port": "float64", "line": "Int64"}
        return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)

    def __repr__(self) -> str:
        record = self._record
        lines = [" ".join(record.verdict)]
        for figure in record.having("unexplained", "explained"):
            if not figure.port_differs:
                ours = f" (ours {figure.shown_ours})" if figure.shown_ours else ""
                status = f"{figure.printed} is {figure.status}{ours}"
                lines.append(f"{figure.located}: {status}. {figure.reason}")
        lines += [f"{names}: {reason}" for names, reason in record.by_reason("not_compared")]
        if any(port.findings for port in record.ports):
            lines.append("A is R, and B is the port.")
        return "\n".join([*lines, *map(str, self.findings), *self.notes])

    def _repr_html_(self) -> str:
        rows = [
            [
                figure.located,
                figure.printed,
                figure.shown_port or figure.shown_ours,
                figure.outcome,
                figure.reason,
            ]
            for figure in self._record.having(*STATUSES)
        ]
        return display.framed(
            display.lit(self._record.light, *self._record.verdict),
            display.table(["Figure", "Theirs", "Ours", "Status", "Reason"], rows),
            display.listing([*self.findings, *self.notes]),
        )
