"""The bootstrap of one subset, shared by all measures and models, with its default work bounded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, blocks, in_threads, ratio, total
from rbridge_metrics._core.closed_forms import Test, student_test
from rbridge_metrics._core.estimates import ClassOrAverage, classes_and_averages, values_of
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.replicates import (
    Design,
    Extended,
    Kind,
    classes_of,
    extended,
    kind_of,
    row_units,
    rows_resampled,
    table_units,
)
from rbridge_metrics._tasks.base import Sample

# Work is replicates x rows x models, times the classes where each has a probability.
FULL_WORK = 3_000_000  # within it there are 2,000 replicates
BUDGET = 8_000_000  # within it there are up to 1,000, but always 200
MOST_WORK = 600_000_000  # beyond it the default has none
_METHOD = "Bayesian bootstrap"
_FEWEST_DEGREES, _FEWEST_WEIGHTED = 3, 25
_OF_CLASSES = ("macro", "weighted")  # averages of a figure for each class
_ADDED_ROWS = 25
_BATCH_CELLS = 1 << 17


class Replicates(NamedTuple):
    """Of one figure or, along the first axis, of several."""

    values: Floats
    centre: Floats  # the figures at the mean of the replicates' weights


class Sizes(NamedTuple):
    """What a paired test rests on."""

    units: float
    means: float
    degrees: float


def widening(units: float, means: Floats | float) -> Floats:
    """Replicates vary too little by this factor, when the units give this many means."""
    return np.sqrt((units + means) / np.maximum(units - means, units / 4))


def expanded_tail(level: float, units: float, means: Floats) -> Floats:
    """The share of replicates beyond each limit, with which a mean gets Student's interval."""
    quantile = special.stdtrit(max(units - 1, 1), (1 - level) / 2)
    return np.asarray(special.ndtr(quantile * widening(units, means)))


def percentiles(values: Floats, tails: Floats) -> Bounds:
    """R's `quantile(type = 6)` along the last axis, of the values that are defined."""
    ordered = np.sort(values, axis=-1)  # NaN sorts last
    defined = np.count_nonzero(~np.isnan(ordered), axis=-1)
    place = (np.array([tails, 1 - tails]) * (defined + 1) - 1).clip(0, np.maximum(defined - 1, 0))
    figure = np.arange(len(ordered))
    below, above = (ordered[figure, to(place).astype(np.intp)] for to in (np.floor, np.ceil))
    low, high = below + (above - below) * (place % 1)
    return low, high


def interval(drawn: Replicates, estimates: Floats, tails: Floats, ranges: Floats) -> Bounds:
    """Percentile limits, of which the one that bias would carry inwards is moved out again.

    Replicates add a figure's bias to an estimate that has it already. It is measured by their
    mean, which can be trusted only where the figure is bounded.
    """
    low, high = percentiles(drawn.values, tails)
    mean = ratio(np.nansum(drawn.values, axis=-1), (~np.isnan(drawn.values)).sum(axis=-1))
    bias = np.where(np.isfinite(ranges).all(axis=0), np.nan_to_num(mean - drawn.centre), 0.0)
    low, high = low - 2 * np.maximum(bias, 0), high - 2 * np.minimum(bias, 0)
    return np.minimum(low.clip(*ranges), estimates), np.maximum(high.clip(*ranges), estimates)


def paired_test(difference: float, drawn: Floats, level: float, sizes: Sizes) -> Test:
    """Student's t, with a standard error for each side, since a difference is often skewed.

    Each is the replicates' standard deviation or, if larger, that of their side mirrored.
    """
    offsets = drawn - difference
    sides = (2 * np.mean(side**2) for side in (np.minimum(offsets, 0), np.maximum(offsets, 0)))
    factor, variance = widening(sizes.units, sizes.means), drawn.var(ddof=1)
    below, above = (
        student_test(difference, float(np.sqrt(max(side, variance)) * factor), sizes.degrees, level)
        for side in sides
    )
    return below[0], above[1], (below if difference > 0 else above)[2]


def is_resampled(method: str | None) -> bool:
    return method is not None and _METHOD in method


def _row_cost(sample: Sample) -> int:
    has_columns = any(model.probabilities is not None for model in sample.models.values())
    return len(sample.task.levels) if has_columns else 1


def replicates_of(dataset: Dataset, asked: int | None) -> dict[bool, int]:
    """By `Subset.is_total`: groups and folds have their own budget, and so change no total."""
    if asked is not None:
        return {True: asked, False: asked}
    work = {True: 0, False: 0}
    for subset, rows in (each for sample in dataset.samples for each in sample.subsets()):
        drawn = rows_resampled(rows) + _ADDED_ROWS + 3 * len(rows.task.levels)
        work[subset.is_total] += drawn * _row_cost(rows) * len(rows.models)
    return {is_total: _affordable(max(each, 1)) for is_total, each in work.items()}


def _affordable(work: int) -> int:
    if 2000 * work <= FULL_WORK:
        return 2000
    return 0 if 200 * work > MOST_WORK else int(np.clip(BUDGET // work // 100 * 100, 200, 1000))


class EstimateKey(NamedTuple):
    """A figure of one model."""

    model: str
    measure: Measure
    place: int  # among the measure's figures


@dataclass(frozen=True)
class Pool:
    """The rows that are weighted for one kind of figure, and their draws."""

    kind: Kind
    design: Design
    models: Extended
    is_subsample: bool
    batches: list[slice]
    seed: int

    def draw(self, batch: slice) -> tuple[Floats, dict[str, Floats]]:
        """The units' draws, and by model the weights of the added rows.

        Each model's added rows are right or wrong on their own where only their class counts.
        Elsewhere they are the same rows, since models with close scores stay close on new rows.
        """
        size, added = batch.stop - batch.start, {}
        is_own = self.kind.of_table or self.kind.across_threshold
        for place, (name, (_, additions)) in enumerate(self.models.items()):
            stream = [self.seed, batch.start, 1 + place * is_own]
            added[name] = additions.draw(np.random.default_rng(stream), size)
        return self.design.draw(np.random.default_rng([self.seed, batch.start]), size), added

    def expected(self, name: str) -> Floats:
        """The mean weights without the added rows, and with them."""
        added = self.models[name][1].expected
        return np.array([np.r_[self.design.expected, share * added] for share in (0, 1)])


@dataclass
class Bootstrap:
    """A seed fixes every replicate, whichever figures are wanted and whatever the threads."""

    sample: Sample
    summaries: dict[str, Summaries]  # of all rows, by model
    replicates: int
    seed: int
    bounded: bool
    _estimates: dict[tuple[str, Measure], Floats] = field(default_factory=dict)
    _slots: dict[Measure, list[ClassOrAverage]] = field(default_factory=dict)
    _kinds: dict[tuple[Measure, int], Kind] = field(default_factory=dict)
    _pools: dict[Kind, Pool] = field(default_factory=dict)
    _drawn: dict[tuple[Kind, str, str], Replicates] = field(default_factory=dict)

    @property
    def method(self) -> str:
        if self.sample.is_in_blocks:
            return f"{_METHOD} of random blocks"
        return _METHOD + ("" if self.sample.subjects is None else " by subject")

    @property
    def was_used(self) -> bool:
        return bool(self._drawn)

    @cached_property
    def units(self) -> float:
        """The number of rows or subjects, less what unequal weights cost them (Kish's)."""
        sample, weights = self.sample, self.sample.row_weights
        if sample.subjects is not None:
            sizes = np.bincount(sample.subjects, weights)
            return float(sizes.sum() ** 2 / (sizes**2).sum())
        if sample.weights is None or weights is None:
            return sample.n
        return float(weights.sum() ** 2 / (weights * sample.weights).sum())

    @cached_property
    def _class_sizes(self) -> Floats:
        if (codes := classes_of(self.sample)) is None:
            return np.array([self.sample.n], dtype=np.float64)
        sizes = np.bincount(codes.clip(0), self.sample.counts).astype(np.float64)
        return sizes[sizes > 0]

    @cached_property
    def interval_units(self) -> float:
        """With unequal weights, the spread of the rarer of two classes is poorly known."""
        sizes = self._class_sizes
        if self.sample.weights is None or len(sizes) != 2:
            return float(self.units)
        return float(min(self.units, max(2 * sizes.min(), _FEWEST_WEIGHTED)))

    def which(self, figure: EstimateKey) -> ClassOrAverage:
        if figure.measure not in self._slots:
            self._slots[figure.measure] = classes_and_averages(figure.measure, self.sample.task)
        return self._slots[figure.measure][figure.place]

    def kind(self, figure: EstimateKey) -> Kind:
        if (key := figure[1:]) not in self._kinds:
            self._kinds[key] = kind_of(figure.measure, self.which(figure), self.sample)
        return self._kinds[key]

    def means(self, figure: EstimateKey) -> int:
        """How many means it is made of; the rows added to two classes make up for the second."""
        by_class = figure.measure.weighs_classes_alike or self.which(figure).average in _OF_CLASSES
        return len(self._class_sizes) if by_class and len(self.sample.task.levels) > 2 else 1

    def paired_sizes(self, figure: EstimateKey) -> Sizes:
        """The rarer of two classes decides a difference in scores.

        Differences in loss have long tails, and so a quarter of the rows' degrees of freedom.
        """
        kind, units = self.kind(figure), float(self.units)
        if kind.each_class and not kind.of_table:
            units = min(units, max(self._class_sizes.min(), _FEWEST_DEGREES + 1))
        degrees = min(max(units - 1, 1), max(self.sample.n / 4, _FEWEST_DEGREES))
        return Sizes(units, self.means(figure), degrees)

    def pool(self, kind: Kind) -> Pool:
        if kind not in self._pools:
            chosen = table_units if kind.of_table else row_units
            sample, design, is_subsample = chosen(self.sample, self.seed, self.bounded)
            models = extended(sample, design, kind)
            cells = max(len(rows) for rows, _ in models.values()) * _row_cost(sample)
            batches = blocks(self.replicates, max(1, _BATCH_CELLS // cells))
            self._pools[kind] = Pool(kind, design, models, is_subsample, batches, self.seed)
        return self._pools[kind]

    def of(self, wanted: Iterable[EstimateKey]) -> list[Replicates]:
        """Ask for many figures at once, since they share their summaries."""
        keyed = [((self.kind(each), each.model, each.measure.name), each) for each in wanted]
        missing: dict[Kind, dict[tuple[str, Measure], None]] = defaultdict(dict)
        for key, each in keyed:
            if key not in self._drawn:
                missing[key[0]][each.model, each.measure] = None
        for kind, measures in missing.items():
            self._replicate(self.pool(kind), list(measures))
        found = ((self._drawn[key], each.place) for key, each in keyed)
        return [Replicates(drawn.values[at], drawn.centre[at]) for drawn, at in found]

    def _replicate(self, pool: Pool, wanted: list[tuple[str, Measure]]) -> None:
        rows = {name: pool.models[name][0].rows(name) for name, _ in wanted}
        whole = pool.design.expected.sum()

        def statistics(batch: slice) -> list[Floats]:
            drawn, added = pool.draw(batch)
            observed, summaries = pool.design.of_rows(drawn), {}
            for name in rows:
                weights = np.concatenate([observed, added[name]], axis=1)
                if batch.start == 0:
                    weights = np.concatenate([pool.expected(name), weights])
                weights *= (whole / total(weights))[:, None]  # or a sum would vary with the count
                summaries[name] = Summaries(rows[name], weights)
            return [self._statistic(pool, name, each, summaries[name]) for name, each in wanted]

        first = statistics(pool.batches[0])  # also sorts the scores before threads share them
        found = zip(first, *in_threads(statistics, pool.batches[1:]), strict=True)
        for (name, measure), parts in zip(wanted, found, strict=True):
            values = np.concatenate(parts).T
            for place, each in enumerate(values if pool.is_subsample else ()):
                each[:] = self.for_all_rows(pool, EstimateKey(name, measure, place), each)
            self._drawn[pool.kind, name, measure.name] = Replicates(values[:, 2:], values[:, 1])

    def _statistic(self, pool: Pool, name: str, measure: Measure, of: Summaries) -> Floats:
        if not (pool.is_subsample and measure.median_of):
            return values_of(measure, of)
        # Few stand-ins lie near a median, so it is the share below it that is resampled, and then
        # looked up among all rows: Woodruff's method.
        made = of[measure.summary]
        is_below = made.sizes <= self.estimate(EstimateKey(name, measure, 0))
        return ratio(total(made.weights * is_below), total(made.weights))[..., None]

    def for_all_rows(self, pool: Pool, figure: EstimateKey, values: Floats) -> Floats:
        """Stand-ins give how far a replicate lies from their own figure, which comes first."""
        if not pool.is_subsample:
            return values
        measure, shifts = figure.measure, values - values[0]
        if measure.median_of:
            return np.asarray(self.summaries[figure.model][measure.summary].quantiles(0.5 - shifts))
        return np.asarray(np.clip(self.estimate(figure) + shifts, *measure.range))

    def estimate(self, figure: EstimateKey) -> float:
        if (key := figure[:2]) not in self._estimates:
            self._estimates[key] = values_of(figure.measure, self.summaries[figure.model])
        return float(self._estimates[key][figure.place])
