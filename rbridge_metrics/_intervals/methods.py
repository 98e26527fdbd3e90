"""Which method each figure of a subset gets, and its interval or paired test by that method."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio, sum_by
from rbridge_metrics._core.closed_forms import Test, has_no_width, student_test
from rbridge_metrics._core.estimates import classes_and_averages, closed_form, values_of
from rbridge_metrics._core.influence import (
    SCALES,
    Means,
    Table,
    normal_quantiles,
    standard_errors,
    unit_totals,
    unit_weights,
)
from rbridge_metrics._core.measure import ClosedForm, DeltaMethod, Influence, Measure
from rbridge_metrics._core.summary import Summaries, present
from rbridge_metrics._intervals.resampling import Resampling, percentile_test, quantiles
from rbridge_metrics._tasks.base import Sample

# By their names in `intervals`, the methods that are not a measure's own, as results name them.
DELTA, STUDENTISED, DIRICHLET, PERCENTILE = "delta method", "bootstrap-t", "Dirichlet", "bootstrap"
GENERAL = {
    "delta": DELTA,
    "bootstrap-t": STUDENTISED,
    "dirichlet": DIRICHLET,
    "bootstrap": PERCENTILE,
}
RESAMPLED = (STUDENTISED, DIRICHLET, PERCENTILE)
STANDARD = "standard"
PAIRED_Z, PAIRED_T, PAIRED_PERCENTILE = "paired z", "paired t", "paired bootstrap"

# An ordinary sample has so many rows or subjects in each class, or else in all.
ORDINARY_CLASS, ORDINARY_ROWS = 50, 200
MOST_ROWS = 50_000  # of all models together; beyond, the default does not resample rows
MOST_PARTS = 50  # groups and folds, of all models together; beyond, it draws nothing for them
FEWEST_UNITS, FEWEST_IN_A_CLASS = 20, 10  # rows or subjects, for a variance to be trusted
_FEWEST_DIFFERING = 6
_ROUNDING = 1e-9

TOO_FEW = "The cases are too few, or too one-sided, for this method, so it may be too narrow."
_FEW_DIFFER = "A few cases account for most of the difference, so the interval may be too narrow."
_FEW_EVENTS = "The difference rests on few events or non-events, so the interval may be too narrow."


class Interval(NamedTuple):
    low: float = np.nan
    high: float = np.nan
    method: str | None = None
    note: str = ""
    caution: str | None = None


Method = Callable[[], list[Interval | None]]  # of each of a measure's figures, as far as it goes


def no_interval(reason: str) -> Interval:
    return Interval(note=f"No interval: {reason}.")


def offered(measure: Measure) -> list[str]:
    """The names by which `intervals` can ask for this measure's methods."""
    names = [form.name for form in measure.closed_forms]
    if measure.delta:
        basis = type(measure.delta.basis)
        names += ["delta", *["bootstrap-t"] * (basis is Means), *["dirichlet"] * (basis is Table)]
    return names + ["bootstrap"] * measure.can_be_resampled


@dataclass
class Intervals:
    sample: Sample
    summaries: dict[str, Summaries]  # by model
    level: float
    asked: Mapping[str, str]  # by measure, the name of a method
    resampling: Resampling
    may_draw: bool
    _ordinary: dict[tuple[str, Measure], list[bool]] = field(default_factory=dict)

    @cached_property
    def why_not_resampled(self) -> str | None:
        sample, asked = self.sample, self.resampling.asked
        if asked == 0:
            return "resampling is switched off"
        if not asked and (not self.may_draw or len(sample) * len(sample.models) > MOST_ROWS):
            return "a bootstrap would take long here; set its replicates to run it anyway"
        if sample.units < 2:
            return f"a single {'subject' if sample.subject_count else 'row'} cannot be resampled"
        return None

    @cached_property
    def size(self) -> float:
        """The number of rows or subjects, less what unequal weights cost them."""
        if self.sample.is_independent:
            return self.sample.n
        return float(
            self.sample.n / unit_weights(self.sample, np.zeros(len(self.sample), int), 1)[0]
        )

    @cached_property
    def class_sizes(self) -> Floats:
        """Likewise for each class, or for the events over time. It is empty for amounts."""
        sample = self.sample
        if (codes := sample.task.classes_of(sample)) is None:
            return np.empty(0)
        classes = len(sample.task.levels) or 1
        weights = sum_by(codes, sample.row_weights, classes + 1)
        return np.asarray(weights / unit_weights(sample, codes, classes + 1))[:classes]

    @property
    def has_too_few_subjects(self) -> bool:
        """Whether no method keeps its level, as the rows are those of a few subjects."""
        if self.sample.subject_count is None:
            return False
        has_few_events = len(self.class_sizes) in (1, 2) and (
            self.class_sizes.min() < FEWEST_IN_A_CLASS - _ROUNDING
        )
        return bool(self.size < FEWEST_UNITS - _ROUNDING or has_few_events)

    def sizes(self, measure: Measure) -> list[float]:
        """What each figure rests on: the rarest class that it treats apart, or else all rows."""
        sizes, found = self.class_sizes, []
        is_of_rows = measure.delta is not None and isinstance(measure.delta.basis, Means)
        for which in classes_and_averages(measure, self.sample.task):
            if not len(sizes) or (is_of_rows and len(sizes) > 2):
                found.append(self.size * ORDINARY_CLASS / ORDINARY_ROWS)
            elif len(sizes) == 2:
                found.append(sizes.min())
            elif which.label is None:
                found.append(min(sizes[sizes > 0], default=0.0))
            else:
                found.append(sizes[which.label])
        return found

    def is_ordinary(self, name: str, measure: Measure) -> list[bool]:
        """Whether large-sample methods hold for each of its figures."""
        if (name, measure) not in self._ordinary:
            found = [size >= ORDINARY_CLASS - _ROUNDING for size in self.sizes(measure)]
            delta = self._delta(name, measure)
            if any(found) and delta and delta.holds and not delta.holds(self.summaries[name]):
                found = [False] * len(found)
            self._ordinary[name, measure] = found
        return self._ordinary[name, measure]

    def warning(self, name: str, measure: Measure) -> str | None:
        """Why no interval of this measure can be trusted on these rows."""
        return (measure.interval_warning and measure.interval_warning(self.summaries[name])) or None

    def of(
        self, name: str, estimates: dict[Measure, Floats]
    ) -> dict[Measure, list[Interval | None]]:
        """Of one model's figures; None for one that is undefined."""
        found: dict[Measure, list[Interval | None]] = {}
        left: dict[Measure, list[int]] = {}
        for measure, values in estimates.items():
            own = found[measure] = [None] * len(values)
            places = [place for place, value in enumerate(values.tolist()) if value == value]
            for method in self._methods(name, measure, values) if places else ():
                for place, each in enumerate(method()):
                    own[place] = own[place] or (each if place in places else None)
                if not (places := [place for place in places if not own[place]]):
                    break
            left[measure] = places
        resampled = [each for each in left if left[each] and self._takes_percentiles(name, each)]
        if resampled and not self.why_not_resampled:
            self.resampling.figures(name, resampled)
        for measure, places in left.items():
            if places:
                last = self._last_resort(name, measure, estimates[measure], measure in resampled)
                for place in places:
                    found[measure][place] = last[place]
        return found

    def _takes_percentiles(self, name: str, measure: Measure) -> bool:
        is_asked = self.asked.get(measure.name) == "bootstrap"
        return measure.can_be_resampled and (is_asked or not self._delta(name, measure))

    def _delta(self, name: str, measure: Measure) -> DeltaMethod | None:
        delta = measure.delta
        return delta if delta and delta.exists(self.summaries[name].rows) else None

    def _methods(self, name: str, measure: Measure, estimates: Floats) -> Iterator[Method]:
        """In order of preference. A figure takes the first that gives it an interval."""
        asked, delta = self.asked.get(measure.name), self._delta(name, measure)
        forms = [
            f for f in measure.closed_forms if f.is_for_any_design or self.sample.is_independent
        ]
        forms = [each for each in forms if each.exists(self.summaries[name].rows)]
        if asked == STANDARD:
            forms = [each for each in forms if not each.is_for_small_samples]
        elif asked:
            forms = [each for each in forms if each.name == asked]
        for form in forms:
            yield partial(self._by_closed_form, name, measure, form, must_hold=not asked)
        if delta is None or asked == "bootstrap":
            return
        by_delta = partial(self._by_delta, name, measure, estimates)
        if asked not in GENERAL and any(self.is_ordinary(name, measure)):
            yield partial(by_delta, must_hold=True)
        if asked not in (STANDARD, "delta"):
            asks = self.resampling.asked
            if isinstance(delta.basis, Table) and (asks or (asks is None and self.may_draw)):
                yield partial(self._by_dirichlet, name, measure, estimates, delta.basis)
            if isinstance(delta.basis, Means) and not self.why_not_resampled:
                yield partial(self._by_bootstrap_t, name, measure, estimates, delta.basis)
        yield partial(by_delta, must_hold=False)

    def _by_closed_form(
        self, name: str, measure: Measure, form: ClosedForm, must_hold: bool
    ) -> list[Interval | None]:
        of = self.summaries[name]
        made, places = (
            of[measure.summary],
            len(of.rows.task.levels) if measure.summary.averages else 1,
        )
        holds = np.ones(places, dtype=np.bool_)
        if form.holds:
            holds &= np.ravel(
                made.map(form.holds) if measure.summary.averages else form.holds(made)
            )
        if must_hold and form.is_for_small_samples:
            holds &= ~np.array(self.is_ordinary(name, measure)[:places])
        elif not form.is_for_small_samples and measure.closed_forms[0].is_for_small_samples:
            holds &= self.is_ordinary(name, measure)[:places]
        if must_hold and not holds.any():
            return []
        lows, highs = (each.tolist() for each in closed_form(measure, form, of, self.level))
        return [
            Interval(low, high, form.method, caution=None if it_holds else TOO_FEW)
            if low <= high and (it_holds or not must_hold)
            else None
            for low, high, it_holds in zip(lows, highs, holds.tolist(), strict=True)
        ]

    def _by_delta(
        self, name: str, measure: Measure, estimates: Floats, must_hold: bool
    ) -> list[Interval | None]:
        delta, holds = present(measure.delta), self.is_ordinary(name, measure)
        influence = delta.influence(measure, self.summaries[name])
        errors = standard_errors(influence, self.sample, delta.is_corrected)
        limits = SCALES[delta.scale].limits(estimates, errors, normal_quantiles(self.level))
        found = _within_range(measure, estimates, limits, DELTA)
        return [
            each if it_holds else None if must_hold or not each else each._replace(caution=TOO_FEW)
            for each, it_holds in zip(found, holds, strict=True)
        ]

    def _by_dirichlet(
        self, name: str, measure: Measure, estimates: Floats, table: Table
    ) -> list[Interval | None]:
        drawn = values_of(measure, self.resampling.tables(table, self.summaries[name])).T
        found = _within_range(measure, estimates, quantiles(drawn, self.level), DIRICHLET)
        sizes = self.class_sizes[self.class_sizes > 0]
        if len(sizes) > 3 and sizes.mean() < ORDINARY_CLASS / 2:
            return [each and each._replace(caution=TOO_FEW) for each in found]
        return found

    def _by_bootstrap_t(
        self, name: str, measure: Measure, estimates: Floats, means: Means
    ) -> list[Interval | None]:
        scale = SCALES[present(measure.delta).scale]
        error, pivots = self.resampling.studentised(means, self.summaries[name].rows, scale)
        low, high = quantiles(pivots[None], self.level)
        limits = scale.limits(estimates, error, (-high, -low))
        (found,) = _within_range(measure, estimates, limits, STUDENTISED)
        is_sound = self.size >= FEWEST_UNITS and np.isfinite(pivots).mean() > self.level
        if len(self.class_sizes) == 2:
            is_sound &= self.class_sizes.min() >= FEWEST_IN_A_CLASS
        return [found and found._replace(caution=None if is_sound else TOO_FEW)]

    def _last_resort(
        self, name: str, measure: Measure, estimates: Floats, is_resampled: bool
    ) -> list[Interval]:
        """The percentile bootstrap, or else the reason why there is no interval."""
        flat = no_interval("these rows show no variation from which to tell its width")
        if not is_resampled:
            return [
                no_interval(measure.why_no_interval) if measure.why_no_interval else flat
            ] * len(estimates)
        if self.why_not_resampled:
            return [no_interval(self.why_not_resampled)] * len(estimates)
        (drawn,), found = self.resampling.figures(name, [measure]), []
        intervals = _within_range(measure, estimates, quantiles(drawn, self.level), PERCENTILE)
        undefined = np.count_nonzero(~np.isfinite(drawn), axis=-1).tolist()
        for each, lost, holds in zip(
            intervals, undefined, self.is_ordinary(name, measure), strict=True
        ):
            gaps = f"{lost:,} of {drawn.shape[-1]:,} replicates were undefined"
            if lost > drawn.shape[-1] / 2 or each is None:
                found.append(no_interval(gaps) if lost else flat)
            else:
                note = f"{gaps} and left out." if lost else ""
                found.append(each._replace(note=note, caution=None if holds else TOO_FEW))
        return found

    def paired(
        self, names: tuple[str, str], measure: Measure, place: int, difference: float
    ) -> tuple[Test, str | None, str | None]:
        """The test of the first model's figure minus the second's, its method and any caution."""
        model, baseline = (self.summaries[name] for name in names)
        asked, test = self.asked.get(measure.name), measure.paired
        is_average = classes_and_averages(measure, self.sample.task)[place].average
        if test and self.sample.is_independent and not is_average and asked not in GENERAL:
            holds = test.holds is None or (test.holds(model) and test.holds(baseline))
            if holds or asked in (STANDARD, test.method.casefold()):
                found = test.run(model, baseline, difference, self.level)
                if not np.isnan(found[2]):
                    return found, test.method, None if holds else TOO_FEW
        is_ordinary = all(self.is_ordinary(name, measure)[place] for name in names)
        if not self._takes_percentiles(names[0], measure):
            is_normal = is_ordinary or asked == STANDARD
            degrees = np.inf if is_normal else self.degrees(measure)
            found, differing = self._paired_delta(names, measure, place, difference, degrees)
            if base := measure.tested_as:
                gap = values_of(base, model)[place] - values_of(base, baseline)[place]
                (*limits, p_value), differing = self._paired_delta(names, base, place, gap, degrees)
                # This difference is a multiple of that one, and so are its limits.
                low, high = np.sort(np.multiply(limits, difference / gap)) if gap else found[:2]
                found = low, high, p_value
            caution = None
            if differing < _FEWEST_DIFFERING:
                has_few_events = len(self.class_sizes) in (1, 2) and not is_ordinary
                caution = _FEW_EVENTS if has_few_events else _FEW_DIFFER
            if (is_normal and not is_ordinary) or not self._can_compare(names, measure, place):
                caution = TOO_FEW
            return found, PAIRED_Z if is_normal else PAIRED_T, caution
        if not self.why_not_resampled:
            ours, theirs = (self.resampling.figures(name, [measure])[0][place] for name in names)
            if np.isfinite(ours - theirs).mean() >= 0.5:
                found = percentile_test(ours, theirs, self.level)
                return found, PAIRED_PERCENTILE, None if is_ordinary else TOO_FEW
        return (np.nan, np.nan, np.nan), None, None

    def _can_compare(self, names: tuple[str, str], measure: Measure, place: int) -> bool:
        delta = present(measure.delta)
        if isinstance(delta.basis, Table):
            return all(delta.basis.is_well_filled(self.summaries[name]) for name in names)
        return self.sizes(measure)[place] >= delta.fewest_to_compare

    def degrees(self, measure: Measure) -> float:
        """Of a paired t test: from all rows for a mean, and otherwise from the rarest class."""
        is_mean = isinstance(present(measure.delta).basis, Means)
        sizes = self.class_sizes[self.class_sizes > 0]
        return max((self.size if is_mean or not len(sizes) else sizes.min()) - 1, 1)

    def _paired_delta(
        self, names: tuple[str, str], measure: Measure, place: int, gap: float, degrees: float
    ) -> tuple[Test, float]:
        """The test, and how many rows or subjects its standard error rests on (Satterthwaite's)."""
        delta, sample = present(measure.delta), self.sample
        ours, theirs = (delta.influence(measure, self.summaries[n]).of_rows(place) for n in names)
        error = standard_errors(Influence(ours - theirs), sample, delta.is_corrected)[0]
        error *= error > _ROUNDING * abs(gap)
        squares = unit_totals(ours - theirs, sample)[0] ** 2
        repeats = sample.counts if sample.subjects is None and sample.counts is not None else 1
        shares = ratio(squares, squares.sum())
        return student_test(gap, error, degrees, self.level), 1 / np.sum(shares**2 / repeats)


def _within_range(
    measure: Measure, estimates: Floats, limits: Bounds, method: str
) -> list[Interval | None]:
    """Limits that are possible and enclose the estimate. Those without width are no interval."""
    (least, most), found = measure.range, list[Interval | None]()
    for estimate, *ends in zip(
        estimates.tolist(), *(each.tolist() for each in limits), strict=True
    ):
        low, high = (min(max(end, least), most) for end in ends)
        is_wide = low < high and not has_no_width(low, high)
        found.append(Interval(min(low, estimate), max(high, estimate), method) if is_wide else None)
    return found
