"""Files of predictions, as people really have them."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._io import arrow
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
    TOTAL_WORDS,
    folded,
    locate,
    refuse_repeated_header,
    without_empty_rows,
    without_oranges_header_rows,
    without_total_row,
)
from rbridge_metrics._io.text import read
from rbridge_metrics._io.typed_cells import JSONL_START, read_jsonl, read_xlsx
from rbridge_metrics._phrases import listed, option, quoted, suggestion

_MARGIN_WORDS = TOTAL_WORDS | {"all", "row total", "column total"}
_SHAPE = (
    "A confusion table has class labels along its first row and down its first column, "
    "and a count in every other cell."
)

_NO_OPTIONS = ReadOptions()


def open_sheet(content: FileContent, wanted: Collection[str], options: ReadOptions) -> Sheet:
    """The table in a file. The wanted names help to find it."""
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
    return read(text, encoding, content.name, wanted, options)


def _choose(
    sheets: dict[str, Sheet], noun: str, file: str, wanted: Collection[str], chosen: str | None
) -> Sheet:
    """The sheet that the user chose, else the only one that has the wanted columns."""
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


def labelled_counts(sheet: Sheet, file: str, decimal: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The counts without their margins, and notes on what was done."""

    def column(at: int) -> ColumnReader:
        return ColumnReader(sheet, at, sheet.names[at].strip(), file, decimal)

    filled = {at: column(at).read("label") for at in range(len(sheet.names))}
    used = [at for at, cells in filled.items() if cells.notna().any() or sheet.names[at].strip()]
    if sheet.reader.format in ("rds", "rdata"):
        row_names = used.pop()
        if filled[0].dtype.kind in "if":
            used.insert(0, row_names)
    # A caption such as "Actual" may stand left of the labels, in a cell that spans the rows.
    if len(used) > 3 and filled[used[0]].count() == 1 < len(sheet.rows):
        used.pop(0)
    if len(used) < 3 or sheet.names[used[0]].strip().isdigit():
        raise InputError(f"{file} is not laid out as a confusion table. {_SHAPE}")

    side, *top = used
    columns = [column(at) for at in top]
    counts = pd.concat([cells.read("number") for cells in columns], axis=1)
    if any(cells.notes for cells in columns):
        raise InputError(f"{file} holds percentages. A confusion table needs the counts.")
    gaps = counts.isna().any(axis=1) | filled[side].isna()
    if gaps.any():
        raise InputError(f"{file}, {sheet.place(int(gaps.argmax()))}: a cell is empty. {_SHAPE}")
    counts.index = _labels([str(label) for label in filled[side]], "row", file)
    counts.columns = _labels([cells.name for cells in columns], "column", file)
    if all(map(str.isdigit, counts.index)) and counts.index.intersection(counts.columns).empty:
        raise InputError(f"{file} is not laid out as a confusion table. {_SHAPE}")

    counts, row_notes = _without_margin(counts, "row", file)
    transposed, column_notes = _without_margin(counts.T, "column", file)
    return transposed.T, row_notes + column_notes


def _labels(labels: list[str], side: str, file: str) -> pd.Index:
    if "" in labels:
        raise InputError(f"{file} has a {side} without a label. {_SHAPE}")
    label, times = Counter(labels).most_common(1)[0]
    if times > 1:
        raise InputError(f"{file} has {times} {side}s labelled {quoted(label)}. {_SHAPE}")
    return pd.Index(labels)


def _without_margin(counts: pd.DataFrame, side: str, file: str) -> tuple[pd.DataFrame, list[str]]:
    label = counts.index[-1]
    if folded(label) not in _MARGIN_WORDS:
        return counts, []
    inner = counts.iloc[:-1]
    if np.allclose(inner.sum(), counts.iloc[-1], rtol=1e-9, atol=0):
        return inner, [f"The {side} {quoted(label)} holds the sums and was left out."]
    if folded(label) == "all":  # ALL is also a leukaemia
        return counts, []
    raise InputError(
        f"{file}: the {side} {quoted(label)} is not the sum of the other {side}s. Check the "
        "counts or, if it is a class, rename it."
    )


__all__ = ["RReader", "ReadOptions", "Role", "Table", "read_matrix", "read_table"]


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
        parts, name = arrow.parts_of(local), local.resolve().name
        return arrow.read(parts, name, options), name, arrow.digest(parts)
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
