"""Other programs' conventions for numeric predictions."""

import math
from collections.abc import Iterator
from operator import neg
from typing import ClassVar

from rbridge_metrics._compare.convention import EXCHANGED, PAIR, Change, Conventions, Definition
from rbridge_metrics._compare.variant import Code, Variant
from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._phrases import counted
from rbridge_metrics._tasks.regression.measures import r2
from rbridge_metrics._tasks.regression.summaries import moments
from rbridge_metrics._tasks.regression.task import Regression

_MOST_PREDICTORS = 30  # for which an adjusted R² is tried
_POST_RESAMPLE = "caret::postResample({predicted}, {truth})"
_IN_SCIKIT_LEARN = {
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
    "median_absolute_error": "median_absolute_error",
    "r2": "r2_score",
    "mape": "mean_absolute_percentage_error",
    "explained_variance": "explained_variance_score",
    "rmsle": "root_mean_squared_log_error",
    "poisson_deviance": "mean_poisson_deviance",
    "gamma_deviance": "mean_gamma_deviance",
}
_R_SSE = "sum({weights} * ({truth} - {predicted})^2)"


class RegressionConventions(Conventions):
    """The conventions for amounts, most of which are about R²."""

    of_task = Regression
    calls: ClassVar = {
        name: Code(python=f"metrics.{function}{PAIR}")
        for name, function in _IN_SCIKIT_LEARN.items()
    }
    r_calls: ClassVar = {
        "mse": _POST_RESAMPLE + '[["RMSE"]]^2',
        "rmse": _POST_RESAMPLE + '[["RMSE"]]',
        "sse": _POST_RESAMPLE + '[["RMSE"]]^2 * length({truth})',
        "mae": _POST_RESAMPLE + '[["MAE"]]',
        "r2": 'caret::R2({predicted}, {truth}, formula = "traditional")',
        "r2_correlation": _POST_RESAMPLE + '[["Rsquared"]]',
        "median_absolute_error": "median(abs({predicted} - {truth}))",
        "max_error": "max(abs({predicted} - {truth}))",
        "bias": "mean({predicted} - {truth})",
        "mape": "mean(abs(({predicted} - {truth}) / {truth}))",
        "rmsle": "sqrt(mean(log1p(abs({predicted} - {truth}) "
        "/ (1 + pmin({predicted}, {truth})))^2))",
        "smape": "mean(ifelse({predicted} == {truth}, 0, "
        "2 * abs({predicted} - {truth}) / (abs({predicted}) + abs({truth}))))",
        "oe_ratio": "sum({truth}) / max(sum({predicted}), 0)",
    }
    namesakes: ClassVar = {
        "r2": {"r2_correlation": "R² is the squared correlation, as in caret and yardstick"}
    }
    named_namesakes: ClassVar = {"r2_correlation": {"r2": "R² is 1 − SSE/SST, as in scikit-learn"}}
    mistaken_for: ClassVar = {
        "rmse": {"mse": "the root is not taken"},
        "mse": {"rmse": "the root is taken"},
    }

    def changes(self) -> Iterator[Change]:
        yield from super().changes()
        yield EXCHANGED

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        ours, name = self.own(measure), measure.name
        if name == "bias":
            words = "errors are observed minus predicted, as in yardstick"
            yield ours.then("observed_minus_predicted", words, neg, r="yardstick::msd_vec" + PAIR)
        if name in ("mape", "smape"):
            yield ours.then(
                "percentage",
                "it is a percentage, as in yardstick",
                lambda share: 100 * share,
                r=f"yardstick::{name}_vec{PAIR}",
            )
        if name == "ccc":
            yield Definition(
                "sample_variances",
                "the variances have the divisor n − 1, as in yardstick",
                _sample_ccc,
                r="yardstick::ccc_vec({truth}, {predicted})",
            )
        if name in ("poisson_deviance", "gamma_deviance"):
            yield Definition(
                "deviance_summed",
                "it is the sum over the rows and not the mean, as in R's deviance",
                lambda variant: ours.compute(variant) * variant.sample.n,
                python="len({truth}) * metrics."
                + _IN_SCIKIT_LEARN[name]
                + "({truth}, {predicted})",
                holds=ours.libraries_agree,
            )
        if measure is r2:
            yield Definition(
                "r2_about_zero",
                "R² is taken about zero, as lm does without an intercept",
                _r2_about_zero,
                r=f"1 - {_R_SSE} / sum({{weights}} * {{truth}}^2)",
            )
        if measure is r2 and self.is_named:
            for predictors in range(1, _MOST_PREDICTORS + 1):
                yield _adjusted_r2(predictors)

    def with_gaps_left_in(self, measure: Measure) -> Iterator[Definition]:
        if measure.name in ("rmse", "mae"):
            yield Definition(
                "missing_left_in",
                "missing values are left in, which makes it NA",
                lambda _: math.nan,
                r=f"caret::{measure.title}({{predicted}}, {{truth}})",
            )


def _r2_about_zero(variant: Variant) -> float:
    """Return 1 − SSE / Σ y²."""
    sums = variant.summaries[moments]
    squares_about_zero = sums.squares_truth + sums.weight * sums.mean_truth**2
    return float(1 - ratio(sums.squared_error, squares_about_zero))


def _adjusted_r2(predictors: int) -> Definition:
    """Return the definition 1 − (1 − R²) (n − 1) / (n − 1 − predictors)."""

    def compute(variant: Variant) -> float:
        n = variant.sample.n
        return 1 - (1 - float(variant.figures(r2)[0])) * (n - 1) / (n - 1 - predictors)

    error = f"sum(({{truth}} - {{predicted}})^2) / (length({{truth}}) - {predictors + 1})"
    return Definition(
        f"adjusted_r2_{predictors}",
        f"it is the adjusted R² of a model with {counted(predictors, 'predictor')}",
        compute,
        r=f"1 - {error} / var({{truth}})",
        aspect="adjusted",
        holds=lambda variant: variant.sample.n > predictors + 1,
    )


def _sample_ccc(variant: Variant) -> float:
    """Return Lin's concordance with n − 1 as the divisor of the variances and the covariance."""
    sums = variant.summaries[moments]
    shift = (sums.weight - 1) * (sums.mean_predicted - sums.mean_truth) ** 2
    return float(ratio(2 * sums.cross_product, sums.squares_truth + sums.squares_predicted + shift))
