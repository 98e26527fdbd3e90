"""Held-out predictions, from the path of a saved object or from a frame laid out like `$pred`."""

import os
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.r_objects.model import SavedModel
from rbridge_metrics._data.r_objects.reading import is_r_file, read_models
from rbridge_metrics._errors import InputError, quoted
from rbridge_metrics.caret import _inputs
from rbridge_metrics.caret._resample import ResampleFrame


def is_path(x: Any) -> bool:
    return isinstance(x, str | os.PathLike)


def saved_models(path: Any, every_tuning: bool = False) -> list[SavedModel]:
    if not is_r_file(path):
        raise InputError(
            f"{quoted(path)} is not an .rds or .RData file. Pass a table as a data frame."
        )
    return read_models(path, every_tuning=every_tuning)


def unweighted(model: SavedModel) -> pd.DataFrame:
    """The rows with probabilities, each as often as its case weight says."""
    rows = model.scored_rows()
    return rows.loc[rows.index.repeat(rows["count"])] if "count" in rows else rows


def folds(frame: ResampleFrame) -> dict[str, np.ndarray]:
    """The rows of each `Resample`. A frame without that column is one resample."""
    size = len(frame["obs"])
    names = frame["Resample"] if "Resample" in frame else ["All"] * size
    keys = pd.DataFrame({"Resample": _inputs.factor(names, "Resample")})
    if keys["Resample"].isna().any():
        raise InputError("Resample has a missing value. Name the resample of every row.")
    if "rowIndex" in frame and keys.assign(row=frame["rowIndex"].to_numpy()).duplicated().any():
        raise InputError(
            "A rowIndex occurs twice in one resample, as it does when the predictions of several "
            "tunings were saved. Keep those of one, as merge(fit$pred, fit$bestTune) does in R."
        )
    return {
        str(k): np.asarray(v) for k, v in keys.groupby("Resample", observed=True).indices.items()
    }
