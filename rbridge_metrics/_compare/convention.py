"""What a convention is, and the conventions that hold for any task.

Another program can part from us in two ways. A `Definition` is another formula under the same
name, and a `Change` puts other rows into a formula. Each task has a subclass of `Conventions` that
lists its own, and `search.py` tries their combinations.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from operator import neg
from typing import ClassVar

import numpy as np

from rbridge_metrics._compare.variant import Code, Variant
from rbridge_metrics._core.estimates import (
    ClassOrAverage,
    classes_and_averages,
    closed_form_limits,
    main_position,
)
from rbridge_metrics._core.measure import ClosedForm, Measure
from rbridge_metrics._core.measure_names import words_of
from rbridge_metrics._spec import TASK_ARGUMENTS
from rbridge_metrics._tasks.base import Task

PAIR = "({truth}, {predicted}{w})"  # the arguments of most functions
ANOTHER_MEASURE = "another measure"
ENDS = {"low": "lower", "high": "upper"}  # of an interval: the aspect, and its word
Namesakes = dict[str, dict[str, str]]  # by a measure's name, other measures' names and words


@dataclass(frozen=True)
class Definition:
    """One way to compute a measure, with the calls that give it.

    The calls are templates for `Variant.spell`. One without {w} or {weights} has no weights.
    """

    code: str  # by which `verify` accepts it; empty for ours
    words: str  # how it departs from ours, as a clause that can follow "when"
    compute: Callable[[Variant], float]
    _: KW_ONLY
    r: str = ""
    python: str = ""
    label: int | None = None  # the class that it is about, if not the positive one
    # What it is, if not an estimate of the measure: "low", "high", "adjusted" or ANOTHER_MEASURE.
    aspect: str = ""
    is_far_fetched: bool = False  # one of so many alike that it counts only if nothing else fits
    holds: Callable[[Variant], bool] = lambda _: True  # elsewhere its calls would fail

    # Only for one of our own figures.
    ours: Measure | None = None
    by_evaluate: str = ""  # our call that gives it
    libraries_agree: Callable[[Variant], bool] = lambda _: True  # whether `r` and `python` do too

    @property
    def takes_weights(self) -> bool:
        return self.ours is not None or _takes_weights(self.r + self.python)

    def calls(self, parts: list[Variant]) -> Code:
        """Return the calls that give the same as `compute` on each of these parts."""
        variant = parts[0]
        libraries_agree = all(self.libraries_agree(part) for part in parts)

        def if_usable(call: str) -> str:
            drops_weights = variant.is_weighted and not _takes_weights(call)
            return call if libraries_agree and not drops_weights else ""

        r = variant.spell(if_usable(self.r), "r", self.label)
        python = variant.spell(if_usable(self.python) or self.by_evaluate, "python", self.label)
        return Code(r, python.replace(", weights=None", ""))

    def then(
        self,
        code: str,
        words: str,
        function: Callable[[float], float],
        *,
        r: str = "",
        python: str = "",
    ) -> "Definition":
        """Return the definition that applies a function to this one's figure."""
        return Definition(
            code,
            words,
            lambda variant: float(function(self.compute(variant))),
            r=r,
            python=python,
            label=self.label,
            holds=self.holds,
        )


def _takes_weights(template: str) -> bool:
    return "{w}" in template or "{weights}" in template


@dataclass(frozen=True, kw_only=True)
class Change:
    """A convention that changes what goes into a formula."""

    codes: tuple[str, ...]  # all of which `verify` must accept
    words: str
    alters: str  # two changes that alter the same thing exclude each other
    apply: Callable[[Variant], Variant]
    affects: Callable[[Measure], bool] = lambda _: True


def _exchanged(variant: Variant) -> Variant:
    """Return the rows with the truth as the prediction, and the prediction as the truth."""
    turned = variant.with_model(
        replace(variant.model, predicted=variant.sample.truth),
        truth=variant.variables["predicted"],
        predicted=variant.variables["truth"],
    )
    return turned.with_sample(truth=variant.rows.predicted)


EXCHANGED = Change(
    codes=("exchanged",),
    words="truth and prediction are exchanged",
    alters="order",
    apply=_exchanged,
)
_WEIGHTS_IGNORED = Change(
    codes=("weights_ignored",),
    words="the weights are ignored",
    alters="weights",
    apply=lambda variant: variant.with_sample(weights=None),
)


@dataclass(frozen=True)
class Conventions:
    """The conventions that can apply to one model."""

    of_task: ClassVar[type[Task]]
    vectors: ClassVar[tuple[str, ...]] = ("truth", "predicted", "weights")  # those that calls use

    # Calls that give our own figures, by measure. `calls` has those of yardstick and scikit-learn,
    # which mostly take weights. Without weights, one in `r_calls` is shown first.
    calls: ClassVar[dict[str, Code]] = {}
    r_calls: ClassVar[dict[str, str]] = {}

    # Other measures of ours that go by a measure's name.
    namesakes: ClassVar[Namesakes] = {}
    named_namesakes: ClassVar[Namesakes] = {}  # tried only if the measure is named
    mistaken_for: ClassVar[Namesakes] = {}  # likewise, and the name is then wrong

    variant: Variant  # the rows as we see them
    is_named: bool  # the user said which measure it is, so far-fetched conventions are tried too

    @classmethod
    def as_given(cls, variant: Variant) -> Variant:
        """Return the rows with code for the variables that reading has changed."""
        return variant

    @property
    def task(self) -> Task:
        return self.variant.task

    # Other programs' figures.

    def changes(self) -> Iterator[Change]:
        """Yield the changes that can happen to these rows, in the order of their application."""
        if self.variant.is_weighted:
            yield _WEIGHTS_IGNORED

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        """Yield the other definitions that go by the measure's name."""
        yield from self._namesakes_of(measure, self.namesakes)
        if self.is_named:
            yield from self._namesakes_of(measure, self.named_namesakes)
            for other in self._namesakes_of(measure, self.mistaken_for):
                yield replace(other, aspect=ANOTHER_MEASURE)
        if measure.better == "lower" and self.library_calls(measure, None).python:
            ours = self.own(measure)
            words = "the sign is changed, as by scikit-learn's neg_ scorers"
            yield ours.then("negated", words, neg, python="-" + ours.python)

    def _namesakes_of(self, measure: Measure, table: Namesakes) -> Iterator[Definition]:
        for name, words in table.get(measure.name, {}).items():
            other = self.task.measures.get(name)
            if other and not other.lacks(self.variant.model):
                yield self.own(other, code=f"{measure.name}_is_{name}", words=words)

    def with_gaps_left_in(self, measure: Measure) -> Iterator[Definition]:
        """Yield what programs give if rows with missing values are not dropped."""
        yield from ()

    # Our own figures, and the calls that give them.

    def own(
        self, measure: Measure, which: ClassOrAverage | None = None, code: str = "", words: str = ""
    ) -> Definition:
        """Return one of our figures; by default the main one, which follows the positive class."""
        if which is None and self.task.positive is None and measure.summary.averages:
            which = self._figure(measure, None)
        in_libraries = self.library_calls(measure, which)
        r = self.r_call(measure, self._figure(measure, which)) or in_libraries.r
        if self.variant.is_weighted and in_libraries.r:
            r = in_libraries.r

        def compute(variant: Variant) -> float:
            return float(variant.figures(measure)[self.position(measure, which, variant)])

        return Definition(
            code,
            words,
            compute,
            r=r,
            python=in_libraries.python,
            label=None if which is None else which.label,
            ours=measure,
            by_evaluate=self._by_evaluate(measure, which, "value", ["weights={weights}"]),
            libraries_agree=partial(self.libraries_agree, measure),
        )

    def position(
        self, measure: Measure, which: ClassOrAverage | None, variant: Variant | None = None
    ) -> int:
        """Return a figure's position among the measure's figures. None is the main figure."""
        task = (variant or self.variant).task
        if which is None:
            return main_position(measure, task) or 0
        return classes_and_averages(measure, task).index(which)

    def _figure(self, measure: Measure, which: ClassOrAverage | None) -> ClassOrAverage:
        """Return the class or average, with the main one in place of None."""
        return classes_and_averages(measure, self.task)[self.position(measure, which)]

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        """Return the calls of yardstick and scikit-learn that give one of our figures."""
        return self.calls.get(measure.name, Code())

    def r_call(self, measure: Measure, which: ClassOrAverage) -> str:
        """Return the usual call in R for one of our figures without weights, or ""."""
        call = self.r_calls.get(measure.name, "")
        if not call or which.average is None:
            return call
        if which.average != "macro":
            return ""
        # The call for one class becomes the body of a loop over them.
        of_class_k = {vector: f"{{{vector}}}" for vector in self.vectors}
        of_class_k |= {"positive": "levels({truth})[k]", "column": "k"}
        body = call.format(**of_class_k)
        return f"mean(sapply(seq_along(levels({{truth}})), function(k) {body}))"

    def libraries_agree(self, measure: Measure, variant: Variant) -> bool:
        """Return whether other libraries give our figure. Each has its own way with 0/0."""
        return variant.has_every_class and bool(np.isfinite(variant.figures(measure)).all())

    def arguments(self, measure: Measure) -> list[str]:
        """Return the arguments with which `evaluate` reads these rows, but for the truth."""
        return ["predicted={predicted}", f"task={self.task.name!r}"]

    def _by_evaluate(
        self, measure: Measure, which: ClassOrAverage | None, method: str, more: list[str]
    ) -> str:
        """Return the template of a call of `evaluate`, and of one method of its result."""
        arguments = ["truth={truth}", *self.arguments(measure), *more]
        if measure.parameter is not None and measure.parameter.name in TASK_ARGUMENTS:
            name = measure.parameter.name
            setting = f"{name}={{{name}}}"
            if setting not in arguments:
                arguments.append(setting)
        if not measure.default:
            arguments.append(f"measures=[{measure.name!r}]")

        keys = [repr(measure.name)]
        if which is not None and which.average is not None:
            keys.append(f"average={which.average!r}")
        elif which is not None:
            keys.append("label={positive}")
        return f"rm.evaluate({', '.join(arguments)}).{method}({', '.join(keys)})"

    # The ends of intervals.

    def interval_ends(
        self, measure: Measure, which: ClassOrAverage | None, level: float
    ) -> Iterator[Definition]:
        """Yield both ends of each interval that has a formula. Averages over classes have none."""
        if self._figure(measure, which).average:
            return
        for form in self.interval_forms(measure):
            in_r = self.interval_call(measure, form, level)
            choice = f"intervals={{{{{measure.name!r}: {form.name!r}}}}}"
            ours = self._by_evaluate(measure, which, "interval", [f"conf_level={level}", choice])
            for end, aspect in enumerate(ENDS):
                yield Definition(
                    "_".join([*words_of(form.name), "interval"]),
                    f"it is the {ENDS[aspect]} end of the {level:.0%} {form.method} interval, "
                    "which takes all rows as independent",
                    partial(self._end, measure, which, form=form, level=level, end=end),
                    r=f"({in_r})[[{end + 1}]]" if in_r else "",
                    python="" if in_r else f"{ours}[{end}]",
                    label=None if which is None else which.label,
                    aspect=aspect,
                    holds=partial(self._has_interval, measure, which),
                )

    def interval_forms(self, measure: Measure) -> list[ClosedForm]:
        """Return the intervals with a formula that some program gives for a measure."""
        return measure.closed_forms

    def interval_call(self, measure: Measure, form: ClosedForm, level: float) -> str:
        """Return the template of a call in R that gives both ends, or ""."""
        return ""

    def _has_interval(
        self, measure: Measure, which: ClassOrAverage | None, variant: Variant
    ) -> bool:
        estimate = variant.figures(measure)[self.position(measure, which, variant)]
        return variant.has_every_class and not np.isnan(estimate)

    def _end(
        self,
        measure: Measure,
        which: ClassOrAverage | None,
        variant: Variant,
        *,
        form: ClosedForm,
        level: float,
        end: int,
    ) -> float:
        """Return the lower limit if `end` is 0, and the upper if it is 1."""
        limits = closed_form_limits(measure, form, variant.summaries, level)
        return float(limits[end][self.position(measure, which, variant)])
