"""HTML to tagged PDF/A-3a."""

import logging
import re
import warnings
from datetime import datetime

from rbridge_metrics._report import pango


class _MissingGlyphs(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.characters: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters |= dict.fromkeys(re.findall(r"U\+[0-9A-F]+", message))


def to_pdf(html: str, attachments: dict[str, str], created: str) -> bytes:
    pdf, missing = pango.call(_typeset, html, attachments, datetime.fromisoformat(created))
    if missing:
        warnings.warn(
            f"No installed font has the characters {', '.join(missing[:6])}, so "
            "the PDF shows boxes for them. Install one that does, such as Noto.",
            stacklevel=4,
        )
    return pdf


def _typeset(html: str, attachments: dict[str, str], date: datetime) -> tuple[bytes, list[str]]:
    """The PDF, and the characters that no font has."""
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
        page = weasyprint.HTML(string=html, url_fetcher=fetcher)
        return page.write_pdf(pdf_variant="pdf/a-3a", attachments=files), list(missing.characters)
    finally:
        logger.removeHandler(missing)
