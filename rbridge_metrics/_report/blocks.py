"""A report as headings, paragraphs, lists and tables, from which Word and Markdown are written.

`html_blocks.py` makes these from the report's HTML, so that all formats share one set of templates.
"""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple


@dataclass(frozen=True)
class Look:
    """Colours are hexadecimal, and the size is in points."""

    size: float = 10
    bold: bool = False
    italic: bool = False
    code: bool = False
    aside: bool = False  # qualifies what precedes it, as an interval does
    light: str = ""  # of a gate: red, amber or green
    colour: str = "000000"
    fill: str | None = None
    align: str = "left"


class Mark(NamedTuple):
    """Something that is placed along a line, as in a forest plot. Lengths are shares of that."""

    left: float
    width: float  # 0 for a dot, a rule or a label
    colour: str | None  # None for a rule or a label
    label: str


@dataclass(frozen=True)
class TextRun:
    """Text, in which a newline breaks the line. For an image it is the description."""

    text: str
    look: Look
    image: str | None = None  # its URL
    is_key: bool = False  # a sample of a chart's line
    marks: tuple[Mark, ...] = ()  # a small drawing in place of text


@dataclass(frozen=True)
class Paragraph:
    runs: list[TextRun]
    look: Look
    heading: int = 0  # 1 for the title
    depth: int = 0  # of the list that it is an item of
    number: int | None = None  # in an ordered list
    bar: str | None = None  # the colour of a rule at its left
    keep_with_next: bool = False
    is_caption: bool = False


@dataclass(frozen=True, eq=False)
class TableCell:
    runs: list[TextRun]
    look: Look


@dataclass(frozen=True)
class TableBlock:
    """The rows are equally long: a cell that spans several places stands in each of them."""

    rows: list[list[TableCell]]
    header_rows: int


@dataclass(frozen=True)
class FigureBlock:
    """A chart, with its title, legend and caption."""

    blocks: list["Block"]


@dataclass(frozen=True)
class SideBySide:
    columns: list[list["Block"]]


@dataclass(frozen=True)
class PageBreak:
    pass


Block = Paragraph | TableBlock | FigureBlock | SideBySide | PageBreak


@dataclass(frozen=True)
class Page:
    title: str
    look: Look
    blocks: list[Block]
    meta: dict[str, str] = field(default_factory=dict)


def text_of(runs: list[TextRun]) -> str:
    return "".join(run.text for run in runs)


def with_asides_in_brackets(runs: list[TextRun]) -> list[TextRun]:
    """Return the runs with each aside in brackets, on the line of what it qualifies."""
    marked: list[TextRun] = []
    for is_aside, group in groupby(runs, lambda run: run.look.aside):
        stretch = list(group)
        text = text_of(stretch).strip()
        if is_aside and marked and text and not text.startswith("("):
            if marked[-1].text.isspace():
                marked.pop()
            stretch = [TextRun(f" ({text})", stretch[0].look)]
        marked += stretch
    return marked


def as_table(tiles: SideBySide) -> TableBlock | None:
    """Return tiles, each a name over its figure, as a table of one row. Anything else is None."""
    columns = [
        [block for block in column if isinstance(block, Paragraph)] for column in tiles.columns
    ]
    are_lines = columns == tiles.columns and not any(
        line.heading for column in columns for line in column
    )
    if not are_lines or min(map(len, columns)) < 2:
        return None
    names, figures = [], []
    for name, *lines in columns:
        runs = [run for line in lines for run in (TextRun(" ", name.look), *line.runs)]
        names.append(TableCell(name.runs, name.look))
        figures.append(TableCell(runs[1:], name.look))
    return TableBlock([names, figures], header_rows=1)
