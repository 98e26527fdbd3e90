"""The binary task's measures, of the event by the horizon and under censoring weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, dot
from rbridge_metrics._core.losses import Losses
from rbridge_metrics._core.measure import Analytic, InR, Measure
from rbridge_metrics._core.summary import Need, Summaries, Summary, summary
from rbridge_metrics._tasks.binary.summaries import event_counts, ranking
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.summaries import losses
from rbridge_metrics._tasks.survival import shares
from rbridge_metrics._tasks.survival.findings import thin_follow_up
from rbridge_metrics._tasks.survival.summaries import (
    HORIZON,
    AtHorizon,
    at_horizon,
    follow_up,
)

RISKS = Need(("is_probability",), "a {horizon}, and a {score} from 0 to 1")
CLASSES = Need(("threshold",), "a {horizon} and a {threshold}")
_UNFOLLOWED = "no row is followed beyond the horizon"


def _lifted(name: str, need: Need, inner: Summary[Any] | None = None, **changes: Any) -> Measure:
    """Its closed forms take the weights as known, so the bootstrap replaces them."""
    binary = Binary.measures[name]
    made, caveat = inner or binary.summary, binary.caveat
    record: dict[str, Any] = {
        "summary": Summary(lambda of: of[at_horizon].binary[made], need),
        "undefined": ", or ".join(filter(None, [binary.undefined, _UNFOLLOWED])),
        "caveat": caveat and (lambda of: caveat(of[at_horizon].binary)),
        "r": InR(None, f"at_horizon({binary.r.plain})"),
        "interval": None,
        "paired": None,
        "caution": thin_follow_up,
    }
    return replace(binary, **record | changes)


def _share(name: str) -> Measure:
    binary = Binary.measures[name]

    def limits(at: AtHorizon, level: float) -> Bounds:
        is_hit = binary(shares.each_row(at, at.rows.model["threshold"]))
        return shares.share(at, is_hit, level)[1]

    in_r = f"share({binary.r.plain.format(tally='each_row(threshold)')})[-1]"
    return _lifted(
        name,
        CLASSES,
        summary=Summary(lambda of: of[at_horizon], CLASSES),
        compute=lambda at: binary(at.binary[event_counts]),
        interval=Analytic(shares.METHOD, limits, in_r, short_name="exact"),
    )


@summary(RISKS)
def _against_all_risks(of: Summaries) -> Losses:
    """Censoring hides outcomes but no risks, so the expected events are those of all rows."""
    expected = dot(of[follow_up].weights, of.rows.model["score"])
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
    interval=Analytic(
        shares.METHOD,
        lambda at, level: shares.share(at, shares.cases(at), level)[1],
        "share(event)[-1]",
        short_name="exact",
    ),
    r=InR(
        "risk_by(survival::survfit(states() ~ 1, weights = w, se.fit = FALSE, timefix = FALSE))",
        "at_horizon(weighted.mean(event, w))",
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
sensitivity, specificity, precision, npv = map(_share, shares.AT_A_THRESHOLD)
f1 = _lifted("f1", CLASSES, event_counts)
youden = _lifted("youden", CLASSES)
