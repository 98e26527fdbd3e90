"""caret's evaluation functions, by our drop-ins for them."""

from functools import partial
from typing import Any

import pandas as pd

from rbridge_metrics import caret
from rbridge_metrics._compare.script.packages.definition import (
    Figures,
    NotRecomputed,
    Recomputation,
    cells,
)
from rbridge_metrics._compare.script.rows import PREFIX, RecordedRows


def _output(rows: RecordedRows) -> Any:
    return rows["predicted" if "predicted" in rows else "value"]


def _confusion_matrix(rows: RecordedRows, prevalence: Any = None) -> Figures:
    """Return all figures of `confusionMatrix`. R's empty vector stands for no prevalence."""
    if isinstance(prevalence, list):
        prevalence = prevalence[0] if prevalence else None
    matrix = caret.confusionMatrix(
        rows["predicted"], rows["truth"], rows.event, prevalence=prevalence or None
    )
    table = cells(matrix.table.rename(index="table / {}".format))
    return cells(matrix.overall) | cells(matrix.byClass) | table


def _post_resample(rows: RecordedRows) -> Figures:
    return cells(caret.postResample(_output(rows), rows["truth"]))


def _one_figure(name: str, rows: RecordedRows, **given: Any) -> Figures:
    inputs = [_output(rows), rows["truth"]]
    if len(rows.levels) > 2:  # which caret takes only as a table
        inputs = [pd.crosstab(inputs[0], inputs[1], dropna=False)]
    return {name: getattr(caret, name)(*inputs, **given)}


def _summary(name: str, rows: RecordedRows) -> dict[str, float]:
    """Return the figures of one of caret's summary functions, such as `twoClassSummary`."""
    frame = rows.frame.rename(columns={"truth": "obs", "predicted": "pred", "value": "pred"})
    frame = frame[[*{"obs", "pred"} & set(frame), *rows.probabilities]]
    frame = frame.rename(columns=lambda column: column.removeprefix(PREFIX))
    return cells(getattr(caret, name)(frame, rows.levels or None))


def _train(rows: RecordedRows, method: str, summary: str) -> Figures:
    """Return each resample's figures at one tuning setting, with their mean and its SD."""
    if not len(rows) or method in ("boot632", "optimism_boot", "boot_all"):
        raise NotRecomputed("It is not a mean over resamples whose predictions could be recorded.")
    if "fold" not in rows:  # leave-one-out pools its predictions
        return _summary(summary, rows)
    folds = rows.frame.groupby("fold").indices.items()
    by_fold = pd.DataFrame(
        {fold: _summary(summary, rows.take(positions)) for fold, positions in folds}
    ).T
    return cells(by_fold.mean()) | cells(by_fold.std().add_suffix("SD")) | cells(by_fold)


def _resamples(_: RecordedRows, estimates: dict[str, Any]) -> Figures:
    """Return the summary of the resamples' figures, each of which is recomputed with
    its `train`.
    """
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
DEFINITIONS: dict[str, Recomputation] = {
    "caret::confusionMatrix": _confusion_matrix,
    "caret::postResample": _post_resample,
    "caret::train": _train,
    "caret::resamples": _resamples,
    **{f"caret::{name}": partial(_one_figure, name) for name in _OF_ONE_FIGURE},
    **{f"caret::{name}": partial(_summary, name) for name in _SUMMARIES},
}
