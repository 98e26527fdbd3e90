"""Gates such as `auc.low>=0.75`, `boost/auc@each>=0.7` and `auc.diff.low>=-0.02`."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rbridge_metrics._core import digits
from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.measure import BY_CHANCE
from rbridge_metrics._data.splits import Place
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.records import SYNTAX, Comparison, Gate, Setup
from rbridge_metrics._results.selecting import choose, computed, of_class, safe_names
from rbridge_metrics._tasks.registry import find

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_ROUNDING = 1e-12  # 0.7999999999999999 computed for four fifths meets >=0.8
_MARGIN = 2  # a limit with a caution must meet its gate at so many times its distance
STRICTER = "The limit is in doubt, so it is judged twice as far from the estimate, at"
_EACH, _LATEST = "each", "latest"


@dataclass(frozen=True)
class Requirement:
    argument: str  # require or warn
    text: str
    model: str | None
    measure: str
    label: str | None
    average: str | None
    is_difference: bool
    end: str | None
    place: str | None
    operator: str
    limit: float

    def judge(self, model: str, row: Estimate | Comparison | str, **keys: Any) -> Gate:
        """`row` is the figure, or the reason why there is none."""
        values, note = ([math.nan], row) if isinstance(row, str) else self._values_in(row)
        met = all(meets(value, self.operator, self.limit) for value in values)
        light: Any = "green" if met else "amber" if self.argument == "warn" else "red"
        return Gate(self.text, model, values[0], met, light, note=note, **keys)

    def _values_in(self, row: Estimate | Comparison) -> tuple[list[float], str | None]:
        """The value that is shown, any other that must meet the gate too, and a note on them."""
        estimate = row.estimate if isinstance(row, Estimate) else row.difference
        if not self.end:
            return [estimate], None
        if has_no_width(row.low, row.high):
            return [math.nan], "The interval has no width."
        if self.end == "low" and BY_CHANCE in (getattr(row, "note", None) or ""):
            return [0.0], BY_CHANCE
        limit = getattr(row, self.end)
        if not row.caution:
            return [limit], None
        farther = estimate + _MARGIN * (limit - estimate)
        return [limit, farther], f"{STRICTER} {digits.figure(farther)}. {row.caution}"


def meets(value: float, sign: str, limit: float) -> bool:
    """An undefined value meets nothing."""
    is_equal = abs(value - limit) <= _ROUNDING * abs(limit)
    return bool(_OPERATORS[sign](limit if is_equal else value, limit))


def parse(argument: str, given: Any) -> list[Requirement]:
    parsed, is_list = [], hasattr(given, "__iter__") and not isinstance(given, str)
    for text in given if is_list else [] if given is None else [given]:
        parts = SYNTAX.fullmatch(str(text))
        if parts is None or (parts["diff"] and (parts["label"] or parts["average"])):
            raise InputError(
                f"{option(argument)} cannot read {quoted(text)}. Write it like "
                '"auc>=0.8", "auc.low>=0.75", "f1.macro>0.6", "recall[setosa]>=0.9", '
                '"auc@each>=0.7", "glm/auc>=0.8" or "auc.diff.low>=-0.02", in quotes so that a '
                "shell leaves the > alone."
            )
        find(parts["measure"])  # which one it is may depend on the task
        parsed.append(
            Requirement(
                *(argument, str(text).strip(), parts["model"], parts["measure"]),
                *(parts["label"], parts["average"], bool(parts["diff"])),
                *(parts["end"] and parts["end"].lower(), parts["place"]),
                *(parts["operator"], float(parts["limit"])),
            )
        )
    return parsed


def with_gates(evaluation: EvaluationRecord, requirements: list[Requirement]) -> EvaluationRecord:
    if not requirements:
        return evaluation
    gates = list(evaluation.gates)
    for each in requirements:
        try:
            gates += _judged(evaluation, each)
        except InputError as error:
            raise InputError(
                f"{option(each.argument, each.text)} cannot be judged. {error}"
            ) from None
    distinct_gates = {gate._replace(value=0.0): gate for gate in gates}
    return replace(evaluation, gates=list(distinct_gates.values()))


def _judged(evaluation: EvaluationRecord, each: Requirement) -> Iterator[Gate]:
    """Every model in every place. Where there is no figure, or no place, the gate is not met."""
    setup = evaluation.setup
    name = computed(setup, each.measure)
    rows = _differences(evaluation, name) if each.is_difference else _figures(evaluation, each)
    places = _places(evaluation, each, name)
    keys = {"baseline": setup.models[0]} if each.is_difference else {}
    is_too_narrow = each.end and where(evaluation.findings, code="repeats_without_id")
    for model in _models(setup, each):
        if not any(key[0] == model for key in rows) and rows:
            others = listed(list(dict.fromkeys(key[0] for key in rows)))
            raise InputError(
                f"{quoted(model)} does not have this figure, as {others} has. To judge one model, "
                f"put its name first, as in {next(iter(rows))[0]}/{each.text.rpartition('/')[2]}."
            )
        if not places:
            yield each.judge(model, "No held-out rows could be judged.", **keys)
        for split, group in places:
            row = rows.get((model, split, group)) or _why_absent(setup, split)
            row = "Cases may occur several times without an id." if is_too_narrow else row
            yield each.judge(model, row, split=split, group=group, **keys)


def _why_absent(setup: Setup, split: str | None) -> str:
    if split in setup.splits.pending:
        return "The outcomes are not in yet, or the scores are missing."
    return "The figure is not there for these rows, as happens when all have a missing value."


def _models(setup: Setup, each: Requirement) -> list[str]:
    models = setup.models[each.is_difference :]
    if each.model is None:
        return models
    as_keys = {key: name for name, key in safe_names(setup.models).items()}
    wanted = each.model if each.model in setup.models else as_keys.get(each.model, each.model)
    return [choose("model", wanted, models)]


def _figures(evaluation: EvaluationRecord, each: Requirement) -> dict[tuple[Any, ...], Estimate]:
    setup, found = evaluation.setup, defaultdict(list)
    for row in where(evaluation.figures, measure=computed(setup, each.measure), scope="pooled"):
        found[row.model, row.split, row.group].append(row)
    try:
        return {k: of_class(rows, setup, each.label, each.average) for k, rows in found.items()}
    except InputError as error:
        how = "A class is written as in recall[setosa], an average as in recall.macro."
        raise InputError(f"{error} {how}") from None


def _differences(evaluation: EvaluationRecord, measure: str) -> dict[tuple[Any, ...], Comparison]:
    pairs = where(evaluation.comparisons, measure=measure, baseline=evaluation.setup.models[0])
    if not pairs:
        raise InputError(
            "A difference needs two or more models on the same rows, and a measure that is better "
            "when it is higher or lower. It is each later model minus the first."
        )
    return {(pair.model, pair.split, pair.group): pair for pair in pairs}


def _places(evaluation: EvaluationRecord, each: Requirement, measure: str) -> list[Place]:
    """Without a place, every held-out split that could have the figure by now."""
    setup, splits = evaluation.setup, evaluation.setup.splits
    is_stability = measure in setup.shown.get("held_out", ())
    exempt = splits.baseline if is_stability else splits.pending
    judged = [s for s in splits.held_out if s not in exempt] if splits.labels else [None]
    wholes: list[Place] = [(split, None) for split in judged]
    if each.place is None:
        return wholes
    known = [(row.split, row.group) for row in evaluation.figures]
    known += [(split, group) for split, group in setup.left_out]
    parts = [(s, g) for s, g in dict.fromkeys(known) if g and s in judged and not is_stability]
    if not (splits.labels or setup.groups):
        raise InputError(
            f"There are no splits or groups. Pass {option('split')} or {option('by')}."
        )
    if each.place.casefold() == _EACH:
        return wholes + parts
    if each.place.casefold() == _LATEST:
        if splits.latest is None and (splits.held_out or not splits.labels):
            raise InputError("The splits are not in an order of time. Name the one to judge.")
        return [(split, None) for split in splits.held_out if split in (splits.latest, each.place)]
    groups = [group for _, group in dict.fromkeys(known) if group]
    names = list(dict.fromkeys([*splits.labels, *groups]))
    try:
        name = choose("group", each.place, names)
    except InputError:
        advice = suggestion(each.place, names)
        raise InputError(f"There is no split or group {quoted(each.place)}. {advice}") from None
    if is_stability and name not in splits.labels:
        raise InputError(f"{quoted(measure)} is given for whole splits. Evaluate the group alone.")
    named: list[Place] = [(name, None)] if name in splits.labels else []
    return named + [(split, group) for split, group in parts if group == name]
