"""Sorts the arguments by the part that each column plays: truth, a model's output, or a key.

A *key* is any other column that matters, such as the split, the id or the weights.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._phrases import IN_R, counted, listed, option, quoted, suggestion
from rbridge_metrics._spec import KEYS, Spec, as_list

MOST_MODELS = 100

PYCARET_SCORE = "prediction_score"
PYCARET_LABEL = "prediction_label"

KEY_NAMES: dict[str, Any] = {"split": "split", "by": "group", "fold": "fold"}  # in results
ROUNDED_SUM = 0.020001  # probabilities printed to two decimals miss 1 by about this much

Given = TypeVar("Given")
Changed = TypeVar("Changed")


@dataclass(frozen=True)
class ModelParts(Generic[Given]):
    """One model's columns."""

    predicted: Given | None = None
    score: Given | None = None
    # By heading; the columns of a bare array have their positions.
    probabilities: dict[str | int, Given] = field(default_factory=dict)
    grade: Given | None = None
    # In place of the score: one for each horizon, in the user's order.
    risks: tuple[Given, ...] = ()

    @property
    def outputs(self) -> list[Given]:
        """The columns that the model itself gave."""
        given = [self.predicted, self.score, *self.probabilities.values(), *self.risks]
        return [part for part in given if part is not None]


@dataclass(frozen=True)
class Roles(Generic[Given]):
    """Every column by its role: first as the user gave it, by name or as an array, then as a
    Column.
    """

    truth: Given
    models: dict[str, ModelParts[Given]]
    keys: dict[str, Given]
    several: dict[str, list[Given]] = field(default_factory=dict)  # keys given as several columns

    def map(self, change: Callable[[str, Given], Changed]) -> "Roles[Changed]":
        """Change every part, given the argument that it came from."""

        def of_model(model: ModelParts[Given]) -> ModelParts[Changed]:
            return ModelParts(
                predicted=None if model.predicted is None else change("predicted", model.predicted),
                score=None if model.score is None else change("score", model.score),
                probabilities={
                    heading: change("probabilities", part)
                    for heading, part in model.probabilities.items()
                },
                grade=None if model.grade is None else change("grade", model.grade),
                risks=tuple(change("score", part) for part in model.risks),
            )

        return Roles(
            change("truth", self.truth),
            {name: of_model(model) for name, model in self.models.items()},
            {argument: change(argument, part) for argument, part in self.keys.items()},
            {key: [change(key, part) for part in parts] for key, parts in self.several.items()},
        )

    def __iter__(self) -> Iterator[tuple[str, Given]]:
        """Yield every part, with the argument that it came from."""
        parts: list[tuple[str, Given]] = []
        self.map(lambda argument, part: parts.append((argument, part)))
        return iter(parts)


class _Risks(NamedTuple):
    """One model's columns, where it has one for each of several horizons."""

    by_horizon: tuple[Any, ...]


def assign_roles(spec: Spec) -> Roles[Any]:
    """Sort the arguments into the truth, the models and the keys."""
    if spec.truth is None:
        raise InputError(
            f"Say what was observed with {option('truth')}. For a ready-made confusion matrix, "
            f"say where its truth is: {option('truth_in', 'rows')} or "
            f"{option('truth_in', 'columns')}."
        )
    if spec.score is not None and spec.probabilities is not None:
        raise InputError(f"Pass either {option('score')} or {option('probabilities')}, not both.")
    are_names = spec.data is not None
    predicted = _models("predicted", spec.predicted, are_names)
    scores = _scores(spec, are_names)
    tables = _probability_tables(spec.probabilities, are_names)
    if not (predicted or scores or tables):
        raise InputError(
            f"There is nothing to evaluate. Pass {option('predicted')}, {option('score')} or "
            f"{option('probabilities')}."
        )
    if isinstance(spec.predicted, Mapping) and not _names_models(spec):
        scores, tables = _renamed(scores, list(predicted)), _renamed(tables, list(predicted))
    elif not isinstance(spec.predicted, Mapping):
        predicted = _renamed(predicted, list(scores or tables))
    # The first model is the baseline. The argument that names the most gives the order, and a
    # model without classes may keep its place in `predicted` with None.
    fullest = max(predicted, scores, tables, key=len)
    names = list({**fullest, **predicted, **scores, **tables})
    grades = _grades(spec, names)
    models = {}
    for name in names:
        score = scores.get(name)
        models[name] = ModelParts(
            predicted=predicted.get(name),
            score=None if isinstance(score, _Risks) else score,
            probabilities=tables.get(name, {}),
            grade=grades[name],
            risks=score.by_horizon if isinstance(score, _Risks) else (),
        )
        if not models[name].outputs:
            raise InputError(f"The model {quoted(name)} has no predictions. Give some, or drop it.")
    if spec.model is not None and len(models) > 1:
        raise InputError(
            f"With {option('model')}, the models are stacked in one column of predictions, "
            f"but several were given: {listed(list(models))}."
        )
    keys, several = _keys(spec)
    return Roles(truth=spec.truth, models=models, keys=keys, several=several)


def _scores(spec: Spec, are_names: bool) -> dict[str, Any]:
    """Return each model's score or, if it has a column for each horizon, its `_Risks`."""
    given = spec.score
    if spec.horizons and not are_names and isinstance(given, np.ndarray) and given.ndim == 2:
        given = {SOLE_MODEL: given}
    if spec.time is None or not isinstance(given, Mapping):
        return _models("score", given, are_names)

    scores = {}
    for name, part in given.items():
        columns = _columns_in(part, are_names)
        if len(columns) not in (1, len(spec.horizons)) or not columns:
            raise InputError(
                f"{option('score')} gives {quoted(name)} {counted(len(columns), 'column')}, for "
                f"{counted(len(spec.horizons) or 1, 'horizon')}. Give it one for each "
                f"{option('horizon')}, in the same order, or one alone that ranks at all of them."
            )
        scores[name] = _Risks(tuple(columns)) if len(columns) > 1 else columns[0]
    return _models("score", scores, are_names)


def _columns_in(given: Any, are_names: bool) -> list[Any]:
    """Return the columns of a list, a mapping or a table. Anything else is one column."""
    if isinstance(given, Mapping):
        return list(given.values())
    if are_names:
        return list(given) if _is_list(given) else [given]
    if not _is_table(given):
        return [given]
    if _is_list(given) and len(given) <= len(given[0]):  # columns, and not a list of rows
        return list(given)
    table = as_pandas(given)
    if isinstance(table, pd.DataFrame):
        return [column for _, column in table.items()]
    return list(np.asarray(table).T)  # without an index, which would have to match the truth's


def _keys(spec: Spec) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Return the keys that are one column, and the groups or folds that are several.

    The centres of `pool` are the first column of groups.
    """
    keys = {key: getattr(spec, key) for key in KEYS if getattr(spec, key) is not None}
    several: dict[str, list[Any]] = {}
    if spec.data is None:
        if spec.pool is not None and "by" in keys and keys["by"] is not spec.pool:
            several["by"] = [_named(spec.pool, "pool"), _named(keys.pop("by"), "by")]
        elif spec.pool is not None:
            keys["by"] = spec.pool
        return keys, several

    if spec.pool is not None:
        if not isinstance(spec.pool, str):
            raise InputError(f"{option('pool')} must name one column, which has each row's centre.")
        keys["by"] = [spec.pool, *as_list(keys.get("by", []))]
    for key in ("by", "fold"):
        if _is_list(keys.get(key)) and all(isinstance(name, str) for name in keys[key]):
            names = list(dict.fromkeys(keys.pop(key)))
            if len(names) == 1:
                keys[key] = names[0]
            elif names:
                several[key] = names
    return keys, several


def _named(values: Any, otherwise: str) -> Any:
    """Return values with a name, by which the groups of several columns are told apart."""
    return values if _name(values) else as_series(otherwise, values).rename(otherwise)


def _grades(spec: Spec, models: list[str]) -> dict[str, Any]:
    """Return each model's grades, or None for one that has none."""
    if not isinstance(spec.grade, Mapping):
        return dict.fromkeys(models, spec.grade)
    given = {str(name): part for name, part in spec.grade.items()}
    if spec.model is not None:  # the names are those of the models stacked in one column
        if not all(isinstance(part, str) for part in given.values()) or len({*given.values()}) != 1:
            raise InputError(
                f"With {option('model')}, the grades are stacked as the predictions are, so "
                f"{option('grade')} must name the same column for each model."
            )
        return dict.fromkeys(models, next(iter(given.values())))
    for name in given:
        if name not in models:
            raise InputError(
                f"{option('grade')} names {quoted(name)}, which is not a model. "
                + suggestion(name, models)
            )
    return dict.fromkeys(models) | given


def _names_models(spec: Spec) -> bool:
    """Return whether the scores or probabilities are given by the names of their models."""
    tables = spec.probabilities
    return isinstance(spec.score, Mapping) or (
        isinstance(tables, Mapping) and any(map(_is_table, tables.values()))
    )


def _renamed(parts: dict[str, Given], names: list[str]) -> dict[str, Given]:
    """Return the parts under these names. That pairs the n-th classes with the n-th score."""
    if not parts or not names:
        return parts
    if len(parts) != len(names):
        raise InputError(
            f"{option('predicted')} is paired with the scores by position, but one gives "
            f"{len(parts)} and the other {len(names)} models. Give as many of each."
        )
    return dict(zip(names, parts.values(), strict=True))


def _models(argument: str, given: Any, are_names: bool) -> dict[str, Any]:
    """Return each model's column, by name. With `are_names`, the parts are names of
    columns of `data`.
    """
    if given is None:
        return {}
    given = as_pandas(given)
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif are_names:
        pairs = [(name, name) for name in (given if _is_list(given) else [given])]
    elif isinstance(given, pd.DataFrame):
        pairs = list(given.items())
    elif isinstance(given, list | tuple) and given and _is_vector(given[0]):
        pairs = [
            (_name(values) or f"model {number}", values)
            for number, values in enumerate(given, start=1)
        ]
    else:
        pairs = [(_name(given) or SOLE_MODEL, given)]
    if are_names and not all(isinstance(part, str | int | _Risks | None) for _, part in pairs):
        raise not_a_column_name(argument)
    models = {str(name): part for name, part in pairs}
    if len(models) < len(pairs):
        raise InputError(
            f"{option(argument)} names a model twice: {listed([name for name, _ in pairs])}."
        )
    return models


def not_a_column_name(argument: str) -> InputError:
    """Return the error for values that are passed beside `data`."""
    if IN_R.get():
        return InputError(f"{argument} must name a column, or have a value for each row.")
    return InputError(
        f"When data is given, {argument} names a column of it. To pass values, leave data out."
    )


def _probability_tables(given: Any, are_names: bool) -> dict[str, dict[str | int, Any]]:
    """Return each model's columns of probabilities."""
    if given is None:
        return {}
    if isinstance(given, Mapping) and any(map(_is_table, given.values())):
        return {str(name): _table(table, are_names) for name, table in given.items()}
    return {SOLE_MODEL: _table(given, are_names)}


def _table(given: Any, are_names: bool) -> dict[str | int, Any]:
    """Return one model's columns of probabilities, by heading or else by position."""
    given = as_pandas(given)
    if isinstance(given, pd.DataFrame) and given.columns.has_duplicates:
        twice = given.columns[given.columns.duplicated()][0]
        raise InputError(f"{option('probabilities')} has two columns named {quoted(twice)}.")
    if isinstance(given, Mapping):
        table: dict[str | int, Any] = {str(label): part for label, part in given.items()}
    elif are_names:
        table = {str(name): name for name in (given if _is_list(given) else [given])}
    elif isinstance(given, pd.DataFrame) and not isinstance(given.columns, pd.RangeIndex):
        table = {str(heading): part for heading, part in given.items()}
    elif _is_table(given):
        table = dict(enumerate(part for _, part in pd.DataFrame(given).items()))
        if not isinstance(given, pd.DataFrame):
            table = {position: part.to_numpy() for position, part in table.items()}
    else:
        table = {}
    if len(table) < 2:
        raise InputError(
            f"{option('probabilities')} needs one column per class. "
            f"The probability of the positive class alone goes in {option('score')}."
        )
    return table


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple | pd.Index)


def _is_vector(given: Any) -> bool:
    return hasattr(given, "__len__") and not isinstance(given, str | bytes) and len(given) > 1


def _is_table(given: Any) -> bool:
    """Return whether it stands for several columns."""
    if isinstance(given, Mapping) or len(getattr(given, "shape", ())) == 2:
        return True
    return (
        _is_list(given) and len(given) > 0 and (isinstance(given[0], str) or np.ndim(given[0]) > 0)
    )


def _name(values: Any) -> str | None:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else None
