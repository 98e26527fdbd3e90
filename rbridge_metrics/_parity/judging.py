"""When two numbers agree, and the row of the parity table that says so."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._results.parity import MATCH, MISMATCH, NO_COUNTERPART, Check, source_of

RELATIVE = 1e-9
ABSOLUTE = 1e-12  # times a figure's natural scale, for figures that cancel to about zero
_UNDERFLOW = 1e-300

Answer = Floats | str  # numbers, or R's error message
Keys = tuple[Any, ...]  # model, split, group, fold, scope, measure, label and average
_source_of = lru_cache(maxsize=4096)(source_of)


@dataclass(slots=True)
class Claim:
    """Numbers that the report prints, and the R code that should give them, if there is any."""

    keys: Keys
    part: str
    values: ArrayLike
    code: str | None = None
    variables: dict[str, Any] | None = None  # `baseline`, a model's place from 1, becomes its rows
    scale: float = 1.0
    is_p_value: bool = False
    source: str | None = None  # by default, it is read off the code
    note: str | None = None  # without code, why there is none
    reason: str | None = None


def judge(claims: Sequence[Claim], answers: Iterable[Answer | None], task: str) -> Iterator[Check]:
    """Of several numbers, the row shows the one that differs most."""
    ours = [np.asarray(claim.values, dtype=np.float64).ravel("F") for claim in claims]
    theirs = list(answers)
    fitting = [
        (claim, one, other)
        for claim, one, other in zip(claims, ours, theirs, strict=True)
        if _fits(one, other)
    ]
    excess, end = _excess(fitting) if fitting else np.empty(0), 0
    for claim, one, other in zip(claims, ours, theirs, strict=True):
        if claim.code is None:
            only = float(one[0]) if len(one) == 1 else np.nan
            yield _row(claim, NO_COUNTERPART, python=only, note=claim.note)
            continue
        asked = {"r_call": claim.code, "source": claim.source or _source_of(claim.code, task)}
        if not isinstance(other, np.ndarray) or not _fits(one, other):
            fault = f"it gave {len(other):,} values" if isinstance(other, np.ndarray) else other
            first = float(one[0]) if len(one) else np.nan
            yield _row(claim, MISMATCH, python=first, note=f"R failed: {fault}", **asked)
            continue
        start, end = end, end + len(one)
        worst = int(excess[start:end].argmax()) if len(one) > 1 else 0
        python, r = float(one[worst]), float(other[worst])
        several = f"The furthest apart of {len(one):,} values." if len(one) > 1 else None
        yield _row(
            claim,
            MATCH if excess[start + worst] <= 1 else MISMATCH,
            python=python,
            r=r,
            difference=0.0 if python == r else python - r,
            note=" ".join(filter(None, [claim.note, several])) or None,
            **asked,
        )


def agree(ours: float, theirs: float) -> bool:
    return bool(_excess([(Claim((), "", ours), np.array([ours]), np.array([theirs]))])[0] <= 1)


def _row(claim: Claim, status: str, **more: Any) -> Check:
    return Check(*claim.keys, part=claim.part, status=status, reason=claim.reason, **more)  # type: ignore[misc]


def _fits(ours: Floats, theirs: Answer | None) -> bool:
    return isinstance(theirs, np.ndarray) and len(theirs) == len(ours) > 0


@np.errstate(all="ignore")
def _excess(pairs: Sequence[tuple[Claim, Floats, Any]]) -> Floats:
    """Each difference as a multiple of its tolerance, for all claims at once."""
    claims, our_parts, their_parts = zip(*pairs, strict=True)
    ours, theirs = np.concatenate(our_parts), np.concatenate(their_parts)
    sizes = [len(part) for part in our_parts]
    is_p_value = np.repeat([claim.is_p_value for claim in claims], sizes)
    floor = np.where(is_p_value, RELATIVE, ABSOLUTE * np.repeat([c.scale for c in claims], sizes))
    # R writes x / 0 as Inf where we say undefined.
    same = (ours == theirs) | (np.isnan(ours) & ~np.isfinite(theirs))
    for values in (ours, theirs):
        values[is_p_value] = np.log(np.maximum(values[is_p_value], _UNDERFLOW))
    excess = np.abs(ours - theirs) / (RELATIVE * np.maximum(abs(ours), abs(theirs)) + floor)
    return np.where(same, 0.0, np.nan_to_num(excess, nan=np.inf))
