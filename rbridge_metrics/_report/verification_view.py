"""What the templates show of a verification."""

from dataclasses import dataclass
from functools import cached_property

from rbridge_metrics._report.reconciliation_view import ReconciliationView
from rbridge_metrics._results.verdicts import FigureVerdict, PortVerdict
from rbridge_metrics._results.verification import (
    ShownStatement,
    VerificationRecord,
    VerificationSetup,
)


@dataclass(frozen=True)
class VerificationView:
    result: VerificationRecord

    @property
    def setup(self) -> VerificationSetup:
        return self.result.setup

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def verdict(self) -> tuple[str, str]:
        return self.result.verdict

    @property
    def ports(self) -> list[tuple[PortVerdict, "ReconciliationView | None"]]:
        """Each port, with the comparison that says most about it."""
        return [
            (port, ReconciliationView(port.most_telling) if port.most_telling else None)
            for port in self.result.ports
        ]

    @cached_property
    def abridged(self) -> tuple[list[FigureVerdict], dict[tuple[int, str], int]]:
        """The figures to list, and how many more are equal at each line and call."""
        shown, hidden = self.result.abridged()
        return [figure for figure in shown if figure.status != "not_compared"], hidden

    def marks(self) -> dict[int | None, bool]:
        """Return, for each line of the script that has figures, whether they all pass."""
        marks: dict[int | None, bool] = {}
        for figure in self.result.verdicts:
            if figure.status != "not_compared":
                marks[figure.line] = marks.get(figure.line, True) and self.result.passes(figure)
        return marks

    def statements(self) -> list[tuple[ShownStatement, bool | None]]:
        """Return each statement with whether all its figures pass, or with None if it has none."""
        marks = self.marks()
        marked = []
        for statement in self.setup.statements:
            lines = range(statement.line, statement.last_line + 1)
            own = [marks[line] for line in lines if line in marks]
            marked.append((statement, all(own) if own else None))
        return marked

    def with_outcome(self, *outcomes: str) -> list[FigureVerdict]:
        return [figure for figure in self.result.verdicts if figure.outcome in outcomes]

    def by_reason(self, outcome: str) -> dict[str, list[str]]:
        """Return the figures' names by reason, so that a reason which many share is given once."""
        names: dict[str, list[str]] = {}
        for figure in self.with_outcome(outcome):
            names.setdefault(figure.reason, []).append(figure.located)
        return names
