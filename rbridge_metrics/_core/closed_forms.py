"""Intervals and tests that have a formula: of one figure, of paired rows and of separate ones."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, blocks, dot, ratio
from rbridge_metrics._core.counts import Ranking

Test = tuple[float, float, float]  # the ends of the interval, and the p-value

WithEnds = tuple[float, float, float]  # the value, and the ends of its interval


def exact_binomial(successes: ArrayLike, trials: ArrayLike, level: float) -> Bounds:
    """The Clopper-Pearson interval of a proportion."""
    hits = np.asarray(successes, dtype=np.float64)
    misses = np.asarray(trials, dtype=np.float64) - hits
    tail = (1 - level) / 2
    low = np.where(hits > 0, _beta_quantile(hits, misses + 1, tail), 0.0)
    high = np.where(misses > 0, _beta_quantile(hits + 1, misses, 1 - tail), 1.0)
    empty = hits + misses == 0
    return np.where(empty, np.nan, low), np.where(empty, np.nan, high)


def _beta_quantile(a: Floats, b: Floats, share: float) -> Floats:
    """SciPy's fails with huge counts: it is a thousand times too large at 1,000 of 1e14."""
    found, n, least = special.betaincinv(a, b, share), a + b, np.minimum(a, b)
    if not (is_doubtful := (n > 1e6) & (least > 100)).any():
        return np.asarray(found)
    with np.errstate(all="ignore"):
        z, error = special.ndtri(share), np.sqrt(a * b / (n + 1)) / n
        x = a / n + z * error + (z * z - 1) * (b - a) / (3 * n * (n + 2))  # Cornish and Fisher's
        for _ in range(3):  # Newton's steps, where that expansion lacks digits
            density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - special.betaln(a, b))
            x = np.where(least < 1e7, x - (special.betainc(a, b, x) - share) / density, x)
    return np.where(is_doubtful, x, found)


def wilson(successes: ArrayLike, trials: ArrayLike, level: float) -> Bounds:
    """Wilson's score interval of a proportion, without continuity correction."""
    hits, n = np.asarray(successes, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    squared = special.ndtri((1 + level) / 2) ** 2
    error = np.sqrt(ratio(hits * (n - hits), n) + squared / 4) / (n + squared)
    low, high = normal_interval((hits + squared / 2) / (n + squared), error, level)
    return np.where(hits == 0, 0 * low, low).clip(0, 1), np.where(hits == n, 1 + 0 * high, high)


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


def score_interval(
    estimate: float, variance: Callable[[float], float], ends: tuple[float, float], level: float
) -> tuple[float, float]:
    """The values from which the estimate is not too far, each judged by its own variance."""
    quantile = float(special.ndtri((1 + level) / 2))

    def limit(inside: float, outside: float) -> float:
        for _ in range(54):  # scipy.optimize would add a quarter of a second to every start
            middle = (inside + outside) / 2
            is_near = (estimate - middle) ** 2 <= quantile**2 * variance(middle)
            inside, outside = (middle, outside) if is_near else (inside, middle)
        return inside

    return limit(estimate, ends[0]), limit(estimate, ends[1])


def mcnemar_p_value(only_first: float, only_second: float) -> float:
    """McNemar's test with continuity correction, from the two discordant counts."""
    if only_first == only_second:
        return 1.0
    statistic = (abs(only_first - only_second) - 1) ** 2 / (only_first + only_second)
    return float(special.chdtrc(1, statistic))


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


def few_events_auc(area: float, variance: float, m: float, n: float, level: float) -> Bounds:
    """The outer limits of Newcombe's score interval, and of DeLong's on the logit scale."""

    def modelled(at: float) -> float:
        ties = ((m + n) / 2 - 1) * ((1 - at) / (2 - at) + at / (1 + at))
        return at * (1 - at) * (1 + ties) / (m * n)

    if not m * n:
        return np.asarray(np.nan), np.asarray(np.nan)
    low, high = score_interval(area, modelled, (0.0, 1.0), level)
    error = ratio(np.sqrt(variance), area * (1 - area))
    below, above = special.expit(normal_interval(special.logit(area), error, level))
    return np.fmin(low, below), np.fmax(high, above)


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


def in_agreement(difference: float, test: Test, level: float) -> Test:
    """Return the test with an interval that excludes 0 just when its p-value is significant.

    Where they come from two methods and disagree, the more cautious one holds. The other is
    derived from it by the normal approximation (Altman and Bland 2011, BMJ 343:d2090 and d2304).
    """
    low, high, p_value = test
    if math.isnan(low) or not difference:
        return test
    quantile = float(special.ndtri((1 + level) / 2))
    excludes_zero, is_significant = low > 0 or high < 0, p_value < 1 - level
    if excludes_zero and not is_significant:
        score = max(float(special.ndtri(1 - p_value / 2)), 1e-9)
        limit = difference * (1 - quantile / score)
        return min(low, limit), max(high, limit), p_value
    if is_significant and not excludes_zero:
        arm = difference - low if difference > 0 else high - difference
        return low, high, float(2 * special.ndtr(-quantile * abs(difference) / arm))
    return test


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment. Undefined tests stay undefined and are not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted


def unpaired_difference(
    one: WithEnds, other: WithEnds, level: float
) -> tuple[float, float, float, float]:
    """`one` minus `other`, Zou and Donner's interval, and the p-value that goes with it."""
    gap = one[0] - other[0]
    below = float(np.hypot(one[0] - one[1], other[2] - other[0]))
    above = float(np.hypot(one[2] - one[0], other[0] - other[1]))
    with np.errstate(all="ignore"):
        score = special.ndtri((1 + level) / 2) * abs(gap) / np.float64(below if gap > 0 else above)
    return gap, gap - below, gap + above, float(2 * special.ndtr(-score))


@np.errstate(all="ignore")
def lower_limit_of_ratio(one: WithEnds, other: WithEnds) -> float:
    """Return the lower limit of `one` / `other`, two independent figures that cannot be negative.

    It is the R at which the lower limit of one − R × other, by `unpaired_difference`, is 0
    (Donner and Zou 2012). So it is above 1 just where that of the plain difference is above 0.
    """
    (a, low, _), (b, _, high) = one, other
    # R solves (a − R b)² = (a − low)² + R² (high − b)².
    constant, quadratic = low * (2 * a - low), high * (2 * b - high)
    return float(constant / (a * b + np.sqrt(max((a * b) ** 2 - constant * quadratic, 0.0))))


@np.errstate(all="ignore")
def heterogeneity(estimates: Floats, level: float, ends: tuple[float, float]) -> float:
    """The p-value of Cochran's Q, from a row of estimate, low and high for each group.

    A figure from 0 up is taken on the scale of its root, where an interval's width says little
    about the figure itself. One that is bounded on both sides is taken on that of the angle, which
    is the same for the AUC and for the Gini.
    """
    if ends[1] == 1 and np.isfinite(ends[0]):
        estimates = np.arcsin(np.sqrt((estimates - ends[0]) / (1 - ends[0])))
    elif ends[0] == 0:
        estimates = np.sqrt(estimates)
    value, low, high = estimates.T
    # An interval that an end of the range cuts short is as uncertain as its longer arm.
    weight = (special.ndtri((1 + level) / 2) / np.maximum(value - low, high - value)) ** 2
    statistic = np.sum(weight * (value - np.sum(weight * value) / weight.sum()) ** 2)
    return float(special.chdtrc(len(value) - 1, statistic))
