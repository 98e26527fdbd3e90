"""Whether a saved evaluation still is what R checked. This catches edits, not forgery."""

import hashlib
import math

import numpy as np

from rbridge_metrics._results import gates
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import MATCH, NO_COUNTERPART, ON_A_SAMPLE, Check
from rbridge_metrics._results.setup import WITHHELD

_FIELDS = {  # of a figure or comparison, by the part of a check that is about them
    "estimate": ("estimate",),
    "interval": ("low", "high"),
    **{name: (name,) for name in ("difference", "p_value", "p_adjusted")},
}


def fingerprint(evaluation: Evaluation) -> str:
    """Of all the numbers, since the parity table shows only one of each interval or curve.

    In single precision, so that a program that writes the JSON again with 15 digits keeps it.
    """
    columns = [
        [(each.estimate, each.low, each.high) for each in evaluation._figures],
        [(c.difference, c.low, c.high, c.p_value, c.p_adjusted) for c in evaluation._comparisons],
        *(
            evaluation._whole_table(name).select_dtypes("number")
            for name in sorted(evaluation._details)
        ),
    ]
    with np.errstate(over="ignore"):
        numbers = np.concatenate([np.ravel(np.asarray(each, dtype="<f4")) for each in columns])
    return hashlib.sha256((np.nan_to_num(numbers, nan=-1e-30) + 0).astype("<f4").data).hexdigest()


def verify(evaluation: Evaluation, stored_fingerprint: str | None) -> None:
    """Raises ValueError."""
    _verify_gates(evaluation)
    if evaluation.parity is None:
        return
    printed: dict[tuple[object, ...], object] = {each[:8]: each for each in evaluation._figures}
    printed |= {pair.keys: pair for pair in evaluation._comparisons}
    unchecked = set(printed)
    for check in evaluation.parity._checks:
        is_of_sample = check.reason == ON_A_SAMPLE and check.status != NO_COUNTERPART
        if check.part in _FIELDS and not is_of_sample:
            unchecked.discard(check[:8])
            _verify_check(check, printed.get(check[:8]))
    if unchecked or stored_fingerprint not in (None, fingerprint(evaluation)):
        raise ValueError("its figures are not those that R checked")


def _verify_check(check: Check, printed: object) -> None:
    if check.status == NO_COUNTERPART and math.isnan(check.python):
        return
    values = [getattr(printed, name, math.inf) for name in _FIELDS[check.part]]
    is_as_judged = check.status != MATCH or _same(check.python - check.difference, check.r)
    if not (any(_same(value, check.python) for value in values) and is_as_judged):
        raise ValueError(f"its {check.measure} ({check.place}) is not the one that R checked")


def _verify_gates(evaluation: Evaluation) -> None:
    for gate in evaluation._gates:
        parts = gates.SYNTAX.fullmatch(gate.requirement)
        met = parts and gates.meets(gate.value, parts["operator"], float(parts["limit"]))
        if (met != gate.met and gate.note != WITHHELD) or gate.met != (gate.light == "green"):
            raise ValueError(f"its verdict on {gate.requirement} does not follow from the figure")


def _same(one: float, other: float) -> bool:
    neither_finite = not math.isfinite(one) and not math.isfinite(other)
    return neither_finite or math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-15)
