"""The worker process: pickled requests on standard input, replies on standard output.

It runs as a script, possibly under another Python, so it imports nothing of the package. Values
are the nodes that `wire.py` describes. Its arguments are a scratch folder, which it removes when it
ends; an Rscript to run, or "" to embed R with rpy2; and the R packages to load at once.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from array import array
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

PROTOCOL = 5
RESPOND = Path(__file__).with_suffix(".R")
NO_VARIABLES: Any = "list", [], {}
# A package that does not load is reported by the request that needs it.
PRELOAD = "requireNamespace('%s', quietly = TRUE)"
SILENT: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class EmbeddedR:
    """R inside this process, through rpy2."""

    def __init__(self) -> None:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import callbacks, embedded

        callbacks.consolewrite_print = callbacks.consolewrite_warnerror = lambda text: None
        embedded.set_initoptions(
            ("rbridge", "--quiet", "--no-save", "--no-restore", "--no-init-file")
        )
        rinterface.initr(interactive=False)
        self.rpy2 = rinterface
        self.base = rinterface.baseenv
        source = RESPOND.read_text(encoding="utf-8")
        self.respond = rinterface.evalr(f"local({{{source}}}, new.env(parent = baseenv()))")

    def answer(self, code: str, variables: Any) -> tuple[str, Any]:
        status, value = self.respond(code, self.to_r(variables))
        return status[0], self.from_r(value)

    def to_r(self, node: Any) -> Any:
        kind, elements, attributes = node
        if kind == "NULL":
            return self.rpy2.NULL
        if kind == "list":
            vector = self.rpy2.ListSexpVector([self.to_r(item) for item in elements])
        elif kind == "character":
            missing = self.rpy2.NA_Character
            vector = self.rpy2.StrSexpVector([missing if x is None else x for x in elements])
        elif kind == "double":
            vector = self.rpy2.FloatSexpVector.from_memoryview(memoryview(elements).cast("d"))
        else:
            vector = self.rpy2.IntSexpVector.from_memoryview(memoryview(elements).cast("i"))
        if kind == "logical":
            vector = self.base["as.logical"](vector)
        for name, value in attributes.items():
            vector = self.base["attr<-"](vector, name, self.to_r(value))
        return vector

    def from_r(self, flattened: Any) -> Any:
        (kind,), vector, names, values = flattened
        elements: Any = None
        if kind == "list":
            elements = [self.from_r(item) for item in vector]
        elif kind == "character":
            elements = [text if isinstance(text, str) else None for text in vector]
        elif kind != "NULL":
            elements = vector.memoryview().tobytes() if len(vector) else b""
        return kind, elements, dict(zip(names, map(self.from_r, values), strict=True))


class Rscript:
    """R as a child process. Values pass through files, as `rscript.R` lays them out.

    Users' code may print anything and close any connection, and Windows cannot hand a child a
    private pipe. So a line on R's standard input announces a request, and a reply is renamed into
    place when it is whole.
    """

    TYPES = ("NULL", "logical", "integer", "double", "character", "list")

    def __init__(self, program: str, scratch: str) -> None:
        self.request, self.reply = Path(scratch, "request"), Path(scratch, "reply")
        self.process: Any = subprocess.Popen(
            [program, RESPOND.with_name("rscript.R"), RESPOND, self.request, self.reply],
            stdin=subprocess.PIPE,
            bufsize=0,
        )
        threading.Thread(target=self.end_as_r_does, daemon=True).start()
        self.answer("NULL", NO_VARIABLES)

    def end_as_r_does(self) -> None:
        """Wait for R to end, and then end this process with the same status or signal."""
        if (status := self.process.wait()) < 0:
            signal.raise_signal(-status)
        os._exit(status)

    def answer(self, code: str, variables: Any) -> tuple[str, Any]:
        with self.request.open("wb") as file:
            self.write(("list", [("character", [code], {}), variables], {}), file)
        with suppress(OSError):  # R has ended, and this process is about to
            self.process.stdin.write(b"\n")
        began = time.monotonic()
        while not self.reply.exists():
            time.sleep(min(0.02, 0.001 + (time.monotonic() - began) / 100))
        with self.reply.open("rb") as file:
            (status,), value = self.read(file)[1], self.read(file)
        self.reply.unlink()
        return status, value

    def write(self, node: Any, file: BinaryIO) -> None:
        """Write a node: three doubles for its type, size and attributes, and then its content.

        Each text is `+`, its bytes and a NUL. A missing one is the NUL alone.
        """
        kind, elements, attributes = node
        if kind == "character":
            texts = (b"\0" if text is None else b"+%s\0" % text.encode() for text in elements)
            elements = b"".join(texts)
        file.write(array("d", [self.TYPES.index(kind), len(elements or ()), len(attributes)]))
        if kind == "list":
            for item in elements:
                self.write(item, file)
        else:
            file.write(elements or b"")
        for name, value in attributes.items():
            self.write(("character", [name], {}), file)
            self.write(value, file)

    def read(self, file: BinaryIO) -> Any:
        """Read a node that is laid out as `write` describes."""
        type_code, size, attribute_count = map(int, array("d", file.read(24)))
        kind = self.TYPES[type_code]
        elements: Any = (
            [self.read(file) for _ in range(size)] if kind == "list" else file.read(size)
        )
        if kind == "character":
            elements = [text[1:].decode() if text else None for text in elements.split(b"\0")[:-1]]
        return (
            kind,
            elements,
            {self.read(file)[1][0]: self.read(file) for _ in range(attribute_count)},
        )


def kill_with_children(pid: int) -> None:
    """Kill a process and all that it has started. It must lead a group of its own."""
    with suppress(OSError):  # it has ended already
        if sys.platform == "win32":
            subprocess.call(["taskkill", "/F", "/T", "/PID", str(pid)], **SILENT)
        else:
            os.killpg(pid, signal.SIGKILL)


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move the conversation to private descriptors, out of reach of whatever R reads or prints."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return requests, replies


def listen(requests: BinaryIO, inbox: SimpleQueue[Any], scratch: str) -> None:
    """End the process when the pipe closes, even if R is busy: a killed parent cannot stop us."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        kill_with_children(os.getpid())
        os._exit(1)


def main(scratch: str, rscript: str, *packages: str) -> None:
    requests, replies = claim_standard_streams()
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=listen, args=(requests, inbox, scratch), daemon=True).start()
    r = Rscript(rscript, scratch) if rscript else EmbeddedR()
    for package in packages:
        r.answer(PRELOAD % package, NO_VARIABLES)
    reply: object = {} if rscript else {"rpy2": version("rpy2")}
    while True:
        pickle.dump(reply, replies, PROTOCOL)
        replies.flush()
        reply = r.answer(*inbox.get())


if __name__ == "__main__":
    main(*sys.argv[1:])
