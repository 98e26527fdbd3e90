"""The mean of folds, which is what caret's `train` prints."""

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._results import tables
from rbridge_metrics._tasks import REGISTRY

_KEYS = ["model", "split", "group", "measure", "label", "average"]
_NO_INTERVAL = "No interval: folds share training rows, so they are not independent."


def fold_means(metrics: pd.DataFrame) -> pd.DataFrame:
    estimates = [name for name, measure in REGISTRY.items() if not measure.is_p_value]
    folds = metrics[(metrics["scope"] == "fold") & metrics["measure"].isin(estimates)]
    grouped = folds.groupby(_KEYS, dropna=False, sort=False)
    means = grouped["estimate"].agg(["mean", "std", "count", "size"])
    notes = [_note(*row) for row in zip(means["count"], means["size"], means["std"], strict=True)]
    keys = {key: means.index.get_level_values(key) for key in _KEYS}
    figures = {"estimate": means["mean"].to_numpy(), "n": grouped["n"].sum().to_numpy()}
    return tables.from_columns("metrics", {**keys, **figures, "scope": "fold_mean", "note": notes})


def _note(defined: int, folds: int, deviation: float) -> str:
    if not defined:
        return "Undefined in every fold."
    which = (
        f"{folds} folds" if defined == folds else f"the {defined} of {folds} folds that define it"
    )
    spread = "" if np.isnan(deviation) else f", SD {digits.figure(deviation)}"
    return f"Mean of {which}{spread}. {_NO_INTERVAL}"
