"""Words the sentences of `sentences.toml`, and holds the filters that every sentence may use.

Python code chooses a sentence by its key and gives it values. The template has the whole
sentence, with its plurals. Findings have sentences of their own, in `findings.toml`.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._phrases import (
    IN_R,
    ON_COMMAND_LINE,
    capitalised,
    counted,
    in_words,
    listed,
    mid_sentence,
    option,
    quoted,
    some_of,
    with_article,
)

if TYPE_CHECKING:
    import jinja2
_ADVERBS = {"slight": "slightly ", "great": "far "}


def say(key: str, /, **values: Any) -> str:
    """Return the sentence under a key of `sentences.toml`, such as `caution.small_sample`."""
    if values:
        return _template(key).render(values).strip()
    return _without_values(key, spelling=(ON_COMMAND_LINE.get(), IN_R.get()))


@cache
def _without_values(key: str, spelling: tuple[bool, bool]) -> str:
    """Return a sentence that only the `spelling` of its options can change."""
    return _template(key).render().strip()


@cache
def _template(key: str) -> "jinja2.Template":
    table, _, name = key.partition(".")
    source = _sentences()[table][name]
    return environment().from_string(" ".join(source.split()))


@cache
def _sentences() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("sentences.toml").read_text("utf-8"))


def sentences_in_order(*sentences: str | None) -> str:
    """Return those of the sentences that are given, as one paragraph."""
    return " ".join(sentence for sentence in sentences if sentence)


def at_lines(lines: list[int]) -> str:
    """Return `Line 3`, or `Lines 3 and 7`."""
    noun = "Lines" if len(lines) > 1 else "Line"
    return f"{noun} {in_words([str(line) for line in lines])}"


def in_places(labels: list[str]) -> str:
    """Return up to four labels in quotes, or else the first two and a count."""
    named = [quoted(label) for label in labels]
    if len(named) > 4:
        named = [*named[:2], f"{len(named) - 2:,} more"]
    return in_words(named)


def at_horizons(horizons: list[float]) -> str:
    """Return `horizon 3`, or `horizons 1 and 3`."""
    noun = "horizons" if len(horizons) > 1 else "horizon"
    return f"{noun} {in_words([f'{horizon:,.10g}' for horizon in horizons])}"


def figure(value: float | str | None) -> str:
    """Return a number as a figure. In a saved note, NaN is None and infinity is text."""
    return digits.figure(np.nan if value is None else float(value))


def added(constant: float) -> str:
    """Return a constant as it is said after a term: `plus 2`, or `minus 2`."""
    return f"{'minus' if constant < 0 else 'plus'} {abs(constant):.6g}"


def adverb(strength: str) -> str:
    """Return the word that goes before a fault of this strength, with its space."""
    return _ADVERBS.get(strength, "")


@cache
def environment() -> "jinja2.Environment":
    """Return Jinja's settings. Users' text comes as values, and so is never read as a template."""
    import jinja2  # a call that words nothing need not wait for it

    jinja = jinja2.Environment(undefined=jinja2.StrictUndefined)
    jinja.filters |= {
        "added": added,
        "adverb": adverb,
        "at_horizons": at_horizons,
        "at_lines": at_lines,
        "capitalised": capitalised,
        "counted": counted,
        "figure": figure,
        "formatted": format,
        "in_places": in_places,
        "in_words": in_words,
        "listed": listed,
        "mid_sentence": mid_sentence,
        "p_clause": digits.p_clause,
        "percent": digits.percent,
        "quoted": quoted,
        "some_of": some_of,
        "with_article": with_article,
    }
    jinja.globals |= {"option": option, "span": digits.span}
    return jinja
