"""Finding the header and the wanted columns, and leaving out rows that are not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import median_low, mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rbridge_metrics._errors import InputError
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


def folded(name: str) -> str:
    """A name without its letter case, spacing and Unicode form."""
    visible = name.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def likeliest_header(head: Sequence[Sequence[str]], wanted: Collection[str]) -> HeaderRow | None:
    """The first of the rows that look most like the header; None if all are empty."""
    return max(_candidates(head, wanted), key=lambda row: row[:3], default=None)


def _candidates(head: Sequence[Sequence[str]], wanted: Collection[str]) -> Iterator[HeaderRow]:
    names = {folded(name) for name in wanted}
    filled = {at: n for at, row in enumerate(head) if (n := sum(map(bool, map(str.strip, row))))}
    if not filled:
        return
    body = list(filled)[len(filled) // 2 :]
    width = mode(len(head[at]) for at in body)
    usually_filled = median_low(filled[at] for at in body)

    @cache
    def tally(column: int) -> Counter[str]:
        """A word that repeats down a column is a class, even if a column is wanted by that name."""
        return Counter(row[column] for row in head if column < len(row))

    for at, count in filled.items():
        found = [(column, cell) for column, cell in enumerate(head[at]) if folded(cell) in names]
        matches = len({folded(cell) for column, cell in found if tally(column)[cell] == 1})
        full = count >= max(2, usually_filled - 1)
        yield HeaderRow(matches, full, width - len(head[at]) in (0, 1), at)
        if names and matches == len(names) and full and width == len(head[at]):
            return


def locate(
    wanted: Collection[str], optional: Collection[str], names: Sequence[str], file: str
) -> dict[str, int]:
    """The position of each wanted column: by its exact name, else ignoring case and spaces."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        exact.setdefault(name.strip(), []).append(at)
        loose.setdefault(folded(name), []).append(at)
    if "" in exact:
        loose.setdefault(ROW_NAMES, exact[""][:1])

    positions = {}
    for name in wanted:
        found = exact.get(name) or loose.get(folded(name), [])
        if len(found) > 1:
            raise InputError(
                f"{file} has {len(found)} columns named {listed([names[at] for at in found])} "
                f"(columns {', '.join(str(at + 1) for at in found)}). Rename all but one."
            )
        if found:
            positions[name] = found[0]
        elif name not in optional:
            raise InputError(f"{file} has no column {quoted(name)}. {_hint(name, names)}")
    return positions


def _hint(wrong: str, names: Sequence[str]) -> str:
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
    for at in range(len(sheet.names)):
        kind, role = (str(cell).strip() for cell in sheet.cells(at).values[:2].to_pylist())
        is_a_list_of_classes = " " in kind and str(sheet.cells(at).values[2]) in _classes_in(kind)
        if not (kind in _ORANGES_TYPES or is_a_list_of_classes):
            return 0
        roles.append(role)
    are_roles = all(role == "" or role.split()[0] in _ORANGES_ROLES for role in roles)
    return 2 if are_roles else 1


def _classes_in(listing: str) -> list[str]:
    """A space within a class has a backslash before it. A missing value is empty, or `?`."""
    return [*(name.replace("\\ ", " ") for name in re.split(r"(?<!\\) ", listing)), "", "?"]


def without_oranges_header_rows(sheet: Sheet) -> Sheet:
    count = oranges_header_rows(sheet)
    if not count:
        return sheet
    note = "The rows in which Orange gives each column's type and role were left out."
    return replace(_without(sheet, np.arange(len(sheet.rows)) < count), notes=(*sheet.notes, note))


def refuse_repeated_header(sheet: Sheet, wanted: Collection[int], file: str) -> None:
    """Stacked tables may be folds of one model or different models; only their owner knows."""
    names = header_cells(sheet, wanted)
    if names and (repeated := _rows_equal_to(sheet, names)).any():
        raise repeated_header(f"{file}, {sheet.place(int(repeated.argmax()))}")


def header_cells(sheet: Sheet, wanted: Collection[int]) -> dict[int, str]:
    """The cells by which a second header is known; none if data could equal them by chance."""
    names = {at: name for at in wanted if (name := sheet.names[at].strip())}
    return {} if all(name.isdigit() for name in names.values()) else names


def repeated_header(where: str) -> InputError:
    return InputError(
        f"{where}: the header appears again, as when files are joined. Delete it if the rows "
        "below belong to the same table."
    )


def without_total_row(sheet: Sheet, wanted: Collection[int]) -> Sheet:
    """Leave out a last row that starts with a word such as Total, which no other row has."""
    last = len(sheet.rows) - 1
    for at in range(len(sheet.names) if last > 0 else 0):
        word = sheet.cells(at).values[last].as_py().strip()
        if not word:
            continue
        if folded(word).rstrip(":") not in summary_words(at, wanted):
            break
        total = _rows_equal_to(sheet, {at: word})
        if total.sum() > 1:
            break
        note = f"The summary in {sheet.place(last)} ({quoted(word)}) was left out."
        return replace(_without(sheet, total), notes=(*sheet.notes, note))
    return sheet


def summary_words(column: int, wanted: Collection[int]) -> frozenset[str]:
    """In a wanted column, "average" may well be a class."""
    return TOTAL_WORDS if column in wanted else TOTAL_WORDS | _MEAN_WORDS


def _rows_equal_to(sheet: Sheet, texts: dict[int, str]) -> NDArray[np.bool_]:
    equal = np.ones(len(sheet.rows), bool)
    for at, text in texts.items():
        if equal.any():
            equal &= np.asarray(pc.equal(pc.utf8_trim_whitespace(sheet.cells(at).values), text))
    return equal


def _without(sheet: Sheet, unwanted: NDArray[np.bool_]) -> Sheet:
    kept = ~unwanted

    def cells(at: int) -> Cells:
        column = sheet.cells(at)
        stored = None if column.stored is None else column.stored[kept]
        return Cells(column.values.filter(pa.array(kept)), stored)

    reader = replace(sheet.reader, plain=False)
    return replace(sheet, cells=cells, rows=sheet.rows[kept], reader=reader)
