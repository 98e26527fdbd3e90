"""One column of input, from whatever container, able to say where its faults are."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from rbridge_metrics._core.arrays import Flags, Floats, blocks
from rbridge_metrics._data.containers import Vector, as_pandas, as_series
from rbridge_metrics._errors import InputError, counted, option, quoted

__all__ = ["LARGEST_VALUE", "Column", "as_number", "as_pandas", "as_series", "row_numbers"]

# Squares of anything larger overflow once they are summed.
LARGEST_VALUE = 1e150
_CACHED_ROWS = 1 << 17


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
        return pd.Series(self._held, self.places, copy=False)

    @property
    def places(self) -> "pd.Index[int]":
        return self._held.index if isinstance(self._held, pd.Series) else row_numbers(len(self))

    def __len__(self) -> int:
        return len(self._held)

    def __str__(self) -> str:
        return option(self.argument) + ("" if self.name is None else f" {quoted(self.name)}")

    def where(self, flags: Flags) -> str:
        """The place of the first flagged row: `line 17`."""
        return f"{self.places.name} {self.places[int(np.argmax(flags))]}"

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


@lru_cache(maxsize=16)
def row_numbers(count: int) -> "pd.Index[int]":
    return pd.RangeIndex(1, count + 1, name="row")


def as_number(value: Any) -> float:
    """The value as a number, or NaN."""
    try:
        return np.nan if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError):
        return np.nan
