"""The tables that set observed against predicted values: by grade, by tenth and by row."""

from collections import defaultdict
from typing import Any

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import where
from rbridge_metrics._report.grid import Entry, Grid, Heading, Shown, interval_heading, number
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._sentences import say

_MOST_GRADES = 30
_MOST_SPLITS_ACROSS = 5  # besides the baseline
_FLAGS = {"red": "too low", "amber": "perhaps too low"}


def grades(view: Selection, model: str, even_of_tenths: bool = False) -> Grid:
    """Return a row for each grade or pool, with a light where its prediction is too low.

    Tenths of the score are optional, since the calibration curve has them too.
    """
    column = view.setup.columns_of(model).get("grade")
    if not (column or even_of_tenths or view.wants("tenths_table")):
        return Grid()
    title = column or view.words.fill("{Band} of the score")
    # A subject may be in several grades, so the table counts its rows.
    events = view.words.fill("Rows with the {event}" if view.setup.subjects else "{Events}")

    grid = Grid(
        title,
        view.words("Rows"),
        "Share",
        events,
        *_band_headings(view),
        Heading("p", aside="two-sided"),
        Heading("p", aside="for too low"),
        Heading("p", aside="adjusted"),
        css_class="compact bands",
    )
    rows = view.rows("grades", model, split=view.split)
    has_events = not all(pd.isna(row.events) for row in rows)
    for row in rows:
        # A file from an earlier release has only the two-sided test.
        is_one_sided = not pd.isna(row.p_too_low)
        predicted, *observed = _band_cells(row)
        grid.add(
            row.grade,
            digits.amount(row.n),
            number(row.share, digits.share),
            (number(row.events, digits.amount) or "withheld") if has_events else "",
            _lit(view, row, Entry(predicted)),
            *observed,
            "" if is_one_sided else number(row.p_value, digits.p_value),
            number(row.p_too_low, digits.p_value),
            number(row.p_adjusted, digits.p_value),
        )
        grid.shows.append(Shown("figure", "grades", str(row.method)))
        if is_one_sided or not pd.isna(row.p_value):
            grid.shows.append(Shown("exhibit", "p_too_low" if is_one_sided else "two_sided"))
    if any(_light(view, row) for row in rows):
        grid.remarks.append(say("table.too_low", are_amounts=not has_events))
    if column and any(row.persons < FEWEST_SHOWN and pd.isna(row.observed) for row in rows):
        grid.remarks.append(view.say("table.small_grades", fewest=FEWEST_SHOWN))
    has_predictions = not all(pd.isna(row.predicted) for row in rows)
    return view.captioned(
        _cut_short(grid), "grades", model, column=column, has_predictions=has_predictions
    )


def grades_by_split(view: Selection, model: str) -> Grid:
    """Return the observed rate of each grade in the baseline and in the latest splits."""
    if len(view.held_out) < 2 or not view.wants("grades_by_split"):
        return Grid()
    earlier = view.held_out[:-_MOST_SPLITS_ACROSS]
    splits = [split for split in view.labels("split") if split not in earlier]
    rows = view.rows("grades", model)
    cells = defaultdict[str, dict[str, Entry]](dict)
    for row in rows:
        mark = "marked" if _light(view, row) == "red" else ""
        rate = f"*{number(row.observed)}" if mark else number(row.observed)
        counts = f"{number(row.events, digits.amount) or 'withheld,'} of {digits.amount(row.n)}"
        cells[row.grade][row.split] = Entry(rate, counts, css_class=mark)

    grid = Grid(view.words("Band"), *splits, css_class="compact stack")
    if any(_light(view, row) == "red" for row in rows if row.split in splits):
        grid.remarks.append(say("table.rate_is_higher"))
    for grade, by_split in cells.items():
        grid.add(grade, *(by_split.get(split, "") for split in splits))
    return view.captioned(_cut_short(grid), "grades_by_split", model, is_of_one_split=False)


def tenths(view: Selection, model: str) -> Grid:
    """Return a regression's mean predicted and observed values, by tenth of the prediction."""
    if not view.wants("tenths_table"):
        return Grid()
    title = "Tenth of the prediction"
    grid = Grid(
        title, view.words("Rows"), "Weight", *_band_headings(view), css_class="compact bands"
    )
    for row in view.rows("tenths", model, split=view.split):
        weight = digits.share(row.weight) if view.setup.weighted else ""
        grid.add(digits.amount(row.tenth), digits.amount(row.n), weight, *_band_cells(row))
    return view.captioned(grid, "tenths", model)


def largest_errors(view: Selection, model: str) -> Grid:
    id_column = view.setup.columns.get("id")
    title = f"Largest errors, by {id_column}" if id_column else "Largest errors"
    grid = Grid(title, "Observed", "Predicted", "Error", css_class="compact")
    most = 5 if view.named(model) else 10
    rows = view.rows("largest_errors", model)
    if view.labels("fold"):  # repeats predict a case several times, and its largest error stays
        cases = dict.fromkeys((row.row, row.truth) for row in rows)
        rows = [where(rows, row=name, truth=truth)[0] for name, truth in cases]
    for row in rows[:most]:
        grid.add(row.row, *map(digits.figure, (row.truth, row.predicted, row.error)))
    if view.setup.source and not id_column:
        grid.remarks.append(say("table.place_in_file"))
    return view.captioned(grid, "largest_errors", model)


def _band_headings(view: Selection) -> list[Heading]:
    return [Heading("Predicted"), Heading("Observed"), interval_heading(view.setup.conf_level)]


def _band_cells(row: Any) -> list[str]:
    """Return what was predicted and observed, with the decimals of the interval, and that."""

    def text(value: float) -> str:
        return "" if pd.isna(value) else digits.within(value, row.low, row.high)

    return [text(row.predicted), text(row.observed), digits.span(row.low, row.high)]


def _light(view: Selection, grade: Any) -> str | None:
    """Return red if a prediction is clearly too low, and amber if only before adjustment."""
    alpha = 1 - view.setup.conf_level
    if grade.p_adjusted < alpha:
        return "red"
    return "amber" if grade.p_too_low < alpha else None


def _lit(view: Selection, grade: Any, entry: Entry) -> Entry:
    """Return a prediction with its flag. Red is kept for one that fails a requirement."""
    light = _light(view, grade)
    if light != "red":
        return entry._replace(flag=_FLAGS[light]) if light else entry
    place = {"model": grade.model, "split": grade.split}
    is_required = where(view.results.gates, light="red", is_a_count=True, **place)
    return entry._replace(
        css_class="light red" if is_required else "light amber", flag=_FLAGS[light]
    )


def _cut_short(grid: Grid) -> Grid:
    if len(grid) > _MOST_GRADES:
        grid.remarks.append(say("table.more_grades", count=len(grid) - _MOST_GRADES))
        grid.keep_first(_MOST_GRADES)
    return grid
