"""The numbers that a script shows or keeps, with all their digits where those are known."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._compare.expected import VALUE_COLUMNS, key_of
from rbridge_metrics._compare.measure_words import measures_in
from rbridge_metrics._compare.printed import Printed, parse_printed
from rbridge_metrics._compare.script.recording import Recording, ScriptRecord
from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats

# Not part of a word, a date, a time or a version, and not the level of an interval.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!\d[-/:])-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?: ?%)?"
    r"(?!\w|[-./:]\d|%| CI| conf)",
    re.IGNORECASE,
)
_MOST_SOURCES = 30
_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False)
class ShownNumber:
    """One number that a script shows or keeps."""

    record: ScriptRecord
    name: str  # as a report shows it
    claims: tuple[str, ...]  # the names that may say which measure it is, the nearest first
    printed: Printed
    exact: tuple[float, ...]  # the script's own numbers, of which it is one or a rounding
    is_typed_in: bool  # it equals a constant of its statement, such as a threshold

    @property
    def value(self) -> float:
        return self.exact[0] if self.exact else self.printed.value

    @property
    def is_whole(self) -> bool:
        return self.value % 1 == 0


@dataclass(frozen=True)
class NumberReader:
    """Reads the numbers in one record."""

    recording: Recording
    record: ScriptRecord

    def numbers(self) -> list[ShownNumber]:
        return list(self._in_text() if self.record.kind == "text" else self._in_vector())

    @cached_property
    def _constants(self) -> set[float]:
        """The numbers that are typed into the record's statement, and the thresholds behind it."""
        constants = set()
        for text in filter(None, self.record.several("constants")):
            constants |= {_parse(number).value for number in _NUMBER.findall(text)}
        cuts = self.recording.behind(self.record, "cut")
        return constants | {float(record.taken["cut"][0]) for record in cuts}

    def _is_typed_in(self, printed: Printed) -> bool:
        return any(
            math.isclose(printed.value, constant, rel_tol=1e-6) for constant in self._constants
        )

    @cached_property
    def _roundings(self) -> list[ScriptRecord]:
        return self.recording.behind(self.record, "rounding")

    def _before_rounding(self, value: float) -> float:
        """Return the number that the script rounded to this value, or else the value."""
        for record in self._roundings:
            rounded = record.taken.get("rounded", np.empty(0))
            for factor in (1, 100):  # it may have been made a percentage afterwards
                positions = np.flatnonzero(np.isclose(factor * rounded, value, rtol=1e-13, atol=0))
                if len(positions):
                    return float(factor * record.taken["exact"][positions[0]])
        return value

    def _in_vector(self) -> Iterator[ShownNumber]:
        record, values = self.record, self.record.taken["values"]
        steps = np.diff(values)
        is_a_grid = len(values) > 2 and steps[0] != 0 and np.allclose(steps, steps[0], 1e-9, 0)
        if is_a_grid and record.one("is_column"):  # such as the thresholds beside their figures
            return
        labels = record.several("labels") or [""] * len(values)
        for number, (value, label) in enumerate(zip(values.tolist(), labels, strict=True), start=1):
            position = f"[{number}]" if len(values) > 1 and not label else ""
            parts, claims = self._names(label or position, is_alone=len(values) == 1)
            printed = Printed(digits.exact(value), value, unit=0.0, digits=17)
            yield ShownNumber(
                record=record,
                name=" / ".join(filter(None, parts)),
                claims=tuple(filter(None, claims)),
                printed=printed,
                exact=(self._before_rounding(value),),
                is_typed_in=self._is_typed_in(printed),
            )

    def _names(self, label: str, is_alone: bool) -> tuple[list[str], list[str]]:
        """Return the parts of a number's name, and those that may say which measure it is.

        `label` is its name within its vector, or its position in brackets.
        """
        path = self.record.several("path")
        has_own_label = bool(label) and not label.startswith("[")
        own = path[-1:]
        if self.record.one("is_code"):  # as in print(mean(x)), of which only the function is a name
            code, *within = path
            own = within[-1:] or re.findall(r"^(?:\w+::)?([\w.]+)\(", code)
            if within or has_own_label:
                path = within
        if self.record.one("is_column"):
            *holders, column = path
            if key_of(column) in VALUE_COLUMNS and has_own_label:
                return [*holders, label], [label]
            return [*holders, label, column], [column, label]
        if is_alone and not self.record.one("is_code"):
            # sens <- byClass["Specificity"] says that it is the sensitivity.
            measures, _ = measures_in(" ".join(own))
            return path, own if measures else [label]
        return [*path, label], [label, *own]

    @cached_property
    def _sources(self) -> Floats:
        """The numbers that the text may have been made from, the nearest first."""
        sources = [self.record.taken["exact"]]
        for record in self.recording.behind(self.record, "rounding", "numbers", "call"):
            if record.kind == "call":
                figures = dict(record.taken.get("figures") or {}).values()
                sources += [
                    figure
                    for figure in figures
                    if np.size(figure) == 1 and figure.dtype.kind in "fi"
                ]
            else:
                sources.append(record.taken["exact" if record.kind == "rounding" else "values"])
        return np.concatenate([np.ravel(source) for source in sources]).astype(float)

    def _exact_for(self, printed: Printed) -> tuple[float, ...]:
        """Return the script's numbers of which a printed one may be a rounding, or a percentage."""
        exact: list[float] = []
        for factor in (1, 100, 0.01) if printed.text.endswith("%") else (1, 100):
            sources = factor * self._sources
            fitting = sources[np.abs(sources - printed.value) <= printed.unit / 2 * (1 + 1e-9)]
            exact += map(self._before_rounding, fitting[:_MOST_SOURCES].tolist())
        return tuple(dict.fromkeys(exact))

    def _in_text(self) -> Iterator[ShownNumber]:
        """Yield the numbers in text, each named by the words before it.

        A name holds until the first number that is no constant, as in `F1 at 0.3: 0.71`.
        """
        printed_object = " / ".join(
            self.record.several("of")
        )  # empty unless a print method wrote it
        is_of_object = bool(self.record.several("of"))
        for line in self.record.one("text").splitlines():
            start = 0
            for match in _NUMBER.finditer(line):
                printed = _parse(match[0])
                label = line[start : match.start()].lstrip(" \t:=,;|-)]").rstrip(" \t:=|-([")
                exact = self._exact_for(printed)
                is_typed_in = self._is_typed_in(printed)
                if not is_typed_in:
                    start = match.end()
                # Text is full of whole numbers that are positions, labels and sizes.
                is_bare = not re.search(r"[.%e]", printed.text)
                is_computed = exact and not is_of_object
                # A print method has constants of its own, as in its legend of significance.
                is_a_legend = is_of_object and not exact and printed.digits < 2
                if (is_computed or not is_bare) and not is_a_legend:
                    yield ShownNumber(
                        record=self.record,
                        name=" ".join(label.split())[-_LONGEST_NAME:] or printed_object,
                        claims=(label,),
                        printed=printed,
                        exact=exact,
                        is_typed_in=is_typed_in,
                    )


def _parse(number: str) -> Printed:
    return parse_printed(number.replace(" ", ""))  # as in "94 %"
