"""Every number in a nest of lists and tables, with the names that lead to it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._data.containers import as_pandas
from rbridge_metrics._explain.names import words_of

Names = tuple[str, ...]

THRESHOLDS = ("threshold", "cutoff", "probthreshold")
_MOST_UNNAMED, _MOST_CUTOFFS, _MOST_ROWS = 12, 20, 1000
_VALUE_COLUMNS = ("estimate", "value", "mean", "expected", "theirs", "figure", "x")
_KEY_COLUMNS = ("id", "model", "split", "group", "fold", "repeat", "class", "label")
_ENDS = {2: ("lower", "upper"), 3: ("lower", "estimate", "upper")}
_NUMBER = r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)? ?%?"
_WITH_INTERVAL = re.compile(
    rf"({_NUMBER}) *[(\[](?:95% CI:? *)?({_NUMBER}) *(?:to|, |[;–-]) *({_NUMBER})[)\]]"
)


class Entries(NamedTuple):
    """As R's lists and vectors: names may repeat, or be empty."""

    names: list[str]
    values: list[Any]


class Opaque(NamedTuple):
    """Something with numbers that are not figures, such as a curve or a fitted model."""

    what: str


@dataclass(frozen=True)
class TheirFigure:
    path: Names
    value: Any  # a number, its text, or Opaque
    own: int = 1  # the last so many names are its own; the others are those of what holds it
    beside: Mapping[str, Any] = field(default_factory=dict)  # its neighbours, by `key_of` name

    @property
    def name(self) -> str:
        return " / ".join(self.path) or "(no name)"


def key_of(name: object) -> str:
    return "".join(words_of(name))


def figures_in(value: Any, keys: list[str], path: Names = ()) -> Iterator[TheirFigure]:
    """`keys` are the columns that hold labels, even where those are numbers."""
    if isinstance(value, Mapping | pd.Series):
        value = Entries([_name(name) for name, _ in value.items()], [v for _, v in value.items()])
    if isinstance(value, Entries):
        beside = dict(zip(map(key_of, value.names), value.values, strict=True))
        for place, (name, item) in enumerate(zip(*value, strict=True), start=1):
            if _is_single(item):
                yield from _single((*path, name or f"[{place}]"), item, 1, beside)
            else:
                yield from figures_in(item, keys, (*path, name) if name else path)
    elif _is_single(value):
        yield from _single(path, value, 1, {})
    elif isinstance(value, list | tuple | np.ndarray):
        yield from _unnamed(list(value), keys, path)
    elif isinstance(frame := as_pandas(value), pd.DataFrame):
        yield from _in_table(frame, keys, path)
    else:
        yield TheirFigure(path, Opaque(f"a {type(value).__name__}"))


def _name(key: object) -> str:
    return " ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _is_single(value: Any) -> bool:
    return value is None or isinstance(value, str | Real | Decimal | Opaque | np.bool_)


def _single(path: Names, value: Any, own: int, beside: Mapping[str, Any]) -> Iterator[TheirFigure]:
    if isinstance(value, str) and (found := _WITH_INTERVAL.fullmatch(value.strip())):
        for part, text in zip(((), ("lower",), ("upper",)), found.groups(), strict=True):
            yield TheirFigure((*path, *part), text, own + len(part), beside)
    elif value is not None and not isinstance(value, bool | np.bool_):
        yield TheirFigure(path, value, own, beside)


def _unnamed(items: list[Any], keys: list[str], path: Names) -> Iterator[TheirFigure]:
    is_interval = path and {"ci", "interval"} & set(words_of(path[-1])) and len(items) in _ENDS
    if items and all(
        isinstance(item, Mapping) and all(map(_is_single, item.values())) for item in items
    ):
        yield from _in_table(pd.DataFrame(items, dtype=object), keys, path)
    elif len(items) == 1:
        yield from figures_in(items[0], keys, path)
    elif len(items) > _MOST_UNNAMED and all(map(_is_single, items)):
        yield TheirFigure(path, Opaque(f"{len(items):,} values without names"))
    else:
        names = list(_ENDS[len(items)]) if is_interval else [""] * len(items)
        yield from figures_in(Entries(names, items), keys, path)


def _in_table(frame: pd.DataFrame, keys: list[str], path: Names) -> Iterator[TheirFigure]:
    """A number is named by the text in its row, and by its column."""
    names = [_name(name) for name in frame]
    is_curve = set(map(key_of, names)) & set(THRESHOLDS) and len(frame) > _MOST_CUTOFFS
    if is_curve or len(frame) > _MOST_ROWS:
        yield TheirFigure(
            path, Opaque(f"a {'curve' if is_curve else 'table'} of {len(frame):,} rows")
        )
        return
    columns = [frame.iloc[:, at].tolist() for at in range(len(names))]
    are_keys = [key_of(name) in (*_KEY_COLUMNS, *map(key_of, keys)) or not name for name in names]
    numeric = [at for at, cells in enumerate(columns) if not are_keys[at] and _are_numbers(cells)]
    main = [at for at in numeric if key_of(names[at]) in _VALUE_COLUMNS]
    labels = [_labels(names[at], cells) for at, cells in enumerate(columns) if at not in numeric]
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        labels[:0] = [_labels(str(each.name or ""), each.tolist()) for each in levels]
    if len(labels) > 1 or len(frame) == 1:  # write.csv and to_csv number the rows
        numbering = [[str(row + first) for row in range(len(frame))] for first in (0, 1)]
        labels = [each for each in labels if each not in numbering]
    rows = [tuple(each[row] for each in labels if each[row]) for row in range(len(frame))]
    are_distinct = len(set(rows)) == len(rows)
    for row, label in enumerate(rows):
        beside = {key_of(names[at]): columns[at][row] for at in numeric}
        named = label if are_distinct else (f"[{row + 1}]", *label)
        for at in numeric:
            column = () if main == [at] and label else (names[at],)
            # Beside a column of values, another is a standard error, a count or an interval's end.
            own = 1 if main and at not in main else len(label) + len(column)
            cell = columns[at][row]
            if pd.isna(cell) and main != [at]:
                continue  # a gap, as where only some figures have an interval
            yield from _single(
                (*path, *named, *column), "NA" if pd.isna(cell) else cell, own, beside
            )


def _are_numbers(cells: list[Any]) -> bool:
    """Most are; a stray word among them is then reported, and does not become a name."""
    present = [cell for cell in cells if cell is not None and cell == cell and cell != ""]
    numbers = [
        bool(
            re.fullmatch(rf"[<>]? *{_NUMBER}|NA|NaN", cell.strip())
            or _WITH_INTERVAL.fullmatch(cell)
        )
        if isinstance(cell, str)
        else isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
        for cell in present
    ]
    return 2 * sum(numbers) >= len(numbers)


def _labels(column: str, cells: list[Any]) -> list[str]:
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
    return [f"{column} {text}".strip() if text.isdigit() else text for text in texts]
