"""Looks at columns that no argument names, but that show the rows not to be what they seem.

Other tools mark tuning candidates, repeated cases and a subject's intervals in
columns of their own. Each is either allowed for or refused.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.columns import GLANCE, Column
from rbridge_metrics._data.roles import PYCARET_LABEL, PYCARET_SCORE, Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import Gathered, gather, is_path, read_options
from rbridge_metrics._io import files
from rbridge_metrics._io.content import Role
from rbridge_metrics._phrases import option, quoted
from rbridge_metrics._spec import Spec

_CANDIDATE = ".config"  # tidymodels
ROW_NUMBERS = (".row", "rowIndex", "row_ids")  # tidymodels, caret and mlr3
_RESAMPLE = "Resample"  # caret
_START = re.compile(r"t?[._]?start([._]?time)?|t0|time0", re.IGNORECASE)  # survival, lifelines


def with_pycarets_labels(spec: Spec, gathered: Gathered) -> Roles[Column]:
    """Add the predicted class to PyCaret's score, which is that class's and means nothing without
    it.
    """
    columns = gathered.columns
    for name, model in columns.models.items():
        is_pycarets = model.score is not None and model.score.name == PYCARET_SCORE
        if is_pycarets and model.predicted is None and PYCARET_LABEL in gathered.names:
            labels = other_column(spec, PYCARET_LABEL)
            if labels is None or len(labels) != len(columns.truth):
                raise InputError(
                    f"PyCaret's {quoted(PYCARET_SCORE)} is the probability of the predicted "
                    f"class. Pass {option('predicted', PYCARET_LABEL)} with it."
                )
            completed = replace(model, predicted=Column("predicted", PYCARET_LABEL, labels.values))
            columns = replace(columns, models=columns.models | {name: completed})
    return columns


def refuse_start_and_stop_rows(spec: Spec, gathered: Gathered) -> None:
    """Refuse a subject's intervals, each of which would count as a follow-up of its own from time
    0.
    """
    keys = gathered.columns.keys
    if "time" not in keys or not keys["time"].is_numeric:
        return
    if "id" in keys and len(keys["id"].factorized[1]) == len(keys["id"]):
        return
    stop = keys["time"].values.to_numpy(float, na_value=np.nan)
    for name, values in other_columns(spec, gathered.unused_names).items():
        first = as_times(values[:GLANCE])
        if np.isnan(first).all() or (first >= stop[:GLANCE]).any():
            continue
        start = as_times(values)
        if not (start >= stop).any() and _continues_rows(name, start, stop, keys.get("id")):
            raise InputError(
                f"{quoted(name)} holds the time at which a subject's previous row ended, so "
                "these are start and stop rows. Pass one row for each subject, with its last "
                "time and status and the risk that was predicted at its start."
            )


def as_times(values: "pd.Series[Any]") -> Floats:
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


def with_repeats_known(spec: Spec, gathered: Gathered) -> Gathered:
    """Refuse the rows of several tuning candidates, and make a case's repeats into one subject."""
    row = next((name for name in ROW_NUMBERS if name in gathered.names), None)
    if row is None and _CANDIDATE not in gathered.names:
        return gathered
    columns = gathered.columns
    markers = {
        name: other_column(spec, name)
        for name in (row, _CANDIDATE, _RESAMPLE)
        if name is not None and name in gathered.names
    }
    keys = {key: columns.keys.get(key) for key in ("model", "split", "by", "imputation")}
    table = pd.DataFrame(
        {
            name: column.values.array
            for name, column in (markers | keys).items()
            if column is not None
        }
    )
    parts = [name for name in (_CANDIDATE, *keys) if name in table]

    is_candidate_named = any(column.name == _CANDIDATE for _, column in columns)
    if _CANDIDATE in markers and not is_candidate_named and _has_candidates(table):
        raise InputError(
            f"The column {quoted(_CANDIDATE)} marks tuning candidates, whose rows together are "
            f"those of no model. Pass {option('model', _CANDIDATE)}, or keep only the rows of the "
            "best, without that column."
        )
    if row not in table:
        return gathered
    if _RESAMPLE in table and table.duplicated([row, _RESAMPLE, *parts]).any():
        raise InputError(
            f"A {row} occurs several times in one {_RESAMPLE}, as when caret saves all tuning "
            "candidates, whose rows together are those of no model. Keep only those of bestTune."
        )
    if "id" in columns.keys:
        return gathered
    ids = _cases_that_repeat(table, str(row), parts, columns.truth)
    if ids is None:
        return gathered
    return replace(gathered, columns=replace(columns, keys=columns.keys | {"id": ids}))


def _cases_that_repeat(
    table: pd.DataFrame, row: str, parts: list[str], truth: Column
) -> Column | None:
    """Return each row's case, if some case was predicted several times.

    A row number that has several outcomes is not one case: each group then numbers its own rows.
    """
    outcomes = pd.Series(truth.values.array).groupby(table[row], observed=True).nunique()
    cases, name = table[row], row
    if "by" in table and outcomes.max() > 1:
        cases = table.groupby(["by", row], observed=True, dropna=False).ngroup()
        name = f"{row} within its group"
    others = [part for part in parts if part != "by"]
    if not table[others].assign(case=cases).duplicated().any():
        return None
    return Column("id", name, cases.set_axis(truth.row_numbers))


def _has_candidates(table: pd.DataFrame) -> bool:
    """Return whether a model has several, or may have: an engine's column cannot be looked at."""
    if _CANDIDATE not in table:
        return True
    by_model = table.groupby("model", observed=True) if "model" in table else table
    return bool(pd.Series(by_model[_CANDIDATE].nunique()).max() > 1)


def other_column(spec: Spec, name: str) -> Column | None:
    """Return another column of the same data, if that can be read again."""
    if is_path(spec.data) and not Path(spec.data).expanduser().is_file():
        return None
    with suppress(InputError):
        return gather(replace(spec, task=None), Roles(name, {}, {})).columns.truth
    return None


def other_columns(spec: Spec, names: list[Any]) -> "dict[Any, pd.Series[Any]]":
    """Return those of these columns of the same data that can be read, as they are."""
    if not names:
        return {}
    if is_path(spec.data) and Path(spec.data).expanduser().is_file():
        with suppress(InputError):  # then some column cannot be read, so each is tried alone
            roles: dict[str, Role] = dict.fromkeys(names, "either")
            frame = files.read_table(spec.data, roles, read_options(spec)).frame
            return {name: frame[name] for name in names}
    columns = {name: other_column(spec, name) for name in names}
    return {name: column.values for name, column in columns.items() if column is not None}
