"""The regression task."""

from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.digits import WORTH_SAYING
from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.strength import size_of, strength_of
from rbridge_metrics._core.summary import Predictions, Summaries
from rbridge_metrics._data.columns import Column, has_fractions
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError, option
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import TASK_ARGUMENTS, Spec
from rbridge_metrics._tasks.bands import BandCalls
from rbridge_metrics._tasks.base import (
    ModelFigures,
    Sample,
    Table,
    TableCheck,
    Tabulated,
    Task,
    about_equal_predictions,
)
from rbridge_metrics._tasks.regression import amounts, measures
from rbridge_metrics._tasks.regression.measures import moments
from rbridge_metrics._tasks.regression.tables import CHARTS, error_tables, tenths_table


def are_amounts(spec: Spec, columns: Roles[Column]) -> bool:
    for_classes = any(getattr(spec, name) is not None for name in TASK_ARGUMENTS)
    truth = columns.truth
    predicted = [m.predicted for m in columns.models.values() if m.predicted is not None]
    must_be_classes = for_classes or not truth.is_numeric
    if not must_be_classes and has_fractions(truth):
        return True
    if not must_be_classes and any(map(has_fractions, predicted)):
        return not _at_most_two_values([truth])
    if must_be_classes or not all(column.is_numeric for column in predicted):
        return False
    if _at_most_two_values([truth, *predicted]):
        return False
    raise InputError(
        f"{truth} and the predictions are whole numbers, which may be amounts or classes. Pass "
        f"{option('task', 'regression')} or {option('task', 'multiclass')}."
    )


def _at_most_two_values(columns: list[Column]) -> bool:
    low, high = min(c.span[0] for c in columns), max(c.span[1] for c in columns)
    return all(bool(((c.numbers() == low) | (c.numbers() == high)).all()) for c in columns)


def _about_bias(bias: Estimate, mean: float, spread: float, lowest: float) -> Iterator[Note]:
    """The factor is the O:E ratio, of amounts that cannot be negative.

    Where that is smaller, or means nothing, it is 1 plus the bias in standard deviations.
    """
    if not (bias.low > 0 or bias.high < 0):
        return
    readings = []
    if lowest >= 0 and mean > 0:
        readings.append([1 + value / mean for value in bias.with_ends])
    if spread > 0:
        readings.append([1 + abs(value) / spread for value in bias.with_ends])
    factors = max(readings, key=lambda factors: size_of(factors[0]), default=None)
    if strength := factors and strength_of(*factors):
        predicted = mean + bias.estimate
        yield Note(
            "miscalibrated", "amounts", observed=mean, predicted=predicted, strength=strength
        )


class RegressionCalls(BandCalls):
    r_files = ("bands.R", "regression/check.R")
    packages: ClassVar = {"postResample": "caret", "R2": "caret"}

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        if len(tenths := table("tenths")):
            values, scale = tenths.loc[:, "n":"high"], float(np.abs(self.sample.truth).mean())
            yield TableCheck("tenths", values, "tenths(design)", self.design, scale=scale)

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        if len(worst := table("largest_errors")):
            code = f"sort(abs(predicted - truth)[!repeated], decreasing = TRUE)[1:{len(worst)}]"
            yield TableCheck("largest_errors", worst["error"].abs(), code, scale=0)


class Regression(Task):
    name = "regression"
    title = "Regression"
    measures = declared_in(measures, amounts)
    by_engine = "sums"
    tables: ClassVar = {
        "points": "truth predicted error",
        "qq": "normal error",
        "largest_errors": "row$ truth predicted error",
        "largest_error_rows": "row$",  # their numbers, where that table has ids
        "tenths": "split$ tenth# n# weight predicted observed low high",
    }
    charts = CHARTS
    sections = ("errors",)
    r_calls = RegressionCalls

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        return are_amounts(spec, columns)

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
        ends = columns.truth, min(predicted.values(), key=lambda column: column.span[0])
        lowest = tuple((column.span[0], str(column)) for column in ends)
        models = {
            name: Predictions(column.numbers(), lowest=lowest) for name, column in predicted.items()
        }
        return Sample(cls(), columns.truth.numbers(), models, columns.truth.row_numbers)

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        headlines = ("rmse", "mae", "r2", "bias")
        return {"lead": ("rmse",), "headlines": headlines, "folds": ("r2_correlation",)}

    def split_tables(self, of: Tabulated) -> Iterator[Table]:
        if of.is_for_report and not of.sample.is_in_blocks:
            yield "tenths", tenths_table(of.sample, of.summaries.rows.predicted, of.level)

    def chart_tables(self, of: Tabulated) -> Iterator[Table]:
        return error_tables(of.sample, of.summaries, of.seed)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if not summaries.rows.model.summarised:
            yield from about_equal_predictions(summaries.rows.predicted)

    def facts(self, summaries: Summaries, measures: list[Measure]) -> dict[str, float]:
        if not any(measure.name == "bias" for measure in measures):
            return {}
        sums = summaries[moments]
        return {
            "mean": float(sums.mean_truth),
            "spread": float(np.sqrt(sums.squares_truth / sums.weight)),
            "lowest": summaries.rows.model.lowest[0][0],
        }

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        if model.facts and "bias" in model.main:
            yield from _about_bias(model.main["bias"], **model.facts)
        found = {name: row.estimate for name, row in model.main.items()}
        explained, correlation = found.get("r2", np.nan), found.get("r2_correlation", np.nan)
        if explained < 0:
            yield Note("worse_than_mean", r2=explained)
        if correlation - explained > WORTH_SAYING:
            yield Note("r2_definitions_differ", r2=explained, correlation=correlation)
