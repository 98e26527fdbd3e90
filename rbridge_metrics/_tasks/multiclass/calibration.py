"""The calibration of each class against the rest, in bands of its probability."""

from typing import TYPE_CHECKING, cast

import numpy as np

from rbridge_metrics._core.arrays import edges_below, sum_by
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._drawing import GUIDE, UNIT_AXIS, Chart, ChartData, key_lines
from rbridge_metrics._tasks.bands import Bands
from rbridge_metrics._tasks.base import Sample, TablePart, TableRequest
from rbridge_metrics._tasks.classes.outputs import probabilities_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_FOR_TENTHS = 2000  # fewer get fifths


def table(request: TableRequest, code: int) -> TablePart:
    """Return one class's observed share in bands of its probability.

    The bands are of equal width, since most of a class's probabilities lie near 0.
    """
    sample = request.sample
    risk = probabilities_of(request.summaries.rows)[:, code]
    is_class = sample.truth == code
    together = request.together or request.summaries
    rows = cast(Sample, together.design).n / request.copies
    count = 10 if rows >= _ROWS_FOR_TENTHS else 5
    starts = np.arange(count) / count
    bands = Bands(sample, edges_below(risk, starts[1:], or_equal=True), count)
    observed, trials = bands.mean(is_class), bands.trials(is_class, request.level)
    low, high = exact_binomial(observed * trials, trials, request.level)
    columns = {
        "start": starts,
        "n": bands.n,
        "predicted": bands.mean(risk),
        "observed": observed,
        "low": low,
        "high": high,
    }
    of_all_copies = bands.codes
    if request.together is not None:
        all_risks = probabilities_of(together.rows)[:, code]
        of_all_copies = edges_below(all_risks, starts[1:], or_equal=True)
    used = np.flatnonzero(sum_by(of_all_copies, None, count))
    filled = {name: values[used] for name, values in columns.items()}
    return "class_calibration", {"label": sample.task.levels[code], **filled}


def draw(ax: "Axes", chart: ChartData) -> None:
    """Draw a line through each class's bands, with their intervals."""
    key_lines(ax, "lower right", {"Ideal": ax.plot([0, 1], [0, 1], **GUIDE)[0]})
    for series, bands in chart.series():
        series.whiskers(ax, list(bands.itertuples()))
        ax.plot(bands["predicted"], bands["observed"], linewidth=0.9, **series.line)
    ax.set(xlabel=chart.words("Predicted probability"), ylabel=chart.words("Observed proportion"))
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)


CHART = Chart(
    "class_calibration",
    draw,
    by_class=True,
    title="Calibration",
    caption="Each class against the rest, in bands of its probability, with intervals. Below the "
    "diagonal, the predictions are too high.",
)
