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
from rbridge_metrics._compare.script.by_hand import OurFigure
from rbridge_metrics._compare.script.calls import RecordedCall, as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.recording import Level, ScriptRecord
from rbridge_metrics._compare.script.reproducing import STAGES
from rbridge_metrics._compare.script.seeking import (
    BY_HAND,
    ENOUGH_DIGITS,
    TELLING_DIGITS,
    Identification,
    Seeker,
    has_digits,
    title_of,
)
from rbridge_metrics._compare.script.shown import ShownNumber
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._core.estimates import where
from rbridge_metrics._core.measure_names import words_of
from rbridge_metrics._findings import Note
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._results.verdicts import FigureVerdict
from rbridge_metrics._sentences import say

_MOST_POINTS = 30  # more numbers in one column count as one figure
# A number with one of these names is no claim about the predictions.
_OF_NO_PREDICTION = {"n", "events", "non_events", "threshold", "horizon", "cost", "prevalence"}
# In a model's own output these are everyday words, as in `Std. Error`.
_EVERYDAY = {"error_rate", "gini", "bias"}


@dataclass
class FigureJudge:
    """Decides which of a script's numbers are figures, and gives each a verdict."""

    trail: Trail
    seeker: Seeker
    tolerance: float
    notes: list[Note] = field(default_factory=list)
    uncounted_lines: list[int] = field(default_factory=list)  # where a model shows other numbers

    def verdicts(self) -> list[FigureVerdict]:
        """Return a verdict for each figure, where it first appears."""
        records = filter(_is_seen, self.trail.recording.of_kind("numbers", "text", "result"))
        judged = {record: self._of_record(record) for record in records}
        on_the_way = self._steps_on_the_way(judged)

        # A figure that is shown again counts once, but equal figures side by side each count.
        verdicts: dict[object, FigureVerdict] = {}
        for record, fits in judged.items():
            if record.one("how") == "kept" and record.step in on_the_way:
                fits = [fit for fit in fits if fit.measures and record.kind != "result"]
            times: Counter[object] = Counter()
            for fit in fits:
                key = fit.key if fit.verdict.status == "match" else _key_of_failure(fit)
                times[key] += 1
                if (key, times[key]) not in verdicts:
                    verdicts[key, times[key]] = self._with_port(fit)
        return sorted(verdicts.values(), key=lambda verdict: verdict.line or 0)

    def _steps_on_the_way(self, judged: dict[ScriptRecord, list[Identification]]) -> set[int]:
        """Return the steps that lead to a figure or a prediction. What they only keep
        is no figure.
        """
        recording = self.trail.recording
        ends = [record for record, fits in judged.items() if any(fit.verdict.ok for fit in fits)]
        ends += recording.of_kind("predictions")
        parents = (parent for record in ends for parent in recording.steps[record.step].parents)
        return set(recording.lineage(parents))

    def _with_port(self, fit: Identification) -> FigureVerdict:
        """Return the verdict, with the same figure of the port's predictions if that
        can be made.
        """
        port = math.nan
        if self.seeker.ported and fit.verdict.ok:
            with suppress(NotRecomputed), as_far_as_it_goes():
                port = fit.port()
        return fit.verdict if math.isnan(port) else fit.verdict.with_port(port, self.tolerance)

    def _of_record(self, record: ScriptRecord) -> list[Identification]:
        """Return the figures in one record. One that cannot be read is a figure that was not
        compared.
        """
        try:
            with as_far_as_it_goes():
                return (
                    self._of_result(record) if record.kind == "result" else self._of_numbers(record)
                )
        except NotRecomputed as reason:
            verdict = _not_compared(str(reason))._replace(
                name=" / ".join(record.several("path")) or "A number",
                line=record.line,
                is_by_hand=True,
            )
            return [
                Identification(verdict, frozenset("?"))
            ]  # as if named, so that it always counts

    def _of_result(self, record: ScriptRecord) -> list[Identification]:
        """Return the figures that the result of a call shows."""
        calls = list(filter(None, map(self.trail.calls.get, record.several("records"))))
        if calls and calls[0].record.one("is_unseen"):
            return [_of_unseen(calls[0])]
        return [self.seeker.of_call(call, name) for call in calls for name in call.printed]

    def _of_numbers(self, record: ScriptRecord) -> list[Identification]:
        """Return the figures among some numbers, or among those in some text."""
        level = self.trail.level_of(record)
        numbers = [] if level is Level.PLAIN else self.seeker.numbers_in(record)
        if not numbers or self._are_single_rows(numbers):
            return []
        if curve := self._curve_in(record):
            return [curve]
        if len(numbers) > _MOST_POINTS and record.kind == "numbers" and not record.one("is_table"):
            return self._of_many(numbers, level)
        fits: dict[ShownNumber, Identification] = {}
        for number in numbers:
            taken = {fit.key for fit in fits.values()}
            if fit := self._judged(number, len(numbers), taken):
                fits[number] = fit
        if level is Level.FROM_PREDICTIONS:
            return list(fits.values())
        # A model holds figures of its predictions among its coefficients and its settings.
        evident = [
            fit
            for number, fit in fits.items()
            if (fit.verdict.ok and not number.is_whole) or self._is_plainly_named(number)
        ]
        if evident and record.kind == "numbers":
            return list(fits.values())
        if len(evident) < len(fits) and record.one("how") != "kept":
            self.uncounted_lines.append(record.line)
        return evident

    def _curve_in(self, record: ScriptRecord) -> Identification | None:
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

    def _of_many(self, numbers: list[ShownNumber], level: Level) -> list[Identification]:
        """Return one verdict for a long column, some of whose numbers would fit by chance."""
        record = numbers[0].record
        middle = numbers[len(numbers) // 2]
        name = f"{' / '.join(record.several('path'))} ({len(numbers):,} points)"
        whole = replace(middle, name=name)
        values = np.array([number.value for number in numbers])
        for view, prediction in self.seeker.evaluated_for(record):
            if title := view.curve_of(values):
                ours = OurFigure(title, middle.value)
                fit = self.seeker.of_view(view, prediction, "usual", ours, record)
                return [_as_shown(fit._replace(port=lambda: math.nan), whole)]
        if all(map(self.seeker.plain_fit, numbers)) and (one := self.seeker.plain_fit(middle)):
            return [_as_shown(one, whole)]
        if level is Level.FROM_PREDICTIONS:
            return [self._not_reproduced(whole, frozenset())]
        if record.one("how") != "kept":
            self.uncounted_lines.append(record.line)
        return []

    def _is_plainly_named(self, number: ShownNumber) -> bool:
        """Return whether its name is a measure's, and no everyday use of the word."""
        measures, name = self._named(number)
        _, other_words = measures_in(name)
        return bool(measures) and not (measures & _EVERYDAY and other_words)

    def _are_single_rows(self, numbers: list[ShownNumber]) -> bool:
        """Return whether they are picked out of the predictions, or of what is made of each."""
        record = numbers[0].record
        if record.one("is_table") or any(self._named(number)[0] for number in numbers):
            return False
        columns = []
        for earlier in self.trail.recording.behind(record, "predictions", "column"):
            if "value" in earlier.taken:
                columns.append(earlier.taken["value"])
            columns += dict(earlier.taken.get("probabilities", {})).values()
        for prediction in self.trail.behind(record):
            columns += [prediction.rows[name] for name in prediction.rows.numeric_outputs]
        columns += [special.logit(column) for column in columns if relations.is_probability(column)]

        values = [number.value for number in numbers if not number.is_typed_in]
        if not (columns and values):
            return False
        gaps = relations.gaps_to_nearest(np.array(values), np.concatenate(columns))
        is_of_a_row = (gaps <= 1e-12 * np.abs(values)) | np.isnan(values)
        return bool(is_of_a_row.mean() > 0.5)

    def _named(self, number: ShownNumber) -> tuple[frozenset[str], str]:
        """Return the measures of the rows in hand that its name may mean, and that name."""
        names = [name for name in number.claims if measures_in(name)[0]]
        measures = frozenset(measure for name in names for measure in measures_in(name)[0])
        if names and (evaluated := self.seeker.evaluated_for(number.record)[:8]):
            measures &= {measure for view, _ in evaluated for measure in view.measures}
        return measures - _OF_NO_PREDICTION, " ".join(names)

    def _judged(self, number: ShownNumber, among: int, taken: set[object]) -> Identification | None:
        """Return what a number is, or None if it does not depend on the predictions.

        It is one of `among` numbers, and those before it were found to be the figures `taken`.
        """
        named, name = self._named(number)
        is_a_cell = number.record.one("is_table") and not named
        if number.is_whole and not is_a_cell and number.value in self._sizes(number.record):
            return None

        agreeing, other = self._fits_by_name(number, named, among, taken)
        if agreeing:
            is_a_setting = number.is_typed_in and among > 1 and not (named or is_a_cell)
            if is_a_setting:  # such as a threshold that some figure equals by chance
                return None
            if named and self._is_of_the_other_class(number, agreeing):
                levels = self.seeker.evaluated_for(number.record)[0].view.rows.levels
                self.notes.append(
                    Note("first_level_event", lines=[number.record.line], levels=levels)
                )
            return _as_shown(agreeing, number)

        is_a_size = number.record.kind == "text" and number.printed.text.isdigit() and not named
        is_of_a_call = other is not None and other.verdict.call != BY_HAND
        is_a_constant = number.is_typed_in and not is_of_a_call and (among > 1 or not named)
        if is_a_size or is_a_constant:
            return None
        if other is None or not has_digits(number.value, TELLING_DIGITS):
            return self._not_reproduced(number, named)

        # Its value is another measure's. That is wrong only if no word of its name allows for it.
        its_words = words_of_measure(other.measures) | {*words_of(other.measures)}
        if its_words & {*words_of(name)} or not other.measures or not other.verdict.ok:
            return _as_shown(other, number)
        return self._misnamed(other, number, named)

    def _fits_by_name(
        self, number: ShownNumber, named: frozenset[str], among: int, taken: set[object]
    ) -> tuple[Identification | None, Identification | None]:
        """Return a figure with its value that its name allows, and one that its name does not."""
        record = number.record
        is_of_counts = bool(record.one("is_table")) and not named
        is_of_counts &= all(cell.is_whole for cell in self.seeker.numbers_in(record))
        repeated: list[Identification] = []  # allowed, but found for an earlier number too
        other = of_other_class = None
        for fit in self.seeker.fits(number):
            # A lone 0 or 1 is some count or other in any sample, and a cell is nothing but a count.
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

        # One class's sensitivity is the other's specificity. That is the plainer reading, unless a
        # package may have taken the first level for the event.
        is_another_measure = other is not None and bool(other.measures) and other.verdict.ok
        is_by_hand = not self.trail.recording.behind(record, "call", "result")
        if is_another_measure and is_by_hand:
            return None, other
        return of_other_class, other

    def _sizes(self, record: ScriptRecord) -> set[float]:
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

    def _misnamed(
        self, fit: Identification, number: ShownNumber, named: frozenset[str]
    ) -> Identification:
        """Return the failure of a number that is another measure than its name says."""
        actual = fit.verdict
        meant = self._ours_by_name(number.record, named, actual.about)
        title = actual.title if actual.call == BY_HAND else f"{actual.name} {actual.title}"
        verdict = _as_shown(fit, number).verdict._replace(
            name=number.name,
            status="unexplained",
            ok=False,
            note=say("script_figure.misnamed", title=title),
            title=meant.title if meant else "",
            ours=meant.value if meant else math.nan,
        )
        return Identification(verdict, named)

    def _not_reproduced(self, number: ShownNumber, named: frozenset[str]) -> Identification:
        """Return the verdict on a number that we did not find, and note our figure of that name."""
        reason = "not_found"
        if not self.seeker.evaluated_for(number.record):
            reason = "no_predictions"
        elif not number.exact and number.printed.digits < ENOUGH_DIGITS:
            reason = "too_few_digits"
        lines = [number.record.line]
        is_noted = any(
            note.values["lines"] == lines for note in where(self.notes, code="not_as_named")
        )
        if not is_noted and (meant := self._ours_by_name(number.record, named)):
            self.notes.append(
                Note("not_as_named", lines=lines, title=meant.title, ours=meant.value)
            )
        verdict = _not_compared(say(f"script_figure.{reason}"))._replace(call=BY_HAND)
        return _as_shown(Identification(verdict, named), number)

    def _ours_by_name(
        self, record: ScriptRecord, named: frozenset[str], about: tuple[str, ...] = ()
    ) -> OurFigure | None:
        """Return our figure of that name, if possible of the predictions that it is `about`."""
        if not named:
            return None
        evaluated = sorted(
            self.seeker.evaluated_for(record),
            key=lambda rows: not (rows.prediction and rows.prediction.label in about),
        )
        for view, prediction in evaluated:
            if prediction and len(view.rows) >= FEWEST_SHOWN and named & {*view.measures}:
                figures = (ours for stage in STAGES for ours in view.figures(stage))
                for ours in figures:
                    if ours.measure and ours.measure.name in named:
                        return ours._replace(title=title_of(ours, view, prediction))
        return None

    def _is_of_the_other_class(self, number: ShownNumber, fit: Identification) -> bool:
        """Return whether it is of 0, FALSE or No, although its name does not say so."""
        if fit.label is None or fit.label in number.name:
            return False
        rows = self.seeker.evaluated_for(number.record)[0].view.rows
        return rows.evident_event not in (None, fit.label)


def _not_compared(note: str) -> FigureVerdict:
    return FigureVerdict(name="", theirs=math.nan, printed="", status="not_compared", note=note)


def _of_unseen(call: RecordedCall) -> Identification:
    """Return the one verdict on a call whose predictions cannot be recorded."""
    verdict = _not_compared(say("script_figure.unseen", function=call.function))._replace(
        name="all its figures", line=call.record.line, step=call.record.step, call=call.function
    )
    return Identification(verdict, frozenset())


def _is_seen(record: ScriptRecord) -> bool:
    """Return whether a user can see it: it is shown, or a global variable holds it at the end."""
    return record.one("how") != "kept" or not (record.is_replaced or record.one("depth"))


def _as_shown(fit: Identification, number: ShownNumber) -> Identification:
    """Return a figure under the name and at the line of the number that it is.

    A call's figure keeps its own, unless the script gave it a name of its own.
    """
    verdict = fit.verdict
    if verdict.call != BY_HAND:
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


def _key_of_failure(fit: Identification) -> tuple[object, ...]:
    """Return what is the same for each showing of one number that does not match."""
    verdict = fit.verdict
    return verdict.status, verdict.line if math.isnan(verdict.theirs) else f"{verdict.theirs:.9g}"
