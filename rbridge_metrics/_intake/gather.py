"""Fetches the columns that the arguments name, from a file, a frame or arrays."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.resampling import CrossValidation
from rbridge_metrics._data.roles import Roles, not_a_column_name
from rbridge_metrics._data.roster import Listing
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._io import files
from rbridge_metrics._io.content import ReadOptions, Role, numbered_rows
from rbridge_metrics._io.frames import as_pandas, as_series, as_vector, is_lazy
from rbridge_metrics._phrases import counted, option, quoted, suggestion
from rbridge_metrics._spec import KEYS, Spec

_NUMBERS = ("score", "probabilities", "weights", "counts", "time")
_OUTCOMES = ("truth", "predicted")


@dataclass(frozen=True)
class Origin:
    """Where the rows came from."""

    name: str | None = None
    sha256: str | None = None
    reader: dict[str, Any] | None = None  # how R can read the same file
    caret_results: dict[str, dict[str, float]] | None = None  # `$results` of train objects
    own_summaries: tuple[str, ...] = ()  # the models whose `$results` the user's function made
    path: Path | None = None
    known_differences: dict[str, dict[str, str]] = field(default_factory=dict)  # in the results
    tunings: tuple[dict[str, Any], ...] = ()  # those of the saved models
    # Where estimators made the predictions.
    estimators: dict[str, str] = field(default_factory=dict)  # the settings of each, by its name
    features: dict[str, list[str]] = field(default_factory=dict)
    resampling: CrossValidation | None = None
    versions: dict[str, str] = field(default_factory=dict)  # of their library


@dataclass(frozen=True)
class Gathered:
    """The columns as they were given, and where they came from."""

    columns: Roles[Column]
    origin: Origin
    notes: tuple[Note, ...] = ()
    names: tuple[Any, ...] = ()  # of all the columns of the file or frame, used or not
    listing: Listing | None = None  # where it was made from more rows than these, as by an engine

    @property
    def unused_names(self) -> list[Any]:
        """The columns of the file or frame that no argument names."""
        taken = {column.name for _, column in self.columns}
        return [name for name in self.names if name not in taken]


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def read_options(spec: Spec) -> ReadOptions:
    return ReadOptions(spec.sheet, spec.delimiter, spec.decimal)


def gather(spec: Spec, roles: Roles[Any]) -> Gathered:
    """Turn every role into a Column; all have the same rows."""
    if is_path(spec.data):
        gathered = _from_file(spec, roles)
    else:
        for name in ("sheet", "delimiter", "decimal"):
            if getattr(spec, name) is not None:
                raise InputError(f"{option(name)} applies only when data is the path of a file.")
        frame = None if spec.data is None else Frame(spec.data)
        arrays = roles if frame is None else roles.map(frame.column)
        if spec.data is None or isinstance(spec.data, Mapping):
            require_one_index(_indexed_parts(spec.data, roles))
        columns = _from_arrays(arrays)
        gathered = Gathered(columns, Origin(), (), tuple(frame.names if frame else ()))
    if not len(gathered.columns.truth):
        raise InputError("There are no rows to evaluate. Check the step that made the predictions.")
    return gathered


def _from_file(spec: Spec, roles: Roles[Any]) -> Gathered:
    table = files.read_table(spec.data, wanted_columns(spec, roles), read_options(spec))
    reader = None if table.r_reader.format == "folder" else asdict(table.r_reader)
    return Gathered(
        roles.map(lambda argument, name: Column(argument, str(name), table.frame[str(name)])),
        Origin(table.name, table.sha256, reader),
        tuple(Note("file_note", text=note) for note in table.notes),
        table.names,
    )


def wanted_columns(spec: Spec, roles: Roles[Any]) -> dict[str, Role]:
    """Return the columns to read from a file, each with the type that it is to have."""
    return {column_name(argument, name): _role(argument, spec) for argument, name in roles}


def column_name(argument: str, name: Any) -> str:
    if not isinstance(name, str | int):
        raise not_a_column_name(argument)
    return str(name)


def _role(argument: str, spec: Spec) -> Role:
    if argument in _NUMBERS or (argument in _OUTCOMES and spec.task == "regression"):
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
            names = data.schema.names  # a method in Polars, and a list in PyArrow
            self.names = list(names() if callable(names) else names)
        else:
            raise InputError(
                f"data must be a data frame or a file's path, not {type(data).__name__}. "
                "Pass arrays by keyword: evaluate(truth=..., predicted=...)."
            )

    def column(self, argument: str, name: Any) -> "pd.Series[Any]":
        require_column(argument, name, self.names)
        return as_series(argument, self._frame[name]).rename(str(name))


def require_column(argument: str, name: Any, names: list[Any]) -> None:
    """Refuse a name that is not that of just one column."""
    column_name(argument, name)
    if name not in names:
        raise InputError(
            f"{option(argument)} names the column {quoted(name)}, which the data lacks. "
            + suggestion(name, names)
        )
    if names.count(name) > 1:
        raise InputError(f"The data has several columns named {quoted(name)}. Rename one.")


def _from_arrays(roles: Roles[Any]) -> Roles[Column]:
    """Return the arrays as columns, which must be equally long."""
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
        return Column(
            argument, name, pd.Series(values.array, numbered_rows(len(values)), copy=False)
        )

    return roles.map(column)


def _indexed_parts(data: Mapping[Any, Any] | None, roles: Roles[Any]) -> list[tuple[str, Any]]:
    return [(argument, part if data is None else data[part]) for argument, part in roles]


def require_one_index(parts: list[tuple[str, Any]]) -> None:
    """Refuse pandas objects whose indexes differ, since their rows may be in other orders."""
    indexed = [
        (argument, part.index)
        for argument, part in parts
        if isinstance(part, pd.Series | pd.DataFrame)
    ]
    for argument, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            raise InputError(
                f"{first} and {argument} have different indexes, so their rows may not correspond. "
                f"Pair them by index with {argument}.reindex({first}.index), or by position with "
                f"{argument}.to_numpy()."
            )


_COLUMN_ARGUMENTS = ("truth", "predicted", "score", "probabilities", *KEYS)


def refuse_columns(spec: Spec, what: str) -> None:
    """Refuse any argument that names a column, for input that has none to name."""
    for name in _COLUMN_ARGUMENTS:
        if getattr(spec, name) is not None:
            raise InputError(f"{option(name)} does not apply to {what}. Leave it out.")
