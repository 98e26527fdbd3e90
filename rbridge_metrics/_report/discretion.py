"""An evaluation that says no more about a person than a document must."""

import re
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._errors import quoted
from rbridge_metrics._results import tables
from rbridge_metrics._results.evaluation import Evaluation, Parts
from rbridge_metrics._results.parity import READING, Check
from rbridge_metrics._results.setup import FEWEST_SHOWN, WITHHELD, Comparison, Gate

Record = TypeVar("Record", Figure, Comparison, Gate, Check)

_NUMBERS = (
    *("estimate", "low", "high", "difference", "p_value", "p_adjusted"),
    *("value", "python", "r", "events"),
)
# The other tables have the values of single rows, if only as the ends of a range.
_OF_MANY_ROWS = (
    *tables.OF_ANY_TASK,
    *("confusion", "confused_pairs", "at_thresholds", "decision_curve", "grades", "tenths"),
)
_OF_FIGURES = ("estimate", "interval", "difference", "p_value", "p_adjusted", "train_results")


def for_pages(evaluation: Evaluation) -> Evaluation:
    """With row numbers for ids, and of a group with too few rows only its size."""
    setup, figures = evaluation._setup, evaluation._figures
    small: set[tuple[Any, ...]] = {f[1:4] for f in figures if f.group and f.n < FEWEST_SHOWN}
    nameless = [group for split, group, fold in small if split is None and fold is None]
    nameless.sort(key=[label for labels in setup.groups.values() for label in labels].index)
    names = {group: f"small group {place}" for place, group in enumerate(nameless, start=1)}
    # The mean of a small group's folds would give its figures away.
    small |= {f[1:4] for f in figures if (f.split, f.group, None) in small}

    def hidden(record: Record) -> Record:
        if (record.split, record.group, getattr(record, "fold", None)) not in small:
            return record
        return _withheld(record)._replace(group=names.get(record.group, record.group))

    sizes = evaluation._whole_table("sizes")
    is_small = np.array(
        [(row.split, row.group, None) in small for row in tables.records(sizes)], bool
    )
    sizes = sizes.assign(events=sizes["events"].mask(is_small), group=sizes["group"].replace(names))
    details = _with_row_numbers(evaluation._details, "id" in setup.columns)
    findings = [
        replace(each, message=_renamed(each.message, names))
        for each in evaluation.findings
        if not each.code.startswith("subgroup")
        or not any(s == setup.splits.main and quoted(g) in each.message for s, g, _ in small)
    ]
    script, parity = evaluation._r_script, evaluation.parity
    return replace(
        evaluation,
        _figures=list(map(hidden, figures)),
        _comparisons=list(map(hidden, evaluation._comparisons)),
        _gates=list(map(hidden, evaluation._gates)),
        _setup=replace(
            setup,
            groups={
                by: [names.get(each, each) for each in all_] for by, all_ in setup.groups.items()
            },
            columns={name: each for name, each in setup.columns.items() if name != "id"},
            left_out=[place for place in setup.left_out if place[1] is None],
        ),
        _details=details | {"sizes": _as_parts(sizes)},
        _details_at={
            place: _with_row_numbers(parts, "id" in setup.columns)
            for place, parts in evaluation._details_at.items()
            if (*place, None) not in small
        },
        _findings=findings,
        # The script of an earlier release lists the groups.
        _script=None if names and re.search(r"group\w* = label_code", script or "") else script,
        parity=parity and replace(parity, _checks=[hidden(_bare(c)) for c in parity._checks]),
    )


def for_attachment(shown: Evaluation) -> Evaluation:
    """The result of `for_pages`, without the values behind its charts or those of tiny folds."""
    tiny = {f[:4] for f in shown._figures if f.fold is not None and f.n < FEWEST_SHOWN}
    kept = {
        name: parts
        for name, parts in shown._details.items()
        if name in _OF_MANY_ROWS
        if name == "sizes"
        or not any(0 < n < FEWEST_SHOWN for n in shown._whole_table(name).get("n", ()))
    }
    parity = shown.parity and replace(
        shown.parity, _checks=[_withheld(c) if c[:4] in tiny else c for c in shown.parity._checks]
    )
    figures = [_withheld(each) if each[:4] in tiny else each for each in shown._figures]
    return replace(shown, _figures=figures, _details=kept, _details_at={}, parity=parity)


def _withheld(record: Record) -> Record:
    """Its verdict stays, so that no light changes."""
    blank: dict[str, Any] = dict.fromkeys(_NUMBERS, np.nan) | {"note": WITHHELD, "caution": None}
    return record._replace(**{key: each for key, each in blank.items() if key in record._fields})


def _bare(check: Check) -> Check:
    """The check of a column or a curve shows one of its values, which may be a single row's."""
    if check.part in _OF_FIGURES or (check.part == READING and check.model is None):
        return check
    return check._replace(python=np.nan, r=np.nan)


def _with_row_numbers(details: Parts, has_ids: bool) -> Parts:
    """An evaluation that an earlier release saved has the ids alone."""
    if not has_ids or "largest_errors" not in details:
        return details
    errors = tables.from_parts("largest_errors", details["largest_errors"])
    numbers = tables.from_parts("largest_error_rows", details.get("largest_error_rows", []))["row"]
    return details | {
        "largest_errors": _as_parts(errors.assign(row=numbers).fillna({"row": "withheld"}))
    }


def _as_parts(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(name): column for name, column in table.items()}]


def _renamed(message: str, names: dict[Any, str]) -> str:
    for label, name in names.items():
        message = message.replace(quoted(label), quoted(name))
    return message
