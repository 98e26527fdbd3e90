"""Warns where caret's figure misleads. The drop-ins return that figure all the same."""

import math

from rbridge_metrics._io.drop_ins import warn
from rbridge_metrics._phrases import counted, option, quoted

# Where two definitions nearly always differ a little, only a wider gap is worth a warning.
NOTICEABLE = 0.05
NEGATIVE_BEFORE_POSITIVE = {
    ("0", "1"),
    ("-1", "1"),
    ("x0", "x1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("negative", "positive"),
    ("absent", "present"),
    ("benign", "malignant"),
    ("ham", "spam"),
}


def warn_if_misleading(
    name: str, value: float, reason: str, *, right: float, measure: str, beyond: float = 1e-9
) -> None:
    """Warn when `evaluate` has a figure, `right`, and caret's `value` is not near it."""
    if math.isfinite(right) and not math.isclose(value, right, abs_tol=beyond):
        shown = "NA" if math.isnan(value) else f"{value:.4g}"
        warn(
            f"{name} is {shown}, as in caret: {reason}. "
            f"rbridge_metrics.evaluate gives {right:.4g} as {measure}.",
            kind=(name, reason),
        )


def warn_if_event_looks_negative(
    name: str, levels: list[str], value: float, *, of_second: float, measure: str
) -> None:
    """Warn if the first level, which caret takes as the event, is spelled like a non-event."""
    if tuple(level.casefold() for level in levels) in NEGATIVE_BEFORE_POSITIVE:
        warn_if_misleading(
            name,
            value,
            f"the first level, {quoted(levels[0])}, is the event",
            right=of_second,
            measure=f"{measure} with {option('positive', levels[1])}",
        )


def warn_of_dropped_rows(dropped: int, rows: int) -> None:
    if dropped:
        warn(
            f"As in caret, {dropped:,} of {counted(rows, 'row')} had a missing value and were "
            "left out. rbridge_metrics.evaluate refuses such rows or, with "
            f"{option('missing', 'drop')}, gives the same figures and reports the loss."
        )
