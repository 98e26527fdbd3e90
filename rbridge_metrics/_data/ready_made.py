"""Inputs that bring their own layout: a confusion matrix, or saved R models."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data import files
from rbridge_metrics._data.files.content import load
from rbridge_metrics._data.gather import is_path, read_options
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._data.r_objects.layout import SavedRows, lay_out
from rbridge_metrics._data.r_objects.reading import HoldsRowsError, read_models
from rbridge_metrics._data.r_vectors import is_hosted_by_r
from rbridge_metrics._data.request import KEYS, Request
from rbridge_metrics._data.reticulate import LOST_LABELS, as_table
from rbridge_metrics._data.roles import SOLE_MODEL
from rbridge_metrics._data.sample import Origin
from rbridge_metrics._errors import InputError, RUnavailableError, listed, option

_COLUMN_ARGUMENTS = ("truth", "predicted", "score", "probabilities", *KEYS)
_IN_MEMORY: dict[str, Any] = {"sheet": None, "delimiter": None, "decimal": None, "truth_in": None}


def _refuse_columns(request: Request, what: str) -> None:
    for name in _COLUMN_ARGUMENTS:
        if getattr(request, name) is not None:
            raise InputError(f"{option(name)} does not apply to {what}. Leave it out.")


def from_matrix(request: Request) -> tuple[Request, Origin]:
    """The same table in long form, with counts."""
    _refuse_columns(request, f"a confusion matrix given with {option('truth_in')}")
    origin = Origin()
    if is_path(request.data):
        table = files.read_matrix(request.data, read_options(request))
        matrix, origin = table.frame, Origin(table.name, table.sha256)
    else:
        matrix = _labelled(as_table(request.data), request.levels)
    if request.truth_in == "columns":
        matrix = matrix.T
    observed, called = ([text_of(label) for label in axis] for axis in matrix.axes)
    if len(observed) == len(called) and None in map(Finder(observed), called):
        raise InputError(
            f"The truth of the matrix is labelled {listed(observed)} and its predictions "
            f"{listed(called)}. Give both the same class names."
        )
    rows = pd.DataFrame(
        {
            "truth": pd.Categorical(
                np.repeat(observed, len(called)), list(dict.fromkeys(observed))
            ),
            "predicted": np.tile(called, len(observed)),
            "count": matrix.to_numpy().ravel(),
        }
    )
    long = replace(
        request, data=rows, truth="truth", predicted={SOLE_MODEL: "predicted"}, counts="count"
    )
    return replace(long, **_IN_MEMORY), origin


def _labelled(matrix: Any, levels: Any) -> pd.DataFrame:
    if isinstance(matrix, pd.DataFrame):
        return matrix
    if levels is None or np.array(matrix, dtype=object).shape != (len(levels),) * 2:
        raise InputError(
            "A confusion matrix must be a frame labelled with the classes, or a square array "
            "with its classes in levels." + (f" {LOST_LABELS}" if is_hosted_by_r() else "")
        )
    return pd.DataFrame(matrix, list(levels), list(levels))


def from_r_objects(request: Request) -> SavedRows | None:
    """The held-out rows of the models in an R file, or None if the fault lies elsewhere.

    To be tried when the file could not be read as the request says, since it takes R.
    """
    if request.truth is not None:
        load(request.data)  # R has no limit on a file's size
        if _holds_rows(request):
            return None
    try:
        models = read_models(request.data, request.sheet)
    except (HoldsRowsError, RUnavailableError):
        if request.truth is not None or _holds_rows(request):
            return None
        raise
    _refuse_columns(request, f"the resampled models in {Path(request.data).name}")
    return lay_out(request, models)


def _holds_rows(request: Request) -> bool:
    """Whether the file has a data frame that Python can read. A tidymodels result is one too."""
    try:
        return ".metrics" not in files.read_table(request.data, {}, read_options(request)).names
    except InputError:
        return False
