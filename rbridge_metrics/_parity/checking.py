"""Have R recompute an evaluation, cell by cell."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._core.arrays import blocks
from rbridge_metrics._core.figures import Figure, distinct, where
from rbridge_metrics._data.r_calls import RCalls, TableCheck
from rbridge_metrics._data.sample import Cell, Dataset, Sample
from rbridge_metrics._parity import comparisons, figures, folds, intervals
from rbridge_metrics._parity.across import claims_across
from rbridge_metrics._parity.asking import Step, ask
from rbridge_metrics._parity.judging import Claim, Keys, judge
from rbridge_metrics._parity.quirks import DropIns
from rbridge_metrics._parity.reading import reading_checks
from rbridge_metrics._parity.replicates import Redraws
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import DEFINITION, NO_COUNTERPART, REPLICATES, Check, Parity
from rbridge_metrics._results.tables import from_parts, rows_with

# R's packages take ten times as long as the definitions. Beyond so many tables, they are asked
# about the totals and a few groups or folds, evenly spaced.
MOST_BY_PACKAGES, SPACED_BY_PACKAGES = 60, 4
_CELLS_AT_ONCE = 250  # so that the time limit of a request is not the limit of a check
_VERSION = 'utils::packageDescription(package, fields = "Version")'


def check(dataset: Dataset, evaluation: Evaluation, everything: bool = False) -> Parity:
    """What is compared is what the evaluation holds, and so what a report prints."""
    announce("Starting R")
    versions = _r.versions()
    run = _Run(evaluation, everything and dataset.reduction is None, Redraws(dataset, evaluation))
    run.checks += reading_checks(dataset, evaluation)
    of_more_rows = dataset.stability_measures if dataset.scored else set()
    for figure in evaluation._figures:
        if figure.scope != "fold_mean" and figure.measure not in of_more_rows:
            run.printed[figure.model, Cell(figure.split, figure.group, figure.fold)].append(figure)
    for sample in dataset.samples:
        run.check_sample(sample)
    for sample in dataset.scored.samples if dataset.scored else ():
        run.check_figures(sample, [f for f in evaluation._figures if f.measure in of_more_rows])
    derived = [
        *comparisons.derived_claims(evaluation, run.in_r),
        *claims_across(evaluation, dataset.task),
        *folds.fold_mean_claims(dataset, evaluation, run.in_r),
    ]
    if derived:
        first = dataset.samples[0].take(np.arange(1))
        run.checks += run.settle(first, [Step(next(iter(first.models)), claims=derived)])
    others = set(distinct(run.checks, "source")) - {
        DEFINITION,
        REPLICATES,
        "stats",
        "utils",
        *versions,
    }
    versions |= {name: _r.run(_VERSION, {"package": name})[0] for name in sorted(others)}
    run.checks += folds.caret_results(dataset, evaluation)  # from the file, and not from this R
    return Parity(run.checks, versions, *evaluation._setup.for_verdict())


@dataclass
class _Run:
    evaluation: Evaluation
    with_drop_ins: bool
    redraws: Redraws
    printed: dict[tuple[str, Cell], list[Figure]] = field(default_factory=lambda: defaultdict(list))
    checks: list[Check] = field(default_factory=list)
    in_r: dict[Keys, float] = field(default_factory=dict)  # R's estimates under our definitions

    def check_sample(self, sample: Sample) -> None:
        count = len({cell for model, cell in self.printed if model in sample.models})
        stride = 1 if len(self.printed) <= MOST_BY_PACKAGES else -(-count // SPACED_BY_PACKAGES)
        cells = enumerate(sample.cells())
        for batch in blocks(count, _CELLS_AT_ONCE):
            announce(f"R is recomputing tables {batch.start + 1:,} to {batch.stop:,} of {count:,}")
            steps, drop_ins = [], dict[Keys, DropIns]()
            for _, (place, (cell, rows)) in zip(range(_CELLS_AT_ONCE), cells, strict=False):
                by_packages = cell.is_total or place % stride == 0
                for name in rows.models:
                    calls = rows.task.r_calls(rows, name)
                    claims = list(self._claims(calls, cell, by_packages))
                    steps.append(Step(name, cell, calls.is_expanded, claims))
                    if by_packages:
                        drop_ins[name, *cell] = DropIns(rows, name)
                    if self.with_drop_ins and cell == Cell(self.evaluation._setup.splits.main):
                        from rbridge_metrics._parity.drop_ins import drop_in_checks

                        self.checks += drop_in_checks(calls, cell)
            for each in self.settle(sample, steps):
                if each.part == figures.BY_DEFINITION:
                    self.checks[-1] = figures.excused(self.checks[-1], each, drop_ins[each[:4]])
                else:
                    self.checks.append(each)
                if (
                    each.part in ("estimate", figures.BY_DEFINITION)
                    and each.status != NO_COUNTERPART
                ):
                    self.in_r[each[:8]] = each.r

    def check_figures(self, sample: Sample, printed: list[Figure]) -> None:
        """Those of whole splits, with closed-form intervals, and nothing else of these rows."""
        steps = []
        for split, rows in sample.parts("split"):
            for name in rows.models:
                calls, own = rows.task.r_calls(rows, name), where(printed, model=name, split=split)
                claims = [*figures.estimate_claims(calls, own, by_packages=False)]
                claims += intervals.interval_claims(calls, own, None)
                steps.append(Step(name, Cell(split), calls.is_expanded, claims))
        self.checks += self.settle(sample, steps)

    def settle(self, sample: Sample, steps: list[Step]) -> Iterator[Check]:
        answers = ask(sample, steps, self.evaluation._setup.conf_level)
        return judge([claim for step in steps for claim in step.claims], answers, sample.task.name)

    def _claims(self, calls: RCalls, cell: Cell, by_packages: bool) -> Iterator[Claim]:
        own = self.printed[calls.name, cell]
        yield from figures.estimate_claims(calls, own, by_packages)
        redraw = self.redraws.of(cell, calls.sample)
        yield from intervals.interval_claims(calls, own, redraw)
        if cell.fold is not None or calls.sample.is_in_blocks:
            return
        evaluation, tables = self.evaluation, list[TableCheck]()
        is_lead = cell == Cell(evaluation._setup.splits.main)
        if cell.is_total:
            tables += calls.split_checks(_tables(evaluation._details, calls.name, split=cell.split))
        if details := evaluation._details if is_lead else evaluation._details_at.get(cell[:2]):
            tables += calls.chart_checks(_tables(details, calls.name))
        pairs = where(evaluation._comparisons, model=calls.name, split=cell.split, group=cell.group)
        yield from comparisons.paired_claims(calls, pairs, redraw)
        for each in tables:
            keys = (calls.name, *cell, "pooled", each.table, each.label, None)
            yield Claim(keys, each.part, each.values, each.code, each.variables, each.scale)


def _tables(details: dict[str, Any], model: str, **keys: Any) -> Callable[[str], pd.DataFrame]:
    """Looks up one model's rows of a table."""
    return cache(
        lambda name: rows_with(from_parts(name, details.get(name, [])), model=model, **keys)
    )
