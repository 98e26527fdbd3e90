"""Parquet and Feather files, and a folder of Parquet files as one table."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import (
    MAX_DECOMPRESSED_BYTES,
    Cells,
    FileContent,
    ReadOptions,
    RReader,
    Sheet,
    damaged,
    load,
    numbered_rows,
    too_large,
)
from rbridge_metrics._io.header import locate
from rbridge_metrics._phrases import listed, option, quoted

MAX_PARQUET_ROWS = 100_000_000
_MOST_EXPANSION = 20  # Feather is compressed by default, so a large file may pass the usual limit

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(content: FileContent) -> Sheet:
    """Only the columns that are asked for are decoded."""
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
    """Feather, which is Arrow's file format, or an Arrow stream."""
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
    batches, room = [], max(MAX_DECOMPRESSED_BYTES, _MOST_EXPANSION * len(content.data))
    for batch in parts:
        batches.append(batch)
        if (room := room - batch.get_total_buffer_size()) < 0:
            raise too_large(content.name)
    return pa.Table.from_batches(batches, reader.schema)


def with_row_names(names: list[str]) -> list[str]:
    """pandas stores an unnamed index under a name of its own making."""
    return [re.sub(r"^__index_level_0__$", "", name) for name in names]


@dataclass(frozen=True)
class Part:
    """A file, and the values that its folders give to all its rows."""

    path: Path
    partitions: dict[str, str | None]

    @classmethod
    def below(cls, root: Path, path: Path) -> "Part":
        """Folders above the one that the user named have no say."""
        pairs = (name.split("=", 1) for name in path.relative_to(root).parts[:-1] if "=" in name)
        return cls(path, {unquote(k): None if v == _NO_VALUE else unquote(v) for k, v in pairs})

    def start(self, size: int) -> bytes:
        try:
            with self.path.open("rb") as file:
                return file.read(size)
        except OSError as error:
            raise InputError(f"Cannot read {quoted(self.path, 300)}: {error.strerror}.") from None

    @property
    def is_parquet(self) -> bool:
        return self.start(4) == b"PAR1"


def parts_of(folder: Path) -> list[Part]:
    shown = quoted(folder, longest=300)
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{shown} is a Delta table, whose files may hold deleted rows. Read it with a Delta "
            "reader, and pass the frame."
        )
    parts = parts_among(folder, folder.rglob("*"))
    if not parts:
        raise InputError(f"{shown} is a folder without Parquet files. Name one file.")
    if stray := next((part for part in parts if not part.is_parquet), None):
        raise InputError(
            f"{shown} is a folder, and {quoted(stray.path.name)} in it is not Parquet. Name one "
            "file, or a folder of Parquet files alone."
        )
    return parts


def parts_among(root: Path, paths: Iterable[Path]) -> list[Part]:
    """The files in order, less the records that writers keep, such as _SUCCESS and .crc files."""

    def is_data(path: Path) -> bool:
        *folders, name = path.relative_to(root).parts
        names = [name, *(each for each in folders if "=" not in each)]
        return not any(each.startswith(("_", ".")) for each in names)

    return [Part.below(root, path) for path in sorted(paths) if path.is_file() and is_data(path)]


def digest(parts: Sequence[Part]) -> str:
    """The SHA-256 of the files' bytes and partitions; of one plain file, its own."""
    sha256 = hashlib.sha256()
    for part in parts:
        sha256.update(ascii(part.partitions).encode() if part.partitions else b"")
        with part.path.open("rb") as file:
            hashlib.file_digest(file, lambda: sha256)
    return sha256.hexdigest()


def all_names(parts: Sequence[Part], headers: Iterable[Sequence[str]]) -> list[str]:
    """The columns of any file, and then the partitions that are no file's column."""
    own = [name for names in headers for name in names]
    return list(dict.fromkeys([*own, *(key for part in parts for key in part.partitions)]))


def position_in(names: Sequence[str], name: str, part: Part) -> int | None:
    """Where one of `all_names` is in a part's header, which must not have it twice."""
    if names.count(name) > 1:
        locate([name.strip()], (), names, part.path.name)
    return names.index(name) if name in names else None


def require_one_kind(name: str, types: Iterable[pa.DataType], table: str) -> None:
    """Libraries each have their own way to merge numbers with text, or floats of two widths."""

    def kind(each: pa.DataType) -> str:
        each = each.value_type if pa.types.is_dictionary(each) else each
        if pa.types.is_integer(each) or pa.types.is_float64(each):
            return "numbers"
        return "text" if "string" in str(each) else str(each)

    if len(kinds := sorted({kind(each) for each in types} - {"null"})) > 1:
        raise _mixed_types(name, kinds, table)


def _mixed_types(name: str, types: list[str], table: str) -> InputError:
    return InputError(
        f"The files of {table} disagree on the type of column {quoted(name)}: {listed(types)}. "
        "Write them with one schema."
    )


def read(parts: Sequence[Part], table: str, options: ReadOptions) -> Sheet:
    """A column that a file lacks is missing in its rows, unless its folder gives the value."""
    if options.sheet is not None:
        raise InputError(f"{table} has no sheets. Leave out {option('sheet')}.")
    sheets, count = [], 0
    for part in parts:
        sheets.append(read_parquet(load(part.path)))
        check_row_count(count := count + len(sheets[-1].rows), table)
    names = all_names(parts, (sheet.names for sheet in sheets))

    def piece(name: str, part: Part, sheet: Sheet) -> pa.Array:
        if (at := position_in(sheet.names, name, part)) is not None:
            return sheet.cells(at).values
        return pa.repeat(part.partitions.get(name), len(sheet.rows))

    def cells(at: int) -> Cells:
        pieces = [piece(names[at], *each) for each in zip(parts, sheets, strict=True)]
        require_one_kind(names[at], types := {each.type for each in pieces}, table)
        if len(types) > 1:
            pieces = [_decoded(each) for each in pieces]
        tables = [pa.table([each], ["cells"]) for each in pieces]
        try:
            return Cells(pa.concat_tables(tables, promote_options="permissive").column(0))
        except pa.ArrowException:  # long integers beside doubles
            raise _mixed_types(names[at], sorted(map(str, types)), table) from None

    return Sheet(names, cells, numbered_rows(count), RReader("folder"))


def _decoded(values: pa.Array) -> pa.Array:
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
