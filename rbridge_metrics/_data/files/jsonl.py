"""JSON Lines: one object on each line."""

import json
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa

from rbridge_metrics._data.files.loose import mixed_cells
from rbridge_metrics._data.files.records import Cells, RReader, Sheet
from rbridge_metrics._errors import InputError, quoted

# An array, or a comment above the objects, is also sent here, to be told what is expected.
START = r'\s*((#|//|```).*\n\s*)?(\[\s*)?\{\s*["}]'


def read(text: str, encoding: str, file: str) -> Sheet:
    """A key that a line lacks is a missing value."""
    objects = {
        number: _parse(line, number, file)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    }
    names = list({key: None for record in objects.values() for key in record})

    @cache
    def cells(at: int) -> Cells:
        values = [record.get(names[at]) for record in objects.values()]
        kinds = set(map(type, values)) - {type(None)}
        if kinds & {list, dict}:
            return Cells(pa.nulls(len(values), pa.list_(pa.null())))
        try:
            if len(kinds) == 1 or kinds == {int, float}:
                return Cells(pa.array(values))
        except (OverflowError, pa.ArrowInvalid):
            pass  # An integer too large for its column's type is kept as text.
        return mixed_cells(values)

    lines = pd.Index(list(objects), name="line")
    return Sheet(names, cells, lines, RReader("jsonl", encoding=encoding))


def _parse(line: str, number: int, file: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"{file}, line {number}: {quoted(line.strip())} is not one whole JSON object. Write "
            "JSON Lines, one row on each line, or copy the file again if it was cut short."
        )
    return record
