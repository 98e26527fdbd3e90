"""Every public function documents its arguments and has an example, and the example is right."""

import doctest
import inspect

import pytest
from docstring_parser import DocstringStyle, parse
from matplotlib import pyplot

import rbridge_metrics as rm
from docs import generate
from tests.support.private import _r

FUNCTIONS = {name: thing for name, thing in generate.public() if inspect.isfunction(thing)}


def test_the_generated_pages_are_up_to_date():
    for path, text in generate.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `python -m docs.generate`."


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_argument_is_documented(name):
    documented = parse(FUNCTIONS[name].__doc__, DocstringStyle.GOOGLE).params
    names = [one for each in documented for one in each.arg_name.lstrip("*").split(", ")]
    assert all(each.description for each in documented)
    assert sorted(names) == sorted(generate.signature(FUNCTIONS[name]).parameters)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.filterwarnings("ignore::rbridge_metrics.RQuirkWarning")
def test_the_example_calls_the_function_and_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = FUNCTIONS[name].__doc__, {"rm": rm, "caret": rm.caret, "rocr": rm.rocr}
    for line in text.split(">>> # In R: ")[1:]:
        code = f"local({{ old <- setwd(folder); {line.splitlines()[0]}; setwd(old) }})"
        _r.run(code, {"folder": str(tmp_path)})
    test = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert any(f".{FUNCTIONS[name].__name__}(" in each.source for each in test.examples)
    assert any(each.want for each in test.examples)
    failures = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test).failed
    pyplot.close("all")
    assert failures == 0
