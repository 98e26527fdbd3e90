"""Pairs the rows of models that are stacked in one column, so that they can be compared."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._core.predictions import present
from rbridge_metrics._data.coding import Coded
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import quoted
from rbridge_metrics._tasks.base import Sample


def unstack(stacked: Sample, model: Coded) -> tuple[list[Sample], list[Note]]:
    """Return one sample if every model has the same rows, or else one for each with the reason."""
    (predictions,) = stacked.models
    samples = []
    for code, name in enumerate(model.labels):
        rows = stacked.take(np.flatnonzero(model.codes == code))
        if len(rows):
            samples.append(replace(rows, models={name: rows.models[predictions]}))
    if len(samples) == 1:
        return samples, []
    if stacked.ids is None:
        return samples, [Note("models_not_paired", "without_id")]

    aligned = [sample.take(_canonical_order(sample)) for sample in samples]
    first, *others = aligned
    if not all(np.array_equal(_identity(first), _identity(other)) for other in others):
        return samples, [Note("models_not_paired")]
    for other in others:
        differs = first.truth != other.truth
        if differs.any():
            row = int(np.argmax(differs))
            raise InputError(
                f"The id {quoted(present(first.ids)[row])} has one truth at {first.where(row)} and "
                f"another at {other.where(row)}. An id must mean the same case for every model."
            )
    models = {name: outputs for sample in aligned for name, outputs in sample.models.items()}
    return [replace(first, models=models)], []


def _identity(sample: Sample) -> list[np.typing.NDArray[np.generic]]:
    """Return the columns in which two models' rows must agree to be the same rows."""
    amounts = [column for column in (sample.weights, sample.counts) if column is not None]
    coded = [key.codes for key in (*sample.keys.values(), sample.ids) if key is not None]
    return [*amounts, *coded]


def _canonical_order(sample: Sample) -> Codes:
    # Which of a subject's rows meets which is immaterial: subjects are resampled whole.
    return np.lexsort([sample.truth, *_identity(sample)])
