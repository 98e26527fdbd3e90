"""The findings on figures that differ between splits."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.strength import size_of
from rbridge_metrics._core.unpaired_tests import (
    unpaired_difference,
)
from rbridge_metrics._evaluate.contrasts import (
    Contrast,
    TestRow,
    about_errors,
    may_be_only_scale,
    significant_tests,
    with_as_large_a_gap,
    worst_first,
)
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import compared_across
from rbridge_metrics._tasks.registry import find

_LARGE_PSI = 0.25  # by the usual rule of thumb in credit scoring

BySplit = dict[str | None, Estimate]  # one model's figure of one measure, in each split
SplitFigures = dict[tuple[str, str], BySplit]  # by model and measure


def about_splits(evaluation: EvaluationRecord, in_doubt: list[str]) -> Iterator[Note]:
    """Yield the findings on models whose figures differ between the splits.

    A split that is `in_doubt`, as its outcomes may not be in, is no standard for the others.
    """
    setup, splits = evaluation.setup, evaluation.setup.splits
    if len(splits.labels) < 2:
        return
    figures: SplitFigures = defaultdict(dict)
    for figure in where(compared_across(evaluation.figures, setup), group=None):
        if not setup.is_small(figure.split):
            figures[figure.model, figure.measure][figure.split] = figure
    has_baseline = splits.reference is not None and not setup.is_small(splits.reference)
    if has_baseline:
        yield from _about_shifts(evaluation)

    significant = significant_tests(evaluation, "split_differences")
    told = []
    for model in setup.models:
        notes = list(_among_held_out(figures, evaluation, model, in_doubt))
        if has_baseline:
            tests = [test for test in significant if test["model"] == model]
            note = _overfitting(figures, evaluation, model)
            if note := note or _change(figures, evaluation, model, tests):
                notes.insert(0, note)
        # One on how well it predicts, and one on its calibration, are enough.
        on_performance = [note for note in notes if note.values.get("is_worse", True)]
        on_calibration = [note for note in notes if note not in on_performance]
        told += [note.replacing(model=model) for note in (*on_performance[:1], *on_calibration[:1])]
    yield from (_naming_models_alike(note, told, figures, evaluation) for note in told)


def _naming_models_alike(
    note: Note, told: list[Note], figures: SplitFigures, evaluation: EvaluationRecord
) -> Note:
    """Return a finding on a worse split with the models that have such a gap and no finding."""
    if note.code != "split_differs" or not note.values["is_worse"]:
        return note
    with_finding = {other.model for other in told if other.values.get("is_worse", True)}
    models = [model for model in evaluation.setup.models if model not in with_finding]
    by_split = figures[note.model or "", note.measure or ""]
    contrast = Contrast.of(by_split[note.splits[1]], by_split[note.splits[0]])
    others = with_as_large_a_gap(evaluation, contrast, models)
    return note.replacing(values=note.values | {"others": others})


def _among_held_out(
    figures: SplitFigures, evaluation: EvaluationRecord, model: str, in_doubt: list[str]
) -> Iterator[Note]:
    """Yield a finding on the two held-out splits that are farthest apart, allowing for
    that choice.
    """
    setup = evaluation.setup
    for name in (setup.lead_measure or "", *setup.of_mean_prediction):
        by_split = figures[model, name]
        held_out = [by_split[split] for split in setup.splits.held_out if split in by_split]
        held_out = [figure for figure in held_out if not np.isnan(figure.low)]
        held_out = [figure for figure in held_out if figure.split not in in_doubt]
        if len(held_out) < 2:
            continue
        worst, *_, best = worst_first(held_out)
        *_, p_value = unpaired_difference(best.with_limits, worst.with_limits, setup.conf_level)
        contrast = Contrast.within(evaluation, worst, best)
        pairs = math.comb(len(held_out), 2)
        if contrast.is_a_fault and p_value * pairs < 1 - setup.conf_level:
            if not worst.info.better and _from_ideal(best) > _from_ideal(worst):
                contrast = contrast._replace(figure=best, other=worst)  # so that it is named first
            yield _split_differs(contrast, evaluation)


def _from_ideal(figure: Estimate) -> float:
    """Return how far a bias is from 0, or a ratio from 1."""
    return abs(figure.estimate) if figure.measure == "bias" else size_of(figure.estimate)


def _about_shifts(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield each model's largest PSI, if all of its interval is what is usually called large."""
    setup = evaluation.setup
    for model in setup.models:
        large = [
            figure
            for figure in where(evaluation.figures, model=model, measure="psi", group=None)
            if figure.low > _LARGE_PSI and not setup.is_small(figure.split)
        ]
        if large:
            worst = max(large, key=lambda figure: figure.estimate)
            note = Note(
                "scores_shifted", splits=[worst.split or ""], figure=worst, count=len(large)
            )
            yield note.replacing(model=model, split=worst.split)


def _split_differs(contrast: Contrast, evaluation: EvaluationRecord) -> Note:
    """Return the finding that a figure differs between two splits."""
    measure = find(contrast.figure.measure, evaluation.setup.task)
    ideal = math.nan if measure.ideal is None else measure.ideal
    is_ideal, was_ideal = (figure.low <= ideal <= figure.high for figure in contrast[:2])
    distance, earlier_distance = (abs(figure.estimate - ideal) for figure in contrast[:2])
    note = Note(
        "split_differs",
        splits=[contrast.other.split or "", contrast.figure.split or ""],
        figure=contrast.figure,
        first=contrast.other,
        aspect=measure.aspect,
        is_worse=measure.better is not None,
        strength=contrast.strength,
        has_left_ideal=was_ideal and not is_ideal and distance > 2 * earlier_distance,
        others=[],  # which only the other models' findings can tell
    )
    return about_errors(note, evaluation, contrast).replacing(split=contrast.figure.split)


def _against_baseline(by_split: BySplit, evaluation: EvaluationRecord) -> list[Contrast]:
    """Return each later split's figure against the baseline's, in the order of the splits."""
    splits = evaluation.setup.splits
    if splits.reference not in by_split:
        return []
    later = [split for split in splits.labels if split in by_split and split not in splits.baseline]
    return [
        Contrast.within(evaluation, by_split[split], by_split[splits.reference]) for split in later
    ]


def _overfitting(figures: SplitFigures, evaluation: EvaluationRecord, model: str) -> Note | None:
    """Return the finding that a model is worse in all held-out rows than in its development rows.

    A model that held up in some held-out split has not overfitted, whatever came later.
    """
    setup = evaluation.setup
    splits, lead = setup.splits, setup.lead_measure or ""
    by_split = figures[model, lead]
    later = _against_baseline(by_split, evaluation)
    if not splits.development or splits.main in splits.development:
        return None
    if not later or splits.main not in by_split:
        return None
    tested, trained = by_split[splits.main], by_split[splits.reference]
    contrast = Contrast.of(tested, trained)
    has_fallen = contrast.is_a_fault and all(in_split.is_a_fault for in_split in later)
    if "r2" in setup.measures and may_be_only_scale(evaluation, contrast):
        has_fallen = False
    values: dict[str, Any] = {
        "splits": [splits.reference, splits.main],
        "figure": tested,
        "trained": trained,
    }

    # The rivals that were behind it in development, and are ahead of it in the main split.
    sign = 1 if setup.measures[lead].better == "higher" else -1
    overtaking = [
        of_rival[splits.main]
        for of_rival in (figures[rival, lead] for rival in setup.models)
        if splits.main in of_rival and splits.reference in of_rival
        if sign * of_rival[splits.reference].estimate < sign * trained.estimate
        if sign * of_rival[splits.main].estimate > sign * tested.estimate
    ]
    if overtaking and (has_fallen or len(later) == 1) and contrast.factor > 1:
        rival = max(overtaking, key=lambda figure: sign * figure.estimate)
        values |= {"rival": rival.model, "rival_tested": rival, "has_fallen": has_fallen}
        return Note("overfitting", "overtaken", strength=contrast.strength or "uncertain", **values)
    return Note("overfitting", strength=contrast.strength, **values) if has_fallen else None


def _change(
    figures: SplitFigures, evaluation: EvaluationRecord, model: str, tests: list[TestRow]
) -> Note | None:
    """Return a finding on the split that is farthest from the baseline, by the lead measure if it
    can.
    """
    setup = evaluation.setup
    measures = dict.fromkeys(test["measure"] for test in tests)
    for name in sorted(measures, key=lambda name: name != setup.lead_measure):
        changed = {test["split"] for test in tests if test["measure"] == name}
        later = _against_baseline(figures[model, name], evaluation)
        faults = [
            contrast
            for contrast in later
            if contrast.is_a_fault and contrast.figure.split in changed
        ]
        if not faults:
            continue
        worst = max(faults, key=lambda contrast: size_of(contrast.factor))
        return _split_differs(worst, evaluation)
    return None
