"""Numbers as people write them: with either decimal mark, grouped digits, currencies
or a % sign.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_SPACES = " \u00a0\u202f\u2009"
_CURRENCIES = "$€£¥₹"
UNIT = f"[%{_CURRENCIES}]"
# One group of three digits or three decimals? A leading zero or a fourth digit would tell.
EITHER_WAY = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


def _pattern(decimal: str) -> str:
    """Return the pattern of a number with this decimal mark. Digits may be grouped as
    in India too.
    """
    group = f"[{_other(decimal)}'’{_SPACES}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)"
    sign, gap, currency = "[-+−]?", f"[{_SPACES}]?", f"[{_CURRENCIES}]"
    amount = f"({currency}{gap}{digits}|{digits}({gap}{UNIT})?)"
    forms = [
        rf"{sign}{digits}[eE]{sign}\d+",
        f"{sign}{amount}",
        f"{currency}{gap}-{digits}",
        rf"\({amount}\)",  # an accountant's negative
        f"{sign}(?i:inf|infinity|nan)",
    ]
    return f"^({'|'.join(forms)})$"


def _other(decimal: str) -> str:
    return "," if decimal == "." else "."


def matching(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Return which cells match a regular expression. A missing cell does not."""
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def are_numbers(text: pa.Array, decimal: str) -> NDArray[np.bool_]:
    """Return which cells are numbers if `decimal` is the decimal mark."""
    return matching(text, _pattern(decimal))


def possible_marks(text: pa.Array) -> set[str]:
    """Return the decimal marks under which every cell that is not missing is a number."""
    present = text.drop_null()
    return {mark for mark in ".," if are_numbers(present, mark).all()}


def parse_plain(text: pa.Array, decimal: str) -> NDArray[np.float64] | None:
    """Return correctly rounded values if the cells are as programs write them, and else None."""
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        # A cast that fails is slow, so try a few cells first.
        pc.cast(text[:100], pa.float64())
        return np.asarray(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None


def respellings(decimal: str) -> list[tuple[str, str]]:
    """Return the patterns and replacements that make plain the cells that `are_numbers` accepts."""
    ornament = f"[{_other(decimal)}'’){_SPACES}{_CURRENCIES}]"
    # An exponent moves the point exactly, where dividing by 100 would round a second time.
    return [(ornament, ""), (",", "."), ("[−(]", "-"), ("%", "e-2")]


def parse_ornate(text: pa.Array, decimal: str) -> NDArray[np.float64]:
    """Return the correctly rounded values of cells that `are_numbers` accepts."""
    for pattern, plain in respellings(decimal):
        text = pc.replace_substring_regex(text, pattern, plain)
    return np.asarray(pc.cast(text, pa.float64()))
