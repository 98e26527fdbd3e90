"""An engine's summary of a regression: sums over random blocks of rows, which stand for subjects.

The estimates are exact. The blocks are independent, so their spread gives the intervals.
"""

from collections.abc import Callable
from dataclasses import replace

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.moments import Moments, Sums
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.backends import RANDOM_KEY, LazyFrame, with_random_keys
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.lazy_rows import WEIGHT, LazyRows
from rbridge_metrics._intake.screening import screened
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.regression.outputs import AmountPredictions

BLOCKS = 500
# The terms of `Sums` that are added up, and the weight of the rows whose truth is zero.
_SUMS = ("x", "y", "xx", "yy", "xy", "error", "squared", "absolute", "relative", "zeros")


def by_sums(source: LazyRows) -> tuple[LazyRows, Callable[[LazyRows], Dataset]]:
    """Return the screened rows, and the function that summarises them."""
    source = screened(source, numeric_outcomes=True)
    return replace(source, spec=replace(source.spec, task="regression")), _summarise


def _summarise(source: LazyRows) -> Dataset:
    """Return a dataset with a row for each block, which holds the block's means and moments."""
    truth = source.plain[source.roles.truth]
    models = [source.plain[model.predicted] for model in source.roles.models.values()]
    outcomes = list(dict.fromkeys([truth, *models]))
    rows = replace(source, frame=with_random_keys(_centred(source, outcomes)))

    # The columns of a model's terms end in its number.
    aggregates = {f"centre_{name}": nw.col(f"centre_{name}").max() for name in outcomes}
    for number, predicted in enumerate(models):
        terms = _terms(truth, predicted)
        rows = rows.adding(**{f"{name}{number}": term for name, term in terms.items()})
        aggregates |= {f"{name}{number}": nw.col(f"{name}{number}").sum() for name in _SUMS}
        aggregates[f"largest{number}"] = nw.col(f"largest{number}").max()
    rows = rows.adding(block=nw.col(RANDOM_KEY) % BLOCKS)
    table = rows.grouped([*source.keys, "block"], **aggregates)

    moments = [_moments(table, number, truth, name) for number, name in enumerate(models)]
    means = {name: of_model.mean_predicted for name, of_model in zip(models, moments, strict=True)}
    dataset = source.load_summaries(table, means | {truth: moments[0].mean_truth})
    samples = [_with_moments(sample, moments, table["block"]) for sample in dataset.samples]
    has_counts = source.spec.counts is not None
    note = Note("summarised_by_engine", "as_sums", engine=source.engine, has_counts=has_counts)
    return replace(dataset, samples=samples, notes=(*dataset.notes, note))


def _centred(source: LazyRows, outcomes: list[str]) -> LazyFrame:
    """Return the rows with each column's mean in its group, since raw squares lose their digits."""
    # A blank group is null, which a join would match with nothing.
    keys = {f"text_{key}": nw.col(key).cast(nw.String).fill_null("") for key in source.keys}
    frame = source.frame.with_columns(everything=nw.lit(0), **keys)
    by = ["everything", *keys]
    centres = {f"centre_{name}": nw.col(name).mean() for name in outcomes}
    return frame.join(frame.group_by(*by).agg(**centres), on=by, how="left")


def _terms(truth: str, predicted: str) -> dict[str, nw.Expr]:
    """Return each row's part of the sums, with its weight, and its absolute error."""
    x = nw.col(truth) - nw.col(f"centre_{truth}")
    y = nw.col(predicted) - nw.col(f"centre_{predicted}")
    error = nw.col(predicted) - nw.col(truth)
    is_zero = nw.col(truth) == 0
    terms = {
        "x": x,
        "y": y,
        "xx": x * x,
        "yy": y * y,
        "xy": x * y,
        "error": error,
        "squared": error * error,
        "absolute": error.abs(),
        "relative": nw.when(is_zero).then(0.0).otherwise((error / nw.col(truth)).abs()),
        "zeros": is_zero.cast(nw.Float64),
    }
    return {name: term * nw.col(WEIGHT) for name, term in terms.items()} | {"largest": error.abs()}


def _moments(table: pd.DataFrame, number: int, truth: str, predicted: str) -> Moments:
    """Return one model's moments in each block."""
    sums = {name: table[f"{name}{number}"].to_numpy() for name in (*_SUMS, "largest")}
    sums["relative"] = np.where(sums.pop("zeros") > 0, np.inf, sums["relative"])
    weight, centre_x, centre_y = (
        table[[WEIGHT, f"centre_{truth}", f"centre_{predicted}"]].to_numpy().T
    )
    return Moments.from_sums(Sums(weight=weight, centre_x=centre_x, centre_y=centre_y, **sums))


def _with_moments(sample: Sample, moments: list[Moments], block: "pd.Series[int]") -> Sample:
    """Return the sample with its blocks' moments, and each block as a subject."""
    rows = sample.row_numbers.to_numpy() - 1
    models: dict[str, Predictions] = {
        name: replace(AmountPredictions.of(model), moments=of_model.take(rows), summarised="blocks")
        for (name, model), of_model in zip(sample.models.items(), moments, strict=True)
    }
    return replace(sample, models=models, ids=pd.Categorical(block.to_numpy()[rows]))
