"""Fetch the columns from arrays, a frame or a file, and deal with missing values."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags
from rbridge_metrics._data import files
from rbridge_metrics._data.column import Column, row_numbers
from rbridge_metrics._data.containers import as_pandas, as_series, as_vector, is_lazy
from rbridge_metrics._data.r_vectors import is_hosted_by_r
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles, not_a_column_name
from rbridge_metrics._data.sample import Note, Origin
from rbridge_metrics._data.splits import Place, Splits
from rbridge_metrics._errors import InputError, counted, option, quoted, suggestion

_NUMBERS = ("score", "probabilities", "weights", "counts", "time")
_OUTCOMES = ("truth", "predicted")


@dataclass(frozen=True)
class Gathered:
    columns: Roles[Column]
    origin: Origin
    notes: tuple[Note, ...] = ()
    names: tuple[Any, ...] = ()  # of all the columns of the file or frame, used or not
    # An engine has left the rows with gaps out already, and may have settled the splits on more.
    left_out: dict[Place, bool] = field(default_factory=dict)
    splits: Splits | None = None


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def read_options(request: Request) -> files.ReadOptions:
    return files.ReadOptions(request.sheet, request.delimiter, request.decimal)


def gather(request: Request, roles: Roles[Any]) -> Gathered:
    """Turn every role into a Column; all have the same rows."""
    if is_path(request.data):
        gathered = _from_file(request, roles)
    else:
        for name in ("sheet", "delimiter", "decimal"):
            if getattr(request, name) is not None:
                raise InputError(f"{option(name)} applies only when data is the path of a file.")
        frame = None if request.data is None else Frame(request.data)
        arrays = roles if frame is None else roles.map(frame.column)
        if request.data is None or isinstance(request.data, Mapping):
            require_one_index(_indexed_parts(request.data, roles))
        columns = _from_arrays(arrays)
        gathered = Gathered(
            columns, Origin(), _lost_gaps(columns), tuple(frame.names if frame else ())
        )
    if not len(gathered.columns.truth):
        raise InputError("There are no rows to evaluate. Check the step that made the predictions.")
    return gathered


def _lost_gaps(columns: Roles[Column]) -> tuple[Note, ...]:
    if not is_hosted_by_r():
        return ()
    logical = [str(column) for _, column in columns if column.dtype == np.bool_]
    message = (
        f"reticulate turns a logical NA into TRUE or FALSE, so any in {', '.join(logical)} went "
        "unseen. Pass a data frame after options(reticulate.pandas_use_nullable_dtypes = TRUE)."
    )
    return (("logical_from_r", message),) if logical else ()


def _from_file(request: Request, roles: Roles[Any]) -> Gathered:
    table = files.read_table(request.data, wanted_columns(request, roles), read_options(request))
    reader = None if table.r_reader.format == "folder" else asdict(table.r_reader)
    return Gathered(
        roles.map(lambda argument, name: Column(argument, str(name), table.frame[str(name)])),
        Origin(table.name, table.sha256, reader),
        tuple(("file_note", note) for note in table.notes),
        table.names,
    )


def wanted_columns(request: Request, roles: Roles[Any]) -> dict[str, files.Role]:
    return {column_name(argument, name): _role(argument, request) for argument, name in roles}


def column_name(argument: str, name: Any) -> str:
    if not isinstance(name, str | int):
        raise not_a_column_name(argument)
    return str(name)


def _role(argument: str, request: Request) -> files.Role:
    if argument in _NUMBERS or (argument in _OUTCOMES and request.task == "regression"):
        return "number"
    return "either" if argument in _OUTCOMES else "label"


class Frame:
    """Columns by name, from a pandas, Polars, PyArrow or R frame or from a mapping."""

    def __init__(self, data: Any) -> None:
        if is_lazy(data):
            raise InputError(
                f"The rows are needed in memory here, and a {type(data).__name__} is lazy. "
                "Collect it first."
            )
        keeps_columns = isinstance(data, Mapping) or hasattr(getattr(data, "schema", 0), "names")
        self._frame = data if keeps_columns else as_pandas(data)
        if isinstance(self._frame, pd.DataFrame | Mapping):
            self.names = list(self._frame)
        elif keeps_columns and hasattr(data, "__getitem__"):
            self.names = list(
                data.schema.names() if callable(data.schema.names) else data.schema.names
            )
        else:
            raise InputError(
                f"data must be a data frame or a file's path, not {type(data).__name__}. "
                "Pass arrays by keyword: evaluate(truth=..., predicted=...)."
            )

    def column(self, argument: str, name: Any) -> "pd.Series[Any]":
        require_column(argument, name, self.names)
        return as_series(argument, self._frame[name]).rename(str(name))


def require_column(argument: str, name: Any, names: list[Any]) -> None:
    column_name(argument, name)
    if name not in names:
        raise InputError(
            f"{option(argument)} names the column {quoted(name)}, which the data lacks. "
            + suggestion(name, names)
        )
    if names.count(name) > 1:
        raise InputError(f"The data has several columns named {quoted(name)}. Rename one.")


def _from_arrays(roles: Roles[Any]) -> Roles[Column]:
    lengths: list[int] = []

    def column(argument: str, given: Any) -> Column:
        values = as_vector(argument, given)
        lengths.append(len(values))
        if len(values) != lengths[0]:
            raise InputError(
                f"truth has {counted(lengths[0], 'value')} but {argument} has {len(values):,}. "
                "They must describe the same rows; were some filtered out of only one?"
            )
        if not isinstance(values, pd.Series):
            return Column(argument, None, values)
        name = values.name if isinstance(values.name, str) and values.name else None
        return Column(argument, name, pd.Series(values.array, row_numbers(len(values)), copy=False))

    return roles.map(column)


def _indexed_parts(data: Mapping[Any, Any] | None, roles: Roles[Any]) -> list[tuple[str, Any]]:
    return [(argument, part if data is None else data[part]) for argument, part in roles]


def require_one_index(parts: list[tuple[str, Any]]) -> None:
    indexed = [(a, part.index) for a, part in parts if isinstance(part, pd.Series | pd.DataFrame)]
    for argument, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            raise InputError(
                f"{first} and {argument} have different indexes, so their rows may not correspond. "
                f"Pair them by index with {argument}.reindex({first}.index), or by position with "
                f"{argument}.to_numpy()."
            )


def complete_rows(columns: Roles[Column], missing: str) -> tuple[Flags | None, str]:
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
