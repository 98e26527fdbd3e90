"""Cautions in plain words. A code, once released, keeps its meaning."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import Floats, sum_by
from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.digits import WORTH_SAYING, figure, p_clause
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._errors import (
    Note,
    counted,
    in_words,
    listed,
    mid_sentence,
    option,
    quoted,
    some_of,
)
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.records import Finding, Setup, about_model
from rbridge_metrics._results.selecting import (
    all_rows,
    compared_across,
    estimate_text,
    groups_compared,
    main_figures,
)
from rbridge_metrics._tasks.base import Sample, Task

FEW = 30  # rows, or subjects
FEW_IN_CLASS = 10
RARE_CLASS = 0.1

_MISCALIBRATED = 0.2  # the least gap worth saying between two groups' ratios or slopes

# Findings that the figures may not be what they seem come first, and notes on the reading last.
_FIRST = (
    *("score_of_predicted_class", "score_names_other_class", "auc_below_half"),
    *("repeats_without_id", "single_class", "training_rows_only", "classes_as_scores"),
    *("ids_in_development", "outcomes_pending"),
)
_LAST = (
    *("earliest_is_baseline", "rows_dropped", "zero_weights", "labels_merged"),
    *("rounded_probabilities", "file_note"),
)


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


def size_cautions(sizes: list[Size], task: Task) -> Iterator[Note]:
    """Models that were not evaluated on the same rows each have their own sizes."""
    levels = task.levels
    for size in sizes:
        if size.group is None:
            yield from _about_all_rows(size)
            yield from _about_classes(size, np.array(levels, dtype=object), task.positive)
    if small := [size.group for size in sizes if size.group is not None and size.is_small]:
        units = "subjects" if any(size.subjects for size in sizes) else "rows"
        in_class = f", or {FEW_IN_CLASS} in some class," if levels else ""
        yield (
            "small_groups",
            f"Groups with fewer than {FEW} {units}{in_class} have unreliable figures: "
            f"{listed(list(dict.fromkeys(small)), 4)}.",
        )


def _about_all_rows(size: Size) -> Iterator[Note]:
    if size.rows < FEW:
        yield "few_rows", f"With only {counted(size.rows, 'row')}, the figures are very uncertain."
    if size.subjects is not None and size.subjects < FEW:
        subjects = counted(size.subjects, "subject")
        yield "few_subjects", f"With only {subjects}, the figures are very uncertain."


def _about_classes(size: Size, labels: NDArray[np.object_], event: int | None) -> Iterator[Note]:
    observed, units = size.in_class > 0, "subjects" if (size.subjects or 0) >= FEW else "rows"
    if observed.sum() == 1:
        yield (
            "single_class",
            f"Only the class {listed(list(labels[observed]))} is observed, so every measure that "
            "contrasts classes is undefined.",
        )
    elif event is not None and (fewest := int(size.in_class.min())) < FEW:
        label = quoted(labels[size.in_class.argmin()])
        kind = "event" if size.in_class[event] == fewest else "non-event"
        yield (
            "small_classes" if fewest < FEW_IN_CLASS else "few_events",
            f"With only {counted(fewest, kind)} ({label}), the figures are very uncertain, however "
            "many rows there are. Judge by the intervals, and confirm on more data.",
        )
    elif len(small := np.flatnonzero(observed & (size.in_class < FEW_IN_CLASS))):
        named = [f"{quoted(labels[code])} ({size.in_class[code]:.0f})" for code in small[:4]]
        yield (
            "small_classes",
            f"Classes with fewer than {FEW_IN_CLASS} {units} have very uncertain figures: "
            f"{in_words(named + [f'{len(small) - 4:,} more'] * (len(small) > 4))}.",
        )
    if len(labels) == 2 and 0 < (share := size.in_class.min() / size.in_class.sum()) < RARE_CLASS:
        yield (
            "rare_class",
            f"Only {100 * share:.2g}% of the {units} are {quoted(labels[size.in_class.argmin()])}, "
            "so a high accuracy says little.",
        )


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


def about_groups(evaluation: Evaluation) -> Iterator[Finding]:
    """One sentence for each model, column and kind, on the measure that shows it best."""
    setup, tests, said = evaluation._setup, _significant(evaluation, "group_tests"), set()
    compared = groups_compared(evaluation._figures, setup) if tests else {}
    for test in tests:
        model, by = test["model"], test["by"]
        rows = sorted(compared[model, by, test["measure"]], key=lambda row: row.estimate)
        better = rows[0].about.better
        worst, best = (rows[-1], rows[0]) if better == "lower" else (rows[0], rows[-1])
        code = "subgroup_served_worse" if better else "subgroup_miscalibrated"
        if _are_far_apart(worst, best) and (code, model, by) not in said:
            said.add((code, model, by))
            evidence = _evidence(worst, best, test)
            message = (
                f"The model serves {quoted(worst.group)} clearly worse {evidence}. Judge whether "
                "it is fit for that group."
                if better
                else f"Calibration differs by {quoted(by)} {evidence}, which the figures for all "
                "rows hide. Recalibrate within groups."
            )
            yield about_model(code, message, model, setup)


def about_later_splits(evaluation: Evaluation) -> Iterator[Finding]:
    """One for each model. The finding on overfitting covers the main split."""
    setup, tests = evaluation._setup, _significant(evaluation, "split_differences")
    totals = where(compared_across(evaluation._figures, setup), group=None) if tests else []
    changes: dict[str, dict[str, str]] = defaultdict(dict)
    covered = setup.splits.main if setup.splits.development else None
    for test in (each for each in tests if each["split"] != covered):
        own = where(totals, model=test["model"], measure=test["measure"])
        later, first = (where(own, split=s)[0] for s in (test["split"], setup.splits.reference))
        better = later.about.better
        is_a_gain = better is not None and (test["difference"] > 0) == (better == "higher")
        if _are_far_apart(later, first) and not is_a_gain:
            values = " against ".join(map(estimate_text, (later, first)))
            both = f"{mid_sentence(later.about.title)} {values}"
            changes[later.model].setdefault(test["split"], f"{quoted(later.split)} ({both})")
    for model, by_split in changes.items():
        named = [*by_split.values()][:3] + [f"{len(by_split) - 3} more"] * (len(by_split) > 3)
        message = f"Performance has changed in {in_words(named)}. Find out why."
        yield about_model("split_differs", message, model, setup)


def _significant(evaluation: Evaluation, table: str) -> list[dict[str, Any]]:
    """The surest first. One model's tests share the chance of a false alarm."""
    setup = evaluation._setup
    judged = {setup.lead_measure, *setup.shown.get("groups", ())}
    tests = [test for test in evaluation._details.get(table, ()) if test["measure"] in judged]
    chance = (1 - setup.conf_level) * len(setup.models) / max(len(tests), 1)
    return sorted((t for t in tests if t["p_value"] < chance), key=lambda test: test["p_value"])


def _are_far_apart(one: Estimate, other: Estimate) -> bool:
    share = WORTH_SAYING if one.about.better else _MISCALIBRATED
    return abs(one.estimate - other.estimate) > share * max(abs(one.estimate), abs(other.estimate))


def _evidence(one: Estimate, other: Estimate, test: dict[str, Any]) -> str:
    both = (f"{estimate_text(row)} in {quoted(row.group)}" for row in (one, other))
    return (
        f"({mid_sentence(one.about.title)} {' against '.join(both)}, {p_clause(test['p_value'])})"
    )


def _rank(finding: Finding) -> int:
    return (finding.code in _LAST) - (finding.code in _FIRST)


@dataclass(frozen=True)
class Evidence:
    """What findings need of the rows, kept so that they can be worded when first asked for."""

    task: Task
    about_input: tuple[Note, ...]
    about_models: dict[str, list[Note]]
    sizes: list[Size]
    has_ids: bool

    @classmethod
    def of(cls, dataset: Dataset, sizes: list[Size], notes: dict[str, list[Note]]) -> "Evidence":
        return cls(dataset.task, dataset.notes, notes, sizes, dataset.samples[0].ids is not None)

    def findings(self, evaluation: Evaluation) -> list[Finding]:
        setup = evaluation._setup
        main = main_figures(evaluation._figures, setup)
        whole = all_rows(evaluation._figures, setup)
        unchosen = setup.about_task.get("at_threshold", ()) if setup.threshold_is_default else ()
        found = [Finding(*note) for note in self.about_input]
        found += _overfitting(main, setup)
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
            found += [about_model(code, text, model, setup) for code, text in cautions]
        about_rows = [
            *size_cautions(self.sizes, self.task),
            *self._about_design(main, setup),
        ]
        # At a threshold that nobody chose, the accuracy is not shown, so it misleads nobody.
        said = {finding.code for finding in found} | ({"rare_class"} if unchosen else set())
        found += [Finding(*note) for note in dict.fromkeys(about_rows) if note[0] not in said]
        return sorted(
            [*found, *about_later_splits(evaluation), *about_groups(evaluation)], key=_rank
        )

    def _about_folds(self, main: list[Estimate], setup: Setup) -> Iterator[Note]:
        names = filter(None, [setup.lead_measure, *setup.shown.get("folds", ())])
        name = next((each for each in names if self.task.measures[each].range[1] == 1), None)
        found = {row.scope: row for row in where(main, measure=name, split=setup.splits.main)}
        if len(found) == 2:
            mean, pooled = found["fold_mean"], found["pooled"]
            if abs(mean.estimate - pooled.estimate) > WORTH_SAYING:
                yield (
                    "fold_mean_differs",
                    f"{mean.about.title} is {figure(mean.estimate)} as the mean of folds, which "
                    f"caret prints, but {figure(pooled.estimate)} with the folds pooled.",
                )

    def _about_design(self, main: list[Estimate], setup: Setup) -> Iterator[Note]:
        folds = distinct(main, "fold")
        if not self.has_ids and any(re.search(r"(?i)rep|boot|resample", fold) for fold in folds):
            yield (
                "repeats_without_id",
                "The folds look like repeated resampling. If a case occurs in several, pass "
                f"{option('id')}: otherwise the pooled intervals are too narrow. Until then they "
                "meet no gate.",
            )
        if setup.splits.main in setup.splits.development:
            yield (
                "training_rows_only",
                "The figures are those of training rows, so they are optimistic.",
            )
        if setup.targets:
            yield (
                "tuned_threshold",
                "The threshold that reaches the target was tuned on these rows, so it looks "
                "better than it will be.",
            )


def _overfitting(main: list[Estimate], setup: Setup) -> Iterator[Finding]:
    splits = setup.splits
    if setup.lead_measure is None or not splits.development or splits.main in splits.development:
        return
    measure = setup.measures[setup.lead_measure]
    rows = where(main, measure=setup.lead_measure, group=None, scope="pooled")
    training, test = (
        {row.model: row for row in where(rows, split=split)}
        for split in (splits.reference, splits.main)
    )
    sign, models = 1 if measure.better == "higher" else -1, [m for m in training if m in test]

    def beats(split: dict[str, Estimate], model: str, rival: str) -> bool:
        return bool(sign * (split[model].estimate - split[rival].estimate) > 0)

    def against(*pair: Estimate) -> str:
        return " against ".join(figure(row.estimate) for row in pair)

    for model in models:
        fitted, held_out = training[model], test[model]
        rivals = [
            each for each in models if beats(training, model, each) and beats(test, each, model)
        ]
        if rivals:
            rival = max(rivals, key=lambda each: sign * test[each].estimate)
            is_close = held_out.low <= test[rival].estimate <= held_out.high
            doubt = ", though so small a gap may be chance" if is_close else ""
            message = (
                f"{quoted(model)} beats {quoted(rival)} in training ({measure.title} "
                f"{against(fitted, training[rival])}) but loses to it on test "
                f"({against(held_out, test[rival])}), a sign of overfitting"
                f"{doubt}."
            )
            yield Finding("overfitting", message, model)
        elif sign * (fitted.estimate - held_out.estimate) > 0 and _differ_clearly(fitted, held_out):
            message = (
                f"{quoted(model)} does clearly better in training than on test ({measure.title} "
                f"{against(fitted, held_out)}): it has overfitted, or the test rows differ in kind."
            )
            yield Finding("overfitting", message, model)


def _differ_clearly(one: Estimate, other: Estimate) -> bool:
    size = max(abs(one.estimate), abs(other.estimate))
    is_clear = one.low > other.high or other.low > one.high
    return bool(is_clear and abs(one.estimate - other.estimate) > WORTH_SAYING * size)


def _about_intervals(main: list[Estimate]) -> Iterator[Note]:
    for caution in distinct(main, "caution"):
        titles = [row.title for row in where(main, caution=caution)]
        which = (
            f"interval of {some_of(titles)} is"
            if len(titles) == 1
            else f"intervals of {some_of(titles)} are"
        )
        yield "unreliable_interval", f"The {which} in doubt, and will meet no gate. {caution}"
    if flat := [row.title for row in main if has_no_width(row.low, row.high)]:
        yield (
            "interval_without_width",
            f"These rows show no variation in {listed(flat, 3)}, so those intervals have no "
            "width. They are too narrow, and meet no requirement.",
        )
