"""ROCR's formulas on the two-by-two table at every cutoff, beyond those of the core."""

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._tasks.classes.per_class import precision, prevalence, sensitivity


def accuracy(c: Counts) -> Floats:
    return (c.tp + c.tn) / c.n


def error_rate(c: Counts) -> Floats:
    return (c.fp + c.fn) / c.n


def fallout(c: Counts) -> Floats:
    return ratio(c.fp, c.negatives)


def miss(c: Counts) -> Floats:
    return ratio(c.fn, c.positives)


def false_discovery(c: Counts) -> Floats:
    return ratio(c.fp, c.called_positive)


def false_omission(c: Counts) -> Floats:
    return ratio(c.fn, c.called_negative)


def positive_calls(c: Counts) -> Floats:
    return c.called_positive / c.n


def negative_calls(c: Counts) -> Floats:
    return c.called_negative / c.n


def lift(c: Counts) -> Floats:
    return ratio(sensitivity(c), positive_calls(c))


def phi(c: Counts) -> Floats:
    margins = c.positives * c.negatives * c.called_positive * c.called_negative
    return ratio(c.tp * c.tn - c.fp * c.fn, np.sqrt(margins))


def chi_square(c: Counts) -> Floats:
    """Pearson's statistic, without the continuity correction."""
    return c.n * phi(c) ** 2


def mutual_information(c: Counts) -> Floats:
    """In bits. As in ROCR it is undefined, not zero, where a margin of the table is empty."""
    positives, negatives, n = c.positives, c.negatives, c.n
    information = np.zeros_like(n)
    for called, among_positives, among_negatives in (
        (c.called_positive, c.tp, c.fp),
        (c.called_negative, c.fn, c.tn),
    ):
        for cell, observed in ((among_positives, positives), (among_negatives, negatives)):
            information += cell * np.log2(ratio(np.maximum(cell, 1) * n, observed * called))
    return information / n


@np.errstate(divide="ignore", invalid="ignore")
def odds_ratio(c: Counts) -> Floats:
    return (c.tp * c.tn) / (c.fn * c.fp)


@np.errstate(divide="ignore", invalid="ignore")
def f_measure(c: Counts, alpha: float) -> Floats:
    return 1 / (alpha * (1 / precision(c)) + (1 - alpha) * (1 / sensitivity(c)))


def cost(c: Counts, cost_fp: float, cost_fn: float) -> Floats:
    """Built from the two error rates, so undefined, as in ROCR, when a class is absent."""
    share = prevalence(c)
    return share * miss(c) * cost_fn + (1 - share) * fallout(c) * cost_fp
