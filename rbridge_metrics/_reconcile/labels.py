"""When two sides' labels are the same class."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.labels import Finder, is_logical, likeness, text_of
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._results.setup import Finding


def spelled_alike(a: Any, b: Any, levels: Sequence[Any] | None) -> tuple[Any, Any]:
    """Both sides' labels, with one spelling for each class and "" for a missing one.

    As in `evaluate`, `levels` says which spellings are one class. Without it only true and false
    have several, since `us` and `US`, or `01` and `1`, may well be different things.
    """
    codes, distinct = pd.factorize(np.concatenate([a, b]))
    classes = _merge_logical(list(distinct)) if levels is None else _as_levels(distinct, levels)
    labels = np.array(classes, dtype=object)[codes]
    return labels[: len(a)], labels[len(a) :]


def _merge_logical(texts: list[str]) -> list[str]:
    logical = {likeness(text) for text in texts if is_logical(text)}
    first: dict[str, str] = {}
    return [
        first.setdefault(likeness(text), text)
        if is_logical(text) or text in logical  # true is also 1, and false 0
        else text
        for text in texts
    ]


def _as_levels(texts: Any, given: Sequence[Any]) -> list[str]:
    levels = [text_of(level) for level in given]
    find = Finder(levels)
    places = {text: find(text) for text in texts if text}
    if unknown := [text for text, place in places.items() if place is None]:
        raise InputError(
            f"The label {quoted(unknown[0])} is not among the classes {listed(levels)}. Correct "
            f"the label, or add it to {option('levels')}."
        )
    return ["" if (place := places.get(text)) is None else levels[place] for text in texts]


def similar_labels(a: Any, b: Any) -> Iterator[Finding]:
    pairs = pd.DataFrame({"a": a, "b": b})[a != b].drop_duplicates().to_numpy()
    alike = [f"{quoted(x)} and {quoted(y)}" for x, y in pairs if likeness(x) == likeness(y)]
    if alike:
        yield Finding(
            "similar_labels",
            f"Labels that differ only in spelling count as different: {', '.join(alike[:4])}. If "
            f"they are one class, list the classes in {option('levels')}, with one spelling each.",
        )
