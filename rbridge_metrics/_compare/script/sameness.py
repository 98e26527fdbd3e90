"""Tells which of a script's sets of predictions say the same, and which form stands for them.

A probability, its logit and the classes that are cut from it say the same. A recalibrated or
floored probability does not.
"""

from functools import partial
from typing import Any

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.pairing import Pairing
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.arrays import Floats


def leads_of_groups(
    candidates: list[Pairing], pairings: list[Pairing], port: RecordedRows
) -> list[Pairing]:
    """Group the candidates that say the same, and return the one that stands for each group."""
    leads = []
    while candidates:
        best = max(candidates, key=partial(_rank, among=candidates, port=port))
        group = [pairing for pairing in candidates if say_the_same(best, pairing, port)]
        # A model's own answer stands in for its logits, where only those were kept.
        roots = [
            root
            for root in pairings
            if any(root.prediction in member.prediction.roots for member in group)
            if all(say_the_same(root, member, port) for member in group)
        ]
        leads.append(max([*group, *roots], key=partial(_rank, among=group, port=port)))
        candidates = [pairing for pairing in candidates if pairing not in group]
    return leads


def _rank(pairing: Pairing, among: list[Pairing], port: RecordedRows) -> tuple[object, ...]:
    """Return a key that is highest for the form that a reader of the script's results would get.

    The forms of one group say the same, so this decides only which of them the port is held to.
    """
    prediction, rows = pairing.prediction, pairing.prediction.rows
    has_the_ports_shape = len(rows.numeric_outputs) == len(port.numeric_outputs)
    rows_in_common = int((pairing.port_rows >= 0).sum())
    when_it_was_made = prediction.record.number if prediction.record else 0
    return (
        # First, it must be one that can be compared with the port in full.
        has_the_ports_shape,
        bool(rows.numeric_outputs),
        rows_in_common,
        # Then the one that the user named, or that leaves the script, or that a person would read.
        bool(prediction.put("asked")),
        bool(prediction.put("written")),
        _is_on_final_scale(pairing, among, port),
        # The rest only breaks ties, in favour of the one that the script's figures are made from.
        pairing.has_same_rows,
        bool(prediction.put("evaluated")),
        when_it_was_made,
    )


def _is_of_amounts(port: RecordedRows) -> bool:
    return not port.levels and "time" not in port


def _is_on_final_scale(pairing: Pairing, among: list[Pairing], port: RecordedRows) -> bool:
    """Return whether it is a probability and no logit, or an amount and not its logarithm."""
    rows = pairing.prediction.rows
    if "value" not in rows:
        return True
    if not _is_of_amounts(port):
        return relations.is_probability(rows["value"])
    shared = (pairing.shared_with(other) for other in among if other is not pairing)
    return not any(
        relations.becomes(own["value"], other["value"], relations.TO_AMOUNT)
        for own, other in shared
    )


def say_the_same(lead: Pairing, other: Pairing, port: RecordedRows) -> bool:
    """Return whether the other is the lead on another scale, or the classes that follow from it."""
    if lead is other:
        return True
    first, second = lead.shared_with(other)
    has_as_many_rows = len(lead.prediction.rows) == len(other.prediction.rows)
    one_withholds_some = has_as_many_rows and len(lead.complete) != len(other.complete)
    if not len(first) or one_withholds_some:
        return False
    if first.numeric_outputs and second.numeric_outputs:
        return _are_the_same_numbers(first, second, port)
    if first.numeric_outputs:
        return _are_its_classes(second["predicted"], first)
    if second.numeric_outputs:
        return _are_its_classes(first["predicted"], second)
    return decide_alike(lead, other)


def decide_alike(one: Pairing, other: Pairing) -> bool:
    """Return whether two sets have the same classes, under any labels, for the rows they share."""
    first, second = one.shared_with(other)
    return bool(len(first)) and relations.are_relabelled(first["predicted"], second["predicted"])


def _are_the_same_numbers(first: RecordedRows, second: RecordedRows, port: RecordedRows) -> bool:
    if first.probabilities and second.probabilities:
        return all(first.has_values(second[name]) for name in second.probabilities)
    if first.probabilities:
        return _is_taken_from(second["value"], first)
    if second.probabilities:
        return _is_taken_from(first["value"], second)
    scales = relations.TO_AMOUNT if _is_of_amounts(port) else relations.TO_PROBABILITY
    one, other = first["value"], second["value"]
    return (
        relations.are_alike(one, other)
        or relations.becomes(one, other, scales)
        or relations.becomes(other, one, scales)
    )


def _is_taken_from(values: Floats, rows: RecordedRows) -> bool:
    """Return whether they are one class's probabilities, or the highest of each row."""
    highest = rows.frame[rows.probabilities].max(axis=1).to_numpy()
    return rows.has_values(values) or relations.are_alike(highest, values)


def _are_its_classes(classes: Any, scored: RecordedRows) -> bool:
    """Return whether they are its own classes, bands of its score, or its likeliest classes."""
    if "predicted" in scored and relations.are_relabelled(scored["predicted"], classes):
        return True
    if "value" in scored:
        return relations.direction(relations.as_numbers(classes), scored["value"]) != 0
    likeliest = scored.with_columns(predicted=None).classes()
    return likeliest is not None and relations.follows(classes, likeliest)
