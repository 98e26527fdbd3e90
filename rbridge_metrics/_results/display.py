"""Gates in words, and results in a notebook, whose colours suit any theme."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._results.records import GATE_SYNTAX, Gate, Setup
from rbridge_metrics._sentences import say, sentences_in_order

_MOST_NOTES = 2
_COLOURS = {"red": "#d55e00", "amber": "#e69f00", "pending": "#8a939c", "green": "#009e73"}


def gate_value(gate: Gate) -> str:
    """Return a gate's value, with digits enough to tell it from the limit."""
    if gate.light == "pending":
        return "pending"
    if gate.is_withheld:
        return "withheld"
    if gate.is_a_count and math.isfinite(gate.value):
        return digits.amount(gate.value)
    parts = GATE_SYNTAX.fullmatch(gate.requirement)
    return digits.against(gate.value, float(parts["limit"])) if parts else digits.figure(gate.value)


def group_value(group: str, column: str, setup: Setup) -> str:
    """Return a group without its column, which its label has if there are several."""
    return group.removeprefix(f"{column}=") if len(setup.groups) > 1 else group


def group_name(group: str, setup: Setup) -> str:
    """Return a group with its column, as in `age: <25`."""
    for column, labels in setup.groups.items():
        if group in labels:
            return f"{column}: {group_value(group, column, setup)}"
    return group


def gate_place(gate: Gate, setup: Setup) -> str:
    """Return a gate's group and split in words, or "" for all rows."""
    group = gate.group and group_name(gate.group, setup)
    return " in ".join(filter(None, [group, gate.split]))


def describe_gate(gate: Gate, setup: Setup) -> str:
    """Return a gate's verdict as a sentence, with its note."""
    has_only_a_reason = gate.note and math.isnan(gate.value)
    verdict = say(
        "gate.verdict",
        requirement=gate.requirement,
        light=gate.light,
        model=gate.model if len(setup.all_models) > 1 else None,
        baseline=gate.baseline,
        label=gate.label,
        place=gate_place(gate, setup),
        horizon=gate.horizon if setup.horizons else None,
        value=None if has_only_a_reason else gate_value(gate),
    )
    return sentences_in_order(verdict, gate.note)


def gates_in_brief(
    gates: list[Gate], setup: Setup, most: int | None = None
) -> list[tuple[str, str]]:
    """Return a light and a sentence for each gate that is missed, and then a count of the rest."""
    missed = [*where(gates, light="red"), *where(gates, light="amber")]
    # Where there is no room for all, each requirement is listed once before any is twice.
    turns = _turns(missed)
    listed = set(sorted(range(len(missed)), key=turns.__getitem__)[:most])
    lines = [(str(missed[at].light), describe_gate(missed[at], setup)) for at in sorted(listed)]
    unlisted = [gate for at, gate in enumerate(missed) if at not in listed]
    met, pending = where(gates, light="green"), where(gates, light="pending")
    if unlisted or met or pending:
        not_throughout = set(distinct([*missed, *pending], "requirement"))
        tally = say(
            "gate.tally",
            unlisted=len(unlisted),
            met=len(met),
            met_throughout=len(set(distinct(met, "requirement")) - not_throughout),
            are_only_warnings=bool(missed) and not where(gates, light="red"),
            pending=len(pending),
            checks=len(gates),  # a gate makes one for each model, place and class
            gates=len(distinct(gates, "requirement")),
        )
        # A gate that is met may have been judged in a way that its user should know of.
        noted = [where(met, note=note)[0] for note in distinct(met, "note")[:_MOST_NOTES]]
        # Which model a difference is of depends on their order, which a user may have mistaken.
        noted += [gate for gate in met if gate.baseline and not gate.note][:1]
        notes = [describe_gate(gate, setup) for gate in noted]
        light = (unlisted or met or pending)[0].light
        lines.append((light, sentences_in_order(tally, *notes)))
    return lines


def _turns(gates: list[Gate]) -> list[int]:
    """Return for each gate how many of the same requirement come before it."""
    seen = Counter[str]()
    turns = []
    for gate in gates:
        turns.append(seen[gate.requirement])
        seen[gate.requirement] += 1
    return turns


def lit(light: str, words: str, grounds: str = "") -> str:
    """Return a verdict in a box of its light's colour."""
    colour = _COLOURS[light]
    look = f"margin:4px 0;padding:4px 10px;border-left:4px solid {colour};background:{colour}22"
    return f'<div style="{look}"><strong>{escape(words)}</strong> {escape(grounds)}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table in HTML, or nothing if it has no rows."""

    def line(tag: str, cells: Sequence[str]) -> str:
        look = "text-align:left;padding:2px 12px 2px 6px;font-variant-numeric:tabular-nums"
        return "".join(f'<{tag} style="{look}">{escape(cell)}</{tag}>' for cell in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    head = f"<thead><tr>{line('th', header)}</tr></thead>"
    return f'<table style="margin:8px 0">{head}<tbody>{body}</tbody></table>' if body else ""


def listing(remarks: Iterable[object]) -> str:
    """Return the remarks that are given as a list in HTML."""
    items = "".join(f"<li>{escape(str(remark))}</li>" for remark in remarks if remark)
    return f"<ul>{items}</ul>" if items else ""


def framed(*parts: str) -> str:
    """Join HTML, in classes that stop a notebook from reading $...$ in a label as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
