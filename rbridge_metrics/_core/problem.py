"""What is being predicted, and one model's predictions of it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.losses import RowLosses
from rbridge_metrics._core.moments import Moments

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
    # Set when an engine has reduced many rows to each one here.
    moments: Moments | None = None
    losses: RowLosses | None = None
    score_is_binned: bool = False

    @property
    def has_losses(self) -> bool:
        return (
            self.score_is_probability or self.probabilities is not None or self.losses is not None
        )

    def take(self, rows: Codes | slice) -> "Predictions":
        def some(values: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if values is None else np.ascontiguousarray(values[rows])

        return replace(
            self,
            predicted=some(self.predicted),
            score=some(self.score),
            probabilities=some(self.probabilities),
            moments=self.moments and self.moments.take(rows),
            losses=self.losses and self.losses.take(rows),
        )
