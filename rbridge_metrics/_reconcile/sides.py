"""Reads each side of a reconciliation, from a file, a frame or an array."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import Frame, column_name, is_path
from rbridge_metrics._io import files
from rbridge_metrics._io.content import ReadOptions, Role, numbered_rows
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._phrases import option

_ROLES: dict[str, Role] = {
    "score": "number",
    "probabilities": "number",
    "predicted": "either",
    "truth": "either",
    "id": "label",
}
_LARGEST_EXACT = 2**53  # beyond it, a double skips whole numbers


@dataclass(frozen=True, kw_only=True)
class Side:
    """A, which is the reference, or B, which is the port."""

    name: str
    columns: list[Column]  # the predictions: one column, or one for each class
    truth: Column | None = None
    ids: dict[Any, Column] = field(default_factory=dict)
    sha256: str | None = None
    path: Path | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def has(self, key: Sequence[Any]) -> bool:
        """Return whether it has all these id columns."""
        return all(name in self.ids for name in key)

    def numbers(self) -> Floats:
        """Return the predictions with a column for each class, and NaN for a missing value."""
        matrix = np.full((len(self), len(self.columns)), np.nan)
        for index, column in enumerate(self.columns):
            gaps = column.missing()
            is_there = np.ones(len(self), dtype=np.bool_) if gaps is None else ~gaps
            if is_there.any():
                matrix[is_there, index] = column.take(is_there).numbers()
        return matrix

    def remainders(self, numbers: Floats) -> Floats:
        """Return what long integers lost in becoming these doubles."""
        lost = np.zeros_like(numbers)
        for index, column in enumerate(self.columns):
            if column.values.dtype.kind != "f":
                rows = np.flatnonzero(np.abs(numbers[:, index]) >= _LARGEST_EXACT)
                pairs = zip(column.values.iloc[rows].tolist(), numbers[rows, index], strict=True)
                lost[rows, index] = [Fraction(text_of(exact)) - int(near) for exact, near in pairs]
        return lost


def texts(column: Column) -> "np.ndarray[Any, Any]":
    """Return each row's label, with "" for a missing one."""
    if column.array is not None and column.dtype.kind in "iu":  # as `text_of` would, but at once
        return np.asarray(pa.array(column.array).cast(pa.string()).to_numpy(zero_copy_only=False))
    codes, distinct = column.factorized
    labels = np.array(
        [*map(text_of, distinct.tolist()), ""], dtype=object
    )  # the code -1 is missing
    return np.asarray(labels[codes])


def for_each_side(argument: str, given: Any) -> list[Any]:
    """Return an argument's value for A and for B, whether it was given once or twice."""
    names = list(given) if isinstance(given, list | tuple) else [given]
    if len(names) not in (1, 2):
        raise InputError(f"Give {option(argument)} once for both sides, or once for each.")
    return [names[0], names[-1]]


def read_side(
    data: Any,
    letter: str,
    *,
    argument: str,
    names: list[Any],
    keys: list[list[Any]],
    truth: Any,
    how: ReadOptions,
) -> Side:
    """Return a side from a file or a frame, with the predictions that `argument` names.

    The truth may be absent, and so may an id column that only some of the possible `keys` need.
    """
    id_names = list(dict.fromkeys(name for key in keys for name in key))
    required = [(argument, name) for name in names]
    required += [("id", name) for name in id_names if all(name in key for key in keys)]
    wanted = [("id", name) for name in id_names]
    if truth is not None:
        wanted.append(("truth", truth))
    roles = {column_name(role, heading): _ROLES[role] for role, heading in wanted + required}

    table = None
    if is_path(data):
        optional = roles.keys() - {str(heading) for _, heading in required}
        table = files.read_table(data, roles, how, optional=optional)
    frame = Frame(table.frame) if table else _frame(data, letter)
    row_numbers = table.frame.index if table else None
    columns = {
        (role, heading): _column(role, str(heading), frame.column(role, heading), row_numbers)
        for role, heading in required + wanted
        if (role, heading) in required or heading in frame.names
    }
    _require_one_length(letter, list(columns.values()))
    return Side(
        name=table.name if table else letter,
        columns=[columns[argument, heading] for heading in names],
        truth=columns.get(("truth", truth)),
        ids={heading: column for (role, heading), column in columns.items() if role == "id"},
        sha256=table.sha256 if table else None,
        path=Path(data).expanduser().resolve() if table else None,
    )


def _frame(data: Any, letter: str) -> Frame:
    is_table = hasattr(data, "to_pandas") and len(getattr(data, "shape", ())) == 2
    if not is_table:
        data = as_pandas(data)
    if not (is_table or isinstance(data, pd.DataFrame | Mapping)):
        raise InputError(
            f"When you name columns, {letter.lower()} must be a data frame in memory or a file's "
            f"path, not {type(data).__name__}. Collect a lazy frame or query first; for arrays, "
            "name no column."
        )
    return Frame(data)


def array_side(data: Any, letter: str, truth: Any) -> Side:
    """Return a side from a vector, or from a matrix with a column for each class."""
    data = as_pandas(data)
    argument = letter.lower()
    if is_path(data) or isinstance(data, pd.DataFrame | dict):
        raise InputError(
            f"Say what to compare with {option('score')}, {option('predicted')} or "
            f"{option('probabilities')}."
        )
    if isinstance(data, list | tuple):
        data = _from_list(data, argument)
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2 and data.size
    parts = list(data.T) if is_matrix else [data]
    columns = [_column(argument, None, as_series(argument, part)) for part in parts]
    observed = None if truth is None else _column("truth", None, as_series("truth", truth))
    _require_one_length(letter, columns if observed is None else [observed, *columns])
    return Side(name=letter, columns=columns, truth=observed)


def _from_list(values: Sequence[Any], argument: str) -> Any:
    try:
        np.shape(values)
    except ValueError:
        raise InputError(
            f"The rows of {argument} differ in length. Give each one value, or one per class."
        ) from None
    # As objects, a long integer keeps its digits beside a gap or a fraction.
    return np.array(values, dtype=object)


def _require_one_length(letter: str, columns: list[Column]) -> None:
    for column in columns[1:]:
        if len(column.values) != len(columns[0].values):
            raise InputError(
                f"In {letter}, {columns[0]} and {column} must have the same number of rows."
            )


def _column(argument: str, name: str | None, values: "pd.Series[Any]", rows: Any = None) -> Column:
    if values.empty:
        raise InputError("There are no rows to compare. Check the step that made the predictions.")
    return Column(
        argument, name, values.set_axis(numbered_rows(len(values)) if rows is None else rows)
    )
