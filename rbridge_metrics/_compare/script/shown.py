"""The numbers and tables that a script names or prints, and what their names claim."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from rbridge_metrics._compare.expected import (
    VALUE_COLUMNS,
    Context,
    CountTable,
    Entries,
    ExpectedFigure,
    Opaque,
    figures_in,
    key_of,
)
from rbridge_metrics._compare.meaning import measures_in
from rbridge_metrics._compare.reading import Printed, from_script, parse
from rbridge_metrics._compare.script.recording import Record, Recording, from_r
from rbridge_metrics._compare.script.rows import first
from rbridge_metrics._core.measure import words_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._results.verification import FigureVerdict

_OF_NO_PREDICTION = {"n", "events", "non_events", "threshold", "horizon", "cost", "prevalence"}
# Beside a measure's name, these say that the number is something else.
_DERIVED = set(
    words_of(
        "diff difference delta change gain drop gap improvement ratio relative decrease increase "
        "var variance sd se std standard p pvalue boot bootstrap optimism corrected null baseline "
        "naive pseudo mcfadden nagelkerke partial target required expected idx index which rank"
    )
)
_OF_A_CUT = {"threshold", "thresholds", "thresh", "cutoff", "cut", "k"}  # as the last word
_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?: ?%)?(?!\w|\.\d|%| CI| conf)", re.I
)
_CONTEXT = Context([], (), lambda text: bool(measures_in(text)[0]), lambda _: None)


class Table(NamedTuple):
    record: Record
    name: str
    counts: CountTable


@dataclass(frozen=True, eq=False)
class Number:
    record: Record
    name: str  # or else the code that printed it
    figure: ExpectedFigure
    readings: list[Printed]  # text may have several numbers after a measure's name
    is_in_table: bool = False

    @cached_property
    def _named(self) -> tuple[frozenset[str], tuple[str, ...]]:
        names = self.figure.path[-self.figure.own :] if self.is_in_table else self.figure.path
        found = (measures_in(name) for name in names[::-1])
        return next((each for each in found if each[0]), (frozenset(), ()))

    @property
    def measures(self) -> frozenset[str]:
        """Those that its name may mean."""
        return self._named[0]

    @property
    def mentions_a_measure(self) -> bool:
        return bool(self.measures - _OF_NO_PREDICTION)

    @property
    def is_claim(self) -> bool:
        """Whether its name says that it is a measure of some predictions, and nothing else."""
        others = self._named[1]
        words = {*others, *measures_in(" ".join(self.figure.path[-1:]))[1]}
        is_count = self.is_text and not any(map(_has_decimals, self.readings))
        # Beside a column of estimates, others hold such things as tuning parameters.
        column, beside = key_of(self.figure.path[-1:]), self.figure.beside.keys()
        is_setting = self.is_in_table and column in beside and beside & {*VALUE_COLUMNS}
        is_another = (
            is_count
            or (is_setting and not measures_in(column)[0])
            or words & _DERIVED
            or _OF_A_CUT & {*others[-1:]}
        )
        return self.mentions_a_measure and not is_another

    @property
    def is_mean(self) -> bool:
        return bool({"mean", "avg", "average"} & {*self._named[1]})

    @property
    def is_text(self) -> bool:
        return "text" in self.record.taken

    @property
    def is_blank(self) -> bool:
        """As is a vector that a loop will fill."""
        return not any(each.value and not math.isnan(each.value) for each in self.readings)

    def located(self, verdict: FigureVerdict) -> FigureVerdict:
        return verdict._replace(name=self.name, line=self.record.line, call="by hand")

    def not_compared(self, note: str, ok: bool = True) -> FigureVerdict:
        value, text = next(((each.value, each.text) for each in self.readings), (math.nan, ""))
        return self.located(FigureVerdict("", value, text, "not_compared", note=note, ok=ok))


def shown_by(recording: Recording, script: str) -> tuple[list[Number], list[Table]]:
    """Each where it first appears."""
    numbers, tables = dict[object, Number](), dict[object, Table]()
    for record in recording.of_kind("named", "shown"):
        for each in _in_record(record, script):
            if isinstance(each, Table):
                tables.setdefault((each.name, repr(each.counts)), each)
            else:
                numbers.setdefault((each.name, *(one.text for one in each.readings)), each)
    return list(numbers.values()), list(tables.values())


def _in_record(record: Record, script: str) -> Iterator[Number | Table]:
    for line in (first(record.taken.get("text")) or "").splitlines():
        yield from _in_text(line, record)
    if "value" not in record.taken:
        return
    name, code = first(record.taken["name"]), first(record.taken.get("code"))
    is_measure, tables = bool(measures_in(name)[0]), list[tuple[str, CountTable]]()
    path = (name,) if is_measure or code in (None, name) else ()
    value = _without_tables(from_r(record.taken["value"]), code or name, tables)
    yield from (Table(record, *each) for each in tables)
    figures = list(figures_in(value, _CONTEXT, path))
    if len(figures) == 1 and is_measure:  # in sens <- byClass["Specificity"], the claim is sens
        figures = [replace(figures[0], path=path, own=1)]
    for figure in figures:
        readings = []
        with suppress(InputError):
            readings = [from_script(figure.value, script)]
        if readings or isinstance(figure.value, Opaque):
            called = figure.name if figure.path else code
            yield Number(record, called, figure, readings, isinstance(value, pd.DataFrame))


def _without_tables(value: Any, name: str, tables: list[tuple[str, CountTable]]) -> Any:
    if isinstance(value, CountTable):
        tables.append((name, value))
        return None
    if not isinstance(value, Entries):
        return value
    inner = zip(*value, strict=True)
    return Entries(value.names, [_without_tables(v, f"{name} / {k}", tables) for k, v in inner])


def _in_text(line: str, record: Record) -> list[Number]:
    """A measure's name stands for one of the numbers after it, as in `F1 at cutoff 0.3: 0.71`."""
    numbers, start, claim = list[Number](), 0, None
    for found in _NUMBER.finditer(line):
        label = line[start : found.start()].lstrip(" \t:=,;|-)]").rstrip(" \t:=|-([")
        printed, start = parse(found[0].replace(" ", "")), found.end()
        if abs(printed.value) <= 1 and printed.unit > 0.01:  # round() leaves no zero at the end
            printed = replace(parse(f"{printed.value:.2f}"), text=printed.text)
        figure = ExpectedFigure((label,) * bool(label), printed.text)
        number = Number(record, label[-60:] or line[:60].strip(), figure, [printed])
        if number.mentions_a_measure:
            claim = number
        elif claim:
            claim.readings.append(printed)
            claim.readings.sort(key=lambda each: not _has_decimals(each))
        if number is claim or _has_decimals(printed):
            numbers.append(number)
    return numbers


def _has_decimals(printed: Printed) -> bool:
    return bool(re.search(r"[.%]", printed.text))
