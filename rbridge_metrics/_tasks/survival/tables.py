"""The tables of a time-to-event model: its follow-up, its risk curves and its grades."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.arrays import Floats, quantile_positions
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.base import TablePart, TableRequest
from rbridge_metrics._tasks.binary import grades
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions, score_of
from rbridge_metrics._tasks.survival.censoring import follow_up, timeline_of
from rbridge_metrics._tasks.survival.horizon import (
    BY_THE_HORIZON,
    SHARE_METHOD,
    at_horizon,
    share_with_limits,
    statuses_at_horizon,
    statuses_of_units,
    unweighted_follow_up,
)
from rbridge_metrics._tasks.survival.outputs import HORIZON, horizon_of

BINARY_CHART_TABLES = ("curves", "calibration", "calibration_knots", "decision_curve")
CURVE_STEPS = 240  # 3, 4, 5 and 6 divide it, so any tick of the chart is a point of the curve
_QUARTILES = (0.25, 0.5, 0.75)


def follow_up_table(summaries: Summaries) -> TablePart:
    """Return the statuses at the horizon, and the median and longest follow-up.

    It counts subjects if each has one status, as copies of a row do, and otherwise rows.
    """
    statuses, _ = statuses_of_units(summaries)
    if summaries.design is not None and sum(statuses) != summaries.design.units:
        statuses = summaries[statuses_at_horizon]
    return "follow_up", {
        "n": [sum(statuses)],
        **statuses._asdict(),
        "longest": timeline_of(summaries.rows).times[-1],
        "median": unweighted_follow_up(summaries).median(),
    }


def risk_curves(summaries: Summaries) -> Iterator[TablePart]:
    """Yield the observed risk over time in each quarter of the scores. Ties may leave fewer."""
    rows, weights = summaries.rows, summaries[follow_up].weights
    score = score_of(rows)
    order = np.argsort(score)
    quartiles = score[order[quantile_positions(weights[order], _QUARTILES)]]
    quarter_of_row = np.searchsorted(quartiles, score)

    end = min(horizon_of(rows), timeline_of(rows).times[-1])
    times: Floats = end * np.arange(CURVE_STEPS + 1) / CURVE_STEPS
    times[-1] = end  # exactly, so that an event at that very time counts
    for quarter in np.unique(quarter_of_row):
        members = np.flatnonzero(quarter_of_row == quarter)
        of_quarter = Summaries(rows.take(members), weights[members])
        scores = BinaryPredictions.of(rows.model).as_given(score[members])
        lowest, highest = (
            figure(end if abs(end) < 10 else float(f"{end:.4g}"))
            for end in (scores.min(), scores.max())
        )
        yield (
            "risk_curves",
            {
                "label": lowest if lowest == highest else f"{lowest} to {highest}",
                "lowest": scores.min(),
                "highest": scores.max(),
                "risk": of_quarter[follow_up].risk_by(times),
                "time": times,
                "at_risk": unweighted_follow_up(of_quarter).at_risk_at(times),
            },
        )


@summary(HORIZON)
def ignoring_censoring(summaries: Summaries) -> Summaries:
    """Return all the rows as a binary task's, for what rests on their predictions alone."""
    rows = summaries.rows
    is_case = timeline_of(rows).is_case(horizon_of(rows)).view(np.int8)
    return Summaries(Rows(BY_THE_HORIZON, is_case, rows.model), summaries.weights)


def grade_table(request: TableRequest) -> TablePart:
    """Return the binary task's table, with each band's own risk allowing for censoring.

    That is Kaplan and Meier's or, with competing events, Aalen and Johansen's. There is no p-value,
    since the binomial test would need every row's outcome.
    """
    sample, summaries, level = request.sample, request.summaries, request.level
    rows, weights = summaries.rows, summaries[follow_up].weights
    as_binary = summaries[ignoring_censoring]
    graded = grades.grading_for_table(as_binary, request.together)
    columns = grades.table(sample, as_binary, graded, level)
    observed, low, high = np.full((3, graded.size), np.nan)
    for line, code in enumerate(grades.order_of(BinaryPredictions.of(rows.model), graded.size)):
        members = np.flatnonzero(graded.codes == code)
        if len(members):
            band = Summaries(rows.take(members), weights[members])[at_horizon]
            risk, limits = share_with_limits(band, band.is_case, level, sample.take(members))
            observed[line] = risk
            low[line], high[line] = limits
    return "grades", columns | {
        "observed": observed,
        "low": low,
        "high": high,
        **dict.fromkeys(("p_value", "p_too_low", "p_adjusted"), np.nan),
        "method": SHARE_METHOD,
    }
