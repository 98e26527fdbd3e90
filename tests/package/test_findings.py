"""The registry of findings and the places that raise them agree."""

import ast
import re
from pathlib import Path

import pytest
from jinja2 import meta

import rbridge_metrics as rm
from tests.support.private import Note, environment, registry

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
    code, case, *_ = [*(each.value for each in call.args), "says"]
    used = meta.find_undeclared_variables(environment().parse(registry()[code][case]))
    given = {keyword.arg for keyword in call.keywords}
    assert given - {None} <= used
    assert None in given or used <= given  # None stands for **more


def test_every_code_is_raised_somewhere():
    texts = set(re.findall(r'"(\w+)"', "".join(SOURCES)))
    assert len(registry()) > 30
    assert registry().keys() - texts == set()


def test_a_users_text_is_not_read_as_a_template():
    said = str(Note("labels_merged", label="{{ 1 + 1 }}", level="a  b"))
    assert said == '"{{ 1 + 1 }}" was read as "a  b".'
