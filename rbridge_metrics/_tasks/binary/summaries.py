"""The summaries of one score, and of the positive class."""

from dataclasses import replace

from rbridge_metrics._core.calibration import Calibration
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.ranking import Ranking, SortedScores
from rbridge_metrics._core.rows import Rows, once_for_rows
from rbridge_metrics._core.summary import Need, Summaries, summary
from rbridge_metrics._tasks.classes.summaries import CLASSES, PROBABILITIES, confusion_table, losses
from rbridge_metrics._tasks.classes.summaries import events as events

SCORES = Need(("score",), "a {score}, or {probabilities}")


@once_for_rows
def sorted_scores(rows: Rows) -> SortedScores:
    return SortedScores.of(rows.model["score"])


@summary(CLASSES, by_engine="counts", of_event=True)
def event_counts(of: Summaries) -> Counts:
    return of[confusion_table].counts.map(lambda cell: cell[..., of.rows.task.positive])


@summary(SCORES, by_engine="counts", of_event=True)
def ranking(of: Summaries) -> Ranking:
    if of.weights is None:
        return Ranking.of(of.rows.model["score"], events(of.rows))
    return sorted_scores(of.rows).ranking(events(of.rows), of.weights)


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def logits(of: Summaries) -> Calibration:
    return Calibration.of(of[ranking])


risk_ranking = replace(ranking, make=lambda of: of[ranking], need=PROBABILITIES)
event_losses = replace(losses, make=lambda of: of[losses], of_event=True)
