"""The little that differs between engines: opening a file, naming columns, numbering rows."""

import glob
import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd

from rbridge_metrics._data.files.records import MISSING_WORDS
from rbridge_metrics._data.gather import is_path
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Origin
from rbridge_metrics._errors import InputError, UnavailableError, option

LazyFrame = nw.LazyFrame[Any]

LOT = "lot"
LOTS = 2**31 - 1
_DUCKDB_SETTINGS = {
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "temp_directory": str(Path(tempfile.gettempdir()) / f"rbridge-duckdb-{os.getpid()}"),
}


def open_frame(request: Request) -> tuple[LazyFrame, Origin, object]:
    """Also the connection, if one was made: the frame is of no use once that is collected."""
    if request.engine is None:
        return nw.from_native(request.data), Origin(), None
    if not is_path(request.data):
        raise InputError(f"{option('engine')} reads files. A lazy frame brings its own engine.")
    try:
        import duckdb
    except ImportError:
        raise UnavailableError("DuckDB is not installed. Run `pip install duckdb`.") from None
    pattern = os.fspath(request.data)
    found = [pattern] if Path(pattern).is_file() else glob.glob(pattern, recursive=True)  # noqa: PTH207
    paths = sorted(path for path in found if Path(path).is_file())
    if not paths:
        raise InputError(f"No file matches {pattern}. Check the path.")
    digest = hashlib.sha256()
    for path in paths:
        with Path(path).open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
            file.seek(0)
            hashlib.file_digest(file, lambda: digest)
    connection = duckdb.connect(config=dict(_DUCKDB_SETTINGS))  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false")
    files: Any = [glob.escape(path) for path in paths]
    if is_parquet:
        relation = connection.read_parquet(files, union_by_name=True)
    else:
        # As text, or yes and no would become booleans and 01 would become 1.
        relation = connection.read_csv(
            files,
            union_by_name=True,
            header=True,
            all_varchar=True,
            na_values=sorted(MISSING_WORDS),
            delimiter=request.delimiter,
        )
    return nw.from_native(relation), Origin(Path(pattern).name, digest.hexdigest()), connection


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


def collect(frame: LazyFrame) -> pd.DataFrame:
    how: dict[str, Any] = {"engine": "streaming"} if frame.implementation.is_polars() else {}
    return frame.collect(**how).to_pandas()
