"""The examples in the README and the docs run, and print what they show."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest

from rbridge_metrics._cli import main
from tests.samples import DEMO

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHOWN_TO_FAIL = ("NOT met", "The predictions differ", "unexplained.")


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
@pytest.mark.filterwarnings("ignore::rbridge_metrics.RQuirkWarning")
def test_examples(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    shutil.copytree(DEMO, tmp_path / "demo-reports")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        command, *shown = code.replace("\\\n", "").splitlines()
        capsys.readouterr()
        status = main(shlex.split(command.removeprefix("$ rbridge")))
        printed = squeezed(capsys.readouterr().out)
        assert status == any(words in " ".join(shown) for words in SHOWN_TO_FAIL)
        assert "R disagrees" not in printed
        assert [line for line in shown if squeezed(line) not in printed] == []


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in map(anchor_of, headings)


def codes_in(source):
    """A finding is written as its code and then a sentence, in a tuple or a call."""
    for node in ast.walk(ast.parse(source)):
        match getattr(node, "elts", None) or getattr(node, "args", None):
            case [ast.Constant(str(code)), message, *_] if re.fullmatch(r"\w+_\w+", code):
                if re.search(r"^message$|\.['\"]$", ast.unparse(message)):
                    yield code


def test_the_documented_finding_codes_are_those_in_the_source():
    folders = ("_io", "_intake", "_evaluate", "_results", "_tasks")
    sources = [
        path.read_text()
        for name in folders
        for path in ROOT.glob(f"rbridge_metrics/{name}/**/*.py")
    ]
    section = (ROOT / "docs/evaluate.md").read_text().split("## Findings")[1].split("\n## ")[0]
    documented = set(re.findall(r"`(\w+)`", section))
    found = {code for source in sources for code in codes_in(source)}
    assert len(found) > 30
    assert found - documented == set()
    assert [code for code in documented if f'"{code}"' not in "".join(sources)] == []
