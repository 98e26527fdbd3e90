"""Finds the figure of ours that a name stands for. A number is compared with that and no other."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._compare.convention import ENDS
from rbridge_metrics._compare.expected import CountTable, ExpectedFigure
from rbridge_metrics._compare.meaning import Detail, Meaning, class_of
from rbridge_metrics._compare.model_rows import ModelRows, read_model_rows
from rbridge_metrics._compare.other_figures import (
    OF_TWO_MODELS,
    cell_count,
    class_count,
    fold_count,
    row_count,
)
from rbridge_metrics._compare.printed import parse_printed
from rbridge_metrics._compare.search import Search
from rbridge_metrics._core.estimates import ClassOrAverage, classes_and_averages
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.classes.summaries import class_weights

RESAMPLED = "Its interval comes from resampling, which no two programs do alike."
_KINDS_OF_PARTS = ("split", "group", "fold")
_SAME_FOR_ALL_MODELS = ("n", "events", "non_events", "folds", "horizon")
# The words by which a side of a confusion table may be known.
_TRUTH = re.compile(r"(?i)truth|true|ref|obs|actual")
_PREDICTED = re.compile(r"(?i)pred|called|estimate")


class _OverFolds(NamedTuple):
    """What a figure may be of the folds' figures."""

    words: str
    statistic: Callable[[list[float]], Any] | None


_POOLED = _OverFolds("", None)
_MEAN = _OverFolds("mean of folds", np.mean)
_COUNT = _OverFolds("", len)
_SPREADS = {
    "sd": _OverFolds("standard deviation of folds", lambda figures: np.std(figures, ddof=1)),
    "se": _OverFolds(
        "standard error of folds", lambda figures: np.std(figures, ddof=1) / math.sqrt(len(figures))
    ),
}


@dataclass
class NotComparable(Exception):
    """Why we have no figure to compare a number with."""

    reason: str
    is_never: bool = False  # no port could be compared on it, so it fails none


@dataclass(frozen=True, kw_only=True)
class Target:
    """One figure of ours, with the search for its other conventions."""

    search: Search
    title: str
    about: tuple[str, ...]  # its models, its split and its group
    aspect: str = ""  # as in `Definition`
    threshold: float = math.nan  # the figure's own, at which `search` cuts the score
    at_our_threshold: Search | None = None

    @property
    def label(self) -> str | None:
        """The class that it is about, if one was named."""
        which = self.search.which
        if which is None or which.label is None:
            return None
        return self.search.rows.sample.task.levels[which.label]


@dataclass
class Targets:
    """Makes targets, and keeps their searches, which many figures share."""

    spec: Spec
    models: list[ModelRows]
    _searches: dict[object, Search] = field(default_factory=dict)
    _at_threshold: dict[float, list[ModelRows]] = field(default_factory=dict)

    def of(self, figure: ExpectedFigure, meaning: Meaning) -> list[Target]:
        """Return a target for each reading of the name, or raise `NotComparable`."""
        targets: list[Target] = []
        obstacles = []
        for measure in meaning.measures:
            try:
                targets += self._readings(figure, meaning, measure)
            except NotComparable as obstacle:
                obstacles.append(obstacle)
        if not targets:
            raise obstacles[0]
        return targets

    def anywhere(self, measure: Measure) -> list[Search]:
        """Return the searches for one of our own measures, of every model and on any rows."""
        if measure not in self.models[0].sample.task.measures.values():
            return []
        return [self._shared(("anywhere", rows.name), rows, measure) for rows in self.models]

    def _readings(
        self, figure: ExpectedFigure, meaning: Meaning, measure: Measure
    ) -> Iterator[Target]:
        """Yield the targets if the name means this measure: one, or one for each use of folds."""
        names = self._model_names(meaning, measure, figure)
        parts = self._parts(meaning)
        rows = _narrowed(self.models, names, parts, measure)
        details = [f"{kind} {quoted(label)}" for kind, label in parts]
        if figure.cell is not None:
            measure, words = self._cell(figure, figure.cell, rows)
            details.append(words)
        elif measure is row_count and meaning["class"]:
            measure = class_count
        which = _class_or_average(measure, meaning, rows)
        aspect = meaning["aspect"] or ""
        details += _words_for_figure(which, meaning["class"], aspect)
        level = int(meaning["level"] or 95) / 100

        for over_folds in _uses_of_folds(meaning, measure, rows):
            own = fold_count if over_folds is _COUNT else measure
            settings = (own, which, level, over_folds.statistic)
            is_of_model = own.name not in _SAME_FOR_ALL_MODELS
            about = (*names, *(label for kind, label in parts if kind != "fold"))
            target = Target(
                search=self._shared((names, parts), rows, *settings),
                title=say(
                    "named_figure.title",
                    measure=own.title,
                    models=names if is_of_model and len(self.models) > 1 else (),
                    details=[*details, over_folds.words] if over_folds.words else details,
                ),
                about=about if is_of_model else (),
                aspect=aspect,
            )
            if meaning.threshold is not None:
                cut = _narrowed(self._cut_at(meaning.threshold), names, parts, measure)
                target = replace(
                    target,
                    search=self._shared((names, parts, meaning.threshold), cut, *settings),
                    threshold=meaning.threshold,
                    at_our_threshold=target.search,
                )
            _require_figure(target, meaning)
            yield target

    def _model_names(
        self, meaning: Meaning, measure: Measure, figure: ExpectedFigure
    ) -> tuple[str, ...]:
        """Return the one model that a figure is about, or the two that it compares."""
        names = meaning.every("model") or [rows.name for rows in self.models]
        share_rows = self.models[0].sample.models.keys() >= set(names)
        if measure in OF_TWO_MODELS:
            if len(names) != 2 or not share_rows:
                reason = "It is a test of two models on the same rows. Pass or name both."
                raise NotComparable(reason)
            return tuple(names)
        if measure.name in _SAME_FOR_ALL_MODELS and figure.cell is None and share_rows:
            names = names[:1]
        if len(names) > 1:
            raise NotComparable(f"Its name must say which one of {listed(names)} it is about.")
        return tuple(names)

    def _parts(self, meaning: Meaning) -> tuple[Detail, ...]:
        """Return the split, group and fold that a figure is about. A split is never guessed."""
        parts = tuple(detail for detail in meaning.details if detail.kind in _KINDS_OF_PARTS)
        splits = self.models[0].sample.keys.get("split")
        main = self.models[0].main_split
        if splits is None or main is None or meaning["split"]:
            return parts
        if len(splits.labels) > 1 and self.spec.main_split is None:
            raise NotComparable(
                f"Its name must say which of the splits {listed(splits.labels)} it is about, "
                f"unless {option('main_split')} does."
            )
        return Detail("split", main), *parts

    def _cell(
        self, figure: ExpectedFigure, table: CountTable, rows: ModelRows
    ) -> tuple[Measure, str]:
        """Return the count that a cell of a confusion table is, and the words for it."""
        task = rows.sample.task
        row, column = (class_of(label, task) or 0 for label in figure.path[-2:])
        truth, called = (row, column) if self._has_truth_in_rows(table, rows) else (column, row)
        words = f"truth {quoted(task.levels[truth])}, predicted {quoted(task.levels[called])}"
        return cell_count(truth, called), words

    def _has_truth_in_rows(self, table: CountTable, rows: ModelRows) -> bool:
        """Return what the names of its sides say, or else whether its rows have our totals."""

        def is_truth(side: str) -> bool:
            is_our_column = isinstance(self.spec.truth, str) and side == self.spec.truth
            return is_our_column or bool(_TRUTH.search(side))

        of_rows, of_columns = table.sides
        says_rows = is_truth(of_rows) or bool(_PREDICTED.search(of_columns))
        says_columns = is_truth(of_columns) or bool(_PREDICTED.search(of_rows))
        if says_rows != says_columns:
            return says_rows

        ours = class_weights(rows.sample.summaries(rows.name))
        theirs = np.zeros(len(ours))
        for label, counts in zip(table.rows, table.counts, strict=True):
            with suppress(InputError):
                total = sum(parse_printed(count).value for count in counts)
                theirs[class_of(label, rows.sample.task)] = total
        return bool(np.allclose(theirs, ours))

    def _shared(self, rows_key: object, rows: ModelRows, *settings: Any) -> Search:
        """Return `Search(rows, *settings)`, made once for the rows that the key stands for."""
        if (rows_key, settings) not in self._searches:
            self._searches[rows_key, settings] = Search(rows, *settings)
        return self._searches[rows_key, settings]

    def _cut_at(self, threshold: float) -> list[ModelRows]:
        """Return the models with classes cut at a threshold, or as they are without a score."""
        if threshold not in self._at_threshold:
            try:
                models, _ = read_model_rows(replace(self.spec, threshold=threshold, predicted=None))
            except InputError:
                models = self.models
            self._at_threshold[threshold] = models
        return self._at_threshold[threshold]


def _narrowed(
    models: list[ModelRows], names: tuple[str, ...], parts: tuple[Detail, ...], measure: Measure
) -> ModelRows:
    """Return the rows of some models in a split, group or fold, as if there were no others."""
    rows = next((model for model in models if model.name == names[0]), None)
    if rows is None:
        raise NotComparable(f"It needs a {option('score')} to cut at its threshold.")
    if measure.family == "stability" and rows.scored:  # which needs no outcomes
        rows = rows.scored

    kept = {name: model for name, model in rows.sample.models.items() if name in names}
    sample = replace(rows.sample, models=kept)
    for kind, label in parts:
        part = dict(sample.parts(kind)).get(label)
        if part is None:
            raise NotComparable("The split, group or fold that it names has no rows.")
        sample = part

    fuller = []
    for with_more_rows in rows.fuller:
        with suppress(NotComparable):
            fuller.append(_narrowed([with_more_rows], names, parts, measure))
    return replace(rows, sample=sample, main_split=None, fuller=tuple(fuller), is_settled=True)


def _class_or_average(measure: Measure, meaning: Meaning, rows: ModelRows) -> ClassOrAverage | None:
    """Return the class or average that is named, or None for the measure's main figure."""
    task = rows.sample.task
    labels = meaning.every("class")
    if len(labels) > 1:
        raise NotComparable(f"Its name has several classes: {listed(labels)}.")
    average = ClassOrAverage(average=meaning["average"])
    if average.average and average in classes_and_averages(measure, task):
        is_main = average.average == "macro" and task.positive is None
        return None if is_main else average
    if labels and (measure.summary.averages or task.positive is None):
        return ClassOrAverage(task.levels.index(labels[0]))
    if labels and measure.summary.of_event and labels[0] != task.positive_label:
        raise NotComparable(f"We give it for the positive class, {quoted(task.positive_label)}.")
    return None


def _words_for_figure(which: ClassOrAverage | None, label: str | None, aspect: str) -> list[str]:
    """Return the words that say which class, average or end of an interval a figure is."""
    words = []
    if which and which.label is not None:
        words.append(f"class {quoted(label)}")
    if which and which.average:
        words.append(which.average)
    if aspect in ENDS:
        words.append(f"{ENDS[aspect]} end")
    return words


def _uses_of_folds(meaning: Meaning, measure: Measure, rows: ModelRows) -> list[_OverFolds]:
    """Return what the figure may be of the folds."""
    has_folds = "fold" in rows.sample.keys and not meaning["fold"]
    spread = meaning["spread"]
    if spread and not has_folds:
        may_be_its_name = spread == "se" and measure.name == "sensitivity"
        reason = "It reads as a standard error, which we do not give."
        raise NotComparable(reason, is_never=not may_be_its_name)
    if spread:
        return [_SPREADS[spread]]
    if has_folds and meaning["folds"]:
        return [_POOLED, _COUNT if measure is row_count else _MEAN]
    return [_POOLED]


def _require_figure(target: Target, meaning: Meaning) -> None:
    """Raise `NotComparable` unless these predictions have the target's figure."""
    search = target.search
    if need := search.measure.lacks(search.conventions.variant.model):
        raise NotComparable(f"It needs {need}.")
    label = None if search.which is None else search.which.label
    is_defined = any(
        definition.aspect == target.aspect and definition.label == label
        for _, definition in search.definitions
    )
    if target.aspect in ENDS and (meaning["method"] or not is_defined):
        raise NotComparable(RESAMPLED, is_never=True)
    if not is_defined:
        raise NotComparable("We have no such figure of this measure.")
