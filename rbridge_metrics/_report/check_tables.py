"""The tables of R's check: a line for each measure or drop-in, and one for each mismatch."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._report.grid import Entry, Grid, Heading, number
from rbridge_metrics._report.reader_calls import call_for
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.parity import (
    KNOWN_DIFFERENCE,
    MATCH,
    MISMATCH,
    NO_COUNTERPART,
    READING,
    Check,
    parts_of,
)
from rbridge_metrics._sentences import say

_MOST_MISMATCHES = 25
_DROP_IN = "drop_in"
_TITLES = {
    "caret": "caret drop-in",
    "rocr": "ROCR drop-in",
    "confusion": "Confusion matrix",
    "calibration": "Calibration curve",
    "curves": "ROC and other curves",
    "changes": "Changes since the previous evaluation",
    READING: "The file",
}


def by_measure(view: Selection, not_shown: Collection[str] = (), for_readers: bool = False) -> Grid:
    """Return a line for each measure. One that the report does not show needs a mismatch.

    Readers get a call that they can run, in place of the code that R was given.
    """
    checks_by_measure = defaultdict[str, list[Check]](list)
    for check in _checks(view):
        if check.status != NO_COUNTERPART:
            checks_by_measure[READING if check.part == READING else check.measure].append(check)
    listed_checks = {
        measure: checks
        for measure, checks in checks_by_measure.items()
        if measure not in not_shown or where(checks, status=MISMATCH)
    }
    grid = _empty_grid("Figure")
    unlisted = sum(map(len, checks_by_measure.values())) - sum(map(len, listed_checks.values()))
    if unlisted:
        grid.remarks.append(say("table.more_checks", count=unlisted))
    for measure, checks in listed_checks.items():
        title = _title(view, measure)
        example = min(checks, key=lambda check: _obscurity(view, check))
        if example.part == "estimate" and example.split not in (None, view.split):
            title = f"{title}, in {view.split_label(example.split)}"
        if example.part == "estimate" and (part := example.group or example.fold):
            title = f"{title}, in {part}"  # R had no counterpart of the figure for all the rows
        if for_readers:
            example = example._replace(r_call=call_for(view, example))
        _add_line(grid, title, example, checks)
        known = where(checks, status=KNOWN_DIFFERENCE)
        if known:
            reasons = distinct(where(known, is_withheld=False), "note")
            remark = say(
                "table.known_differences",
                title=title,
                count=len(known),
                reasons=reasons,
                parts=parts_of(known),
            )
            grid.remarks.append(remark)
    return view.captioned(grid, "checks")


def _obscurity(view: Selection, check: Check) -> tuple[bool, ...]:
    """Return a key that puts a mismatch first, and otherwise the most prominent figure."""
    return (
        check.status != MISMATCH,
        check.part not in ("estimate", "table", _DROP_IN),
        check.group is not None or check.scope != "pooled",
        check.split != view.split,
        check.horizon not in (None, view.setup.about_task.get("horizon")),
        check.label not in (None, view.setup.positive),
        check.average != view.setup.main_average,
    )


def drop_ins(view: Selection) -> Grid:
    grid = _empty_grid("Drop-ins")
    for check in where(_checks(view), part=_DROP_IN):
        made = [] if check.status == NO_COUNTERPART else [check]
        _add_line(grid, check.model or "", check, made)
        if check.note:
            grid.remarks.append(f"{check.r_call}: {check.note}")
    return grid


def mismatches(view: Selection) -> Grid:
    grid = Grid("Mismatch", Heading("Where", "text"), "Python", "R", css_class="parity")
    wrong = where(_checks(view), status=MISMATCH)
    for check in wrong[:_MOST_MISMATCHES]:
        # A document has neither value of a table's check, since it may be a single row's.
        has_values = not (np.isnan(check.python) and np.isnan(check.r))
        values = map(digits.exact, (check.python, check.r)) if has_values else ()
        grid.add(_title(view, check.measure), Entry(check.which, check.note or ""), *values)
    if len(wrong) > _MOST_MISMATCHES:
        grid.remarks.append(say("table.more_mismatches", count=len(wrong) - _MOST_MISMATCHES))
    return grid


def _checks(view: Selection) -> list[Check]:
    return view.evaluation.parity.checks if view.evaluation.parity else []


def _title(view: Selection, measure: str) -> str:
    return _TITLES.get(measure) or view.title(measure)


def _empty_grid(title: str) -> Grid:
    return Grid(
        title,
        Heading("Python", "digits"),
        Heading("R", "digits"),
        Heading("Checks", "count"),
        Heading("Status", "text status"),
        Heading("Source", "text source"),
        Heading("R call", "text call", is_minor=True),
        css_class="parity checks",
    )


def _add_line(grid: Grid, title: str, example: Check, checks: list[Check]) -> None:
    """Add a line that counts some checks, and gives the values of one of them."""
    # For a single figure NaN is a value, which both sides must give. Otherwise it means none.
    is_single = example.status != NO_COUNTERPART and example.part != "table"
    is_undefined_in_both = example.status == MATCH and np.isnan(example.python)
    in_r = np.nan if is_undefined_in_both else example.r  # which may be an infinity there
    values = [
        digits.exact(value) if is_single else number(value, digits.exact)
        for value in (example.python, in_r)
    ]
    grid.add(
        title,
        *values,
        f"{len(checks):,}",
        Entry(example.status.replace("_", " "), css_class=example.status),
        ", ".join(distinct([example, *checks], "source")),
        example.r_call or "",
    )
