"""Names a script's predictions for a reader, and asks which of them the port must equal."""

from operator import attrgetter

from rbridge_metrics._compare.script.pairing import Pairing
from rbridge_metrics._compare.script.port import Port
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._phrases import counted, option
from rbridge_metrics._sentences import say

MOST_LISTED = 8


def described(prediction: PredictionSet) -> str:
    """Return its label with where the script put it, as in `fit (line 3), written at line 9`."""
    parts = [prediction.label]
    variable = variable_of(prediction)
    if variable not in (None, prediction.name):
        parts.append(f"in {variable}")
    for how in ("evaluated", "written"):
        if destinations := prediction.put(how):
            parts.append(f"{how} at line {destinations[0].record.line}")
    return ", ".join(parts)


def variable_of(prediction: PredictionSet) -> str | None:
    """Return the `against` that gave it, or else the first global variable that keeps it."""
    global_variables = [kept for kept in prediction.put("kept") if not kept.depth]
    destinations = [*prediction.put("asked"), *global_variables]
    return destinations[0].name if destinations else None


def what_r_made(predictions: list[PredictionSet]) -> str:
    """Return a sentence that lists the predictions which the script made or used."""
    own = [
        f"{described(prediction)}, with {counted(len(prediction.rows), 'row')}"
        for prediction in predictions
        if prediction.origin not in ("given", "held") or prediction.destinations
    ]
    return say("script.made", predictions=_listed(own)) if own else say("script.made_nothing")


def which_is_meant(port: Port, leads: list[Pairing]) -> str:
    """Return the question, with a value of `against` for each answer."""
    predictions = sorted((lead.prediction for lead in leads), key=attrgetter("line"))
    answers = [variable_of(prediction) or _last_line_of(prediction) for prediction in predictions]
    choices = []
    for prediction, answer in zip(predictions, answers, strict=True):
        against = answer if answers.count(answer) == 1 else prediction.label
        choices.append(f"{option('against', against)} for {described(prediction)}")
    shared_rows, _ = leads[0].shared_with(leads[1])
    return say(
        "script.which_is_meant",
        name=port.name,
        choices=_listed(choices),
        are_of_other_rows=not len(shared_rows),
    )


def _listed(items: list[str]) -> str:
    if len(items) > MOST_LISTED:
        items = [*items[:MOST_LISTED], f"{len(items) - MOST_LISTED:,} more"]
    return "; ".join(items)


def _last_line_of(prediction: PredictionSet) -> int:
    lines = [destination.record.line for destination in prediction.destinations]
    return max(lines, default=prediction.line)
