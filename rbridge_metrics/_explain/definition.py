"""The two kinds of convention: another definition of a measure, and a change to its rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._explain.seen import Code, SeenRows

PAIR = "({truth}, {predicted}{w})"
ANOTHER_MEASURE = "another measure"


@dataclass(frozen=True)
class Definition:
    """Calls are templates for `SeenRows.spell`. One without `{w}` or `{weights}` has no weights."""

    code: str  # by which `verify` accepts it; empty for ours
    words: str  # how it departs from ours
    compute: Callable[[SeenRows], float]
    r: str = ""
    python: str = ""
    _: KW_ONLY
    label: int | None = None  # the class that it is about, if not the positive one
    # What it is, if not an estimate of the measure: "low", "high", "adjusted" or ANOTHER_MEASURE.
    aspect: str = ""
    is_far_fetched: bool = False  # one of so many alike that it counts only if nothing else fits
    holds: Callable[[SeenRows], bool] = lambda _: True  # elsewhere its calls would fail
    ours: Measure | None = None  # where it is one of our figures
    by_evaluate: str = ""  # then the call that gives it,
    libraries_agree: Callable[[SeenRows], bool] = lambda _: True  # and where `r` and `python` do

    @property
    def takes_weights(self) -> bool:
        return self.ours is not None or _takes_weights(self.r + self.python)

    def calls(self, parts: list[SeenRows]) -> Code:
        """The calls that give `compute` on each of these parts."""
        seen, agree = parts[0], all(map(self.libraries_agree, parts))
        r, python = (
            call if agree and (_takes_weights(call) or not seen.is_weighted) else ""
            for call in (self.r, self.python)
        )
        python = seen.spell(python or self.by_evaluate, "python", self.label)
        return Code(seen.spell(r, "r", self.label), python.replace(", weights=None", ""))

    def then(
        self, code: str, words: str, change: Callable[[float], float], r: str = "", python: str = ""
    ) -> "Definition":
        """A function of this figure."""
        return Definition(
            code,
            words,
            lambda seen: float(change(self.compute(seen))),
            r,
            python,
            label=self.label,
            holds=self.holds,
        )


def _takes_weights(call: str) -> bool:
    return "{w}" in call or "{weights}" in call


@dataclass(frozen=True)
class Change:
    """A convention that changes what goes into a formula."""

    codes: tuple[str, ...]  # all of which `verify` must accept
    words: str
    of: str  # two changes of the same thing exclude each other
    apply: Callable[[SeenRows], SeenRows]
    moves: Callable[[Measure], bool] = lambda _: True
