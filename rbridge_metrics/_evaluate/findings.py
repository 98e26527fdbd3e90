"""The findings that hold for any task, and the tests of splits and groups behind some."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import Floats, sum_by
from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.digits import WORTH_SAYING
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._findings import Finding, Note, rank
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import (
    all_rows,
    compared_across,
    groups_compared,
    main_figures,
)
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.registry import find

FEW = 30  # rows, or subjects
FEW_IN_CLASS = 10
RARE_CLASS = 0.1

_MISCALIBRATED = 0.2  # the least gap worth saying between two groups' ratios or slopes


@dataclass(frozen=True)
class Size:
    """Of the evaluated rows or one group of them, whatever their sampling weights."""

    group: str | None
    rows: int
    subjects: int | None
    in_class: Floats  # rows, or else subjects; empty in regression

    @classmethod
    def of(cls, group: str | None, sample: Sample) -> "Size":
        classes = len(sample.task.levels)
        in_class = sum_by(sample.truth, sample.counts, classes) if classes else np.empty(0)
        if (
            classes and (sample.subject_count or 0) >= FEW
        ):  # a subject's rows tell little more than one
            pairs = np.unique(np.asarray(sample.subjects, dtype=np.int64) * classes + sample.truth)
            in_class = sum_by(pairs % classes, None, classes)
        return cls(group, sample.n, sample.subject_count, in_class)

    @property
    def is_small(self) -> bool:
        return bool((self.subjects or self.rows) < FEW or (self.in_class < FEW_IN_CLASS).any())


def about_sizes(sizes: list[Size], task: Task) -> Iterator[Note]:
    """Models that were not evaluated on the same rows each have their own sizes."""
    for size in where(sizes, group=None):
        if size.rows < FEW:
            yield Note("few_rows", rows=size.rows)
        if size.subjects is not None and size.subjects < FEW:
            yield Note("few_subjects", subjects=size.subjects)
        yield from _about_classes(size, task)
    if small := distinct((size for size in sizes if size.is_small), "group"):
        unit = "subject" if any(size.subjects for size in sizes) else "row"
        in_class = FEW_IN_CLASS if task.levels else None
        yield Note("small_groups", groups=small, unit=unit, fewest=FEW, in_class=in_class)


def _about_classes(size: Size, task: Task) -> Iterator[Note]:
    counts, unit = size.in_class, "subject" if (size.subjects or 0) >= FEW else "row"
    observed = [(label, count) for label, count in zip(task.levels, counts, strict=True) if count]
    if len(observed) == 1:
        yield Note("single_class", label=observed[0][0])
    elif task.positive is not None and (fewest := int(counts.min())) < FEW:
        code = "small_classes" if fewest < FEW_IN_CLASS else "few_events"
        is_event = counts[task.positive] == fewest
        label = task.levels[task.positive if is_event else 1 - task.positive]
        yield Note(code, count=fewest, label=label, is_event=is_event)
    elif small := [each for each in observed if each[1] < FEW_IN_CLASS]:
        yield Note("small_classes", "of_several", sizes=small, unit=unit, fewest=FEW_IN_CLASS)
    if len(counts) == 2 and 0 < (share := counts.min() / counts.sum()) < RARE_CLASS:
        yield Note("rare_class", share=share, label=task.levels[counts.argmin()], unit=unit)


def split_differences(figures: list[Estimate], setup: Setup) -> Iterator[dict[str, Any]]:
    """Each later split minus the baseline."""
    rows = where(compared_across(figures, setup), group=None)
    development = {(r.model, r.measure): r for r in where(rows, split=setup.splits.reference)}
    for row in rows:
        base = development.get((row.model, row.measure))
        if base and setup.splits.is_after_baseline(row.split):
            found = closed_forms.unpaired_difference(
                row.with_ends, base.with_ends, setup.conf_level
            )
            columns: dict[str, Any] = {"model": row.model, "split": row.split}
            columns |= dict(zip(("difference", "low", "high", "p_value"), found, strict=True))
            method = None if np.isnan(found[1]) else "MOVER"
            yield columns | {"measure": row.measure, "method": method}


def group_tests(figures: list[Estimate], setup: Setup, task: Task) -> Iterator[dict[str, Any]]:
    for (model, by, name), rows in groups_compared(figures, setup).items():
        estimates = np.array([row.with_ends for row in rows])
        p_value = closed_forms.heterogeneity(estimates, setup.conf_level, task.measures[name].range)
        keys = {"model": model, "by": by, "measure": name}
        yield keys | {"p_value": p_value, "method": "Cochran's Q"}


def about_groups(evaluation: EvaluationRecord) -> Iterator[tuple[str, Note]]:
    """One for each model, column and kind, on the measure that shows it best."""
    tests, said = _significant(evaluation, "group_tests"), set()
    compared = groups_compared(evaluation.figures, evaluation.setup) if tests else {}
    for test in tests:
        model, by, p = test["model"], test["by"], test["p_value"]
        low, *_, high = sorted(compared[model, by, test["measure"]], key=lambda row: row.estimate)
        note = Note("subgroup_miscalibrated", by=by, lowest=low, highest=high, p_value=p)
        if better := low.info.better:
            worst, best = (high, low) if better == "lower" else (low, high)
            note = Note("subgroup_served_worse", worst=worst, best=best, p_value=p)
        if _are_far_apart(low, high) and (note.code, model, by) not in said:
            said.add((note.code, model, by))
            yield model, note


def about_later_splits(
    evaluation: EvaluationRecord, overfitted: Collection[str]
) -> Iterator[tuple[str, Note]]:
    """One for each model, by the lead measure if that has changed."""
    setup, tests = evaluation.setup, _significant(evaluation, "split_differences")
    totals = where(compared_across(evaluation.figures, setup), group=None) if tests else []
    changes: dict[str, dict[str, list[tuple[Estimate, Estimate]]]] = defaultdict(dict)
    for test in tests:
        own = where(totals, model=test["model"], measure=test["measure"])
        later, first = (where(own, split=s)[0] for s in (test["split"], setup.splits.reference))
        better = later.info.better
        is_a_gain = better is not None and (test["difference"] > 0) == (better == "higher")
        is_told = later.model in overfitted and later.split == setup.splits.main
        if _are_far_apart(later, first) and not (is_a_gain or is_told):
            changes[later.model].setdefault(later.measure, []).append((later, first))
    for model, by_measure in ((each, changes[each]) for each in setup.models if each in changes):
        found = by_measure.get(setup.lead_measure or "") or next(iter(by_measure.values()))
        found.sort(key=lambda pair: setup.splits.labels.index(pair[0].split or ""))
        measure, splits = find(found[0][0].measure, setup.task), [pair[0].split for pair in found]
        aspect = "Discrimination" if measure.family == "ranking" else "Performance"
        aspect = aspect if measure.better else "Calibration"
        yield model, Note("split_differs", changes=found, splits=splits, aspect=aspect)


def _significant(evaluation: EvaluationRecord, table: str) -> list[dict[str, Any]]:
    """The surest first. One model's tests share the chance of a false alarm."""
    setup = evaluation.setup
    judged = {setup.lead_measure, *setup.shown.get("groups", ())}
    tests = [test for test in evaluation.details.get(table, ()) if test["measure"] in judged]
    chance = (1 - setup.conf_level) * len(setup.models) / max(len(tests), 1)
    return sorted((t for t in tests if t["p_value"] < chance), key=lambda test: test["p_value"])


def _are_far_apart(one: Estimate, other: Estimate) -> bool:
    share = WORTH_SAYING if one.info.better else _MISCALIBRATED
    return abs(one.estimate - other.estimate) > share * max(abs(one.estimate), abs(other.estimate))


@dataclass(frozen=True)
class PendingFindings:
    """What findings need of the rows, kept so that they can be worded when first asked for."""

    task: Task
    about_input: tuple[Note, ...]
    about_models: dict[str, list[Note]]
    sizes: list[Size]
    has_ids: bool
    spec: Spec  # without the rows

    def findings(self, evaluation: EvaluationRecord) -> list[Finding]:
        setup = evaluation.setup
        main = main_figures(evaluation.figures, setup)
        whole = all_rows(evaluation.figures, setup)
        unchosen = setup.about_task.get("at_threshold", ()) if setup.threshold_is_default else ()
        found = [note.finding() for note in self.about_input]
        are_several, overfitted = len(setup.models) > 1, dict(_overfitting(main, setup))
        found += [note.finding(model, are_several) for model, note in overfitted.items()]
        for model in setup.models:
            own = where(whole, model=model)
            cautions = [
                *self.about_models.get(model, ()),
                *self.task.about_figures(own, setup.conf_level),
                *_about_intervals(
                    [r for r in main_figures(own, setup) if r.measure not in unchosen]
                ),
                *self._about_folds(where(main, fold=None, group=None, model=model), setup),
            ]
            found += [note.finding(model, are_several) for note in cautions]
        about_rows = [*about_sizes(self.sizes, self.task), *self._about_design(main, setup)]
        # At a threshold that nobody chose, the accuracy is not shown, so it misleads nobody.
        said = {finding.code for finding in found} | ({"rare_class"} if unchosen else set())
        found += [note.finding() for note in about_rows if note.code not in said]
        across = [*about_later_splits(evaluation, overfitted), *about_groups(evaluation)]
        found += [note.finding(model, are_several) for model, note in across]
        return sorted(found, key=rank)

    def _about_folds(self, main: list[Estimate], setup: Setup) -> Iterator[Note]:
        names = filter(None, [setup.lead_measure, *setup.shown.get("folds", ())])
        name = next((each for each in names if self.task.measures[each].range[1] == 1), None)
        found = {row.scope: row for row in where(main, measure=name, split=setup.splits.main)}
        if len(found) == 2:
            mean, pooled = found["fold_mean"], found["pooled"]
            if abs(mean.estimate - pooled.estimate) > WORTH_SAYING:
                yield Note("fold_mean_differs", mean=mean, pooled=pooled)

    def _about_design(self, main: list[Estimate], setup: Setup) -> Iterator[Note]:
        folds = distinct(main, "fold")
        if not self.has_ids and any(re.search(r"(?i)rep|boot|resample", fold) for fold in folds):
            yield Note("repeats_without_id")
        if setup.splits.main in setup.splits.development:
            yield Note("training_rows_only")
        if self.spec.threshold_for:
            yield Note("tuned_threshold")


def _overfitting(main: list[Estimate], setup: Setup) -> Iterator[tuple[str, Note]]:
    splits = setup.splits
    if setup.lead_measure is None or not splits.development or splits.main in splits.development:
        return
    rows = where(main, measure=setup.lead_measure, group=None, scope="pooled")
    training, test = (
        {row.model: row for row in where(rows, split=split)}
        for split in (splits.reference, splits.main)
    )
    sign = 1 if setup.measures[setup.lead_measure].better == "higher" else -1

    def beats(one: Estimate, other: Estimate) -> bool:
        return sign * (one.estimate - other.estimate) > 0

    pairs = [(row, test[model]) for model, row in training.items() if model in test]
    for trained, tested in pairs:
        own = {"trained": trained, "tested": tested}
        # A model that held up in some period has aged, and not overfitted.
        held_out = [row for row in where(rows, model=trained.model) if row.split in splits.held_out]
        if held_out[2:] and not all(_differ_clearly(trained, each) for each in held_out):
            continue
        if rivals := [each for each in pairs if beats(trained, each[0]) and beats(each[1], tested)]:
            first, later = max(rivals, key=lambda each: sign * each[1].estimate)
            note = Note("overfitting", "overtaken", **own, rival_trained=first, rival_tested=later)
            yield trained.model, note
        elif beats(trained, tested) and _differ_clearly(trained, tested):
            yield trained.model, Note("overfitting", **own)


def _differ_clearly(one: Estimate, other: Estimate) -> bool:
    return (one.low > other.high or other.low > one.high) and _are_far_apart(one, other)


def _about_intervals(main: list[Estimate]) -> Iterator[Note]:
    for caution in distinct(main, "caution"):
        titles = [row.title for row in where(main, caution=caution)]
        yield Note("unreliable_interval", titles=titles, caution=caution)
    if flat := [row.title for row in main if has_no_width(row.low, row.high)]:
        yield Note("interval_without_width", titles=flat)
