"""The Kolmogorov-Smirnov distance between the scores of the two classes."""

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.measure import UNIT, ClosedForm, DeltaMethod, InR, measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.steps import StepInfluence, by_steps
from rbridge_metrics._tasks.binary.summaries import ranking


def _kolmogorov_band(ranked: Ranking, level: float) -> Bounds:
    """Return an interval that allows for the KS being the largest of many gaps.

    That choice flatters the score, and the delta method with it. No gap's standard error exceeds
    √(1/m + 1/n) / 2, which gives the upper limit. The lower one allows for the largest error at any
    cutoff: √(ln(2 / alpha) / 2) × √(1/m + 1/n), as in the two-sample Kolmogorov-Smirnov test.
    """
    gap, alpha = ks(ranked), 1 - level
    scale = np.sqrt(ratio(1.0, ranked.positives) + ratio(1.0, ranked.negatives))
    _, high = normal_interval(gap, scale / 2, level)
    low = gap - np.sqrt(np.log(2 / alpha) / 2) * scale
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _influence_on_ks(ranked: Ranking) -> StepInfluence:
    """Return the influence on sensitivity − false positive rate, at the first cutoff
    with the KS.
    """
    sensitivity = ranked.tp / ranked.positives
    false_positive_rate = ranked.fp / ranked.negatives
    gaps = sensitivity - false_positive_rate
    best = int(np.argmax(np.abs(gaps) >= np.abs(gaps).max() - 1e-12))
    sign = np.sign(gaps[best])
    is_called = np.array([1.0, 0.0])  # the rows down to that cutoff are, and the rest are not
    of_positive = sign * (is_called - sensitivity[best]) / ranked.positives
    of_negative = sign * (false_positive_rate[best] - is_called) / ranked.negatives
    return StepInfluence(np.array([best, len(gaps) - 1]), np.array([of_negative, of_positive]))


def _ignores_the_choice_of_cutoff(summaries: Summaries) -> str:
    """Return a caution where weights or subjects leave the KS only the delta method."""
    return "" if summaries.are_independent else say("caution.largest_gap")


@measure(
    title="KS",
    also_called=("Kolmogorov-Smirnov", "KS statistic"),
    family="ranking",
    summary=ranking,
    formula="maximum over cutoffs of |sensitivity + specificity − 1|",
    meaning="The Kolmogorov-Smirnov distance between the scores of the two classes. It is blind "
    "to their direction, and above 0 even for a useless score.",
    range=UNIT,
    better="higher",
    beats="discriminates better",
    undefined="it needs rows both in and outside the class",
    default=False,
    r=InR(
        'largest_gap(performance(prediction({score}, {event}), "tpr", "fpr"))',
        "with(steps({score}, {event}), max(abs(tp / sum(pos) - fp / sum(neg))))",
        source="ROCR",
    ),
    interval=ClosedForm(
        "Kolmogorov band",
        _kolmogorov_band,
        r="kolmogorov_band(steps({score}, {event}))",
        short_name="kolmogorov",
        r_takes_counts=True,
    ),
    delta=DeltaMethod(by_steps(_influence_on_ks), r="of_largest_gap({score}, {event})"),
    interval_warning=_ignores_the_choice_of_cutoff,
)
def ks(ranked: Ranking) -> Floats:
    sensitivity = ratio(ranked.tp, ranked.tp[..., -1:])
    false_positive_rate = ratio(ranked.fp, ranked.fp[..., -1:])
    return np.asarray(np.abs(sensitivity - false_positive_rate).max(axis=-1))
