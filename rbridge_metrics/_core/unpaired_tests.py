"""Compares figures of separate rows, such as two periods, from their intervals alone.

So these serve any measure, whatever method gave its interval.
"""

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.closed_forms import normal_quantile
from rbridge_metrics._core.scales import SCALES

WithLimits = tuple[float, float, float]  # an estimate, its lower limit and its upper limit

_NEARLY_ONE = 1 - 1e-12


def unpaired_difference(
    one: WithLimits, other: WithLimits, level: float
) -> tuple[float, float, float, float]:
    """Return `one` minus `other`, the limits of that difference, and its p-value.

    This is Zou and Donner's (2008) method of variance estimates recovery (MOVER). Each arm of the
    interval is the root of the sum of squares of the two arms that lead that way. The p-value takes
    the arm towards 0 as z standard errors.
    """
    first, first_low, first_high = one
    second, second_low, second_high = other
    difference = first - second
    arm_below = float(np.hypot(first - first_low, second_high - second))
    arm_above = float(np.hypot(first_high - first, second - second_low))
    arm_towards_zero = np.float64(arm_below if difference > 0 else arm_above)
    with np.errstate(all="ignore"):
        z = normal_quantile(level) * abs(difference) / arm_towards_zero
    p_value = float(2 * special.ndtr(-z))
    return difference, difference - arm_below, difference + arm_above, p_value


@np.errstate(all="ignore")
def lower_limit_of_ratio(one: WithLimits, other: WithLimits) -> float:
    """Return the lower limit of `one` / `other`, two independent figures that cannot be negative.

    It is the R at which the lower limit of one − R × other, by `unpaired_difference`, is 0
    (Donner and Zou 2012). So it is above 1 just where that of the plain difference is above 0.
    """
    a, a_low, _ = one
    b, _, b_high = other
    # R solves (a − R b)² = (a − a_low)² + R² (b_high − b)².
    constant = a_low * (2 * a - a_low)
    quadratic = b_high * (2 * b - b_high)
    return float(constant / (a * b + np.sqrt(max((a * b) ** 2 - constant * quadratic, 0.0))))


def _with_even_variance(figures: Floats, extremes: tuple[float, float]) -> Floats:
    """Return figures on a scale on which an interval's width says little about the figure itself.

    That of a figure with two `extremes` is the same for the AUC and for the Gini.
    """
    least, greatest = extremes
    if greatest == 1 and np.isfinite(least):
        return np.arcsin(np.sqrt((figures - least) / (1 - least)))
    if greatest == 1:  # 1 minus a ratio, such as R²
        return np.asarray(SCALES["log complement"].onto(np.minimum(figures, _NEARLY_ONE)))
    return np.sqrt(figures) if least == 0 else figures


@np.errstate(all="ignore")
def heterogeneity(estimates: Floats, level: float, extremes: tuple[float, float]) -> float:
    """Return the p-value of Cochran's (1954) Q, from a row of estimate, low and high for each
    group.

    Q = Σ w (estimate − weighted mean)², with w = 1 / variance, is chi-squared on groups − 1
    degrees. A group's z standard errors are the arm of its interval that faces the others, so
    that the test agrees with the intervals.
    """
    estimates = _with_even_variance(estimates, extremes)
    if len(estimates) == 2:
        one, other = map(tuple, estimates)
        return unpaired_difference(one, other, level)[-1]

    value, low, high = estimates.T
    half_width = (high - low) / 2
    centre = np.average(value, weights=half_width**-2)
    facing_arm = np.where(value < centre, high - value, value - low)
    # Among many small groups, some would have a short arm by chance, and too much weight.
    weight = (normal_quantile(level) / np.maximum(facing_arm, half_width)) ** 2
    q = np.sum(weight * (value - np.average(value, weights=weight)) ** 2)
    return float(special.chdtrc(len(value) - 1, q))
