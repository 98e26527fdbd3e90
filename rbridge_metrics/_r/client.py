"""Calls to R. Each process has one worker, started on first use and shared by its threads."""

import atexit
import math
import os
import threading
from collections.abc import Mapping
from typing import Any

from rbridge_metrics._errors import InputError, RUnavailableError, quoted
from rbridge_metrics._r.locate import selected
from rbridge_metrics._r.process import Worker

DEFAULT_TIMEOUT_SECONDS = 600

VERSIONS = """
packages <- c("caret", "ROCR", "pROC")
c(list(R = as.character(getRversion())), sapply(packages, simplify = FALSE, function(package) {
  read.dcf(file.path(find.package(package), "DESCRIPTION"), "Version")[[1]]
}))
"""

_lock = threading.Lock()
_worker: Worker | None = None
_settings: object = None  # what selected the worker's R


class RError(RuntimeError):
    """R raised an error. The message is R's own."""


def run(
    code: str, variables: Mapping[str, object] | None = None, *, timeout: float | None = None
) -> Any:
    """Evaluate R code in a fresh environment that holds `variables`, and return its last value.

    `code` is ours; users' text belongs in `variables`. Warnings and printed output are discarded.
    """
    from rbridge_metrics._r import wire

    request = code, wire.encode(variables or {})
    seconds = time_limit() if timeout is None else timeout
    with _lock:
        worker = _running_worker()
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


def versions() -> dict[str, str]:
    """The versions of R, caret, ROCR, pROC and rpy2 in the worker."""
    found = {name: value[0] for name, value in run(VERSIONS).items()}
    return found | {"rpy2": rpy2_version()}


def rpy2_version() -> str:
    with _lock:
        return _running_worker().rpy2_version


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


def stop() -> None:
    """End the worker, if there is one. The next call starts another."""
    global _worker
    worker, _worker = _worker, None
    if worker:
        worker.stop()


def _running_worker() -> Worker:
    global _worker, _settings
    settings = os.environ.get("RBRIDGE_R"), os.environ.get("RBRIDGE_HOME")
    if _worker is None or not _worker.alive or settings != _settings:
        r = selected()
        stop()
        _worker, _settings = Worker(r), settings
    return _worker


def _leave_worker_to_parent() -> None:
    global _lock, _worker
    if _worker:
        _worker.disown()
    _lock, _worker = threading.Lock(), None


atexit.register(stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_worker_to_parent)
