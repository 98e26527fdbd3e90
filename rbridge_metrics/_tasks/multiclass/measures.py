"""Measures of three or more classes: of their order, and of their probabilities."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, sum_by, total
from rbridge_metrics._core.counts import Confusion, Ranking, SortedScores
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.influence import Term, of_means, with_averages
from rbridge_metrics._core.measure import (
    SIGNED_UNIT,
    UNIT,
    DeltaMethod,
    Influence,
    InR,
    Measure,
    measure,
)
from rbridge_metrics._core.summary import (
    ByClass,
    Need,
    Predictions,
    Rows,
    Summaries,
    once_for_rows,
    present,
    summary,
)
from rbridge_metrics._data.columns import Column, declared_order
from rbridge_metrics._errors import listed, option
from rbridge_metrics._tasks.binary import calibration, probability, ranking
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes import whole_table
from rbridge_metrics._tasks.classes.summaries import (
    OF_TABLE,
    class_weights,
    confusion_table,
    row_losses,
)

EACH_PROBABILITY = Need(
    lambda model: model.probabilities is not None, "{probabilities} of three or more classes"
)
_R_KAPPA = (
    "with(c({tally}, list(d = abs(outer(class_steps, class_steps, `-`))^%d)), 1 - n^2 * "
    "weighted.mean(d[cbind(truth, predicted)], w) / sum((tp + fn) * d %%*%% (tp + fp)))"
)
_ONE_HOT = "outer(truth, classes, `==`)"


def class_steps(truth: Column, levels: tuple[str, ...]) -> Floats | None:
    """Each class's step on the scale of an ordered factor, whose unused levels are steps too."""
    declared = declared_order(truth) if getattr(truth.dtype, "ordered", False) else None
    steps = [step for step, text in enumerate(declared or ()) if text in levels]
    is_ordered = declared and [declared[step] for step in steps] == list(levels)
    return np.array(steps, dtype=np.float64) if is_ordered else None


def _order_taken(of: Summaries) -> str:
    if of.rows.model.is_ordered:
        return ""
    return (
        f"Takes {listed(of.rows.task.levels)} as equal steps, in that order. If that is not the "
        f"whole scale, list it in {option('levels')}."
    )


def _weighted_kappa(confusion: Confusion, steps: Floats, power: int) -> Floats:
    distance, c = np.abs(steps[:, None] - steps) ** power, confusion.counts
    observed = dot(confusion.weight, distance[confusion.truth, confusion.predicted])
    by_chance = dot(c.positives @ distance, c.called_positive)
    return np.maximum(1 - ratio(observed * total(confusion.weight), by_chance), -1.0)


_WEIGHTED: dict[str, Any] = {
    "family": "classes",
    "summary": confusion_table,
    "parameter": "class_steps",
    "range": SIGNED_UNIT,
    "better": "higher",
    "undefined": whole_table.kappa.undefined,
    "default": False,
    "delta": OF_TABLE,
    "estimate_note": _order_taken,
}


@measure(
    title="Linear kappa",
    also_called="linear weighted kappa, weighted kappa",
    formula="1 − mean |steps between truth and prediction| / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts twice.",
    r=InR(None, _R_KAPPA % 1),
    **_WEIGHTED,
)
def kappa_linear(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, 1)


@measure(
    title="Quadratic kappa",
    also_called="quadratic weighted kappa, qwk, weighted kappa",
    formula="1 − mean (steps between truth and prediction)² / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts four times.",
    r=InR(None, _R_KAPPA % 2),
    **_WEIGHTED,
)
def kappa_quadratic(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, 2)


@once_for_rows
def _sorted_columns(rows: Rows) -> list[SortedScores]:
    return [SortedScores.of(column) for column in rows.probabilities.T]


@summary(EACH_PROBABILITY)
def rankings(of: Summaries) -> list[Ranking]:
    """Each class against the rest, by its own probability."""
    columns = enumerate(_sorted_columns(of.rows))
    return [scores.ranking(of.rows.truth == code, of.weights) for code, scores in columns]


@summary(EACH_PROBABILITY, averages=("macro", "weighted"))
def class_rankings(of: Summaries) -> ByClass[Ranking]:
    return ByClass(of[rankings], class_weights(of))


@summary(EACH_PROBABILITY)
def pairwise_aucs(of: Summaries) -> Floats:
    """At [i, j], the AUC of class i's probability against the rows of class j."""
    sizes = class_weights(of)
    pairs = np.empty((*sizes.shape, sizes.shape[-1]))
    for code, ranked in enumerate(of[rankings]):
        above = (ranked.tp - ranked.positive / 2)[..., _sorted_columns(of.rows)[code].step]
        weighted = above if of.weights is None else above * of.weights
        ordered = sum_by(of.rows.truth, weighted, sizes.shape[-1])
        pairs[..., code, :] = ratio(ordered, sizes[..., code, None] * sizes)
        pairs[..., code, code] = np.nan
    return pairs


_BINARY = Binary(("other", "this"), 1)


def _against_the_rest(of: Summaries, weights: Floats | None) -> Iterator[Summaries]:
    for code, score in enumerate(of.rows.probabilities.T):
        is_class = (of.rows.truth == code).view(np.int8)
        rows = Rows(_BINARY, is_class, Predictions(score=np.ascontiguousarray(score)))
        yield Summaries(rows, weights)


@summary(EACH_PROBABILITY)
def _binary(of: Summaries) -> list[Summaries]:
    return list(_against_the_rest(of, of.weights))


def _of_each_class(binary: Measure) -> Measure:
    delta = present(binary.delta)

    @np.errstate(all="ignore")  # a class that is not observed has no figure
    def influence(measure: Measure, of: Summaries) -> Influence:
        each = [delta.influence(binary, one) for one in of[_binary]]
        return with_averages(each, values_of(measure, of), of)

    def holds(of: Summaries) -> bool:
        return all(present(delta.holds)(one) for one in of[_binary] if one.rows.truth.any())

    own = replace(delta, influence=influence, holds=holds)
    return replace(binary, summary=class_rankings, paired=None, delta=own)


auc, average_precision, pr_auc = map(
    _of_each_class, (ranking.auc, ranking.average_precision, ranking.pr_auc)
)


def _of_hand_till(_: Measure, of: Summaries) -> Influence:
    """It is the mean AUC of the classes once each has been given the same weight."""
    truth, sizes = of.rows.truth, class_weights(of)
    even = (1.0 if of.weights is None else of.weights) / sizes[truth]
    seen = [each for each in _against_the_rest(of, even) if each.rows.truth.any()]
    influence = present(ranking.auc.delta).influence
    moves = sum(influence(ranking.auc, each).of_rows()[0] for each in seen) / len(seen)
    return Influence(
        ((moves - sum_by(truth, even * moves, len(sizes))[truth]) / sizes[truth])[None]
    )


@measure(
    title="Hand-Till AUC",
    also_called="roc_auc_ovo, mauc_au1u",
    family="ranking",
    summary=pairwise_aucs,
    formula="mean AUC over all ordered pairs of observed classes",
    meaning="A multiclass AUC that does not depend on how common the classes are.",
    range=UNIT,
    better="higher",
    undefined="only one class is observed",
    beats="discriminates better",
    r=InR(
        'multiclass.roc(droplevels(truth), probs, direction = ">")$auc',
        "hand_till()",
        source="pROC",
    ),
    delta=DeltaMethod(_of_hand_till, "of_hand_till()", holds=present(auc.delta).holds),
    by_chance=0.5,
)
def auc_hand_till(pairs: Floats) -> Floats:
    return ratio(total(np.nansum(pairs, axis=-1)), np.isfinite(pairs).sum(axis=(-2, -1)))


def _mean_loss(binary: Measure, loss: str, r: str) -> Measure:
    term = Term(lambda rows: getattr(row_losses(rows), loss), r)
    return replace(binary, r=InR(None, f"weighted.mean({r}, w)"), delta=of_means("loss", loss=term))


brier = _mean_loss(probability.brier, "squared", f"rowSums((probs - {_ONE_HOT})^2)")
log_loss = _mean_loss(
    probability.log_loss,
    "logarithmic",
    f"-log(pmax(rowSums(probs * {_ONE_HOT}), .Machine$double.eps))",
)


@summary(EACH_PROBABILITY)
def _gap_in_confidence(of: Summaries) -> Floats:
    """The highest probability is set against whether its class is right (Guo and others 2017)."""
    probabilities = of.rows.probabilities
    is_right = probabilities.argmax(axis=1) == of.rows.truth
    return calibration.binned_gap(probabilities.max(axis=1), is_right, of.weights)


ece = replace(
    calibration.ece,
    summary=_gap_in_confidence,
    r=InR(
        None,
        calibration.R_BINNED_GAP.format(
            risk="apply(probs, 1, max)", came_true='(classes[max.col(probs, "first")] == truth)'
        ),
    ),
)
