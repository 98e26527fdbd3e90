"""Standard streams that write everything, or raise."""

import codecs
import os
import sys
from contextlib import suppress

# What our formulas and figures use, for an encoding that lacks it. A minus must stay a minus.
_PLAIN = {"−": "-", "×": "*", "²": "^2", "Σ": "sum", "√": "sqrt", "∫": "integral", "∞": "Inf"}
_PLAIN |= {"≥": ">=", "≤": "<=", "±": "+/-", "…": "...", "’": "'", "“": '"', "”": '"'}
_PLAIN |= {"χ": "chi"}


def _spelled_plainly(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_PLAIN.get(each, ascii(each)[1:-1]) for each in lacking), error.end


def reopen() -> None:
    """Unbuffered streams ignore a short write, and closed ones are None, which `print` ignores."""
    codecs.register_error("rbridge", _spelled_plainly)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if (stream := getattr(sys, name)) is None:
            # Reading it finds nothing and writing it fails. No file can now take its number.
            os.dup2(os.open(os.devnull, os.O_RDONLY), number)
        if number or stream is None:
            mode, encoding = "w" if number else "r", stream and stream.encoding
            setattr(sys, name, open(number, mode, 1, encoding, "rbridge", closefd=False))  # noqa: SIM115


def close() -> None:
    """Give up what could not be written, or Python would complain of it again as it exits."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
            continue
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
