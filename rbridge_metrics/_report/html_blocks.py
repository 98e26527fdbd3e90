"""Reads a rendered report's HTML as the blocks of `blocks.py`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, groupby, product
from typing import Any

import cssselect2
import tinyhtml5

from rbridge_metrics._report.blocks import (
    Block,
    FigureBlock,
    Look,
    Mark,
    Page,
    PageBreak,
    Paragraph,
    SideBySide,
    TableBlock,
    TableCell,
    TextRun,
    text_of,
)
from rbridge_metrics._report.styles import Style, Stylesheet, colour_in

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_KEYS = {"solid": "——", "dashed": "– –", "dotted": "···"}
_SPACES = " \n"


@dataclass(frozen=True)
class _Node:
    """An element that is shown, with its style, and its text and children in order."""

    tag: str
    attributes: dict[str, str]
    style: Style
    content: list["_Node | str"]

    def children(self, *tags: str) -> list["_Node"]:
        nodes = [item for item in self.content if isinstance(item, _Node)]
        return [node for node in nodes if node.tag in tags or not tags]


def read(html: str, css: str = "") -> Page:
    """Return a page's blocks.

    Control characters, which Word refuses and a terminal obeys, are spelled out.
    """
    spelled_out = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], html)
    tree = tinyhtml5.parse(spelled_out, namespace_html_elements=False)
    sheet = Stylesheet("\n".join([*(element.text or "" for element in tree.iter("style")), css]))
    root = _styled(cssselect2.ElementWrapper.from_html_root(tree), sheet, Style())
    return Page(
        title=" ".join(tree.findtext("head/title", "").split()),
        look=root.style.look,
        blocks=list(_blocks(root)),
        meta={tag.get("name", ""): tag.get("content", "") for tag in tree.iter("meta")},
    )


def _styled(element: Any, sheet: Stylesheet, parent: Style) -> _Node:
    """Return an element with all that is shown inside it."""
    style = sheet.style(element, parent)
    plain = element.etree_element
    children = element.iter_children()
    content: list[_Node | str] = [plain.text or ""]
    for child in plain:
        if isinstance(child.tag, str):  # not a comment
            node = _styled(next(children), sheet, style)
            if not node.style.is_hidden:
                content.append(node)
        content.append(child.tail or "")
    return _Node(element.local_name, plain.attrib, style, content)


def _blocks(node: _Node, depth: int = 0) -> Iterator[Block]:
    """Yield the blocks of an element. `depth` counts the lists that it lies in."""
    if node.style["break-before"] == "page":
        yield PageBreak()
    if node.tag == "table":
        for caption in node.children("caption"):
            yield from _flow(caption, depth)
        yield from _table(node)
    elif node.tag in ("ul", "ol"):
        yield from _list_items(node, depth + 1)
    elif node.tag == "figure" and node.children("img"):
        yield FigureBlock(list(_flow(node, depth)))
    elif _is_row(node):
        columns = [list(_blocks(child)) for child in node.children()]
        if any(columns):
            yield SideBySide([column for column in columns if column])
    else:
        yield from _flow(node, depth)
    if node.style["break-after"] == "page":
        yield PageBreak()


def _list_items(node: _Node, depth: int) -> Iterator[Block]:
    """Yield a list's blocks. The first paragraph of each item gets the bullet or the number."""
    for number, item in enumerate(node.children(), start=1):
        for position, block in enumerate(_flow(item, depth)):
            if position == 0 and isinstance(block, Paragraph):
                yield replace(block, depth=depth, number=number if node.tag == "ol" else None)
            else:
                yield block


def _is_row(node: _Node) -> bool:
    """Return whether an element's children stand side by side."""
    has_text = any(isinstance(item, str) and item.strip() for item in node.content)
    is_across = not node.style["flex-direction"].startswith("column")
    return node.style["display"] in ("flex", "grid", "table") and is_across and not has_text


def _is_block(content: _Node | str) -> bool:
    if isinstance(content, str) or content.tag == "img":
        return False
    return content.style.is_block or content.tag == "table"


def _flow(node: _Node, depth: int) -> Iterator[Block]:
    """Yield an element's blocks, and a paragraph for each stretch of text between them."""
    for are_blocks, stretch in groupby(node.content, _is_block):
        if are_blocks:
            for child in stretch:
                assert isinstance(child, _Node)
                yield from _blocks(child, depth)
        elif runs := _line(replace(node, content=list(stretch))):
            yield Paragraph(
                runs,
                node.style.look,
                heading=int(node.tag[1]) if re.fullmatch("h[1-6]", node.tag) else 0,
                bar=node.style.border("left"),
                keep_with_next=node.style["break-after"] == "avoid",
                is_caption=node.tag == "figcaption"
                or node.attributes.get("class") == "table-caption",
            )


def _line(node: _Node) -> list[TextRun]:
    """Return an element's text, with white space collapsed as a browser does it."""
    runs: list[TextRun] = []
    gap = ""  # the white space since the last run that was kept
    for run in _runs(node):
        without_start = run.text.lstrip(_SPACES)
        text = without_start.rstrip(_SPACES)
        gap += run.text.removesuffix(without_start)
        if text or run.image or run.marks:
            if runs and gap:
                is_within_code = runs[-1].look.code and run.look.code and "\n" not in gap
                look = run.look if is_within_code else node.style.look
                runs.append(TextRun("\n" if "\n" in gap else " ", look))
            runs.append(replace(run, text=text))
            gap = without_start.removeprefix(text)
    return runs


def _runs(node: _Node) -> Iterator[TextRun]:
    """Yield the text, images and small drawings inside an element."""
    look = node.style.look
    keeps_line_breaks = node.style["white-space"].startswith("pre")
    line_break = TextRun("\n", look)
    for item in node.content:
        if isinstance(item, str):
            yield TextRun(re.sub("[ \t]+" if keeps_line_breaks else "[ \t\n]+", " ", item), look)
        elif item.style["position"] == "relative" and (marks := _marks(item)):
            yield line_break
            yield TextRun("", look, marks=marks)
        elif item.tag == "img":
            yield TextRun(item.attributes.get("alt", ""), look, image=item.attributes.get("src"))
        elif not any(item.content) and (colour := item.style.border("top")):
            yield _key(item.style["border-top"], replace(look, colour=colour, bold=True))
        else:
            edge = [line_break] if item.style.is_block or item.tag == "br" else []
            yield from [*edge, *_runs(item), *edge]
            address = item.attributes.get("href", "")
            if address.startswith("http") and address not in item.content:
                yield TextRun(f" ({address})", look)


def _key(border: str, look: Look) -> TextRun:
    """Return a legend's sample of a line as characters. The page draws it as a border."""
    dashes = next((text for style, text in _KEYS.items() if style in border), _KEYS["solid"])
    return TextRun(f"\N{EM SPACE}{dashes} ", look, is_key=True)


def _marks(node: _Node) -> tuple[Mark, ...]:
    """Return the things that are placed along an element, as on one line of a forest plot."""

    def share(length: str) -> float:
        return float(length[:-1]) / 100 if re.fullmatch(r"-?[\d.]+%", length) else 0.0

    return tuple(
        Mark(
            left=share(child.style["left"]),
            width=share(child.style["width"]),
            colour=colour_in(child.style["background-color"]),
            label=text_of(_line(child)),
        )
        for child in node.children()
        if child.style["position"] == "absolute"
    )


def _table(node: _Node) -> Iterator[TableBlock]:
    """Yield a table without its empty columns, or nothing if they are all empty."""

    def rows_in(tag: str) -> list[_Node]:
        return [row for part in node.children(tag) for row in part.children("tr")]

    head = rows_in("thead")
    rows = [*head, *rows_in("tbody"), *rows_in("tfoot")]
    cell_at: dict[tuple[int, int], TableCell] = {}
    for top, row in enumerate(rows):
        for child in row.children("th", "td"):
            left = next(column for column in count() if (top, column) not in cell_at)
            down = range(top, top + _span(child, "rowspan"))
            across = range(left, left + _span(child, "colspan"))
            cell_at |= dict.fromkeys(
                product(down, across), TableCell(_line(child), child.style.look)
            )

    filled = sorted({column for (_, column), cell in cell_at.items() if cell.runs})
    if not filled:
        return
    cells = [
        [cell_at.get((top, column)) or TableCell([], node.style.look) for column in filled]
        for top in range(len(rows))
    ]
    is_first_row_a_header = not rows[0].children("td")
    yield TableBlock(cells, header_rows=len(head) or int(is_first_row_a_header))


def _span(cell: _Node, name: str) -> int:
    given = cell.attributes.get(name, "").strip()
    return max(1, int(given)) if given.isdecimal() else 1
