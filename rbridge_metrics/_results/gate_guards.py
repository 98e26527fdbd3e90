"""Guards against gates that a poor model would meet: too easy a limit, or the wrong baseline."""

import math
import re
from dataclasses import replace

from rbridge_metrics._core.estimates import where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.requirement import Requirement
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.registry import find

_LIKE_A_NEWCOMER = re.compile("candidate|challenger|new|proposed|retrained|pr", re.IGNORECASE)
_LIKE_A_BASELINE = re.compile(
    "baseline|champion|old|current|incumbent|prod(uction)?|main|master", re.IGNORECASE
)
_PLAINLY_A_BASELINE = re.compile("baseline|champion|incumbent|main|master", re.IGNORECASE)
_VERSION = re.compile(r"(?<![a-z])v(\d+)$", re.IGNORECASE)


def unless_too_easy(
    requirement: Requirement, others: list[Requirement], evaluation: EvaluationRecord
) -> Requirement:
    """Return a requirement with a reservation if it asks too little, or refuse an empty one."""
    measure = find(requirement.measure, evaluation.setup.task)
    requirement.refuse_if_always_met(measure.range)
    if measure.is_a_fraction:
        requirement.refuse_a_percentage()
    requirement.refuse_if_only_better_fails(measure.better, others)

    is_of_main_rows = requirement.place in (None, HELD_OUT)
    by_chance = _by_chance(measure, evaluation) if is_of_main_rows else measure.by_chance
    remark = None
    if requirement.only_better_fails(measure.better, others):
        remark = say("gate.only_better_fails", better=measure.better)
    elif requirement.is_met_by_chance(by_chance, measure.better):
        remark = say("gate.met_by_chance", by_chance=by_chance)
    elif _may_be_a_percentage(requirement, measure):
        remark = say("gate.is_a_fraction", limit=requirement.limit)
    if remark:
        requirement = replace(requirement, remark=remark, reservation="inverted")
    return requirement.with_ideal(measure.ideal, others)


def _may_be_a_percentage(requirement: Requirement, measure: Measure) -> bool:
    """Return whether it allows a fraction of 100% or more, or so large a loss in R² or the like."""
    is_relative = requirement.is_difference or requirement.is_change
    is_a_share = measure.is_a_fraction or (is_relative and measure.range[1] == 1)
    return is_a_share and abs(requirement.limit) >= 1


def _by_chance(measure: Measure, evaluation: EvaluationRecord) -> float | None:
    """Return a measure's value for predictions that know nothing. Some depend on the rows."""
    if measure.name not in ("accuracy", "brier", "rmse"):
        return measure.by_chance
    setup = evaluation.setup
    figures = main_figures(all_rows(evaluation.figures, setup), setup)
    main = {figure.measure: figure.estimate for figure in where(figures, model=setup.all_models[0])}
    if measure.name == "accuracy":
        return main.get("no_information_rate")
    if measure.name == "rmse":  # the mean's, which is the outcome's standard deviation
        unexplained = 1 - main.get("r2", 1)
        return main.get("rmse", math.nan) / math.sqrt(unexplained) if unexplained > 0 else None
    rate = main.get("prevalence") if setup.positive is not None else None
    return None if rate is None else rate * (1 - rate)


def _has_word(name: str, like: re.Pattern[str]) -> bool:
    return any(map(like.fullmatch, re.split(r"[\W_]", name)))


def refuse_if_turned_round(requirement: Requirement, models: list[str]) -> None:
    """Refuse a difference whose models' names say that the first is not the baseline."""
    first, *others = models
    is_new = _has_word(first, _LIKE_A_NEWCOMER)
    is_before_the_old = is_new and any(_has_word(other, _LIKE_A_BASELINE) for other in others)
    versions = [int(match[1]) for model in models if (match := _VERSION.search(model))]
    is_the_latest = len(versions) == len(models) and versions[0] > max(versions[1:])
    is_one_plainly_old = any(map(_PLAINLY_A_BASELINE.fullmatch, others))
    is_astray = is_one_plainly_old and not _has_word(first, _LIKE_A_BASELINE)
    if is_before_the_old or is_the_latest or is_astray:
        raise InputError(
            f"The baseline of a difference is the first model, which is {quoted(first)}. "
            f"List it last or, if that is meant, name the model that is to be judged, as in "
            f"{others[0]}/{requirement.text}."
        )
