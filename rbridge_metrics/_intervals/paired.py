"""Which test the difference between two models on the same rows gets.

It is the measure's own test, such as DeLong's or McNemar's, where that holds. Otherwise it is the z
test of the difference of their influences, which in a small sample becomes a t test. A measure
without a delta method gets the paired percentile bootstrap.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import classes_and_averages, values_of
from rbridge_metrics._core.influence import FEWEST_BEHIND_AN_ERROR, standard_errors, units_behind
from rbridge_metrics._core.measure import Influence, Measure, PairedTest
from rbridge_metrics._core.paired_tests import DifferenceTest, student_test
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._intervals.methods import GENERAL, STANDARD, Intervals
from rbridge_metrics._intervals.resampling import percentile_test
from rbridge_metrics._intervals.sizes import delta_method_of
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable

PAIRED_Z, PAIRED_T, PAIRED_PERCENTILE = "paired z", "paired t", "paired bootstrap"

_ROUNDING = 1e-9


class PairedResult(NamedTuple):
    """A test, with its method and any reason to doubt it. Without a test, the method is None."""

    test: DifferenceTest = DifferenceTest()
    method: str | None = None
    caution: str | None = None


def z_test_of(measure: Measure, sample: Sample) -> PairedTest | None:
    """Return the measure's own test of its main figure, if that rests on a standard error."""
    own = measure.paired
    is_an_average = bool(measure.summary.averages) and sample.task.positive is None
    return own if own and own.r_error and sample.is_independent and not is_an_average else None


@dataclass(frozen=True)
class PairedDifference:
    """One figure of a model, minus the same figure of a baseline."""

    intervals: Intervals
    model: str
    baseline: str
    measure: Measure
    position: int  # among the measure's figures
    difference: float

    def tested(self) -> PairedResult:
        """Return the result of the first test that suits it."""
        if own := self._by_own_test():
            return own
        if not self.intervals.takes_percentiles(self.model, self.measure):
            return self._by_delta()
        if not self.intervals.why_not_resampled:
            return self._by_percentiles()
        return PairedResult()

    def error(self) -> float:
        """Return the standard error of the difference, by one method whatever the sample's size.

        It is NaN for a measure that has no delta method.
        """
        level = self.intervals.level
        if own := z_test_of(self.measure, self.intervals.sample):
            return own.run(*self._summaries, self.difference, level).error
        if not all(delta_method_of(self.measure, side) for side in self._summaries):
            return np.nan
        test, _ = self._student_test(self.measure, self.difference, np.inf)
        return test.error

    @property
    def _asked(self) -> str | None:
        return self.intervals.asked.get(self.measure.name)

    @property
    def _summaries(self) -> tuple[Summaries, Summaries]:
        return self.intervals.summaries[self.model], self.intervals.summaries[self.baseline]

    @property
    def _is_ordinary(self) -> bool:
        return all(
            self.intervals.sizes.is_ordinary(name, self.measure)[self.position]
            for name in (self.model, self.baseline)
        )

    @property
    def _why_small(self) -> str:
        return self.intervals.sizes.why_small(self.measure, self.position)

    def _by_own_test(self) -> PairedResult | None:
        """Return the measure's own test, if it holds or the user asked for it."""
        own, sample = self.measure.paired, self.intervals.sample
        is_an_average = classes_and_averages(self.measure, sample.task)[self.position].average
        if own is None or not sample.is_independent or is_an_average or self._asked in GENERAL:
            return None
        holds = own.holds is None or all(map(own.holds, self._summaries))
        if not holds and self._asked not in (STANDARD, own.method.casefold()):
            return None
        test = own.run(*self._summaries, self.difference, self.intervals.level)
        if np.isnan(test.p_value):
            return None
        return PairedResult(test, own.method, None if holds else self._why_small)

    def _by_delta(self) -> PairedResult:
        """Return the z or t test of the difference of the two models' influences."""
        is_z_test = self._is_ordinary or self._asked == STANDARD
        degrees = np.inf if is_z_test else self.intervals.sizes.degrees(self.measure)
        test, differing = self._student_test(self.measure, self.difference, degrees)

        # One hypothesis has one p-value: two RMSEs differ just when their MSEs do.
        if base := self.measure.tested_as:
            of_model, of_baseline = (
                values_of(base, side)[self.position] for side in self._summaries
            )
            of_base = of_model - of_baseline
            base_test, differing = self._student_test(base, of_base, degrees)
            low, high = test.low, test.high
            if of_base:  # this difference is a multiple of that one, and so are its limits
                multiple = self.difference / of_base
                low, high = np.sort([base_test.low * multiple, base_test.high * multiple])
            test = DifferenceTest(low, high, base_test.p_value)

        caution = self._why_too_few(is_z_test)
        if not caution and differing < FEWEST_BEHIND_AN_ERROR:
            has_few_events = self.intervals.sizes.has_events and not self._is_ordinary
            caution = say("caution.few_events" if has_few_events else "caution.few_differ")
        return PairedResult(test, PAIRED_Z if is_z_test else PAIRED_T, caution)

    def _why_too_few(self, is_z_test: bool) -> str | None:
        """Return a caution if the sample is too small for the test, or has too thin a table."""
        sizes, delta = self.intervals.sizes, present(self.measure.delta)
        if is_z_test and not self._is_ordinary:
            return self._why_small
        if isinstance(delta.basis, FunctionOfTable):
            each_matters = sizes.rests_on_each_class(self.measure)
            is_thin = each_matters and not all(map(delta.basis.is_well_filled, self._summaries))
            return say("caution.thin_table") if is_thin else None
        has_too_few = sizes.behind(self.measure)[self.position] < delta.fewest_to_compare
        return sizes.why_few(self.measure, delta.fewest_to_compare) if has_too_few else None

    def _student_test(
        self, measure: Measure, difference: float, degrees: float
    ) -> tuple[DifferenceTest, float]:
        """Return the test, and how many rows or subjects its standard error rests on."""
        delta, sample = present(measure.delta), self.intervals.sample
        on_model, on_baseline = (
            delta.influence(measure, side).of_rows(self.position) for side in self._summaries
        )
        influence = on_model - on_baseline
        (error,) = standard_errors(Influence(influence), sample, delta.is_corrected)
        if error <= _ROUNDING * abs(difference):  # every row differs by the same amount
            error = 0.0

        differing = units_behind(influence, sample)
        return student_test(difference, error, degrees, self.intervals.level), differing

    def _by_percentiles(self) -> PairedResult:
        """Return the test of the differences within replicates, unless most are undefined."""
        of_model, of_baseline = (
            self.intervals.resampling.figures(name, [self.measure])[0][self.position]
            for name in (self.model, self.baseline)
        )
        if np.isfinite(of_model - of_baseline).mean() < 0.5:
            return PairedResult()
        test = percentile_test(of_model, of_baseline, self.intervals.level)
        caution = None if self._is_ordinary else self._why_small
        return PairedResult(test, PAIRED_PERCENTILE, caution)
