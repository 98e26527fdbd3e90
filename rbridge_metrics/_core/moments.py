"""The moments summary of observed and predicted values."""

from dataclasses import dataclass, fields
from functools import partial
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import (
    Codes,
    Floats,
    blocks,
    dot,
    in_threads,
    ratio,
    total,
)

_ROUNDING = 1e-12
_BLOCK = 1 << 17


class Sums(NamedTuple):
    """Weighted sums. x and y are the offsets of truth and prediction from any nearby centre."""

    weight: Floats
    centre_x: Floats
    centre_y: Floats
    x: Floats
    y: Floats
    xx: Floats
    yy: Floats
    xy: Floats
    error: Floats
    squared: Floats
    absolute: Floats
    relative: Floats
    largest: Floats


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
        sums = partial(_sums, truth, predicted, weights)
        if len(truth) <= _BLOCK or (weights is not None and weights.ndim > 1):
            return cls.from_sums(sums(slice(None)))
        parts = cls.from_sums(Sums(*np.array(in_threads(sums, blocks(len(truth), _BLOCK))).T))
        return parts.merged(parts.weight)

    @classmethod
    def from_sums(cls, s: Sums) -> "Moments":
        def about_mean(offsets: Floats, squares: Floats) -> Floats:
            centred = squares - offsets * ratio(offsets, s.weight)
            return np.where(centred <= _ROUNDING * squares, 0.0, centred)

        return cls(
            s.weight,
            s.centre_x + ratio(s.x, s.weight),
            s.centre_y + ratio(s.y, s.weight),
            about_mean(s.x, s.xx),
            about_mean(s.y, s.yy),
            s.xy - s.x * ratio(s.y, s.weight),
            s.error,
            s.squared,
            s.absolute,
            s.relative,
            s.largest,
        )

    def take(self, parts: Codes | slice) -> "Moments":
        return Moments(*(getattr(self, field.name)[parts] for field in fields(self)))

    @np.errstate(invalid="ignore")
    def merged(self, weights: Floats) -> "Moments":
        """Of summaries along the last axis, that of all their rows, each part given this weight."""
        scale = weights / self.weight
        mean_truth, truth = _centre(self.mean_truth, weights)
        mean_predicted, predicted = _centre(self.mean_predicted, weights)
        return Moments(
            total(weights),
            mean_truth,
            mean_predicted,
            dot(scale, self.squares_truth) + dot(weights, truth**2),
            dot(scale, self.squares_predicted) + dot(weights, predicted**2),
            dot(scale, self.cross_product) + dot(weights, truth * predicted),
            dot(scale, self.error),
            dot(scale, self.squared_error),
            dot(scale, self.absolute_error),
            dot(scale, self.relative_error),
            np.where(weights > 0, self.largest_error, 0.0).max(axis=-1),
        )


@dataclass(frozen=True)
class AbsoluteErrors:
    """Absolute errors, in rising order when they have weights."""

    sizes: Floats
    weights: Floats | None


def _centre(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    # Averaging the offsets from one value keeps the mean of a constant exact.
    mean = values[0] + dot(weights, values - values[0]) / total(weights)
    return mean, values - mean[..., None]


@np.errstate(all="ignore")
def _sums(truth: Floats, predicted: Floats, weights: Floats | None, rows: slice) -> Sums:
    truth, predicted = truth[rows], predicted[rows]
    weights = None if weights is None else weights[..., rows]
    weight = np.asarray(float(len(truth))) if weights is None else total(weights)

    def summed(values: Floats, times: Floats | None = None) -> Floats:
        if weights is not None:
            return dot(weights, values if times is None else values * times)
        return total(values) if times is None else dot(values, times)

    centre_x, centre_y = np.asarray(truth.mean()), np.asarray(predicted.mean())
    x, y, error = truth - centre_x, predicted - centre_y, predicted - truth
    offsets = summed(x), summed(y), summed(x, x), summed(y, y), summed(x, y)
    size = np.abs(error, out=x)
    errors = summed(error), summed(error, error), summed(size)
    relative = summed(np.abs(np.divide(error, truth, out=y), out=y))
    largest = (size if weights is None else np.where(weights > 0, size, 0.0)).max(axis=-1)
    return Sums(weight, centre_x, centre_y, *offsets, *errors, relative, largest)
