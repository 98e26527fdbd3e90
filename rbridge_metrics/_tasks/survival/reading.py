"""Reads the outcome of a time-to-event model: each row's status, and its time of follow-up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, starts_run
from rbridge_metrics._data.coding import code_labels
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import Finder, in_order, likeness, text_of
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import as_typed, listed, option, quoted
from rbridge_metrics._spec import Spec, require_number
from rbridge_metrics._tasks.survival.outputs import CENSORED

MOST_STATUSES = 20
_SAME_TIME = float(np.sqrt(np.finfo(np.float64).eps))  # the tolerance of survival::aeqSurv


def settle_statuses(spec: Spec, truth: Column) -> tuple[tuple[str, ...], Codes]:
    """Return the labels, with censoring first and the event second, and each row's code by them."""
    advice = f"It must hold the status; the times go in {option('time')}."
    coded = code_labels(truth, MOST_STATUSES, advice)
    if spec.levels is None:
        known = _censoring_first(truth, coded.labels)
    else:
        known = _stated_statuses(spec.levels)
    censored, event = known[0], _event_among(spec.positive, known, truth)
    statuses = (censored, event, *(label for label in known[1:] if label != event))

    codes = list(map(Finder(statuses), coded.labels))
    if None in codes:
        is_stray = np.array([code is None for code in codes])[coded.codes]
        raise truth.fault(is_stray, f"that {option('levels')} does not list", "List every status.")
    return statuses, np.array(codes, dtype=np.int8)[coded.codes]


def _censoring_first(truth: Column, seen: tuple[str, ...]) -> list[str]:
    """Return the statuses with 0 or false first, as that is censoring. Without it, the user is
    asked.

    A sample of 0 and 1 may lack either.
    """
    by_likeness = {likeness(label): label for label in in_order(seen)}
    if by_likeness.keys() <= {"0", "1"}:
        return [by_likeness.get(code, code) for code in "01"]
    if "0" in by_likeness:
        return [by_likeness.pop("0"), *by_likeness.values()]
    if by_likeness.keys() <= {"1", "2"}:
        raise InputError(
            f"{truth} has no 0, and R's Surv would read 1 as censored and 2 as the event. If that "
            f"is so, pass {option('levels', [1, 2])}. If both are events and no row is censored, "
            f"pass {option('levels', [0, 1, 2])} and name one with {option('positive')}."
        )
    raise InputError(
        f"{truth} has the statuses {listed(list(by_likeness.values()))}, and no 0 to mark the "
        f"censored rows. List them in {option('levels')}, with the censored one first."
    )


def _stated_statuses(levels: Any) -> list[str]:
    """Return the argument `levels` as text, once it is known to be usable."""
    stated = [text_of(level) for level in levels]
    are_distinct = len(set(map(likeness, stated))) == len(stated)
    if not (are_distinct and 2 <= len(stated) <= MOST_STATUSES):
        raise InputError(
            f"{option('levels')} must list from 2 to {MOST_STATUSES} different statuses, with the "
            f"censored one first, not {listed(stated)}."
        )
    return stated


def _event_among(positive: Any, known: list[str], truth: Column) -> str:
    """Return the status that the score predicts: the only event, or the one that
    `positive` names.
    """
    censored, *events = known
    if positive is None and len(events) == 1:
        return events[0]
    if positive is None:
        raise InputError(
            f"{truth} has several kinds of event: {listed(events)}. Name the one that the score "
            f"predicts, as in {option('positive', events[0])}; the others compete with it."
        )
    code = Finder(known)(positive)
    if code is None or code == CENSORED:
        fault = "is no status" if code is None else "marks the censored rows"
        raise InputError(
            f"{option('positive')} must name an event, and {quoted(positive)} {fault}. Choose from "
            f"{listed(events)} or, if {quoted(censored)} is an event, list the statuses in "
            f"{option('levels')} with the censored one first."
        )
    return known[code]


def follow_up_times(column: Column, spec: Spec) -> Floats:
    """Return the times, once they and the horizon are known to be usable."""
    horizon = spec.horizon
    if column.dtype.kind in "mM":
        raise InputError(
            f"{column} holds dates or durations. Pass the length of follow-up as a number, in the "
            f"unit of {option('horizon')}."
        )
    times = column.numbers()
    if column.span[0] < 0:
        raise column.fault(times < 0, "below zero", "Follow-up cannot end before it starts.")
    require_number("horizon", horizon)
    if horizon is not None and (horizon <= 0 or isinstance(horizon, bool)):
        raise InputError(f"{option('horizon')} must be a time above 0, not {as_typed(horizon)}.")
    times = _without_near_ties(times, spec.horizons or ([] if horizon is None else [horizon]))
    if horizon is not None and horizon >= (longest := times.max()):
        raise InputError(
            f"No row is followed beyond the horizon of {horizon:,.10g}: the longest {column} is "
            f"{longest:,.10g}. Pass a {option('horizon')} below that, in the same unit."
        )
    return times


def _without_near_ties(times: Floats, horizons: Sequence[float]) -> Floats:
    """Return the times, with those that differ only by rounding made equal, as R's survival does.

    Each becomes the first of its run, or a horizon if it is that near to one.
    """
    rising = np.sort(times)
    distinct = rising[starts_run(rising)]  # np.unique hashes them, which takes ten times as long
    tolerance = _SAME_TIME * max(1.0, distinct.mean())
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > tolerance]
    if len(firsts) < len(distinct):
        times = firsts[np.searchsorted(firsts, times, "right") - 1]
    for horizon in horizons:
        times = np.where(np.abs(times - horizon) <= _SAME_TIME * horizon, horizon, times)
    return times


def require_arguments(spec: Spec, columns: Roles[Column]) -> None:
    """Raise InputError unless there are times, each model is a score, and what needs one has a
    horizon.
    """
    if "time" not in columns.keys:
        raise InputError(
            f"A time-to-event outcome needs the follow-up times: pass {option('time')}, with the "
            f"status as {option('truth')}."
        )
    if any(model.predicted is not None or model.score is None for model in columns.models.values()):
        raise InputError(
            f"With {option('time')}, pass each model as a {option('score')} alone: the risk of the "
            f"event by the {option('horizon')}, or any number that rises with it."
        )
    for name in ("threshold", "grade"):
        if spec.horizon is None and getattr(spec, name) is not None:
            raise InputError(f"{option(name)} needs a {option('horizon')} to judge it at.")


def with_this_horizons_scores(spec: Spec, columns: Roles[Column]) -> Roles[Column]:
    """Return the columns with each model's risk by `spec.horizon` as its score."""
    models = {
        name: replace(model, score=model.risks[spec.horizons.index(spec.horizon)])
        for name, model in columns.models.items()
        if model.risks
    }
    return replace(columns, models=columns.models | models)
