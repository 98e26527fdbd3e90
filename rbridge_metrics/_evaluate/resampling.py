"""One bootstrap per cell, shared by all measures and models, with its default work bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd

from rbridge_metrics._core import figures
from rbridge_metrics._core.arrays import Codes, Floats, magnitude, ratio, total
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._evaluate.cell import CellFigures, Key
from rbridge_metrics._intervals import draws as bootstrap
from rbridge_metrics._intervals.draws import Design
from rbridge_metrics._tasks.regression.measures import median_absolute_error
from rbridge_metrics._tasks.regression.summaries import absolute_errors, error_sizes

DEFAULT_REPLICATES = 2000
FEWEST_BY_DEFAULT = 200
STAND_IN_ROWS = 5000
FEWEST_SUBJECTS = 200
SUBJECTS_ROWS = 100_000  # of all models together; subjects stand in until they have as many
BUDGET = 60_000_000  # replicates x rows x models: a few seconds
OVERRUN = 10  # times the budget that the fewest replicates may take before they are skipped


@dataclass(frozen=True)
class Plan:
    """The rows that are resampled for a cell."""

    sample: Sample
    design: Design
    stands_in: bool

    @property
    def cells_per_model(self) -> int:
        classes = len(self.sample.task.levels)
        if any("probabilities" in model for model in self.sample.models.values()):
            return (len(self.sample) + classes) * classes
        return len(self.sample) + 10 * classes

    @property
    def work(self) -> int:
        return self.cells_per_model * len(self.sample.models)


def affordable_replicates(work: int) -> int:
    """How many replicates the default takes when one of them costs `work`."""
    if FEWEST_BY_DEFAULT * work > OVERRUN * BUDGET:
        return 0
    return int(np.clip(BUDGET // max(work, 1) // 100 * 100, FEWEST_BY_DEFAULT, DEFAULT_REPLICATES))


def plan(sample: Sample, seed: int, bounded: bool) -> Plan:
    """Over STAND_IN_ROWS rows a bounded plan resamples a stratified sample, at the full size."""
    subjects = sample.subjects
    if subjects is None:
        design = Design(len(sample), sample.counts, None, sample.weights)
        size = STAND_IN_ROWS
    else:
        design = Design(int(subjects.max()) + 1, None, subjects, sample.row_weights)
        affordable = SUBJECTS_ROWS * design.units // (len(sample) * len(sample.models))
        size = min(max(FEWEST_SUBJECTS, affordable), STAND_IN_ROWS)
    if not bounded or design.units <= size or sample.is_in_blocks:
        return Plan(sample, design, False)
    generator = np.random.default_rng(seed)
    strata = _strata(sample)
    if subjects is None:
        rows, stands_for = bootstrap.stand_ins(strata, sample.counts, size, generator)
        few = sample.take(rows)
        return Plan(few, Design(len(rows), stands_for, None, few.weights), True)
    # A subject belongs to the stratum of its rarest row.
    rarest = pd.Series(np.bincount(strata)[strata]).groupby(subjects).min().to_numpy()
    kinds = _combined([magnitude(rarest), magnitude(np.bincount(subjects))])
    chosen, stands_for = bootstrap.stand_ins(kinds, None, size, generator)
    rows = np.flatnonzero(np.isin(subjects, chosen))
    few = sample.take(rows)
    unit_of_row = np.searchsorted(chosen, subjects[rows])
    return Plan(few, Design(len(chosen), stands_for, unit_of_row, few.row_weights), True)


def _strata(sample: Sample) -> Codes:
    """Rows alike in their classes, in how badly they were missed, in dissent and in weight."""
    return _combined(list(_traits(sample)))


def _traits(sample: Sample) -> Iterator[Codes]:
    rows = [sample.rows(name) for name in sample.models]
    yield from sample.task.strata(rows)
    found = [sample.task.misses(each) for each in rows]
    misses = [each for each in found if each is not None]
    scores = (r.model.outputs.get("score") for r, m in zip(rows, found, strict=True) if m is None)
    outputs = [*misses, *(score for score in scores if score is not None)]
    if misses:
        worst = reduce(np.maximum, misses)
        yield magnitude(np.maximum(worst, worst.mean()))
    if len(outputs) > 1:
        # Two models that part in only a few rows are told apart by those rows alone.
        gaps = (np.abs(one - other) for one, other in combinations(outputs, 2))
        dissent = reduce(np.maximum, (gap / (gap.mean() or 1.0) for gap in gaps))
        yield magnitude(np.maximum(dissent, 4.0)) // 2
    if sample.weights is not None:
        yield magnitude(np.maximum(sample.weights, 1.0) * 1.01)  # off the edge: rounding is moot


def _combined(traits: list[Codes]) -> Codes:
    codes, size = np.zeros(len(traits[0]), dtype=np.int64), 1
    for trait in traits:
        kinds = int(trait.max()) + 1
        if size * kinds > 2**40:
            codes, size = pd.factorize(codes)[0], len(codes)
        codes *= kinds
        codes += trait
        size *= kinds
    # NumPy sorts 16-bit codes in linear time.
    return codes.astype(np.uint16) if size <= 2**16 else pd.factorize(codes)[0]


def resample(
    plan: Plan, cell: CellFigures, measures: dict[str, list[Measure]], replicates: int, seed: int
) -> dict[Key, Floats]:
    """Each figure's replicates, centred on the estimate from all rows."""
    sample, estimates = plan.sample, cell.estimates
    rows = {name: sample.rows(name) for name in measures}

    def statistic(name: str, measure: Measure, summaries: Summaries) -> Floats:
        if not (plan.stands_in and measure is median_absolute_error):
            return figures.estimates(measure, summaries)
        # Few stand-ins lie near the median, so it is the share below it that is resampled, and
        # then looked up among all rows: Woodruff's method.
        is_below = error_sizes(rows[name]) <= estimates[name, measure.name]
        weights = np.asarray(summaries.weights)
        return ratio(total(weights * is_below), total(weights))[..., None]

    def statistics(weights: Floats) -> dict[Key, Floats]:
        found: dict[Key, Floats] = {}
        for name, wanted in measures.items():
            summaries = Summaries(rows[name], weights)
            found |= {(name, each.name): statistic(name, each, summaries) for each in wanted}
        return found

    def centred(figure: Key, shifts: Floats) -> Floats:
        model, measure = figure[0], sample.task.measures[figure[1]]
        if measure is median_absolute_error:
            return cell.summaries[model][absolute_errors].quantiles(0.5 - shifts)
        return np.clip(estimates[figure] + shifts, *measure.range)

    centres = statistics(plan.design.expected())  # also sorts the scores before threads share them
    drawn = bootstrap.replicate(statistics, plan.design, replicates, seed, plan.cells_per_model)
    if not plan.stands_in:
        return drawn
    return {figure: centred(figure, values - centres[figure]) for figure, values in drawn.items()}
