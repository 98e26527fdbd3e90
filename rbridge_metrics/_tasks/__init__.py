"""The kinds of outcome. Each folder declares a `Task`, with its measures, charts and R code."""

from collections.abc import Iterator

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.task import TASKS, register
from rbridge_metrics._errors import InputError, quoted, suggestion
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.multiclass.task import Multiclass
from rbridge_metrics._tasks.names import to_compute
from rbridge_metrics._tasks.regression.task import Regression
from rbridge_metrics._tasks.survival.task import Survival

__all__ = ["TASKS", "every_measure", "find"]

for _task in (Binary, Multiclass, Regression, Survival):
    register(_task)


def every_measure() -> Iterator[Measure]:
    """Where tasks share a name, the first task's measure stands for them."""
    seen: set[str] = set()
    for task in TASKS.values():
        yield from (measure for name, measure in task.measures.items() if name not in seen)
        seen |= task.measures.keys()


def find(name: str, task: str | None = None) -> Measure:
    """The measure with this name, ours or another program's; that of `task` if it has one."""
    own = TASKS[task].measures if task in TASKS else {}
    for measures in (own, *(each.measures for each in TASKS.values() if not own)):
        if isinstance(name, str) and name in measures:
            return measures[name]
    if found := to_compute(name, own.values()) or to_compute(name, every_measure()):
        return found
    known = [alias for each in every_measure() for alias in (each.name, *each.aliases)]
    advice = suggestion(name, known, most=len(known))
    raise InputError(f"There is no measure {quoted(name)}. {advice}")
