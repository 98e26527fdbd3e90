"""The figures of one subset: estimates, intervals and the notes that explain their gaps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.estimates import (
    ClassOrAverage,
    Estimate,
    classes_and_averages,
    closed_form,
    values_of,
)
from rbridge_metrics._core.measure import ClosedForm, Measure, NoInterval
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._errors import listed
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intervals.bootstrap import (
    Bootstrap,
    EstimateKey,
    Replicates,
    expanded_tail,
    interval,
)
from rbridge_metrics._tasks.base import Sample, Subset

FEWEST_UNITS = 7
# On average, for a mean over classes. In a difference of scores, two models' biases do not cancel.
FEWEST_IN_A_CLASS, FEWEST_IN_A_CLASS_TO_COMPARE = 4, 8


class Interval(NamedTuple):
    low: float = np.nan
    high: float = np.nan
    method: str | None = None
    note: str = ""
    caution: str | None = None


def doubt(method: str) -> str:
    return (
        f"These rows are too few, or too one-sided, for this method ({method}), so the interval "
        "may be too narrow. The default method, with the bootstrap left on, allows for that."
    )


def closed_form_intervals(
    measure: Measure, summaries: Summaries, level: float, name: str | None, must_hold: bool
) -> dict[int, Interval]:
    """By the figure's place. Unless it must hold, the first may stand with a caution."""
    sound: dict[int, Interval] = {}
    doubtful: dict[int, Interval] = {}
    for form in (each for each in measure.closed_forms if name in (None, each.name)):
        holds = _holds(measure, form, summaries)
        is_strict = must_hold or not (name or form.is_last_resort)
        if is_strict and holds is not None and not any(holds):
            continue
        lows, highs = closed_form(measure, form, summaries, level)
        for place, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
            if low <= high and (holds is None or holds[place]):
                sound.setdefault(place, Interval(low, high, form.method))
            elif low <= high and not is_strict:
                doubtful.setdefault(place, Interval(low, high, form.method, "", doubt(form.method)))
        if holds is None or len(sound) == len(holds):
            break
    return doubtful | sound


def _holds(measure: Measure, form: ClosedForm, summaries: Summaries) -> list[bool] | None:
    if form.holds is None:
        return None
    made = summaries[measure.summary]
    return list(np.ravel(made.map(form.holds) if measure.summary.averages else form.holds(made)))


def no_interval(reason: str) -> Interval:
    return Interval(note=f"No interval: {reason}.")


def why_not_resampled(sample: Sample, replicates: int, asked: int | None) -> str | None:
    if asked == 0:
        return "resampling is switched off"
    if replicates == 0:
        return "the default bootstrap would take too long here; set its replicates to run it anyway"
    if (sample.subject_count or sample.n) < 2:
        return f"a single {'subject' if sample.subject_count else 'row'} cannot be resampled"
    return None


def replicates_warning(
    bootstrap: Bootstrap, figure: EstimateKey, is_paired: bool = False
) -> str | None:
    sample, units = bootstrap.sample, bootstrap.units
    noun = "subjects" if sample.subject_count else "rows"
    if units < FEWEST_UNITS:
        count = sample.subject_count or sample.n
        fewer = f"There are only {count:,} {noun}"
        if count >= FEWEST_UNITS:
            fewer = f"The {count:,} {noun} weigh so unequally that they count as {units:.1f}"
        return f"{fewer}, so the interval may be too narrow. Evaluate on more {noun}."
    compares_scores = is_paired and not bootstrap.kind(figure).of_table
    fewest = FEWEST_IN_A_CLASS_TO_COMPARE if compares_scores else FEWEST_IN_A_CLASS
    if sample.n < fewest * bootstrap.means(figure):
        return (
            f"The classes average fewer than {fewest} rows each, so the interval of a mean over "
            "classes may be too narrow. Read accuracy or kappa instead."
        )
    return None


def resampled(
    bootstrap: Bootstrap, estimates: dict[EstimateKey, float], level: float
) -> dict[EstimateKey, Interval]:
    """The intervals of these figures, all at once."""
    drawn = Replicates(*map(np.array, zip(*bootstrap.of(estimates), strict=True)))
    means = np.array([bootstrap.means(figure) for figure in estimates])
    tails = expanded_tail(level, bootstrap.interval_units, means)
    ranges = np.array([figure.measure.range for figure in estimates]).T
    low, high = interval(drawn, np.array(list(estimates.values())), tails, ranges)
    low = np.where([figure.measure.is_inflated for figure in estimates], ranges[0], low)
    undefined = np.isnan(drawn.values).sum(axis=-1)
    found = zip(estimates, low.tolist(), high.tolist(), undefined.tolist(), strict=True)
    return {figure: _interval(bootstrap, figure, *each) for figure, *each in found}


def _interval(
    bootstrap: Bootstrap, figure: EstimateKey, low: float, high: float, undefined: int
) -> Interval:
    gaps = f"{undefined:,} of {bootstrap.replicates:,} replicates were undefined"
    if undefined > bootstrap.replicates / 2:
        return no_interval(gaps)
    if has_no_width(low, high):
        return no_interval("these rows show no variation from which to tell its width")
    note = f"{gaps} and left out." if undefined else ""
    return Interval(low, high, bootstrap.method, note, replicates_warning(bootstrap, figure))


@dataclass
class SubsetEstimates:
    subset: Subset
    sample: Sample
    measures: dict[str, list[Measure]]
    settings: Settings
    methods: dict[str, str]  # by measure, where one was asked for
    replicates: int

    @cached_property
    def summaries(self) -> dict[str, Summaries]:
        return {name: self.sample.summaries(name) for name in self.sample.models}

    @cached_property
    def estimates(self) -> dict[tuple[str, str], Floats]:
        """By model and measure."""
        return {
            (name, measure.name): self._estimate(name, measure)
            for name in self.sample.models
            for measure in self.measures[name]
        }

    @cached_property
    def bootstrap(self) -> Bootstrap:
        is_bounded = self.settings.bootstrap is None
        return Bootstrap(
            self.sample, self.summaries, self.replicates, self.settings.seed, is_bounded
        )

    @cached_property
    def why_not_resampled(self) -> str | None:
        return why_not_resampled(self.sample, self.replicates, self.settings.bootstrap)

    def _estimate(self, model: str, measure: Measure) -> Floats:
        if measure.independent_rows_only and not self.sample.is_independent:
            return np.array([np.nan])
        return values_of(measure, self.summaries[model])

    def figures(self) -> Iterator[Estimate]:
        task, n, intervals = self.sample.task, self.sample.n, self._intervals()
        where = (*self.subset, "pooled" if self.subset.fold is None else "fold")
        for model in self.sample.models:
            for measure in self.measures[model]:
                estimates, estimate_note = (
                    self.estimates[model, measure.name],
                    self._estimate_note(model, measure),
                )
                figures = classes_and_averages(measure, task)
                for place, (which, estimate) in enumerate(
                    zip(figures, estimates.tolist(), strict=True)
                ):
                    each = intervals.get(EstimateKey(model, measure, place)) or Interval(
                        note=self._why_undefined(measure, which, estimates)
                    )
                    caution = each.method and (self.caution(model, measure) or each.caution)
                    label = None if which.label is None else task.levels[which.label]
                    note = " ".join(filter(None, [caution, each.note, estimate_note])) or None
                    yield Estimate(
                        *(model, *where, measure.name, label, which.average, measure.info, n),
                        *(estimate, each.low, each.high, each.method, note, caution),
                    )

    def caution(self, model: str, measure: Measure) -> str | None:
        """Why no interval of this measure can be trusted on these rows."""
        return (
            measure.interval_warning and measure.interval_warning(self.summaries[model])
        ) or None

    def _estimate_note(self, model: str, measure: Measure) -> str:
        summaries = self.summaries[model]
        own = measure.estimate_note(summaries) if measure.estimate_note else ""
        return f"{own} {self.sample.task.estimate_note(measure, summaries)}".strip()

    def _why_undefined(self, measure: Measure, which: ClassOrAverage, estimates: Floats) -> str:
        levels = self.sample.task.levels
        if which.average in ("macro", "weighted"):
            gaps = [levels[code] for code in np.flatnonzero(np.isnan(estimates[: len(levels)]))]
            return f"Undefined for {listed(gaps, most=3)}: {measure.undefined}."
        return f"Undefined: {measure.undefined}."

    def _intervals(self) -> dict[EstimateKey, Interval]:
        """Of the figures that are defined: a closed form where one holds, and else resampled."""
        found, left, level = {}, {}, self.settings.conf_level
        for model in self.sample.models:
            for measure in self.measures[model]:
                estimates = enumerate(self.estimates[model, measure.name].tolist())
                defined = {place: each for place, each in estimates if not math.isnan(each)}
                name, closed = self.methods.get(measure.name), {}
                if defined and (self.sample.is_independent or measure.has_interval_for_any_design):
                    must_hold = not (name or self.why_not_resampled)
                    closed = closed_form_intervals(
                        measure, self.summaries[model], level, name, must_hold
                    )
                for place, estimate in defined.items():
                    figure, each = EstimateKey(model, measure, place), closed.get(place)
                    if isinstance(measure.interval, NoInterval):
                        found[figure] = no_interval(measure.interval.reason)
                    elif each:
                        found[figure] = each
                    elif measure.has_interval_for_any_design:
                        found[figure] = no_interval("the rows do not vary")
                    elif self.why_not_resampled:
                        found[figure] = no_interval(self.why_not_resampled)
                    else:
                        left[figure] = estimate
        return found | resampled(self.bootstrap, left, level) if left else found
