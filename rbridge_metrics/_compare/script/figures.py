"""The verdict on each figure that a script shows or keeps.

A figure matches only if Python reproduces its value: by the definition of the function that gave
it, or as some figure of the predictions behind it. Its name can only tell against it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.judging import NEAR_ZERO, RELATIVE
from rbridge_metrics._compare.meaning import measures_in, words_of_measure
from rbridge_metrics._compare.reading import Printed
from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.calls import Call, as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.recording import Level, Record
from rbridge_metrics._compare.script.reproducing import OVER_FOLDS, STAGES, Ours, View
from rbridge_metrics._compare.script.rows import Rows, derivation
from rbridge_metrics._compare.script.shown import Number, Reader
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure import words_of
from rbridge_metrics._errors import mid_sentence
from rbridge_metrics._findings import Note
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._results.verification import FigureVerdict

_MOST_VIEWS = 250
_MOST_POINTS = 30  # more numbers in one column count as one figure
_ENOUGH_DIGITS = 5  # of a printed number whose other digits are not known
_TELLING_DIGITS = 3  # a rounder value, such as 0.5, is that of several measures by chance
_OF_NO_PREDICTION = {"n", "events", "non_events", "threshold", "horizon", "cost", "prevalence"}
# In a model's own output these are everyday words, as in `Std. Error`.
_EVERYDAY = {"error_rate", "gini", "bias"}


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
class Figures:
    trail: Trail
    ported: dict[Prediction, Rows]  # R's rows, with the port's predictions in place of its own
    tolerance: float
    notes: list[Note] = field(default_factory=list)
    uncounted_lines: list[int] = field(default_factory=list)  # where a model shows other numbers
    _views: dict[object, list[View]] = field(default_factory=dict)
    _evaluated: dict[int, list[Evaluated]] = field(default_factory=dict)
    _numbers: dict[int, list[Number]] = field(default_factory=dict)
    _plain_fits: dict[Number, Fit | None] = field(default_factory=dict)
    _combinations: dict[Record, list[Fit]] = field(default_factory=dict)
    _port_views: dict[View, View | None] = field(default_factory=dict)
    _port_calls: dict[Call, dict[str, Floats]] = field(default_factory=dict)

    def verdicts(self) -> list[FigureVerdict]:
        """Return one for each figure, where it first appears."""
        recording = self.trail.recording
        records = [r for r in recording.of_kind("numbers", "text", "result") if _is_seen(r)]
        judged = {record: self._of_record(record) for record in records}
        # What is only kept on the way to a figure or a prediction is no figure itself.
        ends = [r for r, fits in judged.items() if any(fit.verdict.ok for fit in fits)]
        ends += recording.of_kind("predictions")
        on_the_way = set(
            recording.lineage(p for r in ends for p in recording.steps[r.step].parents)
        )
        verdicts: dict[object, FigureVerdict] = {}
        for record, fits in judged.items():
            if record.one("how") == "kept" and record.step in on_the_way:
                fits = [fit for fit in fits if fit.measures and record.kind != "result"]
            times = Counter[object]()
            for fit in fits:
                key = fit.key if fit.verdict.status == "match" else _key_of_failure(fit)
                times[key] += 1
                if (key, times[key]) not in verdicts:
                    verdicts[key, times[key]] = self._with_port(fit)
        return sorted(verdicts.values(), key=lambda verdict: verdict.line or 0)

    def _with_port(self, fit: Fit) -> FigureVerdict:
        port = math.nan
        with suppress(NotRecomputed), as_far_as_it_goes():
            port = fit.port() if self.ported and fit.verdict.ok else port
        return fit.verdict if math.isnan(port) else fit.verdict.with_port(port, self.tolerance)

    def _of_record(self, record: Record) -> list[Fit]:
        try:
            with as_far_as_it_goes():
                if record.kind != "result":
                    return self._of_numbers(record)
                calls = list(filter(None, map(self.trail.calls.get, record.several("records"))))
                if calls and calls[0].record.one("is_unseen"):
                    return [_of_unseen(calls[0])]
                return [self._of_call(call, name) for call in calls for name in call.printed]
        except NotRecomputed as reason:
            name = " / ".join(record.several("path")) or "A number"
            verdict = FigureVerdict(name, math.nan, "", "not_compared", note=str(reason))
            return [Fit(verdict._replace(line=record.line, is_by_hand=True), frozenset("?"))]

    def _numbers_in(self, record: Record) -> list[Number]:
        if record.number not in self._numbers:
            self._numbers[record.number] = Reader(self.trail.recording, record).numbers()
        return self._numbers[record.number]

    def _of_numbers(self, record: Record) -> list[Fit]:
        level = self.trail.level_of(record)
        numbers = [] if level is Level.PLAIN else self._numbers_in(record)
        if not numbers or self._are_single_rows(numbers):
            return []
        if curve := self._curve_in(record):
            return [curve]
        if len(numbers) > _MOST_POINTS and record.kind == "numbers" and not record.one("is_table"):
            return self._of_many(numbers, level)
        fits: dict[Number, Fit] = {}
        for number in numbers:
            taken = {fit.key for fit in fits.values()}
            if fit := self._judged(number, len(numbers), taken):
                fits[number] = fit
        if level is Level.FROM_PREDICTIONS:
            return list(fits.values())
        # A model holds figures of its predictions among its coefficients and its settings.
        known = [
            fit
            for number, fit in fits.items()
            if (fit.verdict.ok and not number.is_whole) or self._is_plainly_named(number)
        ]
        if known and record.kind == "numbers":
            return list(fits.values())
        if len(known) < len(fits) and record.one("how") != "kept":
            self.uncounted_lines.append(record.line)
        return known

    def _curve_in(self, record: Record) -> Fit | None:
        """Return the verdict on a call's whole curve, if the record is just that."""
        values = record.taken.get("values", ())
        for earlier in self.trail.recording.behind(record, "call") if len(values) > 1 else ():
            call = self.trail.calls[earlier.number]
            for name, theirs in call.theirs.items():
                if np.array_equal(theirs, values, equal_nan=True):
                    return self._of_call(call, name)
        return None

    def _of_many(self, numbers: list[Number], level: Level) -> list[Fit]:
        """Return one verdict for a long column, some of whose numbers would fit by chance."""
        record, middle = numbers[0].record, numbers[len(numbers) // 2]
        name = f"{' / '.join(record.several('path'))} ({len(numbers):,} points)"
        whole = replace(middle, name=name)
        values = np.array([number.value for number in numbers])
        for view, prediction in self._evaluated_for(record):
            if title := view.curve_of(values):
                ours = Ours(title, middle.value)
                fit = self._of_view(view, prediction, "usual", ours, record)
                return [_as_shown(fit._replace(port=lambda: math.nan), whole)]
        if all(map(self._plain_fit, numbers)) and (one := self._plain_fit(middle)):
            return [_as_shown(one, whole)]
        if level is Level.FROM_PREDICTIONS:
            return [self._not_reproduced(whole, frozenset())]
        self.uncounted_lines += [] if record.one("how") == "kept" else [record.line]
        return []

    def _is_plainly_named(self, number: Number) -> bool:
        measures, claim = self._named(number)
        return bool(measures) and not (measures & _EVERYDAY and measures_in(claim)[1])

    def _are_single_rows(self, numbers: list[Number]) -> bool:
        """Return whether they are picked out of the predictions, or of what is made of each."""
        record = numbers[0].record
        if record.one("is_table") or any(self._named(number)[0] for number in numbers):
            return False
        records = self.trail.recording.behind(record, "predictions", "column")
        columns = [r.taken["value"] for r in records if "value" in r.taken]
        columns += [v for r in records for v in dict(r.taken.get("probabilities", {})).values()]
        columns += [
            p.rows[name] for p in self.trail.behind(record) for name in p.rows.numeric_outputs
        ]
        columns += [special.logit(each) for each in columns if relations.is_probability(each)]
        values = [number.value for number in numbers if not number.is_typed_in]
        if not (columns and values):
            return False
        gaps = relations.gaps_to_nearest(np.array(values), np.concatenate(columns))
        return bool(np.mean((gaps <= 1e-12 * np.abs(values)) | np.isnan(values)) > 0.5)

    def _named(self, number: Number) -> tuple[frozenset[str], str]:
        """Return the measures of the rows in hand that its name may mean, and that name."""
        claims = [claim for claim in number.claims if measures_in(claim)[0]]
        measures = frozenset[str]().union(*(measures_in(claim)[0] for claim in claims))
        if claims and (evaluated := self._evaluated_for(number.record)[:8]):
            measures &= {name for each in evaluated for name in each.view.measures}
        return measures - _OF_NO_PREDICTION, " ".join(claims)

    def _judged(self, number: Number, among: int, taken: set[object]) -> Fit | None:
        """Return None for a number that does not depend on the predictions.

        It is one of `among` numbers, and those before it were found to be the figures `taken`.
        """
        named, claim = self._named(number)
        is_a_cell = number.record.one("is_table") and not named
        if number.is_whole and not is_a_cell and number.value in self._sizes(number.record):
            return None
        agreeing, other = self._fits_by_name(number, named, among, taken)
        if agreeing:
            if number.is_typed_in and among > 1 and not (named or is_a_cell):
                return None
            if named and self._is_of_the_other_class(number, agreeing):
                levels = self._evaluated_for(number.record)[0].view.rows.levels
                self.notes.append(
                    Note("first_level_event", lines=[number.record.line], levels=levels)
                )
            return _as_shown(agreeing, number)
        is_a_size = number.record.kind == "text" and number.printed.text.isdigit() and not named
        is_of_a_call = other is not None and other.verdict.call != "by hand"
        is_a_constant = number.is_typed_in and not is_of_a_call and (among > 1 or not named)
        if is_a_size or is_a_constant:
            return None
        if other is None or not _has_digits(number.value, _TELLING_DIGITS):
            return self._not_reproduced(number, named)
        its_words = words_of_measure(other.measures) | {*words_of(other.measures)}
        if its_words & {*words_of(claim)} or not other.measures or not other.verdict.ok:
            return _as_shown(other, number)
        return self._misnamed(other, number, named)

    def _fits_by_name(
        self, number: Number, named: frozenset[str], among: int, taken: set[object]
    ) -> tuple[Fit | None, Fit | None]:
        """Return a figure with its value that its name allows, and one that it does not."""
        is_of_counts = bool(number.record.one("is_table")) and not named
        is_of_counts &= all(each.is_whole for each in self._numbers_in(number.record))
        repeated, other, of_other_class = list[Fit](), None, None
        for fit in self._fits(number):
            # A lone 0 or 1 is some count or other in any sample, and a cell is nothing else.
            is_trivial = number.value in (0, 1) and among == 1 and not fit.measures
            if is_trivial or (is_of_counts and not fit.is_a_count):
                continue
            if named and not named & fit.measures:
                if other is None or (fit.measures and not other.measures):
                    other = fit
            elif named and self._is_of_the_other_class(number, fit):
                of_other_class = of_other_class or fit
            elif fit.key not in taken:
                return fit, other
            elif len(repeated) < among:
                repeated.append(fit)
            else:
                break
        if repeated:
            return repeated[0], other
        # One class's sensitivity is the other's specificity. That is the plainer reading, unless
        # a package may have taken the first level for the event.
        is_another_measure = other is not None and bool(other.measures) and other.verdict.ok
        is_by_hand = not self.trail.recording.behind(number.record, "call", "result")
        return None if is_another_measure and is_by_hand else of_other_class, other

    def _sizes(self, record: Record) -> set[float]:
        """Return the numbers of rows, of folds and of each class, which no prediction changes."""
        sizes: set[float] = set()
        for view, _ in self._evaluated_for(record):
            sizes.add(len(view.rows))
            for name in {"truth", "fold"} & {*view.rows.frame} if view.rows.levels else ():
                counts = view.rows.frame[name].value_counts()
                sizes |= {len(counts), *counts}
        for call in self.trail.recording.behind(record, "call"):
            sizes |= set(call.several("sizes"))
        return sizes - {0, 1}

    def _misnamed(self, fit: Fit, number: Number, named: frozenset[str]) -> Fit:
        found = fit.verdict
        meant = self._ours_by_name(number.record, named, found.about)
        what = found.title if found.call == "by hand" else f"{found.name} {found.title}"
        note = f"Its value is that of another measure than its name says: {mid_sentence(what)}."
        verdict = _as_shown(fit, number).verdict._replace(
            name=number.name,
            status="unexplained",
            ok=False,
            note=note,
            title=meant.title if meant else "",
            ours=meant.value if meant else math.nan,
        )
        return Fit(verdict, named)

    def _not_reproduced(self, number: Number, named: frozenset[str]) -> Fit:
        note = "Python found no figure of the predictions behind it that has this value."
        if not self._evaluated_for(number.record):
            note = "No predictions with their outcome were recorded behind it."
        elif not number.exact and number.printed.digits < _ENOUGH_DIGITS:
            note = "It has too few digits to tell which figure it is."
        verdict = FigureVerdict("", math.nan, "", "not_compared", note=note, call="by hand")
        lines = [number.record.line]
        is_said = any(n.code == "not_as_named" and n.values["lines"] == lines for n in self.notes)
        if not is_said and (meant := self._ours_by_name(number.record, named)):
            self.notes.append(
                Note("not_as_named", lines=lines, title=meant.title, ours=meant.value)
            )
        return _as_shown(Fit(verdict, named), number)

    def _ours_by_name(
        self, record: Record, named: frozenset[str], about: tuple[str, ...] = ()
    ) -> Ours | None:
        """Return our figure of that name, if possible of the predictions that it is `about`."""
        evaluated = sorted(
            self._evaluated_for(record) if named else (),
            key=lambda each: not (each.prediction and each.prediction.label in about),
        )
        for view, prediction in evaluated:
            if prediction and len(view.rows) >= FEWEST_SHOWN and named & {*view.measures}:
                for stage in STAGES:
                    for ours in view.stage(stage)[0]:
                        if ours.measure and ours.measure.name in named:
                            return ours._replace(title=_title(ours, view, prediction))
        return None

    def _is_of_the_other_class(self, number: Number, fit: Fit) -> bool:
        """Return whether it is of 0, FALSE or No, although its name does not say so."""
        if fit.label is None or fit.label in number.name:
            return False
        rows = self._evaluated_for(number.record)[0].view.rows
        return rows.evident_event not in (None, fit.label)

    def _fits(self, number: Number, is_plain: bool = False) -> Iterator[Fit]:
        """Yield all that a number may be, the likeliest first."""
        readings = [Printed("", value, unit=0.0, digits=17) for value in number.exact]
        if not readings and number.printed.digits >= _ENOUGH_DIGITS:
            readings = [number.printed]
        of_calls = list(self._among_calls(number, readings))
        yield from sorted(of_calls, key=lambda fit: not fit.verdict.ok)
        if of_calls and not any(fit.verdict.ok for fit in of_calls):
            return  # it is never judged by another definition than its function's
        if of_calls and not number.is_whole and not _has_digits(number.value, _TELLING_DIGITS):
            return  # a value such as 0.5 is some other figure too, by chance
        yield from self._among_ours(number.record, readings)
        if not is_plain:
            if number.record not in self._combinations:
                self._combinations[number.record] = list(self._made_of_figures(number.record))
            for fit in self._combinations[number.record]:
                if any(_is_reading(fit.verdict.ours, reading) for reading in readings):
                    yield fit

    def _among_ours(self, record: Record, readings: list[Printed]) -> Iterator[Fit]:
        for stage in STAGES:
            for view, prediction in self._evaluated_for(record):
                for reading in readings:
                    for ours in view.fitting(stage, reading):
                        yield self._of_view(view, prediction, stage, ours, record)

    def _among_calls(self, number: Number, readings: list[Printed]) -> Iterator[Fit]:
        for record in self.trail.recording.behind(number.record, "call"):
            call = self.trail.calls.get(record.number)
            found = []
            for name, values in call.theirs.items() if call and call.has_definition else ():
                places = [
                    at
                    for at, value in enumerate(values.tolist())
                    if any(_is_reading(value, reading, 1e-13) for reading in readings)
                ]
                # A point of a curve is known only by a value that it cannot have by chance.
                if call and places and (len(values) == 1 or _has_digits(number.value, 6)):
                    found.append(self._of_call(call, name, places[0]))
            words = set(words_of(number.name))
            yield from sorted(found, key=lambda fit: -len(words & {*words_of(fit.verdict.name)}))

    def _of_call(self, call: Call, name: str, point: int | None = None) -> Fit:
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
            measure=min(measures, default=None),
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
        for in_part in (False, True) if rows is not None else ():
            for compared, ported in self.ported.items():
                assert rows is not None
                cuts = self.trail.cuts(record, compared.rows)
                if remake := derivation(rows, compared.rows, cuts, in_part, on_any_scale=True):
                    return remake(ported)
        return None

    def _of_view(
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
            title=_title(ours, view, prediction),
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
            numbers = [] if earlier.is_replaced else self._numbers_in(earlier)
            # They are of use only if all of them are figures.
            fits = list(filter(None, takewhile(bool, map(self._plain_fit, numbers))))
            if len(fits) == len(numbers) > 1:
                for words, statistic in OVER_FOLDS.items():
                    yield _combined(f"{words} of {len(fits)} figures", statistic, fits)
            singles += fits if len(numbers) <= 2 else []
        for one, other in permutations(singles, 2):
            if one.measures & other.measures:
                yield _combined("Difference of 2 figures", lambda x: x[0] - x[1], [one, other])

    def _plain_fit(self, number: Number) -> Fit | None:
        if number not in self._plain_fits:
            fit = next(self._fits(number, is_plain=True), None)
            self._plain_fits[number] = fit if fit and fit.verdict.ok else None
        return self._plain_fits[number]

    def _evaluated_for(self, record: Record) -> list[Evaluated]:
        """Return the rows that a record's numbers may be about, the likeliest first."""
        if record.number not in self._evaluated:
            found = list(self._each_evaluated(record))[:_MOST_VIEWS]
            self._evaluated[record.number] = found
        return self._evaluated[record.number]

    def _each_evaluated(self, record: Record) -> Iterator[Evaluated]:
        trail = self.trail
        for prediction in trail.behind(record):
            cuts = trail.cuts(record, prediction.rows)
            for at, outcome in enumerate(prediction.outcomes if not prediction.rows.levels else ()):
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


def _of_unseen(call: Call) -> Fit:
    note = f"{call.function} makes its figures of predictions that it does not return."
    verdict = FigureVerdict("all its figures", math.nan, "", "not_compared", note=note)
    verdict = verdict._replace(line=call.record.line, step=call.record.step, call=call.function)
    return Fit(verdict, frozenset())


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


def _is_seen(record: Record) -> bool:
    """A variable keeps a figure only if it is the script's own, and holds it at the end."""
    return record.one("how") != "kept" or not (record.is_replaced or record.one("depth"))


def _title(ours: Ours, view: View, prediction: Prediction | None) -> str:
    is_whole = prediction is not None and len(view.rows) == len(prediction.rows)
    of = prediction.label if prediction and is_whole else f"{len(view.rows):,} rows"
    cut = "" if view.cut is None else f", cut at {view.cut:.6g}"
    return f"{ours.shown or ours.title} of {of}{cut}"


def _as_shown(fit: Fit, number: Number) -> Fit:
    """A call's figure keeps its name and its line, unless the script gave it a name of its own."""
    verdict = fit.verdict
    if verdict.call != "by hand":
        is_renamed = number.record.one("how") == "kept" and " / " not in number.name
        if not is_renamed or words_of(verdict.name) == words_of(number.name):
            return fit
        return fit._replace(verdict=verdict._replace(name=number.name, is_by_hand=True))
    shown = verdict._replace(
        name=number.name or "A number",
        theirs=number.value,
        printed=number.printed.text,
        line=number.record.line,
        step=number.record.step,
        is_by_hand=True,
    )
    return fit._replace(verdict=shown)


def _key_of_failure(fit: Fit) -> tuple[object, ...]:
    verdict = fit.verdict
    return verdict.status, verdict.line if math.isnan(verdict.theirs) else f"{verdict.theirs:.9g}"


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


def _has_digits(value: float, count: int) -> bool:
    return math.isfinite(value) and not math.isclose(value, float(f"{value:.{count - 1}g}"))


def are_equal(one: Floats, other: Floats, near_zero: float = NEAR_ZERO) -> Floats:
    """R's Inf for x / 0 is our undefined."""
    undefined = (np.isnan(one) & ~np.isfinite(other)) | (np.isnan(other) & ~np.isfinite(one))
    return np.asarray(np.isclose(one, other, rtol=RELATIVE, atol=near_zero) | undefined)
