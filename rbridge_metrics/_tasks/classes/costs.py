"""Reads the argument `costs`, in any of its forms, into a square matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.columns import as_number
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import IN_R, option, quoted
from rbridge_metrics._tasks.classes.levels import find_class


def cost_matrix(given: Any, levels: tuple[str, ...], levels_were_stated: bool) -> Floats:
    """Return the costs with the truth in rows. A right answer costs 0 unless it is given a cost."""
    matrix = np.where(np.eye(len(levels)), 0.0, np.nan)
    find = Finder(levels)
    for (truth, predicted), cost in _by_pair(given, levels, levels_were_stated).items():
        row = find_class("costs", truth, levels, find)
        column = find_class("costs", predicted, levels, find)
        matrix[row, column] = as_number(cost)
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"{option('costs')} has no finite cost for truth {quoted(levels[row])} predicted as "
            f"{quoted(levels[column])}. Give every kind of error a cost."
        )
    return matrix


def _by_pair(given: Any, levels: tuple[str, ...], levels_were_stated: bool) -> Mapping[Any, Any]:
    """Return the costs as a mapping from (truth, predicted)."""
    if isinstance(given, pd.DataFrame):
        given = given.to_dict("index")
    if isinstance(given, Mapping):
        if all(isinstance(row, Mapping) for row in given.values()):
            return {
                (truth, predicted): cost
                for truth, row in given.items()
                for predicted, cost in row.items()
            }
        if all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
            return given
    # A bare array has no labels, so only the user's own `levels` can say what its rows are.
    elif levels_were_stated and np.array(given, dtype=object).shape == (len(levels), len(levels)):
        labelled = pd.DataFrame(given, index=list(levels), columns=list(levels))
        return _by_pair(labelled, levels, levels_were_stated)
    if IN_R.get():
        raise InputError("costs must be a matrix named by the classes, with the truth in its rows.")
    raise InputError(
        "costs must map (truth, predicted) pairs to numbers, or be a frame with the truth in its "
        "index, or a square array with the truth in rows, given with levels."
    )
