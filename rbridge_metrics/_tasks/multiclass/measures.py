"""Measures of a probability for each of three or more classes."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio, total
from rbridge_metrics._core.measure import UNIT, InR, measure
from rbridge_metrics._tasks.binary import probability, ranking
from rbridge_metrics._tasks.multiclass.summaries import class_rankings, pairwise_aucs

_ONE_HOT = "outer(truth, classes, `==`)"

auc = replace(ranking.auc, summary=class_rankings, paired=None)
average_precision = replace(ranking.average_precision, summary=class_rankings)
pr_auc = replace(ranking.pr_auc, summary=class_rankings)


@measure(
    title="Hand-Till AUC",
    family="ranking",
    summary=pairwise_aucs,
    formula="mean AUC over all ordered pairs of observed classes",
    meaning="A multiclass AUC that does not depend on how common the classes are.",
    range=UNIT,
    better="higher",
    undefined="only one class is observed",
    weighs_classes_alike=True,
    beats="discriminates better",
    r=InR('multiclass.roc(droplevels(truth), probs, direction = ">")$auc', "hand_till()"),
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
