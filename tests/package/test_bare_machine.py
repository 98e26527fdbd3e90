"""PDFs on a machine that has the managed R, but no Pango or no fonts of its own."""

import os
import subprocess
import sys
from importlib.resources import files

import pytest
from pypdf import PdfReader

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Linux's loader"),
]

LIBRARIES = ("pango-1.0.so.0", "pangoft2-1.0.so.0", "harfbuzz.so.0", "fontconfig.so.1")


def without_fonts(folder):
    (folder / "fonts.conf").write_text("<fontconfig/>")
    return {"FONTCONFIG_FILE": str(folder / "fonts.conf")}


def without_pango(folder):
    """The loader meets these empty files before the system's libraries, and gives up."""
    for name in LIBRARIES:
        (folder / f"lib{name}").touch()
    return without_fonts(folder) | {"LD_LIBRARY_PATH": str(folder)}


def rbridge(*arguments, **environment):
    command = [sys.executable, "-m", "rbridge_metrics", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def report(output, title, **environment):
    pima = files("rbridge_metrics") / "_demo" / "pima.csv"
    options = ["--truth", "diabetes", "--score", "glm", "--positive", "Yes", "--bootstrap", "0"]
    return rbridge("report", pima, *options, "--title", title, "-o", output, **environment)


@pytest.mark.parametrize("lacking", [without_pango, without_fonts])
def test_the_managed_r_supplies_what_the_system_lacks(tmp_path, lacking):
    done = report(tmp_path / "out.pdf", "Étude Ω Ж", **lacking(tmp_path))
    assert done.returncode == 0, done.stderr
    assert "font" not in done.stderr.lower()
    page = PdfReader(tmp_path / "out.pdf").pages[0]
    assert "Étude Ω Ж" in page.extract_text()
    fonts = {font["/BaseFont"].split("+")[1] for font in page["/Resources"]["/Font"].values()}
    assert {"Ubuntu", "Ubuntu-Bold"} <= fonts


def test_a_character_that_its_fonts_lack_is_reported(tmp_path):
    assert "U+6F22" in report(tmp_path / "out.pdf", "漢", **without_pango(tmp_path)).stderr


def test_doctor_says_whose_pango_it_is_or_how_to_get_one(tmp_path):
    bare = without_pango(tmp_path)
    assert "with the private R's Pango" in rbridge("doctor", **bare).stdout
    done = rbridge("doctor", **bare, RBRIDGE_HOME=str(tmp_path / "empty"))
    assert done.returncode == 3
    assert "Run `rbridge setup-r`" in done.stdout.splitlines()[-1]
