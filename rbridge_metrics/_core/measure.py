"""The record that declares a measure, and the registry of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._intervals.closed_forms import Bounds, exact_binomial

Family = Literal["regression", "classes", "per class", "ranking", "probability"]
SummaryName = Literal[
    "moments",
    "absolute_errors",
    "confusion",
    "class_counts",
    "event_counts",
    "ranking",
    "pairwise_aucs",
    "losses",
    "calibration",
]
Formula = Callable[..., Floats]

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, np.inf)
UP_TO_ONE = (-np.inf, 1.0)
ANY = (-np.inf, np.inf)


@dataclass(frozen=True)
class Analytic:
    """A closed-form interval, valid for independent rows without sampling weights."""

    method: str
    bounds: Callable[[Any, float], Bounds]


@dataclass(frozen=True)
class NoInterval:
    reason: str


@dataclass(frozen=True)
class InR:
    """R expressions for a measure. `_parity/calls.py` explains their names and placeholders."""

    call: str | None  # what a user of caret, ROCR, pROC or stats would run
    plain: str  # the definition in base R; it also takes weights
    interval: str | None = None


@dataclass(frozen=True)
class Measure:
    """A formula and all that is known about it. Calling it applies the formula."""

    name: str
    compute: Formula
    title: str
    family: Family
    summary: SummaryName
    formula: str
    meaning: str
    range: tuple[float, float]
    better: Literal["higher", "lower"] | None
    r: InR
    undefined: str = ""
    aliases: tuple[str, ...] = ()
    interval: Analytic | NoInterval | None = None  # None: the bootstrap
    parameter: Literal["costs", "threshold", "prevalence"] | None = None
    binary_only: bool = False
    averaged: bool = True  # whether averages over classes mean anything
    independent_rows_only: bool = False
    caveat: Callable[[Any], str] | None = None  # a note for this summary, or ""

    @property
    def is_p_value(self) -> bool:
        return self.name.endswith("_p_value")

    def __call__(self, summary: Any, *parameter: Any) -> Floats:
        return self.compute(summary, *parameter)


class _Record(TypedDict, total=False):
    title: str
    family: Family
    summary: SummaryName
    formula: str
    meaning: str
    range: tuple[float, float]
    better: Literal["higher", "lower"] | None
    r: InR
    undefined: str
    aliases: tuple[str, ...]
    interval: Analytic | NoInterval | None
    parameter: Literal["costs", "threshold", "prevalence"]
    binary_only: bool
    averaged: bool
    independent_rows_only: bool
    caveat: Callable[[Any], str]


REGISTRY: dict[str, Measure] = {}


def measure(**record: Unpack[_Record]) -> Callable[[Formula], Measure]:
    """Declare the decorated formula as a measure named after it."""

    def register(formula: Formula) -> Measure:
        return _register(formula.__name__, formula, record)

    return register


def proportion(**record: Unpack[_Record]) -> Callable[[Callable[[Any], Bounds]], Measure]:
    """Declare a measure from its numerator and denominator, which also give its exact interval."""

    def register(parts: Callable[[Any], Bounds]) -> Measure:
        exact = Analytic("exact binomial", lambda of, level: exact_binomial(*parts(of), level))
        shared = _Record(range=UNIT, interval=exact)
        return _register(parts.__name__, lambda of: ratio(*parts(of)), shared | record)

    return register


def r_proportion(call: str | None, numerator: str, denominator: str) -> InR:
    """The R side of a proportion whose parts are written in `tp`, `fp`, `fn`, `tn` and `n`."""
    return InR(
        call,
        f"with({{tally}}, {numerator} / ({denominator}))",
        f"with({{tally}}, {{binom}}({numerator}, {denominator}, conf.level = level))$conf.int",
    )


def _register(name: str, formula: Formula, record: _Record) -> Measure:
    REGISTRY[name] = Measure(name, formula, **record)
    return REGISTRY[name]
