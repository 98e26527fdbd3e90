"""Read the rows as `evaluate` does, but go on where it would stop to ask and R would not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rbridge_metrics._data import ready_made
from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.dataset import is_lazy, read
from rbridge_metrics._data.gather import Gathered, gather
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import ModelParts, assign_roles
from rbridge_metrics._data.sample import Dataset, Origin, Sample
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError, counted, option
from rbridge_metrics._explain.conventions import conventions_of
from rbridge_metrics._tasks import TASKS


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
    is_settled: bool = False  # no other split or group is to be tried


def read_models(request: Request, may_assume: bool = True) -> tuple[list[ModelRows], list[str]]:
    """The models, and notes on what had to be assumed."""
    if is_lazy(request.data):
        raise InputError(
            "The rows are needed in memory here. Collect the columns into a frame first."
        )
    if request.truth_in is not None:
        request, _ = ready_made.from_matrix(request)
    request = replace(request, missing="drop", low_is_positive=request.low_is_positive or None)
    if request.truth is None:
        return _models(read(request)), []
    gathered = gather(request, assign_roles(request))
    gathered = replace(gathered, columns=gathered.columns.map(_infinite_as_missing))
    notes = []
    for task in TASKS if may_assume else ():
        if assumed := conventions_of(task).assume(request, gathered):
            request, note = assumed
            notes.append(note)
    dataset = assemble(request, gathered)
    notes += [message for code, message in dataset.notes if code != "rows_dropped"]
    found = _models(dataset)
    if found[0].dropped:
        alone = list(_each_output_alone(request, gathered, dataset))
        found = [
            replace(each, fuller=tuple(other for other in alone if _is_fuller(other, each)))
            for each in found
        ]
        notes.append(
            f"Our figures leave out {counted(found[0].dropped, 'row')} with missing or infinite "
            f"values. Evaluating drops missing values only with {option('missing', 'drop')}."
        )
    return found, notes


def _models(dataset: Dataset) -> list[ModelRows]:
    dropped = dataset.rows_dropped if "rows_dropped" in dict(dataset.notes) else 0
    scored = {each.name: each for each in _models(dataset.scored)} if dataset.scored else {}
    return [
        ModelRows(name, sample, dataset.origin, dataset.splits.main, dropped, (), scored.get(name))
        for sample in (_with_baseline_scores(each, dataset.splits) for each in dataset.samples)
        for name in sample.models
    ]


def _with_baseline_scores(sample: Sample, splits: Splits) -> Sample:
    """Other programs make other bins of them."""
    models = {
        name: model.with_facts(baseline_scores=model["score"][sample.is_in(splits.baseline)])
        for name, model in sample.models.items()
        if "baseline" in model
    }
    return replace(sample, models=sample.models | models)


def _is_fuller(other: ModelRows, rows: ModelRows) -> bool:
    return other.name == rows.name and len(other.sample) > len(rows.sample)


def _infinite_as_missing(argument: str, column: Column) -> Column:
    """ROCR drops infinite scores."""
    if argument != "score" or not column.is_numeric or np.isfinite(column.span).all():
        return column
    return replace(column, values=column.values.replace([np.inf, -np.inf], np.nan))


def _each_output_alone(request: Request, gathered: Gathered, whole: Dataset) -> Iterator[ModelRows]:
    """A call in R sees one model's classes or scores, and drops only the rows that those lack."""
    task = whole.task
    request = replace(
        request,
        task=task.name,
        levels=task.levels or None,
        positive=task.positive_label,
    )
    for name, model in gathered.columns.models.items():
        outputs: list[tuple[ModelParts[Column], float | None]] = []
        if model.predicted is not None:
            outputs.append((ModelParts(model.predicted), None))
        if model.score is not None or model.probabilities:
            outputs.append((replace(model, predicted=None), request.threshold))
        for parts, threshold in outputs:
            columns = replace(gathered.columns, models={name: parts})
            own = replace(request, threshold=threshold, grade=parts.grade and request.grade)
            yield from _models(
                assemble(own, replace(gathered, columns=columns, splits=whole.splits))
            )
