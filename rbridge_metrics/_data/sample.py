"""Validated rows, ready to be summarised."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Flags, Floats
from rbridge_metrics._core.rows import Outcomes, Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.labels import Coded
from rbridge_metrics._data.splits import Place, Splits

if TYPE_CHECKING:
    from rbridge_metrics._data.task import Task

Note = tuple[str, str]  # a finding's code and message


class Cell(NamedTuple):
    """A subset of the rows. None stands for all of them."""

    split: str | None = None
    group: str | None = None
    fold: str | None = None

    @property
    def is_total(self) -> bool:
        return self.group is None and self.fold is None


@dataclass(frozen=True)
class Sample:
    """Rows that one or more models all predicted."""

    task: "Task"
    truth: Outcomes
    models: dict[str, Predictions]
    places: "pd.Index[int]"  # line or row numbers, as the user sees them
    keys: dict[str, Coded] = field(default_factory=dict)  # split, fold, and group or group_1, ...
    ids: "pd.Categorical[Any] | None" = None
    weights: Floats | None = None  # sampling weights, scaled to a mean of 1
    counts: Floats | None = None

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

    @property
    def subject_count(self) -> int | None:
        return None if self.subjects is None or self.is_in_blocks else int(self.subjects.max()) + 1

    @property
    def is_independent(self) -> bool:
        """Whether closed-form intervals and tests hold."""
        return self.weights is None and self.subjects is None

    @property
    def is_in_blocks(self) -> bool:
        """Whether each row is an engine's summary of a random block; `ids` numbers the blocks."""
        return any("in_blocks" in model for model in self.models.values())

    def take(self, rows: Codes) -> "Sample":
        return replace(
            self,
            truth=self.truth[rows],
            models={name: model.take(rows) for name, model in self.models.items()},
            places=self.places[rows],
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

    def cells(self) -> "Iterator[tuple[Cell, Sample]]":
        """Every combination of split, group and fold that has rows, totals included."""
        for split, in_split in self.parts("split"):
            for group, in_group in in_split.parts("group"):
                for fold, in_fold in in_group.parts("fold"):
                    yield Cell(split, group, fold), in_fold

    def is_in(self, splits: list[str]) -> Flags:
        key = self.keys["split"]
        return np.asarray(np.isin(key.labels, splits)[key.codes])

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

    def rows(self, model: str) -> Rows:
        return Rows(self.task, self.truth, self.models[model])

    def summaries(self, model: str) -> Summaries:
        return Summaries(self.rows(model), self.row_weights, self)


@dataclass(frozen=True)
class Origin:
    """Where the rows came from."""

    name: str | None = None
    sha256: str | None = None
    reader: dict[str, Any] | None = None  # how R can read the same file
    caret_results: dict[str, dict[str, float]] | None = None  # `$results` of train objects
    own_summaries: tuple[str, ...] = ()  # the models whose `$results` the user's function made
    path: Path | None = None
    known_differences: dict[str, dict[str, str]] = field(default_factory=dict)  # in the results
    tunings: tuple[dict[str, Any], ...] = ()  # those of the saved models


@dataclass(frozen=True)
class Reduction:
    """Says that an engine summarised the rows, and draws a sample of them on demand."""

    engine: str
    raw_sample: "Callable[[], Dataset]"
    reduced_sample: "Callable[[], Dataset]"  # the same rows, summarised as all rows were
    in_memory: "Callable[[], Dataset | None]"  # all rows, if they are a file that can be read so


@dataclass(frozen=True)
class Dataset:
    """All that was read: one Sample, or one per model when the models' rows cannot be paired."""

    samples: list[Sample]
    origin: Origin
    columns: dict[str, Any]  # the names of the columns, by argument
    rows_used: int
    rows_dropped: int = 0
    notes: tuple[Note, ...] = ()
    positive_because: str | None = None  # where the input's kind says it, and not the task
    splits: Splits = field(default_factory=Splits)
    left_out: tuple[Place, ...] = ()  # the splits and groups that lost rows, and perhaps all
    # The same with the rows that lack only an outcome, which have a placeholder for it.
    scored: "Dataset | None" = None
    reduction: Reduction | None = None

    @property
    def task(self) -> "Task":
        return self.samples[0].task

    @property
    def models(self) -> dict[str, Predictions]:
        return {name: model for sample in self.samples for name, model in sample.models.items()}

    @cached_property
    def stability_measures(self) -> set[str]:
        """Those that set a split's scores against the baseline's, and need no outcomes."""
        return set(self.task.shown(self.models).get("held_out", ()))
