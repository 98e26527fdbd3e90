"""The delta method: a figure's standard error, from the influence of each row on it.

A row's *influence* is the derivative of the figure by that row's weight. The figure's sampling
error is about the sum of weight × influence over the rows, so its variance is that of a total
(Binder 1983). One mechanism then serves independent rows, sampling weights and subjects, and
also the difference of two models, whose influence is the difference of theirs.

Each measure declares how to get its influence. `means.py` does that for any function of means.
"""

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, dot, over_blocks, ratio, sum_by
from rbridge_metrics._core.measure import Influence, InfluenceInBlocks
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import SamplingDesign, Summaries

FEWEST_BEHIND_AN_ERROR = 6  # rows or subjects that a standard error must rest on


def unit_totals(values: Floats, design: SamplingDesign, rows: slice = slice(None)) -> Floats:
    """Return Σ weight × value within each independent unit, which is a subject or else a row.

    A row that occurs c times is c units. Its total is divided by √c, so that its square is the sum
    of the c squares. Without subjects, the values may be those of only some `rows`.
    """
    weighted = values if design.row_weights is None else values * design.row_weights[rows]
    if design.subjects is not None:
        return sum_by(design.subjects, weighted, design.units)
    if design.counts is not None:
        return weighted / np.sqrt(design.counts[rows])
    return weighted


def _sum_of_squares(totals: Floats) -> Floats:
    return dot(totals, totals)


def standard_errors(
    influence: Influence | InfluenceInBlocks, design: SamplingDesign, is_corrected: bool = True
) -> Floats:
    """Return the standard error of each figure: √(Σ over units of (Σ weight × influence)²).

    If `is_corrected`, the variance is multiplied by n / (n − 1), as R's survey and
    riskRegression do. R's survival does not.
    """
    if isinstance(influence, InfluenceInBlocks) and design.subjects is None:
        of_blocks = over_blocks(
            lambda rows: _sum_of_squares(unit_totals(influence.of_block(rows), design, rows)),
            influence.rows,
        )
        variance = np.array([sum(of_blocks)])
    elif (
        isinstance(influence, Influence) and influence.weight is not None and design.is_independent
    ):
        # Rows of one kind have one influence, so the sum need only run over the kinds.
        variance = np.einsum("ki,ki,i->k", influence.values, influence.values, influence.weight)
    else:
        variance = _sum_of_squares(unit_totals(influence.of_rows(), design))
    if is_corrected:
        variance = variance * ratio(design.units, design.units - 1)
    return np.asarray(np.sqrt(variance))


def units_behind(influence: Floats, design: SamplingDesign) -> float:
    """Return how many rows or subjects one figure's standard error rests on.

    That number is Satterthwaite's (1946): 1 / Σ (each unit's share of the variance)².
    """
    squares = unit_totals(influence, design)[0] ** 2
    shares = ratio(squares, squares.sum())
    repeats = design.counts if design.subjects is None and design.counts is not None else 1
    return float(1 / np.sum(shares**2 / repeats))


def unit_weights(design: SamplingDesign, codes: Codes, size: int) -> Floats:
    """Return what a typical row or subject weighs in each of `size` classes: Σ w² / Σ w.

    A class's total weight divided by this is its effective size, (Σ w)² / Σ w² (Kish 1965).
    """
    if design.is_independent:
        return np.ones(size)
    weights = np.ones(len(codes)) if design.row_weights is None else design.row_weights
    if design.subjects is None:
        squares = sum_by(codes, weights * present(design.weights), size)
    else:
        # A subject's weight within a class is that of all its rows there.
        pairs, pair_of_row = np.unique(design.subjects * size + codes, return_inverse=True)
        squares = sum_by(pairs % size, sum_by(pair_of_row, weights, len(pairs)) ** 2, size)
    return np.nan_to_num(ratio(squares, sum_by(codes, weights, size)), nan=1.0)


def with_averages(on_classes: list[Floats], figures: Floats, summaries: Summaries) -> Influence:
    """Return the rows' influence on each class's figure, and on their macro and weighted averages.

    `figures` are those figures, in the same order.
    """
    truth, classes = summaries.rows.truth, len(on_classes)
    values = np.empty((classes + 2, len(truth)))
    np.stack(on_classes, out=values[:classes])
    values[:classes].mean(axis=0, out=values[classes])

    # A row moves the weighted average through each class's figure, and through its own class's
    # share.
    support = sum_by(truth, summaries.weights, classes)
    values[-1] = ((figures[:classes] - figures[-1]) / support.sum()).take(truth)
    for code in np.flatnonzero(support):
        values[-1] += support[code] / support.sum() * values[code]
    return Influence(values)
