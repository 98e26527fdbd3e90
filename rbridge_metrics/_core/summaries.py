"""One model's rows, and their summaries under any weighting, each made on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats, blocks, ratio, sum_by
from rbridge_metrics._core.calibration import Calibration
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.losses import Losses, RowLosses
from rbridge_metrics._core.measure import SummaryName
from rbridge_metrics._core.moments import AbsoluteErrors, Moments
from rbridge_metrics._core.problem import Outcomes, Predictions, Problem
from rbridge_metrics._core.ranking import Ranking, SortedScores

Value = TypeVar("Value")


def present(value: Value | None) -> Value:
    """A part that the choice of measures has already shown to be there."""
    assert value is not None
    return value


@dataclass(frozen=True)
class Rows:
    """Truth and predictions, with the work that does not depend on the weights."""

    problem: Problem
    truth: Outcomes
    model: Predictions

    @cached_property
    def event(self) -> Flags:
        return np.asarray(self.truth == self.problem.positive)

    @cached_property
    def sorted_scores(self) -> SortedScores:
        return SortedScores.of(present(self.model.score))

    @cached_property
    def sorted_probabilities(self) -> list[SortedScores]:
        return [SortedScores.of(column) for column in present(self.model.probabilities).T]

    @cached_property
    def error_sizes(self) -> Floats:
        return np.asarray(np.abs(present(self.model.predicted) - self.truth))

    @cached_property
    def error_order(self) -> Codes:
        return np.argsort(self.error_sizes)

    @cached_property
    def losses(self) -> RowLosses:
        if self.model.losses is not None:
            return self.model.losses
        if self.model.score is not None:
            return RowLosses.binary(self.model.score, self.event)
        return RowLosses.multiclass(present(self.model.probabilities), self.truth)


@dataclass(frozen=True)
class Summaries:
    """`weights` is None, one weight per row, or a row of them per bootstrap replicate."""

    rows: Rows
    weights: Floats | None = None

    def __getitem__(self, name: SummaryName) -> Any:
        return getattr(self, name)

    @cached_property
    def moments(self) -> Moments:
        if self.rows.model.moments is not None:
            return self.rows.model.moments.merged(present(self.weights))
        return Moments.of(self.rows.truth, present(self.rows.model.predicted), self.weights)

    @cached_property
    def absolute_errors(self) -> AbsoluteErrors:
        if self.weights is None:
            return AbsoluteErrors(self.rows.error_sizes, None)
        order = self.rows.error_order
        return AbsoluteErrors(self.rows.error_sizes[order], self.weights[..., order])

    @cached_property
    def confusion(self) -> Confusion:
        predicted, classes = present(self.rows.model.predicted), len(self.rows.problem.levels)
        return Confusion.of(self.rows.truth, predicted, classes, self.weights)

    @property
    def class_counts(self) -> Counts:
        return self.confusion.counts

    @property
    def event_counts(self) -> Counts:
        return self.class_counts.map(lambda cell: cell[..., present(self.rows.problem.positive)])

    @cached_property
    def ranking(self) -> Ranking:
        if self.weights is None:
            return Ranking.of(present(self.rows.model.score), self.rows.event)
        return self.rows.sorted_scores.ranking(self.rows.event, self.weights)

    @cached_property
    def class_rankings(self) -> list[Ranking]:
        """Each class against the rest, by its own probability."""
        return [
            scores.ranking(self.rows.truth == code, self.weights)
            for code, scores in enumerate(self.rows.sorted_probabilities)
        ]

    @cached_property
    def class_weights(self) -> Floats:
        return sum_by(self.rows.truth, self.weights, len(self.rows.problem.levels))

    @cached_property
    def pairwise_aucs(self) -> Floats:
        """At [i, j], the AUC of class i's probability against the rows of class j."""
        sizes = self.class_weights
        pairs = np.empty((*sizes.shape, sizes.shape[-1]))
        for code, ranking in enumerate(self.class_rankings):
            step = self.rows.sorted_probabilities[code].step
            above = (ranking.tp - ranking.positive / 2)[..., step]
            weighted = above if self.weights is None else above * self.weights
            ordered = sum_by(self.rows.truth, weighted, sizes.shape[-1])
            pairs[..., code, :] = ratio(ordered, sizes[..., code, None] * sizes)
            pairs[..., code, code] = np.nan
        return pairs

    @cached_property
    def losses(self) -> Losses:
        is_one_weighting = self.weights is None or self.weights.ndim == 1
        parts = blocks(len(self.rows.truth), 1 << 17)
        if len(parts) > 1 and is_one_weighting:  # so that no loss is kept for every row
            return Losses.total(self._take(part).losses for part in parts)
        event = None if self.rows.model.score is None else self.rows.event
        return Losses.of(self.rows.losses, self.weights, event)

    def _take(self, part: slice) -> "Summaries":
        rows = Rows(self.rows.problem, self.rows.truth[part], self.rows.model.take(part))
        return Summaries(rows, None if self.weights is None else self.weights[part])

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.of(self.ranking)
