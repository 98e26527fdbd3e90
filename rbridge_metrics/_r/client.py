"""Calls to R. Each process has one worker, started on first use and shared by its threads."""

import atexit
import errno
import math
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from rbridge_metrics._errors import InputError, RFailedError, RUnavailableError
from rbridge_metrics._phrases import quoted
from rbridge_metrics._r.locate import RInstallation, selected
from rbridge_metrics._r.worker import kill_with_children

START_SECONDS = 120
DEFAULT_TIMEOUT_SECONDS = 600
_FIRST_HEAP = {"R_NSIZE": "3M", "R_VSIZE": "128M"}  # or loading caret collects garbage all along
VERSIONS = """
packages <- c("caret", "ROCR", "pROC")
c(list(R = as.character(getRversion())), sapply(packages, simplify = FALSE, function(package) {
  read.dcf(file.path(find.package(package), "DESCRIPTION"), "Version")[[1]]
}))
"""


# A Ctrl-C at the terminal is for the caller alone.
if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    APART: dict[str, Any] = {"start_new_session": True}


class Worker:
    """Not thread-safe. After any exception from a method, the worker is dead.

    It starts, and loads `packages`, in the background. The first exchange waits for that.
    """

    def __init__(self, r: RInstallation, packages: Sequence[str] = ()) -> None:
        self.r = r
        self._bridge: dict[str, str] | None = None  # the worker's first words
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by stop)
        self._scratch = tempfile.mkdtemp(prefix="rbridge-")
        program, rscript = Path(__file__).with_name("worker.py"), "" if r.has_rpy2 else r.rscript
        try:
            self._process: Any = subprocess.Popen(
                [*r.python, program, self._scratch, rscript, *packages],
                cwd=r.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=_FIRST_HEAP | r.environment | {"TMPDIR": self._scratch},
                **APART,
            )
        except OSError as error:
            self._log.close()
            shutil.rmtree(self._scratch)
            raise RFailedError(self._start_failure(str(error))) from None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> dict[str, str]:
        """Returns the version of rpy2, if it is in use."""
        if self._bridge is None:
            self._bridge = self._reply_to(None, START_SECONDS)
        return self._bridge

    def exchange(self, request: object, timeout: float) -> Any:
        self.wait_until_ready()
        return self._reply_to(request, timeout)

    def _reply_to(self, request: object, timeout: float) -> Any:
        """Send a request, unless it is None, and wait for the next reply."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._kill()

        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), expire)
        try:
            timer.start()
            if request is not None:
                self._send(request)
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            self._kill()
            message = self._failure(timeout if expired.is_set() else None)
            self.stop()
            raise RFailedError(message) from None
        except BaseException:
            # After a Ctrl-C, the late reply would be taken for the answer to the next request.
            self.stop()
            raise
        finally:
            timer.cancel()

    def _send(self, request: object) -> None:
        try:
            pickle.dump(request, self._process.stdin, protocol=5)
            self._process.stdin.flush()
        except OSError as error:
            if error.errno in (errno.EPIPE, errno.EINVAL):  # a closed pipe; on Windows, the latter
                raise EOFError from None
            raise

    def stop(self) -> None:
        self._kill()
        self._process.wait()
        self.disown()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def disown(self) -> None:
        """Close our ends without flushing or locking, which is safe even in a forked child."""
        self._process.stdin.raw.close()
        self._process.stdout.raw.close()
        self._log.close()
        self._process.poll()

    def _kill(self) -> None:
        if self._process.returncode is None:  # or its number may be another's by now
            kill_with_children(self._process.pid)
        self._process.kill()

    def _failure(self, exceeded: float | None) -> str:
        if self._bridge is None:
            return self._start_failure(self._last_words() or "it did not answer")
        if exceeded is not None:
            return (
                f"R did not answer within {exceeded:g} seconds and was stopped. "
                "To allow longer, set RBRIDGE_R_TIMEOUT to a number of seconds."
            )
        status = self._process.wait()
        how = f"killed by signal {-status}" if status and status < 0 else f"exit status {status}"
        return (
            f"R stopped before it answered ({how}). It may have run out of memory. "
            "The next call starts a new R; if that stops too, run `rbridge doctor`."
        )

    def _last_words(self) -> str:
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 4096))
        said = self._log.read().decode(errors="replace").replace("Execution halted", "").strip()
        start = max(said.rfind("Error in "), said.rfind("Error: "))  # R's may take several lines
        return " ".join(said[said.rfind("\n", 0, start) + 1 :].split())

    def _start_failure(self, cause: str) -> str:
        return f"The R in {self.r.home} did not start: {cause.rstrip('.')}. {self.r.how_to_mend()}"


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
        """In a forked child, let go of the parent's worker."""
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
    """A `run` with an R of its own, for users' code, which may leave R in any state."""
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
    """The versions of R, caret, ROCR and pROC in the worker, and of rpy2 if it is in use."""
    found = {name: value[0] for name, value in run(VERSIONS).items()}
    return found | bridge()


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
