"""The sentences of a verdict that say which requirements are met, for whom and where.

Gates that differ only in their model or their rows share a sentence.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._phrases import capitalised, quoted
from rbridge_metrics._report.conditions import condition_of, value_range
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_place, gate_value
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say, sentences_in_order

_MOST_NAMED = 4  # values or places in one sentence
_MOST_SENTENCES = 4  # further requirements are only named


def about_requirements(view: Selection, gates: list[Gate]) -> Iterator[str]:
    """Yield a sentence for each of the first few requirements, and then list the rest by light."""
    batches = _by_requirement(gates)
    for batch in batches[:_MOST_SENTENCES]:
        yield _about_one(view, batch)
    rest = [gate for batch in batches[_MOST_SENTENCES:] for gate in batch]
    for light in ("red", "amber", "green"):
        names = dict.fromkeys(_in_brief(view, gate) for gate in where(rest, light=light))
        if names:
            yield say("requirement.others", light=light, names=list(names))


def _by_requirement(gates: list[Gate]) -> list[list[Gate]]:
    """Return the gates in batches that can share a sentence."""
    alike = defaultdict[object, list[Gate]](list)
    for gate in gates:
        why_unjudged = gate.note if np.isnan(gate.value) else None
        alike[gate.requirement, gate.light, why_unjudged].append(gate)
    batches = list(alike.values())
    for key in ("horizon", "model"):
        batches = [part for batch in batches for part in _in_same_places(batch, key)]
    return batches


def _in_same_places(gates: list[Gate], key: str) -> list[list[Gate]]:
    """Split gates that are too many to list, so that in each batch every model, or every horizon,
    has the same places.
    """
    if len(gates) <= _MOST_NAMED:
        return [gates]
    alike = defaultdict[object, list[Gate]](list)
    for label in dict.fromkeys(getattr(gate, key) for gate in gates):
        own = where(gates, **{key: label})
        rest = ("split", "group", "model") if key == "horizon" else ("split", "group")
        alike[frozenset(map(attrgetter(*rest), own))] += own
    return list(alike.values())


def _in_brief(view: Selection, gate: Gate) -> str:
    text = condition_of(view, gate).text
    if gate.group and not gate.met:
        text = f"{text} in {quoted(gate.group)}"
    return sentences_in_order(text, horizons_of(view, [gate]))


def _about_one(view: Selection, gates: list[Gate]) -> str:
    """Return the sentence on one requirement, for the models and rows where it has one light."""
    condition = condition_of(view, gates[0])
    light = gates[0].light
    notes = distinct(gates, "note")[:2]
    if light == "green":
        key = "requirement.met"
    elif notes and all(np.isnan(gate.value) for gate in gates):
        key = "requirement.not_shown"
    elif len(gates) > _MOST_NAMED:
        key = "requirement.fails_often"
    else:
        key = "requirement.fails"
    sentence = say(
        key,
        subject=capitalised(condition.the_subject),
        must="must" if light == "red" else "should",
        bound=condition.bound,
        models=view.whose(distinct(gates, "model")),
        place=place_of(view, gates),
        has_values=not np.isnan(gates[0].value),
        value_range=value_range(gates),
        values_by_place=_values_by_place(view, gates[:_MOST_NAMED]),
    )
    return sentences_in_order(sentence, *notes)


def _values_by_place(view: Selection, gates: list[Gate]) -> dict[str, list[str]]:
    values = defaultdict[str, list[str]](list)
    for gate in gates:
        rows = _rows_of(view, [gate]) or ("overall" if distinct(gates, "group") else "")
        place = sentences_in_order(rows, horizons_of(view, [gate]))
        model = view.named(gate.model)
        values[place].append(say("requirement.value", value=gate_value(gate), model=model))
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


def where_all_is_met(view: Selection) -> Iterator[str]:
    """Yield the good news of a failing verdict: the models and the splits that fail nothing."""
    gates = view.evaluation.gates
    failing_models = distinct(where(gates, met=False), "model")
    models = [model for model in distinct(gates, "model") if model not in failing_models]
    if models:
        is_any_pending = bool(where(gates, light="pending"))
        yield say("requirement.all_met_by", models=models, is_any_pending=is_any_pending)

    unsettled_splits = distinct([gate for gate in gates if not gate.met], "split")  # pending too
    splits = [split for split in distinct(gates, "split") if split not in unsettled_splits]
    if len(splits) > 2:  # they are then counted, and the held-out rows together are no further one
        splits = [split for split in splits if not view.is_all_held_out(split)]
    if splits:
        requirements = set(distinct(gates, "requirement"))
        all_apply = all(
            set(distinct(where(gates, split=split), "requirement")) == requirements
            for split in splits
        )
        names = [view.split_name(split) for split in splits]
        others_fail = not all(map(view.is_all_held_out, unsettled_splits))
        yield view.say(
            "requirement.all_met_in", splits=names, all_apply=all_apply, others_fail=others_fail
        )
