"""Which interval each figure gets.

A figure takes the first of these that gives it an interval:

1. One of its measure's closed forms, such as the exact binomial, if that holds for these rows.
2. In an ordinary sample (`sizes.py`), the delta method.
3. In a small one, Dirichlet draws for a figure of a confusion matrix, or the bootstrap-t for a
   function of means. The delta method's normal shape is too narrow there, and a plain bootstrap can
   never fill a cell that happens to be empty. The draws must count a subject's rows as one, so a
   matrix that many subjects fill gets the delta method with Student's t in their place.
4. The delta method after all, with a caution.

A measure without a delta method gets the percentile bootstrap in place of the last three. The
argument `intervals` can ask for any method that a measure has.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Flags, Floats
from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.estimates import (
    classes_and_averages,
    closed_form_errors,
    closed_form_limits,
    values_of,
)
from rbridge_metrics._core.influence import FEWEST_BEHIND_AN_ERROR, standard_errors, units_behind
from rbridge_metrics._core.means import FunctionOfMeans
from rbridge_metrics._core.measure import SIGNED_UNIT, ClosedForm, Measure, StandardError
from rbridge_metrics._core.pooling import scale_for
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.scales import SCALES, normal_quantiles
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._intervals.resampling import Resampling, prior_rows, quantiles
from rbridge_metrics._intervals.sizes import (
    FEWEST_IN_A_CLASS,
    FEWEST_UNITS,
    ORDINARY_CLASS,
    SampleSizes,
    delta_method_of,
)
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable

# As results name the methods that are not a measure's own.
DELTA, STUDENTISED, DIRICHLET, PERCENTILE = "delta method", "bootstrap-t", "Dirichlet", "bootstrap"
DELTA_WITH_T = "delta method with t"
RESAMPLED = (STUDENTISED, DIRICHLET, PERCENTILE)

# As the argument `intervals` names them. STANDARD asks for an ordinary sample's methods at any
# size.
GENERAL = ("delta", "bootstrap-t", "dirichlet", "bootstrap")
STANDARD = "standard"

_ROUNDING = 1e-11
MOST_ROWS = 50_000  # of all models together; beyond, the default does not resample rows
MOST_PARTS = 50  # groups and folds, of all models together; beyond, it draws nothing for them


class Interval(NamedTuple):
    """The limits of one figure or, if it has none, a note that says why."""

    low: float = np.nan
    high: float = np.nan
    method: str | None = None
    note: str = ""
    caution: str | None = None  # why it may be too narrow


# A method gives an interval for each of a measure's figures, or None where it has none.
Method = Callable[[], list[Interval | None]]


def offered(measure: Measure) -> list[str]:
    """Return the names by which `intervals` can ask for this measure's methods."""
    names = [form.name for form in measure.closed_forms]
    if measure.delta:
        names.append("delta")
        if isinstance(measure.delta.basis, FunctionOfMeans):
            names.append("bootstrap-t")
        if isinstance(measure.delta.basis, FunctionOfTable):
            names.append("dirichlet")
    if measure.can_be_resampled:
        names.append("bootstrap")
    return names


def own_error_of(measure: Measure, sample: Sample) -> StandardError | None:
    """Return the measure's formula for its standard error, if it has one that suits these rows."""
    own = measure.error
    return own if own and (own.is_for_any_design or sample.is_independent) else None


@dataclass
class Intervals:
    """Gives the intervals of one subset's figures."""

    sample: Sample
    summaries: dict[str, Summaries]  # by model
    level: float
    asked: Mapping[str, str]  # by measure, the name of a method
    resampling: Resampling
    may_draw: bool  # False for one of very many groups and folds
    _delta_errors: dict[tuple[str, Measure], Floats] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> SampleSizes:
        return SampleSizes(self.sample, self.summaries)

    @cached_property
    def why_not_resampled(self) -> str | None:
        """The note of a figure that would need the rows resampled, if they are not to be."""
        sample, replicates = self.sample, self.resampling.asked
        if replicates == 0:
            return say("no_interval.switched_off")
        is_slow = not self.may_draw or len(sample) * len(sample.models) > MOST_ROWS
        if replicates is None and is_slow:
            return say("no_interval.too_slow")
        if sample.units < 2:
            return say("no_interval.one_unit", unit="subject" if sample.subject_count else "row")
        return None

    def warning(self, model: str, measure: Measure) -> str | None:
        """Return why no interval of this measure can be trusted on these rows, if none can."""
        if measure.interval_warning is None:
            return None
        return measure.interval_warning(self.summaries[model]) or None

    def of(
        self, model: str, estimates: dict[Measure, Floats]
    ) -> dict[Measure, list[Interval | None]]:
        """Return the intervals of one model's figures. A figure that is undefined has None."""
        intervals = {
            measure: self._by_first_method(model, measure, values)
            for measure, values in estimates.items()
        }
        lacking = {
            measure: positions
            for measure, values in estimates.items()
            if (positions := _without_interval(values, intervals[measure]))
        }
        # All that need the percentile bootstrap are resampled at once, as they share summaries.
        resampled = [measure for measure in lacking if self.takes_percentiles(model, measure)]
        if resampled and not self.why_not_resampled:
            self.resampling.figures(model, resampled)
        for measure, positions in lacking.items():
            last_resort = self._last_resort(model, measure, estimates[measure])
            for position in positions:
                intervals[measure][position] = last_resort[position]
        return intervals

    def errors(self, model: str, measure: Measure, estimates: Floats) -> Floats:
        """Return the standard error of each figure, or NaN for one that has none.

        It is the measure's own formula, or else the delta method's, or else the spread of the
        bootstrap's replicates. The size of the sample has no say in that, so that the errors of
        centres and of imputations are all of one kind.
        """
        summaries = self.summaries[model]
        errors = np.full(len(estimates), np.nan)
        if measure.why_no_interval or np.isnan(estimates).all():
            return errors
        own = own_error_of(measure, self.sample)
        of_classes = closed_form_errors(measure, own, summaries) if own else errors[:0]
        if len(of_classes) < len(estimates):  # an average has no formula
            if delta_method_of(measure, summaries):
                errors[:] = self._by_influence(model, measure)
            elif self.takes_percentiles(model, measure) and self.resampling.has_drawn(
                model, measure
            ):
                (drawn,) = self.resampling.figures(model, [measure])
                errors[:] = pd.DataFrame(np.where(np.isfinite(drawn), drawn, np.nan)).std(axis=1)
        errors[: len(of_classes)] = of_classes
        return np.where(np.isnan(estimates), np.nan, errors)

    def _by_influence(self, model: str, measure: Measure) -> Floats:
        """Return the delta method's standard errors."""
        if (model, measure) not in self._delta_errors:
            delta = present(measure.delta)
            influence = delta.influence(measure, self.summaries[model])
            errors = standard_errors(influence, self.sample, delta.is_corrected)
            self._delta_errors[model, measure] = errors
        return self._delta_errors[model, measure]

    def takes_percentiles(self, model: str, measure: Measure) -> bool:
        """Return whether a measure's general method is the percentile bootstrap."""
        is_asked = self.asked.get(measure.name) == "bootstrap"
        has_delta_method = delta_method_of(measure, self.summaries[model]) is not None
        return measure.can_be_resampled and (is_asked or not has_delta_method)

    def _by_first_method(
        self, model: str, measure: Measure, estimates: Floats
    ) -> list[Interval | None]:
        """Return each figure's interval by the first of the `_methods` that gives it one."""
        intervals: list[Interval | None] = [None] * len(estimates)
        lacking = _without_interval(estimates, intervals)
        if not lacking:
            return intervals
        for method in self._methods(model, measure, estimates):
            for position, interval in enumerate(method()):
                if position in lacking:
                    intervals[position] = interval
            lacking = _without_interval(estimates, intervals)
            if not lacking:
                break
        return intervals

    def _methods(self, model: str, measure: Measure, estimates: Floats) -> Iterator[Method]:
        """Yield a measure's methods in order of preference, as at the top of this file."""
        asked = self.asked.get(measure.name)
        for form in self._closed_forms(model, measure):
            yield partial(self._by_closed_form, model, measure, form, must_hold=not asked)

        delta = delta_method_of(measure, self.summaries[model])
        if delta is None or asked == "bootstrap":
            return
        if asked not in GENERAL and any(self.sizes.is_ordinary(model, measure)):
            yield partial(self._by_delta, model, measure, estimates, must_hold=True)

        if asked not in (STANDARD, *GENERAL) and self._is_filled_by_subjects(model, measure):
            yield partial(self._by_delta_with_t, model, measure, estimates)

        if asked not in (STANDARD, "delta"):
            # Drawing tables costs the same however many the rows, so MOST_ROWS does not apply.
            replicates = self.resampling.asked
            may_draw_tables = self.may_draw if replicates is None else replicates > 0
            if isinstance(delta.basis, FunctionOfTable) and may_draw_tables:
                yield partial(self._by_dirichlet, model, measure, estimates, delta.basis)
            if isinstance(delta.basis, FunctionOfMeans) and not self.why_not_resampled:
                yield partial(self._by_bootstrap_t, model, measure, estimates, delta.basis)

        yield partial(self._by_delta, model, measure, estimates, must_hold=False)

    def _is_filled_by_subjects(self, model: str, measure: Measure) -> bool:
        """Return whether enough subjects have each kind of error to show how the errors cluster."""
        delta, summaries = present(measure.delta), self.summaries[model]
        if self.sample.subjects is None or not isinstance(delta.basis, FunctionOfTable):
            return False
        if delta.basis.is_well_filled(summaries):
            return True
        if self.sizes.rests_on_each_class(measure):
            return False
        influence = delta.influence(measure, summaries).of_rows(0)
        return units_behind(influence, self.sample) >= FEWEST_BEHIND_AN_ERROR

    def _closed_forms(self, model: str, measure: Measure) -> list[ClosedForm]:
        """Return the closed forms that exist for these rows, and that `intervals` allows."""
        forms = [
            form
            for form in measure.closed_forms
            if form.is_for_any_design or self.sample.is_independent
            if form.exists(self.summaries[model].rows)
        ]
        asked = self.asked.get(measure.name)
        if asked == STANDARD:
            return [form for form in forms if not form.is_for_small_samples]
        if asked:
            return [form for form in forms if form.name == asked]
        return forms

    def _by_closed_form(
        self, model: str, measure: Measure, form: ClosedForm, must_hold: bool
    ) -> list[Interval | None]:
        """Return a closed form's intervals. Where it does not hold, they are None or have a
        caution.
        """
        holds = self._where_it_holds(model, measure, form, is_by_default=must_hold)
        if must_hold and not holds.any():
            return []
        lows, highs = closed_form_limits(measure, form, self.summaries[model], self.level)
        intervals: list[Interval | None] = []
        for low, high, does_hold in zip(lows.tolist(), highs.tolist(), holds.tolist(), strict=True):
            if low <= high and (does_hold or not must_hold):
                caution = None if does_hold else self.sizes.why_small(measure, len(intervals))
                intervals.append(Interval(low, high, form.method, caution=caution))
            else:
                intervals.append(None)
        return intervals

    def _where_it_holds(
        self, model: str, measure: Measure, form: ClosedForm, is_by_default: bool
    ) -> Flags:
        """Return whether a closed form suits each class's figure, or the only one. No average has
        one.
        """
        summary = self.summaries[model][measure.summary]
        is_by_class = bool(measure.summary.averages)
        figures = len(self.sample.task.levels) if is_by_class else 1
        holds = np.ones(figures, dtype=np.bool_)
        if form.holds:
            holds &= np.ravel(summary.map(form.holds) if is_by_class else form.holds(summary))
        if form.is_for_small_samples:
            if is_by_default:  # an ordinary sample goes on to the usual method
                holds &= ~np.array(self.sizes.is_ordinary(model, measure)[:figures])
        elif measure.closed_forms[0].is_for_small_samples:  # so this one is for ordinary samples
            holds &= self.sizes.is_ordinary(model, measure)[:figures]
        return holds

    def _by_delta(
        self, model: str, measure: Measure, estimates: Floats, must_hold: bool
    ) -> list[Interval | None]:
        """Return Wald's intervals on the measure's scale. In a small sample, None or with a
        caution.
        """
        scale, errors = SCALES[present(measure.delta).scale], self._by_influence(model, measure)
        limits = scale.limits(estimates, errors, normal_quantiles(self.level))
        intervals = _within_range(measure, estimates, limits, DELTA)
        for position, holds in enumerate(self.sizes.is_ordinary(model, measure)):
            if (interval := intervals[position]) and not holds:
                intervals[position] = (
                    None if must_hold else self._doubted(interval, measure, position)
                )
        return intervals

    def _doubted(self, interval: Interval, measure: Measure, position: int = 0) -> Interval:
        """Return an interval with the caution that says in what way the sample is too small."""
        return interval._replace(caution=self.sizes.why_small(measure, position))

    def _by_delta_with_t(
        self, model: str, measure: Measure, estimates: Floats
    ) -> list[Interval | None]:
        """Return Student's intervals on a scale that opens the measure's range.

        For a proportion this is `survey::svyciprop(method = "logit")`, on the degrees of
        freedom that a test of the figure has.
        """
        scale, errors = SCALES[scale_for(measure.range)], self._by_influence(model, measure)
        t = np.asarray(special.stdtrit(self.sizes.degrees(measure), (1 + self.level) / 2), float)
        limits = scale.limits(estimates, errors, (-t, t))
        return _within_range(measure, estimates, limits, DELTA_WITH_T)

    def _by_dirichlet(
        self, model: str, measure: Measure, estimates: Floats, table: FunctionOfTable
    ) -> list[Interval | None]:
        """Return the quantiles of the figures over tables drawn from the Dirichlet posterior."""
        task, summaries = self.sample.task, self.summaries[model]
        priors = [
            prior_rows(len(task.levels), which.label is not None)
            for which in classes_and_averages(measure, task)
        ]
        by_prior = {
            worth: values_of(measure, self.resampling.tables(table, summaries, worth)).T
            for worth in set(priors)
        }
        drawn = np.array([by_prior[worth][position] for position, worth in enumerate(priors)])
        intervals = _within_range(measure, estimates, quantiles(drawn, self.level), DIRICHLET)
        # With many thin classes, the prior is spread too thinly over the cells to keep the level.
        sizes = self.sizes.of_observed_classes
        fewest = ORDINARY_CLASS // 2
        is_thin = len(sizes) > 3 and bool(sizes.mean() < fewest)
        caution = say("caution.thin_classes", fewest=fewest) if is_thin else None
        return [interval and interval._replace(caution=caution) for interval in intervals]

    def _by_bootstrap_t(
        self, model: str, measure: Measure, estimates: Floats, means: FunctionOfMeans
    ) -> list[Interval | None]:
        """Return the studentised bootstrap's interval (Davison and Hinkley 1997, section 5.2).

        It is Wald's, with the quantiles of the replicates' own t statistics in place of ±z.
        """
        scale = SCALES[present(measure.delta).scale]
        error, pivots = self.resampling.studentised(means, self.summaries[model].rows, scale)
        low, high = quantiles(pivots[None], self.level)
        limits = scale.limits(estimates, error, (-high, -low))
        (interval,) = _within_range(measure, estimates, limits, STUDENTISED)

        sizes = self.sizes
        has_few_events = len(sizes.of_classes) == 2 and sizes.of_classes.min() < FEWEST_IN_A_CLASS
        has_many_undefined = np.isfinite(pivots).mean() <= self.level
        if interval and (sizes.of_all < FEWEST_UNITS or has_few_events or has_many_undefined):
            return [self._doubted(interval, measure)]
        return [interval]

    def _last_resort(self, model: str, measure: Measure, estimates: Floats) -> list[Interval]:
        """Return the percentile bootstrap's intervals, or else the reason why there are none."""
        if measure.why_no_interval:
            note = say("no_interval.of_measure", reason=measure.why_no_interval)
        elif not self.takes_percentiles(model, measure):
            note = say("no_interval.no_variation")
        elif self.why_not_resampled:
            note = self.why_not_resampled
        else:
            return list(self._by_percentiles(model, measure, estimates))
        return [Interval(note=note)] * len(estimates)

    def _by_percentiles(
        self, model: str, measure: Measure, estimates: Floats
    ) -> Iterator[Interval]:
        """Yield the quantiles of each figure over the replicates in which it is defined."""
        (drawn,) = self.resampling.figures(model, [measure])
        replicates = drawn.shape[-1]
        intervals = _within_range(measure, estimates, quantiles(drawn, self.level), PERCENTILE)
        is_ordinary = self.sizes.is_ordinary(model, measure)
        for position, interval in enumerate(intervals):
            undefined = int(np.count_nonzero(~np.isfinite(drawn[position])))
            counts = {"undefined": undefined, "replicates": replicates}
            if interval is not None and undefined <= replicates / 2:
                note = say("note.undefined_replicates", **counts) if undefined else ""
                noted = interval._replace(note=note)
                yield noted if is_ordinary[position] else self._doubted(noted, measure, position)
            elif undefined:
                yield Interval(note=say("no_interval.undefined_replicates", **counts))
            else:
                yield Interval(note=say("no_interval.no_variation"))


def _without_interval(estimates: Floats, intervals: list[Interval | None]) -> list[int]:
    """Return the positions of the figures that are defined, and have no interval yet."""
    return [
        position
        for position, estimate in enumerate(estimates.tolist())
        if intervals[position] is None and not math.isnan(estimate)
    ]


def _within_range(
    measure: Measure, estimates: Floats, limits: Bounds, method: str
) -> list[Interval | None]:
    """Return limits that the measure can have and that enclose the estimate, or None
    without width.
    """
    least, greatest = measure.range
    # Around 0, the limits themselves cannot show that they differ only by rounding.
    only_rounding = _ROUNDING if measure.range == SIGNED_UNIT else 0.0
    lows, highs = limits
    intervals: list[Interval | None] = []
    for estimate, low, high in zip(estimates.tolist(), lows.tolist(), highs.tolist(), strict=True):
        low = min(max(low, least), greatest)
        high = min(max(high, least), greatest)
        if high - low > only_rounding and not has_no_width(low, high):
            intervals.append(Interval(min(low, estimate), max(high, estimate), method))
        else:
            intervals.append(None)
    return intervals
