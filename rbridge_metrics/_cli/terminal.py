"""Print to people: results on standard output, progress and warnings on standard error."""

import codecs
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from rich import box, console
from rich.table import Table
from rich.text import Text

from rbridge_metrics._progress import LISTENER

# What our formulas and figures use, for an encoding that lacks it. A minus must stay a minus.
_PLAIN = {
    "−": "-",
    "×": "*",
    "²": "^2",
    "Σ": "sum",
    "√": "sqrt",
    "∫": "integral",
    "∞": "Inf",
    "≥": ">=",
    "≤": "<=",
    "±": "+/-",
    "…": "...",
    "’": "'",
    "“": '"',
    "”": '"',
    "χ": "chi",
}

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _spelled_plainly(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(
        _PLAIN.get(character, ascii(character)[1:-1]) for character in lacking
    ), error.end


def reopen() -> None:
    """Open the standard streams anew, so that any failure to write is an error.

    An unbuffered stream ignores a short write, and a closed one is None, which `print` ignores.
    """
    codecs.register_error("rbridge", _spelled_plainly)
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            # Reading it finds nothing and writing it fails. No file can now take its number.
            os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
        elif name == "stdin":
            continue
        reopened = open(  # noqa: SIM115 (it stays open to the end)
            descriptor,
            mode="r" if name == "stdin" else "w",
            buffering=1,
            encoding=stream.encoding if stream else None,
            errors="rbridge",
            closefd=False,
        )
        setattr(sys, name, reopened)


def close() -> None:
    """Give up what could not be written, or Python would complain of it again as it exits."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
            continue
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _text(text: str, style: str = "") -> Text:
    """Return users' text so that it is neither markup nor an escape sequence."""
    return Text(_CONTROL.sub(lambda match: repr(match[0])[1:-1], text), style=style)


class Console(console.Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means a failed check


def is_wide() -> bool:
    return _console().width >= 140


def _console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, width=None if stream.isatty() else 10_000)


def say(text: str = "", style: str = "") -> None:
    _console().print(_text(text, style), soft_wrap=True)


def write(text: str) -> None:
    """Write for a program: in UTF-8, whatever the terminal's encoding, and with nothing added."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def warn(text: str, kind: str = "Warning") -> None:
    colour = "bold red" if kind == "Error" else "bold yellow"
    _console(stderr=True).print(Text(f"{kind}:", colour), _text(text), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Print a table whose columns are aligned right, but for those listed in `left`."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        grid.add_column(_text(title), justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(_text, row))
    _console().print(grid, "")


@contextmanager
def progress() -> Iterator[None]:
    """Show a spinner that names the current stage, on a terminal and only there."""
    if not sys.stderr.isatty():
        yield
        return
    with _console(stderr=True).status("Starting") as status:
        token = LISTENER.set(lambda stage: status.update(_text(stage)))
        try:
            yield
        finally:
            LISTENER.reset(token)
