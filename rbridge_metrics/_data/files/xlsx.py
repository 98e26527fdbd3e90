"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from functools import cache
from typing import IO

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rbridge_metrics._data.files import content as contents
from rbridge_metrics._data.files.header import HEAD_ROWS, folded, likeliest_header
from rbridge_metrics._data.files.loose import as_text, mixed_cells
from rbridge_metrics._data.files.records import MISSING_WORDS, Cells, RReader, Sheet
from rbridge_metrics._errors import InputError

MAX_CELLS = 30_000_000


def read(
    content: contents.FileContent, wanted: Collection[str], chosen: str | None
) -> dict[str, Sheet]:
    """The visible worksheets that are not empty, and the chosen one even if it is hidden."""
    try:
        _check_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content.data))
        worksheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        titles = [s.name for s in worksheets if folded(s.name) == folded(chosen or "")] or [
            s.name for s in worksheets if s.visible == SheetVisibleEnum.Visible
        ]
        sheets = {title: _sheet(workbook, title, wanted) for title in titles}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError):
        raise contents.damaged(content.name, "Excel") from None
    return {title: sheet for title, sheet in sheets.items() if sheet}


def _sheet(workbook: CalamineWorkbook, title: str, wanted: Collection[str]) -> Sheet | None:
    rows = workbook.get_sheet_by_name(title).to_python(skip_empty_area=False)
    head = [[as_text(value) for value in row] for row in rows[:HEAD_ROWS]]
    header = likeliest_header(head, wanted)
    if header is None:
        return None
    body = rows[header.position + 1 :]
    # Columns left of the table would be taken for row names.
    left = next(
        at for at in range(len(rows[0])) if any(r[at] != "" for r in rows[header.position :])
    )

    @cache
    def cells(at: int) -> Cells:
        return mixed_cells([row[left + at] for row in body])

    numbers = pd.RangeIndex(header.position + 2, len(rows) + 1, name="row")
    reader = RReader("xlsx", skip=header.position, sheet=title)
    return Sheet(head[header.position][left:], cells, numbers, reader, MISSING_WORDS)


def _check_size(content: contents.FileContent) -> None:
    with zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{content.name} is a zip archive but not an .xlsx workbook. {contents.SAVE_AS}"
            )
        if sum(part.file_size for part in archive.infolist()) > contents.MAX_DECOMPRESSED_BYTES:
            raise contents.too_large(content.name)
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
    """How far the filled cells reach. The reader allocates the whole rectangle, filled or not."""
    rows = columns = 0
    chunk = b""
    while more := stream.read(2**22):
        chunk = chunk[-100:] + more  # a tag may straddle two reads
        if found := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', chunk):
            rows = max(rows, int(found[-1][1]))
            for letters in {letters for letters, _ in found}:
                number = sum((code - 64) * 26**power for power, code in enumerate(letters[::-1]))
                columns = max(columns, number)
    return rows, columns
