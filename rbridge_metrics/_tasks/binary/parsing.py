"""A model's score, and the classes that it gives at a threshold."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._tasks.classes import per_class

DEFAULT_THRESHOLD = 0.5
PYCARET_SCORE = "prediction_score"
_TARGETS = (per_class.precision, per_class.sensitivity, per_class.specificity)


def with_score(model: Predictions, score: Column, positive: int, notes: list[Note]) -> Predictions:
    """The score takes the place of any two columns of probabilities."""
    outputs = {name: each for name, each in model.outputs.items() if name != "probabilities"}
    is_probability = score.span[0] >= 0 and score.span[1] <= 1
    model = Predictions(outputs | {"score": score.numbers()}, model.facts)
    model = model.with_facts(is_probability=is_probability)
    if score.name != PYCARET_SCORE or not is_probability or "predicted" not in model:
        return model
    values, called = model["score"], model["predicted"] == positive
    others = values[~called]
    if not len(others) or (others.min() < 0.5 and others.max() <= values[called].min(initial=1)):
        return model  # it rises with the positive class already
    message = (
        f"{quoted(score.name)} is the probability of the predicted class, as PyCaret writes it. "
        "It was converted to the probability of the positive class."
    )
    notes.append(("score_converted", message))
    converted = model.with_outputs(score=np.where(called, values, 1 - values))
    return converted.with_facts(score_of_predicted=True)


def cut(model: Predictions, positive: int, threshold: float | None) -> Predictions:
    if threshold is None and "is_probability" in model:
        threshold = DEFAULT_THRESHOLD
    if threshold is None or "score" not in model:
        return model
    # Like a float32 score, a float32 threshold is the number that it prints as.
    threshold = float(str(threshold) if isinstance(threshold, np.floating) else threshold)
    model = model.with_facts(threshold=threshold)
    if "predicted" in model:
        return model
    is_second = model["score"] >= threshold if positive else model["score"] < threshold
    return model.with_outputs(predicted=is_second.view(np.int8)).with_facts(
        classes_from="threshold"
    )


def targets(given: Any) -> dict[str, float]:
    """`threshold_for`, by the measures' own names."""
    if not isinstance(given, Mapping | None):
        raise InputError(
            'threshold_for must map a measure to its least value, as in {"precision": 0.8}.'
        )
    names = {alias: each.name for each in _TARGETS for alias in (each.name, *each.aliases)}
    found = {}
    for written, least in (given or {}).items():
        name = names.get(str(written).strip().lower())
        if name is None or not isinstance(least, Real) or not 0 < float(least) <= 1:
            raise InputError(
                f"{option('threshold_for')} takes one of {listed([m.name for m in _TARGETS])} with "
                f"a value above 0 and at most 1, not {quoted(written)} with {least!r}."
            )
        found[name] = float(least)
    return found
