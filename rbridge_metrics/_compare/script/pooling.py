"""Finds resampling that a script does by hand, and pools its folds into one set of predictions."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from rbridge_metrics._compare.script.calls import as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.recording import Recording


def pools_among(predictions: list[PredictionSet], recording: Recording) -> list[PredictionSet]:
    """Return a pool for each statement that is run for another fit and other rows each time.

    Each of its folds gets it as its `pool`.
    """
    by_statement: dict[object, list[PredictionSet]] = defaultdict(list)
    for prediction in predictions:
        record, rows = prediction.record, prediction.rows
        if record and prediction.origin != "held" and "fold" not in rows:
            site = id(recording.steps[record.step].site)
            shape = tuple(rows.frame), tuple(rows.levels), rows.horizon
            by_statement[site, record.kind, shape, prediction.is_a_prediction].append(prediction)

    pools = []
    for folds in by_statement.values():
        with suppress(NotRecomputed), as_far_as_it_goes():
            if _are_folds(folds):
                pools.append(_pooled(folds))
                for fold in folds:
                    fold.pool = pools[-1]
    return pools


def _are_folds(sets: list[PredictionSet]) -> bool:
    """Return whether there are several, and no two are of the same rows or the same fit."""
    keys = [name for name in ("row", "id", "truth") if name in sets[0].rows]
    if len(sets) < 2 or not keys:
        return False
    rows = {pd.util.hash_pandas_object(fold.rows.frame[keys]).sum() for fold in sets}
    fits = {_fit_behind(fold) for fold in sets}
    return len(rows) == len(fits) == len(sets)


def _pooled(folds: list[PredictionSet]) -> PredictionSet:
    """Return the folds' rows together, in the order of the data if their numbers tell it."""
    frames = [
        fold.rows.frame.assign(fold=f"Fold{number}") for number, fold in enumerate(folds, start=1)
    ]
    frame = pd.concat(frames)
    if "row" in frame and frame["row"].is_unique and frame["row"].dtype.kind == "i":
        frame = frame.sort_values("row")
    rows = replace(folds[0].rows, frame=frame.reset_index(drop=True))
    return replace(folds[0], rows=rows, destinations=[], other_outcomes=[])


def _fit_behind(prediction: PredictionSet) -> object:
    """Return what tells the fitted model behind some predictions from any other."""
    while prediction.parents:
        prediction = prediction.parents[0]
    return (prediction.record and prediction.record.one("fit")) or id(prediction)
