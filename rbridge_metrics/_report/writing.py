"""`write_report`: render first, then replace the files whole."""

import base64
import io
import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast
from xml.etree import ElementTree

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._progress import announce
from rbridge_metrics._report.rendering import Rendering
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.records import Result, record_of
from rbridge_metrics._results.storage import AnyRecord
from rbridge_metrics._results.verification import Verification
from rbridge_metrics._spec import require_choice

_LARGEST = 500_000

_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]

PathLike = str | os.PathLike[str]
_SUFFIXES = (".pdf", ".html", ".docx", ".md", ".json", ".R")


def logo_url(path: Path) -> str:
    try:
        with path.open("rb") as file:
            image = file.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"Cannot read the logo {path}: {error.strerror}.") from None
    if len(image) > _LARGEST or (kind := _media_type(image)) is None:
        raise InputError(
            f"{option('logo')} must be a PNG, JPEG or SVG file of at most {_LARGEST // 1000} kB, "
            f"and {path} is not, or is damaged."
        )
    image = _in_rgb(image) if kind == "image/jpeg" else image
    return f"data:{kind};base64,{base64.b64encode(image).decode()}"


def _in_rgb(jpeg: bytes) -> bytes:
    """Our PDF/A declares sRGB, and so may hold no CMYK."""
    from PIL import Image

    if (picture := Image.open(io.BytesIO(jpeg))).mode != "CMYK":
        return jpeg
    picture.convert("RGB").save(converted := io.BytesIO(), "JPEG", quality=95)
    return converted.getvalue()


def _media_type(image: bytes) -> str | None:
    """The whole image is read, since a page would leave out a damaged one without a word."""
    from PIL import Image

    try:
        if not image.startswith((b"\x89PNG", b"\xff\xd8")):
            root = ElementTree.fromstring(image.lstrip())
            return "image/svg+xml" if root.tag.rpartition("}")[2] == "svg" else None
        Image.open(io.BytesIO(image)).verify()  # the checksums
        Image.open(io.BytesIO(image)).load()
        if image.startswith(b"\x89PNG"):
            return "image/png"
        # WeasyPrint has Pillow accept a cut JPEG, so we look for its end after its last scan.
        return "image/jpeg" if image.rfind(b"\xff\xd9") > image.rfind(b"\xff\xda") else None
    except (OSError, SyntaxError, ValueError, LookupError, Image.DecompressionBombError):
        return None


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


def write_report(
    result: Evaluation | Reconciliation | Verification,
    path: PathLike | Sequence[PathLike],
    *,
    title: str | None = None,
    author: str | None = None,
    notes: str | None = None,
    logo: PathLike | None = None,
    sign_off: bool | None = None,
    paper: Literal["a4", "letter"] | None = None,
    templates: PathLike | None = None,
    identify: bool = False,
    audience: str | None = None,
    sections: str | Sequence[str] | None = None,
    time_unit: str | None = None,
) -> None:
    """Write a report, in the format given by the path's suffix.

    For an evaluation from `load`, an option that you leave out keeps the value it was saved with.

    Args:
        result: The result of `evaluate`, `load`, `reconcile` or `verify`.
        path: One path or a list of paths, ending in .pdf, .html, .docx, .md or .json. For an
            evaluation, .R gives a script that recomputes the main figures.
        title: The title on the first page.
        author: The person or team responsible for the report.
        notes: Plain text for the first page. Long notes go after it.
        logo: A PNG, JPEG or SVG file of up to 500 kB.
        sign_off: Whether to end the report with lines for signatures.
        paper: The page size of the PDF and the Word file: `"a4"` (the default) or `"letter"`.
        templates: A folder of files that replace the built-in templates of the same name.
        identify: Whether documents give ids, a verified script in full, the names and figures of
            splits, groups and grades of under five persons, and in a PDF's attachment the values
            behind the charts. A .json path always holds everything.
        audience: The readers of an evaluation, whose words, headline figures and sections it gets:
            `"neutral"` (the default), `"clinical"`, `"credit"`, or one in your `templates`.
        sections: The sections of an evaluation, in order, by their names in `templates/sections`.
            `"summary"` alone is one page, and `"all"` is everything.
        time_unit: The unit of follow-up times, such as `"days"`.

    Example:
        >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
        >>> rm.write_report(ev, "report.json", title="A first model")
        >>> rm.load("report.json").task
        'binary'
    """
    if not isinstance(result, Evaluation | Reconciliation | Verification):
        raise InputError(
            "write_report takes the result of evaluate, load, reconcile or verify first."
        )
    record: AnyRecord = record_of(cast(Result[Any], result))
    size = None if paper is None else str(paper).lower()
    require_choice("paper", size, ("a4", "letter"))
    several = list(path) if isinstance(path, Iterable) and not isinstance(path, str) else [path]
    paths = check_outputs(several, record.inputs)
    texts = {"title": title, "author": author, "notes": notes, "paper": size}
    given = {name: str(text) for name, text in texts.items() if text is not None}
    for_readers = _for_readers(result, audience=audience, sections=sections, time_unit=time_unit)
    document = replace(record.document, **given, **for_readers)  # type: ignore[arg-type]
    if logo is not None:
        document = replace(document, logo=logo_url(_path(logo)))
    if sign_off is not None:
        document = replace(document, sign_off=bool(sign_off))
    if identify not in (True, False):
        raise InputError(f"{option('identify')} must be true or false, not {quoted(identify)}.")
    folder = None if templates is None else _path(templates)
    rendering = Rendering(replace(record, document=document), folder, identify)
    if for_readers:
        rendering.sections  # noqa: B018 (not even a .json file may store a name that is unknown)
    contents = {}
    for each in paths:
        announce(f"Writing {each.name}")
        contents[each] = rendering.content(each.suffix.lower())
    replace_all(contents)


def _for_readers(result: object, **options: Any) -> dict[str, Any]:
    given: dict[str, Any] = {name: str(each) for name, each in options.items() if each is not None}
    if given and not isinstance(result, Evaluation):
        raise InputError(f"{option(min(given))} is for the report of an evaluation. Leave it out.")
    if (sections := options["sections"]) is not None:
        is_list = isinstance(sections, Iterable) and not isinstance(sections, str)
        given["sections"] = [str(each) for each in (sections if is_list else [sections])]
        if not given["sections"]:
            raise InputError(f'{option("sections")} must name at least one, such as "summary".')
    return given


def check_outputs(paths: Sequence[object], inputs: Sequence[Path]) -> list[Path]:
    """Refuse what cannot be written, before any work is spent on it."""
    checked = list(map(_path, paths))
    for path in checked:
        with writing(path):
            is_file = path.is_file() or not path.exists()  # a folder or a device is never replaced
            if path.suffix.lower() not in map(str.lower, _SUFFIXES) or not is_file:
                raise InputError(f"{path} must be a file ending in one of {listed(_SUFFIXES)}.")
            if not path.parent.is_dir():
                raise InputError(f"The folder {path.parent} does not exist. Create it first.")
        if any(_is_same(path, each) for each in inputs):
            raise InputError(f"{path} is the input, and is never overwritten. Choose another name.")
    return checked


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(os.path.expanduser(other))  # noqa: PTH111
    except OSError:
        return False


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise InputError(f"{quoted(given)} is not a path.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for a name like ~draft)
