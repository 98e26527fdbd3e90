"""The tables that set parts of the rows side by side: splits and groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._phrases import capitalised, counted
from rbridge_metrics._report.centres import lines_of_mean, mean_cell, prediction_cell
from rbridge_metrics._report.forest import Forest, Line
from rbridge_metrics._report.grid import (
    DASH,
    MODEL,
    Entry,
    Grid,
    Heading,
    Shown,
    number,
    with_interval,
)
from rbridge_metrics._report.lights import marked_if_missed
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import group_value
from rbridge_metrics._results.selecting import groups_compared
from rbridge_metrics._sentences import say

_MOST_LINES = 50
_MOST_MEASURES = 6  # side by side
_MOST_BESIDE_A_FOREST = 2  # measures; more make it narrow
_MOST_CHANGES = 4  # of more splits, a short report has only the main and the last failing ones


def size_headings(view: Selection) -> list[Heading]:
    """Return the headings of a size. If a subject's outcomes vary, only its rows give a rate."""
    units = "Rows" if view.setup.outcomes_vary else view.words(capitalised(view.unit) + "s")
    return [Heading(units, "count"), Heading(view.words("Events"), "count")]


def size_cells(view: Selection, split: str | None, group: str | None = None) -> list[str]:
    if view.setup.sizes_differ:  # then each figure gives its own
        return ["", ""]
    size = view.size(split, group)
    if view.setup.outcomes_vary:
        return [digits.amount(size.rows), number(view.rows_with_event(split, group), digits.amount)]
    return [digits.amount(size.units), number(size.events, digits.amount)]


def forest(
    view: Selection, key: str, labels: list[str], models: list[str], measure: str
) -> Forest | None:
    """Return a measure's figure in each part. `key` is `split`, `group` or `fold`.

    Where the lines would be too many, only the best model is shown, and then only the lowest and
    the highest groups or folds.
    """
    if len(labels) * len(models) > _MOST_LINES and len(models) > 1:
        models = [view.best_model]
    lines = []
    for label in labels:
        for model in models:
            figure = _figure_of_part(view, model, measure, key, label)
            if figure:
                overall = view.estimate(model, measure) if key == "group" else np.nan
                series = view.series(model)
                lines.append(Line(label, figure.estimate, figure, series, reference=overall))
    if not lines:
        return None
    if len(lines) > _MOST_LINES and key != "split":
        lines.sort(key=lambda line: np.nan_to_num(line.estimate))
        lines = lines[: _MOST_LINES // 2] + lines[-_MOST_LINES // 2 :]

    if key == "group" and view.setup.centres:
        centres = [line for line in lines if line.name in view.setup.centres]
        others = [line for line in lines if line.name not in view.setup.centres]
        means = lines_of_mean(view, models, measure) if centres else []
        lines = [*centres, *means, *others]
    if key == "group":
        lines += _overall_lines(view, models, measure)
    # One model's splits are set against the baseline, and its other parts against the whole.
    of_reference = {"split": view.setup.splits.reference} if key == "split" else {}
    reference = view.figure(models[0], measure, **of_reference) if len(models) == 1 else None
    return Forest(view.heading(lines[0].row), lines, reference.estimate if reference else np.nan)


def _overall_lines(view: Selection, models: list[str], measure: str) -> Iterator[Line]:
    """Yield each model's figure for all the groups together."""
    for model in models:
        if figure := view.figure(model, measure):
            name, estimate = f"All {view.words(view.unit + 's')}", figure.estimate
            yield Line(
                name, estimate, figure, view.series(model), kind="overall", reference=estimate
            )


def _figure_of_part(
    view: Selection, model: str, measure: str, key: str, label: str
) -> Estimate | None:
    """Return a part's figure. A split or group without outcomes gets NaN, and keeps its line."""
    if key == "fold":
        return view.figure(model, measure, scope="fold", fold=label)
    figure = view.figure(model, measure, **{key: label})
    overall = view.figure(model, measure)
    if figure or overall is None:
        return figure
    absent = Key.of(overall)
    absent = absent._replace(split=label) if key == "split" else absent._replace(group=label)
    if absent.group is not None and view.setup.roster.entry(absent.split, absent.group) is None:
        return None
    return Estimate(**absent._asdict(), info=overall.info, n=0, estimate=np.nan)


def _by_part(view: Selection, title: str, key: str, lead: Forest, others: list[Estimate]) -> Grid:
    """Return a forest's lines with their sizes, and with other measures beside them."""
    is_of_splits = key == "split"  # they have a chart of their own, and so need no whiskers
    grid = Grid(
        title,
        *size_headings(view),
        MODEL,
        lead.title,
        Heading("", forest=replace(lead, is_narrow=len(others) > _MOST_BESIDE_A_FOREST)),
        *map(view.heading, others),
        css_class="stack places slim" if is_of_splits else "forest places",
    )
    models = distinct([line.row for line in lead.lines], "model")
    previous = None
    for line in lead.lines:
        model = line.row.model
        about_part = _about_part(view, title, key, line) if line.name != previous else ["", "", ""]
        of_lead, *beside = (
            _cell(view, key, line, example.measure) for example in (line.row, *others)
        )
        is_set_off = line.name in view.setup.splits.baseline or view.is_all_held_out(line.name)
        grid.add(
            *about_part,
            model if len(models) > 1 else "",
            of_lead,
            Entry() if is_of_splits else Entry(whisker=line),
            *beside,
            css_class="total" if (is_of_splits and is_set_off) or line.kind != "estimate" else "",
        )
        previous = line.name

    if len(models) == 1 and view.named(models[0]) and not is_of_splits:
        grid.remarks.append(say("table.of_one_model", model=models[0]))
    return grid


def _about_part(view: Selection, title: str, key: str, line: Line) -> list[Entry | str]:
    """Return the name of a line's part, with its size and its events."""
    if line.kind == "overall":
        return [line.name, *_sizes_with_rows(view, view.split, None)]
    if line.kind != "estimate":
        return [line.name, "", ""]
    if key == "split":
        return [view.split_label(line.name), *size_cells(view, line.row.split)]
    name = group_value(line.name, title, view.setup)
    return [name, *_sizes_with_rows(view, line.row.split, line.row.group)]


def _sizes_with_rows(view: Selection, split: str | None, group: str | None) -> list[Entry | str]:
    """Return a group's size and events. It has both its subjects and their rows."""
    units, events = size_cells(view, split, group)
    if not units or view.unit != "subject":
        return [units, events]
    size = view.size(split, group)
    if view.setup.outcomes_vary:
        return [Entry(units, counted(size.units, view.words("subject"))), events]
    return [Entry(units, counted(size.rows, "row")), events]


def _cell(view: Selection, key: str, line: Line, measure: str) -> Entry:
    """Return what a line has of one measure."""
    model = line.row.model
    if line.kind == "mean":
        return mean_cell(view, model, measure)
    if line.kind == "prediction":
        return prediction_cell(view, model, measure)
    if line.kind == "estimate" and (key == "group" or view.figure(model, measure, split=line.name)):
        figure = _figure_of_part(view, model, measure, key, line.name)
        if figure:
            return marked_if_missed(view, figure)
    if measure == line.row.measure:
        return view.entry(line.row)
    if line.kind == "overall":
        return view.cell(model, measure)
    return view.cell(model, measure, **{key: line.name})


def splits(view: Selection, models: list[str]) -> Grid | None:
    """Return the headlines in each split, those against the baseline, and some with gates."""
    labels = view.labels("split")
    if len(labels) < 2:
        return None
    first, *others = view.headlines
    others += [example for example in view.shown("held_out") if example not in view.headlines]
    gated = view.gated_besides([first, *others], where(view.evaluation.gates, group=None))
    others += gated[: max(_MOST_MEASURES - 1 - len(others), 1)]
    together = [HELD_OUT] if view.setup.splits.pooled else []
    lead = forest(view, "split", [*labels, *together], models, first.measure)
    if lead is None:
        return None
    grid = _by_part(view, view.words("Split"), "split", lead, others)
    return view.captioned(grid, "splits", "" if models[1:] else models[0], is_of_one_split=False)


def split_differences(view: Selection) -> Grid:
    """Return how each headline figure changes from the baseline to each other split."""
    grid = view.over_horizons(_split_differences)
    return view.captioned(grid, "split_differences", baseline=view.setup.splits.reference)


def _split_differences(view: Selection) -> Grid:
    changes = {(row.model, row.split, row.measure): row for row in view.rows("split_differences")}
    gated = view.gated_besides(view.headlines, view.missed_and_compared)
    names = distinct([*view.headlines, *gated[:1]], "measure")
    grid = Grid(
        "Difference",
        MODEL,
        *(view.heading(view.examples[name]) for name in names),
        css_class="stack",
    )
    grid.shows.append(Shown("exhibit", "split_differences"))
    if view.setup.subjects:
        grid.remarks.append(view.say("table.unpaired"))

    splits, labels = view.setup.splits, view.held_out
    if len(labels) > _MOST_CHANGES and not view.is_in_full:
        gates = view.evaluation.gates
        failing = distinct(where(gates, light="red") or where(gates, light="amber"), "split")
        last_failing = [label for label in labels if label in failing][-_MOST_CHANGES:]
        wanted = {view.split, splits.default, *last_failing}
        shown = [label for label in labels if label in wanted]
        if len(shown) < len(labels):
            grid.remarks.append(view.say("table.some_changes", shown=len(shown), count=len(labels)))
        labels = shown
    for split in [*labels, HELD_OUT] if splits.pooled else labels:
        for model in view.detailed_models:
            rows = [changes.get((model, split, name)) for name in names]
            if any(rows):
                lacking = Entry(DASH, reason=say("table.no_change"))
                entries = [
                    with_interval(row.difference, row, "change") if row else lacking for row in rows
                ]
                name = f"{view.split_label(split)} − {splits.reference}"
                grid.add(name, view.named(model), *entries)
    return grid


def groups(view: Selection) -> Iterator[Grid]:
    """Yield a table for each column of groups, at each horizon."""
    for column in view.setup.groups:
        yield from filter(None, (_groups_of(at_horizon, column) for at_horizon in view.by_horizon))


def _groups_of(view: Selection, column: str) -> Grid | None:
    """Return the table of one column's groups. Its last rows test whether they differ."""
    if not view.examples:
        return None
    first, *others = view.group_measures
    labels = view.setup.groups[column]
    lead = forest(view, "group", labels, view.detailed_models, first.measure)
    if lead is None:
        return None
    grid = _by_part(view, column, "group", lead, others)
    _add_tests(grid, view, column, models=distinct([line.row for line in lead.lines], "model"))
    in_groups = sum(view.size(view.split, label).units for label in labels)
    if view.unit == "subject" and in_groups > view.size(view.split).units:
        grid.remarks.append(view.say("table.in_several_groups"))
    if len(labels) > _MOST_LINES:
        grid.remarks.append(say("table.some_groups", count=len(labels), half=_MOST_LINES // 2))
    return view.captioned(grid, "groups", column=column)


def _add_tests(grid: Grid, view: Selection, column: str, models: list[str]) -> None:
    """Add each model's tests. One that lacks a group, which has no interval, says so."""
    compared = groups_compared(view.results.figures, view.setup)
    count = sum(bool(view.size(view.split, group).rows) for group in view.setup.groups[column])
    for model in models:
        tests = {row.measure: row for row in view.rows("group_tests", model, by=column)}
        entries = []
        for example in view.group_measures:
            test = tests.get(example.measure)
            figures = compared.get((model, column, example.measure), [])
            tested = len(figures)
            caution = say("table.test_in_doubt") if distinct(figures, "caution") else None
            lacking = (
                say("table.groups_tested", tested=tested, count=count) if tested < count else ""
            )
            entries.append(
                Entry(digits.p_clause(test.p_value), lacking, caution=caution)
                if test and test.p_value >= 0
                else Entry(DASH, reason=view.say("table.no_test"))
            )
        if not all(entry.is_empty for entry in entries):
            name = model if len(models) > 1 else ""
            is_first = Shown("exhibit", "group_tests") not in grid.shows
            grid.add(
                view.words.fill("Do {groups} differ?") if is_first else "",
                "",
                "",
                name,
                entries[0],
                "",
                *entries[1:],
                css_class="total",
            )
            grid.shows.append(Shown("exhibit", "group_tests"))
