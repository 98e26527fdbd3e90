"""What a model of three or more classes predicts."""

from dataclasses import dataclass

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure import Parameter
from rbridge_metrics._core.summary import Need
from rbridge_metrics._tasks.classes.outputs import ClassPredictions


@dataclass(frozen=True, kw_only=True)
class MulticlassPredictions(ClassPredictions):
    """Classes, probabilities or both, with the order of the classes if they have one."""

    class_steps: Floats | None = None  # each class's position on an ordinal scale
    is_ordered: bool = False  # the truth is an ordered factor, so the order is beyond doubt


EACH_PROBABILITY = Need(
    lambda model: isinstance(model, MulticlassPredictions) and model.probabilities is not None,
    "{probabilities} of three or more classes",
)
CLASS_STEPS = Parameter(
    "class_steps",
    lambda model: MulticlassPredictions.of(model).class_steps,
    "classes that have an order, which {levels} or an ordered factor gives",
)
