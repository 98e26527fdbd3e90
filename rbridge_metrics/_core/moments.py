"""The moments summary of observed and predicted values."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, blocks, dot, in_threads, ratio, total

Offsets = tuple[Floats, Floats, Floats]  # a centre, and the sums of offsets and of their squares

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
        parts = in_threads(summarise, blocks(len(truth), 1 << 16))
        if len(parts) == 1:
            return parts[0]
        stacked = cls(*(np.array([getattr(part, f.name) for part in parts]) for f in fields(cls)))
        return stacked.merged(stacked.weight)

    @classmethod
    def from_offsets(
        cls, weight: Floats, truth: Offsets, predicted: Offsets, products: Floats, *errors: Floats
    ) -> "Moments":
        """From sums of offsets from any centre near the mean, and the five error fields."""

        def centred(centre: Floats, offsets: Floats, squares: Floats) -> tuple[Floats, Floats]:
            about_mean = squares - offsets * ratio(offsets, weight)
            is_rounding = about_mean <= _ROUNDING * squares
            return centre + ratio(offsets, weight), np.where(is_rounding, 0.0, about_mean)

        (mean_x, squares_x), (mean_y, squares_y) = centred(*truth), centred(*predicted)
        cross_product = products - truth[1] * ratio(predicted[1], weight)
        return cls(weight, mean_x, mean_y, squares_x, squares_y, cross_product, *errors)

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
def _summarise(truth: Floats, predicted: Floats, weights: Floats | None, rows: slice) -> Moments:
    truth, predicted = truth[rows], predicted[rows]
    weights = None if weights is None else weights[..., rows]
    weight = np.asarray(float(len(truth))) if weights is None else total(weights)

    def summed(values: Floats, times: Floats | None = None) -> Floats:
        if weights is not None:
            return dot(weights, values if times is None else values * times)
        return total(values) if times is None else dot(values, times)

    centre_x, centre_y = np.asarray(truth.mean()), np.asarray(predicted.mean())
    x, y, error = truth - centre_x, predicted - centre_y, predicted - truth
    size = np.abs(error)
    return Moments.from_offsets(
        weight,
        (centre_x, summed(x), summed(x, x)),
        (centre_y, summed(y), summed(y, y)),
        summed(x, y),
        summed(error),
        summed(error, error),
        summed(size),
        summed(size / np.abs(truth)),
        (size if weights is None else np.where(weights > 0, size, 0.0)).max(axis=-1),
    )
