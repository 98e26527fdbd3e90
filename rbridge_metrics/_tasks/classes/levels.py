"""Settles which classes there are and their order, and codes the truth and the
predictions by them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.coding import Coded, code_labels, declared_order
from rbridge_metrics._data.columns import GLANCE, Column, as_number, has_fractions
from rbridge_metrics._data.labels import (
    Finder,
    in_order,
    is_logical,
    is_number,
    likeness,
    lookalikes,
    text_of,
)
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import listed, option, quoted, suggestion
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.classes.headings import columns_by_class, in_level_order

MOST_CLASSES = 2000
_TOO_MANY = "Is it an id or a measurement rather than a class?"


@dataclass(frozen=True)
class CodedClasses:
    """The classes, and the columns as positions among them. Predictions are by model."""

    levels: tuple[str, ...]
    truth: Codes
    predicted: dict[str, Codes]
    probabilities: dict[str, list[Column]]  # in the order of `levels`
    notes: tuple[Note, ...]


def settle_classes(spec: Spec, columns: Roles[Column]) -> CodedClasses:
    """Return the classes that `levels` states, or else those that occur, with the coded columns."""
    given = {
        name: model.predicted
        for name, model in columns.models.items()
        if model.predicted is not None
    }
    for column in given.values():
        _refuse_scores_as_classes(column, columns.truth)
    truth = code_labels(columns.truth, MOST_CLASSES, _TOO_MANY)
    predicted = {
        name: code_labels(column, MOST_CLASSES, _TOO_MANY) for name, column in given.items()
    }
    stated = None if spec.levels is None else _stated_levels(spec.levels)
    probabilities = {
        name: columns_by_class(model.probabilities, truth.labels, stated)
        for name, model in columns.models.items()
        if model.probabilities
    }

    notes: list[Note] = []
    levels = stated
    if levels is None:
        labels_by_column = [
            truth.labels,
            *(coded.labels for coded in predicted.values()),
            *(tuple(by_class) for by_class in probabilities.values()),
        ]
        levels = _observed_levels(spec, columns.truth, labels_by_column, notes)

    find = Finder(levels)
    truth_codes = _recode(columns.truth, truth, levels, find, notes)
    predicted_codes = {
        name: _recode(given[name], coded, levels, find, notes) for name, coded in predicted.items()
    }
    if stated is None:
        for name, coded in predicted.items():
            notes += _about_unobserved_labels(columns.truth, truth, given[name], coded, find)
    return CodedClasses(
        levels=tuple(levels),
        truth=truth_codes,
        predicted=predicted_codes,
        probabilities={
            name: in_level_order(by_class, levels, find) for name, by_class in probabilities.items()
        },
        notes=tuple(notes),
    )


def _refuse_scores_as_classes(predicted: Column, truth: Column) -> None:
    """Raise InputError if the predictions have fractions and the truth has none."""
    if not has_fractions(predicted) or has_fractions(truth):
        return
    low, high = predicted.span
    kind = "probabilities" if low >= 0 and high <= 1 else "scores or amounts"
    fix = f"Pass it as {option('score')}."
    if not any(np.isnan(as_number(value)) for value in truth.values.iloc[:GLANCE]):
        fix = f"Pass it as {option('score')}, or pass {option('task', 'regression')} for amounts."
    raise InputError(f"{predicted} holds {kind}, but {truth} looks like classes. {fix}")


def _stated_levels(given: Sequence[Any]) -> list[str]:
    """Return the argument `levels` as text, once it is known to be usable."""
    levels = [text_of(level) for level in given]
    if len(set(levels)) < len(levels) or not 2 <= len(levels) <= MOST_CLASSES:
        raise InputError(
            f"{option('levels')} must list 2 to {MOST_CLASSES:,} classes, each once, "
            f"but it has {listed(levels) or 'none'}."
        )
    return levels


def _observed_levels(
    spec: Spec, truth: Column, labels_by_column: list[tuple[str, ...]], notes: list[Note]
) -> list[str]:
    """Return the classes that occur in any column, in the order of a factor or else sorted."""
    labels = dict.fromkeys(label for column in labels_by_column for label in column)
    for spellings in lookalikes(labels):
        for label in _spare_spellings(spellings, labels_by_column, notes):
            del labels[label]
    declared = declared_order(truth) or []
    if len(labels) == 1:
        labels |= dict.fromkeys(_second_class(next(iter(labels)), declared, spec.positive))
    if len(labels) > MOST_CLASSES:
        raise InputError(f"There are {len(labels):,} classes, and the limit is {MOST_CLASSES:,}.")
    return [label for label in declared if label in labels] + in_order(labels.keys() - declared)


def _spare_spellings(
    spellings: list[str], labels_by_column: list[tuple[str, ...]], notes: list[Note]
) -> list[str]:
    """Return those of some labels that look alike which are just another spelling of the first.

    `TRUE` and `True` are. So are `1` and `1.0`, unless one column has both. Words that differ
    only in case may or may not be, so the user is asked.
    """
    if all(map(is_logical, spellings)):
        return spellings[1:]
    if not all(is_number(text) or is_logical(text) for text in spellings):
        raise InputError(
            f"The labels {listed(spellings)} differ only in case or spacing. List the classes in "
            f"{option('levels')}: one spelling makes them one class, both keep them apart."
        )
    if any(len(set(spellings) & set(column)) > 1 for column in labels_by_column):
        notes.append(Note("similar_labels", labels=spellings))
        return []
    return spellings[1:]


def _second_class(only: str, declared: list[str], positive: Any) -> list[str]:
    """Return the class that is missing where only one occurs, if it can be known."""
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
    """Return each row's position in `levels`. A label that is not among them is refused."""
    new_codes = []
    for code, text in enumerate(coded.labels):
        level = find(text)
        if level is None:
            raise InputError(
                f"{column} has the label {quoted(text)} (first at "
                f"{column.where(coded.codes == code)}), which is not among the classes "
                f"{listed(levels)}. Mend the label, or add it to {option('levels')}."
            )
        if levels[level] != text and not (is_logical(text) and is_logical(levels[level])):
            notes.append(Note("labels_merged", label=text, level=levels[level]))
        new_codes.append(level)
    return coded.recoded(new_codes)


def _about_unobserved_labels(
    truth: Column, observed: Coded, column: Column, called: Coded, find: Finder
) -> Iterator[Note]:
    """Yield a finding on predicted classes that never occur. If none does, raise InputError."""
    known = {find(label) for label in observed.labels}
    strangers = [label for label in dict.fromkeys(called.labels) if find(label) not in known]
    if len(strangers) == len(set(called.labels)) and len(known) > 1:
        raise InputError(
            f"{column} ({listed(strangers)}) shares no label with {truth} "
            f"({listed(list(dict.fromkeys(observed.labels)))}). Recode one of them, or list all "
            f"classes in {option('levels')}."
        )
    if strangers:
        yield Note("unobserved_class", labels=strangers)


def find_class(argument: str, label: Any, levels: Sequence[str], find: Finder) -> int:
    """Return the code of the class that an argument names. Raises InputError if none is."""
    level = find(label)
    if level is None:
        raise InputError(
            f"{option(argument)} names {quoted(label)}, which is not a class here. "
            + suggestion(label, levels)
        )
    return level
