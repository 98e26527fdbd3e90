"""Gates in words, and results in a notebook, whose colours suit any theme."""

import math
from collections.abc import Iterable, Sequence
from html import escape

from rbridge_metrics._core import digits
from rbridge_metrics._results.records import SYNTAX, WITHHELD, Gate, Setup

LIGHTS = ("red", "amber", "pending", "green")  # the gravest first
_SAID = {
    "red": "is NOT met",
    "amber": "is NOT met (a warning)",
    "pending": "is pending",
    "green": "is met",
}
_COLOURS = {"red": "#d55e00", "amber": "#e69f00", "pending": "#8a939c", "green": "#009e73"}


def gate_value(gate: Gate) -> str:
    if gate.light == "pending":
        return "pending"
    if gate.note == WITHHELD:
        return "withheld"
    parts = SYNTAX.fullmatch(gate.requirement)
    return digits.against(gate.value, float(parts["limit"])) if parts else digits.figure(gate.value)


def gate_place(gate: Gate, setup: Setup) -> str:
    """Empty for all rows. A group is `age: <25`, since its label `age=<25` would be misread."""
    group = gate.group
    for column, labels in setup.groups.items() if len(setup.groups) > 1 else ():
        if gate.group in labels:
            group = f"{column}: {gate.group.removeprefix(f'{column}=')}"
    return " in ".join(filter(None, [group, gate.split]))


def describe_gate(gate: Gate, setup: Setup) -> str:
    by = f" by {gate.model}" if len(setup.all_models) > 1 else ""
    on = f" on {judged}" if (judged := gate_place(gate, setup)) else ""
    value = "" if gate.note and math.isnan(gate.value) else f" ({gate_value(gate)})"
    sentence = f"{gate.requirement} {_SAID[gate.light]}{by}{on}{value}."
    return f"{sentence} {gate.note or ''}".strip()


def lit(light: str, words: str, grounds: str = "") -> str:
    colour = _COLOURS[light]
    look = f"margin:4px 0;padding:4px 10px;border-left:4px solid {colour};background:{colour}22"
    return f'<div style="{look}"><strong>{escape(words)}</strong> {escape(grounds)}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        look = "text-align:left;padding:2px 12px 2px 6px;font-variant-numeric:tabular-nums"
        return "".join(f'<{tag} style="{look}">{escape(each)}</{tag}>' for each in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    head = f"<thead><tr>{line('th', header)}</tr></thead>"
    return f'<table style="margin:8px 0">{head}<tbody>{body}</tbody></table>' if body else ""


def listing(remarks: Iterable[object]) -> str:
    items = "".join(f"<li>{escape(str(each))}</li>" for each in remarks if each)
    return items and f"<ul>{items}</ul>"


def framed(*parts: str) -> str:
    """The classes stop a notebook from reading $...$ in a label as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
