"""The ordinary bootstrap, the bootstrap-t and Dirichlet draws, with the limits of `boot.ci`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, blocks, dot, in_threads, sum_by, total
from rbridge_metrics._core.closed_forms import Test
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.influence import Means, Scale, Table, unit_weights
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Rows, Summaries
from rbridge_metrics._tasks.base import Sample

FEWEST_REPLICATES, MOST_REPLICATES = 2000, 10_000  # by default; the groups and folds get the first
_ROWS_DRAWN, _CELLS_DRAWN = 2_000_000, 200_000  # in all replicates, unless that leaves too few
_BATCH, _MOST_KEPT = 1 << 17, 10_000_000
_NEGLIGIBLE = 1e-10
_PRIOR_ROWS = 2  # of which half are right; with two classes that is Jeffreys' prior


def quantiles(replicates: Floats, level: float) -> Bounds:
    """Of the finite ones along the last axis, interpolated on the normal scale."""
    ordered = np.sort(np.where(np.isfinite(replicates), replicates, np.nan), axis=-1)
    count = np.count_nonzero(~np.isnan(ordered), axis=-1)[..., None].clip(1)
    shares = np.array([1 - level, 1 + level]) / 2
    rank = np.floor(shares * (count + 1)).astype(np.intp)
    below, above = (np.take_along_axis(ordered, (rank + k).clip(1, count) - 1, -1) for k in (0, 1))
    start, end = (special.ndtri((rank + k).clip(1, count) / (count + 1)) for k in (0, 1))
    limits = below + (above - below) * (special.ndtri(shares) - start) / np.fmax(
        end - start, 1e-300
    )
    return limits[..., 0], limits[..., 1]


def percentile_test(model: Floats, baseline: Floats, level: float) -> Test:
    """The p-value is the level at which the percentile interval of the difference reaches 0."""
    gaps = model - baseline
    gaps = np.where(np.abs(gaps) <= _NEGLIGIBLE * np.abs(model), 0.0, gaps)[np.isfinite(gaps)]
    low, high = map(float, quantiles(gaps, level))
    p_value = min(2 * (1 + min((gaps <= 0).sum(), (gaps >= 0).sum())) / (len(gaps) + 1), 1.0)
    return (low, high, p_value) if low < high else (np.nan, np.nan, p_value)


@dataclass
class Resampling:
    """Of one subset. The seed fixes every draw, whichever figures and models are wanted."""

    sample: Sample
    seed: int
    asked: int | None  # replicates
    is_total: bool
    most_used: int = 0
    _drawn: dict[int, Floats] = field(default_factory=dict)
    _tables: dict[tuple[Rows, Table], Summaries] = field(default_factory=dict)
    _figures: dict[tuple[str, Measure], Floats] = field(default_factory=dict)

    def _replicates(self, affordable: int) -> int:
        most = MOST_REPLICATES if self.is_total else FEWEST_REPLICATES
        return self.asked or min(max(affordable // 1000 * 1000, FEWEST_REPLICATES), most)

    @cached_property
    def replicates(self) -> int:
        return self._replicates(_ROWS_DRAWN // len(self.sample))

    @cached_property
    def _repeats(self) -> Floats:
        """How often each unit occurs. The units are the subjects, or else the rows."""
        sample = self.sample
        is_once = sample.subjects is not None or sample.counts is None
        return np.ones(sample.units) if is_once else np.asarray(sample.counts)

    @cached_property
    def batches(self) -> list[slice]:
        self.most_used = max(self.most_used, self.replicates)
        width = len(self.sample) * max(len(self.sample.task.levels) - 1, 1) ** 0.5
        return blocks(self.replicates, max(1, int(_BATCH / width)))

    def drawn(self, batch: slice) -> Floats:
        """How often each of these replicates drew each unit."""
        if batch.start in self._drawn:
            return self._drawn[batch.start]
        random, repeats = np.random.default_rng([self.seed, batch.start]), self._repeats
        size, units = batch.stop - batch.start, len(repeats)
        if units == self.sample.units:
            picks = random.integers(units, size=(size, units)) + units * np.arange(size)[:, None]
            times = np.bincount(picks.ravel(), minlength=size * units).reshape(size, units)
        else:
            times = random.multinomial(self.sample.n, repeats / repeats.sum(), size)
        found = times.astype(np.float64)
        if self.replicates * units <= _MOST_KEPT:
            self._drawn[batch.start] = found
        return found

    def _of_units(self, values: Floats) -> Floats:
        """The weighted sum that one draw of each unit brings."""
        sample = self.sample
        if sample.subjects is None:
            return values if sample.weights is None else values * sample.weights
        weighted = values if sample.row_weights is None else values * sample.row_weights
        return sum_by(sample.subjects, weighted, sample.units)

    def figures(self, name: str, measures: Iterable[Measure]) -> list[Floats]:
        """Each measure's figures by replicates. Ask for many at once, as they share summaries."""
        sample, rows, wanted = self.sample, self.sample.rows(name), list(measures)
        new = [each for each in wanted if (name, each) not in self._figures]

        def of_batch(batch: slice) -> list[Floats]:
            weights = self.drawn(batch) / self._repeats
            weights = weights if sample.subjects is None else weights[:, sample.subjects]
            weights = weights if sample.row_weights is None else weights * sample.row_weights
            summaries = Summaries(rows, weights * (sample.n / total(weights))[:, None])
            return [values_of(each, summaries) for each in new]

        if new:
            first = of_batch(self.batches[0])  # it also sorts the scores before threads share them
            for each, *parts in zip(
                new, first, *in_threads(of_batch, self.batches[1:]), strict=True
            ):
                self._figures[name, each] = np.concatenate(parts).T
        return [self._figures[name, each] for each in wanted]

    @np.errstate(all="ignore")
    def studentised(self, means: Means, rows: Rows, scale: Scale) -> tuple[float, Floats]:
        """The figure's standard error, and how many of its own each replicate lies from it."""
        terms = np.array([term.of(rows) for term in means.terms.values()], dtype=np.float64)
        totals = self._of_units(np.vstack([terms, np.ones(len(rows.truth))]))

        def with_error(drawn: Floats) -> tuple[Floats, Floats]:
            sums = totals @ drawn.T
            figure, slopes = means.with_gradient(found := sums[:-1] / sums[-1], self.sample.n)
            moves = (np.vstack([slopes, -total((slopes * found).T)]) / sums[-1]).T @ totals
            error = np.sqrt(dot(drawn, np.square(moves, out=moves)))
            return figure, error * (np.count_nonzero(drawn, axis=-1) > 1)

        (estimate,), (error,) = with_error(self._repeats[None])
        found, errors = np.hstack([with_error(self.drawn(batch)) for batch in self.batches])
        is_sound = np.abs(np.log10(errors / error)) < 5  # or else rounding errors made it
        errors = np.where(is_sound, errors, np.nan) * scale.slope(found)
        return error, (scale.onto(found) - scale.onto(estimate)) / errors

    def gamma_draws(self, table: Table, of: Summaries) -> tuple[Floats, Floats, Floats]:
        """Draws of each cell, their shapes, and the weight of one effective row in each cell."""
        classes = len(of.rows.task.levels)
        cells = table.cells(of).reshape(classes, classes)
        prior = np.where(np.eye(classes), 1, 1 / (classes - 1)) * _PRIOR_ROWS / 2 / classes
        unit = unit_weights(self.sample, of.rows.truth, classes).repeat(classes)
        shapes = cells.ravel() / unit + (prior * (total(cells) > 0)[:, None]).ravel()
        replicates = self._replicates(_CELLS_DRAWN // classes**2)
        self.most_used = max(self.most_used, replicates)
        random = np.random.default_rng(self.seed)
        return random.standard_gamma(shapes, (replicates, classes**2)), shapes, unit

    def tables(self, table: Table, of: Summaries) -> Summaries:
        """From the Dirichlet posterior, which unlike the bootstrap can fill an empty cell."""
        if (key := (of.rows, table)) not in self._tables:
            draws, _, unit = self.gamma_draws(table, of)
            self._tables[key] = table.summaries(of.rows, draws * unit)
        return self._tables[key]
