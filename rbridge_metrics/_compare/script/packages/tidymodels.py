"""yardstick's metrics, and tune's means of them over the folds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rbridge_metrics._compare.classes import counts_of
from rbridge_metrics._compare.script.packages.definition import (
    Figures,
    NotRecomputed,
    Recomputation,
    figure,
)
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence, youden
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics.caret._statistics import f_measure

_AVERAGES = {"macro": "macro", "macro_weighted": "weighted"}

Metric = Callable[..., Any]  # of the rows and the settings


def _by_class(formula: Callable[..., Any], needs_every_class: bool = False) -> Metric:
    """Return yardstick's metric for a formula of each class's counts.

    Most of its averages leave out the classes for which the formula is undefined.
    """

    def metric(rows: RecordedRows, estimator: str, prevalence: Any = None, **settings: Any) -> Any:
        counts = counts_of(rows.variant)
        if estimator == "micro":
            counts = counts.map(lambda cell: cell.sum(keepdims=True))
        of_classes = formula(
            counts if prevalence is None else at_prevalence(counts, prevalence), **settings
        )
        if estimator == "binary":
            return of_classes[rows.levels.index(rows.event or "")]
        weights = counts.positives if estimator == "macro_weighted" else np.ones(len(of_classes))
        if needs_every_class and np.isnan(of_classes[weights > 0]).any():
            return np.nan
        weights = np.where(np.isnan(of_classes), 0, weights)
        return ratio(np.nansum(of_classes * weights), weights.sum())

    return metric


def _by_bayes(value: Callable[[Counts], Any]) -> Callable[[Counts], Any]:
    """Return a predictive value that is undefined unless the sensitivity and
    specificity are not.
    """
    return lambda c: np.where(c.positives * c.negatives > 0, value(c), np.nan)


def _f_meas(c: Counts, beta: float) -> Any:
    is_defined = c.positives * c.called_positive > 0
    return np.where(is_defined, np.nan_to_num(f_measure(c, beta)), np.nan)


def _ours(name: str, convention: str = "") -> Metric:
    """Return the metric that is one of our measures, or one convention for it."""

    def metric(rows: RecordedRows, estimator: str = "") -> float:
        if estimator == "hand_till":
            return figure(rows, "auc_hand_till")
        if convention and estimator == "macro_weighted":
            raise NotRecomputed("Its weighted average is not recomputed.")
        return figure(rows, name, convention, _AVERAGES.get(estimator))

    return metric


def _kap(rows: RecordedRows, weighting: str, **_: Any) -> float:
    is_plain = weighting == "none" or len(rows.levels) == 2
    if not is_plain:
        rows = rows.with_columns(truth=rows["truth"].as_ordered())
    return figure(rows, "kappa" if is_plain else f"kappa_{weighting}")


def _brier_class(rows: RecordedRows, **_: Any) -> float:
    """Return yardstick's Brier score, which is half of ours for three or more classes."""
    if "weights" in rows:
        raise NotRecomputed("yardstick's case weights do not give a weighted mean of it.")
    return figure(rows, "brier") / (1 if len(rows.levels) == 2 else 2)


def _mn_log_loss(rows: RecordedRows, sum: bool, **_: Any) -> float:
    total = np.nansum(rows["weights"]) if "weights" in rows else len(rows.variant.sample)
    return float(figure(rows, "log_loss") * (total if sum else 1))


_METRICS: dict[str, Metric] = {
    "accuracy": lambda rows, **_: figure(rows, "accuracy"),
    "mcc": lambda rows, **_: figure(rows, "mcc"),
    "kap": _kap,
    **dict.fromkeys(("sens", "sensitivity", "recall"), _by_class(per_class.sensitivity)),
    **dict.fromkeys(("spec", "specificity"), _by_class(per_class.specificity)),
    "precision": _by_class(per_class.precision),
    "ppv": _by_class(_by_bayes(per_class.precision), needs_every_class=True),
    "npv": _by_class(_by_bayes(per_class.npv), needs_every_class=True),
    "f_meas": _by_class(_f_meas),
    "j_index": _by_class(youden),
    "bal_accuracy": _by_class(lambda c: (youden(c) + 1) / 2),
    "detection_prevalence": _by_class(lambda c: ratio(c.called_positive, c.n)),
    **dict.fromkeys(("roc_auc", "roc_aunu", "roc_aunp"), _ours("auc")),
    "average_precision": _ours("average_precision"),
    "pr_auc": _ours("pr_auc", "pr_area_yardstick"),
    "gain_capture": lambda rows, estimator: 2 * _ours("auc")(rows, estimator) - 1,
    "brier_class": _brier_class,
    "mn_log_loss": _mn_log_loss,
    "rmse": _ours("rmse"),
    "mae": _ours("mae"),
    "rsq": _ours("r2_correlation"),
    "rsq_trad": _ours("r2"),
    "mape": _ours("mape", "percentage"),
    "smape": _ours("smape", "percentage"),
    "msd": _ours("bias", "observed_minus_predicted"),
    "ccc": lambda rows, bias: figure(rows, "ccc", "" if bias else "sample_variances"),
    "concordance_survival": lambda rows: 1 - figure(rows, "c_index"),
}


def _computed(name: str, metric: Metric, rows: RecordedRows, **settings: Any) -> Figures:
    """Return one metric's figure. Unless missing values are removed, any makes it undefined."""
    if not settings.pop("na_rm") and rows.frame.isna().any(axis=None):
        return {name: np.nan}
    if name in ("roc_aunu", "roc_aunp"):
        settings["estimator"] = "macro" if name == "roc_aunu" else "macro_weighted"
    return {name: metric(rows, **settings)}


def _means_of_folds(_: RecordedRows, estimates: dict[str, Any]) -> Figures:
    """Return each metric's mean over the folds that define it, with its standard error."""
    figures: dict[str, Any] = {}
    for name, of_folds in estimates.items():
        values = np.atleast_1d(of_folds)
        values = values[~np.isnan(values)]
        figures[name] = ratio(values.sum(), len(values))
        error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
        figures[f"{name} / std_err"] = error
    return figures


DEFINITIONS: dict[str, Recomputation] = {
    **{f"yardstick::{name}": partial(_computed, name, metric) for name, metric in _METRICS.items()},
    "tune::collect_metrics": _means_of_folds,
}
