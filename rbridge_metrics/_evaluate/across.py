"""How the figures differ across splits and across groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.digits import WORTH_SAYING, figure, p_clause
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._data.task import Task
from rbridge_metrics._errors import quoted
from rbridge_metrics._intervals import independent
from rbridge_metrics._results.across import compared_across, groups_compared
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.setup import Finding, Setup

_MISCALIBRATED = 0.2  # the least gap worth saying between two groups' ratios or slopes


def split_differences(figures: list[Figure], setup: Setup) -> Iterator[dict[str, Any]]:
    """Each held-out split minus the development rows."""
    rows = where(compared_across(figures, setup), group=None)
    development = {(r.model, r.measure): r for r in where(rows, split=setup.training_split)}
    for row in rows:
        base = development.get((row.model, row.measure))
        if base and row.split not in (None, setup.training_split):
            found = independent.difference(row.with_ends, base.with_ends, setup.conf_level)
            columns: dict[str, Any] = {"model": row.model, "split": row.split}
            columns |= dict(zip(("difference", "low", "high", "p_value"), found, strict=True))
            method = None if np.isnan(found[1]) else "MOVER"
            yield columns | {"measure": row.measure, "method": method}


def group_tests(figures: list[Figure], setup: Setup, task: Task) -> Iterator[dict[str, Any]]:
    for (model, by, name), rows in groups_compared(figures, setup).items():
        estimates = np.array([row.with_ends for row in rows])
        p_value = independent.heterogeneity(estimates, setup.conf_level, task.measures[name].range)
        keys = {"model": model, "by": by, "measure": name}
        yield keys | {"p_value": p_value, "method": "Cochran's Q"}


def about_groups(evaluation: Evaluation) -> Iterator[Finding]:
    """One sentence for each model, column and kind, on the measure that shows it best."""
    setup, tests = evaluation._setup, evaluation._details.get("group_tests", [])
    judged = {setup.lead_measure, *setup.shown.get("groups", ())}
    tests = [test for test in tests if test["measure"] in judged]
    # One model's tests share the chance of a false alarm.
    chance = (1 - setup.conf_level) * len(setup.models) / max(len(tests), 1)
    compared, said = groups_compared(evaluation._figures, setup) if tests else {}, set()
    for test in sorted(tests, key=lambda test: test["p_value"]):
        model, by, name = test["model"], test["by"], test["measure"]
        rows = sorted(compared[model, by, name], key=lambda row: row.estimate)
        about, (least, most) = rows[0].about, (rows[0], rows[-1])
        code = "subgroup_served_worse" if about.better else "subgroup_miscalibrated"
        size = max(abs(least.estimate), abs(most.estimate))
        is_large = most.estimate - least.estimate > size * (
            WORTH_SAYING if about.better else _MISCALIBRATED
        )
        if not (is_large and test["p_value"] < chance) or (code, model, by) in said:
            continue
        said.add((code, model, by))
        worst, best = (most, least) if about.better == "lower" else (least, most)
        both = " against ".join(f"{figure(r.estimate)} in {quoted(r.group)}" for r in (worst, best))
        evidence = f"({about.title} {both}, {p_clause(test['p_value'])})"
        message = (
            f"The model serves {quoted(worst.group)} clearly worse {evidence}. Judge whether it "
            "is fit for that group."
            if about.better
            else f"Calibration differs by {quoted(by)} {evidence}, which the figures for all rows "
            "hide. Recalibrate within groups."
        )
        yield Finding(code, f"{quoted(model)}: " * (len(setup.models) > 1) + message, model)
