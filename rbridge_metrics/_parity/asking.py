"""Hand one model's raw rows to R, and put questions about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.problem import Predictions
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._parity.calls import Calls

MOST_EXPANDED_ROWS = 2_000_000  # beyond it R gets counts as weights

Answer = Floats | str  # numbers, or R's error message


@dataclass(frozen=True)
class Question:
    code: str
    variables: dict[str, Any] = field(default_factory=dict)


@cache
def r_source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def expanded(sample: Sample) -> Sample:
    """Counts as repeated rows, which is how caret and ROCR take them."""
    if sample.counts is None or sample.n > MOST_EXPANDED_ROWS or sample.is_in_blocks:
        return sample
    rows = np.repeat(np.arange(len(sample)), sample.counts.astype(np.intp))
    return replace(sample.take(rows), counts=None)


@dataclass(frozen=True)
class RowsInR:
    sample: Sample
    name: str
    level: float

    @property
    def model(self) -> Predictions:
        return self.sample.models[self.name]

    @property
    def weighted(self) -> bool:
        return self.sample.row_weights is not None

    @property
    def calls(self) -> Calls:
        return Calls(self.sample.problem, self.weighted, self.sample.n)

    @cached_property
    def observed(self) -> set[int]:
        """The classes that occur."""
        return set(np.flatnonzero(np.bincount(self.sample.truth)).tolist())

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        if not questions:
            return []
        asked = [{"code": each.code, "variables": each.variables} for each in questions]
        code = r_source("definitions.R") + r_source("session.R")
        answers = _r.run(code, {**self._variables(), "questions": asked})
        return [each if each.dtype.kind == "f" else str(each[0]) for each in answers]

    def _variables(self) -> dict[str, Any]:
        problem, model = self.sample.problem, self.model
        truth, predicted, classes_from = self.sample.truth, model.predicted, model.classes_from
        if classes_from == "highest" and model.probabilities is None:
            classes_from = "predicted"  # of two columns, only the positive one is kept
        if problem.levels:
            truth = truth.astype(np.int32) + 1
            given = predicted is not None and classes_from == "predicted"
            predicted = np.asarray(predicted, dtype=np.int32) + 1 if given else None
        return {
            "truth": truth,
            "predicted": predicted,
            "classes_from": classes_from,
            "score": model.score,
            "probs": model.probabilities,
            "w": self.sample.row_weights,
            "classes": np.array([f"c{k + 1}" for k in range(len(problem.levels))])
            if problem.levels
            else None,
            "positive": 1 + (problem.positive or 0),
            "threshold": problem.threshold,
            "prevalence": problem.prevalence,
            "costs": problem.costs,
            "level": self.level,
        }
