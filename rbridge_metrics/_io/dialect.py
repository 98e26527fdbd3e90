"""How a text file is laid out: its delimiter, its header, and whether its rows have names."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._io.header import HEAD_ROWS, folded, likeliest_header
from rbridge_metrics._phrases import option, quoted

QUOTED = r'"[^"]*"'
_DELIMITERS = (",", ";", "\t", "|", " ")
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class BadQuoting(Exception):
    """The record that starts on line `args[0]`, counted from 0, has a stray quotation mark."""


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What the first lines say about the rest."""

    delimiter: str
    names: list[str]
    above: int  # lines above the header
    body_line: int  # the first line below the header
    quoted: bool  # the header starts with a quotation mark, as R's does
    has_row_names: bool  # rows have one cell more than the header
    notes: tuple[str, ...]

    @property
    def column_names(self) -> list[str]:
        """A name for each cell of a row, which is empty for a row name."""
        return ["", *self.names] if self.has_row_names else self.names

    def body_of(self, text: str) -> str:
        """Return the text below the header."""
        return text[len(first_lines(text, self.body_line - 1)) :]


class _Attempt(NamedTuple):
    """The first lines, as one delimiter splits them."""

    rank: tuple[object, ...]  # the highest is the likeliest
    delimiter: str
    header_lines: range
    names: list[str]
    below: list[list[str]]


def find_dialect(text: str, file: str, wanted: Collection[str], options: ReadOptions) -> Dialect:
    """Try each delimiter, and take the one that yields the likeliest header."""
    head = first_lines(text, HEAD_ROWS)
    attempts = (_split_by(delimiter, head, wanted) for delimiter in _delimiters(head, options))
    best = max(filter(None, attempts), key=attrgetter("rank"), default=None)
    if best is None:
        raise InputError(f"{file} has no header in its first {HEAD_ROWS} lines.")
    _, delimiter, lines, names, below = best
    is_quoted = head.startswith('"', len(first_lines(head, lines.start)))
    if delimiter == " " and is_quoted:
        below = _with_empty_cells(head.split("\n")[lines.stop :], len(names) + 1) or below

    # R writes no heading above the row names, so each row has one cell more than the header.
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
    return Dialect(
        delimiter=delimiter,
        names=names,
        above=lines.start,
        body_line=lines.stop + 1,
        quoted=is_quoted,
        has_row_names=has_row_names,
        notes=notes,
    )


def _split_by(delimiter: str, head: str, wanted: Collection[str]) -> _Attempt | None:
    """Return the header that a delimiter gives, or None if the lines are empty."""
    rows = list(records(head, delimiter, strict=False))
    header = likeliest_header([cells for _, cells in rows], wanted)
    if header is None:
        return None
    lines, names = rows[header.position]
    below = [cells for _, cells in rows[header.position + 1 :] if any(cells)]
    # A space or a decimal comma may pass for the delimiter, but it cuts through quoted names, or
    # splits only the rows further down.
    has_whole_names = not any('"' in name for name in names)
    is_even = all(len(cells) == len(names) for cells in below)
    rank = (*header.signs, has_whole_names, delimiter != " ", -lines.start, is_even)
    return _Attempt(rank=rank, delimiter=delimiter, header_lines=lines, names=names, below=below)


def first_lines(text: str, count: int) -> str:
    """Return the first `count` lines, without splitting the rest."""
    end = 0
    for _ in range(count):
        end = text.find("\n", end) + 1 or len(text)
    return text[:end]


def records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[range, list[str]]]:
    """Yield the lines that each record covers, from 0, and its cells. A space stands
    for any run.
    """
    if delimiter == " ":
        if "\t" in text:
            text = re.sub(rf"({QUOTED})|\t", lambda match: match[1] or " ", text)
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
    """Return the delimiters to try: the user's, the one that Excel's first line
    declares, or all.
    """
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
    """Return the rows if single spaces part each into `width` cells, as with
    write.table(na = "").
    """
    rows = [re.sub(QUOTED, lambda match: match[0].replace(" ", "_"), line) for line in lines]
    split = [row.split(" ") for row in rows if row]
    return split if all(len(cells) == width and cells[0] for cells in split) else []


def _may_be_row_names(rows: list[list[str]], names: list[str], wanted: Collection[str]) -> bool:
    """Return whether rows that end in a delimiter may be named rows whose last column is empty."""
    distinct = len({cells[0] for cells in rows}) == len(rows)
    return distinct and folded(names[-1]) not in map(folded, wanted)
