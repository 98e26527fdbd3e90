"""The package as a user gets it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.support.private import _r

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
    for name in ("rbridge_metrics", "templates", "r"):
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


def in_r(folder, code, **variables):
    """With a library of its own, and none of this user's settings."""
    (rscript,), environment = _r.rscript()
    (folder / "library").mkdir(exist_ok=True)
    own = {"R_LIBS": str(folder / "library"), "R_USER_CONFIG_DIR": str(folder), "PYTHONPATH": ""}
    return run(rscript, "-e", code, cwd=folder, env=environment | own | variables)


@pytest.mark.slow
def test_the_r_package_passes_its_tests_and_r_cmd_check(tmp_path):
    check = f"""
        tools::Rcmd(c("build", "{ROOT / "r"}"))
        tools::Rcmd(c("check", "--no-manual", Sys.glob("*.tar.gz")))
    """
    said = in_r(tmp_path, " ; ".join(check.strip().splitlines()), RETICULATE_PYTHON=sys.executable)
    complaints = re.findall(r"(?m)^\* (.*) \.\.\.\s+(?:NOTE|WARNING|ERROR)\n(.*)", said)
    licence = "checking DESCRIPTION meta-information", "Non-standard license specification:"
    assert (complaints, re.findall("Status: .*", said)) == ([licence], ["Status: 1 WARNING"]), said
    assert "FAIL 0 | WARN 0 | SKIP 0" in next(tmp_path.glob("*/tests/testthat.Rout")).read_text()


@pytest.mark.slow
def test_from_a_git_url_the_r_package_sets_up_and_knits_the_manuals_examples(tmp_path, repository):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    site = next(tmp_path.glob("venv/lib/*/site-packages"))
    borrowed = tmp_path / "borrowed"  # our dependencies, without the package itself
    borrowed.mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if "rbridge" not in each.name:
            (borrowed / each.name).symlink_to(each)
    (site / "borrowed.pth").write_text(str(borrowed))
    manual = (ROOT / "docs/from-r.md").read_text("utf-8").partition("## Saved R models")[0]
    chunks = re.findall(r"(?s)```r\n(.*?)```", manual)
    (tmp_path / "a.Rmd").write_text("".join(f"```{{r}}\n{each}```\n\n" for each in chunks))
    steps = (
        f'remotes::install_git("{repository.as_uri()}", subdir = "r", git = "external", '
        "dependencies = FALSE)",
        "stopifnot(rbridgemetrics::setup())",
        'rmarkdown::render("a.Rmd")',
    )
    in_r(tmp_path, "; ".join(steps), RETICULATE_PYTHON=str(tmp_path / "venv/bin/python"))
    assert (site / "rbridge_metrics").is_dir()
    knitted = (tmp_path / "a.html").read_text("utf-8")
    assert knitted.count('<img src="data:image/png') + knitted.count('<img role="img"') == 1
    assert "Cause-specific" in first_page(tmp_path / "figure1.pdf")
    assert all(each in knitted for each in ("c_index", "is met", "figures match", "3 decimals"))
    assert "R agrees" in first_page(tmp_path / "pima.pdf")


@pytest.mark.slow
def test_the_r_package_leaves_alone_an_environment_that_it_only_finds(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / ".venv")
    before = set((tmp_path / ".venv").rglob("*"))
    steps = (
        f'install.packages("{ROOT / "r"}", repos = NULL)',
        f'rbridgemetrics::setup("{ROOT}")',
        'cat("Python:", rbridgemetrics:::python())',
    )
    said = in_r(
        tmp_path,
        "; ".join(steps),
        VIRTUAL_ENV=str(tmp_path / ".venv"),
        # With these, reticulate downloads neither uv nor a Python.
        RETICULATE_UV=str(Path(sysconfig.get_path("scripts")) / "uv"),
        UV_PYTHON_PREFERENCE="only-system",
        UV_CACHE_DIR=str(tmp_path / "cache"),
    )
    assert ".venv" not in said.rpartition("Python:")[2]
    assert set((tmp_path / ".venv").rglob("*")) == before
