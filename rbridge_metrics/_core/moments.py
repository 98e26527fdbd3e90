"""The sums from which the measures of a regression are made.

Raw squares lose every digit of amounts near 1e9. So squares are taken about a centre, and parts of
the rows are merged by their means and their squares about them (Chan, Golub and LeVeque 1983).
"""

from dataclasses import dataclass, fields
from functools import partial
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, blocks, dot, in_threads, ratio, total

_ROUNDING = 1e-12
_BLOCK = 1 << 17  # rows that one thread sums at a time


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
    """Means, and weighted sums of squares about them and of errors.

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
        """Summarise rows. Many are summed in blocks, by several threads."""
        sums_of = partial(_sums, truth, predicted, weights)
        has_replicates = weights is not None and weights.ndim > 1
        if len(truth) <= _BLOCK or has_replicates:
            return cls.from_sums(sums_of(slice(None)))
        of_blocks = in_threads(sums_of, blocks(len(truth), _BLOCK))
        parts = cls.from_sums(Sums(*np.array(of_blocks).T))
        return parts.merged(parts.weight)

    @classmethod
    def from_sums(cls, sums: Sums) -> "Moments":
        """Move the sums from their centre to the mean: Σ (x − mean)² = Σ x² − (Σ x)² / n."""

        def about_mean(offsets: Floats, squares: Floats) -> Floats:
            centred = squares - offsets * ratio(offsets, sums.weight)
            # Equal values must have no variance, and not a rounding error.
            return np.where(centred <= _ROUNDING * squares, 0.0, centred)

        return cls(
            weight=sums.weight,
            mean_truth=sums.centre_x + ratio(sums.x, sums.weight),
            mean_predicted=sums.centre_y + ratio(sums.y, sums.weight),
            squares_truth=about_mean(sums.x, sums.xx),
            squares_predicted=about_mean(sums.y, sums.yy),
            cross_product=sums.xy - sums.x * ratio(sums.y, sums.weight),
            error=sums.error,
            squared_error=sums.squared,
            absolute_error=sums.absolute,
            relative_error=sums.relative,
            largest_error=sums.largest,
        )

    def take(self, parts: Codes | slice) -> "Moments":
        """Return some of the parts that lie along the last axis."""
        return Moments(*(getattr(self, field.name)[parts] for field in fields(self)))

    @np.errstate(invalid="ignore")
    def merged(self, weights: Floats) -> "Moments":
        """Return the moments of all the parts along the last axis, when each has this weight.

        A sum of squares is that within the parts plus that between their means.
        """
        times = weights / self.weight  # how often each part counts
        mean_truth, truth_offsets = _mean_and_offsets(self.mean_truth, weights)
        mean_predicted, predicted_offsets = _mean_and_offsets(self.mean_predicted, weights)

        def within_and_between(within: Floats, between: Floats) -> Floats:
            return dot(times, within) + dot(weights, between)

        return Moments(
            weight=total(weights),
            mean_truth=mean_truth,
            mean_predicted=mean_predicted,
            squares_truth=within_and_between(self.squares_truth, truth_offsets**2),
            squares_predicted=within_and_between(self.squares_predicted, predicted_offsets**2),
            cross_product=within_and_between(self.cross_product, truth_offsets * predicted_offsets),
            error=dot(times, self.error),
            squared_error=dot(times, self.squared_error),
            absolute_error=dot(times, self.absolute_error),
            relative_error=dot(times, self.relative_error),
            largest_error=np.where(weights > 0, self.largest_error, 0.0).max(axis=-1),
        )


def _mean_and_offsets(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean of the values, and how far each is from it."""
    # Averaging the offsets from one value keeps the mean of a constant exact.
    mean = values[0] + dot(weights, values - values[0]) / total(weights)
    return mean, values - mean[..., None]


@np.errstate(all="ignore")
def _sums(truth: Floats, predicted: Floats, weights: Floats | None, rows: slice) -> Sums:
    """Return the sums of some rows, about their unweighted means."""
    truth, predicted = truth[rows], predicted[rows]
    weights = None if weights is None else weights[..., rows]

    def sum_of(values: Floats) -> Floats:
        return total(values) if weights is None else dot(weights, values)

    def sum_of_products(one: Floats, other: Floats) -> Floats:
        return dot(one, other) if weights is None else dot(weights, one * other)

    centre_x = np.asarray(truth.mean())
    centre_y = np.asarray(predicted.mean())
    x = truth - centre_x
    y = predicted - centre_y
    sum_x, sum_y = sum_of(x), sum_of(y)
    xx, yy, xy = sum_of_products(x, x), sum_of_products(y, y), sum_of_products(x, y)

    # From here on, the memory of x and y is used again.
    error = predicted - truth
    absolute = np.abs(error, out=x)
    relative = np.abs(np.divide(error, truth, out=y), out=y)
    of_rows_with_weight = absolute if weights is None else np.where(weights > 0, absolute, 0.0)
    return Sums(
        weight=np.asarray(float(len(truth))) if weights is None else total(weights),
        centre_x=centre_x,
        centre_y=centre_y,
        x=sum_x,
        y=sum_y,
        xx=xx,
        yy=yy,
        xy=xy,
        error=sum_of(error),
        squared=sum_of_products(error, error),
        absolute=sum_of(absolute),
        relative=sum_of(relative),
        largest=of_rows_with_weight.max(axis=-1),
    )
