"""From a Dataset to an Evaluation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summaries import present
from rbridge_metrics._data.sample import Cell, Dataset, Sample
from rbridge_metrics._evaluate import comparisons, resampling
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._evaluate.details import Detail, confusion_cells, details
from rbridge_metrics._evaluate.findings import findings
from rbridge_metrics._evaluate.folds import fold_means
from rbridge_metrics._evaluate.provenance import describe
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.sizes import Size
from rbridge_metrics._progress import announce
from rbridge_metrics._results import tables
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.requirements import with_requirements
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._tasks import REGISTRY

_TOO_LARGE = "the default bootstrap would take too long here; set its replicates to run it anyway"


def evaluate_dataset(dataset: Dataset, settings: Settings) -> Evaluation:
    loop = _Loop(dataset, settings, settings.measures_by_model(dataset))
    loop.run()
    metrics = tables.from_rows("metrics", loop.rows)
    if "fold" in dataset.samples[0].keys:
        metrics = tables.stack("metrics", [metrics, fold_means(metrics)])
    if dataset.training_split not in (None, dataset.test_split):
        mixed = metrics["split"].isna()
        notes = "Mixes training and test rows. " + metrics["note"][mixed].fillna("")
        metrics.loc[mixed, "note"] = notes.str.strip()
    parts = {name: tables.stack(name, frames) for name, frames in loop.parts.items()}
    compared = parts.pop("comparisons", tables.from_rows("comparisons", []))
    setup = describe(dataset, settings, loop.measures, loop.replicates)
    setup = replace(setup, conclusion=_conclusion(metrics, compared, setup))
    no_gates = tables.from_rows("requirements", [])
    cautions = findings(dataset, metrics, setup, loop.sizes)
    evaluation = Evaluation(metrics, compared, no_gates, cautions, None, setup, parts)
    return with_requirements(evaluation, list(settings.requirements))


def _conclusion(metrics: pd.DataFrame, compared: pd.DataFrame, setup: Setup) -> str | None:
    if setup.lead_measure is None or compared.empty:
        return None
    rows = tables.where(main_figures(all_rows(metrics, setup), setup), measure=setup.lead_measure)
    estimates = dict(zip(rows["model"], rows["estimate"], strict=True))
    return comparisons.conclude(compared, estimates, REGISTRY[setup.lead_measure], setup.conf_level)


@dataclass
class _Loop:
    dataset: Dataset
    settings: Settings
    measures: dict[str, list[Measure]]
    rows: list[dict[str, Any]] = field(default_factory=list)
    parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    sizes: list[Size] = field(default_factory=list)
    replicates: int = 0

    def run(self) -> None:
        plans = [
            self._plan(cell, rows)
            for sample in self.dataset.samples
            for cell, rows in sample.cells()
        ]
        # Groups and folds have a budget of their own, so that asking for them changes no total.
        work = {True: 0, False: 0}
        for cell, plan in plans:
            work[_is_total(cell)] += 0 if plan is None else plan.work
        cells = (each for sample in self.dataset.samples for each in sample.cells())
        for done, ((cell, rows), (_, plan)) in enumerate(zip(cells, plans, strict=True)):
            announce(f"Computing figures and intervals, table {done + 1:,} of {len(plans):,}")
            figures = self._figures(cell, rows)
            if plan is not None:
                self._resample(figures, plan, work[_is_total(cell)])
            self._record(figures)

    def _figures(self, cell: Cell, rows: Sample) -> CellFigures:
        return CellFigures(cell, rows, self.measures, self.settings.conf_level)

    def _is_lead(self, cell: Cell) -> bool:
        return cell == Cell(self.dataset.test_split)

    def _resampled(self, figures: CellFigures) -> dict[str, list[Measure]]:
        def is_needed(measure: Measure) -> bool:
            return figures.needs_replicates(measure) or (
                self._is_lead(figures.cell)
                and comparisons.needs_replicates(measure, figures.sample)
            )

        return {
            name: list(filter(is_needed, self.measures[name])) for name in figures.sample.models
        }

    def _plan(self, cell: Cell, rows: Sample) -> tuple[Cell, resampling.Plan | None]:
        asked = self.settings.bootstrap
        if asked == 0 or not any(self._resampled(self._figures(cell, rows)).values()):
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
        self.rows += figures.rows()
        if figures.cell.split == self.dataset.test_split and figures.cell.fold is None:
            self.sizes.append(Size.of(figures.cell.group, figures.sample))
        is_lead = self._is_lead(figures.cell)
        if is_lead:
            self.parts["comparisons"].append(comparisons.compare(figures))
        for model, summaries in figures.summaries.items():
            has_classes = any(m.family in ("classes", "per class") for m in self.measures[model])
            if has_classes and _is_total(figures.cell):
                cells = {"split": figures.cell.split, **confusion_cells(summaries)}
                self._add("confusion", model, cells)
            if is_lead and self.settings.measures is None:
                for name, columns in self._details(figures, model):
                    self._add(name, model, columns)

    def _details(self, figures: CellFigures, model: str) -> Iterator[Detail]:
        if not figures.sample.is_in_blocks:
            return details(figures.sample, figures.summaries[model], self.settings)
        return (
            (name, columns)
            for sample in present(self.dataset.reduction).raw_sample().samples
            for cell, rows in sample.cells()
            if cell == figures.cell and model in rows.models
            for name, columns in details(rows, rows.summaries(model), self.settings)
            if name != "largest_errors"  # those of a sample are not the largest
        )

    def _add(self, table: str, model: str, columns: dict[str, Any]) -> None:
        self.parts[table].append(tables.from_columns(table, {"model": model, **columns}))


def _is_total(cell: Cell) -> bool:
    return cell.group is None and cell.fold is None
