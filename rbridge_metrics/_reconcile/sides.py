"""The two sides of a reconciliation, and the pairing of their rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import Frame, column_name, is_path
from rbridge_metrics._io import files
from rbridge_metrics._io.content import ReadOptions, Role, numbered_rows
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._phrases import counted, listed, option

_ROLES: dict[str, Role] = {
    "score": "number",
    "probabilities": "number",
    "predicted": "either",
    "truth": "either",
    "id": "label",
}
_LARGEST_EXACT = 2**53  # beyond it, a double skips whole numbers

IdColumns = list[Any]  # the columns that together identify a row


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
    how: ReadOptions,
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
    return Column(
        argument, name, values.set_axis(numbered_rows(len(values)) if rows is None else rows)
    )


@dataclass(frozen=True)
class Pairing:
    in_a: Codes
    in_b: Codes
    names: "np.ndarray[Any, Any]"  # of the paired rows: ids, or places in A
    unmatched: pd.DataFrame
    first_rows: Codes  # the position of each of those ids, on the side that has it
    key: str | None = None


def possible_keys(id: Any) -> list[tuple[IdColumns, IdColumns]]:
    """What `id` may mean for A and for B, the most literal meaning first.

    Two names are one for each side, and a name may hold a comma. Only where that pairs no row
    are they the parts of one key.
    """
    if id is None:
        return []
    given = list(id) if isinstance(id, list | tuple) else [id]
    is_flat = not any(isinstance(each, list | tuple) for each in given)
    a, b = map(_key, for_each_side("id", [given] if is_flat and len(given) > 2 else given))
    keys = [(a, b), (_split(a), _split(b))]
    return [*keys, (given, given)] if is_flat and a != b else keys


def _key(names: Any) -> IdColumns:
    key = list(names) if isinstance(names, list | tuple) else [names]
    if not [column_name("id", name) for name in key]:
        raise InputError(f"{option('id')} must name at least one column.")
    return key


def _split(key: IdColumns) -> IdColumns:
    has_parts = len(key) == 1 and "," in str(key[0])
    return [part.strip() for part in key[0].split(",")] if has_parts else key


def pair(a: Side, b: Side, keys: list[tuple[IdColumns, IdColumns]]) -> Pairing:
    """By the first of the keys that pairs any row."""
    if not keys:
        return _by_position(a, b)
    usable = [(ours, theirs) for ours, theirs in keys if a.has(ours) and b.has(theirs)]
    if not usable:
        side, key = (b, keys[1][1]) if a.has(keys[0][0]) or a.has(keys[1][0]) else (a, keys[1][0])
        absent = [name for name in key if not side.has([name])]
        raise InputError(f"{option('id')} names {listed(absent)}, which {side.name} lacks.")
    for ours, theirs in usable:
        ids_a, ids_b = _ids(a, ours), _ids(b, theirs)
        if len((pairing := _by_id(ids_a, ids_b, ", ".join(map(str, ours)))).in_a):
            return pairing
    raise InputError(
        f"No id occurs exactly once on both sides ({a.name} begins with {ids_a[0]!r}, {b.name} "
        f"with {ids_b[0]!r}). Name the columns that identify a row, spelled alike in both."
    )


def _by_position(a: Side, b: Side) -> Pairing:
    if len(a) != len(b):
        raise InputError(
            f"{a.name} has {counted(len(a), 'row')} and {b.name} has {len(b):,}, so they "
            f"cannot be paired by position. Name a row's identifier with {option('id')}."
        )
    rows, nothing = np.arange(len(a)), pd.DataFrame({"id": [], "problem": []}, dtype=object)
    return Pairing(rows, rows, a.columns[0].values.index.to_numpy(), nothing, rows[:0])


def _by_id(ids_a: "pd.Index[Any]", ids_b: "pd.Index[Any]", key: str) -> Pairing:
    problems = {
        "duplicated in A": ids_a[ids_a.duplicated()].unique(),
        "duplicated in B": ids_b[ids_b.duplicated()].unique(),
        "missing from B": ids_a.difference(ids_b, sort=False),
        "missing from A": ids_b.difference(ids_a, sort=False),
    }
    listing = [(each, problem) for problem, found in problems.items() for each in found]
    unmatched = pd.DataFrame(listing, columns=["id", "problem"], dtype=object)
    in_a, usable = (np.flatnonzero(~ids.isin(unmatched["id"])) for ids in (ids_a, ids_b))
    in_b = usable[ids_b[usable].get_indexer(ids_a[in_a])]
    first_rows = []
    for ids, found in zip((ids_a, ids_b, ids_a, ids_b), problems.values(), strict=True):
        firsts = np.flatnonzero(~ids.duplicated()) if len(found) else in_a[:0]
        first_rows.append(firsts[ids[firsts].get_indexer(found)])
    names = ids_a[in_a].to_numpy()
    return Pairing(in_a, in_b, names, unmatched, np.concatenate(first_rows), key)


def _ids(side: Side, key: IdColumns) -> "pd.Index[Any]":
    parts = [_labels(side, side.ids[name]) for name in key]
    joined = parts[0] if len(parts) == 1 else list(map(_joined, *parts))
    ids: pd.Index[Any] = pd.Index(joined, dtype=object)
    return ids


def _labels(side: Side, column: Column) -> "np.ndarray[Any, Any]":
    if (gaps := column.missing()) is not None:
        raise InputError(
            f"In {side.name}, {column} is missing at {column.where(gaps)}. Fill it in."
        )
    return texts(column)


def _joined(*parts: str) -> str:
    """Quoted where needed, so that different keys never read alike."""
    return ", ".join(
        json.dumps(part, ensure_ascii=False) if "," in part or '"' in part else part
        for part in parts
    )
