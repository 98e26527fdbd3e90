"""The record of what was evaluated."""

import hashlib

import numpy as np

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._results import stamp
from rbridge_metrics._results.setup import Setup

_LEAD_MEASURES = {"regression": "rmse", "binary": "auc", "multiclass": "accuracy"}
_ALWAYS_HASHED = 100_000  # rows; beyond it, hashing costs more than a few chosen measures do


def describe(
    dataset: Dataset, settings: Settings, measures: dict[str, list[Measure]], replicates: int
) -> Setup:
    problem, sample = dataset.problem, dataset.samples[0]
    is_cheap = settings.measures is None or dataset.rows_used <= _ALWAYS_HASHED
    can_hash = is_cheap and dataset.reduction is None
    sha256 = dataset.origin.sha256 or (_hash(dataset) if can_hash else None)
    return Setup(
        task=problem.task,
        models=list(dataset.models),
        rows_used=dataset.rows_used,
        rows_dropped=dataset.rows_dropped,
        conf_level=settings.conf_level,
        seed=settings.seed,
        replicates=replicates,
        lead_measure=_lead_measure(dataset, measures),
        created=stamp.now(),
        versions=dict(stamp.versions()),
        levels=list(problem.levels),
        positive=None if problem.positive is None else problem.levels[problem.positive],
        positive_because=dataset.positive_because,
        threshold=problem.threshold,
        classes_from={
            name: model.classes_from
            for name, model in dataset.models.items()
            if model.predicted is not None and problem.levels
        },
        costs=None if problem.costs is None else problem.costs.tolist(),
        prevalence=None if problem.prevalence is None else float(problem.prevalence),
        targets=dict(settings.targets),
        training_split=dataset.training_split,
        test_split=dataset.test_split,
        weighted=sample.weights is not None,
        engine=None if dataset.reduction is None else dataset.reduction.engine,
        subjects=sample.subject_count,
        source=dataset.origin.name,
        sha256=sha256,
        columns=dataset.columns,
    )


def _lead_measure(dataset: Dataset, measures: dict[str, list[Measure]]) -> str | None:
    shared = [
        measure.name
        for measure in next(iter(measures.values()))
        if measure.better and all(measure in each for each in measures.values())
    ]
    return next(
        (
            name
            for name in (_LEAD_MEASURES[dataset.problem.task], "accuracy", *shared)
            if name in shared
        ),
        None,
    )


def _hash(dataset: Dataset) -> str:
    """Of the rows as coded, so it does not depend on the container that they came in."""
    digest = hashlib.sha256(repr(dataset.problem.levels).encode())
    for sample in dataset.samples:
        digest.update(repr([key.labels for key in sample.keys.values()]).encode())
        arrays = [sample.truth, sample.weights, sample.counts, sample.subjects]
        arrays += [key.codes for key in sample.keys.values()]
        for model in sample.models.values():
            arrays += [model.predicted, model.score, model.probabilities]
        for array in arrays:
            if array is not None:
                kind = "<f8" if array.dtype.kind == "f" else "<i4"
                digest.update(np.ascontiguousarray(array, dtype=kind).data)
    return digest.hexdigest()
