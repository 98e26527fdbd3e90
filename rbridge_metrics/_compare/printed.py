"""A number as another program printed it, which stands for every number that rounds to it."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import option, quoted

NOISE = 1e-10  # relative; two programs that sum in another order differ by less
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class AmbiguousComma(InputError):
    """A number whose comma may mark decimals or thousands."""


def same(one: float, other: float) -> bool:
    """Return whether two numbers differ only by the rounding errors of arithmetic."""
    if math.isnan(one) and math.isnan(other):
        return True
    left_of_zero = 1e-15 if 0 in (one, other) else 0.0  # what rounding leaves of an exact zero
    return math.isclose(one, other, rel_tol=NOISE, abs_tol=left_of_zero)


@dataclass(frozen=True)
class Printed:
    """A number with the digits that were shown of it."""

    text: str
    value: float  # NaN stands for R's NA
    unit: float  # of the last digit given
    digits: int  # significant ones

    def fits(self, value: float) -> bool:
        """Return whether `value` rounds to it. A half may have gone either way."""
        slack = self.unit / 2 + NOISE * abs(self.value)
        return same(value, self.value) or abs(value - self.value) <= slack

    @property
    def may_be_percentage(self) -> bool:
        """Whether it may be like the 94.2 that a paper prints under a heading that says %."""
        return not self.text.endswith("%") and 1 < self.value <= 100

    def as_percentage(self) -> "Printed":
        """Return the share that it is, if it is a percentage."""
        return replace(self, value=self.value / 100, unit=self.unit / 100)


def parse_printed(value: object) -> Printed:
    """Read a number, or its text, such as `0.50`, `94%`, `3.09e-13` or `NA`."""
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        raise InputError(
            f"The value to explain comes first and is one number, not {type(value).__name__}: "
            'explain("0.94", data, ...).'
        )
    text = str(value).strip()
    if text.casefold() in ("na", "nan"):
        return Printed(text, math.nan, unit=0.0, digits=0)
    written = _with_decimal_point(text.removesuffix("%").strip().replace("−", "-").lower())
    if not _NUMBER.fullmatch(written) or math.isinf(float(written)):
        raise InputError(
            f"{option('value')} must be a finite number as it was printed, such as 0.50, 94%, "
            f"3.09e-13 or NA, not {quoted(text)}."
        )
    _, digits, exponent = Decimal(written).as_tuple()
    printed = Printed(text, float(written), unit=float(f"1e{exponent}"), digits=len(digits))
    return printed.as_percentage() if text.endswith("%") else printed


def _with_decimal_point(text: str) -> str:
    """Return a number's text with a point as its decimal mark, and no mark for thousands."""
    if not _THOUSANDS.fullmatch(text):
        return text.replace(",", ".")
    if "." in text or text.count(",") > 1:
        return text.replace(",", "")
    raise AmbiguousComma(
        f"The comma in {quoted(text)} may mark decimals or thousands. "
        f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
    )
