"""Runs WeasyPrint with the system's Pango and fonts, or else with those of the managed R.

The managed R's libraries are loaded in a process of their own, since they would clash with older
copies of GLib or the C++ library that the caller has loaded.
"""

import contextlib
import ctypes
import io
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from functools import cache
from html import escape
from pathlib import Path
from typing import TypeVar

from rbridge_metrics._errors import UnavailableError
from rbridge_metrics._r import locate

T = TypeVar("T")
OLDEST_PANGO = 14400  # 1.44, as WeasyPrint requires
LIBRARIES = ("gobject-2.0", "fontconfig", "harfbuzz", "harfbuzz-subset", "harfbuzz-vector",
             "pango-1.0", "pangoft2-1.0")  # fmt: skip
# Of the managed R's fonts, only Ubuntu is as narrow as Arial and has a bold.
FONT_SETTINGS = """<fontconfig>
  <cachedir prefix="xdg">fontconfig</cachedir>
  <include ignore_missing="yes">{usual_settings}</include>
  <dir>{fonts}</dir>
  <alias binding="same">
    <family>Liberation Sans</family><accept><family>Ubuntu</family></accept>
  </alias>
  <alias binding="same">
    <family>DejaVu Sans Mono</family><accept><family>Source Code Pro</family></accept>
  </alias>
</fontconfig>"""
ADVICE = {
    "linux": "Run `rbridge setup-r`, which brings both and needs no root.",
    "darwin": "Run `rbridge setup-r`, which brings both, or `brew install pango`.",
    "win32": "Install Pango with MSYS2, as WeasyPrint's installation guide describes, and set "
    "WEASYPRINT_DLL_DIRECTORIES to the folder of its DLLs.",
}


_ONE_AT_A_TIME = threading.Lock()  # WeasyPrint crashes natively when threads share it


def call(job: Callable[..., T], *arguments: object) -> T:
    """Call a function that imports WeasyPrint. It, its arguments and its value must pickle."""
    with _ONE_AT_A_TIME:
        if system_suffices():
            return job(*arguments)
    if installation := locate.managed_installation():
        return _call_apart(installation.prefix, job, arguments)
    raise UnavailableError(
        "PDF output needs the Pango library, 1.44 or newer, and a font. "
        f"{ADVICE.get(sys.platform, ADVICE['linux'])} Other formats work without them."
    )


@cache
def system_suffices() -> bool:
    """Return whether the system has a Pango that is new enough, and a font."""
    # On import, WeasyPrint prints advice if it lacks Pango, and warns if it finds no font.
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            from weasyprint.text.ffi import pango
        except OSError:
            return False
    has_fonts = not any("fontconfig" in str(warning.message).lower() for warning in caught)
    return has_fonts and pango.pango_version() >= OLDEST_PANGO


def _call_apart(prefix: Path, job: Callable[..., T], arguments: tuple[object, ...]) -> T:
    """Call the function in a new process that has the libraries and fonts of this prefix."""
    usual_settings = os.environ.get("FONTCONFIG_FILE") or prefix / "etc" / "fonts" / "fonts.conf"
    with tempfile.TemporaryDirectory(prefix="rbridge-") as folder:
        settings, answer = Path(folder, "fonts.conf"), Path(folder, "answer")
        settings.write_text(
            FONT_SETTINGS.format(
                usual_settings=escape(str(usual_settings)), fonts=escape(str(prefix / "fonts"))
            ),
            encoding="utf-8",
        )
        environment = os.environ | {
            "FONTCONFIG_FILE": str(settings),
            "DYLD_FALLBACK_LIBRARY_PATH": str(prefix / "lib"),  # macOS's way to the libraries
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        }
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, prefix / "lib", answer],
            input=pickle.dumps((job, arguments)),
            capture_output=True,
            env=environment,
            check=False,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()
            cause = said[-1].rstrip(".") if said else f"exit status {done.returncode}"
            raise UnavailableError(
                f"No PDF could be made with the Pango in {prefix}: {cause}. "
                "If `rbridge doctor` fails too, run `rbridge setup-r --reinstall`."
            )
        value: T = pickle.loads(answer.read_bytes())
        return value


def _serve(libraries: str, answer: str) -> None:
    """Load the libraries, run the job on standard input, and write its value to `answer`."""
    # WeasyPrint asks for libraries by name, and is given those that are loaded already.
    for name in LIBRARIES:
        for library in Path(libraries).glob(f"lib{name}.so.?"):
            ctypes.CDLL(str(library))
    job, arguments = pickle.load(sys.stdin.buffer)
    Path(answer).write_bytes(pickle.dumps(job(*arguments)))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
