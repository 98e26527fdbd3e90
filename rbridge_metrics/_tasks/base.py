"""Validated rows, and what a task declares about them. Nothing outside asks which task it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Codes, Flags, Floats
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate, Key
from rbridge_metrics._core.measure import DEFINITION, ClosedForm, Measure
from rbridge_metrics._core.summary import ByEngine, Outcomes, Predictions, Rows, Summaries, present
from rbridge_metrics._data.columns import Coded, Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.splits import HELD_OUT, Splits
from rbridge_metrics._drawing import Chart
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import Spec

MOST_EXPANDED_ROWS = 2_000_000  # beyond it R gets counts as weights

Table = tuple[str, dict[str, Any]]  # a table's name, and one model's columns of it


class Subset(NamedTuple):
    """A subset of the rows. None stands for all of them."""

    split: str | None = None
    group: str | None = None
    fold: str | None = None

    @classmethod
    def of(cls, row: Estimate | Key) -> "Subset":
        return cls(row.split, row.group, row.fold)

    @property
    def is_total(self) -> bool:
        return self.group is None and self.fold is None


@dataclass(frozen=True)
class Sample:
    """Rows that one or more models all predicted."""

    task: "Task"
    truth: Outcomes
    models: dict[str, Predictions]
    row_numbers: "pd.Index[int]"  # or those of lines, as the user sees them
    keys: dict[str, Coded] = field(default_factory=dict)  # split, fold, and group or group_1, ...
    ids: "pd.Categorical[Any] | None" = None
    weights: Floats | None = None  # sampling weights, scaled to a mean of 1
    counts: Floats | None = None
    pooled: tuple[str, ...] = ()  # the splits whose rows together are one more, called HELD_OUT

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def n(self) -> int:
        """The number of observations, counting repeats."""
        return len(self) if self.counts is None else int(self.counts.sum())

    @cached_property
    def row_weights(self) -> Floats | None:
        """Weights and counts as the one vector that summaries take."""
        if self.weights is None or self.counts is None:
            return self.counts if self.weights is None else self.weights
        return self.weights * self.counts

    @cached_property
    def subjects(self) -> Codes | None:
        """Each row's subject, numbered from 0, or None when no subject has several rows."""
        if self.ids is None:
            return None
        codes, distinct = pd.factorize(self.ids.codes)
        return None if len(distinct) == self.n and not self.is_in_blocks else codes

    @cached_property
    def units(self) -> int:
        """The number of subjects, or else of observations."""
        return self.n if self.subjects is None else int(self.subjects.max()) + 1

    @property
    def subject_count(self) -> int | None:
        return None if self.subjects is None or self.is_in_blocks else self.units

    @property
    def persons(self) -> int:
        return self.subject_count or self.n

    @property
    def events(self) -> int | None:
        """The number of observations with the event, if there is such a thing."""
        is_event = self.task.is_event(self)
        return None if is_event is None else self.count(is_event)

    def count(self, rows: Flags) -> int:
        """Return the number of observations in these rows."""
        return int(np.count_nonzero(rows) if self.counts is None else self.counts[rows].sum())

    @property
    def is_independent(self) -> bool:
        """Whether closed-form intervals and tests hold."""
        return self.weights is None and self.subjects is None

    @property
    def is_in_blocks(self) -> bool:
        """Whether each row is an engine's summary of a random block; `ids` numbers the blocks."""
        return any(model.summarised == "blocks" for model in self.models.values())

    def where(self, row: int) -> str:
        """`line 17`."""
        return f"{self.row_numbers.name} {self.row_numbers[row]}"

    def take(self, rows: Codes) -> "Sample":
        return replace(
            self,
            truth=self.truth[rows],
            models={name: model.take(rows) for name, model in self.models.items()},
            row_numbers=self.row_numbers[rows],
            keys={name: key.take(rows) for name, key in self.keys.items()},
            ids=None if self.ids is None else self.ids[rows],
            weights=None if self.weights is None else self.weights[rows],
            counts=None if self.counts is None else self.counts[rows],
        )

    def with_unit_weights(self) -> "Sample":
        """Scaled to a mean of 1, so that other rows' weights have no say in these rows' sums."""
        if self.weights is None:
            return self
        return replace(self, weights=self.weights / np.average(self.weights, None, self.counts))

    def subsets(self) -> "Iterator[tuple[Subset, Sample]]":
        """Every combination of split, group and fold that has rows, totals included."""
        for split, in_split in self.parts("split"):
            for group, in_group in in_split.parts("group"):
                for fold, in_fold in in_group.parts("fold"):
                    yield Subset(split, group, fold), in_fold

    def after_baseline(
        self, splits: Splits, with_groups: bool
    ) -> "Iterator[tuple[Subset, Sample]]":
        """Yield each split after the baseline, and perhaps each group within each.

        A group's baseline is its own rows there, as if it had been evaluated by itself.
        """
        for group, in_group in self.parts("group") if with_groups else [(None, self)]:
            if group is not None:
                in_group = self.task.with_baseline(in_group, splits)
            for split, rows in in_group.parts("split"):
                if splits.is_after_baseline(split):
                    yield Subset(split, group), rows

    def is_in(self, splits: Sequence[str]) -> Flags:
        return self.keys["split"].is_in(splits)

    def keys_of(self, kind: str) -> dict[str, Coded]:
        return {name: key for name, key in self.keys.items() if name.startswith(kind)}

    def parts(self, kind: str) -> "Iterator[tuple[str | None, Sample]]":
        """All rows, then those of each split, group or fold."""
        yield None, self
        for key in self.keys_of(kind).values() if self.keys else ():
            ends = np.cumsum(np.bincount(key.codes, minlength=len(key.labels)))
            parts = np.split(np.argsort(key.codes, kind="stable"), ends[:-1])
            for label, rows in zip(key.labels, parts, strict=True):
                if len(rows):
                    yield label, self.take(rows).with_unit_weights()
        if kind == "split" and self.pooled and len(rows := np.flatnonzero(self.is_in(self.pooled))):
            yield HELD_OUT, self.take(rows).with_unit_weights()

    def rows(self, model: str) -> Rows:
        return Rows(self.task, self.truth, self.models[model])

    def summaries(self, model: str) -> Summaries:
        return Summaries(self.rows(model), self.row_weights, self)


class Tabulated(NamedTuple):
    """One model in one subset, whose tables are wanted."""

    sample: Sample
    summaries: Summaries
    measures: list[Measure]
    level: float
    seed: int
    is_for_report: bool


@dataclass(frozen=True)
class ModelFigures:
    """One model's figures in the main split, with what says how far they can be trusted."""

    figures: list[Estimate]  # also those of each class
    main: dict[str, Estimate]  # by measure
    level: float
    facts: dict[str, float]
    shows_spread: bool  # whether rows of this kind can show that predictions are too extreme
    has_own_prevalence: bool  # and not one that the user says is not the population's


@dataclass(frozen=True)
class TableCheck:
    """Numbers of a table in the report, and the R code that should give them."""

    table: str
    values: ArrayLike
    code: str
    variables: dict[str, Any] = field(default_factory=dict)
    label: str | None = None
    part: str = "table"
    scale: float = 1.0
    source: str = DEFINITION


@dataclass(frozen=True)
class RCalls:
    """For one model in one subset.

    R code sees `truth`, the model's outputs and facts by name, the row weights `w`, `level`, and
    whatever the task's `bind` adds. Classes go by position, so users' text never enters R code.
    """

    packages: ClassVar[dict[str, str]] = {}  # by function: the package that it is taken from
    r_files: ClassVar[tuple[str, ...]] = ()  # in this folder, with the definitions that it needs
    coded: ClassVar[tuple[str, ...]] = ()  # the columns that hold one of the task's levels

    sample: Sample
    name: str

    @classmethod
    @cache
    def source(cls) -> str:
        """Definitions in R, one to a paragraph; a later one replaces an earlier of its name."""
        return "\n\n".join(files(__package__).joinpath(f).read_text("utf-8") for f in cls.r_files)

    @property
    def model(self) -> Predictions:
        return self.sample.models[self.name]

    @property
    def is_expanded(self) -> bool:
        """Whether R repeats rows by their counts, which is how its packages take them."""
        return self.sample.counts is not None and self.sample.n <= MOST_EXPANDED_ROWS

    @property
    def weighted(self) -> bool:
        sample = self.sample
        return sample.weights is not None or (sample.counts is not None and not self.is_expanded)

    def labels(self) -> dict[str, tuple[str, ...]]:
        """Of each column that R has as codes."""
        return dict.fromkeys(self.coded, self.sample.task.levels)

    def inputs(self) -> dict[str, Any]:
        """The outputs that R is given; `bind` derives any others."""
        return self.model.arrays

    def facts(self, from_file: bool) -> dict[str, Any]:
        """What `bind` and the definitions need besides: for `inputs`, or for the file's columns."""
        return {}

    def terms(self, k: str) -> dict[str, str]:
        """The placeholders of templates. `k` is the R expression for the class in question."""
        return {}

    def figure(self, template: str, measure: Measure, which: ClassOrAverage) -> str:
        return template.format(**self.terms(""))

    def influence(self, measure: Measure, which: ClassOrAverage) -> str:
        """The code of one figure with its influence."""
        figure = self.figure(measure.r.plain, measure, which)
        return present(measure.delta).r.format(**self.terms("") | {"figure": figure})

    def source_of(self, form: ClosedForm) -> str:
        """The package that computes this interval for these rows."""
        return form.source

    def package_takes(self, measure: Measure, which: ClassOrAverage) -> bool:
        """Whether the measure's `call` suits these rows; if not, its definition is used."""
        return not self.weighted and self.sample.n <= measure.r.most_rows

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        """Of `Task.split_tables`. `table` gives this model's rows of one."""
        yield from ()

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        """Of `Task.chart_tables`."""
        yield from ()


def about_equal_predictions(predictions: Floats) -> Iterator[Note]:
    glance = predictions[:100]  # which nearly always settles it
    if len(glance) > 1 and not np.ptp(glance) and not np.ptp(predictions):
        yield Note("equal_predictions", value=predictions[0])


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
    by_engine: ClassVar[ByEngine | None] = None  # how an engine can summarise its rows

    # With a stated prevalence, a gate must be on a measure at it, or on one that is free of it.
    at_prevalence: ClassVar[dict[str, str]] = {}
    free_of_prevalence: ClassVar[tuple[str, ...]] = ()
    of_these_rows: ClassVar[tuple[str, ...]] = ()  # these say how the risks fit the rows in hand

    levels: tuple[str, ...] = ()
    positive: int | None = None  # a place in `levels`

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        """Whether these are its kind of rows, when the user has not said."""
        return False

    @classmethod
    @abstractmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        """The truth and each model's predictions, from complete rows. Cautions join `notes`."""

    @property
    def event(self) -> int:
        """`positive`, for code that serves only tasks which have one."""
        assert self.positive is not None
        return self.positive

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.levels[self.positive]

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        """Add what is settled on the rows of the baseline, or else on all."""
        return sample

    def is_event(self, sample: Sample) -> Flags | None:
        """Which rows have the event, if there is such a thing."""
        return None if self.positive is None else np.asarray(sample.truth == self.positive)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        """Its fields of the `Setup`."""
        return {}

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        """Measures by the place where a report shows them, in order of preference.

        `lead` decides which model is best, and `headlines` are on page one, with `decision` below
        them. `folds` join those in the table of folds, `groups` those in the tables of groups and
        splits, and `classes` are shown for each class. An optional measure that is named in any
        place is computed too, but one of `extras` only where that is cheap. One of `held_out`
        needs no outcomes, and is given for each whole split after the baseline.
        """
        return {}

    def estimate_note(self, measure: Measure, summaries: Summaries) -> str:
        """A note on a measure's figures that comes from how the rows were given."""
        return ""

    def why_unfit(self, measure: Measure, summaries: Summaries) -> str | None:
        """Why a measure's figures in these rows are not what its name says, and meet no gate."""
        return None

    def classes_of(self, sample: Sample) -> Codes | None:
        """Each row's class, by whose sizes a sample is ordinary or small. None for amounts."""
        return sample.truth if self.levels else None

    def split_tables(self, of: "Tabulated") -> Iterator[Table]:
        """Tables of each split, and of all rows."""
        yield from ()

    def chart_tables(self, of: "Tabulated") -> Iterator[Table]:
        """The data behind a report's charts, of a size that does not grow with the rows."""
        yield from ()

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        """Findings about one model that need the rows of its main split.

        From an engine these are summaries, as `Predictions.summarised` says.
        """
        yield from ()

    def about_figures(self, model: "ModelFigures") -> Iterator[Note]:
        """Findings about one model's figures."""
        yield from ()

    def facts(self, summaries: Summaries, measures: list[Measure]) -> dict[str, float]:
        """What `about_figures` needs of the rows besides their figures."""
        return {}
