"""What a regression predicts."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._core.moments import Moments
from rbridge_metrics._core.predictions import Predictions, Rows
from rbridge_metrics._core.summary import Need


class Lowest(NamedTuple):
    """The least value in a column, which decides whether a loss such as a deviance exists."""

    value: float
    column: str  # as a message names it


@dataclass(frozen=True, kw_only=True)
class AmountPredictions(Predictions):
    """`predicted` holds the amounts."""

    PER_ROW: ClassVar[tuple[str, ...]] = (*Predictions.PER_ROW, "grade")

    lowest_observed: Lowest
    lowest_predicted: Lowest  # of any model, so that all models have the same measures
    moments: Moments | None = None  # of the block of rows that each row stands for, from an engine

    grade: Codes | None = None  # each row's pool
    pools: tuple[str, ...] = ()  # their labels

    def take(self, rows: Codes | slice) -> Self:
        some = super().take(rows)
        return replace(some, moments=self.moments.take(rows)) if self.moments else some


def block_moments(rows: Rows) -> Moments | None:
    """Return the moments of each row's block, if an engine summed the rows in blocks."""
    return AmountPredictions.of(rows.model).moments


AMOUNTS = Need(lambda model: model.predicted is not None, "{predicted} amounts")


POOLS = Need(lambda model: bool(AmountPredictions.of(model).pools), "a {grade}")
