"""What a convention is: another definition of a measure, or a change to its rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from operator import neg
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import (
    ClassOrAverage,
    classes_and_averages,
    closed_form,
    main_position,
    values_of,
)
from rbridge_metrics._core.measure import ClosedForm, Measure, words_of
from rbridge_metrics._core.summary import Predictions, Rows, Summaries
from rbridge_metrics._r.wire import literal
from rbridge_metrics._spec import TASK_ARGUMENTS
from rbridge_metrics._tasks.base import Sample, Task

Language = Literal["r", "python"]

# Text, a member or an argument's name, which all stay; a class; a function; a variable.
_TOKEN = re.compile(
    r"""(?P<kept>"[^"]*"|(?:[$@]|\w+::)[\w.]+|[\w.]+\ =\ |\d[\w.]*)
    |(?P<level>classes\[\d+\])|(?P<function>[\w.]+)\(|(?P<variable>[\w.]+)""",
    re.VERBOSE,
)
_OF_R = {
    *("TRUE", "FALSE", "NA", "Inf", ".Machine", "function", "k", "c", "length", "as.numeric"),
    *("abs", "sqrt", "log", "log1p", "exp", "pmax", "pmin", "ifelse", "sapply", "seq_along"),
    *("sum", "mean", "median", "max", "min", "cor", "var", "droplevels"),
}
_BOUND = {
    "event": "as.numeric({event})",
    "probs": "{probabilities}",
    "classes": "levels({truth})",
    "level": "0.95",
}

PAIR = "({truth}, {predicted}{w})"
ANOTHER_MEASURE = "another measure"

ENDS = {"low": "lower", "high": "upper"}


class Code(NamedTuple):
    r: str = ""
    python: str = ""


def text(label: str) -> Code:
    """A class's name as a string literal."""
    return Code(literal(label), repr(label))


@dataclass(frozen=True)
class Variant:
    sample: Sample
    name: str  # of the model
    variables: dict[str, Code]  # the expression for each, such as `1 - score` for score
    _figures: dict[str, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, sample: Sample, name: str, vectors: tuple[str, ...], in_fold: bool) -> "Variant":
        r, python = ("[i]", "[fold == k]") if in_fold else ("", "")
        variables = {each: Code(each + r, each + python) for each in vectors}
        if in_fold and "probabilities" in variables:
            variables["probabilities"] = Code(
                "probabilities[i, , drop = FALSE]", "probabilities" + python
            )
        return cls(sample, name, variables)

    @property
    def task(self) -> Task:
        return self.sample.task

    @property
    def model(self) -> Predictions:
        return self.sample.models[self.name]

    @property
    def rows(self) -> Rows:
        return self.summaries.rows

    @property
    def is_weighted(self) -> bool:
        return self.sample.weights is not None

    @cached_property
    def summaries(self) -> Summaries:
        return self.sample.summaries(self.name)

    @cached_property
    def has_every_class(self) -> bool:
        classes = len(self.task.levels)
        return not classes or bool(np.bincount(self.sample.truth, minlength=classes).all())

    def with_sample(self, **fields: Any) -> "Variant":
        return replace(self, sample=replace(self.sample, **fields))

    def with_model(self, model: Predictions, **variables: Code) -> "Variant":
        changed = self.with_sample(models={self.name: model})
        return replace(changed, variables=self.variables | variables)

    def figures(self, measure: Measure) -> Floats:
        """Our own figures, for each class and average."""
        if measure.name not in self._figures:
            self._figures[measure.name] = values_of(measure, self.summaries)
        return self._figures[measure.name]

    def spell(self, template: str, language: Language, label: int | None = None) -> str:
        """Fill in a call. `label` is the class that it is about, if not the positive one."""
        levels = self.task.levels
        parts: dict[str, Any] = dict(vars(self.model))
        parts |= {name: getattr(code, language) for name, code in self.variables.items()}
        keyword = ", case_weights = " if language == "r" else ", sample_weight="
        parts["w"] = keyword + parts["weights"] if self.is_weighted else ""
        if not self.is_weighted:
            parts["weights"] = f"rep(1, length({parts['truth']}))" if language == "r" else "None"
        parts["levels"] = list(levels)
        place = self.task.positive if label is None else label
        if place is not None:
            parts["positive"] = getattr(text(levels[place]), language)
            parts["event"] = f"{parts['truth']} == {parts['positive']}"
            parts["level"] = '"second"' if place else '"first"'
            parts["column"] = place + (language == "r")
        return template.format(**parts)


def r_template(code: str | None, measure: Measure, which: ClassOrAverage, variant: Variant) -> str:
    """A template without weights, or "" if the code needs the R check's own definitions."""
    if not code or which.average == "micro":  # no package is asked for that
        return ""
    calls = variant.task.r_calls(replace(variant.sample, weights=None, counts=None), variant.name)
    facts = [name for name, fact in vars(variant.model).items() if type(fact) in (int, float)]
    variables = _BOUND | {name: f"{{{name}}}" for name in (*variant.variables, *facts)}
    unweighted = re.sub(r"\bweighted\.(?=mean)|, w(?=\))|\bw \* ", "", code)
    filled = calls.figure(unweighted, measure, which).replace("{", "{{").replace("}", "}}")
    try:
        spelled = _TOKEN.sub(lambda at: _respell(at, calls.packages, variables), filled)
    except LookupError:
        return ""
    return re.sub(r'(?<!\[)\[("[^"]*")\]', r"[[\1]]", spelled)  # the number without its name


def _respell(token: re.Match[str], packages: Mapping[str, str], variables: dict[str, str]) -> str:
    if token["level"]:
        return "{positive}"
    if function := token["function"]:
        return token[0] if function in _OF_R else f"{packages[function]}::{token[0]}"
    return token[0] if token["kept"] or token[0] in _OF_R else variables[token[0]]


@dataclass(frozen=True)
class Definition:
    """Calls are templates for `Variant.spell`. One without `{w}` or `{weights}` has no weights."""

    code: str  # by which `verify` accepts it; empty for ours
    words: str  # how it departs from ours
    compute: Callable[[Variant], float]
    r: str = ""
    python: str = ""
    _: KW_ONLY
    label: int | None = None  # the class that it is about, if not the positive one
    # What it is, if not an estimate of the measure: "low", "high", "adjusted" or ANOTHER_MEASURE.
    aspect: str = ""
    is_far_fetched: bool = False  # one of so many alike that it counts only if nothing else fits
    holds: Callable[[Variant], bool] = lambda _: True  # elsewhere its calls would fail
    ours: Measure | None = None  # where it is one of our figures
    by_evaluate: str = ""  # then the call that gives it,
    libraries_agree: Callable[[Variant], bool] = lambda _: True  # and where `r` and `python` do

    @property
    def takes_weights(self) -> bool:
        return self.ours is not None or _takes_weights(self.r + self.python)

    def calls(self, parts: list[Variant]) -> Code:
        """The calls that give `compute` on each of these parts."""
        variant, agree = parts[0], all(map(self.libraries_agree, parts))
        r, python = (
            call if agree and (_takes_weights(call) or not variant.is_weighted) else ""
            for call in (self.r, self.python)
        )
        python = variant.spell(python or self.by_evaluate, "python", self.label)
        return Code(variant.spell(r, "r", self.label), python.replace(", weights=None", ""))

    def then(
        self, code: str, words: str, change: Callable[[float], float], r: str = "", python: str = ""
    ) -> "Definition":
        """A function of this figure."""
        return Definition(
            code,
            words,
            lambda variant: float(change(self.compute(variant))),
            r,
            python,
            label=self.label,
            holds=self.holds,
        )


def _takes_weights(call: str) -> bool:
    return "{w}" in call or "{weights}" in call


@dataclass(frozen=True)
class Change:
    """A convention that changes what goes into a formula."""

    codes: tuple[str, ...]  # all of which `verify` must accept
    words: str
    of: str  # two changes of the same thing exclude each other
    apply: Callable[[Variant], Variant]
    moves: Callable[[Measure], bool] = lambda _: True


@dataclass(frozen=True)
class Conventions:
    """For one model. Far-fetched ones are tried only if the measure is `named`."""

    of_task: ClassVar[type[Task]]
    vectors: ClassVar[tuple[str, ...]] = ("truth", "predicted", "weights")  # those that calls use
    calls: ClassVar[dict[str, Code]] = {}  # by measure, beside the R code that it declares
    # By measure, others of ours that rightly go by its name, and those that wrongly do.
    namesakes: ClassVar[dict[str, dict[str, str]]] = {}
    named_namesakes: ClassVar[dict[str, dict[str, str]]] = {}
    mistaken_for: ClassVar[dict[str, dict[str, str]]] = {}

    variant: Variant  # as we see them
    named: bool

    @classmethod
    def as_given(cls, variant: Variant) -> Variant:
        """Spell the variables that reading has changed in terms of the user's own."""
        return variant

    @property
    def task(self) -> Task:
        return self.variant.task

    def changes(self) -> Iterator[Change]:
        """Those that can happen to these rows, in the order in which they are applied."""
        if self.variant.is_weighted:
            yield Change(
                ("weights_ignored",),
                "the weights are ignored",
                "weights",
                lambda s: s.with_sample(weights=None),
            )

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        """Other definitions that go by the measure's name."""
        yield from self._others(self.namesakes, measure)
        if self.named:
            yield from self._others(self.named_namesakes, measure)
            for other in self._others(self.mistaken_for, measure):
                yield replace(other, aspect=ANOTHER_MEASURE)
        if measure.better == "lower" and self.library_calls(measure, None).python:
            ours = self.own(measure)
            words = "the sign is changed, as by scikit-learn's neg_ scorers"
            yield ours.then("negated", words, neg, python="-" + ours.python)

    def _others(self, table: dict[str, dict[str, str]], measure: Measure) -> Iterator[Definition]:
        for name, words in table.get(measure.name, {}).items():
            other = self.task.measures.get(name)
            if other and not other.lacks(self.variant.model):
                yield self.own(other, code=f"{measure.name}_is_{name}", words=words)

    def with_gaps_left_in(self, measure: Measure) -> Iterator[Definition]:
        """What comes of rows with missing values that are not dropped."""
        yield from ()

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        return self.calls.get(measure.name, Code())

    def declared_call_is_ours(self, measure: Measure) -> bool:
        """False where the package that the measure names has another definition."""
        return True

    def libraries_agree(self, measure: Measure, variant: Variant) -> bool:
        """They part from us, each in its own way, where a denominator is zero."""
        return variant.has_every_class and bool(np.isfinite(variant.figures(measure)).all())

    def arguments(self, measure: Measure) -> list[str]:
        """Those with which `evaluate` reads these rows, besides the truth and the weights."""
        return ["predicted={predicted}", f"task={self.task.name!r}"]

    def own(
        self, measure: Measure, which: ClassOrAverage | None = None, code: str = "", words: str = ""
    ) -> Definition:
        """One of our figures; by default its main one, which follows the positive class."""
        every = classes_and_averages(measure, self.task)
        if which is None and self.task.positive is None and measure.summary.averages:
            which = every[main_position(measure, self.task) or 0]
        known = self.library_calls(measure, which)
        spelled = partial(
            r_template,
            measure=measure,
            which=every[self.place(measure, which)],
            variant=self.variant,
        )
        declared = spelled(measure.r.call) if self.declared_call_is_ours(measure) else ""
        declared = declared or known.r or spelled(measure.r.plain)
        return Definition(
            code,
            words,
            lambda variant: float(variant.figures(measure)[self.place(measure, which, variant)]),
            (self.variant.is_weighted and known.r) or declared,
            known.python,
            label=None if which is None else which.label,
            ours=measure,
            by_evaluate=self._by_evaluate(measure, which, "value", "weights={weights}"),
            libraries_agree=partial(self.libraries_agree, measure),
        )

    def place(
        self, measure: Measure, which: ClassOrAverage | None, variant: Variant | None = None
    ) -> int:
        """Among the measure's figures."""
        task = (variant or self.variant).task
        return (
            (main_position(measure, task) or 0)
            if which is None
            else classes_and_averages(measure, task).index(which)
        )

    def _by_evaluate(
        self, measure: Measure, which: ClassOrAverage | None, method: str, *more: str
    ) -> str:
        arguments = ["truth={truth}", *self.arguments(measure), *more]
        given = {each.partition("=")[0] for each in arguments}
        if measure.parameter in set(TASK_ARGUMENTS) - given:
            arguments.append(f"{measure.parameter}={{{measure.parameter}}}")
        if not measure.default:
            arguments.append(f"measures=[{measure.name!r}]")
        keys = ""
        if which is not None:
            keys = ", label={positive}" if which.average is None else f", average={which.average!r}"
        return f"rm.evaluate({', '.join(arguments)}).{method}({measure.name!r}{keys})"

    def interval_ends(
        self, measure: Measure, which: ClassOrAverage | None, level: float
    ) -> Iterator[Definition]:
        """Of each closed form. Averages over classes have none."""
        if classes_and_averages(measure, self.task)[self.place(measure, which)].average:
            return
        for form in self.interval_forms(measure):
            r, how = self.interval_call(measure, form, which), [f"conf_level={level}"]
            how.append(f"intervals={{{{{measure.name!r}: {form.name!r}}}}}")
            for end, aspect in enumerate(ENDS):
                yield Definition(
                    "_".join([*words_of(form.name), "interval"]),
                    f"it is the {ENDS[aspect]} end of the {level:.0%} {form.method} interval, "
                    "which takes all rows as independent",
                    partial(self._end, measure, form, which, level, end),
                    r and f"({r})[[{end + 1}]]".replace("0.95", repr(level)),
                    "" if r else f"{self._by_evaluate(measure, which, 'interval', *how)}[{end}]",
                    label=None if which is None else which.label,
                    aspect=aspect,
                    holds=partial(self._has_interval, measure, which),
                )

    def interval_forms(self, measure: Measure) -> list[ClosedForm]:
        return measure.closed_forms

    def interval_call(
        self, measure: Measure, form: ClosedForm, which: ClassOrAverage | None
    ) -> str:
        """R code for both ends at a level of 0.95."""
        at = classes_and_averages(measure, self.task)[self.place(measure, which)]
        return r_template(form.r, measure, at, self.variant)

    def _has_interval(
        self, measure: Measure, which: ClassOrAverage | None, variant: Variant
    ) -> bool:
        estimate = variant.figures(measure)[self.place(measure, which, variant)]
        return variant.has_every_class and not np.isnan(estimate)

    def _end(
        self,
        measure: Measure,
        form: ClosedForm,
        which: ClassOrAverage | None,
        level: float,
        end: int,
        variant: Variant,
    ) -> float:
        ends = closed_form(measure, form, variant.summaries, level)
        return float(ends[end][self.place(measure, which, variant)])


def exchanged(variant: Variant) -> Variant:
    """The truth as the prediction, and the reverse."""
    names = {"truth": variant.variables["predicted"], "predicted": variant.variables["truth"]}
    turned = variant.with_model(replace(variant.model, predicted=variant.sample.truth), **names)
    return turned.with_sample(truth=variant.rows.predicted)


EXCHANGED = Change(("exchanged",), "truth and prediction are exchanged", "order", exchanged)
