"""From a Dataset to an Evaluation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.sample import Cell, Dataset, Note
from rbridge_metrics._data.task import Table
from rbridge_metrics._evaluate import across, comparisons
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._evaluate.conclusion import conclude
from rbridge_metrics._evaluate.findings import Evidence
from rbridge_metrics._evaluate.folds import fold_means
from rbridge_metrics._evaluate.provenance import describe
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.sizes import Size
from rbridge_metrics._intervals.bootstrap import replicates_of
from rbridge_metrics._intervals.choosing import named_methods
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.gates import with_gates
from rbridge_metrics._results.setup import Comparison

MOST_DRAWN = 12  # splits, or groups, whose charts can be asked for


def evaluate_dataset(dataset: Dataset, settings: Settings) -> Evaluation:
    loop = _Loop(dataset, settings, settings.measures_by_model(dataset))
    loop.run()
    figures = loop.figures
    if "fold" in dataset.samples[0].keys:
        figures = [*figures, *fold_means(figures)]
    if dataset.training_split not in (None, dataset.test_split):
        figures = [each if each.split is not None else _mixed(each) for each in figures]
    setup = describe(dataset, settings, loop.measures, loop.replicates)
    if loop.facts:
        setup = replace(setup, about_task=setup.about_task | {"facts": loop.facts})
    if loop.comparisons:
        setup = replace(setup, conclusion=conclude(loop.comparisons, figures, setup, dataset.task))
    evidence = Evidence.of(dataset, loop.sizes, loop.notes)
    tables = loop.tables.pop((dataset.test_split, None))
    if dataset.training_split is not None:
        tables["split_differences"] += across.split_differences(figures, setup)
    if setup.groups:
        tables["group_tests"] += across.group_tests(figures, setup, dataset.task)
    evaluation = Evaluation(
        figures,
        setup,
        loop.comparisons,
        {name: parts for name, parts in tables.items() if parts},
        evidence.findings,
        _details_at={place: dict(each) for place, each in loop.tables.items()},
    )
    return with_gates(evaluation, settings.requirements)


def _mixed(figure: Figure) -> Figure:
    return figure._replace(note=f"Mixes training and test rows. {figure.note or ''}".strip())


@dataclass
class _Loop:
    dataset: Dataset
    settings: Settings
    measures: dict[str, list[Measure]]
    figures: list[Figure] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    tables: dict[tuple[str | None, str | None], dict[str, list[dict[str, Any]]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )  # by split and group; those with a column for the split are kept with the lead's
    notes: dict[str, list[Note]] = field(default_factory=dict)  # by model
    sizes: list[Size] = field(default_factory=list)
    facts: list[list[str]] = field(default_factory=list)
    replicates: int = 0

    def run(self) -> None:
        methods = named_methods(self.settings.intervals, self.dataset)
        replicates = replicates_of(self.dataset, self.settings.bootstrap)
        cells = (each for sample in self.dataset.samples for each in sample.cells())
        for done, (cell, rows) in enumerate(cells, start=1):
            announce(f"Computing figures and intervals, table {done:,}")
            count, measures = replicates[cell.is_total], self._measures_in(cell)
            figures = CellFigures(cell, rows, measures, self.settings, methods, count)
            self._record(figures)
            if self._is_lead(cell) and count and figures.bootstrap.was_used:
                self.replicates = count

    def _measures_in(self, cell: Cell) -> dict[str, list[Measure]]:
        """Some set a whole split against the development rows, and mean nothing elsewhere."""
        is_held_out = cell.is_total and cell.split not in (None, self.dataset.training_split)
        return self.measures if is_held_out else self._of_any_cell

    @cached_property
    def _of_any_cell(self) -> dict[str, list[Measure]]:
        held_out = self.dataset.task.shown(self.dataset.models).get("held_out", ())
        return {k: [m for m in each if m.name not in held_out] for k, each in self.measures.items()}

    def _is_lead(self, cell: Cell) -> bool:
        return cell == Cell(self.dataset.test_split)

    def _record(self, figures: CellFigures) -> None:
        cell, task = figures.cell, self.dataset.task
        self.figures += figures.figures()
        if cell.fold is not None:
            return
        lead = self.tables[self.dataset.test_split, None]
        size = {"split": cell.split, "group": cell.group, "n": figures.sample.n}
        if figures.sample.models.keys() >= {next(iter(self.measures))}:
            lead["sizes"].append(size | {"events": task.events(figures.sample)})
        if cell.split == self.dataset.test_split:
            self.sizes.append(Size.of(cell.group, figures.sample))
        if self._is_lead(cell):
            self.comparisons += comparisons.compare(figures)
        self._record_models(figures)

    def _record_models(self, figures: CellFigures) -> None:
        cell, task = figures.cell, self.dataset.task
        lead = self.tables[self.dataset.test_split, None]
        for model, summaries in figures.summaries.items():
            if cell.is_total:
                tables = [*task.split_tables(summaries, self.measures[model])]
                if self.settings.only is None:
                    tables += task.split_data(figures.sample, summaries, self.settings.conf_level)
                for name, columns in tables:
                    lead[name].append({"model": model, "split": cell.split, **columns})
            if self._is_lead(cell):
                self.notes[model] = list(task.about_rows(summaries, self.measures[model]))
                if self.settings.only is None and len(self.dataset.samples) == 1:
                    self.facts = self.facts or [list(each) for each in task.facts(summaries)]
            for name, columns in self._chart_data(figures, model) if self._is_drawn(cell) else ():
                self.tables[cell.split, cell.group][name].append({"model": model, **columns})

    def _is_drawn(self, cell: Cell) -> bool:
        if self.settings.only is not None or self._is_lead(cell):
            return self.settings.only is None
        kind = "split" if cell.group is None else "group"
        count = sum(len(key.labels) for key in self.dataset.samples[0].keys_of(kind).values())
        is_named = cell.split == self.dataset.test_split if cell.group else cell.split is not None
        return is_named and count <= MOST_DRAWN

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
