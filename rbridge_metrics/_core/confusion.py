"""The confusion summary: weight of each (truth, predicted) pair of classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import BLOCK, Codes, Floats, blocks, sum_by, total
from rbridge_metrics._core.counts import Counts

_ROUNDING = 1e-13


@dataclass(frozen=True)
class Confusion:
    """A sparse table, so that a replicate of 1,000 classes is not a million cells.

    A pair may be listed more than once; its weights add up.
    """

    classes: int
    truth: Codes
    predicted: Codes
    weight: Floats

    @classmethod
    def of(
        cls, truth: Codes, predicted: Codes, classes: int, weights: Floats | None = None
    ) -> "Confusion":
        """Tabulate class codes."""
        cells = classes * classes
        if weights is not None and weights.ndim > 1 and cells > len(truth):
            return cls(classes, truth, predicted, weights)
        weight = np.zeros(cells if weights is None else (*weights.shape[:-1], cells))
        for rows in blocks(len(truth), max(BLOCK, 4 * cells)):
            pair = truth[rows].astype(np.intp) * classes + predicted[rows]
            weight += sum_by(pair, None if weights is None else weights[..., rows], cells)
        filled = np.flatnonzero(weight.reshape(-1, cells).any(axis=0))
        return cls(classes, filled // classes, filled % classes, weight[..., filled])

    @classmethod
    def from_table(cls, table: Floats) -> "Confusion":
        """From a square table with the truth in rows."""
        truth, predicted = np.nonzero(table)
        return cls(len(table), truth, predicted, table[truth, predicted].astype(np.float64))

    def table(self) -> Floats:
        """The square table, with the truth in rows."""
        pair = self.truth.astype(np.intp) * self.classes + self.predicted
        return sum_by(pair, self.weight, self.classes**2).reshape(self.classes, self.classes)

    @cached_property
    def counts(self) -> Counts:
        """Each class against the rest, along the last axis."""
        right = self.truth == self.predicted
        errors = self.weight[..., ~right]
        tp = sum_by(self.truth[right], self.weight[..., right], self.classes)
        fp = sum_by(self.predicted[~right], errors, self.classes)
        fn = sum_by(self.truth[~right], errors, self.classes)
        wrong = total(errors)[..., None]
        elsewhere = wrong - fp - fn
        # Fractional weights leave dust where there is nothing, and dust / dust is not undefined.
        elsewhere[elsewhere < np.minimum(_ROUNDING * wrong, 0.5)] = 0.0
        return Counts(tp, fp, fn, _sums_of_the_others(tp) + elsewhere)


def _sums_of_the_others(values: Floats) -> Floats:
    """Subtracting each from the total would lose a small class beside a huge one."""
    sums = np.zeros_like(values)
    sums[..., 1:] = np.cumsum(values[..., :-1], axis=-1)
    sums[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return sums
