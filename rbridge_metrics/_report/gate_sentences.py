"""The lines of a verdict, which say what is missed, by whom and where.

Gates that differ only in their model or their rows share a sentence.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._phrases import capitalised, in_words, quoted
from rbridge_metrics._report.conditions import (
    Condition,
    condition_of,
    is_any_in_each_period,
    value_range,
)
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_place, gate_value
from rbridge_metrics._results.records import Gate
from rbridge_metrics._results.requirement import meets
from rbridge_metrics._sentences import say, sentences_in_order

_MOST_NAMED = 4  # values or places in one sentence
_LONGEST_CLAUSES = 170  # characters in all, beyond which the cases are only counted
_MOST_LINES = 5  # further requirements are only named
_MOST_IN_BRIEF = 6  # and any beyond those are counted


class VerdictLine(NamedTuple):
    text: str
    light: str = ""  # of a requirement that is missed


class SharedSplit(NamedTuple):
    """The split that gates in several places share, if any. It is said once, after them all."""

    split: str | None
    gates: list[Gate]  # without it

    @classmethod
    def of(cls, gates: list[Gate]) -> "SharedSplit":
        splits = {gate.split for gate in gates}
        if len(splits) > 1 or len(_places(gates)) < 2:
            return cls(None, gates)
        return cls(splits.pop(), [gate._replace(split=None) for gate in gates])

    def after(self, view: Selection, places: str) -> str:
        if self.split is None:
            return places
        return say("place.within", groups=places, split=view.split_name(self.split))


def about_failures(view: Selection, gates: list[Gate]) -> Iterator[VerdictLine]:
    """Yield a line for each of the first few requirements that are missed, and name the rest."""
    red = where(gates, light="red")
    warnings = _by_requirement(view, where(gates, light="amber"))
    # A warning adds nothing if each of its figures fails a requirement too.
    failing = {_figure_of(view, gate) for gate in red}
    batches = _by_requirement(view, red) + [
        batch for batch in warnings if not failing >= {_figure_of(view, gate) for gate in batch}
    ]
    said: set[str] = set()
    in_full = _MOST_LINES + 1 if len(batches) == _MOST_LINES + 1 else _MOST_LINES
    for batch in batches[:in_full]:
        shared = distinct(batch, "note")  # if they differ, each is about its own gate's value
        notes = [note for note in shared if note not in said and not shared[1:]]
        if shared[1:] and where(batch, has_margin=True):
            notes = [say("requirement.with_margin")]
        elif shared and not notes and _is_unjudged(view, batch[0]):
            notes = [say("requirement.same_reason")]
        said.update(notes)
        said_of_it = sentences_in_order(
            _about_one(view, batch),
            *notes,
            _about_estimate(view, batch),
            _which_grades(view, batch),
        )
        yield VerdictLine(said_of_it, batch[0].light)
    rest = [gate for batch in batches[in_full:] for gate in batch]
    for light in ("red", "amber"):
        if others := where(rest, light=light):
            yield VerdictLine(say("requirement.others", names=in_brief(view, others)), light)


def _figure_of(view: Selection, gate: Gate) -> tuple[object, ...]:
    """Return what tells the value that a gate judges, and the side that it bounds, from others."""
    condition = condition_of(view, gate)
    place = (gate.model, gate.split, gate.group, gate.label, gate.horizon)
    return condition.subject, condition.operator[0], *place


def in_brief(view: Selection, gates: list[Gate], in_detail: bool = False) -> str:
    """Return what these gates require, as in `AUC at least 0.7; O:E ratio at most 1.2`.

    Their rows are named unless they are all that the requirement applies to by default.
    `in_detail` adds their models, and how far their intervals reach.
    """
    batches = [
        batch
        for requirement in distinct(gates, "requirement")
        for batch in _in_same_places(where(gates, requirement=requirement), "model")
    ]
    by_scope = defaultdict[tuple[tuple[str, str], ...], list[Condition]](list)
    for own in batches:
        requirement = own[0].requirement
        models = distinct(own, "model")
        is_at_all = len(distinct(own, "horizon")) == len(view.setup.horizons)
        condition = condition_of(view, own[0])
        judged = [
            gate
            for gate in where(view.evaluation.gates, requirement=requirement)
            if gate.met is not None
        ]
        are_all = len(models) == len(view.setup.all_models)
        needs_no_model = condition.names_its_model or (are_all and not in_detail)
        is_in_some = bool(_places(judged) - _places(own))
        is_of_some_classes = len(distinct(own, "label")) < len(distinct(judged, "label"))
        rows = _rows_of(view, own) if condition.names_a_place or is_in_some else ""
        if condition.is_in_each_group and distinct(own, "group") and not is_in_some:
            groups = view.say("place.each_group", has_splits=len(distinct(own, "split")) > 1)
            rows = SharedSplit.of(own).after(view, groups)
        scope = {
            "subject": condition.subject,
            "models": "" if needs_no_model else view.whose(models),
            "classes": classes_of(own) if is_of_some_classes else "",
            "rows": rows,
            "horizons": "" if is_at_all else horizons_of(view, own),
            "values": _farthest_limit(view, own) if in_detail else "",
        }
        by_scope[tuple(scope.items())].append(condition)
    texts = [
        say("requirement.in_brief", condition=text, **dict(scope))
        for scope, conditions in by_scope.items()
        for text in _as_ranges(conditions)
    ]
    if len(texts) > _MOST_IN_BRIEF + 1:
        texts[_MOST_IN_BRIEF:] = [f"and {len(texts) - _MOST_IN_BRIEF:,} more"]
    return "; ".join(texts)


def _farthest_limit(view: Selection, gates: list[Gate]) -> str:
    """Return how far the intervals of gates that are met reach beyond what they require."""
    required = condition_of(view, gates[0]).limit
    farthest = max(gates, key=lambda gate: abs(present(gate.failing_limit) - required))
    # It is named by what tells it from the other gates.
    names = {
        "model": quoted(farthest.model),
        "label": f"the class {quoted(farthest.label)}",
        "group": farthest.group and quoted(_name_of_group(view, farthest)),
        "split": farthest.split and view.split_name(farthest.split),
        "horizon": farthest.horizon and view.duration(farthest.horizon),
    }
    varying = [key for key in names if len({getattr(gate, key) for gate in gates}) > 1]
    return say(
        "requirement.reaches",
        limit=digits.against(present(farthest.failing_limit), required),
        count=len(gates),
        whose=[names[key] or view.words.fill("all {rows}") for key in varying],
    )


def _as_ranges(conditions: list[Condition]) -> list[str]:
    """Return the texts of conditions on one figure. A lower and an upper bound share one."""
    by_operator = {condition.operator: condition for condition in conditions}
    if len(conditions) == 2 and by_operator.keys() == {">=", "<="}:
        lowest, highest = by_operator[">="], by_operator["<="]
        ends = {"lowest": lowest.limit_text, "highest": highest.limit_text}
        return [say("requirement.between", subject=lowest.subject, **ends)]
    return distinct(conditions, "text")


def _places(gates: list[Gate]) -> set[tuple[str | None, str | None]]:
    return {(gate.split, gate.group) for gate in gates}


def _is_unjudged(view: Selection, gate: Gate) -> bool:
    """Return whether a gate failed by its note, and not by its value, which may seem to meet it."""
    condition = condition_of(view, gate)
    return bool(gate.note) and (
        np.isnan(gate.value) or meets(gate.value, condition.operator, condition.limit)
    )


def _by_requirement(view: Selection, gates: list[Gate]) -> list[list[Gate]]:
    """Return the gates in batches that can share a sentence."""
    alike = defaultdict[object, list[Gate]](list)
    for gate in gates:
        why_unjudged = gate.note if _is_unjudged(view, gate) else None
        alike[gate.requirement, gate.light, why_unjudged].append(gate)
    return list(alike.values())


def _in_same_places(gates: list[Gate], key: str) -> list[list[Gate]]:
    """Return the gates in batches, in which every model, or every horizon, has the same places."""
    alike = defaultdict[object, list[Gate]](list)
    for label in dict.fromkeys(getattr(gate, key) for gate in gates):
        own = where(gates, **{key: label})
        rest = ("split", "group", "label", *(["model"] if key == "horizon" else []))
        alike[frozenset(map(attrgetter(*rest), own))] += own
    return list(alike.values())


def _about_one(view: Selection, gates: list[Gate]) -> str:
    """Return the sentence on one requirement, for the models and rows that miss it."""
    condition = condition_of(view, gates[0])
    # The note on an only gate has both its limit and what that was widened to.
    is_unjudged = _is_unjudged(view, gates[0]) or (len(gates) == 1 and gates[0].has_margin)
    # Beside a gate on other rows, a second limit on one measure would seem to contradict it.
    of_measure = where(view.evaluation.gates, measure=gates[0].measure)
    has_others = any(condition_of(view, gate).names_a_place for gate in of_measure)
    return view.say(
        "requirement.not_shown" if is_unjudged else "requirement.fails",
        is_withheld=gates[0].is_withheld,
        is_in_each=has_others and is_any_in_each_period(view, gates),
        subject=capitalised(condition.the_subject),
        must="must" if gates[0].light == "red" else "should",
        bound=condition.bound,
        clauses=_clauses(view, gates, with_values=not is_unjudged),
    )


def _about_estimate(view: Selection, gates: list[Gate]) -> str:
    """Return the difference itself, where an only gate is on its confidence limit."""
    gate, *others = gates
    if others or not (gate.baseline and condition_of(view, gate).end):
        return ""
    keys = ("model", "baseline", "measure", "split", "group", "horizon")
    pairs = where(view.evaluation.comparisons, **{key: getattr(gate, key) for key in keys})
    is_known = bool(pairs) and abs(pairs[0].difference) > 0
    return say("requirement.difference", value=pairs[0].difference) if is_known else ""


def _which_grades(view: Selection, gates: list[Gate]) -> str:
    """Return the grades that an only gate has counted, unless some are withheld."""
    gate, *others = gates
    if others or gate.group or not condition_of(view, gate).is_a_count or view.setup.horizons:
        return ""
    rows = view.rows("grades", gate.model, split=gate.split)
    grades = [row.grade for row in rows if row.p_adjusted < 1 - view.setup.conf_level]
    are_all_known = len(grades) == gate.value and view.setup.has_grades(gate.model)
    return say("requirement.grades", grades=grades) if grades and are_all_known else ""


def _clauses(view: Selection, gates: list[Gate], with_values: bool) -> list[str]:
    """Return the fullest account of some gates that is short: each value with its place, their
    range for each model and horizon, or their range with a count.
    """
    if with_values and len(gates) <= _MOST_NAMED:
        return _each_value(view, gates)

    by_horizon = _in_same_places(gates, "horizon")
    clauses = [
        say(
            "requirement.clause",
            values=value_range(batch) if with_values else "",
            models=view.whose(distinct(batch, "model"), is_denied=not with_values),
            place=sentences_in_order(classes_of(batch), place_of(view, batch)),
        )
        for of_horizons in by_horizon
        for batch in _in_same_places(of_horizons, "model")
    ]
    if len(clauses) == 1 or sum(map(len, clauses)) <= _LONGEST_CLAUSES:
        return clauses
    of_one_split = [gate for gate in gates if not view.is_all_held_out(gate.split)]
    counted = view.say(
        "requirement.counted",
        values=value_range(gates) if with_values else "",
        cases=len(gates),
        models=len(distinct(gates, "model")),
        splits=len(distinct(of_one_split, "split")),
        groups=len(distinct(gates, "group")),
        has_totals=bool(where(gates, group=None)),
        classes=len(distinct(gates, "label")),
        horizons=len(distinct(gates, "horizon")),
    )
    return [counted]


def _each_value(view: Selection, gates: list[Gate]) -> list[str]:
    """Return a clause for each place, with its values. A split that all share comes last."""
    shared = SharedSplit.of(gates)
    by_place = _values_by_place(view, shared.gates)
    *first, last = (
        sentences_in_order(in_words(values), place) for place, values in by_place.items()
    )
    return [*first, shared.after(view, last)]


def classes_of(gates: list[Gate]) -> str:
    """Return the classes of gates that are on each, or else nothing."""
    labels = distinct(gates, "label")
    return say("place.classes", labels=labels, most=2 * _MOST_NAMED) if labels else ""


def _values_by_place(view: Selection, gates: list[Gate]) -> dict[str, list[str]]:
    values = defaultdict[str, list[str]](list)
    for gate in gates:
        rows = _rows_of(view, [gate]) or ("overall" if distinct(gates, "group") else "")
        place = sentences_in_order(classes_of([gate]), rows, horizons_of(view, [gate]))
        is_named = view.named(gate.model) and not condition_of(view, gate).names_its_model
        # One model of several classes is named with the first.
        is_same_model = bool(values and gate.label) and len(distinct(gates, "model")) == 1
        model = gate.model if is_named and not is_same_model else ""
        values[place].append(
            say(
                "requirement.value", value=gate_value(gate), has_margin=gate.has_margin, model=model
            )
        )
    return dict(values)


def place_of(view: Selection, gates: list[Gate]) -> str:
    """Return where and when these gates apply, as in `in "north" in "2024" at 3 years`."""
    return sentences_in_order(_rows_of(view, gates), horizons_of(view, gates))


def horizons_of(view: Selection, gates: list[Gate]) -> str:
    """Return the horizons of these gates, or nothing unless the evaluation has several."""
    horizons = sorted(distinct(gates, "horizon"))
    if not (view.setup.horizons and horizons):
        return ""
    if len(horizons) <= _MOST_NAMED + 1:
        return f"at {view.duration(*horizons)}"
    return say("place.some_horizons", count=len(horizons), of=len(view.setup.horizons))


def _rows_of(view: Selection, gates: list[Gate]) -> str:
    """Return the rows that these gates apply to, or nothing for all rows."""
    in_parts = [gate for gate in gates if gate.split or gate.group]
    if not in_parts:
        return ""
    if len(in_parts) < len(gates):
        return say("place.overall_and", others=_rows_of(view, in_parts))

    places = list(dict.fromkeys(_name_of_place(view, gate) for gate in gates))
    if (shared := SharedSplit.of(gates)).split:
        return shared.after(view, _rows_of(view, shared.gates))
    if len(places) <= _MOST_NAMED:
        return say("place.few", places=places)
    together = [gate for gate in gates if view.is_all_held_out(gate.split)]
    if apart := [gate for gate in gates if together and not view.is_all_held_out(gate.split)]:
        return f"{_rows_of(view, together)}, and {_rows_of(view, apart)}"
    in_groups = [gate for gate in gates if gate.group]
    if not in_groups:
        are_all = len(places) == len(view.setup.splits.held_out)
        return view.say("place.many_splits", count=len(places), are_all=are_all)

    groups = list(dict.fromkeys(_name_of_group(view, gate) for gate in in_groups))
    cells = {(gate.split, gate.group) for gate in in_groups}
    return view.say(
        "place.many_groups",
        whole_splits=_rows_of(view, where(gates, group=None)),
        groups=groups,
        splits=_rows_of(view, [gate._replace(group=None) for gate in in_groups]),
        splits_vary=len(cells) < len(groups) * len(distinct(in_groups, "split")),
    )


def _name_of_group(view: Selection, gate: Gate) -> str:
    return gate_place(gate._replace(split=None), view.setup)


def _name_of_place(view: Selection, gate: Gate) -> str:
    names = []
    if gate.group:
        names.append(quoted(_name_of_group(view, gate)))
    if gate.split:
        names.append(view.split_name(gate.split))
    return " in ".join(names)
