"""The held-out predictions in a caret `train` object saved with `saveRDS()`. Reading needs R."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._errors import InputError, listed, quoted

Train = dict[str, Any]  # the fields that caret_train.R takes from one train object

# The columns of $pred that are neither a tuning parameter nor a class's probability.
OWN_COLUMNS = {"pred", "obs", "rowIndex", "Resample", "weights"}


@dataclass(frozen=True)
class TrainPredictions:
    """The predictions made with each model's `bestTune`, in the long layout.

    Attributes:
        frame: model, id (the row of the training data), fold, obs and pred. Leave-one-out is the
            single fold `LOOCV`, because caret pools it too.
        probabilities: one column per class, row for row with `frame`. None unless every model
            saved them.
        levels: the classes in caret's order, whose first is caret's event. None for regression.
        results: for each model, caret's own row of `$results` for `bestTune`.
        resampling: for each model, `trainControl`'s method. With `boot632` and `optimism_boot`
            the results are adjusted, and so not the mean of the folds.
        own_summaries: the models whose `summaryFunction` is not one of caret's.
    """

    frame: pd.DataFrame
    probabilities: pd.DataFrame | None
    levels: tuple[str, ...] | None
    results: dict[str, dict[str, Any]]
    resampling: dict[str, str]
    own_summaries: tuple[str, ...]


def read_train(path: Path) -> TrainPredictions | None:
    """Read one train object or a list of them. None when the file holds something else."""
    models = _read_models(path)
    if not models:
        return None
    levels = _shared_levels(models)
    saved = {name: _best_predictions(name, train) for name, train in models.items()}
    frames = [_long(name, rows, levels) for name, rows in saved.items()]
    probabilities = None
    if levels and all(map(_probability_columns, models.values())):
        columns = [rows[list(levels)] for rows in saved.values()]
        probabilities = pd.concat(columns, ignore_index=True).astype(float)
    return TrainPredictions(
        frame=pd.concat(frames, ignore_index=True),
        probabilities=probabilities,
        levels=levels,
        results={name: _best_results(train) for name, train in models.items()},
        resampling={name: train["resampling"][0] for name, train in models.items()},
        own_summaries=tuple(name for name, train in models.items() if not train["caretSummary"][0]),
    )


def _read_models(path: Path) -> dict[str, Train]:
    code = Path(__file__).with_suffix(".R").read_text(encoding="utf-8")
    try:
        contents = _r.run(code, {"path": str(path.absolute())})
    except _r.RError as error:
        raise InputError(
            f"R cannot read {quoted(path.name)}: {error}. Save the model with saveRDS()."
        ) from None
    trains = contents["models"]
    if not any(trains):
        return {}
    if not all(trains):
        raise InputError(
            f"Item {trains.index(None) + 1} of the list in {quoted(path.name)} is not a caret "
            "train object. Save a list of train objects only."
        )
    for train in trains:
        if any(train[field] is None for field in ("method", "bestTune", "results", "resampling")):
            raise InputError(
                f"A train object in {quoted(path.name)} lacks its $method, $bestTune, $results or "
                "$control. Save it whole, as train() returns it."
            )
    given = [""] * len(trains) if contents["names"] is None else contents["names"]
    names = [name or train["method"][0] for name, train in zip(given, trains, strict=True)]
    if len(set(names)) < len(names):
        raise InputError(
            f"The models in {quoted(path.name)} are called {listed(names)}. "
            "Give each its own name: saveRDS(list(small = a, large = b), ...)."
        )
    return dict(zip(names, trains, strict=True))


def _levels(train: Train) -> tuple[str, ...] | None:
    levels = train["levels"]  # NA for regression
    return tuple(levels) if levels is not None and levels.dtype == object else None


def _shared_levels(models: dict[str, Train]) -> tuple[str, ...] | None:
    (first, levels), *others = ((name, _levels(train)) for name, train in models.items())
    for name, other in others:
        if other != levels:
            raise InputError(
                f"Model {quoted(first)} predicts {_outcome(levels)}, but {quoted(name)} predicts "
                f"{_outcome(other)}. Save together only models of one outcome, with its levels in "
                "one order."
            )
    return levels


def _outcome(levels: tuple[str, ...] | None) -> str:
    return f"the classes {listed(levels)}" if levels else "numbers"


def _probability_columns(train: Train) -> set[str]:
    asked = train["classProbs"] is not None and train["classProbs"][0]
    return set(_levels(train) or ()) if asked else set()


def _best_predictions(name: str, train: Train) -> pd.DataFrame:
    if not train["pred"]:
        raise InputError(
            f"Model {quoted(name)} holds no held-out predictions. Train it with "
            'trainControl(method = "cv", savePredictions = "final"), and add classProbs = TRUE '
            "for ROC curves."
        )
    _refuse_shared_columns(name, train)
    rows = pd.DataFrame(train["pred"])
    if train["resampling"][0] == "LOOCV":
        rows["Resample"] = "LOOCV"
    needed = OWN_COLUMNS - {"weights"} | set(train["bestTune"]) | _probability_columns(train)
    if absent := sorted(needed - set(map(str, rows))):
        raise InputError(
            f"The $pred of model {quoted(name)} lacks {listed(absent)}. "
            "Save the model as train() returns it."
        )
    rows = _at_best_tune(rows, train)
    if rows.empty:
        raise InputError(
            f"Model {quoted(name)} holds no predictions for its bestTune, as happens after "
            "update(). Train it again with the tuning that you want."
        )
    return rows.sort_values(["Resample", "rowIndex"])


def _refuse_shared_columns(name: str, train: Train) -> None:
    """caret writes one column over another of the same name, so the saved numbers are wrong."""
    tuning, classes = set(train["bestTune"]), _probability_columns(train)
    if shared := sorted(tuning & OWN_COLUMNS | classes & (tuning | OWN_COLUMNS)):
        raise InputError(
            f"In model {quoted(name)}, {quoted(shared[0])} names two columns of the saved "
            "predictions, and caret wrote one over the other. Rename that "
            f"{'class' if shared[0] in classes else 'tuning parameter'} and train again."
        )


def _at_best_tune(rows: pd.DataFrame, train: Train) -> pd.DataFrame:
    for parameter, (best,) in train["bestTune"].items():
        tried = rows[parameter]
        rows = rows[tried.isna() if pd.isna(best) else tried == best]
    return rows


def _long(name: str, rows: pd.DataFrame, levels: tuple[str, ...] | None) -> pd.DataFrame:
    def outcome(column: str) -> Any:
        return pd.Categorical(rows[column], levels) if levels else rows[column].to_numpy(float)

    return pd.DataFrame(
        {
            "model": name,
            "id": rows["rowIndex"].to_numpy(np.int64),
            "fold": rows["Resample"].to_numpy(),
            "obs": outcome("obs"),
            "pred": outcome("pred"),
        }
    )


def _best_results(train: Train) -> dict[str, Any]:
    rows = _at_best_tune(pd.DataFrame(train["results"]), train)
    return {str(name): value for name, value in rows.to_dict("records")[0].items()}
