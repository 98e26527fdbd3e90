"""One column of input, able to say where a fault lies, and its labels as text and codes."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from rbridge_metrics._core.arrays import Codes, Flags, Floats, blocks
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import numbered_rows
from rbridge_metrics._io.frames import Vector, collate
from rbridge_metrics._phrases import counted, listed, option, quoted

# Squares of anything larger overflow once they are summed.
LARGEST_VALUE = 1e150
_CACHED_ROWS = 1 << 17
BLANK = "(blank)"  # the label of the rows that have none
GLANCE = 1000  # rows that usually settle the question

_NUMBER = re.compile(
    r"[+-]?(\d{1,99}(\.\d{0,99})?|\.\d{1,99})(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII
)
_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)\.0+")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)00:00:00")
_LOGICAL = {"false": "0", "true": "1"}
_OPEN_BAND = re.compile(
    r"(?:(<|≤|under|below|less than|up to)|(>|≥|over|above|more than))?[=\s(\[]*(?=-?[\d$€£]|-Inf)",
    re.IGNORECASE,
)
_NUMBER_IN_TEXT = re.compile(r"(^-Inf|^-?\d+(?:\.\d+)?|\d+(?:\.\d+)?)")
_SMALL_RANGE = 4096


@dataclass(init=False, eq=False)
class Column:
    """A Series indexed by the line or row numbers that the user sees, or a plain array of numbers.

    An array's rows count from 1, and it becomes a Series only if `values` is asked for.
    """

    argument: str
    name: str | None
    values: "pd.Series[Any]"

    def __init__(self, argument: str, name: str | None, values: Vector) -> None:
        self.argument, self.name, self.dtype = argument, name, values.dtype
        self._held = values
        is_plain = isinstance(self.dtype, np.dtype) and self.dtype.kind in "biuf"
        self.array: NDArray[Any] | None = np.asarray(values) if is_plain else None

    @cached_property  # type: ignore[no-redef]
    def values(self) -> "pd.Series[Any]":
        if isinstance(self._held, pd.Series):
            return self._held
        return pd.Series(self._held, self.row_numbers, copy=False)

    @property
    def row_numbers(self) -> "pd.Index[int]":
        return self._held.index if isinstance(self._held, pd.Series) else numbered_rows(len(self))

    def __len__(self) -> int:
        return len(self._held)

    def __str__(self) -> str:
        return option(self.argument) + ("" if self.name is None else f" {quoted(self.name)}")

    def where(self, flags: Flags) -> str:
        """The place of the first flagged row: `line 17`."""
        return f"{self.row_numbers.name} {self.row_numbers[int(np.argmax(flags))]}"

    def fault(self, flags: Flags, what: str, fix: str) -> InputError:
        """An error that counts the flagged values and shows the first."""
        first = quoted(self.values.iloc[int(np.argmax(flags))])
        found = counted(int(flags.sum()), "value")
        return InputError(
            f"{self} has {found} {what} (first at {self.where(flags)}: {first}). {fix}"
        )

    def take(self, keep: Flags) -> "Column":
        return Column(self.argument, self.name, self.values[keep])

    @property
    def is_numeric(self) -> bool:
        if self.array is not None:
            return self.dtype.kind != "b"
        if types.is_object_dtype(self.dtype):
            kinds = ("integer", "floating", "mixed-integer-float", "decimal")
            return types.infer_dtype(self.values) in kinds
        return types.is_numeric_dtype(self.dtype) and not types.is_bool_dtype(self.dtype)

    def missing(self) -> Flags | None:
        """Which rows are missing, or None when none is. Blank text counts."""
        if self.array is not None and (self.dtype.kind != "f" or not math.isnan(self.span[0])):
            return None
        if self.is_numeric:
            flags = np.isnan(self.values.to_numpy(dtype=np.float64, na_value=np.nan))
        else:
            codes, distinct = self.factorized
            blank = [isinstance(value, str) and not value.strip() for value in distinct.tolist()]
            flags = np.array([*blank, True])[codes]
        return flags if flags.any() else None

    @cached_property
    def factorized(self) -> "tuple[Any, pd.Index[Any]]":
        try:
            codes, distinct = pd.factorize(self.values)
        except (TypeError, NotImplementedError):
            raise InputError(f"{self} must hold one plain value in each row.") from None
        return codes, pd.Index(distinct)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The smallest and largest number."""
        if len(self) <= _CACHED_ROWS:
            return float(self._floats.min()), float(self._floats.max())
        parts = [self._floats[rows] for rows in blocks(len(self), _CACHED_ROWS)]
        ends = np.array([(part.min(), part.max()) for part in parts])  # the second from the cache
        return float(ends.min()), float(ends.max())

    def numbers(self) -> Floats:
        """The values as finite doubles."""
        low, high = self.span
        if not (math.isfinite(low) and math.isfinite(high)):
            raise self.fault(
                ~np.isfinite(self._floats),
                "of infinite size",
                "Fix the model's output, or make those values missing and pass "
                f"{option('missing', 'drop')}.",
            )
        if max(-low, high) > LARGEST_VALUE:
            raise self.fault(
                np.abs(self._floats) > LARGEST_VALUE, f"beyond ±{LARGEST_VALUE:g}", "Rescale it."
            )
        return self._floats

    @cached_property
    def _floats(self) -> Floats:
        if self.array is not None:
            return np.ascontiguousarray(self.array, np.float64)
        if self.is_numeric or types.is_bool_dtype(self.dtype):
            return np.ascontiguousarray(self.values.to_numpy(dtype=np.float64))
        codes, distinct = self.factorized
        parsed = np.array([as_number(value) for value in distinct.tolist()])[codes]
        if np.isnan(parsed).any():
            fix = "Mend those rows."
            if self.argument == "score" and np.isnan(parsed).all():
                fix = f"Predicted classes go in {option('predicted')}."
            raise self.fault(np.isnan(parsed), "where a number is needed", fix)
        return np.asarray(parsed)


def as_number(value: Any) -> float:
    """The value as a number, or NaN."""
    try:
        return np.nan if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError):
        return np.nan


def has_fractions(column: Column) -> bool:
    if not column.is_numeric or column.dtype.kind in "iu":
        return False
    values = column.numbers()
    return any(bool((part != np.trunc(part)).any()) for part in (values[:GLANCE], values))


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
        """The codes after `labels[i]` is given the code `new_codes[i]`."""
        if list(new_codes) == list(range(len(new_codes))):
            return self.codes
        return np.array(new_codes, dtype=np.int16)[self.codes]  # the limits keep codes this small


def text_of(label: Any) -> str:
    """One spelling for a label: `1.0` is `1`, outer spaces go and accents are composed."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    if isinstance(label, Decimal):  # a number, whose closing zeros are only its column's scale
        is_whole = label.is_finite() and label == int(label)
        return str(int(label) if is_whole else float(label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = unicodedata.normalize("NFC", text).strip()
    whole = _WHOLE_WITH_ZEROS.fullmatch(text)
    return whole[1] if whole else text


def likeness(text: str) -> str:
    """Equal for labels that differ only in case, spacing or the spelling of a number or date."""
    folded = "".join(text.casefold().split())
    if midnight := _MIDNIGHT.fullmatch(folded):
        return midnight[1]
    if _NUMBER.fullmatch(folded):
        return str(Fraction(folded))
    return _LOGICAL.get(folded, folded)


def is_logical(text: str) -> bool:
    return text.casefold() in _LOGICAL


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def lookalikes(texts: Iterable[str]) -> list[list[str]]:
    """The sets of distinct labels that share a likeness."""
    alike: dict[str, list[str]] = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[likeness(text)].append(text)
    return [spellings for spellings in alike.values() if len(spellings) > 1]


class Finder:
    """Finds a label among known ones: as spelled, or else as the only one that it resembles."""

    def __init__(self, known: Sequence[str]) -> None:
        self._exact = {text: place for place, text in enumerate(known)}
        self._alike: dict[str, int | None] = {}
        for place, text in enumerate(known):
            key = likeness(text)
            self._alike[key] = None if key in self._alike else place

    def __call__(self, label: Any) -> int | None:
        text = text_of(label)
        return self._exact[text] if text in self._exact else self._alike.get(likeness(text))


def in_order(texts: Iterable[str]) -> list[str]:
    """Numbers by value, false before true, and other text as R's `factor()` sorts it."""
    texts = list(texts)
    if all(is_number(text) or is_logical(text) for text in texts):
        return sorted(texts, key=lambda text: (Fraction(likeness(text)), text))
    return collate(texts)


def naturally(labels: Sequence[str]) -> list[str]:
    """Numbers within text go by value: `<25, 25-29, >35`, and `Fold2` before `Fold10`."""
    texts: dict[str, int] = {"": 0}  # the labels come in the order of their text

    def key(label: str) -> list[tuple[int, float, int]]:
        band = _OPEN_BAND.match(label)
        side = -bool(band[1]) + bool(band[2]) if band else 0
        rest = label[band.end() :] if band else label
        if not label.startswith(("(", "[")):  # where a comma parts the ends of a band
            rest = re.sub(r"(?<=\d),(?=\d{3}\b)", "", rest)
        parts = [*_NUMBER_IN_TEXT.split(rest), "-Inf"]
        pairs = zip(parts[::2], parts[1::2], strict=True)
        return [(texts.setdefault(text, len(texts)), float(number), side) for text, number in pairs]

    return sorted(labels, key=key)


def declared_order(column: Column) -> list[str] | None:
    """The levels of a factor, used or not."""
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
    declared = declared_order(column) or (used if column.argument == "model" else in_order(used))
    order = {text: place for place, text in enumerate(t for t in declared if t in used)}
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
    seen = np.zeros(high - low + 1, dtype=np.bool_)
    for rows in blocks(len(offsets)):
        seen[offsets[rows]] = True
        if seen.all():
            break
    else:
        offsets = (np.cumsum(seen, dtype=np.int16) - 1)[offsets]
    return offsets, (np.flatnonzero(seen) + low).astype(values.dtype)
