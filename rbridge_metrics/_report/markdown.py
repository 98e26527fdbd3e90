"""A report as GitHub's Markdown: page one, with the rest folded away. It has no charts."""

import re
from collections.abc import Iterator
from itertools import groupby

from rbridge_metrics._report.blocks import (
    Block,
    Page,
    PageBreak,
    Paragraph,
    SideBySide,
    TableBlock,
    TableCell,
    TextRun,
    as_table,
    with_asides_in_brackets,
)

_MARKUP = re.compile(r"[\\`*\[\]<>|#~&]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"^ ?(\d+(?=[.)](?:\s|\\?$))|(?=[-+=]))", re.MULTILINE)
# GitHub finds mentions, references, links, emoji and formulas after it has undone backslashes.
_ACTIVE = re.compile(r"[@$]|#\d|GH-\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
# A cell or a verdict cannot have a colour.
_LIGHTS = {
    "red": "\N{LARGE RED CIRCLE} ",
    "amber": "\N{LARGE ORANGE DIAMOND} ",
    "green": "\N{WHITE HEAVY CHECK MARK} ",
}
_RULES = {"right": "--:", "center": ":-:"}


def to_markdown(page: Page) -> str:
    breaks = [index for index, block in enumerate(page.blocks) if isinstance(block, PageBreak)]
    end_of_page_one = breaks[0] if breaks else len(page.blocks)
    texts = list(_blocks(page.blocks[:end_of_page_one]))
    rest = list(_blocks(page.blocks[end_of_page_one:]))
    if rest:
        texts += [
            "<details><summary>The full report, without its charts</summary>",
            *rest,
            "</details>",
        ]
    return "\n\n".join(texts) + "\n"


def _blocks(blocks: list[Block]) -> Iterator[str]:
    """Yield the text of each block. The items of a list come as one, without blank lines."""
    for are_items, stretch in groupby(blocks, _is_list_item):
        texts = [text for block in stretch for text in _block(block) if text]
        if are_items:
            yield "\n".join(texts)
        else:
            yield from texts


def _is_list_item(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.depth > 0


def _block(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield _paragraph(block)
        case TableBlock():
            yield _table(block)
        case SideBySide() if tiles := as_table(block):
            yield _table(tiles)
        case SideBySide(columns):
            yield from _blocks([inner for column in columns for inner in column])


def _paragraph(paragraph: Paragraph) -> str:
    runs = paragraph.runs
    if any(run.is_key for run in runs):  # the legend of a chart
        return ""
    if paragraph.heading:
        return f"{'#' * paragraph.heading} {_inline(runs, ' ', bold=False)}"
    if paragraph.depth:
        marker = "-" if paragraph.number is None else f"{paragraph.number}."
        return f"{'    ' * (paragraph.depth - 1)}{marker} {_inline(runs, ' ')}"
    text = _LIGHTS.get(paragraph.look.light, "") + _inline(runs, "\\\n")
    return re.sub("(?m)^", "> ", text) if paragraph.look.fill and text else text


def _table(table: TableBlock) -> str:
    """Return a table without its drawings. Markdown has one header row, and no cell can span."""
    head = table.rows[: table.header_rows]
    body = table.rows[table.header_rows :]
    sample = body or head
    columns = [
        column
        for column in range(len(sample[0]))
        if not any(run.marks for row in sample for run in row[column].runs)
    ]

    def heading(column: int) -> str:
        cells = dict.fromkeys(row[column] for row in head)
        texts = [_inline(cell.runs, " ", bold=False, in_table=True) for cell in cells if cell.runs]
        return ": ".join(texts)

    def text(row: list[TableCell], column: int) -> str:
        if column > 0 and row[column] is row[column - 1]:  # it continues a span
            return ""
        cell = row[column]
        return _LIGHTS.get(cell.look.light, "") + _inline(cell.runs, " ", in_table=True)

    lines = [
        [heading(column) for column in columns],
        [_RULES.get(sample[0][column].look.align, "---") for column in columns],
        *([text(row, column) for column in columns] for row in body),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _inline(runs: list[TextRun], newline: str, bold: bool = True, in_table: bool = False) -> str:
    """Return some runs as one line of Markdown, in which `newline` stands for a line break."""

    def asterisks(run: TextRun) -> str:
        strong = "**" if bold and run.look.bold else ""
        return f"{strong}*" if run.look.italic else strong

    shown = with_asides_in_brackets([run for run in runs if run.text and not run.image])
    stretches = [(mark, _escaped(list(same), in_table)) for mark, same in groupby(shown, asterisks)]
    padded = [" ", *(text for _, text in stretches), " "]
    line = "".join(
        _emphasised(text, mark, before=padded[index][-1], after=padded[index + 2][0])
        for index, (mark, text) in enumerate(stretches)
    )
    line = re.sub(r"\s*\n\s*", lambda _: newline, line.strip())
    return _STARTS_A_BLOCK.sub(r"\1\\", line)


def _emphasised(text: str, mark: str, before: str, after: str) -> str:
    """Return the text between asterisks, unless it is part of a word, where they would show."""
    words = text.strip()
    opens = before in " \n(“" or text[0].isspace()
    closes = after in " \n)”.,;:" or text[-1].isspace()
    return text.replace(words, f"{mark}{words}{mark}") if words and opens and closes else text


def _escaped(runs: list[TextRun], in_table: bool) -> str:
    """Return the text so that GitHub shows it as it is. Words that it would act on become code."""
    words = [
        (run.look.code or bool(_ACTIVE.search(word)), word)
        for run in runs
        for word in re.split(r"(\s+)", run.text)
        if word
    ]
    escaped = ""
    for is_code, stretch in groupby(words, lambda pair: pair[0]):
        text = "".join(word for _, word in stretch)
        escaped += _code(text, in_table) if is_code else _MARKUP.sub(r"\\\g<0>", text)
    return escaped


def _code(text: str, in_table: bool) -> str:
    """Return the text as a code span, between more backticks than it holds."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    text = text.replace("\n", " ").replace("|", "\\|" if in_table else "|")
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"
