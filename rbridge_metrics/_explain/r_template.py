"""The R code that a measure declares, respelled so that a user can run it as it stands."""

import re
from collections.abc import Mapping
from dataclasses import replace

from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._explain.seen import SeenRows

# Text, a member or an argument's name, which all stay; a class; a function; a variable.
_TOKEN = re.compile(
    r"""(?P<kept>"[^"]*"|(?:[$@]|\w+::)[\w.]+|[\w.]+\ =\ |\d[\w.]*)
    |(?P<level>classes\[\d+\])|(?P<function>[\w.]+)\(|(?P<variable>[\w.]+)""",
    re.VERBOSE,
)
_OF_R = {
    *("TRUE", "FALSE", "NA", "Inf", ".Machine", "function", "k", "c", "length", "as.numeric"),
    *("abs", "sqrt", "log", "log1p", "exp", "pmax", "pmin", "ifelse", "sapply", "seq_along"),
    *("sum", "mean", "median", "max", "min", "cor", "var", "droplevels"),
}
_BOUND = {
    "event": "as.numeric({event})",
    "probs": "{probabilities}",
    "classes": "levels({truth})",
    "level": "0.95",
}


def r_template(code: str | None, measure: Measure, slot: Slot, seen: SeenRows) -> str:
    """A template without weights, or "" if the code needs the R check's own definitions."""
    if not code or slot.average == "micro":  # no package is asked for that
        return ""
    calls = seen.task.r_calls(replace(seen.sample, weights=None, counts=None), seen.name)
    facts = [name for name, fact in seen.model.facts.items() if type(fact) in (int, float)]
    variables = _BOUND | {name: f"{{{name}}}" for name in (*seen.variables, *facts)}
    unweighted = re.sub(r"\bweighted\.(?=mean)|, w(?=\))|\bw \* ", "", code)
    filled = calls.figure(unweighted, measure, slot).replace("{", "{{").replace("}", "}}")
    try:
        spelled = _TOKEN.sub(lambda at: _respell(at, calls.packages, variables), filled)
    except LookupError:
        return ""
    return re.sub(r'(?<!\[)\[("[^"]*")\]', r"[[\1]]", spelled)  # the number without its name


def _respell(token: re.Match[str], packages: Mapping[str, str], variables: dict[str, str]) -> str:
    if token["level"]:
        return "{positive}"
    if function := token["function"]:
        return token[0] if function in _OF_R else f"{packages[function]}::{token[0]}"
    return token[0] if token["kept"] or token[0] in _OF_R else variables[token[0]]
