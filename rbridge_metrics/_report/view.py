"""What an evaluation's templates show: its figures, selected so that the report stays short."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rbridge_metrics._core.figures import Figure, distinct, where
from rbridge_metrics._core.measure import About
from rbridge_metrics._drawing import Chart, ChartData, Series
from rbridge_metrics._report import parity_view
from rbridge_metrics._report.drawing import Picture, to_svg
from rbridge_metrics._report.forest import Forest, Line
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.parity import MISMATCH
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._results.tables import records, rows_with
from rbridge_metrics._tasks import TASKS

MOST_LISTED_MODELS = 12
MOST_DETAILED_MODELS = 3
MOST_CLASS_ROWS = 20
MOST_GROUPS = 50
MOST_PAIRS = 10

_RULES = {"youden": "Youden's index", "f1": "Highest F1", "cost": "Lowest cost"}


@dataclass(frozen=True)
class EvaluationView:
    evaluation: Evaluation

    @property
    def setup(self) -> Setup:
        return self.evaluation._setup

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def outcome(self) -> str | None:
        """The truth column's name, unless it is one that says nothing."""
        name = self.setup.columns.get("truth")
        return None if name in ("truth", "obs") else name

    @cached_property
    def main(self) -> list[Figure]:
        return main_figures(self.evaluation._figures, self.setup)

    @cached_property
    def _index(self) -> dict[tuple[Any, ...], Any]:
        return {(r.model, r.measure, r.split, r.group, r.fold, r.scope): r for r in self.main}

    def figure(self, model: str, measure: str, **keys: str | None) -> Any:
        """A row of `metrics`, or None. Keys default to the test split as a whole."""
        place = {"split": self.setup.test_split, "group": None, "fold": None, "scope": "pooled"}
        return self._index.get((model, measure, *(place | keys).values()))

    @property
    def measures(self) -> list[About]:
        return list(self.setup.measures.values())

    @cached_property
    def examples(self) -> dict[str, Figure]:
        """A main figure of each measure, for its title."""
        found = {row.measure: row for row in all_rows(self.main, self.setup)}
        return {name: found[name] for name in self.setup.measures if name in found}

    def shown(self, *places: str) -> list[Figure]:
        """An example of each measure that the task shows in these places."""
        names = dict.fromkeys(name for place in places for name in self.setup.shown.get(place, ()))
        return [self.examples[name] for name in names if name in self.examples]

    @cached_property
    def headlines(self) -> list[Figure]:
        return self.shown("headlines") or list(self.examples.values())[:4]

    @property
    def fold_headlines(self) -> list[Figure]:
        """With the figures that caret's `train` prints."""
        return self.shown("headlines", "folds")

    def method(self, measure: str) -> str:
        return ", ".join(
            distinct(where(all_rows(self.main, self.setup), measure=measure), "method")
        )

    def _best(self, most: int) -> list[str]:
        """The models with the best lead figure, in their given order."""
        lead = self.setup.lead_measure
        sign = -1 if lead and self.setup.measures[lead].better == "higher" else 1

        def rank(model: str) -> float:
            row = self.figure(model, lead or "")
            return np.inf if row is None or np.isnan(row.estimate) else sign * row.estimate

        best = sorted(self.setup.models, key=rank)[:most]
        return [model for model in self.setup.models if model in best]

    @cached_property
    def listed_models(self) -> list[str]:
        return self._best(MOST_LISTED_MODELS)

    @cached_property
    def detailed_models(self) -> list[str]:
        return self._best(MOST_DETAILED_MODELS)

    def series(self, model: str) -> Series:
        return Series(model, self.setup.models.index(model))

    def labels(self, key: str) -> list[str]:
        rows = self.main if key == "split" else where(self.main, split=self.setup.test_split)
        return distinct(rows, key)

    def rows(self, table: str, model: str | None = None) -> list[Any]:
        found = self.evaluation.table(table)
        return records(found if model is None else rows_with(found, model=model))

    @property
    def charts(self) -> dict[str, Chart]:
        return TASKS[self.setup.task].charts if self.setup.task in TASKS else {}

    def drawing(self, name: str, models: list[str]) -> Callable[[Any], list[Series]] | None:
        """Draws on the Axes that it is given, and returns its legend. None without data."""
        if name not in self.charts:
            return None
        chart, table = self.charts[name], self.evaluation.table(self.charts[name].table)
        shown = table[table["model"].isin(models)]
        setup, others = self.setup, self.evaluation.table
        data = ChartData(shown, setup.models, chart.by_class, others, setup.targets)
        return None if shown.empty else lambda ax: chart.draw(ax, data) or data.legend

    def picture(self, name: str, models: list[str], width: float, height: float) -> Picture | None:
        draw, legend = self.drawing(name, models), list[Series]()
        if draw is None:
            return None
        return Picture(to_svg(lambda ax: legend.extend(draw(ax)), width, height), legend)

    def matrix(self, model: str) -> Matrix | None:
        if rows_with(
            self.evaluation.table("confusion"), model=model, split=self.setup.test_split
        ).empty:
            return None
        table = self.evaluation.confusion(model=model, split=self.setup.test_split)
        return Matrix.of(table, self.setup.positive)

    @property
    def class_measures(self) -> list[About]:
        return [self.setup.measures[name] for name in self.setup.shown.get("classes", ())]

    @cached_property
    def _whole(self) -> list[Figure]:
        return all_rows(self.evaluation._figures, self.setup)

    def class_table(self, model: str) -> list[tuple[Any, list[Any]]]:
        """A row per class, the weakest when there are many, then the averages."""
        columns = [
            {(row.label, row.average): row for row in where(self._whole, measure=name, model=model)}
            for name in self.setup.shown.get("classes", ())
        ]
        first = next((column for column in columns if column), {})
        classes = [key for key in first if key[1] is None]
        weakest = sorted(classes, key=lambda key: np.nan_to_num(first[key].estimate, nan=2))
        shown = [key for key in first if key[1] or key in weakest[:MOST_CLASS_ROWS]]
        return [(first[key], [column.get(key) for column in columns]) for key in shown]

    def comparison_forest(self, measure: str) -> Forest | None:
        pairs = where(self.evaluation._comparisons, measure=measure)
        if len(pairs) > MOST_PAIRS:
            pairs = [pair for pair in pairs if self._best(1)[0] in (pair.model, pair.baseline)]
        lines = [
            Line(f"{pair.model} − {pair.baseline}", pair.difference, pair, Series("", 0))
            for pair in pairs
            if pair.model in self.listed_models and pair.baseline in self.listed_models
        ]
        return Forest(self.setup.measures[measure].title, lines, 0.0) if lines else None

    def forest(self, key: str, models: list[str]) -> Forest | None:
        """The lead figure in each group or fold; of many, the lowest and the highest."""
        lead, scope = self.setup.lead_measure, "fold" if key == "fold" else "pooled"
        if lead is None or not (labels := self.labels(key)):
            return None
        models = models if len(labels) * len(models) <= MOST_GROUPS else self._best(1)
        lines = [
            Line(label, row.estimate, row, self.series(model))
            for label in labels
            for model in models
            if (row := self.figure(model, lead, scope=scope, **{key: label}))
        ]
        if len(lines) > MOST_GROUPS:
            lines.sort(key=lambda line: np.nan_to_num(line.estimate))
            lines = lines[: MOST_GROUPS // 2] + lines[-MOST_GROUPS // 2 :]
        overall = self.figure(models[0], lead) if len(models) == 1 else None
        return Forest(
            self.setup.measures[lead].title, lines, overall.estimate if overall else np.nan
        )

    @staticmethod
    def rule_title(rule: str) -> str:
        return _RULES.get(rule) or rule.replace(">=", " ≥ ").capitalize()

    @property
    def notes(self) -> list[tuple[str, list[str]]]:
        """Each distinct note on the figures of all rows, with the measures that it is on."""
        about: dict[str, dict[str, None]] = {}
        for row in self._whole:
            if row.note and row.model in self.listed_models and not row.about.is_p_value:
                which = row.average or (row.label if row.label != self.setup.positive else None)
                names_model = len(self.setup.models) > 1 and row.measure != "max_error"
                keys = ", ".join(filter(None, [row.model if names_model else None, which]))
                title = row.about.title + (f" ({keys})" if keys else "")
                about.setdefault(row.note, {})[title] = None
        return [(note, list(titles)) for note, titles in about.items()]

    @cached_property
    def parity_lines(self) -> list[parity_view.ParityLine]:
        parity = self.evaluation.parity
        return [] if parity is None else list(parity_view.parity_lines(parity._checks, self.setup))

    @property
    def mismatches(self) -> list[tuple[str, str, Any]]:
        parity = self.evaluation.parity
        rows = [] if parity is None else where(parity._checks, status=MISMATCH)
        return [(parity_view.title_of(row.measure, self.setup), row.place, row) for row in rows]

    @property
    def requirements(self) -> list[Any]:
        """Those that fail come first."""
        return sorted(self.evaluation._gates, key=lambda row: row.met)
