"""Whatever holds the user's values becomes a NumPy array or a Series, with nothing lost.

A float32 0.7 is 0.699999988 when it is merely cast, and falls below a threshold of 0.7 that it
meets in NumPy and in the CSV file saved from it.
"""

import sys
from collections.abc import Iterable, Mapping, Set
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyuca
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted

_NA_INTEGER = np.iinfo(np.int32).min

Vector: TypeAlias = "NDArray[Any] | pd.Series[Any]"
LARGEST_EXACT_INTEGER = 2**53
_LAZY_FRAMES = ("DuckDBPyRelation", "LazyFrame")


def collate(texts: Iterable[str]) -> list[str]:
    """Sort by Unicode collation: `no, Yes` and `_c, a, B`, unlike `sorted`."""
    return sorted(texts, key=_collator().sort_key)


@cache
def _collator() -> pyuca.Collator:
    return pyuca.Collator()


def may_hold_integer_gaps(dtype: Any) -> bool:
    """reticulate and rpy2's pandas2ri hand over an integer NA as the lowest 32-bit integer."""
    return bool(dtype == np.int32 or ("rpycall" in sys.modules and dtype == np.int64))


def with_integer_gaps(values: "pd.Series[Any]") -> "pd.Series[Any]":
    if may_hold_integer_gaps(values.dtype) and values.min() == _NA_INTEGER:
        return values.astype("Int64").mask(values == _NA_INTEGER)
    return values


def from_r(values: Any) -> Any:
    """Convert an rpy2 vector, factor, matrix, list or data frame; return anything else as it is.

    NA becomes NaN among numbers and None elsewhere. A matrix with row or column names becomes a
    DataFrame, and a list becomes a list or, when it has names, a dict.
    """
    # Importing rpy2 would start R. A caller who holds one of its objects has imported it already.
    sexp = sys.modules.get("rpy2.rinterface_lib.sexp")
    if sexp is None or not isinstance(values, sexp.SexpVector):
        return values
    attributes = {name: values.do_slot(name) for name in values.list_attrs()}
    if values.typeof.name == "VECSXP":
        items = [from_r(item) for item in values]
        if "names" not in attributes:
            return items
        named = dict(zip(attributes["names"], items, strict=True))
        return pd.DataFrame(named) if "data.frame" in values.rclass else named
    if "factor" in values.rclass:
        return _factor(values, from_r(attributes["levels"]))
    array = _atomic(values, sexp.NACharacterType)
    if "dim" not in attributes:
        return array
    array = array.reshape(tuple(attributes["dim"]), order="F")
    if array.ndim == 2 and "dimnames" in attributes:
        return _named_matrix(array, attributes["dimnames"])
    return array


def _atomic(values: Any, missing_text: type) -> np.ndarray:
    kind = values.typeof.name
    if kind == "STRSXP":
        texts = [None if isinstance(text, missing_text) else text for text in values]
        return np.array(texts, dtype=object)
    if kind not in ("REALSXP", "INTSXP", "LGLSXP"):
        raise InputError(f"An R vector of type {kind} holds neither numbers nor labels.")
    array = np.array(values.memoryview()).ravel(order="F")
    if kind == "REALSXP":
        # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
        return np.where(np.isnan(array), np.nan, array)
    missing = array == _NA_INTEGER
    array = array.astype(np.int64 if kind == "INTSXP" else np.bool_)
    if not missing.any():
        return array
    blank: Any = np.nan if kind == "INTSXP" else None
    return np.where(missing, blank, array)


def _factor(values: Any, levels: np.ndarray) -> "pd.Categorical[Any]":
    codes = np.array(values.memoryview()).clip(min=0) - 1
    # R allows NA as a level; pandas does not.
    named = pd.notna(levels)
    recoded = np.append(np.where(named, named.cumsum() - 1, -1), -1)[codes]
    return pd.Categorical.from_codes(
        recoded, pd.Index(levels[named].tolist()), ordered="ordered" in values.rclass
    )


def _named_matrix(array: np.ndarray, dimnames: Any) -> pd.DataFrame:
    rows, columns = (list(from_r(names)) if names else None for names in dimnames)
    titles = dimnames.do_slot("names") if "names" in dimnames.list_attrs() else (None, None)
    frame = pd.DataFrame(array, index=rows, columns=columns)
    return frame.rename_axis(index=titles[0], columns=titles[1])


def as_factor(values: Any) -> "pd.Categorical[Any]":
    """R's `factor()`: levels are text, numbers in numerical order and the rest collated.

    A Categorical, a categorical Series or an rpy2 factor keeps its own levels and their order.
    """
    values = from_r(values)
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(values)
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        values = values.to_numpy()  # pandas 2 warns when asked to factorize the wrapper
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        # As objects, since NumPy would turn the NaN in a list of text into the label "nan".
        values = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if values.ndim != 1:
        raise InputError(f"Labels must be one vector, not an array of shape {values.shape}.")
    codes, distinct = pd.factorize(values)
    labels = list(distinct)
    texts = [as_character(label) for label in labels]
    if all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        levels = list(dict.fromkeys(text for _, text in sorted(zip(labels, texts, strict=True))))
    else:
        levels = collate(dict.fromkeys(texts))
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(position[text] for text in texts), -1])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(levels, dtype=str))


def as_character(label: object) -> str:
    """Spell one label as R's `as.character` does: `TRUE`, `1` for 1.0, `1e+05` for 100000.0."""
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, float | np.floating):
        return format_numbers([float(label)], digits=15)[0]
    return str(label)


def format_numbers(numbers: list[float], digits: int) -> list[str]:
    """R's `format(numbers, digits=digits, trim=TRUE)`: all in the narrower of two notations.

    All get the decimals that the most demanding one needs to show `digits` significant digits.
    """
    finite = [number for number in numbers if np.isfinite(number)]
    decimals = mantissa_decimals = 0
    for number in finite:
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
        needed = len(mantissa[2:].rstrip("0"))
        mantissa_decimals = max(mantissa_decimals, needed)
        decimals = max(decimals, needed - int(exponent))
    notation = min(
        (f"z.{decimals}f", f"z.{mantissa_decimals}e"),
        key=lambda spec: max((len(format(number, spec)) for number in finite), default=0),
    )
    special = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    return [special.get(text, text) for text in (format(number, notation) for number in numbers)]


def float_bytes(dtype: Any) -> int:
    """The width of a NumPy or pandas floating-point type, and 0 for any other."""
    return int(getattr(dtype, "subtype", dtype).itemsize) if dtype.kind == "f" else 0


def widened(values: NDArray[np.floating[Any]]) -> Floats:
    """The double nearest to each value's shortest decimal."""
    if values.itemsize == 2:
        distinct, places = np.unique(values, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[places]
    return np.array(pa.array(values.astype(np.float32)).cast(pa.string()).cast(pa.float64()))


def as_threshold(threshold: Any) -> float:
    """A threshold that is one of the float32 scores, as from roc_curve, is met by that score.

    It may come as a double, which its long tail of digits gives away.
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
    return type(data).__name__ in _LAZY_FRAMES or type(data).__module__.startswith("pyspark.")


def as_pandas(values: Any) -> Any:
    """Polars, PyArrow and rpy2 containers as their pandas or NumPy twins; others unchanged."""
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
        each.name: each.to_pandas() if each.dtype == polars.Object else as_pandas(each.to_arrow())
        for each in frame
    }
    return columns[values.name].rename(values.name) if is_series else pd.DataFrame(columns)


def _from_arrow(values: pa.Array) -> Any:
    """Integers beside a null would otherwise become doubles, which merge the long ones."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return values.to_pandas(types_mapper=nullable.get if values.null_count else None)


def as_vector(argument: str, values: Any) -> Vector:
    """A plain array of numbers as it is, which spares a small call the cost of a Series."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf":
        if float_bytes(values.dtype) in (2, 4):
            return widened(values)
        if not may_hold_integer_gaps(values.dtype):
            return values
    return as_series(argument, values)


def as_series(argument: str, values: Any) -> "pd.Series[Any]":
    """A one-dimensional container, or one with a single column, without copying it."""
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
    """Whether it holds values in an order, and knows how many."""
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
