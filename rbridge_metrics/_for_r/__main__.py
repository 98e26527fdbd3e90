"""Starts the server, prints its port, its password and its process id, and ends.

R can wait for a program that ends, and so learns at once whether the server could start.
"""

import subprocess
import sys

from rbridge_metrics._r.process import APART


def main(log: str) -> None:
    with open(log, "wb") as complaints:  # noqa: PTH123
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "rbridge_metrics._for_r.server"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            text=True,
            **APART,
        )
    assert server.stdout is not None
    address = server.stdout.readline()
    print(address, end="")
    sys.exit(0 if address else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
