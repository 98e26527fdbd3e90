"""The metrics of R's caret package, with its names, argument order and numbers. Needs no R."""

from rbridge_metrics.caret._confusion import confusionMatrix
from rbridge_metrics.caret._rates import (
    F_meas,
    negPredValue,
    posPredValue,
    precision,
    recall,
    sensitivity,
    specificity,
)
from rbridge_metrics.caret._regression import MAE, R2, RMSE
from rbridge_metrics.caret._resample import defaultSummary, postResample
from rbridge_metrics.caret._summaries import (
    mnLogLoss,
    multiClassSummary,
    prSummary,
    twoClassSummary,
)

__all__ = [
    "MAE",
    "R2",
    "RMSE",
    "F_meas",
    "confusionMatrix",
    "defaultSummary",
    "mnLogLoss",
    "multiClassSummary",
    "negPredValue",
    "posPredValue",
    "postResample",
    "prSummary",
    "precision",
    "recall",
    "sensitivity",
    "specificity",
    "twoClassSummary",
]
