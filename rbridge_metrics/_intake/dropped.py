"""Tests whether the rows that were left out are unlike those that were kept."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pandas.api.types import is_numeric_dtype
from scipy import special

from rbridge_metrics._core.arrays import Flags, Floats, ratio
from rbridge_metrics._data.columns import Column, as_number
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.roster import NOT_BY_CHANCE
from rbridge_metrics._findings import Note
from rbridge_metrics._tasks.base import Sample

_MOST_P_VALUE = 0.05
_FEWEST_FOR_Z_TEST = 5


class _Means(NamedTuple):
    dropped: float
    kept: float
    p_value: float


def about_dropped(truth: Column, keep: Flags, kept: Sample) -> Iterator[Note]:
    """Yield a finding if a class's share, or the mean, differs. `truth` is that of all rows.

    Of several classes, the p-value is the least, with Bonferroni's adjustment.
    """
    gaps = truth.missing()
    is_dropped = ~keep if gaps is None else ~keep & ~gaps
    codes, distinct = truth.take(is_dropped).factorized
    if not len(codes) or kept.counts is not None:
        return

    task = kept.task
    tests: dict[str | None, _Means] = {}
    if task.levels:
        find = Finder(task.levels)
        dropped = np.array([find(value) for value in distinct.tolist()], dtype=float)[codes]
        classes = range(len(task.levels)) if task.positive is None else [task.positive]
        for code in classes:
            tests[task.levels[code]] = _means(dropped == code, kept.truth == code)
    else:
        dropped = np.array([as_number(value) for value in distinct.tolist()])[codes]
        tests[None] = _means(dropped, kept.truth)

    label = min(tests, key=lambda label: tests[label].p_value)
    means = tests[label]
    p_value = means.p_value * len(tests)
    if p_value < _MOST_P_VALUE:
        yield Note(
            "dropped_rows_differ",
            label=label,
            dropped=means.dropped,
            kept=means.kept,
            p_value=p_value,
        )


def about_unknown_outcomes(
    columns: Roles[Column], is_dropped: Flags, keep: Flags
) -> Iterator[Note]:
    """Yield a finding if the rows that lack an outcome have clearly other predictions.

    Their outcomes cannot be tested, and the first model's predictions are the best guess of those.
    """
    name, first = next(iter(columns.models.items()))
    column, gaps = first.score or first.predicted, columns.truth.missing()
    if column is None or gaps is None or not is_numeric_dtype(column.values):
        return
    predictions = column.values.to_numpy(float, na_value=np.nan)
    unknown = predictions[is_dropped & gaps & np.isfinite(predictions)]
    if len(unknown):
        means = _means(unknown, predictions[keep])
        if means.p_value < NOT_BY_CHANCE:
            model = name if len(columns.models) > 1 else None
            yield Note("unknown_outcomes_differ", model=model, **means._asdict())


@np.errstate(all="ignore")
def _means(dropped: Floats | Flags, kept: Floats | Flags) -> _Means:
    """Return both means, and a two-sided test of their difference.

    That is the z test under one variance. For very few rows it is the chance that as many random
    ones would all be as high as the lowest of these, or as low as the highest.
    """
    values = np.concatenate([dropped, kept])
    if len(dropped) < _FEWEST_FOR_Z_TEST:
        share = min(np.mean(values >= dropped.min()), np.mean(values <= dropped.max()))
        p_value = min(2 * share ** len(dropped), 1) if np.isfinite(dropped).all() else 1
    else:
        error = values.std() * np.sqrt(1 / len(dropped) + 1 / len(kept))
        z = np.nan_to_num(ratio(abs(dropped.mean() - kept.mean()), error))
        p_value = 2 * special.ndtr(-z)
    return _Means(float(dropped.mean()), float(kept.mean()), float(p_value))
