"""How strong the words of a finding are. One rule serves every finding on the size of a fault.

A fault is a factor whose ideal is 1: an O:E ratio, a calibration slope, or one figure's distance
from a perfect one over another's. A factor and its inverse are equally far from 1.
"""

import math
from collections.abc import Sequence
from typing import Literal, get_args

# "uncertain" has the plain words, and adds that the fault may be small.
Strength = Literal["slight", "uncertain", "plain", "great"]
NEGLIGIBLE, SLIGHT, GREAT = 1.1, 1.2, 1.5
# With fewer rows or subjects, or fewer events, the figures are called very uncertain.
FEW_ROWS, FEW_EVENTS = 30, 50


def size_of(factor: float) -> float:
    """Return how far a factor is from 1, as a factor of 1 or more."""
    return math.inf if factor <= 0 else max(factor, 1 / factor)


def strength_of(factor: float, one_limit: float, other_limit: float) -> Strength | None:
    """Return None if the interval includes 1, or if the factor is too near 1 to matter."""
    low, high = sorted((one_limit, other_limit))
    if math.isnan(one_limit + other_limit + factor) or low <= 1 <= high:
        return None
    size, least = size_of(factor), size_of(low if low > 1 else high)
    if size < NEGLIGIBLE:
        return None
    if size < SLIGHT:
        return "slight"
    if least < NEGLIGIBLE:
        return "uncertain"
    return "great" if least >= GREAT else "plain"


def ratio_of_non_events(of_events: Sequence[float], prevalence: float) -> list[float] | None:
    """Return the O:E ratio of the non-events, from that of the events and its limits.

    With an expected share e of events, it is (1 − ratio × e) / (1 − e).
    """
    if not of_events[0] > 0 or not (expected := prevalence / of_events[0]) < 1:
        return None
    return [(1 - ratio * expected) / (1 - expected) for ratio in of_events]


def is_at_least(strength: Strength | None, other: Strength | None) -> bool:
    rising = (None, *get_args(Strength))
    return rising.index(strength) >= rising.index(other)


def rules_out_a_fault(low: float, high: float) -> bool:
    """Return whether a factor's whole interval is near enough to 1 for any fault to be slight."""
    return size_of(low) < SLIGHT and size_of(high) < SLIGHT
