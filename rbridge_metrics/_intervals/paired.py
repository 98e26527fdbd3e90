"""Tests of the difference between two models on the same rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._intervals.closed_forms import (
    binomial_upper_tail,
    mcnemar_p_value,
    normal_interval,
    score_interval,
)

Test = tuple[float, float, float]  # the ends of the interval, and the p-value


class Discordance(NamedTuple):
    """Of n rows, how many count for only the first model, and for only the second."""

    first: float
    second: float
    n: float


def student_test(difference: float, error: float, degrees: float, level: float) -> Test:
    """With infinite degrees of freedom it is the normal test. Without an error, no interval."""
    if error < 1e-15:  # models that agree row by row differ only by rounding
        return np.nan, np.nan, 1.0 if abs(difference) < 1e-15 else np.nan
    margin = float(special.stdtrit(degrees, (1 + level) / 2)) * error
    p_value = float(2 * special.stdtr(degrees, -abs(difference) / error))
    return difference - margin, difference + margin, p_value


def mcnemar(rows: Discordance, level: float) -> Test:
    """Bonett and Price's interval, and McNemar's test as R's `mcnemar.test` has it."""
    first, second = (rows.first + 1) / (rows.n + 2), (rows.second + 1) / (rows.n + 2)
    error = math.sqrt((first + second - (first - second) ** 2) / (rows.n + 2))
    low, high = normal_interval(first - second, error, level)
    return max(float(low), -1.0), min(float(high), 1.0), mcnemar_p_value(rows.first, rows.second)


def exact_mcnemar(rows: Discordance, level: float) -> Test:
    """Tango's score interval, and the binomial test of the discordant rows."""
    first, second, n = rows

    def variance(difference: float) -> float:
        slope = (2 * n - first + second) * difference - first - second
        spread = difference * (1 - difference)
        share = (math.sqrt(max(slope**2 + 8 * n * second * spread, 0.0)) - slope) / (4 * n)
        return (2 * share + spread) / n

    tail = float(binomial_upper_tail(max(first, second), first + second, 0.5))
    return *score_interval((first - second) / n, variance, (-1.0, 1.0), level), min(2 * tail, 1.0)


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment. Undefined tests stay undefined and are not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted
