"""Bootstrap replicates as vectors of row weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Codes, Floats, blocks, in_threads

Key = TypeVar("Key")

_BATCH_CELLS = 1 << 17


@dataclass(frozen=True)
class Design:
    """What is drawn with replacement: rows, or whole subjects."""

    units: int
    multiplicity: Floats | None = None  # how many observations each unit stands for
    unit_of_row: Codes | None = None
    row_weights: Floats | None = None

    def draw(self, generator: np.random.Generator, replicates: int) -> Floats:
        if self.multiplicity is None:
            picks = generator.integers(self.units, size=(replicates, self.units))
            picks += self.units * np.arange(replicates)[:, None]
            drawn = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        else:
            size = self.multiplicity.sum()
            drawn = generator.multinomial(round(size), self.multiplicity / size, replicates)
        return self._of_rows(drawn.astype(np.float64))

    def expected(self) -> Floats:
        """The mean of the replicates' weights."""
        return self._of_rows(
            np.ones(self.units) if self.multiplicity is None else self.multiplicity
        )

    def _of_rows(self, of_units: Floats) -> Floats:
        weights = of_units if self.unit_of_row is None else of_units[..., self.unit_of_row]
        return weights if self.row_weights is None else weights * self.row_weights


def replicate(
    statistics: Callable[[Floats], dict[Key, Floats]],
    design: Design,
    replicates: int,
    seed: int,
    cells_per_replicate: int,
) -> dict[Key, Floats]:
    """Each statistic with replicates along its first axis. Threads do not change the result."""

    def batch(span: slice) -> dict[Key, Floats]:
        generator = np.random.default_rng([seed, span.start])
        return statistics(design.draw(generator, span.stop - span.start))

    batches = in_threads(batch, blocks(replicates, max(1, _BATCH_CELLS // cells_per_replicate)))
    return {key: np.concatenate([each[key] for each in batches]) for key in batches[0]}


def percentile_interval(replicates: Floats, level: float) -> Bounds:
    """Along the first axis, over the replicates that are defined."""
    ordered = np.sort(replicates, axis=0)  # NaN sorts last
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    place = np.array([[1 - level], [1 + level]]) / 2 * last
    below, above = (
        np.take_along_axis(ordered, index.astype(np.intp), axis=0)
        for index in (np.floor(place), np.ceil(place))
    )
    low, high = below + (above - below) * (place % 1)
    return low, high


def stand_ins(
    strata: Codes, multiplicity: Floats | None, size: int, generator: np.random.Generator
) -> tuple[Codes, Floats]:
    """About `size` units, and how many each stands for, with every stratum's total kept exact.

    Small strata are kept whole, so rare events and extreme errors are never sampled away.
    """
    order = np.argsort(strata, kind="stable")
    reached = (
        np.arange(1.0, len(order) + 1) if multiplicity is None else multiplicity[order].cumsum()
    )
    totals = np.bincount(strata, multiplicity).astype(np.float64)
    totals = totals[totals > 0]
    fair_share = np.maximum(totals / totals.sum(), 1 / len(totals)) * size
    quota = np.minimum(totals, np.ceil(fair_share)).astype(np.intp)
    stride = np.repeat(totals / quota, quota)
    points = np.cumsum(stride) - stride * generator.uniform(0.01, 0.99, len(stride))
    chosen, repeat = np.unique(order[np.searchsorted(reached, points)], return_inverse=True)
    return chosen, np.bincount(repeat, stride).astype(np.float64)
