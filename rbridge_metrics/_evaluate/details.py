"""The tables behind the report, gathered cell by cell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rbridge_metrics._data.sample import Cell, Dataset
from rbridge_metrics._data.splits import Place
from rbridge_metrics._data.task import Table
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._results.evaluation import Parts

MOST_DRAWN = 12  # splits, or groups, whose charts can be asked for


@dataclass
class Details:
    dataset: Dataset
    settings: Settings
    # Of the rows that the report leads with, and the tables that have a column for the place.
    main: Parts = field(default_factory=dict)
    elsewhere: dict[Place, Parts] = field(default_factory=lambda: defaultdict(dict))
    facts: list[list[str]] = field(default_factory=list)

    def add(self, name: str, rows: Iterable[dict[str, Any]], to: Parts | None = None) -> None:
        for row in rows:
            (self.main if to is None else to).setdefault(name, []).append(row)

    def record(self, figures: CellFigures) -> None:
        cell, sample, task = figures.cell, figures.sample, self.dataset.task
        if self.dataset.samples[0].models.keys() == sample.models.keys():
            size = {"n": sample.n, "events": task.events(sample)}
            self.add("sizes", [{"split": cell.split, "group": cell.group, **size}])
        is_lead, is_for_report = cell == Cell(self.dataset.splits.main), self.settings.only is None
        for model, summaries in figures.summaries.items():
            tables = (
                [*task.split_tables(summaries, figures.measures[model])] if cell.is_total else []
            )
            if cell.is_total and is_for_report:
                tables += task.split_data(sample, summaries, self.settings.conf_level)
            for name, columns in tables:
                self.add(name, [{"model": model, "split": cell.split, **columns}])
            if is_for_report and (is_lead or self._is_drawn(cell)):
                to = None if is_lead else self.elsewhere[cell.split, cell.group]
                for name, columns in self._chart_data(figures, model):
                    self.add(name, [{"model": model, **columns}], to)
        if is_for_report and is_lead and len(self.dataset.samples) == 1:
            self.facts = list(map(list, task.facts(next(iter(figures.summaries.values())))))

    def _is_drawn(self, cell: Cell) -> bool:
        """Each split, and each group within the leading one, unless they are many."""
        keys = self.dataset.samples[0].keys_of("group" if cell.group else "split")
        is_named = cell.split == self.dataset.splits.main if cell.group else cell.split is not None
        return is_named and sum(len(key.labels) for key in keys.values()) <= MOST_DRAWN

    def _chart_data(self, figures: CellFigures, model: str) -> Iterator[Table]:
        shown = [(figures.sample, figures.summaries[model])]
        if self.dataset.reduction and figures.sample.is_in_blocks:  # blocks cannot be drawn
            shown = [
                (rows, rows.summaries(model))
                for sample in self.dataset.reduction.raw_sample().samples
                for cell, rows in sample.cells()
                if cell == figures.cell and model in rows.models
            ]
        for rows, summaries in shown:
            level, seed = self.settings.conf_level, self.settings.seed
            yield from rows.task.chart_data(rows, summaries, level, seed)
