"""R's `table()`, in the forms in which it reaches Python."""

from typing import Any

import pandas as pd

from rbridge_metrics._data.containers import as_pandas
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
