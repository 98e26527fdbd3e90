"""Follow-up, the Kaplan-Meier curve of censoring, and the weights that make up for censoring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Codes, Flags, Floats, ratio, sum_by


@dataclass(frozen=True)
class Timeline:
    """The distinct times in rising order, and how each row's follow-up ended."""

    times: Floats
    step: Codes  # each row's place in `times`
    is_event: Flags
    is_censored: Flags  # a row that is neither had a competing event

    @classmethod
    def of(cls, time: Floats, is_event: Flags, is_censored: Flags) -> "Timeline":
        times, step = np.unique(time, return_inverse=True)
        return cls(times, step.astype(np.int32), is_event, is_censored)

    def steps_until(self, time: ArrayLike) -> Codes:
        """How many of the times are at or before this one."""
        return np.asarray(np.searchsorted(self.times, time, side="right"))

    def is_known(self, horizon: float) -> Flags:
        """Whether a row's outcome at the horizon was seen."""
        return ~self.is_censored | (self.step >= self.steps_until(horizon))

    def is_case(self, horizon: float) -> Flags:
        return self.is_event & (self.step < self.steps_until(horizon))


@dataclass(frozen=True)
class FollowUp:
    """A timeline under one weighting of its rows, or under one for each replicate."""

    timeline: Timeline
    weights: Floats

    def at_each_time(self, values: Floats | Flags) -> Floats:
        return sum_by(self.timeline.step, self.weights * values, len(self.timeline.times))

    @cached_property
    def at_risk(self) -> Floats:
        """The weight followed up to each time, and last a 0 for any later time."""
        return onwards(self.at_each_time(np.asarray(True)))

    @cached_property
    def uncensored(self) -> Floats:
        """G, just before each time and after the last. At a tie, events come before censoring."""
        stayed, lost = self.at_risk[..., 1:], self.at_each_time(self.timeline.is_censored)
        share = np.where(lost > 0, ratio(stayed, stayed + lost), 1.0)
        return np.asarray(np.insert(share, 0, 1.0, axis=-1).cumprod(axis=-1))

    def inflation(self, horizon: float) -> Floats:
        """How many rows each stands for: 1 / G when its outcome became known, or else 0.

        All are 0 if follow-up ends in censoring by the horizon, since nobody stands for the last.
        """
        line, last = self.timeline, self.timeline.steps_until(horizon)
        inverse = _or_zero(self.uncensored[..., last, None] > 0, self.uncensored)
        return inverse[..., np.minimum(line.step, last)] * line.is_known(horizon)

    def influence(self, values: Floats, horizon: float) -> Floats:
        """How the inflated sum of `values` moves with each row's weight, through G as well."""
        line, last = self.timeline, self.timeline.steps_until(horizon)
        found = values * self.inflation(horizon)
        gain = _or_zero(onwards(self.at_each_time(found))[1:], self.at_risk[1:])
        gain[last:] = 0.0
        # A censored row hands its weight to those that stay, and each that stays dilutes it.
        found += gain[line.step] * line.is_censored
        lost = self.at_each_time(line.is_censored)
        gain *= _or_zero(lost, self.at_risk[1:] + lost)
        found -= np.append(0.0, np.cumsum(gain))[line.step + line.is_censored]
        return found

    def risk_by(self, times: Floats) -> Floats:
        """Kaplan and Meier's risk or, with competing events, Aalen and Johansen's."""
        line = self.timeline
        events = _or_zero(self.at_each_time(line.is_event), self.uncensored[:-1])
        risk = np.r_[0.0, np.cumsum(events)][line.steps_until(times)] / self.at_risk[0]
        is_seen = (times <= line.times[-1]) | (self.uncensored[-1] > 0)
        return np.where(is_seen, np.minimum(risk, 1.0), np.nan)

    def at_risk_at(self, times: Floats) -> Floats:
        return self.at_risk[np.searchsorted(self.timeline.times, times)]

    def median(self) -> float:
        """The first time by which half would be censored if none had an event."""
        reached = self.timeline.times[self.uncensored[1:] <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else np.nan


def _or_zero(numerator: Floats | Flags, denominator: Floats) -> Floats:
    """The ratio, but 0 where nobody is left to divide by."""
    zeros = np.zeros(denominator.shape)
    return np.asarray(np.divide(numerator, denominator, out=zeros, where=denominator > 0))


def onwards(values: Floats) -> Floats:
    """Sums from each place to the end, and then a 0."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values[..., ::-1], axis=-1, out=sums[..., -2::-1])
    return sums
