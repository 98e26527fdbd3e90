"""A report as a Word document, with real headings, lists and tables."""

import io
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import docx
import numpy as np
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from rbridge_metrics._phrases import quoted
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

# The schema fixes the order of properties, and Word refuses a file that breaks it.
_AFTER_SHADING = ("w:tabs", "w:spacing", "w:ind", "w:contextualSpacing", "w:jc", "w:vAlign")

Bitmaps = Callable[[str], bytes | None]  # an image's PNG or JPEG, by its URL
_PAPER = {"a4": (Mm(210), Mm(297)), "letter": (Mm(215.9), Mm(279.4))}
_MARGIN, _LOGO_HEIGHT, _PADDING = Mm(17), Mm(14), 7  # the last in points, across a cell
_ALIGN = {"right": WD_ALIGN_PARAGRAPH.RIGHT, "center": WD_ALIGN_PARAGRAPH.CENTER}
_LONGEST_PROPERTY = 255
_FOREST_WIDTH = 125
_SHORT_TABLE = 16  # rows that are kept on one page


def element(name: str, *children: Any, **attributes: object) -> Any:
    made = OxmlElement(f"w:{name}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    made.extend(children)
    return made


def shade(properties: Any, fill: str) -> None:
    """Of a paragraph or a cell."""
    shading = element("shd", val="clear", color="auto", fill=fill)
    properties.insert_element_before(shading, *_AFTER_SHADING)


def box(properties: Any, fill: str, bar: str | None) -> None:
    """A tinted paragraph. Borders of the same tint are its padding."""
    sides = [
        element(side, val="single", sz=24, space=4, color=bar if bar and side == "left" else fill)
        for side in ("top", "left", "bottom", "right")
    ]
    properties.insert_element_before(element("pBdr", *sides), *_AFTER_SHADING)
    shade(properties, fill)


def rule_rows(style: Any, colour: str) -> None:
    """Give a table style a thin rule below each row, and narrow margins."""
    rules = [element(side, val="single", sz=4, color=colour) for side in ("bottom", "insideH")]
    margins = [element(side, w=60, type="dxa") for side in ("left", "right")]
    style.element.append(
        element("tblPr", element("tblBorders", *rules), element("tblCellMar", *margins))
    )


def keep_whole(row: Any, is_header: bool) -> None:
    """A row is not split between pages, and a header row is repeated on each."""
    names = ("cantSplit", "tblHeader") if is_header else ("cantSplit",)
    row._tr.get_or_add_trPr().extend(map(element, names))


def set_font(style: Any, name: str) -> None:
    style.element.get_or_add_rPr()._remove_rFonts()  # a theme's font would win
    style.font.name = name


def add_page_number(paragraph: Any) -> None:
    paragraph._p.append(element("fldSimple", paragraph.add_run("1")._r, instr="PAGE"))


def start_numbering(document: Any, style: Any) -> None:
    """Word would go on counting from the list before."""
    numbering = document.part.numbering_part.element
    shared = numbering.num_having_numId(style.element.pPr.numPr.numId.val)
    own = numbering.add_num(shared.abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(1)


def use_latest_numbering(document: Any, paragraph: Any) -> None:
    latest = document.part.numbering_part.element.num_lst[-1].numId
    paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = latest


def saved(document: Any) -> bytes:
    """Without the time of saving, so that the same report is the same bytes."""
    document.save(timed := io.BytesIO())
    with zipfile.ZipFile(timed) as source, zipfile.ZipFile(plain := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return plain.getvalue()


def to_word(page: Page, paper: str, created: str, bitmaps: Bitmaps) -> bytes:
    document = docx.Document()
    for zoom in document.settings.element.findall(qn("w:zoom")):  # python-docx's lacks its percent
        zoom.set(qn("w:percent"), "100")
    section, properties = document.sections[0], document.core_properties
    section.page_width, section.page_height = width, _ = _PAPER[paper]
    section.left_margin = section.right_margin = section.top_margin = _MARGIN
    section.bottom_margin, section.footer_distance = Mm(20), Mm(10)
    properties.title = page.title[:_LONGEST_PROPERTY]
    properties.author = page.meta.get("author", "")[:_LONGEST_PROPERTY]
    properties.comments = ""
    properties.created = properties.modified = datetime.fromisoformat(created).astimezone(UTC)
    footer = section.footer.paragraphs[0]
    footer.add_run("Page ")
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    add_page_number(footer)
    _Writer(document, page.look, bitmaps).write(
        document, page.blocks, (width - 2 * _MARGIN) / Pt(1)
    )
    if document.paragraphs and not (last := document.paragraphs[-1]).runs:
        last.paragraph_format.line_spacing = Pt(1)  # or the gap may make a page of its own
    return saved(document)


class _Writer:
    """Widths are in points. A container is the document or a cell."""

    def __init__(self, document: Any, look: Look, bitmaps: Bitmaps) -> None:
        self._document, self._bitmaps = document, bitmaps
        self._looks: dict[str, Look] = {}
        self._on_new_page = False
        normal = self._style("Normal", look).paragraph_format
        normal.space_after, normal.line_spacing = Pt(5), 1.1
        self._ruled = document.styles.add_style("Report Table", WD_STYLE_TYPE.TABLE)
        rule_rows(self._ruled, "C8CED4")
        self._in_cell = document.styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH)
        self._in_cell.base_style = document.styles["Normal"]
        spacing = self._in_cell.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(1.5), Pt(1.5), 1.0

    def _style(self, name: str, look: Look) -> Any:
        """A style takes the look of its first use, so that a reader can restyle all its uses."""
        style = self._document.styles[name]
        if name not in self._looks:
            self._looks[name] = look
            set_font(style, "Arial")
            _set_look(style.font, look)
        return style

    def write(self, container: Any, blocks: list[Block], width: float) -> None:
        for block in blocks:
            match block:
                case Paragraph():
                    self._paragraph(container, block, width)
                case TableBlock():
                    self._table(container, block, width)
                case FigureBlock(parts):
                    self._figure(container, parts, width)
                case SideBySide(columns):
                    self._side_by_side(container, columns, width)
                case PageBreak():
                    self._on_new_page = True

    def _figure(self, container: Any, parts: list[Block], width: float) -> None:
        for part in parts:
            if isinstance(part, Paragraph):
                part = replace(part, keep_with_next=part is not parts[-1])
                self._paragraph(container, part, width, in_figure=True)
            else:
                self.write(container, [part], width)

    def _paragraph(
        self, container: Any, block: Paragraph, width: float, in_figure: bool = False
    ) -> None:
        name = _style_name(block)
        style = self._style(name, block.look if block.heading else self._looks["Normal"])
        paragraph = container.add_paragraph(style=style)
        layout = paragraph.paragraph_format
        layout.keep_with_next = block.keep_with_next or None
        if container is self._document:
            layout.page_break_before, self._on_new_page = self._on_new_page or None, False
        if block.number == 1:
            start_numbering(self._document, style)
        if block.number:
            use_latest_numbering(self._document, paragraph)
        paragraph.alignment = _ALIGN.get(block.look.align)
        if block.look.fill and container is self._document:
            layout.left_indent = layout.right_indent = Pt(7)
            layout.space_before = layout.space_after = Pt(8)
            box(paragraph._p.get_or_add_pPr(), block.look.fill, block.bar)
        self._runs(paragraph, block.runs, self._looks[name], width, in_figure)

    def _runs(
        self,
        paragraph: Any,
        runs: list[TextRun],
        usual: Look,
        width: float,
        in_figure: bool = False,
    ) -> None:
        for run in runs:
            if run.marks:
                drawn = io.BytesIO(_sketch(run.marks, width))
                picture = paragraph.add_run().add_picture(drawn, Pt(width))
                picture._inline.docPr.set("descr", "Forest plot of the figures beside it")
            elif run.image is None:
                _set_look(paragraph.add_run(run.text).font, run.look, usual)
            elif bitmap := self._bitmaps(run.image):
                picture = paragraph.add_run().add_picture(io.BytesIO(bitmap))
                tallest = picture.height if in_figure else _LOGO_HEIGHT
                scale = min(1, Pt(width) / picture.width, tallest / picture.height)
                picture.width = round(scale * picture.width)
                picture.height = round(scale * picture.height)
                picture._inline.docPr.set("descr", run.text)
            else:
                warnings.warn(
                    f"The Word file lacks the picture {quoted(run.text)}. It takes only PNG and "
                    "JPEG images that are part of the report.",
                    stacklevel=2,
                )

    def _side_by_side(self, container: Any, columns: list[list[Block]], width: float) -> None:
        """Tiles and charts share a row. Tables do not, since nested ones are hard to edit."""
        blocks = [block for column in columns for block in column]
        if len(columns) == 1 or not all(
            isinstance(each, Paragraph | FigureBlock) for each in blocks
        ):
            return self.write(container, blocks, width)
        table = _add_table(container, 1, [width / len(columns)] * len(columns))
        keep_whole(table.rows[0], is_header=False)
        for cell, column in zip(table.rows[0].cells, columns, strict=True):
            cell._tc.clear_content()
            self.write(cell, column, width / len(columns) - 2 * _PADDING)
            if isinstance(column[0], Paragraph) and column[0].look.fill:
                shade(cell._tc.get_or_add_tcPr(), column[0].look.fill)
                cell.paragraphs[0].paragraph_format.space_before = Pt(6)
        return _add_gap(container)

    def _table(self, container: Any, block: TableBlock, width: float) -> None:
        widths = _widths(block, width)
        table = _add_table(container, len(block.rows), widths)
        table.style = self._ruled
        corners: dict[TableCell, list[Any]] = {}
        for top, (row, cells) in enumerate(zip(table.rows, block.rows, strict=True)):
            is_header = top < block.header_rows
            keep_whole(row, is_header)
            keep = is_header or top + 1 < len(block.rows) <= _SHORT_TABLE
            for target, cell, room in zip(row.cells, cells, widths, strict=True):
                corners.setdefault(cell, []).append(target)
                if len(corners[cell]) == 1:
                    self._cell(target, cell, room, keep)
        for first, *others in corners.values():
            if others:
                first.merge(others[-1])
        _add_gap(container)

    def _cell(self, target: Any, cell: TableCell, width: float, keep_with_next: bool) -> None:
        paragraph = target.paragraphs[0]
        paragraph._p.style = self._in_cell.style_id  # the public setter searches all styles
        paragraph.alignment = _ALIGN.get(cell.look.align)
        paragraph.paragraph_format.keep_with_next = keep_with_next or None
        self._runs(paragraph, cell.runs, self._looks["Normal"], width - _PADDING)
        if cell.look.fill:
            shade(target._tc.get_or_add_tcPr(), cell.look.fill)


def _sketch(marks: tuple[Mark, ...], width: float) -> bytes:
    """One line of a forest plot as PNG."""
    from matplotlib import font_manager
    from PIL import Image, ImageDraw, ImageFont

    dots, middle, edge = 5, 7, 10  # to a point; then points
    image = Image.new("RGB", (round(dots * width), dots * 2 * middle), "white")
    draw = ImageDraw.Draw(image)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 6 * dots)

    def box(left: float, right: float, reach: float) -> list[float]:
        return [dots * each for each in (left, middle - reach, right, middle + reach)]

    for mark in marks:
        left, right = (edge + (width - 2 * edge) * x for x in (mark.left, mark.left + mark.width))
        if mark.label:
            draw.text((dots * left, dots * middle), mark.label, "#5a6570", font, "mm")
        elif mark.colour is None:
            draw.rectangle(box(left - 0.3, left + 0.3, middle), "#8a939c")
        elif mark.width:
            draw.rectangle(box(left, right, 0.6), f"#{mark.colour}")
        else:
            draw.ellipse(box(left - 2.5, left + 2.5, 2.5), f"#{mark.colour}")
    image.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _style_name(block: Paragraph) -> str:
    if block.heading:
        return "Title" if block.heading == 1 else f"Heading {block.heading - 1}"
    if block.depth:
        name = "List Number" if block.number else "List Bullet"
        return name if block.depth == 1 else f"{name} {min(block.depth, 3)}"
    return "Normal"


def _set_look(font: Any, look: Look, usual: Look | None = None) -> None:
    """Only what differs from the usual look."""
    if usual is None or look.bold != usual.bold:
        font.bold = look.bold
    if usual is None or look.italic != usual.italic:
        font.italic = look.italic
    if usual is None or look.size != usual.size:
        font.size = Pt(round(2 * look.size) / 2)
    if usual is None or look.colour != usual.colour:
        font.color.rgb = RGBColor.from_string(look.colour)
    if look.code:
        font.name = "Courier New"


def _add_table(container: Any, rows: int, widths: list[float]) -> Any:
    table = container.add_table(0, 0)
    table.autofit = False
    for width in widths:
        table.add_column(Pt(width))
    for _ in range(rows):
        table.add_row()
    return table


def _add_gap(container: Any) -> None:
    """Word joins tables that touch."""
    layout = container.add_paragraph().paragraph_format
    layout.space_after, layout.line_spacing = Pt(0), Pt(7)


def _widths(table: TableBlock, total: float) -> list[float]:
    """Each column gets room for its longest word, and the rest as far as its lines need it."""
    needs = np.zeros((2, len(table.rows[0])))
    for row in table.rows:
        for column, cell in enumerate(row):
            if any(run.marks for run in cell.runs):
                needs[:, column] = _FOREST_WIDTH
                continue
            text = text_of(cell.runs)
            letter = 0.58 * max((run.look.size for run in cell.runs), default=0) / row.count(cell)
            word = min(20, max(map(len, text.split()), default=0)) + 0.7  # a short one is wider
            line = max(map(len, text.split("\n")))
            unbroken = line if line <= 18 and row not in table.rows[: table.header_rows] else word
            needs[:, column] = np.maximum(needs[:, column], [unbroken * letter, line * letter])
    least, most = needs[0] + _PADDING, needs.max(axis=0) + _PADDING
    wanted = (most - least) ** 0.75  # a long text can wrap, and must not squeeze the short ones
    spare = total - least.sum()
    widths = most if most.sum() <= total else least + max(spare, 0) * wanted / (wanted.sum() or 1)
    return [float(width) for width in widths * total / widths.sum()]
