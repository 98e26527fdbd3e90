"""Numbers as they are shown to people, with as many digits as they warrant."""

import math

UNDEFINED = "undefined"
WORTH_SAYING = 0.05  # a gap between two figures on a scale of 0 to 1
LARGEST_PLAIN = 1e9  # from here on, a number has an exponent
_SMALLEST_P_VALUE = 0.001  # that is shown


def _is_plain(size: float) -> bool:
    """Return whether a number of this size is written without an exponent."""
    return size == 0 or 1e-4 <= size < LARGEST_PLAIN


def decimals_of(size: float) -> int:
    """Return 3, or fewer for a number of 10 or more, or enough for two digits of a tiny one."""
    if size >= 10:
        return max(0, 3 - int(math.log10(size)))
    if 0 < size < 0.01:
        return 1 - math.floor(math.log10(size))
    return 3


def fixed(value: float, decimals: int) -> str:
    """Return a number with so many decimals, commas between thousands and a true minus sign."""
    rounded = round(value, decimals) + 0.0  # adding 0 turns −0 into 0
    return f"{rounded:,.{decimals}f}".replace("-", "−")


def figure(value: float) -> str:
    """Return three decimals, or more where fewer would hide the value or round it to 0 or 1."""
    if math.isnan(value):
        return UNDEFINED
    size = abs(value)
    if not _is_plain(size):
        sign = "−" if value < 0 else ""
        return sign + ("∞" if math.isinf(size) else f"{size:.2e}")
    is_nearly_one = 1e-9 < 1 - size < 0.0005
    return fixed(value, decimals_of(1 - size if is_nearly_one else size))


def against(value: float, limit: float) -> str:
    """Return a figure with the decimals that show on which side of a limit it lies."""
    if not (_is_plain(abs(value)) and abs(value - limit) > 1e-12 * abs(limit)):
        return figure(value)
    needed = math.ceil(-math.log10(abs(value - limit)))
    return fixed(value, needed) if needed > decimals_of(abs(value)) else figure(value)


def exact(value: float) -> str:
    """Return ten digits, for setting two values side by side."""
    return UNDEFINED if math.isnan(value) else f"{value:.10g}".replace("-", "−")


def shared_decimals(low: float, high: float) -> int | None:
    """Return the decimals of an interval's two limits, or None if they need an exponent.

    They are those of the larger limit, with more to tell the two apart or to show that one is
    not 0.
    """
    smaller, larger = sorted((abs(low), abs(high)))
    if not (_is_plain(larger) and high - low > 1e-9 * larger):
        return None
    to_tell_apart = math.ceil(-math.log10((high - low) / 2))
    fewest = max(decimals_of(larger), to_tell_apart)
    for decimals in range(fewest, fewest + 3):
        if round(smaller, decimals):
            return decimals
    return fewest


def span(low: float, high: float) -> str:
    """Return an interval as `0.71 to 0.85`, or nothing if there is none."""
    if math.isnan(low) or math.isnan(high):
        return ""
    if (decimals := shared_decimals(low, high)) is not None:
        return f"{fixed(low, decimals)} to {fixed(high, decimals)}"
    ends = [figure(low), figure(high)]
    if ends[0] == ends[1] and high - low > 1e-9 * abs(high):
        digits = 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
        ends = [f"{end:#.{digits}g}".replace("-", "−") for end in (low, high)]
    return " to ".join(ends)


def within(value: float, low: float, high: float) -> str:
    """Return an estimate with its interval's decimals, unless they would pass it off as 0 or 1."""
    decimals = shared_decimals(low, high) if math.isfinite(value) else None
    if decimals is None:
        return figure(value)
    shown = round(value, decimals)
    is_inside_the_limits = round(low, decimals) < shown < round(high, decimals)
    if shown in (0, 1) and not is_inside_the_limits and abs(value - shown) > 1e-12:
        return figure(value)
    if decimals < 2 and 0.01 <= abs(value) < 1:  # a very wide interval would leave it no digits
        return figure(value)
    return fixed(value, decimals)


def p_value(value: float) -> str:
    """Return a p-value as `0.027` or `< 0.001`."""
    if math.isnan(value):
        return UNDEFINED
    if value < _SMALLEST_P_VALUE:
        return f"< {_SMALLEST_P_VALUE}"
    return against(value, 0.05) if 0.0495 <= value < 0.05 else f"{value:.3f}"  # and not 0.050


def p_clause(value: float) -> str:
    """Return a p-value as `p = 0.027` or `p < 0.001`."""
    if value < _SMALLEST_P_VALUE:
        return f"p {p_value(value)}"
    return f"p = {p_value(value)}"


def amount(value: float) -> str:
    """Return a count, which weights may have made fractional."""
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-9 else f"{value:,.1f}"


def cutoff(value: float, low_is_positive: bool = False) -> str:
    """Return a threshold, rounded so that the row with that very score is still positive."""
    if not math.isfinite(value):
        return "none"
    if float(f"{value:.6g}") != value:
        unit = 10.0 ** (math.floor(math.log10(abs(value))) - 5)
        value = (math.ceil if low_is_positive else math.floor)(value / unit) * unit
    return f"{value:.6g}".replace("-", "−")


def percent(share: float) -> str:
    """Return a share as an exact percentage, such as `97.5%`."""
    return f"{100 * share:.10g}%"


def share(part: float) -> str:
    """Return a rough percentage, such as `33%` or `4.7%`. Only the whole is 100%."""
    if 0.995 <= part < 1:
        return "over 99%"
    return f"{part:.0%}" if part >= 0.095 or part == 0 else f"{100 * part:.2g}%"


def length(time: float) -> str:
    """Return a length of time, without its unit."""
    return f"{time:,.0f}" if time >= 1000 else f"{time:.4g}"
