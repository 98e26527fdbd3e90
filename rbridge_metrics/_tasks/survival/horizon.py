"""The rows at the horizon: who is a case, and the binary task that the known rows make.

A case had the event by the horizon. A control was followed beyond it, or had a competing event.
A row that was censored earlier is unknown, and the others are weighted to stand for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Codes, Floats, dot, no_bounds, ratio, sum_by
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import Influence
from rbridge_metrics._core.predictions import Rows, once_for_rows
from rbridge_metrics._core.strength import FEW_ROWS
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._findings import Note
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.outputs import score_of, threshold_of
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.censoring import FollowUp, follow_up, timeline_of
from rbridge_metrics._tasks.survival.outputs import (
    EVENT,
    HORIZON,
    TIMES,
    SurvivalPredictions,
    horizon_of,
    time_of,
)

BY_THE_HORIZON = Binary(levels=("no event", "event"), positive=1)
SHARE_METHOD = "exact binomial on the effective size"
FEW_AT_RISK = 20
_SHIFT_THAT_MATTERS = 0.02  # of the mean risk
_MOST_COMPARED, _CLOSELY = 2000, 0.8  # censored rows, and their rank correlation
_CLEARLY = 0.01  # a p-value
_STILL_AT_RISK = EVENT + 2  # a status at the horizon; the one before is any competing event


@dataclass(frozen=True)
class AtHorizon:
    """All the rows with their follow-up, and the known ones as a binary task."""

    rows: Rows
    follow_up: FollowUp
    ipcw_weights: Floats  # the number of rows that each of all the rows stands for
    known: Codes  # the positions of the rows in `binary`
    binary: Summaries  # under the rows' own weights times their IPCW weights

    @property
    def horizon(self) -> float:
        return horizon_of(self.rows)

    @property
    def is_case(self) -> Floats:
        """For each of all the rows, 1 if it had the event by the horizon, and otherwise 0."""
        return self.follow_up.timeline.is_case(self.horizon).astype(np.float64)

    def influence(self, among_known: Floats, by_nelson_aalen: bool = False) -> Influence:
        """Return each row's influence on a figure of `binary`, from that among the known rows.

        A known row's weight counts 1 / G times in `binary`, and so does its direct influence. Every
        row, known or not, also has a say in G, which `FollowUp.influence` adds.
        """
        direct = np.zeros(len(self.rows.truth))
        direct[self.known] = among_known
        direct *= self.ipcw_weights
        return Influence(self.follow_up.influence(direct, self.horizon, by_nelson_aalen)[None])

    def cells_of_each_row(self) -> Counts:
        """Return a table for each row at the threshold.

        A proportion of those is 1 for a hit, 0 for a miss, and NaN for a row that it is not about.
        """
        case, is_called = self.is_case, score_of(self.rows) >= threshold_of(self.rows)
        return Counts(
            tp=case * is_called,
            fp=(1 - case) * is_called,
            fn=case * ~is_called,
            tn=(1 - case) * ~is_called,
        )


@once_for_rows
def _known_rows(rows: Rows) -> tuple[Codes, Rows]:
    """Return the positions of the rows whose outcome is known, and those rows as a
    binary task's.
    """
    timeline, horizon = timeline_of(rows), horizon_of(rows)
    known = np.flatnonzero(timeline.is_known(horizon)).astype(np.int32)
    if not len(known):  # one row without weight then makes every figure undefined
        known = np.zeros(1, dtype=np.int32)
    model = SurvivalPredictions.of(rows.model).as_binary()
    score = score_of(rows)[known]
    model = replace(
        model,
        score=score,
        predicted=None if model.threshold is None else (score >= model.threshold).view(np.int8),
        grade=None,
        thresholds=(),  # the survival task makes their table itself
    )
    return known, Rows(BY_THE_HORIZON, timeline.is_case(horizon)[known].view(np.int8), model)


@summary(HORIZON)
def at_horizon(summaries: Summaries) -> AtHorizon:
    """Return the rows at the horizon."""
    known, known_rows = _known_rows(summaries.rows)
    followed = summaries[follow_up]
    ipcw_weights = followed.ipcw_weights(horizon_of(summaries.rows))
    design = None
    if isinstance(summaries.design, Sample):
        design = _binary_sample(summaries.design, known, known_rows, ipcw_weights[known])
    weights: Floats = followed.weights * ipcw_weights
    binary = Summaries(known_rows, weights[..., known], design)
    return AtHorizon(
        summaries.rows, followed, ipcw_weights=ipcw_weights, known=known, binary=binary
    )


def _binary_sample(sample: Sample, known: Codes, rows: Rows, ipcw_weights: Floats) -> Sample:
    """Return the known rows as a binary task's sample, with the IPCW weights as
    sampling weights.
    """
    some = replace(sample, models={}).take(known)
    return replace(
        some,
        task=BY_THE_HORIZON,
        truth=rows.truth,
        models=dict.fromkeys(sample.models, rows.model),
        weights=ipcw_weights if some.weights is None else ipcw_weights * some.weights,
    )


def share_with_limits(
    at: AtHorizon, is_hit: Floats, level: float, sample: Sample | None = None
) -> tuple[float, Bounds]:
    """Return the IPCW share of hits, with Korn and Graubard's (1998) interval.

    That is the exact binomial interval of as many rows as would be as precise: p (1 − p) /
    var(p). `is_hit` is 1, 0, or NaN for a row that the share is not about. Without the `sample`,
    the rows are independent and their weights are counts.
    """
    ipcw_weights, is_trial = at.ipcw_weights, ~np.isnan(is_hit)
    weights = at.follow_up.weights * ipcw_weights * is_trial
    trials = weights.sum()
    if not trials:
        return np.nan, no_bounds()
    # Each is summed for itself, so that a share of exactly 0 or 1 is not lost in rounding.
    hits = float(weights.sum(where=is_hit == 1) / trials)
    misses = float(weights.sum(where=is_hit == 0) / trials)

    if hits > 0 and misses > 0:
        variance_of_a_row = hits * misses
        influence = at.follow_up.influence(np.nan_to_num(is_hit - hits) * ipcw_weights, at.horizon)
    else:  # nothing varies, so the weights alone say how many rows these are worth, as for Kish
        variance_of_a_row = 1.0
        influence = ipcw_weights * is_trial
    variance_of_total = _variance_of_total(at.follow_up.weights, influence, sample)
    size = ratio(variance_of_a_row * trials**2, variance_of_total)
    size = np.where(size <= 1e20, size, 1.0)  # no subject differs from another, as when it is alone
    return hits, exact_binomial(size * hits / (hits + misses), size, level)


def _variance_of_total(weights: Floats, influence: Floats, sample: Sample | None) -> Floats:
    """Return the sum over the rows or subjects of (weight × influence)², counting repeats."""
    if sample is not None and sample.subjects is not None:
        totals = sum_by(sample.subjects, weights * influence, int(sample.subjects.max()) + 1)
        return dot(totals, totals)
    sampling_weights = 1.0 if sample is None or sample.weights is None else sample.weights
    return dot(weights * sampling_weights, influence**2)


def about_censoring(summaries: Summaries) -> Iterator[Note]:
    """Yield a finding if censoring clearly depends on the predicted risk.

    Otherwise the weights for censoring would leave the mean risk as it is, since that is known for
    every row. The difference of the two means is tested by its influence function.
    """
    at, risks = summaries[at_horizon], score_of(summaries.rows)
    weights = at.follow_up.weights
    if not at.ipcw_weights.any():
        return
    plain = float(np.average(risks, weights=weights))
    weighted = float(np.average(risks, weights=weights * at.ipcw_weights))
    if not abs(weighted - plain) > _SHIFT_THAT_MATTERS * plain:
        return
    of_weighted = at.follow_up.influence(at.ipcw_weights * (risks - weighted), at.horizon)
    sample = summaries.design if isinstance(summaries.design, Sample) else None
    variance = _variance_of_total(weights, of_weighted - (risks - plain), sample)
    z = ratio(abs(weighted - plain) * weights.sum(), np.sqrt(variance))
    p_value = float(2 * special.ndtr(-z))
    if p_value < _CLEARLY:
        yield Note("censoring_depends_on_risk", weighted=weighted, plain=plain, p_value=p_value)


class StatusCounts(NamedTuple):
    """How many met each end by the horizon, and how many are at risk beyond it."""

    events: float
    competing: float
    censored: float
    at_risk: float

    @classmethod
    def of(cls, by_status: NDArray[Any]) -> "StatusCounts":
        """Name the counts of the codes of `status_at_horizon`."""
        censored, events, competing, at_risk = by_status.tolist()
        return cls(events=events, competing=competing, censored=censored, at_risk=at_risk)


def status_at_horizon(rows: Rows) -> Codes:
    """Return CENSORED, EVENT, the next code for any competing event, or the last if
    still at risk.
    """
    status = rows.truth.clip(max=EVENT + 1)
    return np.where(time_of(rows) > horizon_of(rows), _STILL_AT_RISK, status)


def unweighted_follow_up(summaries: Summaries) -> FollowUp:
    """Return the follow-up as it was seen, with the rows' counts but no sampling weights."""
    counts = SurvivalPredictions.of(summaries.rows.model).observations
    return summaries[follow_up] if counts is None else FollowUp(timeline_of(summaries.rows), counts)


@summary(TIMES)
def statuses_at_horizon(summaries: Summaries) -> StatusCounts:
    """Return how many rows have each status."""
    counts = unweighted_follow_up(summaries).weights
    return StatusCounts.of(sum_by(status_at_horizon(summaries.rows), counts, _STILL_AT_RISK + 1))


def statuses_of_units(summaries: Summaries) -> tuple[StatusCounts, str]:
    """Return how many subjects, or else rows, have each status, and the word for that unit."""
    subjects = summaries.design.subjects if summaries.design else None
    if subjects is None:
        return summaries[statuses_at_horizon], "row"
    statuses = _STILL_AT_RISK + 1
    pairs = np.unique(statuses * subjects.astype(np.int64) + status_at_horizon(summaries.rows))
    return StatusCounts.of(np.bincount(pairs % statuses, minlength=statuses)), "subject"


def thin_follow_up(summaries: Summaries) -> str:
    """Return a caution if the censored rows rest on only a few that outlast the horizon."""
    statuses, unit = statuses_of_units(summaries)
    has_horizon = HORIZON.is_met(summaries.rows.model)
    if has_horizon and statuses.censored and statuses.at_risk < FEW_AT_RISK:
        return say("caution.thin_follow_up", fewest=FEW_AT_RISK, unit=unit)
    return ""


def about_leaked_times(summaries: Summaries) -> Iterator[Note]:
    """Yield a finding if the censored rows' scores all but give away their lengths of follow-up.

    R's `predict(fit, type = "survival")` does that, as it predicts for each row's own time.
    """
    timeline = timeline_of(summaries.rows)
    censored = np.flatnonzero(timeline.is_censored)[:_MOST_COMPARED]
    times, scores = timeline.step[censored], score_of(summaries.rows)[censored]
    if min(len(np.unique(times)), len(np.unique(scores))) < FEW_ROWS:
        return
    correlation = pd.Series(scores).rank().corr(pd.Series(times).rank())  # Spearman's
    if abs(correlation) > _CLOSELY:
        yield Note("score_follows_time", correlation=correlation)
