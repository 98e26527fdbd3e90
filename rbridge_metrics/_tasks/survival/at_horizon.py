"""The measures at the horizon: the binary task's, under the weights that make up for censoring.

The time-dependent AUC, for one, is the ordinary weighted AUC of the cases against the controls,
each weighted by 1 / G (Uno and others 2007; Blanche and others 2013). Its standard error takes
three steps:

1. The binary measure gives each known row's influence, as if those weights were fixed.
2. `AtHorizon.influence` multiplies that by 1 / G, and adds every row's influence through G.
   For the AUC and the Brier score that is the influence on Nelson and Aalen's form of G, as in
   `riskRegression::Score`. For the other measures it is that on Kaplan and Meier's.
3. `standard_errors` sums the squares, by subject if there are subjects, and multiplies by
   n / (n − 1) before it takes the root.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, dot, over_blocks
from rbridge_metrics._core.estimates import main_position, values_of
from rbridge_metrics._core.losses import Losses
from rbridge_metrics._core.measure import (
    DEFINITION,
    ClosedForm,
    DeltaMethod,
    Influence,
    InR,
    Measure,
)
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.scales import SCALES, ScaleName, normal_quantiles
from rbridge_metrics._core.summary import Need, Summaries, Summary, summary
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.binary.probability import SQUARED_ERROR
from rbridge_metrics._tasks.binary.summaries import event_counts, ranking
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.summaries import losses
from rbridge_metrics._tasks.survival import cox
from rbridge_metrics._tasks.survival.censoring import follow_up
from rbridge_metrics._tasks.survival.horizon import (
    BY_THE_HORIZON,
    SHARE_METHOD,
    AtHorizon,
    at_horizon,
    share_with_limits,
    thin_follow_up,
)
from rbridge_metrics._tasks.survival.outputs import (
    AT_THRESHOLD,
    HORIZON,
    RISKS,
    has_competing_events,
)

_UNFOLLOWED = "no row is followed beyond the horizon"
_MOST_REPLICATES_IN_R = 500
_R_SCORE = """{
    library(prodlim)
    library(survival)
    riskRegression::Score(list(score), Hist(time, status) ~ 1,
      data.frame(time, status = pmin(truth - 1, 2)), times = horizon, cause = 1,
      metrics = "%(metric)s", null.model = FALSE, conf.int = level
    )$%(metric)s$score[, c(lower, upper)]
  }"""


def _under_ipcw(name: str, need: Need, of_binary: Summary[Any] | None = None) -> Measure:
    """Return the binary task's measure of this name, computed on the weighted known rows.

    Its closed forms assume fixed weights, so it keeps only its delta method. `of_binary` takes the
    place of its own summary.
    """
    binary = Binary.measures[name]
    inner = of_binary or binary.summary

    def on_known_rows(function: Callable[[Summaries], Any] | None) -> Any:
        return function and (lambda summaries: function(summaries[at_horizon].binary))

    return replace(
        binary,
        summary=Summary(lambda summaries: summaries[at_horizon].binary[inner], need),
        undefined=f"{binary.undefined}, or {_UNFOLLOWED}" if binary.undefined else _UNFOLLOWED,
        estimate_note=on_known_rows(binary.estimate_note),
        may_be_chance=on_known_rows(binary.may_be_chance),
        interval=None,
        error=None,
        paired=None,
        delta=_allowing_for_censoring(binary) if binary.delta else None,
        interval_warning=thin_follow_up,
        r=InR(
            None,
            f"at_horizon({binary.r.plain})",
            source=DEFINITION if binary.r.call else binary.r.source,
            most_replicates=_MOST_REPLICATES_IN_R,
        ),
    )


def _allowing_for_censoring(binary: Measure, by_nelson_aalen: bool = False) -> DeltaMethod:
    """Return a binary measure's delta method, with the influence that goes through G added."""
    delta = present(binary.delta)

    def influence(_: Measure, summaries: Summaries) -> Influence:
        at = summaries[at_horizon]
        on_figures = delta.influence(binary, at.binary)
        (among_known,) = on_figures.of_rows(main_position(binary, BY_THE_HORIZON))
        return at.influence(among_known, by_nelson_aalen)

    def holds(summaries: Summaries) -> bool:
        return delta.holds is None or delta.holds(summaries[at_horizon].binary)

    of_binary = delta.r.replace("{figure}", binary.r.plain)
    r = f"censored({of_binary}, TRUE)" if by_nelson_aalen else f"censored({of_binary})"
    return DeltaMethod(influence, r, scale=delta.scale, holds=holds, unless=delta.unless)


def _checked_by_score(measure: Measure, metric: str, delta: DeltaMethod) -> Measure:
    """Return a measure whose figure, limits and contrasts R takes from `riskRegression::Score`."""
    plain = measure.r.plain
    return replace(
        measure,
        r=replace(
            measure.r, call=f'either(score_of("{metric}"), {plain})', source="riskRegression"
        ),
        delta=replace(
            delta,
            r=f'by_score("{metric}", {delta.r})',
            source="riskRegression",
            usual_r=_R_SCORE % {"metric": metric},
        ),
    )


# The observed risk.


def _observed_risk(at: AtHorizon) -> Floats:
    """Return the IPCW share of cases, which is Kaplan and Meier's or Aalen and Johansen's risk."""
    calling_all = at.binary[ranking].counts(slice(-1, None))
    return Binary.measures["prevalence"](calling_all)[..., 0]


def _influence_on_risk(at: AtHorizon) -> Influence:
    """Return the influence on the observed risk. Under fixed weights it is (case − risk) / n."""
    return at.influence((at.binary.rows.truth - _observed_risk(at)) / at.follow_up.weights.sum())


def _as_in_survfit(
    method: str, scale: ScaleName, with_competing: bool, otherwise: ClosedForm | None = None
) -> ClosedForm:
    """Declare `survfit`'s interval of the risk, for rows with competing events or without."""

    def bounds(at: AtHorizon, level: float) -> Bounds:
        (influence,) = _influence_on_risk(at).values
        error = np.sqrt(dot(at.follow_up.weights, influence**2))  # which is Greenwood's
        low, high = SCALES[scale].limits(_observed_risk(at), error, normal_quantiles(level))
        return np.maximum(low, 0.0), np.minimum(high, 1.0)

    return ClosedForm(
        method,
        bounds,
        r=f'either(survfit_limits(), wald(observed_risk(), "{scale}", 0:1))',
        otherwise=otherwise,
        exists=lambda rows: has_competing_events(rows) == with_competing,
        short_name="survfit",
        source="survival",
    )


prevalence = replace(
    _under_ipcw("prevalence", HORIZON),
    title="Observed risk",
    formula="1 − the Kaplan-Meier curve at the horizon; with competing events, Aalen and "
    "Johansen's cumulative incidence",
    meaning="The share of {rows} that have the event by the horizon, allowing for censoring.",
    summary=at_horizon,
    compute=_observed_risk,
    interval=ClosedForm(
        SHARE_METHOD,
        lambda at, level: share_with_limits(at, at.is_case, level)[1],
        r="share(event)[-1]",
        is_for_small_samples=True,
        short_name="exact",
        otherwise=_as_in_survfit(
            "Greenwood",
            "log complement",
            with_competing=False,
            otherwise=_as_in_survfit("Aalen-Johansen", "log", with_competing=True),
        ),
    ),
    delta=DeltaMethod(
        lambda _, summaries: _influence_on_risk(summaries[at_horizon]),
        r="observed_risk()",
        scale="log",
        source="survival",
        is_corrected=False,
    ),
    r=InR(
        "risk_by(survival::survfit(states() ~ 1, weights = w, se.fit = FALSE, timefix = FALSE))",
        "at_horizon(weighted.mean(event, w))",
        source="survival",
    ),
)


# Discrimination and overall accuracy.

auc = _checked_by_score(
    replace(
        _under_ipcw("auc", HORIZON),
        formula="P(a {row} with the event by the horizon scores above one without), ties counting "
        "half, under censoring weights",
        undefined="it needs rows with the event by the horizon, and rows followed beyond it",
    ),
    metric="AUC",
    delta=_allowing_for_censoring(Binary.measures["auc"], by_nelson_aalen=True),
)


def _influence_on_brier(_: Measure, summaries: Summaries) -> Influence:
    """Return the influence on Σ loss / G over n (Graf and others 1999).

    The divisor is the rows and not their IPCW weights, as in `Score`. The two are equal, but do not
    have the same influence when G is Nelson and Aalen's.
    """
    at, n = summaries[at_horizon], summaries[follow_up].weights.sum()
    known = at.binary.rows
    squares = over_blocks(lambda rows: SQUARED_ERROR.of(known.block(rows)), len(known.truth))
    on_sum = at.influence(np.concatenate(squares) / n, by_nelson_aalen=True).values
    return Influence(on_sum - Binary.measures["brier"](at.binary[losses]) / n)


brier = _checked_by_score(
    replace(
        _under_ipcw("brier", RISKS),
        formula="mean of (risk − event by the horizon)², under censoring weights",
    ),
    metric="Brier",
    delta=DeltaMethod(_influence_on_brier, r="censored_brier()"),
)

scaled_brier = _under_ipcw("scaled_brier", RISKS)
scaled_brier = replace(
    scaled_brier,
    formula="1 − Brier / (observed risk × (1 − observed risk))",
    meaning="The share of squared error that is saved over giving every {row} the same risk. It is "
    "also called the index of prediction accuracy (IPA).",
    tested_as=brier,
    r=replace(
        scaled_brier.r,
        call=f'either(score_of("Brier", "IPA"), {scaled_brier.r.plain})',
        source="riskRegression",
    ),
)


# Calibration.


@summary(RISKS)
def _observed_and_expected(summaries: Summaries) -> Losses:
    """Return the losses with the expected events of all rows, since censoring hides no risk."""
    expected = dot(summaries[follow_up].weights, score_of(summaries.rows))
    sums = summaries[at_horizon].binary[losses]
    return replace(sums, expected_events=np.where(sums.weight > 0, expected, np.nan))


def _influence_on_oe_ratio(measure: Measure, summaries: Summaries) -> Influence:
    """Return the influence on O / E, which is (that on O − O / E × that on E) / E."""
    weights, risk = summaries[follow_up].weights, score_of(summaries.rows)
    expected = dot(weights, risk) / weights.sum()
    on_observed = _influence_on_risk(summaries[at_horizon]).values
    through_expected = values_of(measure, summaries) * (risk - expected) / weights.sum()
    return Influence((on_observed - through_expected) / expected)


oe_ratio = replace(
    _under_ipcw("oe_ratio", RISKS),
    summary=_observed_and_expected,
    formula="observed risk / mean {predicted risk}",
    delta=DeltaMethod(
        _influence_on_oe_ratio, r="over_expected(observed_risk())", scale="log", source="survival"
    ),
    r=InR(
        f"{prevalence.r.call} / weighted.mean(score, w)",
        f"{prevalence.r.plain} / weighted.mean(score, w)",
        source="survival",
    ),
)
calibration_intercept = _under_ipcw("calibration_intercept", RISKS)
calibration_slope = _under_ipcw("calibration_slope", RISKS)

# Its simulated curves allow for any weights, though not for their being estimated.
_SIMULATED_CURVES = present(Binary.measures["ici"].interval)
ici = replace(
    _under_ipcw("ici", RISKS),
    interval=replace(_SIMULATED_CURVES, r=f"at_horizon({_SIMULATED_CURVES.r})"),
)
cox_slope = cox.cox_slope  # so that tables list it with these


# At a threshold.


def _share(name: str) -> Measure:
    """Return a binary proportion at the threshold, with the interval of `share_with_limits`."""
    binary = Binary.measures[name]

    def bounds(at: AtHorizon, level: float) -> Bounds:
        is_hit = binary(at.cells_of_each_row())
        return share_with_limits(at, is_hit, level)[1]

    is_hit_in_r = binary.r.plain.format(tally="each_row(threshold)")
    return replace(
        _under_ipcw(name, AT_THRESHOLD),
        summary=Summary(lambda summaries: summaries[at_horizon], AT_THRESHOLD),
        compute=lambda at: binary(at.binary[event_counts]),
        interval=ClosedForm(
            SHARE_METHOD, bounds, r=f"share({is_hit_in_r})[-1]", short_name="exact"
        ),
    )


net_benefit = _under_ipcw("net_benefit", RISKS)
standardised_net_benefit = replace(
    _under_ipcw("standardised_net_benefit", RISKS), tested_as=net_benefit
)
net_benefit_gain = replace(_under_ipcw("net_benefit_gain", RISKS), tested_as=net_benefit)
sensitivity = _share("sensitivity")
specificity = _share("specificity")
precision = _share("precision")
npv = _share("npv")
f1 = _under_ipcw("f1", AT_THRESHOLD, event_counts)
youden = _under_ipcw("youden", AT_THRESHOLD)
