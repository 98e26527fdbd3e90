"""Lists the conventions of each task."""

from rbridge_metrics._compare.binary import BinaryConventions
from rbridge_metrics._compare.convention import Conventions
from rbridge_metrics._compare.multiclass import MulticlassConventions
from rbridge_metrics._compare.regression import RegressionConventions
from rbridge_metrics._compare.survival import SurvivalConventions
from rbridge_metrics._tasks.base import Task

_CONVENTIONS = (
    BinaryConventions,
    MulticlassConventions,
    RegressionConventions,
    SurvivalConventions,
)


def conventions_of(task: Task) -> type[Conventions]:
    """Return a task's conventions. One that has none gets those that hold for any measure."""
    for conventions in _CONVENTIONS:
        if isinstance(task, conventions.of_task):
            return conventions
    return Conventions
