"""`explain`."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.task import Task
from rbridge_metrics._errors import InputError, counted, option
from rbridge_metrics._explain import verdict
from rbridge_metrics._explain.claim import Claim, parse
from rbridge_metrics._explain.explanation import COLUMNS, Explanation
from rbridge_metrics._explain.reading import subjects
from rbridge_metrics._explain.search import Candidate, Search
from rbridge_metrics._progress import announce
from rbridge_metrics._tasks import find

# As caret and yardstick print them.
_R_NAMES = {
    "rsquared": "r2",
    "rsq": "r2",
    "r²": "r2",
    "roc": "auc",
    "sens": "sensitivity",
    "spec": "specificity",
    "pos pred value": "precision",
    "neg pred value": "npv",
    "balanced accuracy": "balanced_accuracy",
    "bal_accuracy": "balanced_accuracy",
    "f_meas": "f1",
    "aucpr": "pr_auc",
    "prauc": "pr_auc",
    "logloss": "log_loss",
}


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
) -> Explanation:
    """Name the conventions under which these predictions give a number from elsewhere.

    The arguments not listed here are those of `evaluate`.

    Args:
        value: The number as it was printed. As text its trailing zeros count: "0.50", "94%", "NA".
        measure: What the number is said to be. Without it every measure is tried.
        positive: May be left out; both classes are tried in any case.
        missing: Incomplete rows are always left out. Unless this is "drop", that is reported as
            one of the conventions.

    Raises:
        InputError: The value or the data cannot be read; the message says why and what to do.
    """
    arguments = dict(locals())
    claim = parse(arguments.pop("value"))
    named = _measure(arguments.pop("measure"))
    announce("Reading the predictions")
    models, notes = subjects(Request(**arguments))
    kind = models[0].sample.task
    announce("Trying conventions")
    if named is not None and named.name not in kind.measures:
        raise InputError(f"{named.name} is not a measure of a {kind.name} task.")
    named = named and kind.measures[named.name]
    searches = [Search(subject, named) for subject in models]
    if named is not None and not any(search.definitions for search in searches):
        need = named.lacks(models[0].sample.models[models[0].name])
        if named.parameter == "costs":
            need = "costs, which have no conventions to explain"
        raise InputError(f"The measure {named.name} needs {need}.")
    candidates = verdict.explore(searches, claim)
    if _may_be_percentage(claim, candidates, kind) and (shares := _shares(candidates)):
        claim, candidates = claim.as_percentage(), shares
        notes.append(f"{claim.text} was read as a percentage.")
    found = verdict.matches(candidates, claim)
    misses = [] if found else verdict.nearest(candidates, claim)
    ours = {each.figure: each.value for each in candidates if not each.conventions}
    tables = [
        pd.DataFrame(
            [_row(each, ours.get(each.figure, math.nan), kind, missing) for each in chosen],
            columns=COLUMNS,
        )
        for chosen in (found, misses)
    ]
    if models[0].dropped:
        notes.append(
            f"Our figures leave out {counted(models[0].dropped, 'row')} with missing or infinite "
            f"values. Evaluating drops missing values only with {option('missing', 'drop')}."
        )
    status = verdict.status(found, candidates, claim)
    return Explanation(
        claim.text, status, tables[0], tables[1], tuple(notes), len(models) > 1, named is not None
    )


def _measure(name: str | None) -> Measure | None:
    return None if name is None else find(_R_NAMES.get(str(name).strip().lower(), name))


def _may_be_percentage(claim: Claim, candidates: list[Candidate], task: Task) -> bool:
    """Papers print 94.2 under a heading that says %."""
    if claim.text.endswith("%") or not 1 < claim.value <= 100:
        return False
    if any(claim.fits(each.value) for each in candidates):
        return False
    return task.levels != () or any(
        claim.as_percentage().fits(each.value) for each in _shares(candidates)
    )


def _shares(candidates: list[Candidate]) -> list[Candidate]:
    return [each for each in candidates if find(each.figure.measure).range[1] == 1]


def _row(candidate: Candidate, ours: float, task: Task, missing: str) -> tuple[Any, ...]:
    model, name, label = candidate.figure
    measure, conventions = task.measures[name], candidate.conventions
    is_average = label is None and len(task.levels) > 2 and bool(measure.summary.averages)
    if candidate.dropped and missing != "drop":
        rows = counted(candidate.dropped, "incomplete row is", "incomplete rows are")
        conventions = (*conventions, f"{rows} dropped silently")
    average = "macro" if is_average else None
    return model, name, label, average, conventions, candidate.value, ours, *candidate.calls
