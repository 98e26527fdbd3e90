"""Logistic regressions of the outcome on the logit of its predicted risk (Cox 1958).

They give the calibration intercept, slope and curve. All bootstrap replicates are fitted at once,
along the leading axes, which is why no library's regression is used.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, blocks, dot, in_threads, ratio, total
from rbridge_metrics._core.ranking import Ranking

_MOST_STEPS = 200
# A step's length is the root mean square change that it makes in the linear predictor.
_CONVERGED = 1e-7  # what is left after such a step is about its square
_LONGEST_STEP = 3.0  # longer ones are shortened, or extreme risks would make the fit run away
_BLOCK = 1 << 16
_REHEARSAL = 50_000  # scores whose fit gives a larger one its starting point

Predictors = Callable[[Floats], list[Floats]]  # makes the columns of a regression from the logits


@dataclass(frozen=True)
class LogisticFit:
    """Coefficients along the last axis, from the intercept on. NaN where there is no maximum."""

    coefficients: Floats
    covariance: Floats


@dataclass(frozen=True)
class LogitTable:
    """The distinct logits in falling order, with the weight of each class at each.

    A risk of exactly 0 or 1 has no logit, so those rows are left out.
    """

    logit: Floats
    positive: Floats
    negative: Floats
    left_out: Floats  # the weight of those rows

    @classmethod
    def of(cls, ranking: Ranking) -> "LogitTable":
        """Return the table of ranked risks."""
        steps = len(ranking.scores)
        start = 1 if ranking.scores[0] >= 1 else 0
        stop = steps - 1 if ranking.scores[-1] <= 0 else steps
        certain = [*range(start), *range(stop, steps)]
        return cls(
            logit=special.logit(ranking.scores[start:stop]),
            positive=ranking.positive[..., start:stop],
            negative=ranking.negative[..., start:stop],
            left_out=total(ranking.positive[..., certain] + ranking.negative[..., certain]),
        )

    @cached_property
    def intercept(self) -> LogisticFit:
        """The fit of logit P(event) = a + logit(risk), in which the slope is fixed at 1."""
        has_both_classes = (total(self.positive) > 0) & (total(self.negative) > 0)
        return self.fit(no_predictors, has_both_classes)

    @cached_property
    def slope(self) -> LogisticFit:
        """The fit of logit P(event) = a + b × logit(risk)."""
        return self.fit(logit_alone, self.classes_overlap)

    @cached_property
    def classes_overlap(self) -> Flags:
        """False where one cutoff separates the classes, which sends the slope to infinity."""
        if not len(self.logit):
            return np.zeros(self.left_out.shape, dtype=np.bool_)
        first_positive, last_positive = _first_and_last(self.positive > 0)
        first_negative, last_negative = _first_and_last(self.negative > 0)
        return np.asarray((first_positive < last_negative) & (first_negative < last_positive))

    @np.errstate(all="ignore")
    def fit(self, predictors: Predictors, has_maximum: Flags) -> LogisticFit:
        """Return the maximum-likelihood fit of each replicate that `has_maximum`, by Newton's
        method.

        There is always an intercept. Without other predictors, the logit is an offset.
        """
        some = self._take(slice(None, None, max(1, len(self.logit) // _REHEARSAL)))
        weight = some.positive + some.negative
        # X′WX / Σ w, by which a step in the coefficients becomes one in the linear predictor.
        mean_products = ratio(
            _cross_products(predictors(some.logit), weight), total(weight)[..., None, None]
        )

        beta = np.zeros(mean_products.shape[:-1])
        if len(some.logit) < len(self.logit):
            rehearsed = some.fit(predictors, has_maximum & some.classes_overlap).coefficients
            is_sane = np.abs(rehearsed).max(axis=-1, keepdims=True) < 50
            beta = np.where(is_sane, rehearsed, 0.0)

        covariance = np.full(mean_products.shape, np.nan)
        is_moving = np.array(has_maximum)
        for _ in range(_MOST_STEPS):
            if not is_moving.any():
                break
            step, covariance = self._newton_step(beta, predictors)
            step = np.where(is_moving[..., None], step, 0.0)
            length = np.sqrt(np.abs(dot(step, dot(mean_products, step[..., None, :]))))
            beta += step / np.fmax(1.0, length / _LONGEST_STEP)[..., None]
            is_moving &= ~(length < _CONVERGED)

        has_converged = has_maximum & ~is_moving
        if beta.ndim == 1 and has_converged:
            # One more step gives the covariance at the maximum. That of a replicate is never used.
            step, covariance = self._newton_step(beta, predictors)
            beta += step
        return LogisticFit(
            coefficients=np.where(has_converged[..., None], beta, np.nan),
            covariance=np.where(has_converged[..., None, None], covariance, np.nan),
        )

    def _take(self, steps: slice) -> "LogitTable":
        return replace(
            self,
            logit=self.logit[steps],
            positive=self.positive[..., steps],
            negative=self.negative[..., steps],
        )

    def _newton_step(self, beta: Floats, predictors: Predictors) -> tuple[Floats, Floats]:
        """Return the step from `beta`, which is information⁻¹ × gradient, and that inverse."""
        if len(self.logit) <= _BLOCK:
            gradient, information = _derivatives(beta, predictors, self)
        else:
            parts = map(self._take, blocks(len(self.logit), _BLOCK))
            of_parts = in_threads(partial(_derivatives, beta, predictors), parts)
            gradients, informations = zip(*of_parts, strict=True)
            gradient, information = np.sum(gradients, axis=0), np.sum(informations, axis=0)
        covariance = _inverse(information)
        return dot(covariance, gradient[..., None, :]), covariance


def no_predictors(logit: Floats) -> list[Floats]:
    """Return the columns of the calibration intercept's regression, which has none."""
    return []


def logit_alone(logit: Floats) -> list[Floats]:
    """Return the columns of the calibration slope's regression."""
    return [logit]


def _first_and_last(is_present: Flags) -> tuple[Codes, Codes]:
    """Return the first and last true position along the last axis. Without any, the last is −1."""
    first = is_present.argmax(axis=-1)
    last = is_present.shape[-1] - 1 - is_present[..., ::-1].argmax(axis=-1)
    return first, np.where(is_present.any(axis=-1), last, -1)


@np.errstate(all="ignore")
def _derivatives(beta: Floats, predictors: Predictors, table: LogitTable) -> tuple[Floats, Floats]:
    """Return the log-likelihood's gradient X′(y − np), and its information X′ diag(np
    (1 − p)) X.
    """
    columns = predictors(table.logit)
    offset = 0.0 if columns else table.logit
    linear = beta[..., :1] + offset
    for position, column in enumerate(columns, start=1):
        linear = linear + beta[..., position, None] * column
    fitted = 1 / (1 + np.exp(-linear))
    expected = (table.positive + table.negative) * fitted
    residual = table.positive - expected
    gradient = [total(residual), *(dot(residual, column) for column in columns)]
    return np.stack(gradient, axis=-1), _cross_products(columns, expected * (1 - fitted))


def _inverse(information: Floats) -> Floats:
    """Return the pseudo-inverse. NumPy's own takes longer than the rest of a small fit."""
    if information.shape[-1] == 1:
        return 1 / np.where(information > 0, information, np.inf)
    # As correlations, or predictors of unlike size would cost the variances their last digits.
    roots = np.sqrt(np.diagonal(information, axis1=-2, axis2=-1))
    units = roots[..., None] * roots[..., None, :]
    correlations = information / units
    if information.shape == (2, 2) and abs(r := correlations[0, 1]) < 0.999:
        return np.asarray(np.array([[1, -r], [-r, 1]]) / (1 - r * r) / units)
    # V diag(1 / λ) V′, without the eigenvalues λ that are 0 but for rounding.
    eigenvalues, vectors = np.linalg.eigh(np.where(np.isfinite(correlations), correlations, 0.0))
    divisors = np.where(eigenvalues > 1e-15 * eigenvalues[..., -1:], eigenvalues, np.inf)
    inverse = (vectors / divisors[..., None, :]) @ vectors.swapaxes(-1, -2)
    return np.asarray(inverse / np.where(units > 0, units, np.inf))


def _cross_products(columns: list[Floats], weight: Floats) -> Floats:
    """Return X′WX, where X is an intercept and the columns."""
    size = len(columns) + 1
    products = np.empty((*weight.shape[:-1], size, size))
    weighted_columns = [weight, *(weight * column for column in columns)]
    for i, weighted in enumerate(weighted_columns):
        for j in range(i + 1):
            product = total(weighted) if j == 0 else dot(weighted, columns[j - 1])
            products[..., i, j] = products[..., j, i] = product
    return products
