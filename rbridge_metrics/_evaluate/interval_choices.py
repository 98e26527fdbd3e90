"""Reads the argument `intervals`, by which the user chooses the methods."""

from collections.abc import Iterable, Mapping
from typing import Any

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.measure_names import to_compute
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import STANDARD, offered
from rbridge_metrics._phrases import as_typed, option, quoted, suggestion


def named_methods(asked: Any, dataset: Dataset) -> dict[str, str]:
    """Return the method that is asked for each measure. A key may be a measure, or a
    kind of them.
    """
    task = dataset.task
    if asked is None:
        return {}
    if isinstance(asked, str) and asked.casefold() == STANDARD:
        return dict.fromkeys(task.measures, STANDARD)
    if not isinstance(asked, Mapping):
        raise InputError(
            f'{option("intervals")} must be "standard", or map a measure to a method, as in '
            f"{option('intervals', {'proportion': 'wilson'})}, not {as_typed(asked)}."
        )

    measures_of = _by_name_or_kind(task.measures.values())
    by_our_keys = {}
    for key, method in asked.items():
        if key not in measures_of and (measure := to_compute(key, task.measures.values())):
            key = measure.name
        if key not in measures_of:
            raise InputError(
                f"{option('intervals')} names {quoted(key)}, which has no interval in a "
                f"{task.name} task. {suggestion(key, measures_of)}"
            )
        by_our_keys[key] = method

    methods = {}
    # A kind comes before its measures, so that they override it.
    for key in sorted(by_our_keys, key=lambda key: -len(measures_of[key])):
        for measure in measures_of[key]:
            methods[measure.name] = _method(key, by_our_keys[key], measure, dataset)
    return methods


def _by_name_or_kind(measures: Iterable[Measure]) -> dict[str, list[Measure]]:
    """Return the measures with an interval that each key stands for."""
    measures_of: dict[str, list[Measure]] = {}
    for measure in measures:
        if not measure.why_no_interval:
            kinds = (form.kind for form in measure.closed_forms if form.kind)
            for key in dict.fromkeys([measure.name, *kinds]):
                measures_of.setdefault(key, []).append(measure)
    return measures_of


def _method(key: str, method: Any, measure: Measure, dataset: Dataset) -> str:
    """Return the name of a method, once it is known that the measure has it for these rows."""
    known = [*dict.fromkeys(offered(measure)), STANDARD]
    name = str(method).casefold()
    if name not in known:
        raise InputError(
            f"{option('intervals')} has no method {quoted(method)} for {quoted(key)}. "
            f"{suggestion(method, known)}"
        )
    needs_independent_rows = any(
        form.name == name and not form.is_for_any_design for form in measure.closed_forms
    )
    if needs_independent_rows and not all(sample.is_independent for sample in dataset.samples):
        raise InputError(
            f"{option('intervals')} asks for {quoted(method)}, which needs independent rows "
            f"without {option('weights')} or repeats of an {option('id')}. Leave it out."
        )
    return name
