"""Parquet and Feather."""

import re

import pyarrow as pa

from rbridge_metrics._data.files.records import Cells, RReader, Sheet, numbered_rows
from rbridge_metrics._data.files.source import Source, damaged
from rbridge_metrics._errors import InputError

MAX_PARQUET_ROWS = 100_000_000


def read_parquet(source: Source) -> Sheet:
    """Only the columns that are asked for are decoded."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(
            pa.BufferReader(source.data), page_checksum_verification=True
        )
        names, count = file.schema_arrow.names, file.metadata.num_rows
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(source.name, "Parquet") from None
    if count > MAX_PARQUET_ROWS:
        raise InputError(
            f"{source.name} has {count:,} rows, and the limit is {MAX_PARQUET_ROWS:,}. "
            "Split it, or count identical rows."
        )

    def cells(at: int) -> Cells:
        try:
            column = file.read([names[at]]).column(names[at])
            column.validate(full=True)
        except (pa.ArrowException, OSError, KeyError):
            raise damaged(source.name, "Parquet") from None
        if len(column) != count:
            raise damaged(source.name, "Parquet")
        return Cells(column)

    return Sheet(_with_row_names(names), cells, numbered_rows(count), RReader("parquet"))


def read_feather(source: Source) -> Sheet:
    """Feather, which is Arrow's file format, or an Arrow stream."""
    import pyarrow.feather

    try:
        if source.data.startswith(b"\xff"):
            table = pa.ipc.open_stream(source.data).read_all()
        else:
            table = pyarrow.feather.read_table(pa.BufferReader(source.data))
        table.validate(full=True)
        names = _with_row_names(table.column_names)
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(source.name, "Feather") from None
    rows = numbered_rows(table.num_rows)
    return Sheet(names, lambda at: Cells(table.column(at)), rows, RReader("feather"))


def _with_row_names(names: list[str]) -> list[str]:
    """pandas stores an unnamed index under a name of its own making."""
    return [re.sub(r"^__index_level_0__$", "", name) for name in names]
