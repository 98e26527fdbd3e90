"""Opens files in DuckDB, which reads Parquet itself and is handed text by our own reader."""

import glob
import itertools
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from rbridge_metrics._errors import InputError, UnavailableError
from rbridge_metrics._intake.backends import LazyFrame
from rbridge_metrics._intake.gather import Origin
from rbridge_metrics._io import folders
from rbridge_metrics._io.arrow import with_row_names
from rbridge_metrics._io.batches import TextFile, only_in_memory
from rbridge_metrics._io.content import ReadOptions, Sheet, damaged, is_utf8
from rbridge_metrics._io.folders import FilePart
from rbridge_metrics._io.header import locate
from rbridge_metrics._phrases import quoted

_FILE = "rbridge_file_of_row"
_SETTINGS = {
    "memory_limit": "1GB",  # beyond that it uses the temporary directory
    "autoinstall_known_extensions": False,
    "temp_directory": str(Path(tempfile.gettempdir()) / f"rbridge-duckdb-{os.getpid()}"),
}


@dataclass(frozen=True, kw_only=True)
class OpenFiles:
    """The wanted columns as c0, c1 and so on, with text as it is written."""

    frame: LazyFrame
    names: tuple[str, ...]  # of all the columns
    origin: Origin
    connection: object  # the frame is of no use once this is collected
    head: Sheet | None  # the first lines of text, as our reader has them
    factors: dict[str, pd.CategoricalDtype]  # by the frame's names; DuckDB keeps no levels


def open_files(path: str | os.PathLike[str], wanted: list[str], options: ReadOptions) -> OpenFiles:
    """Open a file, a folder of Parquet files, or the files that a pattern matches."""
    connection = _connect()
    pattern = os.path.expanduser(path)  # noqa: PTH111
    table = Path(os.path.abspath(pattern)).name  # noqa: PTH100
    parts = _parts(pattern)
    are_parquet = {part.is_parquet for part in parts}
    if len(are_parquet) > 1:
        raise InputError(f"{table} matches both Parquet and other files. Narrow the pattern.")

    def wanted_among(names: list[str]) -> list[str]:
        return [names[position] for position in locate(wanted, (), names, table).values()]

    head, factors = None, {}
    if True in are_parquet:
        scans = _parquet_scans(parts)
        names = folders.all_names(parts, (scan.names for scan in scans))
        columns = wanted_among(names)
        factors = _factors(scans, columns, table)
        rows = connection.sql(" UNION ALL ".join(scan.select(columns) for scan in scans))
    else:
        texts = [TextFile(part, wanted, options) for part in parts]
        heads = {text.part.path: head for text in texts if (head := text.head) is not None}
        if not heads:
            raise InputError(f"{table} has column names but no rows.")
        head = next(iter(heads.values()))
        names = folders.all_names(parts, (sheet.names for sheet in heads.values()))
        rows = _copied(texts, wanted_among(names), connection)
    return OpenFiles(
        frame=nw.from_native(rows),
        names=tuple(filter(None, map(str.strip, names))),
        origin=Origin(table, folders.digest(parts)),
        connection=connection,
        head=head,
        factors=factors,
    )


def _connect() -> Any:
    try:
        import duckdb
    except ImportError:
        raise UnavailableError("DuckDB is not installed. Run `pip install duckdb`.") from None
    connection = duckdb.connect(config=dict(_SETTINGS))  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false")
    return connection


def _parts(pattern: str) -> list[FilePart]:
    """Return the files that a path or a pattern names."""
    path = Path(pattern)
    if os.path.isfile(pattern):  # noqa: PTH113
        return [FilePart(path, {})]
    if os.path.isdir(pattern):  # noqa: PTH112
        return folders.parts_of(path)
    root = Path(*itertools.takewhile(lambda name: glob.escape(name) == name, path.parts[:-1]))
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not (parts := folders.parts_among(root, map(Path, matches))):
        raise InputError(f"No file matches {pattern}. Check the path.")
    return parts


# Text.


def _copied(texts: list[TextFile], columns: list[str], connection: Any) -> Any:
    """Copy some columns of text files into a table of DuckDB's, and return that."""
    plain = [f"c{number}" for number in range(len(columns))]
    connection.execute(f"CREATE TABLE cells ({', '.join(f'{name} VARCHAR' for name in plain)})")
    for text in texts:
        if text.head is None:
            continue
        positions = {
            name: folders.position_in(text.head.names, name, text.part) for name in columns
        }
        in_file = {name: position for name, position in positions.items() if position is not None}
        # A file that has none of the columns still has rows, which its first column counts.
        for batch in text.batches(list(in_file.values()) or [0]):
            cells = dict(zip(in_file, batch, strict=False))
            for name in positions.keys() - in_file.keys():
                value = pa.scalar(text.part.partitions.get(name) or None, pa.string())
                cells[name] = pa.repeat(value, len(batch[0]))
            rows = pa.table([cells[name] for name in columns], plain)
            connection.from_arrow(rows).insert_into("cells")
    return connection.table("cells")


# Parquet.


def _literal(value: str | Iterable[str | None] | None) -> str:
    """Return text, or a list of it, as a literal of SQL."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"[{', '.join(map(_literal, value))}]"


def _path_of(part: FilePart) -> str:
    """Return a file's path as DuckDB reports it."""
    path = str(part.path.parent.resolve() / part.path.name)
    if not is_utf8(path):
        raise only_in_memory(quoted(part.path.name), "has a path that is not UTF-8", "Rename it")
    return path


@dataclass(frozen=True)
class _ParquetScan:
    """Parquet files that have one schema."""

    parts: list[FilePart]
    schema: pa.Schema

    @property
    def names(self) -> list[str]:
        return with_row_names(self.schema.names)

    def types_of(self, name: str) -> list[pa.DataType]:
        """Return the type of a column, or of each partition that stands for it."""
        if name in self.names:
            return [self.schema.types[self.names.index(name)]]
        return [pa.string() for part in self.parts if part.partitions.get(name)]

    def factor(self, name: str) -> pd.CategoricalDtype | None:
        """Return the levels of a dictionary column, which are stored ahead of its rows."""
        if name not in self.schema.names or not pa.types.is_dictionary(self.types_of(name)[0]):
            return None
        with self.parts[0].path.open("rb") as file:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(1 << 16, columns=[name])
            first = next(batches, None)
        return None if first is None else first.column(0).to_pandas().dtype

    def select(self, columns: list[str]) -> str:
        """Return the query that gives these columns as c0, c1 and so on."""
        cells = [f"{self._cells(name)} AS c{number}" for number, name in enumerate(columns)]
        paths = _literal([glob.escape(_path_of(part)) for part in self.parts])
        # A writer leaves NaN out of a column's statistics, and DuckDB would conclude there is none.
        options = f"hive_partitioning = false, filename = {_literal(_FILE)}, can_have_nan = true"
        return f"SELECT {', '.join(cells)} FROM read_parquet({paths}, {options})"

    def _cells(self, name: str) -> str:
        """Return the SQL for a column: by its position, or else the value of each file's folder."""
        position = folders.position_in(self.names, name, self.parts[0])
        if position is not None:
            if pa.types.is_float16(self.schema.types[position]):
                raise only_in_memory(self.parts[0].path.name, "has float16 values", "Cast them")
            return f"#{position + 1}"
        values = [part.partitions.get(name) for part in self.parts]
        if not any(values):
            return "NULL"
        return f"{_literal(values)}[list_position({_literal(map(_path_of, self.parts))}, {_FILE})]"


def _parquet_scans(parts: list[FilePart]) -> list[_ParquetScan]:
    """Return one scan for each set of files that have the same columns."""
    scans: dict[object, _ParquetScan] = {}
    for part in parts:
        try:
            with part.path.open("rb") as file:
                schema = pyarrow.parquet.read_schema(file)
        except (pa.ArrowException, OSError, ValueError):
            raise damaged(part.path.name, "Parquet") from None
        columns = tuple(schema.names), tuple(schema.types)
        scans.setdefault(columns, _ParquetScan([], schema)).parts.append(part)
    return list(scans.values())


def _factors(
    scans: list[_ParquetScan], columns: list[str], table: str
) -> dict[str, pd.CategoricalDtype]:
    """Return the levels of the columns that are factors, and refuse a column of mixed types."""
    factors = {}
    for number, name in enumerate(columns):
        types = [kind for scan in scans for kind in scan.types_of(name)]
        folders.require_one_kind(name, types, table)
        if (factor := scans[0].factor(name)) is not None:
            factors[f"c{number}"] = factor
    return factors
