"""Findings: what a result tells its reader besides its figures.

Each is a `Note`, a code with its values, until `findings.toml` words it as a `Finding`. So no
code has to take a sentence apart to learn what it is about.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._sentences import environment, say, sentences_in_order
from rbridge_metrics._words import OUR_WORDS, Words

if TYPE_CHECKING:
    import jinja2

USUAL = "usual"  # the case of a finding that has no other
AS_SAVED = "as saved"  # the case of one that was saved as a finished message alone
# From the worst news to the least. A finding that declares no rank has the empty one.
_RANKS = ("first", "worst", "great", "plain", "uncertain", "", "slight", "last")


@dataclass(frozen=True)
class Finding:
    """Something to know about a result, in plain words.

    Attributes:
        code: A name for programs, which stays the same between releases.
        message: The text for people, with any advice. It may be reworded.
        model: The model that it concerns, or None if it concerns them all.
        split: The split that it concerns, or None if it concerns all rows.
        measure: The measure that it concerns, if there is one.
        advice: The part of the message that says which argument to pass, if there is one.
        horizon: The horizon that it concerns, if that is one of several.
    """

    code: str
    message: str
    model: str | None = None
    split: str | None = None
    measure: str | None = None
    advice: str | None = None
    horizon: float | None = None

    def __str__(self) -> str:
        return self.message


class Wording(NamedTuple):
    """The parts of a finding's text. `findings.toml` says what each is."""

    says: str
    of: str = ""
    evidence: str = ""
    then: str = ""
    advice: str = ""

    @property
    def headline(self) -> str:
        """The statement alone, as a sentence."""
        return f"{self.says}." if self.evidence else self.says

    @property
    def text(self) -> str:
        """All but the advice, on which the reader of a report cannot act."""
        evidence = f"{self.of} {self.evidence}".strip()
        first = f"{self.says} ({evidence})." if evidence else self.says
        return f"{first} {self.then}".strip()


class Note:
    """A finding that is not yet worded. `case` chooses among the sentences of its code.

    Labels of splits and groups go in `splits` and `groups`, where a document can withhold them.
    """

    def __init__(
        self,
        code: str,
        case: str = USUAL,
        /,
        *,
        splits: Sequence[str] = (),
        groups: Sequence[str] = (),
        **values: Any,
    ) -> None:
        self.code, self.case = code, case
        self.splits, self.groups = list(splits), list(groups)
        self.values: dict[str, Any] = {name: _plain(value) for name, value in values.items()}
        self.model: str | None = None
        self.split: str | None = None
        self.horizon: float | None = None  # if it holds at only some of several
        self.saved: Finding | None = None  # as the release that saved it worded it

    def replacing(self, **fields: Any) -> "Note":
        """Return a copy in which these attributes have other values."""
        note = copy(self)
        vars(note).update(fields)
        return note

    @property
    def declared(self) -> Mapping[str, Any]:
        """The note's entry in `findings.toml`, which is empty if its code no longer exists."""
        return registry().get(self.code, {})

    @property
    def measure(self) -> str | None:
        """The name of the measure that the note is about, if there is one."""
        figure = self.values.get("figure", {})
        return self.declared.get("measure") or figure.get("measure")  # type: ignore[no-any-return]

    @property
    def rank(self) -> int:
        """The note's place among all findings. The worst news has the lowest."""
        return _RANKS.index(self.values.get("strength") or self.declared.get("rank", ""))

    def ranks_with(self, rank: str) -> bool:
        """Return whether its news is as bad as that of this rank, or worse."""
        return self.rank <= _RANKS.index(rank)

    def worded(self, words: Words = OUR_WORDS) -> Wording:
        """Return the parts of the note's text, in the reader's terms."""
        if self.saved is None:
            return self._from_values(words)
        return self._if_it_can_be_worded(words) or Wording(self.saved.message)

    @property
    def can_be_worded(self) -> bool:
        """Whether it has the values that this release words it from, as a saved one may not."""
        return self._if_it_can_be_worded(OUR_WORDS) is not None

    def _if_it_can_be_worded(self, words: Words) -> Wording | None:
        import jinja2

        try:
            return self._from_values(words)
        except (KeyError, TypeError, ValueError, jinja2.UndefinedError):
            return None

    def _from_values(self, words: Words) -> Wording:
        values = {"words": words, "splits": self.splits, "groups": self.groups, **self.values}
        parts = templates(self.code, self.case)
        texts = {name: part.render(values).strip() for name, part in parts.items()}
        # A sentence that does not apply leaves its space behind.
        return Wording(**{name: re.sub(r"\. {2,}", ". ", text) for name, text in texts.items()})

    def __str__(self) -> str:
        wording = self.worded()
        return f"{wording.text} {wording.advice}".strip()

    def finding(self, name_model: bool = False) -> Finding:
        """Return the note as users get it. `name_model` puts the model's name before its text."""
        if self.saved is not None:
            return self.saved
        wording = self.worded()
        scope = say("place.of_finding", model=name_model and self.model, horizon=self.horizon)
        return Finding(
            code=self.code,
            message=sentences_in_order(scope, wording.text, wording.advice),
            horizon=self.horizon,
            model=self.model,
            split=self.split,
            measure=self.measure,
            advice=wording.advice or None,
        )


def _plain(value: Any) -> Any:
    """Return the value as JSON can hold it."""
    if isinstance(value, Estimate):
        shown = {"measure": value.measure, "title": value.title, "text": value.text}
        return shown | {"estimate": value.estimate, "low": value.low, "high": value.high}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | float | int | dict | None) else str(value)


@cache
def registry() -> dict[str, dict[str, Any]]:
    """Return the entries of `findings.toml`, by code."""
    return tomllib.loads(files(__package__).joinpath("findings.toml").read_text("utf-8"))


def sentences(code: str, case: str) -> dict[str, str]:
    """Return the source of each part of a finding's text."""
    entry = registry()[code] if case == USUAL else registry()[code][case]
    return {name: " ".join(entry[name].split()) for name in Wording._fields if name in entry}


@cache
def templates(code: str, case: str) -> dict[str, "jinja2.Template"]:
    """Return the compiled template of each part of a finding's text."""
    return {name: environment().from_string(text) for name, text in sentences(code, case).items()}
