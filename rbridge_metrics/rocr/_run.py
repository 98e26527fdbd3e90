"""One run of a prediction, and the options that its measures take."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._errors import InputError, quoted


@dataclass(frozen=True)
class Run:
    """Finite scores, whether each row is the event, and the names of the two classes."""

    score: Floats
    event: Flags
    classes: tuple[str, str]
    tabulated: Ranking | None = None  # where the caller has it already, perhaps with counts

    @cached_property
    def ranking(self) -> Ranking:
        return self.tabulated or Ranking.of(self.score, self.event)

    @cached_property
    def cutoffs(self) -> Floats:
        """Infinity, where nothing is called positive, then the distinct scores as they fall."""
        return np.concatenate([[np.inf], self.ranking.scores])

    @cached_property
    def counts(self) -> Counts:
        """The table at each cutoff."""
        tp, fp = (np.concatenate([[0.0], sums]) for sums in (self.ranking.tp, self.ranking.fp))
        return Counts(tp, fp, tp[-1] - tp, fp[-1] - fp)

    @property
    def has_probabilities(self) -> bool:
        return bool(self.score.min() >= 0 and self.score.max() <= 1)

    @property
    def class_values(self) -> tuple[float, float] | None:
        """The classes read as numbers, if they can be."""
        try:
            negative, positive = map(float, self.classes)
        except ValueError:
            return None
        return None if np.isnan([negative, positive]).any() else (negative, positive)


@dataclass(frozen=True)
class Options:
    alpha: float
    fpr_stop: float
    window_size: int
    cost_fp: float
    cost_fn: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real) or not np.isfinite(float(value)):
                raise InputError(f"{name} must be one finite number, not {quoted(value)}.")
        if self.fpr_stop < 0:
            raise InputError(f"fpr_stop must be a rate from 0 to 1, not {self.fpr_stop}.")
        if self.window_size < 1 or self.window_size % 1:
            raise InputError(
                f"window_size must be a whole number of rows, at least 1, not {self.window_size}."
            )
