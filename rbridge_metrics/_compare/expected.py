"""Every number in a file, or in a nest of lists and tables, with the names that lead to it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.measure import words_of
from rbridge_metrics._data.columns import is_number, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.cells import ColumnReader
from rbridge_metrics._io.content import FileContent, ReadOptions
from rbridge_metrics._io.files import open_sheet
from rbridge_metrics._io.frames import as_pandas
from rbridge_metrics._io.text import records

Names = tuple[str, ...]
THRESHOLDS = ("threshold", "cutoff", "probthreshold")
_MOST_UNNAMED, _MOST_CUTOFFS, _MOST_ROWS = 12, 20, 1000
VALUE_COLUMNS = ("estimate", "value", "mean", "expected", "theirs", "figure", "x")
_KEY_COLUMNS = (
    *("id", "model", "split", "group", "fold", "repeat", "resample", "class", "label", "name"),
    *("metric", "measure", "estimator", "config", "time", "times", "evaltime"),
)
_PARTS = ("se", "lower", "upper", "ci", "95ci")
_REMARKS = re.compile(r"(comment|note|remark|source|description|reference|page)s?")
_ENDS = {2: ("lower", "upper"), 3: ("lower", "estimate", "upper")}
_NUMBER = r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)? ?%?"
_FIGURE = re.compile(rf"[<>]? *{_NUMBER}|NA|NaN|\d+ ?/ ?\d+|\W*\d*[.,]\d+[^,;|\t]*")
_INTERVAL = re.compile(rf"[(\[]? *({_NUMBER}) *(?:to|, |[;–-]) *({_NUMBER}) *[)\]]?")
_WITH_INTERVAL = re.compile(
    rf"({_NUMBER}) *[(\[](?:95% CI:? *)?({_NUMBER}) *(?:to|, |[;–-]) *({_NUMBER})[)\]]"
)

Grid = list[list[str]]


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


class Context(NamedTuple):
    """What the rows tell about the columns of a table of figures."""

    keys: list[str]  # the columns that hold labels, even where those are numbers
    tunings: tuple[dict[str, Any], ...]  # those of saved models
    understands: Callable[[str], bool]
    class_of: Callable[[str], int | None]


@dataclass(frozen=True)
class ExpectedFigure:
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
    return "".join(words_of(name))


def figures_in(value: Any, context: Context, path: Names = ()) -> Iterator[ExpectedFigure]:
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
    entries: list[tuple[str, Any]], context: Context, path: Names
) -> Iterator[ExpectedFigure]:
    """Names may repeat, or be empty."""
    beside = {key_of(name): item for name, item in entries}
    for place, (name, item) in enumerate(entries, start=1):
        if _is_single(item):
            yield from _single(ExpectedFigure((*path, name or f"[{place}]"), item, 1, beside))
        else:
            yield from figures_in(item, context, (*path, name) if name else path)


def _name(key: object) -> str:
    return " ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _is_single(value: Any) -> bool:
    return value is None or isinstance(value, str | Real | Decimal | np.bool_)


def _single(figure: ExpectedFigure) -> Iterator[ExpectedFigure]:
    value = figure.value
    if isinstance(value, str) and (found := _WITH_INTERVAL.fullmatch(value.strip())):
        for part, text in zip(((), ("lower",), ("upper",)), found.groups(), strict=True):
            yield replace(
                figure, path=(*figure.path, *part), value=text, own=figure.own + len(part)
            )
    elif isinstance(value, str) and (found := _interval(value)):
        for end, text in zip(_ENDS[2], found.groups(), strict=True):
            yield replace(figure, path=(*figure.path, end), value=text, own=figure.own + 1)
    elif value is not None and not isinstance(value, bool | np.bool_):
        yield figure


def _cells(table: CountTable, context: Context, path: Names) -> Iterator[ExpectedFigure]:
    is_of_classes = None not in map(context.class_of, [*table.rows, *table.columns])
    for row, counts in zip(table.rows, table.counts, strict=True):
        for column, count in zip(table.columns, counts, strict=True):
            yield ExpectedFigure(
                (*path, row, column), count, 2, cell=table if is_of_classes else None
            )


def _unnamed(items: list[Any], context: Context, path: Names) -> Iterator[ExpectedFigure]:
    is_interval = path and {"ci", "interval"} & set(words_of(path[-1])) and len(items) in _ENDS
    if items and all(
        isinstance(item, Mapping) and all(map(_is_single, item.values())) for item in items
    ):
        yield from _in_table(pd.DataFrame(items, dtype=object), context, path)
    elif len(items) == 1:
        yield from figures_in(items[0], context, path)
    elif len(items) > _MOST_UNNAMED and all(map(_is_single, items)):
        yield ExpectedFigure(path, Opaque(f"{len(items):,} values without names"))
    else:
        names = list(_ENDS[len(items)]) if is_interval else [""] * len(items)
        yield from _named(list(zip(names, items, strict=True)), context, path)


def _in_table(frame: pd.DataFrame, context: Context, path: Names) -> Iterator[ExpectedFigure]:
    """A number is named by the labels in its row, and by its column."""
    cutoffs = (column.nunique() for name, column in frame.items() if key_of(name) in THRESHOLDS)
    if max(cutoffs, default=0) > _MOST_CUTOFFS:
        yield ExpectedFigure(path, Opaque(f"a curve of {len(frame):,} rows", is_figure=False))
        return
    if len(frame) > _MOST_ROWS:
        yield ExpectedFigure(path, Opaque(f"a table of {len(frame):,} rows"))
        return
    labels, numbers = _sorted_columns(frame, context)
    rows = [tuple(each[row] for each in labels if each[row]) for row in range(len(frame))]
    cells = [[column[row] for _, column in numbers] for row in range(len(frame))]
    names = [name for name, _ in numbers]
    names = ["value"] if names == ["0"] else names  # as pandas heads a Series
    if len(labels) == 1 and names and None not in map(context.class_of, [*names, *labels[0]]):
        sides = _name(frame.index.name or ""), _name(frame.columns.name or "")
        yield from _cells(CountTable(labels[0], names, cells, sides), context, path)
        return
    settings = _other_settings(frame, context.tunings)
    is_numbered = len(set(rows)) < len(rows) and not any(settings)
    for row, (label, values, setting) in enumerate(zip(rows, cells, settings, strict=True), 1):
        named = (*path, *[f"[{row}]"] * is_numbered)
        if setting:
            yield ExpectedFigure(
                (*path, *label, setting), Opaque("of another tuning setting", False)
            )
        else:
            yield from _in_row(named, label, list(zip(names, values, strict=True)), context)


def _in_row(
    path: Names, label: Names, cells: list[tuple[str, Any]], context: Context
) -> Iterator[ExpectedFigure]:
    beside = {key_of(name): value for name, value in cells}
    main = [name for name, _ in cells if key_of(name) in VALUE_COLUMNS]
    owner: Names = ()
    for name, value in cells:
        if key_of(name) in _PARTS:  # those of a measure in the column before
            column = (*owner, name)
        else:
            column = () if main == [name] and label else (name,)
            owner = column * (not main and context.understands(name))
        # A gap, as under a heading or where only some figures have an interval, is no figure.
        if pd.isna(value) and (column or not context.understands(" ".join(label))):
            continue
        heading = name if len(cells) == 1 and not context.understands(name) else None
        own, given = (*label, *column), "NA" if pd.isna(value) else value
        yield from _single(ExpectedFigure((*path, *own), given, len(own), beside, heading))


def _sorted_columns(
    frame: pd.DataFrame, context: Context
) -> tuple[list[list[str]], list[tuple[str, list[Any]]]]:
    """Those that name the rows, and those of numbers. Remarks and tuning settings are neither."""
    keys, tuned = {*_KEY_COLUMNS, *map(key_of, context.keys), ""}, set().union(*context.tunings)
    labels, numbers = [], []
    is_of_classes = None not in map(context.class_of, map(_name, [*frame, *frame.index]))
    if any(frame.index.names) or frame.index.dtype.kind not in "iu" or is_of_classes:
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        labels = [_labels(str(each.name or ""), each.tolist(), context) for each in levels]
    for name, cells in ((_name(name), column.tolist()) for name, column in frame.items()):
        if name in tuned or _REMARKS.fullmatch(key_of(name)):
            continue
        texts = _labels(name, cells, context)
        is_key = key_of(name) in keys
        if not is_key and _are_numbers(cells, texts, context):
            numbers.append((name, cells))
        elif is_key or not labels or any(map(context.understands, texts)):
            labels.append(texts)
    if len(labels) > 1 or len(frame) == 1 or tuned:  # write.csv and to_csv number the rows
        numbering = [[str(row + first) for row in range(len(frame))] for first in (0, 1)]
        labels = [each for each in labels if each not in numbering]
    return labels, numbers


def _other_settings(frame: pd.DataFrame, tunings: tuple[dict[str, Any], ...]) -> list[str]:
    """For each row, its tuning setting if that is of no model whose predictions were saved."""

    def spelled(setting: Mapping[Any, Any]) -> str:
        texts = {name: text_of(setting[name]) for name in columns}
        return ", ".join(
            f"{k} = {f'{float(v):.6g}' if is_number(v) else v}" for k, v in texts.items()
        )

    columns = [name for name in frame if any(name in each for each in tunings)]
    ours = {spelled(each) for each in tunings if each.keys() >= set(columns)}
    rows = map(spelled, frame[columns].to_dict("records")) if columns else [""] * len(frame)
    return ["" if row in ours else row for row in rows]


def is_figure(cell: Any) -> bool:
    """Also `0.85*` and `0.85 ± 0.02`, which must be refused rather than passed over as text."""
    if not isinstance(cell, str):
        return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
    text = cell.strip()
    return bool(_FIGURE.fullmatch(text) or _WITH_INTERVAL.fullmatch(text) or _interval(text))


def _interval(text: str) -> re.Match[str] | None:
    """Without brackets or decimals it may be a band, such as 25-34."""
    is_marked = re.search(r"[(\[%]|\d[.,]\d", text) and not re.fullmatch(_NUMBER, text.strip())
    return _INTERVAL.fullmatch(text.strip()) if is_marked else None


def _are_numbers(cells: list[Any], texts: list[str], context: Context) -> bool:
    """Any number among words that name nothing makes it so, since a remark is passed over."""
    figures = sum(is_figure(cell) for cell, text in zip(cells, texts, strict=True) if text)
    if 2 * figures >= len([*filter(None, texts)]):
        return True
    return bool(figures) and not any(map(context.understands, texts))


def _labels(column: str, cells: list[Any], context: Context) -> list[str]:
    texts = [
        ""
        if cell is None or cell != cell
        else f"{cell:g}"
        if isinstance(cell, float)
        else str(cell)
        for cell in cells
    ]
    if column == ".config" and len(set(texts)) == 1:  # tidymodels' name for its only candidate
        return [""] * len(texts)
    if column == ".estimator":
        return ["" if text in ("binary", "multiclass", "standard") else text for text in texts]
    is_key = key_of(column) in (*_KEY_COLUMNS, *map(key_of, context.keys))
    if not is_key and None not in map(context.class_of, texts):
        return texts
    return [f"{column} {text}".strip() if text.isdigit() else text for text in texts]


def read_expected(content: FileContent) -> Any:
    if content.name.lower().endswith(".json"):
        try:
            return json.loads(content.text()[0], parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{content.name} is not one whole JSON document: {error}.") from None
    grid = _of_text(content.text()[0]) if content.format() == "text" else _of_sheet(content)
    return _table([row for row in grid if "".join(row).strip("-:=")], content.name)


def _of_text(text: str) -> Grid:
    """Cut at the delimiter that sets the most figures apart. A comma may be a decimal mark."""

    def cut(delimiter: str) -> Grid:
        return [list(map(str.strip, row)) for _, row in records(text, delimiter, strict=False)]

    def figures(grid: Grid) -> int:
        return sum(map(is_figure, (cell for row in grid if len(row) > 1 for cell in row)))

    grid = max(map(cut, "\t;|,"), key=figures)
    return grid if figures(grid) else cut(" ")


def _of_sheet(content: FileContent) -> Grid:
    sheet = open_sheet(content, (), ReadOptions())
    readers = (
        ColumnReader(sheet, at, name, content.name, None) for at, name in enumerate(sheet.names)
    )
    columns = [each.read("label").astype(object).fillna("") for each in readers]
    return [[name.strip() for name in sheet.names], *map(list, zip(*columns, strict=True))]


def _parted(row: list[str]) -> list[str]:
    """A line such as `AUC = 0.85` among the rows is a figure too, and no footnote."""
    found = None if any(row[1:]) else re.fullmatch(r"(\D.*?)[ =:]+(-?\d*[.,]\d+ ?%?)", row[0])
    return list(found.groups()) if found else row


def _table(grid: Grid, file: str) -> pd.DataFrame:
    """The header is the last row above the numbers that is no title. No number is passed over."""
    first = next((at for at, row in enumerate(grid) if any(map(is_figure, row))), len(grid))
    body = [row for row in map(_parted, grid[first:]) if len(row) > 1 or is_figure(row[0])]
    width = max(map(len, body), default=0)
    header = next((row for row in grid[:first][::-1] if any(row[1:]) or width == 1), None)
    may_be_header = header is None and body and (width > 2 or not body[0][0])
    if may_be_header and not any(re.search(r"\d[.,]\d|%", cell) for cell in body[0]):
        header, *body = body  # years, folds, classes, or the 0 that pandas calls a Series
    if header is None and max((len([*filter(None, row)]) for row in body), default=0) > 2:
        raise InputError(f"{file} starts with figures. Add a header above them.")
    if header and len(header) < min(map(len, body), default=0):
        header = ["", *header]  # R leaves out the heading of the row names
    table = pd.DataFrame([header or ["name", "value"], *body], dtype=object).fillna("")
    table = table.loc[:, (table[1:] != "").any()]
    return (
        table[1:].replace("", None).set_axis(table.iloc[0].tolist(), axis=1).reset_index(drop=True)
    )
