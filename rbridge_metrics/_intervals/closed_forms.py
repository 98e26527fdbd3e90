"""Closed-form intervals and tests."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, blocks, dot, ratio
from rbridge_metrics._core.ranking import Ranking


def exact_binomial(successes: ArrayLike, trials: ArrayLike, level: float) -> Bounds:
    """The Clopper-Pearson interval of a proportion."""
    hits = np.asarray(successes, dtype=np.float64)
    misses = np.asarray(trials, dtype=np.float64) - hits
    tail = (1 - level) / 2
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(misses > 0, special.betainccinv(hits + 1, misses, tail), 1.0)
    empty = hits + misses == 0
    return np.where(empty, np.nan, low), np.where(empty, np.nan, high)


def binomial_upper_tail(successes: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> Floats:
    """The probability of at least this many successes."""
    hits, n, p = (np.asarray(value, dtype=np.float64) for value in (successes, trials, chance))
    tail = special.betainc(hits, n - hits + 1, p)
    # betainc can give 0 from about 1e-256; its slower complement goes on.
    tail = np.where(tail < 1e-200, special.betaincc(n - hits + 1, hits, 1 - p), tail)
    return np.where(hits > 0, tail, 1.0)


def median_rank(n: float, level: float) -> int:
    """The k for which the k-th smallest and k-th largest of n values enclose the median."""
    tail = (1 - level) / 2
    guess = int(n / 2 + special.ndtri(tail) * np.sqrt(n) / 2)
    ranks = np.arange(max(guess - 3, 0), guess + 4)
    too_few = binomial_upper_tail(n + 1 - ranks, n, 0.5)  # the chance of fewer than k below it
    return int(ranks[too_few <= tail].max(initial=0))


def normal_interval(estimate: ArrayLike, error: ArrayLike, level: float) -> Bounds:
    """The estimate plus and minus a normal quantile of standard errors."""
    margin = special.ndtri((1 + level) / 2) * np.asarray(error, dtype=np.float64)
    centre = np.asarray(estimate, dtype=np.float64)
    return centre - margin, centre + margin


def has_no_width(low: float, high: float) -> bool:
    """As when no row varies: the interval is then no evidence of precision."""
    return high - low <= 1e-14 * abs(high)


def student_interval(estimate: float, error: float, level: float, degrees: float) -> Bounds:
    """With infinite degrees of freedom it is the normal interval."""
    margin = special.stdtrit(degrees, (1 + level) / 2) * np.asarray(error)
    return estimate - margin, estimate + margin


def student_p_value(difference: float, error: float, degrees: float) -> float:
    """Two-sided. Without sampling error, no difference gives 1 and any other is undefined."""
    if error == 0:
        return 1.0 if difference == 0 else np.nan
    return float(2 * special.stdtr(degrees, -abs(difference) / error))


def student_test(
    difference: float, error: float, degrees: float, level: float
) -> tuple[float, float, float]:
    """The ends of the interval, and the p-value."""
    # Models that agree row by row differ only by rounding, which is no evidence.
    difference, error = (0.0, 0.0) if max(abs(difference), error) < 1e-15 else (difference, error)
    low, high = student_interval(difference, error, level, degrees)
    return float(low), float(high), student_p_value(difference, error, degrees)


def mcnemar_p_value(only_first: float, only_second: float) -> float:
    """McNemar's test with continuity correction, from the two discordant counts."""
    if only_first == only_second:
        return 1.0
    statistic = (abs(only_first - only_second) - 1) ** 2 / (only_first + only_second)
    return float(special.chdtrc(1, statistic))


def paired_proportions(only_first: float, only_second: float, n: float, level: float) -> Bounds:
    """Bonett and Price's interval for a difference of paired proportions."""
    first, second = (only_first + 1) / (n + 2), (only_second + 1) / (n + 2)
    error = np.sqrt((first + second - (first - second) ** 2) / (n + 2))
    low, high = normal_interval(first - second, error, level)
    return np.maximum(low, -1.0), np.minimum(high, 1.0)


def variance_of_mean(parts: Iterable[tuple[Floats, Floats]], mean: float) -> float:
    """The squared standard error of a mean, from values and how often each occurs, in parts."""
    sums = [(counts.sum(), dot((values - mean) ** 2, counts)) for values, counts in parts]
    n, squares = np.sum(sums, axis=0)
    return float(ratio(squares, n * (n - 1)))


@np.errstate(invalid="ignore", divide="ignore")
def delong_variance(ranking: Ranking, auc: float) -> float:
    """DeLong's variance of the AUC, which is the mean placement of either class."""
    steps = blocks(len(ranking.scores))
    positives = ((ranking.share_below(part), ranking.positive[part]) for part in steps)
    negatives = ((ranking.share_above(part), ranking.negative[part]) for part in steps)
    return variance_of_mean(positives, auc) + variance_of_mean(negatives, auc)


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment. Undefined tests stay undefined and are not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted
