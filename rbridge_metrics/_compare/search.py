"""Compute the measures under each combination of conventions, and judge what fits."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from rbridge_metrics._compare.convention import Change, Code, Conventions, Definition, Variant
from rbridge_metrics._compare.reading import ModelRows, Printed, conventions_of, same
from rbridge_metrics._core.estimates import ClassOrAverage, classes_and_averages, main_position
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._errors import counted, quoted
from rbridge_metrics._tasks.base import Sample

MEAN_OF_FOLDS, GAPS_KEPT = "mean_of_folds", "gaps_in_other_columns_kept"
_FEW = 12  # with more groups than this, one of them fits any number by chance

Status = Literal["explained", "too_few_digits", "nothing_fits"]
MOST_CONVENTIONS = 3  # caret alone can bring three: its event, its PR area, the mean of folds
_NEAREST = 3
_NEIGHBOURHOOD = 30  # units of the last digit, on each side
_CROWDED = 0.1  # the chance that a number so rounded fits something by luck


class Quantity(NamedTuple):
    """What a number is a figure of."""

    model: str
    measure: Measure
    label: str | None


@dataclass(frozen=True)
class Attempt:
    """One way to compute a quantity, and what it gave."""

    quantity: Quantity
    conventions: tuple[str, ...]
    value: float
    calls: Code
    dropped: int  # rows with missing values that it leaves out
    aspect: str = ""
    codes: tuple[str, ...] = ()  # of its conventions; other rows than ours have none
    changes: frozenset[str] = frozenset()  # those of the codes that change the rows
    is_far_fetched: bool = False

    def told(self, missing: str) -> tuple[str, ...]:
        """Its conventions, with the dropping of rows unless that was asked for."""
        if not self.dropped or missing == "drop":
            return self.conventions
        rows = counted(self.dropped, "incomplete row is", "incomplete rows are")
        return (*self.conventions, f"{rows} dropped silently")


@dataclass(frozen=True)
class Scope:
    """The rows that a figure is taken over: one part, or folds whose figures are averaged."""

    conventions: tuple[str, ...]
    parts: list[Sample]
    dropped: int
    by_fold: bool = False
    combines: bool = True  # with changes
    codes: tuple[str, ...] = ()


@dataclass
class Search:
    """The attempts for one model: at the `named` measure, or else at every one."""

    rows: ModelRows
    named: Measure | None
    which: ClassOrAverage | None = None  # only this figure of it
    level: float = 0.95  # of the intervals whose ends are tried
    over_folds: Callable[[list[float]], Any] | None = (
        None  # ours is then this of the folds' figures
    )
    scopes: list[Scope] = field(init=False)
    known: Conventions = field(init=False)
    changes: list[Change] = field(init=False)
    definitions: list[tuple[Measure, Definition]] = field(init=False)
    _made: dict[tuple[int, bool], list[Attempt]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.scopes = list(_scopes(self.rows))
        ours = self._seen(self.scopes[0].parts[0])
        if self.over_folds:
            self.scopes = [replace(self.scopes[1], conventions=(), codes=())]
        self.known = conventions_of(ours.task)(ours, self.named is not None)
        self.changes = list(self.known.changes())
        measures = ours.task.measures.values() if self.named is None else [self.named]
        found = [(m, d) for m in measures if not m.lacks(ours.model) for d in self._definitions(m)]
        # One that is a definition of another is told as that: R² as the squared correlation.
        told = {each.ours for measure, each in found if each.ours is not measure}
        self.definitions = [(measure, each) for measure, each in found if measure not in told]

    @property
    def measure(self) -> Measure:
        assert self.named is not None
        return self.named

    def _seen(self, part: Sample, in_fold: bool = False) -> Variant:
        known = conventions_of(part.task)
        return known.as_given(Variant.of(part, self.rows.name, known.vectors, in_fold))

    def _definitions(self, measure: Measure) -> Iterator[Definition]:
        task, known = self.known.task, self.known
        own: list[ClassOrAverage | None] = [] if main_position(measure, task) is None else [None]
        if task.positive is None:
            own += [
                which for which in classes_and_averages(measure, task) if which.label is not None
            ]
        others = list(known.definitions(measure))
        if self.which is not None:
            own = [self.which] if self.which in classes_and_averages(measure, task) else []
            others = [each for each in others if ClassOrAverage(each.label) == self.which]
        yield from (known.own(measure, which) for which in own)
        yield from others
        if self.named:
            yield from (
                end for which in own for end in known.interval_ends(measure, which, self.level)
            )

    def attempts(self, changes: int, most: int) -> list[Attempt]:
        """With so many `changes` to the rows, and `most` conventions once a definition counts."""
        key = changes, changes < most
        if key not in self._made:
            self._made[key] = list(self._attempts(*key))
        return self._made[key]

    def _attempts(self, changes: int, any_definition: bool) -> Iterator[Attempt]:
        for scope in self.scopes:
            left = changes - len(scope.conventions)
            if left < 0 or (left and not scope.combines):
                continue
            for chosen in combinations(self.changes, left):
                if len({change.of for change in chosen}) == left:
                    yield from self._under(scope, chosen, any_definition)
        if changes == 0 and self.rows.dropped:
            yield from self._with_gaps()

    def _is_printed_by_libraries(self, measure: Measure) -> bool:
        """Unless one is named, only such measures are tried on other rows than ours."""
        if measure.info.is_p_value:  # on rows that are turned about, any is 0 or 1
            return False
        return bool(measure.r.call or any(self.known.library_calls(measure, None)))

    def _under(
        self, scope: Scope, chosen: tuple[Change, ...], any_definition: bool
    ) -> Iterator[Attempt]:
        changed = (*(change.words for change in chosen), *scope.conventions)
        changes = [code for change in chosen for code in change.codes]
        wanted = [
            (measure, definition)
            for measure, definition in self.definitions
            if all(change.moves(measure) for change in chosen)
            if any_definition or not definition.words
            if len(chosen) < 2 or not definition.is_far_fetched
            if self.named or not changed or self._is_printed_by_libraries(measure)
        ]
        if not wanted:
            return
        parts = [reduce(_changed, chosen, self._seen(part, scope.by_fold)) for part in scope.parts]
        for measure, definition in wanted:
            if not _can_compute(measure, definition, parts):
                continue
            with np.errstate(all="ignore"):  # changed rows need not suit the formula
                values = [definition.compute(variant) for variant in parts]
                defined = [value for value in values if not math.isnan(value)]
                value = float((self.over_folds or np.mean)(defined)) if defined else math.nan
            calls = definition.calls(parts)
            yield Attempt(
                self._quantity(measure, definition),
                (*filter(None, [definition.words]), *changed),
                value,
                _over_folds(calls) if scope.by_fold else calls,
                scope.dropped,
                definition.aspect,
                (*filter(None, [definition.code]), *changes, *scope.codes),
                frozenset(changes),
                definition.is_far_fetched,
            )

    def _with_gaps(self) -> Iterator[Attempt]:
        for measure in dict.fromkeys(measure for measure, _ in self.definitions):
            for each in self.known.with_gaps_left_in(measure):
                calls = Code(self.known.variant.spell(each.r, "r"))
                quantity = self._quantity(measure, each)
                yield Attempt(quantity, (each.words,), math.nan, calls, 0, codes=(each.code,))

    def _quantity(self, measure: Measure, definition: Definition) -> Quantity:
        levels, label = self.known.task.levels, definition.label
        return Quantity(self.rows.name, measure, None if label is None else levels[label])


def _changed(variant: Variant, change: Change) -> Variant:
    return change.apply(variant)


def _can_compute(measure: Measure, definition: Definition, parts: list[Variant]) -> bool:
    if parts[0].is_weighted and (measure.independent_rows_only or not definition.takes_weights):
        return False
    return not measure.lacks(parts[0].model) and all(map(definition.holds, parts))


def _over_folds(calls: Code) -> Code:
    r = f"mean(sapply(split(seq_along(truth), fold), function(i) {calls.r}), na.rm = TRUE)"
    python = f"np.nanmean([{calls.python} for k in np.unique(fold)])"
    return Code(calls.r and r, calls.python and python)


def _scopes(rows: ModelRows) -> Iterator[Scope]:
    """Ours comes first: the test split, pooled."""
    yield from _scopes_of(rows, (), ())
    for fuller in rows.fuller:
        kept = counted(rows.dropped - fuller.dropped, "row")
        yield from _scopes_of(
            fuller, (f"it keeps {kept} with gaps only in other columns",), (GAPS_KEPT,)
        )


def _scopes_of(rows: ModelRows, shared: tuple[str, ...], codes: tuple[str, ...]) -> Iterator[Scope]:
    scope = partial(Scope, dropped=rows.dropped, codes=codes)

    def parts(sample: Sample, kind: str) -> dict[str | None, Sample]:
        return {None: sample} if rows.is_settled else dict(sample.parts(kind))

    splits = parts(rows.sample, "split")
    for split in sorted(splits, key=lambda split: split != rows.main_split):
        in_split = shared
        if split != rows.main_split:
            which = "all splits together" if split is None else f"the {quoted(split)} split"
            in_split = (*shared, f"it is taken over {which}")
        groups = parts(splits[split], "group")
        for group, sample in groups.items():
            words = in_split if group is None else (*in_split, f"it is of group {quoted(group)}")
            combines = group is None or len(groups) <= _FEW
            yield scope(words, [sample], combines=combines)
            if "fold" not in sample.keys or len(words) > 1:
                continue
            folds = {fold: part for fold, part in sample.parts("fold") if fold is not None}
            mean = f"it is the mean of {counted(len(folds), 'fold')}, as caret and tidymodels print"
            yield scope(
                (*words, mean),
                list(folds.values()),
                by_fold=True,
                combines=combines,
                codes=(*codes, MEAN_OF_FOLDS),
            )


class Outcome(NamedTuple):
    printed: Printed
    attempts: list[Attempt]
    matches: list[Attempt]
    status: Status


def judge_attempts(attempts: list[Attempt], printed: Printed, luck: float = _CROWDED) -> Outcome:
    """`luck` is the highest chance of a fit by accident that still counts as an explanation."""
    found = _matches(attempts, printed)
    return Outcome(printed, attempts, found, _status(found, attempts, printed, luck))


def explore(searches: list[Search], printed: Printed) -> list[Attempt]:
    """Attempts, simplest first, going no further than one convention past the first fit."""
    found: list[Attempt] = []
    for changes in range(MOST_CONVENTIONS):
        most = _reach([each for each in found if printed.fits(each.value)])
        if changes <= most:
            found += (each for search in searches for each in search.attempts(changes, most))
    fitting = [each for each in found if printed.fits(each.value)]
    simplest = min(fitting, key=lambda each: (_size(each), each.is_far_fetched), default=None)
    takes_all = simplest is not None and simplest.is_far_fetched
    return sorted((each for each in found if takes_all or not each.is_far_fetched), key=_size)


def _size(attempt: Attempt) -> int:
    return len(attempt.conventions)


def _reach(fitting: list[Attempt]) -> int:
    """The most conventions worth showing. Three are a last resort."""
    fewest = min(map(_size, fitting), default=MOST_CONVENTIONS)
    return max(fewest, min(fewest + 1, MOST_CONVENTIONS - 1))


def _matches(attempts: list[Attempt], printed: Printed) -> list[Attempt]:
    fitting = [each for each in attempts if printed.fits(each.value)]
    reach = _reach(fitting)
    kept: list[Attempt] = []
    for each in fitting:
        if _size(each) <= reach and not any(_makes_idle(other, each) for other in kept):
            kept.append(each)
    return sorted(kept, key=lambda each: (_size(each), not same(each.value, printed.value)))


def _makes_idle(simpler: Attempt, other: Attempt) -> bool:
    """Whether `other` only adds conventions that are not needed."""
    if simpler.quantity != other.quantity or _size(simpler) >= _size(other):
        return False
    is_part = bool(simpler.conventions) and set(simpler.conventions) < set(other.conventions)
    return is_part or same(simpler.value, other.value)


def _status(found: list[Attempt], attempts: list[Attempt], printed: Printed, luck: float) -> Status:
    if not found:
        return "nothing_fits"
    best = found[0]
    if math.isnan(printed.value):
        return "explained"
    is_exact = same(best.value, printed.value)
    rivals = [
        each
        for each in found
        if _size(each) == _size(best) or (each.quantity == best.quantity and not is_exact)
        if not same(each.value, best.value)
        if not (is_exact and each.quantity == best.quantity)
    ]
    if rivals or (not is_exact and (printed.digits < 2 or _chance(best, attempts, printed) > luck)):
        return "too_few_digits"
    return "explained"


def _chance(best: Attempt, attempts: list[Attempt], printed: Printed) -> float:
    """The share of the numbers nearby that an explanation as simple as the best would fit."""
    steps = (
        (each.value - printed.value) / printed.unit
        for each in attempts
        if _size(each) <= _size(best) and printed.unit
    )
    taken = {round(step) for step in steps if 0.5 < abs(step) <= _NEIGHBOURHOOD}
    return len(taken) / (2 * _NEIGHBOURHOOD)


def nearest_misses(attempts: Iterable[Attempt], printed: Printed) -> list[Attempt]:
    """The closest misses that need at most one convention, each value once."""
    distinct: dict[str, Attempt] = {}
    for each in attempts:
        if _size(each) <= 1 and math.isfinite(each.value - printed.value):
            distinct.setdefault(f"{each.value:.10g}", each)
    return sorted(distinct.values(), key=lambda each: abs(each.value - printed.value))[:_NEAREST]
