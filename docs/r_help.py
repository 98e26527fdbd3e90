"""The sections of the R package's help pages that list the arguments, in R's spelling."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextvars import copy_context
from pathlib import Path
from typing import Any

from docstring_parser import DocstringStyle, parse

import rbridge_metrics as rm
from rbridge_metrics._for_r.answers import NOT_IN_R
from rbridge_metrics._for_r.charts import chart_of
from rbridge_metrics._phrases import IN_R, as_typed

MAN = Path(__file__).parents[1] / "r" / "man"
MARK = "% The rest is written by `python -m docs.generate`, from the Python functions."
FUNCTIONS = {
    "evaluate": [rm.evaluate],
    "reconcile": [rm.reconcile],
    "verify": [rm.verify],
    "write_report": [rm.write_report],
    "rbridge_result": [rm.plot, chart_of],
}
IN_USAGE = ("data", "a", "b", "expected", "path")  # the pages describe these themselves
# What R has in place of Python's things.
IN_RS_WORDS = {
    "Pass `{(truth, predicted): cost}`, or a frame with the truth in its index.": (
        "Pass a matrix that is named by the classes, with the truth in its rows."
    ),
    " A `predict_proba` array needs `levels` too.": "",
    " `value` and `to_dict` mean it too, but by default the latest period.": "",
    "`Evaluation.requirements`": "the result's `requirements`",
    "An `Evaluation`": "A result of `evaluate`",
    "a mapping from each model's name": "a list by each model's name",
    "a list of columns": "a vector of columns",
    "A mapping": "A named vector",
    "a mapping": "a named list",
    "an array": "a vector",
}


def in_r(code: str) -> str:
    """Return a Python value as R's, and any other code as it is."""
    try:
        value = ast.literal_eval(code)
    except (ValueError, SyntaxError):
        return code
    context = copy_context()
    context.run(IN_R.set, True)
    return context.run(as_typed, value)


def as_rd(text: str) -> str:
    text = " ".join(text.split())
    for pythons, rs in IN_RS_WORDS.items():
        text = text.replace(pythons, rs)
    text = re.sub(r"`(.+?)`", lambda code: rf"\code{{{in_r(code[1])}}}", text)
    return text.replace("%", r"\%")


def items(function: Callable[..., Any]) -> Iterator[str]:
    """An argument that a docstring leaves to `evaluate` is described as it is there."""
    described = {}
    for source in (rm.evaluate, function):
        for entry in parse(source.__doc__, DocstringStyle.GOOGLE).params:
            if not entry.description.startswith("As for"):
                described[entry.arg_name] = entry.description
    for name, parameter in inspect.signature(function).parameters.items():
        is_listed = name not in (*NOT_IN_R, *IN_USAGE) and parameter.kind != parameter.VAR_KEYWORD
        if not is_listed or (name == "chart" and function is chart_of):
            continue
        text = described[name]
        if parameter.default and "default" not in text:
            text += f" The default is `{parameter.default!r}`."
        item = rf"\item{{\code{{{name}}}}}{{{as_rd(text)}}}"
        yield textwrap.fill(item, 100, break_long_words=False, break_on_hyphens=False)


def pages() -> dict[Path, str]:
    written = {}
    for name, functions in FUNCTIONS.items():
        path = MAN / f"{name}.Rd"
        by_hand = path.read_text("utf-8").partition(MARK)[0]
        listed = "\n".join(item for function in functions for item in items(function))
        section = f"\\section{{Further arguments}}{{\n\\describe{{\n{listed}\n}}\n}}\n"
        written[path] = f"{by_hand}{MARK}\n{section}"
    return written
