"""Which cutoffs of a score to show, and which is best by a rule such as Youden's."""

from collections.abc import Callable

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, blocks, ratio, starts_run
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._tasks.classes import per_class

_CANDIDATES = 50_000  # of more cutoffs, only so many are looked at for a chart
_SLACK = 1e-12  # so that rounding neither breaks a tie nor misses a target that is met exactly

Merit = Callable[[Counts], Floats]  # higher is better; NaN rules a cutoff out


def operating_figures(counts: Counts) -> dict[str, Floats]:
    """Return what a reader wants to know about each cutoff."""
    precision = per_class.precision(counts)
    return {
        "sensitivity": per_class.sensitivity(counts),
        "specificity": per_class.specificity(counts),
        "precision": precision,
        "npv": per_class.npv(counts),
        "f1": per_class.f1(counts),
        "called_positive": ratio(counts.called_positive, counts.n),
        "lift": ratio(precision, per_class.prevalence(counts)),
    }


def steps_to_draw(ranked: Ranking, most: int) -> Codes:
    """Return about `most` steps that are evenly spaced along the ROC and
    precision-recall curves.
    """
    count = len(ranked.scores)
    if count <= most:
        return np.arange(count)
    if count <= _CANDIDATES:
        steps = np.arange(count)
    else:
        even = np.linspace(0, 1, _CANDIDATES // 2)
        by_positives = np.searchsorted(ranked.tp, even * ranked.tp[-1])
        by_negatives = np.searchsorted(ranked.fp, even * ranked.fp[-1])
        steps = np.sort(np.concatenate([by_positives, by_negatives, [count - 1]]))
        steps = steps[starts_run(steps)]

    counts = ranked.counts(steps)
    axes = (
        per_class.sensitivity(counts),
        per_class.specificity(counts),
        per_class.precision(counts) / 2,
    )
    travelled = np.cumsum(sum(np.abs(np.diff(axis, prepend=axis[0])) for axis in axes))
    chosen = np.searchsorted(travelled, np.linspace(0, travelled[-1], most // 2))
    # The point before each keeps the corner where a long straight stretch begins.
    return np.union1d(steps[np.maximum(chosen - 1, 0)], [*steps[chosen], steps[-1]])


def best_cutoff(ranked: Ranking, merit: Merit) -> float:
    """Return the highest cutoff of the greatest merit, or NaN if every cutoff is ruled out."""
    parts = blocks(len(ranked.scores))
    bests = np.array([np.fmax.reduce(merit(ranked.counts(steps))) for steps in parts])
    if np.isnan(bests).all():
        return np.nan
    best = np.nanmax(bests)
    least = best - _SLACK * abs(best)
    steps = parts[int(np.argmax(bests >= least))]
    return float(ranked.scores[steps][np.argmax(merit(ranked.counts(steps)) >= least)])


def rule_of_target(name: str, least: float) -> str:
    """Return the name of a target's row in the table `thresholds`, such as `precision>=0.8`."""
    return f"{name}>={least:g}"


def goal_beside(required: Measure) -> Measure:
    """Return what is maximised among the cutoffs that meet a target on this measure."""
    return per_class.specificity if required is per_class.sensitivity else per_class.sensitivity


def reaching(required: Measure, least: float) -> Merit:
    """Return the merit of the cutoffs at which a measure reaches its target."""
    goal = goal_beside(required)
    return lambda counts: np.where(required(counts) >= least - _SLACK, goal(counts), np.nan)


def cost_per_row(counts: Counts, costs: Floats, positive: int) -> Floats:
    """Return the mean cost of a row at each cutoff. `costs` has the truth in rows."""
    negative = 1 - positive
    paid = (
        counts.tp * costs[positive, positive]
        + counts.fn * costs[positive, negative]
        + counts.fp * costs[negative, positive]
        + counts.tn * costs[negative, negative]
    )
    return ratio(paid, counts.n)
