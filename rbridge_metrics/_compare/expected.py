"""Finds every number in a nest of lists and tables, with the names that lead to it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.measure_names import words_of
from rbridge_metrics._data.labels import is_number, text_of
from rbridge_metrics._io.frames import as_pandas

Names = tuple[str, ...]
THRESHOLDS = ("threshold", "cutoff", "probthreshold")  # names of columns, as `key_of` writes them
# Beyond these, numbers are data or a curve, and not figures.
_MOST_UNNAMED = 12
_MOST_CUTOFFS = 20
_MOST_ROWS = 1000
VALUE_COLUMNS = ("estimate", "value", "mean", "expected", "theirs", "figure", "x")
_KEY_COLUMNS = words_of(
    "id model split group fold repeat resample class label name metric measure estimator config "
    "time times evaltime"
)
_OF_COLUMN_BEFORE = ("se", "lower", "upper", "ci", "95ci")
_REMARKS = re.compile(r"(comment|note|remark|source|description|reference|page)s?")
_ENDS = {2: ("lower", "upper"), 3: ("lower", "estimate", "upper")}  # by an interval's length
_NUMBER = r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)? ?%?"
_FIGURE = re.compile(rf"[<>]? *{_NUMBER}|NA|NaN|\d+ ?/ ?\d+|\W*\d*[.,]\d+[^,;|\t]*")
_INTERVAL = re.compile(rf"[(\[]? *({_NUMBER}) *(?:to|, |[;–-]) *({_NUMBER}) *[)\]]?")
_WITH_INTERVAL = re.compile(
    rf"({_NUMBER}) *[(\[](?:95% CI:? *)?({_NUMBER}) *(?:to|, |[;–-]) *({_NUMBER})[)\]]"
)


class Opaque(NamedTuple):
    """Something with numbers that we do not take apart, such as a curve or a fitted model."""

    what: str
    is_figure: bool = True  # if not, nothing of ours could be compared with it


class CountTable(NamedTuple):
    """As R's `table`, whose sides may have names."""

    rows: list[str]
    columns: list[str]
    counts: list[list[Any]]
    sides: tuple[str, str] = ("", "")


class TableContext(NamedTuple):
    """What the rows tell about the columns of a table of figures."""

    keys: list[str]  # the columns that hold labels, even where those are numbers
    tunings: tuple[dict[str, Any], ...]  # those of saved models
    understands: Callable[[str], bool]
    class_of: Callable[[str], int | None]


@dataclass(frozen=True)
class ExpectedFigure:
    """A number that the user gave, with all that says what it is."""

    path: Names
    value: Any  # a number, its text, or Opaque
    own: int = 1  # the last so many names are its own; the others are those of what holds it
    beside: Mapping[str, Any] = field(default_factory=dict)  # its neighbours, by `key_of` name
    heading: str | None = None  # that of a table's only column of numbers, which may be anything
    cell: CountTable | None = None  # the table in which its last two names are a row and a column

    @property
    def name(self) -> str:
        return " / ".join(self.path) or "(no name)"


def key_of(name: object) -> str:
    """Return a name without its case, spaces and punctuation."""
    return "".join(words_of(name))


def figures_in(value: Any, context: TableContext, path: Names = ()) -> Iterator[ExpectedFigure]:
    """Yield every number in a value. `path` has the names that lead to the value."""
    if isinstance(value, Mapping | pd.Series):
        yield from _named([(_name(name), item) for name, item in value.items()], context, path)
    elif _is_single(value):
        yield from _single(ExpectedFigure(path, value))
    elif isinstance(value, list | tuple | np.ndarray):
        yield from _unnamed(list(value), context, path)
    elif isinstance(frame := as_pandas(value), pd.DataFrame):
        yield from _in_table(frame, context, path)
    else:
        yield ExpectedFigure(path, Opaque(f"an object of class {type(value).__name__}"))


def _named(
    entries: list[tuple[str, Any]], context: TableContext, path: Names
) -> Iterator[ExpectedFigure]:
    """Yield the numbers of a list whose items have names, which may repeat or be empty."""
    beside = {key_of(name): item for name, item in entries}
    for number, (name, item) in enumerate(entries, start=1):
        if _is_single(item):
            yield from _single(ExpectedFigure((*path, name or f"[{number}]"), item, beside=beside))
        else:
            yield from figures_in(item, context, (*path, name) if name else path)


def _name(key: object) -> str:
    """Return a key as text. That of a MultiIndex has several parts."""
    return " ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _is_single(value: Any) -> bool:
    return value is None or isinstance(value, str | Real | Decimal | np.bool_)


def _single(figure: ExpectedFigure) -> Iterator[ExpectedFigure]:
    """Yield the numbers in one cell, which may hold an estimate, an interval or both."""

    def end(name: str, text: str) -> ExpectedFigure:
        return replace(figure, path=(*figure.path, name), value=text, own=figure.own + 1)

    value = figure.value
    if isinstance(value, str) and (match := _WITH_INTERVAL.fullmatch(value.strip())):
        estimate, lower, upper = match.groups()
        yield from (replace(figure, value=estimate), end("lower", lower), end("upper", upper))
    elif isinstance(value, str) and (match := _interval(value)):
        lower, upper = match.groups()
        yield from (end("lower", lower), end("upper", upper))
    elif value is not None and not isinstance(value, bool | np.bool_):
        yield figure


def _are_classes(labels: Iterable[str], context: TableContext) -> bool:
    return all(context.class_of(label) is not None for label in labels)


def _cells(table: CountTable, path: Names) -> Iterator[ExpectedFigure]:
    """Yield the counts of a confusion table."""
    for row, counts in zip(table.rows, table.counts, strict=True):
        for column, count in zip(table.columns, counts, strict=True):
            yield ExpectedFigure((*path, row, column), count, own=2, cell=table)


def _unnamed(items: list[Any], context: TableContext, path: Names) -> Iterator[ExpectedFigure]:
    """Yield the numbers of a list without names, which may be a table's rows or an interval."""
    are_rows = all(
        isinstance(item, Mapping) and all(map(_is_single, item.values())) for item in items
    )
    if items and are_rows:
        yield from _in_table(pd.DataFrame(items, dtype=object), context, path)
    elif len(items) == 1:
        yield from figures_in(items[0], context, path)
    elif len(items) > _MOST_UNNAMED and all(map(_is_single, items)):
        yield ExpectedFigure(path, Opaque(f"{len(items):,} values without names"))
    else:
        is_interval = path and {"ci", "interval"} & set(words_of(path[-1])) and len(items) in _ENDS
        names = list(_ENDS[len(items)]) if is_interval else [""] * len(items)
        yield from _named(list(zip(names, items, strict=True)), context, path)


def _in_table(frame: pd.DataFrame, context: TableContext, path: Names) -> Iterator[ExpectedFigure]:
    """Yield the numbers of a table, each named by the labels in its row and by its column."""
    cutoffs = (column.nunique() for name, column in frame.items() if key_of(name) in THRESHOLDS)
    if max(cutoffs, default=0) > _MOST_CUTOFFS:
        yield ExpectedFigure(path, Opaque(f"a curve of {len(frame):,} rows", is_figure=False))
        return
    if len(frame) > _MOST_ROWS:
        yield ExpectedFigure(path, Opaque(f"a table of {len(frame):,} rows"))
        return

    label_columns, number_columns = _sorted_columns(frame, context)
    rows = range(len(frame))
    labels = [tuple(column[row] for column in label_columns if column[row]) for row in rows]
    numbers = [[column[row] for _, column in number_columns] for row in rows]
    headings = [heading for heading, _ in number_columns]
    if headings == ["0"]:  # as pandas heads a Series
        headings = ["value"]

    if len(label_columns) == 1 and headings and _are_classes(headings + label_columns[0], context):
        sides = _name(frame.index.name or ""), _name(frame.columns.name or "")
        table = CountTable(rows=label_columns[0], columns=headings, counts=numbers, sides=sides)
        yield from _cells(table, path)
        return

    other_settings = _other_settings(frame, context.tunings)
    needs_row_numbers = len(set(labels)) < len(labels) and not any(other_settings)
    for row in rows:
        if setting := other_settings[row]:
            unsaved = Opaque("of another tuning setting", is_figure=False)
            yield ExpectedFigure((*path, *labels[row], setting), unsaved)
        else:
            path_of_row = (*path, f"[{row + 1}]") if needs_row_numbers else path
            cells = list(zip(headings, numbers[row], strict=True))
            yield from _in_row(path_of_row, labels[row], cells, context)


def _in_row(
    path: Names, label: Names, cells: list[tuple[str, Any]], context: TableContext
) -> Iterator[ExpectedFigure]:
    """Yield the numbers of one row, from its cells with their columns' names."""
    beside = {key_of(name): value for name, value in cells}
    value_columns = [name for name, _ in cells if key_of(name) in VALUE_COLUMNS]
    measure_before: Names = ()
    for name, value in cells:
        if key_of(name) in _OF_COLUMN_BEFORE:
            column = (*measure_before, name)
        else:
            # A sole column called "value" adds nothing to the row's label.
            column = () if value_columns == [name] and label else (name,)
            measure_before = column if not value_columns and context.understands(name) else ()
        # A gap, as under a heading or where only some figures have an interval, is no figure.
        if pd.isna(value) and (column or not context.understands(" ".join(label))):
            continue
        own_names = (*label, *column)
        figure = ExpectedFigure(
            path=(*path, *own_names),
            value="NA" if pd.isna(value) else value,
            own=len(own_names),
            beside=beside,
            heading=name if len(cells) == 1 and not context.understands(name) else None,
        )
        yield from _single(figure)


def _sorted_columns(
    frame: pd.DataFrame, context: TableContext
) -> tuple[list[list[str]], list[tuple[str, list[Any]]]]:
    """Return the columns that name the rows, and those of numbers with their headings.

    Remarks and tuning settings are neither.
    """
    keys = {*_KEY_COLUMNS, *map(key_of, context.keys), ""}
    tuned = set().union(*context.tunings)
    labels = _index_labels(frame, context)
    numbers = []
    for heading, column in frame.items():
        name, cells = _name(heading), column.tolist()
        if name in tuned or _REMARKS.fullmatch(key_of(name)):
            continue
        texts = _labels(name, cells, context)
        is_key = key_of(name) in keys
        if not is_key and _are_numbers(cells, texts, context):
            numbers.append((name, cells))
        elif is_key or not labels or any(map(context.understands, texts)):
            labels.append(texts)

    if len(labels) > 1 or len(frame) == 1 or tuned:  # write.csv and to_csv number the rows
        numberings = [[str(row + first) for row in range(len(frame))] for first in (0, 1)]
        labels = [texts for texts in labels if texts not in numberings]
    return labels, numbers


def _index_labels(frame: pd.DataFrame, context: TableContext) -> list[list[str]]:
    """Return the labels in each level of the index, unless it only counts the rows."""
    is_of_classes = _are_classes(map(_name, [*frame, *frame.index]), context)
    only_counts = not any(frame.index.names) and frame.index.dtype.kind in "iu"
    if only_counts and not is_of_classes:
        return []
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    return [_labels(str(level.name or ""), level.tolist(), context) for level in levels]


def _other_settings(frame: pd.DataFrame, tunings: tuple[dict[str, Any], ...]) -> list[str]:
    """Return each row's tuning setting, or "" if it has none or a saved model has that one."""
    columns = [name for name in frame if any(name in tuning for tuning in tunings)]
    if not columns:
        return [""] * len(frame)

    def spelled(setting: Mapping[Any, Any]) -> str:
        parts = []
        for name in columns:
            text = text_of(setting[name])
            parts.append(f"{name} = {float(text):.6g}" if is_number(text) else f"{name} = {text}")
        return ", ".join(parts)

    saved = {spelled(tuning) for tuning in tunings if tuning.keys() >= set(columns)}
    settings = map(spelled, frame[columns].to_dict("records"))
    return ["" if setting in saved else setting for setting in settings]


def is_figure(cell: Any) -> bool:
    """Return whether a cell holds a figure.

    `0.85*` and `0.85 ± 0.02` do, so that they are refused, and not passed over as text.
    """
    if not isinstance(cell, str):
        return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
    text = cell.strip()
    return bool(_FIGURE.fullmatch(text) or _WITH_INTERVAL.fullmatch(text) or _interval(text))


def _interval(text: str) -> re.Match[str] | None:
    """Match an interval. Without brackets or decimals, the text is a band such as 25-34."""
    is_marked = re.search(r"[(\[%]|\d[.,]\d", text) and not re.fullmatch(_NUMBER, text.strip())
    return _INTERVAL.fullmatch(text.strip()) if is_marked else None


def _are_numbers(cells: list[Any], texts: list[str], context: TableContext) -> bool:
    """Return whether a column holds figures.

    It does if half of its cells are figures. One is enough among words that name nothing, since the
    column would otherwise be passed over as a remark.
    """
    filled = [cell for cell, text in zip(cells, texts, strict=True) if text]
    figures = sum(map(is_figure, filled))
    if 2 * figures >= len(filled):
        return True
    return bool(figures) and not any(map(context.understands, texts))


def _labels(column: str, cells: list[Any], context: TableContext) -> list[str]:
    """Return a column's cells as the names of rows. A bare number gets the column's name."""
    texts = [_text(cell) for cell in cells]
    if column == ".config" and len(set(texts)) == 1:  # tidymodels' name for its only candidate
        return [""] * len(texts)
    if column == ".estimator":
        return ["" if text in ("binary", "multiclass", "standard") else text for text in texts]
    is_key = key_of(column) in (*_KEY_COLUMNS, *map(key_of, context.keys))
    if not is_key and _are_classes(texts, context):
        return texts
    return [f"{column} {text}".strip() if text.isdigit() else text for text in texts]


def _text(cell: Any) -> str:
    if cell is None or cell != cell:  # NaN
        return ""
    return f"{cell:g}" if isinstance(cell, float) else str(cell)
