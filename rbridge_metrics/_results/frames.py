"""The columns of a result's tables, and how their data frames are made."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rbridge_metrics._core.tables import (
    ESTIMATE_WITH_LIMITS,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    Columns,
    ColumnType,
)
from rbridge_metrics._tasks.registry import TASKS

_KEYS: Columns = dict.fromkeys(
    ("model", "split", "group", "fold", "scope", "measure", "label", "average"), TEXT
)
_DIFFERENCE: Columns = {"difference": NUMBER, "low": NUMBER, "high": NUMBER, "p_value": NUMBER}

# The tables that are attributes of an evaluation.
MAIN_TABLES: dict[str, Columns] = {
    "metrics": {
        **_KEYS,
        **ESTIMATE_WITH_LIMITS,
        "method": TEXT,
        "n": WHOLE,
        "note": TEXT,
        "caution": TEXT,
        "std_error": NUMBER,
        "horizon": NUMBER,
        "missing_information": NUMBER,
    },
    "comparisons": {
        "model": TEXT,
        "baseline": TEXT,
        "measure": TEXT,
        **_DIFFERENCE,
        "p_adjusted": NUMBER,
        "method": TEXT,
        "caution": TEXT,
        "split": TEXT,
        "group": TEXT,
        "horizon": NUMBER,
        "missing_information": NUMBER,
    },
    "requirements": {
        "requirement": TEXT,
        "model": TEXT,
        "value": NUMBER,
        "met": FLAG,
        "split": TEXT,
        "group": TEXT,
        "baseline": TEXT,
        "light": TEXT,
        "note": TEXT,
        "measure": TEXT,
        "horizon": NUMBER,
        "label": TEXT,
    },
    "parity": {
        **_KEYS,
        "part": TEXT,
        "r_call": TEXT,
        "python": NUMBER,
        "r": NUMBER,
        "difference": NUMBER,
        "status": TEXT,
        "note": TEXT,
        "source": TEXT,
        "horizon": NUMBER,
    },
}
# The tables of `Evaluation.table` that no task declares.
OF_ANY_TASK: dict[str, Columns] = {
    "sizes": {
        "split": TEXT,
        "group": TEXT,
        "n": WHOLE,
        "events": NUMBER,
        "subjects": NUMBER,
        "subjects_with_event": NUMBER,
    },
    "split_differences": {
        "model": TEXT,
        "split": TEXT,
        "measure": TEXT,
        **_DIFFERENCE,
        "method": TEXT,
        "caution": TEXT,
    },
    "group_tests": {"model": TEXT, "by": TEXT, "measure": TEXT, "p_value": NUMBER, "method": TEXT},
    "changes": {
        "model": TEXT,
        "measure": TEXT,
        "before": NUMBER,
        "now": NUMBER,
        **_DIFFERENCE,
        "split": TEXT,
        "method": TEXT,
        "caution": TEXT,
    },
    "pooled": {
        "model": TEXT,
        "measure": TEXT,
        **ESTIMATE_WITH_LIMITS,
        "prediction_low": NUMBER,
        "prediction_high": NUMBER,
        "tau2": NUMBER,
        "i2": NUMBER,
        "split": TEXT,
        "centres": WHOLE,
        "scale": TEXT,
        "caution": TEXT,  # on the prediction interval
    },
}


def detail_tables() -> dict[str, Columns]:
    """Return the columns of the tables behind the report, most of which the tasks declare."""
    tables: dict[str, Columns] = {}
    for task in TASKS.values():
        tables |= {name: {"model": TEXT, **columns} for name, columns in task.tables.items()}
    return tables | OF_ANY_TASK


def column_types(name: str) -> Columns:
    """Return the type of each column of a table."""
    return MAIN_TABLES.get(name) or detail_tables()[name]


def from_parts(name: str, parts: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Stack the parts of a table. In a part, one value fills a column, and an absent one is NaN.

    Where there are several horizons, the parts have a further column that says which.
    """
    is_declared = name in MAIN_TABLES or name in detail_tables()
    if not is_declared:  # it was saved by a task that is not installed
        return pd.concat([pd.DataFrame(dict(part)) for part in parts], ignore_index=True)
    sizes = [
        max((len(values) for values in part.values() if is_list_like(values)), default=1)
        for part in parts
    ]
    types = column_types(name)
    if parts and "horizon" in parts[0]:
        types = types | {"horizon": NUMBER}
    columns = {
        column: _stacked([part.get(column) for part in parts], sizes, kind)
        for column, kind in types.items()
    }
    return pd.DataFrame(columns, copy=False)


def as_part(table: pd.DataFrame) -> dict[str, Any]:
    """Return a table as one part."""
    return {str(heading): column for heading, column in table.items()}


def _stacked(parts: list[Any], sizes: list[int], kind: ColumnType) -> "pd.Series[Any]":
    """Return one column. Where values are missing, it gets a type that can hold them."""
    if kind == FLAG and any(np.any(pd.isna(part)) for part in parts):
        flags = _stacked(parts, sizes, TEXT)  # as objects, among which None stays None
        return flags.astype("boolean")
    if kind == WHOLE and any(np.any(pd.isna(part)) for part in parts):
        kind = NUMBER
    dtype = np.dtype(kind.value)
    values = np.empty(sum(sizes), dtype=dtype)
    start = 0
    for part, size in zip(parts, sizes, strict=True):
        values[start : start + size] = np.asarray(part, dtype=dtype)
        start += size
    return pd.Series(values, dtype=dtype, copy=False)  # objects behave alike in pandas 2 and 3


def from_records(name: str, records: Sequence[object]) -> pd.DataFrame:
    """Return a table with a row for each record, whose attributes are its columns."""
    columns = {
        column: [getattr(record, column) for record in records] for column in column_types(name)
    }
    return from_parts(name, [columns])


def rows_with(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    """Return the rows with these values. None matches a missing value."""
    for key, value in keys.items():
        table = table[table[key].isna() if value is None else table[key] == value]
    return table


def named_rows(table: pd.DataFrame) -> list[Any]:
    """Return the rows as named tuples."""
    return list(table.itertuples(index=False))
