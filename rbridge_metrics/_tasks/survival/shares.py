"""Shares of rows at the horizon, with intervals that allow for the estimated censoring."""

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, dot, ratio, sum_by
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._intervals.closed_forms import exact_binomial
from rbridge_metrics._tasks.survival.summaries import AtHorizon, horizon_of

METHOD = "exact binomial on the effective size"
AT_A_THRESHOLD = ("sensitivity", "specificity", "precision", "npv")


def cases(at: AtHorizon) -> Floats:
    return at.follow_up.timeline.is_case(horizon_of(at.rows)).astype(np.float64)


def each_row(at: AtHorizon, threshold: float) -> Counts:
    """A table for each row. Of that, a proportion is 1 for a hit, 0 for a miss and else NaN."""
    case, called = cases(at), at.rows.model["score"] >= threshold
    return Counts(case * called, (1 - case) * called, case * ~called, (1 - case) * ~called)


def share(
    at: AtHorizon, is_hit: Floats, level: float, sample: Sample | None = None
) -> tuple[float, Bounds]:
    """With Korn and Graubard's interval: the binomial one of as many rows as would be as precise.

    Without the `sample`, the rows are independent and their weights are counts.
    """
    rows, horizon, is_trial = at.follow_up, horizon_of(at.rows), ~np.isnan(is_hit)
    weights = rows.weights * rows.inflation(horizon) * is_trial
    if not (whole := weights.sum()):
        return np.nan, (np.asarray(np.nan), np.asarray(np.nan))
    found, rest = (float(weights.sum(where=is_hit == each) / whole) for each in (1, 0))
    if found > 0 and rest > 0:
        spread, influence = found * rest, rows.influence(np.nan_to_num(is_hit - found), horizon)
    else:  # nothing varies, so the weights alone say how many rows these are worth
        spread, influence = 1.0, rows.inflation(horizon) * is_trial
    size = ratio(spread * whole**2, _variance(rows.weights, influence, sample))
    return found, exact_binomial(size * found / (found + rest), size, level)


def _variance(weights: Floats, influence: Floats, sample: Sample | None) -> Floats:
    if sample is not None and sample.subjects is not None:
        totals = sum_by(sample.subjects, weights * influence, int(sample.subjects.max()) + 1)
        return dot(totals, totals)
    sampled = 1.0 if sample is None or sample.weights is None else sample.weights
    return dot(weights * sampled, influence**2)
