"""Settle the classes, their order and the positive one."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.columns import (
    GLANCE,
    Coded,
    Column,
    Finder,
    as_number,
    code_labels,
    declared_order,
    has_fractions,
    in_order,
    is_logical,
    is_number,
    likeness,
    lookalikes,
    text_of,
)
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import Spec

MOST_CLASSES = 2000
_TOO_MANY = "Is it an id or a measurement rather than a class?"
# What tidymodels, mlr3 and people put before a class's name to head its probability.
PREFIXES = (".pred_", "", "pred_", "p_", "p.", "prob_", "prob.", "proba_", "probability_")
_BARE_PREFIXES = ("X", "p", "class_")


@dataclass(frozen=True)
class CodedClasses:
    levels: tuple[str, ...]
    truth: Codes
    predicted: dict[str, Codes]
    probabilities: dict[str, list[Column]]  # in the order of `levels`
    notes: tuple[Note, ...]


def settle_classes(spec: Spec, columns: Roles[Column]) -> CodedClasses:
    given = {n: m.predicted for n, m in columns.models.items() if m.predicted is not None}
    for column in given.values():
        _refuse_scores_as_classes(column, columns.truth)
    truth = code_labels(columns.truth, MOST_CLASSES, _TOO_MANY)
    predicted = {n: code_labels(column, MOST_CLASSES, _TOO_MANY) for n, column in given.items()}
    stated = None if spec.levels is None else _stated_levels(spec.levels)
    tables = {
        name: _name_columns(model.probabilities, truth.labels, stated)
        for name, model in columns.models.items()
        if model.probabilities
    }
    notes: list[Note] = []
    if stated is None:
        spelled = [
            truth.labels,
            *(c.labels for c in predicted.values()),
            *map(tuple, tables.values()),
        ]
        levels = _observed_levels(spec, columns.truth, spelled, notes)
    else:
        levels = stated
    find = Finder(levels)
    truth_codes = _recode(columns.truth, truth, levels, find, notes)
    codes = {n: _recode(given[n], coded, levels, find, notes) for n, coded in predicted.items()}
    if stated is None:
        for name, coded in predicted.items():
            _compare_labels(columns.truth, truth, given[name], coded, find, notes)
    ordered = {name: _in_level_order(table, levels, find) for name, table in tables.items()}
    return CodedClasses(tuple(levels), truth_codes, codes, ordered, tuple(notes))


def _refuse_scores_as_classes(predicted: Column, truth: Column) -> None:
    if not has_fractions(predicted) or has_fractions(truth):
        return
    low, high = predicted.span
    kind = "probabilities" if low >= 0 and high <= 1 else "scores or amounts"
    are_numbers = not any(np.isnan(as_number(value)) for value in truth.values.iloc[:GLANCE])
    raise InputError(
        f"{predicted} holds {kind}, but {truth} looks like classes. Pass it as {option('score')}"
        + (f", or pass {option('task', 'regression')} for amounts." if are_numbers else ".")
    )


def _stated_levels(given: Sequence[Any]) -> list[str]:
    levels = [text_of(level) for level in given]
    if len(set(levels)) < len(levels) or not 2 <= len(levels) <= MOST_CLASSES:
        raise InputError(
            f"{option('levels')} must list 2 to {MOST_CLASSES:,} classes, each once, "
            f"but it has {listed(levels) or 'none'}."
        )
    return levels


def _observed_levels(
    spec: Spec, truth: Column, spelled: list[tuple[str, ...]], notes: list[Note]
) -> list[str]:
    found = dict.fromkeys(text for column in spelled for text in column)
    for spellings in lookalikes(found):
        for text in _spare_spellings(spellings, spelled, notes):
            del found[text]
    declared = declared_order(truth) or []
    if len(found) == 1:
        found |= dict.fromkeys(_second_class(next(iter(found)), declared, spec.positive))
    if len(found) > MOST_CLASSES:
        raise InputError(f"There are {len(found):,} classes, and the limit is {MOST_CLASSES:,}.")
    return [text for text in declared if text in found] + in_order(found.keys() - declared)


def _spare_spellings(
    spellings: list[str], spelled: list[tuple[str, ...]], notes: list[Note]
) -> list[str]:
    """Of labels that look alike, those that are just another spelling of the first."""
    if all(map(is_logical, spellings)):
        return spellings[1:]
    if not all(is_number(text) or is_logical(text) for text in spellings):
        raise InputError(
            f"The labels {listed(spellings)} differ only in case or spacing. List the classes in "
            f"{option('levels')}: one spelling makes them one class, both keep them apart."
        )
    if any(len(set(spellings) & set(column)) > 1 for column in spelled):
        notes.append(Note("similar_labels", labels=spellings))
        return []
    return spellings[1:]


def _second_class(only: str, declared: list[str], positive: Any) -> list[str]:
    if len(declared) > 1:
        return declared
    if likeness(only) in ("0", "1"):
        pair = ["False", "True"] if is_logical(only) else ["0", "1"]
        return [text for text in pair if likeness(text) != likeness(only)]
    other = "OTHER" if positive is None or Finder([only])(positive) == 0 else str(positive)
    raise InputError(
        f"Only the class {quoted(only)} occurs. Name all classes, as in "
        f"{option('levels', [only, other])}."
    )


def _recode(
    column: Column, coded: Coded, levels: list[str], find: Finder, notes: list[Note]
) -> Codes:
    new_codes = []
    for place, text in enumerate(coded.labels):
        level = find(text)
        if level is None:
            raise InputError(
                f"{column} has the label {quoted(text)} (first at "
                f"{column.where(coded.codes == place)}), which is not among the classes "
                f"{listed(levels)}. Mend the label, or add it to {option('levels')}."
            )
        if levels[level] != text and not (is_logical(text) and is_logical(levels[level])):
            notes.append(Note("labels_merged", label=text, level=levels[level]))
        new_codes.append(level)
    return coded.recoded(new_codes)


def _compare_labels(
    truth: Column, observed: Coded, column: Column, called: Coded, find: Finder, notes: list[Note]
) -> None:
    known = {find(text) for text in observed.labels}
    strangers = [text for text in dict.fromkeys(called.labels) if find(text) not in known]
    if len(strangers) == len(set(called.labels)) and len(known) > 1:
        raise InputError(
            f"{column} ({listed(strangers)}) shares no label with {truth} "
            f"({listed(list(dict.fromkeys(observed.labels)))}). Recode one of them, or list all "
            f"classes in {option('levels')}."
        )
    if strangers:
        notes.append(Note("unobserved_class", labels=strangers))


def _name_columns(
    table: dict[str | int, Column], observed: Sequence[str], stated: list[str] | None
) -> dict[str, Column]:
    """The probability columns by the class that each is named for."""
    headings = [heading for heading in table if isinstance(heading, str)]
    some_are_named = False
    # Stated levels may be meant to go by position, as for V1, V2 and V3.
    shared = "" if stated else os.path.commonprefix(headings)  # noqa: RUF071
    others = (shared[:end] for end in range(len(shared), 0, -1))
    for prefix in (*PREFIXES, *_BARE_PREFIXES, *others) if headings else ():
        names = [text_of(heading.removeprefix(prefix)) for heading in headings]
        find = Finder(names)
        matched = [find(text) is not None for text in stated or observed]
        if all(matched) and len(set(names)) == len(names):
            return dict(zip(names, table.values(), strict=True))
        some_are_named |= any(matched)
    classes = stated or in_order(set(observed))
    # R calls the columns of any matrix V1, V2 and so on, whatever its classes are.
    are_automatic = headings == [f"V{place}" for place in range(1, len(headings) + 1)]
    held = [None if are_automatic else _class_in(heading, classes) for heading in headings]
    if headings and None not in held and sorted(map(str, held)) == sorted(classes):
        return dict(zip(map(str, held), table.values(), strict=True))
    are_in_place = all(label in (None, level) for label, level in zip(held, classes, strict=False))
    if stated is not None and len(stated) == len(table) and are_in_place and not some_are_named:
        return dict(zip(stated, table.values(), strict=True))
    found = f"its columns are {listed(headings)}" if headings else f"it has {len(table)} unnamed"
    raise InputError(
        f"{option('probabilities')} needs a column for each of the classes {listed(classes)}, but "
        f"{found}. Name the columns for their classes, or give the class of each column, in "
        f"order, in {option('levels')}"
        + ("." if headings else ": for predict_proba, that is the model's classes_.")
    )


def _class_in(heading: str, classes: Sequence[str]) -> str | None:
    """Return the one class whose label a heading holds, as `P (y=yes)` and `prob1` do."""

    def words(text: str) -> str:
        found = re.findall(r"[^\W\d_]+|(?<![^\W_])-\d+|\d+(?:\.\d+)?", text)
        return f" {' '.join(map(likeness, found))} "

    held = [label for label in classes if words(label).strip() and words(label) in words(heading)]
    # `very high` holds `high` too.
    longest = [a for a in held if not any(a != b and words(a) in words(b) for b in held)]
    return longest[0] if len(longest) == 1 else None


def _in_level_order(table: dict[str, Column], levels: list[str], find: Finder) -> list[Column]:
    by_level = {find(name): column for name, column in table.items()}
    if set(by_level) != set(range(len(levels))):
        raise InputError(
            f"{option('probabilities')} has columns for {listed(list(table))}, but the classes are "
            f"{listed(levels)}. Give one column per class."
        )
    return [by_level[level] for level in range(len(levels))]


def find_class(argument: str, label: Any, levels: Sequence[str], find: Finder) -> int:
    level = find(label)
    if level is None:
        raise InputError(
            f"{option(argument)} names {quoted(label)}, which is not a class here. "
            + suggestion(label, levels)
        )
    return level


def settle_positive(
    stated: Any, levels: tuple[str, ...], scores: list[Column]
) -> tuple[int, str, list[Note]]:
    """The positive class, why it is, and a caution if a column's name says otherwise."""
    find = Finder(levels)
    named = {
        level: column.name
        for column in scores
        for prefix in PREFIXES
        if column.name and column.name.startswith(prefix)
        if (level := find(column.name.removeprefix(prefix))) is not None
    }
    if stated is not None:
        # A word in a longer name is enough for a caution, though not to choose the event by.
        words = [level for level in levels if not is_number(level)]
        for column in scores:
            if label := _class_in(column.name or "", words):
                named.setdefault(levels.index(label), column.name or "")
        positive = find_class("positive", stated, levels, find)
        other = 1 - positive
        labels = {"other": levels[other], "positive": levels[positive]}
        caution = Note("score_names_other_class", column=named.get(other), **labels)
        return positive, "as given", [caution] if other in named else []
    if len(named) == 1:
        return next(iter(named)), "the score column is named for it", []
    if not named and sorted(map(likeness, levels)) == ["0", "1"]:
        return find_class("positive", 1, levels, find), "the labels are 0/1 or false/true", []
    raise InputError(
        f"Which class is the event? Pass {option('positive', levels[0])} or "
        f"{option('positive', levels[1])}. It is never guessed: caret takes the first level and "
        "ROCR the last."
    )
