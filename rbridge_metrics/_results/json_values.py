"""Turns values into strict JSON and back. NaN is written as null, and infinity as text."""

import math
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pandas as pd

_NOT_FINITE = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


_fields_of = cache(get_type_hints)


def typed(kind: Any, value: Any, path: str) -> Any:
    """Return a value from JSON as the type that it is declared to have, or raise a TypeError.

    A record takes the keys that it knows, and its defaults for those that are absent. `path` names
    the value in the error.
    """
    origin, inner = get_origin(kind), get_args(kind)
    if kind is Any or type(value) is kind or (origin is Literal and value in inner):
        return value
    if origin in (Union, UnionType):  # these are all of the form `X | None`
        return None if value is None else typed(inner[0], value, path)
    is_number = type(value) is int or value in (None, "Infinity", "-Infinity")
    if kind is float and is_number:
        return float(_NOT_FINITE.get(value, value))
    if origin in (list, tuple) and isinstance(value, list):
        return origin(typed(inner[0], item, path) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: typed(inner[1], item, path) for key, item in value.items()}
    if origin is None and isinstance(value, dict) and (fields := _fields_of(kind)):
        known = (key for key in fields if key in value)
        return kind(**{key: typed(fields[key], value[key], f"{path}.{key}") for key in known})
    raise TypeError(f"{path} cannot be {value!r:.40}")


def plain(value: Any) -> Any:
    """Return a value that strict JSON can hold."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
