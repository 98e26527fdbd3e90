"""What the templates show of each kind of result. A view computes nothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rbridge_metrics._core.estimates import distinct
from rbridge_metrics._core.measure import MeasureInfo
from rbridge_metrics._drawing import GUIDE, Series, key_lines
from rbridge_metrics._report import parts, tables
from rbridge_metrics._report.grid import Grid
from rbridge_metrics._report.methods import Methods, Part, parts_in
from rbridge_metrics._report.page_one import PageOne
from rbridge_metrics._report.selection import (
    Drawing,
    Picture,
    Selection,
    charts_of,
    drawing_of,
    to_svg,
)
from rbridge_metrics._report.verdict import conclusion, verdict
from rbridge_metrics._results.frames import named_rows
from rbridge_metrics._results.reconciliation import ReconciliationRecord, ReconciliationSetup
from rbridge_metrics._results.verdicts import FigureVerdict, PortVerdict
from rbridge_metrics._results.verification import (
    ShownStatement,
    VerificationRecord,
    VerificationSetup,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_THRESHOLD: dict[str, Any] = GUIDE | {"linestyle": "dotted", "linewidth": 1}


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
        """Each with the comparison that says most about it."""
        return [
            (p, ReconciliationView(p.most_telling) if p.most_telling else None)
            for p in self.result.ports
        ]

    @cached_property
    def abridged(self) -> tuple[list[FigureVerdict], dict[tuple[int, str], int]]:
        shown, hidden = self.result.abridged()
        return [each for each in shown if each.status != "not_compared"], hidden

    def marks(self) -> dict[int | None, bool]:
        """By line of the script, whether all its figures pass."""
        judged = (each for each in self.result.verdicts if each.status != "not_compared")
        passing = [(each.line, self.result.passes(each)) for each in judged]
        return dict(sorted(passing, key=lambda mark: not mark[1]))

    def statements(self) -> list[tuple[ShownStatement, bool | None]]:
        """Each with whether all its figures pass, or None if it has none."""
        marks, marked = self.marks(), []
        for statement in self.setup.statements:
            lines = range(statement.line, statement.last_line + 1)
            own = [marks[line] for line in lines if line in marks]
            marked.append((statement, all(own) if own else None))
        return marked

    def with_outcome(self, *outcomes: str) -> list[FigureVerdict]:
        return [each for each in self.result.verdicts if each.outcome in outcomes]

    def by_reason(self, outcome: str) -> dict[str, list[str]]:
        """The names of the figures, so that a reason which many share is given once."""
        names: dict[str, list[str]] = {}
        for each in self.with_outcome(outcome):
            names.setdefault(each.reason, []).append(each.located)
        return names


def _scatter(ax: "Axes", result: ReconciliationRecord, column: str, label: str) -> None:
    if len(points := result.points):
        ax.plot(points["a"], points[column], **Series("", 0).dots)
    if result.setup.threshold is not None:
        key_lines(
            ax,
            "lower left" if column == "difference" else "upper left",
            {"Threshold": ax.axvline(result.setup.threshold, **_THRESHOLD)},
        )
    ax.set(xlabel="A", ylabel=label)


def agreement(ax: "Axes", result: ReconciliationRecord) -> None:
    _scatter(ax, result, "b", "B")
    ax.plot(ends := ax.get_xlim(), ends, **GUIDE)


def differences(ax: "Axes", result: ReconciliationRecord) -> None:
    ax.axhline(0, **GUIDE)
    _scatter(ax, result, "difference", "B − A")


RECONCILIATION_CHARTS = {draw.__name__: draw for draw in (agreement, differences)}


@dataclass(frozen=True)
class ReconciliationView:
    result: ReconciliationRecord

    @property
    def setup(self) -> ReconciliationSetup:
        return self.result.setup

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def verdict(self) -> tuple[str, str]:
        return self.result.verdict

    def rows(self, table: str) -> list[Any]:
        return named_rows(getattr(self.result, table))

    def picture(self, name: str, width: float, height: float) -> Picture | None:
        if self.result.points.empty:
            return None
        return Picture(
            to_svg(lambda ax: RECONCILIATION_CHARTS[name](ax, self.result), width, height), []
        )


class EvaluationView(Selection):
    page_one = cached_property(PageOne)
    verdict = cached_property(verdict)
    conclusion = conclusion

    all_figures = tables.all_figures
    notes = cached_property(tables.notes)
    of_topic = tables.of_topic
    classes = tables.classes
    comparisons = tables.comparisons

    splits = parts.splits
    split_differences = parts.split_differences
    groups = parts.groups
    folds = parts.folds
    requirements = parts.requirements

    at_thresholds = tables.at_thresholds
    tuned_thresholds = tables.tuned_thresholds
    grades = tables.grades
    grades_by_split = tables.grades_by_split
    tenths = tables.tenths
    largest_errors = tables.largest_errors

    mismatches = parts.mismatches

    @property
    def created(self) -> str:
        return self.setup.created

    def _parts_in(self, page: str | None) -> list[Part]:
        """Without a page, as in a user's own frame, all the figures."""
        if page is None:
            return [Part("figure", name, row.method or "") for name, row in self.examples.items()]
        return parts_in(page)

    def measures(self, page: str | None) -> list[MeasureInfo]:
        """Those that a page shows."""
        shown = distinct(self._parts_in(page), "name")
        return [self.describes(name) for name in shown if name in self.setup.measures]

    def methods(self, page: str | None) -> tuple[list[str], list[str]]:
        return Methods(self, self._parts_in(page)).written()

    def checks(self, page: str | None = None) -> Grid:
        shown = distinct(self._parts_in(page), "name")
        charts = charts_of(self)
        shown += [charts[name].table for name in shown if name in charts]
        every = {*self.setup.measures, *self.evaluation.details}
        return parts.by_measure(self, () if page is None else every.difference(shown))

    def drawings(self, names: list[str], models: list[str]) -> list[Drawing]:
        """Those that have data and are not on page one. Some take a chart for each model."""
        charts = charts_of(self)
        shown = [(each.name, each.models) for each in self.page_one.drawings]
        wanted = [
            (name, some)
            for name in names
            if name in charts and self.wants(name)
            for some in ([[each] for each in models] if charts[name].is_of_one else [models])
        ]
        is_new = "summary" not in (self.evaluation.document.sections or ["summary"])
        found = (drawing_of(self, *each) for each in wanted if is_new or each not in shown)
        return list(filter(None, found))
