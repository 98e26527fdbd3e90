"""The tables that set observed against predicted values: by grade, by tenth and by row."""

from collections import defaultdict
from typing import Any

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._report.grid import Entry, Grid, Heading, Shown, interval_heading, number
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say

_MOST_GRADES = 30
_MOST_SPLITS_ACROSS = 5  # besides the baseline


def grades(view: Selection, model: str) -> Grid:
    """Return a row for each grade. Tenths are optional: the calibration curve has them too."""
    column = view.setup.columns_of(model).get("grade")
    if not (column or view.wants("tenths_table")):
        return Grid()
    title = column or view.words.fill("{Band} of the score")
    if view.named(model):
        title = f"{model} by {title}"
    # A subject may be in several grades, so the table counts its rows.
    events = view.words.fill("Rows with the {event}" if view.setup.subjects else "{Events}")
    grid = Grid(
        title, view.words("Rows"), events, *_band_headings(view), "p", css_class="compact bands"
    )
    for row in view.rows("grades", model, split=view.split):
        grid.add(
            row.grade,
            digits.amount(row.n),
            number(row.events, digits.amount) or "withheld",
            *_band_cells(row),
            Entry(number(row.p_value, digits.p_value), css_class=_mark(view, row)),
        )
        grid.shows.append(Shown("figure", "grades", str(row.method)))
    return _cut_short(grid)


def grades_by_split(view: Selection, model: str) -> Grid:
    """Return the observed rate of each grade in the baseline and in the latest splits."""
    if len(view.held_out) < 2 or not view.wants("grades_by_split"):
        return Grid()
    earlier = view.held_out[:-_MOST_SPLITS_ACROSS]
    splits = [split for split in view.labels("split") if split not in earlier]
    rows = view.rows("grades", model)
    cells = defaultdict[str, dict[str, Entry]](dict)
    for row in rows:
        mark = _mark(view, row)
        rate = f"*{number(row.observed)}" if mark else number(row.observed)
        counts = f"{number(row.events, digits.amount) or 'withheld,'} of {digits.amount(row.n)}"
        cells[row.grade][row.split] = Entry(rate, counts, css_class=mark)

    title = view.titled(view.words("Observed rate"), model)
    grid = Grid(title, *splits, css_class="compact stack")
    if any(_mark(view, row) for row in rows):
        grid.remarks.append(say("table.rate_differs"))
    for grade, by_split in cells.items():
        grid.add(grade, *(by_split.get(split, "") for split in splits))
    return _cut_short(grid)


def tenths(view: Selection, model: str) -> Grid:
    """Return a regression's mean predicted and observed values, by tenth of the prediction."""
    if not view.wants("tenths_table"):
        return Grid()
    title = view.titled("Tenth of the prediction", model)
    grid = Grid(
        title, view.words("Rows"), "Weight", *_band_headings(view), css_class="compact bands"
    )
    for row in view.rows("tenths", model, split=view.split):
        weight = digits.share(row.weight) if view.setup.weighted else ""
        grid.add(digits.amount(row.tenth), digits.amount(row.n), weight, *_band_cells(row))
    return grid


def largest_errors(view: Selection, model: str) -> Grid:
    id_column = view.setup.columns.get("id")
    title = f"Largest errors, by {id_column}" if id_column else "Largest errors"
    grid = Grid(view.titled(title, model), "Observed", "Predicted", "Error", css_class="compact")
    most = 5 if view.named(model) else 10
    for row in view.rows("largest_errors", model)[:most]:
        grid.add(row.row, *map(digits.figure, (row.truth, row.predicted, row.error)))
    return grid


def _band_headings(view: Selection) -> list[Heading]:
    return [Heading("Predicted"), Heading("Observed"), interval_heading(view.setup.conf_level)]


def _band_cells(row: Any) -> list[str]:
    """Return what was predicted and observed, with the decimals of the interval, and that."""

    def text(value: float) -> str:
        return "" if pd.isna(value) else digits.within(value, row.low, row.high)

    return [text(row.predicted), text(row.observed), digits.span(row.low, row.high)]


def _mark(view: Selection, grade: Any) -> str:
    """Return the CSS class of a grade whose rate differs clearly from its prediction."""
    return "marked" if grade.p_value < 1 - view.setup.conf_level else ""


def _cut_short(grid: Grid) -> Grid:
    if len(grid) > _MOST_GRADES:
        grid.remarks.append(say("table.more_grades", count=len(grid) - _MOST_GRADES))
        grid.keep_first(_MOST_GRADES)
    return grid
