"""Several files as one table, with the values that folders such as `year=2024` give to
their rows.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.arrow import check_row_count, read_parquet
from rbridge_metrics._io.content import Cells, ReadOptions, RReader, Sheet, load, numbered_rows
from rbridge_metrics._io.header import locate
from rbridge_metrics._phrases import listed, option, quoted

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class FilePart:
    """A file, and the values that its folders give to all its rows."""

    path: Path
    partitions: dict[str, str | None]

    @classmethod
    def below(cls, root: Path, path: Path) -> "FilePart":
        """Return a file with its partitions. Folders above the one that the user named
        have no say.
        """
        partitions = {}
        for folder in path.relative_to(root).parts[:-1]:
            if "=" in folder:
                key, value = folder.split("=", 1)
                partitions[unquote(key)] = None if value == _NO_VALUE else unquote(value)
        return cls(path, partitions)

    def start(self, size: int) -> bytes:
        """Return the file's first bytes."""
        try:
            with self.path.open("rb") as file:
                return file.read(size)
        except OSError as error:
            raise InputError(f"Cannot read {quoted(self.path, 300)}: {error.strerror}.") from None

    @property
    def is_parquet(self) -> bool:
        return self.start(4) == b"PAR1"


def parts_of(folder: Path) -> list[FilePart]:
    """Return the files of a folder, which must all be Parquet."""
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


def parts_among(root: Path, paths: Iterable[Path]) -> list[FilePart]:
    """Return the files in order, less the records that writers keep, such as _SUCCESS and .crc
    files.
    """

    def is_data(path: Path) -> bool:
        *folders, name = path.relative_to(root).parts
        names = [name, *(step for step in folders if "=" not in step)]
        return not any(step.startswith(("_", ".")) for step in names)

    return [
        FilePart.below(root, path) for path in sorted(paths) if path.is_file() and is_data(path)
    ]


def digest(parts: Sequence[FilePart]) -> str:
    """Return the SHA-256 of the files' bytes and partitions; of one plain file, its own."""
    sha256 = hashlib.sha256()
    for part in parts:
        sha256.update(ascii(part.partitions).encode() if part.partitions else b"")
        with part.path.open("rb") as file:
            hashlib.file_digest(file, lambda: sha256)
    return sha256.hexdigest()


def all_names(parts: Sequence[FilePart], headers: Iterable[Sequence[str]]) -> list[str]:
    """Return the columns of any file, and then the partitions that are no file's column."""
    own = [name for names in headers for name in names]
    return list(dict.fromkeys([*own, *(key for part in parts for key in part.partitions)]))


def position_in(names: Sequence[str], name: str, part: FilePart) -> int | None:
    """Return where one of `all_names` is in a part's header, which must not have it twice."""
    if names.count(name) > 1:
        locate([name.strip()], (), names, part.path.name)
    return names.index(name) if name in names else None


def require_one_kind(name: str, types: Iterable[pa.DataType], table: str) -> None:
    """Refuse numbers beside text, or floats of two widths, which each library merges in its own
    way.
    """

    def kind(arrow_type: pa.DataType) -> str:
        arrow_type = arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type
        if pa.types.is_integer(arrow_type) or pa.types.is_float64(arrow_type):
            return "numbers"
        return "text" if "string" in str(arrow_type) else str(arrow_type)

    if len(kinds := sorted({kind(arrow_type) for arrow_type in types} - {"null"})) > 1:
        raise _mixed_types(name, kinds, table)


def _mixed_types(name: str, types: list[str], table: str) -> InputError:
    return InputError(
        f"The files of {table} disagree on the type of column {quoted(name)}: {listed(types)}. "
        "Write them with one schema."
    )


def read_folder(parts: Sequence[FilePart], table: str, options: ReadOptions) -> Sheet:
    """Return the table. A column that a file lacks is missing there, unless its folder gives it."""
    if options.sheet is not None:
        raise InputError(f"{table} has no sheets. Leave out {option('sheet')}.")
    sheets = []
    count = 0
    for part in parts:
        sheets.append(read_parquet(load(part.path)))
        count += len(sheets[-1].rows)
        check_row_count(count, table)
    names = all_names(parts, (sheet.names for sheet in sheets))

    def piece_of(name: str, part: FilePart, sheet: Sheet) -> pa.Array:
        if (position := position_in(sheet.names, name, part)) is not None:
            return sheet.cells(position).values
        return pa.repeat(part.partitions.get(name), len(sheet.rows))

    def cells(position: int) -> Cells:
        name = names[position]
        pieces = [piece_of(name, part, sheet) for part, sheet in zip(parts, sheets, strict=True)]
        types = {piece.type for piece in pieces}
        require_one_kind(name, types, table)
        if len(types) > 1:
            pieces = [_decoded(piece) for piece in pieces]
        tables = [pa.table([piece], ["cells"]) for piece in pieces]
        try:
            return Cells(pa.concat_tables(tables, promote_options="permissive").column(0))
        except pa.ArrowException:  # long integers beside doubles
            raise _mixed_types(name, sorted(map(str, types)), table) from None

    return Sheet(names, cells, numbered_rows(count), RReader("folder"))


def _decoded(values: pa.Array) -> pa.Array:
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
