"""What is being predicted, and one model's predictions of it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Codes, Floats

Task = Literal["regression", "binary", "multiclass"]
Outcomes = NDArray[Any]  # class codes, or values in regression


@dataclass(frozen=True)
class Problem:
    """The task and the settings that measures depend on."""

    task: Task
    levels: tuple[str, ...] = ()
    positive: int | None = None  # a place in `levels`
    threshold: float | None = None
    costs: Floats | None = None  # truth in rows
    prevalence: float | None = None


@dataclass(frozen=True)
class Predictions:
    """One model's output, row by row."""

    predicted: Outcomes | None = None
    score: Floats | None = None  # binary tasks
    probabilities: Floats | None = None  # multiclass tasks, a column per level
    score_is_probability: bool = False
    classes_from: Literal["predicted", "threshold", "highest"] = "predicted"

    def take(self, rows: Codes | slice) -> "Predictions":
        def some(values: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if values is None else np.ascontiguousarray(values[rows])

        return replace(
            self,
            predicted=some(self.predicted),
            score=some(self.score),
            probabilities=some(self.probabilities),
        )
