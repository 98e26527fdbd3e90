"""A measure gives one figure, or one per class and their averages."""

from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, total
from rbridge_metrics._core.measure import Analytic, Measure
from rbridge_metrics._core.problem import Predictions, Problem
from rbridge_metrics._core.summaries import Summaries
from rbridge_metrics._errors import option
from rbridge_metrics._intervals.closed_forms import Bounds


class Slot(NamedTuple):
    """Which of a measure's figures: that of a class, an average over classes, or the only one."""

    label: int | None = None
    average: str | None = None


def unmet_need(measure: Measure, problem: Problem, model: Predictions) -> str | None:
    """What the measure needs and the task or the model's output lacks, in words."""
    if (measure.family == "regression") != (problem.task == "regression"):
        kind = "numeric predictions" if measure.family == "regression" else "classes"
        return f"{kind}; {option('task')} says which these are"
    if measure.binary_only and problem.task != "binary":
        return "two classes"
    has_table = model.probabilities is not None
    if measure.summary == "pairwise_aucs":
        is_met, need = has_table, f"{option('probabilities')} of three or more classes"
    elif measure.family == "ranking":
        is_met = has_table or model.score is not None
        need = f"a {option('score')}, or {option('probabilities')}"
    elif measure.family == "probability":
        is_met = model.has_losses
        need = f"a {option('score')} from 0 to 1, or {option('probabilities')}"
    elif measure.summary == "absolute_errors":
        is_met, need = model.moments is None, "the rows themselves"
    else:
        is_met = model.predicted is not None
        need = f"{option('predicted')} classes or a {option('threshold')}"
    if is_met and measure.parameter and getattr(problem, measure.parameter) is None:
        return option(measure.parameter)
    return None if is_met else need


def applies(measure: Measure, problem: Problem, model: Predictions) -> bool:
    return unmet_need(measure, problem, model) is None


def is_per_class(measure: Measure, problem: Problem) -> bool:
    return measure.summary == "class_counts" or (
        measure.summary == "ranking" and problem.task == "multiclass"
    )


def slots(measure: Measure, problem: Problem) -> list[Slot]:
    """Classes first, then averages."""
    if not is_per_class(measure, problem):
        depends_on_event = measure.binary_only or measure.summary == "ranking"
        return [Slot(problem.positive if depends_on_event else None)]
    averages = ["macro", "weighted", "micro"][: 3 if measure.summary == "class_counts" else 2]
    return [Slot(label) for label in range(len(problem.levels))] + [
        Slot(average=average) for average in averages if measure.averaged
    ]


def headline_slot(measure: Measure, problem: Problem) -> int | None:
    """The place of the main figure: the only one, the positive class's or the macro average."""
    if not is_per_class(measure, problem):
        return 0
    if problem.task == "binary":
        return problem.positive
    return len(problem.levels) if measure.averaged else None


def estimates(measure: Measure, summaries: Summaries) -> Floats:
    """The figures, with slots along the last axis."""
    problem = summaries.rows.problem
    if not is_per_class(measure, problem):
        parameter = [getattr(problem, measure.parameter)] if measure.parameter else []
        return np.asarray(measure(summaries[measure.summary], *parameter))[..., None]
    if measure.summary == "ranking":
        each = np.stack([measure(ranking) for ranking in summaries.class_rankings], axis=-1)
        support, micro = summaries.class_weights, []
    else:
        counts = summaries.class_counts
        each, support, micro = measure(counts), counts.positives, [measure(counts.map(total))]
    if not measure.averaged:
        return each
    weighted = ratio(dot(np.where(support > 0, each, 0.0), support), total(support))
    return np.concatenate([each, np.stack([each.mean(axis=-1), weighted, *micro], -1)], axis=-1)


def closed_form(measure: Measure, interval: Analytic, summaries: Summaries, level: float) -> Bounds:
    """The intervals of the slots that are not averages."""
    one_against_rest = measure.summary == "ranking" and summaries.rows.problem.task == "multiclass"
    parts: list[Any] = (
        summaries.class_rankings if one_against_rest else [summaries[measure.summary]]
    )
    low, high = zip(*(interval.bounds(part, level) for part in parts), strict=True)
    return np.ravel(low), np.ravel(high)
