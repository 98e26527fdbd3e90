"""Reads numbers from an engine's column of text, as our own reader would.

That reader is shown the first cells, and examples of every form that the rest take. It decides
whether they are numbers and with which decimal mark, and the engine then applies its decision.
"""

from dataclasses import dataclass

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.backends import LazyFrame, collect_arrow, trimmed
from rbridge_metrics._io.cells import ColumnReader
from rbridge_metrics._io.content import (
    MISSING_NUMBER_WORDS,
    Cells,
    Role,
    RReader,
    Sheet,
    numbered_rows,
)
from rbridge_metrics._io.written_numbers import respellings
from rbridge_metrics._phrases import quoted

_FIRST_CELLS = 2000
_MOST_EXAMPLES = 5000
_FEW_VALUES = 200
# Numbers whose mark cannot separate thousands. They are the bulk, and all of one form.
_ORDINARY = r"^-?(0[{0}]\d+|[1-9]\d*[{0}](\d\d?|\d\d\d\d+))$"


@dataclass(frozen=True)
class TextReader:
    """An engine's columns of text."""

    frame: LazyFrame
    file: str
    head: Sheet | None  # the first lines of a text file
    decimal: str | None

    def read(self, name: str, role: Role, shown: str) -> tuple[nw.Expr, list[str]]:
        """Return a column of text as labels or numbers, and our reader's notes on it."""
        text = nw.col(name)
        if role == "label":
            return text, []
        cells, is_exhaustive = _examples(self.frame.select(cell=text))
        sheet = self._sheet_ending_in(cells)
        reader = ColumnReader(
            sheet=sheet,
            position=len(sheet.names) - 1,
            name=shown,
            file=self.file,
            stated_decimal=self.decimal,
        )
        if reader.read(role).dtype.kind != "f":
            return text, []
        if not is_exhaustive:
            raise InputError(
                f"{self.file}: the numbers in {quoted(shown)} are written in too many ways for an "
                "engine to check. Write them as plain numbers."
            )
        return _as_number(text, cells, reader), reader.notes

    def _sheet_ending_in(self, cells: pa.Array) -> Sheet:
        """Return the cells beside the file's other columns, which may show its decimal mark."""
        head = self.head
        if head is None:
            return Sheet(
                [""], lambda _: Cells(cells), numbered_rows(_FIRST_CELLS), RReader("parquet")
            )
        return Sheet(
            [*head.names, ""],
            lambda at: head.cells(at) if at < len(head.names) else Cells(cells),
            head.rows[:_FIRST_CELLS],
            head.reader,
        )


def _as_number(text: nw.Expr, examples: pa.Array, reader: ColumnReader) -> nw.Expr:
    """Return text as numbers, by only the steps that the examples call for, as each costs time."""
    bare = pc.utf8_trim_whitespace(examples)
    if not bare.equals(examples):
        text = trimmed(text)
    if words := MISSING_NUMBER_WORDS.intersection(bare.to_pylist()):
        text = nw.when(~text.is_in(sorted(words))).then(text)
    if reader.is_ornate:
        for pattern, plain in respellings(reader.decimal or "."):
            text = text.str.replace_all(pattern, plain)
    elif reader.decimal == ",":
        text = text.str.replace_all(",", ".", literal=True)
    return text.cast(nw.Float64)


def _examples(frame: LazyFrame) -> tuple[pa.Array, bool]:
    """Return the first cells with every other value, or else every other form; and whether that is
    all.
    """
    parts = [_cells(frame.head(_FIRST_CELLS))]
    if len(parts[0].unique()) <= _FEW_VALUES:
        parts.append(_cells(frame.unique().head(_MOST_EXAMPLES + 1)).sort())
        if len(parts[1]) <= _MOST_EXAMPLES:
            return _joined(parts), True
    # Whether a cell is a number, and which mark it shows, rests on the places of its digits and on
    # whether the first is 0. So the least and the greatest of a form speak for all of it.
    cell = nw.col("cell")
    form = cell.str.replace_all("[0-9]", "0")
    for mark in ",.":  # no other form has a 1
        form = (
            nw.when(cell.str.contains(_ORDINARY.format(mark)))
            .then(nw.lit(f"1{mark}"))
            .otherwise(form)
        )
    ends = frame.with_columns(form=form).group_by("form").agg(low=cell.min(), high=cell.max())
    table = collect_arrow(ends.head(_MOST_EXAMPLES + 1)).sort_by("form")
    parts += [table[end].combine_chunks().cast(pa.string()) for end in ("low", "high")]
    return _joined(parts), len(table) <= _MOST_EXAMPLES


def _cells(frame: LazyFrame) -> pa.Array:
    return collect_arrow(frame).column(0).cast(pa.string()).combine_chunks()


def _joined(parts: list[pa.Array]) -> pa.Array:
    """Join the parts, without repeats of the first cells, which would make amounts look like
    classes.
    """
    first, rest = parts[0], pa.concat_arrays(parts[1:]).unique()
    return pa.concat_arrays([first, rest.filter(pc.invert(pc.is_in(rest, first)))])
