"""Reports as their readers get them."""

import re
from functools import cached_property
from typing import NamedTuple

import docx
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.private import pango, pdf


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

    def text(self, suffix):
        return self._files[suffix].read_text(encoding="utf-8")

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
        each
        for each in element.select("table:has(thead)")
        if each.select_one("thead tr:last-child > *").text.startswith(title)
    )
    header, *body = (_cells(row) for row in found("tr"))
    if found.select(".over"):  # models above their measures
        header = [f"{over} {each}".strip() for over, each in zip(header, body.pop(0), strict=True)]
    return [dict(zip(header, row, strict=True)) for row in body]


def table_of(element, caption):
    """The first table whose caption has these words, as `table` gives it."""
    found = next(each for each in element.select(".table-caption") if caption in words_of(each))
    return table(found.find_next("table").parent, "")


def _cells(row):
    cells = row(["th", "td"])
    return [
        " ".join(each.text.split()) for each in cells for _ in range(int(each.get("colspan", 1)))
    ]


def words_of(element):
    return " ".join(element.text.split())


class Layout(NamedTuple):
    pages: int
    body: int  # the pages before the appendix
    clipped: list[str]  # text that runs off the page, or out of its cell
    last_page_of_summary: int  # without what it hands on to the next page
    split_words: list[str]
    smallest_type: float  # of the body text on page one, in points
    last_page: str


def layout_of(html):
    return pango.call(_layout, str(html))


def _layout(html):
    pages = pdf.laid_out(html).pages
    texts, clipped = [], []
    for page in (each._page_box for each in pages):
        texts.append(_texts_in(page.children[0]))
        cells = [box for box in page.children[0].descendants() if box.element_tag in ("td", "th")]
        edges = [(page.children[0], page.content_box_x() + page.width)]
        edges += [
            (cell, cell.border_box_x() + cell.border_width())
            for cell in cells
            if hasattr(cell, "colspan") and "plot" not in cell.element.get("class", "")
        ]
        for box, edge in edges:
            clipped += [
                text.text for text in _texts_in(box) if text.position_x + text.width > edge + 1
            ]

    def page_of(anchor):
        return next(
            (at for at, each in enumerate(pages, 1) if anchor in each.anchors), len(pages) + 1
        )

    whole = set(_words_in(BeautifulSoup(html, "html.parser").body.get_text(" ")))
    shown = [word for page in texts for box in page for word in _words_in(box.text)]
    return Layout(
        pages=len(pages),
        body=page_of("appendix") - 1,
        clipped=clipped,
        last_page_of_summary=page_of("arithmetic"),
        split_words=[word for word in shown if word not in whole],
        smallest_type=0.75 * pages[0]._page_box.children[0].style["font_size"],
        last_page=" ".join(box.text for box in texts[-1]),
    )


def _texts_in(box):
    return [inner for inner in box.descendants() if hasattr(inner, "text")]


def _words_in(text):
    return re.findall(r"[^\W\d_]+", text.lower())
