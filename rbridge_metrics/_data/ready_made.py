"""Inputs that bring their own layout: a confusion matrix, or caret's train objects."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data import files
from rbridge_metrics._data.gather import is_path, read_options
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._data.r_tables import LOST_LABELS, as_table
from rbridge_metrics._data.r_vectors import is_hosted_by_r
from rbridge_metrics._data.request import KEYS, Request
from rbridge_metrics._data.roles import SOLE_MODEL
from rbridge_metrics._data.sample import Note, Origin
from rbridge_metrics._errors import InputError, listed, option

_COLUMN_ARGUMENTS = ("truth", "predicted", "score", "probabilities", *KEYS)
_NOT_A_MEAN_OF_FOLDS = ("boot632", "optimism_boot", "boot_all", "apparent")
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


def may_be_train(request: Request) -> bool:
    path = Path(request.data if is_path(request.data) else "")
    return path.suffix.lower() == ".rds" and path.is_file()


def from_train(request: Request) -> tuple[Request, Origin, list[Note]] | None:
    """The saved predictions of caret train objects, or None if the file holds something else."""
    from rbridge_metrics._data.caret_train import read_train

    path = Path(request.data)
    train = read_train(path)
    if train is None:
        return None
    _refuse_columns(request, "a caret train object")
    frame = train.frame.reset_index(drop=True)
    settings: dict[str, Any] = {"task": "regression"}
    if train.levels:
        settings = {"levels": list(train.levels)}
        if len(train.levels) == 2 and request.positive is None:
            settings["positive"] = train.levels[0]
        if train.probabilities is not None:
            headings = {level: f".pred_{level}" for level in train.levels}
            frame[list(headings.values())] = train.probabilities.to_numpy()
            settings["probabilities"] = headings
    cuts_anew = request.threshold is not None and "probabilities" in settings
    settings |= {"truth": "obs", "predicted": None if cuts_anew else "pred", "data": frame}
    settings |= {
        "model": "model",
        "id": "id",
        "fold": "fold" if frame["fold"].nunique() > 1 else None,
    }
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    blended = [name for name, method in train.resampling.items() if method in _NOT_A_MEAN_OF_FOLDS]
    results = {name: row for name, row in train.results.items() if name not in blended}
    message = (
        f"For {listed(blended)}, caret's resampling method uses the training rows too, so its "
        "$results are not a mean over held-out folds and are not reproduced here."
    )
    origin = Origin(path.name, digest, {"format": "train"}, results, train.own_summaries)
    return (
        replace(request, **settings),
        origin,
        ([("caret_results_blended", message)] if blended else []),
    )
