"""The claims on estimates, and on their means over folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import Estimate, Key, class_or_average_of, where
from rbridge_metrics._core.measure import NON_NEGATIVE, Measure
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._parity.claims import Claim
from rbridge_metrics._parity.quirks import QUIRKS
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import ON_A_SAMPLE
from rbridge_metrics._tasks.base import RCalls, Sample, Task

BY_DEFINITION = "by definition"  # the part of a claim that backs up the one before it


def _has_units(task: Task) -> bool:
    return any(measure.in_outcome_units for measure in task.measures.values())


def error_scale(sample: Sample) -> float:
    """Return the typical miss, which is the scale of rounding errors in the outcome's units."""
    if not _has_units(sample.task):
        return 1.0
    of_models = map(sample.rows, sample.models)
    return max(float(np.abs(rows.predicted - rows.truth).mean()) for rows in of_models)


def estimate_claim(figure: Estimate, task: Task, typical_miss: float) -> Claim:
    """Return the claim on an estimate, without its code."""
    measure = task.measures[figure.measure]
    scale = typical_miss if measure.in_outcome_units else 1.0
    if measure.range == NON_NEGATIVE and _has_units(task):
        scale = 0.0  # a sum of positive terms cancels nothing, so its tolerance is only relative
    return Claim(
        Key.of(figure), "estimate", figure.estimate, scale=scale, is_p_value=measure.is_p_value
    )


class Excuse(NamedTuple):
    """Why R is not asked about a figure."""

    note: str
    reason: str | None = None  # for programs


def why_not_asked(measure: Measure, calls: RCalls) -> Excuse | None:
    """Return why R cannot recompute a measure of these rows, if it cannot."""
    if calls.model.summarised and measure.summary.by_engine == "sums":
        return Excuse("It needs the rows; R checks it on a sample.", ON_A_SAMPLE)
    if measure.independent_rows_only and not calls.sample.is_independent:
        return Excuse("R's test would ignore the weights or the repeated subjects.")
    has_counts_as_weights = calls.sample.counts is not None and not calls.is_expanded
    if has_counts_as_weights and not measure.r.takes_counts:
        return Excuse("R needs the rows, and there are too many.")
    return None


def estimate_claims(calls: RCalls, figures: list[Estimate], by_packages: bool) -> Iterator[Claim]:
    """Yield a claim on each estimate, by a package's call if there is one that suits the rows."""
    task, typical_miss = calls.sample.task, error_scale(calls.sample)
    for figure in figures:
        measure, which = (
            task.measures[figure.measure],
            class_or_average_of(figure, calls.sample.task),
        )
        claim = estimate_claim(figure, task, typical_miss)
        if excuse := why_not_asked(measure, calls):
            yield replace(claim, note=excuse.note, reason=excuse.reason)
            continue
        definition = calls.figure(measure.r.plain, measure, which)
        if not measure.r.call:  # then the definition itself may rest on a package
            yield replace(claim, code=definition, source=measure.r.source)
        elif by_packages and calls.package_takes(measure, which):
            call = calls.figure(measure.r.call, measure, which)
            yield replace(claim, code=call, source=measure.r.source)
            if measure.name in QUIRKS:
                yield replace(claim, part=BY_DEFINITION, code=definition)
        else:
            yield replace(claim, code=definition)


def fold_mean_claims(
    dataset: Dataset, evaluation: EvaluationRecord, in_r: dict[Key, float]
) -> Iterator[Claim]:
    """Yield the claim that each mean of folds is the mean of R's own figures for them."""
    by_figure = defaultdict(list)
    for key, value in in_r.items():
        if key.scope == "fold":
            by_figure[key._replace(fold=None, scope="fold_mean")].append(value)
    typical_miss = error_scale(dataset.samples[0]) if by_figure else 1.0
    for figure in where(evaluation.figures, scope="fold_mean"):
        folds = np.array(by_figure[Key.of(figure)])
        claim = estimate_claim(figure, dataset.task, typical_miss)
        defined = folds[np.isfinite(folds)]
        if claim.scale and len(defined):  # large figures of either sign may cancel
            claim.scale = max(claim.scale, float(np.abs(defined).max()))
        if len(folds):
            claim.code, claim.variables = "mean(folds[is.finite(folds)])", {"folds": folds}
        else:
            claim.note = "R was not asked about its folds."
        yield claim
