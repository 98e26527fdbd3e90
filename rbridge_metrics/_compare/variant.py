"""One model's rows as another program may see them, with the R and Python code that makes them so.

A convention such as a flipped score changes both the values and the code that a user would type
for them. A `Variant` keeps the two together.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._r.wire import literal
from rbridge_metrics._tasks.base import Sample, Task

Language = Literal["r", "python"]


class Code(NamedTuple):
    """The same expression in R and in Python. Either is empty if we know none."""

    r: str = ""
    python: str = ""

    def inside(self, template: str) -> "Code":
        """Return both expressions put into a template that the languages share, as in `-{}`."""
        return Code(template.format(self.r), template.format(self.python))


def label_literal(label: str) -> Code:
    """Return a class's label as a string literal."""
    return Code(literal(label), repr(label))


@dataclass(frozen=True)
class Variant:
    """One model's rows, after any changes that conventions make to them."""

    sample: Sample
    name: str  # of the model
    variables: dict[str, Code]  # the expression for each, such as `1 - score` for score
    _figures: dict[str, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, sample: Sample, name: str, vectors: tuple[str, ...], in_fold: bool) -> "Variant":
        """Return the rows unchanged. Code that runs in a loop over folds subsets each vector."""
        if not in_fold:
            return cls(sample, name, {vector: Code(vector, vector) for vector in vectors})
        variables = {vector: Code(f"{vector}[i]", f"{vector}[fold == k]") for vector in vectors}
        if "probabilities" in variables:
            of_matrix = "probabilities[i, , drop = FALSE]"
            variables["probabilities"] = variables["probabilities"]._replace(r=of_matrix)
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
        """Whether each class is observed, which many packages' functions require."""
        classes = len(self.task.levels)
        return not classes or bool(np.bincount(self.sample.truth, minlength=classes).all())

    def with_sample(self, **fields: Any) -> "Variant":
        """Return it with these fields of its sample changed."""
        return replace(self, sample=replace(self.sample, **fields))

    def with_model(self, model: Predictions, **variables: Code) -> "Variant":
        """Return it with other predictions, and the code that makes them."""
        changed = self.with_sample(models={self.name: model})
        return replace(changed, variables=self.variables | variables)

    def figures(self, measure: Measure) -> Floats:
        """Return our own figures of a measure, for each class and average."""
        if measure.name not in self._figures:
            self._figures[measure.name] = values_of(measure, self.summaries)
        return self._figures[measure.name]

    def spell(self, template: str, language: Language, label: int | None = None) -> str:
        """Return a call with its placeholders filled in.

        `label` is the class that the call is about, if that is not the positive one. A template
        may use the variables, the model's settings such as {horizon}, and these:

            {w}         the weights as a further argument, or nothing
            {weights}   the weights, or what stands for none
            {levels}    the classes
            {positive}  the class
            {event}     whether the truth is that class
            {level}     yardstick's `event_level`
            {column}    the class's column among the probabilities
        """
        is_r = language == "r"
        placeholders: dict[str, Any] = dict(vars(self.model))
        placeholders |= {name: getattr(code, language) for name, code in self.variables.items()}
        truth = placeholders["truth"]

        if self.is_weighted:
            keyword = ", case_weights = " if is_r else ", sample_weight="
            placeholders["w"] = keyword + placeholders["weights"]
        else:
            placeholders["w"] = ""
            placeholders["weights"] = f"rep(1, length({truth}))" if is_r else "None"

        placeholders["levels"] = list(self.task.levels)
        if label is None:
            label = self.task.positive
        if label is not None:
            positive = getattr(label_literal(self.task.levels[label]), language)
            placeholders["positive"] = positive
            placeholders["event"] = f"{truth} == {positive}"
            placeholders["level"] = '"second"' if label else '"first"'
            placeholders["column"] = label + 1 if is_r else label
        return template.format(**placeholders)


def has_every_class(variant: Variant) -> bool:
    """Return whether each class is observed."""
    return variant.has_every_class
