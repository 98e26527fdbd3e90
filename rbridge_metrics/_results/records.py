"""What was evaluated and how, the small records of a result, and the columns of its tables."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, Generic, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rbridge_metrics._core.estimates import Key, Record
from rbridge_metrics._core.measure import MeasureInfo
from rbridge_metrics._data.roster import Roster
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError, quoted
from rbridge_metrics._tasks.registry import TASKS

SYNTAX = re.compile(
    r"\s*((?P<model>.+?)/)??"
    r"(?P<measure>\w+)(\[(?P<label>.+)\]|\.(?P<average>macro|weighted|micro))?"
    r"(?P<diff>\.diff)?(\.(?P<end>low|high))?(@(?P<place>.+?))?"
    r"\s*(?P<operator>[<>]=?)\s*(?P<limit>[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)\s*",
    re.IGNORECASE,
)

# "resampled" rows are cross-validated or out-of-bag, and nothing says which.
RowKind = Literal["apparent", "cross-validated", "out-of-bag", "resampled", "held out"]
Light = Literal["green", "amber", "red", "pending"]
FEWEST_SHOWN = 5  # persons in a part of the rows, for a document to give more than its size
REPEATS_WITHOUT_ID = "Cases may occur several times without an id."
WITHHELD = f"Figures of fewer than {FEWEST_SHOWN} cases are withheld."

TEXT, NUMBER, WHOLE, FLAG = "object", "float64", "int64", "bool"
_KINDS = {"$": TEXT, "#": WHOLE, "?": FLAG}  # by a name's last sign
_KEYS = "model$ split$ group$ fold$ scope$ measure$ label$ average$"
MAIN_TABLES = {
    "metrics": f"{_KEYS} estimate low high method$ n# note$ caution$",
    "comparisons": "model$ baseline$ measure$ difference low high p_value p_adjusted method$ "
    "caution$ split$ group$",
    "requirements": "requirement$ model$ value met? split$ group$ baseline$ light$ note$ measure$",
    "parity": f"{_KEYS} part$ r_call$ python r difference status$ note$ source$",
}
OF_ANY_TASK = {
    "sizes": "split$ group$ n# events subjects subjects_with_event",
    "split_differences": "model$ split$ measure$ difference low high p_value method$",
    "group_tests": "model$ by$ measure$ p_value method$",
}


def time_stamp() -> str:
    """The time in ISO 8601; SOURCE_DATE_EPOCH fixes it, for output that repeats byte for byte."""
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
    packages = {name: version(name) for name in ("NumPy", "SciPy", "pandas")}
    own = {"rbridge_metrics": version("rbridge-metrics"), "Python": platform.python_version()}
    return own | packages


@dataclass(frozen=True)
class Setup:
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
    shown: dict[str, list[str]]  # measures, by their place in the report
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
    why_too_narrow: str | None = None  # why no limit of an interval can meet a gate
    weighted: bool = False
    subjects: int | None = None  # set when some subject has several rows
    outcomes_vary: bool = False  # some subject has rows with the event and rows without
    sizes_differ: bool = False  # between the models, which have rows of their own
    engine: str | None = None  # set when an engine summarised the rows
    conclusion: str | None = None
    bootstrap: int | None = None  # the replicates asked for; None is the bounded default
    threshold_is_default: bool = False  # nobody chose it, so its figures say little of the model
    about_task: dict[str, Any] = field(default_factory=dict)  # for the task's own sections
    groups: dict[str, list[str]] = field(default_factory=dict)  # the labels of each `by` column
    source: str | None = None
    sha256: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)

    @property
    def low_is_positive(self) -> list[str]:
        """The models whose scores fall as the risk rises."""
        return list(self.about_task.get("falling", ()))

    @property
    def all_models(self) -> list[str]:
        """With those that lost every row."""
        return self.roster.models or self.models

    @property
    def shows_spread(self) -> bool:
        """Whether these rows can show that the final model's predictions are too extreme."""
        return self.rows_are not in ("apparent", "out-of-bag", "resampled")

    def has_grades(self, model: str) -> bool:
        """Return whether the user gave this model grades."""
        return "grade" in self.columns_of(model)

    def columns_of(self, model: str) -> dict[str, Any]:
        by_model = self.columns.get("models") or {model: {}}  # stacked models share one entry
        return dict(by_model.get(model, next(iter(by_model.values()))))

    def is_small(
        self, split: str | None, group: str | None = None, fold: str | None = None
    ) -> bool:
        return (split, group, fold) in self._small

    @cached_property
    def _small(self) -> set[tuple[str | None, ...]]:
        return set(map(tuple, self.small))

    def for_verdict(self) -> tuple[dict[str, str], str | None]:
        """What `Parity` needs besides its checks."""
        names = dict.fromkeys([*self.shown.get("headlines", ()), *self.measures])
        return {name: self.measures[name].title for name in names}, self.engine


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

    @property
    def key(self) -> Key:
        """That of R's checks of it."""
        against = f"against {self.baseline}"
        return Key(self.measure, self.model, self.split, self.group, label=against)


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


@dataclass(frozen=True, eq=False, repr=False)
class Result(Generic[Record]):
    """What a user gets is a thin face on a record. The package itself works with the record."""

    _record: Record


def record_of(result: Result[Record]) -> Record:
    return result._record


def detail_tables() -> dict[str, str]:
    """The tables behind the report, most of which the tasks declare."""
    declared = (each for task in TASKS.values() for each in task.tables.items())
    return {name: f"model$ {columns}" for name, columns in declared} | OF_ANY_TASK


def column_types(name: str) -> dict[str, str]:
    """The type of each column."""
    columns = (MAIN_TABLES.get(name) or detail_tables()[name]).split()
    return {column.rstrip("$#?"): _KINDS.get(column[-1], NUMBER) for column in columns}


def from_parts(name: str, parts: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Stack columns. Within a part, one value fills a column, and an absent one is missing."""
    if (
        name not in MAIN_TABLES and name not in detail_tables()
    ):  # saved by a task that is not installed
        return pd.concat([pd.DataFrame(dict(part)) for part in parts], ignore_index=True)
    sizes = [max((len(v) for v in part.values() if is_list_like(v)), default=1) for part in parts]

    def column(key: str, kind: str) -> "pd.Series[Any]":
        if kind == FLAG and any(flag is None for part in parts for flag in part[key]):
            return pd.Series([flag for part in parts for flag in part[key]], dtype="boolean")
        if kind == WHOLE and any(np.any(pd.isna(part.get(key))) for part in parts):
            kind = NUMBER  # some are withheld
        values = np.empty(sum(sizes), dtype=kind)
        for part, size, end in zip(parts, sizes, np.cumsum(sizes, dtype=int), strict=True):
            values[end - size : end] = np.asarray(part.get(key), dtype=kind)
        return pd.Series(values, dtype=kind, copy=False)  # objects behave alike in pandas 2 and 3

    return pd.DataFrame(
        {key: column(key, kind) for key, kind in column_types(name).items()}, copy=False
    )


def from_records(name: str, records: Sequence[object]) -> pd.DataFrame:
    return from_parts(
        name, [{key: [getattr(r, key) for r in records] for key in column_types(name)}]
    )


def rows_with(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    """The rows with these values; None matches a missing value."""
    for key, value in keys.items():
        table = table[table[key].isna() if value is None else table[key] == value]
    return table


def named_rows(table: pd.DataFrame) -> list[Any]:
    """The rows as named tuples."""
    return list(table.itertuples(index=False))
