"""Reports as their readers get them."""

import re

from bs4 import BeautifulSoup
from pypdf import PdfReader

import rbridge_metrics as rm


def html_of(result, folder, **document):
    rm.write_report(result, folder / "out.html", **document)
    return BeautifulSoup((folder / "out.html").read_text(encoding="utf-8"), "html.parser")


def pdf_of(result, folder, **document):
    rm.write_report(result, folder / "out.pdf", **document)
    return PdfReader(folder / "out.pdf")


def text_of(*pages):
    return re.sub(r"\s+", " ", " ".join(page.extract_text() for page in pages))


def sections(html):
    return {section["id"] for section in html.find_all("section")}
