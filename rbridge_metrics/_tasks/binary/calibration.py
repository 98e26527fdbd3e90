"""How far the calibration curve lies from the diagonal: the ICI, E50, E90 and Emax.

They are the mean, two quantiles and the maximum of |curve − risk| over the rows (Austin and
Steyerberg 2019). Their intervals come from other curves that are about as likely (Mandel 2013).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import (
    Bounds,
    Floats,
    dot,
    no_bounds,
    quantile_positions,
    ratio,
    total,
)
from rbridge_metrics._core.measure import UNIT, ClosedForm, Formula, InR, Measure
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._tasks.binary.calibration_curve import (
    CalibrationCurve,
    logit_quantiles,
    smoothed,
)
from rbridge_metrics._tasks.binary.probability import few_misses
from rbridge_metrics._tasks.binary.recalibration import has_logit, rows_without_logit
from rbridge_metrics._tasks.binary.summaries import logits
from rbridge_metrics._tasks.classes.outputs import PROBABILITIES

_PERCENTILES = np.arange(101) / 100
_CURVES = 1000
_ERROR_ADRIFT = 3.0  # of the curve's logit; its band then runs from near 0 to near 1
# A distance is never negative. Unless the curve departs from the diagonal with a smaller p-value
# than this, chance lifts even the lower limit above the truth.
_CLEARLY_MISCALIBRATED = 0.001


@cache
def _lattice() -> Floats:
    """Return a row of zeros, and then standard normal values in four dimensions.

    They are Richtmyer's points, frac(i × √prime), which cover the space more evenly than random
    draws do, and are the same in R.
    """
    points = np.outer(np.arange(1, _CURVES + 1), np.sqrt([2, 3, 5, 7])) % 1
    return np.vstack([np.zeros(4), special.ndtri(points)])


@dataclass(frozen=True)
class CurveGaps:
    """At each distinct risk, its distance from the calibration curve and its weight."""

    sizes: Floats
    weights: Floats
    summaries: Summaries  # of the same rows

    @cached_property
    def _curve(self) -> tuple[CalibrationCurve, Floats] | None:
        """The curve and the covariance of its coefficients, if that has full rank."""
        curve = CalibrationCurve.of(self.summaries[logits])
        if curve is None:
            return None
        covariance = curve.covariance(self.summaries)
        errors = np.sqrt(covariance.diagonal())
        has_full_rank = errors.all() and np.linalg.cond(covariance / np.outer(errors, errors)) < 1e7
        return (curve, covariance) if has_full_rank else None

    @cached_property
    def simulated(self) -> "CurveGaps | None":
        """The gaps at the percentiles of risk: of the fitted curve, and then of simulated ones.

        The coefficients of those are normal about the fitted ones, with their covariance.
        """
        if self._curve is None:
            return None
        curve, covariance = self._curve
        logit = logit_quantiles(self.summaries[logits], _PERCENTILES)
        deviations = _lattice()[:, : len(covariance)] @ np.linalg.cholesky(covariance).T
        linear = (curve.fit.coefficients + deviations) @ curve.design(logit).T
        observed = 1 / (1 + np.exp(-linear.clip(-700)))  # faster than expit, and cannot overflow
        sizes = np.abs(observed - special.expit(logit))
        return replace(self, sizes=sizes, weights=np.ones_like(sizes))

    def is_adrift(self) -> bool:
        """Return whether the curve has no hold over a good part of the risks.

        Where all outcomes are alike, Wald's error of its logit explodes (Hauck and Donner 1977).
        """
        if self._curve is None:
            return False
        curve, covariance = self._curve
        design = curve.design(logit_quantiles(self.summaries[logits], [0.05, 0.95]))
        return bool((dot(design @ covariance, design) > _ERROR_ADRIFT**2).any())

    def is_within_chance(self) -> bool:
        """Return whether Wald's test cannot clearly tell the curve from the diagonal."""
        if self._curve is None:
            return False
        curve, covariance = self._curve
        # A spline's linear column starts at its first knot, which is then the diagonal's intercept.
        diagonal = np.zeros(len(covariance))
        diagonal[:2] = curve.knots[0] if len(curve.knots) else 0.0, 1.0
        departure = curve.fit.coefficients - diagonal
        statistic = departure @ np.linalg.solve(covariance, departure)
        return bool(special.chdtrc(len(departure), statistic) > _CLEARLY_MISCALIBRATED)

    @cached_property
    def _in_order(self) -> tuple[Floats, Floats]:
        """The sizes in rising order, and their weights."""
        order = np.argsort(self.sizes, axis=-1)
        return np.take_along_axis(self.sizes, order, -1), np.take_along_axis(
            self.weights, order, -1
        )

    def quantile(self, share: float) -> Floats:
        """Return the gap within which this share of the rows lie."""
        sizes, weights = self._in_order
        return np.take_along_axis(sizes, quantile_positions(weights, [share]), -1)[..., 0]


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def curve_gaps(summaries: Summaries) -> CurveGaps:
    """Return the distance of each risk from the calibration curve."""
    table = summaries[logits]
    if not len(table.logit):
        undefined = np.full((*table.left_out.shape, 1), np.nan)
        return CurveGaps(undefined, undefined, summaries)
    sizes = np.abs(smoothed(table) - special.expit(table.logit))
    return CurveGaps(sizes, table.positive + table.negative, summaries)


def _may_be_chance(summaries: Summaries) -> bool:
    return summaries[curve_gaps].is_within_chance()


def _why_in_doubt(summaries: Summaries) -> str:
    return (
        say("caution.curve_adrift") if summaries[curve_gaps].is_adrift() else few_misses(summaries)
    )


def _never_zero(summaries: Summaries) -> str:
    """Return the note that a distance is above 0 even for a model that is calibrated."""
    return sentences_in_order(
        say("note.never_zero"),
        say("note.may_be_chance") if _may_be_chance(summaries) else None,
        rows_without_logit(summaries),
    )


def _of_the_curve(
    *,
    title: str,
    formula: str,
    meaning: str,
    r: str,
    r_of_curves: str,
    also_called: tuple[str, ...] = (),
) -> Callable[[Formula], Measure]:
    """Declare a statistic of the gaps.

    In R, `r` makes it of each gap's `size` and `weight`, and `r_of_curves` of each column of `x`.
    """
    in_r = f"with(curve_gaps(), {r})"

    def declared(statistic: Formula) -> Measure:
        def bounds(gaps: CurveGaps, level: float) -> Bounds:
            if gaps.simulated is None:
                return no_bounds()
            # The simulated curves give the arms, and the estimate from all the rows their centre.
            figures = statistic(gaps.simulated)
            of_fitted, of_simulated = figures[0], figures[1:]
            arms = np.quantile(of_simulated, [(1 - level) / 2, (1 + level) / 2]) - of_fitted
            low, high = (statistic(gaps) + arms.clip([-1, 0], [0, 1])).clip(0, 1)
            return low, high

        return Measure(
            name=statistic.__name__,
            compute=statistic,
            title=title,
            also_called=also_called,
            family="probability",
            summary=curve_gaps,
            formula=formula,
            meaning=meaning,
            range=UNIT,
            better="lower",
            beats="is better calibrated",
            is_of_calibration=True,
            undefined="only one class occurs, or the probabilities are all equal or separate the "
            "classes",
            default=False,
            rests_on=has_logit,
            estimate_note=_never_zero,
            may_be_chance=_may_be_chance,
            interval_warning=_why_in_doubt,
            interval=ClosedForm(
                "simulated curves",
                bounds,
                r=f"by_simulated_curves({in_r}, function(x) {r_of_curves})",
                is_for_any_design=True,
                short_name="simulated",
                r_takes_counts=True,
            ),
            r=InR(None, in_r, source="stats", most_replicates=500),
        )

    return declared


@_of_the_curve(
    title="ICI",
    also_called=("Eavg",),
    formula="mean of |calibration curve − probability|",
    meaning="The integrated calibration index: how far a {predicted risk} lies from the observed "
    "one, on average.",
    r="weighted.mean(size, weight)",
    r_of_curves="colMeans(x)",
)
def ici(gaps: CurveGaps) -> Floats:
    return ratio(dot(gaps.sizes, gaps.weights), total(gaps.weights))


@_of_the_curve(
    title="E50",
    formula="median of |calibration curve − probability|",
    meaning="Half of the {predicted risks} lie within this distance of the smooth curve.",
    r="reached_at(size, weight, 0.5)",
    r_of_curves="ranked(x, 51)",
)
def e50(gaps: CurveGaps) -> Floats:
    return gaps.quantile(0.5)


@_of_the_curve(
    title="E90",
    formula="90th percentile of |calibration curve − probability|",
    meaning="Nine in ten {predicted risks} lie within this distance of the smooth curve.",
    r="reached_at(size, weight, 0.9)",
    r_of_curves="ranked(x, 91)",
)
def e90(gaps: CurveGaps) -> Floats:
    return gaps.quantile(0.9)


@_of_the_curve(
    title="Emax",
    formula="maximum of |calibration curve − probability|",
    meaning="The worst distance of a {predicted risk} from the smooth curve. It is often at an end "
    "of the curve, where {rows} are few.",
    r="max(size)",
    r_of_curves="ranked(x, 101)",
)
def emax(gaps: CurveGaps) -> Floats:
    return np.asarray((gaps.sizes * (gaps.weights > 0)).max(axis=-1))
