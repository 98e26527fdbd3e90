"""The findings on figures that differ between groups or between splits.

A difference gets a finding only if a test shows it, and its size then decides how strong the
words are.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.strength import SLIGHT, Strength, is_at_least, size_of, strength_of
from rbridge_metrics._core.unpaired_tests import (
    WithLimits,
    lower_limit_of_ratio,
    unpaired_difference,
)
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._findings import Note
from rbridge_metrics._results.changes import with_earlier_figures
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import compared_across, groups_compared
from rbridge_metrics._tasks.registry import find

_NEXT_TO_NOTHING = 1e-12
_OF_CALIBRATION = ("oe_ratio", "bias")
_NEARLY_AS_LARGE = 0.8  # of one gap over another, on the log scale
_LARGE_PSI = 0.25  # by the usual rule of thumb in credit scoring

BySplit = dict[str | None, Estimate]  # one model's figure of one measure, in each split
SplitFigures = dict[tuple[str, str], BySplit]  # by model and measure
TestRow = dict[str, Any]  # of the table `group_tests` or `split_differences`


class Contrast(NamedTuple):
    """A figure against that of other rows."""

    figure: Estimate
    other: Estimate
    factor: float  # above 1, the figure is the worse of the two or, if neither can be, the higher
    strength: Strength | None

    @classmethod
    def of(cls, figure: Estimate, other: Estimate) -> "Contrast":
        """Contrast two figures by their distances from a perfect one, alike for the AUC and the
        Gini.
        """
        own, others = _distance_from_perfect(figure), _distance_from_perfect(other)
        factor = own[0] / others[0]
        low = lower_limit_of_ratio(own, others)
        high = 1 / max(lower_limit_of_ratio(others, own), _NEXT_TO_NOTHING)
        return cls(figure, other, factor, strength_of(factor, low, high))

    @classmethod
    def of_bias(
        cls, lower: Estimate, higher: Estimate, rmses: Iterable[Estimate], level: float
    ) -> "Contrast":
        """Contrast two biases. They have a sign, so their gap is set against the largest RMSE."""
        *gap, _ = unpaired_difference(higher.with_limits, lower.with_limits, level)
        largest = max((rmse.estimate for rmse in rmses), default=0)
        factor, low, high = (1 + ratio(np.array(gap), largest)).tolist()
        return cls(lower, higher, factor, strength_of(factor, low, high))

    @property
    def is_a_fault(self) -> bool:
        """Whether the figure is worse by enough to matter or, for calibration, just different."""
        return self.strength is not None and (self.factor > 1 or self.figure.info.better is None)


def _distance_from_perfect(figure: Estimate) -> WithLimits:
    """Return the distance with its limits. It is never 0, so any loss from perfect is a huge
    factor.
    """
    estimate, low, high = figure.with_limits
    if figure.info.better == "higher":
        estimate, low, high = 1 - estimate, 1 - high, 1 - low
    estimate, low, high = np.maximum([estimate, low, high], _NEXT_TO_NOTHING).tolist()
    return estimate, low, high


def _worst_first(figures: list[Estimate]) -> list[Estimate]:
    """Return figures of one measure from the worst to the best, or else from the lowest up."""
    is_lower_better = figures[0].info.better == "lower"
    return sorted(figures, key=lambda figure: figure.estimate, reverse=is_lower_better)


def _may_be_only_scale(
    evaluation: EvaluationRecord, contrast: Contrast, others: list[Estimate] | None = None
) -> bool:
    """Return whether errors are larger, but R² does not bear that out, as with a larger outcome.

    `others` has the figures of the rows that are set against, if they are another evaluation's.
    """
    measure = find(contrast.figure.measure, evaluation.setup.task)
    if measure.family != "regression" or measure.better != "lower":
        return False

    of_r2 = _in_r2(evaluation, contrast, others)
    return not (of_r2 and of_r2.is_a_fault and is_at_least(of_r2.strength, contrast.strength))


def _in_r2(
    evaluation: EvaluationRecord, contrast: Contrast, others: list[Estimate] | None = None
) -> Contrast | None:
    """Return the contrast in R² between the same rows, if that was computed."""

    def r2_beside(figure: Estimate, figures: list[Estimate]) -> list[Estimate]:
        return where(figures, **Key.of(figure)._replace(measure="r2")._asdict())

    own = r2_beside(contrast.figure, evaluation.figures)
    other = r2_beside(contrast.other, evaluation.figures if others is None else others)
    return Contrast.of(own[0], other[0]) if own and other else None


def _about_errors(
    note: Note,
    evaluation: EvaluationRecord,
    contrast: Contrast,
    others: list[Estimate] | None = None,
) -> Note:
    """Return a finding on worse performance, or else on larger errors if no more is established."""
    if not _may_be_only_scale(evaluation, contrast, others):
        return note
    of_r2 = _in_r2(evaluation, contrast, others)
    lower_r2 = None
    if of_r2 and of_r2.factor >= SLIGHT**2:  # 1 − R² grows with the square of the errors
        lower_r2 = [of_r2.figure.text, of_r2.other.text]
    return note.replacing(case="in_errors", values=note.values | {"lower_r2": lower_r2})


def _significant(evaluation: EvaluationRecord, table: str, **keys: Any) -> list[TestRow]:
    """Return a table's significant tests of the measures that a report shows, the surest first.

    Each model's tests share the chance of a false alarm, by Bonferroni's correction.
    """
    setup = evaluation.setup
    shown = {setup.lead_measure, *setup.shown.get("groups", ())}
    if table == "group_tests":
        shown.add("bias")
    tests = [
        test
        for test in evaluation.details.get(table, ())
        if test["measure"] in shown and keys.items() <= test.items()
    ]
    alpha = (1 - setup.conf_level) * len(setup.models) / max(len(tests), 1)
    significant = [test for test in tests if test["p_value"] < alpha]
    # The AUC and the Gini have one p-value but for rounding, and then the lead measure speaks.
    lead_first = sorted(significant, key=lambda test: test["measure"] != setup.lead_measure)
    return sorted(lead_first, key=lambda test: float(f"{test['p_value']:.6g}"))


def about_groups(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield one finding for each model, column and kind, on the measure that shows it best."""
    setup, tests = evaluation.setup, _significant(evaluation, "group_tests")
    if not tests:
        return
    compared = groups_compared(evaluation.figures, setup)
    faults: dict[tuple[str, str, str], tuple[Contrast, TestRow]] = {}  # by code, column and model
    for test in tests:
        worst, *_, best = _worst_first(compared[test["model"], test["by"], test["measure"]])
        contrast = Contrast.of(worst, best)
        if worst.measure == "bias":
            rmses = compared.get((test["model"], test["by"], "rmse"), [])
            contrast = Contrast.of_bias(worst, best, rmses, setup.conf_level)
        code = "subgroup_served_worse" if worst.info.better else "subgroup_miscalibrated"
        if contrast.is_a_fault:
            faults.setdefault((code, test["by"], test["model"]), (contrast, test))

    for (code, by, model), (contrast, test) in faults.items():
        worst, best = contrast.figure, contrast.other
        without_finding = [other for other in setup.models if (code, by, other) not in faults]
        values: dict[str, Any] = {
            "figure": worst,
            "other": best,
            "p_value": test["p_value"],
            "compared": len(compared[model, by, worst.measure]),
            "groups": [worst.group, best.group],
            "strength": contrast.strength,
            "others": _with_as_large_a_gap(evaluation, contrast, without_finding),
        }
        if worst.info.better:
            note = _about_errors(Note("subgroup_served_worse", **values), evaluation, contrast)
        else:
            note = Note("subgroup_miscalibrated", by=by, **values)
        yield note.replacing(model=model)


def _with_as_large_a_gap(
    evaluation: EvaluationRecord, contrast: Contrast, models: list[str]
) -> list[str]:
    """Return those of the models whose gap between the same two sets of rows is about as large.

    Naming only the model whose test happens to be significant would blame it alone.
    """
    measure = contrast.figure.measure
    of_measure = where(evaluation.figures, measure=measure)
    by_key = {Key.of(figure): figure for figure in of_measure}
    alike = []
    for model in models:
        worst, best = (by_key.get(Key.of(figure)._replace(model=model)) for figure in contrast[:2])
        if worst is None or best is None:
            continue
        if measure == "bias":
            gap = contrast.other.estimate - contrast.figure.estimate
            share = (best.estimate - worst.estimate) / gap
        else:
            share = math.log(Contrast.of(worst, best).factor) / math.log(contrast.factor)
        if share >= _NEARLY_AS_LARGE:
            alike.append(model)
    return alike


def about_changes(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on each model that is worse than in the previous evaluation, by the lead
    measure if it can, and one on each whose calibration has changed.
    """
    setup = evaluation.setup
    of_main = {
        (now.model, now.measure): Contrast.of(now, before)
        for now, before in with_earlier_figures(evaluation)
        if now.split == setup.splits.main
    }
    said = set()
    tests = _significant(evaluation, "changes", split=setup.splits.main)
    for test in sorted(tests, key=lambda test: test["measure"] != setup.lead_measure):
        contrast = of_main[test["model"], test["measure"]]
        is_worse = contrast.figure.info.better is not None
        if contrast.is_a_fault and (test["model"], is_worse) not in said:
            said.add((test["model"], is_worse))
            note = Note(
                "changed_since_previous",
                figure=contrast.figure,
                before=contrast.other,
                aspect=find(test["measure"], setup.task).aspect,
                is_worse=is_worse,
                strength=contrast.strength,
            )
            note = _about_errors(note, evaluation, contrast, evaluation.before)
            yield note.replacing(model=test["model"])


def about_splits(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield the findings on models whose figures differ between the splits."""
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

    significant = _significant(evaluation, "split_differences")
    told = []
    for model in setup.models:
        notes = list(_among_held_out(figures, evaluation, model))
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
    others = _with_as_large_a_gap(evaluation, contrast, models)
    return note.replacing(values=note.values | {"others": others})


def _among_held_out(
    figures: SplitFigures, evaluation: EvaluationRecord, model: str
) -> Iterator[Note]:
    """Yield a finding on the two held-out splits that are farthest apart, allowing for
    that choice.
    """
    setup = evaluation.setup
    for name in (setup.lead_measure or "", *_OF_CALIBRATION):
        by_split = figures[model, name]
        held_out = [by_split[split] for split in setup.splits.held_out if split in by_split]
        held_out = [figure for figure in held_out if not np.isnan(figure.low)]
        if len(held_out) < 2:
            continue
        worst, *_, best = _worst_first(held_out)
        *_, p_value = unpaired_difference(best.with_limits, worst.with_limits, setup.conf_level)
        contrast = Contrast.of(worst, best)
        if name == "bias":
            contrast = Contrast.of_bias(
                worst, best, figures[model, "rmse"].values(), setup.conf_level
            )
        pairs = math.comb(len(held_out), 2)
        if contrast.is_a_fault and p_value * pairs < 1 - setup.conf_level:
            if not worst.info.better and _from_ideal(best) > _from_ideal(worst):
                contrast = contrast._replace(figure=best, other=worst)  # so that it is named first
            yield _split_differs(
                contrast, evaluation, [contrast.other.split, contrast.figure.split]
            )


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
            note = Note("scores_shifted", splits=[worst.split or ""], figure=worst)
            yield note.replacing(model=model, split=worst.split)


def _split_differs(
    contrast: Contrast, evaluation: EvaluationRecord, splits: list[str | None]
) -> Note:
    """Return the finding that a figure differs between splits.

    `splits` are the one that is set against, the one that is quoted, and any others that differ
    too.
    """
    measure = find(contrast.figure.measure, evaluation.setup.task)
    ideal = 0 if measure.in_outcome_units else 1  # of a measure of calibration
    is_ideal, was_ideal = (figure.low <= ideal <= figure.high for figure in contrast[:2])
    note = Note(
        "split_differs",
        splits=[split or "" for split in splits],
        figure=contrast.figure,
        first=contrast.other,
        aspect=measure.aspect,
        is_worse=measure.better is not None,
        strength=contrast.strength,
        has_left_ideal=was_ideal and not is_ideal,
        others=[],  # which only the other models' findings can tell
    )
    return _about_errors(note, evaluation, contrast).replacing(split=contrast.figure.split)


def _against_baseline(by_split: BySplit, splits: Splits) -> list[Contrast]:
    """Return each later split's figure against the baseline's, in the order of the splits."""
    if splits.reference not in by_split:
        return []
    later = [split for split in splits.labels if split in by_split and split not in splits.baseline]
    return [Contrast.of(by_split[split], by_split[splits.reference]) for split in later]


def _overfitting(figures: SplitFigures, evaluation: EvaluationRecord, model: str) -> Note | None:
    """Return the finding that a model is worse in all held-out rows than in its development rows.

    A model that held up in some held-out split has not overfitted, whatever came later.
    """
    setup = evaluation.setup
    splits, lead = setup.splits, setup.lead_measure or ""
    by_split = figures[model, lead]
    later = _against_baseline(by_split, splits)
    if not splits.development or splits.main in splits.development:
        return None
    if not later or splits.main not in by_split:
        return None
    tested, trained = by_split[splits.main], by_split[splits.reference]
    contrast = Contrast.of(tested, trained)
    has_fallen = contrast.is_a_fault and all(in_split.is_a_fault for in_split in later)
    if "r2" in setup.measures and _may_be_only_scale(evaluation, contrast):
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
        later = _against_baseline(figures[model, name], setup.splits)
        faults = [
            contrast
            for contrast in later
            if contrast.is_a_fault and contrast.figure.split in changed
        ]
        if not faults:
            continue
        worst = max(faults, key=lambda contrast: size_of(contrast.factor))
        others = [contrast.figure.split for contrast in faults if contrast is not worst]
        splits = [setup.splits.reference, worst.figure.split, *others]
        return _split_differs(worst, evaluation, splits)
    return None
