"""Other definitions of the areas under ROC and precision-recall curves."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._data.task import Task
from rbridge_metrics._explain.definition import ROCR, Definition, own
from rbridge_metrics._explain.view import View
from rbridge_metrics._tasks.binary import ranking
from rbridge_metrics._tasks.binary.curves import trapezoid_pr_area
from rbridge_metrics._tasks.binary.summaries import ranking as by_score
from rbridge_metrics._tasks.multiclass.summaries import rankings
from rbridge_metrics.rocr._by_run import break_even, pr_area, roc_area

FPR_STOPS = (0.1, 0.2)
_MOST_VISITS = 10**7  # ROCR's area visits every positive, and counts can stand for 1e15
_LEFT_OUT = "the PR area leaves out the part before the first cutoff, as in MLmetrics and caret"
_STRAIGHT = "the PR area joins its points by straight lines, as in yardstick"
_area = partial(Definition, holds=lambda view: view.has_every_class)


def definitions(measure: Measure, task: Task) -> Iterator[Definition]:
    if measure.name == "auc_hand_till":
        yield own(task.measures["auc"], task, words="it is the mean of each class against the rest")
    elif len(task.levels) > 2:
        yield from _of_several_classes(measure, task)
    else:
        yield from _roc() if measure.name == "auc" else _precision_recall()


def _of_several_classes(measure: Measure, task: Task) -> Iterator[Definition]:
    words = "classes are averaged by their size (weighted average)"
    yield own(measure, task, Slot(average="weighted"), words)
    if measure.name == "auc":
        words = "it is Hand and Till's mean over pairs of classes, as in pROC and yardstick"
        yield own(task.measures["auc_hand_till"], task, words=words)
        return
    call = "yardstick::pr_auc_vec({truth}, {probabilities}{w})"
    yield _area(_STRAIGHT, partial(_mean_over_classes, _from_full_precision), call)
    call = (
        "mean(sapply(levels(truth), function(class) "
        "MLmetrics::PRAUC({probabilities}[, class], as.numeric({truth} == class))))"
    )
    area = partial(_mean_over_classes, lambda scores: float(trapezoid_pr_area(scores)))
    yield _area(_LEFT_OUT, area, call)


def _roc() -> Iterator[Definition]:
    yield _area(
        "the direction is picked from the data, as in pROC",
        _auc_by_medians,
        "as.numeric(pROC::auc(as.numeric({event}), {score}))",
    )
    for stop in FPR_STOPS:
        words = f"it is the partial area up to a false positive rate of {stop}"
        yield _area(
            f"{words}, not rescaled, as in ROCR",
            partial(_partial_area, stop),
            ROCR % f'"auc", fpr.stop = {stop}',
        )
        yield _area(
            f"{words}, rescaled as in scikit-learn",
            partial(_mcclish, stop),
            python=f"metrics.roc_auc_score({{event}}, {{score}}, max_fpr={stop}{{w}})",
        )


def _precision_recall() -> Iterator[Definition]:
    yield _area(
        "the PR area is ROCR's aucpr, which keeps the best precision at each recall",
        lambda view: pr_area(view.run),
        ROCR % '"aucpr"',
        holds=_suits_rocr,
    )
    yield _area(
        _STRAIGHT,
        lambda view: _from_full_precision(view.summaries[by_score]),
        "yardstick::pr_auc_vec({truth}, {score}, event_level = {level}{w})",
        "metrics.auc(*metrics.precision_recall_curve({event}, {score}{w})[1::-1])",
    )
    yield _area(
        _LEFT_OUT,
        lambda view: float(trapezoid_pr_area(view.summaries[by_score])),
        "MLmetrics::PRAUC({score}, as.numeric({event}))",
    )


def _mean_over_classes(area: Callable[[Ranking], float], view: View) -> float:
    return float(np.mean([area(scores) for scores in view.summaries[rankings]]))


def _from_full_precision(scores: Ranking) -> float:
    """From precision 1 at recall 0."""
    hits, misses = scores.positive[0], scores.negative[0]
    first = hits / scores.positives * (1 + hits / (hits + misses)) / 2
    return float(first + trapezoid_pr_area(scores))


def _suits_rocr(view: View) -> bool:
    return view.has_every_class and bool(view.summaries[by_score].positives <= _MOST_VISITS)


def break_even_point() -> Definition:
    def holds(view: View) -> bool:
        return (
            "score" in view.model
            and view.has_every_class
            and len(view.summaries[by_score].scores) > 1
            and len(break_even(view.run)[1]) > 0
        )

    return Definition(
        "it is ROCR's prbe: where precision meets recall or, between cutoffs, their gap",
        lambda view: float(break_even(view.run)[1][-1]),
        "tail(" + ROCR % '"prbe"' + ", 1)",
        holds=holds,
    )


def _auc_by_medians(view: View) -> float:
    """pROC turns the curve over when the controls' median is above the cases'."""
    scores = view.summaries[by_score]
    cases, controls = (
        sum(scores.scores[np.searchsorted(sums, sums[-1] / 2, side)] for side in ("left", "right"))
        for sums in (scores.tp, scores.fp)
    )
    area = float(view.figures(ranking.auc)[0])
    return 1 - area if controls > cases else area


def _partial_area(stop: float, view: View) -> float:
    return roc_area(view.run, stop)


def _mcclish(stop: float, view: View) -> float:
    chance = stop**2 / 2
    return (1 + (_partial_area(stop, view) - chance) / (stop - chance)) / 2
