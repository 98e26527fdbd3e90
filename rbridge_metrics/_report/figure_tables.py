"""The tables of the main split's estimates: by topic, all together, and by class."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._report.grid import Entry, Grid, Heading, interval_heading, number, of_figure
from rbridge_metrics._report.lights import marked_if_missed
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say

_MOST_ACROSS = 6  # measures


def of_topic(view: Selection, topic: str) -> list[Grid]:
    """Return the tables of a section: the task's measures, then optional ones of their families."""
    shown = view.shown(topic)
    optional = _optional_beside(view, shown, topic)
    are_too_many = len(shown) + len(optional) > _MOST_ACROSS
    grids = [
        view.captioned(view.over_horizons(partial(_side_by_side, measures=measures)), topic)
        for measures in ((shown, optional) if are_too_many else (shown + optional,))
        if measures
    ]
    for later in grids[1:]:
        later.caption = say("table_caption.further", caption=later.caption)
    return grids


def _optional_beside(view: Selection, shown: list[Estimate], topic: str) -> list[Estimate]:
    """Return the measures of the same families that were asked for, and have no other place."""
    declared = view.task.measures if view.task else {}
    families = {declared[row.measure].family for row in shown if row.measure in declared}
    by_topic = view.setup.shown
    placed = {*by_topic.get(topic, ()), *by_topic.get("held_out", ())}
    optional = []
    for name, example in view.examples.items():
        measure = declared.get(name)
        if measure is None or measure.default or measure.family not in families or name in placed:
            continue
        if view.wants(name) or name not in by_topic.get("extras", ()):
            optional.append(example)
    return optional


def _marked_cell(view: Selection, model: str, measure: str) -> Entry:
    figure = view.figure(model, measure)
    return marked_if_missed(view, figure) if figure else view.cell(model, measure)


def _side_by_side(view: Selection, measures: list[Estimate]) -> Grid:
    """Return a table with a column for each measure and a row for each model."""
    title = "Model" if len(view.setup.models) > 1 else ""
    unnamed = "" if view.setup.horizons else "Estimate"
    grid = Grid(title, *map(view.heading, measures), css_class="stack tight")
    for model in view.listed_models:
        entries = [_marked_cell(view, model, example.measure) for example in measures]
        grid.add(view.named(model) or unnamed, *entries)
    for example in measures:
        test = view.figure(view.best_model, example.measure)
        note = _note_on_test(view, test) if test and test.info.is_p_value else ""
        if note:
            model = view.named(view.best_model)
            grid.remarks.append(
                say("table.note_on_test", title=example.title, model=model, note=note)
            )
    if where(measures, measure="ici"):
        grid.remarks += _about_unlike_curves(view)
        figures = filter(None, (view.figure(model, "ici") for model in view.listed_models))
        if by_chance := where(figures, may_be_chance=True):
            remark = say(
                "table.ici_by_chance",
                models=distinct(by_chance, "model") if view.setup.models[1:] else [],
                has_e90=bool(where(measures, measure="e90")),
                has_limit_at_estimate=any(figure.low == figure.estimate for figure in by_chance),
            )
            grid.remarks.append(remark)
    return grid


def _about_unlike_curves(view: Selection) -> Iterator[str]:
    """Yield a remark if some model's curve is stiffer, since that flatters its distances."""
    knots = {
        model: len(view.rows("calibration_knots", model))
        for model in view.listed_models
        if not np.isnan(view.estimate(model, "ici"))
    }
    if stiffer := [model for model, count in knots.items() if count < max(knots.values())]:
        yield say("table.unlike_curves", models=stiffer)


def _note_on_test(view: Selection, test: Estimate) -> str:
    """Return a p-value's note, less the opening on its lack of an interval, which is obvious."""
    declared = view.task.measures.get(test.measure) if view.task else None
    obvious = say("no_interval.of_measure", reason=declared.why_no_interval) if declared else ""
    return (test.note or "").removeprefix(obvious).strip()


def _at_default_threshold(view: Selection) -> list[str]:
    """Return the measures that rest on a threshold which nobody chose."""
    if not view.setup.threshold_is_default:
        return []
    at_threshold = view.setup.about_task.get("at_threshold", ())
    return [name for name in view.examples if name in at_threshold]


def _hidden(view: Selection) -> list[str]:
    """Return the measures at a default threshold that are neither wanted nor have a gate."""
    if view.wants("default_threshold"):
        return []
    gated = distinct(view.evaluation.gates, "measure")
    return [name for name in _at_default_threshold(view) if name not in gated]


def all_figures(view: Selection, models: list[str]) -> list[Grid]:
    """Return every figure, for one horizon and a few models at a time."""
    return [grid for at_horizon in view.by_horizon for grid in _at_one_horizon(at_horizon, models)]


def _at_one_horizon(view: Selection, models: list[str]) -> list[Grid]:
    """Return the tables of one horizon. Figures at a default threshold come last."""
    at_default = _at_default_threshold(view)
    hidden = _hidden(view)
    unlisted = {*at_default, *view.audience.leave_out}
    names_by_title = {
        f"At {view.horizon_name}" if view.horizon_name else "Measure": [
            name for name in view.examples if name not in unlisted
        ],
        "At the default threshold": [name for name in at_default if name not in hidden],
    }
    # The figures of a regression are wider, and four models look best as two pairs.
    across = 2 if len(models) == 4 or not view.setup.levels else 3
    return [
        _figures(view, models[start : start + across], names, title)
        for title, names in names_by_title.items()
        if names
        for start in range(0, len(models), across)
    ]


def _figures(view: Selection, models: list[str], names: list[str], title: str) -> Grid:
    """Return a table with a row for each measure, and each model's estimate and interval."""
    headings = []
    for model in models:
        headings.append(Heading(view.named(model) or "Estimate", "model"))
        headings.append(interval_heading(view.setup.conf_level))
    headings.append(Heading("Interval by", "text method", is_minor=True))
    css_class = "figures compact roomy" if len(models) < 3 else "figures compact"
    grid = Grid(title, *headings, css_class=css_class)
    for name in names:
        figures = [view.figure(model, name) for model in models]
        if not any(figures):
            continue
        entries = []
        for model, figure in zip(models, figures, strict=True):
            entry = of_figure(figure) if figure else view.cell(model, name)
            entries.append(Entry(entry.text, shows=entry.shows, reason=entry.reason))
            entries.append(Entry(entry.aside, caution=entry.caution))
        methods = distinct(filter(None, figures), "method")
        grid.add(view.heading(view.examples[name]), *entries, ", ".join(methods))
    is_at_default = names[0] in _at_default_threshold(view)
    return view.captioned(grid, "figures", is_at_default=is_at_default)


def notes(view: Selection) -> list[tuple[str, list[str]]]:
    """Return each distinct note on the figures of `all_figures`, with the titles that it is on."""
    hidden = _hidden(view)
    titles_by_note: dict[str, list[str]] = {}
    for figure in (figure for at_horizon in view.by_horizon for figure in at_horizon.whole):
        if figure.measure in hidden or figure.model not in view.listed_models:
            continue
        # A note opens with the figure's caution, which the table has as a footnote.
        note = (figure.note or "").removeprefix(figure.caution or "").strip()
        if note and (np.isnan(figure.estimate) or not figure.info.is_p_value):
            titles_by_note.setdefault(note, []).append(_title_in_full(view, figure))
    return [(note, list(dict.fromkeys(titles))) for note, titles in titles_by_note.items()]


def _title_in_full(view: Selection, figure: Estimate) -> str:
    """Return a figure's title, with its model and its class or average where there is a choice."""
    label = None if figure.label == view.setup.positive else figure.label
    horizon = view.duration(figure.horizon) if view.setup.horizons and figure.horizon else None
    parts = (view.named(figure.model), figure.average or label, horizon)
    qualifiers = [text for text in parts if text]
    return f"{figure.info.title} ({', '.join(qualifiers)})" if qualifiers else figure.info.title


def missing_information(view: Selection) -> Grid:
    """Return the share of each headline's information that the missing values took away."""

    def at_horizon(view_at: Selection) -> Grid:
        grid = Grid("Model", *map(view.heading, view.headlines), css_class="compact")
        for model in view.listed_models:
            figures = (view_at.figure(model, example.measure) for example in view.headlines)
            shares = (figure.missing_information if figure else np.nan for figure in figures)
            name = view.named(model) or ("" if view.setup.horizons else "Missing information")
            grid.add(name, *(number(share, "{:.0%}".format) for share in shares))
        return grid

    return view.captioned(view.over_horizons(at_horizon), "missing_information")
