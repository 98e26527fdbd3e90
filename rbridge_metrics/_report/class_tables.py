"""The tables of each class against the rest, and the classes that are mistaken for each other."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._report.filters import shortened
from rbridge_metrics._report.grid import DASH, Entry, Grid, Heading
from rbridge_metrics._report.lights import marked_if_missed
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say

_MOST_CLASS_ROWS = 20
_MOST_ON_PAGE_ONE = 5  # classes, or pairs of them
_LONGEST_LABEL = 30


def classes(view: Selection, model: str) -> Grid:
    """Return a row for each class, or for the weakest of many, and then the averages."""
    names = view.setup.shown.get("classes", [])
    columns = [
        {(row.label, row.average): row for row in where(view.whole, measure=name, model=model)}
        for name in names
    ]
    leading = next((list(column.values()) for column in columns if column), [])
    weakest = _weakest_first(leading)
    listed_labels = distinct(weakest[:_MOST_CLASS_ROWS], "label")
    calls = _calls_by_class(view, model)

    grid = Grid(
        "Class",
        _size_heading(view),
        *map(view.title, names),
        css_class="stack",
    )
    for row in leading:
        figures = [column.get((row.label, row.average)) for column in columns]
        entries = [
            marked_if_missed(view, figure)
            if figure
            else Entry(DASH, reason=say("table.no_average"))
            for figure in figures
        ]
        if row.label in listed_labels:
            grid.add(row.label or "", _size(calls, row.label), *entries)
        elif row.average and (view.setup.positive is None or row.average == "macro"):
            grid.add(f"{row.average.capitalize()} average", "", *entries, css_class="total")
    if len(weakest) > _MOST_CLASS_ROWS:
        count, title = len(weakest), weakest[0].title
        grid.remarks.append(
            say("table.some_classes", count=count, shown=_MOST_CLASS_ROWS, title=title)
        )
    return view.captioned(grid, "classes", model)


def weakest_classes(view: Selection, model: str) -> Grid:
    """Return the few classes that are found least often, and what each is most often taken for."""
    figures = _weakest_first(where(view.whole, measure="sensitivity", model=model))
    calls = _calls_by_class(view, model)
    grid = Grid(
        "Class",
        _size_heading(view),
        view.title("sensitivity"),
        Heading("Most often taken for", "text wrap"),
        css_class="stack tight slim",
    )
    imperfect = [figure for figure in figures if figure.estimate < 1]
    for figure in imperfect[:_MOST_ON_PAGE_ONE]:
        taken_for = _most_often_taken_for(figure.label, calls[figure.label])
        name = shortened(figure.label or "", _LONGEST_LABEL)
        grid.add(name, _size(calls, figure.label), marked_if_missed(view, figure), taken_for)
    if confusions := commonest_confusions(view, model):
        grid.remarks.append(confusions)
    return view.captioned(grid, "weakest", model, shown=len(grid), count=len(figures))


def _most_often_taken_for(truth: str | None, calls: Counter[Any]) -> str:
    """Return the commonest wrong call of a class with its count, and any that are as common."""
    mistakes = {label: count for label, count in calls.items() if label != truth}
    most = max(mistakes.values(), default=0)
    labels = [
        shortened(label, _LONGEST_LABEL) for label, count in mistakes.items() if count == most
    ]
    return say("table.taken_for", labels=labels, count=digits.amount(most))


def classes_in_charts(view: Selection, models: list[str]) -> str:
    """Return the sentence on which classes have curves, unless they all do."""
    count, are_weakest = 0, True
    for model in models:
        drawn = distinct(view.rows("curves", model), "label")
        figures = where(view.whole, measure="sensitivity", model=model, average=None)
        highest = max((row.estimate for row in figures if row.label in drawn), default=np.nan)
        others = [row.estimate for row in figures if row.label not in drawn]
        # An evaluation that an earlier release saved has the commonest classes.
        are_weakest &= bool(figures) and not any(other < highest for other in others)
        count = max(count, len(drawn))
    if count in (0, len(view.setup.levels)):
        return ""
    total = len(view.setup.levels)
    return say("caption.some_classes", shown=count, count=total, are_weakest=are_weakest)


def commonest_confusions(view: Selection, model: str) -> str:
    """Return the sentence on the mistakes that are made most often, if there are any."""
    every = view.rows("confused_pairs", model)
    pairs, rest = every[:_MOST_ON_PAGE_ONE], every[_MOST_ON_PAGE_ONE:]
    mistakes = [
        {"truth": pair.truth, "predicted": pair.predicted, "count": digits.amount(pair.count)}
        for pair in pairs
    ]
    if not pairs:
        return ""
    has_ties = bool(rest) and rest[0].count == pairs[-1].count
    return say("table.confusions", mistakes=mistakes, model=view.named(model), has_ties=has_ties)


def _weakest_first(figures: list[Estimate]) -> list[Estimate]:
    """Return the classes' own figures in rising order, with any that are undefined last."""
    of_classes = where(figures, average=None)
    return sorted(of_classes, key=lambda row: np.nan_to_num(row.estimate, nan=np.inf))


def _calls_by_class(view: Selection, model: str) -> dict[str | None, Counter[Any]]:
    """Return how often each observed class was predicted as each class."""
    calls = defaultdict[str | None, Counter[Any]](Counter)
    for cell in view.rows("confusion", model, split=view.split):
        calls[cell.truth][cell.predicted] += cell.count
    return calls


def _size_heading(view: Selection) -> Heading:
    return Heading(view.words("Rows"), "count", aside="weighted" if view.setup.weighted else "")


def _size(calls: dict[str | None, Counter[Any]], label: str | None) -> str:
    return digits.amount(calls[label].total()) if any(calls.values()) else ""
