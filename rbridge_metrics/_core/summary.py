"""One model's rows, and the summaries of them that measures are computed from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.moments import Moments
from rbridge_metrics._core.probabilities import RowLosses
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
class Grades:
    """The user's risk grades."""

    labels: tuple[str, ...]
    column: str
    is_factor: bool
    order: tuple[int, ...]  # in which a table lists them
    owners: tuple[str, ...]  # the models that these grades are made from


class Baseline(NamedTuple):
    """How the baseline's rows spread over the bands of a score, for the PSI."""

    weight: Floats
    effective_size: float
    scores: Floats | None = None  # kept only to try other programs' bands


@dataclass(frozen=True)
class Predictions:
    """One model's predictions, and how they are to be judged. What was not given is None."""

    # These have a value for each row.
    predicted: Outcomes | None = None
    probabilities: Floats | None = None  # a column for each class
    score: Floats | None = None  # it always rises with the event
    grade: Codes | None = None
    time: Floats | None = None  # of follow-up
    observations: Floats | None = None  # the counts, which summaries get only with the weights
    losses: RowLosses | None = None  # as an engine summed them
    moments: Moments | None = None  # likewise

    # How the user's columns became those.
    is_probability: bool = False
    low_is_positive: bool = False  # the score's sign was changed
    score_of_predicted: bool = False  # it was the probability of the predicted class
    classes_from: Literal["predicted", "threshold", "highest"] = "predicted"
    probability_columns: tuple[str | None, ...] = ()
    summarised: Literal["counts", "bins", "blocks"] | None = None  # what an engine made of the rows
    is_subsample: bool = False

    # Of a score.
    threshold: float | None = None  # the first of `thresholds`, or else the default
    thresholds: tuple[float, ...] = ()  # those that the user chose
    grades: Grades | None = None
    edges: Floats | None = None  # of the baseline's tenths
    baseline_splits: tuple[str, ...] = ()
    baseline: Baseline | None = None

    # Of the outcome, and so the same for all models.
    costs: Floats | None = None  # with the truth in rows
    prevalence: float | None = None
    class_steps: Floats | None = None  # each class's place on an ordinal scale
    is_ordered: bool = False
    horizon: float | None = None
    statuses: tuple[str, ...] = ()  # censoring, the event, and any competing ones
    lowest: tuple[tuple[float, str], ...] = ()  # observed and predicted amount, with their columns

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        names = ("predicted", "probabilities", "score", "grade", "time", "observations")
        return {name: each for name in names if (each := getattr(self, name)) is not None}

    def take(self, rows: Codes | slice) -> "Predictions":
        some: dict[str, Any] = {k: np.ascontiguousarray(v[rows]) for k, v in self.arrays.items()}
        losses = self.losses and self.losses.take(rows)
        return replace(
            self, **some, losses=losses, moments=self.moments and self.moments.take(rows)
        )


def present(value: Value | None) -> Value:
    """For a part of the predictions that a `Need`, or the task, has made sure of."""
    assert value is not None
    return value


@dataclass(frozen=True, eq=False)
class Rows:
    """One model's rows. A summary reads only the parts that its `Need` asks for."""

    task: Classes
    truth: Outcomes
    model: Predictions
    _made: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def predicted(self) -> Outcomes:
        return present(self.model.predicted)

    @property
    def probabilities(self) -> Floats:
        return present(self.model.probabilities)

    @property
    def score(self) -> Floats:
        return present(self.model.score)

    @property
    def threshold(self) -> float:
        return present(self.model.threshold)

    @property
    def time(self) -> Floats:
        return present(self.model.time)

    @property
    def horizon(self) -> float:
        return self.model.horizon or np.inf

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
    """What a summary needs of a model. In `words`, {score} is spelled as an option."""

    is_met: Callable[[Predictions], bool]
    words: str


CLASSES = Need(lambda m: m.predicted is not None, "{predicted} classes or a {threshold}")
SCORES = Need(lambda m: m.score is not None, "a {score}, or {probabilities}")
PROBABILITIES = Need(
    lambda m: m.is_probability or m.probabilities is not None or m.losses is not None,
    "a {score} from 0 to 1, or {probabilities}",
)
HORIZON = Need(lambda m: m.horizon is not None, "a {horizon}")


@dataclass(frozen=True, eq=False)
class Summary(Generic[Value]):
    make: Callable[["Summaries"], Value]
    need: Need
    by_engine: ByEngine | None = None
    of_event: bool = False  # its figures are those of the positive class
    averages: tuple[str, ...] = ()  # it is a `ByClass`, whose figures have these averages

    def lacks(self, model: Predictions) -> str | None:
        """What it needs and the model does not have, in words."""
        if not self.need.is_met(model):
            return with_options(self.need.words)
        return "the rows themselves" if model.summarised and not self.by_engine else None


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
    def units(self) -> int: ...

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
