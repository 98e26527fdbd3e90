"""Typesets a report's HTML as a tagged PDF/A-3a, with its attachments."""

import logging
import re
import warnings
from datetime import datetime
from typing import Any

from rbridge_metrics._report.pango import call

_END_OF_PAGE_ONE = "arithmetic"  # the id of its last line
_SMALLER = (8.9, 8.3, 7.6, 6.8)  # points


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
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    logger, missing = logging.getLogger("weasyprint"), _MissingGlyphs()
    logger.addHandler(missing)
    try:
        options = {"pdf_variant": "pdf/a-3a", "attachments": files}
        document = laid_out(weasyprint.HTML(string=html, url_fetcher=fetcher), **options)
        return document.write_pdf(**options), list(missing.characters)
    finally:
        logger.removeHandler(missing)


def laid_out(page: Any, **options: Any) -> Any:
    """Return the pages, in smaller type if page one would overrun, as with many failing periods."""
    import weasyprint

    def overruns(document: Any) -> bool:
        return any(_END_OF_PAGE_ONE in later.anchors for later in document.pages[1:])

    def in_size(size: float, more_css: str = "") -> Any:
        css = weasyprint.CSS(string=f"html {{ font-size: {size}pt !important }} {more_css}")
        return page.render(stylesheets=[css], **options)

    document = page.render(**options)
    if not overruns(document):
        return document
    page_one_alone = "#summary ~ * { display: none !important }"  # which is quicker to try
    for size in _SMALLER:
        if not overruns(in_size(size, page_one_alone)):
            return in_size(size)
    return document
