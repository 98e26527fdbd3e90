"""Which closed form a figure gets: the first that holds for its rows, or the one asked for."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core import figures
from rbridge_metrics._core.measure import Analytic, Measure, NoInterval
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._errors import InputError, option, quoted, suggestion

BOOTSTRAP = "bootstrap"  # the name of the method that every measure has


class Interval(NamedTuple):
    low: float = np.nan
    high: float = np.nan
    method: str | None = None
    note: str = ""
    caution: str | None = None


def doubt(method: str) -> str:
    return (
        f"These rows are too few, or too one-sided, for this method ({method}), so the interval "
        "may be too narrow. The default method, with the bootstrap left on, allows for that."
    )


def named_methods(asked: Any, dataset: Dataset, own_name: Callable[[Any], Any]) -> dict[str, str]:
    """From `intervals`, whose keys are measures or kinds of them, the method of each measure."""
    if asked is None:
        return {}
    if not isinstance(asked, Mapping):
        raise InputError(
            f"{option('intervals')} must map a measure to a method, as in "
            f'{{"proportion": "wilson", "auc": "delong"}}, not {quoted(asked)}.'
        )
    named: dict[str, list[Measure]] = {}
    for each in dataset.task.measures.values():
        if not isinstance(each.interval, NoInterval):
            kinds = (form.kind for form in each.closed_forms if form.kind)
            for key in dict.fromkeys([each.name, *kinds]):
                named.setdefault(key, []).append(each)
    asked = {key if key in named else own_name(key): method for key, method in asked.items()}
    for key in asked:
        if key not in named:
            raise InputError(
                f"{option('intervals')} names {quoted(key)}, which has no interval in a "
                f"{dataset.task.name} task. {suggestion(key, named)}"
            )
    chosen = {}
    for key in sorted(asked, key=lambda key: -len(named[key])):  # a measure overrides its kind
        for each in named[key]:
            chosen[each.name] = _method(key, asked[key], each, dataset)
    return chosen


def _method(key: str, method: Any, measure: Measure, dataset: Dataset) -> str:
    is_the_only = measure.has_interval_for_any_design
    known = [form.name for form in measure.closed_forms] + [BOOTSTRAP] * (not is_the_only)
    name = str(method).casefold()
    if name not in known:
        raise InputError(
            f"{option('intervals')} has no method {quoted(method)} for {quoted(key)}. "
            f"{suggestion(method, known)}"
        )
    if not (name == BOOTSTRAP or is_the_only or all(s.is_independent for s in dataset.samples)):
        raise InputError(
            f"{option('intervals')} asks for {quoted(method)}, which needs independent rows "
            f"without {option('weights')} or repeats of an {option('id')}. Leave it out."
        )
    return name


def closed_forms(
    measure: Measure, summaries: Summaries, level: float, name: str | None, must_hold: bool
) -> dict[int, Interval]:
    """By place among the slots. Unless it must hold, the first may stand with a caution."""
    sound: dict[int, Interval] = {}
    doubtful: dict[int, Interval] = {}
    for form in (each for each in measure.closed_forms if name in (None, each.name)):
        holds = _holds(measure, form, summaries)
        is_strict = must_hold or not (name or form.is_last_resort)
        if is_strict and holds is not None and not any(holds):
            continue
        lows, highs = figures.closed_form(measure, form, summaries, level)
        for place, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
            if low <= high and (holds is None or holds[place]):
                sound.setdefault(place, Interval(low, high, form.method))
            elif low <= high and not is_strict:
                doubtful.setdefault(place, Interval(low, high, form.method, "", doubt(form.method)))
        if holds is None or len(sound) == len(holds):
            break
    return doubtful | sound


def _holds(measure: Measure, form: Analytic, summaries: Summaries) -> list[bool] | None:
    if form.holds is None:
        return None
    made = summaries[measure.summary]
    return list(np.ravel(made.map(form.holds) if measure.summary.averages else form.holds(made)))
