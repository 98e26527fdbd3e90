"""Summaries: what measures need of the rows, such as a confusion matrix or sums of squares.

A summary is declared with `@summary(...)` above the function that makes it. `summaries[ranking]`
then gives the summary `ranking` of the rows in hand, which is made once for all the measures
that use it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.predictions import Predictions, Rows
from rbridge_metrics._phrases import with_options

Value = TypeVar("Value")

# Why a summary is right on what an engine returns: it is the same on rows with counts, or the
# engine sums its terms itself.
ByEngine = Literal["counts", "sums"]


@dataclass(frozen=True)
class Need:
    """What a summary needs of a model. In `words`, {score} is spelled as an option."""

    is_met: Callable[[Predictions], bool]
    words: str


@dataclass(frozen=True, eq=False)
class Summary(Generic[Value]):
    """The declaration of a summary: how it is made, and what it needs."""

    make: Callable[["Summaries"], Value]
    need: Need
    by_engine: ByEngine | None = None  # None if it needs the rows themselves
    of_event: bool = False  # its figures are those of the positive class
    averages: tuple[str, ...] = ()  # it is a `ByClass`, whose figures have these averages

    def lacks(self, model: Predictions) -> str | None:
        """Return what the summary needs and the model does not have, in words."""
        if not self.need.is_met(model):
            return with_options(self.need.words)
        if model.summarised and not self.by_engine:
            return "the rows themselves"
        return None


def summary(
    need: Need,
    by_engine: ByEngine | None = None,
    of_event: bool = False,
    averages: tuple[str, ...] = (),
) -> Callable[[Callable[["Summaries"], Value]], Summary[Value]]:
    """Declare the decorated function as a summary. The arguments are those of `Summary`."""
    return partial(Summary, need=need, by_engine=by_engine, of_event=of_event, averages=averages)


def once_for_summary(compute: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """Decorate a function of a summary, so that its interval and its standard error share it."""

    @wraps(compute)
    def remembered(summary: Any) -> Value:
        kept = vars(summary)
        if compute.__name__ not in kept:
            kept[compute.__name__] = compute(summary)
        return kept[compute.__name__]  # type: ignore[no-any-return]

    return remembered


class SamplingDesign(Protocol):
    """How the rows were sampled, on which the precision of a figure depends. `Sample` is one."""

    @property
    def weights(self) -> Floats | None:
        """The sampling weights, with a mean of 1."""

    @property
    def counts(self) -> Floats | None:
        """How often each row occurs."""

    @property
    def row_weights(self) -> Floats | None:
        """The product of the weights and the counts."""

    @property
    def subjects(self) -> Codes | None:
        """Each row's subject, if some subject has several rows."""

    @property
    def units(self) -> int:
        """The number of subjects, or else of rows with their repeats."""

    @property
    def is_independent(self) -> bool:
        """Whether there are neither sampling weights nor subjects with several rows."""


@dataclass(frozen=True)
class Summaries:
    """The summaries of some rows under one weighting, each made on first use.

    `weights` is None, one weight for each row, or a line of them for each bootstrap replicate.
    """

    rows: Rows
    weights: Floats | None = None
    design: SamplingDesign | None = None  # None under a replicate's weights
    _made: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, wanted: Summary[Value]) -> Value:
        if wanted not in self._made:
            self._made[wanted] = wanted.make(self)
        return self._made[wanted]  # type: ignore[no-any-return]

    @property
    def are_independent(self) -> bool:
        """Whether the methods for independent rows hold."""
        return self.design is None or self.design.is_independent


@dataclass(frozen=True)
class ByClass(Generic[Value]):
    """A summary of each class against the rest: a list, or one with classes along its last axis."""

    classes: Value | list[Value]
    support: Floats  # the weight of each class's rows
    pooled: Value | None = None  # the sum over the classes, for the micro average

    def map(self, formula: Callable[[Value], Any]) -> Floats:
        """Return the formula's value for each class, along the last axis."""
        if isinstance(self.classes, list):
            return np.stack([formula(of_class) for of_class in self.classes], axis=-1)
        return np.asarray(formula(self.classes))
