"""The phrases from which messages are made: quoted labels, lists, counts and spelled arguments."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from difflib import get_close_matches

ON_COMMAND_LINE: ContextVar[bool] = ContextVar("on_command_line", default=False)
IN_R: ContextVar[bool] = ContextVar("in_r", default=False)


def option(name: str, value: object = None) -> str:
    """Return an argument as its reader would type it: `missing="drop"`, or `--missing drop`.

    Without a value, it is the argument's name alone.
    """
    if ON_COMMAND_LINE.get():
        return _as_flag(name, value)
    if value is None:
        return name
    if IN_R.get():
        return f"{name} = {_in_r(value)}"
    if isinstance(value, bool):
        return f"{name}={value}"
    return f"{name}={json.dumps(value, ensure_ascii=False)}"


def _as_flag(name: str, value: object) -> str:
    """Return an argument as it is typed on the command line."""
    flag_name = name.replace("_", "-")
    if value is None or value is True:
        return f"--{flag_name}"
    if value is False:
        return f"--no-{flag_name}"
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"--{flag_name} {shlex.quote(text)}"


def as_typed(value: object) -> str:
    """Return a value that the user gave, as it is typed in R or else in Python."""
    if IN_R.get():
        return _in_r(value)
    return quoted(value) if isinstance(value, str) else repr(value)


def true_or_false() -> str:
    return "TRUE or FALSE" if IN_R.get() else "true or false"


def _in_r(value: object) -> str:
    """Return a value as it is typed in R."""
    if isinstance(value, dict):
        items = [f"{_r_name(key)} = {_in_r(item)}" for key, item in value.items()]
        is_nested = any(isinstance(item, dict | list) for item in value.values())
        return f"{'list' if is_nested else 'c'}({', '.join(items)})"
    if isinstance(value, list | tuple):
        is_nested = any(isinstance(item, dict | list) for item in value)
        return f"{'list' if is_nested else 'c'}({', '.join(map(_in_r, value))})"
    if isinstance(value, bool):
        return str(value).upper()
    if value is None:
        return "NULL"
    if value in ("NA", "NaN", "Inf", "-Inf"):  # R's JSON has them as text
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _r_name(key: object) -> str:
    return str(key) if re.fullmatch(r"[A-Za-z][\w.]*", str(key)) else quoted(key)


def with_options(text: str) -> str:
    """Spell each `{name}` in our own text as an option."""
    return re.sub(r"\{(\w+)\}", lambda match: option(match[1]), text)


def quoted(value: object, longest: int = 60) -> str:
    """Quote a user's text on one line, with control characters made visible."""
    text = str(value)
    return json.dumps(text if len(text) <= longest else text[:longest] + "…", ensure_ascii=False)


def listed(values: Sequence[object], most: int = 8) -> str:
    """Quote the first few values and count the rest."""
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def in_words(items: Sequence[str]) -> str:
    """Return the items as a list in a sentence: `a, b and c`."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def mid_sentence(title: str) -> str:
    """Return a measure's title with the capitals of only its abbreviations and its people."""
    word = title.split()[0]
    people = ("Brier", "Cox", "Emax", "Gini", "Jaccard", "Poisson", "Somers'")
    is_name = not word[1:].islower() or word.endswith("'s") or word in people
    return title if is_name else title[0].lower() + title[1:]


def with_article(title: str) -> str:
    """Return a measure's title within a sentence: `the AUC`, but `Harrell's C`."""
    is_possessive = title.split()[0].endswith("'s")
    return mid_sentence(title) if is_possessive else f"the {mid_sentence(title)}"


def capitalised(text: str) -> str:
    """Return the text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def some_of(titles: Sequence[str], most: int = 3) -> str:
    """Return the first few titles and a count: `AUC, Brier score and 12 other measures`."""
    named = [mid_sentence(title) for title in titles]
    if len(named) <= most:
        return in_words(named)
    shown = named[: most - 1]
    return in_words([*shown, f"{len(named) - len(shown)} other measures"])


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun: `1 row`, `2,000 rows`."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {plural or noun + 's'}"


def suggestion(wrong: object, choices: Iterable[object], most: int = 16) -> str:
    """Return a sentence that offers the nearest choice or, when none is near, lists them."""
    names = [str(choice) for choice in choices]
    parts = {part.strip() for part in str(wrong).casefold().split(",")}
    if "," in str(wrong) and parts <= {name.casefold() for name in names}:
        if ON_COMMAND_LINE.get():
            return "To name several, repeat the flag for each."
        return "To name several, pass a vector." if IN_R.get() else "To name several, pass a list."
    nearest = nearest_choice(wrong, names)
    if nearest is not None:
        return f"Did you mean {quoted(nearest)}?"
    return f"Choose from {listed(names, most)}."


def nearest_choice(wrong: object, names: Iterable[str]) -> str | None:
    """Return the name that is most like a wrong one, or that is a word of it."""
    by_lower_case = {name.casefold(): name for name in names}
    text = str(wrong).casefold()
    words = [word for word in re.split(r"[\W_]", text) if word in by_lower_case]
    near = get_close_matches(text, by_lower_case, n=1) or words
    return by_lower_case[near[0]] if near else None
