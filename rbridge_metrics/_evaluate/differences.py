"""The tables of differences between splits and between groups, whose rows are separate."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.unpaired_tests import heterogeneity
from rbridge_metrics._results.changes import change
from rbridge_metrics._results.horizons import with_horizon
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import compared_across, groups_compared
from rbridge_metrics._tasks.base import Task


def split_differences(figures: list[Estimate], setup: Setup) -> Iterator[dict[str, Any]]:
    """Yield each later split's figure minus the baseline's."""
    totals = where(compared_across(figures, setup), group=None)
    in_baseline = {
        (figure.model, figure.measure): figure
        for figure in where(totals, split=setup.splits.reference)
    }
    for figure in totals:
        baseline = in_baseline.get((figure.model, figure.measure))
        if baseline and setup.splits.is_after_baseline(figure.split):
            changed = change(figure, baseline, setup.conf_level)
            row = {
                "model": figure.model,
                "split": figure.split,
                "measure": figure.measure,
                "difference": changed.difference,
                "low": changed.low,
                "high": changed.high,
                "p_value": changed.p_value,
                "method": changed.method,
                "caution": changed.caution,
            }
            yield with_horizon(row, figure, setup)


def group_tests(figures: list[Estimate], setup: Setup, task: Task) -> Iterator[dict[str, Any]]:
    """Yield the test of whether a figure differs among the groups of each `by` column."""
    for (model, by, name), of_groups in groups_compared(figures, setup).items():
        measure = task.measures[name]
        estimates = np.array([figure.with_limits for figure in of_groups])
        if measure.is_a_square:
            estimates = np.sqrt(estimates)
        row = {
            "model": model,
            "by": by,
            "measure": name,
            "p_value": heterogeneity(estimates, setup.conf_level, measure.range),
            "method": "Cochran's Q",
        }
        yield with_horizon(row, of_groups[0], setup)
