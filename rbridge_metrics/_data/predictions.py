"""From checked columns to a Problem and each model's Predictions."""

from dataclasses import dataclass, field, replace

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.problem import Outcomes, Predictions, Problem
from rbridge_metrics._core.summaries import present
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Note
from rbridge_metrics._data.task import is_regression
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._tasks.classes.costs import cost_matrix
from rbridge_metrics._tasks.classes.levels import Classes, settle_classes, settle_positive

DEFAULT_THRESHOLD = 0.5
ROUNDED_SUM = 0.020001  # probabilities printed to two decimals miss 1 by about this much
_EXACT_SUM = 1e-4


@dataclass(frozen=True)
class Posed:
    problem: Problem
    truth: Outcomes
    models: dict[str, Predictions]
    notes: tuple[Note, ...] = ()
    probability_columns: dict[str, list[Column]] = field(default_factory=dict)
    positive_because: str | None = None


def pose(request: Request, columns: Roles[Column]) -> Posed:
    if is_regression(request, columns):
        models = {n: Predictions(present(m.predicted).numbers()) for n, m in columns.models.items()}
        return Posed(Problem("regression"), columns.truth.numbers(), models)
    classes = settle_classes(request, columns)
    costs = None
    if request.costs is not None:
        costs = cost_matrix(request.costs, classes.levels, request.levels is not None)
    if len(classes.levels) > 2:
        return _multiclass(request, columns, classes, costs)
    if request.task == "multiclass":
        raise InputError(
            f"Only the classes {listed(classes.levels)} occur. List the others in "
            f"{option('levels')}, or pass {option('task', 'binary')}."
        )
    return _binary(request, columns, classes, costs)


def _multiclass(
    request: Request, columns: Roles[Column], classes: Classes, costs: Floats | None
) -> Posed:
    binary_only = [
        option(name)
        for name in ("score", "positive", "threshold", "prevalence")
        if getattr(request, name) is not None
    ] + ([option("task", "binary")] if request.task == "binary" else [])
    if binary_only:
        raise InputError(
            f"{binary_only[0]} is for two classes, but there are {len(classes.levels):,}: "
            f"{listed(classes.levels)}. Mend any stray label, or evaluate all classes with "
            f"{option('predicted')} or {option('probabilities')} alone."
        )
    notes, models = list(classes.notes), {}
    for name in columns.models:
        predicted, table = classes.predicted.get(name), None
        if name in classes.probabilities:
            table = _probability_matrix(name, classes.probabilities[name], notes)
        models[name] = _highest_wins(Predictions(predicted, probabilities=table), table)
    problem = Problem("multiclass", classes.levels, costs=costs)
    return Posed(problem, classes.truth, models, tuple(notes), classes.probabilities)


def _binary(
    request: Request, columns: Roles[Column], classes: Classes, costs: Floats | None
) -> Posed:
    scores = {name: m.score for name, m in columns.models.items() if m.score is not None}
    positive, because, cautions = settle_positive(
        request.positive, classes.levels, list(scores.values())
    )
    notes, models = [*classes.notes, *cautions], {}
    for name in columns.models:
        predicted, score = classes.predicted.get(name), scores.get(name)
        table = None
        if name in classes.probabilities:
            table = _probability_matrix(name, classes.probabilities[name], notes)
            score = classes.probabilities[name][positive]
        model = _scored(predicted, score)
        if request.threshold is None:
            model = _highest_wins(model, table)
        models[name] = _cut(model, positive, request.threshold)
    threshold = _threshold(request.threshold, list(models.values()))
    problem = Problem("binary", classes.levels, positive, threshold, costs, request.prevalence)
    return Posed(problem, classes.truth, models, tuple(notes), classes.probabilities, because)


def _scored(predicted: Codes | None, score: Column | None) -> Predictions:
    if score is None:
        return Predictions(predicted)
    is_probability = score.span[0] >= 0 and score.span[1] <= 1
    return Predictions(predicted, score.numbers(), score_is_probability=is_probability)


def _highest_wins(model: Predictions, table: Floats | None) -> Predictions:
    if model.predicted is not None or table is None:
        return model
    return replace(model, predicted=table.argmax(axis=1), classes_from="highest")


def _cut(model: Predictions, positive: int, threshold: float | None) -> Predictions:
    if threshold is None and model.score_is_probability:
        threshold = DEFAULT_THRESHOLD
    if model.predicted is not None or model.score is None or threshold is None:
        return model
    is_second_level = model.score >= threshold if positive else model.score < threshold
    return replace(model, predicted=is_second_level.view(np.int8), classes_from="threshold")


def _threshold(stated: float | None, models: list[Predictions]) -> float | None:
    scored = [model for model in models if model.score is not None]
    if stated is None:
        return DEFAULT_THRESHOLD if any(m.score_is_probability for m in scored) else None
    if not scored:
        raise InputError(f"{option('threshold')} needs a {option('score')} to cut.")
    return float(stated)


def _probability_matrix(model: str, columns: list[Column], notes: list[Note]) -> Floats:
    for column in columns:
        values = column.numbers()
        if column.span[0] < 0 or column.span[1] > 1:
            raise column.fault(
                (values < 0) | (values > 1),
                "outside 0 to 1",
                "Pass probabilities, not percentages or logits.",
            )
    matrix = np.column_stack([column.numbers() for column in columns])
    sums = matrix.sum(axis=1)
    off = np.abs(sums - 1)
    wrong = off > ROUNDED_SUM
    if wrong.any():
        raise InputError(
            f"{option('probabilities')} must sum to 1 in every row, but at "
            f"{columns[0].where(wrong)} they sum to {sums[wrong][0]:.4g} ({wrong.sum():,} such "
            "rows). Is a class's column left out? Otherwise divide each row by its sum."
        )
    if off.max() > _EXACT_SUM:
        message = (
            f"The probabilities of {quoted(model)} miss a sum of 1 by up to {off.max():.2g}, as "
            "rounded ones do. They are used as given."
        )
        notes.append(("rounded_probabilities", message))
    return matrix
