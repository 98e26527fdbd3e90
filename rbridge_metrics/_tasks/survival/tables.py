"""The tables and findings about follow-up, and its chart."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, quantile_places, sum_by
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.summary import Rows, Summaries, summary
from rbridge_metrics._drawing import INK, Chart, ChartData, Series
from rbridge_metrics._findings import Note
from rbridge_metrics._tasks.base import Sample, Table
from rbridge_metrics._tasks.binary import grades
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.binary.thresholds import as_given
from rbridge_metrics._tasks.survival.censoring import FollowUp
from rbridge_metrics._tasks.survival.summaries import (
    BY_THE_HORIZON,
    EVENT,
    SHARE_METHOD,
    TIMES,
    at_horizon,
    cases,
    follow_up,
    share_with_limits,
    timeline,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


BINARY_CHART_TABLES = ("curves", "calibration", "calibration_knots", "decision_curve")
STEPS = 240  # of a curve; 3, 4, 5 and 6 divide it, so any of their ticks is a point of it
_QUARTERS = (0.25, 0.5, 0.75)

FEW_EVENTS, FEW_AT_RISK = 50, 20

_LINE = 0.085  # the height of a line of numbers, as a share of that of the curves
_COLOURS = (5, 2, 4, 3)  # unlike the first models'
CHARTS = {name: Binary.charts[name] for name in ("roc", "calibration", "decision_curve")}


def observed(of: Summaries) -> FollowUp:
    """The rows as they were seen, without their sampling weights."""
    counts = of.rows.model.observations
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
    return np.where(rows.time > rows.horizon, EVENT + 2, rows.truth.clip(max=EVENT + 1))


def follow_up_table(of: Summaries) -> Table:
    """It counts subjects if each met one end, as copies of a row do, and otherwise rows."""
    fates, _ = units_by_horizon(of)
    if of.design is not None and sum(fates) != of.design.units:
        fates = of[fates_by_horizon]
    lengths = {"longest": timeline(of.rows).times[-1]}
    lengths["median"] = observed(of).median()
    return "follow_up", {"n": [sum(fates)], **fates._asdict(), **lengths}


def risk_curves(of: Summaries) -> Iterator[Table]:
    """Of each quarter of the scores. Ties are kept together, so there may be fewer."""
    score, weights = of.rows.score, of[follow_up].weights
    order = np.argsort(score)
    cuts = score[order[quantile_places(weights[order], _QUARTERS)]]
    quarter = np.searchsorted(cuts, score)
    end = min(of.rows.horizon, timeline(of.rows).times[-1])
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
    is_case = timeline(of.rows).is_case(of.rows.horizon).view(np.int8)
    plain = Summaries(Rows(BY_THE_HORIZON, is_case, of.rows.model), of.weights)
    columns, graded = grades.table(sample, plain, level), plain[grades.grading]
    found = np.full((3, graded.size), np.nan)
    for place, code in enumerate(grades.order_of(of.rows.model, graded.size)):
        if len(rows := np.flatnonzero(graded.codes == code)):
            band = Summaries(of.rows.take(rows), of[follow_up].weights[rows])[at_horizon]
            risk, limits = share_with_limits(band, cases(band), level, sample.take(rows))
            found[:, place] = risk, *limits
    own = dict(zip(("observed", "low", "high"), found, strict=True))
    return "grades", columns | own | {"p_value": np.nan, "method": SHARE_METHOD}


def about_follow_up(of: Summaries) -> Iterator[Note]:
    (fates, unit), has_horizon = units_by_horizon(of), of.rows.model.horizon is not None
    if not has_horizon:
        yield Note("no_horizon")
    elif not of.rows.model.is_probability:
        yield Note("scores_not_probabilities", "in_time")
    if fates.events < FEW_EVENTS:
        yield Note("few_events", "in_time", count=int(fates.events), has_horizon=has_horizon)
    if thin_follow_up(of):
        yield Note("few_at_risk", count=int(fates.at_risk), unit=unit)


def thin_follow_up(of: Summaries) -> str:
    """Why the intervals at the horizon cannot be trusted, or nothing."""
    fates, unit = units_by_horizon(of)
    if of.rows.model.horizon is None or not fates.censored or fates.at_risk >= FEW_AT_RISK:
        return ""
    return (
        f"Fewer than {FEW_AT_RISK} {unit}s outlast the horizon and stand for the censored ones, so "
        "the interval may be too narrow."
    )


def draw_risk_curves(ax: "Axes", of: ChartData) -> list[Series]:
    """With the numbers at risk below them."""
    end = of.table["time"].max()
    ticks = np.arange(0, STEPS + 1, STEPS // next((n for n in (5, 4, 6, 3) if end % n == 0), 5))
    top = min(1.0, 1.1 * of.table["risk"].max()) or 1.0
    groups = [curve for _, curve in of.table.groupby("lowest", sort=False)]
    legend = [Series(c["label"].iloc[0], place) for c, place in zip(groups, _COLOURS, strict=False)]
    times = groups[0]["time"].to_numpy()[ticks]
    ax.set(xlim=(-0.07 * end, 1.07 * end or 1.0), ylim=(0, top))
    marks = [mark for mark in ax.get_yticks() if mark <= top]
    for line, (series, curve) in enumerate(zip(legend[::-1], groups[::-1], strict=True), start=2):
        ax.step(curve["time"], curve["risk"], where="post", **series.line)
        for time, count in zip(times, curve["at_risk"].to_numpy()[ticks], strict=True):
            look = {"ha": "center", "va": "center", "color": series.colour, "weight": "bold"}
            ax.text(time, -line * _LINE * top, f"{count:,.0f}", look, size=7)
    ax.text(-0.05 * end, -_LINE * top, "Number at risk", color=INK, va="center", size=7)
    ax.set_xticks(times, [f"{time:,.0f}" if end >= 100 else f"{time:.3g}" for time in times])
    ax.set(yticks=marks, ylim=(-(len(groups) + 1.7) * _LINE * top, 1.02 * top))
    ax.set(xlabel=f"Time ({of.unit})" if of.unit else "Time", ylabel="Observed risk")
    ax.grid(False, axis="x")
    return legend


CHARTS["risk_curves"] = Chart(
    "risk_curves",
    draw_risk_curves,
    by_class=True,
    title="Observed risk by score",
    caption="The {rows} are divided at the quartiles of their scores, whose ranges are given.",
)
