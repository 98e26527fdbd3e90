"""The summaries of a regression, and the terms from which its measures get the delta method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.means import Term
from rbridge_metrics._core.moments import ErrorSums, Moments, error_sums_of
from rbridge_metrics._core.predictions import Rows, once_for_rows, present
from rbridge_metrics._core.summary import Summaries, Summary, summary
from rbridge_metrics._tasks.regression.outputs import AMOUNTS, block_moments


@dataclass(frozen=True)
class AbsoluteErrors:
    """Absolute errors in rising order, with any weights."""

    sizes: Floats
    weights: Floats | None


def errors_of(rows: Rows) -> Floats:
    """Return each row's prediction minus its truth."""
    return np.asarray(rows.predicted - rows.truth)


@once_for_rows
def error_sizes(rows: Rows) -> Floats:
    """Return each row's absolute error."""
    return np.abs(errors_of(rows))


@once_for_rows
def _error_order(rows: Rows) -> Codes:
    return np.argsort(error_sizes(rows))


@summary(AMOUNTS, by_engine="sums")
def moments(summaries: Summaries) -> Moments:
    """Return the means and the sums of squares and of errors."""
    rows = summaries.rows
    if of_blocks := block_moments(rows):
        return of_blocks.merged(present(summaries.weights))
    return Moments.of(rows.truth, rows.predicted, summaries.weights)


@summary(AMOUNTS, by_engine="sums")
def error_sums(summaries: Summaries) -> ErrorSums:
    """Return the sums of the errors alone."""
    rows = summaries.rows
    if block_moments(rows):
        return summaries[moments]
    return error_sums_of(rows.truth, rows.predicted, summaries.weights)


@summary(AMOUNTS)
def absolute_errors(summaries: Summaries) -> AbsoluteErrors:
    """Return the absolute errors, for their median."""
    sizes = error_sizes(summaries.rows)
    if summaries.weights is None:
        return AbsoluteErrors(np.sort(sizes), None)  # which is faster than two partitions
    order = _error_order(summaries.rows)
    return AbsoluteErrors(sizes[order], summaries.weights[..., order])


def _error_term(
    of_rows: Callable[[Rows], Floats], field_name: str, r: str, summed_in: Summary[Any] = error_sums
) -> Term:
    """Return a term of the errors. A row that stands for a block has the block's mean of it."""

    def term(rows: Rows) -> Floats:
        blocks = block_moments(rows)
        return of_rows(rows) if blocks is None else getattr(blocks, field_name) / blocks.weight

    return Term(term, r, total=lambda summaries: getattr(summaries[summed_in], field_name))


def _centred(values_of: Callable[[Rows], Floats], r: str) -> Term:
    """Return the values less their mean, since raw squares would lose their digits."""
    mean_of = once_for_rows(lambda rows: values_of(rows).mean())
    return Term(lambda rows: values_of(rows) - mean_of(rows.whole or rows), f"{r} - mean({r})")


def _product(one: Term, other: Term, within_block: Callable[[Moments], Floats]) -> Term:
    """Return the product of two terms. A row that stands for a block adds that within the block."""

    def term(rows: Rows) -> Floats:
        blocks = block_moments(rows)
        product = one.of(rows) * other.of(rows)
        return np.asarray(
            product if blocks is None else product + within_block(blocks) / blocks.weight
        )

    return Term(term, f"({one.r}) * ({other.r})")


_X = _centred(lambda rows: rows.truth, "truth")
_Y = _centred(lambda rows: rows.predicted, "predicted")

# What a measure's formula of means may use. x is the truth and y the prediction, each centred.
TERMS = {
    "error": _error_term(errors_of, "error", "predicted - truth"),
    "squared": _error_term(
        lambda rows: errors_of(rows) ** 2,
        "squared_error",
        "(predicted - truth)^2",
    ),
    "absolute": _error_term(
        lambda rows: np.abs(errors_of(rows)),
        "absolute_error",
        "abs(predicted - truth)",
    ),
    "relative": _error_term(
        lambda rows: np.abs(errors_of(rows) / rows.truth),
        "relative_error",
        "abs((predicted - truth) / truth)",
        summed_in=moments,
    ),
    "observed": Term(lambda rows: rows.truth, "truth"),
    "expected": Term(lambda rows: rows.predicted, "predicted"),
    "x": _X,
    "y": _Y,
    "xx": _product(_X, _X, lambda blocks: blocks.squares_truth),
    "yy": _product(_Y, _Y, lambda blocks: blocks.squares_predicted),
    "xy": _product(_X, _Y, lambda blocks: blocks.cross_product),
}
