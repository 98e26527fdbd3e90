"""Whether the rows left out for missing values were like those that are kept."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Flags, Floats, ratio
from rbridge_metrics._core.digits import figure
from rbridge_metrics._data.column import Column, as_number
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._errors import quoted

_CHANCE = 0.05
_FEWEST = 5


def about_dropped(truth: Column, keep: Flags, kept: Sample) -> Iterator[Note]:
    """`truth` is that of all rows. Each class's share is compared, or else the mean."""
    gaps, task = truth.missing(), kept.task
    codes, distinct = truth.take(~keep if gaps is None else ~keep & ~gaps).factorized
    if len(codes) < _FEWEST or kept.counts is not None:
        return
    if task.levels:
        find = Finder(task.levels)
        left = np.array([find(value) for value in distinct.tolist()], dtype=float)[codes]
        classes = range(len(task.levels)) if task.positive is None else [task.positive]
        tests = {code: _means(left == code, kept.truth == code) for code in classes}
        code = min(tests, key=lambda each: tests[each][2])
        theirs, ours, p_value = tests[code]
        p_value *= len(tests)
        gap = f"{theirs:.0%} of them are {quoted(task.levels[code])}, against {ours:.0%}"
    else:
        left = np.array([as_number(value) for value in distinct.tolist()])[codes]
        theirs, ours, p_value = _means(left, kept.truth)
        gap = f"their mean outcome is {figure(theirs)}, against {figure(ours)}"
    if p_value < _CHANCE:
        yield (
            "dropped_rows_differ",
            f"The rows left out differ from those kept: {gap}. The figures may not hold for cases "
            "with missing values; find out why they are missing.",
        )


@np.errstate(all="ignore")
def _means(one: Floats | Flags, other: Floats | Flags) -> tuple[float, float, float]:
    """Both means, and the two-sided p-value of their difference under one variance."""
    error = np.concatenate([one, other]).std() * np.sqrt(1 / len(one) + 1 / len(other))
    score = np.nan_to_num(ratio(abs(one.mean() - other.mean()), error))
    return float(one.mean()), float(other.mean()), float(2 * special.ndtr(-score))
