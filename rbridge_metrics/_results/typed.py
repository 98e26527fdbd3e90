"""JSON values as our records, with each type checked."""

import math
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_NOT_FINITE = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_fields = cache(get_type_hints)


def typed(kind: Any, value: Any, place: str) -> Any:
    """A record takes the keys that it knows, and its defaults for those that are absent."""
    origin, inner = get_origin(kind), get_args(kind)
    if kind is Any or (type(value) is kind) or (origin is Literal and value in inner):
        return value
    if origin in (Union, UnionType):
        return None if value is None else typed(inner[0], value, place)
    if kind is float and (
        type(value) is int or value is None or value in ("Infinity", "-Infinity")
    ):
        return float(_NOT_FINITE.get(value, value))
    if origin in (list, tuple) and isinstance(value, list):
        return origin(typed(inner[0], item, place) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: typed(inner[1], item, place) for key, item in value.items()}
    if origin is None and isinstance(value, dict) and (fields := _fields(kind)):
        known = (key for key in fields if key in value)
        return kind(**{key: typed(fields[key], value[key], f"{place}.{key}") for key in known})
    raise TypeError(f"{place} cannot be {value!r:.40}")
