"""Why two sets of predictions differ.

A cause is named only if applying it to one side gives the other side, in every row. So there is
often none, and none is ever a guess from how the differences look.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._data.labels import text_of
from rbridge_metrics._findings import Note

Change = Callable[[Floats], Floats]
_MOST_DECIMALS = 8
_SPARE_VALUES = 3  # beyond a cause's own constants, or else it could not have failed to fit
_MOST_LEVELS = 30  # of a predictor that is taken as a factor
_MOST_TERMS = 500
_MOST_FITTED = 20_000  # rows from which a linear cause is found; all rows must then obey it


def _probabilities(logits: Floats) -> Floats:
    return special.expit(logits) if logits.shape[1] == 1 else special.softmax(logits, axis=1)


# A finding's code, and what makes the other side of the side that the finding names.
_SCALES: dict[str, Change] = {
    "complement": lambda side: 1 - side,
    "sign": np.negative,
    "percent": lambda side: side / 100,
    "logit": _probabilities,
    "logarithm": np.exp,
}


class Link(NamedTuple):
    """A scale on which a model may be linear."""

    name: str
    function: Change
    inverse: Change
    slope: Change  # of the inverse, at a value on the original scale


_PLAIN = Link("plain", lambda x: x, lambda x: x, np.ones_like)
_LOGIT = Link("logit", special.logit, special.expit, lambda p: p * (1 - p))
_LOG = Link("log", np.log, np.exp, lambda x: x)


@dataclass(frozen=True)
class Sides:
    """Predictions that differ, with a column for each class and no missing value."""

    a: Floats
    b: Floats
    allowed: Floats  # the largest difference that counts as none

    @cached_property
    def slack(self) -> Floats:
        """How closely a cause must fit. It can reproduce a rounded side only as far as its digits
        go.
        """
        decimals = [count for count in map(_decimals, (self.a, self.b)) if count is not None]
        last_digit = 10.0 ** -min(decimals) if decimals else 0.0
        # Digits that are nearly as coarse as the difference would let anything fit.
        is_fine = last_digit < np.abs(self.a - self.b).max() / 100
        return np.maximum(self.allowed, last_digit if is_fine else 0.0)

    def are_alike(self, one: Floats, other: Floats) -> bool:
        """Return whether two sets of values agree in every row, within the slack."""
        # The digits of one side may be far too coarse for the scale of the other.
        spread = np.ptp(other) / 100 or np.inf
        return bool((np.abs(one - other) <= np.minimum(self.slack, spread)).all())

    def refitted(self, link: Link, terms: Floats, keeps_a: bool) -> Floats | None:
        """Return the coefficients of `terms` that give B, added to A if `keeps_a`, or None."""
        a, b = self.a[:, -1], self.b[:, -1]
        start = link.function(a) if keeps_a else np.zeros(len(a))
        rest = link.function(b) - start
        usable = np.flatnonzero(np.isfinite(rest) & np.isfinite(terms).all(axis=1))
        if len(np.unique(a[usable])) < terms.shape[1] + _SPARE_VALUES:
            return None
        usable = usable[:: len(usable) // _MOST_FITTED + 1]
        # Near 0 or 1 a logit has few digits left, so such rows weigh little.
        weights = link.slope(b[usable])
        weighted = terms[usable] * weights[:, None]
        solution = np.linalg.lstsq(weighted, rest[usable] * weights, rcond=None)[0]
        coefficients = np.asarray(solution, dtype=np.float64)
        made = link.inverse(start + terms @ coefficients)
        # What is allowed between numbers of A's size would hide much among smaller ones.
        slack = self.slack[:, -1] * min(1.0, np.abs(b).max() / np.abs(a).max())
        return coefficients if (np.abs(made - b) <= slack).all() else None


@np.errstate(all="ignore")
def numeric_cause(sides: Sides) -> Note | None:
    """Return the simplest cause that needs nothing but the predictions."""
    if np.array_equal(sides.a, sides.b):  # they differ only in digits that a double lacks
        return None
    for look in (_rounding, _scale, _order, _clipping, _straight_line):
        if cause := next(look(sides), None):
            return cause
    return None


def _each_way(sides: Sides) -> Iterator[tuple[dict[str, str], Floats, Floats]]:
    """Yield each side's values with the other's, after the letters that a finding gives them."""
    yield {"side": "B", "other": "A"}, sides.b, sides.a
    yield {"side": "A", "other": "B"}, sides.a, sides.b


def _decimals(values: Floats) -> int | None:
    """Return the fewest decimals to which all the values are rounded, if they are."""
    for count in range(_MOST_DECIMALS + 1):
        if np.allclose(values, values.round(count), rtol=1e-15, atol=0):
            return count
    return None


def _rounding(sides: Sides) -> Iterator[Note]:
    """Yield a finding if one side is the other, rounded to decimals or to single precision."""
    for names, rounded, exact in _each_way(sides):
        decimals = _decimals(rounded)
        unit = np.nan if decimals is None else 10.0**-decimals
        # Rounding that leaves hardly any distinct values explains nothing.
        if np.abs(rounded - exact).max() <= 0.500001 * unit and unit < np.ptp(exact) / 2:
            yield Note("rounded", side=names["side"], decimals=decimals, unit=unit)
        elif np.array_equal(rounded, exact.astype(np.float32)):
            yield Note("rounded", "single", side=names["side"])


def _scale(sides: Sides) -> Iterator[Note]:
    """Yield a finding if one side is the other's complement, negative, percentage or logit."""
    for code, change in _SCALES.items():
        for names, side, other in _each_way(sides):
            if sides.are_alike(change(side), other):
                yield Note(code, side=names["side"], other=names["other"])


def _order(sides: Sides) -> Iterator[Note]:
    """Yield a finding if the sides have the same values in other columns or other rows."""
    a, b = sides.a, sides.b
    nearest = [np.abs(b - column[:, None]).sum(axis=0).argmin() for column in a.T]
    if len(set(nearest)) == len(nearest) > 1 and sides.are_alike(a, b[:, nearest]):
        yield Note("column_order")
    if np.abs(np.sort(a, axis=0) - np.sort(b, axis=0)).max() <= sides.slack.min():
        yield Note("shuffled")


def _clipping(sides: Sides) -> Iterator[Note]:
    """Yield a finding if one side is the other with a floor or a cap."""
    differs = np.abs(sides.a - sides.b) > sides.slack
    for names, clipped, free in _each_way(sides):
        floor, cap = float(clipped.min()), float(clipped.max())
        at_floor, at_cap = differs & (free < floor), differs & (free > cap)
        # One wrong row may be the lowest by chance, but then its value is no round number.
        is_telling = differs.sum() > 1 or _decimals(clipped[differs]) is not None
        if is_telling and floor < cap and sides.are_alike(free.clip(floor, cap), clipped):
            yield Note(
                "clipped",
                side=names["side"],
                other=names["other"],
                floor=floor if at_floor.any() else None,
                cap=cap if at_cap.any() else None,
            )


def _straight_line(sides: Sides) -> Iterator[Note]:
    """Yield a finding if B is a straight line in A, as it is or on the logit scale."""
    if sides.a.shape[1] > 2:
        return
    a = sides.a[:, -1:]
    ones, logits = np.ones_like(a), special.logit(a)
    if (fit := sides.refitted(_PLAIN, ones, keeps_a=True)) is not None:
        yield Note("linear", "constant", constant=fit[0])
    if (fit := sides.refitted(_PLAIN, a, keeps_a=False)) is not None:
        yield Note("linear", "factor", factor=fit[0])
    if (fit := sides.refitted(_PLAIN, np.hstack([ones, a]), keeps_a=False)) is not None:
        yield Note("linear", constant=fit[0], factor=fit[1])
    if (fit := sides.refitted(_LOGIT, ones, keeps_a=True)) is not None:
        yield Note("shifted", change=fit[0])
    if (fit := sides.refitted(_LOGIT, np.hstack([ones, logits]), keeps_a=False)) is not None:
        yield Note("shrunk", constant=fit[0], factor=fit[1])


def class_cause(a: Any, b: Any) -> Note | None:
    """Return the cause of labels that differ somewhere."""
    pairs = pd.DataFrame({"a": a, "b": b}).drop_duplicates()
    if pairs["a"].is_unique and pairs["b"].is_unique and len(pairs) < len(a):
        return Note("relabelled", pairs=pairs[pairs["a"] != pairs["b"]].to_numpy().tolist())
    if sorted(a) == sorted(b) and np.mean(a != b) > 0.2:
        return Note("shuffled")
    return None


def shared_by(differs: Flags, predictors: pd.DataFrame) -> Note | None:
    """Return what the rows that differ have in common, and no other row has."""
    rows = int(differs.sum())
    if not 1 < rows < len(differs):
        return None
    for name, column in predictors.items():
        inside, outside = column[differs], column[~differs]
        if inside.isna().all() and outside.notna().all():
            return Note("rows_share", "missing", rows=rows, column=name)
        values = inside.unique()
        # Rows that each have a value of their own share nothing.
        is_a_level = column.nunique() <= _MOST_LEVELS and len(values) <= rows / 2
        if is_a_level and inside.notna().all() and not outside.isin(values).any():
            return Note("rows_share", rows=rows, column=name, levels=sorted(map(text_of, values)))
        if pd.api.types.is_numeric_dtype(column) and rows > _SPARE_VALUES:
            if inside.min() > outside.max():
                return Note("rows_share", "above", rows=rows, column=name, limit=outside.max())
            if inside.max() < outside.min():
                return Note("rows_share", "below", rows=rows, column=name, limit=outside.min())
    return None


@np.errstate(all="ignore")
def linear_in(sides: Sides, predictors: pd.DataFrame) -> Note | None:
    """Return the predictors in which the difference is linear, as other coefficients make it."""
    terms = {str(name): _terms_of(column) for name, column in predictors.items()}
    terms = {name: columns for name, columns in terms.items() if columns.size}
    if sides.a.shape[1] > 2 or sum(columns.shape[1] for columns in terms.values()) > _MOST_TERMS:
        return None

    def is_enough(link: Link, names: list[str]) -> bool:
        design = np.hstack([np.ones((len(sides.a), 1)), *(terms[name] for name in names)])
        return sides.refitted(link, design, keeps_a=True) is not None

    for link in (_LOGIT, _PLAIN, _LOG):
        needed = list(terms)
        if not is_enough(link, needed):
            continue
        for name in terms:
            if is_enough(link, others := [other for other in needed if other != name]):
                needed = others
        return Note("linear_in_predictors", columns=needed, scale=link.name) if needed else None
    return None


def _terms_of(column: "pd.Series[Any]") -> Floats:
    """Return a predictor's columns in a design matrix. One of few values may be a factor."""
    if column.nunique() <= _MOST_LEVELS and not _is_an_amount(column):
        return pd.get_dummies(column, dummy_na=bool(column.hasnans)).to_numpy(float)
    if not pd.api.types.is_numeric_dtype(column) or column.hasnans:
        return np.empty((len(column), 0))
    values = column.to_numpy(float)
    return np.asarray((values - values.mean()) / values.std())[:, None]


def _is_an_amount(column: "pd.Series[Any]") -> bool:
    """Return whether a column is numbers of more values than a factor's codes would be."""
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > 5
