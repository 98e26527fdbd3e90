"""Finds how the inputs of a call derive from known predictions, so that it can be made for the
port.

A script may hand a call the complement of a probability, some of its rows, or its classes at a
threshold. The same can then be done to the port's predictions, and the figure computed again.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.script.relations import Transform
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._data.labels import Finder

# What scripts do to a prediction as they hand it to a call.
_COMPLEMENTS: tuple[Transform, ...] = (lambda x: x, lambda x: 1 - x)
_ON_ITS_SCALE: tuple[Transform, ...] = (*_COMPLEMENTS, np.negative)
_ON_ANY_SCALE: tuple[Transform, ...] = (
    *_ON_ITS_SCALE,
    special.logit,
    special.expit,
    np.exp,
    np.log,
)


# Makes a call's inputs anew from other predictions for the same rows, unless they lack a column.
Remake = Callable[[RecordedRows], "RecordedRows | None"]
_MakeColumn = Callable[[RecordedRows], Any]  # gives None if the rows lack what it needs


def derivation(
    given: RecordedRows,
    source: RecordedRows,
    cuts: Sequence[float],
    in_part: bool,
    on_any_scale: bool = False,
) -> Remake | None:
    """Return how `given` comes from `source`, if it does. `in_part` allows some of its rows."""
    makers: dict[str, _MakeColumn | None] = {}
    for name in given.numeric_outputs:
        makers[name] = _numbers_from(given[name], source, in_part, on_any_scale)
    if "predicted" in given and None not in makers.values():
        makers["predicted"] = next(_classes_from(given, source, cuts), None)
    if not makers or None in makers.values():
        return None

    def remake(other: RecordedRows) -> RecordedRows | None:
        columns = {name: make(other) for name, make in makers.items() if make}
        is_whole = all(column is not None for column in columns.values())
        return given.with_columns(**columns) if is_whole else None

    return remake


def _numbers_from(
    values: Floats, source: RecordedRows, in_part: bool, on_any_scale: bool
) -> _MakeColumn | None:
    """Return how a column of numbers comes from the source, if it does."""

    @np.errstate(all="ignore")
    def column(name: str, transform: Transform, positions: Any, rows: RecordedRows) -> Any:
        return transform(rows[name][positions].astype(float)) if name in rows else None

    if len(values) == len(source):
        transforms = _ON_ANY_SCALE if on_any_scale else _ON_ITS_SCALE
        for transform, name in product(transforms, source.numeric_outputs):
            starts_alike = _are_equal(values[:9], column(name, transform, slice(9), source))
            if starts_alike and _are_equal(values, column(name, transform, slice(None), source)):
                return partial(column, name, transform, slice(None))
    if not (in_part and len(source)):
        return None

    for transform, name in product(_COMPLEMENTS, source.numeric_outputs):
        known = column(name, transform, slice(None), source)
        order = np.argsort(known)
        nearest = np.searchsorted(known, values - _margin(values), sorter=order)
        positions = order[nearest.clip(max=len(order) - 1)]
        # A floor at one of the source's own values changes some rows, and leaves most in place.
        is_changed = len(values) == len(known) and 0.5 <= np.mean(values == known) < 1
        if _are_equal(values, known[positions]) and not is_changed:
            return partial(column, name, transform, positions)
    return None


def _margin(values: Floats) -> Any:
    """Return how far each value may be from its source by the rounding of arithmetic."""
    return 1e-12 * np.nan_to_num(np.abs(values), posinf=0) + 1e-15


def _are_equal(one: Floats, other: Floats) -> bool:
    return bool(np.isclose(one, other, rtol=0, atol=_margin(one), equal_nan=True).all())


def _classes_from(
    given: RecordedRows, source: RecordedRows, cuts: Sequence[float]
) -> Iterator[_MakeColumn]:
    """Yield each way in which the given classes come from the source.

    A table has no order of rows, so classes are the same if their table against the truth is.
    """

    def column(
        cut: float | None, positions: Any, labels: dict[str, str], rows: RecordedRows
    ) -> Any:
        classes = rows.classes(cut)
        if classes is None:
            return None
        return pd.Categorical(classes.map(labels, None)[positions], given["predicted"].categories)

    if not len(given) <= len(source) <= 2 * len(given):
        return
    for cut in (None, *cuts):
        if (classes := source.classes(cut)) is None:
            continue
        for labels in _relabellings(given["predicted"], list(classes.categories)):
            called = column(cut, slice(None), labels, source).codes
            if np.array_equal(called, given["predicted"].codes):
                yield partial(column, cut, slice(None), labels)
            elif (positions := next(_reorderings(given, source, called), None)) is not None:
                yield partial(column, cut, positions, labels)


def _reorderings(given: RecordedRows, source: RecordedRows, called: Codes) -> Iterator[Codes]:
    """Yield, for each row of `given`, a complete row of `source` with the same pair of classes."""
    if not (source.has_truth and source.levels and isinstance(given.get("truth"), pd.Categorical)):
        return
    width = len(given["predicted"].categories)
    wanted = given["truth"].codes.astype(int) * width + given["predicted"].codes
    for labels in _relabellings(given["truth"], source.levels):
        truth = pd.Categorical(source["truth"].map(labels, None), given["truth"].categories).codes
        complete = np.flatnonzero((truth >= 0) & (called >= 0))
        cells = truth[complete].astype(int) * width + called[complete]
        if np.array_equal(np.sort(wanted), np.sort(cells)):
            yield complete[np.argsort(cells)][np.argsort(np.argsort(wanted))]


def _relabellings(given: "pd.Categorical[Any]", levels: list[str]) -> Iterator[dict[str, str]]:
    """Yield maps from `levels` to the labels of `given`. Two classes may go by other names."""
    labels = list(given.categories)
    positions = list(map(Finder(levels), labels))
    if None not in positions or set(levels) <= set(labels):
        pairs = zip(positions, labels, strict=True)
        yield {levels[position]: label for position, label in pairs if position is not None}
    elif len(levels) == 2 and len(labels) <= 2:
        yield dict(zip(levels, labels, strict=False))
        yield dict(zip(reversed(levels), labels, strict=False))
