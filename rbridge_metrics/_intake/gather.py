"""Fetch the columns, and those that other tools wrote and that say something of the rows."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._data.columns import GLANCE, Column
from rbridge_metrics._data.roles import PYCARET_LABEL, PYCARET_SCORE, Roles, not_a_column_name
from rbridge_metrics._data.roster import MAY_BE_BLANK, OUTCOME_COLUMNS, Listing
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._io import files
from rbridge_metrics._io.content import ReadOptions, Role, numbered_rows
from rbridge_metrics._io.frames import as_pandas, as_series, as_vector, is_lazy
from rbridge_metrics._phrases import counted, option, quoted, suggestion
from rbridge_metrics._spec import Spec

_NUMBERS = ("score", "probabilities", "weights", "counts", "time")
_OUTCOMES = ("truth", "predicted")

_IF_PENDING = " If they are the last periods, whose outcomes are not in yet, pass {}."
_CANDIDATE = ".config"  # tidymodels
ROW_NUMBERS = (".row", "rowIndex", "row_ids")  # tidymodels, caret and mlr3
# The column that numbers the imputations, and the one that names the subjects.
_IMPUTATIONS = {
    ".imp": ".id",  # mice
    "_mi_m": "_mi_id",  # Stata
    "_Imputation_": "",  # SAS
    "Imputation_": "",  # SPSS
}
_RESAMPLE = "Resample"  # caret
_START = re.compile(r"t?[._]?start([._]?time)?|t0|time0", re.IGNORECASE)  # survival, lifelines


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


@dataclass(frozen=True)
class Gathered:
    columns: Roles[Column]
    origin: Origin
    notes: tuple[Note, ...] = ()
    names: tuple[Any, ...] = ()  # of all the columns of the file or frame, used or not
    listing: Listing | None = None  # where it was made from more rows than these, as by an engine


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
        return Column(
            argument, name, pd.Series(values.array, numbered_rows(len(values)), copy=False)
        )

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


def complete_rows(
    columns: Roles[Column], missing: str, is_pending: Flags | None = None
) -> tuple[Flags | None, str]:
    """Return the rows without gaps, or None for all, and which columns had how many gaps.

    An outcome that is not in yet is no gap, and neither is a blank group or grade.
    """
    gaps = []
    for argument, column in columns:
        flags = None if argument in MAY_BE_BLANK else column.missing()
        if flags is not None and is_pending is not None and argument in OUTCOME_COLUMNS:
            flags = flags & ~is_pending
        if flags is not None and flags.any():
            gaps.append((column, flags))
    if not gaps:
        return None, ""
    if missing == "raise":
        column, flags = gaps[0]
        raise InputError(
            f"{column} has {counted(int(flags.sum()), 'missing value')} (first at "
            f"{column.where(flags)}). Pass {option('missing', 'drop')} to leave those rows out."
            + (
                _IF_PENDING.format(option("split_order"))
                if _is_a_whole_split(columns, column)
                else ""
            )
        )
    keep = ~np.logical_or.reduce([flags for _, flags in gaps])
    causes = ", ".join(
        f"{int(flags.sum()):,} in {quoted(column.name or column.argument)}"
        for column, flags in gaps[:6]
    )
    if not keep.any():
        raise InputError(f"Every row has a missing value ({causes}), so none is left to evaluate.")
    return keep, causes


def _is_a_whole_split(columns: Roles[Column], column: Column) -> bool:
    """Return whether this is the truth, and some split has none of it."""
    if column is not columns.truth or "split" not in columns.keys:
        return False
    is_missing = pd.Series(column.missing())
    return bool(is_missing.groupby(columns.keys["split"].factorized[0]).all().any())


def with_pycarets_labels(spec: Spec, gathered: Gathered) -> Roles[Column]:
    """PyCaret's score is that of the predicted class, so it means nothing without that class."""
    columns = gathered.columns
    for name, model in columns.models.items():
        is_alone = model.score is not None and model.predicted is None
        if is_alone and model.score.name == PYCARET_SCORE and PYCARET_LABEL in gathered.names:  # type: ignore[union-attr]
            labels = _unnamed(spec, PYCARET_LABEL)
            if labels is None or len(labels) != len(columns.truth):
                raise InputError(
                    f"PyCaret's {quoted(PYCARET_SCORE)} is the probability of the predicted "
                    f"class. Pass {option('predicted', PYCARET_LABEL)} with it."
                )
            completed = replace(model, predicted=Column("predicted", PYCARET_LABEL, labels.values))
            columns = replace(columns, models=columns.models | {name: completed})
    return columns


def refuse_start_and_stop_rows(spec: Spec, gathered: Gathered) -> None:
    """Each of a subject's intervals would count as a follow-up of its own, from time 0."""
    keys = gathered.columns.keys
    if "time" not in keys or not keys["time"].is_numeric:
        return
    if "id" in keys and len(keys["id"].factorized[1]) == len(keys["id"]):
        return
    stop = keys["time"].values.to_numpy(float, na_value=np.nan)
    used = {column.name for _, column in gathered.columns}
    for name, values in _other_columns(spec, [n for n in gathered.names if n not in used]).items():
        first = _as_times(values[:GLANCE])
        if np.isnan(first).all() or (first >= stop[:GLANCE]).any():
            continue
        start = _as_times(values)
        if not (start >= stop).any() and _continues_rows(name, start, stop, keys.get("id")):
            raise InputError(
                f"{quoted(name)} holds the time at which a subject's previous row ended, so "
                "these are start and stop rows. Pass one row for each subject, with its last "
                "time and status and the risk that was predicted at its start."
            )


def _as_times(values: "pd.Series[Any]") -> Floats:
    return np.asarray(pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan))


def _continues_rows(name: Any, start: Floats, stop: Floats, ids: Column | None) -> bool:
    """Return whether the rows that start late each start where another one stopped."""
    if ids is not None:
        ends = pd.DataFrame({"id": ids.factorized[0], "time": stop}).drop_duplicates()
        starts = pd.DataFrame({"id": ids.factorized[0], "time": start}).drop_duplicates()
        later_rows = len(ends) - ends["id"].nunique()
        return bool(0 < later_rows <= len(starts.dropna().merge(ends)))
    late = pd.Series(start[start > 0]).value_counts()
    stopped = pd.Series(stop).value_counts().reindex(late.index, fill_value=0)
    if _START.fullmatch(str(name)):  # then some may also have entered late
        return bool(stopped.any())
    has_first_rows = bool((start == 0).any())
    # A yes/no covariate is also 0 or else a time at which many rows stop, if that is 1.
    is_a_flag = list(late.index) == [1]
    return has_first_rows and not late.empty and not is_a_flag and bool((late <= stopped).all())


def with_copies_known(spec: Spec, gathered: Gathered) -> Gathered:
    """The copies that multiple imputation makes of a subject become that one subject."""
    marker = next((name for name in _IMPUTATIONS if name in gathered.names), None)
    if marker is None:
        return gathered
    columns, copies = gathered.columns, _unnamed(spec, marker)
    if copies is not None and len(copies.factorized[1]) < 2:
        return gathered
    if "id" not in columns.keys:
        name = _IMPUTATIONS[marker]
        subjects = _unnamed(spec, name) if name in gathered.names else None
        if subjects is None:
            raise InputError(
                f"The column {quoted(marker)} numbers imputed copies of the same subjects. Pass "
                f"the column that names each subject as {option('id')}, with the rows in memory."
            )
        columns = replace(columns, keys=columns.keys | {"id": Column("id", name, subjects.values)})
    return replace(gathered, columns=columns, notes=(*gathered.notes, Note("imputed_copies")))


def with_repeats_known(spec: Spec, gathered: Gathered) -> Gathered:
    """Rows of several tuning candidates are refused, and a case's repeats become one subject."""
    row = next((name for name in ROW_NUMBERS if name in gathered.names), None)
    if row is None and _CANDIDATE not in gathered.names:
        return gathered
    columns, used = gathered.columns, {column.name for _, column in gathered.columns}
    there = [name for name in (row, _CANDIDATE, _RESAMPLE) if name in gathered.names]
    found = {name: _unnamed(spec, str(name)) for name in there}
    found |= {key: columns.keys.get(key) for key in ("model", "split", "by")}
    table = pd.DataFrame({k: each.values.array for k, each in found.items() if each is not None})

    def repeats(*names: str | None) -> bool:
        within = [name for name in (*names, _CANDIDATE, "model", "split", "by") if name in table]
        return row in table and bool(table.duplicated(within).any())

    if _CANDIDATE in there and _CANDIDATE not in used and _has_candidates(table):
        raise InputError(
            f"The column {quoted(_CANDIDATE)} marks tuning candidates, whose rows together are "
            f"those of no model. Pass {option('model', _CANDIDATE)}, or keep only the rows of the "
            "best, without that column."
        )
    if _RESAMPLE in table and repeats(row, _RESAMPLE):
        raise InputError(
            f"A {row} occurs several times in one {_RESAMPLE}, as when caret saves all tuning "
            "candidates, whose rows together are those of no model. Keep only those of bestTune."
        )
    if "id" not in columns.keys and (cases := found.get(row)) is not None and repeats(row):
        ids = Column("id", row, cases.values)
        return replace(gathered, columns=replace(columns, keys=columns.keys | {"id": ids}))
    return gathered


def _has_candidates(table: pd.DataFrame) -> bool:
    """Where the column cannot be looked at, as in an engine, it may have."""
    if _CANDIDATE not in table:
        return True
    by_model = table.groupby("model", observed=True) if "model" in table else table
    return bool(pd.Series(by_model[_CANDIDATE].nunique()).max() > 1)


def _unnamed(spec: Spec, name: str) -> Column | None:
    """Another column of the same data, if that can be read again."""
    if is_path(spec.data) and not Path(spec.data).expanduser().is_file():
        return None
    with suppress(InputError):
        return gather(replace(spec, task=None), Roles(name, {}, {})).columns.truth
    return None


def _other_columns(spec: Spec, names: list[Any]) -> "dict[Any, pd.Series[Any]]":
    """Return those of these columns of the same data that can be read, as they are."""
    if not names:
        return {}
    if is_path(spec.data) and Path(spec.data).expanduser().is_file():
        with suppress(InputError):  # then some column cannot be read, so each is tried alone
            roles: dict[str, Role] = dict.fromkeys(names, "either")
            frame = files.read_table(spec.data, roles, read_options(spec)).frame
            return {name: frame[name] for name in names}
    columns = {name: _unnamed(spec, name) for name in names}
    return {name: column.values for name, column in columns.items() if column is not None}
