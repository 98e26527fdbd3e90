"""Reports as their readers get them."""

import re
from functools import cached_property
from typing import NamedTuple

import docx
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.private import pdf


def html_of(result, folder, **document):
    rm.write_report(result, folder / "out.html", **document)
    return BeautifulSoup((folder / "out.html").read_text(encoding="utf-8"), "html.parser")


def pdf_of(result, folder, **document):
    rm.write_report(result, folder / "out.pdf", **document)
    return PdfReader(folder / "out.pdf")


def parsed(markdown):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return BeautifulSoup(html, "html.parser")


class Report:
    """One result, whose charts are drawn once for all these formats."""

    def __init__(self, result, folder, suffixes=("docx", "md"), **document):
        self.result, self._files = result, {s: folder / f"r.{s}" for s in ("html", *suffixes)}
        rm.write_report(result, list(self._files.values()), **document)
        self.html = BeautifulSoup(self._files["html"].read_text(encoding="utf-8"), "html.parser")

    @cached_property
    def pdf(self):
        return PdfReader(self._files["pdf"])

    @cached_property
    def editable(self):
        """The HTML, the Word file and the Markdown."""
        markdown = parsed(self._files["md"].read_text(encoding="utf-8"))
        return self.html, docx.Document(self._files["docx"]), markdown


def text_of(*pages):
    return re.sub(r"\s+", " ", " ".join(page.extract_text() for page in pages))


def sections(html):
    return {section["id"] for section in html.find_all("section")}


def table(element, title):
    """The table whose first heading begins so, as each row's cells by their heading."""
    found = next(
        each for each in element.select("table:has(thead)") if each.th.text.startswith(title)
    )
    header, *body = ([" ".join(c.text.split()) for c in row(["th", "td"])] for row in found("tr"))
    return [dict(zip(header, row, strict=True)) for row in body]


class Layout(NamedTuple):
    pages: int
    clipped: list[str]
    last_page_of_summary: int  # without what it hands on to the next page
    filled: float  # the share of page one


def layout_of(html):
    return pdf.call(_layout, str(html))


def _layout(html):
    import weasyprint

    pages = [page._page_box for page in weasyprint.HTML(string=html).render().pages]
    clipped, last = [], 0
    for number, page in enumerate(pages, 1):
        edge, boxes = page.content_box_x() + page.width + 1, list(page.children[0].descendants())
        texts = [box for box in boxes if hasattr(box, "text")]
        clipped += [box.text for box in texts if box.position_x + box.width > edge]
        if any(box.element is not None and box.element.get("id") == "page-one" for box in boxes):
            last = number
        if number == 1:
            feet = [box.position_y + box.height for box in boxes if hasattr(box, "replacement")]
            lowest = max([*feet, *(box.position_y for box in texts)])
            filled = (lowest - page.content_box_y()) / page.height
    return Layout(len(pages), clipped, last, filled)
