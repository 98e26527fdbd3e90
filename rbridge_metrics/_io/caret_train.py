"""Takes the held-out predictions and R's own figures out of a saved result of `caret::train`."""

from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._io.r_models import SavedModel, probability_column
from rbridge_metrics._phrases import listed, quoted

Train = dict[str, Any]  # the fields that extract.R takes from one train object
Tuning = dict[str, Any]
# The columns of $pred that are neither a tuning parameter nor a class's probability.
_OWN_COLUMNS = {"pred", "obs", "rowIndex", "Resample", "weights"}
_NOT_A_MEAN_OF_FOLDS = ("boot632", "optimism_boot", "boot_all", "apparent")


def caret_models(train: Train, name: str, every_tuning: bool) -> list[SavedModel]:
    """Return the model at its `bestTune`, or at each tuning whose predictions were saved."""
    if any(train[field] is None for field in ("method", "bestTune", "results", "resampling")):
        raise InputError(
            "A train object lacks its $method, $bestTune, $results or $control. "
            "Save it whole, as train() returns it."
        )
    name = name or train["method"][0]
    tunings = pd.DataFrame(train["bestTune"])
    if train["pred"]:
        _check_columns(name, train)
        if every_tuning:
            tunings = pd.DataFrame(train["pred"])[tunings.columns].drop_duplicates()
            tunings = tunings.sort_values(list(tunings.columns))
    return [_model(train, name, dict(row)) for row in tunings.to_dict("records")]  # type: ignore[arg-type]


def _model(train: Train, name: str, tuning: Tuning) -> SavedModel:
    """Return the model at one tuning, with its predictions or else its confusion tables."""
    levels = _levels(train)
    rows = _predictions(train, name, tuning) if train["pred"] else _counts(train, tuning)
    for outcome in {"obs", "pred"} & set(rows):
        rows[outcome] = pd.Categorical(rows[outcome], levels) if levels else rows[outcome] * 1.0
    by_fold = _at(train["resample"], tuning)
    means = _at(train["results"], tuning)
    is_blended = train["resampling"][0] in _NOT_A_MEAN_OF_FOLDS
    results = {}
    if not (is_blended or means.empty):
        results = {str(metric): mean for metric, mean in means.iloc[0].items()}
    return SavedModel(
        name=name,
        package="caret",
        levels=levels,
        event=levels[0] if len(levels) == 2 else None,
        tuning=tuning,
        rows=rows,
        by_fold=by_fold.set_index("Resample").sort_index()
        if "Resample" in by_fold
        else pd.DataFrame(),
        results=results,
        has_own_summary=not train["caretSummary"][0],
        notes=(Note("caret_results_blended", model=name),) if is_blended else (),
        held_out=tuple(tuple(sorted(held.tolist())) for held in train["indexOut"] or ()),
    )


def _levels(train: Train) -> tuple[str, ...]:
    levels = train["levels"]  # NA for regression
    return tuple(levels) if levels is not None and levels.dtype == object else ()


def _scored_classes(train: Train) -> tuple[str, ...]:
    return _levels(train) if train["classProbs"] is not None and train["classProbs"][0] else ()


def _check_columns(name: str, train: Train) -> None:
    """Refuse predictions that lack a column, or in which caret wrote one over another."""
    tuning, classes = set(train["bestTune"]), set(_scored_classes(train))
    if shared := sorted((tuning & _OWN_COLUMNS) | (classes & (tuning | _OWN_COLUMNS))):
        raise InputError(
            f"In model {quoted(name)}, {quoted(shared[0])} names two columns of the saved "
            "predictions, and caret wrote one over the other. Rename that "
            f"{'class' if shared[0] in classes else 'tuning parameter'} and train again."
        )
    optional = {"weights", "Resample"} if train["resampling"][0] == "LOOCV" else {"weights"}
    if absent := sorted((_OWN_COLUMNS - optional | tuning | classes) - set(train["pred"])):
        raise InputError(
            f"The $pred of model {quoted(name)} lacks {listed(absent)}. "
            "Save the model as train() returns it."
        )


def _at(table: dict[str, Any] | None, tuning: Tuning) -> pd.DataFrame:
    """Return the rows of one tuning, without the columns that say so."""
    rows = pd.DataFrame(table or {})
    for parameter in tuning.keys() & set(rows):
        tried, value = rows.pop(parameter), tuning[parameter]
        rows = rows[tried.isna() if pd.isna(value) else tried == value]
    return rows


def _predictions(train: Train, name: str, tuning: Tuning) -> pd.DataFrame:
    saved = _at(train["pred"], tuning)
    if saved.empty:
        raise InputError(
            f"Model {quoted(name)} holds no predictions for its bestTune, as happens after "
            "update(). Train it again with the tuning that you want."
        )
    # Leave-one-out is a single fold, because caret pools it too.
    fold = "LOOCV" if train["resampling"][0] == "LOOCV" else saved["Resample"]
    rows = pd.DataFrame(
        {"id": saved["rowIndex"].astype(np.int64), "fold": fold}
        | {outcome: saved[outcome] for outcome in ("obs", "pred")}
        | {probability_column(level): saved[level] * 1.0 for level in _scored_classes(train)}
    )
    return rows.sort_values(["fold", "id"], ignore_index=True)


def _counts(train: Train, tuning: Tuning) -> pd.DataFrame:
    """Return rows with counts. `$resampledCM` has a fold's table in a row, predicted
    class fastest.
    """
    tables, levels = _at(train["resampledCM"], tuning), _levels(train)
    cells = [f"cell{position + 1}" for position in range(len(levels) ** 2)]
    if not levels or not {"Resample", *cells} <= set(tables):
        return pd.DataFrame()
    tables = tables[tables["Resample"] != "AllData"].dropna().sort_values("Resample")
    keys = pd.MultiIndex.from_product(
        [tables["Resample"].tolist(), levels, levels], names=["fold", "obs", "pred"]
    )
    return pd.DataFrame({"count": tables[cells].to_numpy().ravel()}, keys).reset_index()
