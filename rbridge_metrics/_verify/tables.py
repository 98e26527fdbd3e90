"""A file of expected figures, read as text so that every digit counts."""

import csv
import json
import re
from typing import Any

import pandas as pd

from rbridge_metrics._data.files import ReadOptions
from rbridge_metrics._data.files.columns import ColumnReader
from rbridge_metrics._data.files.content import FileContent
from rbridge_metrics._data.files.formats import open_sheet
from rbridge_metrics._data.files.records import HAND_EDITED, Sheet
from rbridge_metrics._errors import InputError


def read_expected(content: FileContent) -> Any:
    if content.name.lower().endswith(".json"):
        try:
            return json.loads(content.text()[0], parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{content.name} is not one whole JSON document: {error}.") from None
    sheet = _open(content)
    names = [name.strip() for name in sheet.names]
    columns = [
        ColumnReader(sheet, at, name, content.name, None).read("label").astype(object)
        for at, name in enumerate(names)
    ]
    rows: list[list[Any]] = [
        [None if pd.isna(cell) else cell for cell in row] for row in zip(*columns, strict=True)
    ]
    if sheet.reader.format in HAND_EDITED and any(map(_is_figure, names)):
        if len(names) != 2:
            raise InputError(f"{content.name} starts with figures. Add a header above them.")
        names, rows = ["name", "value"], [names, *rows]
    return pd.DataFrame(rows, columns=names, dtype=object)


def _open(content: FileContent) -> Sheet:
    """With no column's name to go by, a header or a first figure may be skipped as a title."""
    sheet = open_sheet(content, (), ReadOptions())
    if sheet.reader.format != "text" or not (delimiter := sheet.reader.delimiter):
        return sheet
    for cells in csv.reader(
        content.text()[0].split("\n")[: sheet.reader.skip], delimiter=delimiter
    ):
        if len(cells) == len(sheet.names) and cells[-1].strip():
            return open_sheet(content, [cell for cell in cells if cell], ReadOptions())
    return sheet


def _is_figure(heading: str) -> bool:
    """A whole number may be a year or a fold."""
    return bool(re.fullmatch(r"[-−]?\d*[.,]\d+ ?%?( *[(\[].*)?|\d+ ?%", heading))
