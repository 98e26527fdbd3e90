"""The package as a user gets it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from pypdf import PdfReader

ROOT = Path(__file__).parents[2]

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


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_importing_changes_nothing_and_loads_nothing_heavy():
    python("-c", IMPORT)


def installed(source, folder):
    """Runs the `rbridge` that `source` installs, with this environment's other packages."""
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", folder / "site"]
    python("-m", "pip", "install", *options, source)
    elsewhere = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "site")}}
    home = python("-c", "import rbridge_metrics as rm; print(rm.__file__)", **elsewhere)
    assert home.startswith(str(folder))
    return lambda *arguments: python(folder / "site/bin/rbridge", *arguments, **elsewhere)


def first_page(path):
    return PdfReader(path).pages[0].extract_text()


def test_the_wheel_runs_the_demo_from_another_folder(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by way of the sdist
    installed(next(tmp_path.glob("*.whl")), tmp_path)("demo")
    for name in ("iris", "pima", "cars"):
        assert "R agrees" in first_page(tmp_path / f"demo-reports/{name}.pdf")


def test_a_git_url_brings_the_templates_and_the_r_code(tmp_path):
    for name in ("rbridge_metrics", "templates"):
        shutil.copytree(ROOT / name, tmp_path / "repo" / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "repo")
    git = [
        "git",
        "-C",
        tmp_path / "repo",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
    ]
    for step in ("init", "add .", "commit --no-gpg-sign -m all"):
        subprocess.run([*git, *step.split()], check=True, capture_output=True)
    rbridge = installed(f"git+file://{tmp_path}/repo", tmp_path)
    iris = "site/rbridge_metrics/_demo/iris.csv"
    rbridge("report", iris, "--truth", "Species", "--predicted", "raw", "-o", "out.pdf")
    assert "R agrees" in first_page(tmp_path / "out.pdf")
