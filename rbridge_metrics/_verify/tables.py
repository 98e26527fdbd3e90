"""A file of expected figures, read as text so that every digit counts."""

import json
import re
from typing import Any

import pandas as pd

from rbridge_metrics._data.files import ReadOptions
from rbridge_metrics._data.files.columns import ColumnReader
from rbridge_metrics._data.files.content import FileContent
from rbridge_metrics._data.files.dialect import records
from rbridge_metrics._data.files.formats import open_sheet
from rbridge_metrics._errors import InputError
from rbridge_metrics._verify.theirs import is_figure

Grid = list[list[str]]


def read_expected(content: FileContent) -> Any:
    if content.name.lower().endswith(".json"):
        try:
            return json.loads(content.text()[0], parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{content.name} is not one whole JSON document: {error}.") from None
    grid = _of_text(content.text()[0]) if content.format() == "text" else _of_sheet(content)
    return _table([row for row in grid if "".join(row).strip("-:=")], content.name)


def _of_text(text: str) -> Grid:
    """Cut at the delimiter that sets the most figures apart. A comma may be a decimal mark."""

    def cut(delimiter: str) -> Grid:
        return [list(map(str.strip, row)) for _, row in records(text, delimiter, strict=False)]

    def figures(grid: Grid) -> int:
        return sum(map(is_figure, (cell for row in grid if len(row) > 1 for cell in row)))

    grid = max(map(cut, "\t;|,"), key=figures)
    return grid if figures(grid) else cut(" ")


def _of_sheet(content: FileContent) -> Grid:
    sheet = open_sheet(content, (), ReadOptions())
    readers = (
        ColumnReader(sheet, at, name, content.name, None) for at, name in enumerate(sheet.names)
    )
    columns = [each.read("label").astype(object).fillna("") for each in readers]
    return [[name.strip() for name in sheet.names], *map(list, zip(*columns, strict=True))]


def _parted(row: list[str]) -> list[str]:
    """A line such as `AUC = 0.85` among the rows is a figure too, and no footnote."""
    found = None if any(row[1:]) else re.fullmatch(r"(\D.*?)[ =:]+(-?\d*[.,]\d+ ?%?)", row[0])
    return list(found.groups()) if found else row


def _table(grid: Grid, file: str) -> pd.DataFrame:
    """The header is the last row above the numbers that is no title. No number is passed over."""
    first = next((at for at, row in enumerate(grid) if any(map(is_figure, row))), len(grid))
    body = [row for row in map(_parted, grid[first:]) if len(row) > 1 or is_figure(row[0])]
    width = max(map(len, body), default=0)
    header = next((row for row in grid[:first][::-1] if any(row[1:]) or width == 1), None)
    may_be_header = header is None and body and (width > 2 or not body[0][0])
    if may_be_header and not any(re.search(r"\d[.,]\d|%", cell) for cell in body[0]):
        header, *body = body  # years, folds, classes, or the 0 that pandas calls a Series
    if header is None and max((len([*filter(None, row)]) for row in body), default=0) > 2:
        raise InputError(f"{file} starts with figures. Add a header above them.")
    if header and len(header) < min(map(len, body), default=0):
        header = ["", *header]  # R leaves out the heading of the row names
    table = pd.DataFrame([header or ["name", "value"], *body], dtype=object).fillna("")
    table = table.loc[:, (table[1:] != "").any()]
    return (
        table[1:].replace("", None).set_axis(table.iloc[0].tolist(), axis=1).reset_index(drop=True)
    )
