"""Figures across splits, groups and folds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._report.forest import Forest, Line
from rbridge_metrics._report.grid import Entry, Grid, Heading, number, of_figure, with_interval
from rbridge_metrics._report.selection import Selection

MOST_LINES = 50
MOST_FOLDS = 10
_SIZES = Heading("Rows", "count"), Heading("Events", "count")


def _sizes(view: Selection, row: Figure) -> list[str]:
    return [digits.amount(row.n), number(view.events(row.split, row.group), digits.amount)]


def _absent(view: Selection, model: str, measure: str, split: str) -> Figure | None:
    """A split keeps its line when it has no outcomes, and so no such figure."""
    if (like := view.figure(model, measure)) is None:
        return None
    n = next((row.n for row in where(view.main, model=model, split=split)), 0)
    return Figure(model, split, *like[2:8], like.about, n, np.nan, np.nan, np.nan, None, None, None)


def forest(
    view: Selection, key: str, labels: list[str], models: list[str], measure: str | None
) -> Forest | None:
    """A figure in each place; of many groups or folds, the lowest and the highest."""
    scope = "fold" if key == "fold" else "pooled"
    models = models if len(labels) * len(models) <= MOST_LINES or len(models) == 1 else view.best(1)
    lines = [
        Line(label, row.estimate, row, view.series(model))
        for label in labels
        for model in models
        if (row := view.figure(model, measure or "", scope=scope, **{key: label}))
        or (key == "split" and (row := _absent(view, model, measure or "", label)))
    ]
    if len(lines) > MOST_LINES and key != "split":
        lines.sort(key=lambda line: np.nan_to_num(line.estimate))
        lines = lines[: MOST_LINES // 2] + lines[-MOST_LINES // 2 :]
    if not lines:
        return None
    base = {"split": view.setup.splits.reference} if key == "split" else {}
    overall = view.figure(models[0], measure or "", **base) if len(models) == 1 else None
    return Forest(lines[0].row.title, lines, overall.estimate if overall else np.nan)


def _by_place(
    view: Selection, title: str, key: str, found: Forest, others: list[Figure], drawn: bool = True
) -> Grid:
    """A forest's lines with their sizes, and other figures beside them."""
    grid = Grid(
        title,
        *_SIZES,
        Heading("Model", "text wrap"),
        found.title,
        Heading("", forest=found),
        *(row.title for row in others),
        look="forest places" if drawn else "stack places",
    )
    several, previous = len({line.row.model for line in found.lines}) > 1, None
    for line in found.lines:
        row, is_first = line.row, line.name != previous
        name = line.name.removeprefix(f"{title}=") if len(view.setup.groups) > 1 else line.name
        is_pending = key == "split" and name in view.setup.splits.pending
        figure = Entry("pending", "no outcomes yet") if is_pending else of_figure(row)
        grid.add(
            *([name, *_sizes(view, row)] if is_first else ["", "", ""]),
            *(row.model if several else "", figure, Entry(whisker=line if drawn else None)),
            *(of_figure(view.figure(row.model, o.measure, **{key: line.name})) for o in others),
            look="total" if key == "split" and line.name in view.setup.splits.baseline else "",
        )
        previous = line.name
    if not several and view.named(found.lines[0].row.model):
        grid.remarks.append(f'These figures are for "{found.lines[0].row.model}".')
    return grid


def splits(view: Selection, models: list[str], labels: list[str] | None = None) -> Grid | None:
    """The headlines in each split, and what sets a split against the development rows."""
    labels = view.labels("split") if labels is None else labels
    first, *others = view.shown("headlines", "held_out") or view.headlines
    found = forest(view, "split", labels, models, first.measure) if len(labels) > 1 else None
    return _by_place(view, "Split", "split", found, others, drawn=False) if found else None


def trend(view: Selection) -> Grid | None:
    """The figure that decides in each split, beside its difference from the development rows."""
    lead = view.setup.lead_measure
    found = forest(view, "split", view.labels("split"), view.detailed_models, lead)
    if found is None or len(view.held_out) < 2:
        return None
    return _by_place(view, "Trend", "split", found, view.shown("held_out"))


def split_differences(view: Selection) -> Grid:
    rows = {(r.model, r.split, r.measure): r for r in view.rows("split_differences")}
    names = [row.measure for row in view.shown("headlines", "groups")]
    grid = Grid("Difference", Heading("Model", "text wrap"), *map(view.title, names), look="stack")
    for split in view.held_out:
        for model in view.detailed_models:
            found = [rows.get((model, split, name)) for name in names]
            if any(found):
                entries = [with_interval(r.difference, r) if r else Entry() for r in found]
                label = f"{split} − {view.setup.splits.reference}"
                grid.add(label, view.named(model), *entries)
    return grid


def groups(view: Selection) -> Iterator[Grid]:
    """For each `by` column. The last rows test whether its groups differ."""
    lead = view.setup.lead_measure or view.headlines[0].measure
    usual = view.shown("groups") or view.headlines
    others = [row for row in usual if row.measure != lead and not row.about.is_p_value][:3]
    for column, labels in view.setup.groups.items():
        if not (found := forest(view, "group", labels, view.detailed_models, lead)):
            continue
        models = list(dict.fromkeys(line.row.model for line in found.lines))
        grid = _by_place(view, column, "group", found, others)
        for model in models:
            tests = {r.measure: r.p_value for r in view.rows("group_tests", model, by=column)}
            first, *rest = (
                number(tests.get(name, np.nan), digits.p_clause)
                for name in (lead, *(row.measure for row in others))
            )
            if first or any(rest):
                name = model if len(models) > 1 else ""
                grid.add("Do they differ?", "", "", name, first, "", *rest, look="total")
        if len(labels) > MOST_LINES:
            half = MOST_LINES // 2
            grid.remarks.append(
                f"Of {len(labels):,} groups, the {half} lowest and {half} highest are shown."
            )
        yield grid


def folds(view: Selection, model: str) -> Grid:
    labels, measures = view.labels("fold"), view.shown("headlines", "folds") or view.headlines
    grid = Grid(view.named(model) or "Fold", *(row.title for row in measures), look="even compact")

    def add(title: str, look: str = "", **place: Any) -> None:
        found = (view.figure(model, row.measure, **place) for row in measures)
        grid.add(title, *(digits.figure(row.estimate) if row else "" for row in found), look=look)

    for label in labels if len(labels) <= MOST_FOLDS else ():
        add(label, fold=label, scope="fold")
    if labels:
        add("Mean of folds", "total", scope="fold_mean")
        add("Pooled", "total")
    if len(labels) > MOST_FOLDS:
        grid.remarks.append(f"The JSON has each of the {len(labels):,} folds.")
    return grid
