"""Long work says where it is; only the command line, on a terminal, listens."""

from collections.abc import Callable
from contextvars import ContextVar

LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


def announce(stage: str) -> None:
    if listener := LISTENER.get():
        listener(stage)
