"""The sums from which the measures of a regression are made.

Raw squares lose every digit of amounts near 1e9. So squares are taken about a centre, and parts of
the rows are merged by their means and their squares about them (Chan, Golub and LeVeque 1983).
"""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import (
    Codes,
    Floats,
    dot,
    over_blocks,
    ratio,
    total,
)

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
class ErrorSums:
    """Weighted sums of the errors, which are `predicted - truth`, and the largest's size."""

    weight: Floats
    error: Floats
    squared_error: Floats
    absolute_error: Floats
    largest_error: Floats


def error_sums_of(truth: Floats, predicted: Floats, weights: Floats | None = None) -> ErrorSums:
    """Sum the errors alone, which is less than half the work of all the `Moments`."""

    def of_block(rows: slice) -> ErrorSums:
        own_weights = None if weights is None else weights[..., rows]
        return _error_sums(predicted[rows] - truth[rows], own_weights)

    first, *others = over_blocks(of_block, len(truth))
    if not others:
        return first
    parts = [first, *others]
    return ErrorSums(
        weight=np.sum([part.weight for part in parts], axis=0),
        error=np.sum([part.error for part in parts], axis=0),
        squared_error=np.sum([part.squared_error for part in parts], axis=0),
        absolute_error=np.sum([part.absolute_error for part in parts], axis=0),
        largest_error=np.max([part.largest_error for part in parts], axis=0),
    )


@dataclass(frozen=True)
class Moments(ErrorSums):
    """The sums of errors, with the means of both sides and the sums of squares about them."""

    mean_truth: Floats
    mean_predicted: Floats
    squares_truth: Floats
    squares_predicted: Floats
    cross_product: Floats
    relative_error: Floats  # not finite when an observed value is zero

    @classmethod
    def of(cls, truth: Floats, predicted: Floats, weights: Floats | None = None) -> "Moments":
        """Summarise rows. Many are summed in blocks, by several threads."""
        sums_of = partial(_sums, truth, predicted, weights)
        has_replicates = weights is not None and weights.ndim > 1
        if len(truth) <= _BLOCK or has_replicates:
            return cls.from_sums(sums_of(slice(None)))
        sums = Sums(*np.array(over_blocks(sums_of, len(truth), _BLOCK)).T)
        # A mean near 1e9 is rounded at 1e-7, so the blocks' means are merged without that offset.
        offset_x, offset_y = sums.centre_x[0], sums.centre_y[0]
        parts = cls.from_sums(
            sums._replace(centre_x=sums.centre_x - offset_x, centre_y=sums.centre_y - offset_y)
        )
        whole = parts.merged(parts.weight)
        return replace(
            whole,
            mean_truth=whole.mean_truth + offset_x,
            mean_predicted=whole.mean_predicted + offset_y,
        )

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


def _sum_of(values: Floats, weights: Floats | None) -> Floats:
    return total(values) if weights is None else dot(weights, values)


def _sum_of_products(one: Floats, other: Floats, weights: Floats | None) -> Floats:
    return dot(one, other) if weights is None else dot(weights, one * other)


def _error_sums(errors: Floats, weights: Floats | None) -> ErrorSums:
    """Return the sums of some errors, which it leaves as their absolute values."""
    error, squared = _sum_of(errors, weights), _sum_of_products(errors, errors, weights)
    sizes = np.abs(errors, out=errors)
    of_rows_with_weight = sizes if weights is None else np.where(weights > 0, sizes, 0.0)
    return ErrorSums(
        weight=np.asarray(float(len(errors))) if weights is None else total(weights),
        error=error,
        squared_error=squared,
        absolute_error=_sum_of(sizes, weights),
        largest_error=of_rows_with_weight.max(axis=-1),
    )


@np.errstate(all="ignore")
def _sums(truth: Floats, predicted: Floats, weights: Floats | None, rows: slice) -> Sums:
    """Return the sums of some rows, about their unweighted means."""
    truth, predicted = truth[rows], predicted[rows]
    weights = None if weights is None else weights[..., rows]
    centre_x = total(truth) / len(truth)
    centre_y = total(predicted) / len(truth)
    x = truth - centre_x
    y = predicted - centre_y
    sum_x, sum_y = _sum_of(x, weights), _sum_of(y, weights)
    xx, yy, xy = (_sum_of_products(*pair, weights) for pair in ((x, x), (y, y), (x, y)))

    # From here on, the memory of x and y is used again.
    errors = np.subtract(predicted, truth, out=x)
    relative = np.abs(np.divide(errors, truth, out=y), out=y)
    of_errors = _error_sums(errors, weights)
    return Sums(
        weight=of_errors.weight,
        centre_x=centre_x,
        centre_y=centre_y,
        x=sum_x,
        y=sum_y,
        xx=xx,
        yy=yy,
        xy=xy,
        error=of_errors.error,
        squared=of_errors.squared_error,
        absolute=of_errors.absolute_error,
        relative=_sum_of(relative, weights),
        largest=of_errors.largest_error,
    )
