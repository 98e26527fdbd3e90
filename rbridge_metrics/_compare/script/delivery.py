"""Which of a script's predictions the port must equal.

The choice never looks at the port's predictions. Where the script's own do not settle it, we ask.
"""

from typing import NamedTuple

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.port import Match, Port
from rbridge_metrics._compare.script.predictions import Place, Prediction
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, in_words, option, quoted

_MOST_LISTED = 8


class Scope(NamedTuple):
    """The predictions that the user's `against` leaves to choose from."""

    predictions: list[Prediction]
    is_exact: bool = False  # it names values, and not just a model


class Delivery(NamedTuple):
    """What a script delivers for the port's rows. It has numbers, decisions, or both."""

    numbers: Match | None
    decisions: Match | None  # only if the port has classes
    covered: list[Match]  # all that say the same as those
    others: list[Prediction]  # one for each other thing that the script says of these rows

    @property
    def lead(self) -> Match:
        lead = self.numbers or self.decisions
        assert lead is not None
        return lead


def scope_of(trail: Trail, against: str, number: int) -> Scope:
    """`against` is a line, an R expression, or a model's name. `number` is its place, from 1."""
    every = list(trail.every())
    asked = [p for p in every if any(at.record.one("against") == number for at in p.put("asked"))]
    scored = [each for each in asked if each.rows.numeric_outputs]
    if len(scored) > 1 or len(asked) - len(scored) > 1:
        names = in_words([place.name for p in asked[:_MOST_LISTED] for place in p.put("asked")])
        raise InputError(f"{option('against', against)} holds {names}. Name one of them.")
    lines = {p: {str(p.line), *(str(at.record.line) for at in p.places)} for p in every}
    at_line = [p for p in every if against in lines[p]]
    labelled = [p for p in every if against in (p.label, p.label.partition(" (line")[0])]
    of_model = [p for p in every if p.models == {against}]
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
    return f"It has {_listed(shown)}."


def _listed(items: list[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:_MOST_LISTED], f"{len(items) - _MOST_LISTED:,} more"]
    return "; ".join(items)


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


def delivered(
    matches: list[Match], port: Port, scope: Scope, is_one_of_several: bool
) -> Delivery | None:
    """Return None if the script has nothing for the port's rows. Raises InputError if unclear."""
    chosen = _of_the_ports_rows([m for m in matches if m.prediction in scope.predictions])
    if not chosen:
        return None
    matches = list(dict.fromkeys([*chosen, *_of_the_ports_rows(matches)]))
    candidates = _candidates(matches)
    if not scope.is_exact:
        chosen = _candidates(_of_the_model(chosen, port.model, is_one_of_several))
    # `against` may name just the numbers, or just the decisions, of a port that has both.
    models = {name for match in chosen for name in match.prediction.models}
    related = [match for match in candidates if match.prediction.models & models]
    deciding = _with_classes(chosen) or _with_classes(related)
    numbers = decisions = None
    if port.rows.numeric_outputs or not deciding:
        numeric = _with_numbers(chosen) or _with_numbers(related)
        numbers = _the_one(numeric, matches, port) if numeric else None
    if deciding and ("predicted" in port.rows or numbers is None):
        decisions = _the_decisions(deciding, port)
    covered = [match for match in matches if _is_covered(match, numbers, decisions, port.rows)]
    left = [match for match in candidates if match not in covered]
    others = [group[0].prediction for group in _groups(left, matches, port.rows)]
    return Delivery(numbers, decisions, covered, others)


def _is_covered(match: Match, numbers: Match | None, decisions: Match | None, port: Rows) -> bool:
    prediction = match.prediction
    if not prediction.rows.numeric_outputs:
        is_decided_alike = decisions is not None and _decide_alike(decisions, match)
        return is_decided_alike or (numbers is not None and _say_the_same(numbers, match, port))
    if numbers is not None:
        return _say_the_same(numbers, match, port)
    # Classes do not prove the numbers from which they were cut, if those are written too.
    assert decisions is not None
    return not prediction.put("written") and _say_the_same(decisions, match, port)


def _with_numbers(matches: list[Match]) -> list[Match]:
    return [match for match in matches if match.prediction.rows.numeric_outputs]


def _with_classes(matches: list[Match]) -> list[Match]:
    """A model may return classes with its probabilities, and the script take only the latter."""
    classed = [match for match in matches if "predicted" in match.prediction.rows]
    return [
        match
        for match in classed
        if not match.prediction.places or any(at.may_hold_classes for at in match.prediction.places)
    ]


def _the_one(candidates: list[Match], matches: list[Match], port: Port) -> Match:
    leads = [group[0] for group in _groups(candidates, matches, port.rows)]
    if len(leads) > 1:
        raise InputError(_which_is_meant(port, leads))
    return leads[0]


def _the_decisions(deciding: list[Match], port: Port) -> Match:
    """Of classes at several cut-offs, those that are written, or those at the port's threshold."""
    deciding = [
        match
        for match in deciding
        if any(place.may_hold_classes for place in match.prediction.put("written"))
    ] or deciding
    if port.threshold is not None:
        at_it = [match for match in deciding if match.prediction.is_cut_at(port.threshold)]
        deciding = at_it or deciding
    distinct: list[Match] = []
    for match in sorted(deciding, key=lambda m: (m.has_same_rows, m.prediction.line), reverse=True):
        if not any(_decide_alike(match, other) for other in distinct):
            distinct.append(match)
    if len(distinct) > 1:
        raise InputError(_which_is_meant(port, distinct))
    return distinct[0]


def _decide_alike(one: Match, other: Match) -> bool:
    first, second = one.shared_with(other)
    return bool(len(first)) and relations.are_relabelled(first["predicted"], second["predicted"])


def _groups(candidates: list[Match], matches: list[Match], port: Rows) -> list[list[Match]]:
    """Return those that say the same, each group with its lead first."""
    groups = []
    while candidates:
        best = max(candidates, key=lambda match: _rank(match, candidates, port))
        same = [match for match in candidates if _say_the_same(best, match, port)]
        # A model's own answer stands in for its logits, where only those were kept.
        roots = [m for m in matches if any(m.prediction in s.prediction.roots for s in same)]
        roots = [root for root in roots if all(_say_the_same(root, s, port) for s in same)]
        lead = max([*same, *roots], key=lambda match: _rank(match, same, port))
        groups.append([lead, *same])
        candidates = [match for match in candidates if match not in same]
    return groups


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


def _of_the_model(matches: list[Match], name: str, is_one_of_several: bool) -> list[Match]:
    """The port's name may tell which model it is of, but never which form of its predictions."""
    models = {name}
    for match in matches:
        variable = _variable_of(match.prediction) or ""
        if is_one_of_several and name in (variable, variable.rpartition("$")[2]):
            models |= match.prediction.models
    return [match for match in matches if match.prediction.models & models] or matches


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
        int((match.places >= 0).sum()),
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
    has_as_many_rows = len(lead.prediction.rows) == len(other.prediction.rows)
    if has_as_many_rows and len(lead.complete) != len(other.complete):  # one withholds some
        return False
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
    if not (one.numeric_outputs or two.numeric_outputs):
        return _decide_alike(lead, other)
    scored, called = (one, two) if one.numeric_outputs else (two, one)
    if "predicted" in scored and relations.are_relabelled(scored["predicted"], called["predicted"]):
        return True
    if "value" in scored:
        return relations.direction(relations.as_numbers(called["predicted"]), scored["value"]) != 0
    likeliest = scored.with_columns(predicted=None).classes() if scored.probabilities else None
    return likeliest is not None and relations.follows(called["predicted"], likeliest)


def _which_is_meant(port: Port, leads: list[Match]) -> str:
    whose = f"the port's {quoted(port.name)}" if port.name else "the port"
    predictions = sorted((lead.prediction for lead in leads), key=lambda each: each.line)
    answers = [_variable_of(each) or _last_line_of(each) for each in predictions]
    choices = [
        f"{option('against', answer if answers.count(answer) == 1 else each.label)} "
        f"for {described(each)}"
        for each, answer in zip(predictions, answers, strict=True)
    ]
    question = (
        f"Which predictions must {whose} equal? The script has several for its rows that differ. "
        f"Pass {_listed(choices)}; or any other R expression."
    )
    if not len(leads[0].shared_with(leads[1])[0]):
        question += (
            f" If the port has several sets of rows, name their column in {option('split')}."
        )
    return question


def _last_line_of(prediction: Prediction) -> int:
    return max((place.record.line for place in prediction.places), default=prediction.line)
