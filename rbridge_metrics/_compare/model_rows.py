"""Reads the predictions for `explain` and `verify`, as one `ModelRows` for each model.

Unlike `evaluate`, it always drops incomplete rows, as R's functions do without saying so.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from rbridge_metrics._compare.positive_class import assume_positive
from rbridge_metrics._core.estimates import where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import ModelParts, assign_roles
from rbridge_metrics._data.roster import Roster
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.assembling import assemble
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.gather import Gathered, Origin, gather
from rbridge_metrics._intake.matrix import from_matrix
from rbridge_metrics._intake.reading import read
from rbridge_metrics._io.frames import is_lazy
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions

# The findings about rows that matter only to an evaluation.
_NOT_FOR_COMPARING = ("rows_dropped", "order_unknown", "models_lack_different_rows")


@dataclass(frozen=True)
class ModelRows:
    """One model and its rows."""

    name: str
    sample: Sample
    origin: Origin
    main_split: str | None
    dropped: int = 0  # rows left out for missing or infinite values
    # The same model on the rows that its own columns leave, where those are more.
    fuller: "tuple[ModelRows, ...]" = ()
    scored: "ModelRows | None" = None  # with the rows that lack only an outcome
    roster: Roster = field(default_factory=Roster)
    notes: tuple[Note, ...] = ()  # from reading the rows
    is_settled: bool = False  # no other split or group is to be tried


def read_model_rows(spec: Spec, may_assume: bool = True) -> tuple[list[ModelRows], list[str]]:
    """Return the models, and notes on what had to be assumed."""
    if is_lazy(spec.data):
        raise InputError(
            "The rows are needed in memory here. Collect the columns into a frame first."
        )
    if spec.truth_in is not None:
        spec, _ = from_matrix(spec)
    spec = replace(spec, missing="drop")
    if spec.truth is None:
        return _models(read(spec)), []

    gathered = gather(spec, assign_roles(spec))
    gathered = replace(gathered, columns=gathered.columns.map(_infinite_as_missing))
    notes = []
    if may_assume and (assumed := assume_positive(spec, gathered)):
        spec, note = assumed
        notes.append(note)
    dataset = assemble(spec, gathered)
    models = _models(dataset)
    if not models[0].dropped:
        return models, notes

    notes.append(say("explain.rows_left_out", rows=models[0].dropped))
    alone = list(_each_output_alone(spec, gathered, dataset))
    return [_with_fuller(model, alone) for model in models], notes


def _models(dataset: Dataset) -> list[ModelRows]:
    """Return each model of a dataset with its rows."""
    dropped = dataset.rows_dropped if where(dataset.notes, code="rows_dropped") else 0
    scored = {model.name: model for model in _models(dataset.scored)} if dataset.scored else {}
    samples = [_with_baseline_scores(sample, dataset.splits) for sample in dataset.samples]
    return [
        ModelRows(
            name=name,
            sample=sample,
            origin=dataset.origin,
            main_split=dataset.splits.default,
            dropped=dropped,
            scored=scored.get(name),
            roster=dataset.listing.roster,
            notes=tuple(_for_comparing(dataset.notes)),
        )
        for sample in samples
        for name in sample.models
    ]


def _with_baseline_scores(sample: Sample, splits: Splits) -> Sample:
    """Return the sample with the baseline's own scores, of which other programs make other bins."""
    models = dict(sample.models)
    for name, model in sample.models.items():
        if isinstance(model, BinaryPredictions) and model.baseline:
            scores = present(model.score)[sample.is_in(splits.baseline)]
            models[name] = replace(model, baseline=model.baseline._replace(scores=scores))
    return replace(sample, models=models)


def _with_fuller(model: ModelRows, alone: list[ModelRows]) -> ModelRows:
    """Return the model with those readings of its outputs alone that keep more rows."""
    fuller = [
        other
        for other in alone
        if other.name == model.name and len(other.sample) > len(model.sample)
    ]
    return replace(model, fuller=tuple(fuller))


def _infinite_as_missing(argument: str, column: Column) -> Column:
    """Return a score with its infinite values made missing, since ROCR drops those."""
    if argument != "score" or not column.is_numeric or np.isfinite(column.span).all():
        return column
    return replace(column, values=column.values.replace([np.inf, -np.inf], np.nan))


def _each_output_alone(spec: Spec, gathered: Gathered, whole: Dataset) -> Iterator[ModelRows]:
    """Yield each model's classes and its scores by themselves.

    A call in R sees only one of those, and drops only the rows that this one lacks.
    """
    task = whole.task
    spec = replace(spec, levels_are_sorted=spec.levels is None or spec.levels_are_sorted)
    spec = replace(spec, task=task.name, levels=task.levels or None, positive=task.positive_label)
    for name, model in gathered.columns.models.items():
        outputs: list[tuple[ModelParts[Column], float | None]] = []
        if model.predicted is not None:
            outputs.append((ModelParts(model.predicted), None))
        if model.score is not None or model.probabilities:
            outputs.append((replace(model, predicted=None), spec.threshold))
        for parts, threshold in outputs:
            columns = replace(gathered.columns, models={name: parts})
            own_spec = replace(spec, threshold=threshold, grade=parts.grade and spec.grade)
            own_columns = replace(gathered, columns=columns, listing=whole.listing)
            yield from _models(assemble(own_spec, own_columns))


def _for_comparing(notes: Iterable[Note]) -> Iterator[Note]:
    """Yield the findings on the rows that hold where other programs' figures are sought."""
    for note in notes:
        if note.code == "imputed_copies":
            yield note.replacing(case="as_rows")
        elif note.code not in _NOT_FOR_COMPARING:
            yield note
