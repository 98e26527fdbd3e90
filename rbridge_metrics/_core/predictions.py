"""One model's rows: the observed outcomes, and what the model predicted for them.

Each task has a subclass of `Predictions`, in its `outputs.py`, with the outputs that its models
have.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, ClassVar, Literal, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Codes

SOLE_MODEL = "model"  # the name of a model that was given none

Value = TypeVar("Value")
Outcomes = NDArray[Any]  # class codes, or amounts


class Classes(Protocol):
    """All that the core knows of a task. One without classes has no levels."""

    @property
    def levels(self) -> tuple[str, ...]: ...

    @property
    def positive(self) -> int | None: ...


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """One model's predictions, and how they are to be judged. What was not given is None."""

    PER_ROW: ClassVar[tuple[str, ...]] = ("predicted",)  # the fields that have a value for each row

    predicted: Outcomes | None = None
    # What an engine made of the rows: equal ones with counts, bins of scores, or sums of blocks.
    summarised: Literal["counts", "bins", "blocks"] | None = None
    is_subsample: bool = False  # the rows are a random few of an engine's
    level: float = 0.95  # of confidence, for a measure that counts significant tests

    @classmethod
    def of(cls, model: "Predictions") -> Self:
        """Return the model as one of this class, which its task has made sure that it is."""
        assert isinstance(model, cls)
        return model

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """The outputs that it has for each row, by name."""
        outputs = {name: getattr(self, name) for name in self.PER_ROW}
        return {name: values for name, values in outputs.items() if values is not None}

    def take(self, rows: Codes | slice) -> Self:
        """Return the predictions of some rows."""
        outputs: dict[str, Any] = {
            name: np.ascontiguousarray(values[rows]) for name, values in self.arrays.items()
        }
        return replace(self, **outputs)


def present(value: Value | None) -> Value:
    """Return a value that cannot be None here, since a `Need` or the task has made sure of it."""
    assert value is not None
    return value


@dataclass(frozen=True, eq=False)
class Rows:
    """One model's rows, without their weights."""

    task: Classes
    truth: Outcomes
    model: Predictions
    whole: "Rows | None" = None  # those of which these are one `block`
    _made: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def predicted(self) -> Outcomes:
        """The predicted classes or amounts, of a model that has them."""
        return present(self.model.predicted)

    def take(self, rows: Codes | slice) -> "Rows":
        """Return some of the rows."""
        return Rows(self.task, self.truth[rows], self.model.take(rows))

    def has_made(self, once: Callable[["Rows"], Any]) -> bool:
        """Return whether some work that is `once_for_rows` has been done."""
        return once in self._made

    def block(self, rows: slice) -> "Rows":
        """Return a stretch of the rows. If that is all of them, it keeps what was made of them."""
        if rows.stop - rows.start >= len(self.truth):
            return self
        return Rows(self.task, self.truth[rows], self.model.take(rows), whole=self)


def once_for_rows(make: Callable[[Rows], Value]) -> Callable[[Rows], Value]:
    """Decorate work that does not depend on the weights, so that all replicates share it."""

    @wraps(make)
    def remembered(rows: Rows) -> Value:
        if remembered not in rows._made:
            rows._made[remembered] = make(rows)
        return rows._made[remembered]  # type: ignore[no-any-return]

    return remembered
