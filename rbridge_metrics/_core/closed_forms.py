"""Confidence intervals that have a formula, for the measures to choose from.

`level` is always the confidence level, such as 0.95, and each tail has half of the rest.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, ratio

_HALVINGS = 54  # of an interval, after which its width is lost in a double's rounding


def normal_interval(estimate: ArrayLike, error: ArrayLike, level: float) -> Bounds:
    """Return Wald's interval: estimate ± z × standard error."""
    margin = normal_quantile(level) * np.asarray(error, dtype=np.float64)
    centre = np.asarray(estimate, dtype=np.float64)
    return centre - margin, centre + margin


def normal_quantile(level: float) -> float:
    """Return the z of a two-sided interval, which is 1.96 at a level of 0.95."""
    return float(special.ndtri((1 + level) / 2))


def has_no_width(low: float, high: float) -> bool:
    """Return whether the limits are equal, as when no row varies. That is no sign of precision."""
    return high - low <= 1e-14 * abs(high)


def binomial_error(successes: Floats, trials: Floats) -> Floats:
    """Return the standard error of a proportion: √(p (1 − p) / n)."""
    return np.sqrt(ratio(successes * (trials - successes), trials * trials * trials))


def exact_binomial(successes: ArrayLike, trials: ArrayLike, level: float) -> Bounds:
    """Return Clopper and Pearson's (1934) interval of a proportion, as R's `binom.test` does.

    With x successes in n trials, the limits are the alpha / 2 quantile of Beta(x, n − x + 1) and
    the 1 − alpha / 2 quantile of Beta(x + 1, n − x). Neither x nor n need be whole.
    """
    hits = np.asarray(successes, dtype=np.float64)
    misses = np.asarray(trials, dtype=np.float64) - hits
    tail = (1 - level) / 2
    low = np.where(hits > 0, _beta_quantile(hits, misses + 1, tail), 0.0)
    high = np.where(misses > 0, _beta_quantile(hits + 1, misses, 1 - tail), 1.0)
    has_no_trials = hits + misses == 0
    return np.where(has_no_trials, np.nan, low), np.where(has_no_trials, np.nan, high)


def _beta_quantile(a: Floats, b: Floats, probability: float) -> Floats:
    """Return a quantile of Beta(a, b).

    SciPy's fails with huge counts: it is a thousand times too large at 1,000 of 1e14. There we
    start from Cornish and Fisher's expansion, mean + z × SD + a term for the skew, and refine
    it.
    """
    by_scipy = special.betaincinv(a, b, probability)
    n = a + b
    smaller = np.minimum(a, b)
    is_doubtful = (n > 1e6) & (smaller > 100)
    if not is_doubtful.any():
        return np.asarray(by_scipy)
    with np.errstate(all="ignore"):
        z = special.ndtri(probability)
        deviation = np.sqrt(a * b / (n + 1)) / n
        x = a / n + z * deviation + (z * z - 1) * (b - a) / (3 * n * (n + 2))
        for _ in range(3):  # Newton's steps; from 1e7 on, the expansion has every digit
            density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - special.betaln(a, b))
            refined = x - (special.betainc(a, b, x) - probability) / density
            x = np.where(smaller < 1e7, refined, x)
    return np.where(is_doubtful, x, by_scipy)


def wilson(successes: ArrayLike, trials: ArrayLike, level: float) -> Bounds:
    """Return Wilson's (1927) score interval of a proportion, without continuity correction.

    (x + z²/2 ± z √(x (n − x) / n + z²/4)) / (n + z²)
    """
    hits = np.asarray(successes, dtype=np.float64)
    n = np.asarray(trials, dtype=np.float64)
    z_squared = normal_quantile(level) ** 2
    centre = (hits + z_squared / 2) / (n + z_squared)
    error = np.sqrt(ratio(hits * (n - hits), n) + z_squared / 4) / (n + z_squared)
    low, high = normal_interval(centre, error, level)
    # Without a hit or a miss, a limit is exactly 0 or 1, which rounding would miss.
    has_trials = ~np.isnan(error)
    low = np.where(has_trials & (hits == 0), 0.0, low).clip(0, 1)
    high = np.where(has_trials & (hits == n), 1.0, high)
    return low, high


def binomial_upper_tail(successes: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> Floats:
    """Return the probability of at least this many successes, which is I_p(x, n − x + 1)."""
    hits = np.asarray(successes, dtype=np.float64)
    n = np.asarray(trials, dtype=np.float64)
    p = np.asarray(chance, dtype=np.float64)
    tail = special.betainc(hits, n - hits + 1, p)
    # betainc can give 0 from about 1e-256; its slower complement goes on.
    tail = np.where(tail < 1e-200, special.betaincc(n - hits + 1, hits, 1 - p), tail)
    return np.where(hits > 0, tail, 1.0)


def median_rank(n: float, level: float) -> int:
    """Return the k for which the k-th smallest and k-th largest of n values enclose the median.

    It is the largest k at which P(fewer than k values lie below the median) ≤ alpha / 2. That
    number of values is binomial with p = 1/2, whose normal approximation says where to look.
    """
    tail = (1 - level) / 2
    guess = int(n / 2 + special.ndtri(tail) * np.sqrt(n) / 2)
    ranks = np.arange(max(guess - 3, 0), guess + 4)
    chance_of_fewer = binomial_upper_tail(n + 1 - ranks, n, 0.5)
    return int(ranks[chance_of_fewer <= tail].max(initial=0))


def score_interval(
    estimate: float, variance: Callable[[float], float], extremes: tuple[float, float], level: float
) -> tuple[float, float]:
    """Return the score interval: the θ for which (estimate − θ)² ≤ z² × variance(θ).

    `extremes` are the least and the greatest value that the figure can have.
    """
    z = normal_quantile(level)

    def limit_towards(outside: float) -> float:
        # By bisection, since importing scipy.optimize would add 0.25 s to every start.
        inside = estimate
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if (estimate - middle) ** 2 <= z**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return limit_towards(extremes[0]), limit_towards(extremes[1])


def variance_of_mean(squares: Floats, n: Floats) -> Floats:
    """Return the squared standard error of a mean, from Σ (x − mean)²: that over n (n − 1)."""
    return ratio(squares, n * (n - 1))
