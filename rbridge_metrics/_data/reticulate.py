"""Tables and named vectors, which lose their labels when reticulate hands them to Python."""

from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.containers import as_pandas
from rbridge_metrics._data.r_vectors import is_hosted_by_r
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import InputError

LOST_LABELS = (
    "reticulate drops the labels of a table or matrix. "
    "Pass as.data.frame(as.table(x)), which keeps them."
)


def as_table(values: Any) -> Any:
    """Undo R's `as.data.frame()` of a two-way table. Anything else is only `as_pandas`."""
    values = as_pandas(values)
    if not isinstance(values, pd.DataFrame) or list(values.columns[2:]) != ["Freq"]:
        return values
    cells = values.iloc[:, 2].groupby([values.iloc[:, 0], values.iloc[:, 1]], observed=False)
    if values["Freq"].isna().any():
        raise InputError("The table has a missing count in its column Freq.")
    return cells.sum().unstack(fill_value=0)


def lost_names(request: Request) -> tuple[Note, ...]:
    """About each argument that would have meant something else with names."""
    if not is_hosted_by_r():
        return ()
    fixes = {
        "probabilities": "go by their place in levels unless their columns are named for the "
        "classes. To name them, pass list(a = ..., b = ...) or a data frame",
        "threshold": "values apply to every model. For one each, pass list(old = ..., new = ...)",
    }
    return tuple(
        ("names_from_r", f"reticulate drops the names of a vector or matrix, so {name} {fix}.")
        for name, fix in fixes.items()
        if isinstance(getattr(request, name), list | np.ndarray)
        and (name == "threshold" or request.levels is not None)
    )
