"""Counts of right and wrong calls: the four cells of one class, and a whole confusion matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import (
    BLOCK,
    Codes,
    Floats,
    blocks,
    sum_by,
    total,
)

_ROUNDING = 1e-13


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives, as arrays along classes, cutoffs or replicates."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def positives(self) -> Floats:
        return self.tp + self.fn

    @property
    def negatives(self) -> Floats:
        return self.fp + self.tn

    @property
    def called_positive(self) -> Floats:
        return self.tp + self.fp

    @property
    def called_negative(self) -> Floats:
        return self.fn + self.tn

    @property
    def n(self) -> Floats:
        return self.positives + self.negatives

    def map(self, change: Callable[[Floats], Floats]) -> "Counts":
        """Apply one change, such as an index or a sum, to all four cells."""
        return Counts(change(self.tp), change(self.fp), change(self.fn), change(self.tn))


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix, as a list of cells: each one's true class, predicted class and weight.

    Empty cells are left out, so that a replicate of 1,000 classes is not a million cells. A cell
    may be listed more than once; its weights add up.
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
        has_replicates = weights is not None and weights.ndim > 1
        if weights is not None and has_replicates and cells > len(truth):
            return cls(classes, truth, predicted, weights)  # the rows are fewer than the cells
        weight = np.zeros(cells if weights is None else (*weights.shape[:-1], cells))
        narrowest = np.min_scalar_type(-cells)
        for rows in blocks(len(truth), max(BLOCK, 4 * cells)):
            cell = truth[rows].astype(narrowest) * narrowest.type(classes) + predicted[rows]
            weight += sum_by(cell, None if weights is None else weights[..., rows], cells)
        filled = np.flatnonzero(weight.reshape(-1, cells).any(axis=0))
        return cls(classes, filled // classes, filled % classes, weight[..., filled])

    @classmethod
    def from_table(cls, table: Floats) -> "Confusion":
        """Return the cells of a square table that has the truth in rows."""
        truth, predicted = np.nonzero(table)
        return cls(len(table), truth, predicted, table[truth, predicted].astype(np.float64))

    def table(self) -> Floats:
        """Return the square table, with the truth in rows."""
        pair = self.truth.astype(np.intp) * self.classes + self.predicted
        return sum_by(pair, self.weight, self.classes**2).reshape(self.classes, self.classes)

    @cached_property
    def counts(self) -> Counts:
        """The four cells of each class against the rest, with the classes along the last axis."""
        is_right = self.truth == self.predicted
        errors = self.weight[..., ~is_right]
        tp = sum_by(self.truth[is_right], self.weight[..., is_right], self.classes)
        fp = sum_by(self.predicted[~is_right], errors, self.classes)
        fn = sum_by(self.truth[~is_right], errors, self.classes)
        # A class's true negatives are the other classes' hits, and the errors among those classes.
        all_errors = total(errors)[..., None]
        errors_among_others = all_errors - fp - fn
        # Fractional weights leave dust where there is nothing, and dust / dust is not undefined.
        errors_among_others[errors_among_others < np.minimum(_ROUNDING * all_errors, 0.5)] = 0.0
        return Counts(tp=tp, fp=fp, fn=fn, tn=_sums_of_the_others(tp) + errors_among_others)


def _sums_of_the_others(values: Floats) -> Floats:
    """Return, for each value, the sum of all the others.

    Subtracting each from the total would lose a small class beside a huge one.
    """
    sums = np.zeros_like(values)
    sums[..., 1:] = np.cumsum(values[..., :-1], axis=-1)
    sums[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return sums
