"""The summaries of a probability for each class."""

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio, sum_by
from rbridge_metrics._core.ranking import Ranking, SortedScores
from rbridge_metrics._core.rows import Rows, once_for_rows
from rbridge_metrics._core.summary import ByClass, Need, Summaries, summary
from rbridge_metrics._tasks.classes.summaries import class_weights

EACH_PROBABILITY = Need(("probabilities",), "{probabilities} of three or more classes")


@once_for_rows
def _sorted_columns(rows: Rows) -> list[SortedScores]:
    return [SortedScores.of(column) for column in rows.model["probabilities"].T]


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
    for code, ranking in enumerate(of[rankings]):
        above = (ranking.tp - ranking.positive / 2)[..., _sorted_columns(of.rows)[code].step]
        weighted = above if of.weights is None else above * of.weights
        ordered = sum_by(of.rows.truth, weighted, sizes.shape[-1])
        pairs[..., code, :] = ratio(ordered, sizes[..., code, None] * sizes)
        pairs[..., code, code] = np.nan
    return pairs
