"""The figures of one cell: estimates, intervals and the notes that explain their gaps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rbridge_metrics._core import figures
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.figures import Figure, Slot
from rbridge_metrics._core.measure import Analytic, Measure, NoInterval
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Cell, Sample
from rbridge_metrics._errors import listed
from rbridge_metrics._intervals.closed_forms import has_no_width
from rbridge_metrics._intervals.draws import percentile_interval

Key = tuple[str, str]  # model, measure


@dataclass(frozen=True)
class Interval:
    low: float = np.nan
    high: float = np.nan
    method: str | None = None
    note: str = ""
    caution: str | None = None


def _none(reason: str) -> Interval:
    return Interval(note=f"No interval: {reason}.")


@dataclass
class CellFigures:
    cell: Cell
    sample: Sample
    measures: dict[str, list[Measure]]
    level: float
    replicates: dict[Key, Floats] = field(default_factory=dict)
    why_no_replicates: str = "resampling is switched off"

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

    @property
    def bootstrap_method(self) -> str:
        if self.sample.is_in_blocks:
            return "bootstrap of random blocks"
        return "bootstrap" if self.sample.subjects is None else "bootstrap by subject"

    def _estimate(self, model: str, measure: Measure) -> Floats:
        if measure.independent_rows_only and not self.sample.is_independent:
            return np.array([np.nan])
        return figures.estimates(measure, self.summaries[model])

    def needs_replicates(self, measure: Measure) -> bool:
        if isinstance(measure.interval, NoInterval):
            return False
        has_averages = figures.slots(measure, self.sample.task)[-1].average is not None
        return measure.interval is None or has_averages or not self.sample.is_independent

    def figures(self) -> Iterator[Figure]:
        task, n = self.sample.task, self.sample.n
        place = (*self.cell, "pooled" if self.cell.fold is None else "fold")
        for model in self.sample.models:
            for measure in self.measures[model]:
                estimates = self.estimates[model, measure.name]
                caveat = self._caveat(model, measure)
                slots = figures.slots(measure, task)
                intervals = self._intervals(model, measure, slots)
                for slot, estimate, each in zip(slots, estimates.tolist(), intervals, strict=True):
                    if math.isnan(estimate):
                        each = Interval(note=self._why_undefined(measure, slot, estimates))
                    label = None if slot.label is None else task.levels[slot.label]
                    note = " ".join(filter(None, [each.caution, each.note, caveat])) or None
                    yield Figure(
                        *(model, *place, measure.name, label, slot.average, measure.about, n),
                        *(estimate, float(each.low), float(each.high), each.method),
                        *(note, each.caution),
                    )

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

    def _intervals(self, model: str, measure: Measure, slots: list[Slot]) -> list[Interval]:
        if isinstance(measure.interval, NoInterval):
            return [_none(measure.interval.reason)] * len(slots)
        found = []
        if isinstance(measure.interval, Analytic) and self.sample.is_independent:
            ends = figures.closed_form(measure, measure.interval, self.summaries[model], self.level)
            found = [_closed(*pair, measure.interval.method) for pair in zip(*ends, strict=True)]
        if len(found) == len(slots):
            return found
        if (model, measure.name) not in self.replicates:
            return found + [_none(self.why_no_replicates)] * (len(slots) - len(found))
        drawn = self.replicates[model, measure.name][:, len(found) :]
        undefined = np.isnan(drawn).sum(axis=0)
        ends = percentile_interval(drawn, self.level)
        return found + [
            _resampled(low, high, self.bootstrap_method, int(gaps), len(drawn))
            for low, high, gaps in zip(*ends, undefined, strict=True)
        ]


def _closed(low: float, high: float, method: str) -> Interval:
    if np.isnan(low) or np.isnan(high):
        return _none(f"too few rows of some kind for its method ({method})")
    return Interval(low, high, method, _collapse(low, high))


def _resampled(low: float, high: float, method: str, undefined: int, replicates: int) -> Interval:
    gaps = f"{undefined:,} of {replicates:,} replicates were undefined"
    if undefined > replicates / 2:
        return _none(gaps)
    notes = [f"{gaps} and left out." if undefined else "", _collapse(low, high)]
    return Interval(low, high, method, " ".join(filter(None, notes)))


def _collapse(low: float, high: float) -> str:
    if not has_no_width(low, high):
        return ""
    return "The interval has no width, because these rows show no variation; it is too narrow."
