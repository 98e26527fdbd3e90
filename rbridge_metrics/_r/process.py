"""Starts one worker process, exchanges requests with it, and says why if it dies."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rbridge_metrics._errors import RFailedError
from rbridge_metrics._r.locate import RInstallation
from rbridge_metrics._r.worker import kill_with_children

START_SECONDS = 120


_FIRST_HEAP = {"R_NSIZE": "3M", "R_VSIZE": "128M"}  # or loading caret collects garbage all along
# A Ctrl-C at the terminal is for the caller alone.
if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    APART: dict[str, Any] = {"start_new_session": True}


class Worker:
    """A running `worker.py`. It is not thread-safe, and is dead after any exception from a method.

    It starts, and loads `packages`, in the background. The first exchange waits for that.
    """

    def __init__(self, r: RInstallation, packages: Sequence[str] = ()) -> None:
        self.r = r
        self._bridge: dict[str, str] | None = None  # the worker's first words
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by stop)
        self._scratch = tempfile.mkdtemp(prefix="rbridge-")
        program = Path(__file__).with_name("worker.py")
        rscript = "" if r.has_rpy2 else r.rscript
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
        """Wait for R to start, and return the version of rpy2 if that is in use."""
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
        """Return why the worker did not answer. `exceeded` is the time limit, if that was why."""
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
        """Return the last error that the worker printed, on one line."""
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 4096))
        said = self._log.read().decode(errors="replace").replace("Execution halted", "").strip()
        start = max(said.rfind("Error in "), said.rfind("Error: "))  # R's may take several lines
        return " ".join(said[said.rfind("\n", 0, start) + 1 :].split())

    def _start_failure(self, cause: str) -> str:
        return f"The R in {self.r.home} did not start: {cause.rstrip('.')}. {self.r.how_to_mend()}"
