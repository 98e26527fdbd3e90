"""Gives a verdict to each figure that `verify` was given by name.

A figure passes if it fits ours of that name, under no conventions but those that the user accepts.
Otherwise a wider search says what it may be.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rbridge_metrics._compare.convention import ENDS
from rbridge_metrics._compare.expected import ExpectedFigure
from rbridge_metrics._compare.fitting import explore, judge_attempts, search_for
from rbridge_metrics._compare.meaning import Meaning
from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.other_figures import row_count
from rbridge_metrics._compare.printed import Printed, same
from rbridge_metrics._compare.search import (
    GAPS_KEPT,
    MEAN_OF_FOLDS,
    MOST_CONVENTIONS,
    Attempt,
    Search,
)
from rbridge_metrics._compare.targets import RESAMPLED, NotComparable, Target, Targets
from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import where
from rbridge_metrics._errors import InputError
from rbridge_metrics._intervals.methods import Interval, Intervals
from rbridge_metrics._intervals.resampling import Resampling
from rbridge_metrics._phrases import option, quoted, suggestion
from rbridge_metrics._results.verdicts import FigureVerdict
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec

# Two programs' iterative fits agree to about this share of a figure, or of its scale near zero.
RELATIVE = 1e-7
NEAR_ZERO = 1e-9
_FEWEST_DIGITS = 2  # significant ones, for a match; to suggest a convention takes one more for each
_FINE = 1e-3  # so many decimals tell a figure without a unit, however small it is
_MOST_LUCK = 0.04  # the highest chance of a fit by accident that still explains a figure
_OWN_THRESHOLD = "own_threshold"
_ROWS_DROPPED = "incomplete_rows_dropped"
CodeSet = frozenset[str]  # of conventions


class NamedFigure(NamedTuple):
    """One of their figures, whose number and name have both been read."""

    figure: ExpectedFigure
    printed: Printed
    meaning: Meaning


@dataclass(kw_only=True)
class NamedFigureJudge:
    """Judges a table of figures against the port's predictions."""

    spec: Spec
    models: list[ModelRows]
    accepted: list[str]  # the codes of conventions
    tolerance: float

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self.spec, self.models)

    @cached_property
    def _of_any_measure(self) -> list[Search]:
        return [Search(rows, None) for rows in self.models]

    def require_known_codes(self) -> None:
        """Refuse an accepted code that is of no convention for these rows."""
        if not self.accepted:
            return
        known = {_OWN_THRESHOLD, _ROWS_DROPPED, MEAN_OF_FOLDS, GAPS_KEPT}
        for rows in self.models:
            for measure in rows.sample.task.measures.values():
                search = Search(rows, measure)
                known |= {code for change in search.changes for code in change.codes}
                known |= {definition.code for _, definition in search.definitions}
                known |= {gaps.code for gaps in search.conventions.with_gaps_left_in(measure)}
        known.discard("")  # that of our own definitions
        for code in self.accepted:
            if code not in known:
                raise InputError(
                    f"{option('accept')} names {quoted(code)}, which is no convention for these "
                    f"rows. {suggestion(code, sorted(known))}"
                )

    def verdicts(self, figures: Sequence[NamedFigure | FigureVerdict]) -> list[FigureVerdict]:
        """Return a verdict for each figure that has none yet."""
        held = self._changes_that_hold([f for f in figures if isinstance(f, NamedFigure)])
        return [
            self._best_verdict(figure, held, diagnose=True)
            if isinstance(figure, NamedFigure)
            else figure
            for figure in figures
        ]

    def _changes_that_hold(self, figures: list[NamedFigure]) -> CodeSet:
        """Return the fewest accepted changes to the rows under which the most figures pass.

        One program made the whole table, so a change such as the positive class holds for all of
        it or for none.
        """
        if not self.accepted:
            return frozenset()
        possible = {
            code
            for rows in self.models
            for change in Search(rows, row_count).changes
            for code in change.codes
        }
        accepted = [code for code in self.accepted if code in possible]
        if not accepted:
            return frozenset()
        choices = [
            frozenset(chosen)
            for size in range(MOST_CONVENTIONS)
            for chosen in combinations(accepted, size)
        ]

        def passing(held: CodeSet) -> int:
            return sum(self._best_verdict(figure, held, diagnose=False).ok for figure in figures)

        return max(choices, key=passing)

    def _best_verdict(self, named: NamedFigure, held: CodeSet, diagnose: bool) -> FigureVerdict:
        """Return the best verdict that any reading of the name earns."""
        unjudged = FigureVerdict(
            name=named.figure.name,
            theirs=named.printed.value,
            printed=named.printed.text,
            status="not_compared",
        )
        try:
            targets = self._targets.of(named.figure, named.meaning)
        except NotComparable as obstacle:
            return unjudged._replace(note=obstacle.reason, ok=obstacle.is_never)

        readings = [(self._with_allowances(named.printed, target), target) for target in targets]
        if_fitting = [self._if_fitting(unjudged, *reading, held) for reading in readings]
        passed = [verdict for verdict in if_fitting if verdict and verdict.ok]
        if passed:
            return max(passed, key=lambda verdict: verdict.status == "match")
        if not diagnose:
            return unjudged
        failed = [
            verdict or self._failed(unjudged, *reading, held)
            for verdict, reading in zip(if_fitting, readings, strict=True)
        ]
        return min(failed, key=lambda verdict: verdict.status == "unexplained")

    def _with_allowances(self, printed: Printed, target: Target) -> Printed:
        """Return the number on the measure's scale, widened by noise and the tolerance."""
        measure = target.search.measure
        if printed.may_be_percentage and measure.range[1] == 1:
            printed = printed.as_percentage()

        noise = RELATIVE * abs(printed.value)
        if measure.range[0] < 0:  # it can be near zero by cancellation
            truth = target.search.rows.sample.truth
            scale = float(np.abs(truth).mean()) if measure.in_outcome_units else 1.0
            noise = max(noise, NEAR_ZERO * scale)
        unit = max(printed.unit, 2 * noise) + 2 * self.tolerance

        significant = printed.digits
        if printed.text.endswith(".0") and significant == _FEWEST_DIGITS:
            significant -= 1  # pandas writes an exact 1 as 1.0, which says nothing of the decimal
        is_fine = printed.unit <= _FINE and not measure.in_outcome_units
        is_bound = measure.info.is_p_value and printed.text.strip().startswith("<")
        if is_fine or is_bound:
            significant = max(significant, _FEWEST_DIGITS)
        return replace(printed, unit=unit, digits=significant)

    def _if_fitting(
        self, unjudged: FigureVerdict, printed: Printed, target: Target, held: CodeSet
    ) -> FigureVerdict | None:
        """Return a verdict if the number fits under the changes that hold and accepted
        conventions.
        """
        ours = _ours(target)
        required = held & _codes_that_affect(target.search)
        if ours and not required and printed.fits(ours.value):
            fitting: Attempt | None = ours
        else:
            fitting = self._accepted_fit(printed, target, required)
        if fitting is None:
            return None
        if printed.digits < _FEWEST_DIGITS and not _is_exact(fitting, printed):
            return unjudged._replace(note=say("named_figure.too_few_digits"))
        if ours and printed.fits(ours.value):
            fitting = ours  # the conventions make no difference to this figure
        return self._fitted(unjudged, fitting, target)

    def _accepted_fit(self, printed: Printed, target: Target, required: CodeSet) -> Attempt | None:
        """Return the simplest fit with just the required changes and only accepted conventions."""
        if not self.accepted:
            return None
        # A mean over folds, or other rows with gaps, counts as one change beyond the required.
        for changes in range(min(MOST_CONVENTIONS, len(required) + 2)):
            for attempt in target.search.attempts(changes, most=changes + 1):
                is_accepted = attempt.codes and set(attempt.codes).issubset(self.accepted)
                is_in_scope = attempt.changes == required and _is_of(target, attempt)
                if is_accepted and is_in_scope and printed.fits(attempt.value):
                    return attempt
        return None

    def _fitted(self, unjudged: FigureVerdict, attempt: Attempt, target: Target) -> FigureVerdict:
        """Return the verdict on a number that an attempt gives."""
        conventions = attempt.told(self.spec.missing)
        codes = attempt.codes
        if conventions != attempt.conventions:
            codes = (*codes, _ROWS_DROPPED)
        ours = _ours(target)
        if target.at_our_threshold is not None:
            usual = _ours(replace(target, search=target.at_our_threshold))
            if not (ours and usual and same(usual.value, ours.value)):
                cut = say("convention.own_threshold", threshold=digits.exact(target.threshold))
                conventions = (cut, *conventions)
                codes = (_OWN_THRESHOLD, *codes)
                ours = usual
        return _about(unjudged, target)._replace(
            status="explained" if conventions else "match",
            ours=ours.value if ours else math.nan,
            conventions=conventions,
            ok=set(codes).issubset(self.accepted),
            accept=codes,
        )

    def _failed(
        self, unjudged: FigureVerdict, printed: Printed, target: Target, held: CodeSet
    ) -> FigureVerdict:
        """Return the verdict on a number that did not pass, after trying every convention."""
        ours = _ours(target)
        attempts = [a for a in explore([target.search], printed) if _is_of(target, a)]
        outcome = judge_attempts(attempts, printed, _MOST_LUCK)
        best = ours if ours and printed.fits(ours.value) else next(iter(outcome.matches), None)
        if best and set(best.codes).issubset(self.accepted):
            note = say("named_figure.other_conventions", held=sorted(held))
        elif best and outcome.status == "explained" and _is_convincing(best, printed):
            return self._fitted(unjudged, best, target)
        elif ours is None and target.aspect in ENDS:  # no closed form holds for these rows
            return unjudged._replace(note=RESAMPLED, ok=True)
        else:
            note = self._diagnosis(printed, best, target)
        value = ours.value if ours else math.nan
        return _about(unjudged, target)._replace(status="unexplained", ours=value, note=note)

    def _diagnosis(self, printed: Printed, fitting: Attempt | None, target: Target) -> str:
        """Return what the number may be, if it is not what its name says."""
        if fitting and not math.isnan(printed.value):
            codes = list(fitting.codes)
            return say("named_figure.may_be_chance", conventions=fitting.conventions, codes=codes)
        ours = _ours(target)
        if ours and abs(ours.value - printed.value) < _FINE * abs(ours.value):
            gap = 10 ** math.ceil(math.log10(abs(ours.value - printed.value)))
            return say("named_figure.close", gap=gap)
        for searches in (self._targets.anywhere(target.search.measure), self._of_any_measure):
            if not searches:
                continue
            outcome = search_for(printed, searches)
            if outcome.status == "explained" and _is_convincing(outcome.matches[0], printed):
                match = outcome.matches[0]
                return say(
                    "named_figure.misnamed",
                    title=match.quantity.measure.title,
                    model=match.quantity.model if len(self.models) > 1 else None,
                    label=match.quantity.label,
                    conventions=match.conventions,
                )
        return say("named_figure.unknown")


def _about(verdict: FigureVerdict, target: Target) -> FigureVerdict:
    """Return the verdict with the name of our figure."""
    measure = target.search.measure
    return verdict._replace(measure=measure.name, title=target.title, about=target.about)


def _codes_that_affect(search: Search) -> CodeSet:
    """Return the codes of the changes that can alter a search's measure."""
    changes = [change for change in search.changes if change.affects(search.measure)]
    return frozenset(code for change in changes for code in change.codes)


def _is_of(target: Target, attempt: Attempt) -> bool:
    """Return whether an attempt is at the target's class, and at its end of an interval."""
    return attempt.quantity.label == target.label and attempt.aspect == target.aspect


def _ours(target: Target) -> Attempt | None:
    """Return our figure by that name: the estimate, or an end of `evaluate`'s interval."""
    plain = (attempt for attempt in target.search.attempts(0, most=0) if not attempt.conventions)
    estimate = next((attempt for attempt in plain if attempt.quantity.label == target.label), None)
    if estimate is None or not target.aspect:
        return estimate
    if target.aspect not in ENDS:
        return None
    interval = _our_closed_form(target.search)
    return None if interval is None else replace(estimate, value=getattr(interval, target.aspect))


def _our_closed_form(search: Search) -> Interval | None:
    """Return the interval that `evaluate` gives, if that has a formula."""
    variant, measure = search.conventions.variant, search.measure
    if not variant.sample.is_independent:
        return None
    draws = Resampling(variant.sample, seed=0, asked=0, is_total=True)
    methods = Intervals(
        sample=variant.sample,
        summaries={variant.name: variant.summaries},
        level=search.level,
        asked={},
        resampling=draws,
        may_draw=False,
    )
    intervals = methods.of(variant.name, {measure: variant.figures(measure)})[measure]
    interval = intervals[search.conventions.position(measure, search.which)]
    if interval is None or not where(measure.closed_forms, method=interval.method):
        return None
    return interval


def _is_exact(attempt: Attempt, printed: Printed) -> bool:
    return same(attempt.value, printed.value)


def _is_convincing(attempt: Attempt, printed: Printed) -> bool:
    """Return whether the number has digits enough for the conventions that the attempt needs."""
    if math.isnan(printed.value):  # anything is undefined on some rows
        return len(attempt.conventions) == 1
    has_digits_enough = printed.digits >= _FEWEST_DIGITS + len(attempt.conventions)
    return has_digits_enough or _is_exact(attempt, printed)
