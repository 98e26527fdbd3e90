"""Measures of numeric predictions, and their summaries."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Codes, Floats, ratio
from rbridge_metrics._core.closed_forms import median_rank
from rbridge_metrics._core.influence import Term, of_means
from rbridge_metrics._core.measure import (
    ANY,
    NON_NEGATIVE,
    SIGNED_UNIT,
    UNIT,
    UP_TO_ONE,
    ClosedForm,
    DeltaMethod,
    InR,
    measure,
)
from rbridge_metrics._core.moments import AbsoluteErrors, Moments
from rbridge_metrics._core.summary import (
    CLASSES,
    Need,
    Rows,
    Summaries,
    once_for_rows,
    present,
    summary,
)

AMOUNTS = Need(CLASSES.is_met, "{predicted} amounts")

_FAR_OUT = 16  # times the mean term: an error of four RMSEs
_SHARE = 0.05  # of the sum of all terms
# Rows that a mean of squares needs: for any interval; for one of errors that are not normal; and
# for the delta method with such errors.
_ROWS_FOR_ANY, _ROWS_FOR_ANY_SHAPE, _ROWS_FOR_DELTA = 100, 300, 2000
_JARQUE_BERA = 6  # its 5% point
_TAIL_UNSEEN = "So few rows may miss the rare large errors that would widen the interval."

_R_MSE = "weighted.mean((predicted - truth)^2, w)"


@once_for_rows
def error_sizes(rows: Rows) -> Floats:
    return np.asarray(np.abs(rows.predicted - rows.truth))


@once_for_rows
def _error_order(rows: Rows) -> Codes:
    return np.argsort(error_sizes(rows))


@summary(AMOUNTS, by_engine="sums")
def moments(of: Summaries) -> Moments:
    if summed := of.rows.model.moments:
        return summed.merged(present(of.weights))
    return Moments.of(of.rows.truth, of.rows.predicted, of.weights)


@summary(AMOUNTS)
def absolute_errors(of: Summaries) -> AbsoluteErrors:
    if of.weights is None:
        return AbsoluteErrors(error_sizes(of.rows), None)
    order = _error_order(of.rows)
    return AbsoluteErrors(error_sizes(of.rows)[order], of.weights[..., order])


def _term(
    of_rows: Callable[[Rows], Floats], of_blocks: Callable[[Moments], Floats], r: str
) -> Term:
    """A row from an engine stands for a block of them, and has the block's mean."""
    return Term(
        lambda rows: of_blocks(m) / m.weight if (m := rows.model.moments) else of_rows(rows), r
    )


def _centred(side: str) -> Term:
    """Raw squares would lose their digits."""
    return Term(lambda rows: (x := getattr(rows, side)) - x.mean(), f"{side} - mean({side})")


def _product(one: Term, other: Term, within: Callable[[Moments], Floats]) -> Term:
    def of(rows: Rows) -> Floats:
        m = rows.model.moments
        return np.asarray(one.of(rows) * other.of(rows) + (within(m) / m.weight if m else 0.0))

    return Term(of, f"({one.r}) * ({other.r})")


_X, _Y = _centred("truth"), _centred("predicted")
TERMS = {
    "error": Term(lambda rows: rows.predicted - rows.truth, "predicted - truth"),
    "squared": _term(
        lambda rows: (rows.predicted - rows.truth) ** 2,
        lambda m: m.squared_error,
        "(predicted - truth)^2",
    ),
    "absolute": _term(
        lambda rows: np.abs(rows.predicted - rows.truth),
        lambda m: m.absolute_error,
        "abs(predicted - truth)",
    ),
    "relative": _term(
        lambda rows: np.abs((rows.predicted - rows.truth) / rows.truth),
        lambda m: m.relative_error,
        "abs((predicted - truth) / truth)",
    ),
    "observed": Term(lambda rows: rows.truth, "truth"),
    "expected": Term(lambda rows: rows.predicted, "predicted"),
    "x": _X,
    "y": _Y,
    "xx": _product(_X, _X, lambda m: m.squares_truth),
    "yy": _product(_Y, _Y, lambda m: m.squares_predicted),
    "xy": _product(_X, _Y, lambda m: m.cross_product),
}


def of_terms(formula: str, scale: str = "identity") -> DeltaMethod:
    used = re.findall(r"\w+", formula)
    found = of_means(formula, scale, **{name: term for name, term in TERMS.items() if name in used})
    is_of_squares = "squared" in used or "xy" in used
    return replace(found, holds=partial(_suffice, _ROWS_FOR_DELTA) if is_of_squares else None)


@summary(AMOUNTS)
def _looks_normal(of: Summaries) -> bool:
    """By Jarque and Bera's test of the errors, which here passes a light tail."""
    if of.rows.model.moments:  # an engine keeps no single rows
        return True
    mean, errors = partial(np.average, weights=of.weights), TERMS["error"].of(of.rows)
    errors = errors - mean(errors)
    errors = ratio(errors, np.sqrt(mean(errors**2)))
    shape = mean(errors**3) ** 2 + max(mean(errors**4) - 3, 0) ** 2 / 4
    return not of[moments].weight * shape / 6 > _JARQUE_BERA


def _suffice(rows: int, of: Summaries) -> bool:
    return bool(of[moments].weight >= rows) or of[_looks_normal]


def _caution(largest: float, total: float, rows: float, terms: str) -> str:
    share = float(ratio(largest, total))
    if not share > max(_SHARE, _FAR_OUT / rows):
        return ""
    return f"A few rows hold much of the {terms}, so the interval may be too narrow."


def long_tailed_errors(of: Summaries) -> str:
    sums = of[moments]
    largest = float(sums.largest_error) ** 2
    found = _caution(largest, float(sums.squared_error), float(sums.weight), "squared error")
    units = round(float(sums.weight))
    if of.design is not None and of.design.subjects is not None:
        units = min(units, of.design.units)
    is_seen = units >= _ROWS_FOR_ANY and _suffice(_ROWS_FOR_ANY_SHAPE, of)
    return found or _TAIL_UNSEEN * (not is_seen)


def long_tailed_shares(of: Summaries) -> str:
    if of.rows.model.moments:  # an engine keeps no single rows
        return ""
    sums, truth = of[moments], of.rows.truth
    largest = float(abs(ratio(of.rows.predicted - truth, truth)).max())
    return _caution(largest, float(sums.relative_error), float(sums.weight), "relative error")


@measure(
    title="MSE",
    also_called="mean_squared_error",
    family="regression",
    summary=moments,
    formula="mean of (predicted − observed)²",
    meaning="The mean squared error, in squared units of the outcome.",
    range=NON_NEGATIVE,
    better="lower",
    interval_warning=long_tailed_errors,
    r=InR('postResample(predicted, truth)["RMSE"]^2', _R_MSE, source="caret"),
    delta=of_terms("squared"),
    is_a_square=True,
)
def mse(m: Moments) -> Floats:
    return ratio(m.squared_error, m.weight)


@measure(
    title="RMSE",
    also_called="root_mean_squared_error, root-mean-square error",
    family="regression",
    summary=moments,
    formula="√MSE",
    meaning="The typical size of an error, in units of the outcome; large errors weigh more.",
    range=NON_NEGATIVE,
    better="lower",
    interval_warning=long_tailed_errors,
    beats="has smaller errors",
    r=InR('postResample(predicted, truth)["RMSE"]', f"sqrt({_R_MSE})", source="caret"),
    delta=of_terms("sqrt(squared)", "square"),
    tested_as=mse,
)
def rmse(m: Moments) -> Floats:
    return np.sqrt(mse(m))


@measure(
    title="SSE",
    family="regression",
    summary=moments,
    formula="Σ (predicted − observed)²",
    meaning="The sum of squared errors; it grows with the number of {rows}.",
    range=NON_NEGATIVE,
    better="lower",
    interval_warning=long_tailed_errors,
    r=InR(
        'postResample(predicted, truth)["RMSE"]^2 * length(truth)',
        "sum(w * (predicted - truth)^2)",
        source="caret",
    ),
    delta=of_terms("n * squared"),
    tested_as=mse,
)
def sse(m: Moments) -> Floats:
    return m.squared_error


@measure(
    title="MAE",
    also_called="mean_absolute_error",
    family="regression",
    summary=moments,
    formula="mean of |predicted − observed|",
    meaning="The average size of an error, in units of the outcome.",
    range=NON_NEGATIVE,
    better="lower",
    r=InR(
        'postResample(predicted, truth)["MAE"]',
        "weighted.mean(abs(predicted - truth), w)",
        source="caret",
    ),
    delta=of_terms("absolute"),
)
def mae(m: Moments) -> Floats:
    return ratio(m.absolute_error, m.weight)


@measure(
    title="R²",
    also_called="Rsquared, rsq, rsq_trad",
    family="regression",
    summary=moments,
    formula="1 − SSE / Σ (observed − mean observed)²",
    meaning="The share of variance explained; below 0 the model does worse than the mean.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the observed values are all equal",
    interval_warning=long_tailed_errors,
    r=InR(
        'R2(predicted, truth, formula = "traditional")',
        f"1 - {_R_MSE} / spread(truth, truth)",
        source="caret",
    ),
    delta=of_terms("1 - squared / (xx - x**2)", "log complement"),
    tested_as=mse,
    by_chance=0.0,
)
def r2(m: Moments) -> Floats:
    return 1 - ratio(m.squared_error, m.squares_truth)


@measure(
    title="Squared correlation",
    family="regression",
    summary=moments,
    formula="cor(predicted, observed)²",
    meaning="What caret calls Rsquared; it is blind to bias, scale and sign.",
    range=UNIT,
    better="higher",
    undefined="the observed or the predicted values are all equal",
    interval_warning=long_tailed_errors,
    r=InR(
        'postResample(predicted, truth)["Rsquared"]',
        "spread(predicted, truth)^2 / spread(predicted, predicted) / spread(truth, truth)",
        source="caret",
    ),
    delta=of_terms("(xy - x * y)**2 / (xx - x**2) / (yy - y**2)", "Fisher of root"),
)
def r2_correlation(m: Moments) -> Floats:
    slopes = ratio(m.cross_product, m.squares_truth) * ratio(m.cross_product, m.squares_predicted)
    return np.minimum(slopes, 1.0)


def _order_statistics(errors: AbsoluteErrors, level: float) -> Bounds:
    n = len(errors.sizes) if errors.weights is None else round(errors.weights.sum())
    rank = median_rank(n, level)
    if rank < 1 or errors.sizes.min() == errors.sizes.max():
        return np.asarray(np.nan), np.asarray(np.nan)
    places = np.array([rank - 1, n - rank])
    if errors.weights is None:
        low, high = np.partition(errors.sizes, places)[places]
    else:
        low, high = errors.sizes[np.searchsorted(np.cumsum(errors.weights), places + 1)]
    return low, high


@measure(
    title="Median error",
    also_called="medae",
    family="regression",
    summary=absolute_errors,
    formula="median of |predicted − observed|",
    meaning="Half of the errors are smaller than this.",
    range=NON_NEGATIVE,
    better="lower",
    interval=ClosedForm(
        "order statistics", _order_statistics, "median_interval(abs(predicted - truth))"
    ),
    r=InR(
        "median(abs(predicted - truth))", "weighted_median(abs(predicted - truth))", source="stats"
    ),
)
def median_absolute_error(errors: AbsoluteErrors) -> Floats:
    if errors.weights is None:
        return np.asarray(np.median(errors.sizes))
    reached = np.cumsum(errors.weights, axis=-1)
    half = reached[..., -1:] / 2
    # The slack keeps an exact half exact when the weights are rescaled.
    lower = np.argmax(reached >= half * (1 - 1e-12), axis=-1)
    upper = np.argmax(reached > half * (1 + 1e-12), axis=-1)
    return np.where(half[..., 0] > 0, (errors.sizes[lower] + errors.sizes[upper]) / 2, np.nan)


@measure(
    title="Largest error",
    also_called="maxae",
    family="regression",
    summary=moments,
    formula="maximum of |predicted − observed|",
    meaning="The worst single error among these {rows}.",
    range=NON_NEGATIVE,
    better="lower",
    why_no_interval="a sample cannot bound the largest error of new rows",
    r=InR(None, "max(abs(predicted - truth))"),
)
def max_error(m: Moments) -> Floats:
    return m.largest_error


@measure(
    title="Bias",
    also_called="msd, mean error",
    family="regression",
    summary=moments,
    formula="mean of (predicted − observed)",
    meaning="Above 0 the model predicts too high on average.",
    range=ANY,
    in_outcome_units=True,
    better=None,
    r=InR(None, "weighted.mean(predicted - truth, w)"),
    delta=of_terms("error"),
)
def bias(m: Moments) -> Floats:
    return ratio(m.error, m.weight)


@measure(
    title="MAPE",
    also_called="mean_absolute_percentage_error",
    family="regression",
    summary=moments,
    formula="mean of |predicted − observed| / |observed|",
    meaning="The average error relative to the observed value, as a fraction: 0.1 is 10%.",
    range=NON_NEGATIVE,
    better="lower",
    undefined="an observed value is zero",
    interval_warning=long_tailed_shares,
    r=InR(None, "weighted.mean(abs((predicted - truth) / truth), w)"),
    delta=of_terms("relative"),
)
def mape(m: Moments) -> Floats:
    return np.where(np.isfinite(m.relative_error), ratio(m.relative_error, m.weight), np.nan)


@measure(
    title="Concordance",
    family="regression",
    summary=moments,
    formula="2 cov / (var observed + var predicted + bias²), with divisor n",
    meaning="Lin's concordance correlation: how closely the points follow the line of equality.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="all observed and predicted values are one and the same",
    interval_warning=long_tailed_errors,
    r=InR(
        None,
        "2 * spread(predicted, truth) / (spread(predicted, predicted) + spread(truth, truth)"
        " + weighted.mean(predicted - truth, w)^2)",
    ),
    delta=of_terms("1 - squared / (squared + 2 * (xy - x * y))", "Fisher"),
)
def ccc(m: Moments) -> Floats:
    apart = m.squares_truth + m.squares_predicted + m.weight * bias(m) ** 2
    return np.clip(ratio(2 * m.cross_product, apart), -1.0, 1.0)
