"""Sets the figures that a saved caret or tidymodels result holds against ours of its
predictions.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._parity.claims import agree, judge
from rbridge_metrics._parity.estimates import estimate_claim
from rbridge_metrics._results.evaluation import EvaluationRecord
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
_YARDSTICK = {
    "accuracy": "accuracy",
    "kap": "kappa",
    "rmse": "rmse",
    "mae": "mae",
    "rsq": "r2_correlation",
    "rsq_trad": "r2",
}


_YARDSTICK_OF_TWO = {"roc_auc": "auc", "brier_class": "brier"}  # it defines them otherwise for more


def saved_results(dataset: Dataset, evaluation: EvaluationRecord) -> Iterator[Check]:
    """Yield a check of each figure that `train` or `collect_metrics` printed, by our
    mean of folds.
    """
    setup = evaluation.setup
    scope = "fold_mean" if "fold" in dataset.samples[0].keys else "pooled"
    our_names = _CARET_RESULTS | _YARDSTICK
    if setup.positive:
        our_names |= _YARDSTICK_OF_TWO
    for model, printed in (dataset.origin.caret_results or {}).items():
        if setup.classes_from.get(model) == "threshold":  # its classes are no longer R's
            continue
        for column, name in our_names.items():
            figures = where(evaluation.figures, measure=name, scope=scope, model=model)
            if column in ("Sens", "Spec"):  # caret's event is the first level
                figures = where(figures, label=setup.levels[0] if setup.levels else None)
            if column in printed and figures:
                yield _check(figures[0], column, float(printed[column]), dataset)


def _check(figure: Estimate, column: str, theirs: float, dataset: Dataset) -> Check:
    """Return the check of one of our figures against R's saved one, which has this name."""
    origin, is_carets = dataset.origin, column in _CARET_RESULTS
    claim = estimate_claim(figure, dataset.task, typical_miss=1.0)
    claim = replace(claim, part="train_results", source="caret" if is_carets else "yardstick")
    if figure.model in origin.own_summaries and not agree(figure.estimate, theirs):
        claim.note = f"The model's own summaryFunction gave {theirs:.7g}."
    else:
        claim.code = f"fit$results${column}" if is_carets else "collect_metrics(fit)"
    (check,) = judge([claim], [np.array([theirs])])
    if check.status == MISMATCH and (why := origin.known_differences[figure.model].get(column)):
        return check._replace(status=KNOWN_DIFFERENCE, note=why)
    return check
