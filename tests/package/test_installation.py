"""The package as a user gets it."""

import os
import subprocess
import sys
import zipfile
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


def test_the_wheel_runs_the_demo_from_another_folder(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by way of the sdist
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    home = python("-c", "import rbridge_metrics as rm; print(rm.__file__)", **elsewhere)
    assert home.startswith(str(tmp_path))
    python("-m", "rbridge_metrics", "demo", **elsewhere)
    for name in ("iris", "pima", "cars"):
        first_page = PdfReader(tmp_path / f"demo-reports/{name}.pdf").pages[0]
        assert "R agrees" in first_page.extract_text()
