"""When the errors' tails are too long, or too little seen, for an interval to be trusted.

The variance of a mean of squares rests on the errors' fourth moment, which a few rows decide.
"""

from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.regression.outputs import AMOUNTS, block_moments
from rbridge_metrics._tasks.regression.summaries import errors_of, moments

# The rows that a mean of squares needs.
_ROWS_FOR_ANY_INTERVAL = 100
_ROWS_IF_NOT_NORMAL = 300
_ROWS_FOR_DELTA_IF_NOT_NORMAL = 2000

_JARQUE_BERA = 6  # the 5% point of that test
# One row dominates a sum if its term is both so many times the mean term, and this share of the
# sum.
_TIMES_THE_MEAN = 16  # an error of four RMSEs
_SHARE_OF_THE_SUM = 0.05


@summary(AMOUNTS)
def _looks_normal(summaries: Summaries) -> bool:
    """Return whether the errors pass Jarque and Bera's (1987) test, which here allows light tails.

    Its statistic is n / 6 × (skewness² + (kurtosis − 3)² / 4).
    """
    if block_moments(summaries.rows):  # an engine keeps no single rows
        return True
    mean = partial(np.average, weights=summaries.weights)
    errors = errors_of(summaries.rows)
    errors = errors - mean(errors)
    standardised = ratio(errors, np.sqrt(mean(errors**2)))
    skewness = mean(standardised**3)
    excess_kurtosis = max(mean(standardised**4) - 3, 0)
    statistic = summaries[moments].weight * (skewness**2 + excess_kurtosis**2 / 4) / 6
    return not statistic > _JARQUE_BERA  # equal errors give NaN, and pass


def _is_large_or_normal(summaries: Summaries, rows: int) -> bool:
    return bool(summaries[moments].weight >= rows) or summaries[_looks_normal]


def delta_method_holds_for_squares(summaries: Summaries) -> bool:
    """Return whether a mean of squares is near enough to normal for the delta method."""
    return _is_large_or_normal(summaries, _ROWS_FOR_DELTA_IF_NOT_NORMAL)


def _is_dominated(largest: float, summed: float, rows: float) -> bool:
    """Return whether the largest term of a sum holds too much of it."""
    return bool(ratio(largest, summed) > max(_SHARE_OF_THE_SUM, _TIMES_THE_MEAN / rows))


def long_tailed_errors(summaries: Summaries) -> str:
    """Return a caution if a few rows hold the squared error, or too few to show such rows."""
    sums = summaries[moments]
    if _is_dominated(float(sums.largest_error) ** 2, float(sums.squared_error), float(sums.weight)):
        return say("caution.large_squared_errors")
    units = round(float(sums.weight))
    if summaries.design is not None and summaries.design.subjects is not None:
        units = min(units, summaries.design.units)
    if units >= _ROWS_FOR_ANY_INTERVAL and _is_large_or_normal(summaries, _ROWS_IF_NOT_NORMAL):
        return ""
    return say("caution.tail_unseen")


def long_tailed_shares(summaries: Summaries) -> str:
    """Return a caution if a few rows hold the relative error."""
    rows = summaries.rows
    if block_moments(rows):  # an engine keeps no single rows
        return ""
    sums = summaries[moments]
    largest = float(abs(ratio(errors_of(rows), rows.truth)).max())
    if _is_dominated(largest, float(sums.relative_error), float(sums.weight)):
        return say("caution.large_relative_errors")
    return ""
