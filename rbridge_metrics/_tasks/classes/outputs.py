"""What a classifier predicts: classes, probabilities or both."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.losses import RowLosses
from rbridge_metrics._core.measure import Parameter
from rbridge_metrics._core.predictions import Classes, Predictions, Rows, present
from rbridge_metrics._core.summary import Need


@dataclass(frozen=True, kw_only=True)
class ClassPredictions(Predictions):
    """What the models of both classification tasks have. `predicted` holds class codes."""

    PER_ROW: ClassVar[tuple[str, ...]] = ("predicted", "probabilities")

    probabilities: Floats | None = None  # a column for each class
    probability_columns: tuple[str | None, ...] = ()  # their names in the user's data
    losses: RowLosses | None = None  # as an engine summed them
    # Whether the classes were given, cut from a score, or are those of the highest probability.
    classes_from: Literal["predicted", "threshold", "highest"] = "predicted"
    costs: Floats | None = None  # of each cell of the confusion matrix, with the truth in rows

    @property
    def has_probabilities(self) -> bool:
        return self.probabilities is not None or self.losses is not None

    def losses_in(self, rows: Rows) -> RowLosses:
        """Return the losses of its probabilities, in the rows that it is the model of."""
        return self.losses or RowLosses.multiclass(present(self.probabilities), rows.truth)

    def calling(self, calls: Codes, task: Classes) -> Self:
        """Return a model with the same settings whose rows are called these classes."""
        return replace(self.take(slice(0)), predicted=calls)

    def take(self, rows: Codes | slice) -> Self:
        """Return the predictions of some rows, with any losses that an engine summed."""
        some = super().take(rows)
        return replace(some, losses=self.losses.take(rows)) if self.losses else some


def probabilities_of(rows: Rows) -> Floats:
    """Return the probability of each class, in rows that have them."""
    return present(ClassPredictions.of(rows.model).probabilities)


CLASSES = Need(lambda model: model.predicted is not None, "{predicted} classes or a {threshold}")
PROBABILITIES = Need(
    lambda model: isinstance(model, ClassPredictions) and model.has_probabilities,
    "a {score} from 0 to 1, or {probabilities}",
)
COSTS = Parameter("costs", lambda model: ClassPredictions.of(model).costs, "{costs}")
