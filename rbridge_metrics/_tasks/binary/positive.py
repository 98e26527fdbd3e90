"""Settle which of two classes is the event."""

from typing import Any

from rbridge_metrics._data import labels
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._tasks.classes.levels import PREFIXES, find_class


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
        positive = find_class("positive", stated, levels, find)
        other = 1 - positive
        caution = (
            f"The score {quoted(named.get(other))} is named for {quoted(levels[other])}, but the "
            f"positive class is {quoted(levels[positive])}. A score must rise with it."
        )
        return (
            positive,
            "as given",
            ([("score_names_other_class", caution)] if other in named else []),
        )
    if len(named) == 1:
        return next(iter(named)), "the score column is named for it", []
    if not named and sorted(map(labels.likeness, levels)) == ["0", "1"]:
        return find_class("positive", 1, levels, find), "the labels are 0/1 or false/true", []
    raise InputError(
        f"Which class is the event? Pass {option('positive', levels[0])} or "
        f"{option('positive', levels[1])}. It is never guessed: caret takes the first level and "
        "ROCR the last."
    )
