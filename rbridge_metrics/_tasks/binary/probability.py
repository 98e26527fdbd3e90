"""Measures of predicted probabilities: overall loss, calibration and usefulness."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Codes, Flags, Floats, ratio
from rbridge_metrics._core.closed_forms import exact_binomial, normal_interval
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.influence import Table, Term, of_means
from rbridge_metrics._core.measure import (
    ANY,
    NON_NEGATIVE,
    UP_TO_ONE,
    ClosedForm,
    DeltaMethod,
    Influence,
    InR,
    measure,
)
from rbridge_metrics._core.probabilities import Calibration, Fit, Losses, Terms
from rbridge_metrics._core.summary import PROBABILITIES, Rows, Summaries, summary
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence, event_losses, logits
from rbridge_metrics._tasks.classes.summaries import events, in_parts, losses, row_losses

_FEW_EVENTS = 10
_FEWEST_MISSES = 5  # the squared errors of so many rows that are wholly wrong
_R_LOG_LOSS = "-log(pmax(ifelse(event == 1, score, 1 - score), .Machine$double.eps))"
_R_BRIER = "weighted.mean((score - event)^2, w)"


def _loss(name: str, r: str) -> Term:
    def of(rows: Rows) -> Floats:
        return np.concatenate([getattr(row_losses(part), name) for part, _ in in_parts(rows)])

    return Term(of, r)


SQUARED = _loss("squared", "(score - event)^2")
_EVENT, _SCORE = Term(events, "event"), _loss("expected", "score")


def few_misses(of: Summaries) -> str:
    """With more classes, a row that is wholly wrong is so in two columns."""
    misses = of[losses].squared / (1 if len(of.rows.task.levels) == 2 else 2)
    return (
        "The probabilities are wrong so seldom that these rows cannot show how wrong they can be, "
        "so the interval may be too narrow."
    ) * bool(misses < _FEWEST_MISSES)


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
    delta=of_means("loss", loss=SQUARED),
    interval_warning=few_misses,
)
def brier(sums: Losses) -> Floats:
    return ratio(sums.squared, sums.weight)


@measure(
    title="Scaled Brier score",
    also_called="ipa, Brier skill, d2_brier",
    family="probability",
    summary=event_losses,
    formula="1 − Brier / (prevalence × (1 − prevalence))",
    meaning="The share of squared error that is saved over giving every {row} the same risk.",
    range=UP_TO_ONE,
    better="higher",
    undefined="only one class is observed",
    r=InR(None, f"1 - {_R_BRIER} / spread(event, event)"),
    delta=of_means("1 - loss / (share * (1 - share))", loss=SQUARED, share=_EVENT),
    tested_as=brier,
    by_chance=0.0,
    interval_warning=few_misses,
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


def _may_be_certain_and_wrong(of: Summaries) -> str:
    model = of.rows.model
    given = (each for each in (model.score, model.probabilities) if each is not None)
    is_certain = any(each.min() == 0 or each.max() == 1 for each in given)
    return few_misses(of) or (
        "Some probabilities are exactly 0 or 1, and one such row that is wrong would outweigh "
        "many others, so the interval may be too narrow."
    ) * (is_certain and bool(of[losses].clipped < _FEWEST_MISSES))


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
    interval_warning=_may_be_certain_and_wrong,
    r=InR(
        'performance(prediction({score}, {event}), "mxe")@y.values[[1]]',
        f"weighted.mean({_R_LOG_LOSS}, w)",
        source="ROCR",
    ),
    delta=of_means("loss", loss=_loss("logarithmic", _R_LOG_LOSS)),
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
    formula="observed {events} / Σ probabilities",
    meaning="Observed over expected {events}; above 1 the {predicted risks} are too low on "
    "average.",
    range=NON_NEGATIVE,
    better=None,
    undefined="every probability is zero",
    interval=ClosedForm(
        "exact binomial",
        _exact_oe,
        "{binom}(sum(w * event), sum(w), conf.level = level)$conf.int / weighted.mean(score, w)",
        source="stats",
        holds=_is_binomial,
        is_for_small_samples=True,
        short_name="exact",
    ),
    r=InR(None, "sum(w * event) / sum(w * score)"),
    delta=of_means("observed / expected", "log", observed=_EVENT, expected=_SCORE),
    interval_warning=lambda of: "" if _is_binomial(of[event_losses]) else few_misses(of),
)
def oe_ratio(sums: Losses) -> Floats:
    return ratio(sums.events, sums.expected_events)


def _wald(fit: Fit, level: float) -> Bounds:
    return normal_interval(fit.coefficients[-1], np.sqrt(fit.covariance[-1, -1]), level)


def scores_of_fit(of: Summaries, fit: Fit, terms: Terms) -> Floats:
    """How each coefficient of a logistic regression on the logits moves with each row's weight."""
    score = of.rows.score
    inside = (score > 0) & (score < 1)
    logit = special.logit(np.where(inside, score, 0.5))
    columns = np.array([np.ones(len(score)), *terms(logit)])
    linear = fit.coefficients @ columns + (logit if len(columns) == 1 else 0.0)
    return np.asarray(
        fit.covariance @ (columns * inside * (events(of.rows) - special.expit(linear)))
    )


def _by_sandwich(fit: Callable[[Calibration], Fit], terms: Terms, r: str) -> DeltaMethod:
    return DeltaMethod(
        lambda _, of: Influence(scores_of_fit(of, fit(of[logits]), terms)[-1:]),
        f"last_coefficient({r})",
    )


def has_logit(rows: Rows) -> Flags:
    return (rows.score > 0) & (rows.score < 1)


def _certain_rows(summaries: Summaries) -> str:
    left_out = float(summaries[logits].left_out)
    return (
        f"Leaves out the rows with a probability of exactly 0 or 1 ({left_out:,.10g}), which have "
        "no logit."
    ) * bool(left_out)


_R_INTERCEPT = "logistic(event ~ offset(qlogis(score)))"
_R_SLOPE = "logistic(event ~ qlogis(score))"
_R_GLM = "confint.default(glm(event ~ %s, binomial, epsilon = 1e-14), level = level)[%d, ]"


@measure(
    title="Calibration intercept",
    family="probability",
    summary=logits,
    formula="a in logit P({event}) = a + logit(probability)",
    meaning="Ideally 0; above 0 the {predicted risks} are too low on average.",
    range=ANY,
    better=None,
    undefined="it needs both classes among the rows with a probability between 0 and 1",
    interval=ClosedForm(
        "Wald",
        lambda of, level: _wald(of.intercept, level),
        f"wald_of_fit({_R_INTERCEPT}, 1)",
        usual_r=_R_GLM % ("offset(qlogis(score))", 1),
        source="stats",
    ),
    estimate_note=_certain_rows,
    rests_on=has_logit,
    interval_warning=few_misses,
    r=InR(None, f"coef({_R_INTERCEPT})[1]", source="stats"),
    delta=_by_sandwich(lambda of: of.intercept, lambda _: [], _R_INTERCEPT),
)
def calibration_intercept(calibration: Calibration) -> Floats:
    return calibration.intercept.coefficients[..., 0]


@measure(
    title="Calibration slope",
    family="probability",
    summary=logits,
    formula="b in logit P({event}) = a + b × logit(probability)",
    meaning="Ideally 1; below 1 the {predicted risks} are too extreme, and above 1 too alike.",
    range=ANY,
    better=None,
    undefined="the probabilities of the two classes do not overlap",
    interval=ClosedForm(
        "Wald",
        lambda of, level: _wald(of.slope, level),
        f"wald_of_fit({_R_SLOPE}, 2)",
        usual_r=_R_GLM % ("qlogis(score)", 2),
        source="stats",
    ),
    estimate_note=_certain_rows,
    rests_on=has_logit,
    interval_warning=few_misses,
    r=InR(None, f"coef({_R_SLOPE})[2]", source="stats"),
    delta=_by_sandwich(lambda of: of.slope, lambda logit: [logit], _R_SLOPE),
)
def calibration_slope(calibration: Calibration) -> Floats:
    return calibration.slope.coefficients[..., 1]


def benefit(c: Counts, threshold: float | Floats) -> Floats:
    """True positives per row, less false positives weighted by the odds of the threshold."""
    return ratio(c.tp - c.fp * ratio(threshold, 1 - threshold), c.n)


class Decision(NamedTuple):
    """What acting on scores at or above the threshold gives, whatever classes were predicted."""

    table: Confusion
    counts: Counts
    threshold: float


def _calls(rows: Rows) -> Codes:
    return np.asarray((rows.score >= rows.threshold) == bool(rows.task.positive)).view(np.int8)


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def decision(of: Summaries) -> Decision:
    table = Confusion.of(of.rows.truth, _calls(of.rows), 2, of.weights)
    counts = table.counts.map(lambda cell: cell[..., of.rows.task.positive])
    return Decision(table, counts, of.rows.threshold)


def _of_decisions(counts: str, divisor: str = "n") -> DeltaMethod:
    benefit = f"with({counts}, (tp - fp * threshold / (1 - threshold)) / {divisor})"
    return _ACTED_ON.delta(f"of_table({benefit}, acted_on())")


_ACTED_ON = Table(lambda of: of[decision].table.table().ravel(), _calls)


@measure(
    title="Net benefit",
    family="probability",
    summary=decision,
    parameter="threshold",
    formula="(TP − FP × t / (1 − t)) / all {rows}, at {threshold} t",
    meaning="True positives per {row}, less false positives times the odds of the {threshold}.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1",
    r=InR(None, "net_benefit(threshold)"),
    delta=_of_decisions("tally(positive)"),
)
def net_benefit(at: Decision, threshold: float) -> Floats:
    return benefit(at.counts, threshold)


@measure(
    title="Standardised net benefit",
    also_called="standardized net benefit, snb",
    family="probability",
    summary=decision,
    parameter="threshold",
    formula="net benefit / prevalence",
    meaning="The net benefit as a share of that of a perfect model.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or there is no event",
    default=False,
    r=InR(None, "net_benefit(threshold) / weighted.mean(event, w)"),
    delta=_of_decisions("tally(positive)", "(tp + fn)"),
    tested_as=net_benefit,
)
def standardised_net_benefit(at: Decision, threshold: float) -> Floats:
    return ratio(benefit(at.counts, threshold) * at.counts.n, at.counts.positives)


@measure(
    title="Net benefit at stated prevalence",
    family="probability",
    summary=decision,
    parameter="prevalence",
    formula="sens × prev − (1 − spec) × (1 − prev) × t / (1 − t), at {threshold} t",
    meaning="The net benefit where the {event} has the stated prevalence, as when cases and "
    "controls were sampled apart.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or only one class is observed",
    r=InR(None, "benefit_at_prevalence(threshold)"),
    delta=_of_decisions("at_prevalence(tally(positive))", "1"),
)
def net_benefit_at_prevalence(at: Decision, stated: float) -> Floats:
    return benefit(at_prevalence(at.counts, stated), at.threshold)
