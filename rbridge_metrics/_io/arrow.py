"""Reads Parquet and Feather files."""

import re

import pyarrow as pa

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import (
    MAX_DECOMPRESSED_BYTES,
    Cells,
    FileContent,
    RReader,
    Sheet,
    damaged,
    numbered_rows,
    too_large,
)

MAX_PARQUET_ROWS = 100_000_000
_MOST_EXPANSION = 20  # Feather is compressed by default, so a large file may pass the usual limit


def read_parquet(content: FileContent) -> Sheet:
    """Return the table. Only the columns that are asked for are decoded."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(
            pa.BufferReader(content.data), page_checksum_verification=True
        )
        names, count = file.schema_arrow.names, file.metadata.num_rows
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(content.name, "Parquet") from None
    check_row_count(count, content.name)

    def cells(at: int) -> Cells:
        try:
            column = file.read([names[at]]).column(names[at])
            column.validate(full=True)
        except (pa.ArrowException, OSError, KeyError):
            raise damaged(content.name, "Parquet") from None
        if len(column) != count:
            raise damaged(content.name, "Parquet")
        return Cells(column)

    return Sheet(with_row_names(names), cells, numbered_rows(count), RReader("parquet"))


def check_row_count(count: int, file: str) -> None:
    if count > MAX_PARQUET_ROWS:
        raise InputError(
            f"{file} has {count:,} rows, and the limit is {MAX_PARQUET_ROWS:,}. "
            "Split it, or count identical rows."
        )


def read_feather(content: FileContent) -> Sheet:
    """Return the table of a Feather file, which is Arrow's own format, or of an Arrow stream."""
    try:
        table = _read_arrow(content)
        table.validate(full=True)
        names = with_row_names(table.column_names)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(content.name, "Feather") from None
    rows = numbered_rows(table.num_rows)
    return Sheet(names, lambda at: Cells(table.column(at)), rows, RReader("feather"))


def _read_arrow(content: FileContent) -> pa.Table:
    import pyarrow.feather

    if content.data.startswith(b"FEA1"):  # the first version, which has no compression
        return pyarrow.feather.read_table(pa.BufferReader(content.data))
    if content.data.startswith(b"\xff"):
        reader = parts = pa.ipc.open_stream(content.data)
    else:
        reader = pa.ipc.open_file(content.data)
        parts = map(reader.get_batch, range(reader.num_record_batches))
    batches = []
    room = max(MAX_DECOMPRESSED_BYTES, _MOST_EXPANSION * len(content.data))
    for batch in parts:
        batches.append(batch)
        room -= batch.get_total_buffer_size()
        if room < 0:
            raise too_large(content.name)
    return pa.Table.from_batches(batches, reader.schema)


def with_row_names(names: list[str]) -> list[str]:
    """Return the names, with none for the index that pandas stores under a name of its
    own making.
    """
    return [re.sub(r"^__index_level_0__$", "", name) for name in names]
