"""Write docs/api.md and the R package's lists of arguments from the docstrings, and
docs/measures.md from the measures' records.

Run `python -m docs.generate` after changing either. A test fails until you do.
"""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from docstring_parser import DocstringStyle, parse

import rbridge_metrics as rm
from docs import r_help
from rbridge_metrics._compare.explanation import Explanation
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._findings import Finding, registry
from rbridge_metrics._results.parity import Parity
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.verification import Verification
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import TASKS

NOTICE = "<!-- Written by `python -m docs.generate`. Edit the source, not this page. -->"
MODULES = {"rm": rm, "rm.testing": rm.testing, "caret": rm.caret, "rocr": rm.rocr}
RETURNED = (Explanation, Finding, Parity, Reconciliation, Verification)

API = """\
# API reference

This page lists every public function and class. `help(rm.evaluate)` and the like add an example.
For the command line, run `rbridge --help` or `rbridge COMMAND --help`."""

MEASURES = """\
# Measures

`evaluate` computes every measure that your input allows, except the optional ones. To get an
optional measure, name it in `measures`, `headline`, `require` or `warn`, or pass `measures="all"`.
Some are added when they suit the data, such as weighted kappa for an ordered factor and `psi` for
held-out splits.

- TP, FP, FN and TN count the true positives, false positives, false negatives and true negatives.
- An undefined figure is NaN, never 0, and its `note` gives the reason. A macro average is undefined
  when the figure of any class is.
- [Methods](methods.md#intervals) says which interval each figure gets."""

FAMILIES = {
    "classes": "These measures of the whole confusion matrix need predicted classes, or a score "
    "and a threshold.",
    "per class": "These set one class against the rest. Those with averages are given for every "
    "class.",
    "ranking": "These depend only on how the scores or probabilities rank the rows.",
    "stability": "This compares the scores of a held-out split with those of the development rows.",
    "probability": "These need predicted probabilities.",
    "regression": "An error is the prediction minus the observed value.",
}


def public() -> Iterator[tuple[str, Any]]:
    """Every public function, class and method, under the name by which examples call it."""
    seen = set()
    for prefix, module in MODULES.items():
        members = {name: getattr(module, name) for name in module.__all__}
        for name in sorted(
            members, key=lambda name: (inspect.isclass(members[name]), name.lower())
        ):
            thing = members[name]
            if inspect.isfunction(thing) or inspect.isclass(thing):
                seen.add(thing)
                yield f"{prefix}.{name}", thing
            for method, function in vars(thing).items() if inspect.isclass(thing) else ():
                if inspect.isfunction(function) and method[0] != "_" and function not in seen:
                    yield f"{prefix}.{name}.{method}", function


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Without annotations or `self`."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    )


def table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        texts = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def entry(name: str, thing: Any, said: dict[tuple[str, str], str]) -> Iterator[str]:
    """`said` has, for each argument with its meaning, the function that explained it first."""
    text = parse(thing.__doc__, DocstringStyle.GOOGLE)
    yield f"### `{name}`"
    if inspect.isfunction(thing):
        yield f"`{thing.__name__}{signature(thing)}`"
    yield text.description.strip()
    by_meaning: dict[str, list[str]] = {}
    for each in text.params:
        meaning = " ".join(each.description.split())
        first = said.setdefault((each.arg_name, meaning), thing.__name__)
        is_new = first == thing.__name__ or meaning.startswith("As for")
        by_meaning.setdefault(meaning if is_new else f"As for `{first}`.", []).append(each.arg_name)
    yield "\n".join(f"- `{', '.join(names)}`: {meaning}" for meaning, names in by_meaning.items())
    if text.returns:
        yield f"**Returns:** {text.returns.description}"
    yield from (f"**Raises `{each.type_name}`:** {each.description}" for each in text.raises)


def api() -> Iterator[str]:
    yield API
    entries, said = dict(public()), {}
    by_module: dict[str, list[str]] = {prefix: [] for prefix in MODULES}
    for name in entries:
        by_module[max((p for p in MODULES if name.startswith(f"{p}.")), key=len)].append(name)
    for prefix, names in by_module.items():
        yield f"## `{MODULES[prefix].__name__}`"
        yield inspect.cleandoc(MODULES[prefix].__doc__)
        links = (f"[`{n.removeprefix(prefix)[1:]}`](#{n.replace('.', '').lower()})" for n in names)
        yield ", ".join(links)
        for name in names:
            yield from entry(name, entries[name], said)
    yield "## Other results"
    for kind in RETURNED:
        yield from entry(kind.__name__, kind, {})
    yield "## Finding codes"
    codes: dict[str, list[str]] = {}
    for code, declared in registry().items():
        codes.setdefault(declared["about"], []).append(f"`{code}`")
    yield table(["about", "codes"], [[about, ", ".join(each)] for about, each in codes.items()])


def measure_row(measure: Measure) -> list[str]:
    parameter = measure.parameter.name if measure.parameter else None
    is_argument = parameter in signature(rm.evaluate).parameters
    averages = measure.summary.averages if measure.averaged else ()
    notes = [
        f"**{measure.title}**: {measure.info.formula}.",
        f"Undefined when {measure.undefined}." if measure.undefined else "",
        "" if measure.default else "Optional.",
        f"Uses `{parameter}`." if is_argument else "",
        f"Averages: {', '.join(averages)}." if averages else "",
    ]
    names = ", ".join(f"`{name}`" for name in (measure.name, *measure.aliases))
    return [names, " ".join(notes).replace("Undefined when it needs", "It needs")]


def task_section(task: type[Task], shown: dict[Measure, type[Task]]) -> Iterator[str]:
    """A measure that an earlier task has shown is only named."""
    yield f"## {task.title}"
    own = [each for each in task.measures.values() if each not in shown]
    for earlier in TASKS.values():
        if names := [f"`{m.name}`" for m in task.measures.values() if shown.get(m) is earlier]:
            yield f"These are defined as in {earlier.title.lower()}: {', '.join(names)}."
    for family in dict.fromkeys(each.family for each in own):
        yield FAMILIES.get(family, "")
        rows = [measure_row(each) for each in own if each.family == family]
        yield table(["name", "definition"], rows)
    shown |= dict.fromkeys(own, task)


def measures() -> Iterator[str]:
    yield MEASURES
    shown: dict[Measure, type[Task]] = {}
    for task in TASKS.values():
        yield from task_section(task, shown)


def pages() -> dict[Path, str]:
    return r_help.pages() | {
        Path(__file__).with_name(f"{blocks.__name__}.md"): (
            "\n\n".join(filter(None, [NOTICE, *blocks()])) + "\n"
        )
        for blocks in (api, measures)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
