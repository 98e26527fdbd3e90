"""The tables of page one: the headline figures of each model and split, with their lights."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._report.cell_gates import CellGates, Judged
from rbridge_metrics._report.change_tables import change_of
from rbridge_metrics._report.conditions import condition_of
from rbridge_metrics._report.difference_rows import JudgedDifferences, has_a_row
from rbridge_metrics._report.grid import DASH, MODEL, Entry, Grid, Heading, Numbers, with_interval
from rbridge_metrics._report.lights import with_any_margin
from rbridge_metrics._report.part_tables import size_cells, size_headings
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_value
from rbridge_metrics._sentences import say

_MOST_COLUMNS = 10
_MOST_ROWS = 16
_ROWS_OF_CHANGE = 2
_MOST_MODELS = 7
_ACROSS_IN_BRIEF, _ACROSS_WITH_INTERVALS = _MOST_COLUMNS + 2, 6  # figures that fit side by side
_MOST_ROWS_AT_THRESHOLD = 4
MOST_TILES = 5


class Part(NamedTuple):
    """The figures of a split at one horizon, or the earlier ones, or the change from those."""

    view: Selection
    split: str | None
    kind: Literal["now", "before", "change"] = "now"


@dataclass(frozen=True)
class Overview:
    view: Selection

    @cached_property
    def gates(self) -> CellGates:
        return CellGates(self.view, self._splits_with_change)

    @cached_property
    def _splits_with_change(self) -> list[str | None]:
        """The splits whose change from the previous evaluation has rows in the table."""
        view = self.view
        if view.setup.previous is None or view.setup.horizons:
            return []
        is_gated = any(
            view.is_all_held_out(gate.split) and condition_of(view, gate).is_change
            for gate in view.evaluation.gates
        )
        return list(dict.fromkeys([view.split, HELD_OUT] if is_gated else [view.split]))

    @cached_property
    def models(self) -> list[str]:
        return self.view.concerned(_MOST_MODELS)

    @cached_property
    def measures(self) -> list[Estimate]:
        """The measures of the main table: the headlines, and all that have gates."""
        view = self.view
        gated = [pair.condition.measure for pair in self.gates.judged]
        gated += [gate.measure or "" for gate in view.evaluation.gates if gate.baseline]
        gated += distinct(where(self.gates.missed_apart, group=None), "measure")
        headlines = distinct(view.headlines, "measure")
        if view.has_periods:
            # Only so many are kept as let the models stand side by side, the gated ones first.
            wanted = [*headlines, *gated, *distinct(view.shown("held_out"), "measure")]
            room = max(_MOST_COLUMNS // len(self.models), len(set(gated)))
            kept = list(dict.fromkeys([*gated, *wanted]))[:room]
            names = [name for name in wanted if name in kept]
        else:
            at_threshold = set(distinct(view.shown("decision"), "measure")).difference(headlines)
            names = [name for name in (*headlines, *gated) if name not in at_threshold]
        apart = distinct(view.of_all_horizons, "measure")
        return [
            view.examples[name]
            for name in dict.fromkeys(names)
            if name in view.examples and name not in apart
        ]

    @cached_property
    def splits(self) -> list[str | None]:
        """The main split and every one that fails; of periods, also the most recent that fit."""
        view = self.view
        splits = view.setup.splits
        together = [HELD_OUT] if splits.pooled else []
        failing = distinct(where(view.evaluation.gates, met=False), "split")
        wanted = {view.split, *failing, *together}
        if view.has_periods and not view.setup.horizons:
            wanted |= {splits.reference, splits.labels[-1], splits.latest}
            room = _MOST_ROWS if self._is_wide else _MOST_ROWS // len(self.models)
            taken = len(wanted - {None}) + _ROWS_OF_CHANGE * len(self._splits_with_change)
            spare = max(room - taken, 0)
            newest_first = [label for label in reversed(splits.labels) if label not in wanted]
            wanted |= set(newest_first[:spare])
        return [label for label in (*splits.labels, *together) if label in wanted] or [None]

    @property
    def _is_wide(self) -> bool:
        """Whether the models stand side by side, and not one below the other."""
        columns = len(self.models) * len(self.measures)
        return self.view.has_periods and columns <= _ACROSS_IN_BRIEF

    @cached_property
    def in_full(self) -> list[Grid]:
        """The main table, in several if its measures are too many to stand side by side."""
        grids = self._grids(self._parts)
        grids[-1].remarks += self._what_is_left_out()
        return grids

    @cached_property
    def at_last_horizon(self) -> Grid:
        """The main table's rows of the last horizon, if they hide no failure and are one table."""
        view = self.view
        if not view.setup.horizons or view.has_periods or where(view.evaluation.gates, met=False):
            return Grid()
        first, *others = self._grids([Part(view.at_every_horizon[-1], view.split)])
        first.remarks += [*self.models_left_out(), say("table.other_horizons")]
        return Grid() if others else first

    @property
    def is_of_one_part(self) -> bool:
        """Whether the main table has one split at one horizon, and so no ranges to summarise."""
        return len(self._parts) == 1

    def _grids(self, parts: list[Part]) -> list[Grid]:
        is_brief = len({part.split for part in parts}) > 1
        across = _ACROSS_IN_BRIEF if is_brief else _ACROSS_WITH_INTERVALS
        count = math.ceil(len(self.measures) / across) or 1
        size = math.ceil(len(self.measures) / count)
        batches = [self.measures[size * number :][:size] for number in range(count)]
        grids = [self._grid(batch, parts, is_wide=self._is_wide) for batch in batches]
        for grid in grids:
            self.view.captioned(grid, "overview", is_brief=is_brief, is_of_one_split=not is_brief)
        return grids

    def _what_is_left_out(self) -> Iterator[str]:
        view = self.view
        if len(view.by_horizon) < len(view.setup.horizons):
            shown, count = len(view.by_horizon), len(view.setup.horizons)
            yield say("table.some_horizons", shown=shown, count=count)
        yield from self.models_left_out()
        labels = view.labels("split")
        shown = len(set(self.splits).intersection(labels))
        if view.has_periods and shown < len(labels):
            has_gates = bool(self.gates.judged)
            yield view.say("table.some_splits", shown=shown, count=len(labels), has_gates=has_gates)

    def models_left_out(self) -> Iterator[str]:
        count = len(self.view.setup.models)
        if len(self.models) < count:
            yield say("table.some_models", shown=len(self.models), count=count)

    @cached_property
    def at_threshold(self) -> Grid:
        """The figures at a threshold. They stand below the others, and so push none off."""
        taken = distinct(self.measures, "measure")
        others = [row for row in self.view.shown("decision") if row.measure not in taken]
        if not others:
            return Grid()
        parts = [Part(at_horizon, self.view.split) for at_horizon in self.view.by_horizon]
        grid = self._grid(others, parts, is_wide=False)
        return self.view.captioned(grid, "at_threshold")

    @property
    def threshold_fits(self) -> bool:
        return len(self.at_threshold) <= _MOST_ROWS_AT_THRESHOLD

    @cached_property
    def of_all_horizons(self) -> Grid:
        """The figures that are of all the horizons together, with a column for each model."""
        view = self.view
        headings = (view.named(model) or "Estimate" for model in self.models)
        grid = Grid("Over all horizons", *headings, css_class="overview few bracketed")
        for example in view.of_all_horizons:
            for split in self.splits:
                part = Part(view, split)
                title = view.heading(example)
                grid.add(
                    f"{title}, {view.split_label(split)}" if self.splits[1:] else title,
                    *(self._entry(part, model, example.measure, False) for model in self.models),
                )
        return view.captioned(grid, "of_all_horizons", is_of_one_split=not self.splits[1:])

    @cached_property
    def _parts(self) -> list[Part]:
        """Return what each row of the main table is of, or each set of rows for its models."""
        view = self.view
        parts = [
            Part(at_horizon, split)
            for split in self.splits
            for at_horizon in view.by_horizon
            if split == view.split or not view.setup.horizons or self._fails(at_horizon, split)
        ]
        for split in self._splits_with_change:
            parts += [Part(view, split, "before"), Part(view, split, "change")]
        return parts

    @staticmethod
    def _fails(view: Selection, split: str | None) -> bool:
        return bool(where(view.results.gates, split=split, met=False))

    def _grid(self, measures: list[Estimate], parts: list[Part], is_wide: bool) -> Grid:
        view = self.view
        has_splits = len({part.split for part in parts}) > 1
        models_by_row = [self.models] if is_wide else [[model] for model in self.models]
        columns = [
            Heading(view.heading(measure), over=view.named(model) if is_wide else "")
            for model in models_by_row[0]
            for measure in measures
        ]
        css_class = "overview periods" if has_splits else "overview stack"
        if len(columns) <= MOST_TILES:
            css_class += " few"
        first = view.words("Split") if has_splits else ""
        horizon = Heading("Horizon", "text")
        grid = Grid(first, horizon, *size_headings(view), MODEL, *columns, css_class=css_class)

        for part in parts:
            about_part = self._about(part, has_splits, is_alone=len(parts) == 1)
            for position, models in enumerate(models_by_row):
                entries = [
                    self._entry(part, model, measure.measure, is_brief=has_splits)
                    for model in models
                    for measure in measures
                ]
                row_class = ""
                if part.kind != "now" or (has_splits and self._is_set_off(part.split)):
                    row_class = "total"
                name = "" if is_wide else view.named(models[0])
                if not (name or any(about_part)) and len(self.measures) > MOST_TILES:
                    name = "Estimate"  # or the first figure would stand as the row's name
                grid.add(
                    *([""] * 4 if position else about_part), name, *entries, css_class=row_class
                )
            if part.kind == "now" and self._has_rows_of_differences(has_splits):
                self._add_differences(grid, part, distinct(measures, "measure"))
        return grid

    def _has_rows_of_differences(self, has_splits: bool) -> bool:
        """Return whether the table has room for those. One of splits or horizons has none."""
        return not (has_splits or self.view.setup.horizons)

    def _add_differences(self, grid: Grid, part: Part, measures: list[str]) -> None:
        differences = JudgedDifferences(part.view, part.split)
        for model in differences.models_judged_by(measures):
            if model in self.models:
                cells = [differences.cell(model, measure) for measure in measures]
                name = f"{model} − {differences.baseline}"
                grid.add("", "", "", "", name, *cells, css_class="total")

    def _is_set_off(self, split: str | None) -> bool:
        return self.view.is_all_held_out(split) or split in self.view.setup.splits.development

    def _about(self, part: Part, has_splits: bool, is_alone: bool) -> list[str]:
        """Return the cells that say what a row is of: its split, horizon, size and events."""
        view, split, kind = part
        if kind != "now":
            name = "Previous" if kind == "before" else "Change"
            # It follows the row that it is about, unless there are several splits to confuse.
            is_plain = not has_splits or self._splits_with_change == self.splits[-1:]
            return [name if is_plain else f"{name} for {view.split_label(split)}", "", "", ""]
        horizon = view.horizon_name if view.horizon else ""
        if has_splits:
            return [view.split_label(split), horizon, *size_cells(view, split)]
        if horizon:
            _, events = size_cells(view, split)
            return ["", horizon, "", events]
        return ["" if is_alone else "Now", "", "", ""]

    def _entry(self, part: Part, model: str, measure: str, is_brief: bool) -> Entry:
        """Return one cell, in the gravest light of the gates on its figure."""
        view, split, kind = part
        lacking = Entry(DASH, reason=say("table.nothing_earlier"))
        shown = digits.amount if view.setup.measures[measure].is_a_count else to_three_decimals
        if kind == "before":
            changed = change_of(view, model, measure, split)
            return Entry(shown(changed.before)) if changed else lacking

        judged = self.gates.by_cell.get((model, split, view.horizon, measure, kind == "change"), [])
        if kind == "change":
            changed = change_of(view, model, measure, split)
            entry = with_interval(changed.difference, changed, "change") if changed else lacking
            if changed and is_brief:
                entry = entry.without_interval()._replace(text=shown(changed.difference))
        else:
            figure = view.figure(model, measure, split=split)
            entry = view.cell(model, measure, split=split)
            if figure and is_brief:
                entry = _in_brief(entry, figure)
        of_figure = where(self.gates.missed_apart, model=model, measure=measure)
        apart = [gate for gate in of_figure if self.gates.place_of(gate) == (split, view.horizon)]
        if self._has_rows_of_differences(is_brief):
            apart = [gate for gate in apart if not has_a_row(gate)]
        own, apart = [pair.gate for pair in judged], apart if kind == "now" else []
        # In a cell whose light is another gate's, its own value would be taken for the cause.
        is_lit_by_own = self.gates.lit(entry, own, apart) == self.gates.lit(entry, own, [])
        if is_lit_by_own and not entry.is_empty:
            for pair in judged:
                entry = with_any_margin(view, _with_judged_value(entry, pair, is_brief), pair.gate)
        lit = self.gates.lit(entry, own, apart)
        if lit.css_class != "light green" or kind != "now" or figure is None:
            return lit
        return entry if self.gates.would_miss(model, measure, figure.estimate) else lit


def to_three_decimals(value: float) -> str:
    """Return a figure so that its column lines up, unless it is large or undefined."""
    return digits.fixed(value, 3) if abs(value) < 10 else digits.figure(value)


def _in_brief(entry: Entry, figure: Estimate) -> Entry:
    """Return the cell without its interval, and with the decimals of its size alone."""
    entry = entry.without_interval()
    if (
        figure.info.is_p_value
        or figure.info.is_a_count
        or not abs(figure.estimate) < digits.LARGEST_PLAIN
    ):
        return entry
    decimals = digits.decimals_of(max(abs(figure.estimate), 1))
    numbers = Numbers(figure.measure, decimals, figure.estimate)
    return entry._replace(text=digits.fixed(figure.estimate, decimals), numbers=numbers)


def _with_judged_value(entry: Entry, pair: Judged, is_brief: bool) -> Entry:
    """Return the cell with the value that a gate judged, where the cell would not show it."""
    gate, condition = pair
    if np.isnan(gate.value):
        return entry
    if condition.end and is_brief:
        end = f"{condition.end} {gate_value(gate)}"
        aside = entry.aside if end in entry.aside else ", ".join(filter(None, [entry.aside, end]))
        entry = entry._replace(aside=aside, reason=say("table.ends"))
    if not gate.met and not condition.end:
        return entry._replace(text=gate_value(gate))  # with the digits that show a near miss
    return entry
