"""Gates in words."""

from rbridge_metrics._core import digits
from rbridge_metrics._results.gates import SYNTAX
from rbridge_metrics._results.setup import Gate, Setup

_SAID = {"green": "is met", "amber": "is NOT met (a warning)", "red": "is NOT met"}


def value(gate: Gate) -> str:
    parts = SYNTAX.fullmatch(gate.requirement)
    return digits.against(gate.value, float(parts["limit"])) if parts else digits.figure(gate.value)


def place(gate: Gate, setup: Setup) -> str:
    """Empty for all rows. A group is `age: <25`, since its label `age=<25` would be misread."""
    group = gate.group
    for column, labels in setup.groups.items() if len(setup.groups) > 1 else ():
        if gate.group in labels:
            group = f"{column}: {gate.group.removeprefix(f'{column}=')}"
    return " in ".join(filter(None, [group, gate.split]))


def told(gate: Gate, setup: Setup) -> str:
    by = f" by {gate.model}" if len(setup.models) > 1 else ""
    on = f" on {judged}" if (judged := place(gate, setup)) else ""
    sentence = f"{gate.requirement} {_SAID[gate.light]}{by}{on} ({value(gate)})."
    return f"{sentence} {gate.note or ''}".strip()
