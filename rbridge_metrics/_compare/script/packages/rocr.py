"""ROCR's `performance`, by our drop-in for it."""

from typing import Any

import numpy as np

from rbridge_metrics import rocr
from rbridge_metrics._compare.script.packages.definition import Figures, Recomputation
from rbridge_metrics._compare.script.rows import RecordedRows


def _performance(
    rows: RecordedRows, measure: str, x_measure: str | None = None, **more: Any
) -> Figures:
    labels = np.asarray(rows["truth"] == rows.event, float)
    if {measure, x_measure} & {"rmse", "sar", "mxe"}:  # these take the labels as numbers
        labels = np.asarray(rows["truth"], float)
    prediction = rocr.prediction(rows["value"], labels)
    performance = rocr.performance(prediction, measure, x_measure or "cutoff", **more)
    return {measure: performance.y_values[0]} | (
        {x_measure: performance.x_values[0]} if x_measure else {}
    )


DEFINITIONS: dict[str, Recomputation] = {"ROCR::performance": _performance}
