"""The tables of the main split: estimates, comparisons, thresholds and bands."""

import re
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._drawing import Series
from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._report.grid import (
    Entry,
    Forest,
    Grid,
    Heading,
    Line,
    number,
    of_figure,
    with_interval,
)
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Comparison

MOST_CLASS_ROWS = 20
MOST_PAIRS = 10
MOST_ACROSS = 6
_NO_INTERVAL = re.compile(r"^No interval: [^.]*\. ?")  # beside a p-value, it goes without saying

MOST_BANDS = 30
MOST_SPLITS_ACROSS = 6
_RULES = {"youden": "Youden's index", "f1": "Highest F1", "cost": "Lowest cost"}
_UNASKED = ("youden", "f1")
_NO_FIGURES = ("model", "rule", "threshold", "called_positive", "note")


def of_topic(view: Selection, place: str) -> list[Grid]:
    """What the task shows in a section, then the optional measures of that family, if computed."""
    shown, declared = view.shown(place), view.task.measures if view.task else {}
    families = {declared[row.measure].family for row in shown if row.measure in declared}
    optional = [
        row
        for name, row in view.examples.items()
        if name in declared and not declared[name].default and declared[name].family in families
        if not any(name in view.setup.shown.get(each, ()) for each in (place, "held_out"))
        if view.wants(name) or name not in view.setup.shown.get("extras", ())
    ]
    parts = [shown, optional] if len(shown + optional) > MOST_ACROSS else [shown + optional]
    return [_topic(view, each) for each in parts if each]


def _topic(view: Selection, measures: list[Estimate]) -> Grid:
    title = "Model" if len(view.setup.models) > 1 else ""
    grid = Grid(title, *map(view.heading, measures), css_class="stack tight")
    for model in view.listed_models:
        rows = (view.figure(model, each.measure) for each in measures)
        grid.add(view.named(model) or "Estimate", *map(of_figure, rows))
    best = view.best(1)[0]
    for test in filter(None, (view.figure(best, each.measure) for each in measures)):
        if test.info.is_p_value and (estimate_note := _NO_INTERVAL.sub("", test.note or "")):
            whose = f', for "{best}"' if view.named(best) else ""
            grid.remarks.append(f"{test.title}{whose}: {estimate_note}")
    return grid


def unchosen(view: Selection) -> list[str]:
    """The measures that rest on a threshold which nobody chose."""
    names = view.setup.about_task.get("at_threshold", ()) if view.setup.threshold_is_default else ()
    return [name for name in view.examples if name in names]


def figures(view: Selection, models: list[str], names: list[str], title: str) -> Grid:
    """Measures in rows, and for each model an estimate and its interval."""
    interval = Heading(f"{digits.percent(view.setup.conf_level)} interval", "text interval")
    pairs = [(Heading(view.named(model) or "Estimate", "model"), interval) for model in models]
    method = Heading("Interval by", "text method", is_minor=True)
    css_class = "figures compact" + " roomy" * (len(models) < 3)
    grid = Grid(title, *(each for pair in pairs for each in pair), method, css_class=css_class)
    for name in names:
        rows = [view.figure(model, name) for model in models]
        entries = [
            part
            for entry in map(of_figure, rows)
            for part in (
                Entry(entry.text or "n/a", shows=entry.shows),
                Entry(entry.aside, caution=entry.caution),
            )
        ]
        methods = ", ".join(distinct(filter(None, rows), "method"))
        grid.add(view.heading(view.examples[name]), *entries, methods)
    return grid


def all_figures(view: Selection, models: list[str]) -> list[Grid]:
    """A few models at a time. Figures at a threshold that nobody chose come last."""
    last, across = unchosen(view), 2 if len(models) == 4 or not view.setup.levels else 3
    parts = {
        "Measure": [
            name for name in view.examples if name not in (*last, *view.audience.leave_out)
        ],
        "At the default threshold": last if view.wants("default_threshold") else [],
    }
    return [
        figures(view, models[start : start + across], names, title)
        for title, names in parts.items()
        for start in range(0, len(models), across)
        if names
    ]


def notes(view: Selection) -> list[tuple[str, list[str]]]:
    """Each distinct note on those figures, with the measures that it is on."""
    about: dict[str, dict[str, None]] = {}
    for row in view.whole:
        note = (row.note or "").replace(row.caution or "", "").strip()  # the table has cautions
        is_shown = row.measure not in unchosen(view) or view.wants("default_threshold")
        if note and is_shown and row.model in view.listed_models and not row.info.is_p_value:
            which = row.average or (row.label if row.label != view.setup.positive else None)
            keys = ", ".join(filter(None, [view.named(row.model), which]))
            about.setdefault(note, {})[row.info.title + (f" ({keys})" if keys else "")] = None
    return [(note, list(titles)) for note, titles in about.items()]


def classes(view: Selection, model: str) -> Grid:
    """A row per class, the weakest when there are many, then the averages."""
    names = view.setup.shown.get("classes", [])
    columns = [
        {(row.label, row.average): row for row in where(view.whole, measure=name, model=model)}
        for name in names
    ]
    first = next((column for column in columns if column), {})
    labelled = [key for key in first if key[1] is None]
    weakest = sorted(labelled, key=lambda key: np.nan_to_num(first[key].estimate, nan=2))
    grid = Grid(view.named(model) or "Class", *map(view.title, names), css_class="stack")
    for key in first:
        label, average = key
        entries = [of_figure(column.get(key)) for column in columns]
        if key in weakest[:MOST_CLASS_ROWS]:
            grid.add(label or "", *entries)
        elif average and (view.setup.positive is None or average == "macro"):
            grid.add(f"{average.capitalize()} average", *entries, css_class="total")
    if len(labelled) > MOST_CLASS_ROWS:
        lowest = f"{MOST_CLASS_ROWS} with the lowest {first[weakest[0]].title.lower()}"
        grid.remarks.append(f"Of {len(labelled):,} classes, the {lowest} are listed.")
    return grid


def comparison_forest(view: Selection, measure: str, by_split: bool = False) -> Forest | None:
    pairs = where(view.evaluation.comparisons, measure=measure, group=None)
    pairs = pairs if by_split else where(pairs, split=view.split)
    if len(pairs) > MOST_PAIRS and not by_split:
        pairs = [pair for pair in pairs if view.best(1)[0] in (pair.model, pair.baseline)]
    lines = [
        Line(p.split if by_split and p.split else _minus(p), p.difference, p, Series("", 0))
        for p in pairs
        if p.model in view.listed_models and p.baseline in view.listed_models
    ]
    title = view.title(measure)
    return Forest(title, lines, 0.0, f"Difference in {mid_sentence(title)}") if lines else None


def _minus(pair: Comparison) -> str:
    return f"{pair.model} − {pair.baseline}"


def comparisons(view: Selection) -> list[Grid]:
    """By the measure that decides and, unless the models are many, by the other headlines.

    Two models are compared in each of several splits.
    """
    count, by_split = len(view.setup.models), view.has_periods and len(view.setup.models) == 2
    others = distinct(view.headlines, "measure") if count < 5 and not by_split else []
    grids = []
    for name in dict.fromkeys([view.setup.lead_measure or "", *others]):
        if forest := comparison_forest(view, name, by_split):
            side = "above" if view.setup.measures[name].better == "higher" else "below"
            favoured = (
                f"{side} 0 favours {forest.lines[0].row.model if count == 2 else 'the first'}"
            )
            grid = Grid(
                Heading(forest.title, "wide", _minus(forest.lines[0].row) if by_split else ""),
                Heading("Difference", aside=favoured),
                *(
                    Heading("", forest=forest),
                    Heading("p", "narrow"),
                    Heading("Adjusted p", "narrow"),
                ),
                css_class="forest slim",
            )
            for line in forest.lines:
                p_values = [line.row.p_value, *[line.row.p_adjusted] * (count > 2)]
                difference = with_interval(line.estimate, line.row, "test")
                grid.add(line.name, difference, Entry(whisker=line), *map(digits.p_value, p_values))
            grids.append(grid)
    return grids


def _of(view: Selection, model: str, title: str) -> str:
    return f"{title}: {model}" if view.named(model) else title


def at_thresholds(view: Selection) -> Grid:
    """At the thresholds that were chosen."""
    rows = [row for row in view.rows("at_thresholds") if row.model in view.listed_models]
    names = list(filter(view.wants, distinct(rows, "measure")))
    points: dict[tuple[str, float], dict[str, Entry]] = {}
    for row in rows:
        entry = with_interval(row.estimate, row)
        points.setdefault((row.model, row.threshold), {})[row.measure] = entry
    grid = Grid("Model", view.words("Threshold"), *map(view.title, names), css_class="stack")
    for (model, threshold), found in points.items():
        grid.add(
            view.named(model), view.cutoff(threshold, model), *(found.get(n, "") for n in names)
        )
    return grid


def tuned_thresholds(view: Selection, model: str) -> Grid:
    """The best by each rule and, for an only model, those that call a share of the rows.

    A rule that the user gave is always there.
    """
    names = [name for name in view.table("thresholds").columns if name not in _NO_FIGURES]
    names = [name for name in names if name not in view.audience.leave_out]
    title = _of(view, model, "Tuned for")
    note = Heading("Note", "text wrap")
    grid = Grid(title, view.words("Threshold"), *map(view.title, names), note, css_class="compact")

    def figures(row: Any) -> list[str]:
        values = (getattr(row, name, float("nan")) for name in names)
        return [number(row.threshold, lambda cut: view.cutoff(cut, model)), *map(number, values)]

    is_wanted = view.wants("tuned_thresholds")
    for row in view.rows("thresholds", model):
        if row.rule in _UNASKED and not is_wanted:
            continue
        rule = _RULES.get(row.rule) or row.rule.replace(">=", " ≥ ").capitalize()
        grid.add(rule, *figures(row), row.note or "")
    shares = [] if view.named(model) or not is_wanted else view.rows("operating_points", model)
    for row in shares[:: 1 if len(shares) < 6 else 2]:
        grid.add(
            f"Top {digits.share(row.called_positive)} of {view.words('rows')}",
            *figures(row),
            css_class="total",
        )
    return grid


def _observed(view: Selection) -> tuple[str, Heading]:
    return "Observed", Heading(f"{digits.percent(view.setup.conf_level)} interval", "text interval")


def _band(row: Any) -> list[str]:
    """What was predicted and observed, with the same decimals."""
    values = (row.predicted, row.observed)
    shown = (number(each, lambda v: digits.within(v, row.low, row.high)) for each in values)
    return [*shown, digits.span(row.low, row.high)]


def _at_most(grid: Grid) -> Grid:
    if len(grid) > MOST_BANDS:
        grid.remarks.append(f"{len(grid) - MOST_BANDS:,} more grades are not shown.")
    return grid.first(MOST_BANDS)


def _events_in_rows(view: Selection) -> str:
    """A subject may be in several grades, so these tables count its rows."""
    return view.words.fill("Rows with the {event}" if view.setup.subjects else "{Events}")


def grades(view: Selection, model: str) -> Grid:
    """Tenths are optional, since the calibration curve has them as its points."""
    column = view.setup.columns_of(model).get("grade")
    if not (column or view.wants("tenths_table")):
        return Grid()
    grid = Grid(
        " by ".join(
            filter(None, [view.named(model), column or view.words.fill("{Band} of the score")])
        ),
        *(view.words("Rows"), _events_in_rows(view), "Predicted", *_observed(view), "p"),
        css_class="compact bands",
    )
    for row in view.rows("grades", model, split=view.split):
        sizes = [digits.amount(row.n), number(row.events, digits.amount) or "withheld"]
        p_value = number(row.p_value, digits.p_value)
        is_off = bool(row.p_value < 1 - view.setup.conf_level)
        grid.add(row.grade, *sizes, *_band(row), Entry(p_value, css_class="marked" * is_off))
        grid.shows.append(f"figure|grades|{row.method}")
    return _at_most(grid)


def grades_by_split(view: Selection, model: str) -> Grid:
    """The observed rate of each grade in the development rows and the latest splits."""
    latest = view.held_out[1 - MOST_SPLITS_ACROSS :] if len(view.held_out) > 1 else []
    splits = [each for each in view.labels("split") if each in latest or each not in view.held_out]
    found: dict[str, dict[str, Entry]] = {}
    is_wanted = latest and view.wants("grades_by_split")
    for row in view.rows("grades", model) if is_wanted else ():
        is_off = row.p_value < 1 - view.setup.conf_level
        counts = f"{number(row.events, digits.amount) or 'withheld,'} of {digits.amount(row.n)}"
        entry = Entry(
            ("*" if is_off else "") + number(row.observed), counts, "marked" if is_off else ""
        )
        found.setdefault(row.grade, {})[row.split] = entry
    grid = Grid(_of(view, model, view.words("Observed rate")), *splits, css_class="compact stack")
    if any(entry.css_class for entries in found.values() for entry in entries.values()):
        grid.remarks.append("* The rate differs clearly from the predicted one.")
    for grade, entries in found.items():
        grid.add(grade, *(entries.get(split, "") for split in splits))
    return _at_most(grid)


def tenths(view: Selection, model: str) -> Grid:
    grid = Grid(
        _of(view, model, "Tenth of the prediction"),
        view.words("Rows"),
        "Weight",
        "Predicted",
        *_observed(view),
        css_class="compact bands",
    )
    for row in view.rows("tenths", model, split=view.split) if view.wants("tenths_table") else ():
        weight = digits.share(row.weight) if view.setup.weighted else ""
        grid.add(digits.amount(row.tenth), digits.amount(row.n), weight, *_band(row))
    return grid


def largest_errors(view: Selection, model: str) -> Grid:
    by = view.setup.columns.get("id")
    title = _of(view, model, "Largest errors" + (f", by {by}" if by else ""))
    grid = Grid(title, "Observed", "Predicted", "Error", css_class="compact")
    for row in view.rows("largest_errors", model)[: 5 if view.named(model) else 10]:
        grid.add(row.row, *map(digits.figure, (row.truth, row.predicted, row.error)))
    return grid
