"""Tests of the difference between two models on the same rows, each with its interval."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.closed_forms import (
    binomial_upper_tail,
    normal_interval,
    normal_quantile,
    score_interval,
)

_NO_DIFFERENCE = 1e-15  # models that agree row by row differ only by rounding


class DifferenceTest(NamedTuple):
    """The limits of a difference's interval, and the two-sided p-value of no difference."""

    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    error: float = math.nan  # the standard error, if the test rests on one


class Discordance(NamedTuple):
    """The discordant cells of McNemar's table: the rows that only one of two models gets right."""

    only_first: float
    only_second: float
    n: float  # all rows, with those on which they agree


def student_test(difference: float, error: float, degrees: float, level: float) -> DifferenceTest:
    """Return the t test of a difference. With infinite degrees of freedom it is the z test."""
    if error < _NO_DIFFERENCE:
        p_value = 1.0 if abs(difference) < _NO_DIFFERENCE else math.nan
        return DifferenceTest(p_value=p_value, error=0.0)
    margin = float(special.stdtrit(degrees, (1 + level) / 2)) * error
    p_value = float(2 * special.stdtr(degrees, -abs(difference) / error))
    return DifferenceTest(difference - margin, difference + margin, p_value, error)


def mcnemar_p_value(only_first: float, only_second: float) -> float:
    """Return the p-value of McNemar's (1947) test, as R's `mcnemar.test` has it.

    With the continuity correction, (|b − c| − 1)² / (b + c) is chi-squared on 1 degree of freedom.
    """
    if only_first == only_second:
        return 1.0
    statistic = (abs(only_first - only_second) - 1) ** 2 / (only_first + only_second)
    return float(special.chdtrc(1, statistic))


def mcnemar(rows: Discordance, level: float) -> DifferenceTest:
    """Return McNemar's test, with Bonett and Price's (2012) interval.

    That is Wald's interval of p₁ − p₂ after adding one row to each discordant cell.
    """
    n = rows.n + 2
    first = (rows.only_first + 1) / n
    second = (rows.only_second + 1) / n
    error = math.sqrt((first + second - (first - second) ** 2) / n)
    low, high = normal_interval(first - second, error, level)
    p_value = mcnemar_p_value(rows.only_first, rows.only_second)
    return DifferenceTest(max(float(low), -1.0), min(float(high), 1.0), p_value)


def exact_mcnemar(rows: Discordance, level: float) -> DifferenceTest:
    """Return the binomial test of the discordant rows, with Tango's (1998) score interval."""
    first, second, n = rows

    def variance(difference: float) -> float:
        # Under a difference d, the likeliest share q of the second cell solves
        # 2 n q² + b q − second × d (1 − d) = 0. The variance is then (2 q + d (1 − d)) / n.
        b = (2 * n - first + second) * difference - first - second
        spread = difference * (1 - difference)
        share = (math.sqrt(max(b**2 + 8 * n * second * spread, 0.0)) - b) / (4 * n)
        return (2 * share + spread) / n

    low, high = score_interval((first - second) / n, variance, (-1.0, 1.0), level)
    tail = float(binomial_upper_tail(max(first, second), first + second, 0.5))
    return DifferenceTest(low, high, min(2 * tail, 1.0))


def in_agreement(difference: float, test: DifferenceTest, level: float) -> DifferenceTest:
    """Return the test with an interval that excludes 0 just when its p-value is significant.

    Where they come from two methods and disagree, the more cautious one holds. The other is
    derived from it by the normal approximation (Altman and Bland 2011, BMJ 343:d2090 and d2304).
    """
    low, high, p_value, _ = test
    if math.isnan(low) or not difference:
        return test
    z = normal_quantile(level)
    excludes_zero = low > 0 or high < 0
    is_significant = p_value < 1 - level
    if excludes_zero and not is_significant:
        z_of_p_value = max(float(special.ndtri(1 - p_value / 2)), 1e-9)
        limit = difference * (1 - z / z_of_p_value)
        return DifferenceTest(min(low, limit), max(high, limit), p_value)
    if is_significant and not excludes_zero:
        arm_towards_zero = difference - low if difference > 0 else high - difference
        p_of_interval = float(2 * special.ndtr(-z * abs(difference) / arm_towards_zero))
        return DifferenceTest(low, high, p_of_interval)
    return test


def holm(p_values: Floats) -> Floats:
    """Return the p-values after Holm's (1979) adjustment. NaN stays NaN, and is not counted.

    Of m p-values, the i-th smallest is multiplied by m − i + 1, and none falls below a smaller
    one's.
    """
    count = np.count_nonzero(~np.isnan(p_values))
    rising = np.argsort(p_values)[:count]
    multiplied = p_values[rising] * np.arange(count, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[rising] = np.minimum(np.maximum.accumulate(multiplied), 1.0)
    return adjusted
