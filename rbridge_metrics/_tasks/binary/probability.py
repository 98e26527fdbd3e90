"""Measures of predicted risks that are made of their losses, and the O:E ratio."""

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.losses import Losses
from rbridge_metrics._core.means import Term, of_means
from rbridge_metrics._core.measure import (
    NON_NEGATIVE,
    UP_TO_ONE,
    ClosedForm,
    InR,
    measure,
)
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.summaries import event_losses
from rbridge_metrics._tasks.classes.summaries import events, losses, row_losses

_FEW_EVENTS = 10
_FEWEST_MISSES = 5  # the squared errors of so many rows that are wholly wrong
_R_LOG_LOSS = "-log(pmax(ifelse(event == 1, score, 1 - score), .Machine$double.eps))"
_R_BRIER = "weighted.mean((score - event)^2, w)"


def term_of_losses(field_name: str, r: str) -> Term:
    """Return a field of both `RowLosses` and `Losses` as a term of the delta method."""
    return Term(
        lambda rows: getattr(row_losses(rows), field_name),
        r,
        total=lambda summaries: getattr(summaries[losses], field_name),
    )


SQUARED_ERROR = term_of_losses("squared", "(score - event)^2")
_EVENT = Term(events, "event", total=lambda summaries: summaries[losses].events)
_RISK = term_of_losses("expected", "score")._replace(
    total=lambda summaries: summaries[losses].expected_events
)


def few_misses(summaries: Summaries) -> str:
    """Return a caution if the squared errors add up to only a few rows that are wholly wrong."""
    # With more than two classes, such a row is wrong in two columns.
    of_one_miss = 1 if len(summaries.rows.task.levels) == 2 else 2
    misses = summaries[losses].squared / of_one_miss
    if not misses < _FEWEST_MISSES:
        return ""
    is_weighted = summaries.design is not None and summaries.design.weights is not None
    return say("caution.few_weighted_errors" if is_weighted else "caution.few_errors")


@measure(
    title="Brier score",
    also_called=("brier_class", "bbrier", "mbrier", "brier_score_loss", "brier_survival"),
    family="probability",
    summary=losses,
    formula="mean of (probability − outcome)², summed over classes when there are three or more",
    meaning="The mean squared error of the probabilities; 0 is perfect.",
    range=(0.0, 2.0),
    better="lower",
    beats="gives more accurate probabilities",
    r=InR(
        'performance(prediction({score}, {event}), "rmse")@y.values[[1]]^2', _R_BRIER, source="ROCR"
    ),
    delta=of_means("loss", loss=SQUARED_ERROR),
    interval_warning=few_misses,
)
def brier(sums: Losses) -> Floats:
    # Brier (1950).
    return ratio(sums.squared, sums.weight)


@measure(
    title="Scaled Brier score",
    also_called=("ipa", "Brier skill", "d2_brier"),
    family="probability",
    summary=event_losses,
    formula="1 − Brier / (prevalence × (1 − prevalence))",
    meaning="The share of squared error that is saved over giving every {row} the same risk.",
    range=UP_TO_ONE,
    better="higher",
    undefined="only one class is observed",
    r=InR(None, f"1 - {_R_BRIER} / spread(event, event)"),
    delta=of_means("1 - loss / (share * (1 - share))", loss=SQUARED_ERROR, share=_EVENT),
    tested_as=brier,
    by_chance=0.0,
    interval_warning=few_misses,
)
def scaled_brier(sums: Losses) -> Floats:
    # With only events, rounding must not leave a few other rows to divide by.
    are_all_events = np.isclose(sums.events, sums.weight, rtol=1e-13, atol=0)
    others = np.where(are_all_events, 0.0, sums.weight - sums.events)
    return 1 - ratio(sums.squared * sums.weight, sums.events * others)


def _clipping(summaries: Summaries) -> str:
    """Return a note if some rows' probabilities were raised to EPSILON."""
    clipped = float(summaries[losses].clipped)
    return say("note.clipped", rows=clipped) if clipped else ""


def _may_be_certain_and_wrong(summaries: Summaries) -> str:
    """Return a caution if the rows cannot show how large the log loss can get."""
    if caution := few_misses(summaries):
        return caution
    outputs = summaries.rows.model.arrays
    given = [outputs[name] for name in ("score", "probabilities") if name in outputs]
    is_ever_certain = any(values.min() == 0 or values.max() == 1 for values in given)
    if is_ever_certain and summaries[losses].clipped < _FEWEST_MISSES:
        return say("caution.certain_risks", are_any_wrong=bool(summaries[losses].clipped))
    return ""


@measure(
    title="Log loss",
    also_called=("mn_log_loss", "mxe", "mean cross-entropy", "cross entropy"),
    family="probability",
    summary=losses,
    formula="mean of −ln(probability of the true class), clipped at machine epsilon",
    meaning="A penalty that is heaviest on confident mistakes; 0 is perfect.",
    range=NON_NEGATIVE,
    better="lower",
    estimate_note=_clipping,
    interval_warning=_may_be_certain_and_wrong,
    r=InR(
        'performance(prediction({score}, {event}), "mxe")@y.values[[1]]',
        f"weighted.mean({_R_LOG_LOSS}, w)",
        source="ROCR",
    ),
    delta=of_means("loss", loss=term_of_losses("logarithmic", _R_LOG_LOSS)),
)
def log_loss(sums: Losses) -> Floats:
    return ratio(sums.logarithmic, sums.weight)


def _exact_oe(sums: Losses, level: float) -> Bounds:
    """Return the exact binomial interval of the observed events, over the expected ones."""
    low, high = exact_binomial(sums.events, sums.weight, level)
    expected = sums.expected_events
    return ratio(low * sums.weight, expected), ratio(high * sums.weight, expected)


def _is_binomial(sums: Losses) -> bool:
    """Return whether the events are few, and their count varies about as a binomial's would."""
    observed, oe = float(sums.events), float(oe_ratio(sums))
    # Σ (event − oe × risk)², from Σ (event − risk)² and Σ risk².
    variance = observed * (1 - oe) + oe * sums.squared + oe * (oe - 1) * sums.expected_squares
    binomial_variance = observed * (1 - observed / sums.weight)
    return observed <= _FEW_EVENTS and bool(variance <= 1.2 * binomial_variance)


def _few_misses_for_oe(summaries: Summaries) -> str:
    """Return the caution of `few_misses`, which the exact interval does not need."""
    return "" if _is_binomial(summaries[event_losses]) else few_misses(summaries)


@measure(
    title="O:E ratio",
    also_called=("O:E", "observed/expected"),
    family="probability",
    summary=event_losses,
    formula="observed {events} / Σ probabilities",
    meaning="Observed over expected {events}; above 1 the {predicted risks} are too low on "
    "average.",
    range=NON_NEGATIVE,
    better=None,
    ideal=1,
    undefined="every probability is zero",
    interval=ClosedForm(
        "exact binomial",
        _exact_oe,
        "{binom}(sum(w * event), sum(w), conf.level = level)$conf.int / weighted.mean(score, w)",
        source="stats",
        holds=_is_binomial,
        is_for_small_samples=True,
        short_name="exact",
        r_takes_counts=True,
        r_uses_binom_test=True,
    ),
    r=InR(None, "sum(w * event) / sum(w * score)"),
    delta=of_means("observed / expected", "log", observed=_EVENT, expected=_RISK),
    interval_warning=_few_misses_for_oe,
)
def oe_ratio(sums: Losses) -> Floats:
    return ratio(sums.events, sums.expected_events)
