"""The scales on which the delta method and the bootstrap-t make their intervals.

A figure near an end of its range has a skewed distribution. On a scale h that stretches that end it
is nearer to normal, so the interval is h⁻¹(h(estimate) ± z × h′(estimate) × standard error).
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds
from rbridge_metrics._core.closed_forms import normal_interval

ScaleName = Literal[
    "identity", "log", "logit", "square", "Fisher", "Fisher of root", "log complement"
]


class Scale(NamedTuple):
    """A rising function h, its derivative and its inverse."""

    onto: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    back: Callable[[Any], Any]

    @np.errstate(all="ignore")
    def limits(self, estimate: Any, error: Any, quantiles: Bounds) -> Bounds:
        """Return the values that lie so many standard errors from the estimate, on this scale."""
        low, high = (
            self.onto(estimate) + quantile * error * self.slope(estimate) for quantile in quantiles
        )
        return self.back(low), self.back(high)


SCALES: dict[ScaleName, Scale] = {
    "identity": Scale(onto=np.asarray, slope=np.ones_like, back=np.asarray),
    # For ratios.
    "log": Scale(onto=np.log, slope=np.reciprocal, back=np.exp),
    # For shares.
    "logit": Scale(onto=special.logit, slope=lambda x: 1 / (x * (1 - x)), back=special.expit),
    # For the root of a mean, such as the RMSE, whose limits are then the roots of the mean's.
    "square": Scale(
        onto=np.square, slope=lambda x: 2 * x, back=lambda y: np.sqrt(np.maximum(y, 0))
    ),
    # For correlations: Fisher's z.
    "Fisher": Scale(onto=np.arctanh, slope=lambda x: 1 / (1 - x * x), back=np.tanh),
    # For a squared correlation.
    "Fisher of root": Scale(
        onto=lambda x: np.arctanh(np.sqrt(x)),
        slope=lambda x: 0.5 / np.sqrt(x) / (1 - x),
        back=lambda y: np.tanh(np.maximum(y, 0)) ** 2,
    ),
    # For 1 minus a ratio, such as R².
    "log complement": Scale(
        onto=lambda x: -np.log1p(-x), slope=lambda x: 1 / (1 - x), back=lambda y: -np.expm1(-y)
    ),
}


@cache
def normal_quantiles(level: float) -> Bounds:
    """Return −z and z."""
    return normal_interval(0.0, 1.0, level)
