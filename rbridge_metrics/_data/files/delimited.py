"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rbridge_metrics._data.files.header import HEAD_ROWS, likeliest_header
from rbridge_metrics._data.files.records import MISSING_WORDS, Cells, ReadOptions, RReader, Sheet
from rbridge_metrics._errors import InputError, counted, option, quoted

_DELIMITERS = (",", ";", "\t", "|", " ")
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_QUOTED = r'"[^"]*"'


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    names: list[str]
    above: int  # lines above the header
    body_line: int  # the first line below the header
    has_row_names: bool  # rows have one cell more than the header
    quoted: bool  # the header starts with a quotation mark


def read(
    text: str, encoding: str, file: str, wanted: Collection[str], options: ReadOptions
) -> Sheet:
    """Split text into columns of text. The wanted names tell the header and the delimiter."""
    layout = _find_layout(_first_lines(text, HEAD_ROWS), file, wanted, options)
    delimiter = layout.delimiter
    body = text[len(_first_lines(text, layout.body_line - 1)) :].rstrip("\n\x1a")
    missing_words = MISSING_WORDS
    if _has_label_na(body, delimiter):
        bare_na = rf"({_QUOTED})|(?<![^\n{re.escape(delimiter)}])NA(?![^\n{re.escape(delimiter)}])"
        body = re.sub(bare_na, lambda found: found[1] or "#N/A", body)
        missing_words -= {"NA"}

    names = [""] * layout.has_row_names + layout.names
    regular = _split_regular(body, layout, len(names))
    columns, lines = regular or _split_irregular(body, layout, names, file)
    if layout.has_row_names:
        _check_row_names(columns, lines, layout, file, options)
    plain = bool(regular) and "NA" in missing_words
    separator = "" if delimiter == " " else delimiter
    reader = RReader("text", delimiter=separator, skip=layout.above, encoding=encoding, plain=plain)
    return Sheet(names, lambda at: Cells(columns[at]), lines, reader, missing_words)


def _first_lines(text: str, count: int) -> str:
    end = 0
    for _ in range(count):
        end = text.find("\n", end) + 1 or len(text)
    return text[:end]


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[range, list[str]]]:
    """Each record's cells and the lines it covers, from 0. Bad quoting raises with its line."""
    lines = io.StringIO(text)
    reader = csv.reader(
        (line.replace("\t", " ").strip() + "\n" for line in lines) if delimiter == " " else lines,
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
    )
    start = 0
    try:
        for cells in reader:
            yield range(start, reader.line_num), cells
            start = reader.line_num
    except csv.Error:
        if strict:
            raise csv.Error(start) from None


def _find_layout(head: str, file: str, wanted: Collection[str], options: ReadOptions) -> _Layout:
    layouts = []
    for delimiter in _delimiters(head, options):
        records = list(_records(head, delimiter, strict=False))
        header = likeliest_header([cells for _, cells in records], wanted)
        if header is None:
            continue
        lines, names = records[header.position]
        below = [cells for _, cells in records[header.position + 1 :] if any(cells)]
        wider = [cells for cells in below if len(cells) == len(names) + 1]
        has_row_names = 2 * len(wider) > len(below) and any(cells[-1].strip() for cells in wider)
        # A delimiter that occurs inside cells, as a space or a decimal comma does, splits the
        # header and the rows unevenly, or splits only rows further down.
        inner_quotes = any('"' in name for name in names)
        rank = (*header[:3], not inner_quotes, delimiter != " ", -lines.start, not has_row_names)
        is_quoted = head.startswith('"', len(_first_lines(head, lines.start)))
        layout = _Layout(delimiter, names, lines.start, lines.stop + 1, has_row_names, is_quoted)
        layouts.append((rank, layout))
    if not layouts:
        raise InputError(f"{file} has no header in its first {HEAD_ROWS} lines.")
    return max(layouts, key=lambda ranked: ranked[0])[1]


def _delimiters(head: str, options: ReadOptions) -> tuple[str, ...]:
    if options.delimiter is None:
        declared = re.match(r'"?sep=([^"\n])', head, re.IGNORECASE)
        return (declared[1],) if declared and declared[1].isascii() else _DELIMITERS
    delimiter = _DELIMITER_NAMES.get(options.delimiter.lower(), options.delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(
            f'{option("delimiter")} must be one character such as ";", or "tab" or "space", '
            f"not {quoted(options.delimiter)}."
        )
    return (delimiter,)


def _has_label_na(body: str, delimiter: str) -> bool:
    """R quotes the label NA and not a missing value. A writer that quotes all cannot tell us."""
    return (
        '"' in body and '"NA"' in body and bool(re.sub(_QUOTED, "", body).strip(delimiter + " \n"))
    )


def _split_regular(
    body: str, layout: _Layout, width: int
) -> tuple[list[pa.Array], pd.Index] | None:
    """The fast way, for text with one full row on each line and standard quoting."""
    delimiter = layout.delimiter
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
    lines = pd.RangeIndex(layout.body_line, layout.body_line + table.num_rows, name="line")
    return table.columns, lines


def _split_irregular(
    body: str, layout: _Layout, names: list[str], file: str
) -> tuple[list[pa.Array], pd.Index]:
    width = len(names)
    named = max((at + 1 for at, name in enumerate(names) if name.strip()), default=0)
    rows, lines = [], []
    for line, cells in _strict_records(body, layout, file):
        if len(cells) != width:
            if not "".join(cells).strip() or cells[0].startswith("#"):
                continue
            if len(cells) < named or "".join(cells[width:]).strip():
                raise _ragged(file, line, cells, layout)
            cells = (cells + [""] * width)[:width]
        rows.append(cells)
        lines.append(line)
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(width)]
    return columns, pd.Index(np.array(lines, np.int64), name="line")


def _strict_records(body: str, layout: _Layout, file: str) -> list[tuple[int, list[str]]]:
    if layout.delimiter != " ":
        body = re.sub(rf'(?m)" +(?={re.escape(layout.delimiter)}|$)', '"', body)
    # write.table puts a backslash before a quote where other writers double it.
    for text in (body, body.replace('\\"', '""')):
        try:
            records = _records(text, layout.delimiter, strict=True)
            return [(layout.body_line + lines.start, cells) for lines, cells in records]
        except csv.Error as error:
            at = error.args[0]
    content = next(islice(io.StringIO(body), at, None)).rstrip()
    raise InputError(
        f"{file}, line {layout.body_line + at}: a quotation mark is not closed at the end of its "
        f"cell: {quoted(content)}. Mend the line, or copy the file again if it was cut short."
    )


def _ragged(file: str, line: int, cells: list[str], layout: _Layout) -> InputError:
    width = len(layout.names) + layout.has_row_names
    fix = (
        f"Put quotes around any cell that contains {quoted(layout.delimiter)}"
        if len(cells) > width
        else "Complete or delete the line, or copy the file again if it was cut short"
    )
    return InputError(
        f"{file}, line {line}: {counted(len(cells), 'cell')} where {width} are expected: "
        f"{quoted(layout.delimiter.join(cells))}. {fix}. If cells are not separated by "
        f"{quoted(layout.delimiter)}, pass {option('delimiter')}."
    )


def _check_row_names(
    columns: list[pa.Array], lines: pd.Index, layout: _Layout, file: str, options: ReadOptions
) -> None:
    """Make sure that the extra cell is a row name and not half of a number such as 0,5."""
    problem = f"{file}, line {lines[0]}: the rows have one cell more than the header"
    first = [name for name in columns[0].to_pylist() if name]
    if len(set(first)) < len(first):
        repeated = Counter(first).most_common(1)[0][0]
        raise InputError(
            f"{problem}, and the first cannot be a row name, as {quoted(repeated)} repeats. Name "
            f"every column, and put quotes around any cell that contains {quoted(layout.delimiter)}."
        )
    if layout.delimiter != "," or layout.quoted or options.decimal == ".":
        return
    whole = [pc.all(pc.match_substring_regex(cells, r"^-?\d*$")).as_py() for cells in columns]
    for at in range(len(columns) - 1):
        if whole[at] and whole[at + 1]:
            value = f"{columns[at][0]},{columns[at + 1][0]}"
            raise InputError(
                f"{problem}. If {quoted(value)} is one number, put quotes around such numbers. If "
                f"the first cell is a row name, pass {option('decimal', '.')}."
            )
