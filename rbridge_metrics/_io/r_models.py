"""The resampled models that caret's `train` and tidymodels save."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import ratio, sum_by
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._core.ranking import SortedScores
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import listed, quoted

Train = dict[str, Any]  # the fields that extract.R takes from one train object
Tuning = dict[str, Any]
# The columns of $pred that are neither a tuning parameter nor a class's probability.
_OWN_COLUMNS = {"pred", "obs", "rowIndex", "Resample", "weights"}
_NOT_A_MEAN_OF_FOLDS = ("boot632", "optimism_boot", "boot_all", "apparent")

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


SAVE_PREDICTIONS = {
    "caret": 'Train it with trainControl(method = "cv", savePredictions = "final"), and add '
    "classProbs = TRUE for ROC curves.",
    "tidymodels": "Run it again with control = control_resamples(save_pred = TRUE), or "
    "control_grid(save_pred = TRUE) when tuning.",
}


def probability_column(level: str) -> str:
    return f".pred_{level}"


@dataclass(frozen=True)
class SavedModel:
    """A model with one choice of tuning parameters.

    Attributes:
        levels: the classes in R's order. Empty for regression.
        event: the class that R's own figures take as the event, when there are two and it is known.
        rows: `fold` and `obs`, and those that were saved of `id` (the row of the training data),
            `pred`, `count` and each class's `probability_column`. Confusion tables come as counts
            without an id. Empty when nothing was saved.
        by_fold: R's own figures, with a row for each resample.
        results: R's own means of the folds, where those are what it prints.
        has_own_summary: whether the user's function made those figures.
        held_out: the rows of the training data that each resample held out, where that is known.
        known_differences: why some of the `results` are not the true figures.
    """

    name: str
    package: Literal["caret", "tidymodels"]
    levels: tuple[str, ...]
    event: str | None
    tuning: dict[str, Any]
    rows: pd.DataFrame
    by_fold: pd.DataFrame
    results: dict[str, float]
    has_own_summary: bool = False
    notes: tuple[Note, ...] = ()
    held_out: tuple[tuple[int, ...], ...] = ()
    known_differences: dict[str, str] = field(default_factory=dict)

    def scored_rows(self) -> pd.DataFrame:
        """The rows, which must have the probabilities of two classes."""
        if len(self.levels) != 2:
            raise InputError(f"Model {quoted(self.name)} does not predict two classes.")
        if probability_column(self.levels[0]) not in self.rows:
            raise InputError(
                f"Model {quoted(self.name)} holds no held-out probabilities. "
                + SAVE_PREDICTIONS[self.package]
            )
        return self.rows


def caret_models(train: Train, name: str, every_tuning: bool) -> list[SavedModel]:
    """The model at its `bestTune`, or at each tuning whose predictions were saved."""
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
    levels = _levels(train)
    rows = _predictions(train, name, tuning) if train["pred"] else _counts(train, tuning)
    for outcome in {"obs", "pred"} & set(rows):
        rows[outcome] = pd.Categorical(rows[outcome], levels) if levels else rows[outcome] * 1.0
    by_fold = _at(train["resample"], tuning)
    results = _at(train["results"], tuning)
    blended = train["resampling"][0] in _NOT_A_MEAN_OF_FOLDS
    return SavedModel(
        name,
        "caret",
        levels,
        levels[0] if len(levels) == 2 else None,
        tuning,
        rows,
        by_fold.set_index("Resample").sort_index() if "Resample" in by_fold else pd.DataFrame(),
        {} if blended or results.empty else {str(k): v for k, v in results.iloc[0].items()},
        not train["caretSummary"][0],
        (Note("caret_results_blended", model=name),) if blended else (),
        tuple(tuple(sorted(held.tolist())) for held in train["indexOut"] or ()),
    )


def _levels(train: Train) -> tuple[str, ...]:
    levels = train["levels"]  # NA for regression
    return tuple(levels) if levels is not None and levels.dtype == object else ()


def _scored_classes(train: Train) -> tuple[str, ...]:
    return _levels(train) if train["classProbs"] is not None and train["classProbs"][0] else ()


def _check_columns(name: str, train: Train) -> None:
    tuning, classes = set(train["bestTune"]), set(_scored_classes(train))
    if shared := sorted(tuning & _OWN_COLUMNS | classes & (tuning | _OWN_COLUMNS)):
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
    """The rows of one tuning, without the columns that say so."""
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
    """`$resampledCM` has each fold's table in one row, with the predicted class varying fastest."""
    tables, levels = _at(train["resampledCM"], tuning), _levels(train)
    cells = [f"cell{place + 1}" for place in range(len(levels) ** 2)]
    if not levels or not {"Resample", *cells} <= set(tables):
        return pd.DataFrame()
    tables = tables[tables["Resample"] != "AllData"].dropna().sort_values("Resample")
    keys = pd.MultiIndex.from_product(
        [tables["Resample"].tolist(), levels, levels], names=["fold", "obs", "pred"]
    )
    return pd.DataFrame({"count": tables[cells].to_numpy().ravel()}, keys).reset_index()


def tidymodels_candidates(results: Results, name: str) -> list[SavedModel]:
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
        note = Note("resamples_missing", model=called or SOLE_MODEL, resamples=lost)
        found.append(
            SavedModel(
                called or SOLE_MODEL,
                "tidymodels",
                levels,
                event := _event(levels, own, by_fold),
                {str(key): figures[key].iloc[0] for key in figures if key not in _NOT_TUNING},
                own.reset_index(drop=True),
                by_fold.rename_axis(index="Resample", columns=None),
                {str(metric): mean for metric, mean in by_fold.mean().items()},
                known_differences=_known_differences(event, levels, own, by_fold),
                notes=(note,) if lost else (),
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
    """`event_level` is not saved, but the saved figures show it. None if they fail to."""
    if len(levels) != 2:
        return None
    most_telling = [str(name) for name in by_fold if name not in _FOR_EITHER_EVENT]
    fitting = [
        event
        for name in most_telling
        for event in levels
        if _is_reproduced(by_fold[name], rows, partial(_as_in_yardstick, name, event, levels[0]))
    ]
    if fitting or (len(rows) and set(most_telling) - {_BRIER}):
        return max(levels, key=fitting.count) if fitting else None
    return levels[0]


def _known_differences(
    event: str | None, levels: tuple[str, ...], rows: pd.DataFrame, by_fold: pd.DataFrame
) -> dict[str, str]:
    if event is None or _BRIER not in by_fold or (event == levels[0] and "count" not in rows):
        return {}
    as_there = partial(_as_in_yardstick, _BRIER, event, levels[0])
    return {_BRIER: _WRONG_BRIER} if _is_reproduced(by_fold[_BRIER], rows, as_there) else {}


def _is_reproduced(
    saved: "pd.Series[float]", rows: pd.DataFrame, figure: Callable[[pd.DataFrame], float]
) -> bool:
    if rows.empty or (saved := saved.dropna()).empty:
        return False
    ours = pd.Series({fold: figure(part) for fold, part in rows.groupby("fold")})
    return bool(np.allclose(ours.reindex(saved.index), saved, rtol=1e-9, atol=0))


def _as_in_yardstick(metric: str, event: str, first: str, rows: pd.DataFrame) -> float:
    """NaN for a metric that we cannot repeat from these rows."""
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
