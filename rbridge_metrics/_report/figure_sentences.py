"""The sentences of a verdict without requirements: what the figures of an only model show."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._core.strength import rules_out_a_fault
from rbridge_metrics._report.derived import gain_per_hundred
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.overview import thresholds_by_model
from rbridge_metrics._results.selecting import groups_compared
from rbridge_metrics._sentences import say

_SLOPES = ("cox_slope", "calibration_slope")
_ABOUT_SUBGROUPS = ("subgroup_served_worse", "subgroup_miscalibrated")


def what_intervals_show(view: Selection) -> str:
    """Return what the intervals of the headline figures establish, if they establish anything."""
    if view.setup.why_too_narrow or view.task is None:
        return ""
    trusted = {}
    for example in view.headlines:
        figure = view.figure(view.setup.models[0], example.measure)
        if figure and not figure.caution:
            trusted[figure.measure] = figure

    beats_chance = False
    for name, figure in trusted.items():
        by_chance = view.task.measures[name].by_chance
        if by_chance is not None and figure.low > by_chance:
            beats_chance = True
    miscalibration = _miscalibration(view, trusted)
    if not beats_chance and miscalibration is None:
        return ""
    return say(
        "summary.shown",
        split=view.main_split_name,
        beats_chance=beats_chance,
        miscalibration=miscalibration,
    )


def _miscalibration(view: Selection, trusted: dict[str, Estimate]) -> str | None:
    """Return `slight` if both intervals rule out more, or `unclear` if both include 1."""
    ratio = trusted.get("oe_ratio")
    slope = next((trusted[name] for name in _SLOPES if name in trusted), None)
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
    benefit = view.figure(model, "net_benefit")
    threshold = thresholds_by_model(view.setup).get(model)
    is_shown = "net_benefit" in distinct(view.shown("decision"), "measure")
    if not (benefit and threshold and is_shown):
        return
    for point in view.rows("decision_curve", model):
        if np.isclose(point.threshold, threshold):
            yield view.say(
                "summary.usefulness",
                threshold=view.cutoff(point.threshold, model),
                split=view.main_split_name,
                gain=gain_per_hundred(benefit.estimate, point.treat_all),
                net_benefit=benefit.text,
                treat_all=point.treat_all,
            )


def subgroups(view: Selection) -> Iterator[str]:
    """Yield a sentence for each `by` column, unless a finding tells of a clear difference."""
    if any(note.code in _ABOUT_SUBGROUPS for note in view.evaluation.notes):
        return
    shown = distinct(view.group_measures, "measure")
    tests = [row for row in view.rows("group_tests") if row.measure in shown and row.p_value >= 0]
    for column in distinct(tests, "by"):
        strongest = min(where(tests, by=column), key=lambda test: test.p_value)
        if strongest.p_value > 1 - view.setup.conf_level:
            yield view.say(
                "summary.groups_alike",
                column=column,
                split=view.main_split_name,
                are_all_tested=_are_all_tested(view, column),
            )
            continue
        figures = [
            view.figure(strongest.model, strongest.measure, group=group)
            for group in view.setup.groups[column]
        ]
        defined = [figure for figure in figures if figure and not np.isnan(figure.estimate)]
        yield say(
            "summary.groups_may_differ",
            title=view.title(strongest.measure),
            column=column,
            split=view.main_split_name,
            lowest=min(defined, key=lambda figure: figure.estimate),
            highest=max(defined, key=lambda figure: figure.estimate),
            p_value=strongest.p_value,
        )


def _are_all_tested(view: Selection, column: str) -> bool:
    """Return whether every group that has rows was large enough to enter the test."""
    compared = groups_compared(view.evaluation.figures, view.setup)
    tested = compared.get((view.setup.models[0], column, view.group_measures[0].measure), [])
    present = [group for group in view.setup.groups[column] if view.size(view.split, group).rows]
    return len(tested) == len(present)
