"""Differences between splits and between groups: their tests, and the findings that follow."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.strength import NEGLIGIBLE, Strength, size_of, strength_of
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import compared_across, groups_compared
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import find

_NEXT_TO_NOTHING = 1e-12
_OF_CALIBRATION = ("oe_ratio", "bias")
_LARGE_PSI = 0.25  # by the usual rule of thumb in credit scoring


def split_differences(figures: list[Estimate], setup: Setup) -> Iterator[dict[str, Any]]:
    """Yield each later split minus the baseline."""
    rows = where(compared_across(figures, setup), group=None)
    development = {(r.model, r.measure): r for r in where(rows, split=setup.splits.reference)}
    for row in rows:
        base = development.get((row.model, row.measure))
        if base and setup.splits.is_after_baseline(row.split):
            difference, low, high, p_value = closed_forms.unpaired_difference(
                row.with_ends, base.with_ends, setup.conf_level
            )
            yield {
                "model": row.model,
                "split": row.split,
                "measure": row.measure,
                "difference": difference,
                "low": low,
                "high": high,
                "p_value": p_value,
                "method": None if np.isnan(low) else "MOVER",
            }


def group_tests(figures: list[Estimate], setup: Setup, task: Task) -> Iterator[dict[str, Any]]:
    for (model, by, name), rows in groups_compared(figures, setup).items():
        measure, estimates = task.measures[name], np.array([row.with_ends for row in rows])
        if measure.is_a_square:
            estimates = np.sqrt(estimates)
        p_value = closed_forms.heterogeneity(estimates, setup.conf_level, measure.range)
        keys = {"model": model, "by": by, "measure": name}
        yield keys | {"p_value": p_value, "method": "Cochran's Q"}


class Gap(NamedTuple):
    """A figure against that of other rows."""

    figure: Estimate
    other: Estimate
    factor: float  # above 1, the figure is the worse of the two, or else the higher
    strength: Strength | None

    @property
    def is_a_fault(self) -> bool:
        return self.strength is not None and (self.factor > 1 or self.figure.info.better is None)


def _gap(figure: Estimate, other: Estimate) -> Gap:
    """The factor is that of their distances from a perfect figure, alike for the AUC and Gini."""
    own, theirs = _distance(figure), _distance(other)
    low = closed_forms.lower_limit_of_ratio(own, theirs)
    high = 1 / max(closed_forms.lower_limit_of_ratio(theirs, own), _NEXT_TO_NOTHING)
    factor = own[0] / theirs[0]
    return Gap(figure, other, factor, strength_of(factor, low, high))


def _distance(figure: Estimate) -> closed_forms.WithEnds:
    """Return it with its limits. From a perfect figure, any loss is by a huge factor."""
    estimate, low, high = figure.with_ends
    if figure.info.better == "higher":
        estimate, low, high = 1 - estimate, 1 - high, 1 - low
    estimate, low, high = np.maximum([estimate, low, high], _NEXT_TO_NOTHING).tolist()
    return estimate, low, high


def _significant(evaluation: EvaluationRecord, table: str) -> list[dict[str, Any]]:
    """Return the surest first. One model's tests share the chance of a false alarm."""
    setup = evaluation.setup
    judged = {setup.lead_measure, *setup.shown.get("groups", ())}
    tests = [test for test in evaluation.details.get(table, ()) if test["measure"] in judged]
    chance = (1 - setup.conf_level) * len(setup.models) / max(len(tests), 1)
    return sorted((t for t in tests if t["p_value"] < chance), key=lambda test: test["p_value"])


def about_groups(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield one finding for each model, column and kind, on the measure that shows it best."""
    setup, tests, said = evaluation.setup, _significant(evaluation, "group_tests"), set()
    compared = groups_compared(evaluation.figures, setup) if tests else {}
    for test in tests:
        model, by, p_value = test["model"], test["by"], test["p_value"]
        rows = [
            r for r in compared[model, by, test["measure"]] if not setup.is_small(r.split, r.group)
        ]
        if len(rows) < 2:
            continue
        rows.sort(key=lambda row: row.estimate, reverse=rows[0].info.better == "lower")
        gap = _gap(rows[0], rows[-1])
        values: dict[str, Any] = {"figure": gap.figure, "other": gap.other, "p_value": p_value}
        values |= {"groups": [gap.figure.group, gap.other.group], "strength": gap.strength}
        if gap.figure.info.better:
            note = Note("subgroup_served_worse", **values)
        else:
            note = Note("subgroup_miscalibrated", by=by, **values)
        if gap.is_a_fault and (note.code, model, by) not in said:
            said.add((note.code, model, by))
            yield note.replacing(model=model)


def about_splits(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield the findings on models whose figures differ between the splits."""
    setup = evaluation.setup
    if len(setup.splits.labels) < 2:
        return
    totals = where(compared_across(evaluation.figures, setup), group=None)
    by_split: dict[tuple[str, str], dict[str | None, Estimate]] = defaultdict(dict)
    for row in totals:
        if not setup.is_small(row.split):
            by_split[row.model, row.measure][row.split] = row
    has_baseline = setup.splits.reference is not None and not setup.is_small(setup.splits.reference)
    if has_baseline:
        yield from _shifts(evaluation)
    significant = _significant(evaluation, "split_differences")
    for model in setup.models:
        notes = list(_among_held_out(by_split, setup, model))
        tests = [test for test in significant if test["model"] == model]
        if has_baseline:
            note = _overfitting(by_split, setup, model) or _change(by_split, setup, tests)
            notes = notes if note is None else [note, *notes]
        # One on how well it predicts, and one on its calibration, are enough.
        first_of_kind: dict[bool, Note] = {}
        for note in notes:
            first_of_kind.setdefault(note.values.get("is_worse", True), note)
        for _, note in sorted(first_of_kind.items(), reverse=True):
            yield note.replacing(model=model)


BySplit = dict[tuple[str, str], dict[str | None, Estimate]]  # by model and measure


def _among_held_out(by_split: BySplit, setup: Setup, model: str) -> Iterator[Note]:
    """Yield the two held-out splits that are farthest apart, allowing for that choice."""
    for name in (setup.lead_measure or "", *_OF_CALIBRATION):
        own = by_split[model, name]
        rows = [own[split] for split in setup.splits.held_out if split in own]
        rows = [row for row in rows if not np.isnan(row.low)]
        if len(rows) < 2:
            continue
        rows.sort(key=lambda row: row.estimate, reverse=rows[0].info.better == "lower")
        worst, best = rows[0], rows[-1]
        *difference, p_value = closed_forms.unpaired_difference(
            best.with_ends, worst.with_ends, setup.conf_level
        )
        gap = _gap(worst, best)
        if name == "bias":  # it has a sign, so it is set against the size of the errors
            errors = [row.estimate for row in by_split[model, "rmse"].values()]
            factor, *limits = (1 + ratio(np.array(difference), max(errors, default=0))).tolist()
            gap = Gap(worst, best, factor, strength_of(factor, *limits))
        if gap.is_a_fault and p_value * math.comb(len(rows), 2) < 1 - setup.conf_level:
            yield _differs(gap, setup, [best.split, worst.split], held=0)


def _shifts(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield each model's largest PSI, if all of its interval is what is usually called large."""
    setup = evaluation.setup
    for model in setup.models:
        rows = where(evaluation.figures, model=model, measure="psi", group=None)
        large = [row for row in rows if row.low > _LARGE_PSI and not setup.is_small(row.split)]
        if large:
            worst = max(large, key=lambda row: row.estimate)
            note = Note("scores_shifted", splits=[worst.split or ""], figure=worst)
            yield note.replacing(model=model, split=worst.split)


def _differs(gap: Gap, setup: Setup, splits: list[str | None], held: int) -> Note:
    """`splits` are the one that is set against, the one that is quoted, and any others."""
    measure = find(gap.figure.measure, setup.task)
    aspect = "Discrimination" if measure.family == "ranking" else "Performance"
    note = Note(
        "split_differs",
        splits=[split or "" for split in splits],
        figure=gap.figure,
        first=gap.other,
        aspect=aspect if measure.better else "Calibration",
        is_worse=measure.better is not None,
        strength=gap.strength,
        held=held if measure.better else 0,
    )
    return note.replacing(split=gap.figure.split)


def _gaps(by_split: dict[str | None, Estimate], setup: Setup) -> list[Gap]:
    """Return each later split against the baseline, in the order of the splits."""
    splits = setup.splits
    if splits.reference not in by_split:
        return []
    later = [split for split in splits.labels if split in by_split and split not in splits.baseline]
    return [_gap(by_split[split], by_split[splits.reference]) for split in later]


def _overfitting(by_split: BySplit, setup: Setup, model: str) -> Note | None:
    """A model that held up in some held-out split has not overfitted, whatever came later."""
    splits, lead = setup.splits, setup.lead_measure or ""
    own, gaps = by_split[model, lead], _gaps(by_split[model, lead], setup)
    if not splits.development or splits.main in splits.development:
        return None
    if not gaps or splits.main not in own:
        return None
    gap = _gap(own[splits.main], own[splits.reference])
    has_fallen = gap.is_a_fault and all(each.is_a_fault for each in gaps)
    values: dict[str, Any] = {"splits": [splits.reference, splits.main]}
    values |= {"figure": gap.figure, "trained": gap.other}
    sign = 1 if setup.measures[lead].better == "higher" else -1
    overtaking = [
        theirs[splits.main]
        for theirs in (by_split[rival, lead] for rival in setup.models)
        if splits.main in theirs and splits.reference in theirs
        if sign * theirs[splits.reference].estimate < sign * gap.other.estimate
        if sign * theirs[splits.main].estimate > sign * gap.figure.estimate
    ]
    if overtaking and (has_fallen or len(gaps) == 1) and gap.factor > 1:
        rival = max(overtaking, key=lambda row: sign * row.estimate)
        values |= {"rival": rival.model, "rival_tested": rival, "has_fallen": has_fallen}
        return Note("overfitting", "overtaken", strength=gap.strength or "uncertain", **values)
    return Note("overfitting", strength=gap.strength, **values) if has_fallen else None


def _change(by_split: BySplit, setup: Setup, tests: list[dict[str, Any]]) -> Note | None:
    """Quote the split that is farthest off, by the lead measure if that has changed."""
    measures = dict.fromkeys(test["measure"] for test in tests)
    for name in sorted(measures, key=lambda name: name != setup.lead_measure):
        changed = {test["split"] for test in tests if test["measure"] == name}
        gaps = _gaps(by_split[tests[0]["model"], name], setup)
        faults = [gap for gap in gaps if gap.is_a_fault and gap.figure.split in changed]
        if not faults:
            continue
        worst = max(faults, key=lambda gap: size_of(gap.factor))
        before = gaps[: gaps.index(faults[0])] if setup.splits.latest else []
        has_held = all(gap.factor < NEGLIGIBLE for gap in before)
        others = [gap.figure.split for gap in faults if gap is not worst]
        splits = [setup.splits.reference, worst.figure.split, *others]
        return _differs(worst, setup, splits, held=len(before) if has_held else 0)
    return None
