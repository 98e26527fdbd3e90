"""The columns of every table in a result. The JSON format is these, column by column."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

Schema = dict[str, str]


def _schema(*groups: tuple[str, str]) -> Schema:
    return {name: kind for kind, names in groups for name in names.split()}


TEXT, NUMBER, WHOLE, FLAG = "text", "float64", "int64", "bool"
KEYS = ("model", "split", "group", "fold", "scope", "measure", "label", "average")
_KEYS = (TEXT, " ".join(KEYS))
_OPERATING = (NUMBER, "threshold sensitivity specificity precision npv f1 called_positive lift")

_MAIN: dict[str, Schema] = {
    "metrics": _schema(
        _KEYS, (NUMBER, "estimate low high"), (TEXT, "method"), (WHOLE, "n"), (TEXT, "note")
    ),
    "comparisons": _schema(
        (TEXT, "model baseline measure"),
        (NUMBER, "difference low high p_value p_adjusted"),
        (TEXT, "method"),
    ),
    "requirements": _schema((TEXT, "requirement model"), (NUMBER, "value"), (FLAG, "met")),
    "parity": _schema(
        _KEYS, (TEXT, "part r_call"), (NUMBER, "python r difference"), (TEXT, "status note")
    ),
}
DETAILS: dict[str, Schema] = {
    "confusion": _schema((TEXT, "model split truth predicted"), (NUMBER, "count")),
    "curves": _schema((TEXT, "model label"), _OPERATING),
    "thresholds": _schema((TEXT, "model rule"), _OPERATING, (NUMBER, "cost"), (TEXT, "note")),
    "operating_points": _schema((TEXT, "model"), _OPERATING),
    "calibration": _schema((TEXT, "model"), (NUMBER, "probability observed low high")),
    "calibration_knots": _schema((TEXT, "model"), (NUMBER, "logit")),
    "score_distribution": _schema((TEXT, "model label"), (NUMBER, "start end share")),
    "decision_curve": _schema((TEXT, "model"), (NUMBER, "threshold net_benefit treat_all")),
    "points": _schema((TEXT, "model"), (NUMBER, "truth predicted error")),
    "qq": _schema((TEXT, "model"), (NUMBER, "normal error")),
    "largest_errors": _schema((TEXT, "model row"), (NUMBER, "truth predicted error")),
    "confused_pairs": _schema((TEXT, "model truth predicted"), (NUMBER, "count share_of_class")),
}
SCHEMAS = _MAIN | DETAILS


def from_columns(name: str, columns: Mapping[str, Any]) -> pd.DataFrame:
    """A table with its declared columns and types. One value fills a column; absent is missing."""
    rows = max((len(values) for values in columns.values() if is_list_like(values)), default=1)

    def typed(values: Any, kind: str) -> "pd.Series[Any]":
        given = np.asarray(values, dtype=object if kind == TEXT else kind)
        filled = np.broadcast_to(given, rows).copy()
        if kind == TEXT:
            filled[pd.isna(filled)] = None  # plain objects behave alike in pandas 2 and 3
        return pd.Series(filled, dtype=filled.dtype, copy=False)

    typed_columns = {key: typed(columns.get(key), kind) for key, kind in SCHEMAS[name].items()}
    return pd.DataFrame(typed_columns)


def from_rows(name: str, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    rows = list(rows)
    return from_columns(name, {key: [row.get(key) for row in rows] for key in SCHEMAS[name]})


def stack(name: str, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else from_rows(name, [])


def where(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    """The rows with these values; None matches a missing value."""
    for key, value in keys.items():
        table = table[table[key].isna() if value is None else table[key] == value]
    return table


def records(table: pd.DataFrame) -> list[Any]:
    """The rows as named tuples."""
    return list(table.itertuples(index=False))
