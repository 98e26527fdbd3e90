"""The record of what was evaluated."""

import hashlib
from typing import Any

import numpy as np

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._results import stamp
from rbridge_metrics._results.setup import Setup

HEADLINES = 4  # unless more are asked for
_ALWAYS_HASHED = 100_000  # rows; beyond it, hashing costs more than a few chosen measures do


def describe(
    dataset: Dataset, settings: Settings, measures: dict[str, list[Measure]], replicates: int
) -> Setup:
    task, sample, models = dataset.task, dataset.samples[0], dataset.models
    is_cheap = settings.only is None or dataset.rows_used <= _ALWAYS_HASHED
    can_hash = is_cheap and dataset.reduction is None
    used = {measure for each in measures.values() for measure in each}
    about = {name: measure.about for name, measure in task.measures.items() if measure in used}
    shown = {
        place: [name for name in names if name in about]
        for place, names in task.shown(models).items()
    }
    usual = list(dict.fromkeys([*shown.get("headlines", ()), *about]))[:HEADLINES]
    shown["headlines"] = settings.headline or usual
    comparable = (
        name
        for name in (*settings.headline, *shown.pop("lead", ()), *about)
        if about[name].better and all(task.measures[name] in each for each in measures.values())
    )
    by = dataset.columns.get("by")
    by = by if isinstance(by, list) else [by]
    because: dict[str, Any] = (
        {"positive_because": dataset.positive_because} if dataset.positive_because else {}
    )
    return Setup(
        task=task.name,
        title=task.title,
        measures=about,
        shown=shown,
        sections=list(task.sections),
        models=list(models),
        rows_used=dataset.rows_used,
        rows_dropped=dataset.rows_dropped,
        conf_level=settings.conf_level,
        seed=settings.seed,
        replicates=replicates,
        bootstrap=settings.bootstrap,
        lead_measure=next(comparable, None),
        created=stamp.now(),
        versions=dict(stamp.versions()),
        levels=list(task.levels),
        positive=task.positive_label,
        splits=dataset.splits,
        left_out=list(map(list, dataset.left_out)),
        weighted=sample.weights is not None,
        engine=None if dataset.reduction is None else dataset.reduction.engine,
        subjects=sample.subject_count,
        source=dataset.origin.name,
        sha256=dataset.origin.sha256 or (_hash(dataset) if can_hash else None),
        columns=dataset.columns,
        groups={
            name or "group": list(key.labels)
            for name, key in zip(by, sample.keys_of("group").values(), strict=False)
        },
        **task.describe(models) | because,
    )


def _hash(dataset: Dataset) -> str:
    """Of the rows as coded, so it does not depend on the container that they came in."""
    digest = hashlib.sha256(repr(dataset.task.levels).encode())
    for sample in dataset.samples:
        digest.update(repr([key.labels for key in sample.keys.values()]).encode())
        arrays = [sample.truth, sample.weights, sample.counts, sample.subjects]
        arrays += [key.codes for key in sample.keys.values()]
        for model in sample.models.values():
            arrays += [model.outputs[name] for name in sorted(model.outputs)]
        for array in arrays:
            if isinstance(array, np.ndarray):
                kind = "<f8" if array.dtype.kind == "f" else "<i4"
                digest.update(np.ascontiguousarray(array, dtype=kind).data)
    return digest.hexdigest()
