"""The sentences of a verdict without requirements: what the figures of an only model show."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.strength import rules_out_a_fault
from rbridge_metrics._report.derived import per_hundred
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import group_value
from rbridge_metrics._results.overview import thresholds_by_model
from rbridge_metrics._results.selecting import groups_compared
from rbridge_metrics._sentences import say

SLOPES = ("cox_slope", "calibration_slope")
_ABOUT_SUBGROUPS = ("subgroup_served_worse", "subgroup_miscalibrated")


def what_intervals_show(view: Selection) -> str:
    """Return what the intervals of the headline figures establish at every horizon, if anything."""
    if view.setup.why_too_narrow or view.task is None:
        return ""
    by_horizon = [_trusted(at_horizon) for at_horizon in view.at_every_horizon]
    clear, unclear = _against_chance(view, by_horizon)
    kinds = {_miscalibration(view, trusted) for trusted in by_horizon}
    miscalibration = kinds.pop() if len(kinds) == 1 else None
    if not clear and miscalibration is None:
        return ""
    return say(
        "summary.shown",
        split=view.main_split_name,
        clear=list(map(view.title, clear)),
        unclear=list(map(view.title, unclear)),
        miscalibration=miscalibration,
    )


def _trusted(view: Selection) -> dict[str, Estimate]:
    """Return the headline figures whose intervals have no caution, by measure."""
    figures = (view.figure(view.setup.models[0], example.measure) for example in view.headlines)
    return {figure.measure: figure for figure in figures if figure and not figure.caution}


def _against_chance(
    view: Selection, by_horizon: list[dict[str, Estimate]]
) -> tuple[list[str], list[str]]:
    """Return the headline measures that beat chance at every horizon, and those that may not."""
    measures = present(view.task).measures
    clear, unclear = [], []
    for name in dict.fromkeys(name for trusted in by_horizon for name in trusted):
        chance = measures[name].by_chance
        if chance is None:
            continue
        if any(name in trusted and trusted[name].low <= chance for trusted in by_horizon):
            unclear.append(name)
        elif all(name in trusted and trusted[name].low > chance for trusted in by_horizon):
            clear.append(name)
    return clear, unclear


def _miscalibration(view: Selection, trusted: dict[str, Estimate]) -> str | None:
    """Return `slight` if both intervals rule out more, or `unclear` if both include 1."""
    ratio = trusted.get("oe_ratio")
    slope = next((trusted[name] for name in SLOPES if name in trusted), None)
    if ratio is None or slope is None or slope.unused:
        return None
    if not view.setup.shows_spread or view.setup.prevalence is not None:
        return None
    if all(rules_out_a_fault(figure.low, figure.high) for figure in (ratio, slope)):
        return "slight"
    if all(figure.low < 1 < figure.high for figure in (ratio, slope)):
        return "unclear"
    return None


def usefulness(view: Selection) -> Iterator[str]:
    """Yield a sentence on the net benefit at the chosen threshold, if the report shows that."""
    model = view.setup.models[0]
    threshold = thresholds_by_model(view.setup).get(model)
    if not (threshold and "net_benefit" in distinct(view.shown("decision"), "measure")):
        return
    rows = {
        row.measure: row for row in view.rows("at_thresholds", model) if row.threshold == threshold
    }
    if not rows.keys() >= {"net_benefit", "net_benefit_gain"}:
        return
    # Treating none has a net benefit of 0, so the smaller of these is over the better default.
    gain = min(rows["net_benefit"], rows["net_benefit_gain"], key=lambda row: row.estimate)
    if np.isnan(gain.estimate):
        return
    yield view.say(
        "summary.usefulness",
        threshold=view.cutoff(threshold, model),
        split=view.main_split_name,
        horizon=view.horizon_name,
        default="all" if gain.measure == "net_benefit_gain" else "none",
        gain=per_hundred(gain.estimate),
        limits=[per_hundred(gain.low), per_hundred(gain.high)] if gain.low < gain.high else None,
        level=view.setup.conf_level,
        is_in_doubt=bool(gain.caution),
        is_unproven=gain.low <= 0 < gain.estimate,
    )


def subgroups(view: Selection) -> Iterator[str]:
    """Yield a sentence for each `by` column, unless a finding tells of a clear difference."""
    if any(note.code in _ABOUT_SUBGROUPS for note in view.evaluation.notes):
        return
    shown = distinct(view.group_measures, "measure")
    small = {
        group for note in where(view.evaluation.notes, code="small_groups") for group in note.groups
    }
    for column in view.setup.groups:
        tests = [
            (row, at_horizon)
            for at_horizon in view.at_every_horizon
            for row in at_horizon.rows("group_tests", by=column)
            if row.measure in shown and row.p_value >= 0
        ]
        if not tests:
            continue
        strongest, at_horizon = min(tests, key=lambda test: test[0].p_value)
        if strongest.p_value <= 1 - view.setup.conf_level:
            yield _may_differ(at_horizon, column, strongest)
            continue
        yield view.say(
            "summary.groups_alike",
            titles=[
                view.title(name) for name in shown if where([row for row, _ in tests], measure=name)
            ],
            column=column,
            is_any_small=not small.isdisjoint(view.setup.groups[column]),
            split=view.main_split_name,
            are_all_tested=all(_are_all_tested(at, column) for at in view.at_every_horizon),
        )


def _may_differ(view: Selection, column: str, test: Any) -> str:
    """Return the sentence on groups whose test is significant only without adjustment."""
    figures = [
        view.figure(test.model, test.measure, group=group) for group in view.setup.groups[column]
    ]
    defined = [figure for figure in figures if figure and not np.isnan(figure.estimate)]
    defined.sort(key=lambda figure: figure.estimate)
    return say(
        "summary.groups_may_differ",
        title=view.title(test.measure),
        horizon=view.horizon_name,
        column=column,
        split=view.main_split_name,
        ends=[
            {"text": end.text, "group": group_value(end.group or "", column, view.setup)}
            for end in (defined[0], defined[-1])
        ],
        p_value=test.p_value,
    )


def _are_all_tested(view: Selection, column: str) -> bool:
    """Return whether every group that has rows was large enough to enter the test."""
    compared = groups_compared(view.results.figures, view.setup)
    tested = compared.get((view.setup.models[0], column, view.group_measures[0].measure), [])
    present = [group for group in view.setup.groups[column] if view.size(view.split, group).rows]
    return len(tested) == len(present)
