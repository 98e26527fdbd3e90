"""R's vectors as Python holds them, and Python's labels as R would see them."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.collation import collate
from rbridge_metrics._errors import InputError

_NA_INTEGER = np.iinfo(np.int32).min


def is_hosted_by_r() -> bool:
    """Whether this Python runs inside R, by reticulate."""
    return "rpycall" in sys.modules


def may_hold_integer_gaps(dtype: Any) -> bool:
    """reticulate and rpy2's pandas2ri hand over an integer NA as the lowest 32-bit integer."""
    return bool(dtype == np.int32 or (is_hosted_by_r() and dtype == np.int64))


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
