"""A measure gives one figure, or one per class and their averages."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Bounds, Floats, dot, ratio, total
from rbridge_metrics._core.measure import ClosedForm, Measure, MeasureInfo
from rbridge_metrics._core.summary import Classes, Summaries

Record = TypeVar("Record")


class ClassOrAverage(NamedTuple):
    """Which of a measure's figures: that of a class, an average over classes, or the only one."""

    label: int | None = None
    average: str | None = None


class Key(NamedTuple):
    """Which figure. None stands for all rows, or for a measure without classes."""

    measure: str
    model: str | None = None
    split: str | None = None
    group: str | None = None
    fold: str | None = None
    scope: str | None = "pooled"
    label: str | None = None
    average: str | None = None

    @classmethod
    def of(cls, row: object) -> "Key":
        """Of an estimate, or of R's check of one."""
        return cls(*_KEY_FIELDS(row))


_KEY_FIELDS = attrgetter(*Key._fields)


class Estimate(NamedTuple):
    """A row of `Evaluation.metrics`, and what its measure is."""

    model: str
    split: str | None
    group: str | None
    fold: str | None
    scope: str
    measure: str
    label: str | None
    average: str | None
    info: MeasureInfo
    n: int
    estimate: float
    low: float = np.nan
    high: float = np.nan
    method: str | None = None
    note: str | None = None
    caution: str | None = None  # why the interval cannot be trusted; the note repeats it
    unused: int = 0  # rows of its subset that it cannot use, and that `n` does not count
    why_unfit: str | None = None  # why it cannot stand for its name, and so can meet no gate

    @property
    def title(self) -> str:
        return self.info.title + (f" ({self.average})" if self.average else "")

    @property
    def text(self) -> str:
        """The estimate, with as many digits as its interval warrants."""
        if self.info.is_p_value:
            return digits.p_value(self.estimate)
        return digits.within(self.estimate, self.low, self.high)

    @property
    def with_ends(self) -> tuple[float, float, float]:
        return self.estimate, self.low, self.high

    def is_main(self, positive: str | None) -> bool:
        """Whether it is its measure's only figure, the positive class's or the macro average."""
        if positive is None:
            return self.label is None and self.average in (None, "macro")
        return self.average is None and self.label in (None, positive)


def where(records: Iterable[Record], **keys: object) -> list[Record]:
    """The records with these values."""
    for key, value in keys.items():
        records = [each for each in records if getattr(each, key) == value]
    return list(records)


def distinct(records: Iterable[object], key: str) -> list[Any]:
    """The values that the records have for a key, in order of appearance and without None."""
    return [value for value in dict.fromkeys(getattr(r, key) for r in records) if value is not None]


def classes_and_averages(measure: Measure, task: Classes) -> list[ClassOrAverage]:
    """Classes first, then averages."""
    if not measure.summary.averages:
        return [ClassOrAverage(task.positive if measure.summary.of_event else None)]
    averages = measure.summary.averages if measure.averaged else ()
    return [
        *map(ClassOrAverage, range(len(task.levels))),
        *(ClassOrAverage(average=name) for name in averages),
    ]


def main_position(measure: Measure, task: Classes) -> int | None:
    """The place of the main figure: the only one, the positive class's or the macro average."""
    if not measure.summary.averages:
        return 0
    if task.positive is not None:
        return task.positive
    return len(task.levels) if measure.averaged else None


def values_of(measure: Measure, summaries: Summaries) -> Floats:
    """The figures, with classes and averages along the last axis."""
    made = summaries[measure.summary]
    if not measure.summary.averages:
        parameter = [getattr(summaries.rows.model, measure.parameter)] if measure.parameter else []
        return np.asarray(measure(made, *parameter))[..., None]
    each: Floats = made.map(measure)
    if not measure.averaged:
        return each
    weighted = ratio(dot(np.where(made.support > 0, each, 0.0), made.support), total(made.support))
    micro = [] if made.pooled is None else [measure(made.pooled)]
    return np.concatenate([each, np.stack([each.mean(axis=-1), weighted, *micro], -1)], axis=-1)


def closed_form(
    measure: Measure, interval: ClosedForm, summaries: Summaries, level: float
) -> Bounds:
    """The intervals of each class, or of the only figure."""
    made = summaries[measure.summary]
    if measure.summary.averages:
        low, high = made.map(lambda part: interval.bounds(part, level))
    else:
        low, high = interval.bounds(made, level)
    return np.ravel(low), np.ravel(high)
