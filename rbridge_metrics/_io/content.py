"""A file's bytes and format, and the records that every reader gives."""

import bz2
import gzip
import hashlib
import io
import logging
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import nearest_choice, option, quoted

Role = Literal["number", "label", "either"]
Format = Literal[
    "text", "xlsx", "parquet", "feather", "jsonl", "rds", "rdata", "folder",
    "stata", "spss", "sas", "xport",
]  # fmt: skip
HAND_EDITED = ("text", "xlsx")  # the formats that may have titles, gaps and totals
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV")
MISSING_WORDS = frozenset(
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", r"\N", *SPREADSHEET_ERRORS]
)
MISSING_NUMBER_WORDS = MISSING_WORDS | {".", "None", "null", "na", "n.a."}

MAX_DECOMPRESSED_BYTES = 500_000_000
_COMPRESSIONS = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_SIGNATURES: dict[Format, bytes] = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "feather": rb"ARROW1\x00|FEA1[\x00-\x08]|\xff{4}",
    "xlsx": rb"PK\x03\x04",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "spss": rb"\$FL[23]",
    "sas": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "rdata": rb"RD[XAB][23]\r?\n",
    "rds": rb"X\n\x00|B\n[\x00-\x03]|A\r?\n[23]\r?\n\d{6}\r?\n",
}
_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd",
    rb"%PDF-": "a PDF document",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "an HTML or XML page",
}
SAVE_AS = "Save the table as CSV, Parquet or a plain .xlsx workbook."


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file where the file itself leaves it open."""

    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'{option("decimal")} must be "." or ",", not {quoted(self.decimal)}.')


@dataclass(frozen=True)
class RReader:
    """What an R script needs to know to read the same file.

    `plain` says that this call gives the same cells, with no cleaning:

        read.table(file, header = TRUE, sep = delimiter, dec = decimal, skip = skip,
                   fileEncoding = encoding, quote = '"', comment.char = "", strip.white = TRUE,
                   na.strings = c("NA", ""), check.names = FALSE)

    For an R file, it says that base R sees the same values in the data frame.
    """

    format: Format
    compression: str | None = None  # gzip, bzip2 or xz
    delimiter: str | None = None  # "" is any run of white space, as in R
    decimal: str = "."
    skip: int = 0  # lines or rows above the header
    encoding: str | None = None  # as R spells it
    sheet: str | None = None  # or the data frame's name in an .RData file
    columns: tuple[tuple[str, str], ...] = ()  # (as the caller spells it, as the file does)
    plain: bool = False


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, indexed by the line or row numbers that its user sees."""

    frame: pd.DataFrame
    names: tuple[str, ...]  # of all the columns, wanted or not
    name: str
    sha256: str
    notes: tuple[str, ...]
    r_reader: RReader


@dataclass(frozen=True)
class Cells:
    """One column. Where a format mixes text and numbers, `stored` has the numbers, else NaN."""

    values: pa.Array
    stored: NDArray[np.float64] | None = None
    is_basic: bool = True  # of a type that base R understands


@dataclass(frozen=True)
class Sheet:
    """A file of any format as named columns, each fetched when it is asked for."""

    names: list[str]
    cells: Callable[[int], Cells]
    rows: pd.Index
    reader: RReader
    missing_words: frozenset[str] = frozenset([""])
    notes: tuple[str, ...] = ()

    @property
    def named(self) -> tuple[str, ...]:
        """The names of the columns that have one."""
        return tuple(filter(None, map(str.strip, self.names)))

    def location(self, position: int) -> str:
        """Return `line 17` or `row 17`. Of a file that an engine reads, only the
        first are known.
        """
        if position >= len(self.rows):
            return f"after {self.rows.name} {self.rows[-1]}"
        return f"{self.rows.name} {self.rows[position]}"


@lru_cache(maxsize=16)
def numbered_rows(count: int) -> "pd.Index[int]":
    """Return the numbers of rows that have no line numbers, from 1."""
    return pd.RangeIndex(1, count + 1, name="row")


# bs4 logs that it replaced bytes it could not decode. We refuse such a file, and say so ourselves.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class FileContent:
    """A file's content. `sha256` is of the bytes as they were before decompression."""

    name: str
    data: bytes
    sha256: str
    compression: str | None

    def format(self) -> Format:
        """Return the format that the first bytes announce. A suffix is too often wrong to go by."""
        for signature, description in _NOT_READ.items():
            if re.match(signature, self.data):
                raise InputError(f"{self.name} is {description}. {SAVE_AS}")
        formats = (kind for kind, start in _SIGNATURES.items() if re.match(start, self.data))
        return next(formats, "text")

    def text(self) -> tuple[str, str]:
        """Return the content as text with plain line ends, and its encoding as R spells it."""
        from bs4 import UnicodeDammit

        if not self.data:
            raise InputError(f"{self.name} is empty.")
        decoded = UnicodeDammit(self.data, user_encodings=["utf-8", "windows-1252"])
        text = decoded.unicode_markup
        if text is None or "\0" in text or decoded.contains_replacement_characters:
            raise InputError(
                f"{self.name} is damaged, or is neither a table in a known format nor text in "
                f"UTF-8, Windows-1252 or UTF-16 with a byte-order mark. {SAVE_AS}"
            )
        if not text or text.isspace():
            raise InputError(f"{self.name} is empty.")
        encoding = str(decoded.original_encoding).upper()
        if decoded.detector.sniffed_encoding:
            encoding = "UTF-8-BOM" if encoding == "UTF-8" else encoding[:6]
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        return text, encoding


def load(path: str | os.PathLike[str]) -> FileContent:
    """Read a file, or standard input for `-`."""
    if os.fspath(path) == "-":
        name, data = "standard input", sys.stdin.buffer.read()
    else:
        name, data = Path(path).name, _read(Path(os.path.expanduser(path)))  # noqa: PTH111
    sha256 = hashlib.sha256(data).hexdigest()
    if compression := compression_of(data):
        data = _decompress(name, data, compression)
    return FileContent(name, data, sha256, compression)


def is_utf8(path: str) -> bool:
    """Return whether a path can be written into a script or a query."""
    return re.search("[\ud800-\udfff]", path) is None


def compression_of(data: bytes) -> str | None:
    return next((kind for kind, (start, _) in _COMPRESSIONS.items() if re.match(start, data)), None)


def damaged(name: str, kind: str) -> InputError:
    """Return the error for a file that starts as one of `kind` and does not go on as one."""
    return InputError(f"{name} is a damaged or incomplete {kind} file. Copy or save it again.")


def too_large(name: str) -> InputError:
    """Return the error for a file past the limit on decompressed size."""
    return InputError(
        f"{name} expands to more than {MAX_DECOMPRESSED_BYTES // 10**6:,} MB, the limit for a "
        "compressed file. Save only the columns you need, or use Parquet or uncompressed CSV."
    )


def _read(path: Path) -> bytes:
    shown = quoted(path, longest=300)
    try:
        if path.is_dir():
            raise InputError(f"{shown} is a folder. Name one file.")
        return path.read_bytes()
    except FileNotFoundError:
        beside = sorted(entry.name for entry in path.parent.glob("*"))
        nearest = nearest_choice(path.name, beside)
        hint = "Check the path." if nearest is None else f"Did you mean {quoted(nearest)}?"
        raise InputError(f"There is no file {shown}. {hint}") from None
    except OSError as error:
        raise InputError(f"Cannot read {shown}: {error.strerror}.") from None


def _decompress(name: str, data: bytes, compression: str) -> bytes:
    try:
        with _COMPRESSIONS[compression][1](io.BytesIO(data)) as stream:  # type: ignore[operator]
            # Measure first and keep nothing, so that a refusal costs no memory.
            while stream.read(2**20):
                if stream.tell() > MAX_DECOMPRESSED_BYTES:
                    raise too_large(name)
            stream.seek(0)
            return bytes(stream.read())
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise damaged(name, compression) from None
