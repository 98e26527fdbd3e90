"""How the figures differ across splits and across groups."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.digits import WORTH_SAYING, p_clause
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._data.task import Task
from rbridge_metrics._errors import in_words, mid_sentence, quoted
from rbridge_metrics._intervals import independent
from rbridge_metrics._results.across import compared_across, groups_compared
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import estimate
from rbridge_metrics._results.setup import Finding, Setup, about_model

_MISCALIBRATED = 0.2  # the least gap worth saying between two groups' ratios or slopes


def split_differences(figures: list[Figure], setup: Setup) -> Iterator[dict[str, Any]]:
    """Each later split minus the baseline."""
    rows = where(compared_across(figures, setup), group=None)
    development = {(r.model, r.measure): r for r in where(rows, split=setup.splits.reference)}
    for row in rows:
        base = development.get((row.model, row.measure))
        if base and setup.splits.is_after_baseline(row.split):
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
    setup, tests, said = evaluation._setup, _significant(evaluation, "group_tests"), set()
    compared = groups_compared(evaluation._figures, setup) if tests else {}
    for test in tests:
        model, by = test["model"], test["by"]
        rows = sorted(compared[model, by, test["measure"]], key=lambda row: row.estimate)
        better = rows[0].about.better
        worst, best = (rows[-1], rows[0]) if better == "lower" else (rows[0], rows[-1])
        code = "subgroup_served_worse" if better else "subgroup_miscalibrated"
        if _are_far_apart(worst, best) and (code, model, by) not in said:
            said.add((code, model, by))
            evidence = _evidence(worst, best, test)
            message = (
                f"The model serves {quoted(worst.group)} clearly worse {evidence}. Judge whether "
                "it is fit for that group."
                if better
                else f"Calibration differs by {quoted(by)} {evidence}, which the figures for all "
                "rows hide. Recalibrate within groups."
            )
            yield about_model(code, message, model, setup)


def about_later_splits(evaluation: Evaluation) -> Iterator[Finding]:
    """One for each model. The finding on overfitting covers the main split."""
    setup, tests = evaluation._setup, _significant(evaluation, "split_differences")
    totals = where(compared_across(evaluation._figures, setup), group=None) if tests else []
    changes: dict[str, dict[str, str]] = defaultdict(dict)
    covered = setup.splits.main if setup.splits.development else None
    for test in (each for each in tests if each["split"] != covered):
        own = where(totals, model=test["model"], measure=test["measure"])
        later, first = (where(own, split=s)[0] for s in (test["split"], setup.splits.reference))
        better = later.about.better
        is_a_gain = better is not None and (test["difference"] > 0) == (better == "higher")
        if _are_far_apart(later, first) and not is_a_gain:
            both = f"{mid_sentence(later.about.title)} {estimate(later)} against {estimate(first)}"
            changes[later.model].setdefault(test["split"], f"{quoted(later.split)} ({both})")
    for model, by_split in changes.items():
        named = [*by_split.values()][:3] + [f"{len(by_split) - 3} more"] * (len(by_split) > 3)
        message = f"Performance has changed in {in_words(named)}. Find out why."
        yield about_model("split_differs", message, model, setup)


def _significant(evaluation: Evaluation, table: str) -> list[dict[str, Any]]:
    """The surest first. One model's tests share the chance of a false alarm."""
    setup = evaluation._setup
    judged = {setup.lead_measure, *setup.shown.get("groups", ())}
    tests = [test for test in evaluation._details.get(table, ()) if test["measure"] in judged]
    chance = (1 - setup.conf_level) * len(setup.models) / max(len(tests), 1)
    return sorted((t for t in tests if t["p_value"] < chance), key=lambda test: test["p_value"])


def _are_far_apart(one: Figure, other: Figure) -> bool:
    share = WORTH_SAYING if one.about.better else _MISCALIBRATED
    return abs(one.estimate - other.estimate) > share * max(abs(one.estimate), abs(other.estimate))


def _evidence(one: Figure, other: Figure, test: dict[str, Any]) -> str:
    both = (f"{estimate(row)} in {quoted(row.group)}" for row in (one, other))
    return (
        f"({mid_sentence(one.about.title)} {' against '.join(both)}, {p_clause(test['p_value'])})"
    )
