"""Compute the measures under each combination of conventions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.figures import slots
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._errors import counted, quoted
from rbridge_metrics._explain import foreign
from rbridge_metrics._explain.definition import Definition, own
from rbridge_metrics._explain.reading import Subject
from rbridge_metrics._explain.slips import Slip, slips
from rbridge_metrics._explain.view import Code, View

# Unless a measure is named, only these are tried under other conventions than ours.
COMMON = frozenset(
    {"mse", "rmse", "mae", "r2", "mape", "accuracy", "kappa", "mcc", "balanced_accuracy"}
    | {"sensitivity", "specificity", "precision", "npv", "f1", "auc", "pr_auc", "brier", "log_loss"}
)
# These turn up as definitions of R², the PR area and the AUC.
_ALSO_DEFINITIONS = ("r2_correlation", "average_precision", "auc_hand_till")
_FEW = 12  # with more groups or folds than this, one of them fits any number by chance


class Figure(NamedTuple):
    """What a number claims to be."""

    model: str
    measure: str
    label: str | None


@dataclass(frozen=True)
class Candidate:
    figure: Figure
    conventions: tuple[str, ...]
    value: float
    calls: Code
    dropped: int  # rows with missing values that it leaves out


@dataclass(frozen=True)
class Scope:
    """The rows that a figure is taken over: one part, or folds whose figures are averaged."""

    conventions: tuple[str, ...]
    parts: list[Sample]
    dropped: int
    by_fold: bool = False
    combines: bool = True  # with slips


@dataclass
class Search:
    """The candidates for one model."""

    subject: Subject
    named: Measure | None
    scopes: list[Scope] = field(init=False)
    slips: list[Slip] = field(init=False)
    definitions: list[tuple[Measure, Definition]] = field(init=False)

    def __post_init__(self) -> None:
        self.scopes = list(_scopes(self.subject))
        ours = View.of(self.scopes[0].parts[0], self.subject.name)
        self.slips = list(slips(ours, self.named is not None))
        self.definitions = [(m, each) for m in self._measures() for each in self._definitions(m)]

    def _measures(self) -> list[Measure]:
        sample = self.subject.sample
        unnamed = (
            m
            for m in sample.task.measures.values()
            if m.default and m.name not in _ALSO_DEFINITIONS
        )
        return [
            measure
            for measure in (unnamed if self.named is None else [self.named])
            if not measure.lacks(sample.models[self.subject.name])
        ]

    def _definitions(self, measure: Measure) -> Iterator[Definition]:
        task, model = self.subject.sample.task, self.subject.sample.models[self.subject.name]
        by_class = len(task.levels) > 2 and bool(measure.summary.averages)
        if measure.averaged or not by_class:
            yield own(measure, task)
        if by_class:
            every = slots(measure, task)
            yield from (own(measure, task, slot) for slot in every if slot.average is None)
        if self.named or measure.name in COMMON:
            yield from foreign.definitions(measure, task, model, self.named is not None)

    def candidates(self, changes: int, most: int) -> Iterator[Candidate]:
        """With so many `changes` to the rows, and `most` conventions once a definition counts."""
        for scope in self.scopes:
            left = changes - len(scope.conventions)
            if left < 0 or (left and not scope.combines):
                continue
            for chosen in combinations(self.slips, left):
                if len({slip.changes for slip in chosen}) == left:
                    yield from self._under(scope, chosen, changes < most)
        if changes == 0 and self.subject.dropped:
            yield from self._with_gaps()

    def _under(
        self, scope: Scope, chosen: tuple[Slip, ...], any_definition: bool
    ) -> Iterator[Candidate]:
        changed = (*(slip.words for slip in chosen), *scope.conventions)
        wanted = [
            (measure, definition)
            for measure, definition in self.definitions
            if all(measure.family in slip.families for slip in chosen)
            if any_definition or not definition.words
            if self.named or not changed or measure.name in COMMON
        ]
        if not wanted:
            return
        views = [
            reduce(_slipped, chosen, View.of(part, self.subject.name, scope.by_fold))
            for part in scope.parts
        ]
        for measure, definition in wanted:
            if not (
                _can_compute(measure, definition, views[0]) and all(map(definition.holds, views))
            ):
                continue
            values = [definition.compute(view) for view in views]
            defined = [value for value in values if not math.isnan(value)]
            calls = definition.calls(views)
            yield Candidate(
                self._figure(measure, definition),
                (*filter(None, [definition.words]), *changed),
                float(np.mean(defined)) if defined else math.nan,
                _over_folds(calls) if scope.by_fold else calls,
                scope.dropped,
            )

    def _with_gaps(self) -> Iterator[Candidate]:
        view = View.of(self.subject.sample, self.subject.name)
        for measure in self._measures():
            for each in foreign.with_gaps_left_in(measure):
                calls = Code(view.spell(each.r, "r"), "")
                yield Candidate(self._figure(measure, each), (each.words,), math.nan, calls, 0)

    def _figure(self, measure: Measure, definition: Definition) -> Figure:
        levels, label = self.subject.sample.task.levels, definition.label
        return Figure(self.subject.name, measure.name, None if label is None else levels[label])


def _slipped(view: View, slip: Slip) -> View:
    return slip.apply(view)


def _can_compute(measure: Measure, definition: Definition, view: View) -> bool:
    if view.is_weighted and (measure.independent_rows_only or not definition.takes_weights):
        return False
    return not measure.lacks(view.model)


def _over_folds(calls: Code) -> Code:
    r = f"mean(sapply(split(seq_along(truth), fold), function(i) {calls.r}), na.rm = TRUE)"
    python = f"np.nanmean([{calls.python} for k in np.unique(fold)])"
    return Code(calls.r and r, calls.python and python)


def _scopes(subject: Subject) -> Iterator[Scope]:
    """Ours comes first: the test split, pooled."""
    yield from _scopes_of(subject, ())
    for fuller in subject.fuller:
        rows = counted(subject.dropped - fuller.dropped, "row")
        yield from _scopes_of(fuller, (f"it keeps {rows} with gaps only in other columns",))


def _scopes_of(subject: Subject, shared: tuple[str, ...]) -> Iterator[Scope]:
    scope = partial(Scope, dropped=subject.dropped)
    splits = dict(subject.sample.parts("split"))
    for split in sorted(splits, key=lambda split: split != subject.test_split):
        in_split = shared
        if split != subject.test_split:
            rows = "all splits together" if split is None else f"the {quoted(split)} split"
            in_split = (*shared, f"it is taken over {rows}")
        groups = dict(splits[split].parts("group"))
        for group, sample in groups.items():
            words = in_split if group is None else (*in_split, f"it is of group {quoted(group)}")
            combines = group is None or len(groups) <= _FEW
            yield scope(words, [sample], combines=combines)
            if "fold" not in sample.keys or len(words) > 1:
                continue
            folds = {fold: part for fold, part in sample.parts("fold") if fold is not None}
            mean = f"it is the mean of {counted(len(folds), 'fold')}, as caret's train prints"
            yield scope((*words, mean), list(folds.values()), by_fold=True, combines=combines)
