"""Tell regression from classification, or ask."""

import numpy as np

from rbridge_metrics._data.column import Column, as_number
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError, option

_ONLY_FOR_CLASSES = (
    "score",
    "probabilities",
    "positive",
    "levels",
    "costs",
    "threshold",
    "prevalence",
)
_GLANCE = 1000  # rows that usually settle the question


def is_regression(request: Request, columns: Roles[Column]) -> bool:
    for_classes = [name for name in _ONLY_FOR_CLASSES if getattr(request, name) is not None]
    if request.task == "regression":
        if for_classes:
            raise InputError(
                f"{option(for_classes[0])} is for classification, not "
                f"{option('task', 'regression')}. Predicted values go in {option('predicted')}."
            )
        return True
    truth = columns.truth
    predicted = [m.predicted for m in columns.models.values() if m.predicted is not None]
    must_be_classes = bool(request.task or for_classes) or not truth.is_numeric
    if not must_be_classes and _has_fractions(truth):
        return True
    fractional = next((column for column in predicted if _has_fractions(column)), None)
    if fractional is not None and not _has_fractions(truth):
        _refuse_scores_as_classes(fractional, truth, must_be_classes)
        return True
    if must_be_classes or not all(column.is_numeric for column in predicted):
        return False
    if _at_most_two_values([truth, *predicted]):
        return False
    raise InputError(
        f"{truth} and the predictions are whole numbers, which may be amounts or classes. Pass "
        f"{option('task', 'regression')} or {option('task', 'multiclass')}."
    )


def _refuse_scores_as_classes(predicted: Column, truth: Column, must_be_classes: bool) -> None:
    if not (must_be_classes or _at_most_two_values([truth])):
        return
    low, high = predicted.span
    kind = "probabilities" if low >= 0 and high <= 1 else "scores or amounts"
    raise InputError(
        f"{predicted} holds {kind}, but {truth} looks like classes. Pass it as {option('score')}"
        + (f", or pass {option('task', 'regression')} for amounts." if _are_numbers(truth) else ".")
    )


def _are_numbers(column: Column) -> bool:
    return not any(np.isnan(as_number(value)) for value in column.values.iloc[:_GLANCE])


def _has_fractions(column: Column) -> bool:
    if not column.is_numeric or column.values.dtype.kind in "iu":
        return False
    values = column.numbers()
    return any(bool((part != np.trunc(part)).any()) for part in (values[:_GLANCE], values))


def _at_most_two_values(columns: list[Column]) -> bool:
    low, high = min(c.span[0] for c in columns), max(c.span[1] for c in columns)
    return all(bool(((c.numbers() == low) | (c.numbers() == high)).all()) for c in columns)
