"""Give each of their figures a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._compare.convention import ENDS
from rbridge_metrics._compare.expected import ExpectedFigure
from rbridge_metrics._compare.explain import search_for
from rbridge_metrics._compare.meaning import Meaning, row_count
from rbridge_metrics._compare.reading import ModelRows, Printed, same
from rbridge_metrics._compare.search import (
    GAPS_KEPT,
    MEAN_OF_FOLDS,
    MOST_CONVENTIONS,
    Attempt,
    Search,
    explore,
    judge_attempts,
)
from rbridge_metrics._compare.targets import RESAMPLED, NotComparable, Target, Targets
from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import where
from rbridge_metrics._errors import InputError, option, quoted, suggestion
from rbridge_metrics._intervals.methods import Intervals
from rbridge_metrics._intervals.resampling import Resampling
from rbridge_metrics._results.verification import FigureVerdict
from rbridge_metrics._spec import Spec

# Two programs' iterative fits agree to about this share of a figure, or of its scale near zero.
RELATIVE, NEAR_ZERO = 1e-7, 1e-9
_FEWEST_DIGITS = 2  # significant ones, for a match; to suggest a convention takes one more for each
_FINE = 1e-3  # so many decimals tell a figure without a unit, however small it is
_LUCK = 0.04  # the highest chance of a fit by accident that still explains a figure
_OWN_THRESHOLD, _ROWS_DROPPED = "own_threshold", "incomplete_rows_dropped"

Codes = frozenset[str]


class Claim(NamedTuple):
    figure: ExpectedFigure
    printed: Printed
    meaning: Meaning


@dataclass
class Judge:
    spec: Spec
    models: list[ModelRows]
    accepted: list[str]
    tolerance: float
    targets: Targets
    _unnamed: list[Search] = field(default_factory=list)

    def verdicts(self, figures: Sequence[Claim | FigureVerdict]) -> list[FigureVerdict]:
        """Of the accepted changes to the rows, the fewest under which the most figures pass."""
        claims = [each for each in figures if isinstance(each, Claim)]
        known = self._changes() if self.accepted else ()
        changes = [code for code in self.accepted if code in known]
        choices = (c for n in range(MOST_CONVENTIONS) for c in combinations(changes, n))
        held = max(
            map(frozenset, choices),
            key=lambda held: sum(self._best(c, held, diagnose=False).ok for c in claims if changes),
        )
        return [self._best(f, held, True) if isinstance(f, Claim) else f for f in figures]

    def _changes(self) -> set[str]:
        """The codes of the conventions that change the rows."""
        searches = (Search(rows, row_count) for rows in self.models)
        return {code for search in searches for each in search.changes for code in each.codes}

    def require_known_codes(self) -> None:
        known = {_OWN_THRESHOLD, _ROWS_DROPPED, MEAN_OF_FOLDS, GAPS_KEPT}
        for rows in self.models if self.accepted else ():
            for search in (Search(rows, each) for each in rows.sample.task.measures.values()):
                known |= {code for each in search.changes for code in each.codes}
                known |= {each.code for _, each in search.definitions}
                known |= {each.code for each in search.known.with_gaps_left_in(search.measure)}
        for code in (each for each in self.accepted if each not in known or not each):
            raise InputError(
                f"{option('accept')} names {quoted(code)}, which is no convention for these rows. "
                + suggestion(code, sorted(filter(None, known)))
            )

    def _best(self, claim: Claim, held: Codes, diagnose: bool) -> FigureVerdict:
        """The best that any reading of the name earns."""
        printed = claim.printed
        figure = FigureVerdict(claim.figure.name, printed.value, printed.text, "not_compared")
        try:
            targets = self.targets.of(claim.figure, claim.meaning)
        except NotComparable as why:
            return figure._replace(note=why.reason, ok=why.is_never)
        found = [self._passed(figure, self._blurred(printed, t), t, held) for t in targets]
        if passed := [each for each in found if each and each.ok]:
            return max(passed, key=lambda each: each.status == "match")
        if not diagnose:
            return figure
        failed = (
            each or self._failed(figure, self._blurred(printed, target), target, held)
            for each, target in zip(found, targets, strict=True)
        )
        return min(failed, key=lambda each: each.status == "unexplained")

    def _blurred(self, printed: Printed, target: Target) -> Printed:
        measure, truth = target.search.measure, target.search.rows.sample.truth
        if printed.may_be_percentage and measure.range[1] == 1:
            printed = printed.as_percentage()
        scale: Any = np.abs(truth).mean() if measure.in_outcome_units else 1.0
        noise = max(RELATIVE * abs(printed.value), NEAR_ZERO * scale * (measure.range[0] < 0))
        is_fine = printed.unit <= _FINE and not measure.in_outcome_units
        # pandas writes an exact 1 as 1.0, which says nothing of the first decimal.
        count = printed.digits - (printed.text.endswith(".0") and printed.digits == _FEWEST_DIGITS)
        is_enough = is_fine or (measure.info.is_p_value and printed.text.strip().startswith("<"))
        unit = max(printed.unit, 2 * noise) + 2 * self.tolerance
        return replace(printed, unit=unit, digits=max(count, _FEWEST_DIGITS * is_enough))

    def _passed(
        self, figure: FigureVerdict, printed: Printed, target: Target, held: Codes
    ) -> FigureVerdict | None:
        """If it fits under the changes that hold, and no conventions but accepted ones."""
        search, ours = target.search, _ours(target)
        required = held & _codes_that_move(search)
        attempts = [ours] if ours and not required else []
        is_open = self.accepted and not any(printed.fits(each.value) for each in attempts)
        for changes in range(MOST_CONVENTIONS) if is_open else ():
            attempts += (
                each
                for each in search.attempts(changes, changes + 1)
                if each.codes and each.changes == required and _suits(each, target)
                if set(each.codes).issubset(self.accepted)
            )
            if any(printed.fits(each.value) for each in attempts) or changes > len(required):
                break
        fitting = next((each for each in attempts if printed.fits(each.value)), None)
        if fitting is None:
            return None
        if printed.digits < _FEWEST_DIGITS and not _is_exact(fitting, printed):
            return figure._replace(note="It has too few digits to tell it from other figures.")
        return self._fitted(figure, ours if ours and printed.fits(ours.value) else fitting, target)

    def _fitted(self, figure: FigureVerdict, attempt: Attempt, target: Target) -> FigureVerdict:
        conventions, codes = attempt.told(self.spec.missing), attempt.codes
        codes += (_ROWS_DROPPED,) * (len(conventions) > len(attempt.conventions))
        ours = _ours(target)
        if target.at_our_threshold is not None:
            usual = _ours(replace(target, search=target.at_our_threshold))
            if not (ours and usual and same(usual.value, ours.value)):
                cut = f"the score is cut at its own threshold, {digits.exact(target.threshold)}"
                conventions, codes, ours = (cut, *conventions), (_OWN_THRESHOLD, *codes), usual
        return _about(figure, target)._replace(
            status="explained" if conventions else "match",
            ours=ours.value if ours else math.nan,
            conventions=conventions,
            ok=set(codes).issubset(self.accepted),
            accept=codes,
        )

    def _failed(
        self, figure: FigureVerdict, printed: Printed, target: Target, held: Codes
    ) -> FigureVerdict:
        search, ours = target.search, _ours(target)
        attempts = [each for each in explore([search], printed) if _suits(each, target)]
        outcome = judge_attempts(attempts, printed, _LUCK)
        best = ours if ours and printed.fits(ours.value) else next(iter(outcome.matches), None)
        if best and set(best.codes).issubset(self.accepted):
            note = (
                "It fits by itself, but not under the same conventions as the other figures "
                f"({', '.join(sorted(held)) or 'none'}). Those hold for the whole table."
            )
        elif best and outcome.status == "explained" and _is_convincing(best, printed):
            return self._fitted(figure, best, target)
        elif ours is None and target.aspect in ENDS:  # no closed form holds for these rows
            return figure._replace(note=RESAMPLED, ok=True)
        else:
            note = self._diagnosis(printed, best, target)
        value = ours.value if ours else math.nan
        return _about(figure, target)._replace(status="unexplained", ours=value, note=note)

    def _diagnosis(self, printed: Printed, fitting: Attempt | None, target: Target) -> str:
        """What the number is, if it is not what its name says."""
        if fitting and not math.isnan(printed.value):
            when = " and ".join(fitting.conventions)
            return (
                f"It would fit when {when} ({option('accept', list(fitting.codes))}), but with so "
                "few digits that may be chance."
            )
        ours = _ours(target)
        if ours and abs(ours.value - printed.value) < _FINE * abs(ours.value):
            gap = 10 ** math.ceil(math.log10(abs(ours.value - printed.value)))
            return f"It is close. If the predictions were rounded, pass {option('tolerance', gap)}."
        self._unnamed = self._unnamed or [Search(rows, None) for rows in self.models]
        for searches in (self.targets.anywhere(target.search.measure), self._unnamed):
            other = search_for(printed, searches) if searches else None
            if other and other.status == "explained" and _is_convincing(other.matches[0], printed):
                return f"It is not what its name says, but it fits {self._told(other.matches[0])}."
        return "No measure gives it under a convention that we know."

    def _told(self, attempt: Attempt) -> str:
        model, measure, label = attempt.quantity
        title = measure.title + f" of {quoted(model)}" * (len(self.models) > 1)
        title += f" (class {quoted(label)})" * (label is not None)
        return " when ".join(filter(None, [title, " and ".join(attempt.conventions)]))


def _about(figure: FigureVerdict, target: Target) -> FigureVerdict:
    return figure._replace(
        measure=target.search.measure.name, title=target.title, about=target.about
    )


def _codes_that_move(search: Search) -> Codes:
    moving = (each for each in search.changes if each.moves(search.measure))
    return frozenset(code for each in moving for code in each.codes)


def _suits(attempt: Attempt, target: Target) -> bool:
    return attempt.quantity.label == target.label and attempt.aspect == target.aspect


def _ours(target: Target) -> Attempt | None:
    """Our figure by that name: the estimate, or an end of the interval that `evaluate` gives."""
    search, variant = target.search, target.search.known.variant
    own = (each for each in search.attempts(0, 0) if not each.conventions)
    estimate = next((each for each in own if each.quantity.label == target.label), None)
    if estimate is None or not target.aspect:
        return estimate
    if target.aspect not in ENDS or not variant.sample.is_independent:
        return None
    measure, name = search.measure, variant.name
    draws = Resampling(variant.sample, seed=0, asked=0, is_total=True)
    methods = Intervals(variant.sample, {name: variant.summaries}, search.level, {}, draws, False)
    found = methods.of(name, {measure: variant.figures(measure)})[measure]
    interval = found[search.known.place(measure, search.which)]
    if interval is None or not where(measure.closed_forms, method=interval.method):
        return None
    return replace(estimate, value=getattr(interval, target.aspect))


def _is_exact(attempt: Attempt, printed: Printed) -> bool:
    return same(attempt.value, printed.value)


def _is_convincing(attempt: Attempt, printed: Printed) -> bool:
    if math.isnan(printed.value):  # anything is undefined on some rows
        return len(attempt.conventions) == 1
    return printed.digits >= _FEWEST_DIGITS + len(attempt.conventions) or _is_exact(
        attempt, printed
    )
