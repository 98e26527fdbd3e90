"""What Word cannot work out itself: the widths of columns, and the lines of forest plots."""

import io

import numpy as np

from rbridge_metrics._report.blocks import Mark, TableBlock, TableCell, text_of

PADDING = 7  # points, across a cell
_LETTER_WIDTH = 0.58  # as a share of the font's size
_LONGEST_WORD = 20  # letters; a longer one may be broken
_LONGEST_UNBROKEN_LINE = 18  # letters, as of an interval
_DOTS_PER_POINT = 5
_HALF_HEIGHT = 7  # of a line of a forest plot, in points
_EDGE = 10  # points at each end of that line, for the labels of its scale


_FOREST_WIDTH = 125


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


def column_widths(table: TableBlock, total: float) -> list[float]:
    """Return widths that give each column room for its longest word, and then for its lines."""
    least = np.zeros(len(table.rows[0]))
    most = np.zeros(len(table.rows[0]))
    for number, row in enumerate(table.rows):
        for column, cell in enumerate(row):
            if any(run.marks for run in cell.runs):
                least[column] = most[column] = _FOREST_WIDTH
                continue
            is_header = number < table.header_rows
            unbroken, whole = _needs(cell, spans=row.count(cell), is_header=is_header)
            least[column] = max(least[column], unbroken)
            most[column] = max(most[column], unbroken, whole)
    least += PADDING
    most += PADDING

    widths = most
    if most.sum() > total:
        wanted = (most - least) ** 0.75  # a long text can wrap, and must not squeeze the short ones
        spare = max(total - least.sum(), 0)
        widths = least + spare * wanted / (wanted.sum() or 1)
    return [float(width) for width in widths * total / widths.sum()]


def _needs(cell: TableCell, spans: int, is_header: bool) -> tuple[float, float]:
    """Return the width of what must not be broken in a cell, and that of its longest line."""
    text = text_of(cell.runs)
    letter = _LETTER_WIDTH * max((run.look.size for run in cell.runs), default=0) / spans
    longest_word = max(map(len, text.split()), default=0)
    longest_line = max(map(len, text.split("\n")))
    unbroken = min(longest_word, _LONGEST_WORD) + 0.7  # a short word is wider than its letters
    if longest_line <= _LONGEST_UNBROKEN_LINE and not is_header:
        unbroken = longest_line
    return unbroken * letter, longest_line * letter
