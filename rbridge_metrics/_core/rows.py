"""One model's rows: the truth, and what the model said about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Codes

Value = TypeVar("Value")
Outcomes = NDArray[Any]  # class codes, or values


class Classes(Protocol):
    """All that the core knows of a task. One without classes has no levels."""

    @property
    def levels(self) -> tuple[str, ...]: ...

    @property
    def positive(self) -> int | None: ...


@dataclass(frozen=True)
class Predictions:
    """What is known of a model, by name. A summary asks for the names that it needs.

    `outputs` have a value for each row, as `predicted`, `score` and `probabilities` do. `facts`
    hold for all rows, as `threshold` does; one that is false or None counts as absent.
    """

    outputs: Mapping[str, Any]
    facts: Mapping[str, Any] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        fact = self.facts.get(name)
        return name in self.outputs or not (fact is None or fact is False)

    def __getitem__(self, name: str) -> Any:
        return self.outputs[name] if name in self.outputs else self.facts[name]

    def with_outputs(self, **outputs: Any) -> "Predictions":
        return Predictions({**self.outputs, **outputs}, self.facts)

    def with_facts(self, **facts: Any) -> "Predictions":
        return Predictions(self.outputs, {**self.facts, **facts})

    def take(self, rows: Codes | slice) -> "Predictions":
        def some(values: Any) -> Any:
            is_array = isinstance(values, np.ndarray)
            return np.ascontiguousarray(values[rows]) if is_array else values.take(rows)

        return Predictions({name: some(each) for name, each in self.outputs.items()}, self.facts)


@dataclass(frozen=True)
class Rows:
    task: Classes
    truth: Outcomes
    model: Predictions
    _made: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def take(self, rows: Codes | slice) -> "Rows":
        return Rows(self.task, self.truth[rows], self.model.take(rows))


def once_for_rows(make: Callable[[Rows], Value]) -> Callable[[Rows], Value]:
    """For work that does not depend on the weights, so that all replicates share it."""

    @wraps(make)
    def remembered(rows: Rows) -> Value:
        if make not in rows._made:
            rows._made[make] = make(rows)
        return rows._made[make]  # type: ignore[no-any-return]

    return remembered
