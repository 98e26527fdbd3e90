"""Finds the header and the wanted columns, and leaves out rows that are not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from operator import attrgetter
from statistics import median_low, mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rbridge_metrics._errors import InputError, MissingColumnError
from rbridge_metrics._io.content import Cells, Sheet
from rbridge_metrics._phrases import listed, quoted, suggestion

HEAD_ROWS = 200
ROW_NAMES = "rownames"

TOTAL_WORDS = frozenset(["total", "totals", "grand total", "sum"])
_ORANGES_TYPES = ("continuous", "discrete", "string", "time")
_ORANGES_ROLES = ("class", "meta", "weight", "ignore")
_MEAN_WORDS = frozenset(["mean", "average"])


class HeaderRow(NamedTuple):
    """A row that may be the header, and the signs that it is, strongest first."""

    matches: int  # wanted names in it
    full: bool  # names nearly every column that the rows below fill
    fits: bool  # as wide as the rows below, or one narrower, as with R's row names
    position: int

    @property
    def signs(self) -> tuple[int, bool, bool]:
        return self.matches, self.full, self.fits


def folded(name: str) -> str:
    """Return a name without its letter case, spacing and Unicode form."""
    visible = name.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def likeliest_header(head: Sequence[Sequence[str]], wanted: Collection[str]) -> HeaderRow | None:
    """Return the first of the rows that look most like the header, or None if all are empty."""
    return max(_candidates(head, wanted), key=attrgetter("signs"), default=None)


def _candidates(head: Sequence[Sequence[str]], wanted: Collection[str]) -> Iterator[HeaderRow]:
    """Yield each row that is not empty, until one is beyond doubt."""
    names = {folded(name) for name in wanted}
    cells_in_row = [sum(1 for cell in row if cell.strip()) for row in head]
    filled = [position for position, count in enumerate(cells_in_row) if count]
    if not filled:
        return
    lower_half = filled[len(filled) // 2 :]  # these are surely rows of the table
    width = mode(len(head[position]) for position in lower_half)
    usually_filled = median_low(cells_in_row[position] for position in lower_half)

    @cache
    def tally(column: int) -> Counter[str]:
        return Counter(row[column] for row in head if column < len(row))

    for position in filled:
        row = head[position]
        # A word that repeats down a column is a class, even if a column is wanted by that name.
        matches = {
            folded(cell)
            for column, cell in enumerate(row)
            if folded(cell) in names and tally(column)[cell] == 1
        }
        full = cells_in_row[position] >= max(2, usually_filled - 1)
        yield HeaderRow(
            matches=len(matches), full=full, fits=width - len(row) in (0, 1), position=position
        )
        if names and matches == names and full and width == len(row):
            return


def locate(
    wanted: Collection[str], optional: Collection[str], names: Sequence[str], file: str
) -> dict[str, int]:
    """Return each wanted column's position: by its exact name, or else ignoring case and spaces."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        exact.setdefault(name.strip(), []).append(position)
        loose.setdefault(folded(name), []).append(position)
    if "" in exact:
        loose.setdefault(ROW_NAMES, exact[""][:1])

    positions = {}
    for name in wanted:
        namesakes = exact.get(name) or loose.get(folded(name), [])
        if len(namesakes) > 1:
            spellings = listed([names[position] for position in namesakes])
            numbers = ", ".join(str(position + 1) for position in namesakes)
            raise InputError(
                f"{file} has {len(namesakes)} columns named {spellings} (columns {numbers}). "
                "Rename all but one."
            )
        if namesakes:
            positions[name] = namesakes[0]
        elif name not in optional:
            raise MissingColumnError(f"{file} has no column {quoted(name)}. {_hint(name, names)}")
    return positions


def _hint(wrong: str, names: Sequence[str]) -> str:
    """Return advice for a column's name that the file lacks."""
    choices = [name.strip() for name in names if name.strip()]
    if not choices:
        return "Its columns have no names."
    hint = suggestion(wrong, choices)
    if any(name.lstrip("-").replace(".", "", 1).isdigit() for name in choices):
        hint += " If these are values, add a header that names the columns."
    return hint


def without_empty_rows(sheet: Sheet) -> Sheet:
    """Leave out the rows that are empty in every column."""
    empty = _rows_equal_to(sheet, dict.fromkeys(range(len(sheet.names)), ""))
    return _without(sheet, empty) if empty.any() else sheet


def oranges_header_rows(sheet: Sheet) -> int:
    """Return how many rows below the names give each column's type and role, as Orange writes them.

    The row of roles is empty, and so is gone already, where no column has one.
    """
    if len(sheet.rows) < 3:
        return 0
    roles = []
    for column in range(len(sheet.names)):
        kind, role = (str(cell).strip() for cell in sheet.cells(column).values[:2].to_pylist())
        is_a_list_of_classes = " " in kind and str(sheet.cells(column).values[2]) in _classes_in(
            kind
        )
        if not (kind in _ORANGES_TYPES or is_a_list_of_classes):
            return 0
        roles.append(role)
    are_roles = all(role == "" or role.split()[0] in _ORANGES_ROLES for role in roles)
    return 2 if are_roles else 1


def _classes_in(listing: str) -> list[str]:
    """Return the cells that Orange's list of classes allows.

    A space within a class has a backslash before it. A missing value is empty, or `?`.
    """
    return [*(name.replace("\\ ", " ") for name in re.split(r"(?<!\\) ", listing)), "", "?"]


def without_oranges_header_rows(sheet: Sheet) -> Sheet:
    count = oranges_header_rows(sheet)
    if not count:
        return sheet
    note = "The rows in which Orange gives each column's type and role were left out."
    return replace(_without(sheet, np.arange(len(sheet.rows)) < count), notes=(*sheet.notes, note))


def refuse_repeated_header(sheet: Sheet, wanted: Collection[int], file: str) -> None:
    """Refuse tables that are stacked. Only their owner knows if they are folds or other models."""
    names = _header_cells(sheet, wanted)
    if names and (repeated := _rows_equal_to(sheet, names)).any():
        raise InputError(
            f"{file}, {sheet.location(int(repeated.argmax()))}: the header appears again, as when "
            "files are joined. Delete it if the rows below belong to the same table."
        )


def _header_cells(sheet: Sheet, wanted: Collection[int]) -> dict[int, str]:
    """Return the cells by which a second header is known, or none if data could equal them."""
    names = {at: name for at in wanted if (name := sheet.names[at].strip())}
    return {} if all(name.isdigit() for name in names.values()) else names


def without_total_row(sheet: Sheet, wanted: Collection[int]) -> Sheet:
    """Leave out a last row that sums up the others."""
    word = total_rows_word(sheet, wanted)
    if word is None:
        return sheet
    last = len(sheet.rows) - 1
    note = f"The summary in {sheet.location(last)} ({quoted(word)}) was left out."
    kept = _without(sheet, np.arange(len(sheet.rows)) == last)
    return replace(kept, notes=(*sheet.notes, note))


def total_rows_word(sheet: Sheet, wanted: Collection[int]) -> str | None:
    """Return the word, such as Total, with which the last row starts, if no other row has it."""
    if len(sheet.rows) < 2:
        return None
    for column in range(len(sheet.names)):
        word: str = sheet.cells(column).values[-1].as_py().strip()
        if not word:
            continue
        # In a wanted column, "average" may well be a class.
        words = TOTAL_WORDS if column in wanted else TOTAL_WORDS | _MEAN_WORDS
        is_a_total = folded(word).rstrip(":") in words
        return word if is_a_total and _rows_equal_to(sheet, {column: word}).sum() <= 1 else None
    return None


def _rows_equal_to(sheet: Sheet, texts: dict[int, str]) -> NDArray[np.bool_]:
    """Return which rows have these texts, which are given by column."""
    equal = np.ones(len(sheet.rows), bool)
    for column, text in texts.items():
        if equal.any():
            equal &= np.asarray(pc.equal(pc.utf8_trim_whitespace(sheet.cells(column).values), text))
    return equal


def _without(sheet: Sheet, unwanted: NDArray[np.bool_]) -> Sheet:
    kept = ~unwanted

    def cells(position: int) -> Cells:
        column = sheet.cells(position)
        stored = None if column.stored is None else column.stored[kept]
        return Cells(column.values.filter(pa.array(kept)), stored)

    reader = replace(sheet.reader, plain=False)
    return replace(sheet, cells=cells, rows=sheet.rows[kept], reader=reader)
