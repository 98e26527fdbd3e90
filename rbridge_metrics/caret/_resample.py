"""`postResample`, and held-out predictions from a frame or a saved model."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import (
    drop_in,
    is_factor,
    is_numeric,
    labels,
    numbers,
    require_same_length,
    vector,
)
from rbridge_metrics._io.factors import as_character
from rbridge_metrics._io.from_rpy2 import from_r
from rbridge_metrics._io.r_models import SavedModel
from rbridge_metrics._io.r_objects import is_r_file, read_models
from rbridge_metrics._phrases import listed, quoted, suggestion
from rbridge_metrics._tasks.classes.whole_table import accuracy
from rbridge_metrics.caret import _inputs
from rbridge_metrics.caret._inputs import Factor
from rbridge_metrics.caret._misleading import warn_if_misleading, warn_of_dropped_rows
from rbridge_metrics.caret._regression import regression_summary
from rbridge_metrics.caret._statistics import confusion_of, kappa


@drop_in
def postResample(pred: Any, obs: Any) -> "pd.Series[float]":
    """RMSE, Rsquared and MAE for numbers, or Accuracy and Kappa for classes.

    Args:
        pred: The predicted values or classes.
        obs: The observed ones. Numbers mean regression, even when they are all 0 or 1.

    Example:
        >>> caret.postResample(["a", "a", "b", "b"], ["a", "a", "a", "b"]).to_dict()
        {'Accuracy': 0.75, 'Kappa': 0.5}
    """
    obs = vector(obs, "obs")
    if is_numeric(obs):
        return regression_summary(*_inputs.number_pair(pred, obs))
    predicted, truth = _inputs.factor(pred, "pred"), _inputs.factor(obs, "obs")
    require_same_length(pred=predicted, obs=truth)
    table = _inputs.cross_table(predicted, truth, _inputs.levels_of(truth))
    confusion = confusion_of(table)
    figures = pd.Series({"Accuracy": float(accuracy(confusion)), "Kappa": kappa(confusion)})
    complete = predicted.notna() & truth.notna()
    warn_of_dropped_rows(int((~complete).sum()), len(truth))
    _warn_of_foreign_classes(predicted[complete], table, figures["Accuracy"])
    return figures


@drop_in
def defaultSummary(data: Any, lev: Any = None, model: Any = None) -> "pd.Series[float]":
    """`postResample` for the columns of a data frame.

    Args:
        data: A frame or mapping with the columns `obs` and `pred`.
        lev: The classes, which become the levels of `obs` if it is plain text.
        model: Not used, as in caret.

    Example:
        >>> print(caret.defaultSummary({"obs": [1, 5, 9], "pred": [2, 4, 8]})["MAE"])
        1.0
    """
    columns = ResampleFrame(data)
    obs = columns["obs"]
    if lev is not None and not is_numeric(obs) and not is_factor(obs):
        obs = _inputs.factor(obs, "obs").set_categories(pd.Index(labels(lev)))
    return postResample(columns["pred"], obs)


def _warn_of_foreign_classes(predicted: Factor, table: pd.DataFrame, value: float) -> None:
    if foreign := set(predicted.unique()) - set(table.index):
        warn_if_misleading(
            "Accuracy",
            value,
            f"it leaves out rows predicted as a class that obs lacks ({listed(sorted(foreign))})",
            right=np.trace(table) / len(predicted),
            measure="accuracy",
        )


class ResampleFrame:
    """The columns of a data frame or a mapping, under names spelled as levels are."""

    def __init__(self, data: Any) -> None:
        data = from_r(data)
        if not isinstance(data, Mapping) and not hasattr(data, "columns"):
            raise InputError("data must be a data frame, or a mapping from names to columns.")
        names = data if isinstance(data, Mapping) else data.columns
        self.vectors = {
            as_character(name): vector(data[name], f"Column {quoted(name)}") for name in names
        }
        require_same_length(**self.vectors)

    def __contains__(self, name: str) -> bool:
        return name in self.vectors

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise InputError(f"data has no column {quoted(name)}. {suggestion(name, self.vectors)}")
        return self.vectors[name]

    def complete(self) -> np.ndarray:
        """Return which rows have a value in every column."""
        return np.asarray(np.all([pd.notna(values) for values in self.vectors.values()], axis=0))

    def probability(self, level: str) -> np.ndarray:
        values = numbers(self[level], f"Column {quoted(level)}")
        if np.isinf(values).any():
            raise InputError(f"Column {quoted(level)} has an infinite probability.")
        return values


def is_path(x: Any) -> bool:
    return isinstance(x, str | os.PathLike)


def saved_models(path: Any, every_tuning: bool = False) -> list[SavedModel]:
    if not is_r_file(path):
        raise InputError(
            f"{quoted(path)} is not an .rds or .RData file. Pass a table as a data frame."
        )
    return read_models(path, every_tuning=every_tuning)


def unweighted(model: SavedModel) -> pd.DataFrame:
    """Return the rows with probabilities, each as often as its case weight says."""
    rows = model.scored_rows()
    return rows.loc[rows.index.repeat(rows["count"])] if "count" in rows else rows


def folds(frame: ResampleFrame) -> dict[str, np.ndarray]:
    """Return the rows of each `Resample`. A frame without that column is one resample."""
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
        str(name): np.asarray(rows)
        for name, rows in keys.groupby("Resample", observed=True).indices.items()
    }
