"""Closed-form intervals and tests."""

from collections.abc import Callable, Iterable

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
