"""Reads the text of a flag as an argument. `_spec.py` gives each argument one of these forms."""

import csv
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, quoted
from rbridge_metrics._spec import ARGUMENTS, Form

_EVERY_MODEL = "*"


def items(text: str) -> list[str]:
    """Return the items of `a,b,c`. An item that holds a comma goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def all_items(texts: list[str]) -> list[str]:
    return [item for text in texts for item in items(text)]


def _assignments(flag: str, example: str, texts: list[str]) -> dict[str, float]:
    """Return the numbers of `name=1,other=2` by their names."""
    assigned = {}
    for item in all_items(texts):
        name, _, value = item.rpartition("=")
        try:
            assigned[name.strip()] = float(value if name else "")
        except ValueError:
            raise InputError(
                f"{flag} cannot read {quoted(item)}. Write it like {example}."
            ) from None
    return assigned


def costs_in(texts: list[str]) -> dict[tuple[str, ...], float]:
    costs = _assignments("--costs", "yes:no=5", texts)
    if any(pair.count(":") != 1 for pair in costs):
        raise InputError("--costs takes TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1.")
    return {tuple(pair.split(":")): cost for pair, cost in costs.items()}


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _thresholds(texts: list[str]) -> Any:
    """Return the thresholds, by model if they name one. A flag has one, as 0,5 may mean a half."""
    by_model: dict[str, list[float]] = {}
    for text in texts:
        model, _, value = text.rpartition("=")
        try:
            by_model.setdefault(model.strip(), []).append(float(value))
        except ValueError:
            raise InputError(
                f"--threshold cannot read {quoted(text)}. Write it like 0.2 or MODEL=0.2, and "
                "repeat the flag for several."
            ) from None
    if "" in by_model and len(by_model) > 1:
        raise InputError("Name the model in every --threshold, as in MODEL=0.2, or in none.")
    return _one_or_all(by_model[""]) if "" in by_model else by_model


def _grades(texts: list[str]) -> Any:
    """Return one column for all models, or else a column for each."""
    by_model = {}
    for text in texts:
        model, sign, column = text.partition("=")
        if sign:
            by_model[model] = column
    if len(texts) > 1 and len(by_model) < len(texts):
        raise InputError("Give --grade one column, or repeat it as MODEL=COLUMN.")
    return by_model or texts[0]


def _methods(texts: list[str]) -> Any:
    """Return one method for all measures, or else a method for each."""
    by_measure = {}
    for item in all_items(texts):
        measure, _, method = item.partition("=")
        by_measure[measure] = method
    is_one_bare_name = list(by_measure.values()) == [""]
    return texts[0] if is_one_bare_name else by_measure


def _probabilities(texts: list[str]) -> Any:
    """Return one model's columns, or else the columns of each model."""
    columns = items(texts[0])
    # If only the first of several has a `=`, that is no part of a heading such as P(y=a).
    names_its_model = (
        len(columns) > 1 and [column for column in columns if "=" in column] == columns[:1]
    )
    if len(texts) == 1 and not names_its_model:
        return columns
    named = {name: items(rest) for name, _, rest in (text.partition("=") for text in texts)}
    if len(named) < len(texts) or not all(named.values()):
        raise InputError(
            "Give --probabilities one list of columns, a,b,c, or repeat it as NAME=a,b,c with "
            "another name for each model."
        )
    return named


def _horizons(texts: list[str]) -> Any:
    """Return one horizon or several. A flag has one, as 0,5 may mean a half."""
    try:
        return _one_or_all([float(text) for text in texts])
    except ValueError:
        raise InputError(
            f"--horizon cannot read {listed(texts)}. Write one number, and repeat the flag for "
            "several."
        ) from None


def _scores(texts: list[str]) -> Any:
    """Return each model's column or, if some are written MODEL=a,b,c, its columns by its name."""
    by_model: dict[str, Any] = {}
    for text in texts:
        model, _, columns = text.partition("=")
        if len(items(columns)) > 1:
            by_model[model] = items(columns)
        else:
            by_model[text] = text
    if not any(isinstance(columns, list) for columns in by_model.values()):
        return texts
    if len(by_model) < len(texts):
        raise InputError("--score names a model twice. Give each a name of its own.")
    return by_model


class Reader(NamedTuple):
    parsed_as: Any  # the type that the parser makes of the flag
    read: Callable[[Any], Any]  # turns that into the argument


FORMS: dict[Form, Reader] = {
    "text": Reader(str, str),
    "number": Reader(float, float),
    "numbers": Reader(list[str], _horizons),
    "whole": Reader(int, int),
    "repeated or model=a,b,c": Reader(list[str], _scores),
    "repeated": Reader(list[str], list),
    "one or repeated": Reader(list[str], _one_or_all),
    "a,b,c": Reader(str, items),
    "repeated a,b,c": Reader(list[str], all_items),
    "repeated or a,b,c": Reader(
        list[str], lambda texts: texts if len(texts) > 1 else items(texts[0])
    ),
    "switch or repeated": Reader(list[str], lambda names: True if _EVERY_MODEL in names else names),
    "name=text": Reader(list[str], _methods),
    "name=number": Reader(list[str], partial(_assignments, "--threshold-for", "precision=0.8")),
    "model=a,b,c": Reader(list[str], _probabilities),
    "model=column": Reader(list[str], _grades),
    "model=number": Reader(list[str], _thresholds),
    "pair=number": Reader(list[str], costs_in),
}


def with_switches(tokens: list[str]) -> list[str]:
    """Give a value to each flag that may stand alone and does. The input's path is no value."""
    forms = {"--" + name.replace("_", "-"): argument.form for name, argument in ARGUMENTS.items()}
    completed = []
    for token, following in zip(tokens, [*tokens[1:], "-"], strict=False):
        is_switch = forms.get(token) == "switch or repeated"
        if is_switch and (following.startswith("-") or os.path.exists(following)):  # noqa: PTH110
            token = f"{token}={_EVERY_MODEL}"
        completed.append(token)
    return completed
