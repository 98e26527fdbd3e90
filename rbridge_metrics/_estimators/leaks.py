"""Finds how an estimator may have seen the outcome: in a feature, or in a copy of the row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._estimators.estimator import Estimator
from rbridge_metrics._estimators.folds import Fold
from rbridge_metrics._estimators.outputs import Outcome
from rbridge_metrics._findings import Note
from rbridge_metrics._io.frames import as_pandas

_SHARE_COPIED = 0.05  # of the test rows, that is worth a finding
_GLANCE = 50  # rows, which rule out nearly every column
_FEWEST_ROWS = 20  # with fewer, a feature may equal the outcome by chance


def copies_of_the_truth(features: Any, truth: "pd.Series[Any]") -> list[Any]:
    """Return the columns that are the outcome: under any labels, in any units, or as dummies."""
    frame = _as_frame(features)
    is_known = truth.notna().to_numpy()
    if frame is None or is_known.sum() < _FEWEST_ROWS or truth.nunique() < 2:
        return []
    known = np.flatnonzero(is_known)
    copies = [
        name
        for name, column in frame.items()
        if all(_says_the_same(column.iloc[at], truth.iloc[at]) for at in (known[:_GLANCE], known))
    ]
    return copies or _dummies_of(frame, truth, known)


def about_leaks(
    fitted: Estimator, features: Any, copies: list[Any], outcome: Outcome
) -> Iterator[Note]:
    """Yield a finding if the predictions change with one of these, which a pipeline may drop."""
    frame = _as_frame(features)
    for name in copies:
        assert frame is not None
        shuffled = frame.copy()
        shuffled[name] = frame[name].sample(frac=1, random_state=0).array
        other = shuffled.to_numpy() if isinstance(features, np.ndarray) else shuffled
        if not outcome.outputs_of(fitted, other).equals(outcome.outputs_of(fitted, features)):
            yield Note("truth_is_a_feature", column=name).replacing(model=fitted.name)
            return


def about_copies_across_folds(features: Any, complete: Codes, folds: list[Fold]) -> Iterator[Note]:
    """Yield a finding if many test rows have a training row's numbers, and not by chance."""
    frame = _as_frame(features)
    numbers = None if frame is None else frame.select_dtypes("number")
    if numbers is None or numbers.empty:
        return
    hashes = pd.util.hash_pandas_object(numbers.iloc[complete], index=False).to_numpy()
    if len(pd.unique(hashes)) > (1 - _SHARE_COPIED) * len(hashes):
        return
    # The chance that two separate cases agree in every column, were the columns independent.
    chance = np.prod(
        [(column.value_counts(normalize=True) ** 2).sum() for _, column in numbers.items()]
    )
    if chance * len(hashes) > _SHARE_COPIED / 100:
        return
    copied = sum(int(np.isin(hashes[fold.test], hashes[fold.train]).sum()) for fold in folds)
    share = copied / sum(len(fold.test) for fold in folds)
    if share >= _SHARE_COPIED:
        yield Note("copies_across_folds", share=share)


def _as_frame(features: Any) -> pd.DataFrame | None:
    if isinstance(features, np.ndarray):
        return pd.DataFrame(features, copy=False) if features.ndim == 2 else None
    frame = as_pandas(features)
    return frame if isinstance(frame, pd.DataFrame) else None


def _says_the_same(column: "pd.Series[Any]", truth: "pd.Series[Any]") -> bool:
    codes, distinct = pd.factorize(truth)
    if len(distinct) > 2 and _is_in_other_units(column, truth):
        return True
    if len(distinct) >= _FEWEST_ROWS and _has_the_same_order(column, truth):
        return True
    if len(distinct) > len(truth) / 2:  # any column of distinct values would relabel those
        return column.tolist() == truth.tolist()
    try:
        return bool(np.array_equal(pd.factorize(column)[0], codes))
    except TypeError:  # its cells are lists or the like
        return False


def _is_in_other_units(column: "pd.Series[Any]", truth: "pd.Series[Any]") -> bool:
    """Return whether one is a linear function of the other, to within rounding."""
    if not (is_numeric_dtype(column) and is_numeric_dtype(truth)):
        return False
    both = [values.to_numpy(float, na_value=np.nan) for values in (column, truth)]
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(both)[0, 1]) > 1 - 1e-6)


def _has_the_same_order(column: "pd.Series[Any]", truth: "pd.Series[Any]") -> bool:
    """Return whether one rises with the other, as its logarithm does.

    In sorted rows a running number would too, so there it shows nothing.
    """
    if not (is_numeric_dtype(column) and is_numeric_dtype(truth)) or truth.is_monotonic_increasing:
        return False
    return bool(np.array_equal(column.rank().to_numpy(float, na_value=np.nan), truth.rank()))


def _dummies_of(frame: pd.DataFrame, truth: "pd.Series[Any]", known: Codes) -> list[Any]:
    """Return the columns that each mark one class, if together they tell all the classes apart.

    Fewer may be honest features, as feathers mark the birds.
    """
    codes, classes = pd.factorize(truth.iloc[known])
    if not 2 < len(classes) <= frame.shape[1] + 1:
        return []
    _, first_rows = np.unique(codes, return_index=True)
    class_of = {}
    for name, column in frame.select_dtypes(["number", "bool"]).items():
        by_class = column.iloc[known[first_rows]].to_numpy(float, na_value=np.nan)
        if np.count_nonzero(by_class) != 1:
            continue
        if np.array_equal(column.iloc[known].to_numpy(float, na_value=np.nan), by_class[codes]):
            class_of[name] = np.flatnonzero(by_class)[0]
    return list(class_of) if len(set(class_of.values())) >= len(classes) - 1 else []
