"""From a Dataset to an Evaluation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.sample import Cell, Dataset, Note, Sample
from rbridge_metrics._data.task import Table
from rbridge_metrics._evaluate import across, comparisons, resampling
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._evaluate.conclusion import conclude
from rbridge_metrics._evaluate.findings import Evidence
from rbridge_metrics._evaluate.folds import fold_means
from rbridge_metrics._evaluate.provenance import describe
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.sizes import Size
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.gates import with_gates
from rbridge_metrics._results.setup import Comparison

MOST_DRAWN = 12  # splits, or groups, whose charts can be asked for
_TOO_LARGE = "the default bootstrap would take too long here; set its replicates to run it anyway"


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
        setup = replace(setup, conclusion=conclude(loop.comparisons, figures, setup))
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
        if self.settings.bootstrap == 0:
            announce("Computing figures")
            for sample in self.dataset.samples:
                for cell, rows in sample.cells():
                    self._record(self._figures(cell, rows))
            return
        plans = [
            self._plan(cell, rows)
            for sample in self.dataset.samples
            for cell, rows in sample.cells()
        ]
        # Groups and folds have a budget of their own, so that asking for them changes no total.
        work = {True: 0, False: 0}
        for cell, plan in plans:
            work[cell.is_total] += 0 if plan is None else plan.work
        cells = (each for sample in self.dataset.samples for each in sample.cells())
        for done, ((cell, rows), (_, plan)) in enumerate(zip(cells, plans, strict=True)):
            announce(f"Computing figures and intervals, table {done + 1:,} of {len(plans):,}")
            figures = self._figures(cell, rows)
            if plan is not None:
                self._resample(figures, plan, work[cell.is_total])
            self._record(figures)

    def _figures(self, cell: Cell, rows: Sample) -> CellFigures:
        return CellFigures(cell, rows, self._measures_in(cell), self.settings.conf_level)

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

    def _resampled(self, figures: CellFigures) -> dict[str, list[Measure]]:
        def is_needed(measure: Measure) -> bool:
            return figures.needs_replicates(measure) or (
                self._is_lead(figures.cell)
                and comparisons.needs_replicates(measure, figures.sample)
            )

        return {
            name: list(filter(is_needed, figures.measures[name])) for name in figures.sample.models
        }

    def _plan(self, cell: Cell, rows: Sample) -> tuple[Cell, resampling.Plan | None]:
        asked = self.settings.bootstrap
        if not any(self._resampled(self._figures(cell, rows)).values()):
            return cell, None
        return cell, resampling.plan(rows, self.settings.seed, bounded=asked is None)

    def _resample(self, figures: CellFigures, plan: resampling.Plan, work: int) -> None:
        replicates = self.settings.bootstrap or resampling.affordable_replicates(work)
        if self._is_lead(figures.cell):
            self.replicates = replicates
        if replicates == 0:
            figures.why_no_replicates = _TOO_LARGE
            return
        figures.replicates = resampling.resample(
            plan, figures, self._resampled(figures), replicates, self.settings.seed
        )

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
