"""Replaces several files so that none is ever left half written."""

import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rbridge_metrics._errors import InputError

_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def replace_all(contents: dict[Path, bytes]) -> None:
    """Write each file, but replace none until all have a complete draft. No draft is
    left behind.
    """
    drafts = {}
    with _stops_postponed(), ExitStack() as cleanup:
        for path, content in contents.items():
            with writing(path):
                target = Path(os.path.realpath(path))
                draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
                draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
                cleanup.callback(draft.unlink, missing_ok=True)
                draft.write_bytes(content)
                _copy_permissions(target, draft)
            drafts[path] = draft, target
        for path, (draft, target) in drafts.items():
            with writing(path):
                draft.replace(target)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn whatever the system has against this path into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _copy_permissions(earlier: Path, draft: Path) -> None:
    if not earlier.exists():
        return
    status = earlier.stat()
    if os.name == "posix":
        # Not everybody may give a file away, and the group may be allowed where the owner is not.
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
        with suppress(OSError):
            os.chown(draft, status.st_uid, -1)
    draft.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def _stops_postponed() -> Iterator[None]:
    """Let a signal to stop take effect only afterwards. Only the main thread may arrange that."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as afterwards, ExitStack() as handlers:
        for stop in _STOPS:
            if is_main and (earlier := signal.getsignal(stop)) is not None:
                handlers.callback(signal.signal, stop, earlier)
                signal.signal(stop, lambda got, _: afterwards.callback(signal.raise_signal, got))
        yield
