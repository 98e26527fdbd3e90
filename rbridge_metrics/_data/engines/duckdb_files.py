"""Files in DuckDB, which is told what our own reader made of them and guesses nothing."""

import glob
import itertools
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd

from rbridge_metrics._data.engines.backends import LazyFrame
from rbridge_metrics._data.engines.scans import FILE, ParquetScan, TextScan, path_of, sql
from rbridge_metrics._data.files import ReadOptions, folder
from rbridge_metrics._data.files.folder import Part
from rbridge_metrics._data.files.header import locate
from rbridge_metrics._data.files.records import Sheet
from rbridge_metrics._data.sample import Origin
from rbridge_metrics._errors import InputError, UnavailableError

_SETTINGS = {
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "temp_directory": str(Path(tempfile.gettempdir()) / f"rbridge-duckdb-{os.getpid()}"),
}


@dataclass(frozen=True)
class OpenFiles:
    """The wanted columns as c0, c1 and so on, with text as it is written."""

    frame: LazyFrame
    names: tuple[str, ...]  # of all the columns
    origin: Origin
    connection: object  # the frame is of no use once this is collected
    head: Sheet | None  # the first lines of text, as our reader has them
    factors: dict[str, pd.CategoricalDtype]  # by the frame's names; DuckDB keeps no levels


def open_files(path: str | os.PathLike[str], wanted: list[str], options: ReadOptions) -> OpenFiles:
    """A file, a folder of Parquet files, or the files that a pattern matches."""
    connection = _connect()
    pattern = os.path.expanduser(path)  # noqa: PTH111
    parts, table = _parts(pattern), Path(os.path.abspath(pattern)).name  # noqa: PTH100
    scans = _scans(parts, wanted, options, table)
    names = folder.all_names(parts, (scan.names for scan in scans))
    columns = [names[at] for at in locate(wanted, (), names, table).values()]
    head, factors = None, {}
    if texts := [scan for scan in scans if isinstance(scan, TextScan)]:
        head = texts[0].head
    for place, name in enumerate(columns):
        if typed := [scan for scan in scans if isinstance(scan, ParquetScan)]:
            types = [each for scan in typed for each in scan.types_of(name)]
            folder.require_one_kind(name, types, table)
            if (factor := typed[0].factor(name)) is not None:
                factors[f"c{place}"] = factor
    query = " UNION ALL ".join(_select(scan, columns, connection) for scan in scans)
    origin, named = Origin(table, folder.digest(parts)), tuple(filter(None, map(str.strip, names)))
    frame = nw.from_native(connection.sql(query))
    return OpenFiles(frame, named, origin, connection, head, factors)


def _connect() -> Any:
    try:
        import duckdb
    except ImportError:
        raise UnavailableError("DuckDB is not installed. Run `pip install duckdb`.") from None
    connection = duckdb.connect(config=dict(_SETTINGS))  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false")
    return connection


def _parts(pattern: str) -> list[Part]:
    path = Path(pattern)
    if os.path.isfile(pattern):  # noqa: PTH113
        return [Part(path, {})]
    if os.path.isdir(pattern):  # noqa: PTH112
        return folder.parts_of(path)
    root = Path(*itertools.takewhile(lambda name: glob.escape(name) == name, path.parts[:-1]))
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not (parts := folder.parts_among(root, map(Path, found))):
        raise InputError(f"No file matches {pattern}. Check the path.")
    return parts


def _scans(
    parts: list[Part], wanted: Collection[str], options: ReadOptions, table: str
) -> Sequence[TextScan | ParquetScan]:
    """One for each set of files that are written alike."""
    kinds = {part.is_parquet for part in parts}
    if len(kinds) > 1:
        raise InputError(f"{table} matches both Parquet and other files. Narrow the pattern.")
    alike: dict[object, list[TextScan | ParquetScan]] = defaultdict(list)
    for part in parts:
        scan = ParquetScan.of(part) if True in kinds else TextScan.of(part, wanted, options)
        if scan is not None:
            alike[scan.form].append(scan)
    if not alike:
        raise InputError(f"{table} has column names but no rows.")
    for first, *others in alike.values():
        first.parts.extend(other.parts[0] for other in others)
    return [first for first, *_ in alike.values()]


def _select(scan: TextScan | ParquetScan, columns: list[str], connection: Any) -> str:
    positions = {name: folder.position_in(scan.names, name, scan.parts[0]) for name in columns}
    own = [at for at in positions.values() if at is not None]
    rows, cells = scan.rows(own, connection)
    chosen = (
        _partition(name, scan.parts) if (at := positions[name]) is None else cells[at]
        for name in columns
    )
    return f"SELECT {', '.join(f'{each} AS c{k}' for k, each in enumerate(chosen))} FROM {rows}"


def _partition(name: str, parts: list[Part]) -> str:
    values = [part.partitions.get(name) for part in parts]
    if not any(values):
        return "NULL"
    return f"{sql(values)}[list_position({sql(map(path_of, parts))}, {FILE})]"
