"""The summaries of one score, and measures of the positive class at a threshold."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.counts import Counts, Ranking, SortedScores
from rbridge_metrics._core.measure import NON_NEGATIVE, SIGNED_UNIT, UNIT, ClosedForm, InR, measure
from rbridge_metrics._core.probabilities import Calibration
from rbridge_metrics._core.summary import (
    CLASSES,
    PROBABILITIES,
    SCORES,
    Rows,
    Summaries,
    once_for_rows,
    summary,
)
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.per_class import by_class
from rbridge_metrics._tasks.classes.summaries import OF_TABLE, confusion_table, events, losses

_FEWEST_FOR_LOG_METHOD = 10  # in each of the four cells


@once_for_rows
def sorted_scores(rows: Rows) -> SortedScores:
    return SortedScores.of(rows.score)


@summary(CLASSES, by_engine="counts", of_event=True)
def event_counts(of: Summaries) -> Counts:
    return of[confusion_table].counts.map(lambda cell: cell[..., of.rows.task.positive])


@summary(SCORES, by_engine="counts", of_event=True)
def ranking(of: Summaries) -> Ranking:
    if of.weights is None:
        return Ranking.of(of.rows.score, events(of.rows))
    return sorted_scores(of.rows).ranking(events(of.rows), of.weights)


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def logits(of: Summaries) -> Calibration:
    return Calibration.of(of[ranking])


event_losses = replace(losses, make=lambda of: of[losses], of_event=True)


@measure(
    title="Youden's index",
    also_called="j_index, Youden's J, Youden index",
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
def youden(c: Counts) -> Floats:
    return per_class.sensitivity(c) + per_class.specificity(c) - 1


def _likelihood_ratio(among_positives: Floats, among_negatives: Floats, c: Counts) -> Floats:
    return ratio(ratio(among_positives, c.positives), ratio(among_negatives, c.negatives))


@np.errstate(all="ignore")
def _log_method(hits: Floats, false_hits: Floats, c: Counts, level: float) -> Bounds:
    variance = ratio(1, hits) - 1 / c.positives + ratio(1, false_hits) - 1 / c.negatives
    log_ratio = np.log(_likelihood_ratio(hits, false_hits, c))
    low, high = normal_interval(log_ratio, np.sqrt(variance), level)
    return np.exp(low), np.exp(high)


def _by_log_method(hits: str, false_hits: str) -> ClosedForm:
    return ClosedForm(
        "log method",
        lambda c, level: _log_method(getattr(c, hits), getattr(c, false_hits), c, level),
        f"with({{tally}}, risk_ratio_interval({hits}, tp + fn, {false_hits}, fp + tn))",
        holds=lambda c: min(c.tp, c.fp, c.fn, c.tn) >= _FEWEST_FOR_LOG_METHOD,
        short_name="log",
    )


@measure(
    title="LR+",
    also_called="lr_pos, plr, positive likelihood ratio",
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
def lr_positive(c: Counts) -> Floats:
    return _likelihood_ratio(c.tp, c.fp, c)


@measure(
    title="LR−",
    also_called="lr_neg, nlr, negative likelihood ratio",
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
def lr_negative(c: Counts) -> Floats:
    return _likelihood_ratio(c.fn, c.tn, c)


def at_prevalence(c: Counts, stated: float | Floats) -> Counts:
    """The table, as shares, of the same test in a population with another prevalence."""
    found, spared = per_class.sensitivity(c), per_class.specificity(c)
    return Counts(
        found * stated, (1 - spared) * (1 - stated), (1 - found) * stated, spared * (1 - stated)
    )


@measure(
    title="PPV at stated prevalence",
    family="per class",
    summary=event_counts,
    parameter="prevalence",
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
def ppv_at_prevalence(c: Counts, stated: float) -> Floats:
    return per_class.precision(at_prevalence(c, stated))


@measure(
    title="NPV at stated prevalence",
    family="per class",
    summary=event_counts,
    parameter="prevalence",
    formula="spec × (1 − prev) / (spec × (1 − prev) + (1 − sens) × prev)",
    meaning="The NPV to expect where the {event} has the stated prevalence.",
    range=UNIT,
    better="higher",
    undefined="no other class is predicted, or only one class is observed",
    r=InR(
        by_class("Neg Pred Value", "{cm_at_prevalence}"),
        "with(at_prevalence({tally}), tn / (tn + fn))",
        source="caret",
    ),
    delta=OF_TABLE,
)
def npv_at_prevalence(c: Counts, stated: float) -> Floats:
    return per_class.npv(at_prevalence(c, stated))
