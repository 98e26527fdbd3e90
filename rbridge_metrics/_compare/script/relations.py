"""How one column of a script follows from another, as far as their values show it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.arrays import Floats

Transform = Callable[[Floats], Floats]
# Each makes a probability of a number that says just the same: from the other class's, from a
# score that falls, from a logit of either class, from a probit, or from a complementary log-log.
TO_PROBABILITY: tuple[Transform, ...] = (
    lambda x: 1 - x,
    np.negative,
    special.expit,
    lambda x: special.expit(-x),
    special.ndtr,
    lambda x: -np.expm1(-np.exp(x)),
)
# Each undoes what a formula may do to an amount.
TO_AMOUNT: tuple[Transform, ...] = (np.exp, np.expm1, np.exp2, lambda x: 10**x, np.square)
_ALIKE = 1e-6  # relative; a number that was written as text has seven digits


def are_alike(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=_ALIKE, atol=1e-15, equal_nan=True))


@np.errstate(all="ignore")
def becomes(one: Floats, other: Floats, transforms: tuple[Transform, ...]) -> bool:
    """Return whether any of these transforms turns one into the other."""
    return any(are_alike(transform(one), other) for transform in transforms)


def gaps_to_nearest(values: Floats, among: Floats) -> Floats:
    """Return how far each value is from the nearest of some others."""
    among = np.sort(among[np.isfinite(among)])
    above = np.searchsorted(among, values).clip(0, len(among) - 1)
    return np.asarray(np.minimum(np.abs(among[above] - values), np.abs(among[above - 1] - values)))


@np.errstate(all="ignore")
def are_among(values: Floats, known: Floats) -> bool:
    """Return whether each is one of the known numbers, all of them on one scale."""
    values = values[np.isfinite(values)]
    transforms: tuple[Transform, ...] = (lambda x: x / 100, *TO_PROBABILITY, *TO_AMOUNT)
    on_one_scale = [(values, known)]
    on_one_scale += [(transform(values), known) for transform in transforms]
    on_one_scale += [(values, transform(known)) for transform in transforms]
    return any(
        np.isfinite(among).any()
        and np.isfinite(sought).all()
        and (gaps_to_nearest(sought, among) <= 1e-9 * np.abs(sought)).all()
        for sought, among in on_one_scale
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
    # Any two columns of distinct numbers map one to one, so those must also keep their order.
    one, other = as_numbers(one), as_numbers(other)
    has_few_values = len(np.unique(one)) <= len(one) / 3
    return has_few_values or direction(one, other) != 0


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
def is_an_error_of(values: Any, source: RecordedRows) -> bool:
    """Return whether they set the source against the outcome, as residuals and hits do."""
    if not source.has_truth or "time" in source:
        return False
    numbers, truth = as_numbers(values), as_numbers(source["truth"])
    if "value" not in source:
        classes = source.classes()
        return follows(values, classes, truth) and not follows(values, classes)
    predicted = source["value"]
    if direction(numbers, predicted):  # they follow from the predictions alone
        return False

    if len(source.levels) == 2:
        classes_rows = [truth == code for code in (0, 1)]
        keeps_a_class = any(are_alike(numbers[rows], predicted[rows]) for rows in classes_rows)
        if keeps_a_class and not are_alike(numbers, np.abs(truth - predicted)):
            return False  # an override, as when accounts in default get a probability of 1
        return all(direction(numbers[rows], predicted[rows]) for rows in classes_rows)
    error = predicted - truth
    kinds = (error, np.abs(error), error / truth, np.abs(error / truth), np.abs(error / predicted))
    return any(direction(numbers, kind) for kind in kinds)


def is_a_tally(values: Floats, source: Floats) -> bool:
    """Return whether they are the source's ranks, order or bands, or a count that runs along it."""
    has_even_steps = len(np.unique(np.diff(values).round(12))) <= 2
    if has_even_steps and direction(values, np.arange(float(len(values)))):
        return not direction(values, source)
    is_an_order = np.array_equal(np.sort(values), np.arange(1, len(values) + 1))
    if is_an_order or are_alike(values, as_numbers(pd.Series(source).rank().to_numpy())):
        return True
    distinct = np.unique(values)
    count_from_one = np.array_equal(distinct, np.arange(1, len(distinct) + 1)) and len(distinct) > 2
    is_rounded = bool(np.abs(values - source).max() <= 1)
    return count_from_one and not is_rounded and direction(values, source) != 0
