"""An audience gives a report its terms, its headline figures and its sections.

Each is a TOML file in `templates/audiences`, or in the same place in a user's own templates.
"""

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
NEUTRAL = "neutral"
_ALL = "all"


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


def files_by_name(pattern: str, own: Path | None) -> dict[str, Path]:
    """Return the files of one kind, such as `sections/*.html`. A user's own replace ours."""
    by_name: dict[str, Path] = {}
    for folder in (TEMPLATES, own):
        if folder and os.path.isdir(folder):  # noqa: PTH112 (Path's may raise for a long name)
            by_name |= {file.stem: file for file in sorted(folder.glob(pattern))}
    return by_name


def audience_named(name: str = NEUTRAL, own: Path | None = None) -> Audience:
    """Return an audience. What its file leaves out is taken from the neutral one."""
    known = files_by_name("audiences/*.toml", own)
    if name not in known:
        raise InputError(
            f"There is no {option('audience')} {quoted(name)}. {suggestion(name, known)}"
        )
    settings: dict[str, object] = {}
    for path in (TEMPLATES / f"audiences/{NEUTRAL}.toml", known[NEUTRAL], known[name]):
        try:
            settings |= tomllib.loads(path.read_text("utf-8-sig"))
            audience = _audience_of(settings)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"The audience in {path} is faulty: {error}") from None
    return audience


def _audience_of(settings: dict[str, object]) -> Audience:
    unknown = sorted(settings.keys() - Audience.__annotations__.keys())
    if unknown:
        advice = suggestion(unknown[0], Audience.__annotations__).rstrip(".")
        raise TypeError(f"it has the key {quoted(unknown[0])}. {advice}")
    audience: Audience = typed(Audience, settings, "its key ")
    return audience


def sections_for(
    audience: Audience, asked: list[str] | None, own: Path | None
) -> dict[str, list[str]]:
    """Return the names of the sections of the `body` and of the `appendix`, in order."""
    section_files = files_by_name("sections/*.html", own)
    neutral = audience_named()
    built_in = [*neutral.sections, *neutral.appendix]
    added = [name for name in section_files if not (TEMPLATES / f"sections/{name}.html").exists()]
    known = [_ALL, *built_in, *added]
    for name in [*(asked or []), *audience.sections, *audience.appendix]:
        if name not in known:
            advice = suggestion(name, known, most=30)
            raise InputError(f"There is no section {quoted(name)} of an evaluation. {advice}")

    if asked is None:
        # A section that its user has rewritten is wanted, whoever the readers are.
        rewritten = [name for name in built_in if TEMPLATES not in section_files[name].parents]
        asked = [*audience.sections, *audience.appendix, *rewritten]
    elif _ALL in asked:
        asked = [*audience.sections, *built_in, *asked]
    names = [name for name in dict.fromkeys(asked) if name != _ALL]
    in_appendix = {*audience.appendix, *neutral.appendix}
    return {
        "body": [name for name in names if name not in in_appendix],
        "appendix": [name for name in names if name in in_appendix],
    }
