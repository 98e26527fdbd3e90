"""Measures of how well scores order the rows."""

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, total
from rbridge_metrics._core.measure import UNIT, Analytic, InR, measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._intervals.closed_forms import Bounds, delong_variance, normal_interval

_TINY = np.finfo(np.float64).tiny  # stands in for a zero divisor whose term is zero anyway


def _delong(ranking: Ranking, level: float) -> Bounds:
    area = float(auc(ranking))
    low, high = normal_interval(area, np.sqrt(delong_variance(ranking, area)), level)
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


@measure(
    title="AUC",
    aliases=("roc_auc",),
    family="ranking",
    summary="ranking",
    formula="P(a positive scores above a negative), ties counting half",
    meaning="The area under the ROC curve; 0.5 is chance.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    interval=Analytic("DeLong", _delong),
    r=InR(
        'performance(prediction({score}, {event}), "auc")@y.values[[1]]',
        "with(steps({score}, {event}), sum(neg * (tp - pos / 2)) / sum(pos) / sum(neg))",
        "ci.auc({roc}, conf.level = level)[c(1, 3)]",
    ),
)
def auc(r: Ranking) -> Floats:
    ordered_pairs = dot(r.negative, r.tp) - dot(r.negative, r.positive) / 2
    return np.clip(ratio(ordered_pairs, r.positives * r.negatives), 0.0, 1.0)


def _per_positive(area: Floats, r: Ranking) -> Floats:
    return np.minimum(ratio(area, np.where(r.negatives > 0, r.positives, 0.0)), 1.0)


@measure(
    title="Average precision",
    family="ranking",
    summary="ranking",
    formula="Σ (gain in sensitivity × precision) over cutoffs",
    meaning="The precision-recall area in steps, as scikit-learn has it; chance is the prevalence.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    r=InR(
        'step_area(performance(prediction({score}, {event}), "prec", "rec"))',
        "with(steps({score}, {event}), per_positive(sum(pos * tp / (tp + fp)), pos, neg))",
    ),
)
def average_precision(r: Ranking) -> Floats:
    called = r.tp + r.fp
    called += _TINY
    return _per_positive(dot(r.positive, np.divide(r.tp, called, out=called)), r)


@measure(
    title="PR area",
    family="ranking",
    summary="ranking",
    formula="∫ precision d(sensitivity), with TP and FP linear between cutoffs",
    meaning="The area under the precision-recall curve, interpolated as Davis and Goadrich do.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    r=InR(
        'performance(prediction({score}, {event}), "aucpr")@y.values[[1]]',
        "davis_goadrich(steps({score}, {event}))",
    ),
)
def pr_auc(r: Ranking) -> Floats:
    # Across one step precision is (tp + gained u) / (called + width u) for u from 0 to 1.
    gaining = np.flatnonzero(r.positive.reshape(-1, len(r.scores)).any(axis=0))
    gained, lost = r.positive[..., gaining], r.negative[..., gaining]
    tp = r.tp[..., gaining] - gained
    called = tp + (r.fp[..., gaining] - lost)
    share = gained / (gained + lost + _TINY)
    growth = np.log1p((gained + lost) / np.where(called > 0, called, np.inf))
    return _per_positive(dot(share, gained + (tp - called * share) * growth), r)


@measure(
    title="Hand-Till AUC",
    family="ranking",
    summary="pairwise_aucs",
    formula="mean AUC over all ordered pairs of observed classes",
    meaning="A multiclass AUC that does not depend on how common the classes are.",
    range=UNIT,
    better="higher",
    undefined="only one class is observed",
    r=InR('multiclass.roc(droplevels(truth), probs, direction = ">")$auc', "hand_till()"),
)
def auc_hand_till(pairs: Floats) -> Floats:
    return ratio(total(np.nansum(pairs, axis=-1)), np.isfinite(pairs).sum(axis=(-2, -1)))
