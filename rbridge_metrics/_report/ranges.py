"""What stands for a main table that does not fit page one: each figure's range over its parts."""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._report.change_tables import change_of
from rbridge_metrics._report.difference_rows import JudgedDifferences, has_a_row
from rbridge_metrics._report.grid import Entry, Grid, Heading, Shown
from rbridge_metrics._report.lights import in_gravest_light
from rbridge_metrics._report.overview import Overview, Part, to_three_decimals
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say

_MOST_SUMMARISED = 12  # measures
_MOST_ON_ONE_LINE = 3  # models, whose cells then have room for a total and a flag beside the range


def summarised(overview: Overview) -> Grid:
    """Return the table, which has first the measures that miss a requirement if not all fit."""
    view = overview.view
    splits = [view.split]
    if view.has_periods:
        splits = [
            label for label in view.setup.splits.held_out if label not in view.setup.splits.pending
        ]
    parts = [Part(at_horizon, split) for split in splits for at_horizon in view.at_every_horizon]
    missed = [pair.condition.measure for pair in overview.gates.judged if pair.gate.met is False]
    kept = sorted(overview.measures, key=lambda row: row.measure not in missed)[:_MOST_SUMMARISED]

    headings = (Heading(view.named(model) or "Estimate") for model in overview.models)
    css_class = "overview periods ranges"
    if len(overview.models) <= _MOST_ON_ONE_LINE:
        css_class += " on-one-line"
    if len(parts) == 1:
        css_class += " bracketed"
    grid = Grid("Measure", *headings, css_class=css_class)
    for example in filter(kept.__contains__, overview.measures):
        cells = [_range(overview, parts, model, example.measure) for model in overview.models]
        grid.add(view.heading(example), *cells)
        if len(parts) == 1:
            _add_difference(grid, overview, example)
    if _has_totals(overview):
        grid.remarks.append(view.say("table.the_total"))
    grid.remarks += overview.models_left_out()
    grid.remarks += _change_in_lead(overview)
    if len(kept) < len(overview.measures):
        grid.remarks.append(
            say("table.some_measures", shown=len(kept), count=len(overview.measures))
        )
    return view.captioned(
        grid,
        "summarised",
        splits=len(splits),
        horizons=len(view.at_every_horizon),
        is_of_one_split=not view.has_periods,
    )


def _add_difference(grid: Grid, overview: Overview, example: Estimate) -> None:
    """Add a row for the models' differences in a measure, if those have a gate."""
    view = overview.view
    differences = JudgedDifferences(view, view.split)
    if differences.models_judged_by([example.measure]):
        baseline = differences.baseline
        cells = [
            Entry("0") if model == baseline else differences.cell(model, example.measure)
            for model in overview.models
        ]
        name = say("table.minus_baseline", title=view.heading(example), baseline=baseline)
        grid.add(name, *cells, css_class="total")


def _change_in_lead(overview: Overview) -> Iterator[str]:
    """Yield the earlier figure of the lead measure beside today's, for which there is no row."""
    view, lead = overview.view, overview.view.setup.lead_measure or ""
    rows = [change_of(view, model, lead, view.split) for model in view.detailed_models]
    changes = {view.named(row.model): row for row in rows if row}
    if changes:
        yield say(
            "table.change_in_lead",
            title=view.title(lead),
            horizon=view.horizon_name,
            changes=changes,
        )


def _range(overview: Overview, parts: list[Part], model: str, measure: str) -> Entry:
    """Return a figure's lowest and highest value, in the gravest light of any gate on it."""
    figures = [part.view.figure(model, measure, split=part.split) for part in parts]
    defined = [figure for figure in figures if figure and not np.isnan(figure.estimate)]
    if len(defined) > 1:
        lowest, *_, highest = sorted(defined, key=attrgetter("estimate"))
        text = " to ".join(dict.fromkeys([_in_a_column(lowest), _in_a_column(highest)]))
        unfit = next(iter(distinct(filter(None, figures), "why_unfit")), None)
        total = _total(overview, model, measure)
        entry = Entry(text, total, caution=unfit, shows=Shown("figure", measure))
    else:
        entry = overview.view.cell(model, measure)

    on_figure = [pair.gate for pair in overview.gates.judged if not pair.condition.is_change]
    on_change = [pair.gate for pair in overview.gates.judged if pair.condition.is_change]
    own = where(on_figure, model=model, measure=measure)
    apart = where(overview.gates.missed_apart + on_change, model=model, measure=measure, met=False)
    if len(parts) == 1:  # then a difference has a row of its own
        apart = [gate for gate in apart if not has_a_row(gate)]
    lit = overview.gates.lit(entry, own, apart)
    if lit != in_gravest_light(entry, own) or len(parts) == 1:
        return lit
    return _with_where(overview, lit, own, parts)


def _with_where(overview: Overview, entry: Entry, gates: list[Gate], parts: list[Part]) -> Entry:
    """Return a range that says which of its parts its light is of, unless all are green."""
    places = {(part.split, part.view.horizon) for part in parts}
    decided = [gate for gate in gates if gate.met is not None]
    gravest = [gate for gate in decided if entry.css_class == f"light {gate.light}"]
    judged = places.intersection(map(overview.gates.place_of, decided))
    of_light = places.intersection(map(overview.gates.place_of, gravest))
    if not gravest or (not entry.flag and judged == places):
        return entry
    if of_light:
        counts = {"count": len(of_light), "judged": len(judged), "parts": len(parts)}
        return entry._replace(flag=say("table.in_some", flag=entry.flag, **counts))
    if all(overview.view.is_all_held_out(gate.split) for gate in gravest):
        return entry._replace(flag=say("table.in_the_total", flag=entry.flag))
    splits = distinct(gravest, "split")
    return entry._replace(flag=say("table.in_other_rows", flag=entry.flag, splits=splits))


def _total(overview: Overview, model: str, measure: str) -> str:
    """Return the figure of all the periods together, to stand beside their range."""
    figure = overview.view.figure(model, measure, split=HELD_OUT)
    if not (figure and _has_totals(overview)):
        return ""
    return say("table.total", figure=_in_a_column(figure))


def _has_totals(overview: Overview) -> bool:
    setup = overview.view.setup
    has_room = len(overview.models) <= _MOST_ON_ONE_LINE and not setup.horizons
    return has_room and overview.view.has_periods and bool(setup.splits.pooled)


def _in_a_column(figure: Estimate) -> str:
    if figure.info.is_a_count:
        return digits.amount(figure.estimate)
    return to_three_decimals(figure.estimate)
