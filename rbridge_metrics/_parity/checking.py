"""Have R recompute an evaluation, subset by subset."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._core.arrays import blocks
from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._errors import announce
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._parity.claims import Claim, Step, ask, judge
from rbridge_metrics._parity.estimates import (
    BY_DEFINITION,
    DropIns,
    caret_results,
    claims_across,
    estimate_claims,
    excused,
    fold_mean_claims,
)
from rbridge_metrics._parity.intervals import (
    Redraws,
    derived_claims,
    interval_claims,
    paired_claims,
)
from rbridge_metrics._parity.script import reading_checks
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import NO_COUNTERPART, REPLICATES, Check, ParityRecord
from rbridge_metrics._results.records import from_parts, rows_with
from rbridge_metrics._tasks.base import RCalls, Sample, Subset, TableCheck

# R's packages take ten times as long as the definitions. Beyond so many tables, they are asked
# about the totals and a few groups or folds, evenly spaced.
MOST_BY_PACKAGES, SPACED_BY_PACKAGES = 60, 4
_SUBSETS_AT_ONCE = 250  # so that the time limit of a request is not the limit of a check
_VERSION = 'utils::packageDescription(package, fields = "Version")'


def check(dataset: Dataset, evaluation: EvaluationRecord, everything: bool = False) -> ParityRecord:
    """What is compared is what the evaluation holds, and so what a report prints."""
    announce("Starting R")
    versions = _r.versions()
    run = _Run(evaluation, everything and dataset.reduction is None, Redraws(dataset, evaluation))
    run.checks += reading_checks(dataset, evaluation)
    of_more_rows = dataset.stability_measures if dataset.scored else set()
    for figure in evaluation.figures:
        if figure.scope != "fold_mean" and figure.measure not in of_more_rows:
            run.printed[figure.model, Subset.of(figure)].append(figure)
    for sample in dataset.samples:
        run.check_sample(sample)
    for sample in dataset.scored.samples if dataset.scored else ():
        run.check_figures(sample, [f for f in evaluation.figures if f.measure in of_more_rows])
    derived = [
        *derived_claims(evaluation, run.in_r),
        *claims_across(evaluation, dataset.task),
        *fold_mean_claims(dataset, evaluation, run.in_r),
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
    run.checks += caret_results(dataset, evaluation)  # from the file, and not from this R
    return ParityRecord(run.checks, versions, *evaluation.setup.for_verdict())


@dataclass
class _Run:
    evaluation: EvaluationRecord
    with_drop_ins: bool
    redraws: Redraws
    printed: dict[tuple[str, Subset], list[Estimate]] = field(
        default_factory=lambda: defaultdict(list)
    )
    checks: list[Check] = field(default_factory=list)
    in_r: dict[Key, float] = field(default_factory=dict)  # R's estimates under our definitions

    def check_sample(self, sample: Sample) -> None:
        count = len({subset for model, subset in self.printed if model in sample.models})
        stride = 1 if len(self.printed) <= MOST_BY_PACKAGES else -(-count // SPACED_BY_PACKAGES)
        subsets = enumerate(sample.subsets())
        for batch in blocks(count, _SUBSETS_AT_ONCE):
            announce(f"R is recomputing tables {batch.start + 1:,} to {batch.stop:,} of {count:,}")
            steps, drop_ins = [], dict[tuple[str | None, Subset], DropIns]()
            for _, (place, (subset, rows)) in zip(range(_SUBSETS_AT_ONCE), subsets, strict=False):
                by_packages = subset.is_total or place % stride == 0
                for name in rows.models:
                    calls = rows.task.r_calls(rows, name)
                    claims = list(self._claims(calls, subset, by_packages))
                    steps.append(Step(name, subset, calls.is_expanded, claims))
                    if by_packages:
                        drop_ins[name, subset] = DropIns(rows, name)
                    if self.with_drop_ins and subset == Subset(self.evaluation.setup.splits.main):
                        from rbridge_metrics._parity.drop_ins import drop_in_checks

                        self.checks += drop_in_checks(calls, subset)
            for each in self.settle(sample, steps):
                key = Key.of(each)
                if each.part == BY_DEFINITION:
                    own = drop_ins[key.model, Subset.of(key)]
                    self.checks[-1] = excused(self.checks[-1], each, own)
                else:
                    self.checks.append(each)
                if each.part in ("estimate", BY_DEFINITION) and each.status != NO_COUNTERPART:
                    self.in_r[key] = each.r

    def check_figures(self, sample: Sample, printed: list[Estimate]) -> None:
        """Those of whole splits, with closed-form intervals, and nothing else of these rows."""
        steps = []
        for split, rows in sample.parts("split"):
            for name in rows.models:
                calls, own = rows.task.r_calls(rows, name), where(printed, model=name, split=split)
                claims = [*estimate_claims(calls, own, by_packages=False)]
                claims += interval_claims(calls, own, None)
                steps.append(Step(name, Subset(split), calls.is_expanded, claims))
        self.checks += self.settle(sample, steps)

    def settle(self, sample: Sample, steps: list[Step]) -> Iterator[Check]:
        answers = ask(sample, steps, self.evaluation.setup.conf_level)
        return judge([claim for step in steps for claim in step.claims], answers)

    def _claims(self, calls: RCalls, subset: Subset, by_packages: bool) -> Iterator[Claim]:
        own = self.printed[calls.name, subset]
        yield from estimate_claims(calls, own, by_packages)
        redraw = self.redraws.of(subset, calls.sample)
        yield from interval_claims(calls, own, redraw)
        if subset.fold is not None or calls.sample.is_in_blocks:
            return
        evaluation, tables = self.evaluation, list[TableCheck]()
        is_lead = subset == Subset(evaluation.setup.splits.main)
        if subset.is_total:
            tables += calls.split_checks(
                _tables(evaluation.details, calls.name, split=subset.split)
            )
        if details := evaluation.details if is_lead else evaluation.details_at.get(subset[:2]):
            tables += calls.chart_checks(_tables(details, calls.name))
        pairs = where(
            evaluation.comparisons, model=calls.name, split=subset.split, group=subset.group
        )
        yield from paired_claims(calls, pairs, redraw)
        for each in tables:
            key = Key(each.table, calls.name, *subset, label=each.label)
            yield Claim(
                key,
                each.part,
                each.values,
                each.code,
                each.variables,
                each.scale,
                source=each.source,
            )


def _tables(details: dict[str, Any], model: str, **keys: Any) -> Callable[[str], pd.DataFrame]:
    """Looks up one model's rows of a table."""
    return cache(
        lambda name: rows_with(from_parts(name, details.get(name, [])), model=model, **keys)
    )
