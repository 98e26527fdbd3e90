"""The summary functions that `train` calls on a resample of a classifier."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats, mean_of_defined
from rbridge_metrics._core.losses import Losses, RowLosses
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, labels, warn
from rbridge_metrics._phrases import listed, quoted
from rbridge_metrics._tasks.binary import probability
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.binary.precision_recall import pr_auc, trapezoid_pr_area
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes import whole_table as classes
from rbridge_metrics.caret import _inputs, _rates, _statistics
from rbridge_metrics.caret._confusion import confusionMatrix
from rbridge_metrics.caret._inputs import Factor
from rbridge_metrics.caret._misleading import (
    NOTICEABLE,
    warn_if_event_looks_negative,
    warn_if_misleading,
    warn_of_dropped_rows,
)
from rbridge_metrics.caret._resample import ResampleFrame

CLIP = 1e-15
AVERAGED = [
    "F1",
    "Sensitivity",
    "Specificity",
    "Pos Pred Value",
    "Neg Pred Value",
    "Precision",
    "Recall",
    "Detection Rate",
    "Balanced Accuracy",
]


@drop_in
def twoClassSummary(data: Any, lev: Any = None, model: Any = None) -> "pd.Series[float]":
    """Return the area under the ROC curve (`ROC`), the sensitivity and the specificity.

    Args:
        data: A frame or mapping with `obs`, `pred`, and the event's probability in a column named
            after that class.
        lev: The two classes, with the event first.
        model: Not used, as in caret.

    Example:
        >>> data = {"obs": ["a", "a", "b"], "pred": ["a", "b", "b"], "a": [0.9, 0.4, 0.2]}
        >>> caret.twoClassSummary(data, lev=["a", "b"]).to_dict()
        {'ROC': 1.0, 'Sens': 0.5, 'Spec': 1.0}
    """
    columns, levels = ResampleFrame(data), _two(_levels(lev))
    predicted, truth = _factors(columns, levels)
    _inputs.require_same_levels(pred=_inputs.levels_of(predicted), lev=levels)
    sensitivity = _rates.sensitivity(predicted, truth, levels[0])
    specificity = _rates.specificity(predicted, truth, levels[1])
    warn_if_event_looks_negative(
        "Sens", levels, sensitivity, of_second=specificity, measure="sensitivity"
    )
    area = _roc(columns, truth, levels[0])
    return pd.Series({"ROC": area, "Sens": sensitivity, "Spec": specificity})


@drop_in
def prSummary(data: Any, lev: Any = None, model: Any = None) -> "pd.Series[float]":
    """Return the area under the precision-recall curve (`AUC`), the precision, the recall and F1.

    Args:
        data: A frame or mapping with `obs`, `pred`, and the event's probability in a column named
            after that class.
        lev: The two classes, with the event first.
        model: Not used, as in caret.

    Example:
        >>> data = {"obs": ["a", "a", "b"], "pred": ["a", "b", "a"], "a": [0.7, 0.3, 0.8]}
        >>> print(caret.prSummary(data, lev=["a", "b"])["Recall"])
        0.5
    """
    columns, levels = ResampleFrame(data), _levels(lev)
    predicted, truth = _factors(columns, levels)
    observed = _two(_inputs.levels_of(truth))
    _inputs.require_same_levels(pred=_inputs.levels_of(predicted), obs=observed)
    event = _inputs.one_class(levels[0], "lev", observed)
    figures = {
        "AUC": _pr_area("AUC", columns, truth, [event]),
        "Precision": _rates.precision(predicted, truth, event),
        "Recall": _rates.recall(predicted, truth, event),
        "F": _rates.F_meas(predicted, truth, event),
    }
    [other] = [level for level in observed if level != event]
    of_second = _rates.recall(predicted, truth, other)
    warn_if_event_looks_negative(
        "Recall", levels, figures["Recall"], of_second=of_second, measure="recall"
    )
    return pd.Series(figures)


@drop_in
def mnLogLoss(data: Any, lev: Any = None, model: Any = None) -> "pd.Series[float]":
    """Return the log loss: minus the mean log of the probability given to the true class.

    Args:
        data: A frame or mapping with `obs`, and a column of probabilities named after each class.
        lev: All the classes, in the order of the levels of `obs`.
        model: Not used, as in caret.

    Example:
        >>> data = {"obs": ["a", "b"], "a": [0.5, 0.5], "b": [0.5, 0.5]}
        >>> caret.mnLogLoss(data, lev=["a", "b"]).to_dict()
        {'logLoss': 0.6931...}
    """
    columns, levels = ResampleFrame(data), _levels(lev)
    truth = _inputs.factor(columns["obs"], "obs", levels)
    value = _log_loss(columns, truth, levels)
    warn_of_dropped_rows(int((~columns.complete()).sum()), len(truth))
    return pd.Series({"logLoss": value})


@drop_in
def multiClassSummary(data: Any, lev: Any = None, model: Any = None) -> "pd.Series[float]":
    """Return accuracy, Kappa, and the mean over the classes of each per-class statistic.

    With two classes the statistics are those of the first, and their names lack `Mean_`.

    Args:
        data: A frame or mapping with `obs` and `pred`. If it has a column of probabilities named
            after each class, the result also has `logLoss`, `AUC` and `prAUC`.
        lev: All the classes, in the order of the levels of `obs`.
        model: Not used, as in caret.

    Example:
        >>> data = {"obs": ["a", "b", "c", "c"], "pred": ["a", "b", "c", "a"]}
        >>> print(caret.multiClassSummary(data, lev=["a", "b", "c"])["Accuracy"])
        0.75
    """
    columns, levels = ResampleFrame(data), _levels(lev)
    predicted, truth = _factors(columns, levels)
    _inputs.require_same_levels(pred=_inputs.levels_of(predicted), obs=_inputs.levels_of(truth))
    figures = {}
    if all(level in columns for level in levels):
        figures["logLoss"] = _log_loss(columns, truth, levels)
        areas = [_ranked(auc, columns, truth, level, level) for level in levels]
        figures["AUC"] = mean_of_defined(areas)
        figures["prAUC"] = _pr_area("prAUC", columns, truth, levels)
    matrix = confusionMatrix(predicted, truth)
    figures |= {name: matrix.overall[name] for name in ("Accuracy", "Kappa")}
    if isinstance(matrix.byClass, pd.Series):
        figures |= {name.replace(" ", "_"): matrix.byClass[name] for name in AVERAGED}
    else:
        means = matrix.byClass.mean(skipna=False)
        figures |= {f"Mean_{name.replace(' ', '_')}": means[name] for name in AVERAGED}
        _warn_of_means(means, matrix.table)
    return pd.Series(figures)


def _levels(lev: Any) -> list[str]:
    if lev is None or not (levels := labels(lev)):
        raise InputError('lev is missing. List the classes, the event first: lev=["yes", "no"].')
    return _inputs.distinct(levels, "lev")


def _two(levels: list[str]) -> list[str]:
    if len(levels) != 2:
        raise InputError(
            f"This summary is for two classes, not {len(levels):,}: {listed(levels)}. "
            "Use multiClassSummary."
        )
    return levels


def _factors(columns: ResampleFrame, levels: list[str]) -> tuple[Factor, Factor]:
    truth = _inputs.factor(columns["obs"], "obs", levels)
    return _inputs.factor(columns["pred"], "pred", _inputs.levels_of(truth)), truth


def _ranked(
    area: Callable[[Ranking], Floats],
    columns: ResampleFrame,
    truth: Factor,
    column: str,
    event: str,
) -> float:
    """Return an area over the complete rows; NaN unless they hold both the event and
    another class.
    """
    score = columns.probability(column)
    complete = ~np.isnan(score) & truth.notna()
    is_event = np.asarray(truth == event)[complete]
    if is_event.all() or not is_event.any():
        return math.nan
    return float(area(Ranking.of(score[complete], is_event)))


def _roc(columns: ResampleFrame, truth: Factor, event: str) -> float:
    if event not in columns:
        warn(f"ROC is NA, as in caret: data has no column {quoted(event)} of probabilities.")
        return math.nan
    if len(truth.categories) < 2:
        return math.nan
    value = _ranked(auc, columns, truth, event, truth.categories[0])
    if truth.categories[0] != event:
        reason = "the levels of obs are not in the order of lev, so it is 1 - AUC"
        warn_if_misleading("ROC", value, reason, right=1 - value, measure="auc")
    return value


def _pr_area(name: str, columns: ResampleFrame, truth: Factor, events: list[str]) -> float:
    """Return the mean area of those `events` that have one. A missing value denies a
    class its own.
    """
    whole = [
        event for event in events if not (truth.isna() | np.isnan(columns.probability(event))).any()
    ]
    value = mean_of_defined(
        [_ranked(trapezoid_pr_area, columns, truth, event, event) for event in whole]
    )
    warn_if_misleading(
        name,
        value,
        "it leaves out the area before the first cutoff and joins the rest by straight lines"
        if whole == events
        else "a class with a missing value gets no area",
        right=mean_of_defined([_ranked(pr_auc, columns, truth, event, event) for event in events]),
        measure="pr_auc" if len(events) == 1 else "the mean of pr_auc over the classes",
        beyond=NOTICEABLE,
    )
    return value


def _log_loss(columns: ResampleFrame, truth: Factor, levels: list[str]) -> float:
    observed = _inputs.levels_of(truth)
    if sorted(levels) != sorted(observed):
        raise InputError(f"lev must list the classes of obs, {listed(observed)}, and no others.")
    complete = columns.complete()

    def given(names: list[str]) -> Floats:
        """Return each row's entry in the column whose place in `names` is that of its class."""
        chosen = np.empty(len(truth))
        for code, name in enumerate(names):
            np.copyto(chosen, columns.probability(name), where=truth.codes == code)
        return chosen.compress(complete)

    value = _mean_loss(given(levels).clip(CLIP, 1 - CLIP))
    warn_if_misleading(
        "logLoss",
        value,
        f"probabilities are clipped at {CLIP}, and the figure depends on that limit"
        if levels == observed
        else "columns are matched to the levels of obs by their place in lev, not by name",
        right=_mean_loss(given(observed).clip(0, 1)),
        measure="log_loss",
    )
    return value


def _mean_loss(given: Floats) -> float:
    rows = RowLosses.binary(given, np.ones(len(given), dtype=bool))
    return float(probability.log_loss(Losses.of(rows, None)))


def _warn_of_means(means: "pd.Series[float]", table: pd.DataFrame) -> None:
    confusion = _statistics.confusion_of(table)
    warn_if_misleading(
        "Mean_F1",
        means["F1"],
        "one class without a true positive leaves the mean undefined",
        right=mean_of_defined(per_class.f1(confusion.counts).tolist()),
        measure='f1 with average="macro"',
    )
    warn_if_misleading(
        "Mean_Balanced_Accuracy",
        means["Balanced Accuracy"],
        "it averages in the specificities, so guessing scores 0.5 however many classes there are",
        right=float(classes.balanced_accuracy(confusion)),
        measure="balanced_accuracy",
        beyond=NOTICEABLE,
    )
