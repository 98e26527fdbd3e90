"""Files in DuckDB, which is told what our own reader made of them and guesses nothing."""

import glob
import itertools
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from rbridge_metrics._errors import InputError, UnavailableError
from rbridge_metrics._intake.backends import SPACES, LazyFrame
from rbridge_metrics._intake.gather import Origin
from rbridge_metrics._io import arrow
from rbridge_metrics._io.arrow import Part, with_row_names
from rbridge_metrics._io.content import (
    MISSING_WORDS,
    FileContent,
    ReadOptions,
    Sheet,
    compression_of,
    damaged,
    is_utf8,
)
from rbridge_metrics._io.files import open_sheet
from rbridge_metrics._io.header import (
    header_cells,
    locate,
    oranges_header_rows,
    repeated_header,
    summary_words,
)
from rbridge_metrics._io.text import is_all_quoted
from rbridge_metrics._phrases import option, quoted

FILE = "rbridge_file_of_row"
HEAD_BYTES = 1 << 19
_COMPARED_ROWS = 200
_ZSTD = b"\x28\xb5\x2f\xfd"

_SETTINGS = {
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "temp_directory": str(Path(tempfile.gettempdir()) / f"rbridge-duckdb-{os.getpid()}"),
}


def sql(value: str | Iterable[str | None] | None) -> str:
    """Text, or a list of it, as a literal."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"[{', '.join(map(sql, value))}]"


def path_of(part: Part) -> str:
    """As DuckDB reports it in the column FILE."""
    path = str(part.path.parent.resolve() / part.path.name)
    if not is_utf8(path):
        raise _only_in_memory(quoted(part.path.name), "has a path that is not UTF-8", "Rename it")
    return path


def _files(parts: list[Part]) -> str:
    paths = sql([glob.escape(path_of(part)) for part in parts])
    return f"{paths}, hive_partitioning = false, filename = {sql(FILE)}"


def _only_in_memory(
    file: str, cause: str, fix: str = "Save it as Parquet or UTF-8 CSV"
) -> InputError:
    return InputError(
        f"{file} {cause}, which DuckDB would not read as we do. {fix}, or leave out "
        f"{option('engine')}."
    )


@dataclass(frozen=True)
class ParquetScan:
    parts: list[Part]
    schema: pa.Schema

    @classmethod
    def of(cls, part: Part) -> "ParquetScan":
        try:
            with part.path.open("rb") as file:
                return cls([part], pyarrow.parquet.read_schema(file))
        except (pa.ArrowException, OSError, ValueError):
            raise damaged(part.path.name, "Parquet") from None

    @property
    def form(self) -> object:
        return tuple(self.schema.names), tuple(self.schema.types)

    @property
    def names(self) -> list[str]:
        return with_row_names(self.schema.names)

    def types_of(self, name: str) -> list[pa.DataType]:
        if name in self.names:
            return [self.schema.types[self.names.index(name)]]
        return [pa.string() for part in self.parts if part.partitions.get(name)]

    def factor(self, name: str) -> pd.CategoricalDtype | None:
        """The levels of a dictionary column, which are stored ahead of its rows."""
        if name not in self.schema.names or not pa.types.is_dictionary(self.types_of(name)[0]):
            return None
        with self.parts[0].path.open("rb") as file:
            first = next(
                pyarrow.parquet.ParquetFile(file).iter_batches(1 << 16, columns=[name]), None
            )
        return None if first is None else first.column(0).to_pandas().dtype

    def rows(self, wanted: list[int], connection: Any) -> tuple[str, dict[int, str]]:
        """What to select from, and the cells of each wanted column."""
        if any(pa.types.is_float16(self.schema.types[at]) for at in wanted):
            raise _only_in_memory(self.parts[0].path.name, "has float16 values", "Cast them")
        # A writer leaves NaN out of a column's statistics, and DuckDB would conclude there is none.
        scan = f"read_parquet({_files(self.parts)}, can_have_nan = true)"
        return scan, {at: f"#{at + 1}" for at in wanted}


@dataclass(frozen=True)
class TextScan:
    parts: list[Part]
    head: Sheet
    compression: str
    is_all_quoted: bool  # so far

    @classmethod
    def of(cls, part: Part, wanted: Collection[str], options: ReadOptions) -> "TextScan | None":
        """None for a file without rows."""
        file, start = part.path.name, part.start(10)
        compression = "zstd" if start.startswith(_ZSTD) else compression_of(start)
        if compression not in (None, "gzip", "zstd"):
            raise _only_in_memory(file, f"is compressed with {compression}")
        try:
            with pa.input_stream(path_of(part), compression) as stream:
                content = FileContent(file, _whole_lines(stream.read(HEAD_BYTES)), "", None)
        except OSError:
            raise damaged(file, compression or "text") from None
        if content.format() != "text":
            raise _only_in_memory(file, f"is in the {content.format()} format")
        text, encoding = content.text()
        if not encoding.startswith(("UTF-8", "ASCII")):
            raise _only_in_memory(file, f"is in the encoding {encoding}")
        head = open_sheet(content, wanted, options)
        if head.reader.format != "text":
            raise _only_in_memory(file, "is JSON Lines")
        if oranges_header_rows(head):
            raise _only_in_memory(file, "has Orange's rows of types and roles")
        if not len(head.rows):
            return None
        body = text.split("\n", head.rows[0] - 1)[-1]
        all_quoted = is_all_quoted(body, head.reader.delimiter or " ")
        return cls([part], head, compression or "none", all_quoted)

    @property
    def names(self) -> list[str]:
        return self.head.names

    @property
    def form(self) -> object:
        dialect = self.head.reader.delimiter, self.head.rows[0], self.is_all_quoted
        return *self.names, *dialect, self.compression

    def rows(self, wanted: list[int], connection: Any) -> tuple[str, dict[int, str]]:
        """What to select from, and the cells of each wanted column, less the missing words."""
        has_empty_rows, has_na, with_gaps = self._survey(wanted, connection)
        na_is_label = has_na and self._quotes_its_labels(connection)
        scan = self._scan(bare_na_is_null=na_is_label)
        if has_empty_rows:
            scan += f" WHERE {self._first_cell()} IS NOT NULL"
        missing = MISSING_WORDS - {"NA"} if na_is_label else MISSING_WORDS
        self._compare_first_rows(scan, wanted, connection)
        gapped = {at: f"CASE WHEN NOT {_is_among(at, missing)} THEN k{at} END" for at in with_gaps}
        return scan, {at: f"k{at}" for at in wanted} | gapped

    def _scan(self, *, bare_na_is_null: bool = False) -> str:
        columns = ", ".join(f"k{at}: 'VARCHAR'" for at in range(len(self.names)))
        # No cell is a bare line break, so that stands for having no word for null.
        null = sql("NA" if bare_na_is_null else "\n")
        return (
            f"read_csv({_files(self.parts)}, auto_detect = false, strict_mode = true, "
            f"header = false, skip = {self.head.rows[0] - 1}, columns = {{{columns}}}, "
            f"delim = {sql(self.head.reader.delimiter or ' ')}, quote = '\"', escape = '\"', "
            f"comment = '', nullstr = {null}, allow_quoted_nulls = false, "
            f"compression = {sql(self.compression)})"
        )

    def _any_cell(self, test: str) -> str:
        return f"bool_or({' OR '.join(test.format(f'k{at}') for at in range(len(self.names)))})"

    def _first_cell(self, outcome: Callable[[int], str] | None = None) -> str:
        """`outcome` of the first column that is not empty, or NULL in an empty row."""
        cases = (
            f"WHEN {_trimmed(at)} IS DISTINCT FROM '' THEN {outcome(at) if outcome else 'true'}"
            for at in range(len(self.names))
        )
        return f"CASE {' '.join(cases)} END"

    def _survey(self, wanted: list[int], connection: Any) -> tuple[bool, bool, list[int]]:
        """Whether there are empty rows and NAs, and which columns have missing words.

        Rows that are not data are refused.
        """

        def summary_word(at: int) -> str:
            words = sql(sorted(summary_words(at, wanted)))[1:-1]
            is_summary = f"rtrim(lower({_trimmed(at)}), ':') IN ({words})"
            return f"CASE WHEN {is_summary} THEN {_trimmed(at)} ELSE '' END"

        names = header_cells(self.head, wanted)
        is_header = " AND ".join(f"{_trimmed(at)} = {sql(name)}" for at, name in names.items())
        nul = self._any_cell("contains({}, chr(0))")
        padded = self._any_cell("""(starts_with({0}, ' ') AND starts_with(ltrim({0}), '"'))""")
        na = self._any_cell("{} = 'NA'")
        gaps = ", ".join(f"bool_or({_is_among(at, MISSING_WORDS)})" for at in wanted)
        found = connection.sql(
            f"SELECT parse_filename({FILE}), {self._first_cell(summary_word)} AS word, count(*), "
            f"bool_or({is_header or 'false'}), {padded}, {nul}, {na}, [{gaps}] FROM {self._scan()} "
            f"GROUP BY {FILE}, word ORDER BY ALL"
        ).fetchall()
        for file, word, count, has_header, is_padded, has_nul, *_ in found:
            if has_nul:
                raise damaged(file, "text")
            if has_header:
                raise repeated_header(file)
            if is_padded:
                raise _only_in_memory(file, "has spaces before a quotation mark", "Delete them")
            if word and count == 1:
                cause = f"has a row that starts with {quoted(word)} and may be a summary"
                raise _only_in_memory(file, cause, "Delete the row")
        with_gaps = [at for k, at in enumerate(wanted) if any(row[-1][k] for row in found)]
        return any(row[1] is None for row in found), any(row[-2] for row in found), with_gaps

    def _quotes_its_labels(self, connection: Any) -> bool:
        """Whether there is a quoted "NA", in files that do not quote everything."""
        has_quoted, has_bare = connection.sql(
            f"""SELECT {self._any_cell("{} = 'NA'")}, {self._any_cell("{} IS NULL")} """
            f"FROM {self._scan(bare_na_is_null=True)}"
        ).fetchall()[0]
        return bool(has_quoted and (has_bare or not self.is_all_quoted))

    def _compare_first_rows(self, scan: str, wanted: list[int], connection: Any) -> None:
        def spelled(cell: str | None) -> str:
            text = re.sub("\r+\n?", "\n", cell or "").strip(SPACES)
            return "" if text in MISSING_WORDS else text

        count = min(_COMPARED_ROWS, len(self.head.rows))
        found = connection.sql(f"FROM {scan} LIMIT {count}").fetchall()
        for at in wanted:
            ours = self.head.cells(at).values[:count].to_pylist()
            for row, (one, other) in enumerate(itertools.zip_longest(ours, found)):
                if other is None or spelled(one) != spelled(other[at]):
                    cause = f"has {quoted(one)} at {self.head.place(row)}"
                    raise _only_in_memory(self.parts[0].path.name, cause, "Tidy the file")


def _trimmed(at: int) -> str:
    """DuckDB is slow to trim a set of characters, and most cells plainly have none to lose."""
    is_bare = f"unicode(k{at}) BETWEEN 33 AND 126 AND unicode(right(k{at}, 1)) BETWEEN 33 AND 126"
    return f"CASE WHEN {is_bare} OR k{at} = '' THEN k{at} ELSE trim(k{at}, {sql(SPACES)}) END"


def _is_among(at: int, words: Iterable[str]) -> str:
    return f"list_contains({sql(sorted(words))}, {_trimmed(at)})"


def _whole_lines(start: bytes) -> bytes:
    """Up to the last line end that is outside quotation marks, unless this is the whole file."""
    if len(start) < HEAD_BYTES:
        return start
    lines = start.splitlines(keepends=True)[:-1] or [start]
    marks = itertools.accumulate(line.count(b'"') for line in lines)
    ends = [count for count, so_far in enumerate(marks, 1) if so_far % 2 == 0]
    # An inch mark upsets the count for good, and would leave too few lines to judge by.
    return b"".join(lines[: ends[-1]] if ends and 2 * ends[-1] > len(lines) else lines)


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
    names = arrow.all_names(parts, (scan.names for scan in scans))
    columns = [names[at] for at in locate(wanted, (), names, table).values()]
    head, factors = None, {}
    if texts := [scan for scan in scans if isinstance(scan, TextScan)]:
        head = texts[0].head
    for place, name in enumerate(columns):
        if typed := [scan for scan in scans if isinstance(scan, ParquetScan)]:
            types = [each for scan in typed for each in scan.types_of(name)]
            arrow.require_one_kind(name, types, table)
            if (factor := typed[0].factor(name)) is not None:
                factors[f"c{place}"] = factor
    query = " UNION ALL ".join(_select(scan, columns, connection) for scan in scans)
    origin, named = Origin(table, arrow.digest(parts)), tuple(filter(None, map(str.strip, names)))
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
        return arrow.parts_of(path)
    root = Path(*itertools.takewhile(lambda name: glob.escape(name) == name, path.parts[:-1]))
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not (parts := arrow.parts_among(root, map(Path, found))):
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
    positions = {name: arrow.position_in(scan.names, name, scan.parts[0]) for name in columns}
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
