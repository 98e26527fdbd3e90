"""What Word cannot work out itself: the widths of columns, and the lines of forest plots."""

import io
import re
from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._report.blocks import (
    Mark,
    TableBlock,
    TableCell,
    text_of,
    with_asides_in_brackets,
)

PADDING = 7  # points, across a cell
_SLACK = 2  # points, since a word's width is only reckoned
_NARROW_LETTERS = " \N{NO-BREAK SPACE}().,:iljtf"
_TIED = {" to ": "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}"}
_BELOW = {r"^ \(": "\n("}
_LONGEST_WORD = 20  # letters; a longer one may be broken
_DOTS_PER_POINT = 5
_HALF_HEIGHT = 7  # of a line of a forest plot, in points
_EDGE = 10  # points at each end of that line, for the labels of its scale
_LEAST_FOREST, _MOST_FOREST = 80, 125  # points across


def sketch(marks: tuple[Mark, ...], width: float) -> bytes:
    """Return one line of a forest plot as PNG."""
    from matplotlib import font_manager
    from PIL import Image, ImageDraw, ImageFont

    def box(left: float, right: float, reach: float) -> list[float]:
        """Return the corners, in dots, of a box that reaches so far above and below the line."""
        corners = (left, _HALF_HEIGHT - reach, right, _HALF_HEIGHT + reach)
        return [_DOTS_PER_POINT * points for points in corners]

    size = (round(_DOTS_PER_POINT * width), _DOTS_PER_POINT * 2 * _HALF_HEIGHT)
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 6 * _DOTS_PER_POINT)
    scale = width - 2 * _EDGE
    for mark in marks:
        left = _EDGE + scale * mark.left
        right = _EDGE + scale * (mark.left + mark.width)
        if mark.label:
            centre = (_DOTS_PER_POINT * left, _DOTS_PER_POINT * _HALF_HEIGHT)
            draw.text(centre, mark.label, "#5a6570", font, anchor="mm")
        elif mark.colour is None:  # the reference line
            draw.rectangle(box(left - 0.3, left + 0.3, _HALF_HEIGHT), "#8a939c")
        elif mark.width:  # an interval
            draw.rectangle(box(left, right, 0.6), f"#{mark.colour}")
        else:  # an estimate
            draw.ellipse(box(left - 2.5, left + 2.5, 2.5), f"#{mark.colour}")
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def with_intervals(table: TableBlock, total: float) -> TableBlock:
    """Return a table with its intervals in brackets: all beside their estimates, or all below.

    Each is kept on one line if there is room.
    """

    def written(replacements: dict[str, str]) -> TableBlock:
        cells = {cell: _with_interval(cell, replacements) for row in table.rows for cell in row}
        return replace(table, rows=[[cells[cell] for cell in row] for row in table.rows])

    beside = written(_TIED)
    least, _ = _needs_of_columns(beside)
    of_body = np.maximum(least, _longest_in_body(beside))
    if np.where(_are_text(table), np.minimum(of_body, 2 * least), of_body).sum() <= total:
        return beside
    return written(_TIED | _BELOW if least.sum() <= total else _BELOW)


def _with_interval(cell: TableCell, replacements: dict[str, str]) -> TableCell:
    runs = with_asides_in_brackets(cell.runs)
    for pattern, new in replacements.items():
        runs = [
            replace(run, text=re.sub(pattern, new, run.text)) if run.look.aside else run
            for run in runs
        ]
    return replace(cell, runs=runs)


def _are_text(table: TableBlock) -> Flags:
    """Return which columns hold text, and not numbers."""
    return np.array([cell.look.align == "left" for cell in table.rows[-1]])


def _needs_of_columns(table: TableBlock) -> tuple[Floats, Floats]:
    """Return the width of each column's longest word, and that of its longest line."""
    least = np.zeros(len(table.rows[0]))
    most = np.zeros(len(table.rows[0]))
    for row in table.rows:
        for column, cell in enumerate(row):
            if any(run.marks for run in cell.runs):
                least[column], most[column] = _LEAST_FOREST, _MOST_FOREST
                continue
            word, line = _needs(cell)
            least[column] = max(least[column], word / row.count(cell))
            most[column] = max(most[column], line / row.count(cell), least[column])
    return least + PADDING, most + PADDING


def _longest_in_body(table: TableBlock) -> Floats:
    """Return the width of each column's longest line below the headings."""
    body = table.rows[table.header_rows :] or table.rows
    return _needs_of_columns(replace(table, rows=body))[1]


def column_widths(table: TableBlock, total: float) -> list[float]:
    """Return widths that give each column room for its longest word, and then for its lines.

    A figure cannot wrap well, so those columns come first, and their headings and any forest last.
    """
    least, most = _needs_of_columns(table)
    widths = most
    if most.sum() > total:
        is_text = _are_text(table)
        widths = least
        has_marks = [
            any(run.marks for cell in cells for run in cell.runs)
            for cells in zip(*table.rows, strict=True)
        ]
        of_body = _longest_in_body(table) * ~np.array(has_marks)
        for needed in (of_body * ~is_text, of_body * is_text, most * is_text, most):
            lacking = np.maximum(needed - widths, 0)
            spare = min(max(total - widths.sum(), 0), lacking.sum())
            wanted = lacking**0.75  # a long text can wrap, and must not squeeze the short ones
            widths = widths + spare * wanted / (wanted.sum() or 1)
    return [float(width) for width in widths * total / widths.sum()]


def _needs(cell: TableCell) -> tuple[float, float]:
    """Return the width of a cell's longest word, and that of its longest line."""
    text = text_of(cell.runs)
    letters = [_width_of(letter) * run.look.size for run in cell.runs for letter in run.text]
    words = [letters[word.start() : word.end()] for word in re.finditer("[^ \n]+", text)]
    lines = [letters[line.start() : line.end()] for line in re.finditer(".+", text)]
    longest_word = max((sum(word[:_LONGEST_WORD]) for word in words), default=0.0)
    return longest_word + _SLACK, max(map(sum, lines), default=0.0)


def _width_of(letter: str) -> float:
    """Return about the width of a letter in bold Arial, as a share of the font's size."""
    if letter in _NARROW_LETTERS:
        return 0.32
    return 0.8 if letter.isupper() or letter in "mw%" else 0.58
