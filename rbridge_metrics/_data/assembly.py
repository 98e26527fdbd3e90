"""Validate and code gathered columns, within the limits."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data import habits
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.dropped import about_dropped
from rbridge_metrics._data.gather import Gathered, complete_rows, is_path
from rbridge_metrics._data.labels import code_key
from rbridge_metrics._data.places import MOST_TABLES, code_places, in_order_of, places_of
from rbridge_metrics._data.request import KEY_NAMES, Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Dataset, Note, Sample
from rbridge_metrics._data.splits import Splits, settle
from rbridge_metrics._data.stacked import unstack
from rbridge_metrics._data.task import parse
from rbridge_metrics._errors import InputError, counted, listed, option, quoted

MOST_CLASS_ROWS = 200_000  # tables times classes
MOST_MODELS = 100
MOST_OBSERVATIONS = 10**15  # doubles count exactly up to here


def assemble(request: Request, gathered: Gathered) -> Dataset:
    """Validate and code the gathered columns."""
    gathered = replace(gathered, columns=habits.with_pycarets_labels(request, gathered))
    habits.refuse_start_and_stop_rows(request, gathered)
    gathered = habits.with_repeats_known(request, gathered)
    dataset = _of_complete_rows(request, gathered)
    truth, gaps = gathered.columns.truth, gathered.columns.truth.missing()
    if gaps is None or not (dataset.splits.baseline and dataset.stability_measures):
        return dataset
    filled = replace(truth, values=truth.values.where(~gaps, truth.values.iloc[int(gaps.argmin())]))
    columns = replace(gathered.columns, truth=filled)
    scored = _of_complete_rows(request, replace(gathered, columns=columns, splits=dataset.splits))
    return replace(dataset, scored=scored)


def _of_complete_rows(request: Request, gathered: Gathered) -> Dataset:
    columns, dropped, left_out = gathered.columns, 0, gathered.left_out
    notes, truth = [*gathered.notes], columns.truth
    keep, causes = complete_rows(columns, request.missing)
    if keep is not None:
        dropped = _observations(columns.keys.get("counts"), ~keep)
        left_out = places_of(columns.map(lambda _, column: column.take(~keep)))
        columns = columns.map(lambda _, column: column.take(keep))
        message = f"{counted(dropped, 'row')} left out for missing values ({causes})."
        notes.append(("rows_dropped", message))
    sample = replace(
        parse(request, columns, notes),
        keys=code_places(columns),
        ids=_ids(columns.keys.get("id")),
        weights=_amounts(columns.keys.get("weights")),
        counts=_counts(columns.keys.get("counts")),
    )
    notes += () if keep is None else about_dropped(truth, keep, sample)
    names = _column_names(columns, sample)
    model = code_key(columns.keys["model"], MOST_MODELS) if "model" in columns.keys else None
    _check_size(sample, len(sample.models) if model is None else len(model.labels))
    if sample.row_weights is not None and not sample.row_weights.all():
        rows = np.flatnonzero(sample.row_weights)
        if not len(rows):
            raise InputError(
                "Every row has a weight or count of 0, so nothing is left to evaluate."
            )
        weightless = sample.n - sample.take(rows).n
        if weightless:
            dropped += weightless
            notes.append(
                ("zero_weights", f"{counted(weightless, 'row')} left out for zero weight.")
            )
        sample, model = sample.take(rows), None if model is None else model.take(rows)
    splits = Splits()
    if key := sample.keys.get("split"):
        with_rows = [key.labels[code] for code in np.flatnonzero(np.bincount(key.codes))]
        splits = gathered.splits or settle(request, columns.keys["split"], with_rows, left_out)
        sample = replace(sample, keys=sample.keys | {"split": in_order_of(splits, key)})
        notes += _about_splits(splits, sample)
    samples, unpaired = ([sample], []) if model is None else unstack(sample, model)
    samples = [each.with_unit_weights() for each in samples]
    samples = [each.task.with_baseline(each, splits) for each in samples]
    return Dataset(
        samples,
        replace(gathered.origin, path=Path(request.data).expanduser().absolute())
        if is_path(request.data)
        else gathered.origin,
        names,
        sum(each.n for each in samples),
        dropped,
        (*notes, *unpaired),
        splits=splits,
        left_out=tuple(left_out),
    )


def _about_splits(splits: Splits, sample: Sample) -> Iterator[Note]:
    if splits.pending:
        yield (
            "outcomes_pending",
            f"There are no outcomes yet for {listed(splits.pending, 4)}, so only what needs none, "
            "such as the PSI, is computed and judged there.",
        )
    if splits.baseline and not splits.development:
        yield (
            "earliest_is_baseline",
            f"The other splits are set against the earliest, {quoted(splits.reference)}, which is "
            "judged as they are. If the model was built on it, name it in "
            f"{option('development')}.",
        )
    if sample.ids is not None and splits.development:
        is_development = sample.is_in(splits.development)
        ids = sample.ids.codes
        if shared := len(np.intersect1d(ids[is_development], ids[~is_development])):
            yield (
                "ids_in_development",
                f"The development rows and the held-out rows have {counted(shared, 'id')} in "
                "common. The model has seen those cases, so the held-out figures may flatter it.",
            )


def _observations(counts: Column | None, flags: Any) -> int:
    if counts is None:
        return int(flags.sum())
    return int(pd.to_numeric(counts.values[flags], errors="coerce").fillna(1).sum())


def _ids(column: Column | None) -> "pd.Categorical[Any] | None":
    if column is None:
        return None
    codes, distinct = column.factorized
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(distinct)), validate=False)


def _amounts(column: Column | None) -> Floats | None:
    if column is None:
        return None
    values = column.numbers()
    if column.span[0] < 0:
        raise column.fault(values < 0, "below zero", "Mend those rows.")
    return values


def _counts(column: Column | None) -> Floats | None:
    values = _amounts(column)
    if column is None or values is None:
        return None
    if (fractional := values != np.trunc(values)).any():
        fix = f"Counts say how often a row occurs; sampling weights go in {option('weights')}."
        raise column.fault(fractional, "with a fraction", fix)
    if values.sum() > MOST_OBSERVATIONS:
        raise InputError(f"{column} adds up to more than the limit of {MOST_OBSERVATIONS:.0e}.")
    return values


def _check_size(sample: Sample, models: int) -> None:
    sizes = {"model": models} | {
        kind: sum(len(key.labels) for key in keys.values())
        for kind in KEY_NAMES.values()
        if (keys := sample.keys_of(kind))
    }
    tables = models * math.prod(size + 1 for kind, size in sizes.items() if kind != "model")
    classes = len(sample.task.levels)
    if models > MOST_MODELS or tables > MOST_TABLES or tables * classes > MOST_CLASS_ROWS:
        parts = " × ".join(counted(size, name) for name, size in sizes.items())
        raise InputError(
            f"{parts} make {tables:,} tables, totals included"
            + (f", of {classes:,} classes each" if classes > 2 else "")
            + f". The limits are {MOST_MODELS} models, {MOST_TABLES:,} tables and "
            f"{MOST_CLASS_ROWS:,} tables × classes. Merge small groups, or evaluate in parts."
        )


def _column_names(columns: Roles[Column], sample: Sample) -> dict[str, Any]:
    """By argument; a bare array has None for a name."""
    models: dict[str, dict[str, Any]] = {}
    for name, model in columns.models.items():
        parts = {"predicted": model.predicted, "score": model.score, "grade": model.grade}
        models[name] = {key: column.name for key, column in parts.items() if column is not None}
        if model.probabilities:
            models[name]["probabilities"] = list(sample.models[name]["probability_columns"])
    keys: dict[str, Any] = {argument: column.name for argument, column in columns.keys.items()}
    keys |= {argument: [each.name for each in parts] for argument, parts in columns.several.items()}
    return {"truth": columns.truth.name, **keys, "models": models}
