"""Converts the R objects that rpy2 holds into those of NumPy and pandas."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError

_NA_INTEGER = np.iinfo(np.int32).min


def may_hold_integer_gaps(dtype: Any) -> bool:
    """Return whether the lowest 32-bit integer may be R's NA, as reticulate and rpy2
    hand it over.
    """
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
