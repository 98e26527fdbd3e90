"""Rows as some program saw them, and how a call in R or Python names their parts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.figures import estimates
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Outcomes, Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._data.task import Task
from rbridge_metrics._r.literal import literal
from rbridge_metrics._tasks.binary.summaries import events
from rbridge_metrics._tasks.binary.summaries import ranking as by_score
from rbridge_metrics._tasks.classes.summaries import class_weights, confusion_table
from rbridge_metrics.rocr._run import Run

Language = Literal["r", "python"]


class Code(NamedTuple):
    r: str
    python: str


def text(label: str) -> Code:
    """A class's name as a string literal."""
    return Code(literal(label), repr(label))


@dataclass(frozen=True)
class View:
    task: Task
    truth: Outcomes
    model: Predictions
    weights: Floats | None  # sampling weights times counts
    counts: Floats | None
    is_weighted: bool
    names: dict[str, Code]
    _figures: dict[str, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, sample: Sample, model: str, in_fold: bool = False) -> "View":
        r, python = ("[i]", "[fold == k]") if in_fold else ("", "")
        vectors = ("truth", "predicted", "score", "weights")
        names = {name: Code(name + r, name + python) for name in vectors}
        matrix_rows = "[i, , drop = FALSE]" if in_fold else ""
        names["probabilities"] = Code("probabilities" + matrix_rows, "probabilities" + python)
        return cls(
            sample.task,
            sample.truth,
            sample.models[model],
            sample.row_weights,
            sample.counts,
            sample.weights is not None,
            names,
        )

    @cached_property
    def summaries(self) -> Summaries:
        return Summaries(Rows(self.task, self.truth, self.model), self.weights)

    @property
    def classes(self) -> Counts:
        return self.summaries[confusion_table].counts

    @cached_property
    def run(self) -> Run:
        score, event = self.model["score"], events(self.summaries.rows)
        return Run(score, event, ("0", "1"), tabulated=self.summaries[by_score])

    @cached_property
    def has_every_class(self) -> bool:
        return self.task.levels == () or bool(class_weights(self.summaries).all())

    def figures(self, measure: Measure) -> Floats:
        """Our own figures, by slot."""
        if measure.name not in self._figures:
            self._figures[measure.name] = estimates(measure, self.summaries)
        return self._figures[measure.name]

    def spell(self, template: str, language: Language, label: int | None = None) -> str:
        """Fill in a call. `label` is the class that it is about, if not the positive one."""
        levels = self.task.levels
        parts: dict[str, Any] = {name: getattr(code, language) for name, code in self.names.items()}
        keyword = ", case_weights = " if language == "r" else ", sample_weight="
        parts["w"] = keyword + parts["weights"] if self.is_weighted else ""
        parts |= {"prevalence": self.model.facts.get("prevalence"), "levels": list(levels)}
        place = self.task.positive if label is None else label
        if place is not None:
            parts["positive"] = getattr(text(levels[place]), language)
            parts["event"] = f"{parts['truth']} == {parts['positive']}"
            parts["level"] = '"second"' if place else '"first"'
            parts["column"] = place + (language == "r")
        return template.format(**parts)
