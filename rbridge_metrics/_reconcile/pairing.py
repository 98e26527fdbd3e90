"""Pair the rows of the two sides, by a key or by position."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.gather import column_name
from rbridge_metrics._errors import InputError, counted, listed, option
from rbridge_metrics._reconcile.sides import Side, for_each_side, texts

Key = list[Any]  # the columns that together identify a row


@dataclass(frozen=True)
class Pairing:
    in_a: Codes
    in_b: Codes
    names: "np.ndarray[Any, Any]"  # of the paired rows: ids, or places in A
    unmatched: pd.DataFrame
    key: str | None = None


def possible_keys(id: Any) -> list[tuple[Key, Key]]:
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


def _key(names: Any) -> Key:
    key = list(names) if isinstance(names, list | tuple) else [names]
    if not [column_name("id", name) for name in key]:
        raise InputError(f"{option('id')} must name at least one column.")
    return key


def _split(key: Key) -> Key:
    has_parts = len(key) == 1 and "," in str(key[0])
    return [part.strip() for part in key[0].split(",")] if has_parts else key


def pair(a: Side, b: Side, keys: list[tuple[Key, Key]]) -> Pairing:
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
    return Pairing(rows, rows, a.columns[0].values.index.to_numpy(), nothing)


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
    return Pairing(in_a, in_b, ids_a[in_a].to_numpy(), unmatched, key)


def _ids(side: Side, key: Key) -> "pd.Index[Any]":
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
