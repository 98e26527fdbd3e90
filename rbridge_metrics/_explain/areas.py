"""Other definitions of the areas under one score's ROC and precision-recall curves."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._explain.definition import ANOTHER_MEASURE, Definition
from rbridge_metrics._explain.seen import SeenRows
from rbridge_metrics._tasks.binary.curves import trapezoid_pr_area
from rbridge_metrics._tasks.binary.ranking import auc
from rbridge_metrics._tasks.binary.summaries import SCORES, events, ranking
from rbridge_metrics.rocr._by_run import break_even, pr_area, roc_area
from rbridge_metrics.rocr._run import Run

ROCR = "ROCR::performance(ROCR::prediction({score}, as.numeric({event})), %s)@y.values[[1]]"
LEFT_OUT = (
    "pr_area_caret",
    "the PR area leaves out the part before the first cutoff, as in MLmetrics and caret",
)
STRAIGHT = "pr_area_yardstick", "the PR area joins its points by straight lines, as in yardstick"
_USUAL_STOPS, _ROUND_STOPS = (0.1, 0.2), (0.01, 0.02, 0.025, *(k / 20 for k in range(1, 20)))
_MOST_VISITS = 10**7  # ROCR's area visits every positive, and counts can stand for 1e15

area = partial(Definition, holds=lambda seen: seen.has_every_class)


@summary(SCORES)
def _in_rocr(of: Summaries) -> Run:
    return Run(of.rows.model["score"], events(of.rows), ("0", "1"), tabulated=of[ranking])


def roc(is_named: bool) -> Iterator[Definition]:
    yield area(
        "direction_from_data",
        "the direction is picked from the data, as in pROC",
        _auc_by_medians,
        "as.numeric(pROC::auc(as.numeric({event}), {score}))",
    )
    for stop in _ROUND_STOPS if is_named else _USUAL_STOPS:
        words = f"it is the partial area up to a false positive rate of {stop}"
        part = partial(area, is_far_fetched=stop not in _USUAL_STOPS)
        yield part(
            f"partial_auc_{stop}",
            f"{words}, not rescaled, as in ROCR",
            partial(_partial_area, stop),
            ROCR % f'"auc", fpr.stop = {stop}',
        )
        yield part(
            f"partial_auc_{stop}_rescaled",
            f"{words}, rescaled as in scikit-learn",
            partial(_mcclish, stop),
            python=f"metrics.roc_auc_score({{event}}, {{score}}, max_fpr={stop}{{w}})",
        )


def precision_recall() -> Iterator[Definition]:
    yield area(
        "pr_area_rocr",
        "the PR area is ROCR's aucpr, which keeps the best precision at each recall",
        lambda seen: pr_area(seen.summaries[_in_rocr]),
        ROCR % '"aucpr"',
        holds=_suits_rocr,
    )
    yield area(
        *STRAIGHT,
        lambda seen: from_full_precision(seen.summaries[ranking]),
        "yardstick::pr_auc_vec({truth}, {score}, event_level = {level}{w})",
        "metrics.auc(*metrics.precision_recall_curve({event}, {score}{w})[1::-1])",
    )
    yield area(
        *LEFT_OUT,
        lambda seen: float(trapezoid_pr_area(seen.summaries[ranking])),
        "MLmetrics::PRAUC({score}, as.numeric({event}))",
    )


def from_full_precision(scores: Ranking) -> float:
    """From precision 1 at recall 0."""
    hits, misses = scores.positive[0], scores.negative[0]
    first = hits / scores.positives * (1 + hits / (hits + misses)) / 2
    return float(first + trapezoid_pr_area(scores))


def _suits_rocr(seen: SeenRows) -> bool:
    return seen.has_every_class and bool(seen.summaries[ranking].positives <= _MOST_VISITS)


def break_even_point() -> Definition:
    def holds(seen: SeenRows) -> bool:
        return (
            "score" in seen.model
            and seen.has_every_class
            and len(seen.summaries[ranking].scores) > 1
            and len(break_even(seen.summaries[_in_rocr])[1]) > 0
        )

    return Definition(
        "break_even_point",
        "it is ROCR's prbe: where precision meets recall or, between cutoffs, their gap",
        lambda seen: float(break_even(seen.summaries[_in_rocr])[1][-1]),
        "tail(" + ROCR % '"prbe"' + ", 1)",
        aspect=ANOTHER_MEASURE,
        holds=holds,
    )


def _auc_by_medians(seen: SeenRows) -> float:
    """pROC turns the curve over when the controls' median is above the cases'."""
    scores = seen.summaries[ranking]
    cases, controls = (
        sum(scores.scores[np.searchsorted(sums, sums[-1] / 2, side)] for side in ("left", "right"))
        for sums in (scores.tp, scores.fp)
    )
    as_given = float(seen.figures(auc)[0])
    return 1 - as_given if controls > cases else as_given


def _partial_area(stop: float, seen: SeenRows) -> float:
    return roc_area(seen.summaries[_in_rocr], stop)


def _mcclish(stop: float, seen: SeenRows) -> float:
    chance = stop**2 / 2
    return (1 + (_partial_area(stop, seen) - chance) / (stop - chance)) / 2
