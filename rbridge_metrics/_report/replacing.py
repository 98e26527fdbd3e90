"""Replace files whole, or not at all."""

import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rbridge_metrics._errors import InputError

_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def replace_all(contents: dict[Path, bytes]) -> None:
    """No file is replaced until each has a complete draft, and no draft is left behind."""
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
    """Whatever the system has against this path is an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _copy_permissions(earlier: Path, draft: Path) -> None:
    if not earlier.exists():
        return
    status = earlier.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)) if os.name == "posix" else ():
        with suppress(OSError):  # not everybody may give a file away
            os.chown(draft, owner, group)
    draft.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def _stops_postponed() -> Iterator[None]:
    """A signal to stop takes effect afterwards. Only the main thread may arrange that."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as afterwards, ExitStack() as handlers:
        for stop in _STOPS:
            if is_main and (earlier := signal.getsignal(stop)) is not None:
                handlers.callback(signal.signal, stop, earlier)
                signal.signal(stop, lambda got, _: afterwards.callback(signal.raise_signal, got))
        yield
