"""Calibration as `rms::val.prob` reports it."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._explain.definition import Definition
from rbridge_metrics._explain.seen import SeenRows
from rbridge_metrics._tasks.binary.calibration import band_counts
from rbridge_metrics._tasks.binary.summaries import events, logits
from rbridge_metrics._tasks.classes.summaries import PROBABILITIES

_MOST_ROWS = 100_000  # the smoother passes over them up to 200 times
_SPAN, _STRIDE = 2 / 3, 0.01  # R's defaults: a share of the rows, and one of the range
_R_GAPS = "abs({score} - approx(lowess({score}, {event}, iter = 0), xout = {score}, ties = mean)$y)"
_OF_GAPS: dict[str, tuple[Callable[[Floats], np.floating], str]] = {
    "ici": (np.mean, "mean(%s)"),
    "e50": (np.median, "median(%s)"),
    "e90": (lambda gaps: np.quantile(gaps, 0.9), "quantile(%s, 0.9)"),
    "emax": (np.max, "max(%s)"),
}


def definitions(measure: Measure) -> Iterator[Definition]:
    if measure.name == "calibration_intercept":
        yield Definition(
            "intercept_with_slope",
            "the intercept is fitted together with the slope, as in rms::val.prob",
            lambda seen: float(seen.summaries[logits].slope.coefficients[0]),
            "coef(glm(({event}) ~ qlogis({score}), binomial, epsilon = 1e-14))[[1]]",
            holds=lambda seen: bool(seen.summaries[logits].classes_overlap),
        )
    yield from of_bands(measure)
    if measure.name in _OF_GAPS:
        statistic, call = _OF_GAPS[measure.name]
        yield Definition(
            "lowess_curve",
            "the calibration curve is a lowess smooth, as in rms::val.prob",
            lambda seen: float(statistic(seen.summaries[_gaps])),
            call % _R_GAPS,
            holds=_can_smooth,
        )


def of_bands(measure: Measure) -> Iterator[Definition]:
    if measure.name == "hosmer_lemeshow_p_value":
        words = "it has two fewer degrees of freedom, as for the rows that the model was fitted to"
        yield Definition("two_fewer_degrees", words, _on_fewer_degrees)


def _on_fewer_degrees(seen: SeenRows) -> float:
    counts = seen.summaries[band_counts]
    return float(special.chdtrc(counts.degrees - 2, counts.statistic))


def _can_smooth(seen: SeenRows) -> bool:
    return seen.sample.n <= _MOST_ROWS and bool(np.ptp(seen.model["score"]) > 0)


@summary(PROBABILITIES)
def _gaps(of: Summaries) -> Floats:
    repeats = 1 if of.weights is None else of.weights.astype(np.int64)
    risk, event = (np.repeat(each, repeats) for each in (of.rows.model["score"], events(of.rows)))
    order = np.argsort(risk)
    return np.asarray(np.abs(risk[order] - lowess(risk[order], event[order])))


def lowess(x: Floats, y: Floats) -> Floats:
    """Cleveland's (1979) smoother of sorted `x`, without its robustness steps.

    Lines are fitted at points about a stride apart, and the values between are interpolated.
    """
    distinct, stride = np.unique(x), _STRIDE * (x[-1] - x[0])
    places = [0]
    while places[-1] < len(distinct) - 1:
        within = int(np.searchsorted(distinct, distinct[places[-1]] + stride, "right")) - 1
        places.append(max(within, places[-1] + 1))
    anchors = distinct[places]
    return np.interp(x, anchors, [_local_line(x, y, at) for at in anchors])


def _local_line(x: Floats, y: Floats, at: float) -> float:
    distance, neighbours = np.abs(x - at), max(2, int(_SPAN * len(x) + 1e-7))
    reach = np.partition(distance, neighbours - 1)[neighbours - 1]
    scaled = distance / reach if reach else np.sign(distance)
    weight = np.select([scaled <= 0.001, scaled <= 0.999], [1.0, (1 - scaled**3) ** 3])
    weight /= weight.sum()
    offset = x - weight @ x
    spread = weight @ offset**2
    is_spread = np.sqrt(spread) > 0.001 * (x[-1] - x[0])
    slope = (weight * offset) @ y / spread if is_spread else 0.0
    return float(weight @ y + slope * (at - weight @ x))
