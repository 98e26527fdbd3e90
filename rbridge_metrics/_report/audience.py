"""A report's readers: their words, figures and sections, from `templates/audiences`."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rbridge_metrics._errors import InputError, option, quoted, suggestion
from rbridge_metrics._results.storage import typed

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package. A clone holds them beside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
NEUTRAL = "neutral"
QUOTED = r'"(?:[^"\\]|\\.)*"|“[^”]*”'  # users' text within ours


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
    return {f.stem: f for folder in (TEMPLATES, own) if folder for f in sorted(folder.glob(kind))}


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


def reworded(text: str, words: dict[str, str]) -> str:
    """What is in quotes stays as it is."""

    def replacement(found: re.Match[str]) -> str:
        if found["word"] is None:
            return found[0]
        said = words[found["word"].lower()] + found["plural"]
        said = (("an " if said[0] in "aeiou" else "a ") if found["article"] else "") + said
        return said[0].upper() + said[1:] if found[0][0].isupper() else said

    return _pattern(tuple(words)).sub(replacement, text) if words else text


@cache
def _pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(
        rf"{QUOTED}|(?<![\w.-])(?P<article>an? )?(?P<word>{longest_first})(?P<plural>s?)(?![\w-])",
        re.IGNORECASE,
    )
