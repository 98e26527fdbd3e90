"""Typesets a report's HTML as a tagged PDF/A-3a, with its attachments."""

import logging
import re
import warnings
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element

from rbridge_metrics._core.predictions import present
from rbridge_metrics._report.pango import call

_END_OF_PAGE_ONE = "end-of-page-one"  # the id of an empty element
_TYPE_SIZE = 9.5  # points of Arial, for which the pages are designed
_SAMPLE = "<b>Calibration slope</b> 0.812 to 1.047"
_SAMPLE_IN_ARIAL = 14.785  # its width in ems


class _MissingGlyphs(logging.Handler):
    """Collects the characters that no font has, which WeasyPrint tells only to its log."""

    def __init__(self) -> None:
        super().__init__()
        self.characters: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters |= dict.fromkeys(re.findall(r"U\+[0-9A-F]+", message))


def to_pdf(html: str, attachments: dict[str, str], created: str) -> bytes:
    pdf, missing = call(_typeset, html, attachments, datetime.fromisoformat(created))
    if missing:
        warnings.warn(
            f"No installed font has the characters {', '.join(missing[:6])}, so "
            "the PDF shows boxes for them. Install one that does, such as Noto.",
            stacklevel=4,
        )
    return pdf


def _typeset(html: str, attachments: dict[str, str], date: datetime) -> tuple[bytes, list[str]]:
    """Return the PDF, and the characters that no font has."""
    import weasyprint

    files = [
        weasyprint.Attachment(
            string=text.encode(), name=name, created=date, modified=date, relationship="Data"
        )
        for name, text in attachments.items()
    ]
    logger, missing = logging.getLogger("weasyprint"), _MissingGlyphs()
    logger.addHandler(missing)
    try:
        options = {"pdf_variant": "pdf/a-3a", "attachments": files}
        document = laid_out(html, **options)
        return document.write_pdf(**options), list(missing.characters)
    finally:
        logger.removeHandler(missing)


def laid_out(html: str, **options: Any) -> Any:
    """Return the pages. If page one would overrun, its charts shrink or go to the next."""
    import weasyprint

    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})

    sized = weasyprint.CSS(string=f"html {{ --type-size: {_type_size(html, fetcher):.1f}pt }}")

    def pages_with(classes: str) -> Any:
        marked = html.replace("<body>", f'<body class="{classes}">', 1)
        document = weasyprint.HTML(string=marked, url_fetcher=fetcher)
        if classes == "pictures-overleaf":
            _put_findings_before_pictures(document.etree_element)
        return document.render(stylesheets=[sized], **options)

    def overruns(document: Any) -> bool:
        return any(_END_OF_PAGE_ONE in later.anchors for later in document.pages[1:])

    document = pages_with("")
    if not overruns(document):
        return document
    # These classes are in report.css. The summary by itself is quicker to try.
    if overruns(pages_with("lower-pictures nothing-but-the-summary")):
        return pages_with("pictures-overleaf")
    return pages_with("lower-pictures")


def _put_findings_before_pictures(root: Element) -> None:
    """Let the further findings fill the room on page one that is too small for the charts."""
    summary = root.find(".//*[@id='more-findings']/..")
    page_one = root.find(".//*[@id='page-one']")
    if summary is None or page_one is None:
        return
    more = present(summary.find("*[@id='more-findings']"))
    has_findings = ["findings" in child.get("class", "").split() for child in page_one]
    if any(has_findings):
        summary.remove(more)
        page_one.insert(has_findings.index(True) + 1, more)


def _type_size(html: str, fetcher: Any) -> float:
    """Return the size in points at which the font that this machine has is no wider than Arial.

    DejaVu Sans, which is all that many servers have, would run out of the tables at full size.
    """
    import weasyprint

    head, _, _ = html.partition("<body")
    em = 10  # pixels
    line = f'<p style="font-size: {em}px"><i id="start"></i>{_SAMPLE}<i id="end"></i></p>'
    document = weasyprint.HTML(string=f"{head}<body>{line}", url_fetcher=fetcher).render()
    anchors = document.pages[-1].anchors
    width: float = (anchors["end"][0] - anchors["start"][0]) / em
    return _TYPE_SIZE * min(_SAMPLE_IN_ARIAL / width, 1)
