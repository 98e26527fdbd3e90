"""Findings: a code with values, from which `findings.toml` makes a sentence when it is shown."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from rbridge_metrics._core.digits import figure, p_clause
from rbridge_metrics._errors import counted, in_words, listed, mid_sentence, option, quoted, some_of

if TYPE_CHECKING:
    import jinja2


def at_lines(lines: list[int]) -> str:
    return f"Line{'s' * (len(lines) > 1)} {in_words([str(each) for each in lines])}"


def in_places(labels: list[str]) -> str:
    """`"a", "b" and "c"`, or the first two and a count."""
    named = [quoted(each) for each in labels]
    return in_words(named if len(named) <= 4 else [*named[:2], f"{len(named) - 2:,} more"])


_FILTERS = (at_lines, counted, figure, in_places, listed, mid_sentence, p_clause, quoted, some_of)
_RANKS = {"first": -2, "early": -1, "last": 1}


@dataclass(frozen=True)
class Finding:
    """Something to know about a result, in plain words.

    Attributes:
        code: A name for programs, which stays the same between releases.
        message: The text for people, which may be reworded.
        model: The model that it concerns, or None if it concerns them all.
    """

    code: str
    message: str
    model: str | None = None

    def __str__(self) -> str:
        return self.message


class Note:
    """A finding that is not yet worded. `case` chooses among the sentences of its code."""

    def __init__(self, code: str, case: str = "says", /, **values: Any) -> None:
        self.code, self.case, self.values = code, case, values

    def __str__(self) -> str:
        return template(self.code, self.case).render(self.values).strip()

    def finding(self, model: str | None = None, name_model: bool = False) -> Finding:
        return Finding(self.code, f"{quoted(model)}: " * name_model + str(self), model)


@cache
def registry() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("findings.toml").read_text("utf-8"))


def rank(finding: Finding) -> int:
    return _RANKS.get(registry()[finding.code].get("rank", ""), 0)


@cache
def template(code: str, case: str) -> "jinja2.Template":
    return environment().from_string(" ".join(registry()[code][case].split()))


@cache
def environment() -> "jinja2.Environment":
    """Users' text comes as values, and so is never read as a template."""
    import jinja2

    made = jinja2.Environment(undefined=jinja2.StrictUndefined)
    made.filters |= {each.__name__: each for each in _FILTERS} | {"formatted": format}
    made.globals |= {"option": option}
    return made
