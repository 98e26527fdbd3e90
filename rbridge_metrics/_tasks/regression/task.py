"""The regression task."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Floats, magnitude
from rbridge_metrics._core.digits import WORTH_SAYING, figure
from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import declared_in
from rbridge_metrics._core.rows import Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.r_calls import TableCheck
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Dataset, Note, Sample
from rbridge_metrics._data.task import Table, Task
from rbridge_metrics._errors import InputError, option
from rbridge_metrics._tasks.bands.in_r import BandCalls
from rbridge_metrics._tasks.regression import amounts, chart_data, charts, measures
from rbridge_metrics._tasks.regression.recognising import are_amounts
from rbridge_metrics._tasks.regression.summaries import error_sizes

if TYPE_CHECKING:
    from rbridge_metrics._data.engines.source import Source


class RegressionCalls(BandCalls):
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
    tables: ClassVar = {
        "points": "truth predicted error",
        "qq": "normal error",
        "largest_errors": "row$ truth predicted error",
        "largest_error_rows": "row$",  # their numbers, where that table has ids
        "tenths": "split$ tenth# n# weight predicted observed low high",
    }
    charts = charts.CHARTS
    sections = ("errors",)
    r_calls = RegressionCalls

    @classmethod
    def claims(cls, request: Request, columns: Roles[Column]) -> bool:
        return are_amounts(request, columns)

    @classmethod
    def parse(cls, request: Request, columns: Roles[Column], notes: list[Note]) -> Sample:
        predicted = {}
        for name, model in columns.models.items():
            if model.predicted is None:
                given = "score" if model.score is not None else "probabilities"
                raise InputError(
                    f"{option(given)} is for classification, not {option('task', cls.name)}. "
                    f"Predicted values go in {option('predicted')}."
                )
            predicted[name] = model.predicted
        # One model's negative prediction denies a loss to all, since they could not be compared.
        ends = columns.truth, min(predicted.values(), key=lambda column: column.span[0])
        facts = {"lowest": [(column.span[0], str(column)) for column in ends]}
        models = {
            name: Predictions({"predicted": column.numbers()}, facts)
            for name, column in predicted.items()
        }
        return Sample(cls(), columns.truth.numbers(), models, columns.truth.places)

    @classmethod
    def in_engine(cls, source: "Source") -> "tuple[Source, Callable[[Source], Dataset]]":
        from rbridge_metrics._tasks.regression import engine

        return engine.prepare(source)

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        headlines = ("rmse", "mae", "r2", "bias")
        return {"lead": ("rmse",), "headlines": headlines, "folds": ("r2_correlation",)}

    def strata(self, models: list[Rows]) -> Iterator[Codes]:
        # Values near zero drive MAPE, and values far from the mean drive R².
        truth = models[0].truth
        yield magnitude(np.abs(truth)) // 2
        yield magnitude(np.maximum(np.abs(truth - truth.mean()), truth.std()))

    def misses(self, rows: Rows) -> Floats:
        return error_sizes(rows)

    def split_data(self, sample: Sample, summaries: Summaries, level: float) -> Iterator[Table]:
        if not sample.is_in_blocks:
            yield "tenths", chart_data.tenths(sample, summaries.rows.model["predicted"], level)

    def chart_data(
        self, sample: Sample, summaries: Summaries, level: float, seed: int
    ) -> Iterator[Table]:
        return chart_data.errors(sample, summaries, seed)

    def about_figures(self, figures: list[Figure], level: float) -> Iterator[Note]:
        found = {each.measure: each.estimate for each in figures}
        explained, correlation = found.get("r2", np.nan), found.get("r2_correlation", np.nan)
        if explained < 0:
            message = (
                f"R² is {figure(explained)}, so predicting the mean of these rows for every row "
                "would have smaller squared errors. Check that the predictions are in the units "
                "of the outcome and belong to these rows."
            )
            yield "worse_than_mean", message
        if correlation - explained > WORTH_SAYING:
            message = (
                f"The squared correlation, which caret calls Rsquared, is {figure(correlation)}, "
                f"but R² is {figure(explained)}: the predictions are shifted or wrongly scaled, "
                "which a correlation ignores. Report R², and consider recalibrating the model."
            )
            yield "r2_definitions_differ", message
