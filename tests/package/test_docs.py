"""The examples in the README and the docs run, and print what they show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.private import main
from tests.support.samples import DEMO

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
        grave = " ".join(line for line in shown if "(a warning)" not in line)
        assert status == any(words in grave for words in SHOWN_TO_FAIL)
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
