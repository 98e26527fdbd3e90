"""Measures of how well scores order the times to the event."""

from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats
from rbridge_metrics._core.measure import UNIT, Analytic, InR, PairedTest, measure
from rbridge_metrics._core.summary import Summaries, Summary
from rbridge_metrics._intervals.closed_forms import normal_interval
from rbridge_metrics._intervals.paired import Test, student_test
from rbridge_metrics._tasks.binary.scorecard import somers_d
from rbridge_metrics._tasks.survival.pairs import Pairs
from rbridge_metrics._tasks.survival.summaries import (
    cause_specific_pairs,
    equal_pairs,
    inflated_pairs,
)

_JACKKNIFE = "infinitesimal jackknife"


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
    wald = Analytic(_JACKKNIFE, _wald, f"wald_limits({fit})", holds=_varies, short_name="wald")
    return {
        "family": "ranking",
        "summary": pairs,
        "range": UNIT,
        "better": "higher",
        "beats": "discriminates better",
        "undefined": "no row has the event while another is still followed",
        "interval": Analytic(
            f"{_JACKKNIFE}, logit",
            _logit,
            f"logit_limits({fit})",
            holds=_varies,
            otherwise=wald,
            short_name="logit",
        ),
        "paired": PairedTest(_JACKKNIFE, test, f"{contrast}$conf.int", f"{contrast}$p.value"),
        "r": InR(None, f"{fit}$concordance"),
    }


@measure(
    title="Harrell's C",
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
    formula="2 × Harrell's C − 1",
    meaning="The concordance as rms reports it; 0 is chance and 1 a perfect order.",
)
