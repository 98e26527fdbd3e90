"""The check of plain code finds each habit that it is for, and passes the plain form."""

import pytest

from tests.plainness import faults_below, faults_in

HEAD = '"""A module."""\n'


@pytest.mark.parametrize(
    ("dense", "plain"),
    [
        ('x = "s" * (n > 1)', 'x = "s" if n > 1 else ""'),
        ("x = [a] * is_wanted", "x = [a] * count"),
        ("for a in b if c else (): pass", "for a in b if c else d: pass"),
        ("x = [a for a in (b if c else [])]", "x = [a for a in b if c]"),
        ("f(*(a, b))", "f(a, b)"),
        ("x = a[: b == c]", "x = a[:b]"),
        ("x = a if b else c if d else e", "x = a if b else c"),
        ("x = [each for each in a]", "x = [row for row in a]"),
        ("def f(found): pass", "def f(figures): pass"),
        ("Check(a, b, c, d, e)", "Check(a, b, c, d, note=e)"),
        ('def f():\n    """Of all rows."""', 'def f():\n    """Return that of all rows."""'),
        ('def f():\n    """The rows."""', '@property\ndef f():\n    """The rows."""'),
    ],
)
def test_a_dense_form_is_found(dense, plain):
    assert len(list(faults_in(HEAD + dense))) == 1
    assert not list(faults_in(HEAD + plain))


def test_a_module_says_what_it_is_for_and_a_class_has_one_home(tmp_path):
    (tmp_path / "one.py").write_text(HEAD + "class Table: pass")
    (tmp_path / "other.py").write_text("class Table: pass")
    assert faults_below(tmp_path) == [
        "other.py:1: the module does not say what it is for",
        "Table names a class in each of one.py, other.py",
    ]
