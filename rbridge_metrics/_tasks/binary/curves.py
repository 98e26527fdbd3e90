"""Curves, reduced to a number of points that does not grow with the rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import Codes, Floats, dot, quantile_places, ratio, trapezoid
from rbridge_metrics._core.calibration import Calibration, Fit
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._intervals.closed_forms import normal_interval
from rbridge_metrics._tasks.classes import per_class

_CANDIDATES = 50_000
# Harrell's knot quantiles for a restricted cubic spline, and the events that each set needs.
_KNOT_QUANTILES = ((100, (0.05, 0.35, 0.65, 0.95)), (10, (0.1, 0.5, 0.9)))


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


def logit_quantiles(calibration: Calibration, shares: ArrayLike) -> Floats:
    weights = calibration.positive + calibration.negative
    return calibration.logit[::-1][quantile_places(weights[::-1], shares)]


@dataclass(frozen=True)
class CalibrationCurve:
    """A logistic regression on a restricted cubic spline of the logit; without knots, a line."""

    knots: Floats
    fit: Fit

    @classmethod
    def of(cls, calibration: Calibration) -> "CalibrationCurve | None":
        """The most flexible curve that the rows support."""
        if not calibration.classes_overlap:
            return None
        events = min(calibration.positive.sum(), calibration.negative.sum())
        choices = [
            logit_quantiles(calibration, shares)
            for needed, shares in _KNOT_QUANTILES
            if events >= needed
        ]
        for knots in (*choices, np.empty(0)):
            if len(np.unique(knots)) == len(knots):
                fit = calibration.fit(partial(_spline, knots=knots), np.asarray(True))
                if _is_determined(fit):
                    return cls(knots, fit)
        return None

    def design(self, probability: Floats) -> Floats:
        logit = special.logit(probability)
        return np.column_stack([np.ones(len(logit)), *_spline(logit, self.knots)])

    def observed(self, probability: Floats) -> Floats:
        return np.asarray(special.expit(dot(self.design(probability), self.fit.coefficients)))

    def band(self, probability: Floats, covariance: Floats, level: float) -> list[Floats]:
        """Pointwise limits."""
        design = self.design(probability)
        error = np.sqrt(np.maximum(dot(design @ covariance, design), 0.0))
        limits = normal_interval(dot(design, self.fit.coefficients), error, level)
        return [special.expit(limit) for limit in limits]


def _is_determined(fit: Fit) -> bool:
    """Where a curve can separate the classes, some variance explodes or is lost to rounding."""
    variances = np.diag(fit.covariance)
    if not (np.isfinite(fit.coefficients).all() and ((variances > 0) & (variances < 1e6)).all()):
        return False
    return bool(np.linalg.cond(fit.covariance / np.sqrt(np.outer(variances, variances))) < 1e6)


def _spline(x: Floats, knots: Floats) -> list[Floats]:
    pasts = [np.maximum(x - knot, 0) for knot in knots]
    cubes = [past * past * past for past in pasts]
    bends = [
        (cube - cubes[-1]) / ((knots[-1] - knot) * (knots[-1] - knots[0]))
        for cube, knot in zip(cubes[:-1], knots[:-1], strict=True)
    ]
    line = x - knots[0] if len(knots) else x  # so that it is not nearly the intercept
    return [line, *(bend - bends[-1] for bend in bends[:-1])]
