"""Finds all that a number of a script may be: a recorded call's figure, or one of our own.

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
from rbridge_metrics._compare.script.by_hand import OurFigure
from rbridge_metrics._compare.script.calls import RecordedCall, as_far_as_it_goes
from rbridge_metrics._compare.script.derivation import derivation
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.recording import ScriptRecord
from rbridge_metrics._compare.script.reproducing import OVER_FOLDS, STAGES, RowsAsTaken
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._compare.script.shown import NumberReader, ShownNumber
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure_names import meant_by, words_of
from rbridge_metrics._results.verdicts import FigureVerdict
from rbridge_metrics._sentences import say

BY_HAND = "by hand"  # in place of the function that gave a figure
_MOST_VIEWS = 250
ENOUGH_DIGITS = 5  # of a printed number whose other digits are not known
TELLING_DIGITS = 3  # a rounder value, such as 0.5, is that of several measures by chance


class Identification(NamedTuple):
    """One figure that a number may be, with the verdict that this would give it."""

    verdict: FigureVerdict
    measures: frozenset[str]  # the names that it may go by
    port: Callable[[], float] = lambda: math.nan  # gives the same figure of the port's predictions
    label: str | None = None  # of its class
    key: object = None  # the same for each showing of one figure
    is_a_count: bool = False


class Evaluated(NamedTuple):
    """Rows that a figure may be about, and the predictions that they are of."""

    view: RowsAsTaken
    prediction: PredictionSet | None


@dataclass
class Seeker:
    """Seeks numbers among the figures of a trail's calls and predictions, and keeps
    what it made.
    """

    trail: Trail
    ported: dict[
        PredictionSet, RecordedRows
    ]  # R's rows, with the port's predictions in place of its own
    _views: dict[object, list[RowsAsTaken]] = field(default_factory=dict)
    _evaluated: dict[int, list[Evaluated]] = field(default_factory=dict)
    _numbers: dict[int, list[ShownNumber]] = field(default_factory=dict)
    _plain_fits: dict[ShownNumber, Identification | None] = field(default_factory=dict)
    _combinations: dict[ScriptRecord, list[Identification]] = field(default_factory=dict)
    _port_views: dict[RowsAsTaken, RowsAsTaken | None] = field(default_factory=dict)
    _port_calls: dict[RecordedCall, dict[str, Floats]] = field(default_factory=dict)

    def fits(self, number: ShownNumber, is_plain: bool = False) -> Iterator[Identification]:
        """Yield all that a number may be, the likeliest first.

        Those are the figures of the calls behind it, then our own, and then, unless `is_plain`,
        means and differences of figures.
        """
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
        if is_plain:
            return
        if number.record not in self._combinations:
            self._combinations[number.record] = list(self._made_of_figures(number.record))
        for fit in self._combinations[number.record]:
            if any(_is_reading(fit.verdict.ours, reading) for reading in readings):
                yield fit

    def plain_fit(self, number: ShownNumber) -> Identification | None:
        """Return the likeliest single figure that a number is, if that matches."""
        if number not in self._plain_fits:
            fit = next(self.fits(number, is_plain=True), None)
            self._plain_fits[number] = fit if fit and fit.verdict.ok else None
        return self._plain_fits[number]

    def numbers_in(self, record: ScriptRecord) -> list[ShownNumber]:
        if record.number not in self._numbers:
            self._numbers[record.number] = NumberReader(self.trail.recording, record).numbers()
        return self._numbers[record.number]

    def _among_calls(
        self, number: ShownNumber, readings: list[Printed]
    ) -> Iterator[Identification]:
        """Yield the figures of the calls behind a number that have its value."""
        words = set(words_of(number.name))
        for record in self.trail.recording.behind(number.record, "call"):
            call = self.trail.calls.get(record.number)
            if call is None or not call.has_definition:
                continue
            fits = []
            for name, values in call.theirs.items():
                points = [
                    point
                    for point, value in enumerate(values.tolist())
                    if any(_is_reading(value, reading, 1e-13) for reading in readings)
                ]
                # A point of a curve is known only by a value that it cannot have by chance.
                if points and (len(values) == 1 or has_digits(number.value, 6)):
                    fits.append(self.of_call(call, name, points[0]))
            # Of equal figures, that whose name is most like the number's comes first.
            yield from sorted(fits, key=lambda fit: -len(words & {*words_of(fit.verdict.name)}))

    def of_call(self, call: RecordedCall, name: str, point: int | None = None) -> Identification:
        """Judge one of a call's figures by the function's own definition.

        A whole curve is shown by the first point at which the two differ, or else by its middle.
        """
        theirs = call.theirs[name]
        measures = _measures_called(name)
        verdict = self._unjudged(call, name, point)
        if isinstance(call.ours, str):
            return Identification(verdict._replace(note=call.ours), measures)
        if name not in call.ours:
            return Identification(
                verdict._replace(note=say("script_figure.no_definition")), measures
            )
        ours = call.ours[name]
        if len(ours) != len(theirs):
            note = say("script_figure.other_length", function=call.function, points=len(ours))
            return Identification(verdict._replace(status="unexplained", note=note), measures)

        is_equal = are_equal(theirs, ours, 1e-14 if verdict.is_p_value else NEAR_ZERO)
        if point is None:
            point = len(theirs) // 2 if is_equal.all() else int(np.argmin(is_equal))
        verdict = verdict._replace(
            theirs=float(theirs[point]),
            printed=digits.exact(theirs[point]),
            ours=float(ours[point]),
            measure=_measure_meant(call, name, measures),
        )
        if not is_equal[point]:
            note = say("script_figure.differs", function=call.function)
            return Identification(verdict._replace(status="unexplained", note=note), measures)
        return Identification(
            verdict=verdict._replace(status="match", ok=True),
            measures=measures,
            port=partial(self._of_call_in_port, call, name),
            key=(name, verdict.rows, f"{verdict.ours:.9g}"),
        )

    def _unjudged(self, call: RecordedCall, name: str, point: int | None) -> FigureVerdict:
        """Return a verdict that has only R's side of a call's figure."""
        theirs = call.theirs[name]
        source = self.trail.of_record.get(call.record.number)
        shown = " / ".join(filter(None, [call.record.one("name"), name]))
        if len(theirs) > 1 and point is None:
            shown += f" ({len(theirs):,} points)"
        return FigureVerdict(
            name=shown,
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

    def _of_call_in_port(self, call: RecordedCall, name: str) -> float:
        """Return what a call would have given for the port's predictions, if that is one number."""
        if call not in self._port_calls:
            self._port_calls[call] = {}  # which stays, if the rest fails
            is_swapped = call in self.trail.swapped
            rows = self._in_port(call.rows.exchanged() if is_swapped else call.rows, call.record)
            if rows is not None and is_swapped:
                rows = rows.exchanged()
            if rows is not None:
                self._port_calls[call] = call.computed(rows)
        values = self._port_calls[call].get(name, np.empty(0))
        return float(values[0]) if len(values) == len(call.theirs[name]) == 1 else math.nan

    def _in_port(self, rows: RecordedRows | None, record: ScriptRecord) -> RecordedRows | None:
        """Return the rows with the port's predictions, if theirs follow from those compared."""
        if rows is None:
            return None
        for in_part in (False, True):
            for compared, ported in self.ported.items():
                cuts = self.trail.cuts(record, compared.rows)
                if remake := derivation(rows, compared.rows, cuts, in_part, on_any_scale=True):
                    return remake(ported)
        return None

    def _among_ours(
        self, record: ScriptRecord, readings: list[Printed]
    ) -> Iterator[Identification]:
        """Yield our figures that have a number's value, those that are quick to make first."""
        for stage in STAGES:
            for view, prediction in self.evaluated_for(record):
                for reading in readings:
                    for ours in view.fitting(stage, reading):
                        yield self.of_view(view, prediction, stage, ours, record)

    def of_view(
        self,
        view: RowsAsTaken,
        prediction: PredictionSet | None,
        stage: str,
        ours: OurFigure,
        record: ScriptRecord,
    ) -> Identification:
        """Return the match of a number with one of our figures of some rows."""

        def port() -> float:
            if view not in self._port_views:
                rows = self._in_port(view.rows, record)
                self._port_views[view] = None if rows is None else RowsAsTaken(rows, view.cut)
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
            call=BY_HAND,
            rows=len(view.rows),
        )
        measures = frozenset([ours.measure.name] if ours.measure else [])
        key = ours.title, len(view.rows), f"{view.figure_called(stage, ours.title):.9g}"
        return Identification(
            verdict=verdict,
            measures=measures,
            port=port,
            label=ours.label,
            key=key,
            is_a_count=ours.is_a_count,
        )

    def _made_of_figures(self, record: ScriptRecord) -> Iterator[Identification]:
        """Yield the means and spreads of the figures behind a record, and their differences."""
        singles: list[Identification] = []
        for earlier in self.trail.recording.behind(record, "numbers")[:20]:
            numbers = [] if earlier.is_replaced else self.numbers_in(earlier)
            # They are of use only if all of them are figures.
            fits = list(filter(None, takewhile(bool, map(self.plain_fit, numbers))))
            if len(fits) == len(numbers) > 1:
                for words, statistic in OVER_FOLDS.items():
                    yield _combined(f"{words} of {len(fits)} figures", statistic, fits)
            if len(numbers) <= 2:
                singles += fits
        for one, other in permutations(singles, 2):
            if one.measures & other.measures:
                yield _combined("Difference of 2 figures", lambda x: x[0] - x[1], [one, other])

    def evaluated_for(self, record: ScriptRecord) -> list[Evaluated]:
        """Return the rows that a record's numbers may be about, the likeliest first."""
        if record.number not in self._evaluated:
            evaluated = list(self._each_evaluated(record))[:_MOST_VIEWS]
            self._evaluated[record.number] = evaluated
        return self._evaluated[record.number]

    def _each_evaluated(self, record: ScriptRecord) -> Iterator[Evaluated]:
        """Yield the predictions behind a record, and then the rows of the calls and pairs behind
        it.
        """
        trail = self.trail
        for prediction in trail.behind(record):
            for view in self._views_of_prediction(prediction, record):
                yield Evaluated(view, prediction)
        for earlier in trail.recording.behind(record, "pair", "call"):
            call = trail.calls.get(earlier.number)
            recorded = [call.rows] if call else trail.pairs.get(earlier.number, [])
            usable = (rows.tidied() for rows in recorded if rows.outputs and rows.has_truth)
            for number, rows in enumerate(usable):
                for view in self._views_of((earlier, number), rows, trail.cuts(record, rows)):
                    yield Evaluated(view, trail.of_record.get(earlier.number))

    def _views_of_prediction(
        self, prediction: PredictionSet, record: ScriptRecord
    ) -> Iterator[RowsAsTaken]:
        """Yield classes at each threshold behind a record, or amounts on each scale of their
        outcome.
        """
        rows, outcomes = prediction.rows, prediction.outcomes
        if rows.levels:
            if rows.has_truth:
                yield from self._views_of(prediction, rows, self.trail.cuts(record, rows))
            return
        for number, outcome in enumerate(outcomes):
            if not any(np.array_equal(outcome, earlier) for earlier in outcomes[:number]):
                yield from self._views_of(
                    (prediction, number), rows.with_columns(truth=outcome), []
                )

    def _views_of(
        self, key: object, rows: RecordedRows, cuts: list[float]
    ) -> Iterator[RowsAsTaken]:
        """Yield the rows as they are and at each cut. Without classes of their own, the cuts come
        first.
        """
        in_order = [None, *cuts] if "predicted" in rows else [*cuts, None]
        for cut in in_order:
            if (key, cut) not in self._views:
                self._views[key, cut] = (
                    [RowsAsTaken(rows, cut)] if cut else list(_ways_to_take(rows))
                )
            yield from self._views[key, cut]


def _measures_called(name: str) -> frozenset[str]:
    """Return the measures that the last part of a figure's name to mean any may mean."""
    for part in reversed(name.split(" / ")):
        measures, _ = measures_in(part)
        if measures and part != "std_err":  # which is no error rate
            return measures
    return frozenset()


def _measure_meant(call: RecordedCall, name: str, measures: frozenset[str]) -> str | None:
    """Return which of these measures a call's figure is. `RMSE` is another one for classes."""
    if len(measures) < 2:
        return min(measures, default=None)
    with suppress(NotRecomputed), as_far_as_it_goes():
        of_its_task = call.rows.variant.task.measures.values()
        for part in reversed(name.split(" / ")):
            if (measure := meant_by(part, of_its_task)) and measure.name in measures:
                return measure.name
    return None


def _ways_to_take(rows: RecordedRows) -> Iterator[RowsAsTaken]:
    """Yield the rows as they are and, of two classes, as else a script may take their score."""
    yield RowsAsTaken(rows)
    if len(rows.levels) != 2 or "value" not in rows:
        return
    if relations.is_probability(rows["value"]):  # with 0 and 1 as numbers, as for an RMSE
        is_event = np.where(rows["truth"].codes < 0, np.nan, rows["truth"] == rows.event)
        yield RowsAsTaken(RecordedRows(pd.DataFrame({"truth": is_event, "value": rows["value"]})))
        other = next(level for level in rows.levels if level != rows.event)
        yield RowsAsTaken(rows.rising_with(other))
    else:
        yield RowsAsTaken(rows.with_columns(value=special.expit(rows["value"])))


def title_of(ours: OurFigure, view: RowsAsTaken, prediction: PredictionSet | None) -> str:
    """Return our figure's title, with the predictions and the threshold that it is of."""
    is_whole = prediction is not None and len(view.rows) == len(prediction.rows)
    of = prediction.label if prediction and is_whole else f"{len(view.rows):,} rows"
    cut = "" if view.cut is None else f", cut at {view.cut:.6g}"
    return f"{ours.shown or ours.title} of {of}{cut}"


def _combined(
    title: str, statistic: Callable[[Floats], float], fits: list[Identification]
) -> Identification:
    """Return the figure that is a statistic of some others."""
    value = float(statistic(np.array([fit.verdict.ours for fit in fits])))
    first = fits[0].verdict
    verdict = first._replace(name="", title=title, ours=value, call=BY_HAND)
    measures = frozenset.union(*(fit.measures for fit in fits))

    def port() -> float:
        return float(statistic(np.array([fit.port() for fit in fits])))

    return Identification(verdict, measures, port, key=(title, f"{value:.9g}"))


def _is_reading(value: float, reading: Printed, relative: float = RELATIVE) -> bool:
    """Return whether a number is this value, or its percentage."""
    if math.isnan(value) or math.isnan(reading.value) or math.isinf(value):
        return repr(value) == repr(reading.value)
    slack = max(reading.unit / 2, relative * abs(reading.value))
    return any(abs(factor * value - reading.value) <= slack for factor in (1, 100))


def has_digits(value: float, count: int) -> bool:
    """Return whether a value needs at least so many significant digits."""
    return math.isfinite(value) and not math.isclose(value, float(f"{value:.{count - 1}g}"))


def are_equal(one: Floats, other: Floats, near_zero: float = NEAR_ZERO) -> Floats:
    """Return which values are equal but for rounding. R's Inf for x / 0 equals our NaN."""
    undefined = (np.isnan(one) & ~np.isfinite(other)) | (np.isnan(other) & ~np.isfinite(one))
    return np.asarray(np.isclose(one, other, rtol=RELATIVE, atol=near_zero) | undefined)
