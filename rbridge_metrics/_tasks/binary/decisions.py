"""What acting on a score gives, and the curves of its cutoffs and its calibration."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, ratio, sum_by, total, trapezoid
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.counts import Counts, Ranking
from rbridge_metrics._core.measure import UP_TO_ONE, InR, measure
from rbridge_metrics._core.probabilities import Calibration, Fit
from rbridge_metrics._core.summary import PROBABILITIES, Predictions, Summaries, summary
from rbridge_metrics._tasks.bands import Bands, share_method
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary import probability
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence, ranking
from rbridge_metrics._tasks.binary.thresholds import as_given
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.summaries import events

_CANDIDATES = 50_000
# Harrell's knot quantiles for a restricted cubic spline, and the events that each set needs.
_KNOT_QUANTILES = ((100, (0.05, 0.35, 0.65, 0.95)), (10, (0.1, 0.5, 0.9)), (0, ()))

_TN, _FP, _FN, _TP = _EVERY_ROW = range(4)
_SHARES = {  # the cell that counts, and the cells that it is a share of
    "sensitivity": (_TP, (_TP, _FN)),
    "specificity": (_TN, (_TN, _FP)),
    "precision": (_TP, (_TP, _FP)),
    "npv": (_TN, (_TN, _FN)),
}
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

    def design(self, probability: Floats) -> Floats:
        return self._design(special.logit(probability))

    def _design(self, logit: Floats) -> Floats:
        return np.column_stack([np.ones(len(logit)), *_spline(logit, self.knots)])

    def observed(self, probability: Floats) -> Floats:
        return np.asarray(special.expit(dot(self.design(probability), self.fit.coefficients)))

    def band(self, probability: Floats, covariance: Floats, level: float) -> list[Floats]:
        """Pointwise limits."""
        return self._limits(self.design(probability), covariance, special.ndtri((1 + level) / 2))

    def simultaneous_band(self, logit: Floats, level: float) -> list[Floats]:
        """Scheffé's limits, which hold at all risks at once."""
        errors = np.sqrt(special.chdtri(len(self.fit.coefficients), 1 - level))
        return self._limits(self._design(logit), self.fit.covariance, errors)

    def _limits(self, design: Floats, covariance: Floats, errors: float) -> list[Floats]:
        margin = errors * np.sqrt(np.maximum(dot(design @ covariance, design), 0.0))
        linear = dot(design, self.fit.coefficients)
        return [special.expit(linear - margin), special.expit(linear + margin)]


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


class Decision(NamedTuple):
    counts: Counts
    threshold: float


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def decision(of: Summaries) -> Decision:
    threshold = of.rows.threshold
    counts = of[ranking].counts_at(np.array([threshold]))
    return Decision(counts.map(lambda cell: cell[..., 0]), threshold)


@measure(
    title="Net benefit at stated prevalence",
    family="probability",
    summary=decision,
    parameter="prevalence",
    formula="sens × prev − (1 − spec) × (1 − prev) × t / (1 − t), at threshold t",
    meaning="The net benefit where the event has the stated prevalence, as when cases and "
    "controls were sampled apart.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or only one class is observed",
    r=InR(None, "benefit_at_prevalence(threshold)"),
)
def net_benefit_at_prevalence(at: Decision, stated: float) -> Floats:
    return probability.benefit(at_prevalence(at.counts, stated), at.threshold)


def decision_curve(ranked: Ranking, model: Predictions) -> dict[str, Any]:
    """Over the range of the risks, and of any thresholds that were chosen."""
    rising = np.stack([ranked.positive + ranked.negative, ranked.positive])[:, ::-1]
    risks = ranked.scores[::-1][places_reached(rising, [_MOST_ROWS_BELOW])]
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


class _Limits(NamedTuple):
    estimate: float
    low: float
    high: float


def at_thresholds(sample: Sample, summaries: Summaries, level: float) -> Iterator[dict[str, Any]]:
    model = summaries.rows.model
    for threshold in model.thresholds:
        cells = 2 * events(summaries.rows).view(np.int8) + (summaries.rows.score >= threshold)
        for name, limits, method in _figures(sample, model, cells, threshold, level):
            place = {"threshold": as_given(threshold, model), "measure": [name]}
            yield place | limits._asdict() | {"method": method}


def _figures(
    sample: Sample, model: Predictions, cells: Codes, threshold: float, level: float
) -> Iterator[tuple[str, _Limits, str]]:
    weight, method = sum_by(cells, sample.row_weights, 4), share_method(sample)

    def share(cell: int, among: Any) -> _Limits:
        trials = weight[list(among)].sum()
        estimate = float(ratio(weight[cell], trials))
        if not sample.is_independent:
            inside = Bands(sample, np.isin(cells, among).astype(np.intp), 2)
            trials = inside.trials(cells == cell, level)[1]
        if np.isnan(estimate * trials):
            return _Limits(estimate, np.nan, np.nan)
        return _Limits(estimate, *map(float, exact_binomial(estimate * trials, trials, level)))

    yield from ((name, share(*parts), method) for name, parts in _SHARES.items())
    if not model.is_probability or not 0 <= threshold < 1:
        return
    odds, method = threshold / (1 - threshold), f"MOVER, from {method}"
    gain, loss = share(_TP, _EVERY_ROW), share(_FP, _EVERY_ROW)
    both = gain.estimate * loss.estimate
    opposed = np.sqrt(both / (1 - gain.estimate) / (1 - loss.estimate)) if both else 0.0
    yield "net_benefit", _difference(gain, 1.0, loss, odds, -opposed), method
    if model.prevalence is not None:
        stated = model.prevalence
        gain, loss = share(_TP, (_TP, _FN)), share(_FP, (_FP, _TN))
        limits = _difference(gain, stated, loss, odds * (1 - stated), 0.0)
        yield net_benefit_at_prevalence.name, limits, method


def _difference(gain: _Limits, worth: float, loss: _Limits, cost: float, r: float) -> _Limits:
    """worth × gain − cost × loss, with limits recovered from theirs (Zou and Donner)."""

    def reach(gained: float, lost: float) -> float:
        a, b = worth * abs(gained - gain.estimate), cost * abs(lost - loss.estimate)
        return float(np.sqrt(a * a + b * b - 2 * r * a * b))

    net = worth * gain.estimate - cost * loss.estimate
    return _Limits(net, net - reach(gain.low, loss.high), net + reach(gain.high, loss.low))
