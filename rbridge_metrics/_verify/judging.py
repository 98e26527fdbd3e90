"""Give each of their figures a verdict."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import Slot, slots
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.request import Request
from rbridge_metrics._errors import InputError, quoted
from rbridge_metrics._explain import verdict
from rbridge_metrics._explain.api import search_for
from rbridge_metrics._explain.conventions import ENDS
from rbridge_metrics._explain.printed import Printed, same
from rbridge_metrics._explain.reading import ModelRows, read_models
from rbridge_metrics._explain.search import Attempt, Search
from rbridge_metrics._intervals.choosing import closed_forms
from rbridge_metrics._results.verification import FigureVerdict
from rbridge_metrics._verify.meaning import Meaning

# Two programs' iterative fits agree to about this share of a figure, or of its scale near zero.
_RELATIVE, _NEAR_ZERO = 1e-7, 1e-9
_FEWEST_DIGITS = 2  # significant ones, for a match; each convention takes one more
_LUCK = 0.04  # the highest chance of a fit by accident that still explains a figure
_PLACES = ("split", "group", "fold")


@dataclass
class Judge:
    request: Request
    models: list[ModelRows]
    _searches: dict[object, list[Search]] = field(default_factory=dict)
    _at_threshold: dict[float, list[ModelRows]] = field(default_factory=dict)

    def verdict_on(self, name: str, printed: Printed, meaning: Meaning) -> FigureVerdict:
        """The best that any reading of the name earns."""
        figure = FigureVerdict(name, printed.value, printed.text, "not_compared")
        found = [self._as(measure, figure, printed, meaning) for measure in meaning.measures]
        order = ("match", "explained", "unexplained", "not_compared")
        return min(found, key=lambda each: order.index(each.status))

    def _as(
        self, measure: Measure, figure: FigureVerdict, printed: Printed, meaning: Meaning
    ) -> FigureVerdict:
        figure = figure._replace(measure=measure.name, title=measure.title)
        searches = self._search(measure, meaning, meaning.threshold)
        if obstacle := _obstacle(measure, meaning, searches):
            return figure._replace(note=obstacle)
        if printed.may_be_percentage and measure.range[1] == 1:
            printed = printed.as_percentage()
        printed = _with_noise(printed, measure, searches[0].rows)
        ours = [each for search in searches if (each := _ours(search, meaning))]
        fitting = [each for each in ours if printed.fits(each.value)]
        if fitting and printed.digits < _FEWEST_DIGITS and not _is_exact(fitting[0], printed):
            return figure._replace(note="One digit is too few to tell it from other figures.")
        if fitting:
            return self._passed(figure, fitting[0], ours, meaning)
        attempts = [each for each in verdict.explore(searches, printed) if _suits(each, meaning)]
        outcome = verdict.judge(attempts, printed, _LUCK)
        if outcome.status == "explained" and _is_convincing(outcome.matches[0], printed):
            return self._passed(figure, outcome.matches[0], ours, meaning)
        nearest = min(ours or attempts[:1], key=lambda each: _distance(each, printed), default=None)
        return figure._replace(
            status="unexplained",
            title=self._title(measure, meaning, nearest.quantity.model if nearest else None),
            ours=nearest.value if ours and nearest else math.nan,
            note=self._diagnosis(printed, outcome, meaning),
        )

    def _passed(
        self, figure: FigureVerdict, attempt: Attempt, ours: list[Attempt], meaning: Meaning
    ) -> FigureVerdict:
        model, measure, _ = attempt.quantity
        conventions = attempt.told(self.request.missing)
        value = next((each.value for each in ours if each.quantity.model == model), math.nan)
        if meaning.threshold is not None:
            searches = [each for each in self._search(measure, meaning) if each.rows.name == model]
            usual = _ours(searches[0], meaning) if searches else None
            if usual is None or not same(usual.value, value):
                cut = f"the score is cut at its own threshold, {digits.exact(meaning.threshold)}"
                conventions, value = (cut, *conventions), usual.value if usual else math.nan
        return figure._replace(
            status="explained" if conventions else "match",
            title=self._title(measure, meaning, model),
            ours=value,
            conventions=conventions,
        )

    def _diagnosis(self, printed: Printed, outcome: verdict.Outcome, meaning: Meaning) -> str:
        """What the number is, if it is not what its name says."""
        if outcome.matches and not math.isnan(printed.value):
            when = " and ".join(outcome.matches[0].conventions)
            return f"It would fit when {when}, but with so few digits that may be chance."
        if None not in self._searches:
            self._searches[None] = [Search(rows, None) for rows in self.models]
        for searches in (self._search_unplaced(meaning), self._searches[None]):
            other = search_for(printed, searches)
            if other.status == "explained" and _is_convincing(other.matches[0], printed):
                return f"It is not what its name says, but it fits {self._told(other.matches[0])}."
        return "No measure gives it under a convention that we know."

    def _search_unplaced(self, meaning: Meaning) -> list[Search]:
        return self._search(meaning.measures[0], Meaning([], (), None))

    def _told(self, attempt: Attempt) -> str:
        model, measure, label = attempt.quantity
        title = self._title(measure, Meaning([], (("class", label),) if label else (), None), model)
        return " when ".join(filter(None, [title, " and ".join(attempt.conventions)]))

    def _title(self, measure: Measure, meaning: Meaning, model: str | None) -> str:
        slot = _slot(measure, meaning, self.models[0])
        parts = [f"{kind} {quoted(label)}" for kind, label in meaning.details if kind in _PLACES]
        parts += [f"class {quoted(meaning['class'])}"] if slot and slot.label is not None else []
        parts += [slot.average] if slot and slot.average else []
        parts += [f"{ENDS[end]} end"] if (end := meaning["aspect"] or "") in ENDS else []
        of = f" of {quoted(model)}" if model and len(self.models) > 1 else ""
        return measure.title + of + (f" ({', '.join(parts)})" if parts else "")

    def _search(
        self, measure: Measure, meaning: Meaning, threshold: float | None = None
    ) -> list[Search]:
        """One for each model that the name allows, on the rows that it names."""
        slot, level = _slot(measure, meaning, self.models[0]), int(meaning["level"] or 95) / 100
        places = tuple(said for said in meaning.details if said[0] in _PLACES)
        key = measure, slot, level, places, meaning["model"], threshold
        if key not in self._searches:
            allowed = (m for m in self._cut_at(threshold) if meaning["model"] in (None, m.name))
            narrowed = filter(None, (_narrowed(rows, places) for rows in allowed))
            self._searches[key] = [Search(rows, measure, slot, level) for rows in narrowed]
        return self._searches[key]

    def _cut_at(self, threshold: float | None) -> list[ModelRows]:
        if threshold is None:
            return self.models
        if threshold not in self._at_threshold:
            self._at_threshold[threshold] = self.models
            with suppress(InputError):  # there is no score to cut
                request = replace(self.request, threshold=threshold, predicted=None)
                self._at_threshold[threshold] = read_models(request)[0]
        return self._at_threshold[threshold]


def _narrowed(rows: ModelRows, places: tuple[tuple[str, str], ...]) -> ModelRows | None:
    """The rows of a split, group or fold, as if there were no others."""
    sample, main_split = rows.sample, rows.main_split
    for kind, label in places:
        part = dict(sample.parts(kind)).get(label)
        if part is None:
            return None
        others = {
            name: key
            for name, key in part.keys.items()
            if label not in key.labels or not name.startswith(kind)
        }
        sample, main_split = replace(part, keys=others), None if kind == "split" else main_split
    if main_split not in dict(sample.parts("split")):
        main_split = None
    fuller = tuple(filter(None, (_narrowed(each, places) for each in rows.fuller)))
    return replace(rows, sample=sample, main_split=main_split, fuller=fuller)


def _slot(measure: Measure, meaning: Meaning, rows: ModelRows) -> Slot | None:
    """The class or average that is named, where the measure has such figures."""
    task, label, average = rows.sample.task, meaning["class"], meaning["average"]
    has_event = task.positive is not None
    if Slot(average=average) in slots(measure, task) and average:
        return None if average == "macro" and not has_event else Slot(average=average)
    if label is not None and (measure.summary.averages or not has_event):
        return Slot(task.levels.index(label))
    return None


def _obstacle(measure: Measure, meaning: Meaning, searches: list[Search]) -> str:
    if not searches:
        return "The split, group or fold that it names has no rows."
    needs = [measure.lacks(search.known.seen.model) for search in searches]
    if all(needs):
        return f"It needs {needs[0]}."
    aspect, label = meaning["aspect"] or "", searches[0].slot and searches[0].slot.label
    definitions = (each for search in searches for _, each in search.definitions)
    if any(each.aspect == aspect and each.label == label for each in definitions):
        return ""
    if aspect in ENDS:
        return "Its interval comes from resampling, which no two programs do alike."
    return "We have no such figure of this measure."


def _suits(attempt: Attempt, meaning: Meaning) -> bool:
    is_of_class = attempt.quantity.label in (None, meaning["class"])
    return is_of_class and attempt.aspect == (meaning["aspect"] or "")


def _ours(search: Search, meaning: Meaning) -> Attempt | None:
    """Our figure by that name: the estimate, or an end of the interval that `evaluate` gives."""
    label = search.slot and search.slot.label
    own = (each for each in search.attempts(0, 0) if not each.conventions)
    estimate = next((each for each in own if label is not None or not each.quantity.label), None)
    aspect, seen = meaning["aspect"], search.known.seen
    if estimate is None or aspect is None:
        return estimate
    if aspect not in ENDS or not seen.sample.is_independent:
        return None
    measure = estimate.quantity.measure
    found = closed_forms(measure, seen.summaries, search.level, None, must_hold=True)
    interval = found.get(search.known.place(measure, search.slot))
    return interval and replace(estimate, value=getattr(interval, aspect))


def _with_noise(printed: Printed, measure: Measure, rows: ModelRows) -> Printed:
    scale: Any = np.abs(rows.sample.truth).mean() if measure.in_outcome_units else 1.0
    noise = max(_RELATIVE * abs(printed.value), _NEAR_ZERO * scale * (measure.range[0] < 0))
    return replace(printed, unit=max(printed.unit, 2 * noise))


def _is_exact(attempt: Attempt, printed: Printed) -> bool:
    return same(attempt.value, printed.value)


def _is_convincing(attempt: Attempt, printed: Printed) -> bool:
    if math.isnan(printed.value):  # anything is undefined on some rows
        return len(attempt.conventions) == 1
    return printed.digits >= _FEWEST_DIGITS + len(attempt.conventions) or _is_exact(
        attempt, printed
    )


def _distance(attempt: Attempt, printed: Printed) -> float:
    return float(np.nan_to_num(abs(attempt.value - printed.value), nan=np.inf))
