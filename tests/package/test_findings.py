"""The registry of findings and the places that raise them agree."""

import ast
import re
from pathlib import Path

import pytest
from jinja2 import meta

import rbridge_metrics as rm
from tests.support.private import Note, environment, registry, sentences

SOURCES = [path.read_text() for path in Path(rm.__file__).parent.rglob("*.py")]
CALLS = [
    node
    for source in SOURCES
    for node in ast.walk(ast.parse(source))
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "Note"
]


@pytest.mark.parametrize(
    "call",
    [each for each in CALLS if isinstance(each.args[0], ast.Constant)],
    ids=lambda call: call.args[0].value,
)
def test_a_sentence_is_given_the_values_that_it_uses(call):
    code, case, *_ = [*(each.value for each in call.args), "usual"]
    parsed = environment().parse(" ".join(sentences(code, case).values()))
    used = meta.find_undeclared_variables(parsed) - {"words"}
    given = {keyword.arg for keyword in call.keywords}
    # The strength ranks a finding too, and the figure tells what it is about.
    assert given - {None, "strength", "figure"} <= used
    assert None in given or used <= given  # None stands for **more


def test_only_advice_names_an_argument():
    for code, entry in registry().items():
        for case in ("usual", *(key for key, value in entry.items() if isinstance(value, dict))):
            parts = sentences(code, case)
            assert "option(" not in " ".join(v for k, v in parts.items() if k != "advice"), code


def test_every_code_is_raised_somewhere():
    texts = set(re.findall(r'"(\w+)"', "".join(SOURCES)))
    assert len(registry()) > 30
    assert registry().keys() - texts == set()


def test_a_users_text_is_not_read_as_a_template():
    said = str(Note("labels_merged", label="{{ 1 + 1 }}", level="a  b"))
    assert said == '"{{ 1 + 1 }}" was read as "a  b".'
