"""Installing the managed R from conda-forge."""

import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rattler
from filelock import FileLock, Timeout

from rbridge_metrics._errors import InputError, RUnavailableError
from rbridge_metrics._phrases import option, quoted
from rbridge_metrics._r import conda, locate, wire
from rbridge_metrics._r.locate import (
    ESSENTIALS,
    UNPINNED,
    Installation,
    adopt,
    managed_home,
    managed_installation,
)
from rbridge_metrics._r.mirror import find_mirror
from rbridge_metrics._r.process import START_SECONDS, Worker

# Where nothing is pinned, stay with the releases that the worker is tested on.
TESTED = {"python": ">=3.10,<3.13", "r-base": ">=4,<4.6"}
# These come with R, and conda-forge has no package for them.
PART_OF_R = {
    "base", "compiler", "datasets", "graphics", "grdevices", "grid", "methods", "parallel",
    "splines", "stats", "stats4", "tcltk", "tools", "utils",
}  # fmt: skip
# RBRIDGE_HOME may be a folder with other things in it; we delete only under these names.
FOLDER_PREFIX = "rbridge-r-"
CACHE = "rbridge-downloads"

Say = Callable[[str], object]


def install(
    packages: Sequence[str] = (),
    *,
    r: str | None = None,
    caret: str | None = None,
    reinstall: bool = False,
    mirror: str | None = None,
    say: Say,
) -> Installation:
    """Add `packages` and the pins to whatever was asked for before, installing only if need be."""
    extras, pins = _parsed(packages, r, caret)
    if unsafe := re.search(r"""[\s'"`$&;|()<>]""", str(managed_home())):
        raise InputError(  # R's launcher is a shell script that leaves its own path unquoted
            f"R cannot run from {managed_home()}, because the path holds {quoted(unsafe[0])}. "
            "Set RBRIDGE_HOME to a folder whose path has no such character."
        )
    current = managed_installation()
    if (
        current
        and not reinstall
        and not pins
        and current.requested.keys() >= {*ESSENTIALS, *extras}
    ):
        return current  # without the lock, so that a read-only RBRIDGE_HOME will do
    try:
        with _exclusively(say):
            installation = _update(extras, pins, reinstall, mirror, say)
            adopt(installation)
            return installation
    except OSError as error:
        raise RUnavailableError(
            f"Cannot install R in {managed_home()}: {error.strerror or error}. "
            "Set RBRIDGE_HOME to a folder that you can write to, with 2 GB free."
        ) from None


def download(
    folder: Path,
    packages: Sequence[str] = (),
    *,
    r: str | None = None,
    caret: str | None = None,
    mirror: str | None = None,
    say: Say,
) -> None:
    """Fill `folder` with all that `install` needs, for it to use as a mirror."""
    extras, pins = _parsed(packages, r, caret)
    requested = dict.fromkeys([*ESSENTIALS, *extras], UNPINNED) | pins
    source = find_mirror(mirror)
    say(f"Asking {source.name} for R and its packages.")
    with tempfile.TemporaryDirectory(prefix="rbridge-") as cache:
        solution = conda.solve(source, _specs(requested), [], Path(cache))
    records = conda.without_compilers(solution, list(requested))
    say(f"Downloading {len(records)} packages.")
    try:
        conda.save(source, records, solution, folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            f"Give {option('download')} another folder."
        ) from None


def _parsed(
    packages: Sequence[str], r: str | None, caret: str | None
) -> tuple[list[str], dict[str, str]]:
    """Return the conda names of the extra packages, and the pins."""
    if sys.platform == "win32":
        raise RUnavailableError(locate.ON_WINDOWS)
    extras = [name for name in map(_conda_name, packages) if name]
    return extras, _pin("r", "r-base", r) | _pin("caret", "r-caret", caret)


def _update(
    extras: list[str], pins: dict[str, str], reinstall: bool, mirror: str | None, say: Say
) -> Installation:
    current = managed_installation()
    before = current.requested if current else {}
    requested = dict.fromkeys([*ESSENTIALS, *extras], UNPINNED) | before | pins
    present = _records(current) if current else []
    if reinstall:  # its files are the cache's, by hard link, so both may be damaged
        shutil.rmtree(managed_home() / CACHE, ignore_errors=True)
    elif current and UNPINNED not in pins.values() and _satisfies(present, requested):
        return Installation(current.prefix, requested)
    # Adding a package must not upgrade the others.
    return _build(requested, keep=[] if pins else present, mirror=mirror, say=say)


def _conda_name(package: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", package):
        raise InputError(
            f"{quoted(package)} is not the name of an R package. Spell it as library() does, "
            f"one name at a time, such as {option('with', 'MLmetrics')}."
        )
    return None if package.lower() in PART_OF_R else f"r-{package.lower()}"


def _pin(flag: str, package: str, version: str | None) -> dict[str, str]:
    if version is None:
        return {}
    if version == "latest":
        return {package: UNPINNED}
    if not re.fullmatch(r"[0-9]+([._-][0-9]+)*", version):
        raise InputError(
            f"{option(flag)} is {quoted(version)}. Give a version, such as "
            f"{option('r', '4.4')} or {option('caret', '6.0-94')}, or latest to remove a pin."
        )
    return {package: re.sub("[_-]", ".", version)}


def _specs(requested: dict[str, str]) -> list[rattler.MatchSpec]:
    return [
        rattler.MatchSpec(f"{name} {TESTED.get(name, '*') if pin == UNPINNED else pin + '.*'}")
        for name, pin in requested.items()
    ]


def _records(installation: Installation) -> list[rattler.PrefixRecord]:
    files = (installation.prefix / "conda-meta").glob("*.json")
    return [rattler.PrefixRecord.from_path(file) for file in files]


def _satisfies(records: list[rattler.PrefixRecord], requested: dict[str, str]) -> bool:
    return all(any(map(spec.matches, records)) for spec in _specs(requested))


@contextmanager
def _exclusively(say: Say) -> Iterator[None]:
    managed_home().mkdir(parents=True, exist_ok=True)
    lock = FileLock(managed_home() / "setup.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another `rbridge setup-r` to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _build(
    requested: dict[str, str], keep: Sequence[conda.Record], mirror: str | None, say: Say
) -> Installation:
    source, cache = find_mirror(mirror), managed_home() / CACHE
    say(f"Asking {source.name} for R and its packages.")
    solution = conda.solve(source, _specs(requested), keep, cache)
    records = conda.without_compilers(solution, list(requested))
    say(f"Installing {len(records)} packages in {managed_home()}.")
    _remove_leftovers()
    prefix = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=managed_home()))
    prefix.chmod(0o755)  # mkdtemp's folder is private, and a team may share one RBRIDGE_HOME
    try:
        conda.link(source, records, prefix, cache)
        _try_out(prefix)
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
    return Installation(prefix, requested)


def _try_out(prefix: Path) -> None:
    worker = Worker(locate.in_prefix(prefix))
    try:
        code = 'for (package in c("caret", "e1071", "pROC", "ROCR")) loadNamespace(package)'
        status, problem = worker.exchange((code, wire.encode({})), START_SECONDS)
    finally:
        worker.stop()
    if status != "value":
        raise RUnavailableError(
            f"The new R cannot load its packages, so nothing was changed: {wire.decode(problem)[0]}"
        )


def _remove_leftovers() -> None:
    """Clear up after earlier set-ups. They leave the R they replace, which may still be running."""
    current = managed_installation()
    for folder in managed_home().glob(FOLDER_PREFIX + "*"):
        if current is None or folder != current.prefix:
            shutil.rmtree(folder, ignore_errors=True)
