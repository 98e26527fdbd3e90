"""Which of a script's predictions the port must equal, and which of them it leaves uncovered.

The choice never looks at the port's predictions. Where the script's own do not settle it, we ask.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.port import Match, Port
from rbridge_metrics._compare.script.predictions import Place, Prediction, Trail
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._errors import InputError, counted, in_words, option, quoted

_MOST_LISTED = 8


class Scope(NamedTuple):
    """The predictions that the user's `against` leaves to choose from."""

    predictions: list[Prediction]
    is_exact: bool = False  # it names values, and not just a model


class Delivery(NamedTuple):
    """Predictions that all say the same of the port's rows."""

    lead: Match  # the one that is compared
    matches: list[Match]
    of_other_models: list[Prediction]  # what else the script delivers for these rows


def scope_of(trail: Trail, against: str, number: int) -> Scope:
    """`against` is a line, an R expression, or a model's name. `number` is its place, from 1."""
    every = list(trail.every())
    asked = [p for p in every if any(at.record.one("against") == number for at in p.put("asked"))]
    if len(asked) > 1:
        names = in_words([place.name for p in asked[:_MOST_LISTED] for place in p.put("asked")])
        raise InputError(f"{option('against', against)} holds {names}. Name one of them.")
    lines = {p: {str(p.line), *(str(at.record.line) for at in p.places)} for p in every}
    at_line = [p for p in every if against == str(p.line)]
    at_line = at_line or [p for p in every if against in lines[p]]
    labelled = [p for p in every if against in (p.label, p.label.partition(" (line")[0])]
    of_model = [p for p in every if {root.name for root in p.roots} == {against}]
    if exact := asked or at_line:
        return Scope(exact, is_exact=True)
    if of_model or labelled:
        return Scope(of_model or labelled, is_exact=not of_model)
    refusal = trail.recording.refusals[number - 1]
    reason = f"R says of it: {refusal.rstrip('.')}" if refusal else "It has no value for each row"
    raise InputError(
        f"{option('against')} is {quoted(against)}, which is neither the name nor the line of any "
        f"predictions. {reason}. {what_r_made(every)}"
    )


def what_r_made(predictions: list[Prediction]) -> str:
    own = [p for p in predictions if p.origin not in ("given", "held") or p.places]
    if not own:
        return "No predictions of a model were found in it."
    shown = [f"{described(p)}, with {counted(len(p.rows), 'row')}" for p in own]
    if len(shown) > _MOST_LISTED:
        shown[_MOST_LISTED:] = [f"{len(shown) - _MOST_LISTED:,} more"]
    return f"It has {'; '.join(shown)}."


def described(prediction: Prediction) -> str:
    """Return its label with where the script put it, as in `fit (line 3), written at line 9`."""
    said = [prediction.label]
    if (variable := _variable_of(prediction)) not in (None, prediction.name):
        said.append(f"in {variable}")
    for how in ("evaluated", "written"):
        for place in prediction.put(how)[:1]:
            said.append(f"{how} at line {place.record.line}")
    return ", ".join(said)


def _variable_of(prediction: Prediction) -> str | None:
    places = [*prediction.put("asked"), *(at for at in prediction.put("kept") if not at.depth)]
    return places[0].name if places else None


def delivered(matches: list[Match], port: Port, scope: Scope) -> Delivery:
    """Return what the script delivers for the port's rows. Raises InputError if it is unclear."""
    matches = _of_the_ports_rows(matches)
    of_the_model = _of_the_model(matches, port.model)
    candidates = matches if scope.is_exact else _candidates(of_the_model)
    lead = _lead_of(candidates, matches, port.rows)
    if not all(_say_the_same(lead, other, port.rows) for other in candidates):
        raise InputError(_which_is_meant(port, _one_of_each(candidates, matches, port.rows)))
    named = [match.prediction for match in of_the_model]
    others = [m.prediction for m in _candidates(matches) if m.prediction not in named]
    return Delivery(lead, [m for m in matches if _say_the_same(lead, m, port.rows)], others)


def _lead_of(candidates: list[Match], matches: list[Match], port: Rows) -> Match:
    """A model's own answer stands in for its logits, where only those were kept."""
    roots = [m for m in matches if any(m.prediction in c.prediction.roots for c in candidates)]
    roots = [m for m in roots if all(_say_the_same(m, c, port) for c in candidates)]
    return max([*candidates, *roots], key=lambda match: _rank(match, candidates, port))


def _one_of_each(candidates: list[Match], matches: list[Match], port: Rows) -> list[Prediction]:
    """Return one prediction for each group of candidates that say the same."""
    leads = []
    while candidates:
        first = _lead_of(candidates, [], port)
        same = [match for match in candidates if _say_the_same(first, match, port)]
        leads.append(_lead_of(same, matches, port).prediction)
        candidates = [match for match in candidates if match not in same]
    return sorted(leads, key=lambda prediction: prediction.line)


def _of_the_ports_rows(matches: list[Match]) -> list[Match]:
    """Other rows may be as many as the port's, or have the same row names, by chance."""
    matches = [m for m in matches if not m.other_outcomes] or matches
    if not any(m.has_same_rows for m in matches):
        return matches
    return [
        match
        for match in matches
        if match.has_same_rows or match.prediction.rows.has_truth or "id" in match.prediction.rows
    ]


def _of_the_model(matches: list[Match], name: str) -> list[Match]:
    """The port's name may tell which model it is of, but never which form of its predictions."""
    named = [
        m.prediction for m in matches if name in (m.prediction.name, _variable_of(m.prediction))
    ]
    roots = {root for prediction in named for root in prediction.roots}
    roots |= {root for match in matches for root in match.prediction.roots if root.name == name}
    return [match for match in matches if roots & {*match.prediction.roots}] or matches


def _candidates(matches: list[Match]) -> list[Match]:
    """Return those that are written, evaluated or left in a variable, or else the next best.

    A function's variables count only if the code that called it has none for these rows.
    """
    given = [m for m in matches if m.prediction.origin == "given"]
    own = [m for m in matches if not any(root.is_made_of_the_port for root in m.prediction.roots)]
    outermost = min((at.depth for m in own for at in m.prediction.put("kept")), default=0)

    def delivers(place: Place) -> bool:
        return place.how != "paired" and (place.how != "kept" or place.depth == outermost)

    delivering = [m for m in own if any(map(delivers, m.prediction.places))]
    paired = [m for m in own if m.prediction.put("paired")]
    predicted = [m for m in own if m.prediction.origin == "predicted"]
    held = [m for m in own if m.prediction.origin != "derived"]
    return delivering or paired or predicted or given or held or matches


def _rank(match: Match, candidates: list[Match], port: Rows) -> tuple[object, ...]:
    """Of several forms of one prediction, that which a reader of the script's results would get."""
    prediction, rows = match.prediction, match.prediction.rows
    is_on_final_scale = "value" not in rows or relations.is_probability(rows["value"])
    if "value" in rows and not port.levels and "time" not in port:
        pairs = (match.shared_with(other) for other in candidates if other is not match)
        is_on_final_scale = not any(
            relations.becomes(own["value"], other["value"], relations.TO_AMOUNT)
            for own, other in pairs
        )
    return (
        len(rows.numeric_outputs) == len(port.numeric_outputs),
        bool(rows.numeric_outputs),
        bool(prediction.put("asked")),
        bool(prediction.put("written")),
        is_on_final_scale,
        match.has_same_rows,
        bool(prediction.put("evaluated")),
        prediction.record.number if prediction.record else 0,
    )


def _say_the_same(lead: Match, other: Match, port: Rows) -> bool:
    """Return whether the other is the lead on another scale, or the classes that follow from it."""
    one, two = lead.shared_with(other)
    if lead is other or not len(one):
        return lead is other
    if one.numeric_outputs and two.numeric_outputs:
        is_of_amounts = not port.levels and "time" not in port
        changes = relations.TO_AMOUNT if is_of_amounts else relations.TO_PROBABILITY
        if one.probabilities and two.probabilities:
            return all(one.has_values(two[name]) for name in two.probabilities)
        if one.probabilities or two.probabilities:
            many, single = (one, two["value"]) if one.probabilities else (two, one["value"])
            highest = many.frame[many.probabilities].max(axis=1).to_numpy()
            return many.has_values(single) or relations.are_alike(highest, single)
        a, b = one["value"], two["value"]
        is_on_a_scale = relations.becomes(a, b, changes) or relations.becomes(b, a, changes)
        return relations.are_alike(a, b) or is_on_a_scale
    scored, called = (one, two) if one.numeric_outputs else (two, one)
    if "predicted" in scored and relations.are_relabelled(scored["predicted"], called["predicted"]):
        return True
    if "value" in scored:
        return relations.direction(relations.as_numbers(called["predicted"]), scored["value"]) != 0
    likeliest = scored.with_columns(predicted=None).classes() if scored.probabilities else None
    return likeliest is not None and relations.follows(called["predicted"], likeliest)


def _which_is_meant(port: Port, candidates: list[Prediction]) -> str:
    last = max(candidates, key=lambda p: (bool(p.put("written")), p.line))
    example = option("against", _variable_of(last) or last.line)
    whose = f"the port's {quoted(port.name)}" if port.name else "the port"
    return (
        f"Which predictions must {whose} equal? The script has several for its rows that differ. "
        f"{what_r_made(candidates)} Name a variable, an R expression, a model or a line, as in "
        f"{example}."
    )


@dataclass(frozen=True)
class Coverage:
    """The script's held-out predictions, against those that the port was compared with."""

    trail: Trail
    deliveries: list[Delivery]

    @property
    def covered(self) -> list[Prediction]:
        predictions = (m.prediction for delivery in self.deliveries for m in delivery.matches)
        return list(dict.fromkeys(root for each in predictions for root in each.roots))

    def uncovered(self) -> Iterator[Prediction]:
        """Yield the roots that were evaluated or written, and that nothing was compared with."""
        covered, roots = self.covered, dict[Prediction, None]()
        passed_over = [each for delivery in self.deliveries for each in delivery.of_other_models]
        for prediction in self.trail.every():
            has_an_outcome = bool(prediction.places) and prediction.rows.has_truth
            if prediction.put("written") or has_an_outcome or prediction in passed_over:
                roots |= dict.fromkeys(prediction.roots)
        for root in roots:
            is_held_out = root.origin in ("predicted", "derived") and not root.is_training
            if is_held_out and not any(_is_part_of(root.rows, known.rows) for known in covered):
                yield root

    def later_forms(self) -> list[Prediction]:
        """Return what the script goes on to make of the compared predictions, and delivers."""
        same = [m.prediction for delivery in self.deliveries for m in delivery.matches]
        return [
            each
            for each in self.trail.every()
            if each.put("written", "evaluated") and each not in same and "value" in each.rows
            if any(parent in same for parent in each.parents)
        ]


def _is_part_of(rows: Rows, whole: Rows) -> bool:
    if rows is whole:
        return True
    shared = [name for name in rows.numeric_outputs if name in whole]
    return bool(shared) and all(np.isin(rows[name], whole[name]).all() for name in shared)
