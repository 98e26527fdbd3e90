"""Reads the argument `previous`, and takes from it the figures that ours can be set against."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.closed_forms import normal_quantile
from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.labels import likeness
from rbridge_metrics._data.splits import HELD_OUT, Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._evaluate.comparability import about_differences, require_comparable
from rbridge_metrics._evaluate.sameness import are_same_figures
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import is_path
from rbridge_metrics._phrases import listed, option
from rbridge_metrics._results.changes import change, with_earlier_figures
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.frames import named_rows, rows_with
from rbridge_metrics._results.horizons import at_horizon, with_horizon
from rbridge_metrics._results.loading import load
from rbridge_metrics._results.records import Previous, Setup, record_of
from rbridge_metrics._results.selecting import all_rows, main_figures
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
    require_comparable(setup, theirs)
    then = at_horizon(earlier.evaluation, setup.about_task.get("horizon"))
    previous = _described(then, earlier.path, setup)
    with_figures = replace(
        evaluation,
        setup=replace(setup, previous=previous),
        before=list(_figures_before(evaluation, then, previous.models, task)),
    )
    if not with_figures.before:
        raise InputError(
            f"{option('previous')} has none of these measures, but {listed(list(theirs.measures))}."
        )

    def notes(whole: EvaluationRecord) -> list[Note]:
        own = replace(whole, notes_or_maker=evaluation.notes_or_maker).notes
        of_main = [
            pair
            for pair in with_earlier_figures(with_figures)
            if pair[0].split == setup.splits.main
        ]
        unchanged = [Note("previous_differs")] if are_same_figures(of_main) else []
        return [*unchanged, *about_differences(setup, theirs), *own]

    details = evaluation.details | {"changes": [*_changes(with_figures)]}
    return replace(with_figures, details=details, notes_or_maker=notes)


def _counterpart(split: str | None, theirs: Splits) -> str | None:
    """Return the earlier rows that one of our splits is set against.

    They are the held-out split of the same name, or else the main split. Beside our held-out rows
    together, they are the earlier ones together wherever those were evaluated.
    """
    if split in theirs.held_out:
        return split
    if split == HELD_OUT and theirs.pooled:
        return HELD_OUT
    is_main_one_period = theirs.main == theirs.latest and len(theirs.held_out) > 1
    if is_main_one_period and not (theirs.pooled or theirs.development):
        return None  # an earlier release has all its periods together only as all rows
    return theirs.main


def _described(earlier: EvaluationRecord, path: Path | None, ours: Setup) -> Previous:
    """Return what a reader needs to know of the rows that our main split is set against."""
    theirs = earlier.setup
    split = _counterpart(ours.splits.main, theirs.splits)
    if split is None or (split == HELD_OUT and theirs.splits.pooled):
        splits = theirs.splits.pooled or theirs.splits.labels
    else:
        splits = [split]
    figures = where(earlier.figures, split=split, group=None, scope="pooled")
    units, events = max((figure.n + figure.unused for figure in figures), default=0), np.nan
    for size in named_rows(rows_with(earlier.whole_table("sizes"), split=split, group=None)):
        has_subjects = bool(theirs.subjects) and size.subjects > 0
        units = size.subjects if has_subjects else size.n
        events = size.subjects_with_event if has_subjects else size.events
    return Previous(
        source=None if path is None else path.name,
        created=theirs.created,
        models=_same_models(ours, theirs),
        splits=[label for label in splits if not theirs.is_small(label)],
        is_one_of_several=ours.splits.main == HELD_OUT
        and len(splits) == 1 < len(theirs.splits.held_out)
        and not theirs.is_small(split),
        units=int(units),
        events=None if np.isnan(events) or theirs.is_small(split) else int(events),
    )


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
    evaluation: EvaluationRecord, earlier: EvaluationRecord, models: dict[str, str], task: Task
) -> Iterator[Estimate]:
    """Yield the earlier figure for each of ours that has one, under our key."""
    setup, theirs = evaluation.setup, earlier.setup

    def identity(figure: Estimate) -> Key:
        return Key.of(figure)._replace(label=figure.label and likeness(figure.label))

    saved = {
        identity(figure): figure
        for figure in where(earlier.figures, scope="pooled")
        if not theirs.is_small(figure.split, figure.group)
    }
    reversed_models = _worse_than_chance(earlier, task)
    compared = {setup.splits.main, HELD_OUT, *setup.splits.held_out}
    for figure in where(evaluation.figures, scope="pooled"):
        measure = task.measures[figure.measure]
        if figure.split not in compared or not _can_have_changed(measure, setup, theirs):
            continue
        wanted = identity(figure)._replace(
            model=models.get(figure.model), split=_counterpart(figure.split, theirs.splits)
        )
        then = saved.get(wanted)
        if then is None and measure.stretches:
            then = _stretched(saved.get(wanted._replace(measure=measure.stretches.name)))
        if then is None:
            continue
        if then.model in reversed_models:
            then = then._replace(why_unfit=say("unfit.worse_than_chance"))
        then = _as_trusted(then, theirs, setup.conf_level)
        yield then._replace(**Key.of(figure)._asdict(), info=figure.info)


def _can_have_changed(measure: Measure, ours: Setup, theirs: Setup) -> bool:
    """Return whether a measure is an estimate that means the same in both evaluations."""
    is_of_other_times = measure.spans_horizons and theirs.horizons != ours.horizons
    is_of_stability = measure.name in ours.shown.get("held_out", ())
    return not (measure.is_p_value or is_of_other_times or is_of_stability)


def _worse_than_chance(earlier: EvaluationRecord, task: Task) -> set[str]:
    """Return the models whose score clearly pointed the wrong way, which anything improves on."""
    models = set()
    for figure in main_figures(all_rows(earlier.figures, earlier.setup), earlier.setup):
        measure = task.measures.get(figure.measure)
        chance = measure.by_chance if measure and measure.family == "ranking" else None
        if chance is not None and figure.high < chance:
            models.add(figure.model)
    return models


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
