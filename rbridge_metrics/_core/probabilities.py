"""Summaries of probabilities: their losses, and logistic regressions on their logits."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, blocks, dot, in_threads, ratio, total
from rbridge_metrics._core.counts import Ranking

EPSILON = float(np.finfo(np.float64).eps)

_MOST_STEPS = 200
# A root mean square change of the linear predictor. What is left after it is about its square.
_CONVERGED = 1e-7
_LONGEST_STEP = 3.0
_BLOCK = 1 << 16
_REHEARSAL = 50_000  # scores whose fit gives a larger one its starting point
Terms = Callable[[Floats], list[Floats]]  # the predictors, from the logits


@dataclass(frozen=True)
class RowLosses:
    """Each row's losses or, where a row stands for many, their means."""

    squared: Floats
    logarithmic: Floats
    clipped: Floats | Flags  # the true class was given less than EPSILON
    expected: Floats | None = None  # the probability of the event, in a binary task

    @classmethod
    def binary(cls, score: Floats, event: Flags) -> "RowLosses":
        return cls._of((score - event) ** 2, np.where(event, score, 1 - score), score)

    @classmethod
    def multiclass(cls, probabilities: Floats, truth: Codes) -> "RowLosses":
        rows = np.arange(len(truth))
        error = probabilities.copy()
        error[rows, truth] -= 1
        return cls._of(dot(error, error), probabilities[rows, truth])

    @classmethod
    def _of(cls, squared: Floats, given: Floats, expected: Floats | None = None) -> "RowLosses":
        return cls(squared, 0.0 - np.log(np.maximum(given, EPSILON)), given < EPSILON, expected)

    def take(self, rows: Codes | slice) -> "RowLosses":
        expected = None if self.expected is None else self.expected[rows]
        return RowLosses(self.squared[rows], self.logarithmic[rows], self.clipped[rows], expected)


@dataclass(frozen=True)
class Losses:
    """Weighted sums over rows."""

    weight: Floats
    squared: Floats
    logarithmic: Floats
    clipped: Floats
    events: Floats  # the last three are NaN unless the task is binary
    expected_events: Floats
    expected_squares: Floats

    @classmethod
    def of(cls, rows: RowLosses, weights: Floats | None, event: Flags | None = None) -> "Losses":
        def summed(values: Floats | Flags | None) -> Floats:
            if values is None:
                return np.asarray(np.nan)
            values = values.astype(np.float64, copy=False)
            return total(values) if weights is None else dot(weights, values)

        return cls(
            np.asarray(float(len(rows.squared))) if weights is None else total(weights),
            summed(rows.squared),
            summed(rows.logarithmic),
            summed(rows.clipped),
            summed(event),
            summed(rows.expected),
            summed(None if rows.expected is None else rows.expected**2),
        )

    @classmethod
    def total(cls, parts: Iterable["Losses"]) -> "Losses":
        return cls(*np.sum([astuple(part) for part in parts], axis=0))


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
        return self.fit(lambda _: [], has_both)

    @cached_property
    def slope(self) -> Fit:
        """An intercept and a slope."""
        return self.fit(lambda logit: [logit], self.classes_overlap)

    @cached_property
    def classes_overlap(self) -> Flags:
        """False where one cutoff separates the classes, which sends the slope to infinity."""

        if not len(self.logit):
            return np.zeros(self.left_out.shape, dtype=np.bool_)

        def span(weight: Floats) -> tuple[Codes, Codes]:
            present = weight > 0
            first, after = present.argmax(axis=-1), present[..., ::-1].argmax(axis=-1)
            return first, np.where(present.any(axis=-1), len(self.logit) - 1 - after, -1)

        positive, negative = span(self.positive), span(self.negative)
        return np.asarray((positive[0] < negative[1]) & (negative[0] < positive[1]))

    @np.errstate(all="ignore")
    def fit(self, terms: Terms, exists: Flags) -> Fit:
        """Maximum likelihood, by damped Newton steps, for all replicates.

        There is always an intercept; without other terms, the logit is an offset.
        """
        few = self._take(slice(None, None, max(1, len(self.logit) // _REHEARSAL)))
        weight = few.positive + few.negative
        spread = ratio(_products(terms(few.logit), weight), total(weight)[..., None, None])
        beta, active = np.zeros(spread.shape[:-1]), np.array(exists)
        if len(few.logit) < len(self.logit):
            rehearsed = few.fit(terms, exists & few.classes_overlap).coefficients
            beta = np.where(np.abs(rehearsed).max(axis=-1, keepdims=True) < 50, rehearsed, 0.0)
        covariance = np.full(spread.shape, np.nan)
        for _ in range(_MOST_STEPS):
            if not active.any():
                break
            step, covariance = self._newton(beta, terms)
            step = np.where(active[..., None], step, 0.0)
            length = np.sqrt(np.abs(dot(step, dot(spread, step[..., None, :]))))
            beta += step / np.fmax(1.0, length / _LONGEST_STEP)[..., None]
            active &= ~(length < _CONVERGED)
        found = exists & ~active
        if beta.ndim == 1 and found:  # the variances of replicates are never used
            step, covariance = self._newton(beta, terms)
            beta += step
        return Fit(
            np.where(found[..., None], beta, np.nan),
            np.where(found[..., None, None], covariance, np.nan),
        )

    def _take(self, rows: slice) -> "Calibration":
        positive, negative = self.positive[..., rows], self.negative[..., rows]
        return replace(self, logit=self.logit[rows], positive=positive, negative=negative)

    def _newton(self, beta: Floats, terms: Terms) -> tuple[Floats, Floats]:
        """The step from `beta`, and the covariance there."""
        if len(self.logit) <= _BLOCK:
            gradient, information = _derivatives(beta, terms, self)
        else:
            parts = map(self._take, blocks(len(self.logit), _BLOCK))
            found = in_threads(partial(_derivatives, beta, terms), parts)
            gradient, information = (np.sum(each, axis=0) for each in zip(*found, strict=True))
        covariance = _inverse(information)
        return dot(covariance, gradient[..., None, :]), covariance


@np.errstate(all="ignore")
def _derivatives(beta: Floats, terms: Terms, rows: Calibration) -> tuple[Floats, Floats]:
    columns = terms(rows.logit)
    linear = beta[..., :1] + (0.0 if columns else rows.logit)
    for place, column in enumerate(columns, start=1):
        linear = linear + beta[..., place, None] * column
    fitted = 1 / (1 + np.exp(-linear))
    expected = (rows.positive + rows.negative) * fitted
    residual = rows.positive - expected
    gradient = np.stack([total(residual), *(dot(residual, each) for each in columns)], axis=-1)
    return gradient, _products(columns, expected * (1 - fitted))


def _inverse(information: Floats) -> Floats:
    """The pseudo-inverse. NumPy's own takes longer than the rest of a small fit."""
    if information.shape[-1] == 1:
        return 1 / np.where(information > 0, information, np.inf)
    # As correlations, or terms of unlike size would cost the variances their last digits.
    roots = np.sqrt(np.diagonal(information, axis1=-2, axis2=-1))
    units = roots[..., None] * roots[..., None, :]
    correlations = information / units
    if information.shape == (2, 2) and abs(r := correlations[0, 1]) < 0.999:
        return np.asarray(np.array([[1, -r], [-r, 1]]) / (1 - r * r) / units)
    sizes, axes = np.linalg.eigh(np.where(np.isfinite(correlations), correlations, 0.0))
    scaled = axes / np.where(sizes > 1e-15 * sizes[..., -1:], sizes, np.inf)[..., None, :]
    return np.asarray(scaled @ axes.swapaxes(-1, -2) / np.where(units > 0, units, np.inf))


def _products(columns: list[Floats], weight: Floats) -> Floats:
    """X'WX, where X is an intercept and the columns."""
    products = np.empty((*weight.shape[:-1], len(columns) + 1, len(columns) + 1))
    for i, weighted in enumerate([weight, *(weight * column for column in columns)]):
        for j in range(i + 1):
            product = dot(weighted, columns[j - 1]) if j else total(weighted)
            products[..., i, j] = products[..., j, i] = product
    return products
