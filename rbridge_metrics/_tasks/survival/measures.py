"""The concordance, and the binary task's measures under censoring weights."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, dot
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.estimates import main_position, values_of
from rbridge_metrics._core.influence import SCALES, normal_quantiles
from rbridge_metrics._core.measure import (
    ANY,
    DEFINITION,
    UNIT,
    ClosedForm,
    DeltaMethod,
    Influence,
    InR,
    Measure,
    measure,
)
from rbridge_metrics._core.probabilities import Losses
from rbridge_metrics._core.summary import HORIZON, Need, Summaries, Summary, present, summary
from rbridge_metrics._tasks.binary.at_threshold import event_counts, ranking
from rbridge_metrics._tasks.binary.probability import SQUARED, has_logit
from rbridge_metrics._tasks.binary.ranking import somers_d
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.summaries import losses
from rbridge_metrics._tasks.survival.censoring import Pairs
from rbridge_metrics._tasks.survival.summaries import (
    AT_A_THRESHOLD,
    AT_THRESHOLD,
    BY_THE_HORIZON,
    SHARE_METHOD,
    AtHorizon,
    at_horizon,
    cases,
    cause_specific_pairs,
    cox_fit,
    each_row,
    equal_pairs,
    follow_up,
    has_competing,
    inflated_pairs,
    share_with_limits,
    with_censoring,
)
from rbridge_metrics._tasks.survival.tables import thin_follow_up

_JACKKNIFE = "infinitesimal jackknife"
RISKS = Need(lambda model: model.is_probability, "a {horizon}, and a {score} from 0 to 1")
_R_CONCORDANCE = (
    "with(survival::concordance(survival::Surv(%s, truth == 2) ~ score, reverse = TRUE, "
    "ymax = horizon), concordance + qnorm((1 + c(-1, 1) * level) / 2) * sqrt(var))"
)
_R_SCORE = """{
    library(prodlim)
    library(survival)
    riskRegression::Score(list(score), Hist(time, status) ~ 1,
      data.frame(time, status = pmin(truth - 1, 2)), times = horizon, cause = 1,
      metrics = "%s", null.model = FALSE, conf.int = level)$%s$score[, c(lower, upper)]
  }"""
_UNFOLLOWED = "no row is followed beyond the horizon"


def _varies(pairs: Pairs) -> bool:
    return pairs.error(pairs.influence) > 1e-12


def _limits(scale: str, pairs: Pairs, level: float) -> Bounds:
    error, quantiles = pairs.error(pairs.influence), normal_quantiles(level)
    low, high = SCALES[scale].limits(pairs.concordance, error, quantiles)
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _as_in_survival(pairs: Summary[Pairs], fit: str, usual: str = "") -> dict[str, Any]:
    """The part of a measure's record that follows from how its pairs are weighted."""
    by_pairs: dict[str, Any] = {"source": "survival", "holds": _varies}
    wald = ClosedForm(
        _JACKKNIFE,
        partial(_limits, "identity"),
        f"wald({fit}, ends = 0:1)",
        usual_r=usual and _R_CONCORDANCE % usual,
        short_name="wald",
        **by_pairs,
    )
    logit = f'wald({fit}, "logit")'
    return {
        "family": "ranking",
        "summary": pairs,
        "range": UNIT,
        "better": "higher",
        "beats": "discriminates better",
        "by_chance": 0.5,
        "undefined": "no row has the event while another is still followed",
        "interval": ClosedForm(
            f"{_JACKKNIFE}, logit",
            partial(_limits, "logit"),
            logit,
            otherwise=wald,
            is_for_small_samples=True,
            short_name="logit",
            **by_pairs,
        ),
        "delta": DeltaMethod(
            lambda _, of: Influence(of[pairs].influence[None]),
            fit,
            source="survival",
            is_corrected=False,
        ),
        "r": InR(None, f"{fit}$estimate", source="survival", most_replicates=500),
    }


@measure(
    title="Harrell's C",
    also_called="concordance, concordance index, concordance_survival, Harrell's C, c statistic",
    aliases=("concordance",),
    formula="P(the {row} with the earlier event scores higher), ties counting half, over the pairs "
    "whose order is seen by the horizon; any competing events count as never having the event",
    meaning="The chance that the {row} with the earlier event has the higher {predicted risk}; "
    "0.5 is chance and 1 perfect.",
    **_as_in_survival(
        equal_pairs, "concordance_of(with_controls())", "ifelse(truth > 2, max(time), time)"
    ),
)
def c_index(pairs: Pairs) -> Floats:
    return pairs.concordance


@measure(
    title="Uno's C",
    also_called="Uno's C",
    formula="Harrell's C with each pair weighted by 1 / G², where G is the chance of being "
    "uncensored just before its event",
    meaning="What Harrell's C would be if no {row} were censored.",
    **_as_in_survival(inflated_pairs, "uno_c()"),
)
def c_index_uno(pairs: Pairs) -> Floats:
    return pairs.concordance


@measure(
    title="Cause-specific C",
    formula="Harrell's C with competing events counted as censoring",
    meaning="How well the scores order the hazard of the event among the {rows} still at risk.",
    default=False,
    **_as_in_survival(cause_specific_pairs, "concordance_of(outcome())"),
)
def c_index_cause_specific(pairs: Pairs) -> Floats:
    return pairs.concordance


dxy = somers_d(
    c_index,
    name="dxy",
    title="Somers' Dxy",
    also_called="Somers' D",
    formula="2 × Harrell's C − 1",
    meaning="The concordance as rms reports it; 0 is chance and 1 a perfect order.",
)


def _lifted(name: str, need: Need, inner: Summary[Any] | None = None, **changes: Any) -> Measure:
    """The binary task's measure under censoring weights, with an influence that allows for them."""
    binary = Binary.measures[name]
    made, note, delta = inner or binary.summary, binary.estimate_note, binary.delta
    record: dict[str, Any] = {
        "summary": Summary(lambda of: of[at_horizon].binary[made], need),
        "undefined": ", or ".join(filter(None, [binary.undefined, _UNFOLLOWED])),
        "estimate_note": note and (lambda of: note(of[at_horizon].binary)),
        "r": InR(
            None,
            f"at_horizon({binary.r.plain})",
            source=DEFINITION if binary.r.call else binary.r.source,
            most_replicates=500,
        ),
        "interval": None,
        "paired": None,
        "delta": delta and _censored(binary),
        "interval_warning": thin_follow_up,
    }
    return replace(binary, **record | changes)


def _censored(binary: Measure, as_in_score: bool = False) -> DeltaMethod:
    delta, holds = present(binary.delta), present(binary.delta).holds

    def influence(_: Measure, of: Summaries) -> Influence:
        found = delta.influence(binary, of[at_horizon].binary)
        own = found.of_rows(main_position(binary, BY_THE_HORIZON))[0]
        return with_censoring(of[at_horizon], own, as_in_score)

    return DeltaMethod(
        influence,
        f"censored({delta.r.replace('{figure}', binary.r.plain)}{', TRUE' * as_in_score})",
        scale=delta.scale,
        holds=holds and (lambda of: holds(of[at_horizon].binary)),
    )


def _by_score(metric: str, delta: DeltaMethod, plain: str) -> dict[str, Any]:
    """For the figures that `riskRegression::Score` gives with their limits and contrasts."""
    by_score, usual = f'by_score("{metric}", {delta.r})', _R_SCORE % (metric, metric)
    return {
        "delta": replace(delta, r=by_score, source="riskRegression", usual_r=usual),
        "r": InR(
            f'either(score_of("{metric}"), {plain})',
            plain,
            source="riskRegression",
            most_replicates=500,
        ),
    }


def _of_brier(_: Measure, of: Summaries) -> Influence:
    """As in `Score`, the weighted losses are summed, and divided by the rows and not by weights."""
    at, n = of[at_horizon], of[follow_up].weights.sum()
    moves = with_censoring(at, SQUARED.of(at.binary.rows) / n, as_in_score=True).values
    return Influence(moves - Binary.measures["brier"](at.binary[losses]) / n)


def _of_risk(at: AtHorizon) -> Floats:
    moves = (at.binary.rows.truth - _observed_risk(at)) / at.follow_up.weights.sum()
    return with_censoring(at, moves).values


def _of_oe_ratio(measure: Measure, of: Summaries) -> Influence:
    weights, score = of[follow_up].weights, of.rows.score
    expected = dot(weights, score) / weights.sum()
    moves = _of_risk(of[at_horizon]) - values_of(measure, of) * (score - expected) / weights.sum()
    return Influence(moves / expected)


def _as_in_survfit(
    method: str, scale: str, competes: bool, otherwise: ClosedForm | None = None
) -> ClosedForm:
    def limits(at: AtHorizon, level: float) -> Bounds:
        error = np.sqrt(dot(at.follow_up.weights, _of_risk(at)[0] ** 2))
        low, high = SCALES[scale].limits(_observed_risk(at), error, normal_quantiles(level))
        return np.maximum(low, 0.0), np.minimum(high, 1.0)

    return ClosedForm(
        method,
        limits,
        f'either(survfit_limits(), wald(observed_risk(), "{scale}", 0:1))',
        source="survival",
        exists=lambda rows: has_competing(rows) == competes,
        otherwise=otherwise,
        short_name="survfit",
    )


def _share(name: str) -> Measure:
    binary = Binary.measures[name]

    def limits(at: AtHorizon, level: float) -> Bounds:
        is_hit = binary(each_row(at, at.rows.threshold))
        return share_with_limits(at, is_hit, level)[1]

    in_r = f"share({binary.r.plain.format(tally='each_row(threshold)')})[-1]"
    return _lifted(
        name,
        AT_THRESHOLD,
        summary=Summary(lambda of: of[at_horizon], AT_THRESHOLD),
        compute=lambda at: binary(at.binary[event_counts]),
        interval=ClosedForm(SHARE_METHOD, limits, in_r, short_name="exact"),
    )


@summary(RISKS)
def _against_all_risks(of: Summaries) -> Losses:
    """Censoring hides outcomes but no risks, so the expected events are those of all rows."""
    expected = dot(of[follow_up].weights, of.rows.score)
    sums = of[at_horizon].binary[losses]
    return replace(sums, expected_events=np.where(sums.weight > 0, expected, np.nan))


def _observed_risk(at: AtHorizon) -> Floats:
    return Binary.measures["prevalence"](at.binary[ranking].counts(slice(-1, None)))[..., 0]


prevalence = _lifted(
    "prevalence",
    HORIZON,
    title="Observed risk",
    formula="1 − the Kaplan-Meier curve at the horizon; with competing events, Aalen and "
    "Johansen's cumulative incidence",
    meaning="The share of {rows} that have the event by the horizon, allowing for censoring.",
    summary=at_horizon,
    compute=_observed_risk,
    interval=ClosedForm(
        SHARE_METHOD,
        lambda at, level: share_with_limits(at, cases(at), level)[1],
        "share(event)[-1]",
        is_for_small_samples=True,
        short_name="exact",
        otherwise=_as_in_survfit(
            "Greenwood", "log complement", False, _as_in_survfit("Aalen-Johansen", "log", True)
        ),
    ),
    delta=DeltaMethod(
        lambda _, of: Influence(_of_risk(of[at_horizon])),
        "observed_risk()",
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
auc = _lifted(
    "auc",
    HORIZON,
    formula="P(a {row} with the event by the horizon scores above one without), ties counting "
    "half, under censoring weights",
    undefined="it needs rows with the event by the horizon, and rows followed beyond it",
    **_by_score(
        "AUC", _censored(Binary.measures["auc"], as_in_score=True), _lifted("auc", HORIZON).r.plain
    ),
)
brier = _lifted(
    "brier",
    RISKS,
    formula="mean of (risk − event by the horizon)², under censoring weights",
    **_by_score(
        "Brier", DeltaMethod(_of_brier, "censored_brier()"), _lifted("brier", RISKS).r.plain
    ),
)
_R_IPA = _lifted("scaled_brier", RISKS).r.plain
scaled_brier = _lifted(
    "scaled_brier",
    RISKS,
    formula="1 − Brier / (observed risk × (1 − observed risk))",
    meaning="The share of squared error that is saved over giving every {row} the same risk. It is "
    "also called the index of prediction accuracy (IPA).",
    tested_as=brier,
    r=InR(
        f'either(score_of("Brier", "IPA"), {_R_IPA})',
        _R_IPA,
        source="riskRegression",
        most_replicates=500,
    ),
)
oe_ratio = _lifted(
    "oe_ratio",
    RISKS,
    summary=_against_all_risks,
    formula="observed risk / mean {predicted risk}",
    delta=DeltaMethod(
        _of_oe_ratio, "over_expected(observed_risk())", scale="log", source="survival"
    ),
    r=InR(
        f"{prevalence.r.call} / weighted.mean(score, w)",
        f"{prevalence.r.plain} / weighted.mean(score, w)",
        source="survival",
    ),
)
calibration_intercept = _lifted("calibration_intercept", RISKS)
calibration_slope = _lifted("calibration_slope", RISKS)
_SIMULATED = present(Binary.measures["ici"].interval)
ici = _lifted("ici", RISKS, interval=replace(_SIMULATED, r=f"at_horizon({_SIMULATED.r})"))


@measure(
    title="Cox slope",
    also_called="Cox calibration slope",
    family="probability",
    summary=cox_fit,
    formula="b in a Cox model of follow-up to the horizon on ln(−ln(1 − risk))",
    meaning="Ideally 1; below 1 the {predicted risks} are too extreme, and above 1 too alike. "
    "It is the calibration slope that papers on Cox models report.",
    range=ANY,
    better=None,
    undefined="the risks do not vary, or order the events perfectly",
    interval=ClosedForm(
        "Wald",
        lambda fit, level: normal_interval(fit[0], fit[1], level),
        "confint(cox(), level = level)",
        usual_r="confint(survival::coxph(survival::Surv(pmin(time, horizon), event) ~ "
        "log(-log(1 - score))), level = level)",
        source="survival",
        is_for_any_design=True,
    ),
    is_resampled=False,
    rests_on=has_logit,
    r=InR(None, "coef(cox())", source="survival", takes_counts=False),
)
def cox_slope(fit: tuple[float, float]) -> Floats:
    return np.asarray(fit[0])


net_benefit = _lifted("net_benefit", RISKS)
standardised_net_benefit = _lifted("standardised_net_benefit", RISKS, tested_as=net_benefit)
sensitivity, specificity, precision, npv = map(_share, AT_A_THRESHOLD)
f1 = _lifted("f1", AT_THRESHOLD, event_counts)
youden = _lifted("youden", AT_THRESHOLD)
