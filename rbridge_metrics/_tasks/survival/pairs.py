"""Counts the comparable and the concordant pairs of rows, in n log n steps.

A *case* is a row that had the event by the horizon. A pair is *comparable* if one row is a case
and the other, its *control*, outlasted it. It is *concordant* if the case has the higher score,
and a tie in the score counts half (Harrell and others 1982). The concordance is concordant /
comparable.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, ratio, starts_run, sum_by
from rbridge_metrics._tasks.survival.censoring import Timeline, sums_onwards


@dataclass(frozen=True)
class ScoreOrder:
    """The rows by rising score and, within a score, by rising time rank.

    A row's *time rank* is the number of the cases' times that it outlasted. A case is compared with
    the rows of greater rank. That leaves out the cases at its own time, but not rows censored then.
    """

    rows: Codes  # their positions as given; the other fields are in this order
    time_rank: Codes
    is_case: Flags
    starts_score: Flags  # the row is the first with its score

    @classmethod
    def of(cls, timeline: Timeline, score: Floats, horizon: float) -> "ScoreOrder":
        """Sort the rows."""
        is_case = timeline.is_case(horizon)
        has_a_case = np.zeros(len(timeline.times), dtype=np.bool_)
        has_a_case[timeline.step[is_case]] = True
        time_rank = np.cumsum(has_a_case, dtype=np.int32)[timeline.step] - is_case

        rows = np.argsort(score)
        starts_score = starts_run(score[rows])
        if not starts_score.all():  # one key orders by score and then by rank, faster than lexsort
            rows = rows[np.argsort(np.cumsum(starts_score) * len(rows) + time_rank[rows])]
        return cls(rows.astype(np.int32), time_rank[rows], is_case[rows], starts_score)


@dataclass(frozen=True)
class ComparablePairs:
    """The pairs of some rows. Every array is in the order of `order`.

    A pair weighs the product of its rows' weights, times `as_case` of its case and `as_control` of
    its control. Those two factors are how Uno's C makes up for censoring.
    """

    order: ScoreOrder
    weights: Floats
    as_case: Floats | Flags  # 0 for a row that is no case
    as_control: Floats | float
    controls: Floats  # for each row, the weight of the rows that outlast it
    concordant_controls: Floats  # and of those among them with a lower score, ties counting half
    more: "ComparablePairs | None" = None  # further pairs of the same rows, in another order

    @classmethod
    def of(
        cls, order: ScoreOrder, weights: Floats, as_control: Floats | None = None
    ) -> "ComparablePairs":
        """Count the controls of each row."""
        of_controls = weights if as_control is None else weights * as_control
        concordant, controls = _of_greater_rank(order.time_rank, order.starts_score, of_controls)
        return cls(
            order=order,
            weights=weights,
            as_case=order.is_case,
            as_control=1.0 if as_control is None else as_control,
            controls=controls,
            concordant_controls=concordant,
        )

    @cached_property
    def comparable(self) -> Floats:
        """The weight of all pairs."""
        own = dot(self.weights * self.as_case, self.controls)
        return own + self.more.comparable if self.more else own

    @cached_property
    def concordant(self) -> Floats:
        """The weight of the concordant pairs."""
        own = dot(self.weights * self.as_case, self.concordant_controls)
        return own + self.more.concordant if self.more else own

    @cached_property
    def concordance(self) -> Floats:
        return np.clip(ratio(self.concordant, self.comparable), 0.0, 1.0)

    @cached_property
    def influence(self) -> Floats:
        """The derivative of the concordance C by each row's weight, in the order of the rows as
        given.

        It is (the row's concordant pairs − C × its comparable pairs) / all comparable pairs. As in
        `survival::concordance`, the factors `as_case` and `as_control` are taken as fixed.
        """
        return ratio(self._excess_of_concordant(self.concordance), self.comparable)

    def _excess_of_concordant(self, concordance: Floats) -> Floats:
        """Return each row's concordant pairs less this share of all its pairs, in either role."""
        order = self.order
        # Seen from the control, it is the same count with the scores and the times turned round.
        ends_score = np.roll(order.starts_score, -1)
        concordant_cases, cases = _of_greater_rank(
            time_rank=order.time_rank.max() - order.time_rank[::-1],
            starts_score=ends_score[::-1],
            weights=(self.weights * self.as_case)[::-1],
        )
        excess = (concordant_cases - concordance * cases)[::-1] * self.as_control
        excess += self.as_case * (self.concordant_controls - concordance * self.controls)

        as_given = np.empty(len(excess))
        as_given[order.rows] = excess
        return as_given + self.more._excess_of_concordant(concordance) if self.more else as_given

    def error(self, influence: Floats) -> float:
        """Return the infinitesimal jackknife's standard error, where the weights are counts."""
        return float(np.sqrt(dot(self.weights, influence[self.order.rows] ** 2)))


def _of_greater_rank(
    time_rank: Codes, starts_score: Flags, weights: Floats
) -> tuple[Floats, Floats]:
    """Return, for each row in a `ScoreOrder`, two weights of the rows that have a greater time
    rank.

    The first is of those with a lower score, ties counting half. The second is of them all.
    """
    with_lower_score = _earlier_and_greater(time_rank, weights)
    if not starts_score.all():
        # Within a score the ranks rise, so the tied rows of greater rank are the rest of that
        # score.
        onwards = sums_onwards(weights)
        starts_rank = starts_score | starts_run(time_rank)
        tied = onwards[..., _run_ends(starts_rank)] - onwards[..., _run_ends(starts_score)]
        with_lower_score += tied / 2
    at_each_rank = sum_by(time_rank, weights, int(time_rank.max()) + 1)
    return with_lower_score, sums_onwards(at_each_rank)[..., time_rank + 1]


def _earlier_and_greater(keys: Codes, weights: Floats) -> Floats:
    """Return, for each position, the weight of the earlier positions that have a greater key.

    This counts inversions as a radix sort goes. Two keys first differ in one bit, where the greater
    has a 1. So for each bit, from the highest down, the items are split stably into those with a 0
    and those with a 1. That keeps together, and in their first order, each *group* of items whose
    higher bits are the same. Each item with a 0 gains the earlier items of its group with a 1.
    """
    positions = np.arange(len(keys), dtype=np.int32)
    sums = np.zeros(weights.shape)
    for bit in reversed(range(int(keys.max()).bit_length())):
        has_one = keys & (1 << bit) != 0
        order = np.argsort(has_one, kind="stable")
        zeros = len(keys) - np.count_nonzero(has_one)
        keys, positions = keys.take(order), positions.take(order)
        weights, sums = weights.take(order, -1), sums.take(order, -1)

        # Where each group's items start among those with a 1. A group without any starts at the
        # end.
        groups_of_zeros, groups_of_ones = keys[:zeros] >> bit, keys[zeros:] >> bit
        firsts = np.flatnonzero(starts_run(groups_of_ones))
        group_start = np.full(int(keys.max() >> bit) + 2, len(keys))
        group_start[groups_of_ones[firsts]] = firsts

        ones_before = order[:zeros] - np.arange(zeros)
        ones_before_its_group = np.minimum(group_start[groups_of_zeros + 1], ones_before)
        weight_of_ones = np.insert(np.cumsum(weights[..., zeros:], axis=-1), 0, 0.0, axis=-1)
        sums[..., :zeros] += weight_of_ones.take(ones_before, -1) - weight_of_ones.take(
            ones_before_its_group, -1
        )
    in_first_order = np.empty_like(sums)
    in_first_order[..., positions] = sums
    return in_first_order


def _run_ends(starts: Flags) -> Codes:
    """Return, for each position, the first position after its run."""
    return np.append(np.flatnonzero(starts), len(starts)).take(np.cumsum(starts))
