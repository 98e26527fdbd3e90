"""Gates such as `auc.low>=0.75`, `boost/auc@each>=0.7` and `auc.diff.low>=-0.02`.

A gate answers for each model in each place of the roster: met, not met or pending. It is met only
by a figure that is there, and that rests on everything which the roster lists for that place.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rbridge_metrics._core import digits
from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.measure import BY_CHANCE
from rbridge_metrics._data.columns import BLANK, Finder
from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._intervals.methods import FEWEST_IN_A_CLASS, FEWEST_UNITS
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.records import SYNTAX, Comparison, Gate, Light, Setup
from rbridge_metrics._results.selecting import choose, computed, of_class, safe_names, split_meant
from rbridge_metrics._spec import as_list
from rbridge_metrics._tasks.registry import TASKS, find

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_ROUNDING = 1e-12  # 0.7999999999999999 computed for four fifths meets >=0.8
STRICTER = "The limit is in doubt, so it is judged twice as far from the estimate, at"
_EACH, _LATEST = "each", "latest"
NOT_IN_YET = "The outcomes are not in yet."
_AT_OWN_PREVALENCE = "It is judged at the prevalence of these rows, and not at the stated one."
_TOO_FEW_SUBJECTS = (
    f"No limit can be trusted with fewer than {FEWEST_UNITS} subjects in effect, or fewer than "
    f"{FEWEST_IN_A_CLASS} with the event or without it."
)
_DOUBTS = {
    "models_differ": "The models lack different rows.",
    "models_unpaired": "The models may lack different rows.",
    "unlabelled_rows": "Some rows that were left out name no split or no model.",
    "selective_loss": "The rows that were left out have other outcomes than those that were kept.",
}
_NO_DIFFERENCE = (
    "A difference needs two or more models on the same rows, and a measure that is better when it "
    "is higher or lower. It is each later model minus the first."
)
Judged = Estimate | Comparison | str  # a figure, or the reason why none can be judged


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
    remark: str | None = None  # for each of its gates that has no other note

    @property
    def is_on_held_out(self) -> bool:
        return self.place == HELD_OUT

    def judge(self, model: str, row: Judged, **keys: Any) -> Gate:
        values, note = ([math.nan], row) if isinstance(row, str) else self._values_in(row)
        met = all(meets(value, self.operator, self.limit) for value in values)
        note = note or self.remark
        light: Light = "green" if met else "amber" if self.argument == "warn" else "red"
        return Gate(
            self.text, model, values[0], met, light, note=note, measure=self.measure, **keys
        )

    def _values_in(self, row: Estimate | Comparison) -> tuple[list[float], str | None]:
        """The value that is shown, any other that must meet the gate too, and a note on them."""
        estimate = row.estimate if isinstance(row, Estimate) else row.difference
        if isinstance(row, Comparison) and row.caution and row.method is None:
            return [math.nan], row.caution  # these models cannot be compared
        if not self.end:
            return [estimate], None
        if has_no_width(row.low, row.high):
            return [math.nan], "The interval has no width."
        if self.end == "low" and BY_CHANCE in (getattr(row, "note", None) or ""):
            return [0.0], BY_CHANCE
        limit = getattr(row, self.end)
        if not row.caution:
            return [limit], None
        if limit == estimate:
            return [math.nan], f"The interval has no width on that side. {row.caution}"
        farther = _twice_as_far(row, estimate, limit)
        return [limit, farther], f"{STRICTER} {digits.figure(farther)}. {row.caution}"


def _twice_as_far(row: Estimate | Comparison, estimate: float, limit: float) -> float:
    """Return the value at which a limit with a caution must meet its gate.

    A standard error shrinks as a figure nears perfection, so a sample that flatters the model has
    too narrow an interval as well. On the worse side, the limit's shortfall from a perfect figure
    is some multiple of the estimate's, and that multiple is applied once more.
    """
    if isinstance(row, Estimate) and row.info.better:
        perfect = 1.0 if row.info.better == "higher" else 0.0
        if estimate != perfect and (multiple := (limit - perfect) / (estimate - perfect)) > 1:
            return perfect + multiple * (limit - perfect)
    return estimate + 2 * (limit - estimate)


def meets(value: float, sign: str, limit: float) -> bool:
    """An undefined value meets nothing."""
    is_equal = abs(value - limit) <= _ROUNDING * abs(limit)
    return bool(_OPERATORS[sign](limit if is_equal else value, limit))


def parse(argument: str, given: Any) -> list[Requirement]:
    parsed = []
    for text in [] if given is None else as_list(given):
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


def at_stated_prevalence(requirement: Requirement, task: str, positive: str | None) -> Requirement:
    """Return the requirement on the measure that its words mean where a prevalence is stated."""
    declared, name = TASKS[task], requirement.measure
    if name in declared.free_of_prevalence or name in declared.at_prevalence.values():
        return requirement
    if name in declared.of_these_rows:
        return replace(requirement, remark=_AT_OWN_PREVALENCE)
    is_of_the_event = requirement.average is None and (
        requirement.label is None or Finder([positive or ""])(requirement.label) == 0
    )
    if name not in declared.at_prevalence or not is_of_the_event:
        raise InputError(
            f"{option(requirement.argument, requirement.text)} depends on the prevalence, and its "
            f"figure is known only at that of these rows. Leave out {option('prevalence')}, or set "
            f"the gate on one of {listed([*declared.at_prevalence, 'sensitivity', 'auc'])}."
        )
    return replace(requirement, measure=declared.at_prevalence[name], label=None)


def with_gates(evaluation: EvaluationRecord, requirements: list[Requirement]) -> EvaluationRecord:
    if not requirements:
        return evaluation
    setup, gates = evaluation.setup, list(evaluation.gates)
    for requirement in requirements:
        if requirement.measure not in setup.measures:
            requirement = replace(requirement, measure=find(requirement.measure, setup.task).name)
        if setup.prevalence is not None:
            requirement = at_stated_prevalence(requirement, setup.task, setup.positive)
        try:
            computed(setup, requirement.measure)
            gates += _Judging(evaluation, requirement).gates()
        except InputError as error:
            raise InputError(
                f"{option(requirement.argument, requirement.text)} cannot be judged. {error}"
            ) from None
    distinct_gates = {gate._replace(value=0.0): gate for gate in gates}
    return replace(evaluation, gates=list(distinct_gates.values()))


@dataclass(frozen=True)
class _Judging:
    """One requirement, for every model in every place."""

    evaluation: EvaluationRecord
    requirement: Requirement

    @property
    def setup(self) -> Setup:
        return self.evaluation.setup

    @cached_property
    def needs_outcomes(self) -> bool:
        return self.requirement.measure not in self.setup.shown.get("held_out", ())

    def gates(self) -> Iterator[Gate]:
        requirement, places = self.requirement, self._places()
        keys = {"baseline": self.setup.all_models[0]} if requirement.is_difference else {}
        # Pending is no pass, so a gate that has nothing else to show is not met.
        is_all_pending = all(map(self._is_pending, places))
        for model in self._models():
            self._require_figure(model)
            if not places:
                yield requirement.judge(model, "No held-out rows could be judged.", **keys)
            for split, group in places:
                row = self._row(model, (split, group))
                gate = requirement.judge(model, row, split=split, group=group, **keys)
                if self._is_pending((split, group)) and not is_all_pending:
                    gate = gate._replace(met=None, light="pending")
                yield gate

    def _is_pending(self, place: Place) -> bool:
        return self.needs_outcomes and self.setup.roster.is_pending(*place)

    def _row(self, model: str, place: Place) -> Judged:
        setup = self.setup
        if self._is_pending(place):
            return NOT_IN_YET
        if setup.roster.doubt:
            return _DOUBTS[setup.roster.doubt]
        if (model, *place) not in self._figures:
            return self._why_absent(place)
        if self._lacks_a_part(place):
            return "The figure lacks a split or a group, of which no row could be evaluated."
        if not self.needs_outcomes and self._lacks_scores_unevenly(place):
            return "The share of rows without a score is not that of the baseline."
        judged = [model, setup.all_models[0]] if self.requirement.is_difference else [model]
        for name in judged:
            if (name, *place) in self._unfit:
                return self._unfit[name, *place]
        if self.requirement.end and setup.why_too_narrow:
            return setup.why_too_narrow
        if self.requirement.end and list(place) in setup.without_limits:
            return _TOO_FEW_SUBJECTS
        return self._figures[model, *place]

    @cached_property
    def _unfit(self) -> dict[tuple[str | None, ...], str]:
        """Why a figure can meet no gate, by model, split and group."""
        figures = where(self.evaluation.figures, measure=self.requirement.measure, scope="pooled")
        return {(f.model, f.split, f.group): f.why_unfit for f in figures if f.why_unfit}

    def _why_absent(self, place: Place) -> str:
        if place in self._lost:
            return "None of these rows could be evaluated: each has a missing value or no weight."
        if place[1] is not None and self.setup.roster.entry(*place) is None:
            return "No row here is known to be of this group, and some have a blank for it."
        if not self.needs_outcomes:
            return "There is no figure for these rows, or no baseline to set them against."
        return "There is no such figure for these rows."

    @cached_property
    def _lost(self) -> list[Place]:
        """The places that have rows as given, but none that this measure can use."""
        entries = self.setup.roster.entries
        if self.needs_outcomes:
            return [(entry.split, entry.group) for entry in entries if entry.status == "lost"]
        return [(entry.split, entry.group) for entry in entries if not entry.has_scores]

    def _lacks_scores_unevenly(self, place: Place) -> bool:
        (split, group), splits = place, self.setup.splits
        parts = splits.pooled if split == HELD_OUT and splits.pooled else [split]
        roster = self.setup.roster
        return any(roster.lacks_scores_unevenly((part, group), splits.baseline) for part in parts)

    def _lacks_a_part(self, place: Place) -> bool:
        """Return whether a split or group was lost whose rows would have been in this figure."""
        (split, group), splits = place, self.setup.splits
        rests_on: list[str | None] = [split]
        if split == HELD_OUT and splits.pooled:
            rests_on = [*splits.held_out]
        if not self.needs_outcomes:
            rests_on += splits.baseline
        # The other groups of a group's own column share no row with it.
        siblings = next((each for each in self.setup.groups.values() if group in each), [])
        return any(
            lost_split in rests_on and (lost_group == group or lost_group not in siblings)
            for lost_split, lost_group in self._lost
        )

    def _models(self) -> list[str]:
        every = self.setup.all_models
        models = every[1:] if self.requirement.is_difference else every
        if not models:
            raise InputError(_NO_DIFFERENCE)
        named = self.requirement.model
        if named is None:
            return models
        as_keys = {key: name for name, key in safe_names(every).items()}
        return [choose("model", named if named in every else as_keys.get(named, named), models)]

    def _require_figure(self, model: str) -> None:
        having = list(dict.fromkeys(key[0] for key in self._figures))
        if having and model not in having and not self.setup.roster.doubt:
            raise InputError(
                f"{quoted(model)} does not have this figure, as {listed(having)} has. To judge one "
                f"model, put its name first, as in "
                f"{having[0]}/{self.requirement.text.rpartition('/')[2]}."
            )

    @cached_property
    def _figures(self) -> dict[tuple[Any, ...], Estimate | Comparison]:
        """By model, split and group."""
        setup, requirement = self.setup, self.requirement
        if requirement.is_difference:
            first = setup.all_models[0]
            pairs = where(self.evaluation.comparisons, measure=requirement.measure, baseline=first)
            if not (pairs or setup.roster.doubt or self._lost):
                raise InputError(_NO_DIFFERENCE)
            return {(pair.model, pair.split, pair.group): pair for pair in pairs}
        by_place = defaultdict(list)
        for row in where(self.evaluation.figures, measure=requirement.measure, scope="pooled"):
            by_place[row.model, row.split, row.group].append(row)
        try:
            return {
                key: of_class(rows, setup, requirement.label, requirement.average)
                for key, rows in by_place.items()
            }
        except InputError as error:
            how = "A class is written as in recall[setosa], an average as in recall.macro."
            raise InputError(f"{error} {how}") from None

    def _places(self) -> list[Place]:
        """Return the places that the gate names or, if it names none, every held-out split."""
        setup, splits, named = self.setup, self.setup.splits, self.requirement.place
        judged: list[str | None] = [*splits.held_out] if splits.labels else [None]
        if not self.needs_outcomes:
            judged = [split for split in judged if split not in splits.baseline]
        wholes: list[Place] = [(split, None) for split in judged]
        if named is None:
            return wholes
        if not (splits.labels or setup.groups):
            raise InputError(
                f"There are no splits or groups. Pass {option('split')} or {option('by')}."
            )
        entries = [entry for entry in setup.roster.entries if entry.group and entry.split in judged]
        groups: list[Place] = [(entry.split, entry.group) for entry in entries]
        if named.casefold() == _EACH:
            return wholes + groups
        if named.casefold() == _LATEST:
            return self._latest()
        if named == HELD_OUT and HELD_OUT not in splits.labels and splits.labels:
            return self._held_out(wholes)
        names = [*splits.labels, *(label for labels in setup.groups.values() for label in labels)]
        try:
            name = choose("group", named, list(dict.fromkeys(names)))
        except InputError:
            advice = suggestion(named, names)
            raise InputError(f"There is no split or group {quoted(named)}. {advice}") from None
        whole: list[Place] = [(name, None)] if name in splits.labels else []
        # Where the group has no rows, they may be among those whose label is blank.
        blank = self._blank_beside(name)
        held = dict.fromkeys(split for split, group in groups if group in (name, blank))
        return whole + [(split, name) for split in held]

    def _blank_beside(self, group: str) -> str | None:
        """Return the label of the rows that are blank in this group's column."""
        for column, labels in self.setup.groups.items():
            if group in labels:
                return BLANK if len(self.setup.groups) == 1 else f"{column}={BLANK}"
        return None

    def _latest(self) -> list[Place]:
        splits = self.setup.splits
        if not splits.labels:
            raise InputError(
                f"Only a split can be the latest. Pass the periods as {option('split')}."
            )
        if splits.latest is None and splits.held_out:
            raise InputError(
                f"The order in time of {listed(splits.held_out, 4)} is not known. List them in "
                f"{option('split_order')}, or name the one to judge."
            )
        meant = (splits.latest, self.requirement.place)  # a split may itself be called latest
        return [(split, None) for split in splits.held_out if split in meant]

    def _held_out(self, each_split: list[Place]) -> list[Place]:
        splits = self.setup.splits
        if splits.pending and not self.needs_outcomes:  # the rows together would lack those
            return each_split
        lost = [split for split in splits.held_out if (split, None) in self._lost]
        if lost and not splits.pooled:  # at most one is left, which cannot stand for them all
            return [(split, None) for split in splits.held_out]
        return [(split_meant(self.setup, HELD_OUT), None)] if splits.held_out else []
