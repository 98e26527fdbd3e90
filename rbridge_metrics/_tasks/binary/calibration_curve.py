"""The calibration curve: a logistic regression of the outcome on a spline of its risk's logit.

The spline is a restricted cubic one (Harrell 2015, section 2.4), with as many knots as the rarer
class can support. The report draws this curve, and the ICI measures its distance from the diagonal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import Flags, Floats, dot, quantile_positions, total
from rbridge_metrics._core.influence import unit_totals
from rbridge_metrics._core.logistic import LogisticFit, LogitTable
from rbridge_metrics._core.scales import normal_quantiles
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.binary.recalibration import influence_on_fit


class _KnotChoice(NamedTuple):
    fewest_events: int  # in the rarer class
    quantiles: tuple[float, ...]


# The most flexible first. Without knots, the curve is a straight line in the logit.
_KNOT_CHOICES = (
    _KnotChoice(fewest_events=100, quantiles=(0.05, 0.35, 0.65, 0.95)),
    _KnotChoice(fewest_events=10, quantiles=(0.1, 0.5, 0.9)),
    _KnotChoice(fewest_events=0, quantiles=()),
)


@dataclass(frozen=True)
class CalibrationCurve:
    """The knots of a curve, on the logit scale, and the regression on their spline."""

    knots: Floats
    fit: LogisticFit

    @classmethod
    def of(cls, table: LogitTable) -> "CalibrationCurve | None":
        """Return the most flexible curve that the rows determine, if they determine any."""
        return next((curve for _, curve in _most_flexible(table)), None)

    def refitted(self, table: LogitTable) -> "CalibrationCurve | None":
        """Return the curve of other rows on the same knots, if they determine it."""
        fit = table.fit(partial(_spline, knots=self.knots), np.array(table.classes_overlap))
        return CalibrationCurve(self.knots, fit) if _is_determined(fit) else None

    def design(self, logit: Floats) -> Floats:
        """Return the design matrix at these logits."""
        return np.column_stack([np.ones(len(logit)), *_spline(logit, self.knots)])

    def covariance(self, summaries: Summaries) -> Floats:
        """Return that of the coefficients: the model's own or, with weights or subjects, the
        sandwich.
        """
        if summaries.design is None or summaries.design.is_independent:
            return self.fit.covariance
        influence = influence_on_fit(summaries, self.fit, partial(_spline, knots=self.knots))
        totals = unit_totals(influence, summaries.design)
        return totals @ totals.T

    def band(self, risks: Floats, covariance: Floats, level: float) -> list[Floats]:
        """Return the curve at these risks, and its pointwise limits by Wald's method
        on the logit.
        """
        design = self.design(special.logit(risks))
        error = np.sqrt(np.maximum(dot(design @ covariance, design), 0.0))
        linear = dot(design, self.fit.coefficients)
        return [special.expit(linear + z * error) for z in (0, *normal_quantiles(level))]


def logit_quantiles(table: LogitTable, shares: ArrayLike) -> Floats:
    """Return quantiles of the rows' logits."""
    positions = quantile_positions(table.positive[..., ::-1], shares, table.negative[..., ::-1])
    return table.logit[::-1][positions]


def smoothed(table: LogitTable) -> Floats:
    """Return the curve at each distinct risk, for each replicate. NaN where there is no curve."""
    linear = np.full(table.positive.shape, np.nan)
    for has_this_curve, curve in _most_flexible(table):
        columns = [np.ones(1), *_spline(table.logit, curve.knots)]
        beta = curve.fit.coefficients
        fitted = sum(beta[..., position, None] * column for position, column in enumerate(columns))
        linear = np.where(has_this_curve[..., None], fitted, linear)
    return np.asarray(special.expit(linear))


def _most_flexible(table: LogitTable) -> Iterator[tuple[Flags, CalibrationCurve]]:
    """Yield each choice of knots, with the replicates that support it and none more flexible."""
    needs_a_curve = np.array(table.classes_overlap)
    in_rarer_class = np.minimum(total(table.positive), total(table.negative))
    for choice in _KNOT_CHOICES:
        has_enough = needs_a_curve & (in_rarer_class >= choice.fewest_events)
        if not has_enough.any():
            continue
        knots = logit_quantiles(table, choice.quantiles)
        is_tried = has_enough & (np.diff(knots) > 0).all(axis=-1)
        # The others are not fitted, but their spline must not divide by zero.
        knots = np.where(is_tried[..., None], knots, np.arange(len(choice.quantiles)))
        fit = table.fit(partial(_spline, knots=knots), is_tried)
        is_fitted = is_tried & _is_determined(fit)
        if is_fitted.any():
            needs_a_curve &= ~is_fitted
            yield is_fitted, CalibrationCurve(knots, fit)


@np.errstate(all="ignore")
def _is_determined(fit: LogisticFit) -> Flags:
    """Return False where a curve can separate the classes.

    Some variance then explodes, or is lost to rounding.
    """
    variances = np.diagonal(fit.covariance, axis1=-2, axis2=-1)
    is_sound = np.isfinite(fit.coefficients) & (variances > 0) & (variances < 1e6)
    are_all_sound = np.asarray(is_sound.all(axis=-1))
    correlations = fit.covariance / np.sqrt(variances[..., None] * variances[..., None, :])
    correlations = np.where(are_all_sound[..., None, None], correlations, 1.0)
    return np.asarray(are_all_sound & (np.linalg.cond(correlations) < 1e6))


def _spline(x: Floats, knots: Floats) -> list[Floats]:
    """Return the columns of a restricted cubic spline, which is a line beyond its outer knots.

    With knots t₁ to t_k and d_j = ((x − t_j)₊³ − (x − t_k)₊³) / (t_k − t_j), they are x and
    d_j − d_(k−1) for j up to k − 2. Those are divided by t_k − t₁, to be of the size of x.
    """
    knots = np.moveaxis(knots, -1, 0)[..., None]  # so that replicates may each have their own
    if not len(knots):
        return [x]
    first, last = knots[0], knots[-1]
    beyond = [np.maximum(x - knot, 0) for knot in knots]
    cubes = [distance * distance * distance for distance in beyond]
    bends = [
        (cube - cubes[-1]) / ((last - knot) * (last - first))
        for cube, knot in zip(cubes[:-1], knots[:-1], strict=True)
    ]
    line = x - first  # so that it is not nearly the intercept
    return [line, *(bend - bends[-1] for bend in bends[:-1])]
