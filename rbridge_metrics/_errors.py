"""What we tell the user: errors, the wording of their messages, and progress."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from difflib import get_close_matches

ON_COMMAND_LINE: ContextVar[bool] = ContextVar("on_command_line", default=False)
IN_R: ContextVar[bool] = ContextVar("in_r", default=False)

LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


class InputError(ValueError):
    """The input cannot be evaluated. The message names the cause and the fix."""


class UnavailableError(RuntimeError):
    """A component that the job needs is missing or broken. The message says how to fix it."""


class RUnavailableError(UnavailableError):
    """No usable R was found, or R stopped before it answered."""


class RFailedError(RUnavailableError):
    """R is installed, but it crashed or hung."""


class RQuirkWarning(UserWarning):
    """A function of `caret` or `rocr` returned a misleading number, because R does."""


def option(name: str, value: object = None) -> str:
    """Spell an argument as its reader would type it: `missing="drop"`, or `--missing drop`."""
    if ON_COMMAND_LINE.get():
        flag = "--" + name.replace("_", "-")
        if value is None:
            return flag
        if isinstance(value, bool):
            return flag if value else f"--no-{flag[2:]}"
        value = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return f"{flag} {shlex.quote(text)}"
    if IN_R.get() and value is not None:
        return f"{name} = {_in_r(value)}"
    text = str(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
    return name if value is None else f"{name}={text}"


def _in_r(value: object) -> str:
    if isinstance(value, dict):
        return f"c({', '.join(f'{key} = {_in_r(each)}' for key, each in value.items())})"
    if isinstance(value, list):
        return f"c({', '.join(map(_in_r, value))})"
    return str(value).upper() if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)


def with_options(text: str) -> str:
    """Spell each `{name}` in our own text as an option."""
    return re.sub(r"\{(\w+)\}", lambda found: option(found[1]), text)


def quoted(value: object, longest: int = 60) -> str:
    """Quote a user's text on one line, with control characters made visible."""
    text = str(value)
    return json.dumps(text if len(text) <= longest else text[:longest] + "…", ensure_ascii=False)


def listed(values: Sequence[object], most: int = 8) -> str:
    """Quote the first few values and count the rest."""
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def in_words(items: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def mid_sentence(title: str) -> str:
    """A measure's title, in which only abbreviations and people keep their capitals."""
    word = title.split()[0]
    people = ("Brier", "Cox", "Gini", "Jaccard", "Poisson", "Somers'")
    is_name = not word[1:].islower() or word.endswith("'s") or word in people
    return title if is_name else title[0].lower() + title[1:]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def some_of(titles: Sequence[str], most: int = 3) -> str:
    """`AUC, Brier score and 12 other measures`."""
    named = [mid_sentence(title) for title in titles]
    others = f"{len(named) - most + 1} other measures"
    return in_words(named if len(named) <= most else [*named[: most - 1], others])


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def suggestion(wrong: object, choices: Iterable[object], most: int = 16) -> str:
    """A sentence that offers the nearest choice or, when none is near, lists them."""
    names = [str(choice) for choice in choices]
    folded = {name.casefold(): name for name in names}
    text = str(wrong).casefold()
    if "," in text and all(part.strip() in folded for part in text.split(",")):
        how = (
            "repeat the flag for each"
            if ON_COMMAND_LINE.get()
            else "pass a vector"
            if IN_R.get()
            else "pass a list"
        )
        return f"To name several, {how}."
    words = [word for word in re.split(r"[\W_]", text) if word in folded]
    near = get_close_matches(text, folded, n=1) or words
    if near:
        return f"Did you mean {quoted(folded[near[0]])}?"
    return f"Choose from {listed(names, most)}."


def announce(stage: str) -> None:
    if listener := LISTENER.get():
        listener(stage)
