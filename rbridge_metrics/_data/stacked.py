"""The long layout: several models' rows stacked, with a column that names the model."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.labels import Coded
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._errors import InputError, quoted


def unstack(stacked: Sample, model: Coded) -> tuple[list[Sample], list[Note]]:
    """One Sample if every model has the same rows, else one each and the reason."""
    samples = []
    for code, name in enumerate(model.labels):
        rows = stacked.take(np.flatnonzero(model.codes == code))
        if len(rows):
            samples.append(replace(rows, models={name: next(iter(rows.models.values()))}))
    if len(samples) == 1:
        return samples, []
    ids = [sample.ids for sample in samples if sample.ids is not None]
    if not ids:
        return samples, [_unpaired("no id says which rows belong together")]
    first, *others = aligned = [sample.take(_canonical_order(sample)) for sample in samples]
    if not all(np.array_equal(_identity(first), _identity(other)) for other in others):
        return samples, [_unpaired("they were not evaluated on the same ids, folds and weights")]
    for other in others:
        differs = first.truth != other.truth
        if differs.any():
            row = int(np.argmax(differs))
            case = ids[0][_canonical_order(samples[0])[row]]
            raise InputError(
                f"The id {quoted(case)} has one truth at {first.places.name} "
                f"{first.places[row]} and another at {other.places.name} {other.places[row]}. "
                "An id must mean the same case for every model."
            )
    return [replace(first, models={n: m for s in aligned for n, m in s.models.items()})], []


def _unpaired(reason: str) -> Note:
    return "models_not_paired", f"The models are not tested against each other, because {reason}."


def _identity(sample: Sample) -> list[np.typing.NDArray[np.generic]]:
    amounts = [each for each in (sample.weights, sample.counts) if each is not None]
    coded = [each.codes for each in (*sample.keys.values(), sample.ids) if each is not None]
    return [*amounts, *coded]


def _canonical_order(sample: Sample) -> Codes:
    # Which of a subject's rows meets which is immaterial: subjects are resampled whole.
    return np.lexsort([sample.truth, *_identity(sample)])
