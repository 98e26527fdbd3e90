"""What templates format values with."""

import base64
import re
from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from rbridge_metrics._core import digits
from rbridge_metrics._errors import counted
from rbridge_metrics._results import overview


def _data_url(text: str, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def shortened(text: str, most: int = 90) -> str:
    """Both ends, since long labels often share their beginning."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 3 :]}"


def _breakable(text: str) -> Markup:
    """A name in a narrow column breaks after an underscore, sooner than within a word."""
    return Markup("_<wbr>").join(text.split("_"))


def _prose(text: str) -> str:
    return re.sub(r'"((?:[^"\\]|\\.)*)"', r"“\1”", text)


def _headings(html: str) -> list[tuple[str, Markup]]:
    """The sections that were rendered. Users' text in a heading is escaped already."""
    found = re.findall(r'<section id="([\w-]+)"[^>]*>\s*<h2>([^<]*)</h2>', html)
    return [(anchor, Markup(heading)) for anchor, heading in found]


FILTERS: dict[str, Callable[..., Any]] = {
    "amount": digits.amount,
    "breakable": _breakable,
    "counted": counted,
    "cutoff": digits.cutoff,
    "data_url": _data_url,
    "estimate": overview.estimate,
    "exact": digits.exact,
    "figure": digits.figure,
    "headings": _headings,
    "prose": _prose,
    "interval": lambda row: digits.span(row.low, row.high),
    "label": shortened,
    "p_value": digits.p_value,
    "percent": digits.percent,
    "share": digits.share,
    "measure_title": overview.title,
}
