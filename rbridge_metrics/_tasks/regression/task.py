"""The regression task: which rows are amounts, its tables, and its findings."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio, sum_by
from rbridge_metrics._core.digits import WORTH_SAYING
from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._core.strength import FEW_ROWS, size_of, strength_of
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._core.tables import NUMBER, TEXT, WHOLE, Columns
from rbridge_metrics._data.coding import Coded, code_key, declared_order
from rbridge_metrics._data.columns import Column, has_fractions
from rbridge_metrics._data.labels import BLANK, is_number
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import TASK_ARGUMENTS, Spec
from rbridge_metrics._tasks.bands import GRADE_COLUMNS, MOST_GRADES
from rbridge_metrics._tasks.base import (
    HowCombined,
    ModelFigures,
    RCalls,
    Sample,
    TableCheck,
    TableLookup,
    TablePart,
    TableRequest,
    Task,
    about_equal_predictions,
)
from rbridge_metrics._tasks.regression import amounts, measures, pools
from rbridge_metrics._tasks.regression.charts import CHARTS
from rbridge_metrics._tasks.regression.outputs import POOLS, AmountPredictions, Lowest
from rbridge_metrics._tasks.regression.summaries import moments
from rbridge_metrics._tasks.regression.tables import error_tables, tenths_table
from rbridge_metrics._tasks.regression.tails import about_largest_error

_OF_A_POOL = ["n", "share", "predicted", "observed", "low", "high"]  # in the order of R's columns

_EXACTLY = 1e-9  # of the RMSE; chance hardly ever leaves a bias so small
_FEWEST_SUMMED = 10  # rows; among fewer, one may be the sum of the others by chance


class RegressionCalls(RCalls):
    """In R, `truth` and `predicted` are the amounts."""

    r_files = ("bands.R", "regression/check.R")
    packages: ClassVar = {"postResample": "caret", "R2": "caret"}

    @property
    def model(self) -> AmountPredictions:
        return AmountPredictions.of(super().model)

    def labels(self) -> dict[str, tuple[str, ...]]:
        return {"grade": self.model.pools} if self.model.pools else {}

    def inputs(self) -> dict[str, Any]:
        grade = self.model.grade
        return super().inputs() | ({} if grade is None else {"grade": grade.astype(np.int32) + 1})

    def facts(self, from_file: bool) -> dict[str, Any]:
        return {"grade_count": len(self.model.pools)}

    def split_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        scale = float(np.abs(self.sample.truth).mean())
        tenths = table("tenths")
        if len(tenths):
            yield TableCheck(
                "tenths",
                tenths[["n", "weight", "predicted", "observed", "low", "high"]],
                "means_by_band(of_all_copies(tenth()))",
                scale=scale,
            )
        pools = table("grades")
        if len(pools):
            yield TableCheck("grades", pools[_OF_A_POOL], "means_by_band(pool())", scale=scale)
            p_values = pools[["p_too_low", "p_adjusted"]]
            yield TableCheck("grades", p_values, "with_adjusted(t_too_low(pool()))", source="stats")

    def chart_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        worst = table("largest_errors")
        if len(worst):
            code = f"sort(abs(predicted - truth)[!repeated], decreasing = TRUE)[1:{len(worst)}]"
            yield TableCheck("largest_errors", worst["error"].abs(), code, scale=0)


class Regression(Task):
    """An outcome that is an amount."""

    name = "regression"
    title = "Regression"
    measures = declared_in(measures, amounts, pools)
    arguments = ("grade",)
    by_engine = "sums"
    tables: ClassVar[dict[str, Columns]] = {
        "points": {"truth": NUMBER, "predicted": NUMBER, "error": NUMBER},
        "qq": {"normal": NUMBER, "error": NUMBER},
        "largest_errors": {"row": TEXT, "truth": NUMBER, "predicted": NUMBER, "error": NUMBER},
        "largest_error_rows": {"row": TEXT},  # their numbers, where that table has ids
        "tenths": {
            "split": TEXT,
            "tenth": WHOLE,
            "n": WHOLE,
            "weight": NUMBER,
            "predicted": NUMBER,
            "observed": NUMBER,
            "low": NUMBER,
            "high": NUMBER,
        },
        "grades": GRADE_COLUMNS,
    }
    tables_by_copy: ClassVar = dict.fromkeys(("tenths", "grades"), HowCombined("identity"))
    charts = CHARTS
    sections = ("errors",)
    r_calls = RegressionCalls

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        """Return whether the columns are amounts. Of whole numbers, the user is asked."""
        truth = columns.truth
        has_argument_for_classes = any(
            getattr(spec, name) is not None for name in TASK_ARGUMENTS if name not in cls.arguments
        )
        if has_argument_for_classes or not truth.is_numeric:
            return False
        if has_fractions(truth):
            return True
        predicted = [
            model.predicted for model in columns.models.values() if model.predicted is not None
        ]
        if any(map(has_fractions, predicted)):
            return not _have_at_most_two_values([truth])  # or they are the scores of two classes
        if not all(column.is_numeric for column in predicted):
            return False
        if _have_at_most_two_values([truth, *predicted]):
            return False
        raise InputError(
            f"{truth} and the predictions are whole numbers, which may be amounts or classes. Pass "
            f"{option('task', 'regression')} or {option('task', 'multiclass')}."
        )

    @classmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        predicted = {}
        for name, model in columns.models.items():
            if model.predicted is None:
                given = "score" if model.score is not None else "probabilities"
                raise InputError(
                    f"{option(given)} is for classification, not {option('task', cls.name)}. "
                    f"Predicted values go in {option('predicted')}."
                )
            predicted[name] = model.predicted
        # A loss that one model's negative predictions rule out is left out for every model.
        lowest_column = min(predicted.values(), key=lambda column: column.span[0])
        lowest_observed = Lowest(columns.truth.span[0], str(columns.truth))
        models: dict[str, Predictions] = {}
        for name, column in predicted.items():
            grade = columns.models[name].grade
            coded = None if grade is None else _pools_of(grade, column.numbers())
            models[name] = AmountPredictions(
                predicted=column.numbers(),
                lowest_observed=lowest_observed,
                lowest_predicted=Lowest(lowest_column.span[0], str(lowest_column)),
                grade=None if coded is None else coded.codes,
                pools=() if coded is None else coded.labels,
                level=spec.conf_level,
            )
        return Sample(cls(), columns.truth.numbers(), models, columns.truth.row_numbers)

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        return {
            "lead": ("rmse",),
            "headlines": ("rmse", "mae", "r2", "bias"),
            "folds": ("r2_correlation",),
        }

    def split_tables(self, request: TableRequest) -> Iterator[TablePart]:
        if request.is_for_report and not request.sample.is_in_blocks:
            yield "tenths", tenths_table(request)
            if POOLS.is_met(request.summaries.rows.model):
                yield "grades", pools.pool_table(request.summaries, request.level)

    def chart_tables(self, request: TableRequest) -> Iterator[TablePart]:
        return error_tables(request)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if not summaries.rows.model.summarised:
            yield from about_equal_predictions(summaries.rows.predicted)
            yield from _about_a_total(summaries.rows.truth)
            yield from _about_exact_predictions(summaries.rows.truth, summaries.rows.predicted)
            if any(measure.name == "rmse" for measure in measures):
                yield from about_largest_error(summaries)

    def facts(self, summaries: Summaries, measures: list[Measure]) -> dict[str, float]:
        if not any(measure.name == "bias" for measure in measures):
            return {}
        sums = summaries[moments]
        return {
            "mean": float(sums.mean_truth),
            "deviation": float(np.sqrt(sums.squares_truth / sums.weight)),
            "lowest": AmountPredictions.of(summaries.rows.model).lowest_observed.value,
        }

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        if model.facts and "bias" in model.main:
            yield from _about_bias(model.main["bias"], **model.facts)
        bias, rmse = model.main.get("bias"), model.main.get("rmse")
        if bias and rmse and abs(bias.estimate) < _EXACTLY * rmse.estimate and model.shows_spread:
            yield Note("looks_fitted", "in_amounts")
        estimates = {name: figure.estimate for name, figure in model.main.items()}
        explained = estimates.get("r2", np.nan)
        correlation = estimates.get("r2_correlation", np.nan)
        if explained < 0:
            yield Note("worse_than_mean", r2=explained)
        if correlation - explained > WORTH_SAYING:
            yield Note("r2_definitions_differ", r2=explained, correlation=correlation)


def _pools_of(column: Column, predicted: Floats) -> Coded:
    """Code the pools. Those without an order of their own come in that of their mean prediction."""
    coded = code_key(column, MOST_GRADES)
    named = [label for label in coded.labels if label != BLANK]
    if declared_order(column) or all(map(is_number, named)):
        return coded
    count = len(coded.labels)
    means = ratio(sum_by(coded.codes, predicted, count), sum_by(coded.codes, None, count))
    return coded.in_order_of(
        [named[code] for code in np.argsort(means[: len(named)], kind="stable")]
    )


def _have_at_most_two_values(columns: list[Column]) -> bool:
    low = min(column.span[0] for column in columns)
    high = max(column.span[1] for column in columns)
    return all(((column.numbers() == low) | (column.numbers() == high)).all() for column in columns)


def _about_a_total(truth: Floats) -> Iterator[Note]:
    """Yield a finding if the last outcome is the sum of the others, but for rounding."""
    last, of_others = truth[-1], truth[:-1].sum()
    is_far_out = (
        len(truth) > _FEWEST_SUMMED and abs(last) > 2 * np.abs(truth[:_FEWEST_SUMMED]).max()
    )
    if is_far_out and math.isclose(last, of_others, rel_tol=1e-3):
        yield Note("row_of_totals")


def _about_exact_predictions(truth: Floats, predicted: Floats) -> Iterator[Note]:
    """Yield a finding on many predictions that equal their outcome, though the rest are values
    which no outcome has. Rounded predictions are often right by chance, and get none.
    """
    is_exact = truth == predicted
    exact = np.count_nonzero(is_exact)
    if not FEW_ROWS <= exact < len(truth) or len(np.unique(truth[is_exact])) < FEW_ROWS:
        return
    if np.isin(predicted[~is_exact], truth).mean() < 0.5:
        yield Note("outcomes_as_predictions", exact=exact, rows=len(truth))


def _about_bias(bias: Estimate, mean: float, deviation: float, lowest: float) -> Iterator[Note]:
    """Yield a finding if the predictions are clearly too high or too low on average.

    `mean`, `deviation` and `lowest` are those of the outcome. The strength of the words follows the
    larger of two factors: predicted over observed, for amounts that cannot be negative, and 1 plus
    the bias in standard deviations.
    """
    if not (bias.low > 0 or bias.high < 0):
        return
    factors = []  # each with its limits
    if lowest >= 0 and mean > 0:
        factors.append([1 + value / mean for value in bias.with_limits])
    if deviation > 0:
        factors.append([1 + abs(value) / deviation for value in bias.with_limits])
    if not factors:
        return
    strength = strength_of(*max(factors, key=lambda factor: size_of(factor[0])))
    if strength:
        predicted = mean + bias.estimate
        yield Note(
            "miscalibrated",
            "amounts",
            figure=bias,
            observed=mean,
            predicted=predicted,
            strength=strength,
            others=[],
        )
