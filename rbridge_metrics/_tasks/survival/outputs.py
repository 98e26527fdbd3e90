"""What a time-to-event model predicts, and the follow-up that it is judged on."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.summary import Need
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions

CENSORED, EVENT = 0, 1  # the truth's first codes; any others are competing events


@dataclass(frozen=True, kw_only=True)
class SurvivalPredictions(BinaryPredictions):
    """A score that rises with the event. It counts as a probability only if there is a horizon."""

    PER_ROW: ClassVar[tuple[str, ...]] = (
        *BinaryPredictions.PER_ROW,
        "time",
        "observations",
        "risks",
    )

    time: Floats  # of follow-up
    statuses: tuple[str, ...]  # the labels of censoring, of the event, and of any competing ones
    horizon: float | None = None
    horizons: tuple[float, ...] = ()  # if there are several: all of them, in the user's order
    risks: Floats | None = None  # a column for each of those; `score` is the one for `horizon`
    # How often each row occurs, if there are sampling weights too. A summary is given only the
    # product of counts and weights, and the numbers at risk need the counts alone.
    observations: Floats | None = None

    def as_binary(self) -> BinaryPredictions:
        """Return the model without its follow-up."""
        shared = {field.name: getattr(self, field.name) for field in fields(BinaryPredictions)}
        return BinaryPredictions(**shared)


def time_of(rows: Rows) -> Floats:
    """Return each row's time of follow-up."""
    return SurvivalPredictions.of(rows.model).time


def horizon_of(rows: Rows) -> float:
    """Return the horizon, which is infinite if none was given."""
    return SurvivalPredictions.of(rows.model).horizon or np.inf


def has_competing_events(rows: Rows) -> bool:
    """Return whether any of these rows had a competing event."""
    return bool((rows.truth > EVENT).any())


def _need(is_met: Callable[[SurvivalPredictions], bool], words: str) -> Need:
    return Need(lambda model: isinstance(model, SurvivalPredictions) and is_met(model), words)


TIMES = _need(lambda _: True, "a {time}")
HORIZON = _need(lambda model: model.horizon is not None, "a {horizon}")
AT_THRESHOLD = _need(lambda model: model.threshold is not None, "a {horizon} and a {threshold}")
RISKS = _need(lambda model: model.is_probability, "a {horizon}, and a {score} from 0 to 1")
RISKS_OF_SOLE_EVENT = _need(
    lambda model: model.is_probability and len(model.statuses) == 2,
    "a {horizon}, a {score} from 0 to 1, and no competing events",
)


RISKS_OVER_TIME = _need(
    lambda model: model.is_probability and model.risks is not None,
    "several values of {horizon}, and a {score} from 0 to 1 for each",
)
