"""Check estimates: by R's own function and, where that is known to differ, by the definition."""

from collections.abc import Iterator
from dataclasses import replace

from rbridge_metrics._core.figures import Figure, Slot
from rbridge_metrics._core.measure import NON_NEGATIVE, Measure
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._data.task import Task
from rbridge_metrics._parity.judging import Claim, agree
from rbridge_metrics._parity.quirks import QUIRKS, DropIns
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, MATCH, MISMATCH, ON_A_SAMPLE, Check

BY_DEFINITION = "by definition"  # the part of a claim that backs up the one before it


def slot_of(figure: Figure | Check, sample: Sample) -> Slot:
    label = None if figure.label is None else sample.task.levels.index(figure.label)
    return Slot(label, figure.average)


def _has_units(task: Task) -> bool:
    return any(measure.in_outcome_units for measure in task.measures.values())


def error_scale(sample: Sample) -> float:
    """The typical miss, which is the scale of rounding errors in the outcome's units."""
    if not _has_units(sample.task):
        return 1.0
    misses = (sample.task.misses(sample.rows(name)) for name in sample.models)
    return max(1.0 if each is None else float(each.mean()) for each in misses)


def estimate_claim(figure: Figure, task: Task, errors: float) -> Claim:
    """A sum of positive terms cancels nothing, so its tolerance is only relative."""
    measure = task.measures[figure.measure]
    scale = errors if measure.in_outcome_units else 1.0
    if measure.range == NON_NEGATIVE and _has_units(task):
        scale = 0.0
    is_p_value = measure.about.is_p_value
    return Claim(figure[:8], "estimate", figure.estimate, scale=scale, is_p_value=is_p_value)


def why_not_asked(measure: Measure, calls: RCalls) -> tuple[str, str | None] | None:
    """A note, and a reason."""
    if "engine" in calls.model and measure.summary.by_engine == "sums":
        return "It needs the rows; R checks it on a sample.", ON_A_SAMPLE
    if measure.independent_rows_only and not calls.sample.is_independent:
        return "R's test would ignore the weights or the repeated subjects.", None
    return None


def estimate_claims(calls: RCalls, figures: list[Figure], by_packages: bool) -> Iterator[Claim]:
    errors = error_scale(calls.sample)
    for figure in figures:
        measure, slot = calls.sample.task.measures[figure.measure], slot_of(figure, calls.sample)
        claim = estimate_claim(figure, calls.sample.task, errors)
        if excuse := why_not_asked(measure, calls):
            claim.note, claim.reason = excuse
            yield claim
            continue
        call = measure.r.call if by_packages else None
        call = call if call and calls.package_takes(measure, slot) else None
        claim.code = calls.figure(call or measure.r.plain, measure, slot)
        yield claim
        if call and measure.name in QUIRKS:
            code = calls.figure(measure.r.plain, measure, slot)
            yield replace(claim, part=BY_DEFINITION, code=code)


def excused(check: Check, by_definition: Check, drop_ins: DropIns) -> Check:
    """A known difference needs both sides accounted for, or it could hide a fault of ours."""
    r_failed = check.note is not None
    if check.status != MISMATCH or by_definition.status != MATCH or r_failed:
        return check
    if not agree(drop_ins.reproduce(check.measure, slot_of(check, drop_ins.sample)), check.r):
        return check
    return check._replace(status=KNOWN_DIFFERENCE, note=QUIRKS[check.measure].reason)
