"""Reads the counts of a confusion table from a sheet, without its captions and margins."""

from collections import Counter

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.cells import ColumnReader
from rbridge_metrics._io.content import Sheet
from rbridge_metrics._io.header import TOTAL_WORDS, folded
from rbridge_metrics._phrases import quoted

_MARGIN_WORDS = TOTAL_WORDS | {"all", "row total", "column total"}
_SHAPE = (
    "A confusion table has class labels along its first row and down its first column, "
    "and a count in every other cell."
)


def labelled_counts(sheet: Sheet, file: str, decimal: str | None) -> tuple[pd.DataFrame, list[str]]:
    """Return the counts without their margins, and notes on what was done."""

    def column(position: int) -> ColumnReader:
        return ColumnReader(
            sheet=sheet,
            position=position,
            name=sheet.names[position].strip(),
            file=file,
            stated_decimal=decimal,
        )

    filled = {position: column(position).read("label") for position in range(len(sheet.names))}
    used = [
        position
        for position, cells in filled.items()
        if cells.notna().any() or sheet.names[position].strip()
    ]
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
    columns = [column(position) for position in top]
    counts = pd.concat([cells.read("number") for cells in columns], axis=1)
    if any(cells.notes for cells in columns):
        raise InputError(f"{file} holds percentages. A confusion table needs the counts.")
    gaps = counts.isna().any(axis=1) | filled[side].isna()
    if gaps.any():
        raise InputError(f"{file}, {sheet.location(int(gaps.argmax()))}: a cell is empty. {_SHAPE}")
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
    """Return the counts without a last row of sums, and a note if it had one."""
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
