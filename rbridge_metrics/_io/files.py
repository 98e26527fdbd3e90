"""Opens a file of predictions in any format that we read, and gives the wanted columns."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._io import arrow, folders
from rbridge_metrics._io.cells import ColumnReader
from rbridge_metrics._io.content import (
    HAND_EDITED,
    FileContent,
    ReadOptions,
    Role,
    RReader,
    Sheet,
    Table,
    is_utf8,
    load,
)
from rbridge_metrics._io.header import (
    folded,
    locate,
    refuse_repeated_header,
    without_empty_rows,
    without_oranges_header_rows,
    without_total_row,
)
from rbridge_metrics._io.matrix import labelled_counts
from rbridge_metrics._io.text import read_text
from rbridge_metrics._io.typed_cells import JSONL_START, read_jsonl, read_xlsx
from rbridge_metrics._phrases import listed, option, quoted, suggestion

_NO_OPTIONS = ReadOptions()


def open_sheet(content: FileContent, wanted: Collection[str], options: ReadOptions) -> Sheet:
    """Return the table in a file. The wanted names help to find it."""
    sheet = _sheet_of(content, wanted, options)
    if sheet.reader.format in HAND_EDITED:
        sheet = without_empty_rows(sheet)
    if options.sheet is not None and sheet.reader.sheet is None:
        raise InputError(f"{content.name} has no sheets. Leave out {option('sheet')}.")
    return replace(sheet, reader=replace(sheet.reader, compression=content.compression))


def _sheet_of(content: FileContent, wanted: Collection[str], options: ReadOptions) -> Sheet:
    chosen = None if options.sheet is None else str(options.sheet)
    match content.format():
        case "parquet":
            return arrow.read_parquet(content)
        case "feather":
            return arrow.read_feather(content)
        case "xlsx":
            sheets = read_xlsx(content, wanted, chosen)
            return _choose(sheets, "sheet", content.name, wanted, chosen)
        case "stata" | "spss" | "sas" | "xport" as program:
            from rbridge_metrics._io import labelled

            return labelled.read(content, program)
        case "rds" | "rdata" as kind:
            from rbridge_metrics._io import rdata  # its library is slow to load

            if kind == "rds":
                return rdata.read_rds(content)
            return _choose(rdata.read_rdata(content), "data frame", content.name, wanted, chosen)
    text, encoding = content.text()
    if re.match(JSONL_START, text):
        return read_jsonl(text, encoding, content.name)
    return read_text(text, encoding, content.name, wanted, options)


def _choose(
    sheets: dict[str, Sheet], noun: str, file: str, wanted: Collection[str], chosen: str | None
) -> Sheet:
    """Return the sheet that the user chose, else the only one that has the wanted columns."""
    if not sheets:
        raise InputError(f"{file if chosen is None else f'{quoted(chosen)} in {file}'} is empty.")
    if chosen is not None:
        titles = [title for title in sheets if folded(title) == folded(chosen)]
        if not titles:
            raise InputError(f"{file} has no {noun} {quoted(chosen)}. {suggestion(chosen, sheets)}")
        return sheets[chosen if chosen in sheets else titles[0]]
    names = set(map(folded, wanted))
    matches = {title: len(names & set(map(folded, s.names))) for title, s in sheets.items()}
    best = [title for title in sheets if matches[title] == max(matches.values())]
    if len(best) > 1:
        raise InputError(
            f"{file} has {len(best)} {noun}s that you may mean: {listed(best)}. "
            f"Choose one, as in {option('sheet', best[0])}."
        )
    sheet = sheets[best[0]]
    notes = (f"The {noun} {quoted(best[0])} was read.",) if len(sheets) > 1 else ()
    return replace(sheet, notes=notes)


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
        sheet = without_oranges_header_rows(sheet)
        refuse_repeated_header(sheet, positions.values(), file)
        sheet = without_total_row(sheet, positions.values())

    columns = [
        ColumnReader(sheet=sheet, position=at, name=name, file=file, stated_decimal=options.decimal)
        for name, at in positions.items()
    ]
    values = {column.name: column.read(wanted[column.name]) for column in columns}
    frame = pd.DataFrame(values, index=pd.RangeIndex(len(sheet.rows))).set_axis(sheet.rows)
    notes = (*sheet.notes, *(note for column in columns for note in column.notes))
    return Table(
        frame=frame,
        names=sheet.named,
        name=file,
        sha256=sha256,
        notes=notes,
        r_reader=_r_reader(sheet, columns),
    )


def read_matrix(path: str | os.PathLike[str], options: ReadOptions = _NO_OPTIONS) -> Table:
    """Read a confusion table, with its row labels as the index and its margins left out."""
    content = load(path)
    sheet = open_sheet(content, (), options)
    _require_rows(sheet, content.name)
    frame, notes = labelled_counts(sheet, content.name, options.decimal)
    reader = replace(sheet.reader, plain=False)
    return Table(
        frame=frame,
        names=sheet.named,
        name=content.name,
        sha256=content.sha256,
        notes=(*sheet.notes, *notes),
        r_reader=reader,
    )


def _open(
    path: str | os.PathLike[str], wanted: Collection[str], options: ReadOptions
) -> tuple[Sheet, str, str]:
    """Return the table in a file or a folder, with its name and its hash."""
    local = Path(os.path.expanduser(path))  # noqa: PTH111
    if os.fspath(path) not in ("", "-") and os.path.isdir(local):  # noqa: PTH112
        parts, name = folders.parts_of(local), local.resolve().name
        return folders.read_folder(parts, name, options), name, folders.digest(parts)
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
    """Return how R can read the same columns, and whether it would need no cleaning."""
    marks = {column.decimal for column in columns if column.decimal}
    spelled = tuple((column.name, sheet.names[column.position]) for column in columns)
    tidy_names = all(name and name == name.strip() for _, name in spelled)
    plain = sheet.reader.plain and tidy_names and len(marks) < 2 and all(c.plain for c in columns)
    return replace(sheet.reader, decimal=max(marks, default="."), columns=spelled, plain=plain)
