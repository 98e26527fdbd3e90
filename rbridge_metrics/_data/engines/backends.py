"""The little that differs between engines: naming columns, numbering rows, collecting them."""

from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

LazyFrame = nw.LazyFrame[Any]

LOT = "lot"
LOTS = 2**31 - 1
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that Python and Arrow strip
# Where the shortest digits of a float32 are a close call, DuckDB prints them all.
_WIDENED_IN_DUCKDB = """CASE
    WHEN length({0}::VARCHAR) < 9 OR {0}::VARCHAR::DOUBLE <> {0}::DOUBLE THEN {0}::VARCHAR
    WHEN printf('%.6g', {0})::FLOAT = {0} THEN printf('%.6g', {0})
    WHEN printf('%.7g', {0})::FLOAT = {0} THEN printf('%.7g', {0})
    WHEN printf('%.8g', {0})::FLOAT = {0} THEN printf('%.8g', {0})
    ELSE printf('%.9g', {0}) END::DOUBLE AS {0}"""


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
    """Each float32 as the double that it prints as, as `short_floats.widened` has it."""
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


def with_lots(frame: LazyFrame) -> LazyFrame:
    """Give each row a number below LOTS that is as good as random, and the same on every run."""
    native = frame.to_native()
    if frame.implementation.is_duckdb():
        drawn = native.project(f"*, (hash(row_number() OVER ()) % {LOTS})::BIGINT AS {LOT}")
    elif frame.implementation.is_polars():
        import polars

        lot = (polars.col(LOT).hash(0) % LOTS).cast(polars.Int64)
        drawn = native.with_row_index(LOT).with_columns(lot)
    else:
        drawn = native.selectExpr(
            "*", f"pmod(xxhash64(monotonically_increasing_id()), {LOTS}) AS {LOT}"
        )
    return nw.from_native(drawn)  # type: ignore[no-any-return]


def collect_arrow(frame: LazyFrame) -> pa.Table:
    how: dict[str, Any] = {"engine": "streaming"} if frame.implementation.is_polars() else {}
    return frame.collect(**how).to_arrow()


def collect(frame: LazyFrame) -> pd.DataFrame:
    return collect_arrow(frame).to_pandas()  # type: ignore[no-any-return]
