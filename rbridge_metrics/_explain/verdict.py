"""Of all the attempts, keep those that a person would want to see, and say what they show."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rbridge_metrics._explain.printed import Printed, same
from rbridge_metrics._explain.search import Attempt, Search

Status = Literal["explained", "too_few_digits", "nothing_fits"]

MOST_CONVENTIONS = 3  # caret alone can bring three: its event, its PR area, the mean of folds
_NEAREST = 3
_NEIGHBOURHOOD = 30  # units of the last digit, on each side
_CROWDED = 0.1  # the chance that a number so rounded fits something by luck


class Outcome(NamedTuple):
    printed: Printed
    attempts: list[Attempt]
    matches: list[Attempt]
    status: Status


def judge(attempts: list[Attempt], printed: Printed, luck: float = _CROWDED) -> Outcome:
    """`luck` is the highest chance of a fit by accident that still counts as an explanation."""
    found = _matches(attempts, printed)
    return Outcome(printed, attempts, found, _status(found, attempts, printed, luck))


def explore(searches: list[Search], printed: Printed) -> list[Attempt]:
    """Attempts, simplest first, going no further than one convention past the first fit."""
    found: list[Attempt] = []
    for changes in range(MOST_CONVENTIONS):
        most = _reach([each for each in found if printed.fits(each.value)])
        if changes <= most:
            found += (each for search in searches for each in search.attempts(changes, most))
    fitting = [each for each in found if printed.fits(each.value)]
    simplest = min(fitting, key=lambda each: (_size(each), each.is_far_fetched), default=None)
    takes_all = simplest is not None and simplest.is_far_fetched
    return sorted((each for each in found if takes_all or not each.is_far_fetched), key=_size)


def _size(attempt: Attempt) -> int:
    return len(attempt.conventions)


def _reach(fitting: list[Attempt]) -> int:
    """The most conventions worth showing. Three are a last resort."""
    fewest = min(map(_size, fitting), default=MOST_CONVENTIONS)
    return max(fewest, min(fewest + 1, MOST_CONVENTIONS - 1))


def _matches(attempts: list[Attempt], printed: Printed) -> list[Attempt]:
    fitting = [each for each in attempts if printed.fits(each.value)]
    reach = _reach(fitting)
    kept: list[Attempt] = []
    for each in fitting:
        if _size(each) <= reach and not any(_makes_idle(other, each) for other in kept):
            kept.append(each)
    return sorted(kept, key=lambda each: (_size(each), not same(each.value, printed.value)))


def _makes_idle(simpler: Attempt, other: Attempt) -> bool:
    """Whether `other` only adds conventions that are not needed."""
    if simpler.quantity != other.quantity or _size(simpler) >= _size(other):
        return False
    is_part = bool(simpler.conventions) and set(simpler.conventions) < set(other.conventions)
    return is_part or same(simpler.value, other.value)


def _status(found: list[Attempt], attempts: list[Attempt], printed: Printed, luck: float) -> Status:
    if not found:
        return "nothing_fits"
    best = found[0]
    if math.isnan(printed.value):
        return "explained"
    is_exact = same(best.value, printed.value)
    rivals = [
        each
        for each in found
        if _size(each) == _size(best) or (each.quantity == best.quantity and not is_exact)
        if not same(each.value, best.value)
        if not (is_exact and each.quantity == best.quantity)
    ]
    if rivals or (not is_exact and (printed.digits < 2 or _chance(best, attempts, printed) > luck)):
        return "too_few_digits"
    return "explained"


def _chance(best: Attempt, attempts: list[Attempt], printed: Printed) -> float:
    """The share of the numbers nearby that an explanation as simple as the best would fit."""
    steps = (
        (each.value - printed.value) / printed.unit
        for each in attempts
        if _size(each) <= _size(best) and printed.unit
    )
    taken = {round(step) for step in steps if 0.5 < abs(step) <= _NEIGHBOURHOOD}
    return len(taken) / (2 * _NEIGHBOURHOOD)


def nearest(attempts: Iterable[Attempt], printed: Printed) -> list[Attempt]:
    """The closest misses that need at most one convention, each value once."""
    distinct: dict[str, Attempt] = {}
    for each in attempts:
        if _size(each) <= 1 and math.isfinite(each.value - printed.value):
            distinct.setdefault(f"{each.value:.10g}", each)
    return sorted(distinct.values(), key=lambda each: abs(each.value - printed.value))[:_NEAREST]
