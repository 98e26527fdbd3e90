"""Reads the argument `previous`, and takes from it the figures that ours can be set against."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rbridge_metrics._core.closed_forms import normal_quantile
from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._data.labels import likeness
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import is_path
from rbridge_metrics._phrases import in_words, listed, option
from rbridge_metrics._results.changes import change, with_earlier_figures
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.horizons import with_horizon
from rbridge_metrics._results.loading import load
from rbridge_metrics._results.records import Previous, Setup, record_of
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Task


class Earlier(NamedTuple):
    """An earlier evaluation, and its file if it came in one."""

    evaluation: EvaluationRecord
    path: Path | None

    @classmethod
    def read(cls, given: Any) -> "Earlier | None":
        """Return what `previous` gives, if it is given."""
        if given is None:
            return None
        if isinstance(given, Evaluation):
            return cls(record_of(given), None)
        if not is_path(given):
            raise InputError(
                f"{option('previous')} must be an evaluation, or the path of its JSON file."
            )
        return cls(record_of(load(given)), Path(given).expanduser().resolve())


def with_previous(evaluation: EvaluationRecord, earlier: Earlier, task: Task) -> EvaluationRecord:
    """Return the evaluation of one horizon with the earlier figures, and with its `changes`."""
    setup, theirs = evaluation.setup, earlier.evaluation.setup
    _require_comparable(setup, theirs)
    both_are_pooled = setup.splits.main == HELD_OUT and bool(theirs.splits.pooled)
    split = HELD_OUT if both_are_pooled else theirs.splits.main
    previous = Previous(
        source=None if earlier.path is None else earlier.path.name,
        created=theirs.created,
        split=split,
        is_pooled=split == HELD_OUT and bool(theirs.splits.pooled),
        models=_same_models(setup, theirs),
    )
    evaluation = replace(
        evaluation,
        setup=replace(setup, previous=previous),
        before=list(_figures_before(evaluation, earlier.evaluation, previous, task)),
    )
    if not evaluation.before:
        raise InputError(
            f"{option('previous')} has none of these measures, but {listed(list(theirs.measures))}."
        )
    return replace(evaluation, details=evaluation.details | {"changes": [*_changes(evaluation)]})


def _require_comparable(ours: Setup, theirs: Setup) -> None:
    """Raise InputError unless both are of the same kind of outcome, event and horizons."""

    def refuse(what: str, before: str, now: str) -> NoReturn:
        raise InputError(
            f"{option('previous')} cannot be compared with this evaluation: its {what} {before}, "
            f"and here {now}. Evaluate both in the same way."
        )

    def in_numbers(horizons: list[float]) -> str:
        return in_words([f"{horizon:.10g}" for horizon in horizons]) or "none"

    if theirs.task != ours.task:
        refuse("task is", theirs.task, ours.task)
    if _alike(_event(theirs)) != _alike(_event(ours)):
        refuse("event is", listed(_event(theirs)), listed(_event(ours)))
    if ours.positive is None and _alike(theirs.levels) != _alike(ours.levels):
        refuse("classes are", listed(theirs.levels), listed(ours.levels))
    if _alike(_competing(theirs)) != _alike(_competing(ours)):
        before, now = (listed(_competing(setup)) or "none" for setup in (theirs, ours))
        refuse("competing events are", before, now)
    has_our_horizons = set(ours.all_horizons) <= set(theirs.all_horizons)
    if not has_our_horizons or (theirs.all_horizons and not ours.all_horizons):
        refuse("horizon is", in_numbers(theirs.all_horizons), in_numbers(ours.all_horizons))
    if theirs.prevalence != ours.prevalence:
        refuse("stated prevalence is", str(theirs.prevalence).lower(), str(ours.prevalence).lower())
    if theirs.costs != ours.costs:
        refuse("costs are", str(theirs.costs).lower(), str(ours.costs).lower())


def _event(setup: Setup) -> list[str]:
    """Return the label of the positive class or of the event, if there is one."""
    event = setup.about_task.get("statuses", {}).get("event", setup.positive)
    return [] if event is None else [event]


def _competing(setup: Setup) -> list[str]:
    return list(setup.about_task.get("statuses", {}).get("competing", ()))


def _alike(labels: list[str]) -> set[str]:
    return set(map(likeness, labels))


def _same_models(ours: Setup, theirs: Setup) -> dict[str, str]:
    """Return their name for each of our models. Where each has only one, its name is no matter."""
    if len(ours.all_models) == len(theirs.all_models) == 1:
        return {ours.all_models[0]: theirs.all_models[0]}
    shared = {model: model for model in ours.models if model in theirs.models}
    if not shared:
        raise InputError(
            f"{option('previous')} has the models {listed(theirs.models)}, and none of "
            f"{listed(ours.models)}. Give each model the name that it had then."
        )
    return shared


def _figures_before(
    evaluation: EvaluationRecord, earlier: EvaluationRecord, previous: Previous, task: Task
) -> Iterator[Estimate]:
    """Yield the earlier figure for each of ours that has one, under our key but without a split."""
    setup, theirs = evaluation.setup, earlier.setup

    def identity(figure: Estimate, model: str | None, measure: str) -> tuple[Any, ...]:
        label = figure.label and likeness(figure.label)
        return model, measure, figure.group, label, figure.average, figure.horizon

    saved = {
        identity(figure, figure.model, figure.measure): figure
        for figure in where(earlier.figures, split=previous.split, scope="pooled")
        if not theirs.is_small(figure.split, figure.group)
    }
    ours = {
        Key.of(row)._replace(split=None): row for row in where(evaluation.figures, scope="pooled")
    }
    for key, figure in ours.items():
        measure, model = task.measures[key.measure], previous.models.get(figure.model)
        is_of_other_times = measure.spans_horizons and theirs.horizons != setup.horizons
        is_of_stability = measure.name in setup.shown.get("held_out", ())
        if measure.is_p_value or is_of_other_times or is_of_stability:
            continue
        then = saved.get(identity(figure, model, measure.name))
        if then is None and measure.stretches:
            then = _stretched(saved.get(identity(figure, model, measure.stretches.name)))
        if then is not None:
            then = _as_trusted(then, theirs, setup.conf_level)
            yield then._replace(**key._asdict(), info=figure.info)


def _stretched(figure: Estimate | None) -> Estimate | None:
    """Return twice a figure less 1, which makes a Gini of an AUC."""
    if figure is None:
        return None
    estimate, low, high = (2 * value - 1 for value in figure.with_limits)
    return figure._replace(estimate=estimate, low=low, high=high, std_error=2 * figure.std_error)


def _as_trusted(figure: Estimate, theirs: Setup, level: float) -> Estimate:
    """Return an earlier figure with its limits at our level, and with what was in doubt then."""
    if theirs.roster.doubt:
        figure = figure._replace(why_unfit=say(f"gate.{theirs.roster.doubt}"))
    if theirs.why_too_narrow or [figure.split, figure.group] in theirs.without_limits:
        return figure._replace(low=np.nan, high=np.nan, method=None)
    if level == theirs.conf_level:
        return figure
    factor = float(normal_quantile(level) / normal_quantile(theirs.conf_level))
    estimate, low, high = figure.with_limits
    return figure._replace(
        low=estimate - factor * (estimate - low), high=estimate + factor * (high - estimate)
    )


def _changes(evaluation: EvaluationRecord) -> Iterator[dict[str, Any]]:
    """Yield the rows of the table `changes`."""
    for now, before in with_earlier_figures(evaluation):
        changed = change(now, before, evaluation.setup.conf_level)
        row = {
            "model": now.model,
            "measure": now.measure,
            "before": before.estimate,
            "now": now.estimate,
            "difference": changed.difference,
            "low": changed.low,
            "high": changed.high,
            "p_value": changed.p_value,
            "split": now.split,
            "method": changed.method,
            "caution": changed.caution,
        }
        yield with_horizon(row, now, evaluation.setup)
