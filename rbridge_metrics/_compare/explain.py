"""`explain`: finds the conventions under which some predictions give a number from elsewhere."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rbridge_metrics._compare.explanation import COLUMNS, Explanation
from rbridge_metrics._compare.fitting import (
    SearchOutcome,
    nearest_misses,
    search_for,
)
from rbridge_metrics._compare.model_rows import ModelRows, read_model_rows
from rbridge_metrics._compare.other_figures import MADE_FROM
from rbridge_metrics._compare.printed import parse_printed
from rbridge_metrics._compare.search import Attempt, Search
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.measure_names import meant_by
from rbridge_metrics._errors import InputError
from rbridge_metrics._progress import announce
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec, documented
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.classes.outputs import COSTS
from rbridge_metrics._tasks.multiclass.outputs import MulticlassPredictions
from rbridge_metrics._tasks.registry import every_measure, find

_KAPPAS = ("kappa", "kappa_linear", "kappa_quadratic")


@documented(in_full=False)
def explain(
    value: float | str,
    data: Any = None,
    *,
    truth: Any = None,
    predicted: Any = None,
    score: Any = None,
    probabilities: Any = None,
    measure: str | None = None,
    positive: Any = None,
    levels: Sequence[Any] | None = None,
    task: str | None = None,
    threshold: float | None = None,
    prevalence: float | None = None,
    split: Any = None,
    by: Any = None,
    fold: Any = None,
    model: Any = None,
    id: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    truth_in: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    low_is_positive: bool | Sequence[str] = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | None = None,
    development: Any = None,
    main_split: Any = None,
    split_order: Sequence[Any] | None = None,
) -> Explanation:
    """Find out which conventions turn these predictions into a number that you got elsewhere.

    Args:
        value: The number, with every digit that was printed. Pass text to keep trailing zeros:
            `"0.50"`, `"94%"`, `"3.09e-13"` or `"NA"`.
        data: The predictions that the number came from, as for `evaluate`.
        measure: What the number is said to be, under our name or another program's. Without it,
            or if nothing fits it, every measure is tried.
        positive: The event class. You may leave it out, since both classes are tried in any case.
        missing: Rows with a missing value or an infinite score are always left out. Unless this is
            `"drop"`, that is reported as one of the conventions.
        ...

    Returns:
        An `Explanation`.

    Raises:
        InputError: The value or the data cannot be read. The message says why, and what to do.

    Example:
        >>> truth, predicted = [1.5, 2, 3, 4], [11, 12, 13, 15]
        >>> result = rm.explain("0.9806", truth=truth, predicted=predicted, measure="r2")
        >>> print(result.matches["conventions"][0][0])
        R² is the squared correlation, as in caret and yardstick
    """
    spec = Spec.of(locals())
    printed = parse_printed(value)
    announce("Reading the predictions")
    as_given, assumed = read_model_rows(spec)
    models = [_with_classes_in_order(rows) for rows in as_given]
    notes = [*assumed, *dict.fromkeys(map(str, models[0].notes))]
    named = None if measure is None else _measure(measure, models)
    announce("Trying conventions")
    outcome = search_for(printed, [Search(rows, named) for rows in models])
    misnamed_as = ""
    if named is not None and not outcome.matches:
        of_any_measure = search_for(printed, [Search(rows, None) for rows in models])
        if of_any_measure.status == "explained":
            outcome = of_any_measure
            misnamed_as = named.title
    if outcome.printed.unit != printed.unit:
        notes.append(say("explain.read_as_percentage", value=printed.text))
    task_in_hand = models[0].sample.task
    is_of_kappa = any(match.quantity.measure.name in _KAPPAS for match in outcome.matches)
    order_was_assumed = models[0] is not as_given[0]
    if is_of_kappa and order_was_assumed:
        notes.append(say("explain.order_assumed", levels=task_in_hand.levels))

    misses = [] if outcome.matches else nearest_misses(outcome.attempts, outcome.printed)
    return Explanation(
        value=printed.text,
        status=outcome.status,
        matches=_table(outcome.matches, outcome, task_in_hand, missing),
        nearest=_table(misses, outcome, task_in_hand, missing),
        notes=tuple(notes),
        _titles={name: ours.title for name, ours in task_in_hand.measures.items()},
        _several_models=len(models) > 1,
        _measure_is_named=named is not None,
        _misnamed_as=misnamed_as,
    )


def _with_classes_in_order(rows: ModelRows) -> ModelRows:
    """Return the rows with their classes as equal steps, if they have no order.

    Other programs weight a kappa by the order in which the classes happen to be listed.
    """
    sample = rows.sample
    model = sample.models[rows.name]
    if not isinstance(model, MulticlassPredictions) or model.class_steps is not None:
        return rows
    if len(sample.task.levels) < 3:
        return rows
    ordered = replace(model, class_steps=np.arange(float(len(sample.task.levels))))
    return replace(rows, sample=replace(sample, models=sample.models | {rows.name: ordered}))


def _measure(name: str, models: list[ModelRows]) -> Measure:
    """Return the measure that a name means, if some model has what it needs."""
    task = models[0].sample.task
    measure = meant_by(name, task.measures.values())
    if measure is None and task.levels:
        foreign = meant_by(name, MADE_FROM)
        measure = task.measures[MADE_FROM[foreign]] if foreign else None
    if measure is None:
        elsewhere = meant_by(name, every_measure()) or find(name)
        raise InputError(f"{elsewhere.name} is not a measure of a {task.name} task.")
    needs = [measure.lacks(rows.sample.models[rows.name]) for rows in models]
    if all(needs):
        is_cost = measure.parameter is COSTS
        need = "costs, which have no conventions to explain" if is_cost else needs[0]
        raise InputError(f"The measure {measure.name} needs {need}.")
    return measure


def _table(
    attempts: list[Attempt], outcome: SearchOutcome, task: Task, missing: str
) -> pd.DataFrame:
    """Return a row for each attempt, beside our own figure for the same quantity."""
    ours = {plain.quantity: plain.value for plain in outcome.attempts if not plain.conventions}
    rows = []
    for attempt in attempts:
        model, measure, label = attempt.quantity
        is_average = label is None and task.positive is None and measure.summary.averages
        rows.append(
            {
                "model": model,
                "measure": measure.name,
                "label": label,
                "average": "macro" if is_average else None,
                "conventions": attempt.told(missing),
                "value": attempt.value,
                "ours": ours.get(attempt.quantity, math.nan),
                "r": attempt.calls.r,
                "python": attempt.calls.python,
            }
        )
    return pd.DataFrame(rows, columns=COLUMNS)
