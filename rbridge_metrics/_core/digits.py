"""Numbers as they are shown to people."""

import math

UNDEFINED = "undefined"
WORTH_SAYING = 0.05  # a gap between two figures on a scale of 0 to 1


def _is_plain(size: float) -> bool:
    """Whether it is written without an exponent."""
    return size == 0 or 1e-4 <= size < 1e9


def _decimals(size: float) -> int:
    if size >= 10:
        return max(0, 3 - int(math.log10(size)))
    return 1 - math.floor(math.log10(size)) if 0 < size < 0.01 else 3


def fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def figure(value: float) -> str:
    """Three decimals, or more where fewer would hide the value or round it to 0 or 1."""
    if math.isnan(value):
        return UNDEFINED
    if not _is_plain(size := abs(value)):
        return ("−" if value < 0 else "") + ("∞" if math.isinf(size) else f"{size:.2e}")
    return fixed(value, _decimals(1 - size if 1e-9 < 1 - size < 0.0005 else size))


def against(value: float, limit: float) -> str:
    """A figure, with the decimals that show on which side of a limit it lies."""
    if not (_is_plain(abs(value)) and abs(value - limit) > 1e-12 * abs(limit)):
        return figure(value)
    needed = math.ceil(-math.log10(abs(value - limit)))
    return fixed(value, needed) if needed > _decimals(abs(value)) else figure(value)


def exact(value: float) -> str:
    """Ten digits, for setting two values side by side."""
    return UNDEFINED if math.isnan(value) else f"{value:.10g}".replace("-", "−")


def _shared_decimals(low: float, high: float) -> int | None:
    """Those of the larger end, and more to part the ends or to show that one is not 0."""
    small, large = sorted((abs(low), abs(high)))
    if not (_is_plain(large) and high - low > 1e-9 * large):
        return None
    decimals = max(_decimals(large), math.ceil(-math.log10((high - low) / 2)))
    return next((d for d in range(decimals, decimals + 3) if round(small, d)), decimals)


def span(low: float, high: float) -> str:
    """An interval, with the same decimals at both ends."""
    if math.isnan(low) or math.isnan(high):
        return ""
    if (decimals := _shared_decimals(low, high)) is not None:
        return f"{fixed(low, decimals)} to {fixed(high, decimals)}"
    ends = [figure(low), figure(high)]
    if ends[0] == ends[1] and high - low > 1e-9 * abs(high):
        digits = 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
        ends = [f"{end:#.{digits}g}".replace("-", "−") for end in (low, high)]
    return " to ".join(ends)


def within(value: float, low: float, high: float) -> str:
    """An estimate with its interval's decimals, unless they would pass it off as 0 or 1."""
    decimals = _shared_decimals(low, high) if math.isfinite(value) else None
    if decimals is None:
        return figure(value)
    shown = round(value, decimals)
    hides = shown in (0, 1) and not round(low, decimals) < shown < round(high, decimals)
    return figure(value) if hides and abs(value - shown) > 1e-12 else fixed(value, decimals)


def p_value(value: float) -> str:
    if math.isnan(value):
        return UNDEFINED
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def p_clause(value: float) -> str:
    """`p = 0.027` or `p < 0.001`."""
    text = p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def amount(value: float) -> str:
    """A count, which weights may have made fractional."""
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-9 else f"{value:,.1f}"


def cutoff(value: float, low_is_positive: bool = False) -> str:
    """A threshold, rounded so that the row with that very score is still called positive."""
    if not math.isfinite(value):
        return "none"
    if float(f"{value:.6g}") != value:
        unit = 10.0 ** (math.floor(math.log10(abs(value))) - 5)
        value = (math.ceil if low_is_positive else math.floor)(value / unit) * unit
    return f"{value:.6g}".replace("-", "−")


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def share(part: float) -> str:
    """A rough percentage: 33%, 4.7%. Only the whole is 100%."""
    if 0.995 <= part < 1:
        return "over 99%"
    return f"{part:.0%}" if part >= 0.095 or part == 0 else f"{100 * part:.2g}%"


def length(time: float) -> str:
    return f"{time:,.0f}" if time >= 1000 else f"{time:.4g}"
