"""The metrics of R's caret package, with its names, argument order and numbers. Needs no R.

Predictions come before the truth, which is the reverse of scikit-learn's order. Do not give these
functions to its `make_scorer`; use `rbridge_metrics.scorer`.
"""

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
from rbridge_metrics.caret._resamples import diff, modelCor, resamples
from rbridge_metrics.caret._score_tables import calibration, lift
from rbridge_metrics.caret._summaries import (
    mnLogLoss,
    multiClassSummary,
    prSummary,
    twoClassSummary,
)
from rbridge_metrics.caret._thresholder import thresholder

__all__ = [
    "MAE",
    "R2",
    "RMSE",
    "F_meas",
    "calibration",
    "confusionMatrix",
    "defaultSummary",
    "diff",
    "lift",
    "mnLogLoss",
    "modelCor",
    "multiClassSummary",
    "negPredValue",
    "posPredValue",
    "postResample",
    "prSummary",
    "precision",
    "recall",
    "resamples",
    "sensitivity",
    "specificity",
    "thresholder",
    "twoClassSummary",
]
