"""The tables of follow-up, risk groups, bands and thresholds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, quantile_places, sum_by
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.rows import Rows
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._data.task import Table
from rbridge_metrics._tasks.binary import grades
from rbridge_metrics._tasks.binary.parsing import as_given
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival import shares
from rbridge_metrics._tasks.survival.censoring import FollowUp
from rbridge_metrics._tasks.survival.summaries import (
    BY_THE_HORIZON,
    EVENT,
    TIMES,
    at_horizon,
    follow_up,
    horizon_of,
    timeline,
)

BINARY_CHART_TABLES = ("curves", "calibration", "calibration_knots", "decision_curve")
STEPS = 240  # of a curve; 3, 4, 5 and 6 divide it, so any of their ticks is a point of it
_QUARTERS = (0.25, 0.5, 0.75)


def observed(of: Summaries) -> FollowUp:
    """The rows as they were seen, without their sampling weights."""
    counts = of.rows.model.outputs.get("observations")
    return of[follow_up] if counts is None else FollowUp(timeline(of.rows), counts)


class Fates(NamedTuple):
    """How many rows met each end by the horizon, and how many are at risk beyond it."""

    events: float
    competing: float
    censored: float
    at_risk: float


@summary(TIMES)
def fates_by_horizon(of: Summaries) -> Fates:
    censored, events, competing, at_risk = sum_by(
        fate_codes(of.rows), observed(of).weights, 4
    ).tolist()
    return Fates(events, competing, censored, at_risk)


def units_by_horizon(of: Summaries) -> tuple[Fates, str]:
    """How many independent rows, or else subjects, met each end."""
    if of.design is None or (subjects := of.design.subjects) is None:
        return of[fates_by_horizon], "row"
    met = np.unique(4 * subjects.astype(np.int64) + fate_codes(of.rows)) % 4
    censored, events, competing, at_risk = np.bincount(met, minlength=4).tolist()
    return Fates(events, competing, censored, at_risk), "subject"


def fate_codes(rows: Rows) -> Codes:
    """The status, with all competing events as one, and then a code for those still at risk."""
    return np.where(
        rows.model["time"] > horizon_of(rows), EVENT + 2, rows.truth.clip(max=EVENT + 1)
    )


def follow_up_table(of: Summaries) -> Table:
    fates, lengths = of[fates_by_horizon], {"longest": timeline(of.rows).times[-1]}
    lengths["median"] = observed(of).median()
    return "follow_up", {"n": [sum(fates)], **fates._asdict(), **lengths}


def risk_curves(of: Summaries) -> Iterator[Table]:
    """Of each quarter of the scores. Ties are kept together, so there may be fewer."""
    score, weights = of.rows.model["score"], of[follow_up].weights
    order = np.argsort(score)
    cuts = score[order[quantile_places(weights[order], _QUARTERS)]]
    quarter = np.searchsorted(cuts, score)
    end = min(horizon_of(of.rows), timeline(of.rows).times[-1])
    times: Floats = end * np.arange(STEPS + 1) / STEPS
    times[-1] = end
    for rows in (np.flatnonzero(quarter == each) for each in np.unique(quarter)):
        group = Summaries(of.rows.take(rows), weights[rows])
        given = as_given(score[rows], of.rows.model)
        lowest, highest = given.min(), given.max()
        label = " to ".join(dict.fromkeys([figure(lowest), figure(highest)]))
        curve = {"risk": group[follow_up].risk_by(times), "time": times}
        curve["at_risk"] = observed(group).at_risk_at(times)
        yield "risk_curves", {"label": label, "lowest": lowest, "highest": highest, **curve}


def grade_table(sample: Sample, of: Summaries, level: float) -> Table:
    """The binary task's, but each band's observed risk comes from its own Kaplan-Meier curve."""
    is_case = timeline(of.rows).is_case(horizon_of(of.rows)).view(np.int8)
    plain = Summaries(Rows(BY_THE_HORIZON, is_case, of.rows.model), of.weights)
    columns, graded = grades.table(sample, plain, level), plain[grades.grading]
    found = np.full((3, graded.size), np.nan)
    for place, code in enumerate(grades.order_of(of.rows.model, graded.size)):
        if len(rows := np.flatnonzero(graded.codes == code)):
            band = Summaries(of.rows.take(rows), of[follow_up].weights[rows])[at_horizon]
            risk, limits = shares.share(band, shares.cases(band), level, sample.take(rows))
            found[:, place] = risk, *limits
    own = dict(zip(("observed", "low", "high"), found, strict=True))
    return "grades", columns | own | {"p_value": np.nan, "method": shares.METHOD}


def at_thresholds(sample: Sample, of: Summaries, level: float) -> Iterator[Table]:
    model = of.rows.model
    for threshold in model.facts.get("thresholds", ()):
        at = {"threshold": as_given(threshold, model)}
        for name in shares.AT_A_THRESHOLD:
            is_hit = Binary.measures[name](shares.each_row(of[at_horizon], threshold))
            found, (low, high) = shares.share(of[at_horizon], is_hit, level, sample)
            figures = {"estimate": found, "low": float(low), "high": float(high)}
            yield "at_thresholds", {**at, "measure": [name], **figures, "method": shares.METHOD}
        if "is_probability" in model:
            benefit = Binary.measures["net_benefit"](of[at_horizon].binary[ranking], threshold)
            yield "at_thresholds", {**at, "measure": ["net_benefit"], "estimate": float(benefit)}
