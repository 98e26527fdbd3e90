"""One model's rows, and the summaries of them that measures are computed from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._errors import with_options

SOLE_MODEL = "model"

Value = TypeVar("Value")
Outcomes = NDArray[Any]  # class codes, or values

# Whether a summary is right on what an engine returns: because it is the same on rows with
# counts, or because the engine sums its terms itself.
ByEngine = Literal["counts", "sums"]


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


@dataclass(frozen=True)
class Need:
    """Any one of these outputs or facts of a model. In `words`, {score} is spelled as an option."""

    names: tuple[str, ...]
    words: str


@dataclass(frozen=True, eq=False)
class Summary(Generic[Value]):
    make: Callable[["Summaries"], Value]
    need: Need
    by_engine: ByEngine | None = None
    of_event: bool = False  # its figures are those of the positive class
    averages: tuple[str, ...] = ()  # it is a `ByClass`, whose figures have these averages

    def lacks(self, model: Predictions) -> str | None:
        """What it needs and the model does not have, in words."""
        if not any(name in model for name in self.need.names):
            return with_options(self.need.words)
        return "the rows themselves" if "engine" in model and not self.by_engine else None


def summary(
    need: Need,
    by_engine: ByEngine | None = None,
    of_event: bool = False,
    averages: tuple[str, ...] = (),
) -> Callable[[Callable[["Summaries"], Value]], Summary[Value]]:
    """Declare the decorated function as a summary."""
    return lambda make: Summary(make, need, by_engine, of_event, averages)


class Design(Protocol):
    """What the precision of a figure depends on, besides the values of its rows."""

    @property
    def weights(self) -> Floats | None: ...

    @property
    def counts(self) -> Floats | None: ...

    @property
    def row_weights(self) -> Floats | None: ...

    @property
    def subjects(self) -> Codes | None: ...

    @property
    def is_independent(self) -> bool: ...


@dataclass(frozen=True)
class Summaries:
    """The summaries of some rows under one weighting, each made on first use.

    `weights` is None, one weight per row, or a row of them per bootstrap replicate.
    """

    rows: Rows
    weights: Floats | None = None
    design: Design | None = None  # how the rows were sampled; None under a replicate's weights
    _made: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, wanted: Summary[Value]) -> Value:
        if wanted not in self._made:
            self._made[wanted] = wanted.make(self)
        return self._made[wanted]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class ByClass(Generic[Value]):
    """A summary of each class against the rest: a list, or one with classes along its last axis."""

    each: Value | list[Value]
    support: Floats
    pooled: Value | None = None  # for the micro average

    def map(self, formula: Callable[[Value], Any]) -> Floats:
        """With classes along the last axis."""
        if isinstance(self.each, list):
            return np.stack([formula(one) for one in self.each], axis=-1)
        return np.asarray(formula(self.each))
