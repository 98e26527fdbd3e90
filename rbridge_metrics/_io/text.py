"""Splits CSV, TSV and space-separated text into cells, once `dialect.py` has found its layout."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import MISSING_WORDS, Cells, ReadOptions, RReader, Sheet
from rbridge_metrics._io.dialect import (
    QUOTED,
    BadQuoting,
    Dialect,
    find_dialect,
    first_lines,
    records,
)
from rbridge_metrics._phrases import counted, option, quoted

_COMMENT = r"#+(\s|$)"  # not #N/A, nor an id such as #12
END_OF_TEXT = "\n\x1a"  # old Windows programs end a file with the second


def read_text(
    text: str, encoding: str, file: str, wanted: Collection[str], options: ReadOptions
) -> Sheet:
    """Split text into columns of text. The wanted names tell the header and the delimiter."""
    dialect = find_dialect(text, file, wanted, options)
    body = dialect.body_of(text).rstrip(END_OF_TEXT)
    # R quotes the label NA, and not a missing value. A writer that quotes all cannot tell us.
    has_label_na = has_quoted_na(body) and not is_all_quoted(body, dialect.delimiter)
    sheet = split_rows(body, dialect, file, options, has_label_na=has_label_na)

    table = text[len(first_lines(text, dialect.above)) :]
    plain = sheet.reader.plain and _splits_alike_in_r(table, dialect.delimiter)
    return replace(sheet, reader=replace(sheet.reader, encoding=encoding, plain=plain))


def split_rows(
    body: str, dialect: Dialect, file: str, options: ReadOptions, *, has_label_na: bool
) -> Sheet:
    """Split lines below the header into cells. With `has_label_na`, only a bare NA is missing."""
    delimiter = dialect.delimiter
    missing_words = MISSING_WORDS
    if has_label_na:
        between = re.escape(delimiter)
        quoted_or_bare_na = rf"({QUOTED})|(?<![^\n{between}])NA(?![^\n{between}])"
        body = re.sub(quoted_or_bare_na, lambda match: match[1] or "#N/A", body)
        missing_words -= {"NA"}
    names = dialect.column_names
    regular = _split_regular(body, dialect, len(names))
    columns, lines = regular or _split_irregular(body, dialect, names, file)

    plain = bool(regular) and not has_label_na
    if dialect.has_row_names:
        _check_row_names(columns, lines, dialect, file, options)
        lacks_a_name = pc.any(pc.is_in(columns[0], pa.array(sorted(MISSING_WORDS)))).as_py()
        plain = plain and not lacks_a_name  # R refuses that
    separator = "" if delimiter == " " else delimiter
    return Sheet(
        names=names,
        cells=lambda position: Cells(columns[position]),
        rows=lines,
        reader=RReader("text", delimiter=separator, skip=dialect.above, plain=plain),
        missing_words=missing_words,
        notes=dialect.notes,
    )


def _splits_alike_in_r(table: str, delimiter: str) -> bool:
    """Return whether R's read.table would find the same cells.

    It opens a quotation in the middle of a cell, keeps quoted padding, and merges runs of spaces.
    """
    if "\x1a" in table[-10:]:
        return False
    if delimiter != " " and '"' not in table:
        return True
    between = rf"\x{ord(delimiter):02x}"
    if delimiter == " ":
        cell = r'"([^"\s]([^"\n]*[^"\s])?)?"|[^"\s]+'
    else:
        cell = rf'"(([^"\s]|"")(([^"\n]|"")*([^"\s]|""))?)?"|[^"\n{between}]*'
    row = f"({cell})({between}({cell}))*"
    whole = pa.array([table], pa.large_string())
    return bool(pc.match_substring_regex(whole, rf"^{row}(\n{row})*\n*$")[0].as_py())


def has_quoted_na(body: str) -> bool:
    return '"' in body and '"NA"' in body  # the first search is the faster


def is_all_quoted(body: str, delimiter: str) -> bool:
    return not re.sub(QUOTED, "", body).strip(delimiter + " \n")


def _split_regular(
    body: str, dialect: Dialect, width: int
) -> tuple[list[pa.Array], pd.Index] | None:
    """Return the columns and line numbers of text with one full row on each line, or else None.

    This is the fast way, and needs standard quoting.
    """
    delimiter = dialect.delimiter
    if '"' in body:
        spaced = delimiter != " " and (f'{delimiter} "' in body or '\n "' in body)
        if spaced or "\\" in body or body.count('"') % 2:
            return None
    keys = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader((body + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=keys, block_size=2**22),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != body.count("\n") + 1:
        return None
    lines = pd.RangeIndex(dialect.body_line, dialect.body_line + table.num_rows, name="line")
    return table.columns, lines


def _split_irregular(
    body: str, dialect: Dialect, names: list[str], file: str
) -> tuple[list[pa.Array], pd.Index]:
    """Return the columns and line numbers of any text, without its blank and comment lines."""
    width = len(names)
    named = max((position + 1 for position, name in enumerate(names) if name.strip()), default=0)
    rows, lines = [], []
    for line, cells in _strict_records(body, dialect, file):
        if len(cells) != width:
            if not "".join(cells).strip() or re.match(_COMMENT, cells[0]):
                continue
            if len(cells) < named or "".join(cells[width:]).strip():
                raise _ragged(file, line, cells, dialect)
            cells = (cells + [""] * width)[:width]
        rows.append(cells)
        lines.append(line)
    columns = [pa.array([row[position] for row in rows], pa.string()) for position in range(width)]
    return columns, pd.Index(np.array(lines, np.int64), name="line")


def _strict_records(body: str, dialect: Dialect, file: str) -> list[tuple[int, list[str]]]:
    """Return each record with its line, or refuse a quotation mark that is not closed."""
    if dialect.delimiter != " ":
        body = re.sub(rf'(?m)" +(?={re.escape(dialect.delimiter)}|$)', '"', body)
    # write.table puts a backslash before a quote where other writers double it.
    for text in (body, body.replace('\\"', '""')):
        try:
            split = records(text, dialect.delimiter, strict=True)
            return [(dialect.body_line + lines.start, cells) for lines, cells in split]
        except BadQuoting as error:
            bad_line = error.args[0]
    content = body.split("\n", bad_line + 1)[bad_line]
    raise InputError(
        f"{file}, line {dialect.body_line + bad_line}: a quotation mark is not closed at the end "
        f"of its cell: {quoted(content)}. Correct the line, or copy the file again if it was cut "
        "short."
    )


def _ragged(file: str, line: int, cells: list[str], dialect: Dialect) -> InputError:
    """Return the error for a line that has too many cells, or too few."""
    width = len(dialect.column_names)
    fix = (
        f"Put quotes around any cell that contains {quoted(dialect.delimiter)}"
        if len(cells) > width
        else "Complete or delete the line, or copy the file again if it was cut short"
    )
    return InputError(
        f"{file}, line {line}: {counted(len(cells), 'cell')} where {width} are expected: "
        f"{quoted(dialect.delimiter.join(cells))}. {fix}. If cells are not separated by "
        f"{quoted(dialect.delimiter)}, pass {option('delimiter')}."
    )


def _check_row_names(
    columns: list[pa.Array], lines: pd.Index, dialect: Dialect, file: str, options: ReadOptions
) -> None:
    """Make sure that the extra cell is a row name and not half of a number such as 0,5."""
    problem = f"{file}, line {lines[0]}: the rows have one cell more than the header"
    first = [name for name in columns[0].to_pylist() if name]
    if len(set(first)) < len(first):
        repeated = Counter(first).most_common(1)[0][0]
        raise InputError(
            f"{problem}, and the first cannot be a row name, as {quoted(repeated)} repeats. Name "
            f"every column, and put quotes around cells that contain {quoted(dialect.delimiter)}."
        )
    if dialect.delimiter != "," or dialect.quoted or options.decimal == ".":
        return
    whole = [pc.all(pc.match_substring_regex(cells, r"^-?\d*$")).as_py() for cells in columns]
    for at in range(len(columns) - 1):
        if whole[at] and whole[at + 1]:
            value = f"{columns[at][0]},{columns[at + 1][0]}"
            raise InputError(
                f"{problem}. If {quoted(value)} is one number, put quotes around such numbers. If "
                f"the first cell is a row name, pass {option('decimal', '.')}."
            )
