"""Gates such as `auc.low>=0.75`, `auc@2025>=0.7` and `auc.diff.low>=-0.02`."""

import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.figures import Figure, distinct, where
from rbridge_metrics._errors import InputError, in_words, option, quoted, suggestion
from rbridge_metrics._intervals.closed_forms import has_no_width
from rbridge_metrics._results.evaluation import Evaluation, Place
from rbridge_metrics._results.lookup import choose, computed, look_up
from rbridge_metrics._results.setup import Comparison, Finding, Gate, about_model
from rbridge_metrics._tasks import find

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
SYNTAX = re.compile(
    r"\s*(?P<measure>\w+)(\[(?P<label>.+)\]|\.(?P<average>macro|weighted|micro))?"
    r"(?P<diff>\.diff)?(\.(?P<end>low|high))?(@(?P<place>.+?))?"
    r"\s*(?P<operator>[<>]=?)\s*(?P<limit>[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)\s*",
    re.IGNORECASE,
)
_ROUNDING = 1e-12  # 0.7999999999999999 computed for four fifths meets >=0.8
_EACH = "each"


@dataclass(frozen=True)
class Requirement:
    argument: str  # require or warn
    text: str
    measure: str
    label: str | None
    average: str | None
    is_difference: bool
    end: str | None
    place: str | None
    operator: str
    limit: float

    def judge(self, row: Figure | Comparison, estimate: float, **keys: Any) -> Gate:
        """An interval that cannot be trusted meets nothing."""
        value, note = estimate, None
        if self.end:
            flat = "The interval has no width." if has_no_width(row.low, row.high) else None
            note = row.caution or flat
            value = math.nan if note else getattr(row, self.end)
        met = meets(value, self.operator, self.limit)
        light: Any = "green" if met else "amber" if self.argument == "warn" else "red"
        return Gate(self.text, row.model, value, met, light, note=note, **keys)


def meets(value: float, sign: str, limit: float) -> bool:
    """An undefined value meets nothing."""
    is_equal = abs(value - limit) <= _ROUNDING * abs(limit)
    return bool(_OPERATORS[sign](limit if is_equal else value, limit))


def parse(argument: str, given: Any) -> list[Requirement]:
    parsed, is_list = [], hasattr(given, "__iter__") and not isinstance(given, str)
    for text in given if is_list else [] if given is None else [given]:
        parts = SYNTAX.fullmatch(str(text))
        if parts is None or (
            parts["diff"] and any(parts[key] for key in ("label", "average", "place"))
        ):
            raise InputError(
                f"{option(argument)} cannot read {quoted(text)}. Write it like "
                '"auc>=0.8", "auc.low>=0.75", "f1.macro>0.6", "recall[setosa]>=0.9", '
                '"auc@each>=0.7" or "auc.diff.low>=-0.02", in quotes so that a shell leaves the > '
                "alone."
            )
        parsed.append(
            Requirement(
                *(argument, str(text).strip(), find(parts["measure"]).name),
                *(parts["label"], parts["average"], bool(parts["diff"])),
                *(parts["end"] and parts["end"].lower(), parts["place"]),
                *(parts["operator"], float(parts["limit"])),
            )
        )
    return parsed


def with_gates(evaluation: Evaluation, requirements: list[Requirement]) -> Evaluation:
    """Judge every model. A gate without a place is on the test split, or else on all rows."""
    if not requirements:
        return evaluation
    gates, findings = list(evaluation._gates), list(evaluation._about_gates)
    for each in requirements:
        try:
            judged = list((_differences if each.is_difference else _figures)(evaluation, each))
        except InputError as error:
            raise InputError(
                f"{option(each.argument, each.text)} cannot be judged. {error}"
            ) from None
        gates += judged
        if each.place is None and not each.is_difference:
            findings += (
                f for gate in judged if gate.met for f in _elsewhere(evaluation, each, gate)
            )
    distinct_gates = {gate._replace(value=0.0): gate for gate in gates}
    return replace(evaluation, _gates=list(distinct_gates.values()), _about_gates=findings)


def _elsewhere(evaluation: Evaluation, each: Requirement, gate: Gate) -> Iterator[Finding]:
    """The other held-out splits in which a gate that is met would fail."""
    setup = evaluation._setup
    splits = distinct(where(evaluation._figures, model=gate.model), "split")
    others = (split for split in splits if split not in (setup.training_split, gate.split))
    judged = (_judged_at(evaluation, each, gate.model, (split, None)) for split in others)
    if failed := [f"{quoted(g.split)} ({figure(g.value)})" for g in judged if not g.met]:
        everywhere = SYNTAX.sub(_at_each, each.text)
        message = (
            f"{each.text} is met in {quoted(gate.split)}, where it was judged, but would fail in "
            f"{in_words(failed)}. To judge every split, write {everywhere}."
        )
        yield about_model("gate_fails_elsewhere", message, gate.model, setup)


def _at_each(parts: re.Match[str]) -> str:
    sign = parts.start("operator")
    return f"{parts.string[:sign].rstrip()}@{_EACH}{parts.string[sign:]}"


def _judged_at(evaluation: Evaluation, each: Requirement, model: str, place: Place) -> Gate:
    keys = {"split": place[0], "group": place[1]}
    which = {"model": model, "label": each.label, "average": each.average}
    row = look_up(evaluation._figures, evaluation._setup, each.measure, **keys, **which)
    return each.judge(row, row.estimate, **keys)


def _figures(evaluation: Evaluation, each: Requirement) -> Iterator[Gate]:
    for model in evaluation._setup.models:
        for place in _places(evaluation, each, model):
            try:
                yield _judged_at(evaluation, each, model, place)
            except InputError as error:
                how = "A class is written as in recall[setosa], an average as in recall.macro."
                raise InputError(f"{error} {how}") from None


def _places(evaluation: Evaluation, each: Requirement, model: str) -> list[Place]:
    setup = evaluation._setup
    if each.place is None:
        return [(setup.test_split, None)]
    own = where(evaluation._figures, measure=computed(setup, each.measure), model=model)
    splits: list[Place] = [(split, None) for split in distinct(own, "split")]
    groups = distinct(where(own, split=setup.test_split), "group")
    places = splits + [(setup.test_split, group) for group in groups]
    names = [group or split or "" for split, group in places]
    if not places:
        raise InputError(
            f"There are no splits or groups. Pass {option('split')} or {option('by')}."
        )
    if each.place == _EACH:
        return [p for p in places if p != (setup.training_split, None)] or places
    try:
        name = choose("group", each.place, list(dict.fromkeys(names)))
    except InputError:
        advice = suggestion(each.place, names)
        raise InputError(f"There is no split or group {quoted(each.place)}. {advice}") from None
    return [place for place, other in zip(places, names, strict=True) if other == name]


def _differences(evaluation: Evaluation, each: Requirement) -> list[Gate]:
    setup = evaluation._setup
    name = computed(setup, each.measure)
    pairs = where(evaluation._comparisons, measure=name, baseline=setup.models[0])
    if len(pairs) < max(len(setup.models) - 1, 1):
        raise InputError(
            "A difference needs two or more models on the same rows, and a measure that is better "
            "when it is higher or lower. It is each later model minus the first."
        )
    keys = {"split": setup.test_split, "baseline": setup.models[0]}
    return [each.judge(pair, pair.difference, **keys) for pair in pairs]
