"""Checks that a saved evaluation's verdicts follow from its figures, so that an edit
cannot pass.
"""

import hashlib
import math
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Key
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import MATCH, NO_COUNTERPART, ON_A_SAMPLE, Check
from rbridge_metrics._results.records import GATE_SYNTAX
from rbridge_metrics._results.requirement import meets

_FIELDS = {  # of a figure or comparison, by the part of a check that is about them
    "estimate": ("estimate",),
    "interval": ("low", "high"),
    **{name: (name,) for name in ("difference", "p_value", "p_adjusted")},
}


# R checks none of these, and the fingerprints of versions 2 and 3 were made without them.
_COUNTS_OF_PERSONS = ["persons", "subjects", "subjects_with_event"]
# Those versions lack these too. They count where they have values, and so in later files alone.
_SINCE_VERSION_4 = {"grades": ["share", "p_too_low", "p_adjusted"]}


def fingerprint(evaluation: EvaluationRecord) -> str:
    """Return a hash of all the numbers, as the parity table has only one of each interval or curve.

    It is of their single precision, so that a program that writes the JSON again with 15 digits
    keeps it.
    """
    blocks: list[Any] = [
        [figure.with_limits for figure in evaluation.figures],
        [
            (pair.difference, pair.low, pair.high, pair.p_value, pair.p_adjusted)
            for pair in evaluation.comparisons
        ],
    ]
    for name in sorted(evaluation.details):
        table = evaluation.whole_table(name).drop(columns=_COUNTS_OF_PERSONS, errors="ignore")
        later = _SINCE_VERSION_4.get(name, [])
        blocks.append(table.drop(columns=later).select_dtypes("number"))
        blocks += [table[column].dropna() for column in later]
    blocks.append([figure.with_limits for figure in evaluation.before])
    errors = [(figure.std_error, figure.missing_information) for figure in evaluation.figures]
    blocks.append([value for pair in errors for value in pair if not math.isnan(value)])
    with np.errstate(over="ignore"):
        numbers = np.concatenate([np.ravel(np.asarray(block, dtype="<f4")) for block in blocks])
    canonical = (
        np.nan_to_num(numbers, nan=-1e-30) + 0
    )  # NaN has many patterns of bits, and 0 has two
    return hashlib.sha256(canonical.astype("<f4").data).hexdigest()


def require_integrity(evaluation: EvaluationRecord, stored_fingerprint: str | None) -> None:
    """Raise a ValueError unless the gates and R's verdict are those of these figures."""
    _verify_gates(evaluation)
    if evaluation.parity is None:
        return
    printed: dict[Key, object] = {Key.of(figure): figure for figure in evaluation.figures}
    printed |= {pair.key: pair for pair in evaluation.comparisons}
    unchecked = set(printed)
    for check in evaluation.parity.checks:
        is_of_sample = check.reason == ON_A_SAMPLE and check.status != NO_COUNTERPART
        if check.part in _FIELDS and not is_of_sample:
            unchecked.discard(Key.of(check))
            _verify_check(check, printed.get(Key.of(check)))
    if unchecked or stored_fingerprint not in (None, fingerprint(evaluation)):
        raise ValueError("its figures are not those that R checked")


def _verify_check(check: Check, printed: object) -> None:
    """Raise a ValueError unless a check is of the figure that is printed, and adds up."""
    if check.status == NO_COUNTERPART and math.isnan(check.python):
        return
    values = [getattr(printed, name, math.inf) for name in _FIELDS[check.part]]
    is_as_judged = check.status != MATCH or _same(check.python - check.difference, check.r)
    if not (any(_same(value, check.python) for value in values) and is_as_judged):
        raise ValueError(f"its {check.measure} ({check.which}) is not the one that R checked")


def _verify_gates(evaluation: EvaluationRecord) -> None:
    """Raise a ValueError unless each gate's verdict follows from its value."""
    for gate in evaluation.gates:
        parts = GATE_SYNTAX.fullmatch(gate.requirement)
        value_meets = parts is not None and meets(
            gate.value, parts["operator"], float(parts["limit"])
        )
        if gate.met:
            follows = gate.light == "green" and (value_meets or gate.is_withheld)
        else:  # a note may give a reason to fail beside the value
            follows = gate.light != "green" and (not value_meets or bool(gate.note))
        if not follows:
            raise ValueError(f"its verdict on {gate.requirement} does not follow from the figure")


def _same(one: float, other: float) -> bool:
    neither_finite = not math.isfinite(one) and not math.isfinite(other)
    return neither_finite or math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-15)
