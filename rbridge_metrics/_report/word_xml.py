"""The features of Word that python-docx has no methods for, written as Word's own XML."""

import io
import zipfile
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

# The schema fixes the order of properties, and Word refuses a file that breaks it.
_AFTER_SHADING = ("w:tabs", "w:spacing", "w:ind", "w:contextualSpacing", "w:jc", "w:vAlign")


def element(name: str, *children: Any, **attributes: object) -> Any:
    """Return an element of Word's namespace."""
    qualified = {qn(f"w:{key}"): str(value) for key, value in attributes.items()}
    made = OxmlElement(f"w:{name}", qualified)
    made.extend(children)
    return made


def shade(properties: Any, fill: str) -> None:
    """Give a paragraph, a cell or some text a background colour."""
    shading = element("shd", val="clear", color="auto", fill=fill)
    properties.insert_element_before(shading, *_AFTER_SHADING)


def box(properties: Any, fill: str, bar: str | None) -> None:
    """Tint a paragraph, with a bar at its left if one is given. Tinted borders are its padding."""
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
    """Keep a row from being split between pages, and repeat a header row on each."""
    names = ("cantSplit", "tblHeader") if is_header else ("cantSplit",)
    row._tr.get_or_add_trPr().extend(map(element, names))


def set_font(style: Any, name: str) -> None:
    style.element.get_or_add_rPr()._remove_rFonts()  # a theme's font would win
    style.font.name = name


def add_page_number(paragraph: Any) -> None:
    paragraph._p.append(element("fldSimple", paragraph.add_run("1")._r, instr="PAGE"))


def start_numbering(document: Any, style: Any) -> None:
    """Start a list at 1, where Word would go on counting from the list before."""
    numbering = document.part.numbering_part.element
    shared = numbering.num_having_numId(style.element.pPr.numPr.numId.val)
    own = numbering.add_num(shared.abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(1)


def use_latest_numbering(document: Any, paragraph: Any) -> None:
    latest = document.part.numbering_part.element.num_lst[-1].numId
    paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = latest


def saved(document: Any) -> bytes:
    """Return the file without the time of saving, so that the same report is the same bytes."""
    document.save(timed := io.BytesIO())
    with zipfile.ZipFile(timed) as source, zipfile.ZipFile(plain := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return plain.getvalue()
