"""Other programs' areas under the ROC and the precision-recall curve of one score."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rbridge_metrics._compare.convention import ANOTHER_MEASURE, Definition
from rbridge_metrics._compare.variant import Variant, has_every_class
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.binary.outputs import SCORES, has_score, score_of
from rbridge_metrics._tasks.binary.precision_recall import trapezoid_pr_area
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.classes.summaries import events
from rbridge_metrics.rocr._formulas import Run, break_even, pr_area, roc_area

# The false positive rates at which a partial area may stop.
_USUAL_STOPS = (0.1, 0.2)
_ROUND_STOPS = (0.01, 0.02, 0.025, *(twentieths / 20 for twentieths in range(1, 20)))
_MOST_POSITIVES = 10**7  # ROCR's area visits every positive, and counts can stand for 1e15


def rocr_call(arguments: str) -> str:
    """Return the template of the call that gives one of ROCR's measures."""
    prediction = "ROCR::prediction({score}, as.numeric({event}))"
    return f"ROCR::performance({prediction}, {arguments})@y.values[[1]]"


@summary(SCORES)
def _in_rocr(summaries: Summaries) -> Run:
    """Return the rows as our drop-in for ROCR holds them."""
    rows = summaries.rows
    return Run(score_of(rows), events(rows), ("0", "1"), tabulated=summaries[ranking])


def roc_areas(is_named: bool) -> Iterator[Definition]:
    """Yield pROC's area, and the partial areas of ROCR and scikit-learn."""
    yield Definition(
        "direction_from_data",
        "the direction is picked from the data, as in pROC",
        _auc_by_medians,
        r="as.numeric(pROC::auc(as.numeric({event}), {score}))",
        holds=has_every_class,
    )
    for stop in _ROUND_STOPS if is_named else _USUAL_STOPS:
        words = f"it is the partial area up to a false positive rate of {stop}"
        yield Definition(
            f"partial_auc_{stop}",
            f"{words}, not rescaled, as in ROCR",
            partial(_partial_area, stop),
            r=rocr_call(f'"auc", fpr.stop = {stop}'),
            is_far_fetched=stop not in _USUAL_STOPS,
            holds=has_every_class,
        )
        yield Definition(
            f"partial_auc_{stop}_rescaled",
            f"{words}, rescaled as in scikit-learn",
            partial(_rescaled_partial_area, stop),
            python=f"metrics.roc_auc_score({{event}}, {{score}}, max_fpr={stop}{{w}})",
            is_far_fetched=stop not in _USUAL_STOPS,
            holds=has_every_class,
        )


def _auc_by_medians(variant: Variant) -> float:
    """Return pROC's area. It turns the curve over if the controls' median is above the cases'."""
    ranked = variant.summaries[ranking]

    def twice_median(cumulative_weight: Floats) -> float:
        half = cumulative_weight[-1] / 2
        first = np.searchsorted(cumulative_weight, half, "left")
        last = np.searchsorted(cumulative_weight, half, "right")
        return float(ranked.scores[first] + ranked.scores[last])

    area = float(variant.figures(auc)[0])
    return 1 - area if twice_median(ranked.fp) > twice_median(ranked.tp) else area


def _partial_area(stop: float, variant: Variant) -> float:
    return roc_area(variant.summaries[_in_rocr], stop)


def _rescaled_partial_area(stop: float, variant: Variant) -> float:
    """Return McClish's (1989) partial area, which is 1/2 by chance and 1 at best."""
    chance = stop**2 / 2
    return (1 + (_partial_area(stop, variant) - chance) / (stop - chance)) / 2


def area_from_full_precision(ranked: Ranking) -> float:
    """Return the precision-recall area by trapezoids, starting from precision 1 at recall 0."""
    hits, misses = ranked.positive[0], ranked.negative[0]
    first_recall = hits / ranked.positives
    first_precision = hits / (hits + misses)
    return float(first_recall * (1 + first_precision) / 2 + trapezoid_pr_area(ranked))


def _suits_rocr(variant: Variant) -> bool:
    return variant.has_every_class and bool(variant.summaries[ranking].positives <= _MOST_POSITIVES)


ROCR_PR_AREA = Definition(
    "pr_area_rocr",
    "the PR area is ROCR's aucpr, which keeps the best precision at each recall",
    lambda variant: pr_area(variant.summaries[_in_rocr]),
    r=rocr_call('"aucpr"'),
    holds=_suits_rocr,
)
YARDSTICK_PR_AREA = Definition(
    "pr_area_yardstick",
    "the PR area joins its points by straight lines, as in yardstick",
    lambda variant: area_from_full_precision(variant.summaries[ranking]),
    r="yardstick::pr_auc_vec({truth}, {score}, event_level = {level}{w})",
    python="metrics.auc(*metrics.precision_recall_curve({event}, {score}{w})[1::-1])",
    holds=has_every_class,
)
CARET_PR_AREA = Definition(
    "pr_area_caret",
    "the PR area leaves out the part before the first cutoff, as in MLmetrics and caret",
    lambda variant: float(trapezoid_pr_area(variant.summaries[ranking])),
    r="MLmetrics::PRAUC({score}, as.numeric({event}))",
    holds=has_every_class,
)


def _break_even_points(variant: Variant) -> Floats:
    _, points = break_even(variant.summaries[_in_rocr])
    return points


def _has_break_even_point(variant: Variant) -> bool:
    if not has_score(variant.model) or not variant.has_every_class:
        return False
    return len(variant.summaries[ranking].scores) > 1 and len(_break_even_points(variant)) > 0


BREAK_EVEN_POINT = Definition(
    "break_even_point",
    "it is ROCR's prbe: where precision meets recall or, between cutoffs, their gap",
    lambda variant: float(_break_even_points(variant)[-1]),
    r="tail(" + rocr_call('"prbe"') + ", 1)",
    aspect=ANOTHER_MEASURE,
    holds=_has_break_even_point,
)
