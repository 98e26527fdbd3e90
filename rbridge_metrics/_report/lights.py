"""Gives a cell of a table the light of the gates on its figure."""

import math

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._report.conditions import condition_of
from rbridge_metrics._report.grid import Entry
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_value
from rbridge_metrics._results.records import Gate
from rbridge_metrics._results.requirement import meets
from rbridge_metrics._sentences import say

_FLAGS = {"red": "not met", "amber": "warning", "pending": "", "green": ""}  # the gravest first


def in_gravest_light(entry: Entry, gates: list[Gate]) -> Entry:
    for light, flag in _FLAGS.items():
        if where(gates, light=light):
            return entry._replace(css_class=f"light {light}", flag=flag)
    return entry


def in_own_light(view: Selection, entry: Entry, gates: list[Gate]) -> Entry:
    """Return a figure's cell in the light of its gates. If only a limit misses them, it says so."""
    lit = in_gravest_light(entry, gates)
    gravest = where(gates, light="red") or where(gates, light="amber")
    if gravest and all(math.isnan(gate.value) and not gate.is_withheld for gate in gravest):
        return lit._replace(flag=say("table.unjudged", flag=lit.flag))
    conditions = [condition_of(view, gate) for gate in gravest]
    estimate = entry.numbers.value if entry.numbers else math.nan
    if conditions and all(
        condition.end and meets(estimate, condition.operator, condition.limit)
        for condition in conditions
    ):
        has_margin = all(gate.has_margin for gate in gravest)
        return lit._replace(flag=say("table.by_its_interval", flag=lit.flag, has_margin=has_margin))
    return lit


def with_any_margin(view: Selection, entry: Entry, gate: Gate) -> Entry:
    """Return a cell with a note on the widened limit that failed a gate, if one did."""
    if not gate.has_margin:
        return entry
    end = condition_of(view, gate).end
    return entry._replace(caution=say("table.with_margin", end=end, value=gate_value(gate)))


def marked_if_missed(view: Selection, figure: Estimate) -> Entry:
    """Return the cell of a class's or a group's figure, with a light if it misses a gate."""
    place = {"model": figure.model, "split": figure.split, "group": figure.group}
    missed = where(view.results.gates, met=False, measure=figure.measure, **place)
    own = [gate for gate in missed if condition_of(view, gate).is_on(figure)]
    return in_own_light(view, view.entry(figure), own)
