"""Splits, groups and folds: their labels and their order."""

from contextlib import suppress
from functools import reduce

import numpy as np

from rbridge_metrics._data import periods
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.labels import (
    Coded,
    code_key,
    declared_order,
    is_number,
    naturally,
    text_of,
)
from rbridge_metrics._data.request import KEY_NAMES
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.splits import Place, Splits
from rbridge_metrics._errors import InputError, option

MOST_TABLES = 10_000  # models x splits x groups x folds


def code_places(columns: Roles[Column]) -> dict[str, Coded]:
    """The keys of a Sample. The groups of several columns are keys of their own: `sex=F`."""
    keys = {
        name: _coded(columns.keys[argument])
        for argument, name in KEY_NAMES.items()
        if argument in columns.keys
    }
    if folds := columns.several.get("fold"):
        keys["fold"] = reduce(_crossed, map(_coded, folds))
    for place, column in enumerate(columns.several.get("by", ()), start=1):
        coded = _coded(column)
        labels = tuple(f"{column.name}={label}" for label in coded.labels)
        keys[f"group_{place}"] = Coded(coded.codes, labels)
    return keys


def _coded(column: Column) -> Coded:
    coded = code_key(column, MOST_TABLES)
    if declared_order(column) or all(map(is_number, coded.labels)):
        return coded
    labels = naturally(coded.labels)
    with suppress(periods.AmbiguousOrder):  # no figure depends on the order of groups
        said = {label: periods.words(label) for label in labels if column.argument == "by"}
        labels = periods.in_order_of_time(said) or labels
    order = {label: place for place, label in enumerate(labels)}
    return Coded(coded.recoded([order[label] for label in coded.labels]), tuple(order))


def _crossed(outer: Coded, inner: Coded) -> Coded:
    pairs, codes = np.unique(
        outer.codes.astype(np.intp) * len(inner.labels) + inner.codes, return_inverse=True
    )
    if len(pairs) > MOST_TABLES:
        raise InputError(
            f"The columns of {option('fold')} make {len(pairs):,} folds, and the limit is "
            f"{MOST_TABLES:,}. Is one of them an id?"
        )
    both = zip(*np.divmod(pairs, len(inner.labels)), strict=True)
    return Coded(codes, tuple(f"{outer.labels[i]} / {inner.labels[j]}" for i, j in both))


def in_order_of(splits: Splits, key: Coded) -> Coded:
    """A label that the splits lack has no rows left, so any code will do for it."""
    place = {label: code for code, label in enumerate(splits.labels)}
    return Coded(key.recoded([place.get(label, 0) for label in key.labels]), tuple(place))


def places_of(columns: Roles[Column]) -> dict[Place, bool]:
    """The splits and groups of rows with gaps, and whether any row of each has an outcome."""

    def labels(column: Column, prefix: str = "") -> list[str | None]:
        (codes, distinct), gaps = column.factorized, column.missing()
        texts = np.array([*(prefix + text_of(each) for each in distinct.tolist()), None])
        return list(texts[codes if gaps is None else np.where(gaps, -1, codes)])

    everywhere: list[str | None] = [None] * len(columns.truth)
    splits = labels(columns.keys["split"]) if "split" in columns.keys else everywhere
    by = [labels(column, f"{column.name}=") for column in columns.several.get("by", ())]
    by += [labels(columns.keys["by"])] if "by" in columns.keys else []
    gaps = columns.truth.missing()
    has_outcome = np.ones(len(splits), dtype=bool) if gaps is None else ~gaps
    found: dict[Place, bool] = {}
    for groups in (everywhere, *by):
        for split, group, has in dict.fromkeys(zip(splits, groups, has_outcome, strict=True)):
            if split is not None or "split" not in columns.keys:
                found[split, group] = found.get((split, group), False) or bool(has)
    return found
