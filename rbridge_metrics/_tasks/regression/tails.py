"""When the errors' tails are too long, or too little seen, for an interval to be trusted.

The variance of a mean of squares rests on the errors' fourth moment, which a few rows decide.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, over_blocks, ratio
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._findings import Note
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.regression.outputs import AMOUNTS, block_moments
from rbridge_metrics._tasks.regression.summaries import error_sums, errors_of, moments

# The rows that a mean of squares needs.
_ROWS_FOR_ANY_INTERVAL = 100
_ROWS_IF_NOT_NORMAL = 300
_ROWS_FOR_DELTA_IF_NOT_NORMAL = 2000

_JARQUE_BERA = 6  # the 5% point of that test
# One row dominates a sum if its term is both so many times the mean term, and this share of the
# sum.
_TIMES_THE_MEAN = 16  # an error of four RMSEs
_SHARE_OF_THE_SUM = 0.05
_SHARE_FOR_A_FINDING = 0.25


@summary(AMOUNTS)
def _looks_normal(summaries: Summaries) -> bool:
    """Return whether the errors pass Jarque and Bera's (1987) test, which here allows light tails.

    Its statistic is n / 6 × (skewness² + (kurtosis − 3)² / 4).
    """
    if block_moments(summaries.rows):  # an engine keeps no single rows
        return True
    sums, weights = summaries[error_sums], summaries.weights
    n = float(sums.weight)

    def mean(values: Floats) -> float:
        return float(values.sum() if weights is None else dot(weights, values)) / n

    errors = errors_of(summaries.rows) - float(sums.error) / n
    standardised = ratio(errors, math.sqrt(mean(errors * errors)))
    squares = standardised * standardised
    skewness = mean(squares * standardised)
    excess_kurtosis = max(mean(squares * squares) - 3, 0)
    statistic = n * (skewness**2 + excess_kurtosis**2 / 4) / 6
    return not statistic > _JARQUE_BERA  # equal errors give NaN, and pass


def _is_large_or_normal(summaries: Summaries, rows: int) -> bool:
    return bool(summaries[error_sums].weight >= rows) or summaries[_looks_normal]


def delta_method_holds_for_squares(summaries: Summaries) -> bool:
    """Return whether a mean of squares is near enough to normal for the delta method."""
    return _is_large_or_normal(summaries, _ROWS_FOR_DELTA_IF_NOT_NORMAL)


def _is_dominated(largest: float, summed: float, rows: float) -> bool:
    """Return whether the largest term of a sum holds too much of it."""
    return largest > summed * max(_SHARE_OF_THE_SUM, _TIMES_THE_MEAN / rows)


def long_tailed_errors(summaries: Summaries) -> str:
    """Return a caution if a few rows hold the squared error, or too few to show such rows."""
    sums = summaries[error_sums]
    if _is_dominated(float(sums.largest_error) ** 2, float(sums.squared_error), float(sums.weight)):
        return say("caution.large_squared_errors")
    units = round(float(sums.weight))
    if summaries.design is not None and summaries.design.subjects is not None:
        units = min(units, summaries.design.units)
    if units >= _ROWS_FOR_ANY_INTERVAL and _is_large_or_normal(summaries, _ROWS_IF_NOT_NORMAL):
        return ""
    has_few_subjects = units < min(_ROWS_FOR_ANY_INTERVAL, round(float(sums.weight)))
    if has_few_subjects:
        return say("caution.few_subjects", fewest=_ROWS_FOR_ANY_INTERVAL)
    return say("caution.tail_unseen")


def about_largest_error(summaries: Summaries) -> Iterator[Note]:
    """Yield a finding if one row decides the figures of squared errors."""
    sums = summaries[error_sums]
    largest, summed, rows = (
        float(sums.largest_error) ** 2,
        float(sums.squared_error),
        float(sums.weight),
    )
    is_decisive = _is_dominated(largest, summed, rows) and largest > _SHARE_FOR_A_FINDING * summed
    if is_decisive and summaries.weights is None:
        yield Note(
            "one_row_decides",
            share=largest / summed,
            rmse=math.sqrt(summed / rows),
            without=math.sqrt(max(summed - largest, 0) / (rows - 1)),
        )


def _largest_share(rows: Rows, block: slice) -> float:
    some = rows.block(block)
    return float(abs(ratio(errors_of(some), some.truth)).max())


def long_tailed_shares(summaries: Summaries) -> str:
    """Return a caution if a few rows hold the relative error."""
    rows = summaries.rows
    if block_moments(rows):  # an engine keeps no single rows
        return ""
    sums = summaries[moments]
    largest = float(np.max(over_blocks(partial(_largest_share, rows), len(rows.truth))))
    if _is_dominated(largest, float(sums.relative_error), float(sums.weight)):
        return say("caution.large_relative_errors")
    return ""
