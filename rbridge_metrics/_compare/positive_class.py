"""Assumes a positive class if the user gave none. The search tries both classes in any case."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.assembling import assemble
from rbridge_metrics._intake.gaps import complete_rows
from rbridge_metrics._intake.gather import Gathered
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.binary.reading import settle_positive
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.levels import settle_classes
from rbridge_metrics._tasks.multiclass.task import Multiclass
from rbridge_metrics._tasks.registry import task_of


def assume_positive(spec: Spec, gathered: Gathered) -> tuple[Spec, str] | None:
    """Return the arguments with a positive class, and a note, if nothing says which it is.

    It is the class with which the scores rise or, without a score, the last.
    """
    levels = _unsettled_classes(spec, gathered)
    if not levels:
        return None
    positive = levels[1]
    if spec.score is not None:
        samples = assemble(replace(spec, positive=positive), gathered).samples
        areas = [
            auc(sample.summaries(name)[ranking]) for sample in samples for name in sample.models
        ]
        if np.nansum(np.subtract(areas, 0.5)) < 0:
            positive = levels[0]
    note = say(
        "explain.positive_assumed",
        positive=positive,
        has_score=spec.score is not None,
        low_is_positive=spec.low_is_positive,
    )
    return replace(spec, positive=positive), note


def _unsettled_classes(spec: Spec, gathered: Gathered) -> tuple[str, ...]:
    """Return the two classes, if nothing says which of them is positive."""
    if spec.positive is not None:
        return ()
    columns = gathered.columns
    keep, _ = complete_rows(columns, spec.missing)
    if keep is not None:
        columns = columns.map(lambda _, column: column.take(keep))
    if task_of(spec, columns) not in (Binary, Multiclass):
        return ()
    levels = settle_classes(spec, columns).levels
    scores = [model.score for model in columns.models.values() if model.score is not None]
    try:
        settle_positive(None, levels, scores)
    except InputError:
        return levels if len(levels) == 2 else ()
    return ()
