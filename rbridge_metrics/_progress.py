"""Tells whoever listens, such as the command line's spinner, which stage a long job has reached."""

from collections.abc import Callable
from contextvars import ContextVar

LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


def announce(stage: str) -> None:
    """Tell the listener, if there is one, that this stage has begun."""
    if listener := LISTENER.get():
        listener(stage)
