"""Read the two sides, and pair their rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._data import files
from rbridge_metrics._data.column import Column, as_pandas, as_series
from rbridge_metrics._data.gather import Frame, column_name, is_path
from rbridge_metrics._data.labels import text_of
from rbridge_metrics._errors import InputError, counted, option

_ROLES: dict[str, files.Role] = {
    "score": "number",
    "probabilities": "number",
    "predicted": "either",
    "truth": "either",
    "id": "label",
}


@dataclass(frozen=True)
class Side:
    name: str
    columns: list[Column]
    id: Column | None = None
    truth: Column | None = None
    sha256: str | None = None
    path: Path | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def numbers(self) -> Floats:
        """A column per class, with NaN for a missing value."""
        matrix = np.full((len(self), len(self.columns)), np.nan)
        for place, column in enumerate(self.columns):
            gaps = column.missing()
            keep = np.ones(len(self), dtype=np.bool_) if gaps is None else ~gaps
            if keep.any():
                matrix[keep, place] = column.take(keep).numbers()
        return matrix


def texts(column: Column) -> "np.ndarray[Any, Any]":
    """Each row's label, with "" for a missing one."""
    codes, distinct = column.factorized
    return np.array([*map(text_of, distinct.tolist()), ""], dtype=object)[codes]  # type: ignore[no-any-return]


def read_side(
    data: Any,
    letter: str,
    argument: str,
    names: list[Any],
    keys: dict[str, Any],
    how: files.ReadOptions,
) -> Side:
    """`keys` names the id and truth columns; the truth may be absent."""
    wanted = [(argument, name) for name in names] + [
        (k, n) for k, n in keys.items() if n is not None
    ]
    name, sha256, path = letter, None, None
    if is_path(data):
        roles = {column_name(key, heading): _ROLES[key] for key, heading in wanted}
        table = files.read_table(data, roles, how, optional=[str(keys["truth"])])
        name, sha256, path = table.name, table.sha256, Path(data).resolve()
        frame, rows = Frame(table.frame), table.frame.index
    else:
        frame, rows = Frame(data), None
    found = [
        _column(key, str(heading), frame.column(key, heading), rows)
        for key, heading in wanted
        if key != "truth" or heading in frame.names
    ]
    extra = {column.argument: column for column in found[len(names) :]}
    return Side(name, found[: len(names)], extra.get("id"), extra.get("truth"), sha256, path)


def array_side(data: Any, letter: str, truth: Any) -> Side:
    data = as_pandas(data)
    if is_path(data) or isinstance(data, pd.DataFrame | dict):
        raise InputError(
            f"Say what to compare with {option('score')}, {option('predicted')} or "
            f"{option('probabilities')}."
        )
    parts = list(np.asarray(data).T) if np.ndim(data) == 2 else [data]
    columns = [_column(letter.lower(), None, as_series(letter.lower(), part)) for part in parts]
    observed = None if truth is None else _column("truth", None, as_series("truth", truth))
    if observed is not None and len(observed.values) != len(columns[0].values):
        raise InputError(f"truth and {letter.lower()} must have the same number of rows.")
    return Side(letter, columns, truth=observed)


def _column(argument: str, name: str | None, values: "pd.Series[Any]", rows: Any = None) -> Column:
    if values.empty:
        raise InputError("There are no rows to compare. Check the step that made the predictions.")
    places = pd.RangeIndex(1, len(values) + 1, name="row") if rows is None else rows
    return Column(argument, name, values.set_axis(places))


@dataclass(frozen=True)
class Pairing:
    in_a: Codes
    in_b: Codes
    names: "np.ndarray[Any, Any]"  # of the paired rows: ids, or places in A
    unmatched: pd.DataFrame


def pair(a: Side, b: Side) -> Pairing:
    if a.id is None or b.id is None:
        if len(a) != len(b):
            raise InputError(
                f"{a.name} has {counted(len(a), 'row')} and {b.name} has {len(b):,}, so they "
                f"cannot be paired by position. Name a row's identifier with {option('id')}."
            )
        rows, nothing = np.arange(len(a)), pd.DataFrame({"id": [], "problem": []}, dtype=object)
        return Pairing(rows, rows, a.columns[0].values.index.to_numpy(), nothing)
    ids_a, ids_b = _ids(a, a.id), _ids(b, b.id)
    problems = {
        "duplicated in A": ids_a[ids_a.duplicated()].unique(),
        "duplicated in B": ids_b[ids_b.duplicated()].unique(),
        "missing from B": ids_a.difference(ids_b, sort=False),
        "missing from A": ids_b.difference(ids_a, sort=False),
    }
    listing = [(each, problem) for problem, found in problems.items() for each in found]
    unmatched = pd.DataFrame(listing, columns=["id", "problem"], dtype=object)
    in_a, usable = (np.flatnonzero(~ids.isin(unmatched["id"])) for ids in (ids_a, ids_b))
    if not len(in_a):
        raise InputError(
            f"No id occurs exactly once on both sides ({a.name} begins with {ids_a[0]!r}, {b.name} "
            f"with {ids_b[0]!r}). Name a column that identifies a row, spelled alike in both."
        )
    in_b = usable[ids_b[usable].get_indexer(ids_a[in_a])]
    return Pairing(in_a, in_b, ids_a[in_a].to_numpy(), unmatched)


def _ids(side: Side, column: Column) -> "pd.Index[Any]":
    if (gaps := column.missing()) is not None:
        raise InputError(
            f"In {side.name}, {column} is missing at {column.where(gaps)}. Fill it in."
        )
    ids: pd.Index[Any] = pd.Index(texts(column), dtype=object)
    return ids
