"""Whether a sample is *ordinary*, so that large-sample methods hold, or small.

An ordinary sample has 50 rows in each class that a figure treats apart, 50 events by the
horizon, or 200 rows of amounts. Weights and subjects count by their effective number (Kish
1965). A measure's delta method may ask for more, as that of a confusion matrix does of its
cells. The numbers come from the simulations of coverage in `benchmarks/coverage.py`.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import Floats, sum_by
from rbridge_metrics._core.estimates import classes_and_averages
from rbridge_metrics._core.influence import unit_weights
from rbridge_metrics._core.means import FunctionOfMeans
from rbridge_metrics._core.measure import DeltaMethod, Measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Sample

ORDINARY_CLASS, ORDINARY_ROWS = 50, 200
# With fewer rows or subjects than these, no method's variance can be trusted.
FEWEST_UNITS, FEWEST_IN_A_CLASS = 20, 10
_ROUNDING = 1e-9


@dataclass
class SampleSizes:
    """The effective sizes of one subset."""

    sample: Sample
    summaries: dict[str, Summaries]  # by model
    _is_ordinary: dict[tuple[str, Measure], list[bool]] = field(default_factory=dict)

    @cached_property
    def of_all(self) -> float:
        """The number of rows or subjects, less what unequal weights cost them."""
        if self.sample.is_independent:
            return self.sample.n
        as_one_class = np.zeros(len(self.sample), dtype=int)
        return float(self.sample.n / unit_weights(self.sample, as_one_class, 1)[0])

    @cached_property
    def of_classes(self) -> Floats:
        """The same for each class. Over time it has the events alone, and for amounts
        it is empty.
        """
        sample = self.sample
        codes = sample.task.classes_of(sample)
        if codes is None:
            return np.empty(0)
        # Over time, the events have the code 0 and all other rows the next.
        classes = len(sample.task.levels) or 1
        weights = sum_by(codes, sample.row_weights, classes + 1)
        return np.asarray(weights / unit_weights(sample, codes, classes + 1))[:classes]

    @property
    def of_observed_classes(self) -> Floats:
        """The sizes of the classes that have rows."""
        return self.of_classes[self.of_classes > 0]

    @property
    def has_events(self) -> bool:
        """Whether the outcome is an event, as one of two classes or over time."""
        return len(self.of_classes) in (1, 2)

    @property
    def has_too_few_subjects(self) -> bool:
        """Whether no method keeps its level, as the rows are those of a few subjects."""
        if self.sample.subject_count is None:
            return False
        has_few_events = self.has_events and self.of_classes.min() < FEWEST_IN_A_CLASS - _ROUNDING
        return bool(self.of_all < FEWEST_UNITS - _ROUNDING or has_few_events)

    def behind(self, measure: Measure) -> list[float]:
        """Return the size that each of a measure's figures rests on, to set against
        ORDINARY_CLASS.
        """
        figures = classes_and_averages(measure, self.sample.task)
        classes = len(self.of_classes)
        if classes == 0 or (_is_of_means(measure) and classes > 2):  # it treats no class apart
            return [self.of_all * ORDINARY_CLASS / ORDINARY_ROWS] * len(figures)
        if classes == 2:
            return [self.of_classes.min()] * len(figures)
        rarest = min(self.of_observed_classes, default=0.0)
        return [
            rarest if which.label is None else self.of_classes[which.label] for which in figures
        ]

    def rests_on_each_class(self, measure: Measure) -> bool:
        """Return whether one small class is enough to make a measure's figure uncertain.

        Where each row counts alike, one small class of many adds little to the variance.
        """
        return len(self.of_observed_classes) <= 2 or measure.weighs_classes_alike

    def degrees(self, measure: Measure) -> float:
        """Return the degrees of freedom of a measure's t tests and t intervals.

        They are one less than the size that it rests on: all rows for a mean, the rarest class
        for a figure that weighs classes alike, and otherwise the rows outside the commonest class.
        """
        sizes = self.of_observed_classes
        if _is_of_means(measure) or not len(sizes):
            return max(self.of_all - 1, 1)
        if self.rests_on_each_class(measure):
            return max(float(sizes.min()) - 1, 1)
        return max(float(min(sizes.sum() - sizes.max(), self.of_all)) - 1, 1)

    def why_small(self, measure: Measure, position: int) -> str:
        """Return the caution of a figure for which the sample is too small, which says in what."""
        if self.behind(measure)[position] >= ORDINARY_CLASS - _ROUNDING:
            return say(f"caution.{measure.delta.unless if measure.delta else 'few_errors'}")
        return self.why_few(measure)

    def why_few(self, measure: Measure, fewest: int = ORDINARY_CLASS) -> str:
        """Return the caution that names what the rows have few of."""
        if self.has_events:
            are_rarer = self.of_classes.argmin() == (self.sample.task.positive or 0)
            return say(
                "caution.few_of_a_class",
                are_events=are_rarer or len(self.of_classes) == 1,
                are_dependent=self.sample.subject_count is not None,
            )
        if len(self.of_classes) and not _is_of_means(measure):
            return say("caution.small_classes", fewest=fewest)
        return say("caution.small_sample")

    def is_ordinary(self, model: str, measure: Measure) -> list[bool]:
        """Return whether large-sample methods hold for each of a measure's figures."""
        if (model, measure) not in self._is_ordinary:
            is_large = [size >= ORDINARY_CLASS - _ROUNDING for size in self.behind(measure)]
            delta = delta_method_of(measure, self.summaries[model])
            if any(is_large) and delta and delta.holds and not delta.holds(self.summaries[model]):
                is_large = [False] * len(is_large)
            self._is_ordinary[model, measure] = is_large
        return self._is_ordinary[model, measure]


def _is_of_means(measure: Measure) -> bool:
    return measure.delta is not None and isinstance(measure.delta.basis, FunctionOfMeans)


def delta_method_of(measure: Measure, summaries: Summaries) -> DeltaMethod | None:
    """Return the measure's delta method, if it has one for these rows."""
    if measure.delta and measure.delta.exists(summaries.rows):
        return measure.delta
    return None
