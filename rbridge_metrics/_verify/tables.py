"""A file of expected figures, read as text so that every digit counts."""

import json
from typing import Any

import pandas as pd

from rbridge_metrics._data.files import ReadOptions
from rbridge_metrics._data.files.columns import ColumnReader
from rbridge_metrics._data.files.content import FileContent
from rbridge_metrics._data.files.formats import open_sheet
from rbridge_metrics._data.files.records import HAND_EDITED
from rbridge_metrics._errors import InputError


def read_expected(content: FileContent) -> Any:
    if content.name.lower().endswith(".json"):
        try:
            return json.loads(content.text()[0], parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{content.name} is not one whole JSON document: {error}.") from None
    sheet = open_sheet(content, (), ReadOptions())
    names = [name.strip() for name in sheet.names]
    columns = [
        ColumnReader(sheet, at, name, content.name, None).read("label").astype(object)
        for at, name in enumerate(names)
    ]
    rows: list[list[Any]] = [
        [None if pd.isna(cell) else cell for cell in row] for row in zip(*columns, strict=True)
    ]
    if sheet.reader.format in HAND_EDITED and len(names) == 2 and _is_figure(names[1]):
        names, rows = ["name", "value"], [names, *rows]  # the file has no header
    return pd.DataFrame(rows, columns=names, dtype=object)


def _is_figure(heading: str) -> bool:
    """A whole number may be a year or a fold."""
    return heading[:1] in "0123456789.-−" and any(mark in heading for mark in ".,%")
