"""Reads the drop-ins' arguments as R would have them: numbers, factors and tables."""

from string import ascii_uppercase
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import (
    is_factor,
    labels,
    numbers,
    require_same_length,
    vector,
)
from rbridge_metrics._io.factors import as_factor
from rbridge_metrics._io.frames import as_table
from rbridge_metrics._phrases import counted, listed, quoted, suggestion

Factor: TypeAlias = "pd.Categorical[Any]"
MOST_CLASSES = 5_000  # the table has the square of this many cells


def number_pair(pred: Any, obs: Any) -> tuple[np.ndarray, np.ndarray]:
    pair = numbers(pred, "pred", copy=False), numbers(obs, "obs", copy=False)
    require_same_length(pred=pair[0], obs=pair[1])
    return pair


def one_number(value: Any, name: str) -> float:
    values = numbers(value, name)
    if len(values) != 1:
        raise InputError(f"{name} must be one number, not {len(values):,}.")
    return float(values[0])


def one_share(value: Any, name: str) -> float:
    share = one_number(value, name)
    if not 0 <= share <= 1:
        raise InputError(f"{name} must lie between 0 and 1, but is {share:g}.")
    return share


def require_same_levels(**levels: list[str]) -> None:
    (first, some), (second, others) = levels.items()
    if some != others:
        raise InputError(
            f"{first} and {second} must have the same levels in the same order, but have "
            f"{listed(some)} against {listed(others)}. "
            "Set them with pd.Categorical(x, categories=...)."
        )


def factor(values: Any, name: str, levels: list[str] | None = None) -> Factor:
    """Return a factor whose levels are text. Plain labels take `levels`, if these cover them."""
    values = vector(values, name)
    class_count = len(values.cat.categories if is_factor(values) else values.unique())
    if class_count > MOST_CLASSES:
        raise InputError(
            f"{name} has {class_count:,} classes, and the limit is {MOST_CLASSES:,}. "
            "If these are scores, turn them into classes with a threshold."
        )
    coded = as_factor(values)
    spelled = pd.Index(distinct(labels(coded.categories), name), dtype=str)
    result = pd.Categorical.from_codes(coded.codes, spelled)
    if levels is not None and not is_factor(values) and set(result.categories) <= set(levels):
        return result.set_categories(pd.Index(levels))
    return result


def factor_pair(data: Any, reference: Any) -> tuple[Factor, Factor]:
    if reference is None:
        raise InputError("reference is missing. Pass the true classes, or a table as data.")
    truth = factor(reference, "reference")
    predicted = factor(data, "data", levels_of(truth))
    require_same_length(data=predicted, reference=truth)
    return predicted, truth


def levels_of(values: Factor) -> list[str]:
    return list(values.categories)


def distinct(levels: list[str], name: str) -> list[str]:
    repeated = pd.Index(levels).duplicated()
    if repeated.any():
        raise InputError(f"{name} has the class {quoted(levels[repeated.argmax()])} twice.")
    return levels


def class_names(values: Any, name: str, levels: list[str]) -> list[str]:
    """Return the labels given as the argument `name`, each of which must be a level."""
    names = distinct(labels(values), name)
    for label in names:
        if label not in levels:
            raise InputError(f"{name} {quoted(label)} is not a class. {suggestion(label, levels)}")
    return names


def one_class(value: Any, name: str, levels: list[str]) -> str:
    names = class_names(value, name, levels)
    if len(names) != 1:
        raise InputError(f"{name} must be one class, not {len(names):,}.")
    return names[0]


def table_call(data: Any, second: Any, event: Any, name: str) -> tuple[pd.DataFrame | None, Any]:
    """Return the table, if `data` is one, and the class argument `name`.

    R's methods for tables have no `reference`, so there the second argument is the class.
    """
    data = as_table(data)
    nested = isinstance(data, list | tuple) and data and pd.api.types.is_list_like(data[0])
    shape: tuple[int, ...] = (len(data), len(data[0])) if nested else getattr(data, "shape", ())
    if len(shape) != 2 or (shape[1] == 1 and second is not None):
        return None, event
    if second is not None and event is not None:
        raise InputError(f"A table takes no reference. Pass the arguments after {name} by name.")
    return _table(data), event if second is None else second


def _table(data: Any) -> pd.DataFrame:
    if isinstance(data, list | tuple) and len(set(map(len, data))) > 1:
        raise InputError("The table has a missing count: its rows differ in length.")
    table = pd.DataFrame(data)
    if table.shape[0] != table.shape[1] or table.empty:
        raise InputError(
            f"The table has {counted(table.shape[0], 'row')} and "
            f"{counted(table.shape[1], 'column')}, but needs one of each for every class. "
            "Add zeros for absent classes, or pass the predictions and the reference as vectors."
        )
    if isinstance(data, pd.DataFrame):
        levels = distinct(labels(table.index), "The table")
        if levels != labels(table.columns):
            raise InputError(
                "The table must have the same classes in the same order both ways, but its rows "
                f"are {listed(levels)} and its columns {listed(labels(table.columns))}."
            )
    else:
        # R names them A to Z, then A1 to Z1, and so on.
        levels = [f"{ascii_uppercase[code % 26]}{code // 26 or ''}" for code in range(len(table))]
    counts = numbers(table.to_numpy().ravel(), "The table").reshape(table.shape)
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("The table has a negative, infinite or missing count.")
    # R prints integers and doubles differently, so integers stay integers.
    whole = all(pd.api.types.is_integer_dtype(dtype) for dtype in table.dtypes)
    names = table.index.name, table.columns.name
    return labelled(counts.astype(np.int64) if whole else counts, levels, names)


def cross_table(
    predicted: Factor, truth: Factor, levels: list[str], names: tuple[Any, Any] = (None, None)
) -> pd.DataFrame:
    """Return R's `table(predicted, truth)`, without rows that have a missing or foreign label."""
    rows, columns = (values.set_categories(pd.Index(levels)).codes for values in (predicted, truth))
    kept = (rows >= 0) & (columns >= 0)
    size = len(levels)
    counts = np.bincount(rows[kept].astype(np.intp) * size + columns[kept], minlength=size * size)
    return labelled(counts.reshape(size, size), levels, names)


def labelled(counts: np.ndarray, levels: list[str], names: tuple[Any, Any]) -> pd.DataFrame:
    rows, columns = (pd.Index(levels, name=name) for name in names)
    return pd.DataFrame(counts, index=rows, columns=columns)
