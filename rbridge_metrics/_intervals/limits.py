"""From replicates to an interval, or to a test of a difference."""

from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._intervals.paired import Test, student_test


class Replicates(NamedTuple):
    """Of one figure or, along the first axis, of several."""

    values: Floats
    centre: Floats  # the figures at the mean of the replicates' weights


class Sizes(NamedTuple):
    """What a paired test rests on."""

    units: float
    means: float
    degrees: float


def widening(units: float, means: Floats | float) -> Floats:
    """Replicates vary too little by this factor, when the units give this many means."""
    return np.sqrt((units + means) / np.maximum(units - means, units / 4))


def expanded_tail(level: float, units: float, means: Floats) -> Floats:
    """The share of replicates beyond each limit, with which a mean gets Student's interval."""
    quantile = special.stdtrit(max(units - 1, 1), (1 - level) / 2)
    return np.asarray(special.ndtr(quantile * widening(units, means)))


def percentiles(values: Floats, tails: Floats) -> Bounds:
    """R's `quantile(type = 6)` along the last axis, of the values that are defined."""
    ordered = np.sort(values, axis=-1)  # NaN sorts last
    defined = np.count_nonzero(~np.isnan(ordered), axis=-1)
    place = (np.array([tails, 1 - tails]) * (defined + 1) - 1).clip(0, np.maximum(defined - 1, 0))
    figure = np.arange(len(ordered))
    below, above = (ordered[figure, to(place).astype(np.intp)] for to in (np.floor, np.ceil))
    low, high = below + (above - below) * (place % 1)
    return low, high


def interval(drawn: Replicates, estimates: Floats, tails: Floats, ranges: Floats) -> Bounds:
    """Percentile limits, of which the one that bias would carry inwards is moved out again.

    Replicates add a figure's bias to an estimate that has it already. It is measured by their
    mean, which can be trusted only where the figure is bounded.
    """
    low, high = percentiles(drawn.values, tails)
    mean = ratio(np.nansum(drawn.values, axis=-1), (~np.isnan(drawn.values)).sum(axis=-1))
    bias = np.where(np.isfinite(ranges).all(axis=0), np.nan_to_num(mean - drawn.centre), 0.0)
    low, high = low - 2 * np.maximum(bias, 0), high - 2 * np.minimum(bias, 0)
    return np.minimum(low.clip(*ranges), estimates), np.maximum(high.clip(*ranges), estimates)


def paired_test(difference: float, drawn: Floats, level: float, sizes: Sizes) -> Test:
    """Student's t, with a standard error for each side, since a difference is often skewed.

    Each is the replicates' standard deviation or, if larger, that of their side mirrored.
    """
    offsets = drawn - difference
    sides = (2 * np.mean(side**2) for side in (np.minimum(offsets, 0), np.maximum(offsets, 0)))
    factor, variance = widening(sizes.units, sizes.means), drawn.var(ddof=1)
    below, above = (
        student_test(difference, float(np.sqrt(max(side, variance)) * factor), sizes.degrees, level)
        for side in sides
    )
    return below[0], above[1], (below if difference > 0 else above)[2]
