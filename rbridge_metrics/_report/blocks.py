"""A rendered report as headings, paragraphs, lists and tables, for Word and Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, groupby, product
from typing import Any, NamedTuple

import cssselect2
import tinycss2
import tinyhtml5
from tinycss2.color3 import RGBA, parse_color

_DEFAULTS = """
html, body, header, footer, main, section, article, aside, div, p, h1, h2, h3, h4, h5, h6, ul, ol,
li, dl, dt, dd, figure, figcaption, blockquote, pre, details, summary, table, caption, tr, hr
  { display: block }
head, script, style, template, svg, [hidden], .page-only { display: none }
nav, :is(h2, h3, h4):has(+ nav) { display: none }
h1, h2, h3, h4, h5, h6, b, strong, th, dt { font-weight: bold }
i, em { font-style: italic }
pre { white-space: pre }
"""
_INHERITED = ("--", "font-weight", "font-style", "text-align", "white-space")
_SHORTHANDS = {"font": "font-size", "background": "background-color"}

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_KEYS = {"solid": "——", "dashed": "– –", "dotted": "···"}


@dataclass(frozen=True)
class Look:
    """Colours are hexadecimal, and the size is in points."""

    size: float = 10
    bold: bool = False
    italic: bool = False
    code: bool = False
    aside: bool = False  # qualifies what precedes it, as an interval does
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


@dataclass(frozen=True)
class Style:
    look: Look = field(default_factory=Look)
    values: dict[str, str] = field(default_factory=dict)
    root_size: float = Look.size

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    @property
    def is_hidden(self) -> bool:
        return self["display"] == "none"

    @property
    def is_block(self) -> bool:
        return not self["display"].startswith("inline") and self["display"] != ""

    def border(self, side: str) -> str | None:
        """Its colour."""
        drawn = f"{self[f'border-{side}']} {self[f'border-{side}-color']}".strip()
        return _colour(f"{drawn} {self['border-color']}") if drawn else None


class Stylesheet:
    """The rules for print, less whatever is hidden on a screen: neither's extras apply here."""

    def __init__(self, css: str) -> None:
        self._matcher = cssselect2.Matcher()
        for origin, text in enumerate((_DEFAULTS, css)):
            for rule, declarations in _rules(tinycss2.parse_stylesheet(text)):
                try:
                    selectors = cssselect2.compile_selector_list(rule.prelude)
                except cssselect2.SelectorError:
                    continue  # as a browser does
                for selector in selectors:
                    self._matcher.add_selector(selector, (origin, declarations))

    def style(self, element: Any, parent: Style) -> Style:
        matched = [found for *_, pseudo, found in self._matcher.match(element) if not pseudo]
        matched.append((2, _declarations(element.etree_element.get("style", ""))))
        ranked = [(each.important, origin, each) for origin, some in matched for each in some]
        values = {k: v for k, v in parent.values.items() if k.startswith(_INHERITED)}
        for *_, each in sorted(ranked, key=lambda entry: entry[:2]):
            name, value = (
                _SHORTHANDS.get(each.lower_name, each.name),
                tinycss2.serialize(each.value),
            )
            values[name] = parent[name] if value.strip() == "inherit" else value.strip()
        for name, value in values.items():
            values[name] = re.sub(r"var\((--[\w-]+)\)", lambda m: values.get(m[1], ""), value)
        look = _look(element, values, parent)
        return Style(look, values, look.size if element.parent is None else parent.root_size)


def _rules(nodes: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node, _declarations(node.content)
        elif node.type == "at-rule" and node.lower_at_keyword == "media" and node.content:
            medium = tinycss2.serialize(node.prelude).strip()
            for rule, declarations in _rules(tinycss2.parse_rule_list(node.content)):
                if medium == "print":
                    yield rule, declarations
                elif medium == "screen":
                    yield rule, [each for each in declarations if _hides(each)]


def _hides(declaration: Any) -> bool:
    return "".join(declaration.serialize().split()).startswith("display:none")


def _declarations(content: Any) -> list[Any]:
    return [each for each in tinycss2.parse_blocks_contents(content) if each.type == "declaration"]


def _look(element: Any, values: dict[str, str], parent: Style) -> Look:
    above, fill = parent.look, _colour(values.get("background-color", ""))
    return Look(
        size=_size(values.get("font-size", ""), parent),
        bold=values.get("font-weight") in ("bold", "bolder", "600", "700", "800", "900"),
        italic=values.get("font-style") == "italic",
        code=above.code or element.local_name in ("code", "pre"),
        aside=above.aside or element.local_name == "small" or "interval" in element.classes,
        colour=_colour(values.get("color", "")) or above.colour,
        fill=None if fill == "FFFFFF" else fill or above.fill,
        align=values.get("text-align", "left"),
    )


def _size(value: str, parent: Style) -> float:
    size = parent.look.size
    units = {"pt": 1, "px": 0.75, "rem": parent.root_size, "em": size, "%": size / 100}
    found = re.search(r"(\d*\.?\d+)(pt|px|rem|em|%)", value)
    return float(found[1]) * units[found[2]] if found else size


def _colour(value: str) -> str | None:
    """The first in a value, as it shows on white paper."""
    for colour in map(parse_color, tinycss2.parse_component_value_list(value)):
        if isinstance(colour, RGBA):
            shown = (1 - colour.alpha * (1 - min(max(part, 0), 1)) for part in colour[:3])
            return "".join(f"{round(255 * part):02X}" for part in shown)
    return None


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
    yield from [PageBreak()] * (node.style["break-before"] == "page")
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
    yield from [PageBreak()] * (node.style["break-after"] == "page")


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
        if text or run.image or run.marks:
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
        elif each.style["position"] == "relative" and (marks := _marks(each)):
            yield from (TextRun("\n", look), TextRun("", look, marks=marks))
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


def _marks(node: _Node) -> tuple[Mark, ...]:
    def share(length: str) -> float:
        return float(length[:-1]) / 100 if re.fullmatch(r"-?[\d.]+%", length) else 0.0

    return tuple(
        Mark(
            *(share(each.style["left"]), share(each.style["width"])),
            *(_colour(each.style["background-color"]), text_of(_line(each))),
        )
        for each in node.children()
        if each.style["position"] == "absolute"
    )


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
