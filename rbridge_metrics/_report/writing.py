"""`write_report`: check the paths, render every format, and only then replace the files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import as_typed, listed, option, quoted, true_or_false
from rbridge_metrics._progress import announce
from rbridge_metrics._report.logo import logo_url
from rbridge_metrics._report.relabelling import Relabelling, checked_labels
from rbridge_metrics._report.rendering import Rendering
from rbridge_metrics._report.replacing import replace_all, writing
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.records import Result, record_of
from rbridge_metrics._results.storage import AnyRecord
from rbridge_metrics._results.verification import Verification
from rbridge_metrics._spec import require_choice

PathLike = str | os.PathLike[str]
_SUFFIXES = (".pdf", ".html", ".docx", ".md", ".json", ".R")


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
    labels: Mapping[str, str] | None = None,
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
        sign_off: Whether to end the report with room for a decision, its conditions and signatures.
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
        labels: Other names for an evaluation's models, classes, groups and columns, the outcome
            among those, as in `{"glm": "Published score", "sex=1": "Men"}`.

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
    for_readers = _for_readers(
        record, audience=audience, sections=sections, time_unit=time_unit, labels=labels
    )
    document = replace(record.document, **given, **for_readers)  # type: ignore[arg-type]
    if logo is not None:
        document = replace(document, logo=logo_url(_path(logo)))
    if sign_off is not None:
        document = replace(document, sign_off=bool(sign_off))
    if identify not in (True, False):
        raise InputError(
            f"{option('identify')} must be {true_or_false()}, not {as_typed(identify)}."
        )
    folder = None if templates is None else _path(templates)
    rendering = Rendering(replace(record, document=document), folder, identify)
    if for_readers:
        rendering.sections  # noqa: B018 (not even a .json file may store a name that is unknown)
    contents = {}
    for target in paths:
        announce(f"Writing {target.name}")
        contents[target] = rendering.content(target.suffix.lower())
    replace_all(contents)


def _for_readers(result: AnyRecord, **options: Any) -> dict[str, Any]:
    """Return those of the options for an evaluation's readers that were given."""
    given: dict[str, Any] = {
        name: str(value) for name, value in options.items() if value is not None
    }
    if not given:
        return {}
    if not isinstance(result, EvaluationRecord):
        raise InputError(f"{option(min(given))} is for the report of an evaluation. Leave it out.")
    if "labels" in given:
        given["labels"] = checked_labels(options["labels"])
        Relabelling.of(result.setup, given["labels"])  # refuses one that names nothing
    if (sections := options["sections"]) is not None:
        is_list = isinstance(sections, Iterable) and not isinstance(sections, str)
        given["sections"] = [str(value) for value in (sections if is_list else [sections])]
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
        if any(_is_same(path, source) for source in inputs):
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
