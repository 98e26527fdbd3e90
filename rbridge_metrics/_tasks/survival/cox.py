"""The calibration slope of a Cox model (van Houwelingen 2000).

If hazards are proportional, ln(−ln(1 − risk)) is the log hazard ratio up to a constant. So a Cox
regression of the follow-up on it has a slope of 1 if the risks are spread rightly.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats, dot, ratio, sum_by
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.influence import standard_errors
from rbridge_metrics._core.measure import ANY, ClosedForm, Influence, InR, StandardError, measure
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.binary.recalibration import has_logit
from rbridge_metrics._tasks.survival.censoring import (
    FollowUp,
    Timeline,
    follow_up,
    ratio_or_zero,
    sums_onwards,
    timeline_of,
)
from rbridge_metrics._tasks.survival.outputs import (
    RISKS_OF_SOLE_EVENT,
    SurvivalPredictions,
    horizon_of,
    time_of,
)

_MOST_STEPS = 100
_MOST_TERMS = 5_000_000  # with more events than this, tied ones leave several at a time


class RiskSets(NamedTuple):
    """For each term of the likelihood, the rows at risk under the weights exp(slope × x)."""

    total: Floats
    mean: Floats  # of x
    mean_square: Floats


@dataclass(frozen=True)
class CoxFit:
    """Cox's (1972) regression on one covariate `x`, with Efron's (1977) handling of ties.

    Its partial likelihood has a term for each event. Of d events at one time, the k-th term's risk
    set has lost k / d of each of those d rows.
    """

    follow_up: FollowUp
    x: Floats
    # For each term.
    step: Codes  # its time
    share_gone: Floats  # k / d
    weight: Floats  # the mean weight of that time's events
    slope: float = 0.0

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, follow_up: FollowUp, x: Floats, repeats: Floats) -> "CoxFit | None":
        """Fit the slope by Newton's method. Return None if the likelihood has no maximum."""
        timeline = follow_up.timeline
        for direction in (x, -x):
            if _is_highest_at_risk(timeline, direction)[timeline.is_event].all():
                return None
        fit = cls._with_terms(follow_up, x, repeats)
        # A change of this size moves the hazard ratio between the extreme rows by a factor of e³.
        unit = 3 / np.ptp(x)
        sum_at_events = dot(follow_up.weights * timeline.is_event, x)
        # The score falls as the slope rises, so each step narrows the range that has the maximum.
        lowest, highest = -np.inf, np.inf
        for _ in range(_MOST_STEPS):
            score = sum_at_events - dot(fit.weight, fit._risk_sets.mean)
            change = float(ratio(score, fit.information))
            if abs(change) < 1e-8 * unit:
                return replace(fit, slope=fit.slope + change)
            lowest, highest = (fit.slope, highest) if score > 0 else (lowest, fit.slope)
            slope = fit.slope + float(np.clip(change, -4 * unit, 4 * unit))
            # Where a few risks lie far from the rest, Newton's steps would swing for ever.
            fit = replace(fit, slope=slope if lowest < slope < highest else (lowest + highest) / 2)
        return None

    @classmethod
    def _with_terms(cls, follow_up: FollowUp, x: Floats, repeats: Floats) -> "CoxFit":
        """Return the likelihood's terms, at a slope of 0."""
        timeline = follow_up.timeline
        events = sum_by(timeline.step, repeats * timeline.is_event, len(timeline.times))
        thinning = min(1, _MOST_TERMS / max(events.sum(), 1))
        terms = np.ceil(events * thinning).astype(np.intp)  # at each time
        step = np.repeat(np.arange(len(terms)), terms)
        terms_before = (terms.cumsum() - terms)[step]
        return cls(
            follow_up=follow_up,
            x=x,
            step=step,
            share_gone=(np.arange(len(step)) - terms_before) / terms[step],
            weight=follow_up.at_each_time(timeline.is_event)[step] / terms[step],
        )

    @cached_property
    def _risk_sets(self) -> RiskSets:
        def over_risk_sets(values: Floats) -> Floats:
            at_risk = sums_onwards(self.follow_up.at_each_time(values))[self.step]
            of_events = self.follow_up.at_each_time(values * self.follow_up.timeline.is_event)
            return at_risk - self.share_gone * of_events[self.step]

        hazard_ratio = np.exp(self.slope * self.x)
        total = over_risk_sets(hazard_ratio)
        return RiskSets(
            total=total,
            mean=over_risk_sets(hazard_ratio * self.x) / total,
            mean_square=over_risk_sets(hazard_ratio * self.x * self.x) / total,
        )

    @cached_property
    def information(self) -> float:
        """The sum over the terms of the variance of x in the risk set."""
        return float(dot(self.weight, self._risk_sets.mean_square - self._risk_sets.mean**2))

    def score_residuals(self) -> Floats:
        """Return each row's part of the score: ∫ (x − the risk set's mean) dM, for its martingale
        M.

        Divided by the information, that is its influence on the slope (Lin and Wei 1989).
        """
        timeline, risk_sets = self.follow_up.timeline, self._risk_sets

        def by_time(of_terms: Floats) -> Floats:
            return sum_by(self.step, of_terms * self.weight, len(timeline.times))

        def over_its_hazard(of_terms: Floats) -> Floats:
            """Integrate over the baseline hazard, for as long as each row is at risk."""
            per_weight_at_risk = of_terms / risk_sets.total
            until_its_time = by_time(per_weight_at_risk).cumsum()[timeline.step]
            once_gone = by_time(per_weight_at_risk * self.share_gone)[timeline.step]
            return np.asarray(until_its_time - once_gone * timeline.is_event)

        ones = np.ones(1)
        mean_at_its_time = ratio_or_zero(by_time(risk_sets.mean), by_time(ones))[timeline.step]
        observed = timeline.is_event * (self.x - mean_at_its_time)
        expected = np.exp(self.slope * self.x) * (
            self.x * over_its_hazard(ones) - over_its_hazard(risk_sets.mean)
        )
        return np.asarray(observed - expected)


def _is_highest_at_risk(timeline: Timeline, x: Floats) -> Flags:
    """Return which rows have the highest x of those at risk at their time."""
    highest_at_each_time = np.full(len(timeline.times), -np.inf)
    np.maximum.at(highest_at_each_time, timeline.step, x)
    highest_at_risk = np.maximum.accumulate(highest_at_each_time[::-1])[::-1]
    return np.asarray(x == highest_at_risk[timeline.step])


class Slope(NamedTuple):
    """A Cox slope and its standard error."""

    estimate: float = np.nan
    error: float = np.nan


@summary(RISKS_OF_SOLE_EVENT)
def cox_fit(summaries: Summaries) -> Slope:
    """Return the slope over the follow-up to the horizon, of the rows whose risk is not 0 or 1.

    With weights or subjects, the standard error is the robust one.
    """
    rows, horizon = summaries.rows, horizon_of(summaries.rows)
    kept = np.flatnonzero(has_logit(rows))
    kept = kept[np.argsort(timeline_of(rows).step[kept])].astype(np.int32)  # by time, for speed
    log_hazard = np.log(-np.log1p(-score_of(rows)[kept]))
    log_hazard -= log_hazard[:1].sum()  # so that equal risks are exactly 0
    is_case = timeline_of(rows).is_case(horizon)[kept]
    timeline = Timeline.of(np.minimum(time_of(rows)[kept], horizon), is_case, ~is_case)

    weights = summaries[follow_up].weights[kept]
    observations = SurvivalPredictions.of(rows.model).observations
    repeats = weights if observations is None else observations[kept]
    fit = CoxFit.of(FollowUp(timeline, weights), log_hazard, repeats)
    if fit is None:
        return Slope()
    if summaries.design is None or summaries.design.is_independent:
        return Slope(fit.slope, fit.information**-0.5)
    influence = np.zeros((1, len(rows.truth)))
    influence[0, kept] = fit.score_residuals() / fit.information
    (error,) = standard_errors(Influence(influence), summaries.design, is_corrected=False)
    return Slope(fit.slope, error)


@measure(
    title="Cox slope",
    also_called=("Cox calibration slope",),
    family="probability",
    summary=cox_fit,
    formula="b in a Cox model of follow-up to the horizon on ln(−ln(1 − risk))",
    meaning="Ideally 1; below 1 the {predicted risks} vary too much, and above 1 too little. "
    "It is the calibration slope that papers on Cox models report.",
    range=ANY,
    better=None,
    ideal=1,
    undefined="the risks do not vary, or order the events perfectly",
    interval=ClosedForm(
        "Wald",
        lambda slope, level: normal_interval(slope.estimate, slope.error, level),
        r="confint(cox(), level = level)",
        is_for_any_design=True,
        source="survival",
        usual_r="confint(survival::coxph(survival::Surv(pmin(time, horizon), event) ~ "
        "log(-log(1 - score))), level = level)",
        r_takes_counts=True,
    ),
    error=StandardError(
        lambda slope: slope.error,
        r="sqrt(vcov(cox()))",
        method="fitted model",
        is_for_any_design=True,
        source="survival",
    ),
    is_resampled=False,
    rests_on=has_logit,
    r=InR(None, "coef(cox())", source="survival", takes_counts=False),
)
def cox_slope(slope: Slope) -> Floats:
    return np.asarray(slope.estimate)
