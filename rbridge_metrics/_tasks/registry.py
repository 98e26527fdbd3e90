"""The kinds of outcome, which of them some rows are, and their measures by name."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.measure_names import to_compute
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import listed, nearest_choice, option, quoted, suggestion
from rbridge_metrics._sentences import sentences_in_order
from rbridge_metrics._spec import TASK_ARGUMENTS, Spec, require_choice
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.multiclass.task import Multiclass
from rbridge_metrics._tasks.regression.task import Regression
from rbridge_metrics._tasks.survival.task import Survival

_MOST_SUGGESTED = 4
_AN_AVERAGE = re.compile(r"(f1|precision|recall|jaccard)_(macro|micro|weighted)")

# Later tasks are more particular, so they are asked first whether they claim the rows.
TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Binary, Multiclass, Regression, Survival)
}


def task_of(spec: Spec, columns: Roles[Column]) -> type[Task]:
    """Return the task that the user named, or else the one that claims these columns."""
    require_choice("task", spec.task, tuple(TASKS))
    if spec.task is not None:
        return TASKS[spec.task]
    return next(task for task in reversed(TASKS.values()) if task.claims(spec, columns))


def parse(spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
    """Return the columns as a sample of their task. An argument that it does not take
    is refused.
    """
    sample = task_of(spec, columns).parse(spec, columns, notes)
    for name in TASK_ARGUMENTS:
        if getattr(spec, name) is not None and name not in sample.task.arguments:
            raise InputError(
                f"{option(name)} does not apply to a {sample.task.name} task. Leave it out, or "
                f"name another {option('task')}."
            )
    return sample


def every_measure() -> Iterator[Measure]:
    """Yield each measure once. Where tasks share a name, the first task's stands for them."""
    seen: set[str] = set()
    for task in TASKS.values():
        yield from (measure for name, measure in task.measures.items() if name not in seen)
        seen |= task.measures.keys()


def find(name: str, task: str | None = None) -> Measure:
    """Return the measure with this name, ours or another program's; that of `task` if
    it has one.
    """
    own = TASKS[task].measures if task in TASKS else {}
    if isinstance(name, str):
        for measures in [own] if own else [kind.measures for kind in TASKS.values()]:
            if name in measures:
                return measures[name]
    measure = to_compute(name, own.values()) or to_compute(name, every_measure())
    if measure is not None:
        return measure
    known = [alias for measure in every_measure() for alias in (measure.name, *measure.aliases)]
    nearest = get_close_matches(str(name).casefold(), known, n=_MOST_SUGGESTED, cutoff=0)
    advice = suggestion(name, known) if nearest_choice(name, known) else ""
    if average := _AN_AVERAGE.fullmatch(str(name)):  # as scikit-learn's scorers are named
        advice += (
            f" Its averages come with it, and a gate names one as in {average[1]}.{average[2]}."
        )
    raise InputError(
        sentences_in_order(
            f"There is no measure {quoted(name)}.",
            advice or f"The nearest names are {listed(nearest)}.",
            "`rbridge measures` lists them all.",
        )
    )
