"""A model's score, the classes that it gives at a threshold, and the best threshold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats, blocks, ratio
from rbridge_metrics._core.counts import Counts, Ranking
from rbridge_metrics._core.measure import Measure, meant_by
from rbridge_metrics._core.summary import Predictions, present
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import PYCARET_SCORE
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._findings import Note
from rbridge_metrics._io.frames import as_threshold
from rbridge_metrics._spec import Spec, require_number
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.classes import per_class

DEFAULT_THRESHOLD = 0.5
MOST_THRESHOLDS = 100
_AT_THRESHOLDS = (
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "net_benefit",
    "net_benefit_at_prevalence",
)
_TARGETS = (per_class.precision, per_class.sensitivity, per_class.specificity)

Merit = Callable[[Counts], Floats]  # higher is better; NaN rules a cutoff out
_SLACK = 1e-12  # so that rounding neither breaks a tie nor misses a target met exactly


def with_score(model: Predictions, score: Column, positive: int, notes: list[Note]) -> Predictions:
    """The score takes the place of any two columns of probabilities."""
    is_probability = score.span[0] >= 0 and score.span[1] <= 1
    model = replace(model, probabilities=None, score=score.numbers(), is_probability=is_probability)
    if score.name != PYCARET_SCORE or not is_probability or model.predicted is None:
        return model
    values, called = score.numbers(), model.predicted == positive
    others = values[~called]
    if not len(others) or (others.min() < 0.5 and others.max() <= values[called].min(initial=1)):
        return model  # it rises with the positive class already
    notes.append(Note("score_converted", column=score.name))
    return replace(model, score=np.where(called, values, 1 - values), score_of_predicted=True)


def with_falling_score(model: Predictions, score: Column) -> Predictions:
    """From here on every score rises with the event. `as_given` turns it back for the reader."""
    return replace(model, score=0.0 - score.numbers(), low_is_positive=True)


def as_given(scores: Any, model: Predictions) -> Any:
    """From our scale to the user's, or back."""
    return 0.0 - scores if model.low_is_positive else scores


def chosen_thresholds(spec: Spec, names: tuple[str, ...]) -> dict[str, list[float]]:
    """The chosen thresholds of each model with a score, on the user's scale."""
    stated = spec.threshold
    if stated is None:
        return {}
    by_model = dict.fromkeys(names, stated)
    if isinstance(stated, Mapping):
        by_model = {str(name): each for name, each in stated.items()}
    if unknown := [name for name in by_model if name not in names]:
        raise InputError(
            f"{option('threshold')} names {quoted(unknown[0])}, which is not a model with a "
            f"score. {suggestion(unknown[0], names)}"
        )
    if lacking := [name for name in names if name not in by_model]:
        raise InputError(
            f"{option('threshold')} has none for {listed(lacking)}. Give one for every model."
        )

    def met_by_its_score(model: str, value: Any) -> float:
        return 0.0 - as_threshold(-value) if spec.is_low_positive(model) else as_threshold(value)

    chosen = {}
    for name in names:
        cuts = (met_by_its_score(name, cut) for cut in thresholds_in(by_model[name]))
        chosen[name] = list(dict.fromkeys(cuts))
    return chosen


def thresholds_in(given: Any) -> list[Any]:
    """One model's thresholds, of which the first decides the classes."""
    values = list(given) if isinstance(given, list | tuple | range) else [given]
    if getattr(given, "shape", ()):
        values = list(np.asarray(given))
    if not 1 <= len(values) <= MOST_THRESHOLDS:
        raise InputError(
            f"{option('threshold')} takes 1 to {MOST_THRESHOLDS} numbers, not {len(values):,}."
        )
    for value in values:
        require_number("threshold", value, optional=False)
    return values


def with_classes_cut(model: Predictions, positive: int, chosen: list[float] | None) -> Predictions:
    if chosen:
        model = replace(model, thresholds=tuple(as_given(each, model) for each in chosen))
    elif not model.is_probability:
        return model
    threshold = model.thresholds[0] if chosen else DEFAULT_THRESHOLD
    model = replace(model, threshold=threshold)
    if model.predicted is not None:
        return model
    is_second = (present(model.score) >= threshold) == bool(positive)
    return replace(model, predicted=is_second.view(np.int8), classes_from="threshold")


def at_each_threshold(sample: Sample, name: str) -> Iterator[tuple[Sample, list[Measure]]]:
    """The model as it would be with each chosen threshold alone, and the measures that it has."""
    model, task = sample.models[name], sample.task
    for threshold in model.thresholds:
        cut = replace(model, threshold=threshold, classes_from="threshold")
        if task.positive is not None:
            cut = with_classes_cut(
                replace(model, predicted=None), task.positive, [as_given(threshold, model)]
            )
        names = [each for each in _AT_THRESHOLDS if "benefit" not in each or 0 <= threshold < 1]
        measures = [task.measures[each] for each in names if each in task.measures]
        yield replace(sample, models={name: cut}), [m for m in measures if not m.lacks(cut)]


def thresholds_of(model: Predictions) -> list[float]:
    """On the user's scale, whether they were chosen or not."""
    default = [] if model.threshold is None else [model.threshold]
    return [as_given(each, model) for each in model.thresholds or default]


def threshold_targets(given: Any) -> dict[str, float]:
    """`threshold_for`, by the measures' own names."""
    if not isinstance(given, Mapping | None):
        raise InputError(
            f"{option('threshold_for')} must map a measure to its least value, as in "
            f"{option('threshold_for', {'precision': 0.8})}."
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
