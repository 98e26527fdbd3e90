"""Findings on where a script itself misleads. They never change the verdict."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rbridge_metrics._compare.measure_words import measures_in
from rbridge_metrics._compare.script.calls import RecordedCall, as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import NotRecomputed, figure
from rbridge_metrics._compare.script.seeking import are_equal
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._findings import Note
from rbridge_metrics._results.verdicts import FigureVerdict

# The measures that depend on which class is the event.
_OF_THE_EVENT = {
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "f1",
    "pr_auc",
    "average_precision",
}


def pitfalls(trail: Trail, verdicts: list[FigureVerdict], others: list[Note]) -> list[Note]:
    """Return the findings in the order of their lines. What is said of several is said once."""
    notes = [*_of_calls(trail), *_on_training_rows(trail, verdicts), *_unseeded(trail), *others]
    alike = defaultdict[str, list[Note]](list)
    for note in notes:
        alike[repr((note.code, note.values | {"lines": None}))].append(note)
    merged = [_at_all_their_lines(namesakes) for namesakes in alike.values()]
    return sorted(merged, key=lambda note: note.values["lines"][0])


def _at_all_their_lines(notes: list[Note]) -> Note:
    lines = sorted({line for note in notes for line in note.values["lines"]})
    return notes[0].replacing(values=notes[0].values | {"lines": lines})


def _of_calls(trail: Trail) -> Iterator[Note]:
    for call in trail.calls.values():
        record = call.record
        lines = [record.line]
        if call in trail.swapped and _changes_when_exchanged(call):
            yield Note("arguments_swapped", lines=lines, call=call.function)
        if call in trail.misaligned:
            yield Note("outcomes_misaligned", lines=lines, call=call.function)
        if record.one("is_direction_chosen"):
            falls = record.one("falls")
            yield Note("direction_chosen", lines=lines, event=call.rows.event, falls=falls)
        if _takes_first_level(call):
            yield Note("first_level_event", lines=lines, levels=call.rows.levels)


def _on_training_rows(trail: Trail, verdicts: Iterable[FigureVerdict]) -> Iterator[Note]:
    """Yield a finding for each figure of training rows, but for a model's own summary."""
    by_label = {made.label: made for made in trail.predictions}
    for verdict in verdicts:
        for prediction in filter(None, map(by_label.get, verdict.about)):
            is_taken_out = prediction.origin != "held" or prediction.destinations
            if prediction.is_training and is_taken_out:
                yield Note("training_rows", lines=[verdict.line], model=prediction.roots[0].name)


def _unseeded(trail: Trail) -> Iterator[Note]:
    """Yield the first draw that a prediction or an evaluation depends on, of each statement."""
    recording = trail.recording
    used = recording.lineage(record.step for record in recording.of_kind("call", "predictions"))
    for step in filter(None, map(recording.steps.get, used)):
        if step.draws_unseeded:
            yield Note("no_seed", lines=[step.site.line])


def _changes_when_exchanged(call: RecordedCall) -> bool:
    """Return whether a call's figures depend on the order of its inputs, as an RMSE does not."""
    if not call.has_definition:
        return False
    with suppress(NotRecomputed):
        right = call.computed(call.rows.exchanged() or call.rows)
        shared = right.keys() & call.theirs.keys()
        return not all(are_equal(call.theirs[name], right[name]).all() for name in shared)
    return True


def _takes_first_level(call: RecordedCall) -> bool:
    """Return whether a call takes the first level as the event by default, and that matters.

    It does not if that level is plainly the event, or if no figure depends on which is.
    """
    rows = call.rows
    if not call.record.one("is_event_by_default") or len(levels := rows.levels) != 2:
        return False
    if (rows.event or levels[0]) != levels[0] or rows.evident_event == levels[0]:
        return False
    with suppress(NotRecomputed), as_far_as_it_goes():
        if "value" in rows and figure(rows, "auc") < 0.5:  # the score is the other level's
            return True
    return any(_OF_THE_EVENT & measures_in(name)[0] for name in call.theirs)
