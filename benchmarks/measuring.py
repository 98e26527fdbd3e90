"""Time and peak memory of a call, a command or R code. Memory is read from Linux's /proc."""

import ctypes
import gc
import re
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from rbridge_metrics import _r

REPEATS = 5
PATIENCE = 8  # seconds after which no further repeat is started


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int | None
    answer: Any


def _fastest(run: Callable[[], Measured]) -> Measured:
    runs, start = [], time.perf_counter()
    while len(runs) < REPEATS and time.perf_counter() - start < PATIENCE:
        runs.append(run())
    peaks = [each.peak_bytes for each in runs if each.peak_bytes is not None]
    return min(runs, key=lambda each: each.seconds)._replace(peak_bytes=max(peaks, default=None))


def _status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def call(work: Callable[[], Any]) -> Measured:
    """Its memory is the peak above what the process held before."""

    def run() -> Measured:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # or memory freed by an earlier run would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        held, start = _status("VmRSS"), time.perf_counter()
        answer = work()
        return Measured(time.perf_counter() - start, _status("VmHWM") - held, answer)

    return _fastest(run)


def each_call(work: Callable[[], Any], times: int = 500) -> Measured:
    """For calls too short to time one by one."""
    return _fastest(lambda: Measured(timeit.timeit(work, number=times) / times, None, work()))


def command(line: Sequence[Any], environment: dict[str, str] | None = None) -> Measured:
    """Its memory is that of the whole process and its children, sampled every 20 ms."""

    def run() -> Measured:
        with tempfile.TemporaryFile("w+") as out:
            start, peak = time.perf_counter(), 0
            process = psutil.Popen(line, stdout=out, stderr=subprocess.STDOUT, env=environment)
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                time.sleep(0.02)
            seconds = time.perf_counter() - start
            out.seek(0)
            if process.returncode:
                raise RuntimeError(f"{line} failed:\n{out.read()}")
            return Measured(seconds, peak, out.read())

    return _fastest(run)


def in_r(code: str, **variables: Any) -> Measured:
    """Timed inside R, so neither its start nor the transfer of the data counts."""

    def run() -> Measured:
        timed = f"took <- system.time(answer <- {{{code}}}); list(took[['elapsed']], answer)"
        seconds, answer = _r.run(timed, variables)
        return Measured(float(seconds[0]), None, answer)

    return _fastest(run)
