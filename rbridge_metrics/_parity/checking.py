"""Have R recompute an evaluation, subset by subset."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._core.arrays import blocks
from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._errors import announce
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import RESAMPLED
from rbridge_metrics._intervals.resampling import Resampling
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
from rbridge_metrics._parity.intervals import IntervalClaims, derived_claims
from rbridge_metrics._parity.script import reading_checks
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import NO_COUNTERPART, Check, ParityRecord
from rbridge_metrics._results.records import Comparison, from_parts, rows_with
from rbridge_metrics._tasks.base import RCalls, Sample, Subset
from rbridge_metrics._tasks.binary.thresholds import as_given, at_each_threshold

# R's packages take ten times as long as the definitions. Beyond so many tables, they are asked
# about the totals and a few groups or folds, evenly spaced.
MOST_BY_PACKAGES, SPACED_BY_PACKAGES = 60, 4
MOST_REDRAWN = 12  # of more groups and folds with resampled intervals, R repeats that few too
_SUBSETS_AT_ONCE = 250  # so that the time limit of a request is not the limit of a check
_VERSION = 'utils::packageDescription(package, fields = "Version")'


def check(dataset: Dataset, evaluation: EvaluationRecord, everything: bool = False) -> ParityRecord:
    """What is compared is what the evaluation holds, and so what a report prints."""
    announce("Starting R")
    versions = _r.versions()
    run = _Run(evaluation, everything and dataset.reduction is None)
    run.checks += reading_checks(dataset, evaluation)
    shifts = []  # figures that set a split's scores against the baseline's
    for figure in evaluation.figures:
        is_shift = figure.measure in dataset.stability_measures
        if is_shift and (dataset.scored or figure.group is not None):
            shifts.append(figure)
        elif figure.scope != "fold_mean":
            run.printed[figure.model, Subset.of(figure)].append(figure)
    for sample in dataset.samples:
        run.check_sample(sample)
    for sample in (dataset.scored or dataset).samples if shifts else ():
        run.check_shifts(sample, shifts)
    derived = [
        *derived_claims(evaluation, run.in_r),
        *claims_across(evaluation, dataset.task),
        *fold_mean_claims(dataset, evaluation, run.in_r),
    ]
    if derived:
        first = dataset.samples[0].take(np.arange(1))
        run.checks += run.settle(first, [Step(next(iter(first.models)), claims=derived)])
    others = set(distinct(run.checks, "source")) - {DEFINITION, "stats", "utils", *versions}
    versions |= {name: _r.run(_VERSION, {"package": name})[0] for name in sorted(others)}
    run.checks += caret_results(dataset, evaluation)  # from the file, and not from this R
    return ParityRecord(run.checks, versions, *evaluation.setup.for_verdict())


@dataclass
class _Run:
    evaluation: EvaluationRecord
    with_drop_ins: bool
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
                    steps += self._steps(calls, subset, by_packages)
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

    def check_shifts(self, sample: Sample, printed: list[Estimate]) -> None:
        """Check these figures, which have closed-form intervals, and nothing else of the rows."""
        steps, splits = [], self.evaluation.setup.splits
        with_groups = any(figure.group is not None for figure in printed)
        for subset, rows in sample.after_baseline(splits, with_groups):
            for name in rows.models:
                own = where(printed, model=name, split=subset.split, group=subset.group)
                calls = rows.task.r_calls(rows, name)
                for step in self._of_figures(calls, subset, own, by_packages=False):
                    steps.append(replace(step, facts=step.facts | {"psi_within_group": True}))
        self.checks += self.settle(sample, steps)

    def settle(self, sample: Sample, steps: list[Step]) -> Iterator[Check]:
        answers = ask(sample, steps, self.evaluation.setup.conf_level)
        return judge([claim for step in steps for claim in step.claims], answers)

    @cached_property
    def _redrawn(self) -> list[Subset]:
        """The groups and folds whose draws R repeats."""
        drawn = (each for each in self.evaluation.figures if each.method in RESAMPLED)
        parts = [each for each in dict.fromkeys(map(Subset.of, drawn)) if not each.is_total]
        stride = 1 if len(parts) <= MOST_REDRAWN else -(-len(parts) // SPACED_BY_PACKAGES)
        return parts[::stride]

    def _of_figures(
        self,
        calls: RCalls,
        subset: Subset,
        figures: list[Estimate],
        by_packages: bool,
        pairs: Sequence[Comparison] = (),
    ) -> list[Step]:
        """Draws are of the rows as they are, so R does not repeat those by their counts."""
        setup = self.evaluation.setup
        facts = {"by_packages": by_packages, "is_main": subset == Subset(setup.splits.main)}
        draws = Resampling(calls.sample, setup.seed, setup.bootstrap, subset.is_total)
        is_redrawn = subset.is_total or subset in self._redrawn
        claims = IntervalClaims(calls, draws if is_redrawn else None)
        claims.add_intervals(figures)
        claims.add_tests(pairs)
        closed = [*estimate_claims(calls, figures, by_packages), *claims.closed]
        steps = [Step(calls.name, subset, calls.is_expanded, closed, facts)]
        if claims.resampled:
            steps.append(Step(calls.name, subset, False, claims.resampled, facts | claims.draws))
        return steps

    def _steps(self, calls: RCalls, subset: Subset, by_packages: bool) -> list[Step]:
        evaluation, name, figures = self.evaluation, calls.name, self.printed[calls.name, subset]
        if subset.fold is not None or calls.sample.is_in_blocks:
            return self._of_figures(calls, subset, figures, by_packages)
        pairs = where(evaluation.comparisons, model=name, split=subset.split, group=subset.group)
        steps = self._of_figures(calls, subset, figures, by_packages, pairs)
        is_lead = subset == Subset(evaluation.setup.splits.main)
        details = evaluation.details if is_lead else evaluation.details_at.get(subset[:2], {})
        tables = list(calls.chart_checks(_tables(details, name))) if details else []
        if subset.is_total:
            tables += calls.split_checks(_tables(evaluation.details, name, split=subset.split))
        for each in tables:
            key = Key(each.table, name, *subset, label=each.label)
            asked = each.values, each.code, each.variables, each.scale
            steps[0].claims.append(Claim(key, each.part, *asked, source=each.source))
        return [*steps, *self._at_thresholds(calls, subset, details.get("at_thresholds", []))]

    def _at_thresholds(
        self, calls: RCalls, subset: Subset, table: list[dict[str, Any]]
    ) -> Iterator[Step]:
        """Each row of that table is a figure of the model as it would be with that threshold."""
        task, name = calls.sample.task, calls.name

        def figure(row: dict[str, Any]) -> Estimate:
            key = Key(row["measure"], name, *subset, label=task.positive_label)
            values = {column: row[column] for column in ("estimate", "low", "high", "method")}
            return Estimate(**key._asdict(), **values, info=task.measures[key.measure].info, n=0)

        own = [row for row in table if row["model"] == name]
        for sample, _ in at_each_threshold(calls.sample, name) if own else ():
            model, cut = sample.models[name], replace(calls, sample=sample)
            rows = [row for row in own if as_given(row["threshold"], model) == model.threshold]
            facts = {"threshold": model.threshold, "classes_from": "threshold", "by_packages": True}
            for step in self._of_figures(cut, subset, [*map(figure, rows)], by_packages=False):
                for claim in step.claims:
                    claim.key = Key("at_thresholds", name, *subset, label=claim.key.measure)
                    claim.part = "table"
                yield replace(step, facts=step.facts | facts)


def _tables(details: dict[str, Any], model: str, **keys: Any) -> Callable[[str], pd.DataFrame]:
    """Looks up one model's rows of a table."""
    return cache(
        lambda name: rows_with(from_parts(name, details.get(name, [])), model=model, **keys)
    )
