"""R's .rds and .RData files. They are parsed, never run, and need no R."""

import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RData, RObject, RObjectType, parse_data

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import (
    MAX_DECOMPRESSED_BYTES,
    Cells,
    FileContent,
    RReader,
    Sheet,
    damaged,
    numbered_rows,
    too_large,
)
from rbridge_metrics._io.factors import as_character
from rbridge_metrics._phrases import listed

# An object's class is written last. Seeing caret's there saves parsing a whole fitted model.
_ENDS_AS_CARET_MODEL = (
    rb"(?s)\x10\0\0\0[\x01\x02].{7}\x05train(.{8}train\.(formula|recipe))?\0\0\0\xfe\Z"
)
_MALFORMED = (ValueError, LookupError, AssertionError, TypeError, AttributeError)
_NA_PAYLOAD = 1954  # tells NA from NaN
_SAVE = "Save the predictions alone, with saveRDS(as.data.frame(x), file)."


def read_rds(content: FileContent) -> Sheet:
    """Return the data frame in an .rds file."""
    if re.search(_ENDS_AS_CARET_MODEL, content.data[-100:]):
        raise InputError(f"{content.name} holds a caret model, not a data frame. {_SAVE}")
    parsed = _parse(content)
    classes = _strings(_attributes(parsed.object).get("class"), parsed)
    if "data.frame" not in classes:
        held = f"an object of class {listed(classes)}" if classes else "a vector, matrix or list"
        raise InputError(f"{content.name} holds {held}, not a data frame. {_SAVE}")
    return _sheet(parsed.object, parsed, RReader("rds"), content.name)


def read_rdata(content: FileContent) -> dict[str, Sheet]:
    """Return the data frames in an .RData file, by name."""
    parsed = _parse(content)
    sheets = {
        name: _sheet(value, parsed, RReader("rdata", sheet=name), content.name)
        for name, value in _pairs(parsed.object)
        if "data.frame" in _strings(_attributes(value).get("class"), parsed)
    }
    if not sheets:
        raise InputError(f"{content.name} holds no data frame. {_SAVE}")
    return sheets


def _parse(content: FileContent) -> RData:
    """Return the file's objects as the library rdata parses them."""

    def bounded(kind: bytes) -> Any:
        def expand(state: RObject) -> Any:
            if 8 * state.value[0] > MAX_DECOMPRESSED_BYTES:
                raise too_large(content.name)
            return DEFAULT_ALTREP_MAP[kind](state)

        return expand

    # R stores 1:n as its two ends, however large n is.
    expanders = {kind: bounded(kind) for kind in (b"compact_intseq", b"compact_realseq")}
    expanders[b"deferred_string"] = _as_character
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_data(
                content.data, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **expanders}
            )
    except InputError:
        raise
    except (NotImplementedError, RecursionError, KeyError):
        raise _only_for_r(content) from None
    except _MALFORMED as error:
        if "RObjectType" in str(error):  # a kind of object that rdata does not know
            raise _only_for_r(content) from None
        raise damaged(content.name, "R data") from None


def _as_character(state: RObject) -> Any:
    """Expand `as.character(x)`, which R stores as the numbers x. rdata would spell
    their NA "nan".
    """
    numbers, penalty = (part.value for part in state.value)
    data = np.ma.getdata(numbers)
    missing = np.ma.getmaskarray(numbers)
    if data.dtype.kind == "f":
        missing = np.isnan(data) & (data.astype(np.float64).view(np.uint64) % 2**32 == _NA_PAYLOAD)
    finite = replace(state.value[0], value=np.where(missing | ~np.isfinite(data), 0, data))
    info, strings = DEFAULT_ALTREP_MAP[b"deferred_string"](
        replace(state, value=(finite, state.value[1]))
    )
    spell = cache(as_character)
    for string, number, is_missing in zip(strings, data.tolist(), missing, strict=True):
        if is_missing:
            string.value = None
        elif not (penalty.any() and math.isfinite(number)):  # rdata heeds options(scipen)
            string.value = spell(number).encode()
    return info, strings


def _only_for_r(content: FileContent) -> InputError:
    return InputError(
        f"{content.name} holds an object that only R can read, such as a fitted model. {_SAVE} "
        "A caret train object goes in an .rds file of its own."
    )


def _sheet(frame: RObject, parsed: RData, reader: RReader, file: str) -> Sheet:
    """Return a data frame's columns, with its row names as a last one that has no name."""
    attributes = _attributes(frame)
    if "row.names" not in attributes:
        raise damaged(file, "R data")
    names = [name or "" for name in _strings(attributes.get("names"), parsed)]
    row_names = _vector(attributes["row.names"], parsed)
    # Row names 1 to n are stored as the pair (NA, -n).
    if len(row_names) == 2 and row_names.null_count and pa.types.is_integer(row_names.type):
        row_names = pa.array(np.arange(1, abs(row_names[1].as_py()) + 1))

    def cells(at: int) -> Cells:
        try:
            values = _vector(frame.value[at], parsed) if at < len(names) else row_names
        except _MALFORMED:
            raise damaged(file, "R data") from None
        # Other classes, such as haven's and bit64's, mean nothing to R without their packages.
        classes = _attributes(frame.value[at]).get("class") if at < len(names) else None
        is_basic = set(_strings(classes, parsed)) <= {"factor", "ordered"}
        whole = values if len(values) == len(row_names) else _nested(len(row_names))
        return Cells(whole, is_basic=is_basic)

    return Sheet([*names, ""], cells, numbered_rows(len(row_names)), replace(reader, plain=True))


def _vector(vector: RObject, parsed: RData) -> pa.Array:
    """Return a column, with the values that SPSS declares as missing made so."""
    values, attributes = _stored(vector, parsed), _attributes(vector)
    if "haven_labelled_spss" not in _strings(attributes.get("class"), parsed):
        return values
    # SPSS keeps the codes of its missing values, and R's is.na() is true for them.
    if "na_values" in attributes:
        codes = _stored(attributes["na_values"], parsed).cast(values.type)
        values = pc.if_else(pc.is_in(values, codes), None, values)
    if "na_range" in attributes:
        low, high = _stored(attributes["na_range"], parsed)
        within = pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
        values = pc.if_else(within, None, values)
    return values


def _stored(vector: RObject, parsed: RData) -> pa.Array:
    """Return a column as its type and class have it."""
    if vector.info.type == RObjectType.STR:
        return pa.array(_strings(vector, parsed), pa.string())
    if vector.info.type not in (RObjectType.LGL, RObjectType.INT, RObjectType.REAL):
        return _nested(0)
    attributes = _attributes(vector)
    classes = _strings(attributes.get("class"), parsed)
    data = np.ma.getdata(vector.value)
    if "integer64" in classes:
        return pa.array(data.view(np.int64), mask=data.view(np.int64) == np.iinfo(np.int64).min)
    values = pa.array(data, mask=np.ma.getmaskarray(vector.value) | np.isnan(data))
    if "factor" in classes:
        labels = _vector(attributes["levels"], parsed)
        levels = pc.unique(labels).drop_null()
        codes = pc.index_in(labels, levels).take(pc.subtract(values, 1))
        return pa.DictionaryArray.from_arrays(codes, levels, ordered="ordered" in classes)
    if "Date" in classes:
        return values.cast(pa.int32(), safe=False).cast(pa.date32())
    if "POSIXct" in classes:
        micros = pc.round(pc.multiply(values.cast(pa.float64()), 1e6)).cast(pa.int64(), safe=False)
        return micros.cast(pa.timestamp("us", "UTC"))
    return values


def _nested(length: int) -> pa.Array:
    """Return what stands in for a column that is a list or a matrix."""
    return pa.nulls(length, pa.list_(pa.null()))


def _strings(vector: RObject | None, parsed: RData) -> list[str | None]:
    def decode(string: RObject) -> str | None:
        native = (parsed.extra.encoding or "").upper() in ("CP1252", "ISO-8859-1", "LATIN1")
        latin = string.info.gp & CharFlags.LATIN1 or (
            native and not string.info.gp & CharFlags.UTF8
        )
        encoding = "windows-1252" if latin else "utf-8"
        return None if string.value is None else string.value.decode(encoding, "backslashreplace")

    return [] if vector is None else [decode(string) for string in vector.value]


def _attributes(value: RObject) -> dict[str, RObject]:
    return dict(_pairs(value.attributes))


def _pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    """Yield the names and values of a pair list."""
    while node is not None and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        value, node = node.value
        yield symbol.value.value.decode(errors="backslashreplace"), value
