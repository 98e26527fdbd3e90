"""The small records of a result: what was evaluated and how, a comparison, and a gate's verdict."""

import os
import platform
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, Generic, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import Key, Record
from rbridge_metrics._core.measure import Better, MeasureInfo
from rbridge_metrics._data.labels import BLANK
from rbridge_metrics._data.resampling import CrossValidation
from rbridge_metrics._data.roster import Roster
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted

# A gate, such as `glm/recall[setosa].low@each >= 0.9`.
GATE_SYNTAX = re.compile(
    r"""\s*
    ((?P<model>.+?)/)??
    (?P<measure>\w+)
    (\[(?P<label>.+)\] | \.(?P<average>macro|weighted|micro))?
    ((?P<diff>\.diff) | (?P<change>\.change))?
    (\.(?P<end>low|high))?
    (@(?P<place>.+?))?
    \s* (?P<operator>[<>]=?)
    \s* (?P<limit>[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?) \s*""",
    re.IGNORECASE | re.VERBOSE,
)

# "resampled" rows are cross-validated or out-of-bag, and nothing says which.
RowKind = Literal["apparent", "cross-validated", "out-of-bag", "resampled", "held out"]
Light = Literal["green", "amber", "red", "pending"]
FEWEST_SHOWN = 5  # persons in a part of the rows, for a document to give more than its size
WITHHELD = f"For privacy, figures of fewer than {FEWEST_SHOWN} subjects are withheld."


def time_stamp() -> str:
    """Return the time in ISO 8601. SOURCE_DATE_EPOCH fixes it, for output that repeats exactly."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {quoted(fixed)}."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of this package, of Python and of the libraries that compute."""
    packages = {name: version(name) for name in ("NumPy", "SciPy", "pandas")}
    own = {"rbridge_metrics": version("rbridge-metrics"), "Python": platform.python_version()}
    return own | packages


@dataclass(frozen=True)
class Previous:
    """The earlier evaluation that this one is set against."""

    source: str | None  # the name of its file
    created: str
    models: dict[str, str]  # its name for each of our models that it has
    # Its rows that our main split is set against.
    splits: list[str]  # none, one, or several together
    is_one_of_several: bool  # they are only one of its held-out splits, and ours are all together
    units: int  # subjects, or else rows
    events: int | None  # None if there is no such thing


@dataclass(frozen=True)
class Setup:
    """What was evaluated and how. It is saved, so its fields keep their names."""

    task: str
    models: list[str]
    rows_used: int
    rows_dropped: int
    conf_level: float
    seed: int
    replicates: int  # of the figures for all groups and folds together
    lead_measure: str | None  # the one that models, groups and folds are first judged by
    created: str
    versions: dict[str, str]
    # What a report needs of the task, which the release that renders it may not have.
    title: str
    measures: dict[str, MeasureInfo]
    shown: dict[str, list[str]]  # measures, by the slot of the report that shows them
    sections: list[str]
    levels: list[str] = field(default_factory=list)
    positive: str | None = None
    positive_because: str | None = None
    threshold: float | None = None
    classes_from: dict[str, str] = field(default_factory=dict)  # by model
    costs: list[list[float]] | None = None
    prevalence: float | None = None
    targets: dict[str, float] = field(default_factory=dict)
    splits: Splits = field(default_factory=Splits)
    roster: Roster = field(default_factory=Roster)
    # Each split, group and fold that has fewer than FEWEST_SHOWN persons.
    small: list[list[str | None]] = field(default_factory=list)
    # Each split and group with so few subjects that no limit of an interval can meet a gate.
    without_limits: list[list[str | None]] = field(default_factory=list)
    rows_are: RowKind | None = None  # those of the main split; None if nothing says
    is_declared_held_out: bool = False  # the user says that no row was used in development
    why_too_narrow: str | None = None  # why no limit of an interval can meet a gate
    weighted: bool = False
    subjects: int | None = None  # set when some subject has several rows
    subjects_from: str | None = None  # the column that then tells them apart
    subject_word: str | None = None  # that column's label, if it is a noun such as `twin pair`
    outcomes_vary: bool = False  # some subject has rows with the event and rows without
    sizes_differ: bool = False  # between the models, which have rows of their own
    engine: str | None = None  # set when an engine summarised the rows
    conclusion: str | None = None
    rows_per_case: int = 1  # of the input: in long format, paired models have one each
    bootstrap: int | None = None  # the replicates asked for; None is the bounded default
    threshold_is_default: bool = False  # nobody chose it, so its figures say little of the model
    about_task: dict[str, Any] = field(default_factory=dict)  # for the task's own sections
    groups: dict[str, list[str]] = field(default_factory=dict)  # the labels of each `by` column
    source: str | None = None
    sha256: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    horizons: list[float] = field(default_factory=list)  # if there are several, in rising order
    imputations: int | None = None  # the number of copies; all counts are then those of one
    pool: str | None = None  # the column of `groups` that has the centres
    previous: Previous | None = None
    is_migrated: bool = False  # it was first saved in an earlier format
    estimators: dict[str, str] = field(default_factory=dict)  # the settings of each, by its name
    features: dict[str, list[str]] = field(default_factory=dict)  # of each, if they have names
    resampling: CrossValidation | None = None  # if they were cross-validated here

    @property
    def low_is_positive(self) -> list[str]:
        """The models whose scores fall as the risk rises."""
        return list(self.about_task.get("falling", ()))

    @property
    def all_horizons(self) -> list[float]:
        """The horizons in rising order, be they several, one or none."""
        only = self.about_task.get("horizon")
        return self.horizons or ([] if only is None else [only])

    @property
    def shown_for_parts(self) -> list[str]:
        """The measures that a report may show for each split, group or centre."""
        lead = [self.lead_measure] if self.lead_measure else []
        of_groups = [*self.shown.get("groups", ()), *self.of_mean_prediction]
        gated = self.shown.get("gated", ())
        return list(dict.fromkeys([*lead, *self.shown["headlines"], *of_groups, *gated]))

    @property
    def of_mean_prediction(self) -> list[str]:
        """The measure that says whether predictions are too high or low on average, if any does.

        A ratio comes first, since a bias is larger wherever the outcome is.
        """
        preferred = ["oe_ratio", "bias"]
        return [name for name in preferred if name in self.measures][:1]

    @property
    def centres(self) -> list[str]:
        """The groups that have a random-effects mean. Rows without a label are of no centre."""
        if self.pool is None:
            return []
        blank = self.blank_in(self.pool)
        return [label for label in self.groups[self.pool] if label != blank]

    def blank_in(self, column: str) -> str:
        """Return the label of the rows that are blank in this column of groups."""
        return BLANK if len(self.groups) == 1 else f"{column}={BLANK}"

    @property
    def rows_kept(self) -> int:
        """The input's rows that were evaluated, counted as `rows_dropped` are."""
        return self.rows_used * self.rows_per_case

    @property
    def all_models(self) -> list[str]:
        """The models, with any that lost every row."""
        return self.roster.models or self.models

    @property
    def main_average(self) -> str | None:
        """The average that a measure's plain name means, where no class is the positive one."""
        return "macro" if self.levels and self.positive is None else None

    @property
    def shows_spread(self) -> bool:
        """Whether these rows can show that the final model's predictions are too extreme."""
        return self.rows_are not in ("apparent", "out-of-bag", "resampled")

    def has_grades(self, model: str) -> bool:
        """Return whether the user gave this model grades."""
        return "grade" in self.columns_of(model)

    def columns_of(self, model: str) -> dict[str, Any]:
        """Return the names of a model's columns, by argument."""
        by_model = self.columns.get("models") or {model: {}}
        shared = next(iter(by_model.values()))  # stacked models have one entry
        return dict(by_model.get(model, shared))

    def is_small(
        self, split: str | None, group: str | None = None, fold: str | None = None
    ) -> bool:
        """Return whether a subset has too few persons for a document to show its figures."""
        return (split, group, fold) in self._small

    @cached_property
    def _small(self) -> set[tuple[str | None, ...]]:
        return set(map(tuple, self.small))

    @property
    def titles(self) -> dict[str, str]:
        """The measures' titles, with the headline measures first."""
        names = dict.fromkeys([*self.shown.get("headlines", ()), *self.measures])
        return {name: self.measures[name].title for name in names}


class Comparison(NamedTuple):
    """A row of `Evaluation.comparisons`."""

    model: str
    baseline: str
    measure: str
    difference: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan
    method: str | None = None
    caution: str | None = None  # why the interval and test cannot be trusted
    p_adjusted: float = np.nan
    split: str | None = None
    group: str | None = None
    was_reconciled: bool = False  # its interval and its test disagreed, and one gave way
    horizon: float | None = None
    missing_information: float = np.nan

    def ahead(self, better: Better) -> str:
        """Return the model that has the better figure, whether clearly or not."""
        return self.model if (self.difference > 0) == (better == "higher") else self.baseline

    def is_clear(self, level: float) -> bool:
        """Return whether a report calls it clear. Every page follows this one rule."""
        return self.p_adjusted < 1 - level

    @property
    def key(self) -> Key:
        """The key under which R's checks of it are filed."""
        against = f"against {self.baseline}"
        return Key(
            self.measure, self.model, self.split, self.group, label=against, horizon=self.horizon
        )


# Its figure is bounded only on the better side; it is on each group, and there are none; it has one
# bound, and the figure errs by more the other way; only the better end of the interval meets it; it
# is judged at the rows' prevalence, and another was stated.
Reservation = Literal["inverted", "no_groups", "open_side", "kinder_end", "own_prevalence"]


class Gate(NamedTuple):
    """A row of `Evaluation.requirements`."""

    requirement: str
    model: str
    value: float
    met: bool | None  # None while the outcomes are not in
    light: Light
    split: str | None = None
    group: str | None = None
    baseline: str | None = None
    note: str | None = None
    measure: str | None = None  # the one that was judged
    is_withheld: bool = False  # its value is, from a document
    is_a_count: bool = False  # so its value has no decimals
    horizon: float | None = None
    label: str | None = None  # the class, if the requirement is on each
    if_missed: Light | None = None  # red or amber; a file from an older release does not say
    failing_limit: float | None = None  # the end of the interval that would fail, though it is met
    reservation: Reservation | None = None  # why meeting it earns no green
    has_margin: bool = False  # its value is a doubtful limit with the safety margin that failed it


@dataclass(frozen=True)
class Document:
    """What a report says beyond the figures."""

    title: str | None = None
    author: str | None = None
    notes: str | None = None
    logo: str | None = None  # a data: URL
    sign_off: bool = False
    paper: str = "a4"
    # Of an evaluation.
    audience: str = "neutral"
    sections: list[str] | None = None
    time_unit: str | None = None
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Generic[Record]):
    """What a user gets is a thin face on a record. The package itself works with the record."""

    _record: Record


def record_of(result: Result[Record]) -> Record:
    """Return the record behind a public result."""
    return result._record
