"""Check the means of folds: from R's figure for each fold, and against what caret printed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rbridge_metrics._core.figures import where
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._parity.figures import error_scale, estimate_claim
from rbridge_metrics._parity.judging import Claim, Keys, agree, judge
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, MISMATCH, Check

_CARET_RESULTS = {
    "Accuracy": "accuracy",
    "Kappa": "kappa",
    "ROC": "auc",
    "Sens": "sensitivity",
    "Spec": "specificity",
    "RMSE": "rmse",
    "Rsquared": "r2_correlation",
    "MAE": "mae",
}
_YARDSTICK = {"accuracy": "accuracy", "kap": "kappa", "rmse": "rmse", "mae": "mae"}
_YARDSTICK |= {"rsq": "r2_correlation", "rsq_trad": "r2"}
_YARDSTICK_OF_TWO = {"roc_auc": "auc", "brier_class": "brier"}  # it defines them otherwise for more


def fold_mean_claims(
    dataset: Dataset, evaluation: Evaluation, in_r: dict[Keys, float]
) -> Iterator[Claim]:
    by_figure = defaultdict(list)
    for (model, split, group, _, scope, *which), value in in_r.items():
        if scope == "fold":
            by_figure[model, split, group, None, "fold_mean", *which].append(value)
    errors = error_scale(dataset.samples[0]) if by_figure else 1.0
    for figure in where(evaluation._figures, scope="fold_mean"):
        folds = np.array(by_figure[figure[:8]])
        claim = estimate_claim(figure, dataset.task, errors)
        if claim.scale and len(defined := folds[np.isfinite(folds)]):
            claim.scale = max(claim.scale, float(np.abs(defined).max()))
        if len(folds):
            claim.code, claim.variables = "mean(folds[is.finite(folds)])", {"folds": folds}
        else:
            claim.note = "R was not asked about its folds."
        yield claim


def caret_results(dataset: Dataset, evaluation: Evaluation) -> Iterator[Check]:
    """What `train` or `collect_metrics` printed, against our mean of folds."""
    setup, origin = evaluation._setup, dataset.origin
    scope = "fold_mean" if "fold" in dataset.samples[0].keys else "pooled"
    names = _CARET_RESULTS | _YARDSTICK | (_YARDSTICK_OF_TWO if setup.positive else {})
    for model, printed in (origin.caret_results or {}).items():
        cut_anew = setup.classes_from.get(model) == "threshold"
        for column in [name for name in names if name in printed and not cut_anew]:
            name, theirs = names[column], float(printed[column])
            figures = where(evaluation._figures, measure=name, scope=scope, model=model)
            if column in ("Sens", "Spec"):
                figures = where(figures, label=setup.levels[0])
            for figure in figures[:1]:
                claim = estimate_claim(figure, dataset.task, 1.0)
                by_caret = column in _CARET_RESULTS
                source = "caret" if by_caret else "yardstick"
                claim = replace(claim, part="train_results", source=source)
                if model in origin.own_summaries and not agree(figure.estimate, theirs):
                    claim.note = f"The model's own summaryFunction gave {theirs:.7g}."
                else:
                    claim.code = f"fit$results${column}" if by_caret else "collect_metrics(fit)"
                (check,) = judge([claim], [np.array([theirs])], setup.task)
                why = check.status == MISMATCH and origin.known_differences[model].get(column)
                yield check._replace(status=KNOWN_DIFFERENCE, note=why) if why else check
