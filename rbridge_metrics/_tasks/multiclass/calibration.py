"""The calibration of each class against the rest, in bands of its probability."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.summary import present
from rbridge_metrics._drawing import GUIDE, UNIT_AXIS, Chart, ChartData, key_lines
from rbridge_metrics._tasks.bands import Bands
from rbridge_metrics._tasks.base import Table, Tabulated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_FOR_TENTHS = 2000  # fewer get fifths


def table(of: Tabulated, code: int) -> Table:
    """Bands of equal width, since most of a class's probabilities lie near 0."""
    risk = present(of.summaries.rows.model.probabilities)[:, code]
    count = 10 if of.sample.n >= _ROWS_FOR_TENTHS else 5
    starts, is_class = np.arange(count) / count, of.sample.truth == code
    bands = Bands(of.sample, np.searchsorted(starts, risk, "right") - 1, count)
    observed, trials = bands.mean(is_class), bands.trials(is_class, of.level)
    low, high = exact_binomial(observed * trials, trials, of.level)
    columns = {"start": starts, "n": bands.n, "predicted": bands.mean(risk), "observed": observed}
    filled = {k: v[bands.n > 0] for k, v in (columns | {"low": low, "high": high}).items()}
    return "class_calibration", {"label": of.sample.task.levels[code], **filled}


def draw(ax: "Axes", of: ChartData) -> None:
    key_lines(ax, "lower right", {"Ideal": ax.plot([0, 1], [0, 1], **GUIDE)[0]})
    for series, bands in of.series():
        series.whiskers(ax, list(bands.itertuples()))
        ax.plot(bands["predicted"], bands["observed"], linewidth=0.9, **series.line)
    ax.set(xlabel=of.words("Predicted probability"), ylabel=of.words("Observed proportion"))
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)


CHART = Chart(
    "class_calibration",
    draw,
    by_class=True,
    title="Calibration",
    caption="Each class against the rest, in bands of its probability, with intervals. Below the "
    "diagonal, the predictions are too high.",
)
