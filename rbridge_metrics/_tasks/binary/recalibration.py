"""The calibration intercept and slope: a logistic regression of the outcome on its risk
(Cox 1958).
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Flags, Floats
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.logistic import (
    LogisticFit,
    LogitTable,
    Predictors,
    logit_alone,
    no_predictors,
)
from rbridge_metrics._core.measure import (
    ANY,
    ClosedForm,
    DeltaMethod,
    Influence,
    InR,
    Measure,
    StandardError,
    measure,
)
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.binary.probability import few_misses
from rbridge_metrics._tasks.binary.summaries import logits
from rbridge_metrics._tasks.classes.summaries import events


def _error_of_last(fit: LogisticFit) -> Floats:
    """Return the standard error of the last coefficient, as `glm` gives it."""
    return np.asarray(np.sqrt(fit.covariance[-1, -1]))


def _wald_interval(fit: LogisticFit, level: float) -> Bounds:
    """Return Wald's interval of the last coefficient."""
    return normal_interval(fit.coefficients[-1], _error_of_last(fit), level)


def influence_on_fit(summaries: Summaries, fit: LogisticFit, predictors: Predictors) -> Floats:
    """Return each row's influence on each coefficient: covariance × x × (event − fitted).

    The standard errors that follow from it are those of the sandwich estimator (Binder 1983).
    """
    rows = summaries.rows
    is_used = has_logit(rows)
    logit = special.logit(np.where(is_used, score_of(rows), 0.5))
    columns = np.array([np.ones(len(logit)), *predictors(logit)])
    offset = logit if len(columns) == 1 else 0.0
    residuals = events(rows) - special.expit(fit.coefficients @ columns + offset)
    return np.asarray(fit.covariance @ (columns * is_used * residuals))


def _by_sandwich(
    fit_of: Callable[[LogitTable], LogisticFit], predictors: Predictors, r: str
) -> DeltaMethod:
    """Declare the delta method of a regression's last coefficient."""

    def influence(_: Measure, summaries: Summaries) -> Influence:
        on_coefficients = influence_on_fit(summaries, fit_of(summaries[logits]), predictors)
        return Influence(on_coefficients[-1:])

    return DeltaMethod(influence, r=f"last_coefficient({r})")


def has_logit(rows: Rows) -> Flags:
    """Return which rows have a risk that is neither 0 nor 1."""
    risk = score_of(rows)
    return (risk > 0) & (risk < 1)


def rows_without_logit(summaries: Summaries) -> str:
    """Return a note if some rows are left out for a risk of exactly 0 or 1."""
    left_out = float(summaries[logits].left_out)
    return say("note.without_logit", rows=left_out) if left_out else ""


_R_INTERCEPT = "logistic(event ~ offset(qlogis(score)))"
_R_SLOPE = "logistic(event ~ qlogis(score))"
_R_GLM = "confint.default(glm(event ~ {terms}, binomial, epsilon = 1e-14), level = level)[{row}, ]"


@measure(
    title="Calibration intercept",
    family="probability",
    summary=logits,
    formula="a in logit P({event}) = a + logit(probability)",
    meaning="Ideally 0; above 0 the {predicted risks} are too low on average.",
    range=ANY,
    better=None,
    ideal=0,
    undefined="it needs both classes among the rows with a probability between 0 and 1",
    interval=ClosedForm(
        "Wald",
        lambda table, level: _wald_interval(table.intercept, level),
        f"wald_of_fit({_R_INTERCEPT}, 1)",
        usual_r=_R_GLM.format(terms="offset(qlogis(score))", row=1),
        r_takes_counts=True,
        source="stats",
    ),
    estimate_note=rows_without_logit,
    rests_on=has_logit,
    interval_warning=few_misses,
    r=InR(None, f"coef({_R_INTERCEPT})[1]", source="stats"),
    error=StandardError(
        lambda table: _error_of_last(table.intercept),
        f"error_of_fit({_R_INTERCEPT}, 1)",
        method="fitted model",
        source="stats",
    ),
    delta=_by_sandwich(lambda table: table.intercept, no_predictors, _R_INTERCEPT),
)
def calibration_intercept(table: LogitTable) -> Floats:
    return table.intercept.coefficients[..., 0]


@measure(
    title="Calibration slope",
    family="probability",
    summary=logits,
    formula="b in logit P({event}) = a + b × logit(probability)",
    meaning="Ideally 1; below 1 the {predicted risks} vary too much, and above 1 too little.",
    range=ANY,
    better=None,
    ideal=1,
    undefined="only one class occurs, or the probabilities are all equal or separate the classes",
    interval=ClosedForm(
        "Wald",
        lambda table, level: _wald_interval(table.slope, level),
        f"wald_of_fit({_R_SLOPE}, 2)",
        usual_r=_R_GLM.format(terms="qlogis(score)", row=2),
        r_takes_counts=True,
        source="stats",
    ),
    estimate_note=rows_without_logit,
    rests_on=has_logit,
    interval_warning=few_misses,
    r=InR(None, f"coef({_R_SLOPE})[2]", source="stats"),
    error=StandardError(
        lambda table: _error_of_last(table.slope),
        f"error_of_fit({_R_SLOPE}, 2)",
        method="fitted model",
        source="stats",
    ),
    delta=_by_sandwich(lambda table: table.slope, logit_alone, _R_SLOPE),
)
def calibration_slope(table: LogitTable) -> Floats:
    return table.slope.coefficients[..., 1]
