"""The parity table, condensed to a line per measure."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rbridge_metrics._core.figures import distinct, where
from rbridge_metrics._results.parity import (
    KNOWN_DIFFERENCE,
    MISMATCH,
    NO_COUNTERPART,
    READING,
    Check,
)
from rbridge_metrics._results.setup import Setup

_TITLES = {
    "caret": "caret drop-in",
    "rocr": "ROCR drop-in",
    "confusion": "Confusion matrix",
    "calibration": "Calibration curve",
    READING: "The file, as R reads it",
}


@dataclass(frozen=True)
class ParityLine:
    title: str
    example: Check
    checks: int
    known: int
    reasons: list[str]


def title_of(measure: str, setup: Setup) -> str:
    if measure in setup.measures:
        return setup.measures[measure].title
    return _TITLES.get(measure, measure.replace("_", " ").capitalize())


def parity_lines(checks: list[Check], setup: Setup) -> Iterator[ParityLine]:
    """Each line shows a mismatch if there is one, and else the most prominent figure."""

    def obscurity(check: Check) -> tuple[bool, ...]:
        return (
            check.status != MISMATCH,
            check.part not in ("estimate", "table", "drop_in"),
            check.group is not None or check.scope != "pooled",
            check.split != setup.test_split,
            check.label not in (None, setup.positive),
        )

    by_measure = defaultdict(list)
    for check in checks:
        if check.status != NO_COUNTERPART:
            by_measure[READING if check.part == READING else check.measure].append(check)
    for measure, rows in by_measure.items():
        known, example = where(rows, status=KNOWN_DIFFERENCE), min(rows, key=obscurity)
        title = title_of(measure, setup)
        yield ParityLine(title, example, len(rows), len(known), distinct(known, "note"))
