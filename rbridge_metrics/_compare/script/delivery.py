"""Chooses which of a script's predictions the port must equal.

The choice never looks at the port's predictions, since any port could then find some set to
equal. It goes in four steps:

1. Keep the sets that `against` allows, and that are of the port's rows. Sets with other outcomes
   are kept only if there are no better ones, so that the verdict can say that the outcomes differ.
2. If a model of the script has the name of the port's, keep only its sets.
3. The *candidates* are those that the script delivers: it writes them to a file, gives them to an
   evaluation function, or leaves them in a variable. `_candidates` has what stands in without any.
4. Group the candidates that say the same, such as a probability, its logit and its classes. If
   one group is left, its lead is chosen. If several are, we ask.

A variable, an expression, a line or a label in `against` names the set itself, and skips the second
and third steps. A port that has both numbers and classes gets a choice for each. Of several sets of
classes, those that are written come first, and then those that are cut at the port's threshold.
"""

from typing import NamedTuple

from rbridge_metrics._compare.script.against import Eligible
from rbridge_metrics._compare.script.describing import variable_of, which_is_meant
from rbridge_metrics._compare.script.pairing import Pairing
from rbridge_metrics._compare.script.port import Port
from rbridge_metrics._compare.script.predictions import Destination, PredictionSet
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._compare.script.sameness import decide_alike, leads_of_groups, say_the_same
from rbridge_metrics._core.predictions import present
from rbridge_metrics._errors import InputError


class Delivery(NamedTuple):
    """What a script delivers for the port's rows. It has numbers, decisions, or both."""

    numbers: Pairing | None
    decisions: Pairing | None  # only if the port has classes
    covered: list[Pairing]  # all that say the same as those
    others: list[PredictionSet]  # one for each other thing that the script says of these rows

    @property
    def lead(self) -> Pairing:
        """The numbers or, without any, the decisions."""
        return present(self.numbers or self.decisions)


def delivered(
    pairings: list[Pairing], port: Port, eligible: Eligible, is_one_of_several: bool
) -> Delivery | None:
    """Return what the port must equal, or None if the script has nothing for its rows.

    It raises an InputError, which is the question to the user, if the script does not settle it.
    """
    allowed = _of_the_ports_rows([p for p in pairings if p.prediction in eligible.predictions])
    if not allowed:
        return None
    if eligible.is_exact:
        candidates = allowed
    else:
        candidates = _candidates(_of_the_model(allowed, port.model, is_one_of_several))
    # Whatever `against` says, these are all the sets of the port's rows, and all that are
    # delivered.
    of_these_rows = list(dict.fromkeys([*allowed, *_of_the_ports_rows(pairings)]))
    all_delivered = _candidates(of_these_rows)

    # `against` may name just the numbers, or just the decisions, of a port that has both.
    models = {name for pairing in candidates for name in pairing.prediction.models}
    of_same_models = [pairing for pairing in all_delivered if pairing.prediction.models & models]
    with_numbers = _with_numbers(candidates) or _with_numbers(of_same_models)
    with_classes = _with_classes(candidates) or _with_classes(of_same_models)

    numbers = decisions = None
    if with_numbers and (port.rows.numeric_outputs or not with_classes):
        numbers = _the_numbers(with_numbers, of_these_rows, port)
    if with_classes and ("predicted" in port.rows or numbers is None):
        decisions = _the_decisions(with_classes, port)

    covered = [p for p in of_these_rows if _is_covered(p, numbers, decisions, port.rows)]
    left = [pairing for pairing in all_delivered if pairing not in covered]
    others = [lead.prediction for lead in leads_of_groups(left, of_these_rows, port.rows)]
    return Delivery(numbers=numbers, decisions=decisions, covered=covered, others=others)


def _of_the_ports_rows(pairings: list[Pairing]) -> list[Pairing]:
    """Keep the sets that are likeliest to be of the port's rows, by their outcomes and ids.

    A set of other rows, such as the training half, has many other outcomes. One that has only a few
    is of these rows, and is kept so that those few are reported.
    """
    pairings = [pairing for pairing in pairings if not pairing.has_other_rows] or pairings
    with_outcomes = [pairing for pairing in pairings if pairing.prediction.rows.has_truth]
    if not all(pairing.other_outcomes for pairing in with_outcomes):
        pairings = [pairing for pairing in pairings if not pairing.other_outcomes]
    if not any(pairing.has_same_rows for pairing in pairings):
        return pairings

    def is_known_to_share_rows(pairing: Pairing) -> bool:
        rows = pairing.prediction.rows
        return pairing.has_same_rows or rows.has_truth or "id" in rows

    return [pairing for pairing in pairings if is_known_to_share_rows(pairing)]


def _of_the_model(pairings: list[Pairing], name: str, is_one_of_several: bool) -> list[Pairing]:
    """Keep the sets of the model that has the port's name, if there is one.

    A name may tell which model is meant, but never which form of its predictions.
    """
    models = {name}
    if is_one_of_several:
        for pairing in pairings:
            variable = variable_of(pairing.prediction) or ""
            column = variable.rpartition("$")[2]
            if name in (variable, column):
                models |= pairing.prediction.models
    return [pairing for pairing in pairings if pairing.prediction.models & models] or pairings


def _candidates(pairings: list[Pairing]) -> list[Pairing]:
    """Return the sets that are written, evaluated or left in a variable, or else the next best.

    A function's variables count only if the code that called it has none for these rows.
    """
    own = [p for p in pairings if not any(root.is_made_of_the_port for root in p.prediction.roots)]
    depths = [kept.depth for pairing in own for kept in pairing.prediction.put("kept")]
    outermost = min(depths, default=0)

    def delivers(destination: Destination) -> bool:
        if destination.how == "kept":
            return destination.depth == outermost
        return destination.how != "paired"

    # Each line is weaker evidence than the one before that the script means these as its result.
    in_order_of_preference = (
        [p for p in own if any(map(delivers, p.prediction.destinations))],
        # It only sets them against the outcomes, as in mean(predict(fit, test) == test$y).
        [p for p in own if p.prediction.put("paired")],
        # It calls predict, and does nothing that we can follow with the answer.
        [p for p in own if p.prediction.origin == "predicted"],
        # It makes none of its own, and was given the port's.
        [p for p in pairings if p.prediction.origin == "given"],
        # A model holds them, as a forest does its out-of-bag predictions.
        [p for p in own if p.prediction.origin != "derived"],
    )
    return next(filter(None, in_order_of_preference), pairings)


def _with_numbers(pairings: list[Pairing]) -> list[Pairing]:
    return [pairing for pairing in pairings if pairing.prediction.rows.numeric_outputs]


def _with_classes(pairings: list[Pairing]) -> list[Pairing]:
    """Keep the sets with classes, unless the script takes only the probabilities beside those."""

    def has_classes(prediction: PredictionSet) -> bool:
        destinations = prediction.destinations
        are_taken = not destinations or any(to.may_hold_classes for to in destinations)
        return "predicted" in prediction.rows and are_taken

    return [pairing for pairing in pairings if has_classes(pairing.prediction)]


def _the_numbers(candidates: list[Pairing], pairings: list[Pairing], port: Port) -> Pairing:
    """Return the lead of the candidates if they all say the same, and otherwise ask."""
    leads = leads_of_groups(candidates, pairings, port.rows)
    if len(leads) > 1:
        raise InputError(which_is_meant(port, leads))
    return leads[0]


def _the_decisions(candidates: list[Pairing], port: Port) -> Pairing:
    """Return the classes that are written, or else those at the port's threshold, or else ask."""
    written = [
        pairing
        for pairing in candidates
        if any(file.may_hold_classes for file in pairing.prediction.put("written"))
    ]
    candidates = written or candidates
    if port.threshold is not None:
        at_threshold = [p for p in candidates if p.prediction.is_cut_at(port.threshold)]
        candidates = at_threshold or candidates

    distinct: list[Pairing] = []
    for pairing in sorted(
        candidates, key=lambda p: (p.has_same_rows, p.prediction.line), reverse=True
    ):
        if not any(decide_alike(pairing, other) for other in distinct):
            distinct.append(pairing)
    if len(distinct) > 1:
        raise InputError(which_is_meant(port, distinct))
    return distinct[0]


def _is_covered(
    pairing: Pairing, numbers: Pairing | None, decisions: Pairing | None, port: RecordedRows
) -> bool:
    """Return whether a port that equals the chosen numbers and decisions has this set too."""
    if not pairing.prediction.rows.numeric_outputs:
        if decisions is not None and decide_alike(decisions, pairing):
            return True
        return numbers is not None and say_the_same(numbers, pairing, port)
    if numbers is not None:
        return say_the_same(numbers, pairing, port)
    # Classes do not prove the numbers from which they were cut, if those are written too.
    is_written = bool(pairing.prediction.put("written"))
    return not is_written and say_the_same(present(decisions), pairing, port)
