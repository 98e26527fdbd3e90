"""How one column of a script follows from another, as far as their values show it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._core.arrays import Floats

Change = Callable[[Floats], Floats]
# Each makes a probability of a number that says just the same.
TO_PROBABILITY: tuple[Change, ...] = (
    lambda x: 1 - x,
    np.negative,
    special.expit,
    lambda x: special.expit(-x),
    special.ndtr,
    lambda x: -np.expm1(-np.exp(x)),
)
# Each undoes what a formula may do to an amount.
TO_AMOUNT: tuple[Change, ...] = (np.exp, np.expm1, np.exp2, lambda x: 10**x, np.square)
_ALIKE = 1e-6  # relative; a number that was written as text has seven digits


def are_alike(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=_ALIKE, atol=1e-15, equal_nan=True))


@np.errstate(all="ignore")
def becomes(one: Floats, other: Floats, changes: tuple[Change, ...]) -> bool:
    return any(are_alike(change(one), other) for change in changes)


def gaps_to_nearest(values: Floats, among: Floats) -> Floats:
    among = np.sort(among[np.isfinite(among)])
    above = np.searchsorted(among, values).clip(0, len(among) - 1)
    return np.asarray(np.minimum(np.abs(among[above] - values), np.abs(among[above - 1] - values)))


@np.errstate(all="ignore")
def are_among(values: Floats, known: Floats) -> bool:
    """Return whether each is one of the known numbers, all of them on one scale."""
    values = values[np.isfinite(values)]
    changes: tuple[Change, ...] = (np.positive, lambda x: x / 100, *TO_PROBABILITY, *TO_AMOUNT)
    pairs = [(change(values), known) for change in changes]
    pairs += [(values, change(known)) for change in changes[1:]]
    return any(
        np.isfinite(among).any()
        and np.isfinite(each).all()
        and (gaps_to_nearest(each, among) <= 1e-9 * np.abs(each)).all()
        for each, among in pairs
    )


def is_probability(values: Floats) -> bool:
    return not ((values < 0) | (values > 1)).any()


def as_numbers(values: Any) -> Floats:
    """Return numbers as they are, and classes as their codes."""
    if isinstance(values, pd.Categorical):
        return np.where(values.codes < 0, np.nan, values.codes)
    if values.dtype == object:
        return as_numbers(pd.Categorical(values))
    return np.asarray(values, dtype=np.float64)


def direction(values: Floats, key: Floats) -> int:
    """Return 1 if the values never fall as the key rises, -1 if they never rise, and else 0.

    Rows whose keys are tied may have any values, as a forest breaks a tie of votes at random.
    """
    known = np.isfinite(values) & np.isfinite(key)
    values, key = values[known], key[known]
    noise = 1e-12 * np.abs(values).max(initial=0)
    for sign in (1, -1):
        in_order = (sign * values)[np.lexsort((sign * values, key))]
        if (np.diff(in_order) >= -noise).all():
            return sign
    return 0


def are_bands(labels: Any, scores: Floats) -> bool:
    """Return whether each label has one range of the scores to itself."""
    ranges = pd.Series(scores).groupby(as_numbers(labels)).agg(["min", "max"]).dropna()
    ranges = ranges.sort_values(["min", "max"])
    return bool((ranges["max"].to_numpy()[:-1] <= ranges["min"].to_numpy()[1:]).all())


def follows(values: Any, *keys: Any) -> bool:
    """Return whether rows that agree in all the keys agree in their values."""
    table = pd.DataFrame(dict(enumerate(map(as_numbers, (values, *keys))))).dropna()
    return len(table.drop_duplicates()) == len(table.drop(columns=0).drop_duplicates())


def are_relabelled(one: Any, other: Any) -> bool:
    """Return whether they are the same column of classes or of numbers, on any scale."""
    if len(one) != len(other) or not (follows(one, other) and follows(other, one)):
        return False
    one, other = as_numbers(one), as_numbers(other)
    return len(np.unique(one)) <= len(one) / 3 or direction(one, other) != 0


def is_a_selection(values: Floats, source: Floats) -> bool:
    """Return whether they are some of the source's rows, in any order, and not changed ones."""
    if not np.isin(values[~np.isnan(values)], source).all():
        return False
    if len(values) != len(source):
        return True
    if np.array_equal(np.sort(values), np.sort(source), equal_nan=True):
        return True
    # A floor or an override may use one of the source's own values, but it leaves rows in place.
    return bool(np.mean(values == source) < 0.5) and direction(values, source) == 0


@np.errstate(all="ignore")
def is_an_error_of(values: Any, source: Rows) -> bool:
    """Return whether they set the source against the outcome, as residuals and hits do."""
    if not source.has_truth or "time" in source:
        return False
    numbers, truth = as_numbers(values), as_numbers(source["truth"])
    if "value" not in source:
        classes = source.classes()
        return follows(values, classes, truth) and not follows(values, classes)
    predicted = source["value"]
    if direction(numbers, predicted):
        return False
    if len(source.levels) == 2:
        is_kept = [are_alike(numbers[truth == c], predicted[truth == c]) for c in (0, 1)]
        if any(is_kept) and not are_alike(numbers, np.abs(truth - predicted)):
            return False  # as when accounts in default get a probability of 1
        return all(direction(numbers[truth == code], predicted[truth == code]) for code in (0, 1))
    error = predicted - truth
    keys = (error, np.abs(error), error / truth, np.abs(error / truth), np.abs(error / predicted))
    return any(direction(numbers, key) for key in keys)


def is_a_tally(values: Floats, source: Floats) -> bool:
    """Return whether they are the source's ranks, order or bands, or a count that runs along it."""
    steps = np.diff(values)
    if len(np.unique(steps.round(12))) <= 2 and direction(values, np.arange(float(len(values)))):
        return not direction(values, source)
    if np.array_equal(np.sort(values), np.arange(1, len(values) + 1)):
        return True
    if are_alike(values, as_numbers(pd.Series(source).rank().to_numpy())):
        return True
    distinct = np.unique(values)
    are_bands = np.array_equal(distinct, np.arange(1, len(distinct) + 1)) and len(distinct) > 2
    is_rounded = bool(np.abs(values - source).max() <= 1)
    return are_bands and not is_rounded and direction(values, source) != 0
