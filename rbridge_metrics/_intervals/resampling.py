"""The random draws behind the percentile bootstrap, the bootstrap-t and the Dirichlet intervals.

A bootstrap replicate is a vector of row weights, which say how often it drew each row or
subject. So every summary takes many replicates at once, along a leading axis, and no row is ever
copied.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, blocks, dot, in_threads, sum_by, total
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.influence import unit_weights
from rbridge_metrics._core.means import FunctionOfMeans
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.paired_tests import DifferenceTest
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.scales import Scale
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable

# By default there are as many replicates as keep the work under these numbers, within these bounds.
# Groups and folds get the fewest.
FEWEST_REPLICATES, MOST_REPLICATES = 2000, 10_000
_ROWS_DRAWN, _CELLS_DRAWN = 2_000_000, 200_000

_BATCH = 1 << 17  # weights that are drawn at a time
_MOST_KEPT = 10_000_000  # weights; beyond, they are drawn again from the seed when needed
_NEGLIGIBLE = 1e-10
_PRIOR_ROWS = 2


def prior_rows(classes: int, is_of_one_class: bool) -> int:
    """Return how many rows a figure's Dirichlet prior is worth. Half of them are right.

    With two classes, two rows put half a row in each cell, which is Jeffreys' prior (Brown, Cai and
    DasGupta 2001). With more, it takes a row for each class to do that for one class against the
    rest. So many would bias a figure of the whole table.
    """
    return classes if is_of_one_class else _PRIOR_ROWS


def quantiles(replicates: Floats, level: float) -> Bounds:
    """Return the two quantiles of the finite replicates along the last axis, as `boot.ci` has them.

    Of R replicates, the k-th smallest is the k / (R + 1) quantile. Between two of those, it is
    interpolated on the normal scale (Davison and Hinkley 1997, section 5.2).
    """
    rising = np.sort(np.where(np.isfinite(replicates), replicates, np.nan), axis=-1)
    count = np.count_nonzero(~np.isnan(rising), axis=-1)[..., None].clip(1)
    shares = np.array([1 - level, 1 + level]) / 2
    rank = np.floor(shares * (count + 1)).astype(np.intp)
    rank_below, rank_above = rank.clip(1, count), (rank + 1).clip(1, count)
    below = np.take_along_axis(rising, rank_below - 1, -1)
    above = np.take_along_axis(rising, rank_above - 1, -1)
    z_below = special.ndtri(rank_below / (count + 1))
    z_above = special.ndtri(rank_above / (count + 1))
    width = np.fmax(z_above - z_below, 1e-300)  # at either end, the two are the same replicate
    limits = below + (above - below) * (special.ndtri(shares) - z_below) / width
    return limits[..., 0], limits[..., 1]


def percentile_test(model: Floats, baseline: Floats, level: float) -> DifferenceTest:
    """Return the percentile interval of a difference, and the level at which it would reach 0."""
    gaps = model - baseline
    gaps = np.where(np.abs(gaps) <= _NEGLIGIBLE * np.abs(model), 0.0, gaps)[np.isfinite(gaps)]
    in_smaller_tail = min((gaps <= 0).sum(), (gaps >= 0).sum())
    p_value = min(2 * (1 + in_smaller_tail) / (len(gaps) + 1), 1.0)
    low, high = map(float, quantiles(gaps, level))
    return DifferenceTest(low, high, p_value) if low < high else DifferenceTest(p_value=p_value)


class GammaDraws(NamedTuple):
    """Independent gamma draws for the cells of a table. Their shares are a Dirichlet draw."""

    values: Floats  # a line for each replicate
    shapes: Floats  # each cell's effective rows, plus its prior
    unit: Floats  # the weight of one effective row in each cell


@dataclass
class Resampling:
    """The draws of one subset. The seed fixes them all, whichever figures and models are wanted."""

    sample: Sample
    seed: int
    asked: int | None  # the replicates that the user asked for
    is_total: bool  # the subset is no group or fold
    most_used: int = 0  # the most replicates that any figure has had
    _drawn: dict[int, Floats] = field(default_factory=dict)
    _tables: dict[tuple[Rows, FunctionOfTable, int], Summaries] = field(default_factory=dict)
    _figures: dict[tuple[str, Measure], Floats] = field(default_factory=dict)

    def _replicates(self, affordable: int) -> int:
        """Return the replicates that were asked for, or the whole thousands that can
        be afforded.
        """
        most = MOST_REPLICATES if self.is_total else FEWEST_REPLICATES
        return self.asked or min(max(affordable // 1000 * 1000, FEWEST_REPLICATES), most)

    @cached_property
    def replicates(self) -> int:
        """The number of bootstrap replicates."""
        return self._replicates(_ROWS_DRAWN // len(self.sample))

    @cached_property
    def _repeats(self) -> Floats:
        """How often each unit occurs. The units are the subjects, or else the rows."""
        if self.sample.subjects is not None or self.sample.counts is None:
            return np.ones(self.sample.units)
        return np.asarray(self.sample.counts)

    @cached_property
    def batches(self) -> list[slice]:
        """The replicates in batches, which are smaller where many classes need more memory."""
        self.most_used = max(self.most_used, self.replicates)
        width = len(self.sample) * max(len(self.sample.task.levels) - 1, 1) ** 0.5
        return blocks(self.replicates, max(1, int(_BATCH / width)))

    def drawn(self, batch: slice) -> Floats:
        """Return how often each of these replicates drew each unit."""
        if batch.start in self._drawn:
            return self._drawn[batch.start]
        random = np.random.default_rng([self.seed, batch.start])
        replicates, units = batch.stop - batch.start, len(self._repeats)
        if units == self.sample.units:  # each occurs once, and picking is faster than a multinomial
            picks = random.integers(units, size=(replicates, units))
            picks += units * np.arange(replicates)[:, None]
            times = np.bincount(picks.ravel(), minlength=replicates * units).reshape(-1, units)
        else:
            times = random.multinomial(
                self.sample.n, self._repeats / self._repeats.sum(), replicates
            )
        drawn = times.astype(np.float64)
        if self.replicates * units <= _MOST_KEPT:
            self._drawn[batch.start] = drawn
        return drawn

    def _row_weights(self, batch: slice) -> Floats:
        """Return the weight of each row in each of these replicates, with the
        sample's own total.
        """
        sample = self.sample
        weights = self.drawn(batch) / self._repeats
        if sample.subjects is not None:
            weights = weights[:, sample.subjects]
        if sample.row_weights is not None:
            weights = weights * sample.row_weights
        return np.asarray(weights * (sample.n / total(weights))[:, None])

    def figures(self, model: str, measures: Iterable[Measure]) -> list[Floats]:
        """Return each measure's figures by replicates. Ask for many at once, as they share
        summaries.
        """
        rows, wanted = self.sample.rows(model), list(measures)
        new = [measure for measure in wanted if (model, measure) not in self._figures]

        def of_batch(batch: slice) -> list[Floats]:
            summaries = Summaries(rows, self._row_weights(batch))
            return [values_of(measure, summaries) for measure in new]

        if new:
            # The first batch runs alone, so that the scores are sorted before threads share them.
            by_batch = [of_batch(self.batches[0]), *in_threads(of_batch, self.batches[1:])]
            for measure, parts in zip(new, zip(*by_batch, strict=True), strict=True):
                self._figures[model, measure] = np.concatenate(parts).T
        return [self._figures[model, measure] for measure in wanted]

    def has_drawn(self, model: str, measure: Measure) -> bool:
        """Return whether a measure's replicates have been made."""
        return (model, measure) in self._figures

    def _of_units(self, values: Floats) -> Floats:
        """Return the weighted sum of the values that one draw of each unit brings."""
        sample = self.sample
        if sample.subjects is None:
            return values if sample.weights is None else values * sample.weights
        weighted = values if sample.row_weights is None else values * sample.row_weights
        return sum_by(sample.subjects, weighted, sample.units)

    @np.errstate(all="ignore")
    def studentised(self, means: FunctionOfMeans, rows: Rows, scale: Scale) -> tuple[float, Floats]:
        """Return a figure's standard error, and each replicate's t statistic on a scale.

        That is (replicate − estimate) / the replicate's own standard error, by the delta method.
        """
        terms = np.array([term.of(rows) for term in means.terms.values()], dtype=np.float64)
        # A line for each term and a last one for the weight, and a column for each unit.
        unit_totals = self._of_units(np.vstack([terms, np.ones(len(rows.truth))]))

        def with_errors(drawn: Floats) -> tuple[Floats, Floats]:
            totals = unit_totals @ drawn.T
            weight = totals[-1]
            term_means = totals[:-1] / weight
            figures, gradient = means.with_gradient(term_means, self.sample.n)
            # A unit's influence is Σ gradient × (its total − mean × its weight) / all the weight.
            by_total = np.vstack([gradient, -total((gradient * term_means).T)]) / weight
            influence = by_total.T @ unit_totals
            errors = np.sqrt(dot(drawn, np.square(influence, out=influence)))
            has_several_units = np.count_nonzero(drawn, axis=-1) > 1
            return figures, errors * has_several_units

        (estimate,), (error,) = with_errors(self._repeats[None])
        figures, errors = np.hstack([with_errors(self.drawn(batch)) for batch in self.batches])
        is_sound = np.abs(np.log10(errors / error)) < 5  # or else rounding errors made it
        errors_on_scale = np.where(is_sound, errors, np.nan) * scale.slope(figures)
        return error, (scale.onto(figures) - scale.onto(estimate)) / errors_on_scale

    def gamma_draws(self, table: FunctionOfTable, summaries: Summaries, worth: int) -> GammaDraws:
        """Return draws of each cell of a confusion matrix, under a prior `worth` so many rows."""
        classes = len(summaries.rows.task.levels)
        cells = table.cells(summaries).reshape(classes, classes)
        # Each class has an equal part of the prior: half for its hit, and half for all its errors.
        prior = np.where(np.eye(classes), 1, 1 / (classes - 1)) * worth / 2 / classes
        is_observed = total(cells) > 0  # a class without rows must not be given any
        unit = unit_weights(self.sample, summaries.rows.truth, classes).repeat(classes)
        shapes = cells.ravel() / unit + (prior * is_observed[:, None]).ravel()

        replicates = self._replicates(_CELLS_DRAWN // classes**2)
        self.most_used = max(self.most_used, replicates)
        random = np.random.default_rng(self.seed)
        return GammaDraws(random.standard_gamma(shapes, (replicates, classes**2)), shapes, unit)

    def tables(self, table: FunctionOfTable, summaries: Summaries, worth: int) -> Summaries:
        """Return the summaries of tables from the Dirichlet posterior, which can fill an empty
        cell.
        """
        key = summaries.rows, table, worth
        if key not in self._tables:
            draws = self.gamma_draws(table, summaries, worth)
            self._tables[key] = table.summaries(summaries.rows, draws.values * draws.unit)
        return self._tables[key]
