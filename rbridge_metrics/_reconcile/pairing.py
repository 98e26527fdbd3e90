"""Pairs the rows of the two sides of a reconciliation, by id or by position."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Flags
from rbridge_metrics._data.columns import Column
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import column_name
from rbridge_metrics._phrases import as_typed, counted, listed, option
from rbridge_metrics._reconcile.sides import Side, for_each_side, texts

Ids = np.ndarray[Any, Any]  # as text
IdColumns = list[Any]  # the columns that together identify a row


@dataclass(frozen=True, kw_only=True)
class PairedRows:
    in_a: Codes  # the position of each paired row in A
    in_b: Codes
    names: "np.ndarray[Any, Any]"  # of the paired rows: their ids, or their numbers in A
    unmatched: pd.DataFrame  # each id that could not be paired, with its problem
    first_rows: Codes  # the position of each of those ids, on the side that has it
    key: str | None = None  # the names of A's id columns


def possible_keys(id: Any) -> list[tuple[IdColumns, IdColumns]]:
    """Return what `id` may mean for A and for B, the most literal meaning first.

    Two names are one for each side, and a name may hold a comma. Only where that pairs no row
    are they the parts of one key.
    """
    if id is None:
        return []
    given = list(id) if isinstance(id, list | tuple) else [id]
    is_flat = not any(isinstance(item, list | tuple) for item in given)
    is_one_key = is_flat and len(given) > 2
    of_a, of_b = map(_key, for_each_side("id", [given] if is_one_key else given))
    keys = [(of_a, of_b), (_split_at_commas(of_a), _split_at_commas(of_b))]
    if is_flat and of_a != of_b:
        keys.append((given, given))
    return keys


def _key(names: Any) -> IdColumns:
    key = list(names) if isinstance(names, list | tuple) else [names]
    if not key:
        raise InputError(f"{option('id')} must name at least one column.")
    for name in key:
        column_name("id", name)  # refuses what cannot be a name
    return key


def _split_at_commas(key: IdColumns) -> IdColumns:
    has_parts = len(key) == 1 and "," in str(key[0])
    return [part.strip() for part in key[0].split(",")] if has_parts else key


def pair(a: Side, b: Side, keys: list[tuple[IdColumns, IdColumns]]) -> PairedRows:
    """Return the rows paired by the first of the keys that pairs any. Without keys, by position."""
    if not keys:
        return _by_position(a, b)
    usable = [(of_a, of_b) for of_a, of_b in keys if a.has(of_a) and b.has(of_b)]
    if not usable:
        (literal_of_a, literal_of_b), (split_of_a, split_of_b), *_ = keys
        if a.has(literal_of_a):
            side, key = b, literal_of_b
        elif a.has(split_of_a):
            side, key = b, split_of_b
        else:
            side, key = a, split_of_a
        absent = [name for name in key if not side.has([name])]
        raise InputError(f"{option('id')} names {listed(absent)}, which {side.name} lacks.")
    for of_a, of_b in usable:
        ids_a, ids_b = _ids(a, of_a), _ids(b, of_b)
        paired = _by_id(ids_a, ids_b, key=", ".join(map(str, of_a)))
        if len(paired.in_a):
            return paired
    raise InputError(
        f"No id occurs exactly once on both sides ({a.name} begins with {as_typed(ids_a[0])}, "
        f"{b.name} with {as_typed(ids_b[0])}). Name the columns that identify a row, spelled "
        "alike in both."
    )


def _by_position(a: Side, b: Side) -> PairedRows:
    if len(a) != len(b):
        raise InputError(
            f"{a.name} has {counted(len(a), 'row')} and {b.name} has {len(b):,}, so they "
            f"cannot be paired by position. Name a row's identifier with {option('id')}."
        )
    rows = np.arange(len(a))
    return PairedRows(
        in_a=rows,
        in_b=rows,
        names=a.columns[0].values.index.to_numpy(),
        unmatched=pd.DataFrame({"id": [], "problem": []}, dtype=object),
        first_rows=rows[:0],
    )


def _by_id(ids_a: Ids, ids_b: Ids, key: str) -> PairedRows:
    """Pair the rows whose id occurs exactly once on each side, and list the other ids."""
    codes, distinct = pd.factorize(np.concatenate([ids_a, ids_b]))
    of_a, of_b = codes[: len(ids_a)], codes[len(ids_a) :]
    times_in_a = np.bincount(of_a, minlength=len(distinct))
    times_in_b = np.bincount(of_b, minlength=len(distinct))
    # Each problem, with the first row of each id that has it, and the side on which those are.
    problems = {
        "duplicated in A": (_first_rows(of_a, times_in_a > 1), ids_a),
        "duplicated in B": (_first_rows(of_b, times_in_b > 1), ids_b),
        "missing from B": (_first_rows(of_a, times_in_b == 0), ids_a),
        "missing from A": (_first_rows(of_b, times_in_a == 0), ids_b),
    }
    listing = [(name, problem) for problem, (rows, ids) in problems.items() for name in ids[rows]]

    in_a = np.flatnonzero(((times_in_a == 1) & (times_in_b == 1))[of_a])
    row_in_b = np.empty(len(distinct), dtype=np.intp)
    row_in_b[of_b] = np.arange(len(of_b))
    return PairedRows(
        in_a=in_a,
        in_b=row_in_b[of_a[in_a]],
        names=ids_a[in_a],
        unmatched=pd.DataFrame(listing, columns=["id", "problem"], dtype=object),
        first_rows=np.concatenate([rows for rows, _ in problems.values()]),
        key=key,
    )


def _first_rows(codes: Codes, is_wanted: Flags) -> Codes:
    """Return the position at which each of the wanted codes first occurs."""
    rows = np.flatnonzero(is_wanted[codes])
    return np.asarray(rows[~pd.Index(codes[rows]).duplicated()])


def _ids(side: Side, key: IdColumns) -> Ids:
    """Return each row's id as text. That of a key of several columns has all their labels."""
    parts = [_labels(side, side.ids[name]) for name in key]
    return parts[0] if len(parts) == 1 else np.array(list(map(_joined, *parts)), dtype=object)


def _labels(side: Side, column: Column) -> "np.ndarray[Any, Any]":
    if (gaps := column.missing()) is not None:
        raise InputError(
            f"In {side.name}, {column} is missing at {column.where(gaps)}. Fill it in."
        )
    return texts(column)


def _joined(*parts: str) -> str:
    """Return the parts of a key, quoted where needed so that different keys never read alike."""
    return ", ".join(
        json.dumps(part, ensure_ascii=False) if "," in part or '"' in part else part
        for part in parts
    )
