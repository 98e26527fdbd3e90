"""Fetch the columns from arrays, a frame or a file, and deal with missing values."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags
from rbridge_metrics._data import files
from rbridge_metrics._data.column import Column, as_pandas, as_series
from rbridge_metrics._data.layout import Layout, not_a_column_name
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Note, Origin
from rbridge_metrics._errors import InputError, counted, option, quoted, suggestion

_NUMBERS = ("score", "probabilities", "weights", "counts")
_OUTCOMES = ("truth", "predicted")


@dataclass(frozen=True)
class Gathered:
    columns: Layout[Column]
    origin: Origin
    notes: tuple[Note, ...] = ()


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def read_options(request: Request) -> files.ReadOptions:
    return files.ReadOptions(request.sheet, request.delimiter, request.decimal)


def gather(request: Request, layout: Layout[Any]) -> Gathered:
    """Turn every part of the layout into a Column; all have the same rows."""
    if is_path(request.data):
        gathered = _from_file(request, layout)
    else:
        for name in ("sheet", "delimiter", "decimal"):
            if getattr(request, name) is not None:
                raise InputError(f"{option(name)} applies only when data is the path of a file.")
        if request.data is None:
            columns = _from_arrays(layout)
        else:
            columns = _from_frame(request.data, layout)
        gathered = Gathered(columns, Origin())
    if gathered.columns.truth.values.empty:
        raise InputError("There are no rows to evaluate. Check the step that made the predictions.")
    return gathered


def _from_file(request: Request, layout: Layout[Any]) -> Gathered:
    wanted = {column_name(argument, name): _role(argument, request) for argument, name in layout}
    table = files.read_table(request.data, wanted, read_options(request))
    return Gathered(
        layout.map(lambda argument, name: Column(argument, str(name), table.frame[str(name)])),
        Origin(table.name, table.sha256, asdict(table.r_reader)),
        tuple(("file_note", note) for note in table.notes),
    )


def column_name(argument: str, name: Any) -> str:
    if not isinstance(name, str | int):
        raise not_a_column_name(argument)
    return str(name)


def _role(argument: str, request: Request) -> files.Role:
    if argument in _NUMBERS or (argument in _OUTCOMES and request.task == "regression"):
        return "number"
    return "either" if argument in _OUTCOMES else "label"


def _from_frame(data: Any, layout: Layout[Any]) -> Layout[Column]:
    frame = data if isinstance(data, Mapping) or hasattr(data, "schema") else as_pandas(data)
    if isinstance(frame, pd.DataFrame | Mapping):
        names = list(frame)
    elif hasattr(frame, "schema"):
        names = getattr(frame, "column_names", None) or frame.columns
    else:
        raise InputError(
            f"data must be a data frame or a file's path, not {type(data).__name__}. "
            "Pass arrays by keyword: evaluate(truth=..., predicted=...)."
        )

    def pick(argument: str, name: Any) -> Any:
        column_name(argument, name)
        if name not in names:
            raise InputError(
                f"{option(argument)} names the column {quoted(name)}, which the data lacks. "
                + suggestion(name, names)
            )
        if names.count(name) > 1:
            raise InputError(f"The data has several columns named {quoted(name)}. Rename one.")
        return as_series(argument, frame[name]).rename(str(name))

    return _from_arrays(layout.map(pick), compare_indexes=False)


def _from_arrays(layout: Layout[Any], compare_indexes: bool = True) -> Layout[Column]:
    if compare_indexes:
        _require_one_index(layout)
    series = layout.map(as_series)
    rows = pd.RangeIndex(1, len(series.truth) + 1, name="row")

    def column(argument: str, values: "pd.Series[Any]") -> Column:
        if len(values) != len(rows):
            raise InputError(
                f"truth has {counted(len(rows), 'value')} but {argument} has {len(values):,}. "
                "They must describe the same rows; were some filtered out of only one?"
            )
        name = values.name if isinstance(values.name, str) and values.name else None
        return Column(argument, name, pd.Series(values.array, index=rows, copy=False))

    return series.map(column)


def _require_one_index(layout: Layout[Any]) -> None:
    indexed = [(a, part.index) for a, part in layout if isinstance(part, pd.Series | pd.DataFrame)]
    for argument, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            raise InputError(
                f"{first} and {argument} have different indexes, so their rows may not correspond. "
                f"Pair them by index with {argument}.reindex({first}.index), or by position with "
                f"{argument}.to_numpy()."
            )


def complete_rows(columns: Layout[Column], missing: str) -> tuple[Flags | None, str]:
    """The rows to keep, or None for all, and which columns had how many gaps."""
    gaps = [(column, flags) for _, column in columns if (flags := column.missing()) is not None]
    if not gaps:
        return None, ""
    if missing == "raise":
        column, flags = gaps[0]
        raise InputError(
            f"{column} has {counted(int(flags.sum()), 'missing value')} (first at "
            f"{column.where(flags)}). Pass {option('missing', 'drop')} to leave those rows out."
        )
    keep = ~np.logical_or.reduce([flags for _, flags in gaps])
    causes = ", ".join(
        f"{int(flags.sum()):,} in {quoted(column.name or column.argument)}"
        for column, flags in gaps[:6]
    )
    if not keep.any():
        raise InputError(f"Every row has a missing value ({causes}), so none is left to evaluate.")
    return keep, causes
