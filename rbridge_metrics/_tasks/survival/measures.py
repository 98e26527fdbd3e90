"""The concordance, and the binary task's measures under censoring weights."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, dot
from rbridge_metrics._core.closed_forms import Test, normal_interval, student_test
from rbridge_metrics._core.measure import UNIT, ClosedForm, InR, Measure, PairedTest, measure
from rbridge_metrics._core.probabilities import Losses
from rbridge_metrics._core.summary import (
    HORIZON,
    HORIZON_AND_THRESHOLD,
    Need,
    Summaries,
    Summary,
    summary,
)
from rbridge_metrics._tasks.binary.at_threshold import event_counts, ranking
from rbridge_metrics._tasks.binary.ranking import somers_d
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.summaries import losses
from rbridge_metrics._tasks.survival.censoring import Pairs
from rbridge_metrics._tasks.survival.summaries import (
    AT_A_THRESHOLD,
    SHARE_METHOD,
    AtHorizon,
    at_horizon,
    cases,
    cause_specific_pairs,
    each_row,
    equal_pairs,
    follow_up,
    inflated_pairs,
    share_with_limits,
)
from rbridge_metrics._tasks.survival.tables import thin_follow_up

_JACKKNIFE = "infinitesimal jackknife"

RISKS = Need(lambda model: model.is_probability, "a {horizon}, and a {score} from 0 to 1")
_UNFOLLOWED = "no row is followed beyond the horizon"


def _varies(pairs: Pairs) -> bool:
    return pairs.error(pairs.influence) > 1e-12


def _wald(pairs: Pairs, level: float) -> Bounds:
    low, high = normal_interval(pairs.concordance, pairs.error(pairs.influence), level)
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


@np.errstate(all="ignore")
def _logit(pairs: Pairs, level: float) -> Bounds:
    c = pairs.concordance
    error = pairs.error(pairs.influence) / (c * (1 - c))
    low, high = normal_interval(special.logit(c), error, level)
    return special.expit(low), special.expit(high)


def _as_in_survival(pairs: Summary[Pairs], outcome: str, timewt: str = "n") -> dict[str, Any]:
    """The part of a measure's record that follows from how its pairs are weighted."""

    def in_r(scores: str, more: str = "") -> str:
        return (
            f"if_pairs({outcome}, survival::concordance({outcome} ~ {scores}, weights = w, "
            f'reverse = TRUE, ymax = horizon, timewt = "{timewt}", timefix = FALSE{more}))'
        )

    def test(model: Summaries, baseline: Summaries, difference: float, level: float) -> Test:
        error = model[pairs].error(model[pairs].influence - baseline[pairs].influence)
        return student_test(difference, error, np.inf, level)

    fit = f'once("{outcome} {timewt}", {in_r("score")})'
    contrast = f"contrast({in_r('score + baseline$score', ', influence = 1')})"
    wald = ClosedForm(
        _JACKKNIFE,
        _wald,
        f"wald_limits({fit})",
        source="survival",
        holds=_varies,
        short_name="wald",
    )
    return {
        "family": "ranking",
        "summary": pairs,
        "range": UNIT,
        "better": "higher",
        "beats": "discriminates better",
        "undefined": "no row has the event while another is still followed",
        "interval": ClosedForm(
            f"{_JACKKNIFE}, logit",
            _logit,
            f"logit_limits({fit})",
            source="survival",
            holds=_varies,
            otherwise=wald,
            short_name="logit",
        ),
        "paired": PairedTest(
            _JACKKNIFE,
            test,
            f"{contrast}$conf.int",
            f"{contrast}$p.value",
            ("survival", "survival"),
        ),
        "r": InR(None, f"{fit}$concordance", source="survival"),
    }


@measure(
    title="Harrell's C",
    also_called="concordance, concordance index, concordance_survival, Harrell's C, c statistic",
    aliases=("concordance",),
    formula="P(the row with the earlier event scores higher), ties counting half, over the pairs "
    "whose order is seen by the horizon; a row with a competing event never has the event",
    meaning="How well the scores order the times; 0.5 is chance.",
    **_as_in_survival(equal_pairs, "with_controls()"),
)
def c_index(pairs: Pairs) -> Floats:
    return pairs.concordance


@measure(
    title="Uno's C",
    also_called="Uno's C",
    formula="Harrell's C with each pair weighted by 1 / G², where G is the chance of being "
    "uncensored just before its event",
    meaning="What Harrell's C would be if no row were censored.",
    **_as_in_survival(inflated_pairs, "outcome()", "n/G2") | {"r": InR(None, "uno_c()")},
)
def c_index_uno(pairs: Pairs) -> Floats:
    return pairs.concordance


@measure(
    title="Cause-specific C",
    formula="Harrell's C with competing events counted as censoring",
    meaning="How well the scores order the hazard of the event among the rows still at risk.",
    default=False,
    **_as_in_survival(cause_specific_pairs, "outcome()"),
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
    """Its closed forms take the weights as known, so the bootstrap replaces them."""
    binary = Binary.measures[name]
    made, estimate_note = inner or binary.summary, binary.estimate_note
    record: dict[str, Any] = {
        "summary": Summary(lambda of: of[at_horizon].binary[made], need),
        "undefined": ", or ".join(filter(None, [binary.undefined, _UNFOLLOWED])),
        "estimate_note": estimate_note and (lambda of: estimate_note(of[at_horizon].binary)),
        "r": InR(None, f"at_horizon({binary.r.plain})"),
        "interval": None,
        "paired": None,
        "interval_warning": thin_follow_up,
    }
    return replace(binary, **record | changes)


def _share(name: str) -> Measure:
    binary = Binary.measures[name]

    def limits(at: AtHorizon, level: float) -> Bounds:
        is_hit = binary(each_row(at, at.rows.threshold))
        return share_with_limits(at, is_hit, level)[1]

    in_r = f"share({binary.r.plain.format(tally='each_row(threshold)')})[-1]"
    return _lifted(
        name,
        HORIZON_AND_THRESHOLD,
        summary=Summary(lambda of: of[at_horizon], HORIZON_AND_THRESHOLD),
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
    meaning="The share of rows that have the event by the horizon, allowing for censoring.",
    summary=at_horizon,
    compute=_observed_risk,
    interval=ClosedForm(
        SHARE_METHOD,
        lambda at, level: share_with_limits(at, cases(at), level)[1],
        "share(event)[-1]",
        short_name="exact",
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
    formula="P(a row with the event by the horizon scores above one without), ties counting half, "
    "under censoring weights",
    undefined="it needs rows with the event by the horizon, and rows followed beyond it",
)
brier = _lifted(
    "brier", RISKS, formula="mean of (risk − event by the horizon)², under censoring weights"
)
scaled_brier = _lifted(
    "scaled_brier",
    RISKS,
    formula="1 − Brier / (observed risk × (1 − observed risk))",
    meaning="The gain over giving every row the observed risk, also called the index of "
    "prediction accuracy (IPA); below 0 the model does worse.",
)
oe_ratio = _lifted(
    "oe_ratio",
    RISKS,
    summary=_against_all_risks,
    formula="observed risk / mean predicted risk",
    r=InR(None, f"{prevalence.r.plain} / weighted.mean(score, w)"),
)
calibration_intercept = _lifted("calibration_intercept", RISKS)
calibration_slope = _lifted("calibration_slope", RISKS)
ici = _lifted("ici", RISKS)
net_benefit = _lifted("net_benefit", RISKS)
standardised_net_benefit = _lifted("standardised_net_benefit", RISKS)
sensitivity, specificity, precision, npv = map(_share, AT_A_THRESHOLD)
f1 = _lifted("f1", HORIZON_AND_THRESHOLD, event_counts)
youden = _lifted("youden", HORIZON_AND_THRESHOLD)
