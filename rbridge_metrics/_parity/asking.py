"""Puts questions about a sample's rows to R. `session.R` answers them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._parity.claims import Answer, Claim
from rbridge_metrics._tasks.base import RCalls, Sample, Subset

_SHARED = ("definitions.R", "intervals.R", "pooling.R")


@dataclass(frozen=True)
class Question:
    """Claims about one model in one subset. Those with code are put to R."""

    model: str
    subset: Subset = field(default_factory=Subset)
    expand: bool = False  # whether R is to repeat the rows by their counts
    claims: list[Claim] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # beside the model's own, or in their place

    def with_facts(self, **facts: Any) -> "Question":
        """Return the question with more facts."""
        return replace(self, facts=self.facts | facts)


@cache
def r_source(name: str) -> str:
    """Return the text of an R file in this folder."""
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def definitions(calls: type[RCalls]) -> str:
    """Return the R definitions that every task has, and then the task's own."""
    return "\n\n".join([*map(r_source, _SHARED), calls.source()])


def columns(sample: Sample) -> dict[str, Any]:
    """Return the rows as `rows_of` in R takes them, with all codes counted from 1."""
    calls = sample.task.r_calls

    def for_r(named: dict[str, Any]) -> dict[str, Any]:
        return {
            name: values.astype(np.int32) + 1 if name in calls.coded else values
            for name, values in named.items()
        }

    shared = for_r({"truth": sample.truth})
    shared |= {name: key.codes.astype(np.int32) + 1 for name, key in sample.keys.items()}
    design = {"weights": sample.weights, "counts": sample.counts, "subject": sample.subjects}
    shared |= {name: values for name, values in design.items() if values is not None}
    models = [for_r(calls(sample, model).inputs()) for model in sample.models]
    return {"shared": shared, "models": models}


def subset_codes(sample: Sample, subset: Subset) -> dict[str, Any]:
    """Return the codes, counted from 1, by which R picks a subset's rows from each key."""
    codes: dict[str, Any] = {
        name: key.labels.index(label) + 1
        for kind, label in subset._asdict().items()
        for name, key in sample.keys_of(kind).items()
        if label in key.labels
    }
    if sample.pooled and subset.split == HELD_OUT:
        codes["split"] = np.flatnonzero(np.isin(sample.keys["split"].labels, sample.pooled)) + 1
    return codes


def ask(sample: Sample, questions: Sequence[Question], level: float) -> Iterator[Answer | None]:
    """Yield R's answer to each claim of each question, or None for a claim without code."""
    calls, models = sample.task.r_calls, list(sample.models)
    number_of_code: dict[str, int] = {}  # so that R parses each piece of code once

    def for_r(question: Question) -> dict[str, Any]:
        asked = [claim for claim in question.claims if claim.code is not None]
        numbers = [
            number_of_code.setdefault(claim.code or "", len(number_of_code) + 1) for claim in asked
        ]
        return {
            "model": models.index(question.model) + 1,
            "cell": subset_codes(sample, question.subset),
            "expand": question.expand,
            "facts": question.facts,
            "codes": np.array(numbers, dtype=np.int32),
            "variables": {
                str(number): claim.variables
                for number, claim in enumerate(asked, start=1)
                if claim.variables
            },
        }

    variables = {
        "questions": [for_r(question) for question in questions],
        "codes": np.array(list(number_of_code), dtype=object),
        "columns": columns(sample),
        "facts": [calls(sample, model).facts(from_file=False) for model in models],
        "packages": calls.packages,
        "level": level,
    }
    replies = _r.run(f"{definitions(calls)}\n{r_source('session.R')}", variables)
    for question, reply in zip(questions, replies, strict=True):
        answers = _answers_in(reply)
        for claim in question.claims:
            yield None if claim.code is None else next(answers)


def _answers_in(reply: dict[str, Any]) -> Iterator[Answer]:
    """Yield the answers to one question, whose numbers R has put end to end."""
    start = 0
    for size, error, instead in zip(reply["sizes"], reply["errors"], reply["instead"], strict=True):
        yield Answer(error or reply["values"][start : start + size], instead)
        start += size
