"""caret's evaluation functions, by our drop-ins for them."""

from functools import partial
from typing import Any

import pandas as pd

from rbridge_metrics import caret
from rbridge_metrics._compare.script.packages.definition import (
    Definition,
    Figures,
    NotRecomputed,
    cells,
)
from rbridge_metrics._compare.script.rows import PREFIX, Rows


def _output(rows: Rows) -> Any:
    return rows["predicted" if "predicted" in rows else "value"]


def _confusion_matrix(rows: Rows, prevalence: Any = None) -> Figures:
    shares = prevalence[0] if isinstance(prevalence, list) and prevalence else prevalence or None
    made = caret.confusionMatrix(rows["predicted"], rows["truth"], rows.event, prevalence=shares)
    table = cells(made.table.rename(index="table / {}".format))
    return cells(made.overall) | cells(made.byClass) | table


def _post_resample(rows: Rows) -> Figures:
    return cells(caret.postResample(_output(rows), rows["truth"]))


def _one_figure(name: str, rows: Rows, **given: Any) -> Figures:
    inputs = [_output(rows), rows["truth"]]
    if len(rows.levels) > 2:  # which caret takes only as a table
        inputs = [pd.crosstab(inputs[0], inputs[1], dropna=False)]
    return {name: getattr(caret, name)(*inputs, **given)}


def _summary(name: str, rows: Rows) -> dict[str, float]:
    frame = rows.frame.rename(columns={"truth": "obs", "predicted": "pred", "value": "pred"})
    frame = frame[[*{"obs", "pred"} & set(frame), *rows.probabilities]]
    frame = frame.rename(columns=lambda each: each.removeprefix(PREFIX))
    return cells(getattr(caret, name)(frame, rows.levels or None))


def _train(rows: Rows, method: str, summary: str) -> Figures:
    """The figures of each resample at one tuning setting, and their mean and standard deviation."""
    if not len(rows) or method in ("boot632", "optimism_boot", "boot_all"):
        raise NotRecomputed("It is not a mean over resamples whose predictions could be recorded.")
    if "fold" not in rows:  # leave-one-out pools its predictions
        return _summary(summary, rows)
    folds = rows.frame.groupby("fold").indices.items()
    each = pd.DataFrame({fold: _summary(summary, rows.take(at)) for fold, at in folds}).T
    return cells(each.mean()) | cells(each.std().add_suffix("SD")) | cells(each)


def _resamples(_: Rows, estimates: dict[str, Any]) -> Figures:
    """Each resample's own figure is recomputed with its call of `train`."""
    table = pd.DataFrame(estimates).astype(float).describe().T
    names = {"min": "Min.", "25%": "1st Qu.", "50%": "Median", "mean": "Mean", "75%": "3rd Qu."}
    return cells(table.rename(columns=names | {"max": "Max."}))


_OF_ONE_FIGURE = (
    "RMSE",
    "MAE",
    "R2",
    "sensitivity",
    "specificity",
    "posPredValue",
    "negPredValue",
    "precision",
    "recall",
    "F_meas",
)
_SUMMARIES = ("defaultSummary", "twoClassSummary", "prSummary", "mnLogLoss", "multiClassSummary")
DEFINITIONS: dict[str, Definition] = {
    "caret::confusionMatrix": _confusion_matrix,
    "caret::postResample": _post_resample,
    "caret::train": _train,
    "caret::resamples": _resamples,
    **{f"caret::{name}": partial(_one_figure, name) for name in _OF_ONE_FIGURE},
    **{f"caret::{name}": partial(_summary, name) for name in _SUMMARIES},
}
