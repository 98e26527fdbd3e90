"""Finds the predictions that the argument `against` names."""

from typing import NamedTuple

from rbridge_metrics._compare.script.describing import MOST_LISTED, what_r_made
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import in_words, option, quoted


class Eligible(NamedTuple):
    """The predictions that the user's `against` leaves to choose from."""

    predictions: list[PredictionSet]
    is_exact: bool = False  # it names values, and not just a model


def eligible_under(trail: Trail, against: str, number: int) -> Eligible:
    """Return what one `against` names: as R code, a line, a model's name or a label, in that order.

    `number` says which of the values of `against` it is, counting from 1.
    """
    every = list(trail.every())
    if asked := _given_by_r(every, against, number):
        return Eligible(asked, is_exact=True)
    if at_line := [prediction for prediction in every if against in _lines_of(prediction)]:
        return Eligible(at_line, is_exact=True)
    if of_model := [prediction for prediction in every if prediction.models == {against}]:
        return Eligible(of_model)
    if labelled := [p for p in every if against in (p.label, p.short_label)]:
        return Eligible(labelled, is_exact=True)

    refusal = trail.recording.refusals[number - 1]
    reason = f"R says of it: {refusal.rstrip('.')}" if refusal else "It has no value for each row"
    raise InputError(
        f"{option('against')} is {quoted(against)}, which is neither the name nor the line of any "
        f"predictions. {reason}. {what_r_made(every)}"
    )


def _given_by_r(every: list[PredictionSet], against: str, number: int) -> list[PredictionSet]:
    """Return the value of `against` as R code: at most one set of numbers, and one of classes."""
    asked = [
        prediction
        for prediction in every
        if any(to.record.one("against") == number for to in prediction.put("asked"))
    ]
    with_numbers = sum(bool(prediction.rows.numeric_outputs) for prediction in asked)
    if with_numbers > 1 or len(asked) - with_numbers > 1:
        names = [to.name for prediction in asked[:MOST_LISTED] for to in prediction.put("asked")]
        raise InputError(f"{option('against', against)} holds {in_words(names)}. Name one of them.")
    return asked


def _lines_of(prediction: PredictionSet) -> set[str]:
    """Return the lines that make it or put it somewhere, as text."""
    lines = [prediction.line, *(to.record.line for to in prediction.destinations)]
    return set(map(str, lines))
