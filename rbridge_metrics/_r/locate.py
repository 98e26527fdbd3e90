"""Which R to use, and the environment in which it behaves the same for everybody.

An installation is never changed in place. Each is built in a folder of its own and takes over when
`installed.json` is replaced, so an interrupted set-up leaves the previous R working.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from platformdirs.unix import Unix

from rbridge_metrics._errors import RUnavailableError
from rbridge_metrics._phrases import option, quoted

ESSENTIALS = (
    "python",
    "rpy2",
    "r-base",
    "r-caret",
    "r-e1071",
    "r-proc",
    "r-rocr",
    "r-boot",
    "r-riskregression",  # which brings knitr, by which documents are run
    "r-survey",
)
UNPINNED = "*"

ON_WINDOWS = (
    "There is no private R for Windows, because conda-forge has no rpy2 for it. To use your own R, "
    'run install.packages(c("caret", "e1071", "ROCR", "pROC")) in it, and set RBRIDGE_R to the '
    "path of its Rscript.exe. Or work in WSL, as on Linux."
)
# What another R or Python leaves in the environment, as it does when reticulate hosts us.
FOREIGN_VARIABLES = ("R_", "RPY2_", "RETICULATE_", "PYTHON", "LD_LIBRARY_PATH", "DYLD_")
# The same, for the user's own R, whose library paths must stay.
HOST_VARIABLES = ("R_SESSION_", "R_ICU_LOCALE", "R_DEFAULT_PACKAGES", "R_TESTS")
# By platform: the variable that leads to shared libraries, and the folder of R's own.
LIBRARY_PATHS = {
    "linux": ("LD_LIBRARY_PATH", "lib"),
    "darwin": ("DYLD_FALLBACK_LIBRARY_PATH", "lib"),
    "win32": ("PATH", "bin/x64"),
}
# In the C locale R sorts labels by their bytes, which can change ROCR's positive class.
# Windows has no name for a neutral one; there, no name gives the user's own, in UTF-8 from R 4.2.
UTF8_LOCALES = {"linux": "C.UTF-8", "darwin": "en_US.UTF-8", "win32": ""}
# -P keeps the worker's folder, with its plainly named modules, off the import path.
_RSCRIPT = "Rscript.exe" if sys.platform == "win32" else "Rscript"
_PYTHON = [sys.executable, "-P"]


@dataclass(frozen=True)
class Installation:
    """A managed R, in a folder of its own."""

    prefix: Path
    requested: dict[str, str]  # conda package -> the version the user pinned, or UNPINNED

    def summary(self) -> str:
        """Return the versions, as in `R 4.5.3 with caret 6.0-94 (pinned)`."""
        return f"R {self._version('r-base')} with caret {self._version('r-caret')}"

    def _version(self, package: str) -> str:
        record = next((self.prefix / "conda-meta").glob(f"{package}-[0-9]*.json"))
        version = record.name.split("-")[-2].replace("_", "-")
        return version if self.requested[package] == UNPINNED else f"{version} (pinned)"


def managed_home() -> Path:
    if chosen := os.environ.get("RBRIDGE_HOME"):
        return Path(chosen).expanduser().absolute()
    # The Unix folder on macOS too: R cannot run from "Application Support", with its space.
    return Unix("rbridge").user_data_path


def managed_installation() -> Installation | None:
    """Return the finished installation, if there is one."""
    try:
        record = json.loads((managed_home() / "installed.json").read_text(encoding="utf-8"))
        installation = Installation(managed_home() / record["folder"], record["requested"])
    except (OSError, ValueError, KeyError):
        return None
    return installation if (installation.prefix / "conda-meta").is_dir() else None


def adopt(installation: Installation) -> None:
    """Make this the installation in use, in one step."""
    record = {"folder": installation.prefix.name, "requested": installation.requested}
    draft = managed_home() / "installed.json.new"
    draft.write_text(json.dumps(record, indent=2), encoding="utf-8")
    draft.replace(managed_home() / "installed.json")


@dataclass(frozen=True)
class RInstallation:
    """An R, managed or the user's own, with all that is needed to start a worker on it."""

    managed: bool
    home: Path
    rscript: Path
    python: list[str]  # the command of the worker's Python
    has_rpy2: bool  # if not, the worker runs `rscript`
    environment: dict[str, str]
    folder: Path | None = None  # in which it starts

    def in_project(self, folder: Path) -> "RInstallation":
        """Return this R as a script's owners start it: with their .Rprofile and UTF-8 locale."""
        theirs = {"R_PROFILE_USER"}
        if "utf" in (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).lower():
            theirs.add("LC_ALL")
        environment = {
            name: value for name, value in self.environment.items() if name not in theirs
        }
        environment |= {name: os.environ[name] for name in theirs & os.environ.keys()}
        if self.managed:  # the one in the home folder may name another R's library
            environment["R_ENVIRON_USER"] = str(folder / ".Renviron")
        return replace(self, has_rpy2=False, environment=environment, folder=folder)

    def how_to_add(self, package: str) -> str:
        if not self.managed:
            return f"In that R, run install.packages({quoted(package)})."
        if f"r-{package.lower()}" in ESSENTIALS:
            return self.how_to_mend()
        return f"Run `rbridge setup-r --with {package}`."

    def how_to_mend(self) -> str:
        if self.folder:
            return (
                f"See that {self.rscript} starts in {self.folder}, where it runs the .Rprofile, "
                f"or name another R with {option('rscript')}."
            )
        if self.managed:
            return "Run `rbridge setup-r --reinstall`."
        advice = f"See that {self.rscript} runs"
        if self.has_rpy2:
            advice = f"If rpy2 does not suit this R, set RBRIDGE_R to {self.rscript}"
        if sys.platform == "win32":
            return f"{advice}."
        return f"{advice}, or unset RBRIDGE_R and run `rbridge setup-r` for a private R."


def selected(rscript: str | os.PathLike[str] | None = None) -> RInstallation:
    """Return the R that `rscript` or RBRIDGE_R names; else the managed R, if any, or
    the system's.
    """
    if rscript is not None:
        return _named(str(rscript), option("rscript"))
    choice = os.environ.get("RBRIDGE_R", "")
    if choice not in ("", "managed", "system"):
        return _named(choice, "RBRIDGE_R")
    if choice != "system" and (installation := managed_installation()):
        return in_prefix(installation.prefix)
    if choice != "managed" and (home := _system_home()):
        return _own(home)
    if sys.platform == "win32":
        raise RUnavailableError(f"R was not found. {ON_WINDOWS}")
    if choice == "managed":
        raise RUnavailableError(
            f"RBRIDGE_R is managed, but no R is installed in {managed_home()}. "
            "Run `rbridge setup-r`."
        )
    if choice == "system":
        raise RUnavailableError(
            "RBRIDGE_R is system, but neither R_HOME nor PATH leads to an R. "
            "Set RBRIDGE_R to the path of an Rscript, or unset it and run `rbridge setup-r`."
        )
    raise RUnavailableError("R was not found. Run `rbridge setup-r` to install a private copy.")


def rscript() -> tuple[list[str], dict[str, str]]:
    """Return the command and the environment that run the selected R's Rscript."""
    r = selected()
    return [str(r.rscript)], r.environment


def in_prefix(prefix: Path) -> RInstallation:
    """Return the R of a managed installation, shut off from every other R and Python on the
    machine.
    """
    home = prefix / "lib" / "R"
    environment = _environment(without=FOREIGN_VARIABLES) | {
        "R_HOME": str(home),
        "PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()]),
        "R_LIBS_USER": str(home / "library"),
        "R_ENVIRON_USER": os.devnull,
    }
    python = [str(prefix / "bin" / "python"), "-I"]
    return RInstallation(
        managed=True,
        home=home,
        rscript=home / "bin" / _RSCRIPT,
        python=python,
        has_rpy2=True,
        environment=environment,
    )


def _own(home: Path) -> RInstallation:
    environment = _environment(without=HOST_VARIABLES) | {"R_HOME": str(home)}
    # rpy2's other mode is tied to the R that it was compiled against.
    environment.setdefault("RPY2_CFFI_MODE", "ABI")
    # R's launcher, which rpy2 bypasses, would put R's own libraries on this path.
    variable, folder = LIBRARY_PATHS.get(sys.platform, LIBRARY_PATHS["linux"])
    libraries = [str(home / folder), environment.get(variable)]
    environment[variable] = os.pathsep.join(filter(None, libraries))
    has_rpy2 = find_spec("rpy2") is not None
    return RInstallation(
        managed=False,
        home=home,
        rscript=home / "bin" / _RSCRIPT,
        python=_PYTHON,
        has_rpy2=has_rpy2,
        environment=environment,
    )


def _environment(without: tuple[str, ...]) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(without)}
    return kept | {
        "R_PROFILE_USER": os.devnull,
        "LC_ALL": UTF8_LOCALES.get(sys.platform, UTF8_LOCALES["linux"]),
        "LANGUAGE": "en",
    }


def _is_home(folder: Path) -> bool:
    return (folder / "library" / "base").is_dir()


def _named(choice: str, setting: str) -> RInstallation:
    """Return the R of a home folder or an Rscript. That is run as it is, so a wrapper will do."""
    path = Path(choice).expanduser()
    if _is_home(path):
        return _own(path.absolute())
    # Before Python 3.12, `which` adds no .exe to a name that has a folder.
    on_path = shutil.which(path) or shutil.which(f"{path}.exe")
    if path.stem == "R" or not on_path:
        raise RUnavailableError(
            f"{setting} is {quoted(choice, 200)}, which is not an R home or an Rscript. "
            'Give the path that file.path(R.home("bin"), "Rscript") prints in your R.'
        )
    program, environment = Path(on_path).absolute(), _environment((*HOST_VARIABLES, "R_HOME"))
    return RInstallation(
        managed=False,
        home=program.parent,
        rscript=program,
        python=_PYTHON,
        has_rpy2=False,
        environment=environment,
    )


def _system_home() -> Path | None:
    home = os.environ.get("R_HOME")
    if not home and (program := shutil.which("R")):
        asked = subprocess.run([program, "RHOME"], capture_output=True, text=True, check=False)
        home = asked.stdout.strip()
    return Path(home) if home and _is_home(Path(home)) else None
