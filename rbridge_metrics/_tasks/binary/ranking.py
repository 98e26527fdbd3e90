"""Measures of how well scores order the rows."""

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, dot, ratio
from rbridge_metrics._core.measure import UNIT, Analytic, InR, PairedTest, measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._intervals import closed_forms
from rbridge_metrics._intervals.paired import Test, student_test
from rbridge_metrics._tasks.binary.summaries import events, ranking, sorted_scores

_TINY = np.finfo(np.float64).tiny  # stands in for a zero divisor whose term is zero anyway
# DeLong's interval needs this many rows in the rarer class, and that many times min(AUC, 1 − AUC).
_FEWEST_FOR_DELONG, _FEWEST_OUT_OF_ORDER = 30, 6


def _delong_holds(ranking: Ranking) -> bool:
    rarer, area = float(min(ranking.positives, ranking.negatives)), float(auc(ranking))
    return rarer >= _FEWEST_FOR_DELONG and rarer * min(area, 1 - area) >= _FEWEST_OUT_OF_ORDER


def _delong(ranking: Ranking, level: float) -> Bounds:
    area = float(auc(ranking))
    error = np.sqrt(closed_forms.delong_variance(ranking, area))
    low, high = closed_forms.normal_interval(area, error if error > 1e-15 else np.nan, level)
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _with_few_events(ranking: Ranking, level: float) -> Bounds:
    area, sizes = float(auc(ranking)), (float(ranking.positives), float(ranking.negatives))
    variance = closed_forms.delong_variance(ranking, area)
    return closed_forms.few_events_auc(area, variance, *sizes, level)


_AUC_INTERVAL = Analytic(
    "DeLong",
    _delong,
    "ci.auc({roc}, conf.level = level)[c(1, 3)]",
    holds=_delong_holds,
    kind="auc",
    otherwise=Analytic(
        "Newcombe and logit DeLong",
        _with_few_events,
        "few_events_auc(steps({score}, {event}))",
        kind="auc",
        short_name="newcombe",
    ),
)


@np.errstate(invalid="ignore", divide="ignore")
def _placements(summaries: Summaries) -> Floats:
    ranked, step = summaries[ranking], sorted_scores(summaries.rows).step
    return np.where(events(summaries.rows), ranked.share_below(step), ranked.share_above(step))


def _paired_delong(model: Summaries, baseline: Summaries, difference: float, level: float) -> Test:
    gap, event = _placements(model) - _placements(baseline), events(model.rows)
    counts = np.ones(len(gap)) if model.weights is None else model.weights
    classes = ([(gap[of], counts[of])] for of in (event, ~event))
    variance = sum(closed_forms.variance_of_mean(each, difference) for each in classes)
    return student_test(difference, float(np.sqrt(variance)), np.inf, level)


_ROC_TEST = (
    'roc.test({roc}, roc(event, baseline$score, levels = 0:1, direction = "<"), conf.level = level)'
)


@measure(
    title="AUC",
    aliases=("roc_auc",),
    family="ranking",
    summary=ranking,
    formula="P(a positive scores above a negative), ties counting half",
    meaning="The area under the ROC curve; 0.5 is chance.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    interval=_AUC_INTERVAL,
    beats="discriminates better",
    paired=PairedTest(
        "DeLong",
        _paired_delong,
        _ROC_TEST + "$conf.int",
        _ROC_TEST + "$p.value",
        holds=lambda of: _delong_holds(of[ranking]),
    ),
    r=InR(
        'performance(prediction({score}, {event}), "auc")@y.values[[1]]',
        "with(steps({score}, {event}), sum(neg * (tp - pos / 2)) / sum(pos) / sum(neg))",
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
    summary=ranking,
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
    summary=ranking,
    formula="∫ precision d(sensitivity), with TP and FP linear between cutoffs",
    meaning="The area under the precision-recall curve, interpolated as Davis and Goadrich do.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    r=InR(
        'performance(prediction({score}, {event}), "aucpr")@y.values[[1]]',
        "davis_goadrich(steps({score}, {event}))",
        most_rows=50_000,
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
