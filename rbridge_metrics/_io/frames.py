"""Makes whatever holds the user's values into a NumPy array or a Series, with nothing lost."""

from collections.abc import Mapping, Set
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.from_rpy2 import from_r, may_hold_integer_gaps, with_integer_gaps
from rbridge_metrics._phrases import quoted

Vector: TypeAlias = "NDArray[Any] | pd.Series[Any]"
LARGEST_EXACT_INTEGER = 2**53
_LAZY_FRAMES = ("DuckDBPyRelation", "LazyFrame")


def float_bytes(dtype: Any) -> int:
    """Return the width of a NumPy or pandas floating-point type, and 0 for any other."""
    return int(getattr(dtype, "subtype", dtype).itemsize) if dtype.kind == "f" else 0


def widened(values: NDArray[np.floating[Any]]) -> Floats:
    """Return the double nearest to each value's shortest decimal.

    A float32 0.7 is 0.699999988 when it is merely cast, and falls below a threshold of 0.7 that it
    meets in NumPy and in the CSV file saved from it.
    """
    if values.itemsize == 2:
        distinct, positions = np.unique(values, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[positions]
    return np.array(pa.array(values.astype(np.float32)).cast(pa.string()).cast(pa.float64()))


def as_threshold(threshold: Any) -> float:
    """Return a threshold that a float32 score of the same value still meets.

    A float32 score is read as the decimal that it prints as: 0.3, and not 0.30000001192. A
    threshold that was taken from such scores, as by roc_curve, must be read alike. It may come
    as a double, but then its long tail of digits gives it away.
    """
    number = float(threshold)
    if isinstance(threshold, np.float16 | np.float32):
        return min(number, float(str(threshold)))
    with np.errstate(over="ignore"):
        single = np.float32(number)
    is_cast = float(single) == number and float(f"{number:.12g}") != number
    return min(number, float(str(single))) if is_cast else number


def as_table(values: Any) -> Any:
    """Undo R's `as.data.frame()` of a two-way table. Anything else is only `as_pandas`."""
    values = as_pandas(values)
    if not isinstance(values, pd.DataFrame) or list(values.columns[2:]) != ["Freq"]:
        return values
    cells = values.iloc[:, 2].groupby([values.iloc[:, 0], values.iloc[:, 1]], observed=False)
    if values["Freq"].isna().any():
        raise InputError("The table has a missing count in its column Freq.")
    return cells.sum().unstack(fill_value=0)


def is_lazy(data: object) -> bool:
    """Return whether it is a frame of DuckDB, Spark or lazy Polars, without importing those."""
    return type(data).__name__ in _LAZY_FRAMES or type(data).__module__.startswith("pyspark.")


def as_pandas(values: Any) -> Any:
    """Return a container of Polars, PyArrow or rpy2 as pandas' or NumPy's, and others unchanged."""
    values = from_r(values)
    if not hasattr(values, "to_pandas") or isinstance(values, type):
        return values
    if type(values).__module__.startswith("polars."):
        return _from_polars(values)
    if isinstance(values, pa.Table | pa.RecordBatch):
        return values.to_pandas(integer_object_nulls=True)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _from_arrow(values)
    return values.to_pandas()


def _from_polars(values: Any) -> Any:
    import polars

    is_series = isinstance(values, polars.Series)
    frame = values.to_frame() if is_series else values
    # Only an Enum declares the order of its levels; a Categorical's is an accident of the session.
    frame = frame.with_columns(polars.col(polars.Categorical).cast(polars.String))
    columns = {
        column.name: column.to_pandas()
        if column.dtype == polars.Object
        else as_pandas(column.to_arrow())
        for column in frame
    }
    return columns[values.name].rename(values.name) if is_series else pd.DataFrame(columns)


def _from_arrow(values: pa.Array) -> Any:
    """Return a Series. Integers beside a null stay integers, as doubles would merge
    the long ones.
    """
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return values.to_pandas(types_mapper=nullable.get if values.null_count else None)


def as_vector(argument: str, values: Any) -> Vector:
    """Return a plain array of numbers as an array, which spares a small call the cost of a Series.

    Anything else becomes a Series. Either way, float32 and float16 become doubles.
    """
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf":
        if float_bytes(values.dtype) in (2, 4):
            return widened(values)
        if not may_hold_integer_gaps(values.dtype):
            return values
    return as_series(argument, values)


def as_series(argument: str, values: Any) -> "pd.Series[Any]":
    """Return a one-dimensional container, or one with a single column, as a Series.

    Its values are not copied, unless float32 or float16 must become doubles.
    """
    values = _one_dimensional(argument, as_pandas(values))
    try:
        series = _series(values)
    except (TypeError, ValueError, NotImplementedError):
        raise _not_a_vector(argument, values) from None
    if series.dtype.kind == "c":
        raise InputError(f"{argument} holds complex numbers. Pass their real part or modulus.")
    if float_bytes(series.dtype) in (2, 4):
        short = series.to_numpy(f"f{float_bytes(series.dtype)}", na_value=np.nan)
        return pd.Series(widened(short), series.index, name=series.name, copy=False)
    return with_integer_gaps(series)


def _one_dimensional(argument: str, values: Any) -> Any:
    """Return a vector, or the only column of a table, and refuse anything else."""
    if isinstance(values, str):
        raise InputError(
            f"{argument}={quoted(values)} names a column, but no data was given. "
            "Pass the frame or file first, or pass the values themselves."
        )
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, list | tuple) and values and is_sequence(values[0]):
        if not all(is_sequence(row) and len(row) == len(values[0]) for row in values):
            raise InputError(f"{argument} has rows of different lengths. Give one value per row.")
        values = [row[0] for row in values] if len(values[0]) == 1 else pd.DataFrame(list(values))
    if not is_sequence(values):
        raise _not_a_vector(argument, values)
    shape = tuple(values.shape) if hasattr(values, "shape") else (len(values),)
    if len(shape) == 2 and shape[1] == 1:
        return np.asanyarray(values).reshape(-1) if np.ma.isMA(values) else np.ravel(values)
    if len(shape) != 1:
        raise InputError(
            f"{argument} must have one value per row, but its shape is {shape}. Of "
            "predict_proba's output P, pass score=P[:, 1], or probabilities=P with "
            "levels=model.classes_. Pass several models as a mapping from name to values."
        )
    return values


def is_sequence(values: Any) -> bool:
    """Return whether it holds values in an order, and knows how many."""
    if isinstance(values, str | bytes | Set | Mapping) or is_lazy(values):
        return False
    try:
        len(values)
    except TypeError:  # also from an array of no dimensions, and a sparse matrix
        return False
    return True


def _series(values: Any) -> "pd.Series[Any]":
    if isinstance(values, pd.Series):
        return values
    series: pd.Series[Any] = pd.Series(values, copy=False)
    # To make room for a gap, pandas turns integers into doubles.
    may_be_integers = isinstance(values, list | tuple) or np.ma.isMA(values)
    if may_be_integers and series.dtype == float and series.abs().max() >= LARGEST_EXACT_INTEGER:
        return pd.Series(values.tolist() if np.ma.isMA(values) else values, dtype=object)
    return series


def _not_a_vector(argument: str, values: Any) -> InputError:
    return InputError(f"{argument} must be a list, array or Series, not {type(values).__name__}.")
