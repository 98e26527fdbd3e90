"""Measures of predicted probabilities: overall loss, calibration and usefulness."""

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.closed_forms import exact_binomial, normal_interval
from rbridge_metrics._core.counts import Counts, Ranking
from rbridge_metrics._core.measure import ANY, NON_NEGATIVE, UP_TO_ONE, ClosedForm, InR, measure
from rbridge_metrics._core.probabilities import Calibration, Fit, Losses
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.binary.at_threshold import event_losses, logits, risk_ranking
from rbridge_metrics._tasks.classes.summaries import losses

_FEW_EVENTS = 10
_R_BRIER = "weighted.mean((score - event)^2, w)"


@measure(
    title="Brier score",
    also_called="brier_class, bbrier, mbrier, brier_score_loss, brier_survival",
    family="probability",
    summary=losses,
    formula="mean of (probability − outcome)², summed over classes when there are three or more",
    meaning="The mean squared error of the probabilities.",
    range=(0.0, 2.0),
    better="lower",
    beats="gives more accurate probabilities",
    r=InR(
        'performance(prediction({score}, {event}), "rmse")@y.values[[1]]^2', _R_BRIER, source="ROCR"
    ),
)
def brier(sums: Losses) -> Floats:
    return ratio(sums.squared, sums.weight)


@measure(
    title="Scaled Brier score",
    also_called="ipa, Brier skill, d2_brier",
    family="probability",
    summary=event_losses,
    formula="1 − Brier / (prevalence × (1 − prevalence))",
    meaning="The gain over giving every row the prevalence; below 0 the model does worse.",
    range=UP_TO_ONE,
    better="higher",
    undefined="only one class is observed",
    r=InR(None, f"1 - {_R_BRIER} / spread(event, event)"),
)
def scaled_brier(sums: Losses) -> Floats:
    others = np.where(
        np.isclose(sums.events, sums.weight, rtol=1e-13, atol=0), 0.0, sums.weight - sums.events
    )
    return 1 - ratio(sums.squared * sums.weight, sums.events * others)


def _clipping(summaries: Summaries) -> str:
    clipped = float(summaries[losses].clipped)
    return (
        f"The true class had a probability below machine epsilon (2.2e-16) in {clipped:,.10g} of "
        "the rows, and is clipped there."
    ) * bool(clipped)


@measure(
    title="Log loss",
    also_called="mn_log_loss, mxe, mean cross-entropy, cross entropy",
    family="probability",
    summary=losses,
    formula="mean of −ln(probability of the true class), clipped at machine epsilon",
    meaning="It punishes confident mistakes hardest.",
    range=NON_NEGATIVE,
    better="lower",
    estimate_note=_clipping,
    r=InR(
        'performance(prediction({score}, {event}), "mxe")@y.values[[1]]',
        "weighted.mean(-log(pmax(ifelse(event == 1, score, 1 - score), .Machine$double.eps)), w)",
        source="ROCR",
    ),
)
def log_loss(sums: Losses) -> Floats:
    return ratio(sums.logarithmic, sums.weight)


def _exact_oe(sums: Losses, level: float) -> Bounds:
    low, high = exact_binomial(sums.events, sums.weight, level)
    return ratio(low * sums.weight, sums.expected_events), ratio(
        high * sums.weight, sums.expected_events
    )


def _is_binomial(sums: Losses) -> bool:
    """Whether the events are few, and the scores add little to the variance of their count."""
    events, oe = float(sums.events), float(oe_ratio(sums))
    # The sum of (event − oe × score)², from that of (event − score)².
    residual = events * (1 - oe) + oe * sums.squared + oe * (oe - 1) * sums.expected_squares
    return events <= _FEW_EVENTS and bool(residual <= 1.2 * events * (1 - events / sums.weight))


@measure(
    title="O:E ratio",
    also_called="O:E, observed/expected",
    family="probability",
    summary=event_losses,
    formula="observed events / Σ probabilities",
    meaning="Above 1 the predicted risks are too low on average.",
    range=NON_NEGATIVE,
    better=None,
    undefined="every probability is zero",
    interval=ClosedForm(
        "exact binomial",
        _exact_oe,
        "{binom}(sum(w * event), sum(w), conf.level = level)$conf.int / weighted.mean(score, w)",
        source="stats",
        holds=_is_binomial,
        is_last_resort=False,
        short_name="exact",
    ),
    r=InR(None, "sum(w * event) / sum(w * score)"),
)
def oe_ratio(sums: Losses) -> Floats:
    return ratio(sums.events, sums.expected_events)


def _wald(fit: Fit, level: float) -> Bounds:
    return normal_interval(fit.coefficients[-1], np.sqrt(fit.covariance[-1, -1]), level)


def _certain_rows(summaries: Summaries) -> str:
    left_out = float(summaries[logits].left_out)
    return (
        f"Leaves out the rows with a probability of exactly 0 or 1 ({left_out:,.10g}), which have "
        "no logit."
    ) * bool(left_out)


_R_INTERCEPT, _R_SLOPE = (
    "logistic(event ~ offset(qlogis(score)))",
    "logistic(event ~ qlogis(score))",
)


@measure(
    title="Calibration intercept",
    family="probability",
    summary=logits,
    formula="a in logit P(event) = a + logit(probability)",
    meaning="Ideally 0; above 0 the predicted risks are too low on average.",
    range=ANY,
    better=None,
    undefined="it needs both classes among the rows with a probability between 0 and 1",
    interval=ClosedForm(
        "Wald", lambda of, level: _wald(of.intercept, level), f"wald({_R_INTERCEPT}, 1)"
    ),
    estimate_note=_certain_rows,
    r=InR(None, f"coef({_R_INTERCEPT})[1]"),
)
def calibration_intercept(calibration: Calibration) -> Floats:
    return calibration.intercept.coefficients[..., 0]


@measure(
    title="Calibration slope",
    family="probability",
    summary=logits,
    formula="b in logit P(event) = a + b × logit(probability)",
    meaning="Ideally 1; below 1 the predicted risks are too extreme, as overfitting makes them.",
    range=ANY,
    better=None,
    undefined="the probabilities of the two classes do not overlap",
    interval=ClosedForm("Wald", lambda of, level: _wald(of.slope, level), f"wald({_R_SLOPE}, 2)"),
    estimate_note=_certain_rows,
    r=InR(None, f"coef({_R_SLOPE})[2]"),
)
def calibration_slope(calibration: Calibration) -> Floats:
    return calibration.slope.coefficients[..., 1]


def benefit(c: Counts, threshold: float | Floats) -> Floats:
    """True positives per row, less false positives weighted by the odds of the threshold."""
    return ratio(c.tp - c.fp * ratio(threshold, 1 - threshold), c.n)


@measure(
    title="Net benefit",
    family="probability",
    summary=risk_ranking,
    parameter="threshold",
    formula="(TP − FP × t / (1 − t)) / all rows, at threshold t",
    meaning="True positives per row after paying for the false ones; acting on nobody gives 0.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1",
    r=InR(None, "net_benefit(threshold)"),
)
def net_benefit(ranking: Ranking, threshold: float) -> Floats:
    return benefit(ranking.counts_at(np.array([threshold])), threshold)[..., 0]


@measure(
    title="Standardised net benefit",
    also_called="standardized net benefit, snb",
    family="probability",
    summary=risk_ranking,
    parameter="threshold",
    formula="net benefit / prevalence",
    meaning="The net benefit as a share of that of a perfect model.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or there is no event",
    default=False,
    r=InR(None, "net_benefit(threshold) / weighted.mean(event, w)"),
)
def standardised_net_benefit(ranking: Ranking, threshold: float) -> Floats:
    counts = ranking.counts_at(np.array([threshold]))
    return ratio(benefit(counts, threshold) * counts.n, counts.positives)[..., 0]
