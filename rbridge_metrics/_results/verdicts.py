"""The two things that `verify` judges: one figure, and one model of a port."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rbridge_metrics._core import digits
from rbridge_metrics._findings import Finding
from rbridge_metrics._results.reconciliation import ReconciliationRecord, Status
from rbridge_metrics._sentences import say, sentences_in_order

FigureStatus = Literal["match", "explained", "unexplained", "not_compared"]


# How far a port's figure may be from the one for R's predictions, as a share of its size.
_OF_A_P_VALUE = 1e-2
_OF_A_PORT = 1e-5  # predictions that agree to 1e-6 move a figure by less, or by less of its size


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
        """Return the verdict with the figure of the port's predictions, failed if that differs."""
        allowed = tolerance + _OF_A_PORT * max(1, abs(self.ours))
        if self.is_p_value and not tolerance:
            allowed = _OF_A_P_VALUE * self.ours
        is_undefined = math.isnan(port) and math.isnan(self.ours)
        is_same = is_undefined or port == self.ours or abs(port - self.ours) <= allowed
        if is_same or not self.ok:
            return self._replace(port=port)
        return self._replace(
            status="unexplained",
            ok=False,
            note=say("grounds.port_gives_another"),
            port=port,
            port_differs=True,
        )

    @property
    def is_p_value(self) -> bool:
        """Whether R names it a p-value, which is compared by its own size however small it is."""
        return bool(re.search(r"(?i)p.?value$|:p$", self.name))

    @property
    def shown_port(self) -> str:
        return digits.exact(self.port) if self.port_differs or not math.isnan(self.port) else ""

    @property
    def located(self) -> str:
        """Its name, with its line in a script."""
        return self.name if self.line is None else f"{self.name} (line {self.line})"

    @property
    def shown_ours(self) -> str:
        return "" if self.status == "not_compared" else digits.exact(self.ours)

    @property
    def reason(self) -> str:
        when = say("grounds.fits_when", conventions=self.conventions) if self.conventions else None
        return sentences_in_order(when, self.note)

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
    cut_of_script: float | None = None  # if an estimator's own classes are cut at another

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.model, self.split]))

    @property
    def rows_lacking(self) -> int:
        """How many of R's rows the port does not have."""
        problems = [record.unmatched["problem"] for record in self.compared]
        return max((int((column == "missing from B").sum()) for column in problems), default=0)

    @property
    def status(self) -> Status:
        has_other_rows = any(len(record.unmatched) > self.rows_lacking for record in self.compared)
        unequal = [record for record in self.compared if not record.pairs_are_equal]
        are_equivalent = all(record.pairs_are_equivalent for record in unequal)
        if self.problem or has_other_rows or not are_equivalent:
            return "differs"
        if self.lacks or self.rows_lacking or not self.compared:
            return "incomplete"
        return "equivalent" if unequal else "agrees"

    @property
    def ok(self) -> bool:
        return self.status in ("agrees", "equivalent")

    @property
    def findings(self) -> list[Finding]:
        return [finding for record in self.compared for finding in record.findings]

    @property
    def most_telling(self) -> ReconciliationRecord | None:
        """The first comparison in which rows differ, or else the first."""
        return min(self.compared, key=lambda record: record.pairs_are_equal, default=None)

    @property
    def verdict(self) -> str:
        """What was compared with what, and what came of it."""
        if self.most_telling is None:
            return say("grounds.port_not_compared", name=self.name, reason=self.lacks)
        sentences = [
            say(
                "grounds.port_against",
                name=self.name,
                is_second=record is not self.compared[0],
                kind=record.setup.kind,
                theirs=self.described_classes if record.setup.kind == "classes" else self.described,
                rows=record.about_rows,
            )
            for record in self.compared
        ]
        if not self.most_telling.pairs_are_equal:
            sentences += [margin.sentence for margin in self.most_telling.margins]
        if self.has_uncompared_classes:
            sentences.append(say("grounds.classes_not_compared"))
        if self.cut_of_script is not None:
            sentences.append(say("grounds.not_cut_as_in_script", cut=self.cut_of_script))
        return sentences_in_order(*sentences, self.problem, self.lacks)
