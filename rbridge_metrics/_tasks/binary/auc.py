"""The area under the ROC curve and the Gini, with DeLong's interval and test.

A positive's *placement* is the share of the negatives that score below it, and a negative's is the
share of the positives above it. The AUC is the mean placement of either class.
"""

import numpy as np
from scipy import special

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import (
    BLOCK,
    Bounds,
    Floats,
    dot,
    no_bounds,
    over_blocks,
    ratio,
)
from rbridge_metrics._core.measure import (
    UNIT,
    ClosedForm,
    DeltaMethod,
    InR,
    PairedTest,
    StandardError,
    measure,
)
from rbridge_metrics._core.paired_tests import DifferenceTest, student_test
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries, once_for_summary
from rbridge_metrics._tasks.binary.steps import StepInfluence, by_steps
from rbridge_metrics._tasks.binary.summaries import ranking, sorted_scores
from rbridge_metrics._tasks.classes.summaries import events

# DeLong's interval needs so many rows in the rarer class, and those times min(AUC, 1 − AUC) must
# reach the second number. With fewer pairs out of order, the variance is too often too small.
_FEWEST_FOR_DELONG = 30
FEWEST_OUT_OF_ORDER = 6

_R_TEST = (
    'roc.test({roc}, roc(event, baseline$score, levels = 0:1, direction = "<"), conf.level = level)'
)


def _delong_holds(ranked: Ranking) -> bool:
    """Return whether the sample is large enough for DeLong's interval."""
    rarer = float(min(ranked.positives, ranked.negatives))
    area = float(auc(ranked))
    return rarer >= _FEWEST_FOR_DELONG and rarer * min(area, 1 - area) >= FEWEST_OUT_OF_ORDER


@once_for_summary
@np.errstate(invalid="ignore", divide="ignore")
def delong_error(ranked: Ranking) -> float:
    """Return the standard error of the AUC (DeLong and others 1988).

    Its square is var(placements of the m positives) / m + var(placements of the n negatives) / n.
    """
    area = float(auc(ranked))

    def squares_in(steps: slice) -> tuple[Floats, Floats]:
        of_positives = dot((ranked.share_below(steps) - area) ** 2, ranked.positive[steps])
        of_negatives = dot((ranked.share_above(steps) - area) ** 2, ranked.negative[steps])
        return of_positives, of_negatives

    squares = np.sum(over_blocks(squares_in, len(ranked.scores), BLOCK), axis=0)
    sizes = np.array([ranked.positives, ranked.negatives])
    return float(np.sqrt(closed_forms.variance_of_mean(squares, sizes).sum()))


def _delong_interval(ranked: Ranking, level: float) -> Bounds:
    """Return AUC ± z × DeLong's standard error, within 0 to 1, as `pROC::ci.auc` does."""
    area = float(auc(ranked))
    error = delong_error(ranked)
    low, high = closed_forms.normal_interval(area, error if error > 1e-15 else np.nan, level)
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _few_events_interval(ranked: Ranking, level: float) -> Bounds:
    """Return the outer limits of Newcombe's interval, and of DeLong's on the logit scale.

    Newcombe's (2006, method 5) has a width even for a perfect AUC, but assumes a shape of the ROC
    curve. DeLong's assumes none, but trusts a variance from few rows. Each covers for the other.
    """
    m, n = float(ranked.positives), float(ranked.negatives)
    if not m * n:
        return no_bounds()
    area = float(auc(ranked))

    def modelled_variance(theta: float) -> float:
        # Hanley and McNeil's, with m and n in its numerator both replaced by their mean.
        shared_rows = ((m + n) / 2 - 1) * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        return theta * (1 - theta) * (1 + shared_rows) / (m * n)

    low, high = closed_forms.score_interval(area, modelled_variance, UNIT, level)
    logit_error = ratio(delong_error(ranked), area * (1 - area))
    logit_limits = closed_forms.normal_interval(special.logit(area), logit_error, level)
    delong_low, delong_high = special.expit(logit_limits)
    return np.fmin(low, delong_low), np.fmax(high, delong_high)


@np.errstate(invalid="ignore", divide="ignore")
def _placements(summaries: Summaries) -> Floats:
    """Return each row's placement."""
    ranked, step = summaries[ranking], sorted_scores(summaries.rows).step
    return np.where(events(summaries.rows), ranked.share_below(step), ranked.share_above(step))


def _delong_test(
    model: Summaries, baseline: Summaries, difference: float, level: float
) -> DifferenceTest:
    """Return DeLong's paired test, whose variance is that of the differences in placement."""
    gaps = _placements(model) - _placements(baseline)
    counts = np.ones(len(gaps)) if model.weights is None else model.weights
    is_event = events(model.rows)
    variance = 0.0
    for in_class in (is_event, ~is_event):
        squares = dot((gaps[in_class] - difference) ** 2, counts[in_class])
        variance += float(closed_forms.variance_of_mean(squares, counts[in_class].sum()))
    return student_test(difference, float(np.sqrt(variance)), np.inf, level)


def _influence_on_auc(ranked: Ranking) -> StepInfluence:
    """Return a row's influence: (its placement − AUC) / the weight of its class."""
    every_step = slice(None)
    placements = np.array([ranked.share_above(every_step), ranked.share_below(every_step)])
    class_weights = [[ranked.negatives], [ranked.positives]]
    return StepInfluence(np.arange(len(ranked.scores)), (placements - auc(ranked)) / class_weights)


@measure(
    title="AUC",
    also_called=(
        "ROC",
        "auroc",
        "AUC ROC",
        "C (ROC)",
        "c statistic",
        "c index",
        "concordance",
        "area under the ROC curve",
        "area under the curve",
        "roc_aunu",
        "roc_aunp",
        "mauc_aunu",
        "mauc_aunp",
        "roc_auc_ovr",
        "roc_auc_survival",
    ),
    aliases=("roc_auc",),
    family="ranking",
    summary=ranking,
    formula="P(a positive scores above a negative), ties counting half",
    meaning="The area under the ROC curve; 0.5 is chance and 1 perfect.",
    range=UNIT,
    better="higher",
    beats="discriminates better",
    by_chance=0.5,
    undefined="it needs rows both in and outside the class",
    r=InR(
        'performance(prediction({score}, {event}), "auc")@y.values[[1]]',
        "with(steps({score}, {event}), sum(neg * (tp - pos / 2)) / sum(pos) / sum(neg))",
        source="ROCR",
    ),
    interval=ClosedForm(
        "DeLong",
        _delong_interval,
        r="pROC::ci.auc({roc}, conf.level = level)[c(1, 3)]",
        holds=_delong_holds,
        kind="auc",
        source="pROC",
        otherwise=ClosedForm(
            "Newcombe and logit DeLong",
            _few_events_interval,
            r="few_events_auc(steps({score}, {event}))",
            is_for_small_samples=True,
            kind="auc",
            short_name="newcombe",
            r_takes_counts=True,
        ),
    ),
    error=StandardError(delong_error, r="sqrt(pROC::var({roc}))", method="DeLong", source="pROC"),
    paired=PairedTest(
        "DeLong",
        _delong_test,
        r_interval=_R_TEST + "$conf.int",
        r_p_value=_R_TEST + "$p.value",
        interval_source="pROC",
        p_value_source="pROC",
        r_error="delong_difference_error(baseline$score)",
        holds=lambda summaries: _delong_holds(summaries[ranking]),
    ),
    delta=DeltaMethod(
        by_steps(_influence_on_auc),
        r="of_steps(neg * (tp + pos / 2), {score}, {event}, per_pair = TRUE)",
        holds=lambda summaries: _delong_holds(summaries[ranking]),
    ),
)
@once_for_summary
def auc(ranked: Ranking) -> Floats:
    # Each negative is in order with the positives at or above it, less half of those tied with it.
    pairs_in_order = dot(ranked.negative, ranked.tp) - dot(ranked.negative, ranked.positive) / 2
    return np.clip(ratio(pairs_in_order, ranked.positives * ranked.negatives), 0.0, 1.0)
