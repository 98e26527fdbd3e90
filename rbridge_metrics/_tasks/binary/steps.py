"""The delta method for figures of a `Ranking`, such as the AUC.

All positives with one score have one influence, and so have all negatives with it. So a measure
need only give two numbers for each step of the ranking.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, blocks
from rbridge_metrics._core.measure import Influence, Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.binary.summaries import ranking, sorted_scores
from rbridge_metrics._tasks.classes.summaries import events


class StepInfluence(NamedTuple):
    """The influence of a negative and of a positive at some steps of a ranking.

    The rows of any other step have the influence of those at the next step that is listed.
    """

    steps: Codes  # in order, and ending with the last
    values: Floats  # a line for the negatives, and one for the positives


def by_steps(
    at_steps: Callable[[Ranking], StepInfluence],
) -> Callable[[Measure, Summaries], Influence]:
    """Return the `influence` of a `DeltaMethod`, from a function that gives it by step."""

    def influence(_: Measure, summaries: Summaries) -> Influence:
        ranked, rows = summaries[ranking], summaries.rows
        steps, values = at_steps(ranked)
        # Each listed step stands for the rows since the one before it.
        weight = np.empty((2, len(steps)))
        for of_class, running in zip(weight, (ranked.fp, ranked.tp), strict=True):
            for block in blocks(len(steps)):
                before = running[steps[block.start - 1]] if block.start else 0.0
                reached = running.take(steps[block])
                of_class[block] = reached
                of_class[block][0] -= before
                of_class[block][1:] -= reached[:-1]

        def kind_of_each_row() -> Codes:
            listed_step = sorted_scores(rows).step
            if len(steps) < len(ranked.scores):
                next_listed = np.repeat(np.arange(len(steps)), np.diff(steps, prepend=-1))
                listed_step = next_listed.take(listed_step)
            return listed_step + len(steps) * events(rows)

        return Influence(values.reshape(1, -1), weight=weight.ravel(), kinds=kind_of_each_row)

    return influence
