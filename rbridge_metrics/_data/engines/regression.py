"""Moments of random blocks of rows. Merged they are exact, and resampled they give intervals."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.moments import Moments
from rbridge_metrics._data.engines.backends import LOT, LazyFrame, with_lots
from rbridge_metrics._data.engines.source import COUNT, WEIGHT, Source, load, too_many_summaries
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset, Note, Sample

BLOCKS = 500
_SUMS = ("x", "y", "xx", "yy", "xy", "error", "squared", "absolute", "relative", "zeros")


def summarise(request: Request, source: Source) -> Dataset:
    models = {name: model.predicted for name, model in source.layout.models.items()}
    outcomes = list(dict.fromkeys([source.layout.truth, *models.values()]))
    frame, keys = _centred(source, outcomes), [source.plain[name] for name in source.keys]
    frame = with_lots(frame).with_columns(block=nw.col(LOT) % BLOCKS)
    aggregates = {
        f"centre_{source.plain[n]}": nw.col(f"centre_{source.plain[n]}").max() for n in outcomes
    }
    for place, name in enumerate(models.values()):
        terms = _terms(source.plain[source.layout.truth], source.plain[name])
        frame = frame.with_columns(**{f"{term}{place}": each for term, each in terms.items()})
        aggregates |= {f"{term}{place}": nw.col(f"{term}{place}").sum() for term in _SUMS}
        aggregates[f"largest{place}"] = nw.col(f"largest{place}").max()
    table = source.grouped(frame, [*keys, "block"], **aggregates)
    if table is None:
        raise too_many_summaries()
    truth = source.plain[source.layout.truth]
    moments = [
        _moments(table, k, truth, source.plain[name]) for k, name in enumerate(models.values())
    ]
    means = {
        source.plain[n]: each.mean_predicted
        for n, each in zip(models.values(), moments, strict=True)
    }
    rows = table[[*keys, COUNT, WEIGHT]].assign(**means, **{truth: moments[0].mean_truth})
    dataset = load(source.as_request(request, rows))
    samples = [_with_moments(sample, moments, table["block"]) for sample in dataset.samples]
    return replace(dataset, samples=samples, notes=(*dataset.notes, *_notes(request, source)))


def _centred(source: Source, outcomes: list[Any]) -> LazyFrame:
    """With each column's mean in its group beside it, since raw squares lose their digits."""
    by = ["everything", *(source.plain[name] for name in source.keys)]
    frame = source.frame.with_columns(everything=nw.lit(0))
    centres = {f"centre_{source.plain[name]}": source.column(name).mean() for name in outcomes}
    return frame.join(frame.group_by(*by).agg(**centres), on=by, how="left")


def _terms(truth: str, predicted: str) -> dict[str, nw.Expr]:
    x, y = (nw.col(name) - nw.col(f"centre_{name}") for name in (truth, predicted))
    error, is_zero = nw.col(predicted) - nw.col(truth), nw.col(truth) == 0
    relative = nw.when(is_zero).then(0.0).otherwise((error / nw.col(truth)).abs())
    values = (
        x,
        y,
        x * x,
        y * y,
        x * y,
        error,
        error * error,
        error.abs(),
        relative,
        is_zero.cast(nw.Float64),
    )
    weighted = {name: value * nw.col(WEIGHT) for name, value in zip(_SUMS, values, strict=True)}
    return weighted | {"largest": error.abs()}


def _moments(table: pd.DataFrame, place: int, truth: str, predicted: str) -> Moments:
    sums = {name: table[f"{name}{place}"].to_numpy() for name in (*_SUMS, "largest")}
    return Moments.from_offsets(
        table[WEIGHT].to_numpy(),
        (table[f"centre_{truth}"].to_numpy(), sums["x"], sums["xx"]),
        (table[f"centre_{predicted}"].to_numpy(), sums["y"], sums["yy"]),
        sums["xy"],
        sums["error"],
        sums["squared"],
        sums["absolute"],
        np.where(sums["zeros"] > 0, np.inf, sums["relative"]),
        sums["largest"],
    )


def _with_moments(sample: Sample, moments: list[Moments], block: "pd.Series[int]") -> Sample:
    rows = sample.places.to_numpy() - 1
    models = {
        name: replace(model, moments=each.take(rows))
        for (name, model), each in zip(sample.models.items(), moments, strict=True)
    }
    return replace(sample, models=models, ids=pd.Categorical(block.to_numpy()[rows]))


def _notes(request: Request, source: Source) -> list[Note]:
    message = (
        f"{source.engine} summarised the rows. The figures are exact and the charts show a sample. "
        "The median error and the list of largest errors are unavailable, as they need the rows."
    )
    if request.counts is not None:
        message += " A row's repeats are resampled together, so the intervals are too wide."
    return [("summarised_by_engine", message)]
