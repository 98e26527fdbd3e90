"""The tables of paired differences between models."""

import math

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._drawing import Series
from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._report.forest import Forest, Line
from rbridge_metrics._report.grid import Entry, Grid, Heading, with_interval
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._sentences import say

_MOST_PAIRS = 10  # of more, only the pairs with the best model are shown
_MOST_MODELS_FOR_ALL_HEADLINES = 4


def comparisons(view: Selection) -> list[Grid]:
    """Return a table for the lead measure and, unless the models are many, one for the others.

    Two models that have several periods are compared in each period by the lead measure.
    """
    count = len(view.setup.models)
    by_split = view.has_periods and count == 2 and not view.setup.horizons
    lead = view.setup.lead_measure or ""
    forest = comparison_forest(view, lead, by_split)
    grids = [_grid(view, lead, forest, by_split)] if forest else []
    if count <= _MOST_MODELS_FOR_ALL_HEADLINES:
        grids.append(_of_other_measures(view))
    return list(filter(None, grids))


def _of_other_measures(view: Selection) -> Grid:
    """Return the differences in the headlines, the measures at a threshold and those with gates.

    They are all shown, clear or not, since a choice by the p-value would mislead.
    """
    at_threshold = view.shown("decision")
    shown = [*view.headlines, *view.of_all_horizons, *at_threshold, *view.evaluation.gates]
    models = view.setup.models
    has_several_pairs = len(models) > 2
    is_one_line = not (has_several_pairs or view.setup.horizons)  # for each measure
    grid = Grid(
        "Measure",
        Heading("Models", "text wrap"),
        Heading("Difference", aside=f"{models[-1]} − {models[0]}" if is_one_line else ""),
        "p",
        "Adjusted p",
        Heading("Clearly better", "wrap"),
        css_class="stack slim",
    )
    for name in distinct(shown, "measure"):
        forest = comparison_forest(view, name) if name != view.setup.lead_measure else None
        for position, line in enumerate(forest.lines if forest else ()):
            grid.add(
                "" if position else view.heading(view.examples[name]),
                "" if is_one_line else line.name,
                with_interval(line.estimate, line.row, kind="test"),
                digits.p_value(line.row.p_value),
                digits.p_value(line.row.p_adjusted) if has_several_pairs else "",
                _clearly_better(view, line.row),
            )
    return view.captioned(grid, "other_comparisons")


def _clearly_better(view: Selection, pair: Comparison) -> str:
    if math.isnan(pair.difference):
        return "not compared"
    if not pair.is_clear(view.setup.conf_level):
        return "neither"
    winner = pair.ahead(view.setup.measures[pair.measure].better)
    return _with_any_doubt(winner, pair)


def _with_any_doubt(answer: str, pair: Comparison) -> str:
    return say("table.probably", answer=answer) if pair.caution else answer


def comparison_forest(view: Selection, measure: str, by_split: bool = False) -> Forest | None:
    """Return the differences in a measure, with a line for each pair or else for each split."""
    is_of_all = measure in distinct(view.of_all_horizons, "measure")
    pairs = []
    for at_horizon in [view] if is_of_all else view.by_horizon:
        pairs += _pairs(at_horizon, measure, by_split)
    lines = []
    for pair in pairs:
        if pair.model in view.listed_models and pair.baseline in view.listed_models:
            name = view.split_label(pair.split) if by_split else _minus(pair)
            if view.setup.horizons and pair.horizon:
                name = f"{name}, at {view.duration(pair.horizon)}"
            lines.append(Line(name, pair.difference, pair, Series("", 0)))
    if not lines:
        return None
    title = view.heading(view.examples[measure])
    return Forest(title, lines, reference=0.0, axis=f"Difference in {mid_sentence(title)}")


def _pairs(view: Selection, measure: str, by_split: bool) -> list[Comparison]:
    """Return the comparisons of one horizon that are to be shown."""
    pairs = where(view.results.comparisons, measure=measure, group=None)
    if by_split:
        return pairs
    pairs = where(pairs, split=view.split)
    if len(pairs) <= _MOST_PAIRS:
        return pairs
    return [pair for pair in pairs if view.best_model in (pair.model, pair.baseline)]


def _minus(pair: Comparison) -> str:
    return f"{pair.model} − {pair.baseline}"


def _grid(view: Selection, measure: str, forest: Forest, by_split: bool) -> Grid:
    first_pair = forest.lines[0].row
    has_several_pairs = len(view.setup.models) > 2
    side = "above" if view.setup.measures[measure].better == "higher" else "below"
    favoured = "the first" if has_several_pairs else first_pair.model
    grid = Grid(
        Heading(forest.title, "wide", aside=_minus(first_pair) if by_split else ""),
        Heading("Difference", aside=f"{side} 0 favours {favoured}"),
        Heading("", forest=forest),
        Heading("p", "narrow"),
        Heading("Adjusted p", "narrow"),
        Heading("Clear?", "narrow"),
        css_class="forest slim",
    )
    for line in forest.lines:
        grid.add(
            line.name,
            with_interval(line.estimate, line.row, kind="test"),
            Entry(whisker=line),
            digits.p_value(line.row.p_value),
            digits.p_value(line.row.p_adjusted) if has_several_pairs else "",
            _with_any_doubt("yes", line.row) if line.row.is_clear(view.setup.conf_level) else "no",
            css_class="total" if by_split and view.is_all_held_out(line.row.split) else "",
        )
    return view.captioned(grid, "comparison", title=forest.title, is_of_one_split=not by_split)
