"""Tells from its heading which class a column of probabilities is for."""

import os
import re
from collections.abc import Iterator, Sequence

from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import Finder, in_order, likeness, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option

# What tidymodels, mlr3 and people put before a class's name to head its probability.
PREFIXES = (".pred_", "", "pred_", "p_", "p.", "prob_", "prob.", "proba_", "probability_")
_BARE_PREFIXES = ("X", "p", "class_")  # too short to tell the event by, as in `p1`
_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|(?<![^\W_])-\d+|\d+(?:\.\d+)?")


def columns_by_class(
    columns: dict[str | int, Column], observed: Sequence[str], stated: list[str] | None
) -> dict[str, Column]:
    """Return the columns by the class that each is for. Raises InputError if that is not known.

    A heading may be a prefix and a class, or hold a class among other words. Failing that, the
    columns go in the order of the `stated` levels, unless a heading says otherwise.
    """
    headings = [heading for heading in columns if isinstance(heading, str)]
    some_are_named = False
    for prefix in _prefixes(headings, has_stated_levels=bool(stated)):
        names = [text_of(heading.removeprefix(prefix)) for heading in headings]
        find = Finder(names)
        has_column = [find(label) is not None for label in stated or observed]
        if all(has_column) and len(set(names)) == len(names):
            return dict(zip(names, columns.values(), strict=True))
        some_are_named |= any(has_column)

    classes = stated or in_order(set(observed))
    # R calls the columns of any matrix V1, V2 and so on, whatever its classes are.
    are_automatic = headings == [f"V{number}" for number in range(1, len(headings) + 1)]
    held = [None if are_automatic else class_in(heading, classes) for heading in headings]
    if headings and None not in held and sorted(map(str, held)) == sorted(classes):
        return dict(zip(map(str, held), columns.values(), strict=True))

    are_in_order = all(label in (None, level) for label, level in zip(held, classes, strict=False))
    if stated is not None and len(stated) == len(columns) and are_in_order and not some_are_named:
        return dict(zip(stated, columns.values(), strict=True))

    need = f"{option('probabilities')} needs a column for each of the classes {listed(classes)}"
    fix = (
        "Name the columns for their classes, or give the class of each column, in order, in "
        f"{option('levels')}"
    )
    if headings:
        raise InputError(f"{need}, but its columns are {listed(headings)}. {fix}.")
    raise InputError(
        f"{need}, but it has {len(columns)} unnamed. {fix}: for predict_proba, that is the model's "
        "classes_."
    )


def _prefixes(headings: list[str], has_stated_levels: bool) -> Iterator[str]:
    """Yield the usual prefixes, and then those that all the headings share, the longest first."""
    if not headings:
        return
    yield from (*PREFIXES, *_BARE_PREFIXES)
    if not has_stated_levels:  # which may be meant to go by position, as for V1, V2 and V3
        shared = os.path.commonprefix(headings)  # noqa: RUF071
        yield from (shared[:length] for length in range(len(shared), 0, -1))


def class_in(heading: str, classes: Sequence[str]) -> str | None:
    """Return the one class whose label a heading holds, as `P (y=yes)` and `prob1` do."""

    def words(text: str) -> str:
        # With a space at each end, so that only whole words are found within it.
        return f" {' '.join(map(likeness, _WORD_OR_NUMBER.findall(text)))} "

    held = [label for label in classes if words(label).strip() and words(label) in words(heading)]
    # `very high` holds `high` too.
    longest = [
        label
        for label in held
        if not any(label != other and words(label) in words(other) for other in held)
    ]
    return longest[0] if len(longest) == 1 else None


def in_level_order(by_class: dict[str, Column], levels: list[str], find: Finder) -> list[Column]:
    """Return a column for each of the levels. Raises InputError if they are not just those."""
    by_code = {find(label): column for label, column in by_class.items()}
    if set(by_code) != set(range(len(levels))):
        raise InputError(
            f"{option('probabilities')} has columns for {listed(list(by_class))}, but the classes "
            f"are {listed(levels)}. Give one column per class."
        )
    return [by_code[code] for code in range(len(levels))]
