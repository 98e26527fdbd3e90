"""The table of the change since the previous evaluation, and what is said of that evaluation."""

from typing import Any

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._report.conditions import condition_of
from rbridge_metrics._report.grid import (
    MODEL,
    Entry,
    Grid,
    Shown,
    interval_heading,
    number,
    with_interval,
)
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say


def previous_name(view: Selection) -> str:
    """Return the previous evaluation as a sentence has it, with its date and its rows."""
    previous = present(view.setup.previous)
    return view.say(
        "facts.previous",
        previous=previous,
        date=previous.created[:10],
        unit=view.unit,
        other_names=[then for now, then in previous.models.items() if then != now],
    )


def change_of(view: Selection, model: str, measure: str, split: str | None) -> Any:
    """Return a figure's row of the table `changes`, if it has one."""
    rows = view.rows("changes", model, measure=measure, split=split)
    return rows[0] if rows else None


def changes(view: Selection) -> Grid:
    """Return a row for each model and each measure that is a headline, or whose change is gated."""
    if view.setup.previous is None:
        return Grid()
    return view.captioned(view.over_horizons(_at_one_horizon), "changes")


def _at_one_horizon(view: Selection) -> Grid:
    conditions = (condition_of(view, gate) for gate in view.evaluation.gates)
    gated = distinct(where(conditions, is_change=True), "measure")
    shown = distinct([*view.headlines, *view.of_all_horizons], "measure")
    grid = Grid(
        "Measure",
        MODEL,
        "Before",
        "Now",
        "Change",
        interval_heading(view.setup.conf_level),
        "p",
        css_class="compact",
    )
    grid.shows.append(Shown("exhibit", "changes"))
    for measure in dict.fromkeys([*shown, *gated]):
        rows = filter(
            None, (change_of(view, model, measure, view.split) for model in view.listed_models)
        )
        for position, row in enumerate(rows):
            change = with_interval(row.difference, row, "change")
            grid.add(
                "" if position else view.heading(view.examples[measure]),
                view.named(row.model),
                digits.within(row.before, row.low, row.high),
                digits.within(row.now, row.low, row.high),
                Entry(change.text, shows=change.shows),
                Entry(change.aside, caution=change.caution),
                number(row.p_value, digits.p_value),
            )

    previous = present(view.setup.previous)
    if new := [model for model in view.setup.models if model not in previous.models]:
        grid.remarks.append(say("table.new_models", models=new))
    lacking = [
        view.title(measure)
        for measure in shown
        if not any(change_of(view, model, measure, view.split) for model in view.setup.models)
    ]
    if lacking:
        grid.remarks.append(say("table.new_measures", titles=lacking))
    return grid
