"""Finds an evaluation's figures, tables and sizes for a report.

A report's view has three layers: `Lookup` finds, `Naming` words, and `Selection` chooses.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._drawing import Chart
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.frames import named_rows, rows_with
from rbridge_metrics._results.horizons import at_horizon
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import TASKS

MOST_HORIZONS_SHOWN = 5


class Size(NamedTuple):
    rows: int
    units: int  # the subjects where they repeat, and otherwise the rows
    events: float  # among those units; NaN if there is no such thing


@dataclass(frozen=True)
class Lookup:
    """A look-up in the rows that the report leads with, or in the split or group `at`.

    Of several horizons, it is at one. `by_horizon` gives the same look-up at each.
    """

    evaluation: EvaluationRecord
    at: dict[str, str] = field(default_factory=dict)
    horizon: float | None = None  # one of several; by default the last

    @cached_property
    def results(self) -> EvaluationRecord:
        """The part of the evaluation that is at this horizon."""
        horizons = self.evaluation.setup.horizons
        return at_horizon(self.evaluation, self.horizon or max(horizons, default=None))

    @cached_property
    def at_every_horizon(self) -> list[Self]:
        """The same look-up at each of several horizons, or else just this one."""
        if self.horizon is not None:
            return [self]
        return [replace(self, horizon=horizon) for horizon in self.setup.horizons] or [self]

    @cached_property
    def by_horizon(self) -> list[Self]:
        """The look-ups that a report shows: any that miss a requirement, and some others."""
        views = self.at_every_horizon
        if len(views) <= MOST_HORIZONS_SHOWN:
            return views
        failing = distinct(where(self.evaluation.gates, met=False), "horizon")
        spaced = np.linspace(len(views) - 1, 0, MOST_HORIZONS_SHOWN).round().astype(int)
        wanted = dict.fromkeys([*failing, *(views[position].horizon for position in spaced)])
        return [view for view in views if view.horizon in list(wanted)[:MOST_HORIZONS_SHOWN]]

    def within(self, split: str) -> Self:
        """Return the same look-up in another split."""
        return replace(self, at={"split": split})

    @property
    def setup(self) -> Setup:
        return self.results.setup

    @property
    def task(self) -> type[Task] | None:
        """The task, or None in a release that lacks the task of a saved evaluation."""
        return TASKS.get(self.setup.task)

    @property
    def charts(self) -> dict[str, Chart]:
        return self.task.charts if self.task else {}

    @property
    def split(self) -> str | None:
        return self.at.get("split", self.setup.splits.main)

    @property
    def has_periods(self) -> bool:
        return len(self.setup.splits.held_out) > 1

    @cached_property
    def held_out(self) -> list[str]:
        """The splits that are set against the baseline, or all of them if there is none."""
        splits = self.setup.splits
        return [label for label in splits.labels if label not in splits.baseline]

    def is_all_held_out(self, split: str | None) -> bool:
        """Return whether this is the label of several held-out splits together."""
        return split == HELD_OUT and bool(self.setup.splits.pooled)

    def labels(self, key: str) -> list[str]:
        """Return the labels of the splits, or of this split's groups or folds."""
        if key == "split":
            return self.setup.splits.labels
        return distinct(where(self.main, split=self.split), key)

    @cached_property
    def main(self) -> list[Estimate]:
        """Each measure's main figure, for every model, split, group and fold."""
        return main_figures(self.results.figures, self.setup)

    @cached_property
    def whole(self) -> list[Estimate]:
        """The figures of the whole main split, those of each class included."""
        return all_rows(self.results.figures, self.setup)

    @cached_property
    def _main_by_key(self) -> dict[tuple[Any, ...], Estimate]:
        return {
            (row.model, row.measure, row.split, row.group, row.fold, row.scope): row
            for row in self.main
        }

    def figure(self, model: str, measure: str, **keys: str | None) -> Estimate | None:
        """Return a main figure. `keys` may name another `split`, `group`, `fold` or `scope`."""
        usual = {"split": self.split, "group": None, "fold": None, "scope": "pooled"}
        wanted = usual | self.at | keys
        return self._main_by_key.get((model, measure, *wanted.values()))

    def estimate(self, model: str, measure: str) -> float:
        figure = self.figure(model, measure)
        return figure.estimate if figure else np.nan

    @cached_property
    def examples(self) -> dict[str, Estimate]:
        """A main figure of each measure, which stands for the measure in headings."""
        # The main split has no PSI if it includes the baseline, though the later splits have.
        of_stability = [
            row for row in self.main if row.measure in self.setup.shown.get("held_out", ())
        ]
        by_measure = {row.measure: row for row in (*of_stability, *all_rows(self.main, self.setup))}
        return {name: by_measure[name] for name in self.setup.measures if name in by_measure}

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def _whole_table(self, name: str) -> pd.DataFrame:
        """Return a table with all its splits. It is empty if the evaluation has no such table."""
        if name not in self.results.details:
            return pd.DataFrame()
        if name not in self._tables:
            self._tables[name] = self.results.whole_table(name)
        return self._tables[name]

    def table(self, name: str) -> pd.DataFrame:
        """Return the part of a table that is about these rows."""
        table = self._whole_table(name)
        if "split" in table:
            if "group" in self.at:  # such tables know no groups
                return table[:0]
            return rows_with(table, split=self.split)
        if self.at and len(table):
            return self.results.table_of(name, self.split, self.at.get("group"))
        return table

    def rows(self, name: str, model: str | None = None, **keys: str | None) -> list[Any]:
        """Return a table's rows as named tuples, of every split unless `keys` name one."""
        table = self._whole_table(name)
        if not len(table):
            return []
        if model is not None:
            keys["model"] = model
        return named_rows(rows_with(table, **keys))

    def matrix(self, model: str) -> Matrix | None:
        """Return a model's confusion matrix, if it has one."""
        cells = self.table("confusion")
        if cells.empty or model not in set(cells["model"]):
            return None
        table = Evaluation(self.evaluation).confusion(model=model, split=self.split)
        return Matrix.of(table, self.setup.positive)

    @cached_property
    def _sizes(self) -> dict[tuple[str | None, str | None], Any]:
        return {(row.split, row.group): row for row in self.rows("sizes")}

    def size(self, split: str | None, group: str | None = None) -> Size:
        """Return the subjects and their events where subjects repeat, and otherwise the rows'."""
        row = self._sizes.get((split, group))
        if row is None:
            return self._size_without_table(split, group)
        if self.setup.subjects and row.subjects > 0:
            return Size(rows=row.n, units=int(row.subjects), events=row.subjects_with_event)
        return Size(rows=row.n, units=row.n, events=row.events)

    def rows_with_event(self, split: str | None, group: str | None = None) -> float:
        row = self._sizes.get((split, group))
        return np.nan if row is None else row.events

    def _size_without_table(self, split: str | None, group: str | None) -> Size:
        """Return the size of rows whose outcomes are not in, or of a file from an old release."""
        entry = self.setup.roster.entry(split, group)
        if entry and entry.status == "pending" and entry.n:
            units = entry.persons if self.setup.subjects else entry.n
            return Size(rows=entry.n, units=units, events=np.nan)
        figures = where(self.main, split=split, group=group, scope="pooled")
        n = figures[0].n + figures[0].unused if figures else 0
        return Size(rows=n, units=n, events=np.nan)

    @cached_property
    def unit(self) -> str:
        """What `Size.units` counts: `subject` or `row`."""
        has_counts_of_subjects = any(row.subjects > 0 for row in self._sizes.values())
        return "subject" if self.setup.subjects and has_counts_of_subjects else "row"
