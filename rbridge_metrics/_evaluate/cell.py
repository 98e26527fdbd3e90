"""The figures of one cell: estimates, intervals and the notes that explain their gaps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core import figures
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.figures import Figure, Slot
from rbridge_metrics._core.measure import Measure, NoInterval
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Cell, Sample
from rbridge_metrics._errors import listed
from rbridge_metrics._evaluate.resampling import no_interval, resampled, why_not_resampled
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intervals.bootstrap import Bootstrap, Wanted
from rbridge_metrics._intervals.choosing import Interval, closed_forms

Key = tuple[str, str]  # model, measure


@dataclass
class CellFigures:
    cell: Cell
    sample: Sample
    measures: dict[str, list[Measure]]
    settings: Settings
    methods: dict[str, str]  # by measure, where one was asked for
    replicates: int

    @cached_property
    def summaries(self) -> dict[str, Summaries]:
        return {name: self.sample.summaries(name) for name in self.sample.models}

    @cached_property
    def estimates(self) -> dict[Key, Floats]:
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
        return figures.estimates(measure, self.summaries[model])

    def figures(self) -> Iterator[Figure]:
        task, n, intervals = self.sample.task, self.sample.n, self._intervals()
        where = (*self.cell, "pooled" if self.cell.fold is None else "fold")
        for model in self.sample.models:
            for measure in self.measures[model]:
                estimates, caveat = (
                    self.estimates[model, measure.name],
                    self._caveat(model, measure),
                )
                slots = figures.slots(measure, task)
                for place, (slot, estimate) in enumerate(
                    zip(slots, estimates.tolist(), strict=True)
                ):
                    each = intervals.get(Wanted(model, measure, place)) or Interval(
                        note=self._why_undefined(measure, slot, estimates)
                    )
                    caution = each.method and (self.caution(model, measure) or each.caution)
                    label = None if slot.label is None else task.levels[slot.label]
                    note = " ".join(filter(None, [caution, each.note, caveat])) or None
                    yield Figure(
                        *(model, *where, measure.name, label, slot.average, measure.about, n),
                        *(estimate, each.low, each.high, each.method, note, caution),
                    )

    def caution(self, model: str, measure: Measure) -> str | None:
        """Why no interval of this measure can be trusted on these rows."""
        return (measure.caution and measure.caution(self.summaries[model])) or None

    def _caveat(self, model: str, measure: Measure) -> str:
        summaries = self.summaries[model]
        own = measure.caveat(summaries) if measure.caveat else ""
        return f"{own} {self.sample.task.caveat(measure, summaries)}".strip()

    def _why_undefined(self, measure: Measure, slot: Slot, estimates: Floats) -> str:
        levels = self.sample.task.levels
        if slot.average in ("macro", "weighted"):
            gaps = [levels[code] for code in np.flatnonzero(np.isnan(estimates[: len(levels)]))]
            return f"Undefined for {listed(gaps, most=3)}: {measure.undefined}."
        return f"Undefined: {measure.undefined}."

    def _intervals(self) -> dict[Wanted, Interval]:
        """Of the figures that are defined: a closed form where one holds, and else resampled."""
        found, left, level = {}, {}, self.settings.conf_level
        for model in self.sample.models:
            for measure in self.measures[model]:
                estimates = enumerate(self.estimates[model, measure.name].tolist())
                defined = {place: each for place, each in estimates if not math.isnan(each)}
                name, closed = self.methods.get(measure.name), {}
                if defined and (self.sample.is_independent or measure.has_interval_for_any_design):
                    must_hold = not (name or self.why_not_resampled)
                    closed = closed_forms(measure, self.summaries[model], level, name, must_hold)
                for place, estimate in defined.items():
                    figure, each = Wanted(model, measure, place), closed.get(place)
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
