"""The table of every requirement, with where it was judged and what came of it."""

from collections import defaultdict

import numpy as np

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._phrases import counted, in_words
from rbridge_metrics._report.conditions import condition_of, value_range
from rbridge_metrics._report.gate_sentences import SharedSplit, horizons_of
from rbridge_metrics._report.grid import MODEL, Entry, Grid, Heading, Shown
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_place, gate_value
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say, sentences_in_order

# The gravest comes first.
_OUTCOMES = {"red": "Not met", "amber": "Warning", "pending": "Pending", "green": "Met"}
_MOST_NOTES = 6
_MOST_PLACES = {"red": 50, "amber": 50, "pending": 4, "green": 6}  # that a row lists


def requirements(view: Selection) -> Grid:
    """Return a row for each requirement and model, with the places of any that is missed."""
    grid = Grid(
        "Outcome",
        Heading("Requirement", "text wrap"),
        MODEL,
        Heading("Judged on", "text wrap"),
        Heading("Values", "wrap"),
        css_class="lights",
    )
    missed = {(gate.requirement, gate.model) for gate in where(view.evaluation.gates, met=False)}
    for light in _OUTCOMES:
        alike = defaultdict[tuple[str, str], list[Gate]](list)
        for gate in where(view.evaluation.gates, light=light):
            alike[gate.requirement, gate.model].append(gate)
        for key, gates in alike.items():
            if light != "green" or key not in missed:
                grid.add(*_cells(view, gates))
    if missed & {(gate.requirement, gate.model) for gate in where(view.evaluation.gates, met=True)}:
        grid.remarks.append(say("table.met_elsewhere"))
    return view.captioned(grid, "requirements")


def _cells(view: Selection, gates: list[Gate]) -> list[Entry]:
    light = gates[0].light
    condition = condition_of(view, gates[0])
    unplaced = "nothing" if view.setup.splits.labels else view.words.fill("all {rows}")
    shared = SharedSplit.of(gates)
    if shared.split:
        unplaced = "overall"
    places = [_place(view, gate) or unplaced for gate in shared.gates]
    values = gate_value(gates[0])
    if len(gates) > _MOST_PLACES[light]:
        places = [_counted_places(view, gates)]
        values = value_range(gates)
    elif len(gates) > 1:
        pairs = zip(places, map(gate_value, gates), strict=True)
        places = [f"{place} ({value})" if value else place for place, value in pairs]
        values = value_range(gates)
    is_unjudged = all(gate.note and np.isnan(gate.value) for gate in gates)
    if is_unjudged and light != "pending" and not where(gates, is_withheld=True):
        values = "not judged"  # the figure may well exist, and the note says why it does not count
    is_a_warning = gates[0].if_missed == "amber"
    notes = " ".join(distinct(gates, "note"))
    if len(distinct(gates, "note")) > 1:  # then each says which gate it is about
        noted = [gate for gate in gates if gate.note][:_MOST_NOTES]
        notes = " ".join(f"{_place(view, gate) or unplaced}: {gate.note}" for gate in noted)
    return [
        Entry(_OUTCOMES[light], css_class=f"light {light}"),
        Entry(say("table.requirement", text=condition.text, is_a_warning=is_a_warning)),
        Entry(view.named(gates[0].model)),
        Entry(shared.after(view, in_words(places))),
        Entry(values, caution=notes or None, shows=Shown("figure", condition.measure)),
    ]


def _counted_places(view: Selection, gates: list[Gate]) -> str:
    """Return how many splits, groups, classes and horizons some gates are spread over."""
    nouns = {"split": "split", "group": "subgroup", "horizon": "horizon"}
    sizes = {view.words(noun): len(distinct(gates, key)) for key, noun in nouns.items()}
    parts = [counted(size, noun) for noun, size in sizes.items() if size > 1]
    if (classes := len(distinct(gates, "label"))) > 1:
        parts.append(f"{classes:,} classes")
    if distinct(gates, "group") and where(gates, group=None):
        parts.append(view.words.fill("all {rows}"))
    return view.say("table.many_places", count=len(gates), parts=parts)


def _place(view: Selection, gate: Gate) -> str:
    """Return a gate's class, group, split and horizon, or nothing if it has none of those."""
    if view.is_all_held_out(gate.split):
        gate = gate._replace(split=view.split_name(gate.split))
    of_class = gate.label and f"class {gate.label}"
    rows = " in ".join(filter(None, [of_class, gate_place(gate, view.setup)]))
    return sentences_in_order(rows, horizons_of(view, [gate]))
