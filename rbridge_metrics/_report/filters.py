"""The filters that the HTML templates may use."""

import base64
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from markupsafe import Markup

from rbridge_metrics._core import digits
from rbridge_metrics._phrases import counted
from rbridge_metrics._results.selecting import title_of

_LONGEST_WORD = 20
_PIECE = re.compile(r"[^-_(\[$]{1,20}[-_(\[$]?|.", re.DOTALL)
# R goes on to the next line after an opening bracket, a comma or an operator.
_PIECE_OF_R = re.compile(r".*?(?:\(|\[(?!\[)|, | [-+*/~&<>=]+ |$)")
_LONGEST_PIECE_OF_R = 36
_P_VALUE = re.compile(r"(?:\bp [<=]|^<) (?=[01]\.)")


def _data_url(text: str, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def shortened(text: str, most: int = 90) -> str:
    """Return both ends of a long text, since long labels often share their beginning."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 3 :]}"


def _breakable(text: str, longest: int = _LONGEST_WORD) -> Markup:
    """Return HTML in which a long name can be broken, after its underscores if it has any."""
    marked = Markup("")
    for word in re.findall(r"\S+\s*|\s+", text):
        pieces = [word] if len(word) <= longest else _PIECE.findall(word)
        marked += Markup("<wbr>").join(pieces)
    return marked


def _as_r_code(code: str) -> Markup:
    """Return HTML that wraps only where R allows it, so that a call can be pasted from a page."""
    pieces = [
        Markup('<span class="unbroken">{}</span>').format(piece)
        if len(piece) <= _LONGEST_PIECE_OF_R
        else _breakable(piece)
        for piece in filter(None, _PIECE_OF_R.findall(code))
    ]
    return Markup("<wbr>").join(pieces)


def _tied(text: str) -> str:
    """Return the text with each p-value, such as `p = 0.02` or `< 0.001`, kept on one line."""
    if isinstance(text, Markup):
        return text
    return _P_VALUE.sub(lambda match: match[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def _prose(text: str) -> str:
    """Return the text with typographic quotes. HTML keeps its own, which may be an attribute's."""
    if isinstance(text, Markup):
        return text
    return re.sub(r'"((?:[^"\\]|\\.)*)"', r"“\1”", _tied(text))


def _runs(values: Iterable[object]) -> list[tuple[object, int]]:
    """Return each value with the number of times that it comes in a row."""
    return [(value, len(list(run))) for value, run in groupby(values)]


FILTERS: dict[str, Callable[..., Any]] = {
    "amount": digits.amount,
    "breakable": _breakable,
    "counted": counted,
    "cutoff": digits.cutoff,
    "data_url": _data_url,
    "exact": digits.exact,
    "figure": digits.figure,
    "prose": _prose,
    "label": shortened,
    "duration": digits.length,
    "p_value": digits.p_value,
    "percent": digits.percent,
    "r_code": _as_r_code,
    "runs": _runs,
    "share": digits.share,
    "tied": _tied,
    "measure_title": title_of,
}
