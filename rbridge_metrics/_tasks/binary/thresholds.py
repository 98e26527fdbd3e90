"""The best cutoff for a purpose. Of equally good cutoffs the highest wins."""

from collections.abc import Callable

import numpy as np

from rbridge_metrics._core.arrays import Floats, blocks, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._tasks.classes import per_class

Merit = Callable[[Counts], Floats]  # higher is better; NaN rules a cutoff out

_SLACK = 1e-12  # so that rounding neither breaks a tie nor misses a target met exactly


def best_cutoff(ranking: Ranking, merit: Merit) -> float:
    """NaN when every cutoff is ruled out."""
    merits = np.concatenate([merit(ranking.counts(part)) for part in blocks(len(ranking.scores))])
    if np.isnan(merits).all():
        return np.nan
    best = np.nanmax(merits)
    return float(ranking.scores[np.argmax(merits >= best - _SLACK * abs(best))])


def reaching(required: Measure, least: float) -> Merit:
    """The most sensitive cutoff that meets the target; for a sensitivity, the most specific."""
    goal = per_class.specificity if required is per_class.sensitivity else per_class.sensitivity
    return lambda c: np.where(required(c) >= least - _SLACK, goal(c), np.nan)


def cost_per_row(c: Counts, costs: Floats, positive: int) -> Floats:
    yes, no = positive, 1 - positive
    paid = c.tp * costs[yes, yes] + c.fn * costs[yes, no]
    return ratio(paid + c.fp * costs[no, yes] + c.tn * costs[no, no], c.n)
