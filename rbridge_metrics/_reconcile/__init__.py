"""`reconcile`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._evaluate.api import read_and_evaluate
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import is_path, require_one_index
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._phrases import counted, option
from rbridge_metrics._reconcile import differences, margins
from rbridge_metrics._reconcile.differences import ROUNDING, default_tolerance, spelled_alike
from rbridge_metrics._reconcile.sides import (
    IdColumns,
    Pairing,
    Side,
    array_side,
    for_each_side,
    pair,
    possible_keys,
    read_side,
    texts,
)
from rbridge_metrics._results.reconciliation import (
    PredictionKind,
    Reconciliation,
    ReconciliationRecord,
    ReconciliationSetup,
)
from rbridge_metrics._results.records import library_versions, time_stamp
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._spec import Spec, documented, require_choice, require_levels, require_number
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD

_ARGUMENTS = {"scores": "score", "values": "predicted", "classes": "predicted"}

_MOST_NAMED = 5


@documented(in_full=False)
def reconcile(
    a: Any,
    b: Any,
    *,
    score: str | Sequence[str] | None = None,
    predicted: str | Sequence[str] | None = None,
    probabilities: Sequence[str] | Sequence[Sequence[str]] | None = None,
    id: str | Sequence[str] | Sequence[Sequence[str]] | None = None,
    tolerance: float | None = None,
    truth: Any = None,
    positive: Any = None,
    levels: Sequence[Any] | None = None,
    task: str | None = None,
    threshold: float | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    relative_tolerance: float = 0.0,
    within: Mapping[str, float] | None = None,
) -> Reconciliation:
    """Compare two sets of predictions row by row, to show that a port is the same model.

    Args:
        a: The reference predictions: a data frame or the path of a file. If you name no column,
            an array.
        b: The predictions of the port, in the same form. A difference is B minus A.
        score: The column of scores to compare. Give a pair of names if A and B call it differently.
        predicted: The column of predicted values or classes to compare, or a pair of names.
        probabilities: The columns of class probabilities to compare, or a pair of such lists.
        id: The column by which rows are paired, or a pair of names. Without it, rows are paired
            by position. A key of several columns is a list within a list: `[["loan", "month"]]`.
        tolerance: The largest absolute difference that counts as equal. The default is 1e-6, or
            a ten-thousandth of the median size of A's values if that is less.
        relative_tolerance: A difference of up to this share of A's value also counts as equal.
        within: For predictions that cannot be equal, the margin of each measure, as in
            `{"auc": 0.01}`. They are equivalent if the whole paired interval of each difference
            lies inside its margin. It needs `truth`.
        truth: The observed outcome, as a column of either side or an array. With it, the result
            also has the metrics of both sides.
        positive: The event class, for those metrics.
        levels: All the classes, in order. A label that differs from one of them only in its
            spelling, such as its case, is read as that class.
        task: `"regression"`, `"binary"` or `"multiclass"`, if the data leaves it unclear.
        threshold: The score at which a row changes class. The default is 0.5 for probabilities.
        ...

    Returns:
        A `Reconciliation`, whose `ok` is the verdict.

    Example:
        >>> result = rm.reconcile([0.2, 0.7, 0.9], [0.8, 0.3, 0.1])
        >>> result.ok, result.findings[0].code
        (False, 'complement')
    """
    if tolerance is not None:
        require_tolerance("tolerance", tolerance)
    require_tolerance("relative_tolerance", relative_tolerance)
    sizes = margins.checked(within)
    require_levels(levels)
    require_number("threshold", threshold)
    require_choice("task", task, ("regression", "binary", "multiclass"))
    given = {"score": score, "predicted": predicted, "probabilities": probabilities}
    named = {argument: names for argument, names in given.items() if names is not None}
    keys = possible_keys(id)
    first, second = _sides(a, b, named, keys, truth, ReadOptions(sheet, delimiter, decimal))
    kind = _kind(first, second, task, spans_units=(tolerance or 0) >= 1 or relative_tolerance > 0)
    if truth is None and (positive is not None or (levels is not None and kind != "classes")):
        unused = option("levels" if positive is None else "positive")
        raise InputError(f"{unused} is for the metrics, which need {option('truth')}.")
    if truth is None and sizes:
        raise InputError(f"{option('within')} is for the metrics, which need {option('truth')}.")
    if kind == "probabilities" and threshold is not None:
        raise InputError(
            f"{option('threshold')} applies to one column. Pass the positive class's column as "
            f"{option('score')}."
        )
    pairing, absolute = pair(first, second, keys), float(tolerance or 0)
    if kind == "classes":
        ours, theirs = texts(first.columns[0])[pairing.in_a], texts(second.columns[0])[pairing.in_b]
        ours, theirs = spelled_alike(ours, theirs, levels)
        found, cut = differences.of_classes(ours, theirs, pairing.names), None
    else:
        ours, theirs, change = _paired_numbers(first, second, pairing)
        absolute = default_tolerance(ours) if tolerance is None else absolute
        allowed = np.fmax(absolute, float(relative_tolerance) * np.abs(ours))
        is_probability = not ((ours < 0) | (ours > 1) | (theirs < 0) | (theirs > 1)).any()
        default = DEFAULT_THRESHOLD if kind == "scores" and is_probability else None
        cut = default if threshold is None else float(threshold)
        found = differences.of_numbers(ours, theirs, change, allowed, pairing.names, cut)
    findings = [*_unpaired(first, second, pairing), *found.findings]
    metrics, event = pd.DataFrame(columns=["measure", "average", "a", "b", "difference"]), None
    judged = []
    if truth is not None:
        observed = _truth(first, second, pairing, levels, findings)
        models = {
            "a": _model(first, ours, found.complete),
            "b": _model(second, theirs, found.complete, first),
        }
        outputs: dict[str, Any] = {_ARGUMENTS.get(kind, kind): models}
        both = Spec(
            truth=observed[found.complete],
            positive=positive,
            levels=levels,
            threshold=threshold,
            task="regression" if kind == "values" else task,
            missing="drop",
            **outputs,
        )
        try:
            metrics, event = _side_by_side(both)
        except InputError as error:
            if not (found.summary["rows_differing"] and found.findings):
                raise
            findings.append(Note("no_metrics", cause=str(error)))
        else:
            judged = margins.judged(both, sizes) if sizes else []
    counts = {"rows_a": len(first), "rows_b": len(second)}
    setup = ReconciliationSetup(
        kind=kind,
        names=(first.name, second.name),
        sha256=(first.sha256, second.sha256),
        id=pairing.key,
        tolerance=absolute,
        threshold=cut,
        positive=event,
        created=time_stamp(),
        versions=dict(library_versions()),
        relative_tolerance=float(relative_tolerance),
        classes_must_agree=threshold is not None
        or max(tolerance or 0, relative_tolerance) <= ROUNDING,
    )
    inputs = tuple(side.path for side in (first, second) if side.path)
    is_listed = pd.Index(pairing.names).isin(found.worst["id"])
    rows_in_a = first.columns[0].row_numbers[pairing.in_a[is_listed]]
    row_of = dict(zip(pairing.names[is_listed], rows_in_a, strict=True))
    record = ReconciliationRecord(
        summary=counts | found.summary,
        notes=findings,
        worst=found.worst,
        worst_rows=[int(row_of[name]) for name in found.worst["id"]],
        unmatched=pairing.unmatched,
        metrics=metrics,
        setup=setup,
        points=found.points,
        inputs=inputs,
        margins=judged,
    )
    return Reconciliation(record)


def require_tolerance(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(f"{option(name)} must be a number of 0 or more, not {value!r}.")


def _sides(
    a: Any,
    b: Any,
    named: dict[str, Any],
    keys: list[tuple[IdColumns, IdColumns]],
    truth: Any,
    how: ReadOptions,
) -> tuple[Side, Side]:
    if how != ReadOptions() and not (is_path(a) or is_path(b)):
        raise InputError("sheet, delimiter and decimal apply only to files.")
    if len(named) > 1:
        raise InputError(f"Compare one thing at a time, not {' and '.join(map(option, named))}.")
    if not named:
        sides = array_side(a, "A", truth), array_side(b, "B", None)
        require_one_index([("a", a), ("b", b), ("truth", truth)])
        if keys:
            raise InputError("Arrays are paired by position. To pair by id, pass frames.")
        return sides
    ((argument, names),) = named.items()
    if not keys:
        require_one_index([("a", a), ("b", b)])
    ours, theirs = _columns(argument, names)
    return (
        read_side(a, "A", argument, ours, [key for key, _ in keys], truth, how),
        read_side(b, "B", argument, theirs, [key for _, key in keys], truth, how),
    )


def _columns(argument: str, names: Any) -> list[list[Any]]:
    if argument != "probabilities":
        return [[name] for name in for_each_side(argument, names)]
    is_flat = not isinstance(names, list | tuple) or not any(map(is_list_like, names))
    columns = for_each_side(argument, [names] if is_flat else names)
    if not all(is_list_like(each) and len(list(each)) > 1 for each in columns):
        raise InputError(f"{option(argument)} needs one column per class.")
    return [list(each) for each in columns]


def _kind(a: Side, b: Side, task: str | None, spans_units: bool) -> PredictionKind:
    """Whole numbers are classes, unless a tolerance that may span a unit makes them amounts."""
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
    if (task is not None or not spans_units) and not (np.nan_to_num(values) % 1).any():
        return "classes"
    bare_probabilities = (
        columns[0].argument == "a" and not ((values < 0) | (values > 1))[: len(a)].any()
    )
    return "scores" if bare_probabilities else "values"


def _paired_numbers(a: Side, b: Side, pairing: Pairing) -> tuple[Floats, Floats, Floats]:
    """A, B, and B minus A."""
    ours, theirs = a.numbers(), b.numbers()
    lost = b.remainders(theirs)[pairing.in_b] - a.remainders(ours)[pairing.in_a]
    ours, theirs = ours[pairing.in_a], theirs[pairing.in_b]
    return ours, theirs, theirs - ours + lost


def _unpaired(first: Side, second: Side, pairing: Pairing) -> Iterator[Note]:
    for problem, ids in pairing.unmatched.groupby("problem", sort=False)["id"]:
        code = "missing_ids" if str(problem).startswith("missing") else "duplicated_ids"
        side = second if problem in ("missing from A", "duplicated in B") else first
        rows = side.columns[0].row_numbers[pairing.first_rows[ids.index[:_MOST_NAMED]]]
        named, unit = list(ids[:_MOST_NAMED]), rows.name or "row"
        yield Note(code, count=len(ids), problem=problem, ids=named, rows=list(rows), unit=unit)


def _truth(a: Side, b: Side, pairing: Pairing, levels: Any, findings: list[Note]) -> Any:
    held = [
        (s.truth, rows) for s, rows in ((a, pairing.in_a), (b, pairing.in_b)) if s.truth is not None
    ]
    if not held:
        raise InputError(f"Neither side has the column that {option('truth')} names.")
    if len(held) == 2:
        ours, theirs = (texts(column)[rows] for column, rows in held)
        if unlike := int(np.not_equal(*spelled_alike(ours, theirs, levels)).sum()):
            findings.append(Note("truth_differs", rows=unlike))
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


def _side_by_side(both: Spec) -> tuple[pd.DataFrame, str | None]:
    """Return the main figures, and the positive class that they are for."""
    _, evaluation = read_and_evaluate(replace(both, bootstrap=0))
    setup = evaluation.setup
    rows: dict[str, dict[str, Any]] = {}
    for row in main_figures(all_rows(evaluation.figures, setup), setup):
        rows.setdefault(row.measure, {"measure": row.measure, "average": row.average})
        rows[row.measure][row.model] = row.estimate
    table = pd.DataFrame(
        list(rows.values()), columns=["measure", "average", "a", "b"], dtype=object
    )
    table = table.astype({"a": float, "b": float})
    return table.assign(difference=table["b"] - table["a"]), setup.positive
