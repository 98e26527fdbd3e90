"""Tell regression from classification, or ask."""

from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import TASK_ARGUMENTS, Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError, option
from rbridge_metrics._tasks.numbers import has_fractions


def are_amounts(request: Request, columns: Roles[Column]) -> bool:
    for_classes = any(getattr(request, name) is not None for name in TASK_ARGUMENTS)
    truth = columns.truth
    predicted = [m.predicted for m in columns.models.values() if m.predicted is not None]
    must_be_classes = for_classes or not truth.is_numeric
    if not must_be_classes and has_fractions(truth):
        return True
    if not must_be_classes and any(map(has_fractions, predicted)):
        return not _at_most_two_values([truth])
    if must_be_classes or not all(column.is_numeric for column in predicted):
        return False
    if _at_most_two_values([truth, *predicted]):
        return False
    raise InputError(
        f"{truth} and the predictions are whole numbers, which may be amounts or classes. Pass "
        f"{option('task', 'regression')} or {option('task', 'multiclass')}."
    )


def _at_most_two_values(columns: list[Column]) -> bool:
    low, high = min(c.span[0] for c in columns), max(c.span[1] for c in columns)
    return all(bool(((c.numbers() == low) | (c.numbers() == high)).all()) for c in columns)
