"""Whatever a drop-in is given, as the vectors that R would have."""

from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.containers import as_pandas, as_series
from rbridge_metrics._data.drop_in_calls import warn
from rbridge_metrics._data.r_vectors import as_character, from_r, is_hosted_by_r
from rbridge_metrics._errors import InputError, counted, listed

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def vector(values: Any, name: str) -> "pd.Series[Any]":
    """To be read by position. As in R, a single value and a single column are vectors too."""
    values = as_pandas(values)
    if values is None:
        raise InputError(f"{name} is missing.")
    if isinstance(values, list) and is_hosted_by_r():
        _warn_of_lost_gaps(values, name)
    if isinstance(values, list | tuple) or np.isscalar(values) or _shape(values) == ():
        # As objects, so that a missing value neither becomes "nan" nor makes floats of integers.
        values = np.array(values, dtype=object, ndmin=1)
        if values.ndim == 1 and not pd.isna(values).any():
            values = pd.Series(values).infer_objects()
    if (_shape(values) or ())[1:] not in ((), (1,)):
        raise InputError(f"{name} must be one vector, not an array of shape {values.shape}.")
    if isinstance(values, np.ndarray) and values.dtype == "datetime64[D]":
        values = values.astype(object)  # or pandas would add a time of day to each label
    return as_series(name, values)


def _shape(values: Any) -> tuple[int, ...] | None:
    return getattr(values, "shape", None)


def _warn_of_lost_gaps(values: list[Any], name: str) -> None:
    kinds = set(map(type, values))
    if kinds == {bool} or (kinds == {str} and "NA" in values):
        became = "TRUE" if bool in kinds else 'the label "NA"'
        warn(
            f"reticulate turns any NA in {name} into {became}. To keep it missing, pass a factor "
            "in a data frame of one column: data.frame(factor(x)).",
            UserWarning,
        )


def has_lost_order(values: Any) -> bool:
    """Whether this may have been a factor, which reticulate hands over as a list of text."""
    return is_hosted_by_r() and isinstance(values, list) and set(map(type, values)) == {str}


def is_factor(values: Any) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def is_numeric(values: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(values) in _NUMBERS


def is_logical(values: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(values) == "boolean"


def numbers(values: Any, name: str, *, logical: bool = True, fix: str = "") -> Floats:
    """A copy as doubles, with NaN for every kind of missing value."""
    values = vector(values, name)
    if not (is_numeric(values) or (logical and is_logical(values))):
        found = "a factor" if is_factor(values) else f"labels: {listed(list(values.iloc[:3]))}"
        raise InputError(f"{name} must be numbers, but it holds {found}. {fix}".strip())
    return np.asarray(values.to_numpy(dtype=float, na_value=np.nan, copy=True))


def labels(values: Any) -> list[str]:
    """One label or several, spelled as levels are."""
    values = from_r(values)
    return [as_character(v) for v in (values if pd.api.types.is_list_like(values) else [values])]


def require_same_length(where: str = "", /, **vectors: Sized) -> None:
    if len({len(values) for values in vectors.values()}) > 1:
        sizes = (f"{name} has {counted(len(values), 'value')}" for name, values in vectors.items())
        raise InputError(f"{' but '.join(sizes)}{where}. Pass one prediction for each observation.")
