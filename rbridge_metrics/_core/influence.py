"""The delta method: a figure's standard error, from the influence of each row on it.

A row's *influence* is the derivative of the figure by that row's weight. The figure's sampling
error is about the sum of weight × influence over the rows, so its variance is that of a total
(Binder 1983). One mechanism then serves independent rows, sampling weights and subjects, and
also the difference of two models, whose influence is the difference of theirs.

Each measure declares how to get its influence. `means.py` does that for any function of means.
"""

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, dot, ratio, sum_by
from rbridge_metrics._core.measure import Influence
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import SamplingDesign, Summaries


def unit_totals(values: Floats, design: SamplingDesign) -> Floats:
    """Return Σ weight × value within each independent unit, which is a subject or else a row.

    A row that occurs c times is c units. Its total is divided by √c, so that its square is the sum
    of the c squares.
    """
    weighted = values if design.row_weights is None else values * design.row_weights
    if design.subjects is not None:
        return sum_by(design.subjects, weighted, design.units)
    if design.counts is not None:
        return weighted / np.sqrt(design.counts)
    return weighted


def standard_errors(
    influence: Influence, design: SamplingDesign, is_corrected: bool = True
) -> Floats:
    """Return the standard error of each figure: √(Σ over units of (Σ weight × influence)²).

    If `is_corrected`, the variance is multiplied by n / (n − 1), as R's survey and
    riskRegression do. R's survival does not.
    """
    if influence.weight is not None and design.is_independent:
        # Rows of one kind have one influence, so the sum need only run over the kinds.
        variance = np.einsum("ki,ki,i->k", influence.values, influence.values, influence.weight)
    else:
        totals = unit_totals(influence.of_rows(), design)
        variance = dot(totals, totals)
    if is_corrected:
        variance = variance * ratio(design.units, design.units - 1)
    return np.asarray(np.sqrt(variance))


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


def with_averages(of_classes: list[Influence], figures: Floats, summaries: Summaries) -> Influence:
    """Return the influence on each class's figure, and then on their macro and weighted averages.

    `figures` are those figures, in the same order.
    """
    truth = summaries.rows.truth
    on_classes = np.concatenate([influence.of_rows() for influence in of_classes])
    on_macro = on_classes.mean(axis=0)

    # A row moves the weighted average through each class's figure, and through its own class's
    # share.
    support = sum_by(truth, summaries.weights, len(of_classes))
    shares = support / support.sum()
    is_observed = support > 0
    through_figures = shares[is_observed] @ on_classes[is_observed]
    through_share = (figures[truth] - figures[-1]) / support.sum()
    return Influence(np.vstack([on_classes, on_macro, through_figures + through_share]))
