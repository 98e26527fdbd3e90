"""Other programs' ways with numeric predictions."""

import math
from collections.abc import Iterator
from functools import partial
from operator import mul, neg
from typing import ClassVar

from rbridge_metrics._compare.convention import (
    EXCHANGED,
    PAIR,
    Change,
    Code,
    Conventions,
    Definition,
    Variant,
)
from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._tasks.regression.measures import moments, r2
from rbridge_metrics._tasks.regression.task import Regression

_MOST_PREDICTORS = 30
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
    of_task = Regression
    calls: ClassVar = {
        name: Code(python=f"metrics.{function}{PAIR}")
        for name, function in _IN_SCIKIT_LEARN.items()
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
            yield ours.then("observed_minus_predicted", words, neg, "yardstick::msd_vec" + PAIR)
        if name in ("mape", "smape"):
            words = "it is a percentage, as in yardstick"
            yield ours.then("percentage", words, partial(mul, 100), f"yardstick::{name}_vec{PAIR}")
        if name == "ccc":
            words = "the variances have the divisor n − 1, as in yardstick"
            yield Definition(
                "sample_variances", words, _sample_ccc, "yardstick::ccc_vec({truth}, {predicted})"
            )
        if name.endswith("_deviance"):
            yield Definition(
                "deviance_summed",
                "it is the sum over the rows and not the mean, as in R's deviance",
                lambda variant: ours.compute(variant) * variant.sample.n,
                python="len({truth}) * " + ours.python.replace("{w}", ""),
                holds=ours.libraries_agree,
            )
        if measure is r2:
            words = "R² is taken about zero, as lm does without an intercept"
            yield Definition(
                "r2_about_zero",
                words,
                _r2_about_zero,
                f"1 - {_R_SSE} / sum({{weights}} * {{truth}}^2)",
            )
            if self.named:
                yield from map(_adjusted_r2, range(1, _MOST_PREDICTORS + 1))

    def with_gaps_left_in(self, measure: Measure) -> Iterator[Definition]:
        if measure.name in ("rmse", "mae"):
            call = f"caret::{measure.title}({{predicted}}, {{truth}})"
            words = "missing values are left in, which makes it NA"
            yield Definition("missing_left_in", words, lambda _: math.nan, call)


def _r2_about_zero(variant: Variant) -> float:
    m = variant.summaries[moments]
    return float(1 - ratio(m.squared_error, m.squares_truth + m.weight * m.mean_truth**2))


def _adjusted_r2(predictors: int) -> Definition:
    def compute(variant: Variant) -> float:
        n = variant.sample.n
        return 1 - (1 - float(variant.figures(r2)[0])) * (n - 1) / (n - 1 - predictors)

    error = f"sum(({{truth}} - {{predicted}})^2) / (length({{truth}}) - {predictors + 1})"
    return Definition(
        f"adjusted_r2_{predictors}",
        f"it is the adjusted R² of a model with {predictors} predictor{'s' * (predictors > 1)}",
        compute,
        f"1 - {error} / var({{truth}})",
        aspect="adjusted",
        holds=lambda variant: variant.sample.n > predictors + 1,
    )


def _sample_ccc(variant: Variant) -> float:
    m = variant.summaries[moments]
    shift = (m.weight - 1) * (m.mean_predicted - m.mean_truth) ** 2
    return float(ratio(2 * m.cross_product, m.squares_truth + m.squares_predicted + shift))
