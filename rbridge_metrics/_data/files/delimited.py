"""CSV, TSV and space-separated text."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rbridge_metrics._data.files.dialect import (
    QUOTED,
    BadQuoting,
    Dialect,
    find_dialect,
    first_lines,
    records,
)
from rbridge_metrics._data.files.records import MISSING_WORDS, Cells, ReadOptions, RReader, Sheet
from rbridge_metrics._errors import InputError, counted, option, quoted

_COMMENT = r"#+(\s|$)"  # not #N/A, nor an id such as #12


def read(
    text: str, encoding: str, file: str, wanted: Collection[str], options: ReadOptions
) -> Sheet:
    """Split text into columns of text. The wanted names tell the header and the delimiter."""
    dialect = find_dialect(text, file, wanted, options)
    delimiter = dialect.delimiter
    body = text[len(first_lines(text, dialect.body_line - 1)) :].rstrip("\n\x1a")
    missing_words = MISSING_WORDS
    if _has_label_na(body, delimiter):
        bare_na = rf"({QUOTED})|(?<![^\n{re.escape(delimiter)}])NA(?![^\n{re.escape(delimiter)}])"
        body = re.sub(bare_na, lambda found: found[1] or "#N/A", body)
        missing_words -= {"NA"}

    names = [""] * dialect.has_row_names + dialect.names
    regular = _split_regular(body, dialect, len(names))
    columns, lines = regular or _split_irregular(body, dialect, names, file)
    if dialect.has_row_names:
        _check_row_names(columns, lines, dialect, file, options)
    table = text[len(first_lines(text, dialect.above)) :]
    plain = bool(regular) and "NA" in missing_words and _splits_alike_in_r(table, delimiter)
    if plain and dialect.has_row_names:  # R refuses a missing one
        plain = not pc.any(pc.is_in(columns[0], pa.array(sorted(MISSING_WORDS)))).as_py()
    separator = "" if delimiter == " " else delimiter
    reader = RReader(
        "text", delimiter=separator, skip=dialect.above, encoding=encoding, plain=plain
    )
    return Sheet(names, lambda at: Cells(columns[at]), lines, reader, missing_words, dialect.notes)


def _splits_alike_in_r(table: str, delimiter: str) -> bool:
    """read.table opens a quotation in mid-cell, keeps quoted padding and merges runs of spaces."""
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


def _has_label_na(body: str, delimiter: str) -> bool:
    """R quotes the label NA and not a missing value. A writer that quotes all cannot tell us."""
    return '"' in body and '"NA"' in body and not is_all_quoted(body, delimiter)


def is_all_quoted(body: str, delimiter: str) -> bool:
    return not re.sub(QUOTED, "", body).strip(delimiter + " \n")


def _split_regular(
    body: str, dialect: Dialect, width: int
) -> tuple[list[pa.Array], pd.Index] | None:
    """The fast way, for text with one full row on each line and standard quoting."""
    delimiter = dialect.delimiter
    if '"' in body:
        spaced = delimiter != " " and (f'{delimiter} "' in body or '\n "' in body)
        if spaced or "\\" in body or body.count('"') % 2:
            return None
    keys = [str(at) for at in range(width)]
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
    width = len(names)
    named = max((at + 1 for at, name in enumerate(names) if name.strip()), default=0)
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
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(width)]
    return columns, pd.Index(np.array(lines, np.int64), name="line")


def _strict_records(body: str, dialect: Dialect, file: str) -> list[tuple[int, list[str]]]:
    if dialect.delimiter != " ":
        body = re.sub(rf'(?m)" +(?={re.escape(dialect.delimiter)}|$)', '"', body)
    # write.table puts a backslash before a quote where other writers double it.
    for text in (body, body.replace('\\"', '""')):
        try:
            split = records(text, dialect.delimiter, strict=True)
            return [(dialect.body_line + lines.start, cells) for lines, cells in split]
        except BadQuoting as error:
            at = error.args[0]
    content = body.split("\n", at + 1)[at]
    raise InputError(
        f"{file}, line {dialect.body_line + at}: a quotation mark is not closed at the end of its "
        f"cell: {quoted(content)}. Correct the line, or copy the file again if it was cut short."
    )


def _ragged(file: str, line: int, cells: list[str], dialect: Dialect) -> InputError:
    width = len(dialect.names) + dialect.has_row_names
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
