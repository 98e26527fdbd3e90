"""The usual measures of numeric predictions. `amounts.py` has the optional ones."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, no_bounds, ratio
from rbridge_metrics._core.closed_forms import median_rank
from rbridge_metrics._core.means import names_in, of_means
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
from rbridge_metrics._core.moments import ErrorSums, Moments
from rbridge_metrics._core.scales import ScaleName
from rbridge_metrics._tasks.regression.summaries import (
    TERMS,
    AbsoluteErrors,
    absolute_errors,
    error_sums,
    moments,
)
from rbridge_metrics._tasks.regression.tails import (
    delta_method_holds_for_squares,
    long_tailed_errors,
    long_tailed_shares,
)

_R_MSE = "weighted.mean((predicted - truth)^2, w)"


def of_terms(formula: str, scale: ScaleName = "identity") -> DeltaMethod:
    """Declare the delta method of a figure that is this formula of the means of some `TERMS`."""
    used = {name: term for name, term in TERMS.items() if name in names_in(formula)}
    delta = of_means(formula, scale, **used)
    if "squared" in used or "xy" in used:
        return replace(delta, holds=delta_method_holds_for_squares)
    return delta


@measure(
    title="MSE",
    also_called=("mean_squared_error",),
    family="regression",
    summary=error_sums,
    formula="mean of (predicted − observed)²",
    meaning="The mean squared error, in squared units of the outcome.",
    range=NON_NEGATIVE,
    better="lower",
    interval_warning=long_tailed_errors,
    r=InR('postResample(predicted, truth)["RMSE"]^2', _R_MSE, source="caret"),
    delta=of_terms("squared"),
    is_a_square=True,
)
def mse(sums: ErrorSums) -> Floats:
    return ratio(sums.squared_error, sums.weight)


@measure(
    title="RMSE",
    also_called=("root_mean_squared_error", "root-mean-square error"),
    family="regression",
    summary=error_sums,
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
def rmse(sums: ErrorSums) -> Floats:
    return np.sqrt(mse(sums))


@measure(
    title="SSE",
    family="regression",
    summary=error_sums,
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
def sse(sums: ErrorSums) -> Floats:
    return sums.squared_error


@measure(
    title="MAE",
    also_called=("mean_absolute_error",),
    family="regression",
    summary=error_sums,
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
def mae(sums: ErrorSums) -> Floats:
    return ratio(sums.absolute_error, sums.weight)


@measure(
    title="R²",
    also_called=("Rsquared", "rsq", "rsq_trad"),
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
def r2(sums: Moments) -> Floats:
    return 1 - ratio(sums.squared_error, sums.squares_truth)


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
def r2_correlation(sums: Moments) -> Floats:
    # The product of the two regression slopes, which unlike the squared covariance cannot overflow.
    on_truth = ratio(sums.cross_product, sums.squares_truth)
    on_predicted = ratio(sums.cross_product, sums.squares_predicted)
    return np.minimum(on_truth * on_predicted, 1.0)


def _order_statistics(errors: AbsoluteErrors, level: float) -> Bounds:
    """Return the distribution-free interval of the median: the k-th smallest and k-th largest
    error.
    """
    n = len(errors.sizes) if errors.weights is None else round(errors.weights.sum())
    rank = median_rank(n, level)
    if rank < 1 or errors.sizes[0] == errors.sizes[-1]:
        return no_bounds()
    positions = np.array([rank - 1, n - rank])
    if errors.weights is None:
        low, high = errors.sizes[positions]
    else:
        low, high = errors.sizes[np.searchsorted(np.cumsum(errors.weights), positions + 1)]
    return low, high


@measure(
    title="Median absolute error",
    also_called=("medae",),
    family="regression",
    summary=absolute_errors,
    formula="median of |predicted − observed|",
    meaning="Half of the errors are smaller in size than this.",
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
        count = len(errors.sizes)
        return np.asarray((errors.sizes[(count - 1) // 2] + errors.sizes[count // 2]) / 2)
    reached = np.cumsum(errors.weights, axis=-1)
    half = reached[..., -1:] / 2
    # The slack keeps an exact half exact when the weights are rescaled.
    lower = np.argmax(reached >= half * (1 - 1e-12), axis=-1)
    upper = np.argmax(reached > half * (1 + 1e-12), axis=-1)
    return np.where(half[..., 0] > 0, (errors.sizes[lower] + errors.sizes[upper]) / 2, np.nan)


@measure(
    title="Largest error",
    also_called=("maxae",),
    family="regression",
    summary=error_sums,
    formula="maximum of |predicted − observed|",
    meaning="The worst single error among these {rows}.",
    range=NON_NEGATIVE,
    better="lower",
    why_no_interval="a sample cannot bound the largest error of new rows",
    r=InR(None, "max(abs(predicted - truth))"),
)
def max_error(sums: ErrorSums) -> Floats:
    return sums.largest_error


@measure(
    title="Bias",
    also_called=("msd", "mean error"),
    family="regression",
    summary=error_sums,
    formula="mean of (predicted − observed)",
    meaning="Above 0 the model predicts too high on average.",
    range=ANY,
    in_outcome_units=True,
    better=None,
    ideal=0,
    r=InR(None, "weighted.mean(predicted - truth, w)"),
    delta=of_terms("error"),
)
def bias(sums: ErrorSums) -> Floats:
    return ratio(sums.error, sums.weight)


@measure(
    title="MAPE",
    also_called=("mean_absolute_percentage_error",),
    family="regression",
    summary=moments,
    formula="mean of |predicted − observed| / |observed|",
    meaning="The average error relative to the observed value, as a fraction: 0.1 is 10%.",
    range=NON_NEGATIVE,
    better="lower",
    is_a_fraction=True,
    undefined="an observed value is zero",
    interval_warning=long_tailed_shares,
    r=InR(None, "weighted.mean(abs((predicted - truth) / truth), w)"),
    delta=of_terms("relative"),
)
def mape(sums: Moments) -> Floats:
    return np.where(
        np.isfinite(sums.relative_error), ratio(sums.relative_error, sums.weight), np.nan
    )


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
def ccc(sums: Moments) -> Floats:
    # Lin (1989).
    divisor = sums.squares_truth + sums.squares_predicted + sums.weight * bias(sums) ** 2
    # A constant has no covariance, and not a rounding error.
    both_vary = (sums.squares_truth > 0) & (sums.squares_predicted > 0)
    return np.clip(ratio(2 * np.where(both_vary, sums.cross_product, 0.0), divisor), -1.0, 1.0)
