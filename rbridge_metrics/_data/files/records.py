"""The records that the file readers take, pass among themselves and return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rbridge_metrics._errors import InputError, option, quoted

Role = Literal["number", "label", "either"]
Format = Literal["text", "xlsx", "parquet", "feather", "jsonl", "rds", "rdata", "folder"]

HAND_EDITED = ("text", "xlsx")  # the formats that may have titles, gaps and totals
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV")
MISSING_WORDS = frozenset(
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", r"\N", *SPREADSHEET_ERRORS]
)
MISSING_NUMBER_WORDS = MISSING_WORDS | {".", "None", "null", "na", "n.a."}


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

    def place(self, position: int) -> str:
        """`line 17` or `row 17`. Of a file that an engine reads, only the first are numbered."""
        if position >= len(self.rows):
            return f"after {self.rows.name} {self.rows[-1]}"
        return f"{self.rows.name} {self.rows[position]}"


def numbered_rows(count: int) -> pd.Index:
    """Row numbers for a format that has no header row."""
    return pd.RangeIndex(1, count + 1, name="row")
