"""Combines the figures of several parts of the data: imputed copies, or centres.

Both rest on each part's estimate and standard error, taken onto a scale on which the figure is
nearer to normal. The result is taken back, so that all of it is in the figure's own units.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.closed_forms import normal_quantile
from rbridge_metrics._core.measure import NON_NEGATIVE, SIGNED_UNIT, UNIT, Range
from rbridge_metrics._core.scales import SCALES, ScaleName

# As results name the methods.
RUBIN = "Rubin's rules"
RUBIN_ON_LIMITS = "Rubin's rules, on the limits"
RANDOM_EFFECTS = "Hartung-Knapp"

# Each opens the ends of a range. Fisher's z of a Gini is half the logit of its AUC, so both agree.
_SCALE_OF_RANGE: dict[Range, ScaleName] = {
    UNIT: "logit",
    NON_NEGATIVE: "log",
    SIGNED_UNIT: "Fisher",
}
_GRID_POINTS = 200  # at which the restricted likelihood's slope is looked at


def scale_for(extremes: Range) -> ScaleName:
    """Return the scale on which figures with this range are combined (Debray and others 2019)."""
    return _SCALE_OF_RANGE.get(extremes, "identity")


@np.errstate(all="ignore")
def scale_of_copies(estimates: Floats, extremes: Range) -> ScaleName:
    """Return the same or, if some estimate is at an end of the range, the figure's own scale."""
    scale = scale_for(extremes)
    return scale if np.isfinite(SCALES[scale].onto(estimates)).all() else "identity"


@np.errstate(all="ignore")
def on_scale(estimates: Floats, errors: Floats, scale: ScaleName) -> tuple[Floats, Floats]:
    """Return the estimates on a scale, and their variances there by the delta method."""
    return SCALES[scale].onto(estimates), (errors * SCALES[scale].slope(estimates)) ** 2


def can_be_combined(estimate: float, error: float, scale: ScaleName) -> bool:
    """Return whether a figure has a place on the scale, and a standard error above 0."""
    value, variance = on_scale(np.array(estimate), np.array(error), scale)
    return bool(np.isfinite(value) and np.isfinite(variance) and error > 1e-12 * abs(estimate))


class OverCopies(NamedTuple):
    """A figure of all imputations together. Each field is a number, or an array of them."""

    estimate: Any
    error: Any
    low: Any
    high: Any
    degrees: Any  # of freedom
    missing_information: Any


@np.errstate(all="ignore")
def by_rubins_rules(
    estimates: Floats, errors: Floats, scale: ScaleName, level: float
) -> OverCopies:
    """Return the figure of m imputed copies, which lie along the first axis (Rubin 1987).

    The estimate is the copies' mean. Its variance is T = W + (1 + 1/m) B, where W is the mean of
    their variances and B the variance between their estimates. With λ = (1 + 1/m) B / T, the
    interval is Student's on df = (m − 1) / λ² degrees of freedom, and the fraction of missing
    information is λ + 2 (1 − λ) / (df + 3). `mice::pool.scalar` gives the same.
    """
    values, variances = on_scale(estimates, errors, scale)
    copies = len(values)
    mean = values.mean(axis=0)
    added = (1 + 1 / copies) * values.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + added
    share_added = np.where(total == 0, 0.0, added / total)
    degrees = (copies - 1) / share_added**2
    margin = special.stdtrit(degrees, (1 + level) / 2) * np.sqrt(total)

    back, slope = SCALES[scale].back, SCALES[scale].slope
    return OverCopies(
        estimate=back(mean),
        error=np.sqrt(total) / slope(back(mean)),
        low=back(mean - margin),
        high=back(mean + margin),
        degrees=degrees,
        missing_information=share_added + 2 * (1 - share_added) / (degrees + 3),
    )


@np.errstate(all="ignore")
def by_rubins_rules_on_limits(
    estimates: Floats, lows: Floats, highs: Floats, scale: ScaleName, level: float
) -> OverCopies:
    """Return the same for figures that have limits, but no standard error that could be used.

    Each side has its own variance, which takes that arm of a copy's interval as z standard errors
    (Zou and Donner 2008). For Wald's intervals on this scale, that is just Rubin's rules.
    """
    onto, slope = SCALES[scale].onto, SCALES[scale].slope

    def by_arms_to(limits: Floats) -> OverCopies:
        arms = np.abs(onto(limits) - onto(estimates)) / slope(estimates)
        return by_rubins_rules(estimates, arms / normal_quantile(level), scale, level)

    below, above = by_arms_to(lows), by_arms_to(highs)
    # A limit at the end of the range is infinitely far on the scale, and stays at that end.
    back = SCALES[scale].back
    return OverCopies(
        estimate=below.estimate,
        error=np.nan,
        low=np.where(np.isinf(onto(lows)).any(axis=0), back(-np.inf), below.low),
        high=np.where(np.isinf(onto(highs)).any(axis=0), back(np.inf), above.high),
        degrees=np.nan,
        missing_information=np.nan,
    )


class OverCentres(NamedTuple):
    """The mean of a figure over centres whose true values differ."""

    estimate: float
    error: float
    low: float
    high: float
    prediction_low: float  # these two enclose the true value of a new centre
    prediction_high: float
    tau2: float  # the variance between the true values, on the scale
    i2: float  # the percentage of the estimates' variance that is not chance
    # The centres agree better than chance would have them, and so the interval is narrower than if
    # they were known to share one true value (Wiksten and others 2016).
    is_too_narrow: bool = False


def by_random_effects(
    estimates: Floats, errors: Floats, scale: ScaleName, level: float
) -> OverCentres:
    """Return the random-effects mean of k centres, as `metafor::rma(test = "knha")` does.

    Centre i has the weight w = 1 / (v + τ²), for its variance v. The mean's variance is Hartung and
    Knapp's (2001), Σ w (y − mean)² / ((k − 1) Σ w), and a new centre's adds τ² to that. Both
    intervals are Student's on k − 1 degrees of freedom. I² is τ² / (τ² + a typical v) (Higgins and
    Thompson 2002).
    """
    values, variances = on_scale(estimates, errors, scale)
    degrees = len(values) - 1
    tau2 = _variance_between(values, variances)
    weights = 1 / (variances + tau2)
    mean = np.average(values, weights=weights)
    variance_of_mean = np.average((values - mean) ** 2, weights=weights) / degrees

    precisions = 1 / variances
    typical_variance = degrees / (precisions.sum() - (precisions**2).sum() / precisions.sum())
    back, slope = SCALES[scale].back, SCALES[scale].slope
    quantiles = special.stdtrit(degrees, (1 + level) / 2) * np.array([-1, 1])
    with np.errstate(over="ignore"):
        low, high = back(mean + quantiles * np.sqrt(variance_of_mean)).tolist()
        of_new_centre = back(mean + quantiles * np.sqrt(variance_of_mean + tau2)).tolist()
    return OverCentres(
        estimate=float(back(mean)),
        error=float(np.sqrt(variance_of_mean) / slope(back(mean))),
        low=low,
        high=high,
        prediction_low=of_new_centre[0],
        prediction_high=of_new_centre[1],
        tau2=tau2,
        i2=float(100 * tau2 / (tau2 + typical_variance)),
        is_too_narrow=bool(
            quantiles[1] * np.sqrt(variance_of_mean)
            < normal_quantile(level) / np.sqrt(precisions.sum())
        ),
    )


def _variance_between(values: Floats, variances: Floats) -> float:
    """Return the τ² of the greatest restricted likelihood (REML; Viechtbauer 2005).

    Twice its logarithm is Σ ln w − ln Σ w − Σ w (y − mean)². That can have several peaks, so each
    is found between two points of a grid, and the highest is taken.
    """
    from scipy.optimize import brentq  # here, since importing it takes 0.25 s

    def weights_and_gaps(tau2: Any) -> tuple[Floats, Floats]:
        weights = 1 / np.add.outer(tau2, variances)
        mean = (weights * values).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
        return weights, values - mean

    def likelihood(tau2: float) -> float:
        weights, gaps = weights_and_gaps(tau2)
        return float(np.log(weights).sum() - np.log(weights.sum()) - weights @ gaps**2)

    def slope(tau2: Any) -> Any:
        weights, gaps = weights_and_gaps(tau2)
        total = weights.sum(axis=-1)
        return ((weights * gaps) ** 2).sum(axis=-1) - total + (weights**2).sum(axis=-1) / total

    beyond_any_peak = 2 * (np.ptp(values) ** 2 + variances.max())
    grid = np.append(0.0, np.geomspace(1e-3 * variances.min(), beyond_any_peak, _GRID_POINTS))
    is_rising = slope(grid) > 0
    peaks = [
        brentq(slope, grid[step], grid[step + 1], xtol=1e-15 * grid[1], rtol=1e-15)
        for step in np.flatnonzero(is_rising[:-1] & ~is_rising[1:])
    ]
    return float(max([0.0, *peaks], key=likelihood))
