"""Claims, which are numbers that a report prints with their R code, and the verdict on R's answers.

Two numbers agree if they differ by at most RELATIVE times the larger, plus ABSOLUTE times the
natural size of such a figure. P-values are compared by their logarithms, so that tiny ones must
agree too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import Key
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._results.parity import MATCH, MISMATCH, NO_COUNTERPART, Check
from rbridge_metrics._sentences import say, sentences_in_order

RELATIVE = 1e-9
ABSOLUTE = 1e-12  # for figures that cancel to about zero
_UNDERFLOW = 1e-300


class Answer(NamedTuple):
    """What R gave for one claim."""

    values: Floats | str  # or R's error message
    instead: str | None = None  # if R took our definition: the package that it lacks, or ""


class BothAnswers(NamedTuple):
    """What a drop-in and R gave for one call."""

    call: str
    ours: Floats
    theirs: Floats
    note: str = ""
    is_p_value: bool = False


@dataclass(slots=True)
class Claim:
    """Numbers that the report prints, and the R code that should give them, if there is any."""

    key: Key
    part: str
    values: ArrayLike
    code: str | None = None
    # What the code needs besides the rows. `baseline`, a model's number, becomes that model's rows.
    variables: dict[str, Any] | None = None
    scale: float = 1.0  # the natural size of such a figure
    is_p_value: bool = False
    source: str = DEFINITION  # the package that computes it
    note: str | None = None  # without code, why there is none
    reason: str | None = None


class _Answered(NamedTuple):
    """A claim with its numbers and R's, side by side."""

    claim: Claim
    ours: Floats
    answer: Answer

    @property
    def has_as_many_values(self) -> bool:
        theirs = self.answer.values
        return isinstance(theirs, np.ndarray) and len(theirs) == len(self.ours) > 0


def judge(claims: Sequence[Claim], answers: Iterable[Any]) -> Iterator[Check]:
    """Yield the verdict on each claim. Of several numbers, it shows the one that differs most."""
    answered = [
        _Answered(
            claim,
            np.asarray(claim.values, dtype=np.float64).ravel("F"),  # by column, as R has a table
            answer if isinstance(answer, Answer) else Answer(answer),
        )
        for claim, answer in zip(claims, answers, strict=True)
    ]
    excesses = iter(_excesses([item for item in answered if item.has_as_many_values]))
    for item in answered:
        excess = next(excesses) if item.has_as_many_values else None
        yield _verdict(item, excess)


def _verdict(answered: _Answered, excess: Floats | None) -> Check:
    """Return one claim's check. `excess` is None if R gave no numbers, or not as many as ours."""
    claim, ours, (theirs, instead) = answered
    check = partial(Check, **claim.key._asdict(), part=claim.part, reason=claim.reason)
    if claim.code is None:
        only = float(ours[0]) if len(ours) == 1 else np.nan
        return check(status=NO_COUNTERPART, python=only, note=claim.note)

    check = partial(
        check, r_call=claim.code, source=claim.source if instead is None else DEFINITION
    )
    if excess is None or isinstance(theirs, str):
        fault = f"it gave {len(theirs):,} values" if isinstance(theirs, np.ndarray) else theirs
        first = float(ours[0]) if len(ours) else np.nan
        return check(status=MISMATCH, python=first, note=f"R failed: {fault}")

    worst = int(excess.argmax())
    python, r = float(ours[worst]), float(theirs[worst])
    note = sentences_in_order(
        claim.note,
        say("parity.not_installed", package=instead) if instead else None,
        f"The furthest apart of {len(ours):,} values." if len(ours) > 1 else None,
    )
    return check(
        status=MATCH if excess[worst] <= 1 else MISMATCH,
        python=python,
        r=r,
        difference=0.0 if python == r else python - r,
        note=note or None,
        absent_package=instead or None,
    )


def agree(ours: float, theirs: float) -> bool:
    """Return whether two figures are equal within the tolerance."""
    answered = _Answered(Claim(Key(""), "", ours), np.array([ours]), Answer(np.array([theirs])))
    (excess,) = _excesses([answered])
    return bool(excess[0] <= 1)


@np.errstate(all="ignore")
def _excesses(answered: Sequence[_Answered]) -> list[Floats]:
    """Return each difference as a multiple of its tolerance. All are done at once, for speed."""
    if not answered:
        return []
    sizes = [len(item.ours) for item in answered]
    ours = np.concatenate([item.ours for item in answered])
    theirs = np.concatenate([item.answer.values for item in answered])
    is_p_value = np.repeat([item.claim.is_p_value for item in answered], sizes)
    scale = np.repeat([item.claim.scale for item in answered], sizes)

    # R writes x / 0 as Inf where we say undefined.
    are_the_same = (ours == theirs) | (np.isnan(ours) & ~np.isfinite(theirs))
    for values in (ours, theirs):
        values[is_p_value] = np.log(np.maximum(values[is_p_value], _UNDERFLOW))
    floor = np.where(is_p_value, RELATIVE, ABSOLUTE * scale)
    excess = np.abs(ours - theirs) / (RELATIVE * np.maximum(abs(ours), abs(theirs)) + floor)
    excess = np.where(are_the_same, 0.0, np.nan_to_num(excess, nan=np.inf))
    return np.split(excess, np.cumsum(sizes)[:-1])
