"""What other tools' columns say about the rows, though the user did not name them."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rbridge_metrics._data.column import Column
from rbridge_metrics._data.gather import Gathered, gather, is_path
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError, option, quoted

PYCARET_SCORE, PYCARET_LABEL = "prediction_score", "prediction_label"
_CANDIDATE = ".config"  # tidymodels
_ROW_NUMBERS = (".row", "rowIndex", "row_ids")  # tidymodels, caret and mlr3
_RESAMPLE = "Resample"  # caret
_START = re.compile(r"t?[._]?start([._]?time)?|t0|time0", re.IGNORECASE)  # survival, lifelines


def with_pycarets_labels(request: Request, gathered: Gathered) -> Roles[Column]:
    """PyCaret's score is that of the predicted class, so it means nothing without that class."""
    columns = gathered.columns
    for name, model in columns.models.items():
        is_alone = model.score is not None and model.predicted is None
        if is_alone and model.score.name == PYCARET_SCORE and PYCARET_LABEL in gathered.names:  # type: ignore[union-attr]
            labels = _unnamed(request, PYCARET_LABEL)
            if labels is None or len(labels) != len(columns.truth):
                raise InputError(
                    f"PyCaret's {quoted(PYCARET_SCORE)} is the probability of the predicted "
                    f"class. Pass {option('predicted', PYCARET_LABEL)} with it."
                )
            completed = replace(model, predicted=Column("predicted", PYCARET_LABEL, labels.values))
            columns = replace(columns, models=columns.models | {name: completed})
    return columns


def refuse_start_and_stop_rows(request: Request, gathered: Gathered) -> None:
    """Each of a subject's intervals would count as a follow-up of its own, from time 0."""
    keys = gathered.columns.keys
    if "time" not in keys or not keys["time"].is_numeric:
        return
    stop = pd.Series(keys["time"].values.to_numpy(float, na_value=np.nan))
    subject = keys["id"].factorized[0] if "id" in keys else np.zeros(len(stop))
    ends = pd.DataFrame({"id": subject, "stop": stop}).drop_duplicates()
    if not ends["id"].duplicated().any():
        return
    used = {column.name for _, column in gathered.columns}
    for name in (each for each in gathered.names if each not in used):
        may_be_start = "id" in keys or _START.fullmatch(str(name))
        if may_be_start and (column := _unnamed(request, name)) is not None:
            start = pd.to_numeric(column.values, errors="coerce").to_numpy(float, na_value=np.nan)
            starts = pd.DataFrame({"id": subject, "stop": start})[start < stop].drop_duplicates()
            later = len(ends) - ends["id"].nunique() if "id" in keys else (starts["stop"] > 0).sum()
            if not (start >= stop).any() and 0 < later <= len(starts.merge(ends)):
                raise InputError(
                    f"{quoted(name)} holds the time at which a subject's previous row ended, so "
                    "these are start and stop rows. Pass one row for each subject, with its last "
                    "time and status and the risk that was predicted at its start."
                )


def with_repeats_known(request: Request, gathered: Gathered) -> Gathered:
    """Rows of several tuning candidates are refused, and a case's repeats become one subject."""
    row = next((name for name in _ROW_NUMBERS if name in gathered.names), None)
    if row is None and _CANDIDATE not in gathered.names:
        return gathered
    columns, used = gathered.columns, {column.name for _, column in gathered.columns}
    there = [name for name in (row, _CANDIDATE, _RESAMPLE) if name in gathered.names]
    found = {name: _unnamed(request, str(name)) for name in there}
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
    if request.id is None and (cases := found.get(row)) is not None and repeats(row):
        ids = Column("id", row, cases.values)
        return replace(gathered, columns=replace(columns, keys=columns.keys | {"id": ids}))
    return gathered


def _has_candidates(table: pd.DataFrame) -> bool:
    """Where the column cannot be looked at, as in an engine, it may have."""
    if _CANDIDATE not in table:
        return True
    by_model = table.groupby("model", observed=True) if "model" in table else table
    return bool(pd.Series(by_model[_CANDIDATE].nunique()).max() > 1)


def _unnamed(request: Request, name: str) -> Column | None:
    """Another column of the same data, if that can be read again."""
    if is_path(request.data) and not Path(request.data).expanduser().is_file():
        return None
    with suppress(InputError):
        return gather(replace(request, task=None), Roles(name, {}, {})).columns.truth
    return None
