"""Lays out a ready-made confusion matrix as rows with counts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.gather import Origin, is_path, read_options, refuse_columns
from rbridge_metrics._io import files
from rbridge_metrics._io.frames import as_table
from rbridge_metrics._phrases import listed, option
from rbridge_metrics._spec import Spec

_IN_MEMORY: dict[str, Any] = {"sheet": None, "delimiter": None, "decimal": None, "truth_in": None}


def from_matrix(spec: Spec) -> tuple[Spec, Origin]:
    """Return the arguments for the same table in long form, and where it came from."""
    refuse_columns(spec, f"a confusion matrix given with {option('truth_in')}")
    origin = Origin()
    if is_path(spec.data):
        table = files.read_matrix(spec.data, read_options(spec))
        matrix, origin = table.frame, Origin(table.name, table.sha256)
    else:
        matrix = _labelled(as_table(spec.data), spec.levels)
    if spec.truth_in == "columns":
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
        spec, data=rows, truth="truth", predicted={SOLE_MODEL: "predicted"}, counts="count"
    )
    return replace(long, **_IN_MEMORY), origin


def _labelled(matrix: Any, levels: Any) -> pd.DataFrame:
    """Return the matrix as a frame with the classes along both sides."""
    if isinstance(matrix, pd.DataFrame):
        return matrix
    if levels is None or np.array(matrix, dtype=object).shape != (len(levels),) * 2:
        raise InputError(
            "A confusion matrix must be a frame labelled with the classes, or a square array "
            "with its classes in levels."
        )
    return pd.DataFrame(matrix, list(levels), list(levels))
