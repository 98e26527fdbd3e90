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
    text_of,
)

_MARKUP = re.compile(r"[\\`*\[\]<>|#~&]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"^ ?(\d+(?=[.)](?:\s|\\?$))|(?=[-+=]))", re.MULTILINE)
# GitHub finds mentions, references, links, emoji and formulas after it has undone backslashes.
_ACTIVE = re.compile(r"[@$]|#\d|GH-\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
_RULES = {"right": "--:", "center": ":-:"}


def to_markdown(page: Page) -> str:
    ends = (at for at, block in enumerate(page.blocks) if isinstance(block, PageBreak))
    end = next(ends, len(page.blocks))
    first, rest = (list(_blocks(each)) for each in (page.blocks[:end], page.blocks[end:]))
    folded = ["<details><summary>The full report</summary>", *rest, "</details>"] if rest else []
    return "\n\n".join(first + folded) + "\n"


def _blocks(blocks: list[Block]) -> Iterator[str]:
    for are_items, some in groupby(blocks, lambda b: isinstance(b, Paragraph) and b.depth > 0):
        texts = [text for block in some for text in _block(block) if text]
        yield from ["\n".join(texts)] if are_items else texts


def _block(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield _paragraph(block)
        case TableBlock():
            yield _table(block)
        case SideBySide(columns) if all(map(_is_tile, columns)):
            yield _table(
                TableBlock([list(row) for row in zip(*map(_as_cells, columns), strict=True)], 1)
            )
        case SideBySide(columns):
            yield from _blocks([each for column in columns for each in column])


def _is_tile(column: list[Block]) -> bool:
    return len(column) > 1 and all(isinstance(b, Paragraph) and not b.heading for b in column)


def _as_cells(tile: list[Block]) -> tuple[TableCell, TableCell]:
    """Its name, and the rest."""
    name, *lines = (each for each in tile if isinstance(each, Paragraph))
    runs = [run for line in lines for run in (TextRun(" ", line.look), *line.runs)]
    return TableCell(name.runs, name.look), TableCell(runs[1:], name.look)


def _paragraph(paragraph: Paragraph) -> str:
    runs = paragraph.runs
    if any(run.is_key for run in runs):  # the legend of a chart
        return ""
    if paragraph.heading:
        return f"{'#' * paragraph.heading} {_inline(runs, ' ', bold=False)}"
    if paragraph.depth:
        marker = "-" if paragraph.number is None else f"{paragraph.number}."
        return f"{'    ' * (paragraph.depth - 1)}{marker} {_inline(runs, ' ')}"
    text = _inline(runs, "\\\n")
    return re.sub("(?m)^", "> ", text) if paragraph.look.fill and text else text


def _table(table: TableBlock) -> str:
    """Markdown has one header row and no spans, so a column's headings are joined."""
    head, body = table.rows[: table.header_rows], table.rows[table.header_rows :]
    cells = zip(*(body or head), strict=True)
    columns = [
        at for at, each in enumerate(cells) if not any(r.marks for c in each for r in c.runs)
    ]
    header = [
        ": ".join(
            _inline(cell.runs, " ", bold=False, in_table=True)
            for cell in dict.fromkeys(row[column] for row in head)
            if cell.runs
        )
        for column in columns
    ]
    lines = [header, [_RULES.get((body or head)[0][at].look.align, "---") for at in columns]]
    lines += [
        [
            "" if at and row[at] is row[at - 1] else _inline(row[at].runs, " ", in_table=True)
            for at in columns
        ]
        for row in body
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _inline(runs: list[TextRun], newline: str, bold: bool = True, in_table: bool = False) -> str:
    shown = _with_asides_in_brackets([run for run in runs if not run.image])
    by_emphasis = groupby(
        shown, lambda run: "**" * (bold and run.look.bold) + "*" * run.look.italic
    )
    parts = [(mark, _escaped(list(some), in_table)) for mark, some in by_emphasis]
    texts = [" ", *(text for _, text in parts), " "]
    line = "".join(
        _emphasised(text, mark, texts[at][-1], texts[at + 2][0])
        for at, (mark, text) in enumerate(parts)
    )
    return _STARTS_A_BLOCK.sub(r"\1\\", re.sub(r"\s*\n\s*", lambda _: newline, line.strip()))


def _with_asides_in_brackets(runs: list[TextRun]) -> list[TextRun]:
    """There is no small print to set an interval apart from its estimate."""
    marked: list[TextRun] = []
    for is_aside, group in groupby(runs, lambda run: run.look.aside):
        some = list(group)
        if is_aside and marked and (text := text_of(some).strip()) and not text.startswith("("):
            space = "" if marked[-1].text[-1:].isspace() else " "
            some = [TextRun(f"{space}({text})", some[0].look)]
        marked += some
    return [run for run in marked if run.text]


def _emphasised(text: str, mark: str, before: str, after: str) -> str:
    """Asterisks count as emphasis only around whole words."""
    words = text.strip()
    opens = before in " \n(“" or text[0].isspace()
    closes = after in " \n)”.,;:" or text[-1].isspace()
    return text.replace(words, f"{mark}{words}{mark}") if words and opens and closes else text


def _escaped(runs: list[TextRun], in_table: bool) -> str:
    words = [(run.look.code, word) for run in runs for word in re.split(r"(\s+)", run.text) if word]
    by_kind = groupby(words, lambda pair: pair[0] or bool(_ACTIVE.search(pair[1])))
    texts = [(is_code, "".join(word for _, word in some)) for is_code, some in by_kind]
    return "".join(
        _code(text, in_table) if is_code else _MARKUP.sub(r"\\\g<0>", text)
        for is_code, text in texts
    )


def _code(text: str, in_table: bool) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    text = text.replace("\n", " ").replace("|", "\\|" if in_table else "|")
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"
