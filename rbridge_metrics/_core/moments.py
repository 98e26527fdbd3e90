"""The moments summary of observed and predicted values."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import Floats, blocks, dot, in_threads, ratio, total

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Moments:
    """Weighted sums. Squares are centred, because raw ones lose every digit near 1e9.

    An error is `predicted - truth`.
    """

    weight: Floats
    mean_truth: Floats
    mean_predicted: Floats
    squares_truth: Floats
    squares_predicted: Floats
    cross_product: Floats
    error: Floats
    squared_error: Floats
    absolute_error: Floats
    relative_error: Floats  # not finite when an observed value is zero
    largest_error: Floats

    @classmethod
    def of(cls, truth: Floats, predicted: Floats, weights: Floats | None = None) -> "Moments":
        if weights is not None and weights.ndim > 1:
            return _summarise(truth, predicted, weights, slice(None))
        summarise = partial(_summarise, truth, predicted, weights)
        return cls.merge(in_threads(summarise, blocks(len(truth), 1 << 16)))

    @classmethod
    def merge(cls, parts: "list[Moments]") -> "Moments":
        """The summary of all the parts' rows together."""
        if len(parts) == 1:
            return parts[0]
        each = cls(*(np.array([getattr(part, f.name) for part in parts]) for f in fields(cls)))
        weight = total(each.weight)
        mean_truth, truth = _centre(each.mean_truth, each.weight)
        mean_predicted, predicted = _centre(each.mean_predicted, each.weight)
        return cls(
            weight,
            mean_truth,
            mean_predicted,
            total(each.squares_truth + each.weight * truth**2),
            total(each.squares_predicted + each.weight * predicted**2),
            total(each.cross_product + each.weight * truth * predicted),
            total(each.error),
            total(each.squared_error),
            total(each.absolute_error),
            total(each.relative_error),
            each.largest_error.max(),
        )


@dataclass(frozen=True)
class AbsoluteErrors:
    """Absolute errors, in rising order when they have weights."""

    sizes: Floats
    weights: Floats | None


def _centre(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    # Averaging the offsets from one value keeps the mean of a constant exact.
    mean = values[0] + dot(weights, values - values[0]) / total(weights)
    return mean, values - mean


@np.errstate(all="ignore")
def _summarise(truth: Floats, predicted: Floats, weights: Floats | None, rows: slice) -> Moments:
    truth, predicted = truth[rows], predicted[rows]
    weights = None if weights is None else weights[..., rows]
    weight = np.asarray(float(len(truth))) if weights is None else total(weights)

    def summed(values: Floats, times: Floats | None = None) -> Floats:
        if weights is not None:
            return dot(weights, values if times is None else values * times)
        return total(values) if times is None else dot(values, times)

    def centred_squares(offsets: Floats, offset_sum: Floats) -> Floats:
        raw = summed(offsets, offsets)
        squares = raw - offset_sum**2 / weight
        return np.where(squares <= _ROUNDING * raw, 0.0, squares)

    centre_truth, centre_predicted = truth.mean(), predicted.mean()
    x, y = truth - centre_truth, predicted - centre_predicted
    sum_x, sum_y = summed(x), summed(y)
    error = predicted - truth
    size = np.abs(error)
    return Moments(
        weight,
        centre_truth + ratio(sum_x, weight),
        centre_predicted + ratio(sum_y, weight),
        centred_squares(x, sum_x),
        centred_squares(y, sum_y),
        summed(x, y) - sum_x * sum_y / weight,
        summed(error),
        summed(error, error),
        summed(size),
        summed(size / np.abs(truth)),
        (size if weights is None else np.where(weights > 0, size, 0.0)).max(axis=-1),
    )
