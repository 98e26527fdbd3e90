"""Measures of the probabilities of three or more classes.

Most are a binary measure of each class against the rest, or of the whole row of probabilities.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import (
    BLOCK,
    Flags,
    Floats,
    Item,
    Result,
    in_threads,
    ratio,
    sum_by,
    total,
)
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.influence import with_averages
from rbridge_metrics._core.means import Term, of_means
from rbridge_metrics._core.measure import UNIT, DeltaMethod, Influence, InR, Measure, measure
from rbridge_metrics._core.predictions import Rows, once_for_rows, present
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import ByClass, Summaries, summary
from rbridge_metrics._tasks.binary import binned, precision_recall, probability
from rbridge_metrics._tasks.binary.auc import auc as _binary_auc
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.binary.summaries import ranking, sorted_scores
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.outputs import probabilities_of
from rbridge_metrics._tasks.classes.summaries import class_weights
from rbridge_metrics._tasks.multiclass.outputs import EACH_PROBABILITY

_R_ONE_HOT = "outer(truth, classes, `==`)"
_AGAINST_THE_REST = Binary(levels=("other", "this"), positive=1)


def _as_binary(rows: Rows, code: int) -> Rows:
    """Return one class against the rest, as the rows of a binary task with their scores sorted."""
    model = BinaryPredictions(score=np.ascontiguousarray(probabilities_of(rows)[:, code]))
    binary = Rows(_AGAINST_THE_REST, (rows.truth == code).view(np.int8), model)
    sorted_scores(binary)
    return binary


def _for_each_class(
    work: Callable[[Item], Result], items: Iterable[Item], rows: Rows
) -> list[Result]:
    """Map in order, over threads if the rows are so many that it pays."""
    return in_threads(work, items) if len(rows.truth) > BLOCK else list(map(work, items))


@once_for_rows
def _binary_rows(rows: Rows) -> list[Rows]:
    return _for_each_class(partial(_as_binary, rows), range(len(rows.task.levels)), rows)


def _against_the_rest(rows: Rows, weights: Floats | None) -> list[Summaries]:
    return [Summaries(of_class, weights) for of_class in _binary_rows(rows)]


@summary(EACH_PROBABILITY)
def _binary_tasks(summaries: Summaries) -> list[Summaries]:
    return _against_the_rest(summaries.rows, summaries.weights)


@summary(EACH_PROBABILITY)
def rankings(summaries: Summaries) -> list[Ranking]:
    """Return the ranking of each class against the rest, by its own probability."""
    return _for_each_class(lambda task: task[ranking], summaries[_binary_tasks], summaries.rows)


@summary(EACH_PROBABILITY, averages=("macro", "weighted"))
def class_rankings(summaries: Summaries) -> ByClass[Ranking]:
    """Return the `rankings`, for measures that have a figure for each class."""
    return ByClass(summaries[rankings], support=class_weights(summaries))


@summary(EACH_PROBABILITY)
def pairwise_aucs(summaries: Summaries) -> Floats:
    """Return, at [i, j], the AUC of class i's probability against the rows of class j alone."""
    rows, sizes = summaries.rows, class_weights(summaries)
    classes = sizes.shape[-1]
    aucs = np.empty((*sizes.shape, classes))
    for code, ranked in enumerate(summaries[rankings]):
        # For each row, the weight of this class that scores above it, ties counting half.
        steps = sorted_scores(_binary_rows(rows)[code]).step
        above = (ranked.tp - ranked.positive / 2).take(steps, axis=-1)
        if summaries.weights is not None:
            above = above * summaries.weights
        pairs_in_order = sum_by(rows.truth, above, classes)
        aucs[..., code, :] = ratio(pairs_in_order, sizes[..., code, None] * sizes)
        aucs[..., code, code] = np.nan
    return aucs


@np.errstate(all="ignore")  # a class that is not observed has no figure
def _influence_on_class(binary: Measure, of_class: Summaries) -> Floats:
    return np.asarray(present(binary.delta).influence(binary, of_class).of_rows()[0])


def _of_each_class(binary: Measure) -> Measure:
    """Return a measure of a ranking as one of each class against the rest, with their averages."""
    delta = present(binary.delta)

    @np.errstate(all="ignore")
    def influence(measure: Measure, summaries: Summaries) -> Influence:
        on_class = partial(_influence_on_class, binary)
        of_classes = _for_each_class(on_class, summaries[_binary_tasks], summaries.rows)
        return with_averages(of_classes, values_of(measure, summaries), summaries)

    def holds(summaries: Summaries) -> bool:
        observed = (of_class for of_class in summaries[_binary_tasks] if of_class.rows.truth.any())
        return all(map(present(delta.holds), observed))

    return replace(
        binary,
        summary=class_rankings,
        paired=None,
        delta=replace(delta, influence=influence, holds=holds),
    )


auc = _of_each_class(_binary_auc)
average_precision = _of_each_class(precision_recall.average_precision)
pr_auc = _of_each_class(precision_recall.pr_auc)


def _influence_on_hand_till(_: Measure, summaries: Summaries) -> Influence:
    """Return the influence on Hand and Till's AUC.

    That is the mean AUC of the classes against the rest, once each class has been given a weight
    of 1 in all. A row's weight takes weight from the rest of its class, hence the class's mean
    is subtracted.
    """
    truth, sizes = summaries.rows.truth, class_weights(summaries)
    weights = 1.0 if summaries.weights is None else summaries.weights
    balanced_weights = weights / sizes[truth]
    observed = [
        of_class
        for of_class in _against_the_rest(summaries.rows, balanced_weights)
        if of_class.rows.truth.any()
    ]
    on_aucs = _for_each_class(partial(_influence_on_class, _binary_auc), observed, summaries.rows)
    balanced = sum(on_aucs) / len(observed)
    class_means = sum_by(truth, balanced_weights * balanced, len(sizes))
    return Influence(((balanced - class_means[truth]) / sizes[truth])[None])


@measure(
    title="Hand-Till AUC",
    also_called=("roc_auc_ovo", "mauc_au1u"),
    family="ranking",
    summary=pairwise_aucs,
    formula="mean AUC over all ordered pairs of observed classes",
    meaning="The mean AUC of all pairs of classes; 0.5 is chance and 1 perfect. It does not "
    "depend on how common the classes are.",
    range=UNIT,
    better="higher",
    beats="discriminates better",
    by_chance=0.5,
    undefined="only one class is observed",
    r=InR(
        'multiclass.roc(droplevels(truth), probs, direction = ">")$auc',
        "hand_till()",
        source="pROC",
    ),
    delta=DeltaMethod(_influence_on_hand_till, r="of_hand_till()", holds=present(auc.delta).holds),
    is_balanced=True,
)
def auc_hand_till(aucs: Floats) -> Floats:
    # Hand and Till (2001).
    return ratio(total(np.nansum(aucs, axis=-1)), np.isfinite(aucs).sum(axis=(-2, -1)))


def _with_loss(binary: Measure, loss: Term) -> Measure:
    """Return a binary measure of a mean loss, as that of all the classes' probabilities."""
    return replace(
        binary, r=InR(None, f"weighted.mean({loss.r}, w)"), delta=of_means("loss", loss=loss)
    )


brier = _with_loss(
    probability.brier,
    probability.term_of_losses("squared", f"rowSums((probs - {_R_ONE_HOT})^2)"),
)
log_loss = _with_loss(
    probability.log_loss,
    probability.term_of_losses(
        "logarithmic",
        f"-log(pmax(rowSums(probs * {_R_ONE_HOT}), .Machine$double.eps))",
    ),
)


@once_for_rows
def confidences(rows: Rows) -> tuple[Floats, Flags]:
    """Return each row's highest probability, and whether that is of its true class."""
    probabilities = probabilities_of(rows)
    likeliest = probabilities.argmax(axis=1)
    return probabilities[np.arange(len(likeliest)), likeliest], likeliest == rows.truth


@summary(EACH_PROBABILITY)
def _gap_in_confidence(summaries: Summaries) -> Floats:
    """Return the ECE of the highest probability against its being right (Guo and others 2017)."""
    return binned.binned_gap(*confidences(summaries.rows), summaries.weights)


ece = replace(
    binned.ece,
    summary=_gap_in_confidence,
    default=True,
    r=InR(
        None,
        binned.R_BINNED_GAP.format(
            risk="apply(probs, 1, max)", came_true='(classes[max.col(probs, "first")] == truth)'
        ),
    ),
)
