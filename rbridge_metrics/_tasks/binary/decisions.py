"""What acting on a score gives, and the curves of its cutoffs and its calibration."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import (
    Codes,
    Flags,
    Floats,
    dot,
    quantile_places,
    ratio,
    total,
    trapezoid,
)
from rbridge_metrics._core.counts import Counts, Ranking
from rbridge_metrics._core.influence import normal_quantiles, unit_totals
from rbridge_metrics._core.probabilities import Calibration, Fit
from rbridge_metrics._core.summary import Predictions, Summaries
from rbridge_metrics._tasks.binary import probability
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence
from rbridge_metrics._tasks.classes import per_class

_CANDIDATES = 50_000
# Harrell's knot quantiles for a restricted cubic spline, and the events that each set needs.
_KNOT_QUANTILES = ((100, (0.05, 0.35, 0.65, 0.95)), (10, (0.1, 0.5, 0.9)), (0, ()))

_MOST_ROWS_BELOW = 0.99  # of all rows and of the events, below the end of the decision curve


def operating_figures(c: Counts) -> dict[str, Floats]:
    """What a reader wants to know about a cutoff."""
    precision = per_class.precision(c)
    return {
        "sensitivity": per_class.sensitivity(c),
        "specificity": per_class.specificity(c),
        "precision": precision,
        "npv": per_class.npv(c),
        "f1": per_class.f1(c),
        "called_positive": ratio(c.called_positive, c.n),
        "lift": ratio(precision, per_class.prevalence(c)),
    }


def telling_steps(ranking: Ranking, most: int) -> Codes:
    """Cutoffs spaced evenly along the ROC and precision-recall curves."""
    steps = np.arange(min(len(ranking.scores), _CANDIDATES))
    if len(steps) <= most:
        return steps
    if len(ranking.scores) > _CANDIDATES:
        even = np.linspace(0, 1, _CANDIDATES // 2)
        reach = [np.searchsorted(sums, even * sums[-1]) for sums in (ranking.tp, ranking.fp)]
        steps = np.unique(np.concatenate([*reach, [len(ranking.scores) - 1]]))
    c = ranking.counts(steps)
    axes = (per_class.sensitivity(c), per_class.specificity(c), per_class.precision(c) / 2)
    travelled = np.cumsum(sum(np.abs(np.diff(axis, prepend=axis[0])) for axis in axes))
    after = np.searchsorted(travelled, np.linspace(0, travelled[-1], most // 2))
    # The point before each keeps the corner where a long straight stretch begins.
    return np.union1d(steps[np.maximum(after - 1, 0)], [*steps[after], steps[-1]])


def trapezoid_pr_area(ranking: Ranking) -> Floats:
    """From the first cutoff on, as MLmetrics has it. `pr_auc` is the area that we report."""
    counts = ranking.counts()
    return trapezoid(per_class.precision(counts), per_class.sensitivity(counts))


def steps_up_to(risk: float, steps: int) -> Floats:
    """Even steps from 0 to the first of 1, 0.5, 0.2, 0.1, 0.05 and so on that covers the risk."""
    ends = ((digit, 10**power) for power in range(9, -1, -1) for digit in (1, 2, 5))
    digit, scale = next(end for end in ends if min(risk, 1) <= end[0] / end[1])
    return np.asarray(np.arange(steps + 1) * digit / (steps * scale))


def places_reached(weights: Floats, shares: ArrayLike) -> Codes:
    """`quantile_places` for each line of weights, along the last axis."""
    reached = np.cumsum(weights, axis=-1)
    wanted = np.asarray(shares) * reached[..., -1:] * (1 - 1e-12)
    return np.asarray((reached[..., None, :] >= wanted[..., None]).argmax(axis=-1))


def logit_quantiles(calibration: Calibration, shares: ArrayLike) -> Floats:
    weights = calibration.positive + calibration.negative
    return calibration.logit[::-1][places_reached(weights[..., ::-1], shares)]


@dataclass(frozen=True)
class CalibrationCurve:
    """A logistic regression on a restricted cubic spline of the logit; without knots, a line."""

    knots: Floats
    fit: Fit

    @classmethod
    def of(cls, calibration: Calibration) -> "CalibrationCurve | None":
        return next((curve for _, curve in _most_flexible(calibration)), None)

    def design(self, logit: Floats) -> Floats:
        return np.column_stack([np.ones(len(logit)), *_spline(logit, self.knots)])

    def covariance(self, of: Summaries) -> Floats:
        """With weights or subjects, the sandwich estimator's."""
        if of.design is None or of.design.is_independent:
            return self.fit.covariance
        moves = probability.scores_of_fit(of, self.fit, partial(_spline, knots=self.knots))
        return (totals := unit_totals(moves, of.design)) @ totals.T

    def band(self, risks: Floats, covariance: Floats, level: float) -> list[Floats]:
        """The curve, and its pointwise limits."""
        design = self.design(special.logit(risks))
        error = np.sqrt(np.maximum(dot(design @ covariance, design), 0.0))
        linear = dot(design, self.fit.coefficients)
        return [special.expit(linear + q * error) for q in (0, *normal_quantiles(level))]


def _most_flexible(calibration: Calibration) -> Iterator[tuple[Flags, CalibrationCurve]]:
    """Each kind of curve, with the replicates that support it and none more flexible."""
    left = np.array(calibration.classes_overlap)
    events = np.minimum(total(calibration.positive), total(calibration.negative))
    for needed, shares in _KNOT_QUANTILES:
        if not (left & (events >= needed)).any():
            continue
        knots = logit_quantiles(calibration, shares)
        tried = left & (events >= needed) & (np.diff(knots) > 0).all(axis=-1)
        knots = np.where(tried[..., None], knots, np.arange(len(shares)))  # any that are distinct
        fit = calibration.fit(partial(_spline, knots=knots), tried)
        if (found := tried & _is_determined(fit)).any():
            left &= ~found
            yield found, CalibrationCurve(knots, fit)


def smoothed(calibration: Calibration) -> Floats:
    """The curve at each distinct risk; NaN where there is no curve."""
    linear = np.full(calibration.positive.shape, np.nan)
    for found, curve in _most_flexible(calibration):
        terms = [np.ones(1), *_spline(calibration.logit, curve.knots)]
        beta = curve.fit.coefficients
        fitted = sum(beta[..., place, None] * term for place, term in enumerate(terms))
        linear = np.where(found[..., None], fitted, linear)
    return np.asarray(special.expit(linear))


@np.errstate(all="ignore")
def _is_determined(fit: Fit) -> Flags:
    """Where a curve can separate the classes, some variance explodes or is lost to rounding."""
    variances = np.diagonal(fit.covariance, axis1=-2, axis2=-1)
    is_each = np.isfinite(fit.coefficients) & (variances > 0) & (variances < 1e6)
    is_finite = np.asarray(is_each.all(axis=-1))
    correlations = fit.covariance / np.sqrt(variances[..., None] * variances[..., None, :])
    correlations = np.where(is_finite[..., None, None], correlations, 1.0)
    return np.asarray(is_finite & (np.linalg.cond(correlations) < 1e6))


def _spline(x: Floats, knots: Floats) -> list[Floats]:
    knots = np.moveaxis(knots, -1, 0)[..., None]  # so that replicates may each have their own
    pasts = [np.maximum(x - knot, 0) for knot in knots]
    cubes = [past * past * past for past in pasts]
    bends = [
        (cube - cubes[-1]) / ((knots[-1] - knot) * (knots[-1] - knots[0]))
        for cube, knot in zip(cubes[:-1], knots[:-1], strict=True)
    ]
    line = x - knots[0] if len(knots) else x  # so that it is not nearly the intercept
    return [line, *(bend - bends[-1] for bend in bends[:-1])]


def decision_curve(ranked: Ranking, model: Predictions) -> dict[str, Any]:
    """Over the range of the risks, and of any thresholds that were chosen."""
    weights = ranked.positive + ranked.negative, ranked.positive
    places = [quantile_places(each[::-1], _MOST_ROWS_BELOW) for each in weights]
    risks = ranked.scores[::-1][places]
    chosen = [each * 1.01 for each in model.thresholds]
    grid = steps_up_to(max([risks.max(), *chosen]), 100)[1:-1]
    treated = {"net_benefit": grid, "treat_all": np.array([-np.inf])}
    columns = {"threshold": grid}
    for name, cutoffs in treated.items():
        counts = ranked.counts_at(cutoffs)
        columns[name] = probability.benefit(counts, grid)
        if model.prevalence is not None:
            counts = at_prevalence(counts, model.prevalence)
            columns[f"{name}_at_prevalence"] = probability.benefit(counts, grid)
    return columns
