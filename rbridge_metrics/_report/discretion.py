"""An evaluation that says no more about a person than a document must."""

import re
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate, distinct
from rbridge_metrics._errors import quoted
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.parity import READING, Check
from rbridge_metrics._results.records import (
    FEWEST_SHOWN,
    OF_ANY_TASK,
    SYNTAX,
    WITHHELD,
    Comparison,
    Gate,
    from_parts,
    named_rows,
)
from rbridge_metrics._tasks.base import Subset

Record = TypeVar("Record", Estimate, Comparison, Gate, Check)

_NUMBERS = (
    *("estimate", "low", "high", "difference", "p_value", "p_adjusted"),
    *("value", "python", "r", "events"),
)
# The other tables have the values of single rows, if only as the ends of a range.
_OF_MANY_ROWS = (
    *OF_ANY_TASK,
    *("confusion", "confused_pairs", "at_thresholds", "decision_curve", "grades", "tenths"),
)
_OF_FIGURES = ("estimate", "interval", "difference", "p_value", "p_adjusted", "train_results")


def for_pages(evaluation: EvaluationRecord) -> EvaluationRecord:
    """With row numbers for ids, and of a group or fold with too few cases only its size."""
    setup, figures = evaluation.setup, evaluation.figures
    small, names = _small_places(evaluation)

    def hidden(record: Record) -> Record:
        keys = {key: getattr(record, key) for key in ("group", "fold") if key in record._fields}
        renamed: dict[str, Any] = {key: names[key].get(each, each) for key, each in keys.items()}
        if isinstance(record, Gate):
            renamed["requirement"] = _gate_renamed(record, names["group"])
        is_small = (record.split, record.group, keys.get("fold")) in small
        return (_withheld(record) if is_small else record)._replace(**renamed)

    sizes, groups = evaluation.whole_table("sizes"), names["group"]
    is_small = np.array([Subset(row.split, row.group) in small for row in named_rows(sizes)], bool)
    sizes = sizes.assign(
        events=sizes["events"].mask(is_small), group=sizes["group"].replace(groups)
    )
    has_ids = "id" in setup.columns
    in_main = [quoted(g) for s, g, fold in small if s == setup.splits.main and fold is None]
    findings = [
        replace(each, message=_renamed(each.message, groups))
        for each in evaluation.findings
        if not (each.code.startswith("subgroup") and any(g in each.message for g in in_main))
    ]
    script, parity = evaluation.r_script, evaluation.parity
    lists_labels = re.search(r"(group\w*|fold) = label_code", script or "")  # an earlier release's
    return replace(
        evaluation,
        figures=list(map(hidden, figures)),
        comparisons=list(map(hidden, evaluation.comparisons)),
        gates=list(map(hidden, evaluation.gates)),
        setup=replace(
            setup,
            groups={by: [groups.get(g, g) for g in labels] for by, labels in setup.groups.items()},
            columns={name: each for name, each in setup.columns.items() if name != "id"},
            left_out=[place for place in setup.left_out if place[1] is None],
            few_subjects=[],
        ),
        details=_with_row_numbers(evaluation.details, has_ids) | {"sizes": _as_parts(sizes)},
        details_at={
            place: _with_row_numbers(parts, has_ids)
            for place, parts in evaluation.details_at.items()
            if (*place, None) not in small
        },
        found=findings,
        script=None if lists_labels and any(names.values()) else script,
        parity=parity and replace(parity, checks=[hidden(_bare(c)) for c in parity.checks]),
    )


def for_attachment(shown: EvaluationRecord) -> EvaluationRecord:
    """The result of `for_pages`, without the values behind its charts."""

    def has_small_bands(name: str) -> bool:
        sizes = shown.whole_table(name).get("n", ())
        return name != "sizes" and any(0 < n < FEWEST_SHOWN for n in sizes)

    names = (name for name in shown.details if name in _OF_MANY_ROWS and not has_small_bands(name))
    return replace(shown, details={name: shown.details[name] for name in names}, details_at={})


def _small_places(evaluation: EvaluationRecord) -> tuple[set[Any], dict[str, dict[Any, str]]]:
    """Those by split, group and fold, and new names for what is small in all splits together."""
    figures = evaluation.figures
    small: set[Any] = {Subset.of(f) for f in figures if f.n < FEWEST_SHOWN and (f.group or f.fold)}
    small |= set(map(tuple, evaluation.setup.few_subjects))
    groups, folds = distinct(figures, "group"), distinct(figures, "fold")
    emptied = [group for group in distinct(evaluation.gates, "group") if group not in groups]
    nameless = {
        "group": [group for group in groups if (None, group, None) in small] + emptied,
        "fold": [fold for fold in folds if (None, None, fold) in small],
    }
    return small, {
        kind: {label: f"small {kind} {place}" for place, label in enumerate(labels, start=1)}
        for kind, labels in nameless.items()
    }


def _gate_renamed(gate: Gate, groups: dict[Any, str]) -> str:
    """`auc@Dr X>0.7` would give the name away."""
    parts = SYNTAX.fullmatch(gate.requirement)
    if not parts or gate.group not in groups or parts["place"].casefold() == "each":
        return gate.requirement
    start, end = parts.span("place")
    return gate.requirement[:start] + groups[gate.group] + gate.requirement[end:]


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
    errors = from_parts("largest_errors", details["largest_errors"])
    numbers = from_parts("largest_error_rows", details.get("largest_error_rows", []))["row"]
    return details | {
        "largest_errors": _as_parts(errors.assign(row=numbers).fillna({"row": "withheld"}))
    }


def _as_parts(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(name): column for name, column in table.items()}]


def _renamed(message: str, names: dict[Any, str]) -> str:
    for label, name in names.items():
        message = message.replace(quoted(label), quoted(name))
    return message
