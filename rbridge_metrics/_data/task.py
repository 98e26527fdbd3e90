"""What a task declares. Each is a folder of `_tasks`, and nothing outside it asks which it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._data.request import TASK_ARGUMENTS, Request, require_choice
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Dataset, Note, Sample
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._drawing import Chart
from rbridge_metrics._errors import InputError, option

if TYPE_CHECKING:
    from rbridge_metrics._data.engines.source import Source

Table = tuple[str, dict[str, Any]]  # a table's name, and one model's columns of it

TASKS: dict[str, type["Task"]] = {}


class Task(ABC):
    """The class is a kind of outcome. An instance is that of some rows, with their classes."""

    name: ClassVar[str]
    title: ClassVar[str]
    measures: ClassVar[dict[str, Measure]]
    arguments: ClassVar[tuple[str, ...]] = ()  # those of TASK_ARGUMENTS that it takes
    tables: ClassVar[dict[str, str]] = {}  # the columns of each; those of text end in $
    charts: ClassVar[dict[str, Chart]] = {}
    sections: ClassVar[tuple[str, ...]] = ()  # its files in templates/sections
    r_calls: ClassVar[type[RCalls]] = RCalls

    levels: tuple[str, ...] = ()
    positive: int | None = None  # a place in `levels`

    @classmethod
    def claims(cls, request: Request, columns: Roles[Column]) -> bool:
        """Whether these are its kind of rows, when the user has not said."""
        return False

    @classmethod
    @abstractmethod
    def parse(cls, request: Request, columns: Roles[Column], notes: list[Note]) -> Sample:
        """The truth and each model's predictions, from complete rows. Cautions join `notes`."""

    @classmethod
    def in_engine(cls, source: "Source") -> "tuple[Source, Callable[[Source], Dataset]]":
        """The screened rows, and how an engine summarises them or a sample of them."""
        raise InputError(
            f"An engine cannot summarise the rows of a {cls.name} task. Pass them in memory."
        )

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.levels[self.positive]

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        """Add what is settled on the rows of the baseline, or else on all."""
        return sample

    def events(self, sample: Sample) -> float | None:
        """The number of rows with the event, if there is such a thing."""
        if self.positive is None:
            return None
        is_event = sample.truth == self.positive
        return float(is_event.sum() if sample.counts is None else sample.counts[is_event].sum())

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        """Its part of the record of what was evaluated."""
        return {}

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        """Measures by the place where a report shows them, in order of preference.

        `lead` decides which model is best, `headlines` are on page one, `folds` join those in
        the table of folds, `groups` those in the tables of groups and splits, and `classes` are
        shown for each class. An optional measure that is named in any place is computed too,
        but one of `extras` only where that is cheap. One of `held_out` needs no outcomes, and is
        given for each whole split after the baseline.
        """
        return {}

    def strata(self, models: list[Rows]) -> Iterator[Codes]:
        """Traits of rows, whose rare values a subsample for the bootstrap must keep."""
        yield from ()

    def misses(self, rows: Rows) -> Floats | None:
        """How badly each row was predicted, if that can be said."""
        return None

    def caveat(self, measure: Measure, summaries: Summaries) -> str:
        """A note on a measure's figures that comes from how the rows were given."""
        return ""

    def event_classes(self, rows: Rows) -> Codes | None:
        """Without levels, if `score` is for an event: 1 with it, 0 without it, -1 if unknown."""
        return None

    def split_tables(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Table]:
        """Tables of each split, and of all rows."""
        yield from ()

    def split_data(self, sample: Sample, summaries: Summaries, level: float) -> Iterator[Table]:
        """The same, for tables that only a report needs."""
        yield from ()

    def chart_data(
        self, sample: Sample, summaries: Summaries, level: float, seed: int
    ) -> Iterator[Table]:
        """The data behind the report, of a size that does not grow with the rows."""
        yield from ()

    def facts(self, summaries: Summaries) -> list[tuple[str, str]]:
        """What page one says of the rows that the report leads with: labels and sentences."""
        return []

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        """Findings about one model that need its rows."""
        yield from ()

    def about_figures(self, figures: list[Figure], level: float) -> Iterator[Note]:
        """Findings about one model's figures."""
        yield from ()


def register(task: type[Task]) -> None:
    """Later tasks are more particular, so they are asked first whether they claim the rows."""
    TASKS[task.name] = task


def task_of(request: Request, columns: Roles[Column]) -> type[Task]:
    require_choice("task", request.task, tuple(TASKS))
    if request.task is not None:
        return TASKS[request.task]
    return next(task for task in reversed(TASKS.values()) if task.claims(request, columns))


def parse(request: Request, columns: Roles[Column], notes: list[Note]) -> Sample:
    sample = task_of(request, columns).parse(request, columns, notes)
    for name in TASK_ARGUMENTS:
        if getattr(request, name) is not None and name not in sample.task.arguments:
            raise InputError(
                f"{option(name)} does not apply to a {sample.task.name} task. Leave it out, or "
                f"name another {option('task')}."
            )
    return sample
