"""Turns one column of a sheet into numbers or labels."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import HAND_EDITED, MISSING_NUMBER_WORDS, Role, Sheet
from rbridge_metrics._io.frames import LARGEST_EXACT_INTEGER, as_pandas, widened
from rbridge_metrics._io.written_numbers import (
    EITHER_WAY,
    UNIT,
    are_numbers,
    matching,
    parse_ornate,
    parse_plain,
    possible_marks,
)
from rbridge_metrics._phrases import listed, option, quoted

_SAMPLE = 1000
_MANY_VALUES = 20


@dataclass
class ColumnReader:
    """A wanted column. Reading it fills in the last four fields."""

    sheet: Sheet
    position: int
    name: str
    file: str
    stated_decimal: str | None

    decimal: str | None = None  # the mark, if the cells have one
    plain: bool = True  # R's read.table would see the same values
    is_ornate: bool = False  # the numbers have grouped digits, units or the like
    notes: list[str] = field(default_factory=list)

    def read(self, role: Role) -> pd.Series:
        """Return the values in the type that `role` asks for, indexed from 0."""
        cells = self.sheet.cells(self.position)
        values, kind = cells.values, cells.values.type
        self.plain = cells.is_basic
        if pa.types.is_nested(kind):
            raise self._error("holds lists or tables. Give each value a column of its own")
        if pa.types.is_dictionary(kind) and role != "number":
            labels = _categorical(values)
            self.plain &= all(str(level) == str(level).strip() for level in labels.cat.categories)
            self.plain &= int(labels.isna().sum()) == values.null_count
            return labels
        if pa.types.is_boolean(kind) and role != "number":
            return _nullable(values, pd.BooleanDtype())
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return _typed_numbers(values, role)
        if pa.types.is_decimal(kind):
            return _decimals(values, role)
        try:
            text = pc.utf8_trim_whitespace(pc.cast(values, pa.string()))
        except pa.ArrowException:
            raise self._error(f"holds {kind} values, which are not numbers or labels") from None
        if self.sheet.reader.format != "text":  # R would have to parse and trim as we do
            self.plain &= role != "number" and text.equals(values) and not _looks_numeric(text)
        elif self.sheet.reader.plain:  # R strips spaces and tabs only
            self.plain &= text.equals(pc.ascii_trim(values, " \t"))
        return self._from_text(text, cells.stored, role)

    def _from_text(
        self, text: pa.Array, stored: NDArray[np.float64] | None, role: Role
    ) -> pd.Series:
        """Return text as numbers or labels. `stored` has the cells that the file holds
        as numbers.
        """
        if role == "number":
            return pd.Series(self._numbers(text, stored))
        labels = self._without(text, self.sheet.missing_words)
        if role == "either" and _looks_numeric(labels):
            numbers = self._numbers_unless_labels(labels, stored)
            if numbers is not None:
                return pd.Series(numbers)
        return pd.Series(labels.to_pandas())

    def _without(self, text: pa.Array, words: frozenset[str]) -> pa.Array:
        """Return the text with these words as missing values."""
        missing = pc.is_in(text, pa.array(sorted(words)))
        if not pc.any(missing).as_py():
            return text
        self.plain &= set(pc.unique(text.filter(missing)).to_pylist()) <= {"", "NA"}
        return pc.if_else(missing, None, text)

    def _numbers_unless_labels(
        self, labels: pa.Array, stored: NDArray[np.float64] | None
    ) -> NDArray[np.float64] | None:
        """Return the cells as numbers, or None if that would lose what tells labels apart.

        Leading zeros, very long integers and two spellings of one number all mark labels. A few
        stray words among measurements do not, and are refused.
        """
        if matching(labels, r"^[-+]?0\d").any():
            return None
        if parse_plain(labels, ".") is None:
            numeric = are_numbers(labels, ".") | are_numbers(labels, ",")
            strays = len(labels) - labels.null_count - int(numeric.sum())
            few_strays = strays <= max(1, len(labels) // 5)
            if strays and not (few_strays and _are_measurements(labels.filter(numeric))):
                return None
        numbers = self._numbers(labels, stored)
        huge = labels.filter(np.abs(numbers) >= LARGEST_EXACT_INTEGER)
        if stored is None and matching(huge, r"^[-+]?\d+$").any():
            return None
        # 1.5 beside 1.50 is one measurement, but may be two codes.
        if not _are_measurements(labels):
            spellings = pc.count_distinct(labels.filter(~np.isnan(numbers))).as_py()
            if spellings > len(pd.unique(numbers[~np.isnan(numbers)])):
                return None
        return numbers

    def _numbers(self, text: pa.Array, stored: NDArray[np.float64] | None) -> NDArray[np.float64]:
        text = self._without(text, MISSING_NUMBER_WORDS)
        if stored is None:
            return self._parse(text, some_stored=False)
        is_text = np.isnan(stored)
        parsed = self._parse(pc.if_else(is_text, text, None), some_stored=not is_text.all())
        return np.where(is_text, parsed, stored)

    def _parse(self, text: pa.Array, *, some_stored: bool) -> NDArray[np.float64]:
        """Return the numbers: quickly if they are plain, and else by their decimal mark."""
        for mark in self.stated_decimal or ".,":
            numbers = parse_plain(text, mark)
            if numbers is not None and (self.stated_decimal or _shows_its_mark(text)):
                self.decimal = mark if pc.any(pc.match_substring(text, mark)).as_py() else None
                return numbers
        self.decimal = self._decimal_mark(text, some_stored=some_stored)
        numbers = parse_plain(text, self.decimal)
        if numbers is None:
            self.plain = False
            self.is_ornate = True
            numbers = parse_ornate(text, self.decimal)
            self._check_units(text, numbers)
        return numbers

    def _decimal_mark(self, text: pa.Array, *, some_stored: bool) -> str:
        """Return the mark that these cells, or else the file's others, leave no doubt
        of, or ask.
        """
        marks = possible_marks(text) & set(self.stated_decimal or ".,")
        if not marks:
            raise self._not_numbers(text, some_stored=some_stored)
        unclear = matching(text, EITHER_WAY)
        if len(marks) == 1 or not unclear.any():
            return max(marks)
        row = int(unclear.argmax())
        value = text[row].as_py()
        marks = self._marks_elsewhere()
        reader = self.sheet.reader
        # Only a spreadsheet groups digits with points, and not where commas separate its cells.
        if "." in value and reader.format != "xlsx" and reader.delimiter not in (";", "\t", "|"):
            marks.add(".")
        if len(marks) == 1:
            return marks.pop()
        mark = "." if "." in value else ","
        raise self._error(
            f"has {quoted(value)}, where {quoted(mark)} may mark decimals or thousands. Pass "
            f"{option('decimal', mark)} for decimals or "
            f"{option('decimal', ',' if mark == '.' else '.')} for thousands",
            row,
        )

    def _marks_elsewhere(self) -> set[str]:
        """Return the decimal marks that other columns of numbers written as text leave
        no doubt of.
        """
        marks: set[str] = set()
        if self.sheet.reader.format not in HAND_EDITED:
            return marks
        for position in range(len(self.sheet.names)):
            cells = self.sheet.cells(position)
            if cells.stored is not None:
                continue
            text = pc.utf8_trim_whitespace(cells.values[:_SAMPLE])
            present = pc.invert(pc.is_in(text, pa.array(sorted(MISSING_NUMBER_WORDS))))
            possible = possible_marks(text.filter(present))
            if len(possible) == 1:
                marks |= possible
        return marks

    def _check_units(self, text: pa.Array, numbers: NDArray[np.float64]) -> None:
        """Refuse mixed units. 45 among percentages may be 45% or 4500%, and dollars
        are no euros.
        """
        matches = pc.extract_regex(text, f"(?P<unit>{UNIT})")
        units = pc.struct_field(matches, "unit").fill_null("").to_numpy(zero_copy_only=False)
        unit = next(filter(None, units), "")
        differs = (units != unit) & (np.abs(numbers) > 0)
        if unit != "%":
            differs &= units != ""
        if differs.any():
            row = int(differs.argmax())
            raise self._error(
                f"has {quoted(text[row])} among values in {unit}. Write them all in one unit", row
            )
        if unit == "%":
            self.notes.append(f"The percentages in {quoted(self.name)} were divided by 100.")

    def _not_numbers(self, text: pa.Array, *, some_stored: bool) -> InputError:
        """Return the error for the first cell that is no number."""
        numeric = {mark: are_numbers(text, mark) for mark in ".,"}
        in_either = numeric["."] | numeric[","]
        if not some_stored and not matching(text, r"^\W*\d").any():
            classes = pc.unique(text.drop_null()).to_pylist()
            return self._error(
                f"holds class labels ({listed(classes, 3)}), not numbers. Classes go in "
                f"{option('predicted')}, not {option('score')}"
            )
        mark = self.stated_decimal or max(numeric, key=lambda mark: numeric[mark].sum())
        row = int((np.asarray(text.is_valid()) & ~numeric[mark]).argmax())
        if in_either[row]:
            problem = f"but the decimal mark is {quoted(mark)}. Use one mark throughout"
            if self.stated_decimal:
                problem = f"which does not agree with {option('decimal', mark)}"
        else:
            problem = "which is not a number. Correct it, or leave the cell empty if it is missing"
        return self._error(f"has {quoted(text[row])}, {problem}", row)

    def _error(self, problem: str, row: int | None = None) -> InputError:
        where = self.file if row is None else f"{self.file}, {self.sheet.location(row)}"
        return InputError(f"{where}: column {quoted(self.name)} {problem}.")


def _shows_its_mark(text: pa.Array) -> bool:
    """Return whether plain numbers have no mark, or one that cannot be a thousands separator."""
    for part in (text[:_SAMPLE], text):  # the first few cells nearly always tell
        marked = part.filter(pc.match_substring_regex(part, "[.,]"))
        if not matching(marked, EITHER_WAY).all():
            return True
    return len(marked) == 0


def _looks_numeric(labels: pa.Array) -> bool:
    """Return whether the first cells have a digit, which spares a column of words the
    full tests.
    """
    return bool(matching(labels.drop_null()[:_SAMPLE], r"\d|(?i:^[-+]?inf$)").any())


def _are_measurements(numbers: pa.Array) -> bool:
    """Return whether they take many values. Classes repeat, and are seldom fractions."""
    present = numbers.drop_null()
    # The first cells can show that they are, but not that they are not: claims may begin with 0s.
    return _are_varied(present[:_SAMPLE]) or (len(present) > _SAMPLE and _are_varied(present))


def _are_varied(numbers: pa.Array) -> bool:
    distinct = pc.unique(numbers)
    mostly_distinct = 2 * len(distinct) > len(numbers)
    if matching(distinct, r"[.,]\d*[1-9]").any():
        return len(distinct) > _MANY_VALUES or (mostly_distinct and len(distinct) > 3)
    return mostly_distinct and len(distinct) > _MANY_VALUES // 2


def _typed_numbers(values: pa.Array, role: Role) -> pd.Series:
    """Return numbers as doubles, but keep the integers that are labels or that a double would
    merge.
    """
    if values.type in (pa.float16(), pa.float32()):
        return pd.Series(widened(np.asarray(values)))
    numbers = np.asarray(pc.cast(values, pa.float64(), safe=False))
    if role == "number" or not pa.types.is_integer(values.type):
        return pd.Series(numbers)
    if role == "label" or (np.abs(numbers) >= LARGEST_EXACT_INTEGER).any():
        return pd.Series(as_pandas(values))
    return pd.Series(numbers)


def _decimals(values: pa.Array, role: Role) -> pd.Series:
    numbers = np.asarray(values.cast(pa.string()).cast(pa.float64()))  # a direct cast misrounds
    if role != "number" and (np.abs(numbers) >= LARGEST_EXACT_INTEGER).any():
        return pd.Series(values.to_pandas())
    return pd.Series(numbers)


def _nullable(values: pa.Array, dtype: pd.api.extensions.ExtensionDtype) -> pd.Series:
    return pd.Series(values.to_pandas(types_mapper=lambda _: dtype if values.null_count else None))


def _categorical(values: pa.Array) -> pd.Series:
    labels = pd.Series(values.to_pandas())
    blank = [level for level in labels.cat.categories if not str(level).strip()]
    return labels.cat.remove_categories(blank) if blank else labels
