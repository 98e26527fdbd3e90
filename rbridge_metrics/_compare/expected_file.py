"""Reads a file of expected figures: JSON, a workbook, or text as programs print their tables."""

import json
import re
from typing import Any

import pandas as pd

from rbridge_metrics._compare.expected import is_figure
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.cells import ColumnReader
from rbridge_metrics._io.content import FileContent, ReadOptions
from rbridge_metrics._io.dialect import records
from rbridge_metrics._io.files import open_sheet

Grid = list[list[str]]  # rows of cells


def read_expected(content: FileContent) -> Any:
    """Return what JSON holds, or the table in any other file. Numbers stay text, with
    their digits.
    """
    if content.name.lower().endswith(".json"):
        try:
            return json.loads(content.text()[0], parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{content.name} is not one whole JSON document: {error}.") from None
    grid = _of_text(content.text()[0]) if content.format() == "text" else _of_sheet(content)
    without_rules = [row for row in grid if "".join(row).strip("-:=")]
    return _table(without_rules, content.name)


def _of_text(text: str) -> Grid:
    """Cut text at the delimiter that sets the most figures apart. A comma may be a decimal mark."""

    def cut(delimiter: str) -> Grid:
        return [list(map(str.strip, row)) for _, row in records(text, delimiter, strict=False)]

    def figures(grid: Grid) -> int:
        return sum(map(is_figure, (cell for row in grid if len(row) > 1 for cell in row)))

    grid = max(map(cut, "\t;|,"), key=figures)
    return grid if figures(grid) else cut(" ")


def _of_sheet(content: FileContent) -> Grid:
    sheet = open_sheet(content, (), ReadOptions())
    columns = []
    for position, name in enumerate(sheet.names):
        reader = ColumnReader(
            sheet=sheet, position=position, name=name, file=content.name, stated_decimal=None
        )
        columns.append(reader.read("label").astype(object).fillna(""))
    header = [name.strip() for name in sheet.names]
    return [header, *map(list, zip(*columns, strict=True))]


def _parted(row: list[str]) -> list[str]:
    """Return a row, with a line such as `AUC = 0.85` cut in two so that it counts as a figure."""
    if any(row[1:]):
        return row
    match = re.fullmatch(r"(\D.*?)[ =:]+(-?\d*[.,]\d+ ?%?)", row[0])
    return list(match.groups()) if match else row


def _table(grid: Grid, file: str) -> pd.DataFrame:
    """Return the table in a grid, without its titles and footnotes. No number is passed over."""
    first = next((at for at, row in enumerate(grid) if any(map(is_figure, row))), len(grid))
    body = [row for row in map(_parted, grid[first:]) if len(row) > 1 or is_figure(row[0])]
    width = max(map(len, body), default=0)

    # The header is the last row above the numbers that is no title.
    header = next((row for row in reversed(grid[:first]) if any(row[1:]) or width == 1), None)
    may_be_in_body = header is None and body and (width > 2 or not body[0][0])
    if may_be_in_body and not any(re.search(r"\d[.,]\d|%", cell) for cell in body[0]):
        header, *body = body  # years, folds, classes, or the 0 that pandas calls a Series
    if header is None and any(sum(map(bool, row)) > 2 for row in body):
        raise InputError(f"{file} starts with figures. Add a header above them.")
    if header and len(header) < min(map(len, body), default=0):
        header = ["", *header]  # R leaves out the heading of the row names

    table = pd.DataFrame([header or ["name", "value"], *body], dtype=object).fillna("")
    table = table.loc[:, (table[1:] != "").any()]
    headings = table.iloc[0].tolist()
    return table[1:].replace("", None).set_axis(headings, axis=1).reset_index(drop=True)
