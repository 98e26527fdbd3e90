"""How far the predicted risks lie from the observed ones: along the curve, and band by band."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import (
    Bounds,
    Flags,
    Floats,
    dot,
    quantile_places,
    ratio,
    sum_by,
    total,
)
from rbridge_metrics._core.measure import (
    BY_CHANCE,
    UNIT,
    ClosedForm,
    Formula,
    InR,
    Measure,
    measure,
)
from rbridge_metrics._core.summary import PROBABILITIES, Summaries, present, summary
from rbridge_metrics._errors import counted
from rbridge_metrics._tasks.bands import TENTHS
from rbridge_metrics._tasks.binary import decisions, probability
from rbridge_metrics._tasks.binary.at_threshold import logits
from rbridge_metrics._tasks.binary.grades import grading
from rbridge_metrics._tasks.classes.summaries import events

_PERCENTILES = np.arange(101) / 100
_CURVES = 1000
_BY_CHANCE = 0.001  # with a larger p-value, chance lifts even the lower limit above the truth
MOST_LOWESS_ROWS = 1_000_000  # the smoother passes over them up to 200 times
_SPAN, _STRIDE = 2 / 3, 0.01  # R's defaults for lowess: a share of the rows, and one of the range
_FEWEST_EXPECTED = 5  # in a cell, for the chi-squared approximation


@cache
def _lattice() -> Floats:
    """Zeros, and then Richtmyer's points in four dimensions as standard normal values."""
    points = np.outer(np.arange(1, _CURVES + 1), np.sqrt([2, 3, 5, 7])) % 1
    return np.vstack([np.zeros(4), special.ndtri(points)])


@dataclass(frozen=True)
class Gaps:
    """At each distinct risk, its distance from the calibration curve and its weight."""

    sizes: Floats
    weights: Floats
    of: Summaries

    @cached_property
    def _curve(self) -> tuple[decisions.CalibrationCurve, Floats] | None:
        """With the covariance of its coefficients, if that has full rank."""
        if (curve := decisions.CalibrationCurve.of(self.of[logits])) is None:
            return None
        errors = np.sqrt((covariance := curve.covariance(self.of)).diagonal())
        is_full = errors.all() and np.linalg.cond(covariance / np.outer(errors, errors)) < 1e7
        return (curve, covariance) if is_full else None

    @cached_property
    def simulated(self) -> "Gaps | None":
        """At the percentiles of risk: for the fitted curve, and then for others that are as likely.

        Their coefficients are spread over the normal distribution by a lattice, and not at random.
        """
        if self._curve is None:
            return None
        (curve, covariance), rows = self._curve, self.of[logits]
        logit = rows.logit[::-1][
            quantile_places((rows.positive + rows.negative)[::-1], _PERCENTILES)
        ]
        moves = _lattice()[:, : len(covariance)] @ np.linalg.cholesky(covariance).T
        linear = (curve.fit.coefficients + moves) @ curve.design(logit).T
        sizes = np.abs(1 / (1 + np.exp(-linear.clip(-700))) - special.expit(logit))
        return replace(self, sizes=sizes, weights=np.ones_like(sizes))

    def is_within_chance(self) -> bool:
        """By Wald's test that the curve is the diagonal."""
        if self._curve is None:
            return False
        curve, covariance = self._curve
        diagonal = np.r_[curve.knots[:1].sum(), 1.0, np.zeros(len(covariance) - 2)]
        gap = curve.fit.coefficients - diagonal
        return bool(special.chdtrc(len(gap), gap @ np.linalg.solve(covariance, gap)) > _BY_CHANCE)

    @cached_property
    def _rising(self) -> list[Floats]:
        order = np.argsort(self.sizes, axis=-1)
        return [np.take_along_axis(each, order, -1) for each in (self.sizes, self.weights)]

    def quantile(self, share: float) -> Floats:
        sizes, weights = self._rising
        return np.take_along_axis(sizes, decisions.places_reached(weights, [share]), -1)[..., 0]


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def curve_gaps(of: Summaries) -> Gaps:
    rows = of[logits]
    if not len(rows.logit):
        nothing = np.full((*rows.left_out.shape, 1), np.nan)
        return Gaps(nothing, nothing, of)
    gaps = np.abs(decisions.smoothed(rows) - special.expit(rows.logit))
    return Gaps(gaps, rows.positive + rows.negative, of)


def _never_zero(of: Summaries) -> str:
    left_out = present(probability.calibration_slope.estimate_note)(of)
    by_chance = f"{BY_CHANCE} " * of[curve_gaps].is_within_chance()
    return f"Chance alone keeps it and its lower limit above 0. {by_chance}{left_out}"


def _of_the_curve(in_r: str, of_columns: str, **record: Any) -> Callable[[Formula], Measure]:
    """`in_r` takes each distance's `size` and `weight`, and `of_columns` each curve's in `x`."""

    def declared(formula: Formula) -> Measure:
        def bounds(gaps: Gaps, level: float) -> Bounds:
            if gaps.simulated is None:
                return np.asarray(np.nan), np.asarray(np.nan)
            found = formula(gaps.simulated)
            limits = np.quantile(found[1:], [(1 - level) / 2, (1 + level) / 2]) - found[0]
            low, high = (formula(gaps) + limits.clip([-1, 0], [0, 1])).clip(0, 1)
            return low, high

        r_bounds = f"by_simulated_curves(with(curve_gaps(), {in_r}), function(x) {of_columns})"
        return measure(
            family="probability",
            summary=curve_gaps,
            range=UNIT,
            better="lower",
            undefined=probability.calibration_slope.undefined,
            default=False,
            estimate_note=_never_zero,
            rests_on=probability.has_logit,
            interval_warning=probability.few_misses,
            beats="is better calibrated",
            interval=ClosedForm(
                "simulated curves", bounds, r_bounds, is_for_any_design=True, short_name="simulated"
            ),
            r=InR(None, f"with(curve_gaps(), {in_r})", source="stats", most_replicates=500),
            **record,
        )(formula)

    return declared


@_of_the_curve(
    "weighted.mean(size, weight)",
    "colMeans(x)",
    title="ICI",
    also_called="Eavg",
    formula="mean of |calibration curve − probability|",
    meaning="The integrated calibration index: how far a {predicted risk} lies from the observed "
    "one, on average.",
)
def ici(gaps: Gaps) -> Floats:
    return ratio(dot(gaps.sizes, gaps.weights), total(gaps.weights))


@_of_the_curve(
    "reached_at(size, weight, 0.5)",
    "ranked(x, 51)",
    title="E50",
    formula="median of |calibration curve − probability|",
    meaning="Half of the {predicted risks} lie within this distance of the observed ones.",
)
def e50(gaps: Gaps) -> Floats:
    return gaps.quantile(0.5)


@_of_the_curve(
    "reached_at(size, weight, 0.9)",
    "ranked(x, 91)",
    title="E90",
    formula="90th percentile of |calibration curve − probability|",
    meaning="Nine in ten {predicted risks} lie within this distance of the observed ones.",
)
def e90(gaps: Gaps) -> Floats:
    return gaps.quantile(0.9)


@_of_the_curve(
    "max(size)",
    "ranked(x, 101)",
    title="Emax",
    formula="maximum of |calibration curve − probability|",
    meaning="The worst distance of a {predicted risk} from the observed one. It is often at an end "
    "of the curve, where {rows} are few.",
)
def emax(gaps: Gaps) -> Floats:
    return np.asarray((gaps.sizes * (gaps.weights > 0)).max(axis=-1))


@summary(PROBABILITIES, of_event=True)
def lowess_gaps(of: Summaries) -> Floats:
    """Each row's distance from a lowess smooth of the outcomes, the curve of `rms::val.prob`."""
    is_too_many = of.weights is not None and of.weights.sum() > MOST_LOWESS_ROWS
    if is_too_many or len(of.rows.truth) > MOST_LOWESS_ROWS or not np.ptp(of.rows.score):
        return np.array([np.nan])
    repeats = 1 if of.weights is None else of.weights.astype(np.int64)
    risk, event = np.repeat([of.rows.score, events(of.rows)], repeats, axis=1)
    order = np.argsort(risk)
    return np.asarray(np.abs(risk[order] - lowess(risk[order], event[order])))


def lowess(x: Floats, y: Floats) -> Floats:
    """Cleveland's (1979) smoother of sorted `x`, without its robustness steps.

    Lines are fitted at points about a stride apart, and the values between are interpolated.
    """
    distinct, stride = np.unique(x), _STRIDE * (x[-1] - x[0])
    places = [0]
    while places[-1] < len(distinct) - 1:
        within = int(np.searchsorted(distinct, distinct[places[-1]] + stride, "right")) - 1
        places.append(max(within, places[-1] + 1))
    anchors = distinct[places]
    return np.interp(x, anchors, [_local_line(x, y, at) for at in anchors])


def _local_line(x: Floats, y: Floats, at: float) -> float:
    distance, neighbours = np.abs(x - at), max(2, int(_SPAN * len(x) + 1e-7))
    reach = np.partition(distance, neighbours - 1)[neighbours - 1]
    scaled = distance / reach if reach else np.sign(distance)
    weight = np.select([scaled <= 0.001, scaled <= 0.999], [1.0, (1 - scaled**3) ** 3])
    weight /= weight.sum()
    offset = x - weight @ x
    spread = weight @ offset**2
    is_spread = np.sqrt(spread) > 0.001 * (x[-1] - x[0])
    slope = (weight * offset) @ y / spread if is_spread else 0.0
    return float(weight @ y + slope * (at - weight @ x))


def _by_lowess(of: Measure, statistic: Callable[[Floats], Any], r: str) -> Measure:
    return replace(
        of,
        name=f"{of.name}_lowess",
        title=f"{of.title} (lowess)",
        also_called="",
        formula=of.formula.replace("calibration curve", "lowess curve"),
        summary=lowess_gaps,
        compute=lambda gaps: np.asarray(statistic(gaps)),
        undefined="it needs up to a million independent rows without weights, whose risks vary",
        independent_rows_only=True,
        estimate_note=None,
        rests_on=None,
        interval=None,
        why_no_interval=f"val.prob gives none; read that of the {of.title}",
        r=InR(None, r % "lowess_gaps()", source="stats"),
    )


ici_lowess = _by_lowess(ici, np.mean, "mean(%s)")
e90_lowess = _by_lowess(e90, partial(np.quantile, q=0.9), "quantile(%s, 0.9, na.rm = TRUE)")
emax_lowess = _by_lowess(emax, np.max, "max(%s)")


R_BINNED_GAP = (
    "sum(abs(rowsum(w * ({came_true} - {risk}), findInterval({risk}, 1:9 / 10, left.open = TRUE))))"
    " / sum(w)"
)


def binned_gap(risk: Floats, came_true: Flags, weights: Floats | None) -> Floats:
    """Return the expected calibration error of Naeini and others (2015).

    ECE = Σ (n_b / n) × |observed − predicted| over the bins (0, 0.1], ..., (0.9, 1].
    """
    weights = np.ones(len(risk)) if weights is None else weights
    gaps = sum_by(np.searchsorted(TENTHS, risk), weights * (came_true - risk), len(TENTHS) + 1)
    return ratio(total(np.abs(gaps)), total(weights))


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def _gap_in_bins(of: Summaries) -> Floats:
    return binned_gap(of.rows.score, events(of.rows), of.weights)


@measure(
    title="ECE",
    also_called="expected calibration error",
    family="probability",
    summary=_gap_in_bins,
    formula="mean of |observed − predicted| in ten bins of equal width, weighted by their {rows}; "
    "with three or more classes, of the accuracy and the highest probability",
    meaning="The expected calibration error: how far the probabilities lie from the observed "
    "shares, on average.",
    range=UNIT,
    better="lower",
    default=False,
    why_no_interval="chance alone keeps it above 0, by more in a smaller sample",
    r=InR(None, R_BINNED_GAP.format(risk="score", came_true="event")),
)
def ece(gap: Floats) -> Floats:
    return gap


class BandCounts(NamedTuple):
    """Events and other rows along the first axis, and bands along the second."""

    observed: Floats
    expected: Floats

    @property
    def degrees(self) -> int:
        """A band whose risks are all 0, or all 1, leaves nothing to chance."""
        return int(self.expected.all(axis=0).sum())

    @property
    def statistic(self) -> float:
        with np.errstate(all="ignore"):
            return float(np.nansum((self.observed - self.expected) ** 2 / self.expected))


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def band_counts(of: Summaries) -> BandCounts:
    codes, size, score = of[grading].codes, of[grading].size, of.rows.score
    weights = 1.0 if of.weights is None else of.weights
    observed = sum_by(codes + size * ~events(of.rows), of.weights, 2 * size).reshape(2, size)
    expected = [sum_by(codes, weights * risk, size) for risk in (score, 1 - score)]
    return BandCounts(observed, np.stack(expected))


def _weak_test(of: Summaries) -> str:
    counts = of[band_counts]
    sparse = int(((counts.expected < _FEWEST_EXPECTED) & counts.expected.all(axis=0)).any(0).sum())
    return (
        "The test misses real faults in a small sample and flags trivial ones in a large one, so "
        f"judge by the calibration curve. It has {counted(counts.degrees, 'degree')} of freedom, "
        "one for each band, as suits rows that the model was not fitted to."
        + f" The p-value is rough, as fewer than {_FEWEST_EXPECTED} rows of a class are expected "
        f"in {counted(sparse, 'band')}." * bool(sparse)
    )


@measure(
    title="p (Hosmer-Lemeshow)",
    also_called="Hosmer-Lemeshow p",
    family="probability",
    summary=band_counts,
    formula="P(χ² ≥ Σ (observed − expected)² / expected), over both classes in each band",
    meaning="A small value says that observed and {predicted risks} differ by more than chance. A "
    "large one does not show that they agree.",
    range=UNIT,
    better=None,
    undefined="it needs independent rows without sampling weights, and risks between 0 and 1",
    why_no_interval="a p-value is not an estimate",
    independent_rows_only=True,
    estimate_note=_weak_test,
    r=InR(None, "hosmer_lemeshow(band())"),
)
def hosmer_lemeshow_p_value(counts: BandCounts) -> Floats:
    degrees = counts.degrees
    return np.asarray(special.chdtrc(degrees, counts.statistic) if degrees else np.nan)
