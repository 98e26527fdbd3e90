"""A summary is what measures are computed from. It declares what it needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.rows import Predictions, Rows, Value
from rbridge_metrics._errors import with_options

# Whether a summary is right on what an engine returns: because it is the same on rows with
# counts, or because the engine sums its terms itself.
ByEngine = Literal["counts", "sums"]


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
