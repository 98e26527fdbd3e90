"""Takes the held-out predictions and R's own figures out of a saved result of tidymodels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import ratio, sum_by
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._core.ranking import SortedScores
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._io.r_models import SavedModel, probability_column

Results = dict[str, Any]  # the fields that extract.R takes from one tune_results object
_NOT_TUNING = {"fold", ".metric", ".estimator", ".estimate", ".config", ".iter"}
_BRIER = "brier_class"
_FOR_EITHER_EVENT = {
    "accuracy",
    "kap",
    "mcc",
    "bal_accuracy",
    "j_index",
    "roc_auc",
    "mn_log_loss",
    "gain_capture",
}
_OF_COUNTS: dict[str, Callable[[Counts], Any]] = {
    **dict.fromkeys(["sens", "sensitivity", "recall"], lambda c: ratio(c.tp, c.positives)),
    **dict.fromkeys(["spec", "specificity"], lambda c: ratio(c.tn, c.negatives)),
    **dict.fromkeys(["precision", "ppv"], lambda c: ratio(c.tp, c.called_positive)),
    "npv": lambda c: ratio(c.tn, c.called_negative),
    "f_meas": lambda c: ratio(2 * c.tp, c.positives + c.called_positive),
    "detection_prevalence": lambda c: ratio(c.called_positive, c.n),
}
_WRONG_BRIER = (
    "yardstick 1.3.2 takes the score for the first level's whatever the event, and the exponential "
    "of case weights (its issues 515 and 633). Doing the same gives its figure."
)


def tidymodels_candidates(results: Results, name: str) -> list[SavedModel]:
    """Return a model for each tuning candidate."""
    if not results["ids"] or results["metrics"] is None or results["outcome"] is None:
        raise InputError(
            "A tidymodels result lacks its id, its .metrics or the name of its outcome. "
            "Save it whole, as fit_resamples(), tune_grid() or last_fit() returns it."
        )
    folds = [".".join(map(str, ids)) for ids in zip(*results["ids"].values(), strict=True)]
    metrics = _stacked(results["metrics"], folds)
    if not {".metric", ".estimate", ".config"} <= set(metrics):
        raise InputError("Every fit in a tidymodels result failed. See show_notes() in R.")
    levels = () if results["levels"] is None else tuple(results["levels"])
    rows = _rows(results, folds, levels)

    candidates = metrics.groupby(".config")
    models = []
    for config, figures in candidates:
        own_name = name
        if len(candidates) > 1:
            own_name = f"{name}_{config}" if name else str(config)
        own_rows = rows[rows[".config"] == config].drop(columns=".config") if len(rows) else rows
        models.append(_candidate(own_name or SOLE_MODEL, own_rows, figures, levels, folds))
    return models


def _candidate(
    name: str, rows: pd.DataFrame, figures: pd.DataFrame, levels: tuple[str, ...], folds: list[str]
) -> SavedModel:
    """Return one candidate, from its predictions and its rows of `.metrics`."""
    by_fold = figures.pivot_table(".estimate", "fold", ".metric", dropna=False)
    event = _event(levels, rows, by_fold)
    lost = sorted(set(folds) - {"Apparent", *by_fold.index})
    held_out: tuple[tuple[int, ...], ...] = ()
    if len(rows):
        held_out = tuple(tuple(sorted(ids)) for _, ids in rows.groupby("fold")["id"])
    return SavedModel(
        name=name,
        package="tidymodels",
        levels=levels,
        event=event,
        tuning={str(key): figures[key].iloc[0] for key in figures if key not in _NOT_TUNING},
        rows=rows.reset_index(drop=True),
        by_fold=by_fold.rename_axis(index="Resample", columns=None),
        results={str(metric): mean for metric, mean in by_fold.mean().items()},
        known_differences=_known_differences(event, levels, rows, by_fold),
        notes=(Note("resamples_missing", model=name, resamples=lost),) if lost else (),
        held_out=held_out,
    )


def _stacked(tables: list[Any] | None, folds: list[str]) -> pd.DataFrame:
    """Stack the folds' tables. As in `collect_metrics`, that of the training rows is left out."""
    frames = [
        pd.DataFrame(table).assign(fold=fold)
        for table, fold in zip(tables or (), folds, strict=False)
        if table and fold != "Apparent"
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _rows(results: Results, folds: list[str], levels: tuple[str, ...]) -> pd.DataFrame:
    """Return all candidates' predictions, in the columns that `SavedModel` has."""
    tables = [table for table in results["predictions"] or () if table]
    if not tables:
        return pd.DataFrame()
    outcome, predicted = results["outcome"][0], ".pred_class" if levels else ".pred"
    scored = list(map(probability_column, levels))
    given = [tables[0][name] for name in (predicted, *scored) if name in tables[0]]
    if outcome not in tables[0] or not given or not all(isinstance(c, np.ndarray) for c in given):
        raise InputError(
            "Of tidymodels results, only classification and regression of one outcome are read. "
            "Export the columns that you need from collect_predictions() in R."
        )
    if predicted in scored:
        raise InputError('A class called "class" makes .pred_class ambiguous. Rename that class.')
    saved = _stacked(results["predictions"], folds)
    names = {".row": "id", outcome: "obs", predicted: "pred", ".case_weights": "count"}
    rows = saved.filter([".config", "fold", *names, *scored]).rename(columns=names)
    if levels:
        for column in {"obs", "pred"} & set(rows):
            rows[column] = pd.Categorical(rows[column], levels)
    return rows


def _event(levels: tuple[str, ...], rows: pd.DataFrame, by_fold: pd.DataFrame) -> str | None:
    """Return the level with which the saved figures are reproduced, as `event_level` is not saved.

    It is None if figures depend on the event, and neither level gives them.
    """
    if len(levels) != 2:
        return None
    of_the_event = [str(name) for name in by_fold if name not in _FOR_EITHER_EVENT]
    fitting = [
        event
        for name in of_the_event
        for event in levels
        if _is_reproduced(by_fold[name], rows, partial(_as_in_yardstick, name, event, levels[0]))
    ]
    if fitting:
        return max(levels, key=fitting.count)
    could_have_told = len(rows) and set(of_the_event) - {_BRIER}
    return None if could_have_told else levels[0]


def _known_differences(
    event: str | None, levels: tuple[str, ...], rows: pd.DataFrame, by_fold: pd.DataFrame
) -> dict[str, str]:
    """Return why yardstick's Brier score is wrong, if the saved one is wrong in just that way."""
    if event is None or _BRIER not in by_fold or (event == levels[0] and "count" not in rows):
        return {}
    as_there = partial(_as_in_yardstick, _BRIER, event, levels[0])
    return {_BRIER: _WRONG_BRIER} if _is_reproduced(by_fold[_BRIER], rows, as_there) else {}


def _is_reproduced(
    saved: "pd.Series[float]", rows: pd.DataFrame, figure: Callable[[pd.DataFrame], float]
) -> bool:
    """Return whether a figure of each fold's rows is the one that was saved."""
    if rows.empty or (saved := saved.dropna()).empty:
        return False
    ours = pd.Series({fold: figure(part) for fold, part in rows.groupby("fold")})
    return bool(np.allclose(ours.reindex(saved.index), saved, rtol=1e-9, atol=0))


def _as_in_yardstick(metric: str, event: str, first: str, rows: pd.DataFrame) -> float:
    """Return a metric as yardstick computes it, or NaN if these rows cannot give it."""
    weights = np.asarray(rows.get("count", np.ones(len(rows))), dtype=float)
    is_event = (rows["obs"] == event).to_numpy()
    if metric in _OF_COUNTS and "pred" in rows:
        tn, fp, fn, tp = sum_by(2 * is_event + (rows["pred"] == event).to_numpy(), weights, 4)
        return float(_OF_COUNTS[metric](Counts(tp, fp, fn, tn)))
    if probability_column(event) not in rows:
        return np.nan
    score = rows[probability_column(event)].to_numpy()
    if metric == _BRIER:
        return float(special.softmax(weights) @ (score - (rows["obs"] == first)) ** 2)
    counts = SortedScores.of(score).ranking(is_event, weights).counts()
    precision = np.append(1.0, ratio(counts.tp, counts.called_positive))
    steps = np.diff(ratio(counts.tp, counts.positives), prepend=0.0)
    heights = {"average_precision": precision[1:], "pr_auc": (precision[1:] + precision[:-1]) / 2}
    return float(steps @ heights[metric]) if metric in heights else np.nan
