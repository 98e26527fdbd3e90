"""Splits, groups and folds: their labels, their order, and which split is which."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np

from rbridge_metrics._data.column import Column
from rbridge_metrics._data.labels import Coded, code_key, declared_order, in_order, is_number
from rbridge_metrics._data.request import KEY_NAMES
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import InputError, option, quoted

MOST_TABLES = 10_000  # models x splits x groups x folds

# What each split may be called, the surest name first.
_TRAINING = (r"train(ing)?|fit|analysis", r"dev(elopment)?|derivation")
_TEST = (r"test(ing)?|hold[ _-]?out", r"val(id(ation)?)?|assessment")
_OPEN_BAND = re.compile(
    r"(?:(<|≤|under|below|less than|up to)|(>|≥|over|above|more than))?[=\s(\[]*(?=-?[\d$€£]|-Inf)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(^-Inf|^-?\d+(?:\.\d+)?|\d+(?:\.\d+)?)")


def code_places(columns: Roles[Column]) -> dict[str, Coded]:
    """The keys of a Sample. The groups of several columns are keys of their own: `sex=F`."""
    keys = {
        name: _coded(columns.keys[argument])
        for argument, name in KEY_NAMES.items()
        if argument in columns.keys
    }
    if folds := columns.several.get("fold"):
        keys["fold"] = reduce(_crossed, map(_coded, folds))
    for place, column in enumerate(columns.several.get("by", ()), start=1):
        coded = _coded(column)
        labels = tuple(f"{column.name}={label}" for label in coded.labels)
        keys[f"group_{place}"] = Coded(coded.codes, labels)
    return keys


def _coded(column: Column) -> Coded:
    coded = code_key(column, MOST_TABLES)
    if declared_order(column) or all(map(is_number, coded.labels)):
        return coded
    order = {label: place for place, label in enumerate(naturally(coded.labels))}
    return Coded(coded.recoded([order[label] for label in coded.labels]), tuple(order))


def naturally(labels: Sequence[str]) -> list[str]:
    """Numbers within text go by value: `<25, 25-29, >35`, and `Fold2` before `Fold10`."""
    texts: dict[str, int] = {"": 0}  # the labels come in the order of their text

    def key(label: str) -> list[tuple[int, float, int]]:
        band = _OPEN_BAND.match(label)
        side = -bool(band[1]) + bool(band[2]) if band else 0
        rest = label[band.end() :] if band else label
        if not label.startswith(("(", "[")):  # where a comma parts the ends of a band
            rest = re.sub(r"(?<=\d),(?=\d{3}\b)", "", rest)
        parts = [*_NUMBER.split(rest), "-Inf"]
        pairs = zip(parts[::2], parts[1::2], strict=True)
        return [(texts.setdefault(text, len(texts)), float(number), side) for text, number in pairs]

    return sorted(labels, key=key)


def _crossed(outer: Coded, inner: Coded) -> Coded:
    pairs, codes = np.unique(
        outer.codes.astype(np.intp) * len(inner.labels) + inner.codes, return_inverse=True
    )
    if len(pairs) > MOST_TABLES:
        raise InputError(
            f"The columns of {option('fold')} make {len(pairs):,} folds, and the limit is "
            f"{MOST_TABLES:,}. Is one of them an id?"
        )
    both = zip(*np.divmod(pairs, len(inner.labels)), strict=True)
    return Coded(codes, tuple(f"{outer.labels[i]} / {inner.labels[j]}" for i, j in both))


def name_splits(
    split: Coded | None, column: Column | None, notes: list[Note]
) -> tuple[str | None, str | None]:
    """The development split, and the one that the report leads with."""
    if split is None or column is None:
        return None, None
    used = [split.labels[code] for code in np.flatnonzero(np.bincount(split.codes))]
    listed = used if declared_order(column) else in_order(used)
    training, test = (_first_named(listed, names) for names in (_TRAINING, _TEST))
    if training is None and test is None and len(used) > 1:
        message = (
            f"The split {quoted(used[0])} is taken for the rows that the model was developed on, "
            'because it comes first. If it is not, label those rows "train", or pass the column '
            f"as {option('by')}."
        )
        notes.append(("development_assumed", message))
        return used[0], used[1]
    return training, test or next((label for label in listed if label != training), training)


def _first_named(labels: list[str], names: tuple[str, ...]) -> str | None:
    patterns = (re.compile(f"({name})([ _-]?(set|data))?", re.IGNORECASE) for name in names)
    return next((label for each in patterns for label in labels if each.fullmatch(label)), None)
