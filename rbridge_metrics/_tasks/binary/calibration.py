"""How far the predicted risks lie from the observed ones: along the curve, and band by band."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, dot, ratio, sum_by, total
from rbridge_metrics._core.measure import (
    UNIT,
    ClosedForm,
    Formula,
    InR,
    Measure,
    NoInterval,
    measure,
)
from rbridge_metrics._core.probabilities import Calibration
from rbridge_metrics._core.summary import PROBABILITIES, Summaries, summary
from rbridge_metrics._errors import counted
from rbridge_metrics._tasks.binary import decisions, probability
from rbridge_metrics._tasks.binary.at_threshold import logits
from rbridge_metrics._tasks.binary.grades import grading
from rbridge_metrics._tasks.classes.summaries import events

_FEWEST_EXPECTED = 5  # in a cell, for the chi-squared approximation


@dataclass(frozen=True)
class Gaps:
    """At each distinct risk, its distance from the calibration curve and its weight."""

    sizes: Floats
    weights: Floats
    rows: Calibration

    @cached_property
    def _curve(self) -> decisions.CalibrationCurve | None:
        return decisions.CalibrationCurve.of(self.rows)

    def within_band(self, level: float) -> tuple["Gaps", "Gaps"]:
        """The least and the greatest distances that the curve's simultaneous band allows."""
        if self._curve is None:
            return self, self
        risk = special.expit(self.rows.logit)
        low, high = (end - risk for end in self._curve.simultaneous_band(self.rows.logit, level))
        least, greatest = np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)
        return replace(self, sizes=least), replace(self, sizes=greatest)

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
        return Gaps(nothing, nothing, rows)
    gaps = np.abs(decisions.smoothed(rows) - special.expit(rows.logit))
    return Gaps(gaps, rows.positive + rows.negative, rows)


def _never_zero(of: Summaries) -> str:
    left_out = probability.calibration_slope.estimate_note
    return f"Chance alone keeps the estimate above 0. {left_out(of) if left_out else ''}"


def _of_the_curve(in_r: str, **record: Any) -> Callable[[Formula], Measure]:
    """Each grows with every distance, so the band's distances bound it. `in_r` takes `size`."""

    def declared(formula: Formula) -> Measure:
        def bounds(gaps: Gaps, level: float) -> Bounds:
            least, greatest = gaps.within_band(level)
            return formula(least), formula(greatest)

        r_bounds = f"with(curve_gaps(), sapply(within_band(level), function(size) {in_r}))"
        return measure(
            family="probability",
            summary=curve_gaps,
            range=UNIT,
            better="lower",
            undefined=probability.calibration_slope.undefined,
            default=False,
            estimate_note=_never_zero,
            beats="is better calibrated",
            is_inflated=True,
            interval=ClosedForm("Scheffé band", bounds, r_bounds, short_name="scheffe"),
            r=InR(None, f"with(curve_gaps(), {in_r})"),
            **record,
        )(formula)

    return declared


@_of_the_curve(
    "weighted.mean(size, weight)",
    title="ICI",
    also_called="Eavg",
    formula="mean of |calibration curve − probability|",
    meaning="The integrated calibration index: how far a predicted risk lies from the observed "
    "one, on average.",
)
def ici(gaps: Gaps) -> Floats:
    return ratio(dot(gaps.sizes, gaps.weights), total(gaps.weights))


@_of_the_curve(
    "reached_at(size, weight, 0.5)",
    title="E50",
    formula="median of |calibration curve − probability|",
    meaning="Half of the predicted risks lie within this distance of the observed ones.",
)
def e50(gaps: Gaps) -> Floats:
    return gaps.quantile(0.5)


@_of_the_curve(
    "reached_at(size, weight, 0.9)",
    title="E90",
    formula="90th percentile of |calibration curve − probability|",
    meaning="Nine in ten predicted risks lie within this distance of the observed ones.",
)
def e90(gaps: Gaps) -> Floats:
    return gaps.quantile(0.9)


@_of_the_curve(
    "max(size)",
    title="Emax",
    formula="maximum of |calibration curve − probability|",
    meaning="The worst distance of a predicted risk from the observed one. It is often at an end "
    "of the curve, where rows are few.",
)
def emax(gaps: Gaps) -> Floats:
    return np.asarray((gaps.sizes * (gaps.weights > 0)).max(axis=-1))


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
    meaning="A small value says that observed and predicted risks differ by more than chance. A "
    "large one does not show that they agree.",
    range=UNIT,
    better=None,
    undefined="it needs independent rows without sampling weights, and risks between 0 and 1",
    interval=NoInterval("a p-value is not an estimate"),
    independent_rows_only=True,
    estimate_note=_weak_test,
    r=InR(None, "hosmer_lemeshow(band())"),
)
def hosmer_lemeshow_p_value(counts: BandCounts) -> Floats:
    degrees = counts.degrees
    return np.asarray(special.chdtrc(degrees, counts.statistic) if degrees else np.nan)
