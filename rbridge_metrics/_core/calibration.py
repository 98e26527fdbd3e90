"""Logistic regressions of the outcome on the logit of its predicted probability."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Flags, Floats, blocks, dot, ratio, total
from rbridge_metrics._core.ranking import Ranking

_MOST_STEPS = 60
_CONVERGED = 1e-10  # root mean square change of the linear predictor
_LONGEST_STEP = 3.0


@dataclass(frozen=True)
class Fit:
    """Coefficients along the last axis; NaN where the likelihood has no maximum."""

    coefficients: Floats
    covariance: Floats


@dataclass(frozen=True)
class Calibration:
    """The rows whose probability lies strictly between 0 and 1; the others have no logit."""

    logit: Floats
    positive: Floats
    negative: Floats
    left_out: Floats

    @classmethod
    def of(cls, ranking: Ranking) -> "Calibration":
        first = int(ranking.scores[0] >= 1)
        last = len(ranking.scores) - int(ranking.scores[-1] <= 0)
        ends = [*range(first), *range(last, len(ranking.scores))]
        return cls(
            special.logit(ranking.scores[first:last]),
            ranking.positive[..., first:last],
            ranking.negative[..., first:last],
            total(ranking.positive[..., ends] + ranking.negative[..., ends]),
        )

    @cached_property
    def intercept(self) -> Fit:
        """The intercept alone, with the slope fixed at 1."""
        has_both = (total(self.positive) > 0) & (total(self.negative) > 0)
        return self.fit([], has_both, offset=self.logit)

    @cached_property
    def slope(self) -> Fit:
        """An intercept and a slope."""
        return self.fit([self.logit], self.classes_overlap)

    @cached_property
    def classes_overlap(self) -> Flags:
        """False where one cutoff separates the classes, which sends the slope to infinity."""

        def span(weight: Floats) -> tuple[Floats, Floats]:
            logit, present = np.broadcast_to(self.logit, weight.shape), weight > 0
            return (
                logit.min(axis=-1, where=present, initial=np.inf),
                logit.max(axis=-1, where=present, initial=-np.inf),
            )

        positive, negative = span(self.positive), span(self.negative)
        return np.asarray((positive[0] < negative[1]) & (negative[0] < positive[1]))

    @np.errstate(all="ignore")
    def fit(self, predictors: list[Floats], exists: Flags, offset: Floats | None = None) -> Fit:
        """Maximum likelihood with an intercept, by damped Newton steps, for all replicates."""
        weight = self.positive + self.negative
        size = 1 + len(predictors)
        beta = np.zeros((*weight.shape[:-1], size))
        active = np.array(exists)
        covariance = np.full((*beta.shape, size), np.nan)
        spread = ratio(_products(predictors, weight), total(weight)[..., None, None])
        for _ in range(_MOST_STEPS):
            if not active.any():
                break
            gradient, information = self._derivatives(beta, predictors, weight, offset)
            covariance = np.linalg.pinv(np.nan_to_num(information), rcond=1e-15, hermitian=True)
            step = np.where(active[..., None], dot(covariance, gradient[..., None, :]), 0.0)
            length = np.sqrt(np.abs(dot(step, dot(spread, step[..., None, :]))))
            beta += step / np.fmax(1.0, length / _LONGEST_STEP)[..., None]
            active &= ~(length < _CONVERGED)
        found = exists & ~active
        return Fit(
            np.where(found[..., None], beta, np.nan),
            np.where(found[..., None, None], covariance, np.nan),
        )

    def _derivatives(
        self, beta: Floats, predictors: list[Floats], weight: Floats, offset: Floats | None
    ) -> tuple[Floats, Floats]:
        gradient = np.zeros_like(beta)
        information = np.zeros((*beta.shape, beta.shape[-1]))
        for rows in blocks(len(self.logit)):
            columns = [predictor[rows] for predictor in predictors]
            linear = beta[..., :1] + (0.0 if offset is None else offset[rows])
            for place, column in enumerate(columns, start=1):
                linear = linear + beta[..., place, None] * column
            fitted = 1 / (1 + np.exp(-linear))
            expected = weight[..., rows] * fitted
            residual = self.positive[..., rows] - expected
            gradient += np.stack([total(residual), *(dot(residual, c) for c in columns)], axis=-1)
            information += _products(columns, expected * (1 - fitted))
        return gradient, information


def _products(columns: list[Floats], weight: Floats) -> Floats:
    """X'WX, where X is an intercept and the columns."""
    weighted = [weight, *(weight * column for column in columns)]
    rows = [[total(each), *(dot(each, column) for column in columns)] for each in weighted]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))
