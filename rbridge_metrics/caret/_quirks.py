"""Warnings for the inputs on which caret's number misleads."""

import math
from typing import Any

from rbridge_metrics._data.drop_in_calls import warn
from rbridge_metrics._data.drop_in_vectors import has_lost_order
from rbridge_metrics._errors import counted, option, quoted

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
    if tuple(level.casefold() for level in levels) in NEGATIVE_BEFORE_POSITIVE:
        warn_if_misleading(
            name,
            value,
            f"the first level, {quoted(levels[0])}, is the event",
            right=of_second,
            measure=f"{measure} with {option('positive', levels[1])}",
        )


def warn_of_lost_order(reference: Any, levels: list[str], argument: str) -> None:
    """For a call that leaves the choice of the event to the order of the levels."""
    if has_lost_order(reference):
        warn(
            "reticulate drops the order of a factor's levels, so they were sorted and "
            f"{quoted(levels[0])} is taken as the event. Name a class with {argument}=, or pass "
            'each factor as a data frame of one column, such as rows["obs"], which keeps it.',
            UserWarning,
        )


def warn_of_dropped_rows(dropped: int, rows: int) -> None:
    if dropped:
        warn(
            f"As in caret, {dropped:,} of {counted(rows, 'row')} had a missing value and were "
            "left out. rbridge_metrics.evaluate refuses such rows or, with "
            f"{option('missing', 'drop')}, gives the same figures and reports the loss."
        )
