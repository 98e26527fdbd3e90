"""What a task declares, and the `Sample` of validated rows that it makes and is given.

A task is a kind of outcome, such as two classes or a time to an event. The loop over splits and
groups, the intervals, the check by R and the report ask it for what they need through these
classes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Codes, Flags, Floats
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate, Key
from rbridge_metrics._core.measure import DEFINITION, ClosedForm, Measure, Range
from rbridge_metrics._core.predictions import Outcomes, Predictions, Rows, present
from rbridge_metrics._core.scales import ScaleName
from rbridge_metrics._core.summary import ByEngine, Summaries
from rbridge_metrics._core.tables import Columns
from rbridge_metrics._data.coding import Coded
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.splits import HELD_OUT, Splits
from rbridge_metrics._drawing import Chart
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import Spec

MOST_EXPANDED_ROWS = 2_000_000  # beyond it R gets counts as weights

TablePart = tuple[str, dict[str, Any]]  # a table's name, and one model's columns of it
TableLookup = Callable[[str], pd.DataFrame]  # gives one model's rows of the table with this name


@dataclass(frozen=True)
class Sample:
    """Rows that one or more models all predicted."""

    task: "Task"
    truth: Outcomes
    models: dict[str, Predictions]
    row_numbers: "pd.Index[int]"  # or those of lines, as the user sees them
    # By role: split, fold, imputation, and group or else group_1, group_2 and so on.
    keys: dict[str, Coded] = field(default_factory=dict)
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
        """The product of the weights and the counts, which is what summaries take."""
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
        """The number of subjects, if some of them have several rows."""
        return None if self.subjects is None or self.is_in_blocks else self.units

    @property
    def persons(self) -> int:
        """The number of subjects, or else of observations, whatever an engine made of them."""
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
        """Whether there are neither sampling weights nor subjects with several rows."""
        return self.weights is None and self.subjects is None

    @property
    def is_in_blocks(self) -> bool:
        """Whether each row is an engine's summary of a random block; `ids` numbers the blocks."""
        return any(model.summarised == "blocks" for model in self.models.values())

    def where(self, row: int) -> str:
        """Return where a row is in the user's data, such as `line 17`."""
        return f"{self.row_numbers.name} {self.row_numbers[row]}"

    def take(self, rows: Codes) -> "Sample":
        """Return some of the rows."""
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
        """Return the rows with a mean weight of 1, so that other rows have no say in their sums."""
        if self.weights is None:
            return self
        return replace(self, weights=self.weights / np.average(self.weights, weights=self.counts))

    def subsets(self) -> "Iterator[tuple[Subset, Sample]]":
        """Yield every combination of split, group and fold that has rows, totals included."""
        for split, in_split in self.parts("split"):
            for group, in_group in in_split.parts("group"):
                for fold, in_fold in in_group.parts("fold"):
                    yield Subset(split, group, fold), in_fold

    def after_baseline(
        self, splits: Splits, with_groups: bool
    ) -> "Iterator[tuple[Subset, Sample]]":
        """Yield each split after the baseline, and perhaps each group within each.

        A group's baseline is its own rows there, as if it had been evaluated by itself. So is that
        of an imputed copy, and a subset comes once for each of those.
        """
        for copy in self.copies():
            for group, in_group in copy.parts("group") if with_groups else [(None, copy)]:
                if in_group is not self:
                    in_group = self.task.with_baseline(in_group, splits)
                for split, rows in in_group.parts("split"):
                    if splits.is_after_baseline(split):
                        yield Subset(split, group), rows

    def is_in(self, splits: Sequence[str]) -> Flags:
        """Return which rows are in one of these splits."""
        return self.keys["split"].is_in(splits)

    def keys_of(self, kind: str) -> dict[str, Coded]:
        """Return the keys of the splits, groups or folds. Groups have one for each column."""
        return {name: key for name, key in self.keys.items() if name.startswith(kind)}

    def parts(self, kind: str) -> "Iterator[tuple[str | None, Sample]]":
        """Yield all rows with the label None, and then each split, group or fold with its label."""
        yield None, self
        for key in self.keys_of(kind).values():
            sizes = np.bincount(key.codes, minlength=len(key.labels))
            rows_by_label = np.split(np.argsort(key.codes, kind="stable"), np.cumsum(sizes)[:-1])
            for label, rows in zip(key.labels, rows_by_label, strict=True):
                if len(rows):
                    yield label, self.take(rows).with_unit_weights()
        if kind == "split" and self.pooled:
            rows = np.flatnonzero(self.is_in(self.pooled))
            if len(rows):
                yield HELD_OUT, self.take(rows).with_unit_weights()

    def copies(self) -> "list[Sample]":
        """Return the rows of each imputed copy or, if there are none, these rows."""
        return [rows for label, rows in self.parts("imputation") if label is not None] or [self]

    def rows(self, model: str) -> Rows:
        """Return one model's rows."""
        return Rows(self.task, self.truth, self.models[model])

    def summaries(self, model: str) -> Summaries:
        """Return one model's summaries, under the rows' own weights."""
        return Summaries(self.rows(model), self.row_weights, self)


class TableRequest(NamedTuple):
    """One model in one subset, whose tables are wanted."""

    sample: Sample
    summaries: Summaries
    measures: list[Measure]
    level: float
    seed: int
    is_for_report: bool
    # Where the rows are one imputed copy, those of all copies. A table takes its bands or its grid
    # from them, so that every copy has the same.
    together: Summaries | None = None
    copies: int = 1  # how many the imputations are


class HowCombined(NamedTuple):
    """How the column `observed` of a table is combined over imputed copies."""

    scale: ScaleName
    range: Range = (-np.inf, np.inf)  # at whose ends its limits are cut off


@dataclass(frozen=True)
class ModelFigures:
    """One model's figures in the main split, with what says how far they can be trusted."""

    figures: list[Estimate]  # with those of each class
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
    _: KW_ONLY
    variables: dict[str, Any] = field(default_factory=dict)  # that the code needs besides the rows
    label: str | None = None
    part: str = "table"
    scale: float = 1.0  # the size of the numbers, to which the tolerance near 0 is relative
    source: str = DEFINITION


@dataclass(frozen=True)
class RCalls:
    """Writes the R code that checks one model's figures in one subset.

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
        """Return the definitions in R. A later one replaces an earlier one of its name."""
        folder = files(__package__)
        return "\n\n".join(folder.joinpath(name).read_text("utf-8") for name in cls.r_files)

    @property
    def model(self) -> Predictions:
        return self.sample.models[self.name]

    @property
    def is_expanded(self) -> bool:
        """Whether R repeats rows by their counts, which is how its packages take them."""
        return self.sample.counts is not None and self.sample.n <= MOST_EXPANDED_ROWS

    @property
    def weighted(self) -> bool:
        """Whether R gets weights, which most of its packages cannot take."""
        has_counts_as_weights = self.sample.counts is not None and not self.is_expanded
        return self.sample.weights is not None or has_counts_as_weights

    def labels(self) -> dict[str, tuple[str, ...]]:
        """Return the labels of each column that R has as codes."""
        return dict.fromkeys(self.coded, self.sample.task.levels)

    def inputs(self) -> dict[str, Any]:
        """Return the outputs that R is given. `bind` derives any others."""
        return self.model.arrays

    def facts(self, from_file: bool) -> dict[str, Any]:
        """Return the settings that `bind` and the definitions need, such as a threshold.

        With `from_file`, R starts from the columns of the user's file, and not from `inputs`.
        """
        return {}

    def placeholders(self, k: str = "") -> dict[str, str]:
        """Return the code for each placeholder, such as {tally}. `k` is the code of a class."""
        return {}

    def figure(self, template: str, measure: Measure, which: ClassOrAverage) -> str:
        """Return the code of one of a measure's figures, from an expression with placeholders."""
        return template.format(**self.placeholders())

    def influence(self, measure: Measure, which: ClassOrAverage) -> str:
        """Return the code of one figure with its influence."""
        figure = self.figure(measure.r.plain, measure, which)
        return present(measure.delta).r.format(**self.placeholders(), figure=figure)

    def source_of(self, form: ClosedForm) -> str:
        """Return the package that computes this interval for these rows."""
        return form.source

    def package_takes(self, measure: Measure, which: ClassOrAverage) -> bool:
        """Return whether the measure's `call` suits these rows. If not, `plain` is used."""
        return not self.weighted and self.sample.n <= measure.r.most_rows

    def split_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        """Yield the checks of the tables that `Task.split_tables` made."""
        yield from ()

    def chart_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        """Yield the checks of the tables that `Task.chart_tables` made."""
        yield from ()


def about_equal_predictions(predictions: Floats) -> Iterator[Note]:
    """Yield a finding if all rows have the same prediction."""
    first_few = predictions[:100]  # which nearly always settle it
    if len(first_few) > 1 and not np.ptp(first_few) and not np.ptp(predictions):
        yield Note("equal_predictions", value=predictions[0])


class Task(ABC):
    """The class is a kind of outcome. An instance is that of some rows, with their classes."""

    name: ClassVar[str]
    title: ClassVar[str]
    measures: ClassVar[dict[str, Measure]]
    arguments: ClassVar[tuple[str, ...]] = ()  # those of TASK_ARGUMENTS that it takes
    tables: ClassVar[dict[str, Columns]] = {}  # each also gets a first column for the model
    # Of imputations, a table is made from all their rows together, and these columns of counts are
    # divided by the number of copies. One that has limits is instead made for each copy.
    counts_in_tables: ClassVar[dict[str, str]] = {}
    tables_by_copy: ClassVar[dict[str, HowCombined]] = {}
    charts: ClassVar[dict[str, Chart]] = {}
    sections: ClassVar[tuple[str, ...]] = ()  # its files in templates/sections
    r_calls: ClassVar[type[RCalls]] = RCalls
    by_engine: ClassVar[ByEngine | None] = None  # how an engine can summarise its rows

    # With a stated prevalence, a gate must be on a measure at it, or on one that is free of it.
    at_prevalence: ClassVar[dict[str, str]] = {}
    free_of_prevalence: ClassVar[tuple[str, ...]] = ()
    of_these_rows: ClassVar[tuple[str, ...]] = ()  # these say how the risks fit the rows in hand

    levels: tuple[str, ...] = ()
    positive: int | None = None  # a position in `levels`

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        """Return whether these are its kind of rows, when the user has not said."""
        return False

    @classmethod
    @abstractmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        """Return the truth and each model's predictions. Any findings are added to `notes`."""

    @property
    def event(self) -> int:
        """The code of the positive class, for code that serves only tasks which have one."""
        assert self.positive is not None
        return self.positive

    @property
    def positive_label(self) -> str | None:
        """The label of the positive class, if there is one."""
        return None if self.positive is None else self.levels[self.positive]

    @property
    def threshold_targets(self) -> Mapping[str, float]:
        """The least value of each measure for which the user wants a threshold."""
        return {}

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        """Return the sample with what is settled on the baseline's rows, such as bands."""
        return sample

    def is_event(self, sample: Sample) -> Flags | None:
        """Return which rows have the event, if there is such a thing."""
        return None if self.positive is None else np.asarray(sample.truth == self.positive)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        """Return the fields of the evaluation's `Setup` that the task fills."""
        return {}

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        """Return the measures for each slot of a report, in order of preference.

        - `lead` decides which model is best.
        - `headlines` are on page one, with `decision` below them.
        - `folds` join those in the table of folds, and `groups` in the tables of groups and splits.
        - `classes` are shown for each class.
        - `held_out` need no outcomes, and are given for each whole split after the baseline.
        - `extras` are computed only where that is cheap.

        An optional measure that is named in any slot is computed too.
        """
        return {}

    def estimate_note(self, measure: Measure, summaries: Summaries) -> str:
        """Return a note on a measure's figures that comes from how the rows were given."""
        return ""

    def why_unfit(self, measure: Measure, summaries: Summaries) -> str | None:
        """Return why a figure of these rows is not what its name says, if it is not."""
        return None

    def classes_of(self, sample: Sample) -> Codes | None:
        """Return each row's class, by whose sizes a sample is small. Amounts have None."""
        return sample.truth if self.levels else None

    def split_tables(self, request: TableRequest) -> Iterator[TablePart]:
        """Yield the tables that each split has, and all rows together."""
        yield from ()

    def chart_tables(self, request: TableRequest) -> Iterator[TablePart]:
        """Yield the data behind a report's charts, of a size that does not grow with the rows."""
        yield from ()

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        """Yield the findings about one model that need the rows of its main split.

        From an engine these rows are summaries, as `Predictions.summarised` says.
        """
        yield from ()

    def about_figures(self, model: "ModelFigures") -> Iterator[Note]:
        """Yield the findings about one model's figures."""
        yield from ()

    def facts(self, summaries: Summaries, measures: list[Measure]) -> dict[str, float]:
        """Return what `about_figures` needs of the rows besides their figures."""
        return {}


class Subset(NamedTuple):
    """Which of the rows. None stands for all splits, all groups or all folds."""

    split: str | None = None
    group: str | None = None
    fold: str | None = None

    @classmethod
    def of(cls, figure: Estimate | Key) -> "Subset":
        """Return the subset that a figure is of."""
        return cls(figure.split, figure.group, figure.fold)

    @property
    def is_total(self) -> bool:
        """Whether it is a whole split, or all rows."""
        return self.group is None and self.fold is None
