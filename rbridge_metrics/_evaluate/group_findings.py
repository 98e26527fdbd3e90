"""The findings on figures that differ between groups, or from the previous evaluation."""

from collections.abc import Iterator
from typing import Any

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.strength import FEW_ROWS
from rbridge_metrics._evaluate.contrasts import (
    Contrast,
    TestRow,
    about_errors,
    significant_tests,
    worst_first,
)
from rbridge_metrics._findings import Note
from rbridge_metrics._results.changes import with_earlier_figures
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import groups_compared
from rbridge_metrics._tasks.registry import find


def about_groups(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield one finding for each model, column and kind, on the measure that shows it best."""
    setup, tests = evaluation.setup, significant_tests(evaluation, "group_tests")
    if not tests:
        return
    compared = groups_compared(evaluation.figures, setup)
    faults: dict[tuple[str, str, str], tuple[Contrast, TestRow]] = {}  # by code, column and model
    for test in tests:
        worst, *_, best = worst_first(compared[test["model"], test["by"], test["measure"]])
        contrast = Contrast.within(evaluation, worst, best)
        code = "subgroup_served_worse" if worst.info.better else "subgroup_miscalibrated"
        if contrast.is_a_fault:
            faults.setdefault((code, test["by"], test["model"]), (contrast, test))

    for (code, by, model), (contrast, test) in faults.items():
        worst, best = contrast.figure, contrast.other
        of_others = {
            other: compared.get((other, by, worst.measure), [])
            for other in setup.models
            if (code, by, other) not in faults
        }
        values: dict[str, Any] = {
            "figure": worst,
            "other": best,
            "p_value": test["p_value"],
            "compared": len(compared[model, by, worst.measure]),
            "groups": [worst.group, best.group],
            "few_rows": min(worst.n, best.n) < FEW_ROWS,
            "is_in_doubt": bool(worst.caution or best.caution),
            "sizes": [worst.n, best.n],
            "strength": contrast.strength,
            "others": _with_as_wide_a_spread(evaluation, contrast, of_others),
        }
        if worst.info.better:
            measure = find(worst.measure, setup.task)
            chance = measure.by_chance if measure.family == "ranking" else None
            values["is_below_chance"] = chance is not None and worst.high < chance
            note = Note("subgroup_served_worse", aspect=measure.aspect, **values)
            note = about_errors(note, evaluation, contrast)
        else:
            note = Note("subgroup_miscalibrated", by=by, **values)
        yield note.replacing(model=model)


def _with_as_wide_a_spread(
    evaluation: EvaluationRecord, contrast: Contrast, by_model: dict[str, list[Estimate]]
) -> list[str]:
    """Return the models whose own worst and best groups lie about as far apart.

    Naming only the model whose test happens to be significant would blame it alone.
    """
    alike = []
    for model, figures in by_model.items():
        if len(figures) > 1:
            worst, *_, best = worst_first(figures)
            if Contrast.within(evaluation, worst, best).is_about_as_large_as(contrast):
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
    tests = significant_tests(evaluation, "changes", split=setup.splits.main)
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
            note = about_errors(note, evaluation, contrast, evaluation.before)
            yield note.replacing(model=test["model"])
