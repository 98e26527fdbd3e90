"""An evaluation without ids, and with only the size of each part that has too few persons.

A part that is small in all the rows together loses its name too. Its gates keep their lights.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._findings import AS_SAVED, Note
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.frames import OF_ANY_TASK, from_parts
from rbridge_metrics._results.parity import MISMATCH, READING, Check
from rbridge_metrics._results.records import (
    FEWEST_SHOWN,
    GATE_SYNTAX,
    WITHHELD,
    Comparison,
    Gate,
    Setup,
)

Record = TypeVar("Record", Estimate, Comparison, Gate, Check)
# The fields of a record that hold figures.
_NUMBERS = (
    "estimate",
    "low",
    "high",
    "difference",
    "p_value",
    "p_adjusted",
    "value",
    "std_error",
    "missing_information",
    "python",
    "r",
)
_OF_A_GRADE = [
    "events",
    "predicted",
    "observed",
    "low",
    "high",
    "p_value",
    "p_too_low",
    "p_adjusted",
]
_GENERAL_PLACES = (
    "each",
    "latest",
    "held_out",
    "held_out@each",
)  # after the @ of a gate, they name no part
# The other tables have the values of single rows, if only as the ends of a range.
_OF_MANY_ROWS = (
    *OF_ANY_TASK,
    "confusion",
    "confused_pairs",
    "at_thresholds",
    "decision_curve",
    "grades",
    "tenths",
)
_OF_FIGURES = ("estimate", "interval", "difference", "p_value", "p_adjusted", "train_results")
_OF_LIMITS = ("interval", "std_error")
# Saved as text by an earlier release, these findings may name any split or group.
_NAMING_PARTS = (
    "small_groups",
    "subgroup_served_worse",
    "subgroup_miscalibrated",
    "overfitting",
    "split_differs",
    "outcomes_pending",
    "earliest_is_baseline",
)
# Which method a figure got, or why it could not be used, tells of its outcomes too.
_TELLING_TEXTS = ("caution", "why_unfit", "method", "r_call", "source", "reason", "absent_package")


def withheld(evaluation: EvaluationRecord) -> EvaluationRecord:
    """Return the evaluation as a document may show it."""
    hiding, parity = _Hiding(evaluation), evaluation.parity
    return replace(
        evaluation,
        figures=list(map(hiding.record, evaluation.figures)),
        comparisons=list(map(hiding.record, evaluation.comparisons)),
        before=list(map(hiding.record, evaluation.before)),
        gates=list(map(hiding.gate, evaluation.gates)),
        setup=hiding.setup(),
        details=hiding.tables(evaluation.details),
        details_at={
            place: hiding.tables(tables)
            for place, tables in evaluation.details_at.items()
            if not evaluation.setup.is_small(*place)
        },
        document=replace(evaluation.document, labels={}),  # one may name a small group
        notes_or_maker=hiding.notes(),
        script=hiding.script(),
        parity=parity and replace(parity, checks=hiding.checks(parity.checks)),
    )


def without_single_rows(shown: EvaluationRecord) -> EvaluationRecord:
    """Return the result of `withheld` without the tables that hold the values of single rows."""
    kept = {
        name: parts
        for name, parts in shown.details.items()
        if name in _OF_MANY_ROWS and not _shows_a_small_band(shown.whole_table(name))
    }
    return replace(shown, details=kept, details_at={})


def _shows_a_small_band(table: pd.DataFrame) -> bool:
    if "n" not in table or "observed" not in table:
        return False
    is_small = table["n"].between(1, FEWEST_SHOWN - 1)
    return bool((is_small & table["observed"].notna()).any())


def renamed_in(note: Note, splits: Mapping[Any, str], groups: Mapping[Any, str]) -> Note:
    """Return a finding with the new names of the splits and groups that it speaks of."""
    if not (splits.keys() & {note.split, *note.splits} or groups.keys() & note.groups):
        return note
    return note.replacing(
        split=splits.get(note.split, note.split),
        splits=[splits.get(label, label) for label in note.splits],
        groups=[groups.get(label, label) for label in note.groups],
        saved=None,
    )


def _without_few_outcomes(note: Note) -> Note:
    """Return a finding without counts like `1 of 4 at a risk of 1`, which tell of those four."""
    counts = [note.values[name] for name in ("at_zero", "at_one") if name in note.values]
    if not any(wrong and size < FEWEST_SHOWN for wrong, size in counts):
        return note
    values = {"strength": note.values["strength"]}
    return note.replacing(case="certain_in_few", values=values, saved=None)


def _numbered(kind: str, labels: Iterable[Any]) -> dict[Any, str]:
    return {
        label: f"small {kind} {number}"
        for number, label in enumerate(dict.fromkeys(labels), start=1)
    }


@dataclass(frozen=True)
class _Hiding:
    """Hides what is too small in each part of one evaluation."""

    evaluation: EvaluationRecord

    @cached_property
    def names(self) -> dict[str, dict[Any, str]]:
        """The new name of each part that is small in all the rows together, by its kind."""
        setup = self.evaluation.setup
        parts = [*setup.small]
        for entry in setup.roster.entries:
            if entry.status != "evaluated" and entry.persons < FEWEST_SHOWN:
                parts.append([entry.split, entry.group, None])
        splits = [split for split, group, fold in parts if split and not (group or fold)]
        groups = [group for split, group, fold in parts if group and not (split or fold)]
        folds = [fold for split, group, fold in parts if fold and not (split or group)]
        return {
            "split": _numbered("split", splits),
            "group": _numbered("group", groups),
            "fold": _numbered("fold", folds),
        }

    @cached_property
    def _graded_models(self) -> list[str]:
        setup = self.evaluation.setup
        return [model for model in setup.models if setup.has_grades(model)]

    def _is_a_small_grade(self, grades: pd.DataFrame) -> "pd.Series[bool]":
        persons = grades["persons"].fillna(grades["n"])  # an earlier release counted only rows
        return grades["model"].isin(self._graded_models) & (persons < FEWEST_SHOWN)

    @cached_property
    def grade_names(self) -> dict[tuple[str, Any], str]:
        """The new name of each model's grades that are small in all the rows together."""
        if "grades" not in self.evaluation.details:
            return {}
        grades = self.evaluation.whole_table("grades")
        in_all = grades[grades["split"].isna()]
        small = in_all[self._is_a_small_grade(in_all)]
        names = _numbered("grade", small["grade"])
        keys = zip(small["model"], small["grade"], strict=True)
        return {(model, label): names[label] for model, label in keys}

    @property
    def _is_main_small(self) -> bool:
        setup = self.evaluation.setup
        return setup.is_small(setup.splits.main)

    def _renamed(self, kind: str, label: str | None) -> Any:
        return self.names[kind].get(label, label)

    def record(self, record: Record) -> Record:
        """Return a record with its part's new name, and without its figures if the
        part is small.
        """
        setup = self.evaluation.setup
        if not setup.small and not any(self.names.values()):
            return record
        keys = {kind: getattr(record, kind) for kind in self.names if kind in record._fields}
        changes: dict[str, Any] = {kind: self._renamed(kind, label) for kind, label in keys.items()}
        if setup.is_small(**keys) or self._is_against_small(record):
            changes |= dict.fromkeys(_NUMBERS, np.nan)
            changes |= dict.fromkeys(_TELLING_TEXTS, None)
            changes |= {"note": WITHHELD, "is_withheld": True}
            changes |= {"may_be_chance": False, "failing_limit": None}
            if isinstance(record, Estimate):  # how many rows it could use tells of the outcomes too
                changes |= {"n": record.n + record.unused, "unused": 0}
        own = {name: value for name, value in changes.items() if name in record._fields}
        return record._replace(**own)

    def checks(self, checks: list[Check]) -> list[Check]:
        """Return R's checks, less those of a small part's intervals.

        R checks only the intervals that exist, and which those are would tell of the outcomes.
        """
        hidden = (self.record(_bare(check)) for check in checks)
        return [
            check
            for check in hidden
            if not check.is_withheld or check.part not in _OF_LIMITS or check.status == MISMATCH
        ]

    def _is_against_small(self, record: Record) -> bool:
        """Return whether it is a change from a baseline that is itself small."""
        setup = self.evaluation.setup
        if isinstance(record, Gate):
            parts = GATE_SYNTAX.fullmatch(record.requirement)
            is_from_baseline = bool(parts and parts["change"]) and setup.previous is None
            return is_from_baseline and setup.is_small(setup.splits.reference, record.group)
        return record.measure == "split_differences" and setup.is_small(setup.splits.reference)

    def gate(self, gate: Gate) -> Gate:
        """Return a gate whose text does not name a small part either, as `auc@Dr X>0.7` would."""
        hidden = self.record(gate)
        parts = GATE_SYNTAX.fullmatch(gate.requirement)
        if not parts or not parts["place"] or parts["place"].casefold() in _GENERAL_PLACES:
            return hidden
        if gate.group is None:
            new_name = self.names["split"].get(gate.split)
        else:
            new_name = self.names["group"].get(gate.group)
        if new_name is None:
            return hidden
        start, end = parts.span("place")
        return hidden._replace(
            requirement=gate.requirement[:start] + new_name + gate.requirement[end:]
        )

    def setup(self) -> Setup:
        """Return the set-up with the new names, and without the name of the id column."""
        setup = self.evaluation.setup
        splits: dict[str, Any] = {
            field: [self._renamed("split", label) for label in value]
            if isinstance(value, list)
            else self._renamed("split", value)
            for field, value in vars(setup.splits).items()
        }
        entries = [
            replace(
                entry,
                split=self._renamed("split", entry.split),
                group=self._renamed("group", entry.group),
            )
            for entry in setup.roster.entries
        ]
        return replace(
            setup,
            splits=replace(setup.splits, **splits),
            roster=replace(setup.roster, entries=entries),
            groups={
                column: [self._renamed("group", label) for label in labels]
                for column, labels in setup.groups.items()
            },
            small=[list(map(self._renamed, self.names, place)) for place in setup.small],
            without_limits=[
                [self._renamed("split", split), self._renamed("group", group)]
                for split, group in setup.without_limits
            ],
            columns={name: column for name, column in setup.columns.items() if name != "id"},
            conclusion=None if self._is_main_small else setup.conclusion,
        )

    def notes(self) -> list[Note]:
        """Return the findings with the new names, less those that are about a small split."""
        setup = self.evaluation.setup
        is_any_small = bool(setup.small) or any(self.names.values())
        kept = []
        for note in self.evaluation.notes:
            may_name = note.case == AS_SAVED and (note.code in _NAMING_PARTS or self._is_main_small)
            if may_name and is_any_small:
                continue
            if note.split is None or not setup.is_small(note.split):
                renamed = renamed_in(note, self.names["split"], self.names["group"])
                kept.append(_without_few_outcomes(renamed))
        return kept

    def script(self) -> str | None:
        """Return the R script, unless a split or a grade that it lists is small."""
        script = self.evaluation.r_script
        lists_groups = re.search(r"(group\w*|fold) = label_code", script or "")  # in format 2
        if self.names["split"] or self.grade_names or (lists_groups and any(self.names.values())):
            return None
        return script

    def tables(self, tables: Parts) -> Parts:
        hidden = {}
        for name, parts in tables.items():
            if self.evaluation.setup.small or self.names["split"] or name == "grades":
                table = self._table(name, from_parts(name, parts))
                parts = [{str(heading): column for heading, column in table.items()}]
            hidden[name] = parts
        return _with_row_numbers(hidden) if "id" in self.evaluation.setup.columns else hidden

    def _table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table without the rows of small parts. That of sizes keeps their sizes."""
        setup = self.evaluation.setup
        if "split" not in table:  # it is of the main split, or of one that is not small
            return table[:0] if self._is_main_small else table
        groups = table["group"] if "group" in table else [None] * len(table)
        is_small = np.array(list(map(setup.is_small, table["split"], groups)), dtype=np.bool_)
        if name == "sizes":
            table = table.copy()
            table.loc[is_small, ["events", "subjects_with_event"]] = np.nan
            for kind in ("split", "group"):
                table[kind] = _as_labels(self._renamed(kind, label) for label in table[kind])
            return table
        if name == "split_differences" and setup.is_small(setup.splits.reference):
            return table[:0]
        table = table[~is_small].reset_index(drop=True)
        return self._without_small_grades(table) if name == "grades" else table

    def _without_small_grades(self, grades: pd.DataFrame) -> pd.DataFrame:
        is_withheld = self._is_a_small_grade(grades) & (grades["n"] > 0)
        grades[_OF_A_GRADE] = grades[_OF_A_GRADE].mask(is_withheld, axis=0)
        keys = list(zip(grades["model"], grades["grade"], strict=True))
        is_renamed = np.array([key in self.grade_names for key in keys], dtype=np.bool_)
        grades["grade"] = _as_labels(self.grade_names.get(key, key[1]) for key in keys)
        # Grades are listed by their risk, so a small one's place would give its risk away.
        return pd.concat([grades[~is_renamed], grades[is_renamed]], ignore_index=True)


def _as_labels(labels: Iterable[Any]) -> "pd.Series[Any]":
    return pd.Series(list(labels), dtype=object)


def _bare(check: Check) -> Check:
    """Return the check of a column or a curve without its example, which may be a row's value."""
    if check.part in _OF_FIGURES or (check.part == READING and check.model is None):
        return check
    return check._replace(python=np.nan, r=np.nan)


def _with_row_numbers(tables: Parts) -> Parts:
    """Return the tables with row numbers for the ids of the largest errors.

    An evaluation that an earlier release saved has the ids alone, which are then withheld.
    """
    if "largest_errors" not in tables:
        return tables
    errors = from_parts("largest_errors", tables["largest_errors"])
    numbers = from_parts("largest_error_rows", tables.get("largest_error_rows", []))["row"]
    errors = errors.assign(row=numbers).fillna({"row": "withheld"})
    return tables | {"largest_errors": [{str(name): column for name, column in errors.items()}]}
