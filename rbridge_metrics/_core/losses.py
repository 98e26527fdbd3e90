"""The losses of predicted probabilities, from which the Brier score and the log loss are made."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, total

EPSILON = float(np.finfo(np.float64).eps)  # the least probability that the log loss takes


@dataclass(frozen=True)
class RowLosses:
    """Each row's losses or, where a row stands for many, their means."""

    squared: Floats
    logarithmic: Floats
    clipped: Floats | Flags  # the true class was given less than EPSILON
    expected: Floats | None = None  # the probability of the event, in a binary task

    @classmethod
    def binary(cls, risk: Floats, is_event: Flags) -> "RowLosses":
        """Return the losses of the probability of an event."""
        of_true_class = np.abs(risk - ~is_event)  # the risk of an event, or 1 − the risk of none
        return cls._of((risk - is_event) ** 2, of_true_class, expected=risk)

    @classmethod
    def multiclass(cls, probabilities: Floats, truth: Codes) -> "RowLosses":
        """Return the losses of a probability for each class. Squares are summed over
        the classes.
        """
        rows = np.arange(len(truth))
        errors = probabilities.copy()
        errors[rows, truth] -= 1
        return cls._of(dot(errors, errors), probabilities[rows, truth])

    @classmethod
    def _of(
        cls, squared: Floats, of_true_class: Floats, expected: Floats | None = None
    ) -> "RowLosses":
        return cls(
            squared=squared,
            logarithmic=0.0 - np.log(np.maximum(of_true_class, EPSILON)),  # 0, and never −0
            clipped=of_true_class < EPSILON,
            expected=expected,
        )

    def take(self, rows: Codes | slice) -> "RowLosses":
        """Return the losses of some rows."""
        expected = None if self.expected is None else self.expected[rows]
        return RowLosses(self.squared[rows], self.logarithmic[rows], self.clipped[rows], expected)


@dataclass(frozen=True)
class Losses:
    """The weighted sums of the rows' losses."""

    weight: Floats
    squared: Floats
    logarithmic: Floats
    clipped: Floats
    # These three are NaN unless the task is binary.
    events: Floats
    expected_events: Floats  # the sum of the risks
    expected_squares: Floats  # and of their squares

    @classmethod
    def of(cls, rows: RowLosses, weights: Floats | None, is_event: Flags | None = None) -> "Losses":
        """Sum the losses of the rows."""

        def sum_of(values: Floats | Flags | None) -> Floats:
            if values is None:
                return np.asarray(np.nan)
            values = values.astype(np.float64, copy=False)
            return total(values) if weights is None else dot(weights, values)

        return cls(
            weight=np.asarray(float(len(rows.squared))) if weights is None else total(weights),
            squared=sum_of(rows.squared),
            logarithmic=sum_of(rows.logarithmic),
            clipped=sum_of(rows.clipped),
            events=sum_of(is_event),
            expected_events=sum_of(rows.expected),
            expected_squares=sum_of(None if rows.expected is None else rows.expected**2),
        )

    @classmethod
    def total(cls, parts: Sequence["Losses"]) -> "Losses":
        """Add up the sums of several parts of the rows."""
        if len(parts) == 1:
            return parts[0]
        return cls(*np.sum([list(vars(part).values()) for part in parts], axis=0))
