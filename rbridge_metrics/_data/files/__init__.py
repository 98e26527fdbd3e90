"""Files of predictions, as people really have them."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rbridge_metrics._data.files import folder
from rbridge_metrics._data.files.columns import ColumnReader
from rbridge_metrics._data.files.content import is_utf8, load
from rbridge_metrics._data.files.formats import open_sheet
from rbridge_metrics._data.files.header import locate
from rbridge_metrics._data.files.matrix import labelled_counts
from rbridge_metrics._data.files.records import (
    HAND_EDITED,
    ReadOptions,
    Role,
    RReader,
    Sheet,
    Table,
)
from rbridge_metrics._data.files.rows import refuse_repeated_header, without_total_row
from rbridge_metrics._errors import InputError

__all__ = ["RReader", "ReadOptions", "Role", "Table", "read_matrix", "read_table"]

_NO_OPTIONS = ReadOptions()


def read_table(
    path: str | os.PathLike[str],
    wanted: Mapping[str, Role],
    options: ReadOptions = _NO_OPTIONS,
    *,
    optional: Collection[str] = (),
) -> Table:
    """Read the wanted columns of a file, a folder of Parquet files, or standard input for `-`.

    A "number" column is float64. A "label" column is text, unless the format gives it a type.
    An "either" column is float64 if nothing is lost by that. Names in `optional` may be absent.
    """
    sheet, file, sha256 = _open(path, wanted, options)
    positions = locate(wanted, optional, sheet.names, file)
    _require_rows(sheet, file)
    if sheet.reader.format in HAND_EDITED:
        refuse_repeated_header(sheet, positions.values(), file)
        sheet = without_total_row(sheet, positions.values())

    columns = [
        ColumnReader(sheet, at, name, file, options.decimal) for name, at in positions.items()
    ]
    values = {column.name: column.read(wanted[column.name]) for column in columns}
    frame = pd.DataFrame(values, index=pd.RangeIndex(len(sheet.rows))).set_axis(sheet.rows)
    notes = (*sheet.notes, *(note for column in columns for note in column.notes))
    return Table(frame, sheet.named, file, sha256, notes, _r_reader(sheet, columns))


def read_matrix(path: str | os.PathLike[str], options: ReadOptions = _NO_OPTIONS) -> Table:
    """Read a confusion table, with its row labels as the index and its margins left out."""
    content = load(path)
    sheet = open_sheet(content, (), options)
    _require_rows(sheet, content.name)
    frame, notes = labelled_counts(sheet, content.name, options.decimal)
    reader = replace(sheet.reader, plain=False)
    return Table(frame, sheet.named, content.name, content.sha256, (*sheet.notes, *notes), reader)


def _open(
    path: str | os.PathLike[str], wanted: Collection[str], options: ReadOptions
) -> tuple[Sheet, str, str]:
    """Also the name and the hash."""
    local = Path(os.path.expanduser(path))  # noqa: PTH111
    if os.fspath(path) not in ("", "-") and os.path.isdir(local):  # noqa: PTH112
        parts, name = folder.parts_of(local), local.resolve().name
        return folder.read(parts, name, options), name, folder.digest(parts)
    content = load(path)
    sheet = open_sheet(content, wanted, options)
    # R cannot read a pipe a second time, and counts other lines where they end in CR CR LF.
    can_reopen = os.fspath(path) != "-" and local.is_file() and is_utf8(str(local))
    if not can_reopen or b"\r\r" in content.data:
        sheet = replace(sheet, reader=replace(sheet.reader, plain=False))
    return sheet, content.name, content.sha256


def _require_rows(sheet: Sheet, file: str) -> None:
    if not len(sheet.rows):
        raise InputError(f"{file} has column names but no rows.")


def _r_reader(sheet: Sheet, columns: list[ColumnReader]) -> RReader:
    marks = {column.decimal for column in columns if column.decimal}
    spelled = tuple((column.name, sheet.names[column.position]) for column in columns)
    tidy_names = all(name and name == name.strip() for _, name in spelled)
    plain = sheet.reader.plain and tidy_names and len(marks) < 2 and all(c.plain for c in columns)
    return replace(sheet.reader, decimal=max(marks, default="."), columns=spelled, plain=plain)
