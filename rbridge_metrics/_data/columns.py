"""One column of input, which can say where in the user's data a fault lies."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from rbridge_metrics._core.arrays import Flags, Floats, over_blocks
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import numbered_rows
from rbridge_metrics._io.frames import Vector
from rbridge_metrics._phrases import counted, option, quoted

# Squares of anything larger overflow once they are summed.
LARGEST_VALUE = 1e150
_CACHED_ROWS = 1 << 17  # so many numbers stay in the processor's cache
GLANCE = 1000  # rows that usually settle the question


@dataclass(init=False, eq=False)
class Column:
    """A Series indexed by the line or row numbers that the user sees, or a plain array of numbers.

    An array's rows count from 1, and it becomes a Series only if `values` is asked for.
    """

    argument: str
    name: str | None
    values: "pd.Series[Any]"

    def __init__(self, argument: str, name: str | None, values: Vector) -> None:
        self.argument = argument
        self.name = name
        self.dtype = values.dtype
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
        """Return where the first flagged row is, as in `line 17`."""
        return f"{self.row_numbers.name} {self.row_numbers[int(np.argmax(flags))]}"

    def fault(self, flags: Flags, what: str, fix: str) -> InputError:
        """Return an error that counts the flagged values and shows the first."""
        first = quoted(self.values.iloc[int(np.argmax(flags))])
        values = counted(int(flags.sum()), "value")
        return InputError(
            f"{self} has {values} {what} (first at {self.where(flags)}: {first}). {fix}"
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
        """Return which rows are missing, or None when none is. Blank text counts."""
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
        """A code for each row, which is -1 if it is missing, and the distinct values."""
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
        values = self._floats
        ends = np.array(over_blocks(lambda rows: _ends(values[rows]), len(self), _CACHED_ROWS))
        return float(ends.min()), float(ends.max())

    def numbers(self) -> Floats:
        """Return the values as finite doubles."""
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


def _ends(values: Floats) -> tuple[float, float]:
    return values.min(), values.max()  # the second from the cache


def as_number(value: Any) -> float:
    """Return the value as a number, or NaN."""
    try:
        return np.nan if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError):
        return np.nan


def has_fractions(column: Column) -> bool:
    """Return whether it holds numbers that are not whole. Its first rows usually show that."""
    if not column.is_numeric or column.dtype.kind in "iu":
        return False
    values = column.numbers()
    return any(bool((part != np.trunc(part)).any()) for part in (values[:GLANCE], values))
