"""Read the rows as `evaluate` does, but go on where it would stop to ask and R would not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rbridge_metrics._data import ready_made
from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.dataset import is_lazy, read
from rbridge_metrics._data.gather import Gathered, complete_rows, gather
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import ModelParts, Roles, assign_roles
from rbridge_metrics._data.sample import Dataset, Sample
from rbridge_metrics._data.task import task_of
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._tasks.binary.positive import settle_positive
from rbridge_metrics._tasks.binary.ranking import auc
from rbridge_metrics._tasks.binary.summaries import ranking as by_score
from rbridge_metrics._tasks.classes.levels import settle_classes
from rbridge_metrics._tasks.classes.task import Classification


@dataclass(frozen=True)
class Subject:
    """One model and its rows."""

    name: str
    sample: Sample
    test_split: str | None
    dropped: int = 0  # rows left out for missing or infinite values
    # The same model on the rows that its own columns leave, where those are more.
    fuller: "tuple[Subject, ...]" = ()


def subjects(request: Request) -> tuple[list[Subject], list[str]]:
    """The models, and notes on what had to be assumed."""
    if is_lazy(request.data):
        raise InputError(
            "explain needs the rows in memory. Collect the columns into a frame first."
        )
    if request.truth_in is not None:
        request, _ = ready_made.from_matrix(request)
    request = replace(request, missing="drop")
    if request.truth is None:
        return _subjects(read(request)), []
    gathered = gather(request, assign_roles(request))
    gathered = replace(gathered, columns=gathered.columns.map(_infinite_as_missing))
    notes = []
    if levels := _unsettled_classes(request, gathered.columns):
        request, note = _assume_positive(request, gathered, levels)
        notes.append(note)
    dataset = assemble(request, gathered)
    notes += [message for code, message in dataset.notes if code != "rows_dropped"]
    found = _subjects(dataset)
    if found[0].dropped:
        alone = list(_each_output_alone(request, gathered, dataset))
        found = [
            replace(each, fuller=tuple(other for other in alone if _is_fuller(other, each)))
            for each in found
        ]
    return found, notes


def _subjects(dataset: Dataset) -> list[Subject]:
    dropped = dataset.rows_dropped if "rows_dropped" in dict(dataset.notes) else 0
    return [
        Subject(name, sample, dataset.test_split, dropped)
        for sample in dataset.samples
        for name in sample.models
    ]


def _is_fuller(other: Subject, subject: Subject) -> bool:
    return other.name == subject.name and len(other.sample) > len(subject.sample)


def _infinite_as_missing(argument: str, column: Column) -> Column:
    """ROCR drops infinite scores."""
    if argument != "score" or not column.is_numeric or np.isfinite(column.span).all():
        return column
    return replace(column, values=column.values.replace([np.inf, -np.inf], np.nan))


def _unsettled_classes(request: Request, columns: Roles[Column]) -> tuple[str, ...]:
    """The two classes, if nothing says which of them is positive."""
    if request.positive is not None:
        return ()
    keep, _ = complete_rows(columns, request.missing)
    if keep is not None:
        columns = columns.map(lambda _, column: column.take(keep))
    if not issubclass(task_of(request, columns), Classification):
        return ()
    levels = settle_classes(request, columns).levels
    scores = [model.score for model in columns.models.values() if model.score is not None]
    try:
        settle_positive(None, levels, scores)
    except InputError:
        return levels if len(levels) == 2 else ()
    return ()


def _assume_positive(
    request: Request, gathered: Gathered, levels: tuple[str, ...]
) -> tuple[Request, str]:
    """The search tries both classes; this settles only which one our own figures are for."""
    positive, reason = levels[1], "the last level"
    if request.score is not None:
        areas = [
            float(auc(each.sample.summaries(each.name)[by_score]))
            for each in _subjects(assemble(replace(request, positive=positive), gathered))
        ]
        positive = levels[0] if np.nansum(np.subtract(areas, 0.5)) < 0 else levels[1]
        reason = "with which the score rises"
    note = (
        f"No positive class was given, so both were tried. Our figures are for "
        f"{quoted(positive)}, {reason}; pass {option('positive')} to change that."
    )
    return replace(request, positive=positive), note


def _each_output_alone(request: Request, gathered: Gathered, whole: Dataset) -> Iterator[Subject]:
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
            alone = assemble(
                replace(request, threshold=threshold), replace(gathered, columns=columns)
            )
            yield from _subjects(alone)
