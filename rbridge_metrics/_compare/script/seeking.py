"""All that a number of a script may be: a recorded call's figure, or one of our own.

This goes by values alone. `figures.py` decides which numbers count, and what their names mean.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.judging import NEAR_ZERO, RELATIVE
from rbridge_metrics._compare.measure_words import measures_in
from rbridge_metrics._compare.printed import Printed
from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.calls import Call, as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.recording import Record
from rbridge_metrics._compare.script.reproducing import OVER_FOLDS, STAGES, Ours, View
from rbridge_metrics._compare.script.rows import Rows, derivation
from rbridge_metrics._compare.script.shown import Number, Reader
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure_names import meant_by, words_of
from rbridge_metrics._results.verdicts import FigureVerdict

_MOST_VIEWS = 250
ENOUGH_DIGITS = 5  # of a printed number whose other digits are not known
TELLING_DIGITS = 3  # a rounder value, such as 0.5, is that of several measures by chance


class Fit(NamedTuple):
    """What a number is."""

    verdict: FigureVerdict
    measures: frozenset[str]  # the names that it may go by
    port: Callable[[], float] = lambda: math.nan
    label: str | None = None  # of its class
    key: object = None  # the same for each showing of one figure
    is_a_count: bool = False


class Evaluated(NamedTuple):
    """Rows that a figure may be about."""

    view: View
    prediction: Prediction | None


@dataclass
class Seeker:
    trail: Trail
    ported: dict[Prediction, Rows]  # R's rows, with the port's predictions in place of its own
    _views: dict[object, list[View]] = field(default_factory=dict)
    _evaluated: dict[int, list[Evaluated]] = field(default_factory=dict)
    _numbers: dict[int, list[Number]] = field(default_factory=dict)
    _plain_fits: dict[Number, Fit | None] = field(default_factory=dict)
    _combinations: dict[Record, list[Fit]] = field(default_factory=dict)
    _port_views: dict[View, View | None] = field(default_factory=dict)
    _port_calls: dict[Call, dict[str, Floats]] = field(default_factory=dict)

    def fits(self, number: Number, is_plain: bool = False) -> Iterator[Fit]:
        """Yield all that a number may be, the likeliest first."""
        readings = [Printed("", value, unit=0.0, digits=17) for value in number.exact]
        if not readings and number.printed.digits >= ENOUGH_DIGITS:
            readings = [number.printed]
        of_calls = list(self._among_calls(number, readings))
        yield from sorted(of_calls, key=lambda fit: not fit.verdict.ok)
        if of_calls and not any(fit.verdict.ok for fit in of_calls):
            return  # it is never judged by another definition than its function's
        if of_calls and not number.is_whole and not has_digits(number.value, TELLING_DIGITS):
            return  # a value such as 0.5 is some other figure too, by chance
        yield from self._among_ours(number.record, readings)
        if not is_plain:
            if number.record not in self._combinations:
                self._combinations[number.record] = list(self._made_of_figures(number.record))
            for fit in self._combinations[number.record]:
                if any(_is_reading(fit.verdict.ours, reading) for reading in readings):
                    yield fit

    def plain_fit(self, number: Number) -> Fit | None:
        if number not in self._plain_fits:
            fit = next(self.fits(number, is_plain=True), None)
            self._plain_fits[number] = fit if fit and fit.verdict.ok else None
        return self._plain_fits[number]

    def numbers_in(self, record: Record) -> list[Number]:
        if record.number not in self._numbers:
            self._numbers[record.number] = Reader(self.trail.recording, record).numbers()
        return self._numbers[record.number]

    def _among_calls(self, number: Number, readings: list[Printed]) -> Iterator[Fit]:
        for record in self.trail.recording.behind(number.record, "call"):
            call = self.trail.calls.get(record.number)
            if call is None or not call.has_definition:
                continue
            found = []
            for name, values in call.theirs.items():
                places = [
                    at
                    for at, value in enumerate(values.tolist())
                    if any(_is_reading(value, reading, 1e-13) for reading in readings)
                ]
                # A point of a curve is known only by a value that it cannot have by chance.
                if places and (len(values) == 1 or has_digits(number.value, 6)):
                    found.append(self.of_call(call, name, places[0]))
            words = set(words_of(number.name))
            yield from sorted(found, key=lambda fit: -len(words & {*words_of(fit.verdict.name)}))

    def of_call(self, call: Call, name: str, point: int | None = None) -> Fit:
        """A whole curve is shown by the point at which the two are furthest apart."""
        theirs, source = call.theirs[name], self.trail.of_record.get(call.record.number)
        meant = [measures_in(part)[0] for part in name.split(" / ") if part != "std_err"]
        measures = next(filter(None, meant[::-1]), frozenset())
        shown = " / ".join(filter(None, [call.record.one("name"), name]))
        verdict = FigureVerdict(
            name=f"{shown} ({len(theirs):,} points)"
            if len(theirs) > 1 and point is None
            else shown,
            theirs=float(theirs[point or 0]),
            printed=digits.exact(theirs[point or 0]),
            status="not_compared",
            title=f"of {source.label}" if source else "",
            about=(source.label,) if source else (),
            line=call.record.line,
            step=call.record.step,
            call=call.function,
            rows=len(call.rows) or None,
        )
        if isinstance(call.ours, str) or name not in call.ours:
            why = call.ours if isinstance(call.ours, str) else "Python has no definition of it."
            return Fit(verdict._replace(note=why), measures)
        ours = call.ours[name]
        if len(ours) != len(theirs):
            note = f"By {call.function}'s definition, Python has {len(ours):,} points."
            return Fit(verdict._replace(status="unexplained", note=note), measures)
        is_equal = are_equal(theirs, ours, 1e-14 if verdict.is_p_value else NEAR_ZERO)
        if point is None:
            point = int(np.argmin(is_equal)) if not is_equal.all() else len(theirs) // 2
        verdict = verdict._replace(
            theirs=float(theirs[point]),
            printed=digits.exact(theirs[point]),
            ours=float(ours[point]),
            measure=_measure_meant(call, name, measures),
        )
        if not is_equal[point]:
            note = f"From the same inputs, {call.function}'s definition gives another figure."
            return Fit(verdict._replace(status="unexplained", note=note), measures)
        port = partial(self._of_call_in_port, call, name)
        key = name, verdict.rows, f"{verdict.ours:.9g}"
        return Fit(verdict._replace(status="match", ok=True), measures, port, key=key)

    def _of_call_in_port(self, call: Call, name: str) -> float:
        if call not in self._port_calls:
            self._port_calls[call] = {}
            is_swapped = call in self.trail.swapped
            rows = self._in_port(call.rows.exchanged() if is_swapped else call.rows, call.record)
            rows = rows.exchanged() if rows is not None and is_swapped else rows
            self._port_calls[call] = {} if rows is None else call.computed(rows)
        values = self._port_calls[call].get(name, np.empty(0))
        return float(values[0]) if len(values) == len(call.theirs[name]) == 1 else math.nan

    def _in_port(self, rows: Rows | None, record: Record) -> Rows | None:
        """Return the rows with the port's predictions, if theirs follow from those compared."""
        if rows is None:
            return None
        for in_part in (False, True):
            for compared, ported in self.ported.items():
                cuts = self.trail.cuts(record, compared.rows)
                if remake := derivation(rows, compared.rows, cuts, in_part, on_any_scale=True):
                    return remake(ported)
        return None

    def _among_ours(self, record: Record, readings: list[Printed]) -> Iterator[Fit]:
        for stage in STAGES:
            for view, prediction in self.evaluated_for(record):
                for reading in readings:
                    for ours in view.fitting(stage, reading):
                        yield self.of_view(view, prediction, stage, ours, record)

    def of_view(
        self, view: View, prediction: Prediction | None, stage: str, ours: Ours, record: Record
    ) -> Fit:
        def port() -> float:
            if view not in self._port_views:
                rows = self._in_port(view.rows, record)
                self._port_views[view] = None if rows is None else View(rows, view.cut)
            if (ported := self._port_views[view]) is None:
                return math.nan
            is_percentage = ours.value != view.figure_called(stage, ours.title)
            return ported.figure_called(stage, ours.title) * (100 if is_percentage else 1)

        verdict = FigureVerdict(
            name="",
            theirs=ours.value,
            printed="",
            status="match",
            measure=ours.measure.name if ours.measure else None,
            title=title_of(ours, view, prediction),
            ours=ours.value,
            ok=True,
            about=(prediction.label,) if prediction else (),
            call="by hand",
            rows=len(view.rows),
        )
        measures = frozenset([ours.measure.name] if ours.measure else [])
        key = ours.title, len(view.rows), f"{view.figure_called(stage, ours.title):.9g}"
        return Fit(verdict, measures, port, ours.label, key, ours.is_a_count)

    def _made_of_figures(self, record: Record) -> Iterator[Fit]:
        """Yield the means and spreads of the figures behind a record, and their differences."""
        singles: list[Fit] = []
        for earlier in self.trail.recording.behind(record, "numbers")[:20]:
            numbers = [] if earlier.is_replaced else self.numbers_in(earlier)
            # They are of use only if all of them are figures.
            fits = list(filter(None, takewhile(bool, map(self.plain_fit, numbers))))
            if len(fits) == len(numbers) > 1:
                for words, statistic in OVER_FOLDS.items():
                    yield _combined(f"{words} of {len(fits)} figures", statistic, fits)
            singles += fits if len(numbers) <= 2 else []
        for one, other in permutations(singles, 2):
            if one.measures & other.measures:
                yield _combined("Difference of 2 figures", lambda x: x[0] - x[1], [one, other])

    def evaluated_for(self, record: Record) -> list[Evaluated]:
        """Return the rows that a record's numbers may be about, the likeliest first."""
        if record.number not in self._evaluated:
            found = list(self._each_evaluated(record))[:_MOST_VIEWS]
            self._evaluated[record.number] = found
        return self._evaluated[record.number]

    def _each_evaluated(self, record: Record) -> Iterator[Evaluated]:
        trail = self.trail
        for prediction in trail.behind(record):
            cuts = trail.cuts(record, prediction.rows)
            amounts = [] if prediction.rows.levels else prediction.outcomes
            for at, outcome in enumerate(amounts):
                if not any(np.array_equal(outcome, each) for each in prediction.outcomes[:at]):
                    rows = prediction.rows.with_columns(truth=outcome)
                    views = self._views_of((prediction, at), rows, [])
                    yield from (Evaluated(view, prediction) for view in views)
            if prediction.rows.levels and prediction.rows.has_truth:
                views = self._views_of(prediction, prediction.rows, cuts)
                yield from (Evaluated(view, prediction) for view in views)
        for earlier in trail.recording.behind(record, "pair", "call"):
            call, source = trail.calls.get(earlier.number), trail.of_record.get(earlier.number)
            every = [call.rows] if call else trail.pairs.get(earlier.number, [])
            for at, rows in enumerate(each for each in every if each.outputs and each.has_truth):
                rows = rows.tidied()
                views = self._views_of((earlier, at), rows, trail.cuts(record, rows))
                yield from (Evaluated(view, source) for view in views)

    def _views_of(self, key: object, rows: Rows, cuts: list[float]) -> Iterator[View]:
        for cut in [*cuts, None] if "predicted" not in rows else [None, *cuts]:
            if (key, cut) not in self._views:
                self._views[key, cut] = [View(rows, cut)] if cut else list(_ways_to_take(rows))
            yield from self._views[key, cut]


def _measure_meant(call: Call, name: str, measures: frozenset[str]) -> str | None:
    """Return which of these measures a call's figure is. `RMSE` is another one for classes."""
    if len(measures) < 2:
        return min(measures, default=None)
    with suppress(NotRecomputed), as_far_as_it_goes():
        of_its_task = call.rows.variant.task.measures.values()
        for part in reversed(name.split(" / ")):
            if (measure := meant_by(part, of_its_task)) and measure.name in measures:
                return measure.name
    return None


def _ways_to_take(rows: Rows) -> Iterator[View]:
    yield View(rows)
    if len(rows.levels) != 2 or "value" not in rows:
        return
    if relations.is_probability(rows["value"]):  # with 0 and 1 as numbers, as for an RMSE
        is_event = np.where(rows["truth"].codes < 0, np.nan, rows["truth"] == rows.event)
        yield View(Rows(pd.DataFrame({"truth": is_event, "value": rows["value"]})))
        other = next(level for level in rows.levels if level != rows.event)
        yield View(rows.rising_with(other))
    else:
        yield View(rows.with_columns(value=special.expit(rows["value"])))


def title_of(ours: Ours, view: View, prediction: Prediction | None) -> str:
    is_whole = prediction is not None and len(view.rows) == len(prediction.rows)
    of = prediction.label if prediction and is_whole else f"{len(view.rows):,} rows"
    cut = "" if view.cut is None else f", cut at {view.cut:.6g}"
    return f"{ours.shown or ours.title} of {of}{cut}"


def _combined(title: str, statistic: Callable[[Floats], float], fits: list[Fit]) -> Fit:
    value = float(statistic(np.array([fit.verdict.ours for fit in fits])))
    first = fits[0].verdict
    verdict = first._replace(name="", title=title, ours=value, call="by hand")
    measures = frozenset.union(*(fit.measures for fit in fits))

    def port() -> float:
        return float(statistic(np.array([fit.port() for fit in fits])))

    return Fit(verdict, measures, port, key=(title, f"{value:.9g}"))


def _is_reading(value: float, reading: Printed, relative: float = RELATIVE) -> bool:
    """Return whether a number is this value, or its percentage."""
    if math.isnan(value) or math.isnan(reading.value) or math.isinf(value):
        return repr(value) == repr(reading.value)
    slack = max(reading.unit / 2, relative * abs(reading.value))
    return any(abs(factor * value - reading.value) <= slack for factor in (1, 100))


def has_digits(value: float, count: int) -> bool:
    return math.isfinite(value) and not math.isclose(value, float(f"{value:.{count - 1}g}"))


def are_equal(one: Floats, other: Floats, near_zero: float = NEAR_ZERO) -> Floats:
    """R's Inf for x / 0 is our undefined."""
    undefined = (np.isnan(one) & ~np.isfinite(other)) | (np.isnan(other) & ~np.isfinite(one))
    return np.asarray(np.isclose(one, other, rtol=RELATIVE, atol=near_zero) | undefined)
