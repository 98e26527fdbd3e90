"""Follow-up, the weights that make up for censoring, and the pairs whose order is seen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, ratio, sum_by

_MOST_STEPS, _MOST_SHARES = 50, 5_000_000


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

    def influence(self, direct: Floats, horizon: float, as_in_score: bool = False) -> Floats:
        """To a figure's influence under fixed inflation, add that which goes through G.

        `riskRegression::Score` takes G's from the Nelson-Aalen curve, which differs at tied times.
        """
        line, lost = self.timeline, self.at_each_time(self.timeline.is_censored)
        stayed = self.at_risk[1:]
        at_risk = self.at_risk[:-1] if as_in_score else stayed + lost
        gain = _or_zero(onwards(self.at_each_time(direct))[1:], at_risk)
        gain[line.steps_until(horizon) :] = 0.0
        # A censored row hands its weight to those that stay, and each that stays dilutes it.
        found = direct + gain[line.step] * line.is_censored
        gain *= _or_zero(lost, at_risk if as_in_score else stayed)
        found -= np.append(0.0, np.cumsum(gain))[line.step + as_in_score]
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
class CoxFit:
    """Cox's model with one covariate `x`. Tied events leave a share at a time, as Efron has it."""

    rows: FollowUp
    x: Floats
    step: Codes  # the time of each such share,
    gone: Floats  # the share of that time's events that has left before it,
    weight: Floats  # and its weight
    slope: float = 0.0

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, rows: FollowUp, x: Floats, repeats: Floats) -> "CoxFit | None":
        """None where the likelihood has no maximum."""
        line = rows.timeline
        events = sum_by(line.step, repeats * line.is_event, len(line.times))
        tied = np.ceil(events * min(1, _MOST_SHARES / max(events.sum(), 1))).astype(np.intp)
        step = np.repeat(np.arange(len(tied)), tied)
        gone = (np.arange(len(step)) - (tied.cumsum() - tied)[step]) / tied[step]
        fit = cls(rows, x, step, gone, rows.at_each_time(line.is_event)[step] / tied[step])
        if any(_is_highest_at_risk(line, sign * x)[line.is_event].all() for sign in (1, -1)):
            return None
        del events, tied  # they are as long as the rows
        longest = 3 / np.ptp(x)
        for _ in range(_MOST_STEPS):
            gradient = dot(rows.weights * line.is_event, x) - dot(fit.weight, fit._risk_sets[1])
            change = float(ratio(gradient, fit.information))
            fit = replace(fit, slope=fit.slope + float(np.clip(change, -4 * longest, 4 * longest)))
            if abs(change) < 1e-8 * longest:
                return fit
        return None

    @cached_property
    def _risk_sets(self) -> tuple[Floats, Floats, Floats]:
        """At each share: the total hazard ratio, and the mean and mean square of x under it."""
        rows, found = self.rows, []
        terms = np.exp(self.slope * self.x)
        for _ in range(3):
            leaving = rows.at_each_time(terms * rows.timeline.is_event)[self.step]
            found.append(onwards(rows.at_each_time(terms))[self.step] - self.gone * leaving)
            terms = terms * self.x
        return found[0], found[1] / found[0], found[2] / found[0]

    @cached_property
    def information(self) -> float:
        _, mean, square = self._risk_sets
        return float(dot(self.weight, square - mean**2))

    def residuals(self) -> Floats:
        """Each row's part of the gradient."""
        (at_risk, mean, _), line = self._risk_sets, self.rows.timeline

        def by_time(values: Floats) -> Floats:
            return sum_by(self.step, values * self.weight, len(line.times))

        def exposed(values: Floats) -> Floats:
            spared = by_time(values / at_risk * self.gone)[line.step] * line.is_event
            return np.asarray(by_time(values / at_risk).cumsum()[line.step] - spared)

        expected = _or_zero(by_time(mean), by_time(np.ones(1)))[line.step]
        hazard = np.exp(self.slope * self.x) * (self.x * exposed(np.ones(1)) - exposed(mean))
        return np.asarray(line.is_event * (self.x - expected) - hazard)


def _is_highest_at_risk(line: Timeline, x: Floats) -> Flags:
    highest = np.full(len(line.times), -np.inf)
    np.maximum.at(highest, line.step, x)
    return np.asarray(x == np.maximum.accumulate(highest[::-1])[::-1][line.step])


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
    as_control: Floats | float = 1.0  # and times this of the row that outlasts
    more: "Pairs | None" = None  # of the same rows, in another lineup

    @classmethod
    def of(cls, lineup: Lineup, weights: Floats, as_control: Floats | None = None) -> "Pairs":
        controls = weights if as_control is None else weights * as_control
        found = _of_greater_reach(lineup.reach, lineup.starts_score, controls)
        return cls(
            lineup, weights, lineup.is_case, *found, 1.0 if as_control is None else as_control
        )

    @cached_property
    def compared(self) -> Floats:
        own = dot(self.weights * self.emphasis, self.outlasting)
        return own + self.more.compared if self.more else own

    @cached_property
    def concordant(self) -> Floats:
        own = dot(self.weights * self.emphasis, self.lower)
        return own + self.more.concordant if self.more else own

    @cached_property
    def concordance(self) -> Floats:
        return np.clip(ratio(self.concordant, self.compared), 0.0, 1.0)

    @cached_property
    def influence(self) -> Floats:
        """How the concordance moves with each row's weight, in the order of the rows as given."""
        return ratio(self._excess(self.concordance), self.compared)

    def _excess(self, concordance: Floats) -> Floats:
        """Of each row's concordant pairs, over that share of all its pairs."""
        lineup = self.lineup
        # Seen from the row that outlasts, the lineup is the same problem turned round.
        concordant, compared = _of_greater_reach(
            lineup.reach.max() - lineup.reach[::-1],
            np.roll(lineup.starts_score, -1)[::-1],
            (self.weights * self.emphasis)[::-1],
        )
        excess = (concordant - concordance * compared)[::-1] * self.as_control
        excess += self.emphasis * (self.lower - concordance * self.outlasting)
        found = np.empty(len(excess))
        found[lineup.rows] = excess
        return found + self.more._excess(concordance) if self.more else found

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
