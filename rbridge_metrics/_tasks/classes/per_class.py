"""Measures of one class against the rest."""

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import (
    NON_NEGATIVE,
    SIGNED_UNIT,
    UNIT,
    Analytic,
    InR,
    measure,
    proportion,
    r_proportion,
)
from rbridge_metrics._intervals.closed_forms import Bounds, normal_interval


def _by_class(statistic: str, confusion_matrix: str = "{cm}") -> str:
    return f'{confusion_matrix}$byClass[{{row}}"{statistic}"]'


@proportion(
    title="Sensitivity",
    aliases=("recall",),
    family="per class",
    summary="class_counts",
    formula="TP / (TP + FN)",
    meaning="The share of a class's rows that are found; also called recall.",
    better="higher",
    undefined="the class is never observed",
    r=r_proportion(_by_class("Sensitivity"), "tp", "tp + fn"),
)
def sensitivity(c: Counts) -> Bounds:
    return c.tp, c.positives


@proportion(
    title="Specificity",
    family="per class",
    summary="class_counts",
    formula="TN / (TN + FP)",
    meaning="The share of the other rows that are left alone. Dividing by the predicted negatives "
    "instead gives the NPV.",
    better="higher",
    undefined="no other class is observed",
    r=r_proportion(_by_class("Specificity"), "tn", "tn + fp"),
)
def specificity(c: Counts) -> Bounds:
    return c.tn, c.negatives


@proportion(
    title="Precision",
    aliases=("ppv",),
    family="per class",
    summary="class_counts",
    formula="TP / (TP + FP)",
    meaning="The share of positive calls that are right (PPV). With no positive call it is 0/0, "
    "not 100%.",
    better="higher",
    undefined="the class is never predicted",
    r=r_proportion(_by_class("Precision"), "tp", "tp + fp"),
)
def precision(c: Counts) -> Bounds:
    return c.tp, c.called_positive


@proportion(
    title="NPV",
    family="per class",
    summary="class_counts",
    formula="TN / (TN + FN)",
    meaning="The negative predictive value: the share of negative calls that are right.",
    better="higher",
    undefined="no other class is predicted",
    r=r_proportion(_by_class("Neg Pred Value"), "tn", "tn + fn"),
)
def npv(c: Counts) -> Bounds:
    return c.tn, c.called_negative


@measure(
    title="F1",
    family="per class",
    summary="class_counts",
    formula="2 TP / (2 TP + FP + FN)",
    meaning="The harmonic mean of precision and sensitivity.",
    range=UNIT,
    better="higher",
    undefined="the class is neither observed nor predicted",
    r=InR(_by_class("F1"), "with({tally}, 2 * tp / (2 * tp + fp + fn))"),
)
def f1(c: Counts) -> Floats:
    return ratio(2 * c.tp, c.positives + c.called_positive)


@proportion(
    title="Prevalence",
    family="per class",
    summary="class_counts",
    formula="(TP + FN) / all rows",
    meaning="The share of rows that truly belong to the class.",
    better=None,
    averaged=False,
    r=r_proportion(_by_class("Prevalence"), "(tp + fn)", "n"),
)
def prevalence(c: Counts) -> Bounds:
    return c.positives, c.n


@measure(
    title="Youden's index",
    family="per class",
    summary="event_counts",
    binary_only=True,
    formula="sensitivity + specificity − 1",
    meaning="How far the operating point lies above the diagonal of the ROC curve.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="only one class is observed",
    r=InR(
        'sum({cm}$byClass[c("Sensitivity", "Specificity")]) - 1',
        "with({tally}, tp / (tp + fn) - fp / (fp + tn))",
    ),
)
def youden(c: Counts) -> Floats:
    return sensitivity(c) + specificity(c) - 1


def _likelihood_ratio(among_positives: Floats, among_negatives: Floats, c: Counts) -> Floats:
    return ratio(ratio(among_positives, c.positives), ratio(among_negatives, c.negatives))


@np.errstate(all="ignore")
def _log_method(hits: Floats, false_hits: Floats, c: Counts, level: float) -> Bounds:
    variance = ratio(1, hits) - 1 / c.positives + ratio(1, false_hits) - 1 / c.negatives
    log_ratio = np.log(_likelihood_ratio(hits, false_hits, c))
    low, high = normal_interval(log_ratio, np.sqrt(variance), level)
    return np.exp(low), np.exp(high)


@measure(
    title="LR+",
    family="per class",
    summary="event_counts",
    binary_only=True,
    formula="sensitivity / (1 − specificity)",
    meaning="The factor by which a positive call multiplies the odds of the event.",
    range=NON_NEGATIVE,
    better=None,
    undefined="there is no false positive, or only one class is observed",
    interval=Analytic("log method", lambda c, level: _log_method(c.tp, c.fp, c, level)),
    r=InR(
        None,
        "with({tally}, tp / (tp + fn) / (fp / (fp + tn)))",
        "with({tally}, risk_ratio_interval(tp, tp + fn, fp, fp + tn))",
    ),
)
def lr_positive(c: Counts) -> Floats:
    return _likelihood_ratio(c.tp, c.fp, c)


@measure(
    title="LR−",
    family="per class",
    summary="event_counts",
    binary_only=True,
    formula="(1 − sensitivity) / specificity",
    meaning="The factor by which a negative call multiplies the odds of the event.",
    range=NON_NEGATIVE,
    better=None,
    undefined="there is no true negative, or only one class is observed",
    interval=Analytic("log method", lambda c, level: _log_method(c.fn, c.tn, c, level)),
    r=InR(
        None,
        "with({tally}, fn / (tp + fn) / (tn / (fp + tn)))",
        "with({tally}, risk_ratio_interval(fn, tp + fn, tn, fp + tn))",
    ),
)
def lr_negative(c: Counts) -> Floats:
    return _likelihood_ratio(c.fn, c.tn, c)


def at_prevalence(c: Counts, stated: float | Floats) -> Counts:
    """The table, as shares, of the same test in a population with another prevalence."""
    found, spared = sensitivity(c), specificity(c)
    return Counts(
        found * stated, (1 - spared) * (1 - stated), (1 - found) * stated, spared * (1 - stated)
    )


@measure(
    title="PPV at stated prevalence",
    family="per class",
    summary="event_counts",
    parameter="prevalence",
    binary_only=True,
    formula="sens × prev / (sens × prev + (1 − spec) × (1 − prev))",
    meaning="The precision to expect where the event has the stated prevalence.",
    range=UNIT,
    better="higher",
    undefined="the class is never predicted, or only one class is observed",
    r=InR(
        _by_class("Pos Pred Value", "{cm_at_prevalence}"),
        "with(at_prevalence({tally}), tp / (tp + fp))",
    ),
)
def ppv_at_prevalence(c: Counts, stated: float) -> Floats:
    return precision(at_prevalence(c, stated))


@measure(
    title="NPV at stated prevalence",
    family="per class",
    summary="event_counts",
    parameter="prevalence",
    binary_only=True,
    formula="spec × (1 − prev) / (spec × (1 − prev) + (1 − sens) × prev)",
    meaning="The NPV to expect where the event has the stated prevalence.",
    range=UNIT,
    better="higher",
    undefined="no other class is predicted, or only one class is observed",
    r=InR(
        _by_class("Neg Pred Value", "{cm_at_prevalence}"),
        "with(at_prevalence({tally}), tn / (tn + fn))",
    ),
)
def npv_at_prevalence(c: Counts, stated: float) -> Floats:
    return npv(at_prevalence(c, stated))
