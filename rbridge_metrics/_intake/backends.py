"""What differs between DuckDB, Polars and Spark, so that columns get their values as in memory."""

from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted

LazyFrame = nw.LazyFrame[Any]
POSITION = "row_position"
RANDOM_KEY = "random_key"
RANDOM_KEYS = 2**31 - 1
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that Python and Arrow strip
# Where the shortest digits of a float32 are a close call, DuckDB prints them all.
_WIDENED_IN_DUCKDB = """CASE
    WHEN length({0}::VARCHAR) < 9 OR {0}::VARCHAR::DOUBLE <> {0}::DOUBLE THEN {0}::VARCHAR
    WHEN printf('%.6g', {0})::FLOAT = {0} THEN printf('%.6g', {0})
    WHEN printf('%.7g', {0})::FLOAT = {0} THEN printf('%.7g', {0})
    WHEN printf('%.8g', {0})::FLOAT = {0} THEN printf('%.8g', {0})
    ELSE printf('%.9g', {0}) END::DOUBLE AS {0}"""


def engine_name(frame: LazyFrame) -> str:
    if frame.implementation.is_duckdb():
        return "DuckDB"
    return "Polars" if frame.implementation.is_polars() else "Spark"


def with_plain_names(frame: LazyFrame) -> LazyFrame:
    """Rename the columns c0, c1 and so on. Users' names stay out of queries, where a dot has a
    meaning.
    """
    names = frame.collect_schema().names()
    plain = [f"c{position}" for position in range(len(names))]
    native = frame.to_native()
    if frame.implementation.is_duckdb():
        renamed = native.project(", ".join(f"#{k} AS {name}" for k, name in enumerate(plain, 1)))
    elif frame.implementation.is_polars():
        renamed = native.rename(dict(zip(names, plain, strict=True)))
    else:
        renamed = native.toDF(*plain)
    return nw.from_native(renamed)  # type: ignore[no-any-return]


def with_floats_widened(frame: LazyFrame) -> LazyFrame:
    """Make each float32 into the double that it prints as, as `frames.widened` does."""
    schema = frame.collect_schema()
    singles = [name for name, dtype in schema.items() if dtype == nw.Float32]
    if not singles:
        return frame
    if not frame.implementation.is_duckdb():
        return frame.with_columns(*(as_printed(nw.col(name)) for name in singles))
    columns = (_WIDENED_IN_DUCKDB.format(name) if name in singles else name for name in schema)
    return nw.from_native(frame.to_native().project(", ".join(columns)))  # type: ignore[no-any-return]


def as_printed(number: nw.Expr) -> nw.Expr:
    """Return a float32 or a decimal as the double nearest to its digits."""
    return number.cast(nw.String).cast(nw.Float64)


def trimmed(text: nw.Expr) -> nw.Expr:
    """Strip spaces by a pattern, since DuckDB is slow to trim a set of characters."""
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
    """Return a typed column with the values that it would have in memory. NaN becomes null."""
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
