"""The record that declares a measure."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._core.summary import Summaries, Summary
from rbridge_metrics._errors import option

Formula = Callable[..., Floats]
Better = Literal["higher", "lower"] | None

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, np.inf)
UP_TO_ONE = (-np.inf, 1.0)
ANY = (-np.inf, np.inf)


@dataclass(frozen=True)
class Analytic:
    """A closed-form interval, for independent rows without sampling weights.

    `bounds` and `holds` take the measure's summary. Where it does not hold or has no bounds, the
    figure gets `otherwise`, and failing that the bootstrap.
    """

    method: str
    bounds: Callable[[Any, float], Bounds]
    r: str  # the same in R, written as `InR`'s expressions are
    _: KW_ONLY
    holds: Callable[[Any], Any] | None = None  # None: always
    otherwise: "Analytic | None" = None
    is_last_resort: bool = True  # without the bootstrap it is used anyway, with a caution
    is_for_any_design: bool = False  # it allows for weights and subjects, and is the only method
    kind: str = ""  # in `intervals`, a key for all measures that share it
    short_name: str = ""

    @property
    def name(self) -> str:
        """What `intervals` calls it."""
        return self.short_name or self.method.casefold()


@dataclass(frozen=True)
class NoInterval:
    reason: str


@dataclass(frozen=True)
class PairedTest:
    """A closed-form test of two models on the same independent rows.

    `run` takes the model, the baseline, their difference and the level, and gives the ends of the
    interval and the p-value. In the R expressions, `baseline` is the list of that model's rows.
    """

    method: str
    run: Callable[[Summaries, Summaries, float, float], tuple[float, float, float]]
    r_interval: str
    r_p_value: str
    holds: Callable[[Summaries], bool] | None = None  # for each model, or else it is the bootstrap


@dataclass(frozen=True)
class InR:
    """R expressions for a measure. Its task binds their names and fills their placeholders."""

    call: str | None  # what a user of R's packages would run
    plain: str  # the definition in base R; it also takes weights
    _: KW_ONLY
    most_rows: float = np.inf  # beyond, `call` takes too long


class About(NamedTuple):
    """What a saved evaluation keeps of a measure, so that it renders without the registry."""

    title: str
    formula: str
    meaning: str
    better: Better
    is_p_value: bool
    aliases: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Measure:
    """A formula and all that is known about it. Calling it applies the formula."""

    name: str
    compute: Formula = field(repr=False)
    title: str
    family: str
    summary: Summary[Any]
    formula: str
    meaning: str
    range: tuple[float, float]
    better: Better
    r: InR
    undefined: str = ""
    aliases: tuple[str, ...] = ()
    interval: Analytic | NoInterval | None = None  # None: the bootstrap
    paired: PairedTest | None = None  # None: the paired bootstrap
    parameter: str | None = None  # a fact of the model, which the formula takes after the summary
    default: bool = True  # if not, it is computed only when named
    averaged: bool = True  # whether averages over classes mean anything
    in_outcome_units: bool = False  # so that R's rounding errors scale with the outcome
    independent_rows_only: bool = False
    caveat: Callable[[Summaries], str] | None = None  # a note for these rows, or ""
    caution: Callable[[Summaries], str] | None = None  # why its interval may be too narrow, or ""
    is_inflated: bool = False  # noise only ever adds to it, so replicates give no lower limit
    weighs_classes_alike: bool = False  # it is a mean over classes, as a macro average is
    median_of: str = ""  # in R, the sizes in its summary, of which it is the median
    beats: str = ""  # what a better model does, as in "discriminates better"

    @cached_property
    def about(self) -> About:
        is_p_value = self.name.endswith("_p_value")
        return About(self.title, self.formula, self.meaning, self.better, is_p_value, self.aliases)

    @cached_property
    def closed_forms(self) -> list[Analytic]:
        """In order of preference."""
        found, form = [], self.interval
        while isinstance(form, Analytic):
            found.append(form)
            form = form.otherwise
        return found

    @property
    def has_interval_for_any_design(self) -> bool:
        return any(form.is_for_any_design for form in self.closed_forms)

    def lacks(self, model: Predictions) -> str | None:
        """What it needs and the model does not have, in words."""
        if self.parameter is None or self.parameter in model:
            return self.summary.lacks(model)
        return self.summary.lacks(model) or option(self.parameter)

    def __call__(self, summary: Any, *parameter: Any) -> Floats:
        return self.compute(summary, *parameter)


def measure(**record: Any) -> Callable[[Formula], Measure]:
    """Declare the decorated formula as a measure named after it. The arguments are `Measure`'s."""
    return lambda formula: Measure(name=formula.__name__, compute=formula, **record)


def declared_in(*modules: ModuleType) -> dict[str, Measure]:
    """The measures of these modules by name, in the order in which tables list them."""
    found = (each for module in modules for each in vars(module).values())
    return {each.name: each for each in found if isinstance(each, Measure)}
