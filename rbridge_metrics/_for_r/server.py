"""Serves one R session, for as long as that keeps its connection open.

R sends the password, and then a line for each request, with the path of its folder. Whatever else
happens on the connection, be it an empty line or its end, stops the work in hand and the process.
"""

import os
import secrets
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

from rbridge_metrics._for_r.answers import reply_in
from rbridge_metrics._phrases import IN_R

_SECONDS_TO_CONNECT = 60
_SECONDS_FOR_THE_PASSWORD = 5
_SECONDS_TO_STOP = 5


def _connection_with_r() -> socket.socket:
    """Print where we listen, on this machine alone, and return the caller that has the password."""
    password = secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(_SECONDS_TO_CONNECT)
        print(listener.getsockname()[1], password, os.getpid(), flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads that pipe any more
        while True:
            caller, _ = listener.accept()
            caller.settimeout(_SECONDS_FOR_THE_PASSWORD)
            with suppress(OSError), caller.makefile("rb", buffering=0) as lines:
                if secrets.compare_digest(lines.readline(100).strip(), password.encode()):
                    caller.settimeout(None)
                    return caller
            caller.close()


def _listen(lines: BinaryIO, folders: "SimpleQueue[Path]") -> None:
    """Pass on each request. Then stop the main thread, which stops any R that it has started."""
    with suppress(OSError):
        while line := lines.readline().rstrip(b"\r\n"):
            folders.put(Path(line.decode()))
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)


def main() -> None:
    IN_R.set(True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    connection = _connection_with_r()
    folders: SimpleQueue[Path] = SimpleQueue()
    threading.Thread(target=_listen, args=(connection.makefile("rb"), folders), daemon=True).start()
    while True:
        reply_in(folders.get())
        connection.sendall(b"answered\n")


if __name__ == "__main__":
    main()
