"""The figures that a measure gives, and the record that holds each with its interval.

A measure gives one figure, or one for each class and their averages. They lie along the last
axis of an array, in the order of `classes_and_averages`.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Bounds, Floats, dot, ratio, total
from rbridge_metrics._core.measure import ClosedForm, Measure, MeasureInfo, StandardError
from rbridge_metrics._core.predictions import Classes
from rbridge_metrics._core.summary import Summaries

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
    horizon: float | None = None

    @classmethod
    def of(cls, row: object) -> "Key":
        """Return the key of an estimate, or of R's check of one."""
        return cls(*_KEY_FIELDS(row))


_KEY_FIELDS = attrgetter(*Key._fields)


class Estimate(NamedTuple):
    """One figure with its interval: a row of `Evaluation.metrics`."""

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
    may_be_chance: bool = False  # only chance may keep it above 0, so a gate takes 0 as its limit
    is_withheld: bool = False  # from a document, since it is of too few persons
    horizon: float | None = None  # None without one, and for a figure of all horizons together
    std_error: float = np.nan
    missing_information: float = np.nan  # the fraction of it, where there are imputations

    @property
    def title(self) -> str:
        return self.info.title + (f" ({self.average})" if self.average else "")

    @property
    def text(self) -> str:
        """The estimate, with as many digits as its interval warrants."""
        if self.info.is_p_value:
            return digits.p_value(self.estimate)
        if self.info.is_a_count and np.isfinite(self.estimate):
            return digits.amount(self.estimate)
        return digits.within(self.estimate, self.low, self.high)

    @property
    def with_limits(self) -> tuple[float, float, float]:
        return self.estimate, self.low, self.high

    def is_main(self, positive: str | None) -> bool:
        """Return whether it is the only figure, the positive class's or the macro average."""
        if positive is None:
            return self.label is None and self.average in (None, "macro")
        return self.average is None and self.label in (None, positive)


def where(records: Iterable[Record], **keys: object) -> list[Record]:
    """Return the records that have these values."""
    for key, value in keys.items():
        records = [record for record in records if getattr(record, key) == value]
    return list(records)


def distinct(records: Iterable[object], key: str) -> list[Any]:
    """Return the values that the records have for a key, in order of appearance and
    without None.
    """
    values = dict.fromkeys(getattr(record, key) for record in records)
    return [value for value in values if value is not None]


def classes_and_averages(measure: Measure, task: Classes) -> list[ClassOrAverage]:
    """Return which figures a measure has: its only one, or those of the classes and
    their averages.
    """
    if not measure.summary.averages:
        return [ClassOrAverage(label=task.positive if measure.summary.of_event else None)]
    figures = [ClassOrAverage(label=code) for code in range(len(task.levels))]
    if measure.averaged:
        figures += [ClassOrAverage(average=name) for name in measure.summary.averages]
    return figures


def class_or_average_of(figure: Estimate | Key, task: Classes) -> ClassOrAverage:
    """Return which of its measure's figures this is."""
    label = None if figure.label is None else task.levels.index(figure.label)
    return ClassOrAverage(label, figure.average)


def main_position(measure: Measure, task: Classes) -> int | None:
    """Return the position of the only figure, the positive class's or the macro average."""
    if not measure.summary.averages:
        return 0
    if task.positive is not None:
        return task.positive
    return len(task.levels) if measure.averaged else None


def values_of(measure: Measure, summaries: Summaries) -> Floats:
    """Return a measure's figures, in the order of `classes_and_averages` along the last axis."""
    summary = summaries[measure.summary]
    if not measure.summary.averages:
        if measure.parameter is None:
            return np.asarray(measure(summary))[..., None]
        return np.asarray(measure(summary, measure.parameter.of(summaries.rows.model)))[..., None]

    of_classes: Floats = summary.map(measure)
    if not measure.averaged:
        return of_classes
    macro = of_classes.mean(axis=-1)
    # A class without rows may have no figure, and has no say in the weighted average.
    of_observed = np.where(summary.support > 0, of_classes, 0.0)
    weighted = ratio(dot(of_observed, summary.support), total(summary.support))
    averages = [macro, weighted]
    if summary.pooled is not None:
        averages.append(measure(summary.pooled))  # the micro average
    return np.concatenate([of_classes, np.stack(averages, axis=-1)], axis=-1)


def closed_form_limits(
    measure: Measure, form: ClosedForm, summaries: Summaries, level: float
) -> Bounds:
    """Return the lower and upper limits of each class's figure, or of the only figure."""
    summary = summaries[measure.summary]
    if measure.summary.averages:
        low, high = summary.map(lambda of_class: form.bounds(of_class, level))
    else:
        low, high = form.bounds(summary, level)
    return np.ravel(low), np.ravel(high)


def closed_form_errors(measure: Measure, error: StandardError, summaries: Summaries) -> Floats:
    """Return the standard error of each class's figure, or of the only figure."""
    summary = summaries[measure.summary]
    return np.ravel(summary.map(error.of) if measure.summary.averages else error.of(summary))
