"""Measures of predicted probabilities: overall loss, calibration and usefulness."""

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.calibration import Calibration, Fit
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.losses import Losses
from rbridge_metrics._core.measure import ANY, NON_NEGATIVE, UP_TO_ONE, Analytic, InR, measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._intervals.closed_forms import Bounds, normal_interval

CLIPPED = "it is clipped at machine epsilon, or the loss would be infinite."
_R_BRIER = "weighted.mean({squared_error}, w)"


@measure(
    title="Brier score",
    family="probability",
    summary="losses",
    formula="mean of (probability − outcome)², summed over classes when there are three or more",
    meaning="The mean squared error of the probabilities.",
    range=(0.0, 2.0),
    better="lower",
    r=InR('performance(prediction({score}, {event}), "rmse")@y.values[[1]]^2', _R_BRIER),
)
def brier(losses: Losses) -> Floats:
    return ratio(losses.squared, losses.weight)


@measure(
    title="Scaled Brier score",
    family="probability",
    summary="losses",
    binary_only=True,
    formula="1 − Brier / (prevalence × (1 − prevalence))",
    meaning="The gain over giving every row the prevalence; below 0 the model does worse.",
    range=UP_TO_ONE,
    better="higher",
    undefined="only one class is observed",
    r=InR(None, f"1 - {_R_BRIER} / spread(event, event)"),
)
def scaled_brier(losses: Losses) -> Floats:
    others = np.where(
        np.isclose(losses.events, losses.weight, rtol=1e-13, atol=0),
        0.0,
        losses.weight - losses.events,
    )
    return 1 - ratio(losses.squared * losses.weight, losses.events * others)


def _clipping(losses: Losses) -> str:
    if losses.clipped == 0:
        return ""
    return (
        f"The true class had probability 0 in {float(losses.clipped):,.10g} of the rows; " + CLIPPED
    )


@measure(
    title="Log loss",
    family="probability",
    summary="losses",
    formula="mean of −ln(probability of the true class), clipped at machine epsilon",
    meaning="It punishes confident mistakes hardest.",
    range=NON_NEGATIVE,
    better="lower",
    caveat=_clipping,
    r=InR(
        'performance(prediction({score}, {event}), "mxe")@y.values[[1]]',
        "weighted.mean(-log(pmax({given}, .Machine$double.eps)), w)",
    ),
)
def log_loss(losses: Losses) -> Floats:
    return ratio(losses.logarithmic, losses.weight)


@measure(
    title="O:E ratio",
    family="probability",
    summary="losses",
    binary_only=True,
    formula="observed events / Σ probabilities",
    meaning="Above 1 the predicted risks are too low on average.",
    range=NON_NEGATIVE,
    better=None,
    undefined="every probability is zero",
    r=InR(None, "sum(w * event) / sum(w * score)"),
)
def oe_ratio(losses: Losses) -> Floats:
    return ratio(losses.events, losses.expected_events)


def _wald(fit: Fit, level: float) -> Bounds:
    return normal_interval(fit.coefficients[-1], np.sqrt(fit.covariance[-1, -1]), level)


def _certain_rows(calibration: Calibration) -> str:
    if calibration.left_out == 0:
        return ""
    return (
        f"Leaves out the rows with a probability of exactly 0 or 1 "
        f"({float(calibration.left_out):,.10g}), which have no logit."
    )


def _r_coefficient(predictor: str, place: int) -> InR:
    fit = f"logistic(event ~ {predictor})"
    return InR(None, f"coef({fit})[{place}]", f"confint.default({fit}, level = level)[{place}, ]")


@measure(
    title="Calibration intercept",
    family="probability",
    summary="calibration",
    binary_only=True,
    formula="a in logit P(event) = a + logit(probability)",
    meaning="Ideally 0; above 0 the predicted risks are too low on average.",
    range=ANY,
    better=None,
    undefined="it needs both classes among the rows with a probability between 0 and 1",
    interval=Analytic("Wald", lambda of, level: _wald(of.intercept, level)),
    caveat=_certain_rows,
    r=_r_coefficient("offset(qlogis(score))", 1),
)
def calibration_intercept(calibration: Calibration) -> Floats:
    return calibration.intercept.coefficients[..., 0]


@measure(
    title="Calibration slope",
    family="probability",
    summary="calibration",
    binary_only=True,
    formula="b in logit P(event) = a + b × logit(probability)",
    meaning="Ideally 1; below 1 the predicted risks are too extreme, as overfitting makes them.",
    range=ANY,
    better=None,
    undefined="the probabilities of the two classes do not overlap",
    interval=Analytic("Wald", lambda of, level: _wald(of.slope, level)),
    caveat=_certain_rows,
    r=_r_coefficient("qlogis(score)", 2),
)
def calibration_slope(calibration: Calibration) -> Floats:
    return calibration.slope.coefficients[..., 1]


def benefit(c: Counts, threshold: float | Floats) -> Floats:
    """True positives per row, less false positives weighted by the odds of the threshold."""
    return ratio(c.tp - c.fp * ratio(threshold, 1 - threshold), c.n)


@measure(
    title="Net benefit",
    family="probability",
    summary="ranking",
    parameter="threshold",
    binary_only=True,
    formula="(TP − FP × t / (1 − t)) / all rows, at threshold t",
    meaning="True positives per row after paying for the false ones; acting on nobody gives 0.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1",
    r=InR(None, "net_benefit(threshold)"),
)
def net_benefit(ranking: Ranking, threshold: float) -> Floats:
    return benefit(ranking.counts_at(np.array([threshold])), threshold)[..., 0]
