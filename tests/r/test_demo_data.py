"""The shipped predictions are what the shipped scripts make."""

import runpy
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import rbridge_metrics
from tests.support.private import _r

pytestmark = pytest.mark.slow

DEMO = Path(rbridge_metrics.__file__).with_name("_demo")


def test_the_r_scripts_make_the_shipped_files(tmp_path):
    command, environment = _r.rscript()
    for script in DEMO.glob("make_*.R"):
        subprocess.run([*command, script, tmp_path], env=environment, check=True)
    names = {file.name for file in DEMO.glob("*.csv")} - {"pima_glm_python.csv", "pima_mended.csv"}
    assert {file.name for file in tmp_path.iterdir()} == names
    for name in names:
        made, shipped = pd.read_csv(tmp_path / name), pd.read_csv(DEMO / name)
        pd.testing.assert_frame_equal(made, shipped, rtol=1e-9, obj=name)


def test_the_ports_make_the_shipped_files():
    script = runpy.run_path(str(DEMO / "make_port.py"))
    for name, model in script["PORTS"].items():
        made = script["predictions"](model).astype({"diabetes": str})
        # The optimiser stops near the optimum, at a point that differs a little between machines.
        pd.testing.assert_frame_equal(made, pd.read_csv(DEMO / name), atol=0.005)
