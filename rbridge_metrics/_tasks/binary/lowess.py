"""The ICI, E90 and Emax as `rms::val.prob` has them, from a lowess curve in place of our spline."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure import InR, Measure
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.binary import calibration
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.classes.outputs import PROBABILITIES
from rbridge_metrics._tasks.classes.summaries import events

MOST_LOWESS_ROWS = 1_000_000  # the smoother passes over them up to 200 times
# R's defaults for lowess.
_SPAN = 2 / 3  # the share of the rows that each local line is fitted to
_STRIDE = 0.01  # the share of the range between the points at which lines are fitted


@summary(PROBABILITIES, of_event=True)
def lowess_gaps(summaries: Summaries) -> Floats:
    """Return each row's distance from a lowess smooth of the outcomes."""
    rows, counts = summaries.rows, summaries.weights
    size = len(rows.truth) if counts is None else max(len(rows.truth), counts.sum())
    if size > MOST_LOWESS_ROWS or not np.ptp(score_of(rows)):
        return np.array([np.nan])
    repeats = 1 if counts is None else counts.astype(np.int64)
    risk, event = np.repeat([score_of(rows), events(rows)], repeats, axis=1)
    order = np.argsort(risk)
    return np.asarray(np.abs(risk[order] - lowess(risk[order], event[order])))


def lowess(x: Floats, y: Floats) -> Floats:
    """Return Cleveland's (1979) smooth of y on sorted x, without its robustness steps.

    Lines are fitted at points about a stride apart, and the values between are interpolated.
    """
    distinct = np.unique(x)
    stride = _STRIDE * (x[-1] - x[0])
    positions = [0]
    while positions[-1] < len(distinct) - 1:
        last_in_stride = (
            int(np.searchsorted(distinct, distinct[positions[-1]] + stride, "right")) - 1
        )
        positions.append(max(last_in_stride, positions[-1] + 1))
    anchors = distinct[positions]
    return np.interp(x, anchors, [_local_line(x, y, anchor) for anchor in anchors])


def _local_line(x: Floats, y: Floats, at: float) -> float:
    """Return the value at one point of a line through its neighbours, under tricube weights."""
    distance = np.abs(x - at)
    neighbours = max(2, int(_SPAN * len(x) + 1e-7))
    bandwidth = np.partition(distance, neighbours - 1)[neighbours - 1]
    scaled = distance / bandwidth if bandwidth else np.sign(distance)
    # As in R, the very nearest get the full weight and the very farthest none.
    weight = np.select([scaled <= 0.001, scaled <= 0.999], [1.0, (1 - scaled**3) ** 3])
    weight /= weight.sum()
    offset = x - weight @ x
    variance = weight @ offset**2
    has_a_slope = np.sqrt(variance) > 0.001 * (x[-1] - x[0])
    slope = (weight * offset) @ y / variance if has_a_slope else 0.0
    return float(weight @ y + slope * (at - weight @ x))


def _by_lowess(
    of_spline: Measure, formula: str, statistic: Callable[[Floats], Any], r: str
) -> Measure:
    """Return a measure of the calibration curve as the same statistic of the lowess curve."""
    return replace(
        of_spline,
        name=f"{of_spline.name}_lowess",
        title=f"{of_spline.title} (lowess)",
        also_called=(),
        formula=formula,
        summary=lowess_gaps,
        compute=lambda gaps: np.asarray(statistic(gaps)),
        undefined="it needs up to a million independent rows without weights, whose risks vary",
        independent_rows_only=True,
        estimate_note=None,
        may_be_chance=None,
        rests_on=None,
        interval=None,
        why_no_interval=f"val.prob gives none; read that of the {of_spline.title}",
        r=InR(None, r, source="stats"),
    )


ici_lowess = _by_lowess(
    calibration.ici,
    formula="mean of |lowess curve − probability|",
    statistic=np.mean,
    r="mean(lowess_gaps())",
)
e90_lowess = _by_lowess(
    calibration.e90,
    formula="90th percentile of |lowess curve − probability|",
    statistic=partial(np.quantile, q=0.9),
    r="quantile(lowess_gaps(), 0.9, na.rm = TRUE)",
)
emax_lowess = _by_lowess(
    calibration.emax,
    formula="maximum of |lowess curve − probability|",
    statistic=np.max,
    r="max(lowess_gaps())",
)
