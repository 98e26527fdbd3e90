"""The summaries of one score, and of the positive class, that the binary measures share."""

from dataclasses import replace

from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.logistic import LogitTable
from rbridge_metrics._core.predictions import Rows, once_for_rows
from rbridge_metrics._core.ranking import Ranking, SortedScores
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.binary.outputs import SCORES, score_of
from rbridge_metrics._tasks.classes.outputs import CLASSES, PROBABILITIES
from rbridge_metrics._tasks.classes.summaries import confusion_table, events, losses


@once_for_rows
def sorted_scores(rows: Rows) -> SortedScores:
    """Return the scores in order, which serves every replicate."""
    return SortedScores.of(score_of(rows))


@summary(CLASSES, by_engine="counts", of_event=True)
def event_counts(summaries: Summaries) -> Counts:
    """Return the true and false positives and negatives of the predicted classes."""
    positive = summaries.rows.task.positive
    return summaries[confusion_table].counts.map(lambda cell: cell[..., positive])


@summary(SCORES, by_engine="counts", of_event=True)
def ranking(summaries: Summaries) -> Ranking:
    """Return the weight of each class at each distinct score."""
    rows = summaries.rows
    if summaries.weights is None and not rows.has_made(sorted_scores):
        # This is faster, as it need not know each row's step.
        return Ranking.of(score_of(rows), events(rows))
    return sorted_scores(rows).ranking(events(rows), summaries.weights)


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def logits(summaries: Summaries) -> LogitTable:
    """Return the weight of each class at each distinct logit of the risk."""
    return LogitTable.of(summaries[ranking])


# The same sums as `losses`, for figures that are labelled with the positive class.
event_losses = replace(losses, make=lambda summaries: summaries[losses], of_event=True)
