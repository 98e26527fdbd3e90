"""The number to be explained, with as much precision as its digits carry."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real

from rbridge_metrics._errors import InputError, option, quoted

NOISE = 1e-10  # relative; two programs that sum in another order differ by less
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def same(one: float, other: float) -> bool:
    dust = 1e-15 if 0 in (one, other) else 0.0  # what rounding leaves of an exact zero
    both_undefined = math.isnan(one) and math.isnan(other)
    return both_undefined or math.isclose(one, other, rel_tol=NOISE, abs_tol=dust)


@dataclass(frozen=True)
class Printed:
    text: str
    value: float  # NaN stands for R's NA
    unit: float  # of the last digit given
    digits: int  # significant ones

    def fits(self, value: float) -> bool:
        """Whether `value` rounds to it. A half may have gone either way."""
        slack = self.unit / 2 + NOISE * abs(self.value)
        return same(value, self.value) or abs(value - self.value) <= slack

    @property
    def may_be_percentage(self) -> bool:
        """Papers print 94.2 under a heading that says %."""
        return not self.text.endswith("%") and 1 < self.value <= 100

    def as_percentage(self) -> "Printed":
        return replace(self, value=self.value / 100, unit=self.unit / 100)


def parse(value: object) -> Printed:
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        raise InputError(
            f"The value to explain comes first and is one number, not {type(value).__name__}: "
            'explain("0.94", data, ...).'
        )
    text = str(value).strip()
    if text.casefold() in ("na", "nan"):
        return Printed(text, math.nan, 0.0, 0)
    written = _with_decimal_point(text.removesuffix("%").strip().replace("−", "-").lower())
    if not _NUMBER.fullmatch(written) or math.isinf(float(written)):
        raise InputError(
            f"{option('value')} must be a finite number as it was printed, such as 0.50, 94%, "
            f"3.09e-13 or NA, not {quoted(text)}."
        )
    _, digits, exponent = Decimal(written).as_tuple()
    printed = Printed(text, float(written), float(f"1e{exponent}"), len(digits))
    return printed.as_percentage() if text.endswith("%") else printed


def _with_decimal_point(text: str) -> str:
    if not _THOUSANDS.fullmatch(text):
        return text.replace(",", ".")
    if "." in text or text.count(",") > 1:
        return text.replace(",", "")
    raise InputError(
        f"The comma in {quoted(text)} may mark decimals or thousands. "
        f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
    )
