"""Figures from separate rows, compared through their own intervals, whatever made those."""

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats

Estimate = tuple[float, float, float]  # the value, and the ends of its interval


def difference(one: Estimate, other: Estimate, level: float) -> tuple[float, float, float, float]:
    """`one` minus `other`, Zou and Donner's interval, and the p-value that goes with it."""
    gap = one[0] - other[0]
    below = float(np.hypot(one[0] - one[1], other[2] - other[0]))
    above = float(np.hypot(one[2] - one[0], other[0] - other[1]))
    with np.errstate(all="ignore"):
        score = special.ndtri((1 + level) / 2) * abs(gap) / np.float64(below if gap > 0 else above)
    return gap, gap - below, gap + above, float(2 * special.ndtr(-score))


@np.errstate(all="ignore")
def heterogeneity(estimates: Floats, level: float, ends: tuple[float, float]) -> float:
    """The p-value of Cochran's Q, from a row of estimate, low and high for each group.

    A figure from 0 up is taken on the scale of its root, where an interval's width says little
    about the figure itself, and one from 0 to 1 on that of the angle.
    """
    if ends[0] == 0:
        estimates = np.arcsin(np.sqrt(estimates)) if ends[1] == 1 else np.sqrt(estimates)
    value, low, high = estimates.T
    # An interval that an end of the range cuts short is as uncertain as its longer arm.
    weight = (special.ndtri((1 + level) / 2) / np.maximum(value - low, high - value)) ** 2
    statistic = np.sum(weight * (value - np.sum(weight * value) / weight.sum()) ** 2)
    return float(special.chdtrc(len(value) - 1, statistic))
