"""Moments of random blocks of rows. Merged they are exact, and resampled they give intervals."""

from collections.abc import Callable
from dataclasses import replace

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.moments import Moments, Sums
from rbridge_metrics._data.engines.backends import LOT, LazyFrame, with_lots
from rbridge_metrics._data.engines.screening import screened
from rbridge_metrics._data.engines.source import WEIGHT, Source
from rbridge_metrics._data.sample import Dataset, Note, Sample

BLOCKS = 500
_SUMS = ("x", "y", "xx", "yy", "xy", "error", "squared", "absolute", "relative", "zeros")


def prepare(source: Source) -> tuple[Source, Callable[[Source], Dataset]]:
    source = screened(source, numeric_outcomes=True)
    return replace(source, request=replace(source.request, task="regression")), _summarise


def _summarise(source: Source) -> Dataset:
    truth = source.plain[source.roles.truth]
    models = [source.plain[model.predicted] for model in source.roles.models.values()]
    outcomes = list(dict.fromkeys([truth, *models]))
    blocks = replace(source, frame=with_lots(_centred(source, outcomes)))
    aggregates = {f"centre_{name}": nw.col(f"centre_{name}").max() for name in outcomes}
    for place, name in enumerate(models):
        blocks = blocks.adding(**{f"{k}{place}": term for k, term in _terms(truth, name).items()})
        aggregates |= {f"{term}{place}": nw.col(f"{term}{place}").sum() for term in _SUMS}
        aggregates[f"largest{place}"] = nw.col(f"largest{place}").max()
    table = blocks.adding(block=nw.col(LOT) % BLOCKS).grouped([*source.keys, "block"], **aggregates)
    moments = [_moments(table, place, truth, name) for place, name in enumerate(models)]
    means = {name: each.mean_predicted for name, each in zip(models, moments, strict=True)}
    dataset = source.load_summaries(table, means | {truth: moments[0].mean_truth})
    samples = [_with_moments(sample, moments, table["block"]) for sample in dataset.samples]
    return replace(dataset, samples=samples, notes=(*dataset.notes, _note(source)))


def _centred(source: Source, outcomes: list[str]) -> LazyFrame:
    """With each column's mean in its group beside it, since raw squares lose their digits."""
    by, frame = ["everything", *source.keys], source.frame.with_columns(everything=nw.lit(0))
    centres = {f"centre_{name}": nw.col(name).mean() for name in outcomes}
    return frame.join(frame.group_by(*by).agg(**centres), on=by, how="left")


def _terms(truth: str, predicted: str) -> dict[str, nw.Expr]:
    x, y = (nw.col(name) - nw.col(f"centre_{name}") for name in (truth, predicted))
    error, is_zero = nw.col(predicted) - nw.col(truth), nw.col(truth) == 0
    terms = {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}
    terms |= {"error": error, "squared": error * error, "absolute": error.abs()}
    terms["relative"] = nw.when(is_zero).then(0.0).otherwise((error / nw.col(truth)).abs())
    terms["zeros"] = is_zero.cast(nw.Float64)
    return {name: term * nw.col(WEIGHT) for name, term in terms.items()} | {"largest": error.abs()}


def _moments(table: pd.DataFrame, place: int, truth: str, predicted: str) -> Moments:
    sums = {name: table[f"{name}{place}"].to_numpy() for name in (*_SUMS, "largest")}
    sums["relative"] = np.where(sums.pop("zeros") > 0, np.inf, sums["relative"])
    weight, *centres = table[[WEIGHT, f"centre_{truth}", f"centre_{predicted}"]].to_numpy().T
    return Moments.from_sums(Sums(weight, *centres, **sums))


def _with_moments(sample: Sample, moments: list[Moments], block: "pd.Series[int]") -> Sample:
    rows = sample.places.to_numpy() - 1
    models = {
        name: model.with_outputs(moments=each.take(rows)).with_facts(in_blocks=True)
        for (name, model), each in zip(sample.models.items(), moments, strict=True)
    }
    return replace(sample, models=models, ids=pd.Categorical(block.to_numpy()[rows]))


def _note(source: Source) -> Note:
    message = (
        f"{source.engine} summarised the rows. The figures are exact and the charts show a sample. "
        "The median error, the table by tenths and the list of largest errors are unavailable, "
        "as they need the rows."
    )
    if source.request.counts is not None:
        message += " A row's repeats are resampled together, so the intervals are too wide."
    return "summarised_by_engine", message
