"""Measures of the positive class's four cells that only two classes have, such as likelihood
ratios.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import NON_NEGATIVE, SIGNED_UNIT, UNIT, ClosedForm, InR, measure
from rbridge_metrics._tasks.binary.outputs import PREVALENCE
from rbridge_metrics._tasks.binary.summaries import event_counts
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.per_class import by_class
from rbridge_metrics._tasks.classes.summaries import OF_TABLE

_FEWEST_FOR_LOG_METHOD = 10  # in each of the four cells


@measure(
    title="Youden's index",
    also_called=("j_index", "Youden's J", "Youden index"),
    family="per class",
    summary=event_counts,
    formula="sensitivity + specificity − 1",
    meaning="How far the operating point lies above the diagonal of the ROC curve.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="only one class is observed",
    r=InR(
        'sum({cm}$byClass[c("Sensitivity", "Specificity")]) - 1',
        "with({tally}, tp / (tp + fn) - fp / (fp + tn))",
        source="caret",
    ),
    delta=OF_TABLE,
)
def youden(counts: Counts) -> Floats:
    return per_class.sensitivity(counts) + per_class.specificity(counts) - 1


def _likelihood_ratio(among_positives: Floats, among_negatives: Floats, counts: Counts) -> Floats:
    """Return how much likelier a call is among the positives than among the negatives."""
    return ratio(ratio(among_positives, counts.positives), ratio(among_negatives, counts.negatives))


@np.errstate(all="ignore")
def _log_method(
    among_positives: Floats, among_negatives: Floats, counts: Counts, level: float
) -> Bounds:
    """Return the interval of a likelihood ratio by the log method (Simel and others 1991).

    For a of m positives and b of n negatives, var(ln LR) = 1/a − 1/m + 1/b − 1/n.
    """
    variance = (
        ratio(1, among_positives)
        - 1 / counts.positives
        + ratio(1, among_negatives)
        - 1 / counts.negatives
    )
    log_ratio = np.log(_likelihood_ratio(among_positives, among_negatives, counts))
    low, high = normal_interval(log_ratio, np.sqrt(variance), level)
    return np.exp(low), np.exp(high)


def _by_log_method(of_positives: str, of_negatives: str) -> ClosedForm:
    """Declare the log method for the ratio of two cells, such as `tp` and `fp`."""

    def bounds(counts: Counts, level: float) -> Bounds:
        return _log_method(
            getattr(counts, of_positives), getattr(counts, of_negatives), counts, level
        )

    def holds(counts: Counts) -> Any:
        return min(counts.tp, counts.fp, counts.fn, counts.tn) >= _FEWEST_FOR_LOG_METHOD

    return ClosedForm(
        "log method",
        bounds,
        r=f"with({{tally}}, risk_ratio_interval({of_positives}, tp + fn, {of_negatives}, fp + tn))",
        holds=holds,
        short_name="log",
        r_takes_counts=True,
    )


@measure(
    title="LR+",
    also_called=("lr_pos", "plr", "positive likelihood ratio"),
    family="per class",
    summary=event_counts,
    formula="sensitivity / (1 − specificity)",
    meaning="The factor by which a positive call multiplies the odds of the {event}.",
    range=NON_NEGATIVE,
    better=None,
    undefined="there is no false positive, or only one class is observed",
    interval=_by_log_method("tp", "fp"),
    r=InR(None, "with({tally}, tp / (tp + fn) / (fp / (fp + tn)))"),
    delta=replace(OF_TABLE, scale="log"),
)
def lr_positive(counts: Counts) -> Floats:
    return _likelihood_ratio(counts.tp, counts.fp, counts)


@measure(
    title="LR−",
    also_called=("lr_neg", "nlr", "negative likelihood ratio"),
    family="per class",
    summary=event_counts,
    formula="(1 − sensitivity) / specificity",
    meaning="The factor by which a negative call multiplies the odds of the {event}.",
    range=NON_NEGATIVE,
    better=None,
    undefined="there is no true negative, or only one class is observed",
    interval=_by_log_method("fn", "tn"),
    r=InR(None, "with({tally}, fn / (tp + fn) / (tn / (fp + tn)))"),
    delta=replace(OF_TABLE, scale="log"),
)
def lr_negative(counts: Counts) -> Floats:
    return _likelihood_ratio(counts.fn, counts.tn, counts)


def at_prevalence(counts: Counts, stated: float | Floats) -> Counts:
    """Return the table, as shares, of the same test in a population with another prevalence."""
    sensitivity = per_class.sensitivity(counts)
    specificity = per_class.specificity(counts)
    return Counts(
        tp=sensitivity * stated,
        fp=(1 - specificity) * (1 - stated),
        fn=(1 - sensitivity) * stated,
        tn=specificity * (1 - stated),
    )


@measure(
    title="PPV at stated prevalence",
    family="per class",
    summary=event_counts,
    parameter=PREVALENCE,
    formula="sens × prev / (sens × prev + (1 − spec) × (1 − prev))",
    meaning="The precision to expect where the {event} has the stated prevalence.",
    range=UNIT,
    better="higher",
    undefined="the class is never predicted, or only one class is observed",
    r=InR(
        by_class("Pos Pred Value", "{cm_at_prevalence}"),
        "with(at_prevalence({tally}), tp / (tp + fp))",
        source="caret",
    ),
    delta=OF_TABLE,
)
def ppv_at_prevalence(counts: Counts, stated: float) -> Floats:
    return per_class.precision(at_prevalence(counts, stated))


@measure(
    title="NPV at stated prevalence",
    family="per class",
    summary=event_counts,
    parameter=PREVALENCE,
    formula="spec × (1 − prev) / (spec × (1 − prev) + (1 − sens) × prev)",
    meaning="The NPV to expect where the {event} has the stated prevalence.",
    range=UNIT,
    better="higher",
    undefined="there is no negative call, or only one class is observed",
    r=InR(
        by_class("Neg Pred Value", "{cm_at_prevalence}"),
        "with(at_prevalence({tally}), tn / (tn + fn))",
        source="caret",
    ),
    delta=OF_TABLE,
)
def npv_at_prevalence(counts: Counts, stated: float) -> Floats:
    return per_class.npv(at_prevalence(counts, stated))
