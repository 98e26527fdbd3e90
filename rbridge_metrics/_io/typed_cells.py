"""Excel workbooks and JSON Lines, where each cell has a type of its own."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from datetime import datetime, time
from functools import cache
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import (
    MAX_DECOMPRESSED_BYTES,
    MISSING_WORDS,
    SAVE_AS,
    Cells,
    FileContent,
    RReader,
    Sheet,
    damaged,
    too_large,
)
from rbridge_metrics._io.header import HEAD_ROWS, folded, likeliest_header
from rbridge_metrics._phrases import quoted

# An array, or a comment above the objects, is also sent here, to be told what is expected.
JSONL_START = r'\s*((#|//|```).*\n\s*)?(\[\s*)?\{\s*["}]'

MAX_CELLS = 30_000_000


def as_text(value: object) -> str:
    """Return a cell as a spreadsheet shows it, with every digit."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def mixed_cells(values: Sequence[object]) -> Cells:
    """Return all cells as text, and beside it the numbers, which no decimal mark can change."""
    text = pa.array([as_text(value) for value in values], pa.string())
    stored = np.array([value if type(value) is float else np.nan for value in values], np.float64)
    return Cells(text, None if np.isnan(stored).all() else stored)


def read_jsonl(text: str, encoding: str, file: str) -> Sheet:
    """Return the table of JSON Lines. A key that a line lacks is a missing value."""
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


def read_xlsx(
    content: FileContent, wanted: Collection[str], chosen: str | None
) -> dict[str, Sheet]:
    """Return the visible worksheets that are not empty, and the chosen one even if it is hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content.data))
        worksheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        titles = [s.name for s in worksheets if folded(s.name) == folded(chosen or "")] or [
            s.name for s in worksheets if s.visible == SheetVisibleEnum.Visible
        ]
        sheets = {title: _sheet(workbook, title, wanted) for title in titles}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError):
        raise damaged(content.name, "Excel") from None
    return {title: sheet for title, sheet in sheets.items() if sheet}


def _sheet(workbook: Any, title: str, wanted: Collection[str]) -> Sheet | None:
    """Return the table in a worksheet, or None if it is empty."""
    worksheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
    rows = worksheet.to_python(skip_empty_area=False)
    head = [[as_text(value) for value in row] for row in rows[:HEAD_ROWS]]
    header = likeliest_header(head, wanted)
    if header is None:
        return None
    body = rows[header.position + 1 :]
    # Columns left of the table would be taken for row names.
    table = rows[header.position :]
    left = next(column for column in range(len(rows[0])) if any(row[column] != "" for row in table))

    @cache
    def cells(at: int) -> Cells:
        return mixed_cells([row[left + at] for row in body])

    numbers = pd.RangeIndex(header.position + 2, len(rows) + 1, name="row")
    reader = RReader("xlsx", skip=header.position, sheet=title)
    return Sheet(
        names=head[header.position][left:],
        cells=cells,
        rows=numbers,
        reader=reader,
        missing_words=MISSING_WORDS,
    )


def _check_size(content: FileContent) -> None:
    """Refuse a workbook that would take too much memory, before it is opened."""
    with zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{content.name} is a zip archive but not an .xlsx workbook. {SAVE_AS}"
            )
        if sum(part.file_size for part in archive.infolist()) > MAX_DECOMPRESSED_BYTES:
            raise too_large(content.name)
        for part in archive.infolist():
            # Reading a part to its end also proves the size that it declares.
            with archive.open(part) as stream:
                rows, columns = _extent(stream)
            if rows * columns > MAX_CELLS:
                raise InputError(
                    f"{content.name} has a sheet that spans {rows:,} rows and {columns:,} columns, "
                    f"and the limit is {MAX_CELLS:,} cells. Delete stray cells far from the "
                    "table, or save it as CSV."
                )


def _extent(stream: IO[bytes]) -> tuple[int, int]:
    """Return how far the filled cells reach. The reader allocates the whole rectangle, filled or
    not.
    """
    rows = columns = 0
    chunk = b""
    while more := stream.read(2**22):
        chunk = chunk[-100:] + more  # a tag may straddle two reads
        if cells := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', chunk):
            rows = max(rows, int(cells[-1][1]))
            for letters in {letters for letters, _ in cells}:
                # A is 1, Z is 26 and AA is 27.
                number = sum((code - 64) * 26**power for power, code in enumerate(letters[::-1]))
                columns = max(columns, number)
    return rows, columns
