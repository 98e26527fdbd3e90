"""Counts of right and wrong calls: in a confusion matrix, and at every cutoff of a score."""

from collections.abc import Callable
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
    sum_by,
    total,
)

_ROUNDING = 1e-13


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives, as arrays along classes, cutoffs or replicates."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def positives(self) -> Floats:
        return self.tp + self.fn

    @property
    def negatives(self) -> Floats:
        return self.fp + self.tn

    @property
    def called_positive(self) -> Floats:
        return self.tp + self.fp

    @property
    def called_negative(self) -> Floats:
        return self.fn + self.tn

    @property
    def n(self) -> Floats:
        return self.positives + self.negatives

    def map(self, change: Callable[[Floats], Floats]) -> "Counts":
        """Apply one change, such as an index or a sum, to all four cells."""
        return Counts(change(self.tp), change(self.fp), change(self.fn), change(self.tn))


@dataclass(frozen=True)
class Confusion:
    """A sparse table, so that a replicate of 1,000 classes is not a million cells.

    A pair may be listed more than once; its weights add up.
    """

    classes: int
    truth: Codes
    predicted: Codes
    weight: Floats

    @classmethod
    def of(
        cls, truth: Codes, predicted: Codes, classes: int, weights: Floats | None = None
    ) -> "Confusion":
        """Tabulate class codes."""
        cells = classes * classes
        if weights is not None and weights.ndim > 1 and cells > len(truth):
            return cls(classes, truth, predicted, weights)
        weight = np.zeros(cells if weights is None else (*weights.shape[:-1], cells))
        for rows in blocks(len(truth), max(BLOCK, 4 * cells)):
            pair = truth[rows].astype(np.intp) * classes + predicted[rows]
            weight += sum_by(pair, None if weights is None else weights[..., rows], cells)
        filled = np.flatnonzero(weight.reshape(-1, cells).any(axis=0))
        return cls(classes, filled // classes, filled % classes, weight[..., filled])

    @classmethod
    def from_table(cls, table: Floats) -> "Confusion":
        """From a square table with the truth in rows."""
        truth, predicted = np.nonzero(table)
        return cls(len(table), truth, predicted, table[truth, predicted].astype(np.float64))

    def table(self) -> Floats:
        """The square table, with the truth in rows."""
        pair = self.truth.astype(np.intp) * self.classes + self.predicted
        return sum_by(pair, self.weight, self.classes**2).reshape(self.classes, self.classes)

    @cached_property
    def counts(self) -> Counts:
        """Each class against the rest, along the last axis."""
        right = self.truth == self.predicted
        errors = self.weight[..., ~right]
        tp = sum_by(self.truth[right], self.weight[..., right], self.classes)
        fp = sum_by(self.predicted[~right], errors, self.classes)
        fn = sum_by(self.truth[~right], errors, self.classes)
        wrong = total(errors)[..., None]
        elsewhere = wrong - fp - fn
        # Fractional weights leave dust where there is nothing, and dust / dust is not undefined.
        elsewhere[elsewhere < np.minimum(_ROUNDING * wrong, 0.5)] = 0.0
        return Counts(tp, fp, fn, _sums_of_the_others(tp) + elsewhere)


def _sums_of_the_others(values: Floats) -> Floats:
    """Subtracting each from the total would lose a small class beside a huge one."""
    sums = np.zeros_like(values)
    sums[..., 1:] = np.cumsum(values[..., :-1], axis=-1)
    sums[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return sums


@dataclass(frozen=True)
class Ranking:
    """Distinct scores in falling order, with the weight of each class at each."""

    scores: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def of(cls, score: Floats, event: Flags) -> "Ranking":
        """Tabulate unweighted rows."""
        falling, is_event = _sort_with_events(score, event)
        is_first = _starts_run(falling)
        if is_first.all():
            return cls(falling, is_event.astype(np.float64), (~is_event).astype(np.float64))
        starts = np.flatnonzero(is_first)
        positive = np.add.reduceat(is_event, starts, dtype=np.float64)
        return cls(falling[starts], positive, np.diff(starts, append=len(falling)) - positive)

    @cached_property
    def positives(self) -> Floats:
        return total(self.positive)

    @cached_property
    def negatives(self) -> Floats:
        return total(self.negative)

    @cached_property
    def tp(self) -> Floats:
        """Positive weight at or above each score."""
        return np.cumsum(self.positive, axis=-1)

    @cached_property
    def fp(self) -> Floats:
        """Negative weight at or above each score."""
        return np.cumsum(self.negative, axis=-1)

    def counts(self, steps: Codes | slice = slice(None)) -> Counts:
        """The table at each distinct score, or some of them, as the cutoff `score >= cutoff`."""
        tp, fp = self.tp[..., steps], self.fp[..., steps]
        return Counts(tp, fp, self.tp[..., -1:] - tp, self.fp[..., -1:] - fp)

    def counts_at(self, cutoffs: Floats) -> Counts:
        """The table at any cutoffs, along the last axis."""
        reached = len(self.scores) - np.searchsorted(self.scores[::-1], cutoffs, side="left")
        tp, fp = (np.where(reached > 0, sums[..., reached - 1], 0.0) for sums in (self.tp, self.fp))
        return Counts(tp, fp, self.tp[..., -1:] - tp, self.fp[..., -1:] - fp)

    def tie_margin(self) -> float:
        """How far the AUC could move if the ties were broken."""
        return float(ratio(dot(self.positive, self.negative), 2 * self.positives * self.negatives))

    def share_below(self, steps: Codes | slice) -> Floats:
        """A positive's placement: the share of negatives below its score, ties counting half."""
        return 1 - (self.fp[steps] - self.negative[steps] / 2) / self.negatives

    def share_above(self, steps: Codes | slice) -> Floats:
        """A negative's placement: the share of positives above its score."""
        return (self.tp[steps] - self.positive[steps] / 2) / self.positives


@dataclass(frozen=True)
class SortedScores:
    """Scores sorted once, so that any number of weightings can be tabulated."""

    scores: Floats
    step: Codes  # each row's place in `scores`

    @classmethod
    def of(cls, score: Floats) -> "SortedScores":
        order = np.argsort(score)[::-1]
        falling = score[order]
        is_first = _starts_run(falling)
        step = np.empty(len(score), dtype=np.intp)
        step[order] = np.cumsum(is_first) - 1
        return cls(falling[is_first], step)

    def ranking(self, event: Flags, weights: Floats | None) -> Ranking:
        size = len(self.scores)
        weight = sum_by(self.step + size * event, weights, 2 * size)
        return Ranking(self.scores, weight[..., size:], weight[..., :size])


def _starts_run(ordered: Floats) -> Flags:
    is_first = np.ones(len(ordered), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first


def _sort_with_events(score: Floats, event: Flags) -> tuple[Floats, Flags]:
    """Scores in falling order, each with its event flag, at the cost of a plain sort.

    `argsort` is several times slower than `sort`. Doubles of one sign order as their bits do, so
    shifting out the sign makes room for the flag in the lowest bit of the key.
    """
    keys = score.view(np.uint64) << np.uint64(1)
    keys |= event
    below_zero = score < 0
    lowest = int(np.count_nonzero(below_zero))
    if lowest:
        keys = np.concatenate([~keys[below_zero], keys[~below_zero]])
    _sort_in_place(keys[:lowest])
    _sort_in_place(keys[lowest:])
    np.invert(keys[:lowest], out=keys[:lowest])
    is_event = (keys.astype(np.uint8) & 1).view(np.bool_)
    keys >>= np.uint64(1)
    rising = keys.view(np.float64)
    rising[:lowest] *= -1
    return rising[::-1], is_event[::-1]


def _sort_in_place(keys: Codes) -> None:
    if len(keys) < 8 * BLOCK:
        keys.sort()
        return
    middle = len(keys) // 2
    keys.partition(middle)
    in_threads(np.ndarray.sort, [keys[:middle], keys[middle:]])
