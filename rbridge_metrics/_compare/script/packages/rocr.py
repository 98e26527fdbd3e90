"""ROCR's `performance`, by our drop-in for it."""

from typing import Any

import numpy as np

from rbridge_metrics import rocr
from rbridge_metrics._compare.script.packages.definition import Definition, Figures
from rbridge_metrics._compare.script.rows import Rows


def _performance(rows: Rows, measure: str, x_measure: str | None = None, **more: Any) -> Figures:
    labels = np.asarray(rows["truth"] == rows.event, float)
    if {measure, x_measure} & {"rmse", "sar", "mxe"}:  # these take the labels as numbers
        labels = np.asarray(rows["truth"], float)
    made = rocr.prediction(rows["value"], labels)
    found = rocr.performance(made, measure, x_measure or "cutoff", **more)
    return {measure: found.y_values[0]} | ({x_measure: found.x_values[0]} if x_measure else {})


DEFINITIONS: dict[str, Definition] = {"ROCR::performance": _performance}
