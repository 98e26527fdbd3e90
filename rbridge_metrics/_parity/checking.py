"""Has R recompute an evaluation, subset by subset."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._core.arrays import blocks
from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import RESAMPLED
from rbridge_metrics._intervals.resampling import Resampling
from rbridge_metrics._parity.across import claims_across, claims_on_errors
from rbridge_metrics._parity.asking import Question, ask
from rbridge_metrics._parity.claims import Claim, judge
from rbridge_metrics._parity.copies import claims_on_figures, claims_on_tests, table_of_copies
from rbridge_metrics._parity.estimates import (
    BY_DEFINITION,
    estimate_claims,
    fold_mean_claims,
)
from rbridge_metrics._parity.intervals import IntervalClaims, derived_claims
from rbridge_metrics._parity.quirks import DropIns, excused
from rbridge_metrics._parity.reading import reading_checks
from rbridge_metrics._parity.saved_results import saved_results
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.frames import from_parts, rows_with
from rbridge_metrics._results.horizons import at_each_horizon
from rbridge_metrics._results.parity import NO_COUNTERPART, Check, ParityRecord
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._tasks.base import RCalls, Sample, Subset, TableLookup, Task
from rbridge_metrics._tasks.binary.thresholds import at_each_threshold

# R's packages take ten times as long as the definitions. Beyond so many tables, they are asked
# about the totals and a few groups or folds, evenly spaced.
MOST_BY_PACKAGES, SPACED_BY_PACKAGES = 60, 4
MOST_REDRAWN = 12  # of more groups and folds with resampled intervals, R repeats that few too
_SUBSETS_AT_ONCE = 250  # so that the time limit of a request is not the limit of a check
_R_VERSION = 'utils::packageDescription(package, fields = "Version")'


def check(
    datasets: list[Dataset], evaluation: EvaluationRecord, everything: bool = False
) -> ParityRecord:
    """Return R's check of the very numbers that the evaluation holds, and that a report prints.

    `datasets` are its rows at each horizon, or else the only ones.
    """
    announce("Starting R")
    versions = _r.versions()
    checks = list(reading_checks(datasets[-1], evaluation))
    for dataset, at_horizon in zip(datasets, at_each_horizon(evaluation), strict=True):
        checks += _at_one_horizon(dataset, at_horizon, everything)

    packages = set(distinct(checks, "source")) - {DEFINITION, "stats", "utils", *versions}
    versions |= {name: _r.run(_R_VERSION, {"package": name})[0] for name in sorted(packages)}
    checks += saved_results(datasets[-1], evaluation)  # from the file, and not from this R
    return ParityRecord(
        checks=checks,
        versions=versions,
        titles=evaluation.setup.titles,
        engine=evaluation.setup.engine,
    )


def _at_one_horizon(
    dataset: Dataset, evaluation: EvaluationRecord, everything: bool
) -> list[Check]:
    """Return the checks of all figures, tests and tables of one horizon, or of none."""
    run = _Run(evaluation, with_drop_ins=everything and dataset.reduction is None)

    # A figure of stability may rest on other rows than its subset's others, or on another baseline.
    of_stability = []
    for figure in evaluation.figures:
        has_own_rows = dataset.scored or dataset.imputations or figure.group is not None
        if figure.measure in dataset.stability_measures and has_own_rows:
            of_stability.append(figure)
        elif figure.scope in ("pooled", "fold"):
            run.figures[figure.model, Subset.of(figure)].append(figure)
    for sample in dataset.samples:
        run.check_sample(sample)
    if of_stability:
        for sample in (dataset.scored or dataset).samples:
            run.check_stability(sample, of_stability)

    # These are made of other figures, so R needs no rows for them.
    derived = [
        *derived_claims(evaluation, run.in_r),
        *claims_across(evaluation, dataset.task),
        *fold_mean_claims(dataset, evaluation, run.in_r),
    ]
    if derived:
        one_row = dataset.samples[0].take(np.arange(1))
        run.checks += run.settle(one_row, [Question(next(iter(one_row.models)), claims=derived)])

    # The claims on figures have their horizon, and those on tables get it here.
    measures = dataset.task.measures
    return [
        check if check.measure in measures else check._replace(horizon=dataset.horizon)
        for check in run.checks
    ]


@dataclass
class _Run:
    """The checks of one evaluation, as they are gathered."""

    evaluation: EvaluationRecord
    with_drop_ins: bool
    figures: dict[tuple[str, Subset], list[Estimate]] = field(
        default_factory=lambda: defaultdict(list)
    )  # that are to be checked, by model and subset
    checks: list[Check] = field(default_factory=list)
    in_r: dict[Key, float] = field(default_factory=dict)  # R's estimates under our definitions

    def check_sample(self, sample: Sample) -> None:
        """Check every subset of a sample, in batches."""
        count = len({subset for model, subset in self.figures if model in sample.models})
        stride = 1
        if len(self.figures) > MOST_BY_PACKAGES:
            stride = math.ceil(count / SPACED_BY_PACKAGES)
        subsets = enumerate(sample.subsets())
        for batch in blocks(count, _SUBSETS_AT_ONCE):
            announce(f"R is recomputing tables {batch.start + 1:,} to {batch.stop:,} of {count:,}")
            questions = []
            drop_ins: dict[tuple[str | None, Subset], DropIns] = {}
            for position, (subset, rows) in islice(subsets, _SUBSETS_AT_ONCE):
                by_packages = subset.is_total or position % stride == 0
                of_one_copy = rows.copies()[0]  # which tells what R code suits them all
                for model in rows.models:
                    calls = rows.task.r_calls(of_one_copy, model)
                    questions += self._questions(calls, subset, by_packages)
                    if by_packages:
                        drop_ins[model, subset] = DropIns(rows, model)
                    if self.with_drop_ins and self._is_main(subset):
                        from rbridge_metrics._parity.drop_ins import drop_in_checks

                        self.checks += drop_in_checks(calls, subset)
            for answered in self.settle(sample, questions):
                self._keep(answered, drop_ins)

    def _keep(self, answered: Check, drop_ins: dict[tuple[str | None, Subset], DropIns]) -> None:
        """Keep a check. One by our definition only serves to excuse the package's,
        just before it.
        """
        key = Key.of(answered)
        if answered.part == BY_DEFINITION:
            self.checks[-1] = excused(
                self.checks[-1], answered, drop_ins[key.model, Subset.of(key)]
            )
        else:
            self.checks.append(answered)
        if answered.part in ("estimate", BY_DEFINITION) and answered.status != NO_COUNTERPART:
            self.in_r[key] = answered.r

    def check_stability(self, sample: Sample, figures: list[Estimate]) -> None:
        """Check these figures, which have closed-form intervals, and nothing else of the rows."""
        questions = []
        with_groups = any(figure.group is not None for figure in figures)
        by_subset = dict(sample.after_baseline(self.evaluation.setup.splits, with_groups))
        for subset, rows in by_subset.items():
            for model in rows.models:
                own = where(figures, model=model, split=subset.split, group=subset.group)
                calls = rows.task.r_calls(rows, model)
                for question in self._about_figures(calls, subset, own, by_packages=False):
                    questions.append(question.with_facts(psi_within_group=True))
        self.checks += self.settle(sample, questions)

    def settle(self, sample: Sample, questions: list[Question]) -> Iterator[Check]:
        """Put the questions to R, and return the verdict on each of their claims."""
        answers = ask(sample, questions, self.evaluation.setup.conf_level)
        return judge([claim for question in questions for claim in question.claims], answers)

    def _is_main(self, subset: Subset) -> bool:
        return subset == Subset(self.evaluation.setup.splits.main)

    @cached_property
    def _redrawn(self) -> list[Subset]:
        """The groups and folds whose draws R repeats."""
        resampled = (figure for figure in self.evaluation.figures if figure.method in RESAMPLED)
        parts = [
            subset for subset in dict.fromkeys(map(Subset.of, resampled)) if not subset.is_total
        ]
        if len(parts) > MOST_REDRAWN:  # a report shows no interval of a fold
            parts = [part for part in parts if part.fold is None] or parts
        if len(parts) <= MOST_REDRAWN:
            return parts
        return parts[:: math.ceil(len(parts) / SPACED_BY_PACKAGES)]

    def _about_figures(
        self,
        calls: RCalls,
        subset: Subset,
        figures: list[Estimate],
        by_packages: bool,
        pairs: Sequence[Comparison] = (),
    ) -> list[Question]:
        """Return the question on these figures and tests, and a second on any that
        were resampled.
        """
        setup = self.evaluation.setup
        if setup.imputations:
            return [self._about_copies(calls, subset, figures, pairs)]
        resampling = None
        if subset.is_total or subset in self._redrawn:
            resampling = Resampling(calls.sample, setup.seed, setup.bootstrap, subset.is_total)
        of_intervals = IntervalClaims(calls, resampling)
        of_intervals.add_intervals(figures)
        of_intervals.add_tests(pairs)

        question = Question(
            model=calls.name,
            subset=subset,
            expand=calls.is_expanded,
            claims=[*estimate_claims(calls, figures, by_packages), *of_intervals.closed],
            facts={"by_packages": by_packages, "is_main": self._is_main(subset)},
        )
        if subset.fold is None and subset.group in setup.centres:
            question.claims.extend(claims_on_errors(calls, figures))
        if not of_intervals.resampled:
            return [question]
        # Draws are of the rows as they are, so R does not repeat those by their counts.
        with_draws = replace(question, expand=False, claims=of_intervals.resampled)
        return [question, with_draws.with_facts(**of_intervals.draws)]

    def _about_copies(
        self, calls: RCalls, subset: Subset, figures: list[Estimate], pairs: Sequence[Comparison]
    ) -> Question:
        """Return the question on figures and tests of imputed copies.

        R's packages would be called for each copy, so they are asked about the main split alone.
        """
        is_main = self._is_main(subset)
        return Question(
            model=calls.name,
            subset=subset,
            expand=calls.is_expanded,
            claims=[*claims_on_figures(calls, figures, is_main), *claims_on_tests(calls, pairs)],
            facts={"by_packages": is_main, "is_main": is_main},
        )

    def _questions(self, calls: RCalls, subset: Subset, by_packages: bool) -> list[Question]:
        """Return the questions on one model's figures, comparisons and tables in one subset."""
        evaluation, model = self.evaluation, calls.name
        figures = self.figures[model, subset]
        if subset.fold is not None or calls.sample.is_in_blocks:
            return self._about_figures(calls, subset, figures, by_packages)
        pairs = where(evaluation.comparisons, model=model, split=subset.split, group=subset.group)
        questions = self._about_figures(calls, subset, figures, by_packages, pairs)

        details = evaluation.details
        if not self._is_main(subset):
            details = evaluation.details_at.get((subset.split, subset.group), {})
        task, copies = calls.sample.task, evaluation.setup.imputations
        lookup = partial(_lookup, task, copies, model=model)
        tables = list(calls.chart_checks(lookup(details))) if details else []
        if subset.is_total:
            tables += calls.split_checks(lookup(evaluation.details, split=subset.split))
        if copies:
            tables = [table_of_copies(table, task) for table in tables]
        questions[0].claims.extend(
            Claim(
                key=Key(table.table, model, *subset, label=table.label),
                part=table.part,
                values=table.values,
                code=table.code,
                variables=table.variables,
                scale=table.scale,
                source=table.source,
            )
            for table in tables
        )
        return [*questions, *self._at_thresholds(calls, subset, details.get("at_thresholds", []))]

    def _at_thresholds(
        self, calls: RCalls, subset: Subset, table: list[dict[str, Any]]
    ) -> Iterator[Question]:
        """Yield the questions on that table, whose rows are figures of the model at
        each threshold.
        """
        task, model = calls.sample.task, calls.name
        own_rows = [row for row in table if row["model"] == model]
        if not own_rows:
            return

        def as_figure(row: dict[str, Any]) -> Estimate:
            key = Key(row["measure"], model, *subset, label=task.positive_label)
            values = {column: row[column] for column in ("estimate", "low", "high", "method")}
            return Estimate(**key._asdict(), **values, info=task.measures[key.measure].info, n=0)

        for cut in at_each_threshold(calls.sample, model):
            figures = [as_figure(row) for row in own_rows if row["threshold"] == cut.as_given]
            at_this_one = replace(calls, sample=cut.sample)
            for question in self._about_figures(at_this_one, subset, figures, by_packages=False):
                for claim in question.claims:
                    claim.key = Key("at_thresholds", model, *subset, label=claim.key.measure)
                    claim.part = "table"
                yield question.with_facts(
                    threshold=cut.threshold, classes_from="threshold", by_packages=True
                )


def _lookup(task: Task, copies: int | None, details: Parts, **keys: Any) -> TableLookup:
    """Return a function that gives some rows of a table, with the counts of all imputed copies."""

    @cache
    def rows_of(name: str) -> pd.DataFrame:
        rows = rows_with(from_parts(name, details.get(name, [])), **keys)
        if copies and (heading := task.counts_in_tables.get(name)):
            return rows.assign(**{heading: rows[heading] * copies})
        return rows

    return rows_of
