"""What is put to R about a sample's rows, and how its answers are judged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics import _r
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate, Key
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._results.parity import MATCH, MISMATCH, NO_COUNTERPART, NOT_INSTALLED, Check
from rbridge_metrics._tasks.base import RCalls, Sample, Subset

RELATIVE = 1e-9
ABSOLUTE = 1e-12  # times a figure's natural scale, for figures that cancel to about zero
_UNDERFLOW = 1e-300

_SHARED = ("definitions.R", "intervals.R")


class Answer(NamedTuple):
    values: Floats | str  # or R's error message
    instead: str | None = None  # if R took our definition: the package that it lacks, or ""


@dataclass(slots=True)
class Claim:
    """Numbers that the report prints, and the R code that should give them, if there is any."""

    key: Key
    part: str
    values: ArrayLike
    code: str | None = None
    variables: dict[str, Any] | None = None  # `baseline`, a model's place from 1, becomes its rows
    scale: float = 1.0
    is_p_value: bool = False
    source: str = DEFINITION  # the package that computes it
    note: str | None = None  # without code, why there is none
    reason: str | None = None


def judge(claims: Sequence[Claim], answers: Iterable[Any]) -> Iterator[Check]:
    """Of several numbers, the row shows the one that differs most."""
    ours = [np.asarray(claim.values, dtype=np.float64).ravel("F") for claim in claims]
    given = [each if isinstance(each, Answer) else Answer(each) for each in answers]
    theirs = [each.values for each in given]
    fitting = [
        (claim, one, other)
        for claim, one, other in zip(claims, ours, theirs, strict=True)
        if _fits(one, other)
    ]
    excess, end = _excess(fitting) if fitting else np.empty(0), 0
    for claim, one, (other, instead) in zip(claims, ours, given, strict=True):
        if claim.code is None:
            only = float(one[0]) if len(one) == 1 else np.nan
            yield _row(claim, NO_COUNTERPART, python=only, note=claim.note)
            continue
        asked = {"r_call": claim.code, "source": claim.source if instead is None else DEFINITION}
        if not isinstance(other, np.ndarray) or not _fits(one, other):
            fault = f"it gave {len(other):,} values" if isinstance(other, np.ndarray) else other
            first = float(one[0]) if len(one) else np.nan
            yield _row(claim, MISMATCH, python=first, note=f"R failed: {fault}", **asked)
            continue
        start, end = end, end + len(one)
        worst = int(excess[start:end].argmax()) if len(one) > 1 else 0
        python, r = float(one[worst]), float(other[worst])
        several = f"The furthest apart of {len(one):,} values." if len(one) > 1 else None
        lacking = instead and f"{instead} {NOT_INSTALLED}"
        yield _row(
            claim,
            MATCH if excess[start + worst] <= 1 else MISMATCH,
            python=python,
            r=r,
            difference=0.0 if python == r else python - r,
            note=" ".join(filter(None, [claim.note, lacking, several])) or None,
            **asked,
        )


def agree(ours: float, theirs: float) -> bool:
    return bool(_excess([(Claim(Key(""), "", ours), np.array([ours]), np.array([theirs]))])[0] <= 1)


def _row(claim: Claim, status: str, **more: Any) -> Check:
    return Check(**claim.key._asdict(), part=claim.part, status=status, reason=claim.reason, **more)


def _fits(ours: Floats, theirs: object) -> bool:
    return isinstance(theirs, np.ndarray) and len(theirs) == len(ours) > 0


@np.errstate(all="ignore")
def _excess(pairs: Sequence[tuple[Claim, Floats, Any]]) -> Floats:
    """Each difference as a multiple of its tolerance, for all claims at once."""
    claims, our_parts, their_parts = zip(*pairs, strict=True)
    ours, theirs = np.concatenate(our_parts), np.concatenate(their_parts)
    sizes = [len(part) for part in our_parts]
    is_p_value = np.repeat([claim.is_p_value for claim in claims], sizes)
    floor = np.where(is_p_value, RELATIVE, ABSOLUTE * np.repeat([c.scale for c in claims], sizes))
    # R writes x / 0 as Inf where we say undefined.
    same = (ours == theirs) | (np.isnan(ours) & ~np.isfinite(theirs))
    for values in (ours, theirs):
        values[is_p_value] = np.log(np.maximum(values[is_p_value], _UNDERFLOW))
    excess = np.abs(ours - theirs) / (RELATIVE * np.maximum(abs(ours), abs(theirs)) + floor)
    return np.where(same, 0.0, np.nan_to_num(excess, nan=np.inf))


@dataclass(frozen=True)
class Step:
    """Claims about one model in one subset. Those with code are put to R."""

    model: str
    subset: Subset = field(default_factory=Subset)
    expand: bool = False
    claims: list[Claim] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # beside the model's own, or in their place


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


def subset_codes(sample: Sample, subset: Subset) -> dict[str, Any]:
    codes: dict[str, Any] = {
        name: key.labels.index(label) + 1
        for kind, label in subset._asdict().items()
        for name, key in sample.keys_of(kind).items()
        if label in key.labels
    }
    if sample.pooled and subset.split == HELD_OUT:
        codes["split"] = np.flatnonzero(np.isin(sample.keys["split"].labels, sample.pooled)) + 1
    return codes


def ask(sample: Sample, steps: Sequence[Step], level: float) -> Iterator[Answer | None]:
    """An answer for each claim of each step; None for one without code."""
    calls, models = sample.task.r_calls, list(sample.models)
    codes: dict[str, int] = {}

    def request(step: Step) -> dict[str, Any]:
        asked = [claim for claim in step.claims if claim.code is not None]
        places = [codes.setdefault(claim.code or "", len(codes) + 1) for claim in asked]
        return {
            "model": models.index(step.model) + 1,
            "cell": subset_codes(sample, step.subset),
            "expand": step.expand,
            "facts": step.facts,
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
        answers = zip([0, *ends], ends, of_step["errors"], of_step["instead"], strict=False)
        for claim in step.claims:
            if claim.code is None:
                yield None
                continue
            start, end, error, instead = next(answers)
            yield Answer(error or values[start:end], instead)


def class_or_average_of(figure: Estimate | Check, sample: Sample) -> ClassOrAverage:
    label = None if figure.label is None else sample.task.levels.index(figure.label)
    return ClassOrAverage(label, figure.average)
