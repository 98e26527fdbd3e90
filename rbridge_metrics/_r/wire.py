"""Values on their way to and from the worker.

The worker has no NumPy, so a value travels as a `Node` of built-in types that mirrors an R vector:
its `typeof()`, its elements (raw bytes for numbers) and its attributes.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rbridge_metrics._errors import InputError

Node = tuple[str, Any, dict[str, "Node"]]
NA_INTEGER = np.iinfo(np.int32).min
NA_REAL_BITS = 0x7FF00000000007A2  # the one NaN that R reads as NA
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # NUL, and the surrogates that stand for stray bytes
_NEEDS_AN_ESCAPE = re.compile(r"[^ !#-\[\]-~]")  # all but printable ASCII; also " and \


def literal(value: Any) -> str:
    """Return R's literal for a value, in ASCII, so that users' text stays text in every locale."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return f'"{_NEEDS_AN_ESCAPE.sub(_escaped, value)}"'
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(literal, value))})"
    number = repr(value if isinstance(value, int) else float(value))
    return number.replace("nan", "NA").replace("inf", "Inf")


def _escaped(match: re.Match[str]) -> str:
    code_point = ord(match[0]) or 0xFFFD  # R's text cannot hold a NUL
    return f"\\U{{{code_point:x}}}"


def encode(value: object) -> Node:
    if value is None:
        return "NULL", None, {}
    if isinstance(value, Mapping):
        return "list", [encode(item) for item in value.values()], {"names": _text(list(value))}
    if isinstance(value, list | tuple):
        return "list", [encode(item) for item in value], {}
    if isinstance(value, pd.Categorical):
        return _factor(value)
    if isinstance(value, str):
        return _text([value])
    array = np.asarray(value)
    kind, elements, _ = _vector(array.ravel(order="F"))
    return kind, elements, {"dim": encode(np.array(array.shape))} if array.ndim > 1 else {}


def _vector(array: NDArray[Any]) -> Node:
    kind = array.dtype.kind
    if kind == "b":
        return "logical", array.astype(np.int32).tobytes(), {}
    if kind in "iu" and ((array > NA_INTEGER) & (array < -NA_INTEGER)).all():
        return "integer", array.astype(np.int32).tobytes(), {}
    if kind in "iuf":
        doubles = array.astype(np.float64)
        doubles.view(np.uint64)[np.isnan(doubles)] = NA_REAL_BITS
        return "double", doubles.tobytes(), {}
    return _text([None if pd.isna(item) else item for item in array.tolist()])


def _text(items: list[Any]) -> Node:
    for item in items:
        if not isinstance(item, str | None):
            raise TypeError(f"Cannot send {item!r} to R as text.")
        if item and (stray := NOT_TEXT.search(item)):
            raise InputError(
                f"R cannot hold the character {stray[0]!a} in {item[:60]!a}. Remove it."
            )
    return "character", [None if item is None else str(item) for item in items], {}


def _factor(values: pd.Categorical) -> Node:
    codes = np.where(values.codes < 0, NA_INTEGER, values.codes.astype(np.int32) + 1)
    attributes = {
        "levels": _text([str(level) for level in values.categories]),
        "class": _text(["ordered", "factor"] if values.ordered else ["factor"]),
    }
    return "integer", codes.astype(np.int32).tobytes(), attributes


def decode(node: Node) -> Any:
    kind, elements, attributes = node
    if kind == "NULL":
        return None
    if kind == "list":
        items = [decode(item) for item in elements]
        if "names" in attributes:
            return dict(zip(decode(attributes["names"]), items, strict=True))
        return items
    if "levels" in attributes and "class" in attributes:
        return _categorical(elements, decode(attributes["levels"]), decode(attributes["class"]))
    array = _array(kind, elements)
    return array.reshape(decode(attributes["dim"]), order="F") if "dim" in attributes else array


def _array(kind: str, elements: Any) -> NDArray[Any]:
    if kind == "character":
        return np.array(elements, dtype=object)
    if kind == "double":
        doubles = np.frombuffer(elements, np.float64)
        # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
        return np.where(np.isnan(doubles), np.nan, doubles)
    integers = np.frombuffer(elements, np.int32)
    missing = integers == NA_INTEGER
    if missing.any():
        return np.where(missing, np.nan, integers)
    return integers.astype(bool if kind == "logical" else np.int64)


def _categorical(elements: bytes, levels: NDArray[Any], classes: NDArray[Any]) -> pd.Categorical:
    codes = np.frombuffer(elements, np.int32).clip(min=0) - 1
    return pd.Categorical.from_codes(codes, pd.Index(levels.tolist()), ordered="ordered" in classes)
