"""Follow-up, the weights that make up for censoring, and the pairs whose order is seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, ratio, sum_by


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


@dataclass(frozen=True)
class Lineup:
    """Rows by rising score and, within a score, by rising reach.

    A row's reach is the number of event times that it outlasted. An event is compared with the
    rows of greater reach, which leaves out events at its own time but not rows censored then.
    """

    rows: Codes
    reach: Codes
    is_case: Flags
    starts_score: Flags

    @classmethod
    def of(cls, line: Timeline, score: Floats, horizon: float) -> "Lineup":
        is_case = line.is_case(horizon)
        has_case = np.zeros(len(line.times), dtype=np.bool_)
        has_case[line.step[is_case]] = True
        reach = np.cumsum(has_case, dtype=np.int32)[line.step] - is_case
        rows = np.argsort(score)
        if not (starts := _starts_run(score[rows])).all():
            rows = rows[np.argsort(np.cumsum(starts) * len(rows) + reach[rows])]
        return cls(rows.astype(np.int32), reach[rows], is_case[rows], starts)


@dataclass(frozen=True)
class Pairs:
    """A pair weighs the product of its rows' weights, times the `emphasis` of its event."""

    lineup: Lineup
    weights: Floats  # in the order of the lineup, as is all that follows
    emphasis: Floats | Flags
    lower: Floats  # the weight that outlasts each row with a lower score; a tie counts half
    outlasting: Floats
    is_symmetric: bool = True  # if a row weighs more in some pairs, the influence is not known

    @classmethod
    def of(cls, lineup: Lineup, weights: Floats) -> "Pairs":
        found = _of_greater_reach(lineup.reach, lineup.starts_score, weights)
        return cls(lineup, weights, lineup.is_case, *found)

    @cached_property
    def compared(self) -> Floats:
        return dot(self.weights * self.emphasis, self.outlasting)

    @cached_property
    def concordance(self) -> Floats:
        concordant = dot(self.weights * self.emphasis, self.lower)
        return np.clip(ratio(concordant, self.compared), 0.0, 1.0)

    @cached_property
    def influence(self) -> Floats:
        """How the concordance moves with each row's weight, in the order of the rows as given."""
        lineup = self.lineup
        if not self.is_symmetric:
            return np.full(len(lineup.rows), np.nan)
        # Seen from the row that outlasts, the lineup is the same problem turned round.
        concordant, compared = _of_greater_reach(
            lineup.reach.max() - lineup.reach[::-1],
            np.roll(lineup.starts_score, -1)[::-1],
            (self.weights * self.emphasis)[::-1],
        )
        excess = (concordant - self.concordance * compared)[::-1]
        excess += self.emphasis * (self.lower - self.concordance * self.outlasting)
        found = np.empty(len(excess))
        found[lineup.rows] = ratio(excess, self.compared)
        return found

    def error(self, influence: Floats) -> float:
        """The infinitesimal jackknife's standard error, where the weights are counts."""
        return float(np.sqrt(dot(self.weights, influence[self.lineup.rows] ** 2)))


def _of_greater_reach(reach: Codes, starts_score: Flags, weights: Floats) -> tuple[Floats, Floats]:
    """For each row, the weight of those with a lower score (a tie counts half), and of them all."""
    lower = _earlier_and_greater(reach, weights)
    if not starts_score.all():
        after = onwards(weights)
        starts_reach = starts_score | _starts_run(reach)
        lower += (after[..., _run_ends(starts_reach)] - after[..., _run_ends(starts_score)]) / 2
    return lower, onwards(sum_by(reach, weights, int(reach.max()) + 1))[..., reach + 1]


def _earlier_and_greater(keys: Codes, weights: Floats) -> Floats:
    """For each place, the weight of the earlier places that have a greater key.

    Two keys first differ in one bit. From the highest bit down, a stable split on each keeps
    together, and in order, the places that have not yet differed.
    """
    places, found = np.arange(len(keys), dtype=np.int32), np.zeros(weights.shape)
    for bit in reversed(range(int(keys.max()).bit_length())):
        is_high = keys & (1 << bit) != 0
        order = np.argsort(is_high, kind="stable")
        low = order[: len(keys) - np.count_nonzero(is_high)]
        keys, places = keys.take(order), places.take(order)
        weights, found = weights.take(order, -1), found.take(order, -1)
        high_keys, low_keys = keys[len(low) :] >> bit, keys[: len(low)] >> bit
        passed = np.insert(np.cumsum(weights[..., len(low) :], axis=-1), 0, 0.0, axis=-1)
        # The high places of a group start where its key first occurs among them.
        firsts = np.flatnonzero(_starts_run(high_keys))
        start = np.full(int(keys.max() >> bit) + 2, len(keys))
        start[high_keys[firsts]] = firsts
        before = low - np.arange(len(low))
        since = np.minimum(start[low_keys + 1], before)
        found[..., : len(low)] += passed.take(before, -1) - passed.take(since, -1)
    in_order = np.empty_like(found)
    in_order[..., places] = found
    return in_order


def _starts_run(values: Floats | Codes) -> Flags:
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def _run_ends(starts: Flags) -> Codes:
    """For each place, the first place after its run."""
    return np.append(np.flatnonzero(starts), len(starts)).take(np.cumsum(starts))
