"""One column of input, from whatever container, able to say where its faults are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from rbridge_metrics._core.arrays import Flags, Floats, blocks
from rbridge_metrics._data.r_vectors import from_r, with_integer_gaps
from rbridge_metrics._errors import InputError, counted, option, quoted

# Squares of anything larger overflow once they are summed.
LARGEST_VALUE = 1e150


@dataclass(frozen=True)
class Column:
    """`values` is indexed by the line or row numbers that the user sees."""

    argument: str
    name: str | None
    values: "pd.Series[Any]"

    def __str__(self) -> str:
        return option(self.argument) + ("" if self.name is None else f" {quoted(self.name)}")

    def where(self, flags: Flags) -> str:
        """The place of the first flagged row: `line 17`."""
        return f"{self.values.index.name} {self.values.index[int(np.argmax(flags))]}"

    def fault(self, flags: Flags, what: str, fix: str) -> InputError:
        """An error that counts the flagged values and shows the first."""
        first = quoted(self.values.iloc[int(np.argmax(flags))])
        found = counted(int(flags.sum()), "value")
        return InputError(
            f"{self} has {found} {what} (first at {self.where(flags)}: {first}). {fix}"
        )

    def take(self, keep: Flags) -> "Column":
        return replace(self, values=self.values[keep])

    @property
    def is_numeric(self) -> bool:
        dtype = self.values.dtype
        if types.is_object_dtype(dtype):
            kinds = ("integer", "floating", "mixed-integer-float", "decimal")
            return types.infer_dtype(self.values) in kinds
        return types.is_numeric_dtype(dtype) and not types.is_bool_dtype(dtype)

    def missing(self) -> Flags | None:
        """Which rows are missing, or None when none is. Blank text counts."""
        dtype = self.values.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "biu":
            return None
        if isinstance(dtype, np.dtype) and dtype.kind == "f" and np.isfinite(self.span).all():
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
        except TypeError:
            raise InputError(f"{self} must hold one plain value in each row.") from None
        return codes, pd.Index(distinct)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The smallest and largest number."""
        parts = [self._floats[rows] for rows in blocks(len(self._floats), 1 << 17)]
        ends = np.array([(part.min(), part.max()) for part in parts])  # the second from the cache
        return float(ends.min()), float(ends.max())

    def numbers(self) -> Floats:
        """The values as finite doubles."""
        low, high = self.span
        if not np.isfinite([low, high]).all():
            raise self.fault(
                ~np.isfinite(self._floats),
                "of infinite size",
                "Mend the model's output, or make those values missing and pass "
                f"{option('missing', 'drop')}.",
            )
        if max(-low, high) > LARGEST_VALUE:
            raise self.fault(
                np.abs(self._floats) > LARGEST_VALUE, f"beyond ±{LARGEST_VALUE:g}", "Rescale it."
            )
        return self._floats

    @cached_property
    def _floats(self) -> Floats:
        if self.is_numeric or types.is_bool_dtype(self.values.dtype):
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


def as_pandas(values: Any) -> Any:
    """Polars, PyArrow and rpy2 containers as their pandas or NumPy twins; others unchanged."""
    values = from_r(values)
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def as_series(argument: str, values: Any) -> "pd.Series[Any]":
    """A one-dimensional container, or one with a single column, without copying it."""
    values = as_pandas(values)
    if isinstance(values, str):
        raise InputError(
            f"{argument}={quoted(values)} names a column, but no data was given. "
            "Pass the frame or file first, or pass the values themselves."
        )
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, list | tuple) and values and np.ndim(values[0]) > 0:
        values = pd.DataFrame(list(values)).to_numpy()
    if isinstance(values, set | dict) or not hasattr(values, "__len__"):
        raise InputError(
            f"{argument} must be a list, array or Series, not {type(values).__name__}."
        )
    shape: tuple[int, ...] = getattr(values, "shape", (len(values),))
    if len(shape) == 2 and shape[1] == 1:
        values = np.asanyarray(values).reshape(-1) if np.ma.isMA(values) else np.ravel(values)
    elif len(shape) != 1:
        raise InputError(
            f"{argument} must have one value per row, but its shape is {tuple(shape)}. Of "
            "predict_proba's output P, pass score=P[:, 1], or probabilities=P with "
            "levels=model.classes_. Pass several models as a mapping from name to values."
        )
    series = values if isinstance(values, pd.Series) else pd.Series(values, copy=False)
    return with_integer_gaps(series)
