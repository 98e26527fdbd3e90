"""The process in which R lives: pickled requests on standard input, replies on standard output.

It runs as a script, possibly under another Python, so it imports nothing of the package. Values
are the nodes that `wire.py` describes. Its arguments are a scratch folder, which it removes when it
ends, and the R packages to load at once.
"""

import os
import pickle
import shutil
import sys
import threading
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

PROTOCOL = 5


class EmbeddedR:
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
        source = Path(__file__).with_suffix(".R").read_text(encoding="utf-8")
        self.respond = rinterface.evalr(f"local({{{source}}}, new.env(parent = baseenv()))")

    def preload(self, package: str) -> None:
        """A package that does not load is reported by the request that needs it."""
        self.base["requireNamespace"](package, quietly=True)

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
        os._exit(1)


def main(scratch: str, *packages: str) -> None:
    requests, replies = claim_standard_streams()
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=listen, args=(requests, inbox, scratch), daemon=True).start()
    r = EmbeddedR()
    for package in packages:
        r.preload(package)
    reply: object = version("rpy2")
    while True:
        pickle.dump(reply, replies, PROTOCOL)
        replies.flush()
        reply = r.answer(*inbox.get())


if __name__ == "__main__":
    main(*sys.argv[1:])
