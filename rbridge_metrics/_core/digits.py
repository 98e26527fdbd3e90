"""Numbers as they are shown to people."""

import math

UNDEFINED = "undefined"
WORTH_SAYING = 0.05  # a gap between two figures on a scale of 0 to 1


def figure(value: float) -> str:
    """Three decimals, or more where fewer would hide the value or round it to 0 or 1."""
    if math.isnan(value):
        return UNDEFINED
    size = abs(value)
    if math.isinf(value):
        text = "∞"
    elif size >= 1e9 or 0 < size < 1e-4:
        text = f"{size:.2e}"
    elif size >= 10:
        text = f"{size:,.{max(0, 3 - int(math.log10(size)))}f}"
    elif 0 < size < 0.01:
        text = f"{size:.{1 - math.floor(math.log10(size))}f}"
    elif 1e-9 < 1 - size < 0.0005:
        text = f"{size:.{1 - math.floor(math.log10(1 - size))}f}"
    else:
        text = f"{size:.3f}"
    return "−" + text if value < 0 else text


def exact(value: float) -> str:
    """Ten digits, for setting two values side by side."""
    return UNDEFINED if math.isnan(value) else f"{value:.10g}".replace("-", "−")


def span(low: float, high: float) -> str:
    """An interval, with more digits where its ends would otherwise read the same."""
    if math.isnan(low) or math.isnan(high):
        return ""
    ends = [figure(low), figure(high)]
    if ends[0] == ends[1] and high - low > 1e-9 * abs(high):
        digits = 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
        ends = [f"{end:#.{digits}g}".replace("-", "−") for end in (low, high)]
    return " to ".join(ends)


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


def cutoff(value: float) -> str:
    """A threshold, rounded down so that `score >= threshold` still holds for its own row."""
    if not math.isfinite(value):
        return "none"
    if float(f"{value:.6g}") != value:
        unit = 10.0 ** (math.floor(math.log10(abs(value))) - 5)
        value = math.floor(value / unit) * unit
    return f"{value:.6g}".replace("-", "−")


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
