"""The losses summary: how far probabilities fall from what happened."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, total

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class RowLosses:
    """Each row's losses or, where a row stands for many, their means."""

    squared: Floats
    logarithmic: Floats
    clipped: Floats | Flags  # the true class was given less than EPSILON
    expected: Floats | None = None  # the probability of the event, in a binary task

    @classmethod
    def binary(cls, score: Floats, event: Flags) -> "RowLosses":
        return cls._of((score - event) ** 2, np.where(event, score, 1 - score), score)

    @classmethod
    def multiclass(cls, probabilities: Floats, truth: Codes) -> "RowLosses":
        rows = np.arange(len(truth))
        error = probabilities.copy()
        error[rows, truth] -= 1
        return cls._of(dot(error, error), probabilities[rows, truth])

    @classmethod
    def _of(cls, squared: Floats, given: Floats, expected: Floats | None = None) -> "RowLosses":
        return cls(squared, 0.0 - np.log(np.maximum(given, EPSILON)), given < EPSILON, expected)

    def take(self, rows: Codes | slice) -> "RowLosses":
        expected = None if self.expected is None else self.expected[rows]
        return RowLosses(self.squared[rows], self.logarithmic[rows], self.clipped[rows], expected)


@dataclass(frozen=True)
class Losses:
    """Weighted sums over rows."""

    weight: Floats
    squared: Floats
    logarithmic: Floats
    clipped: Floats
    events: Floats  # the last three are NaN unless the task is binary
    expected_events: Floats
    expected_squares: Floats

    @classmethod
    def of(cls, rows: RowLosses, weights: Floats | None, event: Flags | None = None) -> "Losses":
        def summed(values: Floats | Flags | None) -> Floats:
            if values is None:
                return np.asarray(np.nan)
            values = values.astype(np.float64, copy=False)
            return total(values) if weights is None else dot(weights, values)

        return cls(
            np.asarray(float(len(rows.squared))) if weights is None else total(weights),
            summed(rows.squared),
            summed(rows.logarithmic),
            summed(rows.clipped),
            summed(event),
            summed(rows.expected),
            summed(None if rows.expected is None else rows.expected**2),
        )

    @classmethod
    def total(cls, parts: Iterable["Losses"]) -> "Losses":
        return cls(*np.sum([astuple(part) for part in parts], axis=0))
