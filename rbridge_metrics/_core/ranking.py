"""How a score orders two classes. The ROC curve, and all that is read from it, starts here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import (
    BLOCK,
    Codes,
    Flags,
    Floats,
    blocks,
    dot,
    in_threads,
    ratio,
    starts_run,
    sum_by,
    total,
)
from rbridge_metrics._core.counts import Counts


@dataclass(frozen=True)
class Ranking:
    """The distinct scores in falling order, with the weight of each class at each.

    Each distinct score is a *step*, as it is one step of the ROC curve.
    """

    scores: Floats
    positive: Floats
    negative: Floats
    are_counts: bool = False  # whole numbers, whose running totals are several times as quick

    @classmethod
    def of(cls, score: Floats, is_event: Flags) -> "Ranking":
        """Tabulate unweighted rows."""
        falling, is_event = _sort_with_events(score, is_event)
        is_first = starts_run(falling)
        if is_first.all():
            positive = is_event.astype(np.float64)
            return cls(falling, positive, 1 - positive, are_counts=True)
        starts = np.flatnonzero(is_first)
        rows = np.diff(starts, append=len(falling))
        positive = np.add.reduceat(is_event, starts, dtype=np.float64)
        return cls(falling[starts], positive, rows - positive, are_counts=True)

    @cached_property
    def positives(self) -> Floats:
        """The weight of all positives."""
        return total(self.positive)

    @cached_property
    def negatives(self) -> Floats:
        """The weight of all negatives."""
        return total(self.negative)

    @cached_property
    def tp(self) -> Floats:
        """The weight of the positives at or above each score."""
        return self._running_total(self.positive)

    @cached_property
    def fp(self) -> Floats:
        """The weight of the negatives at or above each score."""
        return self._running_total(self.negative)

    def _running_total(self, weights: Floats) -> Floats:
        if not self.are_counts:
            return np.cumsum(weights, axis=-1)
        totals, before = np.empty(len(weights)), 0.0
        for steps in blocks(len(weights)):
            np.add(np.cumsum(weights[steps].astype(np.int64)), before, out=totals[steps])
            before = totals[steps.stop - 1]
        return totals

    def counts(self, steps: Codes | slice = slice(None)) -> Counts:
        """Return the table at all steps or at some, when rows at or above each are
        called positive.
        """
        return self._table(self.tp[..., steps], self.fp[..., steps])

    def counts_at(self, cutoffs: Floats) -> Counts:
        """Return the table at any cutoffs, along the last axis."""
        steps_reached = len(self.scores) - np.searchsorted(self.scores[::-1], cutoffs, side="left")
        tp = np.where(steps_reached > 0, self.tp[..., steps_reached - 1], 0.0)
        fp = np.where(steps_reached > 0, self.fp[..., steps_reached - 1], 0.0)
        return self._table(tp, fp)

    def _table(self, tp: Floats, fp: Floats) -> Counts:
        return Counts(tp=tp, fp=fp, fn=self.tp[..., -1:] - tp, tn=self.fp[..., -1:] - fp)

    def tie_margin(self) -> float:
        """Return how far the AUC could move if the ties were broken: half the share of
        tied pairs.
        """
        return float(ratio(dot(self.positive, self.negative), 2 * self.positives * self.negatives))

    def share_below(self, steps: Codes | slice) -> Floats:
        """Return a positive's placement: the share of negatives below it, ties counting half."""
        return 1 - (self.fp[steps] - self.negative[steps] / 2) / self.negatives

    def share_above(self, steps: Codes | slice) -> Floats:
        """Return a negative's placement: the share of positives above it, ties counting half."""
        return (self.tp[steps] - self.positive[steps] / 2) / self.positives


@dataclass(frozen=True)
class SortedScores:
    """Scores that are sorted once, so that any number of weightings can be tabulated."""

    scores: Floats  # the distinct ones, in falling order
    step: Codes  # each row's position in `scores`

    @classmethod
    def of(cls, score: Floats) -> "SortedScores":
        """Sort the rows' scores."""
        order = np.argsort(score)[::-1]
        falling = score.take(order)
        is_first = starts_run(falling)
        step = np.empty(len(score), dtype=np.intp)
        step[order] = np.cumsum(is_first) - 1
        return cls(falling.compress(is_first), step)

    def ranking(self, is_event: Flags, weights: Floats | None) -> Ranking:
        """Tabulate the rows under these weights."""
        steps = len(self.scores)
        weight = sum_by(self.step + steps * is_event, weights, 2 * steps)
        positive, negative = weight[..., steps:], weight[..., :steps]
        return Ranking(self.scores, positive, negative, are_counts=weights is None)


def _sort_with_events(score: Floats, is_event: Flags) -> tuple[Floats, Flags]:
    """Return the scores in falling order, each with its event flag, at the cost of a plain sort.

    `argsort` is several times slower than `sort`. Doubles of one sign order as their bits do, so
    shifting out the sign makes room for the flag in the lowest bit of the key.
    """
    keys = score.view(np.uint64) << np.uint64(1)
    keys |= is_event

    # Negative scores go first. Their bits order them backwards, so they are inverted while sorted.
    is_below_zero = score < 0
    below_zero = int(np.count_nonzero(is_below_zero))
    if below_zero:
        keys = np.concatenate([~keys.compress(is_below_zero), keys.compress(~is_below_zero)])
    _sort_in_place(keys[:below_zero])
    _sort_in_place(keys[below_zero:])
    np.invert(keys[:below_zero], out=keys[:below_zero])

    is_event = (keys[::-1].astype(np.uint8) & 1).view(np.bool_)
    keys >>= np.uint64(1)
    rising = keys.view(np.float64)
    rising[:below_zero] *= -1
    return rising[::-1], is_event


def _sort_in_place(keys: Codes) -> None:
    """Sort the keys. Many are split at their median, so that two threads can sort a half each."""
    if len(keys) < 8 * BLOCK:
        keys.sort()
        return
    middle = len(keys) // 2
    keys.partition(middle)
    in_threads(np.ndarray.sort, [keys[:middle], keys[middle:]])
