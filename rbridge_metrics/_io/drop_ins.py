"""How the caret and ROCR functions take their arguments, and warn."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Hashable, Sized
from types import FrameType
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError, RQuirkWarning
from rbridge_metrics._io.factors import as_character
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._io.from_rpy2 import from_r
from rbridge_metrics._phrases import counted, listed

P = ParamSpec("P")
T = TypeVar("T")
_CLASS_KEYWORDS = {
    "positive": "the event",
    "relevant": "the event",
    "negative": "the class that is not the event",
    "label_ordering": "the other class and then the event",
    "class_": "the event",
    "lev": "the classes, with the event first",
}
_SYMMETRIC = ("RMSE", "MAE")

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


_given: set[tuple[object, ...]] = set()


class KeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


def warn(message: str, category: type[Warning] = RQuirkWarning, kind: Hashable = None) -> None:
    """Warn at the caller's line, once for each line and kind unless a filter says "always".

    Python's own memory will not do: it goes by the text, which holds figures, and pandas clears it.
    Warnings are of one kind when they share `kind` and the path through our code that led to them.
    """
    path = []
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("rbridge_metrics."):
        path.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    # A call from R has no line, so only the text tells one place from another.
    file, line = (frame.f_code.co_filename, frame.f_lineno) if frame else ("R", 0)
    key = (file, line or message, kind, *path, *warnings.filters)
    if key not in _given:
        module = frame.f_globals.get("__name__", file) if frame else file
        registry: dict[Any, Any] = {}
        warnings.warn_explicit(message, category, file, line, module, registry)
        if (message, category, line) in registry:  # the filters ask for no repeat
            _given.add(key)


def drop_in(function: Callable[P, T]) -> Callable[P, T]:
    """Explain a keyword of another function, and scikit-learn's opposite order of arguments."""
    name, parameters = function.__name__, list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        for keyword in keywords:
            if keyword not in parameters:
                raise KeywordError(f"{name} has no {keyword}=. {_instead(keyword, parameters)}")
        caller = sys._getframe().f_back
        module = caller.f_globals.get("__name__", "") if caller else ""
        if module.startswith("sklearn.metrics.") and name not in _SYMMETRIC:
            warn(
                f"scikit-learn's scorer passes the truth first, but {name} takes the predictions "
                "first, as in R. With the two exchanged, a sensitivity is really the precision "
                "(PPV), and a specificity the NPV. Use rbridge_metrics.scorer instead.",
                UserWarning,
                name,
            )
        return function(*arguments, **keywords)

    return checked


def _instead(keyword: str, parameters: list[str]) -> str:
    """Return advice on the keyword that may have been meant."""
    for spelled in {keyword.replace(".", "_"), f"{keyword}_"} & set(parameters):
        return f"Write {spelled}=."
    if keyword in (*_CLASS_KEYWORDS, "pos_label", "event_level"):
        for own in _CLASS_KEYWORDS.keys() & parameters:
            return f"As in R, it takes {own}=, which names {_CLASS_KEYWORDS[own]}."
    return f"Its arguments are {listed(parameters, len(parameters))}."


def vector(values: Any, name: str) -> "pd.Series[Any]":
    """Return values to be read by position. As in R, one value or one column is a vector too."""
    values = as_pandas(values)
    if values is None:
        raise InputError(f"{name} is missing.")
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


def is_factor(values: Any) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def is_numeric(values: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(values) in _NUMBERS


def is_logical(values: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(values) == "boolean"


def numbers(
    values: Any, name: str, *, logical: bool = True, fix: str = "", copy: bool = True
) -> Floats:
    """Return the values as doubles, with NaN for every kind of missing value."""
    values = vector(values, name)
    if not (is_numeric(values) or (logical and is_logical(values))):
        held = "a factor" if is_factor(values) else f"labels: {listed(list(values.iloc[:3]))}"
        raise InputError(f"{name} must be numbers, but it holds {held}. {fix}".strip())
    if values.dtype == np.float64:  # pandas would search it for missing values
        return np.asarray(values.to_numpy(copy=copy))
    return np.asarray(values.to_numpy(dtype=float, na_value=np.nan, copy=copy))


def labels(values: Any) -> list[str]:
    """Return one label or several, spelled as levels are."""
    values = from_r(values)
    return [as_character(v) for v in (values if pd.api.types.is_list_like(values) else [values])]


def require_same_length(where: str = "", /, **vectors: Sized) -> None:
    if len({len(values) for values in vectors.values()}) > 1:
        sizes = (f"{name} has {counted(len(values), 'value')}" for name, values in vectors.items())
        raise InputError(f"{' but '.join(sizes)}{where}. Pass one prediction for each observation.")
