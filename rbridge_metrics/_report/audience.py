"""A report's readers: their words, figures and sections, from `templates/audiences`."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import option, quoted, suggestion
from rbridge_metrics._results.json_values import typed

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package. A clone holds them beside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
NEUTRAL, _ALL = "neutral", "all"


@dataclass(frozen=True)
class Audience:
    """`neutral.toml` says what each field is."""

    headlines: list[list[str]]
    charts: list[str]
    sections: list[str]
    appendix: list[str]
    optional: list[str]
    leave_out: list[str]
    words: dict[str, str] = field(default_factory=dict)


def in_folders(kind: str, own: Path | None) -> dict[str, Path]:
    """The files of one kind, such as `sections/*.html`, by name. A user's replace ours."""
    folders = (each for each in (TEMPLATES, own) if each and os.path.isdir(each))  # noqa: PTH112
    return {file.stem: file for folder in folders for file in sorted(folder.glob(kind))}


def audience_named(name: str = NEUTRAL, own: Path | None = None) -> Audience:
    known, settings = in_folders("audiences/*.toml", own), dict[str, object]()
    if name not in known:
        raise InputError(
            f"There is no {option('audience')} {quoted(name)}. {suggestion(name, known)}"
        )
    for path in (TEMPLATES / f"audiences/{NEUTRAL}.toml", known[NEUTRAL], known[name]):
        try:
            settings |= tomllib.loads(path.read_text("utf-8-sig"))
            if unknown := sorted(settings.keys() - Audience.__annotations__.keys()):
                advice = suggestion(unknown[0], Audience.__annotations__).rstrip(".")
                raise TypeError(f"it has the key {quoted(unknown[0])}. {advice}")
            audience: Audience = typed(Audience, settings, "its key ")
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"The audience in {path} is faulty: {error}") from None
    return audience


def sections_for(
    audience: Audience, asked: list[str] | None, own: Path | None
) -> dict[str, list[str]]:
    """Those of the body and those of the appendix, in order."""
    files, usual = in_folders("sections/*.html", own), audience_named()
    ours, in_appendix = [*usual.sections, *usual.appendix], [*audience.appendix, *usual.appendix]
    added = [name for name in files if not (TEMPLATES / f"sections/{name}.html").exists()]
    for name in (*(asked or ()), *audience.sections, *audience.appendix):
        if name not in (known := [_ALL, *ours, *added]):
            advice = suggestion(name, known, most=30)
            raise InputError(f"There is no section {quoted(name)} of an evaluation. {advice}")
    if asked is None:  # a section that its user has rewritten is wanted, whoever the readers are
        rewritten = [name for name in ours if TEMPLATES not in files[name].parents]
        asked = [*audience.sections, *audience.appendix, *rewritten]
    elif _ALL in asked:
        asked = [*audience.sections, *ours, *asked]
    names = [name for name in dict.fromkeys(asked) if name != _ALL]
    return {
        "body": [name for name in names if name not in in_appendix],
        "appendix": [name for name in names if name in in_appendix],
    }
