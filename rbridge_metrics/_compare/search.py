"""Computes a model's measures under each combination of conventions.

An `Attempt` is one scope of rows, some changes to them and one definition. `fitting.py` then
judges which attempts give the number that is sought.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._compare.convention import Change, Conventions, Definition
from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.registry import conventions_of
from rbridge_metrics._compare.variant import Code, Variant
from rbridge_metrics._core.estimates import ClassOrAverage, classes_and_averages, main_position
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Sample

MEAN_OF_FOLDS = "mean_of_folds"
GAPS_KEPT = "gaps_in_other_columns_kept"
_MOST_GROUPS = 12  # with more, some group under some change fits any number by chance

MOST_CONVENTIONS = 3  # caret alone can bring three: its event, its PR area, the mean of folds


class Quantity(NamedTuple):
    """What a number is a figure of."""

    model: str
    measure: Measure
    label: str | None


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One way to compute a quantity, and what it gave."""

    quantity: Quantity
    conventions: tuple[str, ...]  # in words
    value: float
    calls: Code
    dropped: int = 0  # rows with missing values that it leaves out
    aspect: str = ""  # as in `Definition`
    codes: tuple[str, ...] = ()  # of its conventions; another split or group has none
    changes: frozenset[str] = frozenset()  # those of the codes that change the rows
    is_far_fetched: bool = False

    def told(self, missing: str) -> tuple[str, ...]:
        """Return its conventions, with the dropping of rows unless that was asked for."""
        if not self.dropped or missing == "drop":
            return self.conventions
        return (*self.conventions, say("convention.rows_dropped", rows=self.dropped))


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The rows that a figure is taken over: one part, or folds whose figures are averaged."""

    conventions: tuple[str, ...]  # how they depart from ours, in words
    codes: tuple[str, ...]
    parts: list[Sample]
    dropped: int
    takes_changes: bool
    by_fold: bool = False


@dataclass
class Search:
    """The attempts for one model: at the `named` measure, or else at every one."""

    rows: ModelRows
    named: Measure | None
    which: ClassOrAverage | None = None  # only this figure of it
    level: float = 0.95  # of the intervals whose ends are tried
    # If it is given, our own figure is this statistic of the folds' figures.
    over_folds: Callable[[list[float]], Any] | None = None

    scopes: list[Scope] = field(init=False)
    conventions: Conventions = field(init=False)
    changes: list[Change] = field(init=False)
    definitions: list[tuple[Measure, Definition]] = field(init=False)
    _made: dict[tuple[int, bool], list[Attempt]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.scopes = list(_scopes(self.rows))
        ours = self._variant_of(self.scopes[0].parts[0])
        if self.over_folds:
            of_folds = self.scopes[1]
            self.scopes = [replace(of_folds, conventions=(), codes=())]
        self.conventions = conventions_of(ours.task)(ours, is_named=self.named is not None)
        self.changes = list(self.conventions.changes())

        measures = ours.task.measures.values() if self.named is None else [self.named]
        definitions = [
            (measure, definition)
            for measure in measures
            if not measure.lacks(ours.model)
            for definition in self._definitions(measure)
        ]
        # A measure that is also a definition of another is told only as that. The squared
        # correlation, for one, is told as a way to compute R².
        namesakes = {
            definition.ours for measure, definition in definitions if definition.ours is not measure
        }
        self.definitions = [
            (measure, definition) for measure, definition in definitions if measure not in namesakes
        ]

    @property
    def measure(self) -> Measure:
        """The measure, of a search that has one."""
        return present(self.named)

    def _variant_of(self, part: Sample, in_fold: bool = False) -> Variant:
        """Return some of the model's rows, before any change."""
        conventions = conventions_of(part.task)
        return conventions.as_given(Variant.of(part, self.rows.name, conventions.vectors, in_fold))

    def _definitions(self, measure: Measure) -> Iterator[Definition]:
        """Yield our own figures of a measure, then other programs', then the ends of intervals."""
        own_figures = self._own_figures(measure)
        for which in own_figures:
            yield self.conventions.own(measure, which)
        for definition in self.conventions.definitions(measure):
            if self.which is None or self.which == ClassOrAverage(definition.label):
                yield definition
        if self.named:
            for which in own_figures:
                yield from self.conventions.interval_ends(measure, which, self.level)

    def _own_figures(self, measure: Measure) -> list[ClassOrAverage | None]:
        """Return which of our figures of a measure are tried. None is its main one."""
        task = self.conventions.task
        figures = classes_and_averages(measure, task)
        if self.which is not None:
            return [self.which] if self.which in figures else []
        tried: list[ClassOrAverage | None] = []
        if main_position(measure, task) is not None:
            tried.append(None)
        if task.positive is None:
            tried += [which for which in figures if which.label is not None]
        return tried

    def attempts(self, changes: int, most: int) -> list[Attempt]:
        """Return the attempts with so many changes to the rows, and at most `most` conventions.

        Another scope counts as a change, and another definition as one more convention.
        """
        any_definition = changes < most
        if (changes, any_definition) not in self._made:
            self._made[changes, any_definition] = list(self._attempts(changes, any_definition))
        return self._made[changes, any_definition]

    def _attempts(self, changes: int, any_definition: bool) -> Iterator[Attempt]:
        for scope in self.scopes:
            to_choose = changes - len(scope.conventions)
            if to_choose < 0 or (to_choose and not scope.takes_changes):
                continue
            for chosen in combinations(self.changes, to_choose):
                are_compatible = len({change.alters for change in chosen}) == to_choose
                if are_compatible:
                    yield from self._attempts_under(scope, chosen, any_definition)
        if changes == 0 and self.rows.dropped:
            yield from self._with_gaps()

    def _is_printed_by_libraries(self, measure: Measure) -> bool:
        """Return whether a library gives it. Only those are tried, unnamed, on changed rows."""
        if measure.info.is_p_value:  # on rows that are turned about, any is 0 or 1
            return False
        return bool(measure.r.call or any(self.conventions.library_calls(measure, None)))

    def _attempts_under(
        self, scope: Scope, chosen: tuple[Change, ...], any_definition: bool
    ) -> Iterator[Attempt]:
        """Yield an attempt for each definition that is worth trying on these changed rows."""
        words = (*(change.words for change in chosen), *scope.conventions)
        change_codes = [code for change in chosen for code in change.codes]
        worth_trying = [
            (measure, definition)
            for measure, definition in self.definitions
            if all(change.affects(measure) for change in chosen)
            if any_definition or not definition.words
            if len(chosen) < 2 or not definition.is_far_fetched
            if self.named or not words or self._is_printed_by_libraries(measure)
        ]
        if not worth_trying:
            return
        parts = [self._variant_of(part, scope.by_fold) for part in scope.parts]
        for change in chosen:
            parts = [change.apply(part) for part in parts]

        for measure, definition in worth_trying:
            if not _can_compute(measure, definition, parts):
                continue
            value = self._value(definition, parts)
            calls = definition.calls(parts)
            own_words = [definition.words] if definition.words else []
            own_code = [definition.code] if definition.code else []
            yield Attempt(
                quantity=self._quantity(measure, definition),
                conventions=(*own_words, *words),
                value=value,
                calls=_mean_over_folds(calls) if scope.by_fold else calls,
                dropped=scope.dropped,
                aspect=definition.aspect,
                codes=(*own_code, *change_codes, *scope.codes),
                changes=frozenset(change_codes),
                is_far_fetched=definition.is_far_fetched,
            )

    @np.errstate(all="ignore")  # changed rows need not suit the formula
    def _value(self, definition: Definition, parts: list[Variant]) -> float:
        """Return the figure of the only part, or the mean of the folds that define it."""
        values = [definition.compute(variant) for variant in parts]
        defined = [value for value in values if not math.isnan(value)]
        statistic = self.over_folds or np.mean
        return float(statistic(defined)) if defined else math.nan

    def _with_gaps(self) -> Iterator[Attempt]:
        """Yield the attempts that leave missing values in."""
        for measure in dict.fromkeys(measure for measure, _ in self.definitions):
            for definition in self.conventions.with_gaps_left_in(measure):
                yield Attempt(
                    quantity=self._quantity(measure, definition),
                    conventions=(definition.words,),
                    value=math.nan,
                    calls=Code(r=self.conventions.variant.spell(definition.r, "r")),
                    codes=(definition.code,),
                )

    def _quantity(self, measure: Measure, definition: Definition) -> Quantity:
        levels, label = self.conventions.task.levels, definition.label
        return Quantity(self.rows.name, measure, None if label is None else levels[label])


def _can_compute(measure: Measure, definition: Definition, parts: list[Variant]) -> bool:
    if parts[0].is_weighted and (measure.independent_rows_only or not definition.takes_weights):
        return False
    return not measure.lacks(parts[0].model) and all(definition.holds(part) for part in parts)


def _mean_over_folds(calls: Code) -> Code:
    """Return the calls for one fold inside a loop that averages them."""
    r = f"mean(sapply(split(seq_along(truth), fold), function(i) {calls.r}), na.rm = TRUE)"
    python = f"np.nanmean([{calls.python} for k in np.unique(fold)])"
    return Code(r if calls.r else "", python if calls.python else "")


def _scopes(rows: ModelRows) -> Iterator[Scope]:
    """Yield the scopes of a model. The first is ours: the main split, with its folds pooled."""
    yield from _scopes_of(rows, words=(), codes=())
    for fuller in rows.fuller:
        words = say("convention.gaps_kept", rows=rows.dropped - fuller.dropped)
        yield from _scopes_of(fuller, words=(words,), codes=(GAPS_KEPT,))


def _scopes_of(rows: ModelRows, words: tuple[str, ...], codes: tuple[str, ...]) -> Iterator[Scope]:
    """Yield a scope for each split and group, each followed by one for its folds."""

    def parts(sample: Sample, kind: str) -> dict[str | None, Sample]:
        return {None: sample} if rows.is_settled else dict(sample.parts(kind))

    splits = parts(rows.sample, "split")
    for split in sorted(splits, key=lambda split: split != rows.main_split):
        of_split = words
        if split != rows.main_split:
            of_split = (*words, say("convention.of_split", split=split))
        groups = parts(splits[split], "group")
        for group, sample in groups.items():
            of_group = of_split
            if group is not None:
                of_group = (*of_split, say("convention.of_group", group=group))
            pooled = Scope(
                conventions=of_group,
                codes=codes,
                parts=[sample],
                dropped=rows.dropped,
                takes_changes=group is None or len(groups) <= _MOST_GROUPS,
            )
            yield pooled
            if "fold" in sample.keys and len(of_group) <= 1:
                yield _by_fold(pooled)


def _by_fold(pooled: Scope) -> Scope:
    """Return the scope that averages the figures of the same rows' folds."""
    folds = [part for fold, part in pooled.parts[0].parts("fold") if fold is not None]
    return replace(
        pooled,
        conventions=(*pooled.conventions, say("convention.mean_of_folds", folds=len(folds))),
        codes=(*pooled.codes, MEAN_OF_FOLDS),
        parts=folds,
        by_fold=True,
    )
