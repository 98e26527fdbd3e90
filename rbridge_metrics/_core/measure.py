"""The record that declares a measure."""

import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Codes, Flags, Floats
from rbridge_metrics._core.summary import Predictions, Rows, Summaries, Summary
from rbridge_metrics._errors import with_options
from rbridge_metrics._words import OUR_WORDS

# caret and yardstick mean the squared correlation. `explain` tells that as a convention of R².
_SPELLED_EXACTLY = {"rsquared": "r2_correlation", "rsq": "r2_correlation"}

Formula = Callable[..., Floats]
Better = Literal["higher", "lower"] | None
Parameter = Literal["threshold", "prevalence", "costs", "class_steps"]  # of `Predictions`
_GIVEN_BY = {
    "threshold": "{threshold}",
    "prevalence": "{prevalence}",
    "costs": "{costs}",
    "class_steps": "classes that have an order, which {levels} or an ordered factor gives",
}
DEFINITION = "definition"  # the source of a figure that no R package computes for us
UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, np.inf)
UP_TO_ONE = (-np.inf, 1.0)
ANY = (-np.inf, np.inf)


@dataclass(frozen=True)
class ClosedForm:
    """A closed-form interval, for independent rows without sampling weights.

    `bounds` and `holds` take the measure's summary. Where it does not hold or has no bounds, the
    figure gets `otherwise`, and failing that a general method.
    """

    method: str
    bounds: Callable[[Any, float], Bounds]
    r: str  # the same in R, written as `InR`'s expressions are
    _: KW_ONLY
    source: str = DEFINITION  # the package that computes it in R
    usual_r: str = ""  # for the attached script: what an R user would type for ordinary rows
    holds: Callable[[Any], Any] | None = None  # None: always
    otherwise: "ClosedForm | None" = None
    exists: Callable[[Rows], bool] = lambda _: True  # elsewhere it cannot even be asked for
    is_for_small_samples: bool = False  # an ordinary sample gets the next method
    is_for_any_design: bool = False  # it allows for weights and subjects
    kind: str = ""  # in `intervals`, a key for all measures that share it
    short_name: str = ""

    @property
    def name(self) -> str:
        """What `intervals` calls it."""
        return self.short_name or self.method.casefold()


class Influence(NamedTuple):
    """How each of a measure's figures moves with the weight of each row, or of each kind of row."""

    values: Floats  # figures by rows or kinds
    weight: Floats | None = None  # of each kind
    kinds: Callable[[], Codes] | None = None  # of each row

    def of_rows(self, figure: int | None = None) -> Floats:
        values = self.values if figure is None else self.values[figure, None]
        return values if self.kinds is None else values[:, self.kinds()]


@dataclass(frozen=True)
class DeltaMethod:
    """A measure's influence function, which gives its standard errors under any design.

    `r` gives the figure with its influence. In it, `{figure}` is the measure's definition.
    """

    influence: Callable[["Measure", Summaries], Influence]
    r: str
    _: KW_ONLY
    scale: str = "identity"  # one of SCALES
    source: str = DEFINITION
    usual_r: str = ""  # as in `ClosedForm`
    basis: object = None  # its `Means` or its `Table`, which can be resampled in a small sample
    holds: Callable[[Summaries], bool] | None = None  # or else even a large sample is not ordinary
    exists: Callable[[Rows], bool] = lambda _: True
    fewest_to_compare: int = 0  # in the rarest class, or else a difference gets a caution
    is_corrected: bool = True  # the variance is multiplied by n / (n − 1)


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
    sources: tuple[str, str] = (DEFINITION, DEFINITION)  # the packages behind those two
    holds: Callable[[Summaries], bool] | None = None  # for each model, or else it is the bootstrap


@dataclass(frozen=True)
class InR:
    """R expressions for a measure. Its task binds their names and fills their placeholders."""

    call: str | None  # what a user of R's packages would run
    plain: str  # the definition in base R; it also takes weights
    _: KW_ONLY
    source: str = DEFINITION  # the package behind `call` or, if there is none, behind `plain`
    most_rows: float = np.inf  # beyond, `call` takes too long
    takes_counts: bool = True  # if not, R can only repeat the rows
    most_replicates: float = np.inf  # likewise for a bootstrap of `plain`


# In the note of a figure that only chance may keep above 0. A gate takes its lower limit as 0.
BY_CHANCE = "Chance can explain much of it here, so the true value may be near 0."


class MeasureInfo(NamedTuple):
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
    meaning: str  # in both, braces hold the terms that a reader may have others for, as in {rows}
    range: tuple[float, float]
    better: Better
    r: InR
    undefined: str = ""
    aliases: tuple[str, ...] = ()  # other names of ours, which the manual lists
    also_called: str = ""  # its names in other programs, with ", " between them
    # An interval or test is by a closed form, or else by the delta method, or else resampled.
    interval: ClosedForm | None = None
    paired: PairedTest | None = None
    delta: DeltaMethod | None = None
    tested_as: "Measure | None" = None  # two models differ in it just when they differ in this one
    is_resampled: bool = True
    why_no_interval: str = ""
    parameter: Parameter | None = None  # which the formula takes after the summary
    default: bool = True  # if not, it is computed only when named
    averaged: bool = True  # whether averages over classes mean anything
    in_outcome_units: bool = False  # so that R's rounding errors scale with the outcome
    independent_rows_only: bool = False
    estimate_note: Callable[[Summaries], str] | None = None  # for these rows, or ""
    interval_warning: Callable[[Summaries], str] | None = None  # why it may be too narrow, or ""
    rests_on: Callable[[Rows], Flags] | None = None  # the rows that it can use, if not all
    by_chance: float | None = None  # its value for predictions that know nothing
    is_a_square: bool = False  # of another measure, as which groups are tested, for one p-value
    beats: str = ""  # what a better model does, as in "discriminates better"

    @cached_property
    def info(self) -> MeasureInfo:
        is_p_value = self.name.endswith("_p_value")
        formula, meaning = map(OUR_WORDS.fill, (self.formula, self.meaning))
        return MeasureInfo(self.title, formula, meaning, self.better, is_p_value, self.aliases)

    @cached_property
    def closed_forms(self) -> list[ClosedForm]:
        """In order of preference."""
        found, form = [], self.interval
        while form:
            found.append(form)
            form = form.otherwise
        return found

    @property
    def can_be_resampled(self) -> bool:
        return self.is_resampled and not self.why_no_interval

    def lacks(self, model: Predictions) -> str | None:
        """What it needs and the model does not have, in words."""
        if self.parameter is None or getattr(model, self.parameter) is not None:
            return self.summary.lacks(model)
        return self.summary.lacks(model) or with_options(_GIVEN_BY[self.parameter])

    def __call__(self, summary: Any, *parameter: Any) -> Floats:
        return self.compute(summary, *parameter)


def measure(**record: Any) -> Callable[[Formula], Measure]:
    """Declare the decorated formula as a measure named after it. The arguments are `Measure`'s."""
    return lambda formula: Measure(name=formula.__name__, compute=formula, **record)


def declared_in(*sources: ModuleType | Measure) -> dict[str, Measure]:
    """These measures and those of these modules, in the order in which tables list them."""
    found = (
        each for s in sources for each in ([s] if isinstance(s, Measure) else vars(s).values())
    )
    return {each.name: each for each in found if isinstance(each, Measure)}


def words_of(name: object) -> list[str]:
    """`AccuracyLower`, `accuracy.lower` and `Accuracy (lower)` have the same."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d]{2})(?=SD$)", " ", str(name)).replace("²", "2")
    text = re.sub(r"(?i)\blr ?([-−+])", lambda at: "lr pos " if at[1] == "+" else "lr neg ", text)
    text = re.sub(r"^1 ?[-−] ?(?=[A-Za-z])", "one minus ", text)
    return re.findall(r"[^\W_]+", text.casefold())


def vocabulary(measures: Iterable[Measure]) -> dict[str, list[Measure]]:
    """By the words of a name, run together: the measures that it may mean, the likeliest first."""
    listed = list(measures)
    spellings = [(name, each) for each in listed for name in (each.name, *each.aliases)]
    spellings += [(name, m) for m in listed for name in m.also_called.split(", ")]
    spellings += [(each.title, each) for each in listed]
    found: dict[str, list[Measure]] = {}
    for name, measure in spellings:
        if (key := "".join(words_of(name))) and measure not in found.setdefault(key, []):
            found[key].append(measure)
    return found


def meant_by(name: object, measures: Iterable[Measure]) -> Measure | None:
    known, whole = vocabulary(measures), "".join(words_of(name))
    bare = re.sub(r"^(classif|regr|surv|neg)|score$", "", whole)
    return next((known[key][0] for key in (whole, bare) if key in known), None)


def to_compute(name: object, measures: Iterable[Measure]) -> Measure | None:
    """The measure that gives what its own program gives under this name."""
    return meant_by(_SPELLED_EXACTLY.get(str(name).strip().casefold(), name), measures)
