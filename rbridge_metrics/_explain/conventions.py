"""What is known of other programs' ways with one task.

A task's own are a subclass in the module of this package that has the task's name, which ends with
`CONVENTIONS = TheSubclass`. A task without one has those that hold for any measure.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from operator import neg
from typing import ClassVar

import numpy as np

from rbridge_metrics._core.figures import Slot, closed_form, main_slot, slots
from rbridge_metrics._core.measure import Analytic, Measure
from rbridge_metrics._data.gather import Gathered
from rbridge_metrics._data.request import TASK_ARGUMENTS, Request
from rbridge_metrics._data.task import Task
from rbridge_metrics._explain.definition import ANOTHER_MEASURE, Change, Definition
from rbridge_metrics._explain.r_template import r_template
from rbridge_metrics._explain.seen import Code, SeenRows
from rbridge_metrics._tasks.names import words_of

ENDS = {"low": "lower", "high": "upper"}


@dataclass(frozen=True)
class Conventions:
    """For one model. Far-fetched ones are tried only if the measure is `named`."""

    vectors: ClassVar[tuple[str, ...]] = ("truth", "predicted", "weights")  # those that calls use
    calls: ClassVar[dict[str, Code]] = {}  # by measure, beside the R code that it declares
    # By measure, others of ours that rightly go by its name, and those that wrongly do.
    namesakes: ClassVar[dict[str, dict[str, str]]] = {}
    named_namesakes: ClassVar[dict[str, dict[str, str]]] = {}
    mistaken_for: ClassVar[dict[str, dict[str, str]]] = {}

    seen: SeenRows  # as we see them
    named: bool

    @classmethod
    def assume(cls, request: Request, gathered: Gathered) -> tuple[Request, str] | None:
        """Settle, with a note, what `evaluate` would stop to ask and R would not."""
        return None

    @classmethod
    def as_given(cls, seen: SeenRows) -> SeenRows:
        """Spell the variables that reading has changed in terms of the user's own."""
        return seen

    @property
    def task(self) -> Task:
        return self.seen.task

    def changes(self) -> Iterator[Change]:
        """Those that can happen to these rows, in the order in which they are applied."""
        if self.seen.is_weighted:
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
            if other and not other.lacks(self.seen.model):
                yield self.own(other, code=f"{measure.name}_is_{name}", words=words)

    def with_gaps_left_in(self, measure: Measure) -> Iterator[Definition]:
        """What comes of rows with missing values that are not dropped."""
        yield from ()

    def library_calls(self, measure: Measure, slot: Slot | None) -> Code:
        return self.calls.get(measure.name, Code())

    def declared_call_is_ours(self, measure: Measure) -> bool:
        """False where the package that the measure names has another definition."""
        return True

    def libraries_agree(self, measure: Measure, seen: SeenRows) -> bool:
        """They part from us, each in its own way, where a denominator is zero."""
        return seen.has_every_class and bool(np.isfinite(seen.figures(measure)).all())

    def arguments(self, measure: Measure) -> list[str]:
        """Those with which `evaluate` reads these rows, besides the truth and the weights."""
        return ["predicted={predicted}", f"task={self.task.name!r}"]

    def own(
        self, measure: Measure, slot: Slot | None = None, code: str = "", words: str = ""
    ) -> Definition:
        """One of our figures; by default its main one, which follows the positive class."""
        every = slots(measure, self.task)
        if slot is None and self.task.positive is None and measure.summary.averages:
            slot = every[main_slot(measure, self.task) or 0]
        known = self.library_calls(measure, slot)
        spelled = partial(
            r_template, measure=measure, slot=every[self.place(measure, slot)], seen=self.seen
        )
        declared = spelled(measure.r.call) if self.declared_call_is_ours(measure) else ""
        declared = declared or known.r or spelled(measure.r.plain)
        return Definition(
            code,
            words,
            lambda seen: float(seen.figures(measure)[self.place(measure, slot, seen)]),
            (self.seen.is_weighted and known.r) or declared,
            known.python,
            label=None if slot is None else slot.label,
            ours=measure,
            by_evaluate=self._by_evaluate(measure, slot, "value", "weights={weights}"),
            libraries_agree=partial(self.libraries_agree, measure),
        )

    def place(self, measure: Measure, slot: Slot | None, seen: SeenRows | None = None) -> int:
        """Among the measure's figures."""
        task = (seen or self.seen).task
        return (main_slot(measure, task) or 0) if slot is None else slots(measure, task).index(slot)

    def _by_evaluate(self, measure: Measure, slot: Slot | None, method: str, *more: str) -> str:
        arguments = ["truth={truth}", *self.arguments(measure), *more]
        given = {each.partition("=")[0] for each in arguments}
        if measure.parameter in set(TASK_ARGUMENTS) - given:
            arguments.append(f"{measure.parameter}={{{measure.parameter}}}")
        if not measure.default:
            arguments.append(f"measures=[{measure.name!r}]")
        which = ""
        if slot is not None:
            which = ", label={positive}" if slot.average is None else f", average={slot.average!r}"
        return f"rm.evaluate({', '.join(arguments)}).{method}({measure.name!r}{which})"

    def interval_ends(
        self, measure: Measure, slot: Slot | None, level: float
    ) -> Iterator[Definition]:
        """Of each closed form. Averages over classes have none."""
        if slots(measure, self.task)[self.place(measure, slot)].average:
            return
        for form in self.interval_forms(measure):
            r, how = self.interval_call(measure, form, slot), [f"conf_level={level}"]
            how.append(f"intervals={{{{{measure.name!r}: {form.name!r}}}}}")
            for end, aspect in enumerate(ENDS):
                yield Definition(
                    "_".join([*words_of(form.name), "interval"]),
                    f"it is the {ENDS[aspect]} end of the {level:.0%} {form.method} interval, "
                    "which takes all rows as independent",
                    partial(self._end, measure, form, slot, level, end),
                    r and f"({r})[[{end + 1}]]".replace("0.95", repr(level)),
                    "" if r else f"{self._by_evaluate(measure, slot, 'interval', *how)}[{end}]",
                    label=None if slot is None else slot.label,
                    aspect=aspect,
                    holds=partial(self._has_interval, measure, slot),
                )

    def interval_forms(self, measure: Measure) -> list[Analytic]:
        return measure.closed_forms

    def interval_call(self, measure: Measure, form: Analytic, slot: Slot | None) -> str:
        """R code for both ends at a level of 0.95."""
        at = slots(measure, self.task)[self.place(measure, slot)]
        return r_template(form.r, measure, at, self.seen)

    def _has_interval(self, measure: Measure, slot: Slot | None, seen: SeenRows) -> bool:
        estimate = seen.figures(measure)[self.place(measure, slot, seen)]
        return seen.has_every_class and not np.isnan(estimate)

    def _end(
        self,
        measure: Measure,
        form: Analytic,
        slot: Slot | None,
        level: float,
        end: int,
        seen: SeenRows,
    ) -> float:
        ends = closed_form(measure, form, seen.summaries, level)
        return float(ends[end][self.place(measure, slot, seen)])


@cache
def conventions_of(task: str) -> type[Conventions]:
    module = f"{__package__}.{task}"
    found: type[Conventions] = getattr(
        find_spec(module) and import_module(module), "CONVENTIONS", Conventions
    )
    return found


def exchanged(seen: SeenRows) -> SeenRows:
    """The truth as the prediction, and the reverse."""
    names = {"truth": seen.variables["predicted"], "predicted": seen.variables["truth"]}
    turned = seen.with_model(seen.model.with_outputs(predicted=seen.sample.truth), **names)
    return turned.with_sample(truth=seen.model["predicted"])


EXCHANGED = Change(("exchanged",), "truth and prediction are exchanged", "order", exchanged)
