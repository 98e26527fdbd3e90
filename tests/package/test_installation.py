"""The package as a user gets it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from pypdf import PdfReader

ROOT = Path(__file__).parents[2]
IRIS = [ROOT / "rbridge_metrics/_demo/iris.csv", "--truth", "Species", "--predicted", "raw"]

IMPORT = """
import locale, logging, os, signal, sys, threading, warnings
import numpy as np, pandas as pd, pyarrow, scipy.special

def state():
    return (
        dict(os.environ), os.getcwd(), locale.setlocale(locale.LC_ALL), list(warnings.filters),
        signal.getsignal(signal.SIGINT), list(logging.root.handlers), np.geterr(),
        threading.active_count(), repr(np.random.get_state()),
    )

before = state()
import rbridge_metrics as rm
[getattr(rm, name) for name in rm.__all__]
assert state() == before
rm.evaluate(truth=[0, 1, 1], score=[0.2, 0.6, 0.4])
assert state() == before
heavy = {"rpy2", "weasyprint", "matplotlib", "duckdb", "polars", "pyspark"} & set(sys.modules)
assert not heavy, heavy
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_importing_changes_nothing_and_loads_nothing_heavy():
    run(sys.executable, "-c", IMPORT)


def installed(folder, *source, dependencies=False):
    """Runs the `rbridge` of a new environment, which gets its dependencies or borrows ours."""
    apart = {"cwd": folder, "env": os.environ | {"PYTHONPATH": ""}}
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    options = ["--quiet", "--no-compile"]
    if not dependencies:
        options += ["--no-deps", "--no-build-isolation", "--ignore-installed"]
        site = next(folder.glob("venv/lib/*/site-packages"))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(sys.executable, "-m", "pip", "--python", python, "install", *options, *source, **apart)
    home = run(python, "-c", "import rbridge_metrics as rm; print(rm.__file__)", **apart)
    assert home.startswith(str(folder))
    return lambda *arguments: run(python.with_name("rbridge"), *arguments, **apart)


@pytest.fixture
def repository(tmp_path):
    """The working tree's package, committed to a repository of its own."""
    for name in ("rbridge_metrics", "templates"):
        shutil.copytree(ROOT / name, tmp_path / "repo" / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "repo")
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ("init", "add .", "commit --no-gpg-sign -m all"):
        run("git", *author, *step.split(), cwd=tmp_path / "repo")
    return tmp_path / "repo"


def first_page(path):
    return PdfReader(path).pages[0].extract_text()


@pytest.mark.slow
def test_the_wheel_brings_its_dependencies_and_runs_the_demo_elsewhere(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by the sdist
    installed(tmp_path, next(tmp_path.glob("*.whl")), dependencies=True)("demo")
    for name in ("iris", "pima", "cars"):
        assert "R agrees" in first_page(tmp_path / f"demo-reports/{name}.pdf")


@pytest.mark.slow
def test_a_git_url_brings_the_templates_and_the_r_code(tmp_path, repository):
    installed(tmp_path, f"git+{repository.as_uri()}")("report", *IRIS, "-o", "out.pdf")
    assert "R agrees" in first_page(tmp_path / "out.pdf")


@pytest.mark.slow
def test_an_editable_install_needs_no_symbolic_links_and_follows_edits(tmp_path, repository):
    run("git", "clone", "-c", "core.symlinks=false", repository, tmp_path / "clone")
    rbridge = installed(tmp_path, "--editable", tmp_path / "clone")
    (tmp_path / "clone/templates/extra.css").write_text("h1 { color: rebeccapurple; }")
    rbridge("report", *IRIS, "-o", "out.html")
    assert "rebeccapurple" in (tmp_path / "out.html").read_text(encoding="utf-8")
