"""The tables of figures at thresholds: those that the user chose, and those tuned by a rule."""

from collections import defaultdict
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct
from rbridge_metrics._report.grid import DASH, Entry, Grid, Heading, number, with_interval
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say

_RULES = {"youden": "Youden's index", "f1": "Highest F1", "cost": "Lowest cost"}
_UNASKED_RULES = ("youden", "f1")  # every evaluation has them
_NOT_FIGURES = ("model", "rule", "threshold", "called_positive", "note")
_MOST_SHARES = 5  # of more, every second one is shown


def at_thresholds(view: Selection) -> Grid:
    """Return a row for each horizon, each model and each threshold that was chosen."""
    return view.captioned(view.over_horizons(_at_one_horizon), "at_thresholds")


def _at_one_horizon(view: Selection) -> Grid:
    rows = [row for row in view.rows("at_thresholds") if row.model in view.listed_models]
    names = [name for name in distinct(rows, "measure") if view.wants(name)]
    cells = defaultdict[tuple[str, float], dict[str, Entry]](dict)
    for row in rows:
        cells[row.model, row.threshold][row.measure] = with_interval(row.estimate, row)
    grid = Grid("Model", view.words("Threshold"), *map(view.title, names), css_class="stack")
    for (model, threshold), by_measure in cells.items():
        lacking = Entry(DASH, reason=say("table.lacks_output", model=model))
        entries = [by_measure.get(name, lacking) for name in names]
        grid.add(view.named(model), view.cutoff(threshold, model), *entries)
    return grid


def tuned_thresholds(view: Selection, model: str) -> Grid:
    """Return the best threshold by each rule. A rule that the user gave is always there.

    An only model also gets the thresholds that call a given share of the rows positive.
    """
    unlisted = {*_NOT_FIGURES, *view.audience.leave_out}
    names = [name for name in view.table("thresholds").columns if name not in unlisted]
    grid = Grid(
        "Tuned for",
        view.words("Threshold"),
        *map(view.title, names),
        Heading("Note", "text wrap"),
        css_class="compact",
    )

    def cells(row: Any) -> list[str]:
        threshold = number(row.threshold, lambda value: view.cutoff(value, model))
        return [threshold, *(number(getattr(row, name, np.nan)) for name in names)]

    is_wanted = view.wants("tuned_thresholds")
    for row in view.rows("thresholds", model):
        if is_wanted or row.rule not in _UNASKED_RULES:
            rule = _RULES.get(row.rule) or row.rule.replace(">=", " ≥ ").capitalize()
            grid.add(rule, *cells(row), row.note or "")
    if is_wanted and not view.named(model):
        points = view.rows("operating_points", model)
        for row in points[::2] if len(points) > _MOST_SHARES else points:
            title = f"Top {digits.share(row.called_positive)} of {view.words('rows')}"
            grid.add(title, *cells(row), css_class="total")
    return view.captioned(grid, "tuned_thresholds", model)
