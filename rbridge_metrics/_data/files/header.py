"""Finding the header among a file's first rows, and the wanted columns in the header."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from statistics import median_low, mode
from typing import NamedTuple

from rbridge_metrics._errors import InputError, listed, quoted, suggestion

HEAD_ROWS = 200
ROW_NAMES = "rownames"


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
