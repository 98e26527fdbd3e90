"""What a model of two classes predicts: classes, a score or both, and how a score is judged."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.losses import RowLosses
from rbridge_metrics._core.measure import Parameter
from rbridge_metrics._core.predictions import Classes, Predictions, Rows, present
from rbridge_metrics._core.summary import Need
from rbridge_metrics._tasks.classes.outputs import ClassPredictions
from rbridge_metrics._tasks.classes.summaries import events


@dataclass(frozen=True)
class Grades:
    """The user's risk grades."""

    labels: tuple[str, ...]
    column: str
    is_factor: bool
    order: tuple[int, ...]  # in which a table lists them
    owners: tuple[str, ...]  # the models that these grades are made from


class BaselineBands(NamedTuple):
    """How the baseline's rows spread over the bands of a score, for the PSI."""

    weight: Floats
    effective_size: float
    scores: Floats | None = None  # kept only to try other programs' bands


@dataclass(frozen=True, kw_only=True)
class BinaryPredictions(ClassPredictions):
    """Two columns of probabilities become one `score`, that of the event."""

    PER_ROW: ClassVar[tuple[str, ...]] = (*ClassPredictions.PER_ROW, "score", "grade")

    score: Floats | None = None  # it always rises with the event
    is_probability: bool = False
    low_is_positive: bool = False  # the user's score falls with the event, so its sign was changed
    score_of_predicted: bool = False  # the user's was the probability of the predicted class

    threshold: float | None = None  # the first of `thresholds`, or else the default
    thresholds: tuple[float, ...] = ()  # those that the user chose
    prevalence: float | None = None  # as the user stated it

    grade: Codes | None = None
    grades: Grades | None = None
    edges: Floats | None = None  # of the baseline's tenths
    baseline_splits: tuple[str, ...] = ()
    baseline: BaselineBands | None = None

    @property
    def has_probabilities(self) -> bool:
        return self.is_probability or super().has_probabilities

    def losses_in(self, rows: Rows) -> RowLosses:
        return self.losses or RowLosses.binary(present(self.score), events(rows))

    def calling(self, calls: Codes, task: Classes) -> Self:
        """Return a model whose rows are called these classes, by their scores too."""
        model = super().calling(calls, task)
        if self.threshold is None:
            return replace(model, score=None)
        just_below = np.nextafter(self.threshold, -np.inf)
        return replace(model, score=np.where(calls == task.positive, self.threshold, just_below))

    def as_given(self, scores: Any) -> Any:
        """Return scores or thresholds on the user's scale from ours, or on ours from the user's."""
        return 0.0 - scores if self.low_is_positive else scores  # 0, and never −0


def has_score(model: Predictions) -> bool:
    """Return whether a model of any task has a score."""
    return isinstance(model, BinaryPredictions) and model.score is not None


def score_of(rows: Rows) -> Floats:
    """Return the score, of rows that have one."""
    return present(BinaryPredictions.of(rows.model).score)


def threshold_of(rows: Rows) -> float:
    """Return the threshold, of rows that have one."""
    return present(BinaryPredictions.of(rows.model).threshold)


SCORES = Need(has_score, "a {score}, or {probabilities}")
THRESHOLD = Parameter(
    "threshold", lambda model: BinaryPredictions.of(model).threshold, "{threshold}"
)
PREVALENCE = Parameter(
    "prevalence", lambda model: BinaryPredictions.of(model).prevalence, "{prevalence}"
)
