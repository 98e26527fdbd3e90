"""The tables of page one: the headline figures of each model and split, with their lights."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._report.best_model import clearly_best
from rbridge_metrics._report.conditions import Condition, condition_of
from rbridge_metrics._report.grid import MODEL, Entry, Grid, Heading
from rbridge_metrics._report.part_tables import size_cells, size_headings
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_value
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say

_MOST_COLUMNS = 10
_MOST_ROWS = 14
_MOST_MODELS = 7
MOST_TILES = 5
_FLAGS = {"red": "not met", "amber": "warning", "pending": "", "green": ""}  # the gravest first


class Judged(NamedTuple):
    gate: Gate
    condition: Condition


@dataclass(frozen=True)
class Overview:
    view: Selection

    @cached_property
    def judged(self) -> list[Judged]:
        """The gates that are about a cell of the table, and not a group, class or difference."""
        of_whole_splits = where(self.view.evaluation.gates, group=None)
        judged = (Judged(gate, condition_of(self.view, gate)) for gate in of_whole_splits)
        return [pair for pair in judged if pair.condition.is_of_main]

    @cached_property
    def _judged_by_cell(self) -> dict[tuple[str, str | None, str], list[Judged]]:
        by_cell = defaultdict(list)
        for pair in self.judged:
            by_cell[pair.gate.model, pair.gate.split, pair.condition.measure].append(pair)
        return dict(by_cell)

    @cached_property
    def models(self) -> list[str]:
        return self.view.concerned(_MOST_MODELS)

    @cached_property
    def measures(self) -> list[Estimate]:
        """The measures of the main table: the headlines, and all that have gates."""
        view = self.view
        gated = [pair.condition.measure for pair in self.judged]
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
        return [view.examples[name] for name in dict.fromkeys(names) if name in view.examples]

    @cached_property
    def splits(self) -> list[str | None]:
        """The main split and every one that fails; of periods, also the most recent that fit."""
        view = self.view
        splits = view.setup.splits
        together = [HELD_OUT] if splits.pooled else []
        failing = distinct(where(view.evaluation.gates, met=False), "split")
        wanted = {view.split, *failing, *together}
        if view.has_periods:
            wanted |= {splits.reference, splits.labels[-1], splits.latest}
            room = _MOST_ROWS if self._is_wide else _MOST_ROWS // len(self.models)
            spare = max(room - len(wanted - {None}), 0)
            newest_first = [label for label in reversed(splits.labels) if label not in wanted]
            wanted |= set(newest_first[:spare])
        return [label for label in (*splits.labels, *together) if label in wanted] or [None]

    @property
    def _is_wide(self) -> bool:
        """Whether the models stand side by side, and not one below the other."""
        columns = len(self.models) * len(self.measures)
        return self.view.has_periods and columns <= _MOST_COLUMNS + 2

    @cached_property
    def table(self) -> Grid:
        view = self.view
        grid = self._grid(self.measures, self.splits, is_wide=self._is_wide)
        model_count = len(view.setup.models)
        if len(self.models) < model_count:
            grid.remarks.append(say("table.some_models", shown=len(self.models), count=model_count))
        labels = view.labels("split")
        shown = len(set(self.splits).intersection(labels))
        if view.has_periods and shown < len(labels):
            has_gates = bool(self.judged)
            remark = view.say(
                "table.some_splits", shown=shown, count=len(labels), has_gates=has_gates
            )
            grid.remarks.append(remark)
        return grid

    @cached_property
    def at_threshold(self) -> Grid:
        """The figures at a threshold. They stand below the others, and so push none off."""
        taken = distinct(self.measures, "measure")
        others = [row for row in self.view.shown("decision") if row.measure not in taken]
        if not others:
            return Grid()
        return self._grid(others, [self.view.split], is_wide=False)

    def _grid(self, measures: list[Estimate], splits: list[str | None], is_wide: bool) -> Grid:
        view = self.view
        has_splits = len(splits) > 1
        models_by_row = [self.models] if is_wide else [[model] for model in self.models]
        columns = [
            Heading(view.heading(measure), over=view.named(model) if is_wide else "")
            for model in models_by_row[0]
            for measure in measures
        ]
        css_class = "overview periods" if has_splits else "overview stack"
        if len(columns) <= MOST_TILES:
            css_class += " few"
        grid = Grid(view.words("Split"), *size_headings(view), MODEL, *columns, css_class=css_class)

        best = None if has_splits else clearly_best(view)
        for split in splits:
            for position, models in enumerate(models_by_row):
                about_split = self._about_split(split) if has_splits and position == 0 else [""] * 3
                entries = [
                    self._entry(model, split, measure.measure, is_brief=has_splits)
                    for model in models
                    for measure in measures
                ]
                row_class = ""
                if has_splits and self._is_set_off(split):
                    row_class = "total"
                elif models == [best]:
                    row_class = "best"
                name = "" if is_wide else view.named(models[0])
                grid.add(*about_split, name, *entries, css_class=row_class)
        return grid

    def _is_all_held_out(self, split: str | None) -> bool:
        return split == HELD_OUT and bool(self.view.setup.splits.pooled)

    def _is_set_off(self, split: str | None) -> bool:
        return self._is_all_held_out(split) or split in self.view.setup.splits.development

    def _about_split(self, split: str | None) -> list[str]:
        """Return a split's name, its size and its events."""
        name = "All held out" if self._is_all_held_out(split) else split or ""
        return [name, *size_cells(self.view, split)]

    def _entry(self, model: str, split: str | None, measure: str, is_brief: bool) -> Entry:
        """Return one cell, in the gravest light of the gates on its figure."""
        figure = self.view.figure(model, measure, split=split)
        entry = self.view.entry(figure)
        judged = self._judged_by_cell.get((model, split, measure), [])
        if figure:
            if is_brief:
                entry = _in_brief(entry, figure)
            for pair in judged:
                entry = _with_judged_value(entry, pair, is_brief)
        if split in self.view.setup.splits.pending and not entry.text:
            entry = Entry("pending")
        for light, flag in _FLAGS.items():
            if any(pair.gate.light == light for pair in judged):
                text = entry.text or "none"
                return entry._replace(text=text, css_class=f"light {light}", flag=flag)
        return entry


def _in_brief(entry: Entry, figure: Estimate) -> Entry:
    """Return the cell without its interval, and with three decimals so that a column lines up."""
    entry = entry.without_interval()
    if abs(figure.estimate) < 10 and not figure.info.is_p_value:
        return entry._replace(text=digits.fixed(figure.estimate, 3))
    return entry


def _with_judged_value(entry: Entry, pair: Judged, is_brief: bool) -> Entry:
    """Return the cell with the value that a gate judged, where the cell would not show it."""
    gate, condition = pair
    if np.isnan(gate.value):
        return entry
    if condition.of_an_end and is_brief:
        limit = f"limit {gate_value(gate)}"
        return entry._replace(aside=f"{limit}, {entry.size}" if entry.size else limit)
    if not gate.met and not condition.of_an_end:
        return entry._replace(text=gate_value(gate))  # with the digits that show a near miss
    return entry
