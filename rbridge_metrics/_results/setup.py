"""What was evaluated and how, and the small records of a result."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.measure import About
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import quoted

FEWEST_SHOWN = 5  # rows or subjects of a group or fold, for a document to give more than its size
WITHHELD = f"Figures of fewer than {FEWEST_SHOWN} cases are withheld."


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
    measures: dict[str, About]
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
    left_out: list[list[str | None]] = field(default_factory=list)  # splits and groups with gaps
    few_subjects: list[list[str | None]] = field(default_factory=list)  # splits, groups and folds
    weighted: bool = False
    subjects: int | None = None  # set when some subject has several rows
    engine: str | None = None  # set when an engine summarised the rows
    conclusion: str | None = None
    bootstrap: int | None = None  # the replicates asked for; None is the bounded default
    threshold_is_default: bool = False  # nobody chose it, so its figures say little of the model
    about_task: dict[str, Any] = field(default_factory=dict)  # for the task's own sections
    groups: dict[str, list[str]] = field(default_factory=dict)  # the labels of each `by` column
    source: str | None = None
    sha256: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)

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

    @property
    def keys(self) -> tuple[str | None, ...]:
        """Those of R's checks of it."""
        against = f"against {self.baseline}"
        return self.model, self.split, self.group, None, "pooled", self.measure, against, None


class Gate(NamedTuple):
    """A row of `Evaluation.requirements`."""

    requirement: str
    model: str
    value: float
    met: bool
    light: Literal["green", "amber", "red"]
    split: str | None = None
    group: str | None = None
    baseline: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Finding:
    """Something to know about a result, in plain words.

    Attributes:
        code: A name for programs, which stays the same between releases.
        message: The text for people, which may be reworded.
        model: The model that it concerns, or None if it concerns them all.
    """

    code: str
    message: str
    model: str | None = None

    def __str__(self) -> str:
        return self.message


def about_model(code: str, message: str, model: str, setup: Setup) -> Finding:
    """Among several models, it begins with the name of its own."""
    return Finding(code, f"{quoted(model)}: " * (len(setup.models) > 1) + message, model)


@dataclass(frozen=True)
class Document:
    """What a report says beyond the figures."""

    title: str | None = None
    author: str | None = None
    notes: str | None = None
    logo: str | None = None  # a data: URL
    sign_off: bool = False
    paper: str = "a4"
