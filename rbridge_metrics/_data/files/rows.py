"""Rows of a text file or worksheet that are not data: empty rows, totals, a second header."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rbridge_metrics._data.files.header import folded
from rbridge_metrics._data.files.records import Cells, Sheet
from rbridge_metrics._errors import InputError, quoted

TOTAL_WORDS = frozenset(["total", "totals", "grand total", "sum"])
_MEAN_WORDS = frozenset(["mean", "average"])


def without_empty_rows(sheet: Sheet) -> Sheet:
    """Leave out the rows that are empty in every column."""
    empty = _rows_equal_to(sheet, dict.fromkeys(range(len(sheet.names)), ""))
    return _without(sheet, empty) if empty.any() else sheet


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
