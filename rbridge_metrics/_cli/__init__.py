"""The `rbridge` command. Commands import what they need when they run, so help is quick."""

import gc
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextvars import copy_context

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from rbridge_metrics._cli import demo, evaluating, explain, r_commands, reconciling, terminal
from rbridge_metrics._errors import ON_COMMAND_LINE, InputError, UnavailableError, listed

BAD_INPUT, UNAVAILABLE, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141

COMMANDS: tuple[Callable[..., int], ...] = (
    evaluating.report,
    evaluating.metrics,
    evaluating.check,
    explain.explain,
    reconciling.reconcile,
    evaluating.measures,
    demo.demo,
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
        "Exit status: 0 fine, 1 a mismatch or failed requirement, 2 bad input or usage, "
        "3 R or another component unavailable.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for place, command in enumerate(COMMANDS):
        app.command(command, sort_key=place)
    return app


def console() -> None:
    """The program. Its objects are nearly all modules, so searching them for garbage is waste."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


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
            status = _app()(arguments, exit_on_error=False, print_error=False) or 0
            sys.stdout.flush()
            return int(status)
    except CycloptsError as error:
        terminal.warn(_usage_message(error), "Error")
        return BAD_INPUT
    except (InputError, UnavailableError) as error:
        terminal.warn(str(error), "Error")
        return BAD_INPUT if isinstance(error, InputError) else UNAVAILABLE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Or Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
