"""The statistics of a table with the predictions in rows, defined and undefined as in caret."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.paired_tests import mcnemar_p_value
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes import whole_table as classes

WHOLE = 1e-7  # how near an integer R's binomial test wants a count to be


def confusion_of(table: pd.DataFrame) -> Confusion:
    return Confusion.from_table(table.to_numpy().T)


def class_counts(table: pd.DataFrame) -> Counts:
    """Return each class against the rest."""
    counts = confusion_of(table).counts
    if len(table) != 2:
        return counts
    # One class's true negatives are the other's true positives. A subtraction would blur fractions.
    return Counts(tp=counts.tp, fp=counts.fp, fn=counts.fn, tn=counts.tp[::-1])


def overall_statistics(table: pd.DataFrame) -> "pd.Series[float]":
    """Return caret's `overall`. Its binomial figures are undefined for a table of fractions."""
    confusion = confusion_of(table)
    counts = table.to_numpy(dtype=float)
    right, n = np.trace(counts), counts.sum()
    figures: dict[str, Any] = {
        "Accuracy": classes.accuracy(confusion),
        "Kappa": kappa(confusion),
        "AccuracyLower": math.nan,
        "AccuracyUpper": math.nan,
        "AccuracyNull": math.nan,
        "AccuracyPValue": math.nan,
        "McnemarPValue": symmetry_p_value(counts),
    }
    if round(n) > 0 and abs(right - round(right)) <= WHOLE and abs(n - round(n)) <= WHOLE:
        low, high = exact_binomial(round(right), round(n), 0.95)
        figures["AccuracyLower"] = low
        figures["AccuracyUpper"] = high
        figures["AccuracyNull"] = classes.no_information_rate(confusion)
        figures["AccuracyPValue"] = classes.accuracy_p_value(confusion)
    return pd.Series({name: float(value) for name, value in figures.items()})


def kappa(confusion: Confusion) -> float:
    """Return (accuracy - chance) / (1 - chance), from shares as Cohen (1960) has it.

    The core's form is more exact, but a kappa of 1/32 prints as 0.0312 or 0.0313 by its last bit.
    """
    counts = confusion.counts
    n = confusion.weight.sum()
    chance = math.fsum(ratio(counts.positives, n) * ratio(counts.called_positive, n))
    return float(ratio(classes.accuracy(confusion) - chance, 1 - chance))


def symmetry_p_value(counts: Floats) -> float:
    """Return the p-value of McNemar's test or, for more classes, of Bowker's (1948).

    The statistic is the sum of (above - below)² / (above + below) over the pairs of classes, with a
    degree of freedom for each pair. Two classes that are never confused leave it 0/0.
    """
    pairs = np.triu_indices(len(counts), 1)
    above, below = counts[pairs], counts.T[pairs]
    if not (above + below).all():
        return math.nan
    if len(counts) == 2:
        return mcnemar_p_value(above[0], below[0])
    return float(special.chdtrc(len(above), ((above - below) ** 2 / (above + below)).sum()))


def by_class(counts: Counts, prevalence: Floats | None) -> pd.DataFrame:
    """Return caret's `byClass`, with a row for each class against the rest."""
    n = math.fsum(
        cell[0] for cell in (counts.tp, counts.fp, counts.fn, counts.tn)
    )  # R's sum rounds only once
    if prevalence is None:
        prevalence = ratio(counts.positives, n)
    sensitivity, specificity = per_class.sensitivity(counts), per_class.specificity(counts)
    # By Bayes' rule even at the observed prevalence, so undefined unless both sides were seen.
    expected = at_prevalence(counts, prevalence)
    return pd.DataFrame(
        {
            "Sensitivity": sensitivity,
            "Specificity": specificity,
            "Pos Pred Value": per_class.precision(expected),
            "Neg Pred Value": per_class.npv(expected),
            "Precision": per_class.precision(counts),
            "Recall": sensitivity,
            "F1": f_measure(counts, beta=1),
            "Prevalence": prevalence,
            "Detection Rate": ratio(counts.tp, n),
            "Detection Prevalence": ratio(counts.called_positive, n),
            "Balanced Accuracy": (sensitivity + specificity) / 2,
        }
    )


def f_measure(counts: Counts, beta: float) -> Floats:
    """Return F from precision and recall, and so undefined without a true positive."""
    precision, recall = per_class.precision(counts), per_class.sensitivity(counts)
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)
