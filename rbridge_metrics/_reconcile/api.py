"""`reconcile`."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from rbridge_metrics._core.problem import Task
from rbridge_metrics._data import files
from rbridge_metrics._data.gather import is_path, require_one_index
from rbridge_metrics._data.labels import likeness
from rbridge_metrics._data.predictions import DEFAULT_THRESHOLD
from rbridge_metrics._data.request import require_choice, require_number
from rbridge_metrics._errors import InputError, counted, listed, option
from rbridge_metrics._evaluate.api import evaluate
from rbridge_metrics._reconcile import differences
from rbridge_metrics._reconcile.sides import Pairing, Side, array_side, pair, read_side, texts
from rbridge_metrics._results import stamp
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.reconciliation import Kind, Reconciliation, ReconciliationSetup
from rbridge_metrics._results.setup import Finding
from rbridge_metrics._results.tables import records

_PROBLEM_CODES = {
    "duplicated in A": "duplicated_ids",
    "duplicated in B": "duplicated_ids",
    "missing from A": "missing_ids",
    "missing from B": "missing_ids",
}
_ARGUMENTS = {"scores": "score", "values": "predicted", "classes": "predicted"}


def reconcile(
    a: Any,
    b: Any,
    *,
    score: str | Sequence[str] | None = None,
    predicted: str | Sequence[str] | None = None,
    probabilities: Sequence[str] | Sequence[Sequence[str]] | None = None,
    id: str | Sequence[str] | None = None,
    tolerance: float = 1e-6,
    truth: Any = None,
    positive: Any = None,
    levels: Sequence[Any] | None = None,
    task: Literal["regression", "binary", "multiclass"] | None = None,
    threshold: float | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> Reconciliation:
    """Compare two sets of predictions row by row. Equal metrics do not prove an equal model.

    Args:
        a: The reference: a frame, a file's path or, with no column named, an array.
        b: The port, likewise.
        score: The column to compare, or a pair of names where the sides call it differently.
        predicted: The same for predicted values or classes.
        probabilities: The columns of class probabilities, or a pair of such lists.
        id: The column, or pair of names, by which rows are paired; without it, by position.
        tolerance: The largest absolute difference that still counts as equal.
        truth: A column of either side, or an array. Adds the metrics side by side.
        positive: As for `evaluate`, as are `levels`, `task`, `sheet`, `delimiter` and `decimal`.
        threshold: Where a score changes class; 0.5 for probabilities.
    """
    if not (isinstance(tolerance, Real) and 0 <= tolerance < np.inf):
        raise InputError(f"{option('tolerance')} must be a number of 0 or more, not {tolerance!r}.")
    require_number("threshold", threshold, -np.inf, np.inf)
    require_choice("task", task, get_args(Task))
    if truth is None and (positive is not None or levels is not None):
        unused = option("levels" if positive is None else "positive")
        raise InputError(f"{unused} is for the metrics, which need {option('truth')}.")
    given = {"score": score, "predicted": predicted, "probabilities": probabilities}
    named = {argument: names for argument, names in given.items() if names is not None}
    first, second = _sides(a, b, named, id, truth, files.ReadOptions(sheet, delimiter, decimal))
    kind = _kind(first, second, task, tolerance)
    if kind == "probabilities" and threshold is not None:
        raise InputError(
            f"{option('threshold')} cuts one column. Pass that of the positive class as "
            f"{option('score')}."
        )
    pairing = pair(first, second)
    if kind == "classes":
        ours, theirs = texts(first.columns[0])[pairing.in_a], texts(second.columns[0])[pairing.in_b]
        found, cut = differences.of_classes(ours, theirs, pairing.names), None
    else:
        ours, theirs = first.numbers()[pairing.in_a], second.numbers()[pairing.in_b]
        is_probability = not ((ours < 0) | (ours > 1) | (theirs < 0) | (theirs > 1)).any()
        default = DEFAULT_THRESHOLD if kind == "scores" and is_probability else None
        cut = default if threshold is None else float(threshold)
        found = differences.of_numbers(ours, theirs, pairing.names, float(tolerance), cut)
    findings = [*_unpaired(pairing), *found.findings]
    metrics, event = pd.DataFrame(columns=["measure", "average", "a", "b", "difference"]), None
    if truth is not None:
        observed = _truth(first, second, pairing, findings)
        models = {
            "a": _model(first, ours, found.complete),
            "b": _model(second, theirs, found.complete, first),
        }
        settings = {"positive": positive, "levels": levels, "threshold": threshold}
        settings |= {"task": "regression" if kind == "values" else task}
        try:
            metrics, event = _side_by_side(
                observed[found.complete], _ARGUMENTS.get(kind, kind), models, settings
            )
        except InputError as error:
            if not found.findings:
                raise
            findings.append(Finding("no_metrics", f"The metrics cannot be compared: {error}"))
    counts = {"rows_a": len(first), "rows_b": len(second), "rows_compared": len(pairing.in_a)}
    setup = ReconciliationSetup(
        kind,
        (first.name, second.name),
        (first.sha256, second.sha256),
        first.id and first.id.name,
        float(tolerance),
        cut,
        event,
        stamp.now(),
        dict(stamp.versions()),
    )
    inputs = tuple(side.path for side in (first, second) if side.path)
    return Reconciliation(
        counts | found.summary,
        findings,
        found.worst,
        pairing.unmatched,
        metrics,
        setup,
        found.points,
        inputs,
    )


def _sides(
    a: Any, b: Any, named: dict[str, Any], id: Any, truth: Any, how: files.ReadOptions
) -> tuple[Side, Side]:
    if how != files.ReadOptions() and not (is_path(a) or is_path(b)):
        raise InputError("sheet, delimiter and decimal apply only to files.")
    if len(named) > 1:
        raise InputError(f"Compare one thing at a time, not {' and '.join(map(option, named))}.")
    if not named:
        sides = array_side(a, "A", truth), array_side(b, "B", None)
        require_one_index([("a", a), ("b", b), ("truth", truth)])
        if id is not None:
            raise InputError("Arrays are paired by position. To pair by id, pass frames.")
        return sides
    ((argument, names),) = named.items()
    if argument == "probabilities":
        columns = _of_each(argument, [names] if isinstance(next(iter(names), ""), str) else names)
    else:
        columns = [[name] for name in _of_each(argument, names)]
    if argument == "probabilities" and any(isinstance(c, str) or len(c) < 2 for c in columns):
        raise InputError(f"{option(argument)} needs one column per class.")
    if id is None:
        require_one_index([("a", a), ("b", b)])
    first, second = (
        read_side(data, letter, argument, list(own), {"id": key, "truth": truth}, how)
        for data, letter, own, key in zip((a, b), "AB", columns, _of_each("id", id), strict=True)
    )
    return first, second


def _of_each(argument: str, given: Any) -> list[Any]:
    names = list(given) if isinstance(given, list | tuple) else [given]
    if len(names) not in (1, 2):
        raise InputError(f"Give {option(argument)} once for both sides, or once for each.")
    return [names[0], names[-1]]


def _kind(a: Side, b: Side, task: str | None, tolerance: float) -> Kind:
    if len(a.columns) != len(b.columns):
        raise InputError(
            f"{a.name} has {counted(len(a.columns), 'column')} of predictions and {b.name} has "
            f"{len(b.columns)}. Give both the same classes."
        )
    if len(a.columns) > 1:
        return "probabilities"
    columns = (a.columns[0], b.columns[0])
    if columns[0].argument == "score":
        return "scores"
    if task == "regression":
        return "values"
    if not all(column.is_numeric for column in columns):
        return "classes"
    values = np.concatenate([a.numbers(), b.numbers()])
    if (task is not None or tolerance < 1) and not (np.nan_to_num(values) % 1).any():
        return "classes"
    bare_probabilities = (
        columns[0].argument == "a" and not ((values < 0) | (values > 1))[: len(a)].any()
    )
    return "scores" if bare_probabilities else "values"


def _unpaired(pairing: Pairing) -> Iterator[Finding]:
    for problem, ids in pairing.unmatched.groupby("problem", sort=False)["id"]:
        message = f"{counted(len(ids), 'id')} {problem}, and not compared: {listed(list(ids), 5)}."
        yield Finding(_PROBLEM_CODES[str(problem)], message)


def _truth(a: Side, b: Side, pairing: Pairing, findings: list[Finding]) -> Any:
    held = [
        (s.truth, rows) for s, rows in ((a, pairing.in_a), (b, pairing.in_b)) if s.truth is not None
    ]
    if not held:
        raise InputError(f"Neither side has the column that {option('truth')} names.")
    if len(held) == 2:
        ours, theirs = (
            pd.Series(texts(c)[rows], dtype="category").map(likeness) for c, rows in held
        )
        if unlike := int((ours.to_numpy() != theirs.to_numpy()).sum()):
            message = f"The truth itself differs in {counted(unlike, 'row')}; A's is used."
            findings.append(Finding("truth_differs", message))
    return held[0][0].values.array[held[0][1]]


def _model(side: Side, values: Any, complete: Any, named_like: Side | None = None) -> Any:
    if values.ndim == 1 or values.shape[1] == 1:
        return values[complete]
    headings = [column.name for column in (named_like or side).columns]
    return (
        values[complete]
        if None in headings
        else dict(zip(headings, values[complete].T, strict=True))
    )


def _side_by_side(
    truth: Any, argument: str, models: dict[str, Any], settings: dict[str, Any]
) -> tuple[pd.DataFrame, str | None]:
    """The main figures, and the positive class that they are for."""
    settings[argument] = models
    evaluation = evaluate(truth=truth, missing="drop", bootstrap=0, **settings)
    setup = evaluation._setup
    rows: dict[str, dict[str, Any]] = {}
    for row in records(main_figures(all_rows(evaluation.metrics, setup), setup)):
        rows.setdefault(row.measure, {"measure": row.measure, "average": row.average})
        rows[row.measure][row.model] = row.estimate
    table = pd.DataFrame(
        list(rows.values()), columns=["measure", "average", "a", "b"], dtype=object
    )
    table = table.astype({"a": float, "b": float})
    return table.assign(difference=table["b"] - table["a"]), setup.positive
