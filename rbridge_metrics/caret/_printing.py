"""R's print-out of a confusion matrix, on a console of 80 columns."""

import math
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._io.factors import as_character, format_numbers

WIDTH = 80
DIGITS = 4
TABLE_DIGITS = 7
HIDDEN_IN_MODE = {
    "sens_spec": ["Precision", "Recall", "F1"],
    "prec_recall": ["Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"],
    "everything": [],
}
# R shows 0/0 as NaN, but as NA what it declined to compute, and all that is computed from that.
NA_WHEN_UNDEFINED = {
    "Sensitivity": ["Sensitivity"],
    "Specificity": ["Specificity"],
    "Pos Pred Value": ["Sensitivity", "Specificity"],
    "Neg Pred Value": ["Sensitivity", "Specificity"],
    "Precision": ["Precision"],
    "Recall": ["Recall"],
    "F1": ["Precision", "Recall"],
    "Balanced Accuracy": ["Sensitivity", "Specificity"],
}
ESCAPES = dict(zip("\\\a\b\f\n\r\t\v", "\\abfnrtv", strict=True))


def print_out(
    table: pd.DataFrame,
    overall: "pd.Series[float]",
    by_class: "pd.Series[float] | pd.DataFrame",
    positive: str | None,
    mode: str,
) -> str:
    lines = ["Confusion Matrix and Statistics", "", *_count_lines(table)]
    entries = _overall_entries(overall)
    names = by_class.index if isinstance(by_class, pd.Series) else by_class.columns
    shown = [name for name in names if name not in HIDDEN_IN_MODE[mode]]
    if isinstance(by_class, pd.Series):
        cells = _class_cells(by_class.to_dict(), shown)
        entries += [None, *zip(shown, cells, strict=True), None]
        entries += [("'Positive' Class", _escaped(str(positive))), None]
        lines += _entry_lines(entries)
    else:
        columns = [_class_cells(row, shown) for row in by_class.to_dict("records")]
        lines += ["", "Overall Statistics", *_entry_lines(entries)]
        lines += ["", "Statistics by Class:", ""]
        lines += _matrix_lines(shown, list(by_class.index), columns)
    return "\n".join(lines)


def tables_out(tables: dict[str, pd.DataFrame], digits: int) -> str:
    """Return each table under its name."""
    shown = f"{{:.{digits}g}}".format
    return "\n\n".join(
        f"{name}\n{table.to_string(float_format=shown, na_rep='')}"
        for name, table in tables.items()
    )


def _count_lines(table: pd.DataFrame) -> Iterator[str]:
    distinct, where = np.unique(table.to_numpy().T, return_inverse=True)
    if distinct.dtype.kind == "f":
        texts = format_numbers(distinct.tolist(), TABLE_DIGITS)
    else:
        texts = [str(count) for count in distinct]
    columns = np.array(_aligned(texts), dtype=object)[where].reshape(table.shape).tolist()
    names = table.index.name, table.columns.name
    titles = None if names == (None, None) else ["" if n is None else str(n) for n in names]
    return _matrix_lines(list(table.index), list(table.columns), columns, titles)


def _overall_entries(overall: "pd.Series[float]") -> list[tuple[str, str] | None]:
    accuracy, kappa = (_rounded(overall[name], "NaN") for name in ("Accuracy", "Kappa"))
    low, high, null = (_rounded(overall[f"Accuracy{n}"], "NA") for n in ("Lower", "Upper", "Null"))
    accuracy_p, mcnemar_p = _p_values([overall["AccuracyPValue"], overall["McnemarPValue"]])
    return [
        ("Accuracy", accuracy),
        ("95% CI", f"({low}, {high})"),
        ("No Information Rate", null),
        ("P-Value [Acc > NIR]", accuracy_p),
        None,
        ("Kappa", kappa),
        None,
        ("Mcnemar's Test P-Value", mcnemar_p),
    ]


def _rounded(number: float, undefined: str) -> str:
    """Return R's `round`, which measures both distances in doubles and so sees more ties."""
    if math.isnan(number):
        return undefined
    size, scale = abs(number), 10**DIGITS
    steps = math.floor(size * scale), math.ceil(size * scale)
    nearest = min(steps, key=lambda step: (abs(step / scale - size), step % 2))
    return as_character(math.copysign(nearest / scale, number))


def _p_values(values: list[float]) -> list[str]:
    """Return p-values as R formats them together. Small ones share a format, and so do
    the others.
    """
    texts: dict[float, str] = {}
    for low, high in ((sys.float_info.epsilon, 1e-4), (1e-4, math.inf)):
        group = [value for value in values if low <= value < high]
        texts.update(zip(group, format_numbers(group, DIGITS), strict=True))
    # A value below machine epsilon becomes a bound, which shrinks to suit the width of the others.
    room = max(map(len, texts.values()), default=8)
    if room >= 8:
        bound = "< 2.2e-16"
    elif room == 7:
        bound = "< 2e-16"
    else:
        bound = "<2e-16"
    return ["NA" if math.isnan(value) else texts.get(value, bound) for value in values]


def _class_cells(statistics: dict[Any, float], shown: list[str]) -> list[str]:
    """Return one class's statistics as aligned text."""
    texts = format_numbers([statistics[name] for name in shown], DIGITS)
    for index, name in enumerate(shown):
        if any(math.isnan(statistics[needed]) for needed in NA_WHEN_UNDEFINED.get(name, ())):
            texts[index] = "NA"
    return _aligned(texts)


def _entry_lines(entries: list[tuple[str, str] | None]) -> list[str]:
    """Return `name : value` lines under a blank one, padded to one width. None is a gap."""
    names = _aligned([f" {entry[0]} :" if entry else "" for entry in [None, *entries]])
    values = [entry[1] if entry else "" for entry in [None, *entries]]
    width = max(map(_width, values))
    if len(names[0]) + 1 + width >= WIDTH:
        return names + [f" {_left(value, width)}" for value in values]
    return [f"{name} {_left(value, width)}" for name, value in zip(names, values, strict=True)]


def _matrix_lines(
    rows: list[str], headers: list[str], columns: list[list[str]], titles: list[str] | None = None
) -> Iterator[str]:
    """Yield a matrix of right-aligned cells, wrapped into as many blocks as the console needs."""
    rows, headers = [_escaped(row) for row in rows], [_escaped(header) for header in headers]
    label_width = max(map(_width, rows))
    corner = titles[0] if titles else ""
    indent = max(2, _width(corner) - label_width) if titles else 0
    margin = indent + label_width
    labels = [" " * indent + _left(row, label_width) for row in rows]
    widths = [
        1 + max(_width(header), len(texts[0]))
        for header, texts in zip(headers, columns, strict=True)
    ]
    corner += " " * (margin - len(corner.encode()))  # R pads this one title by its bytes
    for block in _blocks(widths, WIDTH - margin):
        if titles:
            yield " " * margin + titles[1]
        yield corner + "".join(_right(headers[column], widths[column]) for column in block)
        cells = ([cell.rjust(widths[column]) for cell in columns[column]] for column in block)
        yield from map("".join, zip(labels, *cells, strict=True))


def _blocks(widths: list[int], room: int) -> Iterator[range]:
    """Yield the columns of each block that fits across the console."""
    start = used = 0
    for column, width in enumerate(widths):
        if column > start and used + width >= room:
            yield range(start, column)
            start, used = column, 0
        used += width
    yield range(start, len(widths))


def _aligned(texts: Sequence[str]) -> list[str]:
    width = max(map(len, texts))
    return [text.rjust(width) for text in texts]


def _left(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _right(text: str, width: int) -> str:
    return " " * (width - _width(text)) + text


def _width(text: str) -> int:
    """Return the columns on a terminal: none for a combining mark, two for a Chinese character."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def _escaped(text: str) -> str:
    """Return the text with its control characters written as R prints them."""
    return "".join(map(_escaped_character, text))


def _escaped_character(character: str) -> str:
    if character in ESCAPES:
        return "\\" + ESCAPES[character]
    if unicodedata.category(character) not in ("Cc", "Zl", "Zp"):
        return character
    return f"\\{ord(character):03o}" if character.isascii() else f"\\u{ord(character):04x}"
