"""Reads a text file that is larger than memory, in batches of rows, for an engine.

The first batch gives the layout. Every batch then goes through the same code as a whole file does,
so each rule for text is written once.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import FileContent, ReadOptions, Sheet, compression_of, damaged
from rbridge_metrics._io.dialect import Dialect, find_dialect
from rbridge_metrics._io.folders import FilePart
from rbridge_metrics._io.header import (
    oranges_header_rows,
    refuse_repeated_header,
    total_rows_word,
    without_empty_rows,
)
from rbridge_metrics._io.text import END_OF_TEXT, has_quoted_na, is_all_quoted, split_rows
from rbridge_metrics._io.typed_cells import JSONL_START
from rbridge_metrics._phrases import option, quoted

BATCH_BYTES = 1 << 24
_ZSTD = b"\x28\xb5\x2f\xfd"


def only_in_memory(
    file: str, cause: str, fix: str = "Save it as Parquet or UTF-8 CSV"
) -> InputError:
    """Return the error for a file that can be read only as a whole."""
    return InputError(
        f"{file} {cause}, which DuckDB would not read as we do. {fix}, or leave out "
        f"{option('engine')}."
    )


@dataclass(frozen=True)
class TextFile:
    """A file of delimited text, of which only the start has been read."""

    part: FilePart
    wanted: Collection[str]
    options: ReadOptions

    @property
    def name(self) -> str:
        return self.part.path.name

    @cached_property
    def _dialect(self) -> Dialect:
        if self.options.sheet is not None:
            raise InputError(f"{self.name} has no sheets. Leave out {option('sheet')}.")
        start = next(self._texts(), None)
        if start is None:
            raise InputError(f"{self.name} is empty.")
        if re.match(JSONL_START, start):
            raise only_in_memory(self.name, "is JSON Lines")
        return find_dialect(start, self.name, self.wanted, self.options)

    @cached_property
    def head(self) -> Sheet | None:
        """The first batch, or None if the file has no rows."""
        head = next(self._sheets(), None)
        if head is not None and oranges_header_rows(head):
            raise only_in_memory(self.name, "has Orange's rows of types and roles")
        return head

    def batches(self, columns: list[int]) -> Iterator[list[pa.Array]]:
        """Yield some columns of each batch, as trimmed text in which a missing value is null."""
        last = None
        for sheet in self._sheets():
            refuse_repeated_header(sheet, columns, self.name)
            yield [_present_text(sheet, column) for column in columns]
            last = sheet
        # A whole file's last row is left out only if no other row has its word, and the earlier
        # batches are gone.
        if last is not None and (word := total_rows_word(last, columns)):
            cause = f"has a row that starts with {quoted(word)} and may be a summary"
            raise only_in_memory(self.name, cause, "Delete the row")

    def _sheets(self) -> Iterator[Sheet]:
        """Yield the batches that have rows, split into cells."""
        dialect = self._dialect
        for body in self._bodies():
            if rows := body.rstrip(END_OF_TEXT):
                has_label_na = has_quoted_na(rows) and not self._is_all_quoted
                sheet = split_rows(
                    rows, dialect, self.name, self.options, has_label_na=has_label_na
                )
                sheet = without_empty_rows(sheet)
                if len(sheet.rows):
                    yield sheet
            dialect = replace(dialect, body_line=dialect.body_line + body.count("\n"))

    @cached_property
    def _is_all_quoted(self) -> bool:
        return all(is_all_quoted(body, self._dialect.delimiter) for body in self._bodies())

    def _bodies(self) -> Iterator[str]:
        """Yield the text below the header, in pieces of whole records."""
        for number, text in enumerate(self._texts()):
            yield text if number else self._dialect.body_of(text)

    def _texts(self) -> Iterator[str]:
        """Yield the file's text, in pieces of whole records."""
        for number, data in enumerate(self._pieces()):
            content = FileContent(self.name, data, sha256="", compression=None)
            if number == 0 and content.format() != "text":
                raise only_in_memory(self.name, f"is in the {content.format()} format")
            if data.isspace():
                yield "\n" * len(data.splitlines())
                continue
            text, encoding = content.text()
            if not encoding.startswith(("UTF-8", "ASCII")):  # each piece could seem to have another
                raise only_in_memory(self.name, f"is in the encoding {encoding}")
            yield text

    def _pieces(self) -> Iterator[bytes]:
        """Yield the file's bytes, decompressed. The last piece is never a short one."""
        start = self.part.start(10)
        compression = "zstd" if start.startswith(_ZSTD) else compression_of(start)
        if compression not in (None, "gzip", "zstd"):
            raise only_in_memory(self.name, f"is compressed with {compression}")
        try:
            with self.part.path.open("rb") as file, pa.input_stream(file, compression) as stream:
                data = stream.read(BATCH_BYTES)
                while len(more := stream.read(BATCH_BYTES)) == BATCH_BYTES:
                    end = _end_of_records(data)
                    if end:
                        yield data[:end]
                    data = data[end:] + more
        except OSError:
            raise damaged(self.name, compression or "text") from None
        if data:
            yield data + more


def _end_of_records(data: bytes) -> int:
    """Return the position after the last line end that is outside quotation marks, or 0."""
    line_end = b"\n" if b"\n" in data else b"\r"
    last_line_end = end = data.rfind(line_end) + 1
    marks = data.count(b'"', 0, end)
    while marks % 2 and end > len(data) // 2:
        earlier = data.rfind(line_end, 0, end - 1) + 1
        marks -= data.count(b'"', earlier, end)
        end = earlier
    # An inch mark upsets the count for good. To cut within a true quotation is then refused later.
    return last_line_end if marks % 2 else end


def _present_text(sheet: Sheet, column: int) -> pa.Array:
    text = pc.utf8_trim_whitespace(sheet.cells(column).values)
    return pc.if_else(pc.is_in(text, pa.array(sorted(sheet.missing_words))), None, text)
