"""Calls to R. Each process has one worker, started on first use and shared by its threads."""

import atexit
import math
import os
import threading
from collections.abc import Mapping
from typing import Any

from rbridge_metrics._errors import InputError, quoted
from rbridge_metrics._r.locate import selected
from rbridge_metrics._r.process import Worker

DEFAULT_TIMEOUT_SECONDS = 600

VERSIONS = """
packages <- c("caret", "ROCR", "pROC")
c(list(R = as.character(getRversion())), sapply(packages, simplify = FALSE, function(package) {
  utils::packageDescription(package, fields = "Version")
}))
"""

_lock = threading.Lock()
_worker: Worker | None = None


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
        status, node = _running_worker().exchange(request, seconds)
    value = wire.decode(node)
    if status == "error":
        raise RError(value[0])
    return value


def versions() -> dict[str, str]:
    """The versions of R, caret, ROCR, pROC and rpy2 in the worker."""
    found = {name: value[0] for name, value in run(VERSIONS).items()}
    with _lock:
        return found | {"rpy2": _running_worker().rpy2_version}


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
    global _worker
    if _worker is None or not _worker.alive:
        stop()
        _worker = Worker(selected())
    return _worker


def _leave_worker_to_parent() -> None:
    global _lock, _worker
    if _worker:
        _worker.disown()
    _lock, _worker = threading.Lock(), None


atexit.register(stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_worker_to_parent)
