"""Turns a column of labels into small whole numbers, each of which stands for one label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Flags, blocks
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import BLANK, in_order, is_number, lookalikes, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option

_SMALL_RANGE = 4096


@dataclass(frozen=True)
class Coded:
    """Row i has the label `labels[codes[i]]`."""

    codes: Codes
    labels: tuple[str, ...]

    def take(self, rows: Codes | Flags | slice) -> "Coded":
        return Coded(self.codes[rows], self.labels)

    def is_in(self, labels: Sequence[str]) -> Flags:
        """Return which rows have one of these labels."""
        is_wanted = np.array([label in labels for label in self.labels], dtype=np.bool_)
        return is_wanted[self.codes]

    def in_order_of(self, labels: Sequence[str]) -> "Coded":
        """Return the same rows, with these labels first and then any others."""
        order = {label: code for code, label in enumerate(dict.fromkeys([*labels, *self.labels]))}
        return Coded(self.recoded([order[label] for label in self.labels]), tuple(order))

    def recoded(self, new_codes: Sequence[int]) -> Codes:
        """Return the codes after `labels[i]` is given the code `new_codes[i]`."""
        if list(new_codes) == list(range(len(new_codes))):
            return self.codes
        return np.array(new_codes, dtype=np.int16)[self.codes]  # the limits keep codes this small


def declared_order(column: Column) -> list[str] | None:
    """Return the levels of a factor, used or not."""
    dtype = column.dtype
    if not isinstance(dtype, pd.CategoricalDtype):
        return None
    return list(dict.fromkeys(text_of(level) for level in dtype.categories))


def is_ordered_factor(column: Column) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def code_labels(column: Column, most: int, advice: str) -> Coded:
    """Code a column without missing values. A label may be listed twice, once per raw spelling."""
    codes, distinct = _small_integers(column) or column.factorized
    if len(distinct) > most:
        raise InputError(
            f"{column} has {len(distinct):,} distinct values, and the limit is {most:,}. {advice}"
        )
    return Coded(codes, tuple(text_of(value) for value in distinct.tolist()))


def code_key(column: Column, most: int) -> Coded:
    """Code a column of splits, groups, folds or model names, with its labels in order.

    Rows without a label get the last code, and the label BLANK.
    """
    gaps = column.missing()
    if gaps is None:
        return _code_complete_key(column, most)
    if gaps.all():
        return Coded(np.zeros(len(column), dtype=np.int16), (BLANK,))
    labelled = _code_complete_key(column.take(~gaps), most)
    labels = tuple(dict.fromkeys([*labelled.labels, BLANK]))
    codes = np.full(len(column), labels.index(BLANK), dtype=np.int16)
    codes[~gaps] = labelled.codes
    return Coded(codes, labels)


def _code_complete_key(column: Column, most: int) -> Coded:
    raw = code_labels(
        column, most, "Is it the right column? Cut a measurement into bands to group by it."
    )
    for spellings in lookalikes(raw.labels):
        if not any(map(is_number, spellings)):
            raise InputError(
                f"{column} has the labels {listed(spellings)}, which differ only in case or "
                f"spacing. Spell them alike, or clearly differently, for {option(column.argument)}."
            )
    used = dict.fromkeys(raw.labels)
    # Models stay in the order in which they appear, since the first is the others' baseline.
    declared = declared_order(column) or (used if column.argument == "model" else in_order(used))
    order = {text: code for code, text in enumerate(text for text in declared if text in used)}
    return Coded(raw.recoded([order[text] for text in raw.labels]), tuple(order))


def _small_integers(column: Column) -> tuple[Codes, Any] | None:
    """Code small integers and booleans without hashing them."""
    values = column.array
    if values is None or values.dtype.kind == "f":
        return None
    offsets = np.empty(len(values), np.int16)
    low, high = int(values[0]), int(values[0])
    for rows in blocks(len(values), 1 << 16):  # each block is fetched from memory once
        block = values[rows]
        low, high = min(low, int(block.min())), max(high, int(block.max()))
        if high - low >= _SMALL_RANGE or max(-low, high) >= 2**14:
            return None
        offsets[rows] = block
    if low:
        offsets -= low

    # The offsets are the codes, unless some value between the two ends never occurs.
    seen = np.zeros(high - low + 1, dtype=np.bool_)
    for rows in blocks(len(offsets)):
        seen[offsets[rows]] = True
        if seen.all():
            break
    else:
        offsets = (np.cumsum(seen, dtype=np.int16) - 1)[offsets]
    return offsets, (np.flatnonzero(seen) + low).astype(values.dtype)
