"""Calls to R. Each process has one worker, started on first use and shared by its threads."""

import atexit
import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from rbridge_metrics._errors import InputError, RUnavailableError
from rbridge_metrics._phrases import quoted
from rbridge_metrics._r.locate import RInstallation, selected
from rbridge_metrics._r.process import Worker

DEFAULT_TIMEOUT_SECONDS = 600
VERSIONS = """
packages <- c("caret", "ROCR", "pROC")
c(list(R = as.character(getRversion())), sapply(packages, simplify = FALSE, function(package) {
  read.dcf(file.path(find.package(package), "DESCRIPTION"), "Version")[[1]]
}))
"""


class RError(RuntimeError):
    """R raised an error. The message is R's own."""


class Connection:
    """A worker that starts when needed, is replaced when it dies, and takes one call at a time."""

    def __init__(self, r: RInstallation | None = None) -> None:
        self._r = r  # by default, whichever is selected at each start
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self._settings: object = None  # what selected the worker's R
        _connections.add(self)

    def run(
        self,
        code: str,
        variables: Mapping[str, object] | None = None,
        *,
        timeout: float | None = None,
    ) -> Any:
        """Evaluate R code in a fresh environment that holds `variables`; return its last value.

        `code` is ours; users' text belongs in `variables`. Warnings and output are discarded.
        """
        from rbridge_metrics._r import wire

        request = code, wire.encode(variables or {})
        seconds = time_limit() if timeout is None else timeout
        with self._lock:
            worker = self._running_worker()
            status, node = worker.exchange(request, seconds)
        value = wire.decode(node)
        if status == "no package":
            raise RUnavailableError(
                f"The R in {worker.r.home} lacks the package {quoted(value[0])}. "
                + worker.r.how_to_add(value[0])
            )
        if status == "error":
            raise RError(value[0])
        return value

    def start_early(self, packages: Sequence[str] = ()) -> None:
        """Have R start and load `packages` while Python goes on, unless it is running already.

        This neither waits nor raises: the first `run` meets any fault again, and reports it.
        """
        if self._worker is None:
            with self._lock, suppress(Exception):
                self._running_worker(packages)

    def bridge(self) -> dict[str, str]:
        with self._lock:
            return self._running_worker().wait_until_ready()

    def stop(self) -> None:
        """End the worker, if there is one. The next call starts another."""
        worker, self._worker = self._worker, None
        if worker:
            worker.stop()

    def leave_to_parent(self) -> None:
        """Let go of the parent's worker, in a forked child."""
        if self._worker:
            self._worker.disown()
        self._lock, self._worker = threading.Lock(), None

    def _running_worker(self, packages: Sequence[str] = ()) -> Worker:
        settings = os.environ.get("RBRIDGE_R"), os.environ.get("RBRIDGE_HOME")
        if self._worker is None or not self._worker.alive or settings != self._settings:
            r = self._r or selected()
            self.stop()
            self._worker, self._settings = Worker(r, packages), settings
        return self._worker


_connections: WeakSet[Connection] = WeakSet()
_shared = Connection()
run = _shared.run
start_early = _shared.start_early
bridge = _shared.bridge
stop = _shared.stop


@contextmanager
def separate_worker(r: RInstallation | None = None) -> Iterator[Callable[..., Any]]:
    """Yield a `run` with an R of its own, for users' code, which may leave R in any state."""
    connection = Connection(r)
    try:
        yield connection.run
    finally:
        connection.stop()


def adapters() -> str:
    """Return the R code that knows each class of model. A clone has it in the R package alone."""
    in_wheel = Path(__file__).with_name("adapters.R")
    path = in_wheel if in_wheel.exists() else Path(__file__).parents[2] / "r" / "R" / "adapters.R"
    return path.read_text("utf-8")


def versions() -> dict[str, str]:
    """Return the versions of R, caret, ROCR and pROC in the worker, and of rpy2 if it is in use."""
    of_r = {name: value[0] for name, value in run(VERSIONS).items()}
    return of_r | bridge()


def time_limit() -> float:
    text = os.environ.get("RBRIDGE_R_TIMEOUT") or str(DEFAULT_TIMEOUT_SECONDS)
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise InputError(
            f"RBRIDGE_R_TIMEOUT is {quoted(text)}. Set it to a number of seconds above 0, "
            "or to inf for no limit."
        )
    return seconds


def _leave_workers_to_parent() -> None:
    for connection in _connections:
        connection.leave_to_parent()


atexit.register(stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_workers_to_parent)
