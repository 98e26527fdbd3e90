"""caret's statistics of a table with the predictions in rows."""

import math

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._intervals.closed_forms import exact_binomial, mcnemar_p_value
from rbridge_metrics._tasks.binary.table import at_prevalence
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes import whole_table as classes

WHOLE = 1e-7  # how near an integer R's binomial test wants a count to be


def confusion_of(table: pd.DataFrame) -> Confusion:
    return Confusion.from_table(table.to_numpy().T)


def class_counts(table: pd.DataFrame) -> Counts:
    """Each class against the rest. Two classes need no subtraction, which blurs fractions."""
    c = confusion_of(table).counts
    return Counts(c.tp, c.fp, c.fn, c.tp[::-1]) if len(table) == 2 else c


def overall(table: pd.DataFrame) -> "pd.Series[float]":
    confusion, counts = confusion_of(table), table.to_numpy(dtype=float)
    right, n = np.trace(counts), counts.sum()
    binomial = np.full(4, math.nan)
    if round(n) > 0 and abs(right - round(right)) <= WHOLE and abs(n - round(n)) <= WHOLE:
        binomial[:2] = exact_binomial(round(right), round(n), 0.95)
        binomial[2:] = classes.no_information_rate(confusion), classes.accuracy_p_value(confusion)
    figures = {
        "Accuracy": classes.accuracy(confusion),
        "Kappa": kappa(confusion),
        "AccuracyLower": binomial[0],
        "AccuracyUpper": binomial[1],
        "AccuracyNull": binomial[2],
        "AccuracyPValue": binomial[3],
        "McnemarPValue": symmetry_p_value(counts),
    }
    return pd.Series({name: float(value) for name, value in figures.items()})


def kappa(confusion: Confusion) -> float:
    """Cohen's kappa from shares, as the textbook has it.

    The core's form is more exact, but a kappa of 1/32 prints as 0.0312 or 0.0313 by its last bit.
    """
    c, n = confusion.counts, confusion.weight.sum()
    chance = math.fsum(ratio(c.positives, n) * ratio(c.called_positive, n))
    return float(ratio(classes.accuracy(confusion) - chance, 1 - chance))


def symmetry_p_value(counts: Floats) -> float:
    """McNemar's test, or Bowker's for more classes. Two classes never confused leave it 0/0."""
    pairs = np.triu_indices(len(counts), 1)
    above, below = counts[pairs], counts.T[pairs]
    if not (above + below).all():
        return math.nan
    if len(counts) == 2:
        return mcnemar_p_value(above[0], below[0])
    return float(special.chdtrc(len(above), ((above - below) ** 2 / (above + below)).sum()))


def by_class(c: Counts, prevalence: Floats | None) -> pd.DataFrame:
    """A row for each class against the rest."""
    n = math.fsum(cell[0] for cell in (c.tp, c.fp, c.fn, c.tn))  # R's sum rounds only once
    if prevalence is None:
        prevalence = ratio(c.positives, n)
    sensitivity, specificity = per_class.sensitivity(c), per_class.specificity(c)
    # By Bayes' rule even at the observed prevalence, so undefined unless both sides were seen.
    expected = at_prevalence(c, prevalence)
    return pd.DataFrame(
        {
            "Sensitivity": sensitivity,
            "Specificity": specificity,
            "Pos Pred Value": per_class.precision(expected),
            "Neg Pred Value": per_class.npv(expected),
            "Precision": per_class.precision(c),
            "Recall": sensitivity,
            "F1": f_measure(c, beta=1),
            "Prevalence": prevalence,
            "Detection Rate": ratio(c.tp, n),
            "Detection Prevalence": ratio(c.called_positive, n),
            "Balanced Accuracy": (sensitivity + specificity) / 2,
        }
    )


def f_measure(c: Counts, beta: float) -> Floats:
    """From precision and recall rather than from counts, so undefined without a true positive."""
    precision, recall = per_class.precision(c), per_class.sensitivity(c)
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)
