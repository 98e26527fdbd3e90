"""CSV, TSV and space-separated text: how it is laid out, and its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import MISSING_WORDS, Cells, ReadOptions, RReader, Sheet
from rbridge_metrics._io.header import HEAD_ROWS, folded, likeliest_header
from rbridge_metrics._phrases import counted, option, quoted

QUOTED = r'"[^"]*"'
_DELIMITERS = (",", ";", "\t", "|", " ")
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

_COMMENT = r"#+(\s|$)"  # not #N/A, nor an id such as #12


class BadQuoting(Exception):
    """The record that starts on line `args[0]`, counted from 0, has a stray quotation mark."""


@dataclass(frozen=True)
class Dialect:
    """What the first lines say about the rest."""

    delimiter: str
    names: list[str]
    above: int  # lines above the header
    body_line: int  # the first line below the header
    quoted: bool  # the header starts with a quotation mark, as R's does
    has_row_names: bool  # rows have one cell more than the header
    notes: tuple[str, ...]


def find_dialect(text: str, file: str, wanted: Collection[str], options: ReadOptions) -> Dialect:
    """Try each delimiter, and take the one that yields the likeliest header."""
    head = first_lines(text, HEAD_ROWS)
    ranked = []
    for delimiter in _delimiters(head, options):
        rows = list(records(head, delimiter, strict=False))
        if header := likeliest_header([cells for _, cells in rows], wanted):
            lines, names = rows[header.position]
            below = [cells for _, cells in rows[header.position + 1 :] if any(cells)]
            # A space or a decimal comma may pass for the delimiter, but it cuts through quoted
            # names, or splits only the rows further down.
            whole_names = not any('"' in name for name in names)
            even = all(len(cells) == len(names) for cells in below)
            rank = (*header[:3], whole_names, delimiter != " ", -lines.start, even)
            ranked.append((rank, delimiter, lines, names, below))
    if not ranked:
        raise InputError(f"{file} has no header in its first {HEAD_ROWS} lines.")
    _, delimiter, lines, names, below = max(ranked, key=lambda entry: entry[0])

    is_quoted = head.startswith('"', len(first_lines(head, lines.start)))
    if delimiter == " " and is_quoted:
        below = _with_empty_cells(head.split("\n")[lines.stop :], len(names) + 1) or below
    wider = [cells for cells in below if len(cells) == len(names) + 1]
    mostly_wider = 2 * len(wider) > len(below)
    has_row_names = mostly_wider and any(cells[-1].strip() for cells in wider)
    notes: tuple[str, ...] = ()
    if mostly_wider and not has_row_names and _may_be_row_names(wider, names, wanted):
        if is_quoted:
            raise InputError(
                f"{file}, line {lines.stop + 1}: the rows have one cell more than the header, and "
                "their last cell is empty. If the first cell is a row name, add a name for it at "
                "the start of the header; if not, add one at the end."
            )
        notes = ("The rows end in an empty cell that the header lacks, and it was ignored.",)
    return Dialect(delimiter, names, lines.start, lines.stop + 1, is_quoted, has_row_names, notes)


def first_lines(text: str, count: int) -> str:
    """The first `count` lines, without splitting the rest."""
    end = 0
    for _ in range(count):
        end = text.find("\n", end) + 1 or len(text)
    return text[:end]


def records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[range, list[str]]]:
    """The lines that each record covers, from 0, and its cells. A space stands for any run."""
    if delimiter == " ":
        if "\t" in text:
            text = re.sub(rf"({QUOTED})|\t", lambda found: found[1] or " ", text)
        text = "\n".join(line.strip(" ") for line in text.split("\n"))
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    start = 0
    try:
        for cells in reader:
            yield range(start, reader.line_num), cells
            start = reader.line_num
    except csv.Error:
        if strict:
            raise BadQuoting(start) from None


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


def _with_empty_cells(lines: list[str], width: int) -> list[list[str]]:
    """The rows if single spaces part each into `width` cells, as write.table(na = "") does."""
    rows = [re.sub(QUOTED, lambda found: found[0].replace(" ", "_"), line) for line in lines]
    split = [row.split(" ") for row in rows if row]
    return split if all(len(cells) == width and cells[0] for cells in split) else []


def _may_be_row_names(rows: list[list[str]], names: list[str], wanted: Collection[str]) -> bool:
    """Rows that end in a delimiter look the same as named rows whose last column is empty."""
    distinct = len({cells[0] for cells in rows}) == len(rows)
    return distinct and folded(names[-1]) not in map(folded, wanted)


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
