"""The `rbridge` command. Commands import what they need when they run, so help is quick."""

import ctypes
import gc
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from rbridge_metrics._cli import comparing, config, evaluating, forms, r_commands, terminal
from rbridge_metrics._cli.demo import demo
from rbridge_metrics._cli.terminal import close, reopen
from rbridge_metrics._errors import InputError, UnavailableError
from rbridge_metrics._phrases import ON_COMMAND_LINE, listed

# The exit statuses. 1 is a command's own answer that a check failed, and never an error's.
BAD_INPUT = 2
UNAVAILABLE = 3
STOPPED = 4
INTERRUPTED = 130
PIPE_CLOSED = 141

COMMANDS: tuple[Callable[..., int], ...] = (
    evaluating.report,
    evaluating.metrics,
    evaluating.check,
    comparing.explain,
    comparing.verify,
    comparing.reconcile,
    comparing.predict,
    evaluating.measures,
    demo,
    r_commands.setup_r,
    r_commands.doctor,
)


def _version() -> str:
    from importlib.metadata import version

    return version("rbridge-metrics")


def _app() -> App:
    app = App(
        name="rbridge",
        help="Evaluate a model's predictions, have R check the figures, and write a report.\n\n"
        "Exit status: 0 success, 1 a check or requirement failed, 2 bad input or usage, "
        "3 R or another component unavailable, 4 any other error.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
        console=terminal.Console(),
    )
    for position, command in enumerate(COMMANDS):
        app.command(command, sort_key=position)
    return app


def console() -> None:
    """Run the program, and exit with its status."""
    gc.set_threshold(200_000)  # its objects are nearly all modules, and so never garbage
    _settle_status(STOPPED)
    reopen()
    status = main()
    close()
    gc.freeze()
    _settle_status(status)
    sys.exit(status)


def _settle_status(status: int) -> None:
    """End with this status, whoever calls C's `exit`: OpenBLAS does, with 1, when out of memory.

    The last status to be settled holds.
    """
    if os.name == "posix":
        with suppress(AttributeError):
            libc = ctypes.CDLL(None)
            libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(status), None)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    return copy_context().run(_run, arguments)


def _usage_message(error: CycloptsError) -> str:
    message = str(error)
    if isinstance(error, UnusedCliTokensError):
        message = (
            f"Nothing takes {listed(error.unused_tokens or [])}. A flag takes one value; for "
            "several models, repeat it."
        )
    return f"{message} See `{' '.join(['rbridge', *(error.command_chain or ()), '--help'])}`."


def _run(arguments: Sequence[str] | None) -> int:
    ON_COMMAND_LINE.set(True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.warn(str(message))
            app = _app()
            tokens = forms.with_switches(list(sys.argv[1:] if arguments is None else arguments))
            tokens = config.with_config(app, tokens)
            status = app(tokens, exit_on_error=False, print_error=False) or 0
            sys.stdout.flush()
            sys.stderr.flush()
            return int(status)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except BaseException as error:  # also a library's own exit, or a panic in its Rust
        status, message = _failure(error)
    with suppress(OSError, ValueError, MemoryError):  # the status must then speak alone
        terminal.warn(" ".join(filter(None, map(str.strip, message.splitlines()))), "Error")
    return status


def _failure(error: BaseException) -> tuple[int, str]:
    """Return the exit status and the message for an error."""
    match error:
        case CycloptsError():
            return BAD_INPUT, _usage_message(error)
        case InputError():
            return BAD_INPUT, str(error)
        case UnavailableError():
            return UNAVAILABLE, str(error)
        case ImportError():
            return UNAVAILABLE, f"A package could not be loaded: {error}"
        case MemoryError():
            return STOPPED, "Out of memory. Free some, or evaluate fewer rows at a time."
        case OSError(strerror=str(cause), filename=file):
            place = "" if file is None else f" ({file})"
            return STOPPED, f"{cause}{place}. The output is incomplete."
    where = traceback.extract_tb(error.__traceback__)[-1]
    return STOPPED, (
        f"Unexpected {type(error).__name__} at {Path(where.filename).name}, line {where.lineno}: "
        f"{error}"
    )
