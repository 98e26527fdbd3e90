"""The calibration of many classes: of the highest probability, and of each class against the rest.

The bands are of equal width, since most of a class's probabilities lie near 0.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Codes, Flags, Floats, edges_below, sum_by
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._drawing import UNIT_AXIS, Chart, ChartData, Legend, draw_ideal
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.bands import TENTHS, Bands
from rbridge_metrics._tasks.base import Sample, TablePart, TableRequest
from rbridge_metrics._tasks.classes.outputs import probabilities_of
from rbridge_metrics._tasks.multiclass.measures import confidences

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_FOR_TENTHS = 2000  # fewer get fifths
_FEWEST_ON_THE_LINE = 5  # rows in a band; fewer would draw a spike
_MOST_WITH_WHISKERS = 3  # models


class _Forecasts(NamedTuple):
    """A probability for each row, whether it came true, and its band."""

    probability: Floats
    came_true: Flags
    band: Codes


def class_table(request: TableRequest, code: int) -> TablePart:
    """Return one class's observed share in bands of its probability."""
    rows = cast(Sample, (request.together or request.summaries).design).n / request.copies
    count = 10 if rows >= _ROWS_FOR_TENTHS else 5
    starts = np.arange(count) / count

    def forecasts(rows: Rows) -> _Forecasts:
        risk = probabilities_of(rows)[:, code]
        return _Forecasts(risk, rows.truth == code, edges_below(risk, starts[1:], or_equal=True))

    columns = _in_bands(request, starts, forecasts)
    return "class_calibration", {"label": request.sample.task.levels[code], **columns}


def confidence_table(request: TableRequest) -> TablePart:
    """Return the accuracy in bands of the highest probability. They are the bands of the ECE."""

    def forecasts(rows: Rows) -> _Forecasts:
        highest, is_right = confidences(rows)
        return _Forecasts(highest, is_right, edges_below(highest, TENTHS))

    return "confidence", _in_bands(request, np.append(0.0, TENTHS), forecasts)


def _in_bands(
    request: TableRequest, starts: Floats, forecasts: Callable[[Rows], _Forecasts]
) -> dict[str, Any]:
    """Return the columns for the bands that have rows, in any imputed copy."""
    own = forecasts(request.summaries.rows)
    bands = Bands(request.sample, own.band, len(starts))
    observed, trials = bands.mean(own.came_true), bands.trials(own.came_true, request.level)
    low, high = exact_binomial(observed * trials, trials, request.level)
    columns = {
        "start": starts,
        "n": bands.n,
        "predicted": bands.mean(own.probability),
        "observed": observed,
        "low": low,
        "high": high,
    }
    of_all_copies = forecasts(request.together.rows) if request.together else own
    used = np.flatnonzero(sum_by(of_all_copies.band, None, len(starts)))
    return {name: values[used] for name, values in columns.items()}


def _draw_bands(ax: "Axes", chart: ChartData, with_whiskers: bool) -> Legend:
    ideal = draw_ideal(ax, (0, 1))
    for series, bands in chart.series():
        if with_whiskers:
            series.whiskers(ax, list(bands.itertuples()))
        telling = bands[bands["n"] >= _FEWEST_ON_THE_LINE]
        ax.plot(telling["predicted"], telling["observed"], linewidth=0.9, **series.line)
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)
    return chart.legend_with(ideal)


def draw_classes(ax: "Axes", chart: ChartData) -> Legend:
    """Draw a line through each class's bands, with their intervals."""
    ax.set(xlabel=chart.words("Predicted probability"), ylabel=chart.words("Observed proportion"))
    return _draw_bands(ax, chart, with_whiskers=True)


def draw_confidence(ax: "Axes", chart: ChartData) -> Legend:
    """Draw a line through each model's bands."""
    ax.set(xlabel="Confidence (highest probability)", ylabel="Accuracy")
    return _draw_bands(ax, chart, with_whiskers=len(chart.legend) <= _MOST_WITH_WHISKERS)


def _about_confidence(chart: ChartData) -> str:
    errors = {series.name: chart.estimate(series.name, "ece") for series in chart.legend}
    return say(
        "caption.confidence",
        has_whiskers=len(errors) <= _MOST_WITH_WHISKERS,
        errors={model: digits.figure(ece) for model, ece in errors.items() if not np.isnan(ece)},
        is_named=len(chart.models) > 1,
    )


CHARTS = {
    "confidence": Chart(
        "confidence",
        draw_confidence,
        title="Confidence against accuracy",
        caption=_about_confidence,
        quotes=("ece",),
    ),
    "calibration": Chart(
        "class_calibration",
        draw_classes,
        by_class=True,
        title="Calibration of each class",
        caption="Each class is set against the rest, in bands of its probability, with confidence "
        "intervals. Below the diagonal, the predictions are too high.",
    ),
}
