"""The tables that tasks keep behind a report: thresholds, bands of the prediction, and errors."""

from typing import Any

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import distinct
from rbridge_metrics._report.grid import Entry, Grid, Heading, number, with_interval
from rbridge_metrics._report.selection import Selection

MOST_BANDS = 30
MOST_SPLITS_ACROSS = 6
_RULES = {"youden": "Youden's index", "f1": "Highest F1", "cost": "Lowest cost"}
_NO_FIGURES = ("model", "rule", "threshold", "called_positive", "note")


def _of(view: Selection, model: str, title: str) -> str:
    return f"{title} ({model})" if view.named(model) else title


def at_thresholds(view: Selection) -> Grid:
    """At the thresholds that were chosen."""
    rows = [row for row in view.rows("at_thresholds") if row.model in view.listed_models]
    names = distinct(rows, "measure")
    points: dict[tuple[str, float], dict[str, Entry]] = {}
    for row in rows:
        entry = with_interval(row.estimate, row)
        points.setdefault((row.model, row.threshold), {})[row.measure] = entry
    grid = Grid("Model", "Threshold", *map(view.title, names), look="stack")
    for (model, threshold), found in points.items():
        grid.add(view.named(model), view.cutoff(threshold), *(found.get(n, "") for n in names))
    return grid


def tuned_thresholds(view: Selection, model: str) -> Grid:
    """The best by each rule and, for an only model, those that call a share of the rows."""
    names = [name for name in view.table("thresholds").columns if name not in _NO_FIGURES]
    title = _of(view, model, "Tuned for")
    note = Heading("Note", "text wrap")
    grid = Grid(title, "Threshold", *map(view.title, names), note, look="compact")

    def figures(row: Any) -> list[str]:
        values = (getattr(row, name, float("nan")) for name in names)
        return [number(row.threshold, view.cutoff), *map(number, values)]

    for row in view.rows("thresholds", model):
        rule = _RULES.get(row.rule) or row.rule.replace(">=", " ≥ ").capitalize()
        grid.add(rule, *figures(row), row.note or "")
    shares = [] if view.named(model) else view.rows("operating_points", model)
    for row in shares[:: 1 if len(shares) < 6 else 2]:
        grid.add(f"Top {digits.share(row.called_positive)} of rows", *figures(row), look="total")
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
        grid.remarks.append(f"The JSON has the other {len(grid) - MOST_BANDS:,} grades.")
    return grid.first(MOST_BANDS)


def grades(view: Selection, model: str) -> Grid:
    columns = view.setup.columns.get("models") or {model: {}}  # stacked models share one entry
    title = columns.get(model, next(iter(columns.values()))).get("grade") or "Band of the score"
    grid = Grid(
        _of(view, model, title),
        *("Rows", "Events", "Predicted", *_observed(view), "p"),
        look="compact bands",
    )
    for row in view.rows("grades", model, split=view.split):
        sizes = map(digits.amount, (row.n, row.events))
        grid.add(row.grade, *sizes, *_band(row), number(row.p_value, digits.p_value))
    tests = distinct(view.rows("grades", model, split=view.split), "method")
    grid.remarks += [f"Method: {', '.join(tests)}."] if tests else []
    return _at_most(grid)


def grades_by_split(view: Selection, model: str) -> Grid:
    """The observed rate of each grade in the development rows and the latest splits."""
    latest = view.held_out[1 - MOST_SPLITS_ACROSS :] if len(view.held_out) > 1 else []
    splits = [each for each in view.labels("split") if each in latest or each not in view.held_out]
    found: dict[str, dict[str, Entry]] = {}
    for row in view.rows("grades", model) if latest else ():
        is_off = row.p_value < 1 - view.setup.conf_level
        counts = f"{digits.amount(row.events)} of {digits.amount(row.n)}"
        entry = Entry(
            ("*" if is_off else "") + number(row.observed), counts, "marked" if is_off else ""
        )
        found.setdefault(row.grade, {})[row.split] = entry
    grid = Grid(_of(view, model, "Observed rate"), *splits, look="compact rates")
    if any(entry.look for entries in found.values() for entry in entries.values()):
        grid.remarks.append("* The rate differs clearly from the predicted one.")
    for grade, entries in found.items():
        grid.add(grade, *(entries.get(split, "") for split in splits))
    return _at_most(grid)


def tenths(view: Selection, model: str) -> Grid:
    grid = Grid(
        _of(view, model, "Tenth of the prediction"),
        "Rows",
        "Weight",
        "Predicted",
        *_observed(view),
        look="compact bands",
    )
    for row in view.rows("tenths", model, split=view.split):
        weight = digits.share(row.weight) if view.setup.weighted else ""
        grid.add(digits.amount(row.tenth), digits.amount(row.n), weight, *_band(row))
    return grid


def largest_errors(view: Selection, model: str) -> Grid:
    by = view.setup.columns.get("id")
    title = _of(view, model, "Largest errors" + (f", by {by}" if by else ""))
    grid = Grid(title, "Observed", "Predicted", "Error", look="even compact")
    for row in view.rows("largest_errors", model)[: 5 if view.named(model) else 10]:
        grid.add(row.row, *map(digits.figure, (row.truth, row.predicted, row.error)))
    return grid
