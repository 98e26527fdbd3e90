"""`explain`."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.request import Request
from rbridge_metrics._errors import InputError
from rbridge_metrics._explain import verdict
from rbridge_metrics._explain.explanation import COLUMNS, Explanation
from rbridge_metrics._explain.printed import Printed, parse
from rbridge_metrics._explain.reading import ModelRows, read_models
from rbridge_metrics._explain.search import Attempt, Quantity, Search
from rbridge_metrics._progress import announce
from rbridge_metrics._tasks import every_measure, find
from rbridge_metrics._tasks.names import meant_by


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
    low_is_positive: bool = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | None = None,
    development: Any = None,
    main_split: Any = None,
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
        truth, predicted, score, probabilities, levels, task, threshold: As for `evaluate`.
        split, by, fold, model, id, weights, counts, grade, time, horizon: As for `evaluate`.
        development, main_split: As for `evaluate`.
        low_is_positive, prevalence, truth_in, sheet, delimiter, decimal: As for `evaluate`.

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
    arguments = dict(locals())
    printed, name = parse(arguments.pop("value")), arguments.pop("measure")
    announce("Reading the predictions")
    models, notes = read_models(Request(**arguments))
    named = None if name is None else _measure(name, models)
    announce("Trying conventions")
    outcome = search_for(printed, [Search(rows, named) for rows in models])
    really = ""
    if named is not None and not outcome.matches:
        other = search_for(printed, [Search(rows, None) for rows in models])
        if other.status == "explained":
            outcome, really = other, named.title
    if outcome.printed.unit != printed.unit:
        notes.append(f"{printed.text} was read as a percentage.")
    ours = {each.quantity: each.value for each in outcome.attempts if not each.conventions}
    misses = [] if outcome.matches else verdict.nearest(outcome.attempts, outcome.printed)
    matches, nearest = (
        pd.DataFrame([_row(each, ours, models[0], missing) for each in chosen], columns=COLUMNS)
        for chosen in (outcome.matches, misses)
    )
    titles = {name: each.title for name, each in models[0].sample.task.measures.items()}
    return Explanation(
        *(printed.text, outcome.status, matches, nearest, tuple(notes)),
        *(titles, len(models) > 1, named is not None, really),
    )


def _measure(name: str, models: list[ModelRows]) -> Measure:
    task = models[0].sample.task
    measure = meant_by(name, task.measures.values())
    if measure is None:
        elsewhere = meant_by(name, every_measure()) or find(name)
        raise InputError(f"{elsewhere.name} is not a measure of a {task.name} task.")
    needs = [measure.lacks(each.sample.models[each.name]) for each in models]
    if all(needs):
        is_cost = measure.parameter == "costs"
        need = "costs, which have no conventions to explain" if is_cost else needs[0]
        raise InputError(f"The measure {measure.name} needs {need}.")
    return measure


def search_for(printed: Printed, searches: list[Search]) -> verdict.Outcome:
    named = searches[0].named
    outcome = verdict.judge(verdict.explore(searches, printed), printed)
    if outcome.matches or not printed.may_be_percentage:
        return outcome
    shares = [each for each in outcome.attempts if each.quantity.measure.range[1] == 1]
    as_share = verdict.judge(shares, printed.as_percentage())
    is_share = named is not None and named.range[1] == 1
    return as_share if as_share.matches or is_share else outcome


def _row(
    attempt: Attempt, ours: dict[Quantity, float], rows: ModelRows, missing: str
) -> tuple[Any, ...]:
    model, measure, label = attempt.quantity
    is_average = label is None and rows.sample.task.positive is None and measure.summary.averages
    return (
        *(model, measure.name, label, "macro" if is_average else None),
        *(attempt.told(missing), attempt.value, ours.get(attempt.quantity, math.nan)),
        *attempt.calls,
    )
