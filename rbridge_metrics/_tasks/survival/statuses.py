"""Settle which status is censoring, which is the event, and which compete with it."""

from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._data import labels
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.request import Request, require_number
from rbridge_metrics._errors import InputError, listed, option, quoted

MOST_STATUSES = 20
_SAME_TIME = float(np.sqrt(np.finfo(np.float64).eps))  # the tolerance of survival::aeqSurv


def settle_statuses(request: Request, truth: Column) -> tuple[tuple[str, ...], Codes]:
    """The labels, with censoring first and the event second, and each row's place among them."""
    advice = f"It must hold the status; the times go in {option('time')}."
    coded = labels.code(truth, MOST_STATUSES, advice)
    known = _with_zero(truth, coded.labels) if request.levels is None else _stated(request.levels)
    event = _event(request.positive, known, truth)
    statuses = (known[0], event, *(label for label in known[1:] if label != event))
    places = list(map(Finder(statuses), coded.labels))
    if None in places:
        strays = np.array([place is None for place in places])[coded.codes]
        raise truth.fault(strays, f"that {option('levels')} does not list", "List every status.")
    return statuses, np.array(places, dtype=np.int8)[coded.codes]


def _with_zero(truth: Column, seen: tuple[str, ...]) -> list[str]:
    """0 or false is censoring. A sample may lack it, or lack events."""
    by_likeness = {labels.likeness(label): label for label in labels.in_order(seen)}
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


def _stated(levels: Any) -> list[str]:
    stated = [labels.text_of(level) for level in levels]
    if not 2 <= len(set(map(labels.likeness, stated))) == len(stated) <= MOST_STATUSES:
        raise InputError(
            f"{option('levels')} must list from 2 to {MOST_STATUSES} different statuses, with the "
            f"censored one first, not {listed(stated)}."
        )
    return stated


def _event(positive: Any, known: list[str], truth: Column) -> str:
    censored, *events = known
    if positive is None and len(events) == 1:
        return events[0]
    if positive is None:
        raise InputError(
            f"{truth} has several kinds of event: {listed(events)}. Name the one that the score "
            f"predicts, as in {option('positive', events[0])}; the others compete with it."
        )
    if not (place := Finder(known)(positive)):
        raise InputError(
            f"{option('positive')} must name an event, and {quoted(positive)} "
            f"{'marks the censored rows' if place == 0 else 'is no status'}. Choose from "
            f"{listed(events)} or, if {quoted(censored)} is an event, list the statuses in "
            f"{option('levels')} with the censored one first."
        )
    return known[place]


def follow_up_times(column: Column, horizon: float | None) -> Floats:
    if column.dtype.kind in "mM":
        raise InputError(
            f"{column} holds dates or durations. Pass the length of follow-up as a number, in the "
            f"unit of {option('horizon')}."
        )
    times = column.numbers()
    if column.span[0] < 0:
        raise column.fault(times < 0, "below zero", "Follow-up cannot end before it starts.")
    require_number("horizon", horizon, -np.inf, np.inf)
    if horizon is not None and (horizon <= 0 or isinstance(horizon, bool)):
        raise InputError(f"{option('horizon')} must be a time above 0, not {horizon!r}.")
    times = _without_near_ties(times, horizon)
    if horizon is not None and horizon >= (longest := times.max()):
        raise InputError(
            f"No row is followed beyond the horizon of {horizon:,.10g}: the longest {column} is "
            f"{longest:,.10g}. Pass a {option('horizon')} below that, in the same unit."
        )
    return times


def _without_near_ties(times: Floats, horizon: float | None) -> Floats:
    """Times that differ only by rounding become the first of them, as in R, or the horizon."""
    distinct = np.unique(times)
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > _SAME_TIME * max(1.0, distinct.mean())]
    if len(firsts) < len(distinct):
        times = firsts[np.searchsorted(firsts, times, "right") - 1]
    if horizon is None:
        return times
    return np.where(np.abs(times - horizon) <= _SAME_TIME * horizon, horizon, times)
