"""The records that declare a measure: its formula, its intervals and tests, and its code in R.

A measure is declared once, with `@measure(...)` above its formula. Everything else follows from
that record: its averages, its interval, its comparisons, its check by R and its line in the
glossary.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Codes, Flags, Floats, over_blocks
from rbridge_metrics._core.paired_tests import DifferenceTest
from rbridge_metrics._core.predictions import Predictions, Rows
from rbridge_metrics._core.scales import ScaleName
from rbridge_metrics._core.summary import Summaries, Summary
from rbridge_metrics._phrases import with_options
from rbridge_metrics._words import OUR_WORDS

Formula = Callable[..., Floats]
Better = Literal["higher", "lower"] | None
Range = tuple[float, float]  # the least and the greatest value that a measure can have

DEFINITION = "definition"  # the source of a figure that no R package computes for us

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, np.inf)
UP_TO_ONE = (-np.inf, 1.0)
ANY = (-np.inf, np.inf)


@dataclass(frozen=True)
class Parameter:
    """A setting that a formula takes after its summary, such as the threshold of a net benefit."""

    name: str
    of: Callable[[Predictions], Any]  # gives None if the model has none
    given_by: str  # how the user gives it; {threshold} is spelled as an option


@dataclass(frozen=True)
class ClosedForm:
    """An interval that has a formula. Unless it says otherwise, it is for independent rows.

    `bounds` takes the measure's summary and the level. `holds` takes the summary too, and says
    whether the sample is large enough for it. If it is not, the figure gets the form in
    `otherwise`, and failing that a general method.
    """

    method: str  # as results name it
    bounds: Callable[[Any, float], Bounds]
    r: str  # the same in R, written as the expressions of `InR` are
    _: KW_ONLY
    holds: Callable[[Any], Any] | None = None  # None: always
    otherwise: "ClosedForm | None" = None
    exists: Callable[[Rows], bool] = lambda _: True  # for other rows, `intervals` cannot ask for it
    is_for_small_samples: bool = False  # an ordinary sample gets the next method
    is_for_any_design: bool = False  # it allows for weights and subjects

    # In the argument `intervals`.
    kind: str = ""  # a key for all measures that share it
    short_name: str = ""

    # In R.
    source: str = DEFINITION  # the package that computes it
    usual_r: str = ""  # for the attached script: what an R user would type for ordinary rows
    r_takes_counts: bool = False  # as weights; if not, R must repeat the rows
    r_uses_binom_test: bool = False  # which has a stand-in for millions of trials

    @property
    def name(self) -> str:
        """The name by which `intervals` asks for it."""
        return self.short_name or self.method.casefold()


@dataclass(frozen=True)
class StandardError:
    """A standard error that has a formula of its own, for independent rows unless it says so."""

    of: Callable[[Any], Any]  # takes the measure's summary
    r: str  # the same in R, written as the expressions of `InR` are
    _: KW_ONLY
    method: str  # as Methods names it
    is_for_any_design: bool = False
    source: str = DEFINITION


class Influence(NamedTuple):
    """The derivative of each of a measure's figures by the weight of each row.

    Rows of one *kind*, such as those in one cell of a table, have the same influence. It is then
    enough to give that of each kind.
    """

    values: Floats  # a line for each figure, and a column for each row or kind
    weight: Floats | None = None  # the total of each kind
    kinds: Callable[[], Codes] | None = None  # gives each row's kind

    def of_rows(self, figure: int | None = None) -> Floats:
        """Return a column for each row, and a line for every figure or for one."""
        values = self.values if figure is None else self.values[figure, None]
        return values if self.kinds is None else values.take(self.kinds(), axis=1)


class InfluenceInBlocks(NamedTuple):
    """The influence on one figure, made for one block of rows at a time and never kept."""

    rows: int
    of_block: Callable[[slice], Floats]

    def of_rows(self, figure: int | None = None) -> Floats:
        """Return the figure's one line, with a column for each row."""
        return np.concatenate(over_blocks(self.of_block, self.rows))[None]


@dataclass(frozen=True)
class DeltaMethod:
    """A measure's influence function, which gives its standard errors under any design."""

    influence: Callable[["Measure", Summaries], Influence | InfluenceInBlocks]
    r: str  # gives the figure with its influence; {figure} stands for the measure's definition
    _: KW_ONLY
    scale: ScaleName = "identity"
    # Its `FunctionOfMeans` or `FunctionOfTable`, if it has one. These have methods for small
    # samples.
    basis: object = None
    holds: Callable[[Summaries], bool] | None = None  # if not, even a large sample counts as small
    unless: str = "few_errors"  # the key of the caution where it does not hold
    exists: Callable[[Rows], bool] = lambda _: True
    fewest_to_compare: int = 0  # rows in the rarest class, or else a difference gets a caution
    is_corrected: bool = True  # the variance is multiplied by n / (n − 1)
    source: str = DEFINITION  # this and the next are as in `ClosedForm`
    method: str = "delta method"  # as Methods names its standard error
    usual_r: str = ""


@dataclass(frozen=True)
class PairedTest:
    """A test of two models on the same independent rows that has a formula.

    `run` takes the summaries of the model and of the baseline, their difference and the level. In
    the R expressions, `baseline` is the list of that model's rows.
    """

    method: str
    run: Callable[[Summaries, Summaries, float, float], DifferenceTest]
    r_interval: str
    r_p_value: str
    interval_source: str = DEFINITION  # the packages behind those two
    p_value_source: str = DEFINITION
    r_error: str = ""  # the difference's standard error, if the test is a z test
    holds: Callable[[Summaries], bool] | None = None  # for each model, or a general test is used


@dataclass(frozen=True)
class InR:
    """R expressions for a measure. Its task binds their names and fills their placeholders."""

    call: str | None  # what a user of R's packages would run
    plain: str  # the definition in base R; it also takes weights
    _: KW_ONLY
    source: str = DEFINITION  # the package behind `call` or, if there is none, behind `plain`
    most_rows: float = np.inf  # beyond, `call` takes too long
    takes_counts: bool = True  # if not, R can only repeat the rows
    most_replicates: float = np.inf  # beyond, a bootstrap of `plain` takes too long


class MeasureInfo(NamedTuple):
    """What a saved evaluation keeps of a measure, so that it renders without the registry."""

    title: str
    formula: str
    meaning: str
    better: Better
    is_p_value: bool
    aliases: tuple[str, ...]
    is_a_count: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class _Declaration:
    """All that is declared of a measure besides its name and its formula."""

    # What it is. In `formula` and `meaning`, braces hold the terms that a reader may have others
    # for, as in {rows}.
    title: str
    family: str
    formula: str
    meaning: str
    range: Range
    better: Better
    undefined: str = ""  # the condition under which it is undefined
    aliases: tuple[str, ...] = ()  # other names of ours, which the manual lists
    also_called: tuple[str, ...] = ()  # its names in other programs
    beats: str = ""  # what a better model does, as in "discriminates better"
    by_chance: float | None = None  # its value for predictions that know nothing
    ideal: float | None = None  # of a measure of calibration that can err either way
    is_p_value: bool = False
    is_of_calibration: bool = False  # though it has a better side, unlike an O:E ratio
    is_a_fraction: bool = False  # it has no upper end, but is often quoted as a percentage
    is_a_square: bool = False  # groups are compared by its root, so both get one p-value
    in_outcome_units: bool = False  # so that R's rounding errors scale with the outcome

    # How it is computed.
    summary: Summary[Any]
    parameter: Parameter | None = None
    r: InR
    default: bool = True  # if not, it is computed only when named
    averaged: bool = True  # whether averages over classes mean anything
    is_balanced: bool = False  # it is one figure, in which each class counts alike
    independent_rows_only: bool = False
    is_a_count: bool = False  # of tests; it has no decimals, and no mean over imputations
    spans_horizons: bool = False  # it is of all the horizons together, and of none by itself
    stretches: "Measure | None" = None  # it is twice this measure, less 1
    rests_on: Callable[[Rows], Flags] | None = None  # the rows that it can use, if not all

    # Its interval and its test: by a closed form, or else by the delta method, or else resampled.
    interval: ClosedForm | None = None
    error: StandardError | None = None  # without it, the standard error is the delta method's
    paired: PairedTest | None = None
    delta: DeltaMethod | None = None
    tested_as: "Measure | None" = None  # two models differ in it just when they differ in this one
    is_resampled: bool = True
    why_no_interval: str = ""

    # What is said of a figure. The first two return a sentence, or "" if there is nothing to say.
    estimate_note: Callable[[Summaries], str] | None = None
    interval_warning: Callable[[Summaries], str] | None = None  # why it may be too narrow
    may_be_chance: Callable[[Summaries], bool] | None = None  # so its true value may be 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Measure(_Declaration):
    """A formula and all that is known about it. Calling it applies the formula."""

    name: str
    compute: Formula = field(repr=False)

    @cached_property
    def info(self) -> MeasureInfo:
        """The part of it that is saved with an evaluation."""
        return MeasureInfo(
            title=self.title,
            formula=OUR_WORDS.fill(self.formula),
            meaning=OUR_WORDS.fill(self.meaning),
            better=self.better,
            is_p_value=self.is_p_value,
            aliases=self.aliases,
            is_a_count=self.is_a_count,
        )

    @cached_property
    def closed_forms(self) -> list[ClosedForm]:
        """The intervals that have a formula, in order of preference."""
        forms = []
        form = self.interval
        while form:
            forms.append(form)
            form = form.otherwise
        return forms

    @property
    def aspect(self) -> str:
        """The word for what it measures."""
        if self.family == "stability":
            return "Stability"
        if not self.better or self.is_of_calibration:
            return "Calibration"
        return "Discrimination" if self.family == "ranking" else "Performance"

    @property
    def weighs_classes_alike(self) -> bool:
        """Whether its main figure of many classes gives each the same weight, however small."""
        return self.is_balanced or bool(self.summary.averages)

    @property
    def can_be_resampled(self) -> bool:
        return self.is_resampled and not self.why_no_interval

    def lacks(self, model: Predictions) -> str | None:
        """Return what the measure needs and the model does not have, in words."""
        if lacking := self.summary.lacks(model):
            return lacking
        if self.parameter is not None and self.parameter.of(model) is None:
            return with_options(self.parameter.given_by)
        return None

    def __call__(self, summary: Any, *parameter: Any) -> Floats:
        return self.compute(summary, *parameter)


class measure(_Declaration):
    """A decorator that makes a formula into a `Measure` of the same name."""

    def __call__(self, formula: Formula) -> Measure:
        return Measure(name=formula.__name__, compute=formula, **vars(self))


def declared_in(*sources: ModuleType | Measure) -> dict[str, Measure]:
    """Return these measures and those of these modules by name, in the order of a
    result's tables.
    """
    measures = {}
    for source in sources:
        for value in [source] if isinstance(source, Measure) else vars(source).values():
            if isinstance(value, Measure):
                measures[value.name] = value
    return measures
