"""What the drop-ins tell their caller: warnings at the caller's line, and mistakes in the call."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Hashable
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from rbridge_metrics._errors import InputError, RQuirkWarning, listed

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
    for spelled in {keyword.replace(".", "_"), f"{keyword}_"} & set(parameters):
        return f"Write {spelled}=."
    if keyword in (*_CLASS_KEYWORDS, "pos_label", "event_level"):
        for own in _CLASS_KEYWORDS.keys() & parameters:
            return f"As in R, it takes {own}=, which names {_CLASS_KEYWORDS[own]}."
    return f"Its arguments are {listed(parameters, len(parameters))}."
