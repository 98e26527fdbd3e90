"""Read the two sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data import files
from rbridge_metrics._data.column import Column, as_pandas, as_series
from rbridge_metrics._data.gather import Frame, column_name, is_path
from rbridge_metrics._data.labels import text_of
from rbridge_metrics._errors import InputError, option

_ROLES: dict[str, files.Role] = {
    "score": "number",
    "probabilities": "number",
    "predicted": "either",
    "truth": "either",
    "id": "label",
}
_LARGEST_EXACT = 2**53  # beyond it, a double skips whole numbers


@dataclass(frozen=True)
class Side:
    name: str
    columns: list[Column]
    truth: Column | None = None
    ids: dict[Any, Column] = field(default_factory=dict)
    sha256: str | None = None
    path: Path | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def has(self, key: Sequence[Any]) -> bool:
        return all(name in self.ids for name in key)

    def numbers(self) -> Floats:
        """A column per class, with NaN for a missing value."""
        matrix = np.full((len(self), len(self.columns)), np.nan)
        for place, column in enumerate(self.columns):
            gaps = column.missing()
            keep = np.ones(len(self), dtype=np.bool_) if gaps is None else ~gaps
            if keep.any():
                matrix[keep, place] = column.take(keep).numbers()
        return matrix

    def remainders(self, numbers: Floats) -> Floats:
        """What long integers lost in becoming `numbers`."""
        lost = np.zeros_like(numbers)
        for place, column in enumerate(self.columns):
            if column.values.dtype.kind != "f":
                rows = np.flatnonzero(np.abs(numbers[:, place]) >= _LARGEST_EXACT)
                pairs = zip(column.values.iloc[rows].tolist(), numbers[rows, place], strict=True)
                lost[rows, place] = [Fraction(text_of(exact)) - int(near) for exact, near in pairs]
        return lost


def texts(column: Column) -> "np.ndarray[Any, Any]":
    """Each row's label, with "" for a missing one."""
    codes, distinct = column.factorized
    return np.array([*map(text_of, distinct.tolist()), ""], dtype=object)[codes]  # type: ignore[no-any-return]


def for_each_side(argument: str, given: Any) -> list[Any]:
    names = list(given) if isinstance(given, list | tuple) else [given]
    if len(names) not in (1, 2):
        raise InputError(f"Give {option(argument)} once for both sides, or once for each.")
    return [names[0], names[-1]]


def read_side(
    data: Any,
    letter: str,
    argument: str,
    names: list[Any],
    keys: list[list[Any]],
    truth: Any,
    how: files.ReadOptions,
) -> Side:
    """The truth may be absent, and so may a column that only some of the `keys` need."""
    ids = list(dict.fromkeys(name for key in keys for name in key))
    required = [(argument, name) for name in names]
    required += [("id", name) for name in ids if all(name in key for key in keys)]
    wanted = [("id", name) for name in ids] + ([] if truth is None else [("truth", truth)])
    roles = {column_name(role, heading): _ROLES[role] for role, heading in wanted + required}
    name, sha256, path = letter, None, None
    if is_path(data):
        optional = roles.keys() - {str(heading) for _, heading in required}
        table = files.read_table(data, roles, how, optional=optional)
        name, sha256, path = table.name, table.sha256, Path(data).expanduser().resolve()
        frame, rows = Frame(table.frame), table.frame.index
    else:
        frame, rows = _frame(data, letter), None
    found = {
        (role, heading): _column(role, str(heading), frame.column(role, heading), rows)
        for role, heading in required + wanted
        if (role, heading) in required or heading in frame.names
    }
    _require_one_length(letter, list(found.values()))
    columns = [found[argument, heading] for heading in names]
    keyed = {heading: column for (role, heading), column in found.items() if role == "id"}
    return Side(name, columns, found.get(("truth", truth)), keyed, sha256, path)


def _frame(data: Any, letter: str) -> Frame:
    is_table = hasattr(data, "to_pandas") and len(getattr(data, "shape", ())) == 2
    if not (is_table or isinstance(data := as_pandas(data), pd.DataFrame | Mapping)):
        raise InputError(
            f"When you name columns, {letter.lower()} must be a data frame in memory or a file's "
            f"path, not {type(data).__name__}. Collect a lazy frame or query first; for arrays, "
            "name no column."
        )
    return Frame(data)


def array_side(data: Any, letter: str, truth: Any) -> Side:
    data, argument = as_pandas(data), letter.lower()
    if is_path(data) or isinstance(data, pd.DataFrame | dict):
        raise InputError(
            f"Say what to compare with {option('score')}, {option('predicted')} or "
            f"{option('probabilities')}."
        )
    if isinstance(data, list | tuple):
        data = _from_list(data, argument)
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2 and data.size
    parts = [data[:, place] for place in range(data.shape[1])] if is_matrix else [data]
    columns = [_column(argument, None, as_series(argument, part)) for part in parts]
    observed = None if truth is None else _column("truth", None, as_series("truth", truth))
    _require_one_length(letter, columns if observed is None else [observed, *columns])
    return Side(letter, columns, observed)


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
    places = pd.RangeIndex(1, len(values) + 1, name="row") if rows is None else rows
    return Column(argument, name, values.set_axis(places))
