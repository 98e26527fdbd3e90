"""Measures of three or more classes: of their order, and of their probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, sum_by, total
from rbridge_metrics._core.counts import Confusion, Ranking, SortedScores
from rbridge_metrics._core.measure import SIGNED_UNIT, UNIT, InR, measure
from rbridge_metrics._core.summary import ByClass, Need, Rows, Summaries, once_for_rows, summary
from rbridge_metrics._data.columns import Column, declared_order
from rbridge_metrics._errors import listed, option
from rbridge_metrics._tasks.binary import probability, ranking
from rbridge_metrics._tasks.classes import whole_table
from rbridge_metrics._tasks.classes.summaries import class_weights, confusion_table

EACH_PROBABILITY = Need(
    lambda model: model.probabilities is not None, "{probabilities} of three or more classes"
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
    "estimate_note": _order_taken,
}


@measure(
    title="Linear kappa",
    also_called="linear weighted kappa, weighted kappa",
    formula="1 − mean |steps between truth and prediction| / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts twice.",
    r=InR(None, "weighted_kappa(1)"),
    **_WEIGHTED,
)
def kappa_linear(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, 1)


@measure(
    title="Quadratic kappa",
    also_called="quadratic weighted kappa, qwk, weighted kappa",
    formula="1 − mean (steps between truth and prediction)² / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts four times.",
    r=InR(None, "weighted_kappa(2)"),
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


auc = replace(ranking.auc, summary=class_rankings, paired=None)
average_precision = replace(ranking.average_precision, summary=class_rankings)
pr_auc = replace(ranking.pr_auc, summary=class_rankings)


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
    weighs_classes_alike=True,
    beats="discriminates better",
    r=InR(
        'multiclass.roc(droplevels(truth), probs, direction = ">")$auc',
        "hand_till()",
        source="pROC",
    ),
)
def auc_hand_till(pairs: Floats) -> Floats:
    return ratio(total(np.nansum(pairs, axis=-1)), np.isfinite(pairs).sum(axis=(-2, -1)))


brier = replace(
    probability.brier, r=InR(None, f"weighted.mean(rowSums((probs - {_ONE_HOT})^2), w)")
)
log_loss = replace(
    probability.log_loss,
    r=InR(None, f"weighted.mean(-log(pmax(rowSums(probs * {_ONE_HOT}), .Machine$double.eps)), w)"),
)
