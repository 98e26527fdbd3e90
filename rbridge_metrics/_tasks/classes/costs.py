"""The cost of each (truth, predicted) pair."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.column import as_number
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.r_vectors import is_hosted_by_r
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._tasks.classes.levels import find_class


def lost_names_advice() -> str:
    return " reticulate drops a vector's names: pass as.list(x)." * is_hosted_by_r()


def cost_matrix(given: Any, levels: tuple[str, ...], levels_were_stated: bool) -> Floats:
    """With the truth in rows. A right answer costs 0 unless stated; every error must be priced."""
    matrix = np.where(np.eye(len(levels)), 0.0, np.nan)
    find = Finder(levels)
    for (truth, predicted), cost in _pairs(given, levels, levels_were_stated).items():
        row, column = (find_class("costs", label, levels, find) for label in (truth, predicted))
        matrix[row, column] = as_number(cost)
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"{option('costs')} has no finite cost for truth {quoted(levels[row])} predicted as "
            f"{quoted(levels[column])}. Give every kind of error a cost."
        )
    return matrix


def _pairs(given: Any, levels: tuple[str, ...], levels_were_stated: bool) -> Mapping[Any, Any]:
    if isinstance(given, pd.DataFrame):
        given = given.to_dict("index")
    if isinstance(given, Mapping):
        if all(isinstance(row, Mapping) for row in given.values()):
            return {(t, p): cost for t, row in given.items() for p, cost in row.items()}
        if all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
            return given
    elif levels_were_stated and np.array(given, dtype=object).shape == (len(levels),) * 2:
        return _pairs(pd.DataFrame(given, list(levels), list(levels)), levels, True)
    raise InputError(
        "costs must map (truth, predicted) pairs to numbers, or be a frame with the truth in its "
        "index, or a square array with the truth in rows, given with levels." + lost_names_advice()
    )
