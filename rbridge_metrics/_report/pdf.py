"""HTML to tagged PDF/A-3a."""

import contextlib
import io
import logging
import re
import threading
import warnings
from datetime import datetime
from typing import Any

from rbridge_metrics._errors import UnavailableError

_ONE_AT_A_TIME = threading.Lock()  # WeasyPrint crashes natively when threads share it


class _MissingGlyphs(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.characters: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters |= dict.fromkeys(re.findall(r"U\+[0-9A-F]+", message))


def load_weasyprint() -> Any:
    """Without Pango it raises OSError, and would print advice of its own first."""
    with contextlib.redirect_stdout(io.StringIO()):
        import weasyprint
    return weasyprint


def to_pdf(html: str, attachments: dict[str, str], created: str) -> bytes:
    with _ONE_AT_A_TIME:
        try:
            weasyprint = load_weasyprint()
        except OSError:
            raise UnavailableError(
                "PDF output needs the Pango library; `rbridge doctor` says how to install it. "
                "HTML and JSON work without it."
            ) from None
        date = datetime.fromisoformat(created)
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
            pdf: bytes = page.write_pdf(pdf_variant="pdf/a-3a", attachments=files)
        finally:
            logger.removeHandler(missing)
    if missing.characters:
        warnings.warn(
            f"No installed font has the characters {', '.join(list(missing.characters)[:6])}, so "
            "the PDF shows boxes for them. Install one that does, such as Noto.",
            stacklevel=4,
        )
    return pdf
