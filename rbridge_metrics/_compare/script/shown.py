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
from rbridge_metrics._compare.script.recording import Record, Recording
from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats

# Not part of a word, a date, a time or a version, and not the level of an interval.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!\d[-/:])-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?: ?%)?"
    r"(?!\w|[-./:]\d|%| CI| conf)",
    re.IGNORECASE,
)
_MOST_SOURCES = 30


@dataclass(frozen=True, eq=False)
class Number:
    record: Record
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
class Reader:
    """Reads the numbers in one record."""

    recording: Recording
    record: Record

    def numbers(self) -> list[Number]:
        return list(self._in_text() if self.record.kind == "text" else self._in_vector())

    @cached_property
    def _constants(self) -> set[float]:
        texts = (text for text in self.record.several("constants") if text)
        constants = {
            parse_printed(n.replace(" ", "")).value for t in texts for n in _NUMBER.findall(t)
        }
        cuts = self.recording.behind(self.record, "cut")
        return constants | {float(record.taken["cut"][0]) for record in cuts}

    def _is_typed_in(self, printed: Printed) -> bool:
        return any(math.isclose(printed.value, n, rel_tol=1e-6) for n in self._constants)

    @cached_property
    def _roundings(self) -> list[Record]:
        return self.recording.behind(self.record, "rounding")

    def _before_rounding(self, value: float) -> float:
        for record in self._roundings:
            rounded = record.taken.get("rounded", np.empty(0))
            for factor in (1, 100):  # it may have been made a percentage afterwards
                places = np.flatnonzero(np.isclose(factor * rounded, value, rtol=1e-13, atol=0))
                if len(places):
                    return float(factor * record.taken["exact"][places[0]])
        return value

    def _in_vector(self) -> Iterator[Number]:
        record, values = self.record, self.record.taken["values"]
        steps = np.diff(values)
        is_a_grid = len(values) > 2 and steps[0] != 0 and np.allclose(steps, steps[0], 1e-9, 0)
        if is_a_grid and record.one("is_column"):  # such as the thresholds beside their figures
            return
        labels = record.several("labels") or [""] * len(values)
        for at, (value, label) in enumerate(zip(values.tolist(), labels, strict=True), start=1):
            position = f"[{at}]" if len(values) > 1 and not label else ""
            parts, claims = self._names(label or position, is_alone=len(values) == 1)
            printed = Printed(digits.exact(value), value, unit=0.0, digits=17)
            yield Number(
                record=record,
                name=" / ".join(filter(None, parts)),
                claims=tuple(filter(None, claims)),
                printed=printed,
                exact=(self._before_rounding(value),),
                is_typed_in=self._is_typed_in(printed),
            )

    def _names(self, label: str, is_alone: bool) -> tuple[list[str], list[str]]:
        """Return the parts of a number's name, and those that may say which measure it is."""
        path, function = self.record.several("path"), []
        if self.record.one("is_code"):  # of which only the outermost function is a name
            function = re.findall(r"^(?:\w+::)?([\w.]+)\(", path[0])
            path = path[1:] if path[1:] or label[:1] not in "[" else path
        own = (
            function
            if self.record.one("is_code") and not self.record.several("path")[1:]
            else path[-1:]
        )
        if self.record.one("is_column"):
            *holders, column = path
            if key_of(column) in VALUE_COLUMNS and label[:1] not in "[":
                return [*holders, label], [label]
            return [*holders, label, column], [column, label]
        if is_alone and not self.record.one("is_code"):
            # sens <- byClass["Specificity"] says that it is the sensitivity.
            return path, own if measures_in(" ".join(own))[0] else [label]
        return [*path, label], [label, *own]

    @cached_property
    def _sources(self) -> Floats:
        """The numbers that the text may have been made from, the nearest first."""
        sources = [self.record.taken["exact"]]
        for record in self.recording.behind(self.record, "rounding", "numbers", "call"):
            if record.kind == "call":
                figures = dict(record.taken.get("figures") or {}).values()
                sources += [v for v in figures if np.size(v) == 1 and v.dtype.kind in "fi"]
            else:
                sources.append(record.taken["exact" if record.kind == "rounding" else "values"])
        return np.concatenate([np.ravel(each) for each in sources]).astype(float)

    def _exact_for(self, printed: Printed) -> tuple[float, ...]:
        found: list[float] = []
        for factor in (1, 100, 0.01) if printed.text.endswith("%") else (1, 100):
            sources = factor * self._sources
            fitting = sources[np.abs(sources - printed.value) <= printed.unit / 2 * (1 + 1e-9)]
            found += map(self._before_rounding, fitting[:_MOST_SOURCES].tolist())
        return tuple(dict.fromkeys(found))

    def _in_text(self) -> Iterator[Number]:
        """A name holds until the first number that is no constant, as in `F1 at 0.3: 0.71`."""
        for line in self.record.one("text").splitlines():
            start = 0
            for found in _NUMBER.finditer(line):
                printed = parse_printed(found[0].replace(" ", ""))
                label = line[start : found.start()].lstrip(" \t:=,;|-)]").rstrip(" \t:=|-([")
                exact, is_typed_in = self._exact_for(printed), self._is_typed_in(printed)
                if not is_typed_in:
                    start = found.end()
                # Text is full of whole numbers that are positions, labels and sizes.
                is_bare = not re.search(r"[.%e]", printed.text)
                is_computed = exact and not self.record.several("of")
                # A print method has constants of its own, as in its legend of significance.
                is_a_legend = self.record.several("of") and not exact and printed.digits < 2
                if (is_computed or not is_bare) and not is_a_legend:
                    name = " ".join(label.split())[-60:] or " / ".join(self.record.several("of"))
                    yield Number(self.record, name, (label,), printed, exact, is_typed_in)
