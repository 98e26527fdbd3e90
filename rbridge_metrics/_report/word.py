"""A report as a Word document, with real headings, lists and tables."""

import io
import warnings
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from rbridge_metrics._phrases import quoted
from rbridge_metrics._report.blocks import (
    Block,
    FigureBlock,
    Look,
    Page,
    PageBreak,
    Paragraph,
    SideBySide,
    TableBlock,
    TableCell,
    TextRun,
    as_table,
)
from rbridge_metrics._report.word_layout import PADDING, column_widths, sketch, with_intervals
from rbridge_metrics._report.word_xml import (
    add_page_number,
    box,
    keep_whole,
    rule_rows,
    saved,
    set_font,
    shade,
    start_numbering,
    use_latest_numbering,
)

Bitmaps = Callable[[str], bytes | None]  # an image's PNG or JPEG, by its URL
_PAPER = {"a4": (Mm(210), Mm(297)), "letter": (Mm(215.9), Mm(279.4))}
_MARGIN = Mm(17)
_LOGO_HEIGHT = Mm(14)
_ALIGN = {"right": WD_ALIGN_PARAGRAPH.RIGHT, "center": WD_ALIGN_PARAGRAPH.CENTER}
_LONGEST_PROPERTY = 255
_SHORT_TABLE = 16  # rows that are kept on one page


def to_word(page: Page, paper: str, created: str, bitmaps: Bitmaps) -> bytes:
    document = docx.Document()
    for zoom in document.settings.element.findall(qn("w:zoom")):  # python-docx's lacks its percent
        zoom.set(qn("w:percent"), "100")
    _set_properties(document.core_properties, page, created)
    _set_pages(document.sections[0], paper)

    paper_width, _ = _PAPER[paper]
    text_width = (paper_width - 2 * _MARGIN) / Pt(1)
    _Writer(document, page.look, bitmaps).write(document, page.blocks, text_width)
    if document.paragraphs and not document.paragraphs[-1].runs:
        # Otherwise the gap after the last table may make a page of its own.
        document.paragraphs[-1].paragraph_format.line_spacing = Pt(1)
    return saved(document)


def _set_properties(properties: Any, page: Page, created: str) -> None:
    properties.title = page.title[:_LONGEST_PROPERTY]
    properties.author = page.meta.get("author", "")[:_LONGEST_PROPERTY]
    properties.comments = ""
    properties.created = properties.modified = datetime.fromisoformat(created).astimezone(UTC)


def _set_pages(section: Any, paper: str) -> None:
    section.page_width, section.page_height = _PAPER[paper]
    section.left_margin = section.right_margin = section.top_margin = _MARGIN
    section.bottom_margin = Mm(20)
    section.footer_distance = Mm(10)
    footer = section.footer.paragraphs[0]
    footer.add_run("Page ")
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    add_page_number(footer)


class _Writer:
    """Writes blocks into a container, which is the document or a cell. Widths are in points."""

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
        """Return a style. It takes the look of its first use, so a reader can restyle them all."""
        style = self._document.styles[name]
        if name not in self._looks:
            self._looks[name] = look
            set_font(style, "Arial")
            _set_look(style.font, look)
        return style

    def write(self, container: Any, blocks: list[Block], width: float) -> None:
        for previous, block in zip([None, *blocks], blocks, strict=False):
            match block:
                case Paragraph():
                    self._paragraph(container, block, width)
                case TableBlock():
                    self._table(container, block, width)
                case FigureBlock(parts):
                    self._figure(container, parts, width)
                case SideBySide() if tiles := as_table(block):
                    self._table(container, tiles, width)
                case SideBySide(columns):
                    self._side_by_side(container, columns, width)
                case PageBreak():
                    # Charts may have gone on to a new page, which would then be nearly empty.
                    self._on_new_page = not isinstance(previous, FigureBlock | SideBySide)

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
        style = self._style(
            name, block.look if block.heading or block.is_caption else self._looks["Normal"]
        )
        paragraph = container.add_paragraph(style=style)
        layout = paragraph.paragraph_format
        layout.keep_with_next = block.keep_with_next or None
        if container is self._document:
            layout.page_break_before = self._on_new_page or None
            self._on_new_page = False
        if block.number == 1:
            start_numbering(self._document, style)
        if block.number:
            use_latest_numbering(self._document, paragraph)
        paragraph.alignment = _ALIGN.get(block.look.align)
        if block.look.fill and container is self._document:
            layout.left_indent = layout.right_indent = Pt(7)
            layout.space_before = layout.space_after = Pt(4)
            box(paragraph._p.get_or_add_pPr(), block.look.fill, block.bar)
        self._runs(paragraph, block.runs, self._looks[name], width, block.look.fill, in_figure)

    def _runs(
        self,
        paragraph: Any,
        runs: list[TextRun],
        usual: Look,
        width: float,
        background: str | None,
        in_figure: bool = False,
    ) -> None:
        for run in runs:
            if run.marks:
                drawn = io.BytesIO(sketch(run.marks, width))
                picture = paragraph.add_run().add_picture(drawn, Pt(width))
                picture._inline.docPr.set("descr", "Forest plot of the figures beside it")
            elif run.image is None:
                written = paragraph.add_run(run.text)
                _set_look(written.font, run.look, usual)
                if run.look.fill and run.look.fill != background:
                    shade(written._r.get_or_add_rPr(), run.look.fill)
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
        """Write charts in a row, but not tables, since nested ones are hard to edit."""
        blocks = [block for column in columns for block in column]
        can_share_a_row = all(isinstance(block, Paragraph | FigureBlock) for block in blocks)
        if len(columns) == 1 or not can_share_a_row:
            self.write(container, blocks, width)
            return
        table = _add_table(container, 1, [width / len(columns)] * len(columns))
        keep_whole(table.rows[0], is_header=False)
        for cell, column in zip(table.rows[0].cells, columns, strict=True):
            cell._tc.clear_content()
            self.write(cell, column, width / len(columns) - 2 * PADDING)
        _add_gap(container)

    def _table(self, container: Any, block: TableBlock, width: float) -> None:
        block = with_intervals(block, width)
        widths = column_widths(block, width)
        table = _add_table(container, len(block.rows), widths)
        table.style = self._ruled
        spanned: dict[TableCell, list[Any]] = {}  # the cells of Word that each of ours covers
        for top, (row, cells) in enumerate(zip(table.rows, block.rows, strict=True)):
            is_header = top < block.header_rows
            keep_whole(row, is_header)
            is_last = top + 1 == len(block.rows)
            is_short = len(block.rows) <= _SHORT_TABLE
            # A row without a name goes on from the one above it.
            keep = is_header or (not is_last and (is_short or not block.rows[top + 1][0].runs))
            for target, cell, room in zip(row.cells, cells, widths, strict=True):
                spanned.setdefault(cell, []).append(target)
                if len(spanned[cell]) == 1:
                    self._cell(target, cell, room, keep)
        for first, *others in spanned.values():
            if others:
                first.merge(others[-1])
        _add_gap(container)

    def _cell(self, target: Any, cell: TableCell, width: float, keep_with_next: bool) -> None:
        paragraph = target.paragraphs[0]
        paragraph._p.style = self._in_cell.style_id  # the public setter searches all styles
        paragraph.alignment = _ALIGN.get(cell.look.align)
        paragraph.paragraph_format.keep_with_next = keep_with_next or None
        self._runs(paragraph, cell.runs, self._looks["Normal"], width - PADDING, cell.look.fill)
        if cell.look.fill:
            shade(target._tc.get_or_add_tcPr(), cell.look.fill)


def _style_name(block: Paragraph) -> str:
    if block.heading:
        return "Title" if block.heading == 1 else f"Heading {block.heading - 1}"
    if block.is_caption:
        return "Caption"
    if block.depth:
        name = "List Number" if block.number else "List Bullet"
        return name if block.depth == 1 else f"{name} {min(block.depth, 3)}"
    return "Normal"


def _set_look(font: Any, look: Look, usual: Look | None = None) -> None:
    """Give a font a look, or only as much of it as differs from the usual one."""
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
    """Add an empty line, since Word joins tables that touch."""
    layout = container.add_paragraph().paragraph_format
    layout.space_after, layout.line_spacing = Pt(0), Pt(7)
