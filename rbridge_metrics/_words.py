"""A reader's terms for ours, such as `patient` for `row`.

A sentence asks for each term where it needs one. Finished text is never searched for words, so
neither a user's label nor a `row 17` can be changed by accident.
"""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Words:
    """Templates write `words.rows` or `words("predicted risk")`, and Python code may use `fill`."""

    terms: Mapping[str, str] = field(default_factory=dict)  # ours are in lower case

    def __call__(self, term: str) -> str:
        """Return the reader's term for a whole term of ours, with its capital and its plural."""
        ours = term.lower()
        if ours in self.terms:
            theirs = self.terms[ours]
        elif ours.endswith("s") and ours[:-1] in self.terms:
            theirs = self.terms[ours[:-1]] + "s"
        else:
            return term
        return theirs[:1].upper() + theirs[1:] if term[0].isupper() else theirs

    def __getitem__(self, term: str) -> str:
        return self(term)

    def fill(self, text: str, **values: str) -> str:
        """Return our own text with the reader's term for each one in braces, as in `{rows}`."""
        return text.format_map(ChainMap(values, self))  # type: ignore[arg-type]


OUR_WORDS = Words()
