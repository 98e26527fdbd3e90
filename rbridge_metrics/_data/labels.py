"""Labels as text: how one is spelled, when two are the same, and the order in which they are
listed.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from rbridge_metrics._io.factors import collate

BLANK = "(blank)"  # the label of the rows that have none


_NUMBER = re.compile(
    r"[+-]?(\d{1,99}(\.\d{0,99})?|\.\d{1,99})(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII
)
_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)\.0+")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)00:00:00")
_LOGICAL = {"false": "0", "true": "1"}
_OPEN_BAND = re.compile(
    r"(?:(<|≤|under|below|less than|up to)|(>|≥|over|above|more than))?[=\s(\[]*(?=-?[\d$€£]|-Inf)",
    re.IGNORECASE,
)
_NUMBER_IN_TEXT = re.compile(r"(^-Inf|^-?\d+(?:\.\d+)?|\d+(?:\.\d+)?)")


def text_of(label: Any) -> str:
    """Return one spelling for a label: `1.0` is `1`, outer spaces go and accents are composed."""
    if type(label) is str and label.isascii() and "." not in label:  # as most of a million ids are
        return label.strip()
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    if isinstance(label, Decimal):  # a number, whose closing zeros are only its column's scale
        is_whole = label.is_finite() and label == int(label)
        return str(int(label) if is_whole else float(label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = unicodedata.normalize("NFC", text).strip()
    whole = _WHOLE_WITH_ZEROS.fullmatch(text)
    return whole[1] if whole else text


def likeness(text: str) -> str:
    """Return a key that labels share if they differ only in case, spacing or a
    number's spelling.
    """
    folded = "".join(text.casefold().split())
    if midnight := _MIDNIGHT.fullmatch(folded):
        return midnight[1]
    if _NUMBER.fullmatch(folded):
        return str(Fraction(folded))
    return _LOGICAL.get(folded, folded)


def is_logical(text: str) -> bool:
    return text.casefold() in _LOGICAL


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def lookalikes(texts: Iterable[str]) -> list[list[str]]:
    """Return the sets of distinct labels that share a likeness."""
    alike: dict[str, list[str]] = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[likeness(text)].append(text)
    return [spellings for spellings in alike.values() if len(spellings) > 1]


class Finder:
    """Finds a label's position among known ones: as spelled, or as the only one that
    it resembles.
    """

    def __init__(self, known: Sequence[str]) -> None:
        self._exact = {text: position for position, text in enumerate(known)}
        self._alike: dict[str, int | None] = {}
        for position, text in enumerate(known):
            key = likeness(text)
            self._alike[key] = None if key in self._alike else position

    def __call__(self, label: Any) -> int | None:
        text = text_of(label)
        return self._exact[text] if text in self._exact else self._alike.get(likeness(text))


def in_order(texts: Iterable[str]) -> list[str]:
    """Sort labels: numbers by value, false before true, and other text as R's `factor()` does."""
    texts = list(texts)
    if all(is_number(text) or is_logical(text) for text in texts):
        return sorted(texts, key=lambda text: (Fraction(likeness(text)), text))
    return collate(texts)


def naturally(labels: Sequence[str]) -> list[str]:
    """Sort labels with the numbers in them by value: `<25, 25-29, >35`, and `Fold2, Fold10`.

    Their other text keeps the order in which it first appears.
    """
    rank_of_text: dict[str, int] = {"": 0}

    def key(label: str) -> list[tuple[int, float, int]]:
        rest, side = label, 0
        if band := _OPEN_BAND.match(label):
            is_below, is_above = bool(band[1]), bool(band[2])
            rest = label[band.end() :]
            side = is_above - is_below
        if not label.startswith(("(", "[")):  # in those, a comma parts the ends of a band
            rest = re.sub(r"(?<=\d),(?=\d{3}\b)", "", rest)
        parts = [*_NUMBER_IN_TEXT.split(rest), "-Inf"]  # text, number, text, number and so on
        return [
            (rank_of_text.setdefault(text, len(rank_of_text)), float(number), side)
            for text, number in zip(parts[::2], parts[1::2], strict=True)
        ]

    return sorted(labels, key=key)
