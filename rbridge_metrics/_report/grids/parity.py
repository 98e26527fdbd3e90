"""The parity table, condensed to a line per measure."""

from collections import defaultdict

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import distinct, where
from rbridge_metrics._errors import counted
from rbridge_metrics._report.grid import Entry, Grid, Heading, number
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.parity import (
    KNOWN_DIFFERENCE,
    MISMATCH,
    NO_COUNTERPART,
    READING,
    REPLICATES,
    Check,
)

MOST_MISMATCHES = 25
_DROP_IN = "drop_in"
_TITLES = {
    "caret": "caret drop-in",
    "rocr": "ROCR drop-in",
    "confusion": "Confusion matrix",
    "calibration": "Calibration curve",
    READING: "The file",
}


def _checks(view: Selection) -> list[Check]:
    return view.evaluation.parity._checks if view.evaluation.parity else []


def has_replicates(view: Selection) -> bool:
    return any(check.source == REPLICATES for check in _checks(view))


def _title(view: Selection, measure: str) -> str:
    return _TITLES.get(measure) or view.title(measure)


def _grid(title: str) -> Grid:
    return Grid(
        *(title, Heading("Python", "digits"), Heading("R", "digits"), Heading("Checks", "count")),
        *(Heading("Status", "text status"), Heading("Source", "text source")),
        Heading("R call", "text call", is_minor=True),
        look="parity checks",
    )


def _add(grid: Grid, title: str, example: Check, checks: list[Check]) -> None:
    show = number if example.status == NO_COUNTERPART else lambda value, how: how(value)
    grid.add(
        *(title, show(example.python, digits.exact), show(example.r, digits.exact)),
        f"{len(checks):,}",
        Entry(example.status.replace("_", " "), look=example.status),
        ", ".join(distinct([example, *checks], "source")),
        example.r_call or "",
    )


def by_measure(view: Selection) -> Grid:
    """Each line shows a mismatch if there is one, and else the most prominent figure."""

    def obscurity(check: Check) -> tuple[bool, ...]:
        return (
            check.status != MISMATCH,
            check.part not in ("estimate", "table", _DROP_IN),
            check.group is not None or check.scope != "pooled",
            check.split != view.split,
            check.label not in (None, view.setup.positive),
        )

    found, grid = defaultdict(list), _grid("Figure")
    for check in _checks(view):
        if check.status != NO_COUNTERPART:
            found[READING if check.part == READING else check.measure].append(check)
    for measure, checks in found.items():
        _add(grid, title := _title(view, measure), min(checks, key=obscurity), checks)
        if known := where(checks, status=KNOWN_DIFFERENCE):
            reasons = " ".join(distinct(known, "note"))
            grid.remarks.append(f"{title} ({counted(len(known), 'known difference')}): {reasons}")
    return grid


def drop_ins(view: Selection) -> Grid:
    grid = _grid("Drop-ins")
    for check in where(_checks(view), part=_DROP_IN):
        _add(grid, check.model or "", check, [check] * (check.status != NO_COUNTERPART))
        grid.remarks += [f"{check.r_call}: {check.note}"] if check.note else []
    return grid


def mismatches(view: Selection) -> Grid:
    grid = Grid("Mismatch", Heading("Where", "text"), "Python", "R", look="parity")
    wrong = where(_checks(view), status=MISMATCH)
    for check in wrong[:MOST_MISMATCHES]:
        values = map(digits.exact, (check.python, check.r))
        grid.add(_title(view, check.measure), Entry(check.place, check.note or ""), *values)
    if len(wrong) > MOST_MISMATCHES:
        grid.remarks.append(f"The JSON has the other {len(wrong) - MOST_MISMATCHES:,}.")
    return grid
