"""Of all the candidates, keep those that a person would want to see, and say what they show."""

import math
from collections.abc import Iterable
from typing import Literal

from rbridge_metrics._explain.claim import Claim, same
from rbridge_metrics._explain.search import Candidate, Search

Status = Literal["explained", "too_few_digits", "nothing_fits"]

MOST_CONVENTIONS = 3  # caret alone can bring three: its event, its PR area, the mean of folds
_NEAREST = 3
_NEIGHBOURHOOD = 30  # units of the last digit, on each side
_CROWDED = 0.1  # the chance that a number so rounded fits something by luck


def explore(searches: list[Search], claim: Claim) -> list[Candidate]:
    """Candidates, simplest first, going no further than one convention past the first fit."""
    found: list[Candidate] = []
    for changes in range(MOST_CONVENTIONS):
        most = _reach([each for each in found if claim.fits(each.value)])
        if changes <= most:
            found += (each for search in searches for each in search.candidates(changes, most))
    return sorted(found, key=_size)


def _size(candidate: Candidate) -> int:
    return len(candidate.conventions)


def _reach(fitting: list[Candidate]) -> int:
    """The most conventions worth showing. Three are a last resort."""
    fewest = min(map(_size, fitting), default=MOST_CONVENTIONS)
    return max(fewest, min(fewest + 1, MOST_CONVENTIONS - 1))


def matches(candidates: list[Candidate], claim: Claim) -> list[Candidate]:
    fitting = [each for each in candidates if claim.fits(each.value)]
    reach = _reach(fitting)
    kept: list[Candidate] = []
    for each in fitting:
        if _size(each) <= reach and not any(_makes_idle(other, each) for other in kept):
            kept.append(each)
    return sorted(kept, key=lambda each: (_size(each), not same(each.value, claim.value)))


def _makes_idle(simpler: Candidate, other: Candidate) -> bool:
    """Whether `other` only adds conventions that are not needed."""
    if simpler.figure != other.figure or _size(simpler) >= _size(other):
        return False
    is_part = bool(simpler.conventions) and set(simpler.conventions) < set(other.conventions)
    return is_part or same(simpler.value, other.value)


def status(found: list[Candidate], candidates: list[Candidate], claim: Claim) -> Status:
    if not found:
        return "nothing_fits"
    best = found[0]
    if math.isnan(claim.value):
        return "explained"
    is_exact = same(best.value, claim.value)
    rivals = [
        each
        for each in found
        if _size(each) == _size(best) or (each.figure == best.figure and not is_exact)
        if not same(each.value, best.value)
        if not (is_exact and each.figure == best.figure)
    ]
    if rivals or (not is_exact and (claim.digits < 2 or _is_crowded(best, candidates, claim))):
        return "too_few_digits"
    return "explained"


def _is_crowded(best: Candidate, candidates: list[Candidate], claim: Claim) -> bool:
    """Whether explanations as simple as the best would have fitted the numbers nearby too."""
    steps = (
        (each.value - claim.value) / claim.unit
        for each in candidates
        if _size(each) <= _size(best) and claim.unit
    )
    taken = {round(step) for step in steps if 0.5 < abs(step) <= _NEIGHBOURHOOD}
    return len(taken) / (2 * _NEIGHBOURHOOD) > _CROWDED


def nearest(candidates: Iterable[Candidate], claim: Claim) -> list[Candidate]:
    """The closest misses that need at most one convention, each value once."""
    distinct: dict[str, Candidate] = {}
    for each in candidates:
        if _size(each) <= 1 and math.isfinite(each.value - claim.value):
            distinct.setdefault(f"{each.value:.10g}", each)
    return sorted(distinct.values(), key=lambda each: abs(each.value - claim.value))[:_NEAREST]
