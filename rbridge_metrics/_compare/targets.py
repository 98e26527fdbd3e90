"""From what a name says to the figure of ours that it is compared with, and no other."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rbridge_metrics._compare.convention import ENDS
from rbridge_metrics._compare.expected import CountTable, ExpectedFigure
from rbridge_metrics._compare.meaning import (
    OF_TWO_MODELS,
    Meaning,
    cell_count,
    class_count,
    class_of,
    fold_count,
    row_count,
)
from rbridge_metrics._compare.reading import ModelRows, parse, read_model_rows
from rbridge_metrics._compare.search import Search
from rbridge_metrics._core.estimates import ClassOrAverage, classes_and_averages
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.classes.summaries import class_weights

RESAMPLED = "Its interval comes from resampling, which no two programs do alike."
_PLACES = ("split", "group", "fold")
_OF_THE_TRUTH = (
    "n",
    "events",
    "non_events",
    "folds",
    "horizon",
)  # the same for models on one sample
_TRUTH = re.compile(r"(?i)truth|true|ref|obs|actual")
_PREDICTED = re.compile(r"(?i)pred|called|estimate")
_OVER_FOLDS: dict[str, tuple[str, Callable[[list[float]], Any]]] = {
    "mean": ("mean of folds", np.mean),
    "sd": ("standard deviation of folds", lambda x: np.std(x, ddof=1)),
    "se": ("standard error of folds", lambda x: np.std(x, ddof=1) / math.sqrt(len(x))),
    "count": ("", len),
}


@dataclass
class NotComparable(Exception):
    reason: str
    is_never: bool = False  # no port could be compared on it, so it fails none


@dataclass(frozen=True)
class Target:
    search: Search
    title: str
    about: tuple[str, ...]  # its models and its split
    aspect: str = ""
    threshold: float = math.nan  # the figure's own, at which `search` cuts the score
    at_our_threshold: Search | None = None

    @property
    def label(self) -> str | None:
        place = self.search.which and self.search.which.label
        return None if place is None else self.search.rows.sample.task.levels[place]


@dataclass
class Targets:
    spec: Spec
    models: list[ModelRows]
    _searches: dict[object, Search] = field(default_factory=dict)
    _at_threshold: dict[float, list[ModelRows]] = field(default_factory=dict)

    def of(self, figure: ExpectedFigure, meaning: Meaning) -> list[Target]:
        """One for each reading of the name. Raises NotComparable if there is none."""
        found: list[Target] = []
        obstacles = []
        for measure in meaning.measures:
            try:
                found += self._readings(figure, meaning, measure)
            except NotComparable as why:
                obstacles.append(why)
        if not found:
            raise obstacles[0]
        return found

    def anywhere(self, measure: Measure) -> list[Search]:
        """Of one of our own measures, for every model and on any rows."""
        if measure not in self.models[0].sample.task.measures.values():
            return []
        return [self._search(("anywhere", rows.name), rows, measure) for rows in self.models]

    def _readings(
        self, figure: ExpectedFigure, meaning: Meaning, measure: Measure
    ) -> Iterator[Target]:
        names, places = self._models(meaning, measure, figure), self._places(meaning)
        rows = _narrowed(self.models, names, places, measure)
        about = [f"{kind} {quoted(label)}" for kind, label in places]
        if figure.cell is not None:
            measure, words = self._cell(figure, figure.cell, rows)
            about.append(words)
        elif measure is row_count and meaning["class"]:
            measure = class_count
        which, aspect = _slot(measure, meaning, rows), meaning["aspect"] or ""
        about += [f"class {quoted(meaning['class'])}"] if which and which.label is not None else []
        about += [which.average] if which and which.average else []
        about += [f"{ENDS[aspect]} end"] if aspect in ENDS else []
        subjects = (*names, *(label for kind, label in places if kind in ("split", "group")))
        for over in _over_folds(meaning, measure, rows):
            own = fold_count if over == "count" else measure
            words, statistic = _OVER_FOLDS.get(over, ("", None))
            how = own, which, int(meaning["level"] or 95) / 100, statistic
            search = usual = self._search((names, places), rows, *how)
            if meaning.threshold is not None:
                cut = _narrowed(self._cut_at(meaning.threshold), names, places, measure)
                search = self._search((names, places, meaning.threshold), cut, *how)
            of = f" of {listed(names)}" * (len(self.models) > 1 and own.name not in _OF_THE_TRUTH)
            details = ", ".join(filter(None, [*about, words]))
            target = Target(
                search, own.title + of + f" ({details})" * bool(details), subjects, aspect
            )
            _require_figure(target, meaning)
            if meaning.threshold is not None:
                target = replace(target, threshold=meaning.threshold, at_our_threshold=usual)
            yield replace(target, about=()) if own.name in _OF_THE_TRUTH else target

    def _models(
        self, meaning: Meaning, measure: Measure, figure: ExpectedFigure
    ) -> tuple[str, ...]:
        every = [rows.name for rows in self.models]
        names, wanted = (meaning.every("model") or every, 1 + (measure in OF_TWO_MODELS))
        are_paired = self.models[0].sample.models.keys() >= set(names)
        if measure.name in _OF_THE_TRUTH and figure.cell is None and are_paired:
            names = names[:1]
        if wanted == 2 and (len(names) != 2 or not are_paired):
            raise NotComparable("It is a test of two models on the same rows. Pass or name both.")
        if len(names) > wanted:
            raise NotComparable(f"Its name must say which one of {listed(names)} it is about.")
        return tuple(names)

    def _places(self, meaning: Meaning) -> tuple[tuple[str, str], ...]:
        places = tuple(said for said in meaning.details if said[0] in _PLACES)
        key, main = self.models[0].sample.keys.get("split"), self.models[0].main_split
        if key is None or main is None or meaning["split"]:
            return places
        if len(key.labels) > 1 and self.spec.main_split is None:
            raise NotComparable(
                f"Its name must say which of the splits {listed(key.labels)} it is about, unless "
                f"{option('main_split')} does."
            )
        return ("split", main), *places

    @property
    def _truth(self) -> str | None:
        return self.spec.truth if isinstance(self.spec.truth, str) else None

    def _cell(
        self, figure: ExpectedFigure, table: CountTable, rows: ModelRows
    ) -> tuple[Measure, str]:
        """Unless the names of its sides tell, the truth is the side with our truth's totals."""
        task, sample = rows.sample.task, rows.sample
        row, column = (class_of(label, task) or 0 for label in figure.path[-2:])
        is_truth = [side == self._truth or bool(_TRUTH.search(side)) for side in table.sides]
        is_called = [bool(_PREDICTED.search(side)) for side in table.sides]
        rows_are_truth = is_truth[0] or is_called[1]
        if rows_are_truth == (is_truth[1] or is_called[0]):
            ours = class_weights(sample.summaries(rows.name))
            theirs = np.zeros(len(ours))
            for label, counts in zip(table.rows, table.counts, strict=True):
                with suppress(InputError):
                    theirs[class_of(label, task)] = sum(parse(n).value for n in counts)
            rows_are_truth = np.allclose(theirs, ours)
        truth, called = (row, column) if rows_are_truth else (column, row)
        words = f"truth {quoted(task.levels[truth])}, predicted {quoted(task.levels[called])}"
        return cell_count(truth, called), words

    def _search(self, which: object, rows: ModelRows, *how: Any) -> Search:
        if (which, how) not in self._searches:
            self._searches[which, how] = Search(rows, *how)
        return self._searches[which, how]

    def _cut_at(self, threshold: float) -> list[ModelRows]:
        if threshold not in self._at_threshold:
            self._at_threshold[threshold] = self.models
            with suppress(InputError):  # there is no score to cut
                spec = replace(self.spec, threshold=threshold, predicted=None)
                self._at_threshold[threshold] = read_model_rows(spec)[0]
        return self._at_threshold[threshold]


def _narrowed(
    models: list[ModelRows],
    names: tuple[str, ...],
    places: tuple[tuple[str, str], ...],
    measure: Measure,
) -> ModelRows:
    """The rows of some models in a split, group or fold, as if there were no others."""
    rows = next((each for each in models if each.name == names[0]), None)
    if rows is None:
        raise NotComparable(f"It needs a {option('score')} to cut at its threshold.")
    rows = (rows.scored if measure.family == "stability" else None) or rows
    sample = rows.sample
    sample = replace(sample, models={k: m for k, m in sample.models.items() if k in names})
    for kind, label in places:
        if (part := dict(sample.parts(kind)).get(label)) is None:
            raise NotComparable("The split, group or fold that it names has no rows.")
        sample = part
    fuller = []
    for each in rows.fuller:
        with suppress(NotComparable):
            fuller.append(_narrowed([each], names, places, measure))
    return replace(rows, sample=sample, main_split=None, fuller=tuple(fuller), is_settled=True)


def _slot(measure: Measure, meaning: Meaning, rows: ModelRows) -> ClassOrAverage | None:
    """The class or average that is named."""
    task, average = rows.sample.task, meaning["average"]
    if len(labels := meaning.every("class")) > 1:
        raise NotComparable(f"Its name has several classes: {listed(labels)}.")
    if average and ClassOrAverage(average=average) in classes_and_averages(measure, task):
        return (
            None
            if average == "macro" and task.positive is None
            else ClassOrAverage(average=average)
        )
    if labels and (measure.summary.averages or task.positive is None):
        return ClassOrAverage(task.levels.index(labels[0]))
    if labels and measure.summary.of_event and labels[0] != task.positive_label:
        raise NotComparable(f"We give it for the positive class, {quoted(task.positive_label)}.")
    return None


def _over_folds(meaning: Meaning, measure: Measure, rows: ModelRows) -> list[str]:
    """What it may be of the folds' figures; "" stands for their rows pooled."""
    has_folds = "fold" in rows.sample.keys and not meaning["fold"]
    if (spread := meaning["spread"]) and not has_folds:
        may_be_its_name = spread == "se" and measure.name == "sensitivity"
        raise NotComparable(
            "It reads as a standard error, which we do not give.", not may_be_its_name
        )
    if spread:
        return [spread]
    if has_folds and meaning["folds"]:
        return ["", "count" if measure is row_count else "mean"]
    return [""]


def _require_figure(target: Target, meaning: Meaning) -> None:
    search, label = target.search, target.search.which and target.search.which.label
    if need := search.measure.lacks(search.known.variant.model):
        raise NotComparable(f"It needs {need}.")
    is_there = any(d.aspect == target.aspect and d.label == label for _, d in search.definitions)
    if target.aspect in ENDS and (meaning["method"] or not is_there):
        raise NotComparable(RESAMPLED, is_never=True)
    if not is_there:
        raise NotComparable("We have no such figure of this measure.")
