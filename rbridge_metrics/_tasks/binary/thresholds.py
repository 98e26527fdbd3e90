"""A model's score, the classes that it gives at a threshold, and the best threshold."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats, blocks, ratio
from rbridge_metrics._core.confusion import Counts
from rbridge_metrics._core.measure import Measure, meant_by
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Predictions
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.spec import PYCARET_SCORE, Spec, thresholds_in
from rbridge_metrics._errors import InputError, Note, listed, option, quoted, suggestion
from rbridge_metrics._io.frames import as_threshold
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.task import lost_names_advice

DEFAULT_THRESHOLD = 0.5
_TARGETS = (per_class.precision, per_class.sensitivity, per_class.specificity)

Merit = Callable[[Counts], Floats]  # higher is better; NaN rules a cutoff out
_SLACK = 1e-12  # so that rounding neither breaks a tie nor misses a target met exactly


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


def with_falling_score(model: Predictions, score: Column) -> Predictions:
    """From here on every score rises with the event. `as_given` turns it back for the reader."""
    return model.with_outputs(score=0.0 - score.numbers()).with_facts(low_is_positive=True)


def as_given(scores: Any, model: Predictions) -> Any:
    """From our scale to the user's, or back."""
    return 0.0 - scores if "low_is_positive" in model else scores


def chosen_thresholds(request: Spec, names: tuple[str, ...]) -> dict[str, list[float]]:
    """The chosen thresholds of each model with a score, on the user's scale."""
    given = request.threshold
    if given is None:
        return {}
    by_model = dict.fromkeys(names, given)
    if isinstance(given, Mapping):
        by_model = {str(name): each for name, each in given.items()}
    if unknown := [name for name in by_model if name not in names]:
        raise InputError(
            f"{option('threshold')} names {quoted(unknown[0])}, which is not a model with a "
            f"score. {suggestion(unknown[0], names)}"
        )
    if lacking := [name for name in names if name not in by_model]:
        raise InputError(
            f"{option('threshold')} has none for {listed(lacking)}. Give one for every model."
        )

    def met_by_its_score(value: Any) -> float:
        return 0.0 - as_threshold(-value) if request.low_is_positive else as_threshold(value)

    return {
        name: list(dict.fromkeys(map(met_by_its_score, thresholds_in(by_model[name]))))
        for name in names
    }


def with_classes_cut(model: Predictions, positive: int, chosen: list[float] | None) -> Predictions:
    if chosen:
        model = model.with_facts(thresholds=[as_given(each, model) for each in chosen])
    elif "is_probability" not in model:
        return model
    threshold = model["thresholds"][0] if chosen else DEFAULT_THRESHOLD
    model = model.with_facts(threshold=threshold)
    if "predicted" in model:
        return model
    is_second = model["score"] >= threshold if positive else model["score"] < threshold
    return model.with_outputs(predicted=is_second.view(np.int8)).with_facts(
        classes_from="threshold"
    )


def thresholds_of(model: Predictions) -> list[float]:
    """On the user's scale, whether they were chosen or not."""
    default = [model["threshold"]] if "threshold" in model else []
    return [as_given(each, model) for each in model.facts.get("thresholds", default)]


def with_own_threshold(model: Predictions, name: str, positive: int) -> Predictions:
    """Stacked models with a threshold each are cut once they have been parted, and have names."""
    return (
        with_classes_cut(model, positive, model["by_model"][name]) if "by_model" in model else model
    )


def threshold_targets(given: Any) -> dict[str, float]:
    """`threshold_for`, by the measures' own names."""
    if not isinstance(given, Mapping | None):
        raise InputError(
            'threshold_for must map a measure to its least value, as in {"precision": 0.8}.'
            + lost_names_advice()
        )
    found = {}
    for written, least in (given or {}).items():
        target = meant_by(written, _TARGETS)
        if target is None or not isinstance(least, Real) or not 0 < float(least) <= 1:
            raise InputError(
                f"{option('threshold_for')} takes one of {listed([m.name for m in _TARGETS])} with "
                f"a value above 0 and at most 1, not {quoted(written)} with {least!r}."
            )
        found[target.name] = float(least)
    return found


def best_cutoff(ranking: Ranking, merit: Merit) -> float:
    """NaN when every cutoff is ruled out."""
    merits = np.concatenate([merit(ranking.counts(part)) for part in blocks(len(ranking.scores))])
    if np.isnan(merits).all():
        return np.nan
    best = np.nanmax(merits)
    return float(ranking.scores[np.argmax(merits >= best - _SLACK * abs(best))])


def reaching(required: Measure, least: float) -> Merit:
    """The most sensitive cutoff that meets the target; for a sensitivity, the most specific."""
    goal = per_class.specificity if required is per_class.sensitivity else per_class.sensitivity
    return lambda c: np.where(required(c) >= least - _SLACK, goal(c), np.nan)


def cost_per_row(c: Counts, costs: Floats, positive: int) -> Floats:
    yes, no = positive, 1 - positive
    paid = c.tp * costs[yes, yes] + c.fn * costs[yes, no]
    return ratio(paid + c.fp * costs[no, yes] + c.tn * costs[no, no], c.n)
