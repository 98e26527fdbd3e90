"""Makes the port's rows into the data frame that a script finds as `data`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script.port import ports_of
from rbridge_metrics._compare.script.running import Job
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import Frame, gather, is_path, read_options, wanted_columns
from rbridge_metrics._intake.saved_models import from_r_objects
from rbridge_metrics._io.content import Role
from rbridge_metrics._io.files import read_table
from rbridge_metrics._io.frames import as_series
from rbridge_metrics._io.r_objects import is_r_file
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import Spec


def job_for(job: Job, spec: Spec, models: list[ModelRows]) -> Job:
    """Return the job with all the port's columns. Classes that are text become factors."""
    if not models:
        return job
    levels = models[0].sample.task.levels
    if spec.truth is None and is_r_file(spec.data):
        saved = from_r_objects(spec)
        spec = spec if saved is None else saved.spec
    if spec.truth_in is not None or (is_path(spec.data) and str(spec.data) == "-"):
        raise InputError(
            f"A script needs the rows in a file or frame, not on standard input or with "
            f"{option('truth_in')}."
        )
    roles = assign_roles(spec)
    if spec.data is None:
        named = []
        columns: dict[str, Any] = {}
        for role, column in gather(spec, roles).columns:
            name = column.name or role
            if name in columns:  # as for the columns of a matrix
                name = f"{name}{len(columns) + 1}"
            named.append((role, name))
            columns[name] = column.values
    else:
        named = list(roles)
        columns = _all_columns(spec, wanted_columns(spec, roles))
    outcomes = {str(name) for role, name in named if role in ("truth", "predicted")}
    outputs = ("predicted", "score", "probabilities")
    return replace(
        job,
        rows={
            name: _for_r(column, levels if name in outcomes else ())
            for name, column in columns.items()
        },
        columns=[str(name) for role, name in named if role in outputs],
        row_counts=[len(port.rows) for model in models for port in ports_of(model)],
        id=spec.id if isinstance(spec.id, str) else None,
    )


def _all_columns(spec: Spec, wanted: dict[str, Role]) -> "dict[str, pd.Series[Any]]":
    """Return every column of the port's frame or file, since the script may use any."""
    if not is_path(spec.data):
        frame = Frame(spec.data)
        return {str(name): as_series(str(name), frame.column("data", name)) for name in frame.names}
    options = read_options(spec)
    names = read_table(spec.data, wanted, options).names
    every: dict[str, Role] = {name: "either" for name in names if names.count(name) == 1}
    numbers = {name: role for name, role in wanted.items() if role == "number"}
    table = read_table(spec.data, every | numbers, options).frame
    return {str(name): column for name, column in table.items()}


def _for_r(column: "pd.Series[Any]", levels: tuple[str, ...]) -> Any:
    """Return a column as R would have read it. Text becomes a factor if `levels` are given."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if pd.api.types.is_bool_dtype(column) and not column.hasnans:
        return column.to_numpy(bool)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype(object).map(text_of, na_action="ignore")
    if not text.hasnans and {label.lower() for label in text.unique()} <= {"true", "false"}:
        return (text.str.lower() == "true").to_numpy()
    if not levels:
        return text.to_numpy(object)
    find = Finder(levels)
    codes = text.map({label: find(label) for label in text.dropna().unique()})
    return pd.Categorical.from_codes(codes.astype(float).fillna(-1).astype(int), pd.Index(levels))
