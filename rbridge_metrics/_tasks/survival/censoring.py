"""Follow-up, and the inverse probability of censoring weights (IPCW) that make up for its loss.

G(t) is the chance of still being uncensored at t, as Kaplan and Meier's curve of censoring
estimates it. A row whose outcome at the horizon is known stands for 1 / G rows, where G is taken
at the time at which it became known (Graf and others 1999). That assumes that censoring is
independent of the risk.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Codes, Flags, Floats, ratio, sum_by
from rbridge_metrics._core.predictions import Rows, once_for_rows
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.survival.outputs import CENSORED, EVENT, TIMES, time_of


@dataclass(frozen=True)
class Timeline:
    """The distinct times in rising order, and when and how each row's follow-up ended."""

    times: Floats
    step: Codes  # each row's position in `times`
    is_event: Flags
    is_censored: Flags  # a row that is neither had a competing event

    @classmethod
    def of(cls, time: Floats, is_event: Flags, is_censored: Flags) -> "Timeline":
        """Sort the rows' times."""
        times, step = np.unique(time, return_inverse=True)
        return cls(times, step.astype(np.int32), is_event, is_censored)

    def steps_until(self, time: ArrayLike) -> Codes:
        """Return how many of the times are at or before this one."""
        return np.asarray(np.searchsorted(self.times, time, side="right"))

    def is_known(self, horizon: float) -> Flags:
        """Return which rows had an event of any kind, or were followed beyond the horizon."""
        return ~self.is_censored | (self.step >= self.steps_until(horizon))

    def is_case(self, horizon: float) -> Flags:
        """Return which rows had the event by the horizon."""
        return self.is_event & (self.step < self.steps_until(horizon))


@dataclass(frozen=True)
class FollowUp:
    """A timeline under one weighting of its rows, or under one for each replicate."""

    timeline: Timeline
    weights: Floats

    def at_each_time(self, values: Floats | Flags) -> Floats:
        """Return the weighted sum of the values over the rows that end at each time."""
        return sum_by(self.timeline.step, self.weights * values, len(self.timeline.times))

    @cached_property
    def at_risk(self) -> Floats:
        """The weight that is followed up to each time, and last a 0 for any later time."""
        return sums_onwards(self.at_each_time(np.asarray(True)))

    @cached_property
    def censored(self) -> Floats:
        """The weight that is censored at each time."""
        return self.at_each_time(self.timeline.is_censored)

    @cached_property
    def uncensored(self) -> Floats:
        """G just before each time, and last after them all.

        G is the product over earlier times of 1 − censored / at risk of censoring. At a tie, events
        come first, so the rows at risk of censoring are those censored then and those that stay.
        """
        staying = self.at_risk[..., 1:]
        censored = self.censored
        share_staying = np.where(censored > 0, ratio(staying, staying + censored), 1.0)
        return np.asarray(np.insert(share_staying, 0, 1.0, axis=-1).cumprod(axis=-1))

    def ipcw_weights(self, horizon: float) -> Floats:
        """Return how many rows each row stands for.

        That is 1 / G just before its event, or 1 / G at the horizon if it is followed beyond, or
        0 if it was censored by then. If the last rows are censored by the horizon, nobody is
        left to stand for them, and all weights are 0.
        """
        at_horizon = self.timeline.steps_until(horizon)
        is_anyone_left = self.uncensored[..., at_horizon, None] > 0
        inverse = ratio_or_zero(is_anyone_left, self.uncensored)
        became_known_at = np.minimum(self.timeline.step, at_horizon)
        return inverse.take(became_known_at, axis=-1) * self.timeline.is_known(horizon)

    def influence(self, direct: Floats, horizon: float, by_nelson_aalen: bool = False) -> Floats:
        """Return the influence function of an IPCW estimator, allowing for the estimation of G.

        `direct` is each row's influence if G were known. A row also changes G, and so the
        weights of all rows that are followed longer (Blanche, Dartigues and Jacqmin-Gadda 2013):

            influence_i = direct_i + ∫ q(t) / Y(t) dM_i(t), up to the horizon.

        q(t) is the weighted sum of `direct` over the rows followed beyond t, and Y(t) the weight
        at risk of censoring. M_i is row i's censoring martingale. Its jump is 1 when the row is
        censored, less the hazard of censoring at each time at which it is at risk.

        By default this is the exact derivative of the Kaplan-Meier weights.
        `riskRegression::Score` takes that of Nelson and Aalen's curve, and `by_nelson_aalen`
        follows it. Without ties the two differ only by terms of order 1 / Y.
        """
        timeline = self.timeline
        censored = self.censored
        staying = self.at_risk[1:]
        at_risk = self.at_risk[:-1] if by_nelson_aalen else staying + censored

        q = sums_onwards(self.at_each_time(direct))[1:]
        integrand = ratio_or_zero(q, at_risk)
        integrand[timeline.steps_until(horizon) :] = 0.0

        # The jump: a censored row hands its weight to those that stay.
        influence = direct + integrand.take(timeline.step) * timeline.is_censored

        # The compensator: a row that is at risk takes a share of what is handed on. For Kaplan and
        # Meier that is at the times before its own, and for Nelson and Aalen at its own time too.
        integrand *= ratio_or_zero(censored, at_risk if by_nelson_aalen else staying)
        times_at_risk = timeline.step + 1 if by_nelson_aalen else timeline.step
        influence -= np.append(0.0, np.cumsum(integrand)).take(times_at_risk)
        return influence

    def risk_by(self, times: Floats) -> Floats:
        """Return the observed risk by each time, or NaN where follow-up has ended in censoring.

        The mean of the events under their weights 1 / G is Kaplan and Meier's risk or, with
        competing events, Aalen and Johansen's (Satten and Datta 2001).
        """
        timeline = self.timeline
        events = ratio_or_zero(self.at_each_time(timeline.is_event), self.uncensored[:-1])
        risk = np.append(0.0, np.cumsum(events))[timeline.steps_until(times)] / self.at_risk[0]
        is_seen = (times <= timeline.times[-1]) | (self.uncensored[-1] > 0)
        return np.where(is_seen, np.minimum(risk, 1.0), np.nan)

    def at_risk_at(self, times: Floats) -> Floats:
        """Return the weight that is followed up to each of these times."""
        return self.at_risk[np.searchsorted(self.timeline.times, times)]

    def median(self) -> float:
        """Return the median follow-up by the reverse Kaplan-Meier: the first time at
        which G ≤ 1/2.
        """
        reached = self.timeline.times[self.uncensored[1:] <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else np.nan


@once_for_rows
def timeline_of(rows: Rows) -> Timeline:
    """Return the rows' timeline, which serves every replicate."""
    return Timeline.of(time_of(rows), rows.truth == EVENT, rows.truth == CENSORED)


@summary(TIMES)
def follow_up(summaries: Summaries) -> FollowUp:
    """Return the follow-up under the weights in hand."""
    weights = summaries.weights
    if weights is None:
        weights = np.broadcast_to(1.0, len(summaries.rows.truth))
    return FollowUp(timeline_of(summaries.rows), weights)


def ratio_or_zero(numerator: Floats | Flags, denominator: Floats) -> Floats:
    """Divide, with 0 where nobody is left to divide by."""
    zeros = np.zeros(denominator.shape)
    return np.asarray(np.divide(numerator, denominator, out=zeros, where=denominator > 0))


def sums_onwards(values: Floats) -> Floats:
    """Return the sum from each position to the end of the last axis, and then a 0."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values[..., ::-1], axis=-1, out=sums[..., -2::-1])
    return sums
