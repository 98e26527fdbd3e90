"""The figures and tables of an evaluation, selected so that a report stays short."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.figures import Figure, distinct, where
from rbridge_metrics._data.task import Task
from rbridge_metrics._drawing import Series
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._results import overview, tables
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._tasks import TASKS

MOST_LISTED_MODELS = 12
MOST_DETAILED_MODELS = 3


@dataclass(frozen=True)
class Selection:
    """Of the rows that the report leads with, unless `at` names another split or a group."""

    evaluation: Evaluation
    at: dict[str, str] = field(default_factory=dict)

    @property
    def setup(self) -> Setup:
        return self.evaluation._setup

    @property
    def task(self) -> type[Task] | None:
        """None in a release that lacks the task of a saved evaluation."""
        return TASKS.get(self.setup.task)

    @property
    def outcome(self) -> str | None:
        """The truth column's name, unless it is one that says nothing."""
        name = self.setup.columns.get("truth")
        return None if name in ("truth", "obs") else name

    @property
    def split(self) -> str | None:
        return self.at.get("split", self.setup.splits.main)

    @cached_property
    def main(self) -> list[Figure]:
        return overview.main_figures(self.evaluation._figures, self.setup)

    @cached_property
    def whole(self) -> list[Figure]:
        """Also those of each class."""
        return overview.all_rows(self.evaluation._figures, self.setup)

    @cached_property
    def _index(self) -> dict[tuple[Any, ...], Figure]:
        return {(r.model, r.measure, r.split, r.group, r.fold, r.scope): r for r in self.main}

    def figure(self, model: str, measure: str, **keys: str | None) -> Figure | None:
        place = {"split": self.split, "group": None, "fold": None, "scope": "pooled"}
        return self._index.get((model, measure, *(place | self.at | keys).values()))

    def estimate(self, model: str, measure: str) -> float:
        return row.estimate if (row := self.figure(model, measure)) else np.nan

    @cached_property
    def examples(self) -> dict[str, Figure]:
        """A main figure of each measure, for its title."""
        found = {row.measure: row for row in overview.all_rows(self.main, self.setup)}
        return {name: found[name] for name in self.setup.measures if name in found}

    def shown(self, *places: str) -> list[Figure]:
        """An example of each measure that the task shows in these places."""
        names = dict.fromkeys(name for place in places for name in self.setup.shown.get(place, ()))
        return [self.examples[name] for name in names if name in self.examples]

    @cached_property
    def headlines(self) -> list[Figure]:
        return self.shown("headlines") or list(self.examples.values())[:4]

    def title(self, name: str) -> str:
        """Of a measure, or of a table's column."""
        found = self.setup.measures.get(name) or (self.task and self.task.measures.get(name))
        return found.title if found else name.replace("_", " ").capitalize()

    def cutoff(self, threshold: float) -> str:
        return overview.cutoff(threshold, self.setup)

    def best(self, most: int) -> list[str]:
        """The models with the best lead figure, in their given order."""
        lead = self.setup.lead_measure
        sign = -1 if lead and self.setup.measures[lead].better == "higher" else 1

        def rank(model: str) -> float:
            return float(np.nan_to_num(sign * self.estimate(model, lead or ""), nan=np.inf))

        best = sorted(self.setup.models, key=rank)[:most]
        return [model for model in self.setup.models if model in best]

    @cached_property
    def listed_models(self) -> list[str]:
        return self.best(MOST_LISTED_MODELS)

    @cached_property
    def detailed_models(self) -> list[str]:
        return self.best(MOST_DETAILED_MODELS)

    def named(self, model: str) -> str:
        """An only model needs no name."""
        return model if len(self.setup.models) > 1 else ""

    def series(self, model: str) -> Series:
        return Series(model, self.setup.models.index(model))

    def labels(self, key: str) -> list[str]:
        if key == "split":
            return self.setup.splits.labels
        return distinct(where(self.main, split=self.split), key)

    @cached_property
    def held_out(self) -> list[str]:
        """The splits that are set against the baseline, or else all."""
        return [each for each in self.labels("split") if each not in self.setup.splits.baseline]

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def _table(self, name: str) -> pd.DataFrame:
        """Empty if the evaluation has no such table."""
        if name not in self._tables:
            is_there = name in self.evaluation._details
            self._tables[name] = self.evaluation._whole_table(name) if is_there else pd.DataFrame()
        return self._tables[name]

    def table(self, name: str) -> pd.DataFrame:
        """What a chart is drawn from."""
        if "split" in (found := self._table(name)):  # such tables know no groups
            return found[:0] if "group" in self.at else tables.rows_with(found, split=self.split)
        return self.evaluation.table(name, **self.at) if self.at and len(found) else found

    def rows(self, table: str, model: str | None = None, **keys: str | None) -> list[Any]:
        """Of every split, unless `keys` name one."""
        found = self._table(table)
        keys |= {} if model is None else {"model": model}
        return tables.records(tables.rows_with(found, **keys)) if len(found) else []

    @cached_property
    def _events(self) -> dict[tuple[str | None, str | None], float]:
        return {(row.split, row.group): row.events for row in self.rows("sizes")}

    def events(self, split: str | None, group: str | None = None) -> float:
        return self._events.get((split, group), np.nan)

    def matrix(self, model: str) -> Matrix | None:
        cells = self.table("confusion")
        if cells.empty or model not in set(cells["model"]):
            return None
        table = self.evaluation.confusion(model=model, split=self.split)
        return Matrix.of(table, self.setup.positive)
