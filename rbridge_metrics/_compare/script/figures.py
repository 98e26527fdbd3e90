"""The verdict on each figure that a script shows or keeps.

A figure matches only if Python reproduces its value: by the definition of the function that gave
it, or as some figure of the predictions behind it. Its name can only tell against it.
"""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from rbridge_metrics._compare.measure_words import measures_in, words_of_measure
from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.calls import Call, as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.recording import Level, Record
from rbridge_metrics._compare.script.reproducing import STAGES, Ours
from rbridge_metrics._compare.script.seeking import (
    ENOUGH_DIGITS,
    TELLING_DIGITS,
    Fit,
    Seeker,
    has_digits,
    title_of,
)
from rbridge_metrics._compare.script.shown import Number
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._core.measure_names import words_of
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._results.verdicts import FigureVerdict

_MOST_POINTS = 30  # more numbers in one column count as one figure
_OF_NO_PREDICTION = {"n", "events", "non_events", "threshold", "horizon", "cost", "prevalence"}
# In a model's own output these are everyday words, as in `Std. Error`.
_EVERYDAY = {"error_rate", "gini", "bias"}


@dataclass
class FigureJudge:
    trail: Trail
    seeker: Seeker
    tolerance: float
    notes: list[Note] = field(default_factory=list)
    uncounted_lines: list[int] = field(default_factory=list)  # where a model shows other numbers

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
            port = fit.port() if self.seeker.ported and fit.verdict.ok else port
        return fit.verdict if math.isnan(port) else fit.verdict.with_port(port, self.tolerance)

    def _of_record(self, record: Record) -> list[Fit]:
        try:
            with as_far_as_it_goes():
                if record.kind != "result":
                    return self._of_numbers(record)
                calls = list(filter(None, map(self.trail.calls.get, record.several("records"))))
                if calls and calls[0].record.one("is_unseen"):
                    return [_of_unseen(calls[0])]
                return [self.seeker.of_call(call, name) for call in calls for name in call.printed]
        except NotRecomputed as reason:
            name = " / ".join(record.several("path")) or "A number"
            verdict = FigureVerdict(name, math.nan, "", "not_compared", note=str(reason))
            return [Fit(verdict._replace(line=record.line, is_by_hand=True), frozenset("?"))]

    def _of_numbers(self, record: Record) -> list[Fit]:
        level = self.trail.level_of(record)
        numbers = [] if level is Level.PLAIN else self.seeker.numbers_in(record)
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
        if len(values) < 2:
            return None
        for earlier in self.trail.recording.behind(record, "call"):
            call = self.trail.calls[earlier.number]
            for name, theirs in call.theirs.items():
                if np.array_equal(theirs, values, equal_nan=True):
                    return self.seeker.of_call(call, name)
        return None

    def _of_many(self, numbers: list[Number], level: Level) -> list[Fit]:
        """Return one verdict for a long column, some of whose numbers would fit by chance."""
        record, middle = numbers[0].record, numbers[len(numbers) // 2]
        name = f"{' / '.join(record.several('path'))} ({len(numbers):,} points)"
        whole = replace(middle, name=name)
        values = np.array([number.value for number in numbers])
        for view, prediction in self.seeker.evaluated_for(record):
            if title := view.curve_of(values):
                ours = Ours(title, middle.value)
                fit = self.seeker.of_view(view, prediction, "usual", ours, record)
                return [_as_shown(fit._replace(port=lambda: math.nan), whole)]
        if all(map(self.seeker.plain_fit, numbers)) and (one := self.seeker.plain_fit(middle)):
            return [_as_shown(one, whole)]
        if level is Level.FROM_PREDICTIONS:
            return [self._not_reproduced(whole, frozenset())]
        if record.one("how") != "kept":
            self.uncounted_lines.append(record.line)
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
        if claims and (evaluated := self.seeker.evaluated_for(number.record)[:8]):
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
                levels = self.seeker.evaluated_for(number.record)[0].view.rows.levels
                self.notes.append(
                    Note("first_level_event", lines=[number.record.line], levels=levels)
                )
            return _as_shown(agreeing, number)
        is_a_size = number.record.kind == "text" and number.printed.text.isdigit() and not named
        is_of_a_call = other is not None and other.verdict.call != "by hand"
        is_a_constant = number.is_typed_in and not is_of_a_call and (among > 1 or not named)
        if is_a_size or is_a_constant:
            return None
        if other is None or not has_digits(number.value, TELLING_DIGITS):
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
        is_of_counts &= all(each.is_whole for each in self.seeker.numbers_in(number.record))
        repeated, other, of_other_class = list[Fit](), None, None
        for fit in self.seeker.fits(number):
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
        """Return the numbers of rows, of folds and of each class, and the horizon."""
        sizes: set[float] = set()
        for view, _ in self.seeker.evaluated_for(record):
            sizes |= {len(view.rows), view.rows.horizon or 0}
            if not view.rows.levels:
                continue
            for name in {"truth", "fold"} & {*view.rows.frame}:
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
        if not self.seeker.evaluated_for(number.record):
            note = "No predictions with their outcome were recorded behind it."
        elif not number.exact and number.printed.digits < ENOUGH_DIGITS:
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
        if not named:
            return None
        evaluated = sorted(
            self.seeker.evaluated_for(record),
            key=lambda each: not (each.prediction and each.prediction.label in about),
        )
        for view, prediction in evaluated:
            if prediction and len(view.rows) >= FEWEST_SHOWN and named & {*view.measures}:
                for stage in STAGES:
                    for ours in view.stage(stage)[0]:
                        if ours.measure and ours.measure.name in named:
                            return ours._replace(title=title_of(ours, view, prediction))
        return None

    def _is_of_the_other_class(self, number: Number, fit: Fit) -> bool:
        """Return whether it is of 0, FALSE or No, although its name does not say so."""
        if fit.label is None or fit.label in number.name:
            return False
        rows = self.seeker.evaluated_for(number.record)[0].view.rows
        return rows.evident_event not in (None, fit.label)


def _of_unseen(call: Call) -> Fit:
    note = f"{call.function} makes its figures of predictions that it does not return."
    verdict = FigureVerdict("all its figures", math.nan, "", "not_compared", note=note)
    verdict = verdict._replace(line=call.record.line, step=call.record.step, call=call.function)
    return Fit(verdict, frozenset())


def _is_seen(record: Record) -> bool:
    """A variable keeps a figure only if it is the script's own, and holds it at the end."""
    return record.one("how") != "kept" or not (record.is_replaced or record.one("depth"))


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
