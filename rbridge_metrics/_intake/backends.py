"""What differs between DuckDB, Polars and Spark, so that columns get their values as in memory.

For a file's text, our own reader decides what the cells are. It is shown the first cells and
examples of every form that the rest take, and the engine then applies its decision.
"""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.cells import ColumnReader, respellings
from rbridge_metrics._io.content import (
    MISSING_NUMBER_WORDS,
    Cells,
    Role,
    RReader,
    Sheet,
    numbered_rows,
)
from rbridge_metrics._phrases import quoted

LazyFrame = nw.LazyFrame[Any]
POSITION, RANDOM_KEY = "row_position", "random_key"
RANDOM_KEYS = 2**31 - 1
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that Python and Arrow strip
# Where the shortest digits of a float32 are a close call, DuckDB prints them all.
_WIDENED_IN_DUCKDB = """CASE
    WHEN length({0}::VARCHAR) < 9 OR {0}::VARCHAR::DOUBLE <> {0}::DOUBLE THEN {0}::VARCHAR
    WHEN printf('%.6g', {0})::FLOAT = {0} THEN printf('%.6g', {0})
    WHEN printf('%.7g', {0})::FLOAT = {0} THEN printf('%.7g', {0})
    WHEN printf('%.8g', {0})::FLOAT = {0} THEN printf('%.8g', {0})
    ELSE printf('%.9g', {0}) END::DOUBLE AS {0}"""

_FIRST_CELLS = 2000
_MOST_EXAMPLES = 5000
_FEW_VALUES = 200
# Numbers whose mark cannot separate thousands. They are the bulk, and all of one form.
_ORDINARY = r"^-?(0[{0}]\d+|[1-9]\d*[{0}](\d\d?|\d\d\d\d+))$"


def engine_name(frame: LazyFrame) -> str:
    kind = frame.implementation
    return "DuckDB" if kind.is_duckdb() else "Polars" if kind.is_polars() else "Spark"


def with_plain_names(frame: LazyFrame) -> LazyFrame:
    """Columns c0, c1, ...: users' names stay out of queries, where a dot has a meaning."""
    names = frame.collect_schema().names()
    plain, native = [f"c{place}" for place in range(len(names))], frame.to_native()
    if frame.implementation.is_duckdb():
        renamed = native.project(", ".join(f"#{k} AS {name}" for k, name in enumerate(plain, 1)))
    elif frame.implementation.is_polars():
        renamed = native.rename(dict(zip(names, plain, strict=True)))
    else:
        renamed = native.toDF(*plain)
    return nw.from_native(renamed)  # type: ignore[no-any-return]


def with_floats_widened(frame: LazyFrame) -> LazyFrame:
    """Each float32 as the double that it prints as, as `frames.widened` has it."""
    schema = frame.collect_schema()
    singles = [name for name, dtype in schema.items() if dtype == nw.Float32]
    if not singles:
        return frame
    if not frame.implementation.is_duckdb():
        return frame.with_columns(*(as_printed(nw.col(name)) for name in singles))
    columns = (_WIDENED_IN_DUCKDB.format(name) if name in singles else name for name in schema)
    return nw.from_native(frame.to_native().project(", ".join(columns)))  # type: ignore[no-any-return]


def as_printed(number: nw.Expr) -> nw.Expr:
    """A float32 or a decimal as the double nearest to its digits."""
    return number.cast(nw.String).cast(nw.Float64)


def trimmed(text: nw.Expr) -> nw.Expr:
    """By a pattern, since DuckDB is slow to trim a set of characters."""
    return text.str.replace_all(f"^[{SPACES}]+|[{SPACES}]+$", "")


def with_positions(frame: LazyFrame) -> LazyFrame:
    """Give each row a number that rises with its position in the file."""
    native = frame.to_native()
    if frame.implementation.is_duckdb():
        numbered = native.project(f"*, row_number() OVER () AS {POSITION}")
    elif frame.implementation.is_polars():
        numbered = native.with_row_index(POSITION)
    else:
        numbered = native.selectExpr("*", f"monotonically_increasing_id() AS {POSITION}")
    return nw.from_native(numbered)  # type: ignore[no-any-return]


def with_random_keys(frame: LazyFrame) -> LazyFrame:
    """Give each row a key that is as good as random, and the same on every run."""
    native = with_positions(frame).to_native()
    if frame.implementation.is_duckdb():
        drawn = native.project(f"*, (hash({POSITION}) % {RANDOM_KEYS})::BIGINT AS {RANDOM_KEY}")
    elif frame.implementation.is_polars():
        import polars

        lot = (polars.col(POSITION).hash(0) % RANDOM_KEYS).cast(polars.Int64)
        drawn = native.with_columns(lot.alias(RANDOM_KEY))
    else:
        drawn = native.selectExpr("*", f"pmod(xxhash64({POSITION}), {RANDOM_KEYS}) AS {RANDOM_KEY}")
    return nw.from_native(drawn).drop(POSITION)  # type: ignore[no-any-return]


def collect_arrow(frame: LazyFrame) -> pa.Table:
    how: dict[str, Any] = {"engine": "streaming"} if frame.implementation.is_polars() else {}
    return frame.collect(**how).to_arrow()


def collect(frame: LazyFrame) -> pd.DataFrame:
    # Integers beside a null would otherwise become doubles, which merge the long ones.
    return collect_arrow(frame).to_pandas(integer_object_nulls=True)  # type: ignore[no-any-return]


def as_in_memory(name: str, dtype: nw.dtypes.DType, shown: str) -> nw.Expr:
    """For a typed column. NaN becomes null."""
    column = nw.col(name)
    if dtype.is_nested() or dtype == nw.Object:
        raise InputError(f"The column {quoted(shown)} must hold one plain value in each row.")
    if dtype == nw.Categorical:  # unlike an Enum, it declares no order
        return column.cast(nw.String)
    if not dtype.is_float():
        return column
    if dtype not in (nw.Float32, nw.Float64):
        raise InputError(f"The column {quoted(shown)} is {dtype}. Cast it to 32 or 64 bits.")
    # Not is_nan, which DuckDB answers from a Parquet file's statistics, and those omit NaN.
    return nw.when(column.is_finite() | (column.abs() == float("inf"))).then(column)


@dataclass(frozen=True)
class TextReader:
    frame: LazyFrame
    file: str
    head: Sheet | None  # the first lines of a text file
    decimal: str | None

    def read(self, name: str, role: Role, shown: str) -> tuple[nw.Expr, list[str]]:
        """A column of text as labels or numbers, and our reader's notes on it."""
        text = nw.col(name)
        if role == "label":
            return text, []
        cells, is_exhaustive = _examples(self.frame.select(cell=text))
        sheet = self._sheet_ending_in(cells)
        reader = ColumnReader(sheet, len(sheet.names) - 1, shown, self.file, self.decimal)
        if reader.read(role).dtype.kind != "f":
            return text, []
        if not is_exhaustive:
            raise InputError(
                f"{self.file}: the numbers in {quoted(shown)} are written in too many ways for an "
                "engine to check. Write them as plain numbers."
            )
        return _as_number(text, cells, reader), reader.notes

    def _sheet_ending_in(self, cells: pa.Array) -> Sheet:
        """The file's other columns come too, since they may show its decimal mark."""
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
    """Only the steps that the examples call for, since each is taken on every pass of the rows."""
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
    """The first cells, then every other value or else every other form; and whether that is all."""
    found = [_cells(frame.head(_FIRST_CELLS))]
    if len(found[0].unique()) <= _FEW_VALUES:
        found.append(_cells(frame.unique().head(_MOST_EXAMPLES + 1)).sort())
        if len(found[1]) <= _MOST_EXAMPLES:
            return _joined(found), True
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
    found += [table[end].combine_chunks().cast(pa.string()) for end in ("low", "high")]
    return _joined(found), len(table) <= _MOST_EXAMPLES


def _cells(frame: LazyFrame) -> pa.Array:
    return collect_arrow(frame).column(0).cast(pa.string()).combine_chunks()


def _joined(found: list[pa.Array]) -> pa.Array:
    """Without repeats of the first cells, which would make measurements look like classes."""
    first, rest = found[0], pa.concat_arrays(found[1:]).unique()
    return pa.concat_arrays([first, rest.filter(pc.invert(pc.is_in(rest, first)))])
