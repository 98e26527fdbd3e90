"""The columns of every table in a result. The JSON format is these, column by column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rbridge_metrics._tasks import TASKS

TEXT, NUMBER, WHOLE, FLAG = "object", "float64", "int64", "bool"
_KINDS = {"$": TEXT, "#": WHOLE, "?": FLAG}  # by a name's last sign
_KEYS = "model$ split$ group$ fold$ scope$ measure$ label$ average$"
MAIN = {
    "metrics": f"{_KEYS} estimate low high method$ n# note$ caution$",
    "comparisons": "model$ baseline$ measure$ difference low high p_value p_adjusted method$ "
    "caution$ split$ group$",
    "requirements": "requirement$ model$ value met? split$ group$ baseline$ light$ note$",
    "parity": f"{_KEYS} part$ r_call$ python r difference status$ note$ source$",
}
OF_ANY_TASK = {
    "sizes": "split$ group$ n# events",
    "split_differences": "model$ split$ measure$ difference low high p_value method$",
    "group_tests": "model$ by$ measure$ p_value method$",
}


def details() -> dict[str, str]:
    """The tables behind the report, most of which the tasks declare."""
    declared = (each for task in TASKS.values() for each in task.tables.items())
    return {name: f"model$ {columns}" for name, columns in declared} | OF_ANY_TASK


def schema(name: str) -> dict[str, str]:
    """The type of each column."""
    columns = (MAIN.get(name) or details()[name]).split()
    return {column.rstrip("$#?"): _KINDS.get(column[-1], NUMBER) for column in columns}


def from_parts(name: str, parts: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Stack columns. Within a part, one value fills a column, and an absent one is missing."""
    if name not in MAIN and name not in details():  # saved by a task that is not installed
        return pd.concat([pd.DataFrame(dict(part)) for part in parts], ignore_index=True)
    sizes = [max((len(v) for v in part.values() if is_list_like(v)), default=1) for part in parts]

    def column(key: str, kind: str) -> "pd.Series[Any]":
        values = np.empty(sum(sizes), dtype=kind)
        for part, size, end in zip(parts, sizes, np.cumsum(sizes, dtype=int), strict=True):
            values[end - size : end] = np.asarray(part.get(key), dtype=kind)
        return pd.Series(values, dtype=kind, copy=False)  # objects behave alike in pandas 2 and 3

    return pd.DataFrame({key: column(key, kind) for key, kind in schema(name).items()}, copy=False)


def from_records(name: str, records: Sequence[object]) -> pd.DataFrame:
    return from_parts(name, [{key: [getattr(r, key) for r in records] for key in schema(name)}])


def rows_with(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    """The rows with these values; None matches a missing value."""
    for key, value in keys.items():
        table = table[table[key].isna() if value is None else table[key] == value]
    return table


def records(table: pd.DataFrame) -> list[Any]:
    """The rows as named tuples."""
    return list(table.itertuples(index=False))
