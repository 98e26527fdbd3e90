"""Python programs run apart from pytest, and what they leave behind."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

PATIENCE_SECONDS = 120
# R code that says it has begun, by creating the file `flag`, and then never ends.
BUSY = "file.create(flag); repeat {}"


def start(folder, source, **environment):
    script = folder / "program.py"
    script.write_text("from rbridge_metrics import _r\n" + textwrap.dedent(source), "utf-8")
    return subprocess.Popen(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(program):
    """What the program printed. It must succeed, and write nothing to standard error."""
    try:
        output, errors = program.communicate(timeout=PATIENCE_SECONDS)
    finally:
        program.kill()
    assert (program.returncode, errors) == (0, "")
    return output.strip()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def has_ended(pid):
    try:
        os.kill(pid, 0)
        # In a container there may be nobody to reap an orphan.
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError:
        return True
    except FileNotFoundError:
        return False
