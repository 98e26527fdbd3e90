"""The figures of one subset: estimates, intervals and the notes that explain their gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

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
from rbridge_metrics._errors import listed
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intervals.methods import Interval, Intervals
from rbridge_metrics._intervals.resampling import Resampling
from rbridge_metrics._tasks.base import Sample, Subset
from rbridge_metrics._tasks.binary.thresholds import as_given, at_each_threshold

_AT_A_THRESHOLD = ("model", "measure", "estimate", "low", "high", "method", "caution")


@dataclass
class SubsetEstimates:
    subset: Subset
    sample: Sample
    measures: dict[str, list[Measure]]
    settings: Settings
    methods: dict[str, str]  # by measure, where one was asked for
    may_draw: bool

    @cached_property
    def summaries(self) -> dict[str, Summaries]:
        return {name: self.sample.summaries(name) for name in self.sample.models}

    @cached_property
    def estimates(self) -> dict[str, dict[Measure, Floats]]:
        return {
            name: {measure: self._estimate(name, measure) for measure in self.measures[name]}
            for name in self.sample.models
        }

    @cached_property
    def intervals(self) -> Intervals:
        settings, sample = self.settings, self.sample
        draws = Resampling(sample, settings.seed, settings.bootstrap, self.subset.is_total)
        return Intervals(
            sample, self.summaries, settings.conf_level, self.methods, draws, self.may_draw
        )

    def _estimate(self, model: str, measure: Measure) -> Floats:
        if measure.independent_rows_only and not self.sample.is_independent:
            return np.array([np.nan])
        return values_of(measure, self.summaries[model])

    def figures(self) -> Iterator[Estimate]:
        task, n = self.sample.task, self.sample.n
        split, group, fold = self.subset
        scope = "pooled" if fold is None else "fold"
        for model, by_measure in self.estimates.items():
            for measure, intervals in self.intervals.of(model, by_measure).items():
                estimates, remark = by_measure[measure], self._estimate_note(model, measure)
                warning = self.intervals.warning(model, measure)
                why_unfit = task.why_unfit(measure, self.summaries[model])
                used = n
                if measure.rests_on is not None:
                    used = self.sample.count(measure.rests_on(self.summaries[model].rows))
                figures = classes_and_averages(measure, task)
                for which, estimate, found in zip(
                    figures, estimates.tolist(), intervals, strict=True
                ):
                    each = found or Interval(note=self._why_undefined(measure, which, estimates))
                    caution = each.method and (warning or each.caution)
                    label = None if which.label is None else task.levels[which.label]
                    note = " ".join(filter(None, [caution, each.note, remark, why_unfit])) or None
                    yield Estimate(
                        model=model,
                        split=split,
                        group=group,
                        fold=fold,
                        scope=scope,
                        measure=measure.name,
                        label=label,
                        average=which.average,
                        info=measure.info,
                        n=used,
                        estimate=estimate,
                        low=each.low,
                        high=each.high,
                        method=each.method,
                        note=note,
                        caution=caution,
                        unused=n - used,
                        why_unfit=why_unfit,
                    )

    def at_thresholds(self, model: str) -> Iterator[dict[str, Any]]:
        """The rows of that table, by the same methods and draws as the main figures."""
        for sample, measures in at_each_threshold(self.sample, model):
            cut, rows = replace(self, sample=sample, measures={model: measures}), sample.rows(model)
            for each in cut.figures():
                if each.is_main(sample.task.positive_label):
                    row = {name: getattr(each, name) for name in _AT_A_THRESHOLD}
                    yield row | {"threshold": as_given(rows.threshold, rows.model)}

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
