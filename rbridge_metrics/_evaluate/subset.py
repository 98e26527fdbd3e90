"""The figures of one subset: its estimates, their intervals, and the notes that
explain any gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import (
    ClassOrAverage,
    Estimate,
    classes_and_averages,
    values_of,
)
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intervals.methods import Interval, Intervals
from rbridge_metrics._intervals.resampling import Resampling
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._tasks.base import Sample, Subset


@dataclass
class SubsetEstimates:
    """One split, group or fold, or all rows, with the measures that each model is to get."""

    subset: Subset
    sample: Sample
    measures: dict[str, list[Measure]]  # by model
    settings: Settings
    methods: dict[str, str]  # of intervals, by measure, where one was asked for
    may_draw: bool
    horizon: float | None = None

    @cached_property
    def summaries(self) -> dict[str, Summaries]:
        return {model: self.sample.summaries(model) for model in self.sample.models}

    @cached_property
    def estimates(self) -> dict[str, dict[Measure, Floats]]:
        """Each model's figures without their intervals."""
        return {
            model: {measure: self._estimate(model, measure) for measure in self.measures[model]}
            for model in self.sample.models
        }

    @cached_property
    def intervals(self) -> Intervals:
        settings = self.settings
        return Intervals(
            sample=self.sample,
            summaries=self.summaries,
            level=settings.conf_level,
            asked=self.methods,
            resampling=Resampling(
                self.sample, settings.seed, settings.bootstrap, self.subset.is_total
            ),
            may_draw=self.may_draw,
        )

    def _estimate(self, model: str, measure: Measure) -> Floats:
        if measure.independent_rows_only and not self.sample.is_independent:
            return np.array([np.nan])
        return values_of(measure, self.summaries[model])

    def figures(self) -> Iterator[Estimate]:
        """Yield every figure of every model, with its interval and its notes."""
        for model, estimates in self.estimates.items():
            for measure, intervals in self.intervals.of(model, estimates).items():
                yield from self._figures_of(model, measure, intervals)

    def _figures_of(
        self, model: str, measure: Measure, intervals: list[Interval | None]
    ) -> Iterator[Estimate]:
        """Yield one measure's figures: its only one, or those of the classes and their averages."""
        task, summaries = self.sample.task, self.summaries[model]
        estimates = self.estimates[model][measure]
        has_no_test = measure.is_p_value and np.isnan(estimates).all()
        remark = "" if has_no_test else self.remark(model, measure)
        warning = self.intervals.warning(model, measure)
        why_unfit = task.why_unfit(measure, summaries)
        may_be_chance = measure.may_be_chance is not None and measure.may_be_chance(summaries)
        used = self.sample.n
        if measure.rests_on is not None:
            used = self.sample.count(measure.rests_on(summaries.rows))

        errors = self.intervals.errors(model, measure, estimates).tolist()

        for which, estimate, error, interval in zip(
            classes_and_averages(measure, task), estimates.tolist(), errors, intervals, strict=True
        ):
            if interval is None:
                interval = Interval(note=self._why_undefined(measure, which, estimates))
            caution = (warning or interval.caution) if interval.method else None
            yield Estimate(
                model=model,
                split=self.subset.split,
                group=self.subset.group,
                fold=self.subset.fold,
                scope="pooled" if self.subset.fold is None else "fold",
                measure=measure.name,
                label=None if which.label is None else task.levels[which.label],
                average=which.average,
                info=measure.info,
                n=used,
                estimate=estimate,
                low=interval.low,
                high=interval.high,
                method=interval.method,
                note=sentences_in_order(caution, interval.note, remark, why_unfit) or None,
                caution=caution,
                unused=self.sample.n - used,
                why_unfit=why_unfit,
                may_be_chance=may_be_chance,
                horizon=self.horizon_of(measure),
                std_error=error,
            )

    def remark(self, model: str, measure: Measure) -> str:
        """Return what a reader should know of a measure's estimates on these rows, if anything."""
        summaries = self.summaries[model]
        return sentences_in_order(
            measure.estimate_note(summaries) if measure.estimate_note else None,
            self.sample.task.estimate_note(measure, summaries),
        )

    def horizon_of(self, measure: Measure) -> float | None:
        """Return the horizon that a measure's figures are of."""
        return None if measure.spans_horizons else self.horizon

    def _why_undefined(self, measure: Measure, which: ClassOrAverage, estimates: Floats) -> str:
        """Return the note of a figure that is NaN. That of an average names the
        classes at fault.
        """
        if which.average not in ("macro", "weighted"):
            return say("note.undefined", reason=measure.undefined)
        levels = self.sample.task.levels
        labels = [levels[code] for code in np.flatnonzero(np.isnan(estimates[: len(levels)]))]
        return say("note.undefined_for_classes", labels=labels, reason=measure.undefined)
