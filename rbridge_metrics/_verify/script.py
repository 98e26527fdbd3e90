"""Run a user's R script on the rows, in an R of its own."""

import re
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._data import ready_made
from rbridge_metrics._data.containers import as_series
from rbridge_metrics._data.files import Role, read_table
from rbridge_metrics._data.gather import Frame, gather, is_path, read_options, wanted_columns
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._data.r_objects.reading import is_r_file
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._errors import InputError, counted, option
from rbridge_metrics._verify.theirs import CountTable, Entries, Opaque

_MOST_WARNINGS = 5
_RUN = """
ours <- new.env(parent = baseenv())
eval(parse(text = harness), ours)
ours$evaluate_script(text, name, list2DF(columns))
"""


class ScriptRun(NamedTuple):
    value: Any
    notes: list[str]
    versions: dict[str, str]
    read_the_rows: bool = False


def run_script(text: str, name: str, request: Request, levels: tuple[str, ...]) -> ScriptRun:
    harness = (files(__package__) / "script.R").read_text(encoding="utf-8")
    columns = _columns(request, levels)
    with _r.separate_worker() as run:
        try:
            found = run(_RUN, {"harness": harness, "text": text, "name": name, "columns": columns})
        except _r.RError as error:
            found = {"error": [error], "line": [np.nan]}
    if "error" in found:
        line, said = found["line"][0], _one_line(found["error"][0])
        place = "" if np.isnan(line) else f" at line {line}"
        said = re.sub(rf"^{re.escape(name)}:(\d+):\d+: (.*?) \d+: .*", r"line \1 has an \2", said)
        raise InputError(f"{name} stopped{place}: {said.rstrip('.')}.")
    notes = [f"R warned at {_one_line(each)}" for each in found["warnings"][:_MOST_WARNINGS]]
    if (more := len(found["warnings"]) - _MOST_WARNINGS) > 0:
        notes.append(f"R gave {counted(more, 'more warning')}.")
    versions = {package: str(each[0]) for package, each in found["versions"].items()}
    return ScriptRun(_from_r(found["value"]), notes, versions, bool(found["read"][0]))


def _one_line(message: object) -> str:
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(message)).split())


def _from_r(node: dict[str, Any] | None) -> Any:
    if node is None:
        return None
    if "opaque" in node:
        return Opaque(node["opaque"][0], bool(node["is_figure"][0]))
    if "counts" in node:
        rows, columns, sides = (node[part].tolist() for part in ("rows", "columns", "sides"))
        return CountTable(
            rows, columns, node["counts"].reshape(len(rows), -1).tolist(), tuple(sides)
        )
    if "vector" in node:
        values = node["vector"].tolist()
        return values[0] if len(values) == 1 else values
    names = [name[0] or "" for name in node["names"]]
    if "values" in node:
        return Entries(names, list(map(_from_r, node["values"])))
    cells = [["NA" if cell != cell else cell for cell in each.tolist()] for each in node["columns"]]
    return pd.DataFrame(dict(enumerate(cells)), dtype=object).set_axis(names, axis=1)


def _columns(request: Request, levels: tuple[str, ...]) -> dict[str, Any]:
    """All of them. Those of observed and predicted classes, if text, become factors."""
    if request.truth is None and is_r_file(request.data):
        saved = ready_made.from_r_objects(request)
        request = request if saved is None else saved.request
    if request.truth_in is not None or (is_path(request.data) and str(request.data) == "-"):
        raise InputError(
            f"A script needs the rows in a file or frame, not on standard input or with "
            f"{option('truth_in')}."
        )
    roles = assign_roles(request)
    if request.data is None:
        columns = list(gather(request, roles).columns)
        named = [(role, each.name or role) for role, each in columns]
        found = {each.name or role: each.values for role, each in columns}
        if len(found) < len(columns):
            raise InputError("A script needs a name for each column. Pass the rows as a frame.")
    else:
        named, found = list(roles), _read(request, wanted_columns(request, roles))
    outcomes = {str(name) for role, name in named if role in ("truth", "predicted")}
    return {name: _for_r(each, levels if name in outcomes else ()) for name, each in found.items()}


def _read(request: Request, wanted: dict[str, Role]) -> "dict[str, pd.Series[Any]]":
    if not is_path(request.data):
        frame = Frame(request.data)
        return {str(name): as_series(str(name), frame.column("data", name)) for name in frame.names}
    options = read_options(request)
    names = read_table(request.data, wanted, options).names
    every: dict[str, Role] = {name: "either" for name in names if names.count(name) == 1}
    numbers = {name: role for name, role in wanted.items() if role == "number"}
    table = read_table(request.data, every | numbers, options).frame
    return {str(name): column for name, column in table.items()}


def _for_r(column: "pd.Series[Any]", levels: tuple[str, ...]) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if pd.api.types.is_bool_dtype(column) and not column.hasnans:
        return column.to_numpy(bool)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype(object).map(text_of, na_action="ignore")
    if not text.hasnans and {each.lower() for each in text.unique()} <= {"true", "false"}:
        return (text.str.lower() == "true").to_numpy()
    if not levels:
        return text.to_numpy(object)
    find = Finder(levels)
    codes = text.map({label: find(label) for label in text.dropna().unique()})
    return pd.Categorical.from_codes(codes.astype(float).fillna(-1).astype(int), pd.Index(levels))
