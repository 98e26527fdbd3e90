"""Judges which attempts give a printed number, and whether they may do so only by chance."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rbridge_metrics._compare.printed import Printed, same
from rbridge_metrics._compare.search import MOST_CONVENTIONS, Attempt, Search

SearchStatus = Literal["explained", "too_few_digits", "nothing_fits"]
_NEAREST = 3  # misses that are shown
_NEIGHBOURHOOD = 30  # units of the last digit, on each side of the number
_MOST_LUCK = 0.1


class SearchOutcome(NamedTuple):
    """What came of a search for one number."""

    printed: Printed
    attempts: list[Attempt]
    matches: list[Attempt]  # the simplest first
    status: SearchStatus


def search_for(printed: Printed, searches: list[Search]) -> SearchOutcome:
    """Search for a number as it stands and, if nothing fits, as a percentage."""
    outcome = judge_attempts(explore(searches, printed), printed)
    if outcome.matches or not printed.may_be_percentage:
        return outcome
    shares = [attempt for attempt in outcome.attempts if attempt.quantity.measure.range[1] == 1]
    as_share = judge_attempts(shares, printed.as_percentage())
    named = searches[0].named
    must_be_share = named is not None and named.range[1] == 1
    return as_share if as_share.matches or must_be_share else outcome


def explore(searches: list[Search], printed: Printed) -> list[Attempt]:
    """Return attempts, the simplest first, going no further than one convention past a fit."""
    attempts: list[Attempt] = []
    for changes in range(MOST_CONVENTIONS):
        most = _most_conventions(_fitting(attempts, printed))
        if changes <= most:
            for search in searches:
                attempts += search.attempts(changes, most)

    simplest = min(
        _fitting(attempts, printed),
        key=lambda attempt: (_size(attempt), attempt.is_far_fetched),
        default=None,
    )
    if simplest is None or not simplest.is_far_fetched:
        attempts = [attempt for attempt in attempts if not attempt.is_far_fetched]
    return sorted(attempts, key=_size)


def judge_attempts(
    attempts: list[Attempt], printed: Printed, luck: float = _MOST_LUCK
) -> SearchOutcome:
    """Return the attempts that fit, and whether the number has enough digits to trust them.

    `luck` is the highest chance of a fit by accident that still counts as an explanation.
    """
    matches = _matches(attempts, printed)
    status = _status(matches, attempts, printed, luck)
    return SearchOutcome(printed=printed, attempts=attempts, matches=matches, status=status)


def _fitting(attempts: list[Attempt], printed: Printed) -> list[Attempt]:
    return [attempt for attempt in attempts if printed.fits(attempt.value)]


def _size(attempt: Attempt) -> int:
    """Return how many conventions an attempt needs."""
    return len(attempt.conventions)


def _most_conventions(fitting: list[Attempt]) -> int:
    """Return the most conventions worth showing: one more than a fit needs, but three only if
    no fewer do.
    """
    fewest = min(map(_size, fitting), default=MOST_CONVENTIONS)
    return max(fewest, min(fewest + 1, MOST_CONVENTIONS - 1))


def _matches(attempts: list[Attempt], printed: Printed) -> list[Attempt]:
    """Return the fits that are worth showing: the simplest first, and exact ones before others."""
    fitting = _fitting(attempts, printed)
    most = _most_conventions(fitting)
    kept: list[Attempt] = []
    for attempt in fitting:
        if _size(attempt) <= most and not any(_adds_nothing(attempt, to) for to in kept):
            kept.append(attempt)
    return sorted(kept, key=lambda match: (_size(match), not same(match.value, printed.value)))


def _adds_nothing(attempt: Attempt, simpler: Attempt) -> bool:
    """Return whether an attempt only adds conventions that a simpler one does without."""
    if simpler.quantity != attempt.quantity or _size(simpler) >= _size(attempt):
        return False
    extends_it = bool(simpler.conventions) and set(simpler.conventions) < set(attempt.conventions)
    return extends_it or same(simpler.value, attempt.value)


def _status(
    matches: list[Attempt], attempts: list[Attempt], printed: Printed, luck: float
) -> SearchStatus:
    """Return "explained" if the best match has no rival and is unlikely to fit by chance."""
    if not matches:
        return "nothing_fits"
    if math.isnan(printed.value):
        return "explained"
    best = matches[0]
    is_exact = same(best.value, printed.value)

    def is_rival(match: Attempt) -> bool:
        """Return whether more digits would tell this match from the best."""
        if same(match.value, best.value):
            return False
        if match.quantity == best.quantity:
            return not is_exact
        return _size(match) == _size(best)

    if any(is_rival(match) for match in matches):
        return "too_few_digits"
    if not is_exact and (printed.digits < 2 or _chance(best, attempts, printed) > luck):
        return "too_few_digits"
    return "explained"


def _chance(best: Attempt, attempts: list[Attempt], printed: Printed) -> float:
    """Return the share of the numbers nearby that an attempt as simple as the best would fit."""
    if not printed.unit:
        return 0.0
    steps_away = [
        (attempt.value - printed.value) / printed.unit
        for attempt in attempts
        if _size(attempt) <= _size(best)
    ]
    neighbours_that_fit = {round(step) for step in steps_away if 0.5 < abs(step) <= _NEIGHBOURHOOD}
    return len(neighbours_that_fit) / (2 * _NEIGHBOURHOOD)


def nearest_misses(attempts: Iterable[Attempt], printed: Printed) -> list[Attempt]:
    """Return the closest misses that need at most one convention, each value once."""
    by_value: dict[str, Attempt] = {}
    for attempt in attempts:
        if _size(attempt) <= 1 and math.isfinite(attempt.value - printed.value):
            by_value.setdefault(f"{attempt.value:.10g}", attempt)
    misses = sorted(by_value.values(), key=lambda miss: abs(miss.value - printed.value))
    return misses[:_NEAREST]
