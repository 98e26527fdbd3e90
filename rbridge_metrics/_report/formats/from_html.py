"""Walk a rendered report, and collect its blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, groupby, product
from typing import Any

import cssselect2
import tinyhtml5

from rbridge_metrics._report.formats.blocks import (
    Block,
    FigureBlock,
    Page,
    PageBreak,
    Paragraph,
    SideBySide,
    TableBlock,
    TableCell,
    TextRun,
)
from rbridge_metrics._report.formats.styles import Style, Stylesheet

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_KEYS = {"solid": "——", "dashed": "– –", "dotted": "···"}


@dataclass(frozen=True)
class _Node:
    tag: str
    attributes: dict[str, str]
    style: Style
    content: list["_Node | str"]

    def children(self, *tags: str) -> list["_Node"]:
        nodes = [each for each in self.content if isinstance(each, _Node)]
        return [node for node in nodes if node.tag in tags or not tags]


def read(html: str) -> Page:
    """Control characters, which Word refuses and a terminal obeys, are spelled out."""
    tree = tinyhtml5.parse(
        _CONTROL.sub(lambda found: ascii(found[0])[1:-1], html), namespace_html_elements=False
    )
    sheet = Stylesheet("\n".join(each.text or "" for each in tree.iter("style")))
    root = _styled(cssselect2.ElementWrapper.from_html_root(tree), sheet, Style())
    meta = {each.get("name", ""): each.get("content", "") for each in tree.iter("meta")}
    title = " ".join(tree.findtext("head/title", "").split())
    return Page(title, root.style.look, list(_blocks(root)), meta)


def _styled(element: Any, sheet: Stylesheet, parent: Style) -> _Node:
    style, own = sheet.style(element, parent), element.etree_element
    children, content = element.iter_children(), [own.text or ""]
    for child in own:
        if isinstance(child.tag, str):  # not a comment
            node = _styled(next(children), sheet, style)
            content += [] if node.style.is_hidden else [node]
        content.append(child.tail or "")
    return _Node(element.local_name, own.attrib, style, content)


def _blocks(node: _Node, depth: int = 0) -> Iterator[Block]:
    if node.tag == "table":
        for caption in node.children("caption"):
            yield from _flow(caption, depth)
        yield from _table(node)
    elif node.tag in ("ul", "ol"):
        for number, item in enumerate(node.children(), 1):
            for place, block in enumerate(_flow(item, depth + 1)):
                is_item = place == 0 and isinstance(block, Paragraph)
                marker = {"depth": depth + 1, "number": number if node.tag == "ol" else None}
                yield replace(block, **marker) if is_item else block  # type: ignore[arg-type]
    elif node.tag == "figure" and node.children("img"):
        yield FigureBlock(list(_flow(node, depth)))
    elif _is_row(node):
        if columns := [blocks for child in node.children() if (blocks := list(_blocks(child)))]:
            yield SideBySide(columns)
    else:
        yield from _flow(node, depth)
    if node.style["break-after"] == "page":
        yield PageBreak()


def _is_row(node: _Node) -> bool:
    has_text = any(isinstance(each, str) and each.strip() for each in node.content)
    is_across = not node.style["flex-direction"].startswith("column")
    return node.style["display"] in ("flex", "grid", "table") and is_across and not has_text


def _is_block(content: _Node | str) -> bool:
    if isinstance(content, str) or content.tag == "img":
        return False
    return content.style.is_block or content.tag == "table"


def _flow(node: _Node, depth: int) -> Iterator[Block]:
    """An element's blocks, and a paragraph for each stretch of text between them."""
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
            )


def _line(node: _Node) -> list[TextRun]:
    """An element's text, with white space collapsed as a browser does it."""
    runs: list[TextRun] = []
    gap = ""
    for run in _runs(node):
        before, text, after = re.split(
            r"([^ \n](?:.*[^ \n])?|\Z)", run.text, maxsplit=1, flags=re.S
        )
        gap += before
        if text or run.image:
            if runs and gap:
                runs.append(TextRun("\n" if "\n" in gap else " ", node.style.look))
            runs.append(replace(run, text=text))
            gap = after
    return runs


def _runs(node: _Node) -> Iterator[TextRun]:
    style, look = node.style, node.style.look
    for each in node.content:
        if isinstance(each, str):
            spaces = "[ \t]+" if style["white-space"].startswith("pre") else "[ \t\n]+"
            yield TextRun(re.sub(spaces, " ", each), look)
        elif each.tag == "img":
            yield TextRun(each.attributes.get("alt", ""), look, image=each.attributes.get("src"))
        elif not any(each.content) and (colour := each.style.border("top")):
            key = next((key for k, key in _KEYS.items() if k in each.style["border-top"]), "——")
            yield TextRun(
                f"\N{EM SPACE}{key} ", replace(look, colour=colour, bold=True), is_key=True
            )
        else:
            edge = [TextRun("\n", look)] if each.style.is_block or each.tag == "br" else []
            yield from (*edge, *_runs(each), *edge)
            if (address := each.attributes.get("href", "")).startswith("http"):
                yield TextRun("" if address in each.content else f" ({address})", look)


def _table(node: _Node) -> Iterator[TableBlock]:
    head, body, foot = (
        [row for part in node.children(tag) for row in part.children("tr")]
        for tag in ("thead", "tbody", "tfoot")
    )
    rows = [*head, *body, *foot]
    grid: dict[tuple[int, int], TableCell] = {}
    for top, row in enumerate(rows):
        for child in row.children("th", "td"):
            left = next(column for column in count() if (top, column) not in grid)
            down, across = (_span(child, name) for name in ("rowspan", "colspan"))
            places = product(range(top, top + down), range(left, left + across))
            grid |= dict.fromkeys(places, TableCell(_line(child), child.style.look))
    filled = sorted({column for (_, column), cell in grid.items() if cell.runs})
    cells = [
        [grid.get((top, column)) or TableCell([], node.style.look) for column in filled]
        for top in range(len(rows))
    ]
    if filled:
        yield TableBlock(cells, len(head) or int(not rows[0].children("td")))


def _span(cell: _Node, name: str) -> int:
    given = cell.attributes.get(name, "").strip()
    return max(1, int(given)) if given.isdecimal() else 1
