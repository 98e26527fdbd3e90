"""`reconcile`: whether two sets of predictions are the same, row by row.

`sides.py` reads them, `pairing.py` pairs their rows, and `differences.py` measures how they differ.
`causes.py` says why. With the outcomes, `side_by_side.py` gives the metrics of both, and
`margins.py` judges whether they are equivalent.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import is_path, require_one_index
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._phrases import as_typed, counted, option
from rbridge_metrics._reconcile import differences, margins, side_by_side
from rbridge_metrics._reconcile.differences import (
    ROUNDING,
    Differences,
    default_tolerance,
    spelled_alike,
)
from rbridge_metrics._reconcile.pairing import IdColumns, PairedRows, pair, possible_keys
from rbridge_metrics._reconcile.sides import Side, array_side, for_each_side, read_side, texts
from rbridge_metrics._results.reconciliation import (
    PredictionKind,
    Reconciliation,
    ReconciliationRecord,
    ReconciliationSetup,
)
from rbridge_metrics._results.records import library_versions, time_stamp
from rbridge_metrics._spec import Spec, documented, require_choice, require_levels, require_number
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD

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
    margin_sizes = margins.checked(within)
    require_levels(levels)
    require_number("threshold", threshold)
    require_choice("task", task, ("regression", "binary", "multiclass"))
    given = {"score": score, "predicted": predicted, "probabilities": probabilities}
    named = {argument: names for argument, names in given.items() if names is not None}
    keys = possible_keys(id)
    side_a, side_b = _sides(a, b, named, keys, truth, ReadOptions(sheet, delimiter, decimal))
    may_span_a_unit = (tolerance or 0) >= 1 or relative_tolerance > 0
    kind = _kind(side_a, side_b, task, may_span_a_unit)
    if truth is None:
        _refuse_what_needs_the_truth(kind, positive, levels, within)
    if kind == "probabilities" and threshold is not None:
        raise InputError(
            f"{option('threshold')} applies to one column. Pass the positive class's column as "
            f"{option('score')}."
        )

    paired = pair(side_a, side_b, keys)
    if kind == "classes":
        compared = _compare_classes(side_a, side_b, paired, levels, float(tolerance or 0))
    else:
        compared = _compare_numbers(
            side_a, side_b, paired, kind, tolerance, float(relative_tolerance), threshold
        )
    measured = compared.differences
    notes = [*_unpaired(side_a, side_b, paired), *measured.findings]

    metrics = side_by_side.no_metrics()
    event = None
    judged_margins = []
    if truth is not None:
        notes += side_by_side.truth_differs(side_a, side_b, paired, levels)
        both = Spec(
            truth=side_by_side.truth_of(side_a, side_b, paired)[measured.complete],
            positive=positive,
            levels=levels,
            threshold=threshold,
            task="regression" if kind == "values" else task,
            missing="drop",
            **side_by_side.as_models(
                kind, side_a, compared.of_a[measured.complete], compared.of_b[measured.complete]
            ),
        )
        try:
            metrics, event = side_by_side.metrics_of(both)
        except InputError as error:
            # A port that is known to be wrong may well be one that has no metrics.
            if not (measured.summary["rows_differing"] and measured.findings):
                raise
            notes.append(Note("no_metrics", cause=str(error)))
        else:
            judged_margins = margins.judged(both, margin_sizes) if margin_sizes else []

    allows_only_rounding = max(tolerance or 0, relative_tolerance) <= ROUNDING
    setup = ReconciliationSetup(
        kind=kind,
        names=(side_a.name, side_b.name),
        sha256=(side_a.sha256, side_b.sha256),
        id=paired.key,
        tolerance=compared.tolerance,
        threshold=compared.threshold,
        positive=event,
        created=time_stamp(),
        versions=dict(library_versions()),
        relative_tolerance=float(relative_tolerance),
        classes_must_agree=threshold is not None or allows_only_rounding,
    )
    record = ReconciliationRecord(
        summary={"rows_a": len(side_a), "rows_b": len(side_b), **measured.summary},
        notes=notes,
        worst=measured.worst,
        worst_rows=_row_numbers(side_a, paired, measured.worst["id"]),
        unmatched=paired.unmatched,
        metrics=metrics,
        setup=setup,
        points=measured.points,
        inputs=tuple(side.path for side in (side_a, side_b) if side.path),
        margins=judged_margins,
    )
    return Reconciliation(record)


def _refuse_what_needs_the_truth(
    kind: PredictionKind, positive: Any, levels: Any, within: Any
) -> None:
    # Between classes, `levels` has a use of its own: it says which spellings are one class.
    given = {
        "positive": positive,
        "levels": None if kind == "classes" else levels,
        "within": within,
    }
    for name, value in given.items():
        if value is not None:
            raise InputError(f"{option(name)} is for the metrics, which need {option('truth')}.")


def require_tolerance(name: str, value: Any) -> None:
    """Refuse anything but a finite number of 0 or more."""
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(f"{option(name)} must be a number of 0 or more, not {as_typed(value)}.")


def _sides(
    a: Any,
    b: Any,
    named: dict[str, Any],
    keys: list[tuple[IdColumns, IdColumns]],
    truth: Any,
    how: ReadOptions,
) -> tuple[Side, Side]:
    """Return A and B. `named` has the argument that names their columns, unless they are arrays."""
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

    [(argument, names)] = named.items()
    if not keys:
        require_one_index([("a", a), ("b", b)])
    names_in_a, names_in_b = _columns(argument, names)
    read = partial(read_side, argument=argument, truth=truth, how=how)
    return (
        read(a, "A", names=names_in_a, keys=[of_a for of_a, _ in keys]),
        read(b, "B", names=names_in_b, keys=[of_b for _, of_b in keys]),
    )


def _columns(argument: str, names: Any) -> list[list[Any]]:
    """Return the names of the columns of predictions in A and in B."""
    if argument != "probabilities":
        return [[name] for name in for_each_side(argument, names)]
    is_flat = not isinstance(names, list | tuple) or not any(map(is_list_like, names))
    columns = for_each_side(argument, [names] if is_flat else names)
    if not all(is_list_like(of_side) and len(list(of_side)) > 1 for of_side in columns):
        raise InputError(f"{option(argument)} needs one column per class.")
    return [list(of_side) for of_side in columns]


def _kind(a: Side, b: Side, task: str | None, may_span_a_unit: bool) -> PredictionKind:
    """Return what the predictions are.

    Whole numbers are classes, unless a tolerance that may span a unit shows them to be amounts.
    """
    if len(a.columns) != len(b.columns):
        raise InputError(
            f"{a.name} has {counted(len(a.columns), 'column')} of predictions and {b.name} has "
            f"{len(b.columns)}. Give both the same classes."
        )
    if len(a.columns) > 1:
        return "probabilities"
    argument = a.columns[0].argument
    if argument == "score":
        return "scores"
    if task == "regression":
        return "values"
    if not (a.columns[0].is_numeric and b.columns[0].is_numeric):
        return "classes"
    of_a, of_b = a.numbers(), b.numbers()
    has_fractions = (np.nan_to_num(of_a) % 1).any() or (np.nan_to_num(of_b) % 1).any()
    if not has_fractions and (task is not None or not may_span_a_unit):
        return "classes"
    is_bare_array = argument == "a"
    return "scores" if is_bare_array and _are_probabilities(of_a) else "values"


def _are_probabilities(values: Floats) -> bool:
    return not ((values < 0) | (values > 1)).any()


class _Compared(NamedTuple):
    of_a: Any  # the predictions of the paired rows
    of_b: Any
    differences: Differences
    tolerance: float
    threshold: float | None = None


def _compare_classes(
    a: Side, b: Side, paired: PairedRows, levels: Any, tolerance: float
) -> _Compared:
    of_a = texts(a.columns[0])[paired.in_a]
    of_b = texts(b.columns[0])[paired.in_b]
    of_a, of_b = spelled_alike(of_a, of_b, levels)
    return _Compared(of_a, of_b, differences.of_classes(of_a, of_b, paired.names), tolerance)


def _compare_numbers(
    a: Side,
    b: Side,
    paired: PairedRows,
    kind: PredictionKind,
    tolerance: float | None,
    relative_tolerance: float,
    threshold: float | None,
) -> _Compared:
    all_of_a, all_of_b = a.numbers(), b.numbers()
    of_a, of_b = all_of_a[paired.in_a], all_of_b[paired.in_b]
    lost_digits = b.remainders(all_of_b)[paired.in_b] - a.remainders(all_of_a)[paired.in_a]
    tolerance = default_tolerance(of_a) if tolerance is None else float(tolerance)
    if threshold is not None:
        threshold = float(threshold)
    elif kind == "scores" and _are_probabilities(of_a) and _are_probabilities(of_b):
        threshold = DEFAULT_THRESHOLD
    measured = differences.of_numbers(
        of_a,
        of_b,
        change=of_b - of_a + lost_digits,
        allowed=np.fmax(tolerance, relative_tolerance * np.abs(of_a)),
        names=paired.names,
        threshold=threshold,
    )
    return _Compared(of_a, of_b, measured, tolerance=tolerance, threshold=threshold)


def _unpaired(a: Side, b: Side, paired: PairedRows) -> Iterator[Note]:
    """Yield a finding for each reason why ids could not be paired, with the first few of them."""
    # The code of each problem's finding, and the side that has the rows.
    problems = {
        "duplicated in A": ("duplicated_ids", a),
        "duplicated in B": ("duplicated_ids", b),
        "missing from B": ("missing_ids", a),
        "missing from A": ("missing_ids", b),
    }
    for problem, ids in paired.unmatched.groupby("problem", sort=False)["id"]:
        code, side = problems[str(problem)]
        rows = side.columns[0].row_numbers[paired.first_rows[ids.index[:_MOST_NAMED]]]
        yield Note(
            code,
            count=len(ids),
            problem=problem,
            ids=list(ids[:_MOST_NAMED]),
            rows=list(rows),
            unit=rows.name or "row",
        )


def _row_numbers(a: Side, paired: PairedRows, names: "pd.Series[Any]") -> list[int]:
    """Return the numbers in A of the paired rows that have these names."""
    is_wanted = pd.Index(paired.names).isin(names)
    numbers = a.columns[0].row_numbers[paired.in_a[is_wanted]]
    number_by_name = dict(zip(paired.names[is_wanted], numbers, strict=True))
    return [int(number_by_name[name]) for name in names]
