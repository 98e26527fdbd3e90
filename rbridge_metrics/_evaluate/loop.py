"""From a Dataset to an Evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.sample import Cell, Dataset, Note
from rbridge_metrics._evaluate import across, comparisons
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._evaluate.conclusion import conclude
from rbridge_metrics._evaluate.details import Details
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
from rbridge_metrics._results.setup import FEWEST_SHOWN, Comparison
from rbridge_metrics._tasks.names import to_compute


def evaluate_dataset(dataset: Dataset, settings: Settings) -> Evaluation:
    settings = settings.in_task(dataset.task.name)
    loop = _Loop(dataset, settings, settings.measures_by_model(dataset), Details(dataset, settings))
    loop.run()
    figures = loop.figures
    if "fold" in dataset.samples[0].keys:
        figures = [*figures, *fold_means(figures)]
    if dataset.splits.development and dataset.splits.held_out:
        figures = [each if each.split is not None else _mixed(each) for each in figures]
    setup = describe(dataset, settings, loop.measures, loop.replicates)
    details, setup = loop.details, replace(setup, few_subjects=loop.few_subjects)
    if details.facts:
        setup = replace(setup, about_task=setup.about_task | {"facts": details.facts})
    if pairs := where(loop.comparisons, split=dataset.splits.main, group=None):
        setup = replace(setup, conclusion=conclude(pairs, figures, setup, dataset.task))
    if dataset.splits.baseline:
        details.add("split_differences", across.split_differences(figures, setup))
    if setup.groups:
        details.add("group_tests", across.group_tests(figures, setup, dataset.task))
    findings = Evidence.of(dataset, loop.sizes, loop.notes).findings
    evaluation = Evaluation(
        figures,
        setup,
        loop.comparisons,
        details.main,
        findings,
        _details_at=dict(details.elsewhere),
    )
    return with_gates(evaluation, settings.requirements)


def _mixed(figure: Figure) -> Figure:
    return figure._replace(note=f"Mixes training and test rows. {figure.note or ''}".strip())


@dataclass
class _Loop:
    dataset: Dataset
    settings: Settings
    measures: dict[str, list[Measure]]
    details: Details
    figures: list[Figure] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    notes: dict[str, list[Note]] = field(default_factory=dict)  # by model
    sizes: list[Size] = field(default_factory=list)
    few_subjects: list[list[str | None]] = field(default_factory=list)
    replicates: int = 0

    def run(self) -> None:
        methods = named_methods(self.settings.intervals, self.dataset, self._own_name)
        replicates = replicates_of(self.dataset, self.settings.bootstrap)
        cells = (each for sample in self.dataset.samples for each in sample.cells())
        for done, (cell, rows) in enumerate(cells, start=1):
            announce(f"Computing figures and intervals, table {done:,}")
            count, measures = replicates[cell.is_total], self._measures_in(cell)
            figures = CellFigures(cell, rows, measures, self.settings, methods, count)
            self._record(figures)
            if self._is_lead(cell) and count and figures.bootstrap.was_used:
                self.replicates = count
        self.figures += self._stability(methods)

    def _own_name(self, name: str) -> str:
        found = to_compute(name, self.dataset.task.measures.values())
        return found.name if found else name

    def _measures_in(self, cell: Cell) -> dict[str, list[Measure]]:
        left_out = self.dataset.stability_measures | (set() if cell.is_total else self._extras)
        return {k: [m for m in each if m.name not in left_out] for k, each in self.measures.items()}

    def _stability(self, methods: dict[str, str]) -> Iterator[Figure]:
        """Each split's scores against the baseline's, whether or not its rows have outcomes."""
        dataset, wanted = self.dataset.scored or self.dataset, self.dataset.stability_measures
        measures = {
            name: [each for each in self.measures.get(name, ()) if each.name in wanted]
            for name in dataset.models
        }
        for sample in dataset.samples if any(measures.values()) else ():
            for split, rows in sample.parts("split"):
                if dataset.splits.is_after_baseline(split):
                    yield from CellFigures(
                        Cell(split), rows, measures, self.settings, methods, replicates=0
                    ).figures()

    def _compared_in(self, cell: Cell) -> set[str]:
        """Measures by which models are compared; in a group, only those that a gate may need."""
        splits, gates = self.dataset.splits, self.settings.requirements
        if cell.split != splits.main and cell.split not in splits.held_out:
            return set()
        if cell.group is None:
            return self.dataset.task.measures.keys() - self._extras
        return {each.measure for each in gates if each.is_difference and each.place}

    @cached_property
    def _extras(self) -> set[str]:
        return self.settings.extras(self.dataset)

    def _is_lead(self, cell: Cell) -> bool:
        return cell == Cell(self.dataset.splits.main)

    def _record(self, figures: CellFigures) -> None:
        cell, task = figures.cell, self.dataset.task
        self.figures += figures.figures()
        if not cell.is_total and (figures.sample.subject_count or FEWEST_SHOWN) < FEWEST_SHOWN:
            self.few_subjects.append(list(cell))
        if cell.fold is not None:
            return
        self.details.record(figures)
        if len(figures.sample.models) > 1 and (compared := self._compared_in(cell)):
            self.comparisons += comparisons.compare(figures, compared)
        if cell.split == self.dataset.splits.main:
            self.sizes.append(Size.of(cell.group, figures.sample))
        if self._is_lead(cell):
            for model, summaries in figures.summaries.items():
                self.notes[model] = list(task.about_rows(summaries, figures.measures[model]))
