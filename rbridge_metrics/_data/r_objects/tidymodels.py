"""The results of tidymodels' `fit_resamples`, `tune_grid` and `last_fit`."""

from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.r_objects.model import SavedModel, probability_column
from rbridge_metrics._data.roles import SOLE_MODEL
from rbridge_metrics._errors import InputError, counted, listed, quoted

Results = dict[str, Any]  # the fields that extract.R takes from one tune_results object

_NOT_TUNING = {"fold", ".metric", ".estimator", ".estimate", ".config", ".iter"}
# Figures that depend on which class is the event: the side on which the rows are chosen, and
# whether those are the event's rows.
_SIDED = {
    **dict.fromkeys(["sens", "sensitivity", "recall"], ("obs", True)),
    **dict.fromkeys(["spec", "specificity"], ("obs", False)),
    **dict.fromkeys(["precision", "ppv"], ("pred", True)),
    "npv": ("pred", False),
}


def models(results: Results, name: str) -> list[SavedModel]:
    """One for each candidate."""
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
    found = []
    for config, figures in candidates:
        own = rows[rows[".config"] == config].drop(columns=".config") if len(rows) else rows
        by_fold = figures.pivot_table(".estimate", "fold", ".metric", dropna=False)
        called = "_".join(filter(None, [name, str(config) if len(candidates) > 1 else ""]))
        lost = sorted(set(folds) - {"Apparent", *by_fold.index})
        message = (
            f"Model {quoted(called or SOLE_MODEL)} has no result for "
            f"{counted(len(lost), 'resample')} ({listed(lost)}): the fit failed or was not tried."
        )
        found.append(
            SavedModel(
                called or SOLE_MODEL,
                "tidymodels",
                levels,
                _event(levels, own, by_fold),
                {str(key): figures[key].iloc[0] for key in figures if key not in _NOT_TUNING},
                own.reset_index(drop=True),
                by_fold.rename_axis(index="Resample", columns=None),
                {str(metric): mean for metric, mean in by_fold.mean().items()},
                notes=(("resamples_missing", message),) if lost else (),
                held_out=tuple(tuple(sorted(ids)) for _, ids in own.groupby("fold")["id"])
                if len(own)
                else (),
            )
        )
    return found


def _stacked(tables: list[Any] | None, folds: list[str]) -> pd.DataFrame:
    """As in `collect_metrics`, the apparent resample is left out, for it is the training rows."""
    frames = [
        pd.DataFrame(table).assign(fold=fold)
        for table, fold in zip(tables or (), folds, strict=False)
        if table and fold != "Apparent"
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _rows(results: Results, folds: list[str], levels: tuple[str, ...]) -> pd.DataFrame:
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
    for column in {"obs", "pred"} & set(rows) if levels else ():
        rows[column] = pd.Categorical(rows[column], levels)
    return rows


def _event(levels: tuple[str, ...], rows: pd.DataFrame, by_fold: pd.DataFrame) -> str | None:
    """`event_level` is not saved, but the saved figures may show that it was the second."""
    if len(levels) != 2:
        return None
    for metric in _SIDED.keys() & set(by_fold) if "pred" in rows else ():
        side, of_event = _SIDED[metric]
        count = rows["count"] if "count" in rows else pd.Series(1, rows.index)
        right = count * (rows["obs"] == rows["pred"])
        keys = [rows["fold"], rows[side]]
        shares = right.groupby(keys, observed=False).sum() / count.groupby(keys).sum()
        means = shares.unstack().mean().reindex(levels if of_event else levels[::-1])
        first, second = np.isclose(means, by_fold[metric].mean(), rtol=1e-9)
        if second and not first:
            return levels[1]
    return levels[0]
