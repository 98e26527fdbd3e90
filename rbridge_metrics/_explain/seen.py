"""Rows as some program saw them, and how a call in R or Python names their parts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.figures import estimates
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._data.task import Task
from rbridge_metrics._r.literal import literal

Language = Literal["r", "python"]


class Code(NamedTuple):
    r: str = ""
    python: str = ""


def text(label: str) -> Code:
    """A class's name as a string literal."""
    return Code(literal(label), repr(label))


@dataclass(frozen=True)
class SeenRows:
    sample: Sample
    name: str  # of the model
    variables: dict[str, Code]  # the expression for each, such as `1 - score` for score
    _figures: dict[str, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, sample: Sample, name: str, vectors: tuple[str, ...], in_fold: bool) -> "SeenRows":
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
    def is_weighted(self) -> bool:
        return self.sample.weights is not None

    @cached_property
    def summaries(self) -> Summaries:
        return self.sample.summaries(self.name)

    @cached_property
    def has_every_class(self) -> bool:
        classes = len(self.task.levels)
        return not classes or bool(np.bincount(self.sample.truth, minlength=classes).all())

    def with_sample(self, **fields: Any) -> "SeenRows":
        return replace(self, sample=replace(self.sample, **fields))

    def with_model(self, model: Predictions, **variables: Code) -> "SeenRows":
        changed = self.with_sample(models={self.name: model})
        return replace(changed, variables=self.variables | variables)

    def figures(self, measure: Measure) -> Floats:
        """Our own figures, by slot."""
        if measure.name not in self._figures:
            self._figures[measure.name] = estimates(measure, self.summaries)
        return self._figures[measure.name]

    def spell(self, template: str, language: Language, label: int | None = None) -> str:
        """Fill in a call. `label` is the class that it is about, if not the positive one."""
        levels = self.task.levels
        parts: dict[str, Any] = dict(self.model.facts)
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
