"""Reads the user's thresholds and targets, and cuts a model's score into classes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.measure_names import meant_by
from rbridge_metrics._core.predictions import present
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.frames import as_threshold
from rbridge_metrics._phrases import as_typed, listed, option, quoted, suggestion
from rbridge_metrics._spec import Spec, require_number
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.classes import per_class

DEFAULT_THRESHOLD = 0.5
MOST_THRESHOLDS = 100

# What the table `at_thresholds` has. A net benefit needs a threshold that is a risk below 1.
_LEAST_PERCENTAGE = 2  # a threshold just above 1 may be meant to call no row positive
_RATES = ("sensitivity", "specificity", "precision", "npv")
_BENEFITS = ("net_benefit", "net_benefit_gain")
_BENEFITS_AT_PREVALENCE = ("net_benefit", "net_benefit_at_prevalence")
_MAY_BE_TARGETS = (per_class.precision, per_class.sensitivity, per_class.specificity)


def chosen_thresholds(spec: Spec, names: tuple[str, ...]) -> dict[str, list[float]]:
    """Return the thresholds that the user chose for each of these models, on the user's scale."""
    if spec.threshold is None:
        return {}
    if isinstance(spec.threshold, Mapping):
        by_model = {str(name): given for name, given in spec.threshold.items()}
    else:
        by_model = dict.fromkeys(names, spec.threshold)
    if unknown := [name for name in by_model if name not in names]:
        raise InputError(
            f"{option('threshold')} names {quoted(unknown[0])}, which is not a model with a "
            f"score. {suggestion(unknown[0], names)}"
        )
    if lacking := [name for name in names if name not in by_model]:
        raise InputError(
            f"{option('threshold')} has none for {listed(lacking)}. Give one for every model."
        )

    chosen = {}
    for name in names:
        # `as_threshold` makes sure that a score which prints as the threshold reaches it.
        given = _as_list_of_numbers(by_model[name])
        if spec.is_low_positive(name):
            thresholds = [0.0 - as_threshold(-value) for value in given]
        else:
            thresholds = [as_threshold(value) for value in given]
        chosen[name] = list(dict.fromkeys(thresholds))
    return chosen


def _as_list_of_numbers(given: Any) -> list[Any]:
    """Return one model's thresholds, of which the first decides the classes."""
    if getattr(given, "shape", ()):
        values = list(np.asarray(given))
    else:
        values = list(given) if isinstance(given, list | tuple | range) else [given]
    if not 1 <= len(values) <= MOST_THRESHOLDS:
        raise InputError(
            f"{option('threshold')} takes 1 to {MOST_THRESHOLDS} numbers, not {len(values):,}."
        )
    for value in values:
        require_number("threshold", value, optional=False)
    return values


def with_classes_cut(
    model: BinaryPredictions, positive: int, chosen: list[float] | None
) -> BinaryPredictions:
    """Return the model with its thresholds and, unless it has classes, those of the first one.

    If none is `chosen`, a probability is cut at the default, and any other score is not cut.
    """
    if chosen and model.is_probability and max(chosen) >= _LEAST_PERCENTAGE:
        raise InputError(
            f"{option('threshold')} is {max(chosen):g}, but the scores lie between 0 and 1. Give "
            "it on their scale, and not as a percentage."
        )
    if chosen:
        thresholds = tuple(model.as_given(value) for value in chosen)
        model = replace(model, thresholds=thresholds, threshold=thresholds[0])
    elif model.is_probability:
        model = replace(model, threshold=DEFAULT_THRESHOLD)
    else:
        return model
    if model.predicted is not None:
        return model
    is_called_positive = present(model.score) >= present(model.threshold)
    is_second_class = is_called_positive == bool(positive)
    return replace(model, predicted=is_second_class.view(np.int8), classes_from="threshold")


class AtThreshold(NamedTuple):
    """One model as it would be with one of its thresholds alone."""

    sample: Sample
    measures: list[Measure]  # those of the table `at_thresholds` that it has
    threshold: float
    as_given: float  # the same, on the user's scale


def at_each_threshold(sample: Sample, name: str) -> Iterator[AtThreshold]:
    """Yield a model at each threshold that the user chose for it."""
    model, task = sample.models[name], sample.task
    if not isinstance(model, BinaryPredictions):
        return
    for threshold in model.thresholds:
        as_given = model.as_given(threshold)
        if task.positive is None:  # over time, classes are made only at the horizon
            cut = replace(model, threshold=threshold, classes_from="threshold")
        else:
            cut = with_classes_cut(replace(model, predicted=None), task.positive, [as_given])
        benefits = _BENEFITS if model.prevalence is None else _BENEFITS_AT_PREVALENCE
        names = (*_RATES, *benefits) if 0 <= threshold < 1 else _RATES
        measures = [task.measures[wanted] for wanted in names if wanted in task.measures]
        yield AtThreshold(
            sample=replace(sample, models={name: cut}),
            measures=[measure for measure in measures if not measure.lacks(cut)],
            threshold=threshold,
            as_given=as_given,
        )


def thresholds_of(model: BinaryPredictions) -> list[float]:
    """Return a model's thresholds on the user's scale, whether they were chosen or not."""
    default = [] if model.threshold is None else [model.threshold]
    return [model.as_given(threshold) for threshold in model.thresholds or default]


def threshold_targets(given: Any) -> dict[str, float]:
    """Return the argument `threshold_for`, by the measures' own names."""
    if not isinstance(given, Mapping | None):
        raise InputError(
            f"{option('threshold_for')} must map a measure to its least value, as in "
            f"{option('threshold_for', {'precision': 0.8})}."
        )
    targets = {}
    for name, least in (given or {}).items():
        target = meant_by(name, _MAY_BE_TARGETS)
        if target is None or not isinstance(least, Real) or not 0 < float(least) <= 1:
            allowed = [measure.name for measure in _MAY_BE_TARGETS]
            raise InputError(
                f"{option('threshold_for')} takes one of {listed(allowed)} with a value above 0 "
                f"and at most 1, not {quoted(name)} with {as_typed(least)}."
            )
        targets[target.name] = float(least)
    return targets
