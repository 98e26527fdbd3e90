"""Hand a sample's raw rows to R, and put questions about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._data.sample import Cell, Sample
from rbridge_metrics._parity.judging import Answer, Claim

_SHARED = ("definitions.R", "intervals.R")


@dataclass(frozen=True)
class Step:
    """Claims about one model in one cell. Those with code are put to R."""

    model: str
    cell: Cell = field(default_factory=Cell)
    expand: bool = False
    claims: list[Claim] = field(default_factory=list)


@cache
def r_source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def definitions(calls: type[RCalls]) -> str:
    """Those that every task has, then the task's own."""
    return "\n\n".join([*map(r_source, _SHARED), calls.source()])


def columns(sample: Sample) -> dict[str, Any]:
    """The rows as `rows_of` takes them. R counts from 1."""
    calls = sample.task.r_calls

    def counted_from_1(named: dict[str, Any]) -> dict[str, Any]:
        return {k: v.astype(np.int32) + 1 if k in calls.coded else v for k, v in named.items()}

    amounts = {"weights": sample.weights, "counts": sample.counts, "subject": sample.subjects}
    shared = counted_from_1({"truth": sample.truth})
    shared |= {name: key.codes.astype(np.int32) + 1 for name, key in sample.keys.items()}
    shared |= {name: values for name, values in amounts.items() if values is not None}
    models = [counted_from_1(calls(sample, name).inputs()) for name in sample.models]
    return {"shared": shared, "models": models}


def cell_codes(sample: Sample, cell: Cell) -> dict[str, int]:
    return {
        name: key.labels.index(label) + 1
        for kind, label in cell._asdict().items()
        for name, key in sample.keys_of(kind).items()
        if label in key.labels
    }


def ask(sample: Sample, steps: Sequence[Step], level: float) -> Iterator[Answer | None]:
    """An answer for each claim of each step; None for one without code."""
    calls, models = sample.task.r_calls, list(sample.models)
    codes: dict[str, int] = {}

    def request(step: Step) -> dict[str, Any]:
        asked = [claim for claim in step.claims if claim.code is not None]
        places = [codes.setdefault(claim.code or "", len(codes) + 1) for claim in asked]
        return {
            "model": models.index(step.model) + 1,
            "cell": cell_codes(sample, step.cell),
            "expand": step.expand,
            "codes": np.array(places, dtype=np.int32),
            "variables": {str(at): c.variables for at, c in enumerate(asked, 1) if c.variables},
        }

    variables = {
        "steps_asked": [request(step) for step in steps],
        "codes": np.array(list(codes), dtype=object),
        "columns": columns(sample),
        "facts": [calls(sample, name).facts(from_file=False) for name in models],
        "packages": calls.packages,
        "level": level,
    }
    found = _r.run(f"{definitions(calls)}\n{r_source('session.R')}", variables)
    for step, of_step in zip(steps, found, strict=True):
        values, ends = of_step["values"], np.cumsum(of_step["sizes"]).tolist()
        answers = zip([0, *ends], ends, of_step["errors"], strict=False)
        for claim in step.claims:
            start, end, error = (0, 0, None) if claim.code is None else next(answers)
            yield None if claim.code is None else error or values[start:end]
