"""Reads the models of two classes: which class is the event, and each model's score and classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._data.coding import code_key
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import Finder, is_number, likeness
from rbridge_metrics._data.roles import MOST_MODELS, PYCARET_SCORE, Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import option, quoted, suggestion
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary import grades
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.binary.thresholds import chosen_thresholds, with_classes_cut
from rbridge_metrics._tasks.classes.headings import PREFIXES, class_in
from rbridge_metrics._tasks.classes.levels import CodedClasses, find_class
from rbridge_metrics._tasks.classes.task import read_model, with_likeliest_classes


class PositiveClass(NamedTuple):
    """Which class is the event."""

    code: int
    because: str  # for the report
    cautions: list[Note]


class BinaryModels(NamedTuple):
    """The models of two classes, with what the task must know of how they were given."""

    models: dict[str, BinaryPredictions]
    positive: PositiveClass
    without_decision: tuple[str, ...]  # those with neither classes nor a chosen threshold
    stacked_thresholds: dict[str, list[float]]  # of models that share a column, by their names


def read_models(
    spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
) -> BinaryModels:
    """Return each model's predictions. Any findings about them are added to `notes`."""
    scores = {
        name: model.score for name, model in columns.models.items() if model.score is not None
    }
    falling = _falling_models(spec, columns, list(scores))
    rising_scores = [column for name, column in scores.items() if name not in falling]
    positive = settle_positive(spec.positive, classes.levels, rising_scores)
    notes += positive.cautions
    scores |= {name: by_class[positive.code] for name, by_class in classes.probabilities.items()}
    _require_scores(spec, has_scores=bool(scores))

    scored_models = _model_names(columns, list(scores))
    thresholds = chosen_thresholds(spec, scored_models)
    # Models in one column can have thresholds of their own only once they have been parted.
    is_cut_later = "model" in columns.keys and isinstance(spec.threshold, Mapping)

    models = {}
    for name, given in columns.models.items():
        model = read_model(BinaryPredictions, name, classes, notes)
        if spec.threshold is None:
            model = with_likeliest_classes(model)
        if name in falling:
            model = replace(model, score=0.0 - scores[name].numbers(), low_is_positive=True)
        elif name in scores:
            model = _with_score(model, scores[name], positive.code, notes)
        if name in scores and not is_cut_later:
            first_in_column = _model_names(columns, [name])[0]
            model = with_classes_cut(model, positive.code, thresholds.get(first_in_column))
        if given.grade is not None:
            model = grades.with_grades(model, given.grade, grades.owners(spec.grade, scored_models))
        models[name] = replace(model, prevalence=spec.prevalence, level=spec.conf_level)

    undecided = [] if thresholds else [name for name in scores if name not in classes.predicted]
    return BinaryModels(
        models=models,
        positive=positive,
        without_decision=_model_names(columns, undecided),
        stacked_thresholds=thresholds if is_cut_later else {},
    )


def settle_positive(stated: Any, levels: tuple[str, ...], scores: list[Column]) -> PositiveClass:
    """Return the class that is `stated`, that a score is named for, or that is 1 or true."""
    find = Finder(levels)
    column_named_for = _columns_named_for_classes(scores, find)

    if stated is not None:
        # A word in a longer name is enough for a caution, though not to choose the event by.
        words = [level for level in levels if not is_number(level)]
        for column in scores:
            if label := class_in(column.name or "", words):
                column_named_for.setdefault(levels.index(label), column.name or "")
        positive = find_class("positive", stated, levels, find)
        other = 1 - positive
        if other not in column_named_for:
            return PositiveClass(positive, "as given", [])
        caution = Note(
            "score_names_other_class",
            column=column_named_for[other],
            other=levels[other],
            positive=levels[positive],
        )
        return PositiveClass(positive, "as given", [caution])

    if len(column_named_for) == 1:
        return PositiveClass(next(iter(column_named_for)), "the score column is named for it", [])
    if not column_named_for and sorted(map(likeness, levels)) == ["0", "1"]:
        code = find_class("positive", 1, levels, find)
        return PositiveClass(code, "the labels are 0/1 or false/true", [])
    raise InputError(
        f"Which class is the event? Pass {option('positive', levels[0])} or "
        f"{option('positive', levels[1])}. It is never guessed: caret takes the first level and "
        "ROCR the last."
    )


def _columns_named_for_classes(scores: list[Column], find: Finder) -> dict[int, str]:
    """Return, by a class's code, the name of a score that is a prefix and that class."""
    names = {}
    for column in scores:
        for prefix in PREFIXES:
            if column.name and column.name.startswith(prefix):
                code = find(column.name.removeprefix(prefix))
                if code is not None:
                    names[code] = column.name
    return names


def _with_score(
    model: BinaryPredictions, column: Column, positive: int, notes: list[Note]
) -> BinaryPredictions:
    """Return the model with this score, which takes the place of any columns of probabilities."""
    score = column.numbers()
    is_probability = column.span[0] >= 0 and column.span[1] <= 1
    model = replace(model, probabilities=None, score=score, is_probability=is_probability)
    if column.name != PYCARET_SCORE or not is_probability or model.predicted is None:
        return model

    # PyCaret's score is the probability of whichever class it predicted, unless it was converted.
    is_called_positive = model.predicted == positive
    of_others = score[~is_called_positive]
    if not len(of_others):
        return model
    if of_others.min() < 0.5 and of_others.max() <= score[is_called_positive].min(initial=1):
        return model  # it rises with the positive class already
    notes.append(Note("score_converted", column=column.name))
    of_event = np.where(is_called_positive, score, 1 - score)
    return replace(model, score=of_event, score_of_predicted=True)


def _require_scores(spec: Spec, has_scores: bool) -> None:
    """Raise InputError if an argument that is about a score has none to apply to."""
    if spec.low_is_positive and spec.probabilities is not None:
        raise InputError(
            f"{option('low_is_positive')} is for a {option('score')}. Each column of "
            f"{option('probabilities')} rises with its own class, so leave it out."
        )
    if has_scores:
        return
    if spec.threshold is not None:
        raise InputError(f"{option('threshold')} needs a {option('score')} to cut.")
    if spec.threshold_for is not None and spec.threshold_for != {}:
        raise InputError(f"{option('threshold_for')} needs a {option('score')} to cut.")
    for name in ("low_is_positive", "grade"):
        if getattr(spec, name) is not None:
            raise InputError(f"{option(name)} needs a {option('score')}.")


def _falling_models(spec: Spec, columns: Roles[Column], scored: list[str]) -> list[str]:
    """Return the columns of scores in which a low one means the event."""
    if not isinstance(spec.low_is_positive, tuple):
        return scored if spec.low_is_positive else []
    models = _model_names(columns, scored)
    for name in spec.low_is_positive:
        if name not in models and scored:
            raise InputError(
                f"{option('low_is_positive')} names {quoted(name)}, which is not a model with a "
                f"score. {suggestion(name, models)}"
            )
    if "model" not in columns.keys:
        return [name for name in scored if spec.is_low_positive(name)]
    if not all(map(spec.is_low_positive, models)):
        raise InputError(
            f"With {option('model')}, one column holds every model's scores, so they must all fall "
            f"or all rise. Give each model a column of its own in {option('score')}."
        )
    return scored


def _model_names(columns: Roles[Column], prediction_columns: list[str]) -> tuple[str, ...]:
    """Return the models in these columns. In a long layout, one column holds them all."""
    if not prediction_columns or "model" not in columns.keys:
        return tuple(prediction_columns)
    return code_key(columns.keys["model"], MOST_MODELS).labels
