"""Measures of the probabilities of three or more classes.

Most are a binary measure of each class against the rest, or of the whole row of probabilities.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio, sum_by, total
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.influence import with_averages
from rbridge_metrics._core.means import Term, of_means
from rbridge_metrics._core.measure import UNIT, DeltaMethod, Influence, InR, Measure, measure
from rbridge_metrics._core.predictions import Rows, once_for_rows, present
from rbridge_metrics._core.ranking import Ranking, SortedScores
from rbridge_metrics._core.summary import ByClass, Summaries, summary
from rbridge_metrics._tasks.binary import binned, precision_recall, probability
from rbridge_metrics._tasks.binary.auc import auc as _binary_auc
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.outputs import probabilities_of
from rbridge_metrics._tasks.classes.summaries import class_weights, row_losses
from rbridge_metrics._tasks.multiclass.outputs import EACH_PROBABILITY

_R_ONE_HOT = "outer(truth, classes, `==`)"
_AGAINST_THE_REST = Binary(levels=("other", "this"), positive=1)


@once_for_rows
def _sorted_columns(rows: Rows) -> list[SortedScores]:
    return [SortedScores.of(column) for column in probabilities_of(rows).T]


@summary(EACH_PROBABILITY)
def rankings(summaries: Summaries) -> list[Ranking]:
    """Return the ranking of each class against the rest, by its own probability."""
    rows = summaries.rows
    return [
        scores.ranking(rows.truth == code, summaries.weights)
        for code, scores in enumerate(_sorted_columns(rows))
    ]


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
        above = (ranked.tp - ranked.positive / 2)[..., _sorted_columns(rows)[code].step]
        if summaries.weights is not None:
            above = above * summaries.weights
        pairs_in_order = sum_by(rows.truth, above, classes)
        aucs[..., code, :] = ratio(pairs_in_order, sizes[..., code, None] * sizes)
        aucs[..., code, code] = np.nan
    return aucs


def _against_the_rest(rows: Rows, weights: Floats | None) -> Iterator[Summaries]:
    """Yield each class's rows as those of a binary task."""
    for code, score in enumerate(probabilities_of(rows).T):
        is_class = (rows.truth == code).view(np.int8)
        model = BinaryPredictions(score=np.ascontiguousarray(score))
        yield Summaries(Rows(_AGAINST_THE_REST, is_class, model), weights)


@summary(EACH_PROBABILITY)
def _binary_tasks(summaries: Summaries) -> list[Summaries]:
    return list(_against_the_rest(summaries.rows, summaries.weights))


def _of_each_class(binary: Measure) -> Measure:
    """Return a measure of a ranking as one of each class against the rest, with their averages."""
    delta = present(binary.delta)

    @np.errstate(all="ignore")  # a class that is not observed has no figure
    def influence(measure: Measure, summaries: Summaries) -> Influence:
        of_classes = [delta.influence(binary, of_class) for of_class in summaries[_binary_tasks]]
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
    on_auc = present(_binary_auc.delta).influence
    balanced = sum(on_auc(_binary_auc, of_class).of_rows()[0] for of_class in observed) / len(
        observed
    )
    class_means = sum_by(truth, balanced_weights * balanced, len(sizes))
    return Influence(((balanced - class_means[truth]) / sizes[truth])[None])


@measure(
    title="Hand-Till AUC",
    also_called=("roc_auc_ovo", "mauc_au1u"),
    family="ranking",
    summary=pairwise_aucs,
    formula="mean AUC over all ordered pairs of observed classes",
    meaning="A multiclass AUC that does not depend on how common the classes are.",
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
    Term(lambda rows: row_losses(rows).squared, f"rowSums((probs - {_R_ONE_HOT})^2)"),
)
log_loss = _with_loss(
    probability.log_loss,
    Term(
        lambda rows: row_losses(rows).logarithmic,
        f"-log(pmax(rowSums(probs * {_R_ONE_HOT}), .Machine$double.eps))",
    ),
)


@summary(EACH_PROBABILITY)
def _gap_in_confidence(summaries: Summaries) -> Floats:
    """Return the ECE of the highest probability against its being right (Guo and others 2017)."""
    probabilities = probabilities_of(summaries.rows)
    is_right = probabilities.argmax(axis=1) == summaries.rows.truth
    return binned.binned_gap(probabilities.max(axis=1), is_right, summaries.weights)


ece = replace(
    binned.ece,
    summary=_gap_in_confidence,
    r=InR(
        None,
        binned.R_BINNED_GAP.format(
            risk="apply(probs, 1, max)", came_true='(classes[max.col(probs, "first")] == truth)'
        ),
    ),
)
