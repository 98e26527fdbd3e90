"""`write_report`: render first, then replace the files whole."""

import base64
import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal

from rbridge_metrics._data.request import require_choice
from rbridge_metrics._errors import InputError, listed, option
from rbridge_metrics._progress import announce
from rbridge_metrics._report.rendering import Rendering, Result

PathLike = str | os.PathLike[str]

_SUFFIXES = (".pdf", ".html", ".json", ".R")
_IMAGES = {  # by how the file begins
    b"\x89PNG": "image/png",
    b"\xff\xd8": "image/jpeg",
    b"<svg": "image/svg+xml",
    b"<?xml": "image/svg+xml",
}
_LARGEST_LOGO = 500_000


def write_report(
    result: Result,
    path: PathLike | Sequence[PathLike],
    *,
    title: str | None = None,
    author: str | None = None,
    notes: str | None = None,
    logo: PathLike | None = None,
    sign_off: bool | None = None,
    paper: Literal["a4", "letter"] | None = None,
    templates: PathLike | None = None,
) -> None:
    """Write a report, in the format that the path's suffix names.

    What is left out keeps its default, or what a loaded evaluation was saved with.

    Args:
        result: From `evaluate`, `load` or `reconcile`.
        path: One or several paths ending in .pdf, .html or .json, or in .R for the script that
            recomputes an evaluation's main figures.
        title: Heads the first page.
        author: Who answers for the report.
        notes: Plain text for the first page.
        logo: A PNG, JPEG or SVG file.
        sign_off: End with lines for signatures.
        paper: The PDF's page size; A4 by default.
        templates: A folder of files that replace the templates of the same name.
    """
    if not isinstance(result, Result):
        raise InputError("write_report takes the result of evaluate, load or reconcile first.")
    size = None if paper is None else str(paper).lower()
    require_choice("paper", size, ("a4", "letter"))
    paths = check_outputs([path] if isinstance(path, str | os.PathLike) else path, result._inputs)
    texts = {"title": title, "author": author, "notes": notes, "paper": size}
    given = {name: str(text) for name, text in texts.items() if text is not None}
    document = replace(result._document, **given)  # type: ignore[arg-type]
    if logo is not None:
        document = replace(document, logo=_data_url(Path(logo)))
    if sign_off is not None:
        document = replace(document, sign_off=bool(sign_off))
    rendering = Rendering(replace(result, _document=document), templates)
    contents = {}
    for each in paths:
        announce(f"Writing {each.name}")
        contents[each] = rendering.content(each.suffix.lower())
    _replace_all(contents)


def check_outputs(paths: Sequence[PathLike], inputs: Sequence[Path]) -> list[Path]:
    """Refuse what cannot be written, before any work is spent on it."""
    checked = [Path(path).expanduser() for path in paths]
    for path in checked:
        if path.suffix.lower() not in map(str.lower, _SUFFIXES) or path.is_dir():
            raise InputError(f"{path} must be a file ending in one of {listed(_SUFFIXES)}.")
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist. Create it first.")
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is the input, and is never overwritten. Choose another name.")
    return checked


def _replace_all(contents: dict[Path, bytes]) -> None:
    drafts = {path: path.resolve().with_name(f".{secrets.token_hex(8)}.tmp") for path in contents}
    with ExitStack() as cleanup:
        try:
            for path, draft in drafts.items():
                cleanup.callback(draft.unlink, missing_ok=True)
                draft.write_bytes(contents[path])
            for path, draft in drafts.items():
                draft.replace(path.resolve())
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _data_url(logo: Path) -> str:
    try:
        with logo.open("rb") as file:
            image = file.read(_LARGEST_LOGO + 1)
    except OSError as error:
        raise InputError(f"Cannot read the logo {logo}: {error.strerror}.") from None
    kind = next((kind for start, kind in _IMAGES.items() if image.lstrip().startswith(start)), None)
    if kind is None or len(image) > _LARGEST_LOGO:
        raise InputError(
            f"{option('logo')} must be a PNG, JPEG or SVG file of at most "
            f"{_LARGEST_LOGO // 1000} kB, and {logo} is not."
        )
    return f"data:{kind};base64,{base64.b64encode(image).decode()}"
